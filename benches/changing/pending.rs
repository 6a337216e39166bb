//! What pending edits cost a query: the microseconds of twenty queries straight after an edit, over twenty.

use std::hint::black_box;
use std::time::Instant;

use maskmul::algebra::{Any, Pair, Semiring};
use maskmul::{Engine, Matrix, Result, Vector};

use crate::workload::Workload;

const QUERIES: u64 = 20;
const REPEATS: u64 = 31;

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

/// The median time of a query, each twenty of which come after one more edit if the graph `is_edited`.
fn microseconds(workload: Workload, graph: &Graph, is_edited: bool, query: Query, engine: &Engine) -> Result<f64> {
    let mut times = Vec::new();
    for repeat in 0..REPEATS {
        let starts = |number: u64| Vec::from_iter((0..workload.rows).map(|row| workload.start(number, row)));
        let starts: Vec<Vec<u64>> = (repeat * QUERIES..(repeat + 1) * QUERIES).map(starts).collect();
        let mut graph = Graph { edges: graph.edges.clone(), label: graph.label.clone() };
        if is_edited {
            graph.edges.set(starts[0][0], starts[0][1], true)?;
            graph.label.set(starts[0][1], false)?;
        }
        let start = Instant::now();
        for vertices in &starts {
            black_box(query(&graph, vertices, engine)?);
        }
        times.push(start.elapsed().as_secs_f64() * 1e6 / QUERIES as f64);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

pub fn print_table(workload: Workload, engine: &Engine) -> Result<()> {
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
    println!("| Query | {} |\n|---|---|---|---|---|", counts.map(|count| format!("{count} edits")).join(" | "));
    for &(name, query) in KINDS {
        print!("| {name} |");
        for (graph, count) in graphs.iter().zip(counts) {
            // The first run leaves the caches as it leaves them for every other column.
            microseconds(workload, graph, count > 0, query, engine)?;
            print!(" {:.2} |", microseconds(workload, graph, count > 0, query, engine)?);
        }
        println!();
    }
    Ok(())
}
