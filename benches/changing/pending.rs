//! What pending edits cost a query: the time of twenty queries straight after an edit, over twenty.

use std::time::Instant;

use maskmul::algebra::{Any, Pair, Semiring};
use maskmul::{Engine, Matrix, Result, Vector};
use serde_json::{Map, Value, json};

use crate::workload::Workload;

const QUERIES: u64 = 20;
const REPEATS: u64 = 31;

#[derive(Clone)]
struct Graph {
    edges: Matrix<bool>,
    /// A third of the vertices.
    label: Vector<bool>,
}

type Query = fn(&Graph, &[u64], &Engine) -> Result<u64>;

fn reaches() -> Semiring<bool> {
    Semiring::new(Any, Pair)
}

fn seed(graph: &Graph, vertex: u64) -> Result<Vector<bool>> {
    Vector::from_pairs(graph.label.size(), [(vertex, true)])
}

/// A diagonal matrix, whose product with the graph has the graph's shape.
fn seeds(graph: &Graph, vertices: &[u64]) -> Result<Matrix<bool>> {
    Matrix::from_triples_with(graph.edges.shape(), vertices.iter().map(|&vertex| (vertex, vertex, true)), Any)
}

/// Each is given 16 vertices. The first of them has just been edited.
const KINDS: &[(&str, Query)] = &[
    ("`get`", |g, at, _| Ok(u64::from(g.edges.get(at[0], at[1])?.is_some()))),
    ("`row`", |g, at, engine| Ok(g.edges.row(at[0]).eval(engine)?.entries())),
    ("`column`", |g, at, engine| Ok(g.edges.column(at[0]).eval(engine)?.entries())),
    ("`extract`, 16 rows", |g, at, engine| Ok(g.edges.extract(at, ..).eval(engine)?.entries())),
    ("`vxm`, 2 hops", |g, at, engine| {
        Ok(seed(g, at[0])?.vxm(&g.edges, reaches()).vxm(&g.edges, reaches()).eval(engine)?.entries())
    }),
    ("`vxm`, 3 hops", |g, at, engine| {
        let two_hops = seed(g, at[0])?.vxm(&g.edges, reaches()).vxm(&g.edges, reaches());
        Ok(two_hops.vxm(&g.edges, reaches()).eval(engine)?.entries())
    }),
    ("`vxm`, 3 hops, transposed", |g, at, engine| {
        let two_hops = seed(g, at[0])?.vxm(g.edges.t(), reaches()).vxm(g.edges.t(), reaches());
        Ok(two_hops.vxm(g.edges.t(), reaches()).eval(engine)?.entries())
    }),
    ("`vxm`, 3 hops, masked by an edited vector", |g, at, engine| {
        let two_hops = seed(g, at[0])?.vxm(&g.edges, reaches()).vxm(&g.edges, reaches());
        Ok(two_hops.vxm(&g.edges, reaches()).mask(g.label.structure()).eval(engine)?.entries())
    }),
    ("`mxm`, 16 rows, 3 hops", |g, at, engine| {
        let two_hops = seeds(g, at)?.mxm(&g.edges, reaches()).mxm(&g.edges, reaches());
        Ok(two_hops.mxm(&g.edges, reaches()).eval(engine)?.entries())
    }),
    ("`mxm`, 16 rows, 2 hops, masked by the graph", |g, at, engine| {
        let two_hops = seeds(g, at)?.mxm(&g.edges, reaches()).mxm(&g.edges, reaches());
        Ok(two_hops.mask(!g.edges.structure()).eval(engine)?.entries())
    }),
];

/// The median time of a query, each twenty of which come after one more edit if the graph `is_edited`; and the
/// entries that all of them found.
fn time(workload: Workload, graph: &Graph, is_edited: bool, query: Query, engine: &Engine) -> Result<(f64, u64)> {
    let mut times = Vec::new();
    let mut entries = 0;
    for repeat in 0..REPEATS {
        let starts = |number: u64| Vec::from_iter((0..workload.rows).map(|row| workload.start(number, row)));
        let starts: Vec<Vec<u64>> = (repeat * QUERIES..(repeat + 1) * QUERIES).map(starts).collect();
        let mut graph = graph.clone();
        if is_edited {
            graph.edges.set(starts[0][0], starts[0][1], true)?;
            graph.label.set(starts[0][1], false)?;
        }
        let start = Instant::now();
        for vertices in &starts {
            entries += query(&graph, vertices, engine)?;
        }
        times.push(start.elapsed().as_secs_f64() / QUERIES as f64);
    }
    times.sort_by(f64::total_cmp);
    Ok((times[times.len() / 2], entries))
}

/// Prints the seconds of each kind of query, for each number of pending edits.
pub fn print_times(workload: Workload, engine: &Engine) -> Result<()> {
    let workload = Workload { rows: 16, ..workload };
    let edges = workload.graph()?.with_both_layouts(engine)?;
    let label = Vector::from_pairs(
        workload.dimension(),
        (0..workload.vertices).step_by(3).map(|k| (k * workload.spacing, true)),
    )?;
    // The last is about the most that can be pending.
    let counts = [0, 1, workload.edges / 1600, workload.edges / 58];
    let mut graphs = Vec::new();
    for count in counts {
        let mut graph = Graph { edges: edges.clone(), label: label.clone() };
        for number in 1..count {
            workload.edit(&mut graph.edges, number)?;
        }
        for number in 1..count * workload.vertices / workload.edges / 2 {
            graph.label.remove(workload.start(number, 0))?;
        }
        graphs.push(graph);
    }
    let mut kinds = Map::new();
    for &(name, query) in KINDS {
        let mut times = Vec::new();
        for (graph, count) in graphs.iter().zip(counts) {
            let mut merged = graph.clone();
            merged.edges.merge_edits()?;
            merged.label.merge_edits()?;
            let (_, want) = time(workload, &merged, count > 0, query, engine)?;
            // The first run leaves the caches as it leaves them for every other number of edits.
            time(workload, graph, count > 0, query, engine)?;
            let (seconds, entries) = time(workload, graph, count > 0, query, engine)?;
            assert_eq!(entries, want, "{name} differs once {count} edits are merged");
            times.push(json!({ "edits": count, "seconds": seconds }));
        }
        kinds.insert(name.into(), times.into());
    }
    println!("{}", Value::Object(kinds));
    Ok(())
}
