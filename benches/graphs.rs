//! Times graph algorithms on one loaded graph: `graphs FILE BACKEND JOB,JOB,... REPEATS SOURCE OTHER ...`
//!
//! A search starts at the row SOURCE, and a route leads from there to the first OTHER. Betweenness searches from all
//! the others. Each job's report has its `seconds`, and a checksum as `sum`.

mod protocol;

use maskmul::algebra::Max;
use maskmul::graph::{Graph, PageRank, PerVertex, Similarity, Sources};
use maskmul::{Engine, Result};
use protocol::Request;
use serde_json::{Value, json};

/// Of label propagation, and of the PageRank that takes a fixed number of steps.
const ITERATIONS: u64 = 10;
/// That of the GAP Benchmark Suite.
const GAP_TOLERANCE: f64 = 1e-4;

/// Each run gets a fresh copy of the graph, so that nothing that a graph remembers carries over to the next.
fn report<Out>(
    request: &Request,
    graph: &Graph,
    job: impl Fn(&Graph, &Engine) -> Result<Out>,
    checksum: impl Fn(Out) -> Result<f64>,
) -> Result<Value> {
    let (seconds, result) = request.time(|| job(&graph.clone(), &request.engine))?;
    Ok(json!({ "seconds": seconds, "sum": checksum(result)? }))
}

/// The forms of PageRank, which ignore the weights as the peers do. The checksum is the highest rank.
fn rank(job: &str, request: &Request, graph: &Graph, source: u64, others: &[u64]) -> Result<Value> {
    let graph = &Graph::from_matrix(&graph.adjacency().filled(1.0), graph.direction())?;
    let highest = |ranks: PerVertex<f64>| ranks.vector().reduce(Max, &request.engine);
    let exact = PageRank::default();
    let rough = PageRank { tolerance: GAP_TOLERANCE, ..exact };
    match job {
        "pagerank" => report(request, graph, |g, e| g.pagerank(rough, e), highest),
        "iterations" => report(request, graph, |g, e| g.ranking(exact).iterations(ITERATIONS).ranks(e), highest),
        "seeds" => report(request, graph, |g, e| g.ranking(exact).ranks_from([source], e), highest),
        _ => {
            let from_each = |g: &Graph, e: &Engine| g.ranking(exact).ranks_from_each(others.iter().map(|&v| [v]), e);
            report(request, graph, from_each, |each| each.into_iter().map(highest).sum())
        }
    }
}

fn run(job: &str, request: &Request, graph: &Graph, source: u64, others: &[u64]) -> Result<Value> {
    let start = graph.vertex(source)?;
    match job {
        "bfs" => {
            let reached = |levels: &PerVertex<_>| levels.vector().entries() as f64;
            report(request, graph, |g, e| g.bfs(start.clone(), e), |tree| Ok(reached(tree.levels())))
        }
        "sssp" => {
            let (seconds, each) = request.time(|| graph.clone().shortest_paths(start.clone(), &request.engine))?;
            Ok(json!({ "seconds": seconds, "sum": request.sum(each.vector())?, "entries": each.vector().entries() }))
        }
        "tree" => {
            let search = |g: &Graph, e: &Engine| g.shortest_path_tree(start.clone(), e);
            report(request, graph, search, |tree| request.sum(tree.distances().vector()))
        }
        "route" => {
            let target = graph.vertex(others[0])?;
            let search = |g: &Graph, e: &Engine| g.shortest_route(start.clone(), target.clone(), e);
            report(request, graph, search, |route| Ok(route.map_or(0.0, |route| route.distance())))
        }
        "betweenness" => {
            let sources = Sources::Listed(others.iter().map(|&row| graph.vertex(row)).collect::<Result<_>>()?);
            report(request, graph, |g, e| g.betweenness(sources.clone(), e), |each| request.sum(each.vector()))
        }
        "components" => report(request, graph, Graph::components, |found| Ok(found.count() as f64)),
        "strong" => report(request, graph, Graph::strong_components, |found| Ok(found.count() as f64)),
        "triangles" => report(request, graph, Graph::triangles, |count| Ok(count as f64)),
        "clustering" | "directed" => {
            report(request, graph, Graph::directed_clustering, |each| request.sum(each.vector()))
        }
        "jaccard" => {
            report(request, graph, |g, e| g.edge_similarity(Similarity::Jaccard, e), |each| request.sum(each.matrix()))
        }
        "truss4" => report(request, graph, |g, e| g.truss(4, e), |edges| Ok(edges.matrix().entries() as f64)),
        "max_truss" => report(request, graph, Graph::max_truss, |(_, edges)| request.sum(edges.matrix())),
        "truss_numbers" => report(request, graph, Graph::truss_numbers, |each| request.sum(each.matrix())),
        "cores" => report(request, graph, Graph::core_numbers, |each| request.sum(each.vector())),
        "communities" => {
            report(request, graph, |g, e| g.communities(ITERATIONS, e), |labels| request.sum(labels.vector()))
        }
        "pagerank" | "iterations" | "seeds" | "many_seeds" => rank(job, request, graph, source, others),
        _ => panic!("there is no job called {job}"),
    }
}

fn main() -> Result<()> {
    let Some((request, words)) = Request::from_arguments()?.filter(|(_, words)| words.len() > 1) else {
        eprintln!("usage: graphs FILE auto|cpu|gpu JOB,JOB,... REPEATS SOURCE OTHER ...");
        return Ok(());
    };
    let rows = Vec::from_iter(words.iter().map(|word| word.parse::<u64>().expect("a row is a number")));
    let graph = Graph::read(&request.file)?;
    request.answer(|job| run(job, &request, &graph, rows[0], &rows[1..]))
}
