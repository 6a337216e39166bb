//! Times the graph algorithms on the GPU beside the CPU: `cargo bench --bench graphs -- GRAPH [JOB ...]`.
//!
//! The jobs are those of `graph_table.py`. A time counts only if the two back ends agree.

use std::time::Instant;

use maskmul::algebra::{Numeric, Plus, Sqrt};
use maskmul::graph::{Direction, Graph, PageRank, Similarity, Sources, Workload};
use maskmul::{Backend, Engine, Expr, Result};

/// A job is repeated up to five times, for as long as its runs take less than this in all.
const SECONDS: f64 = 1.5;

/// It is given 32 sources, and returns a sum of its result.
type Job = fn(&Graph, &[u64], &Engine) -> Result<f64>;

fn sum<T: Numeric, const AXES: usize>(values: impl Into<Expr<T, AXES>>, engine: &Engine) -> Result<f64> {
    values.into().cast::<f64>().reduce(Plus, engine)
}

const JOBS: &[(&str, Job)] = &[
    ("triangles", |graph, _, e| Ok(graph.triangles(e)? as f64)),
    ("clustering", |graph, _, e| sum(graph.clustering(e)?.vector(), e)),
    ("truss4", |graph, _, e| sum(graph.truss(4, e)?.matrix(), e)),
    ("truss16", |graph, _, e| sum(graph.truss(16, e)?.matrix(), e)),
    ("jaccard", |graph, _, e| sum(graph.edge_similarity(Similarity::Jaccard, e)?.matrix(), e)),
    ("bfs", |graph, sources, e| sum(graph.bfs_levels(sources[0], e)?.vector(), e)),
    ("sssp", |graph, sources, e| sum(graph.shortest_paths(sources[0], e)?.vector(), e)),
    ("pagerank", |graph, _, e| sum(graph.pagerank(PageRank::default(), e)?.vector().apply(Sqrt), e)),
    ("components", |graph, _, e| sum(graph.components(e)?.vector(), e)),
    ("betweenness", |graph, sources, e| {
        sum(graph.betweenness(Sources::Listed(sources.iter().map(|&source| source.into()).collect()), e)?.vector(), e)
    }),
];

/// 32 vertices, evenly spaced among those of at least the mean degree.
fn sources(graph: &Graph, engine: &Engine) -> Result<Vec<u64>> {
    let (degrees, ends) = (graph.adjacency().filled(1_u64).reduce_rows(Plus).eval(engine)?, 2 * graph.edges());
    let high = Vec::from_iter(degrees.iter()?.filter(|entry| entry.1 * graph.vertices() >= ends).map(|entry| entry.0));
    Ok((0..32).map(|k| high[(2 * k + 1) * high.len() / 64]).collect())
}

/// The least milliseconds of at least `fewest` runs, and the result.
fn best(fewest: usize, job: impl Fn() -> Result<f64>) -> Result<(f64, f64)> {
    let (mut best, mut result, began) = (f64::INFINITY, 0.0, Instant::now());
    for _ in (0..6).take_while(|&run| run < fewest || began.elapsed().as_secs_f64() < SECONDS) {
        let start = Instant::now();
        result = job()?;
        best = best.min(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok((best, result))
}

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let [gpu, cpu] = [Backend::Gpu, Backend::Cpu].map(|backend| Engine::builder().backend(backend).build());
    let (Ok(gpu), cpu) = (gpu.inspect_err(|why| eprintln!("SKIPPED: {why}")), cpu?) else { return Ok(()) };
    let name = words.first().map_or("kron22", String::as_str);
    let graph = Graph::from_matrix(&name.parse::<Workload>()?.matrix()?, Direction::Undirected)?;
    let sources = sources(&graph, &cpu)?;
    println!("| {name} | GPU | CPU | Ratio |\n|---|---|---|---|");
    for (job, run) in JOBS.iter().filter(|job| words.len() < 2 || words.iter().any(|word| word == job.0)) {
        // The GPU's first run may compile kernels.
        let (on_gpu, on_cpu) = (best(2, || run(&graph, &sources, &gpu))?, best(1, || run(&graph, &sources, &cpu))?);
        assert!((on_gpu.1 - on_cpu.1).abs() <= 1e-9 * on_cpu.1, "{job} gives {on_gpu:?} and {on_cpu:?}");
        println!("| {job} | {:.1} | {:.1} | {:.2}x |", on_gpu.0, on_cpu.0, on_cpu.0 / on_gpu.0);
    }
    Ok(())
}
