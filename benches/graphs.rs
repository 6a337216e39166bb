//! Times the graph algorithms on one loaded graph: `cargo bench --bench graphs -- GRAPH BACKEND,.. [JOB ..]`.
//!
//! GRAPH is a file, or a name such as `kron22`. A time is the median of the runs after the first, as with `--repeat`.
//! Each line has a job, a back end, the milliseconds and a checksum. The back ends' checksums must agree.

use std::time::{Duration, Instant};

use maskmul::algebra::{Max, Numeric, Plus, Sqrt};
use maskmul::graph::{Direction, Graph, PageRank, Similarity, Sources, Workload};
use maskmul::{Backend, Engine, Expr, Result};

/// A job is repeated up to this many times, until its runs have taken this long.
const REPEATS: usize = 9;
const ENOUGH: Duration = Duration::from_secs(1);
const BETWEENNESS_SOURCES: usize = 4;
/// The job `many_seeds` ranks from this many vertices, each by itself.
const SEED_SETS: u64 = 16;

const JOBS: &str = "bfs levels sssp components pagerank betweenness triangles clustering jaccard cores \
                    truss4 truss16 max_truss truss_numbers communities seeds many_seeds";

/// A graph, and the vertices that searches start from.
struct Input {
    graph: Graph,
    /// The first vertex of the highest degree.
    hub: u64,
    /// Evenly spaced among the vertices of at least the mean degree.
    sources: Vec<u64>,
}

impl Input {
    fn new(name: &str) -> Result<Self> {
        let graph = match name.parse::<Workload>() {
            Ok(workload) => Graph::from_matrix(&workload.matrix()?, Direction::Undirected)?,
            Err(_) => Graph::read(name)?,
        };
        let engine = Engine::builder().backend(Backend::Cpu).build()?;
        let degrees = graph.adjacency().filled(1_u64).reduce_rows(Plus).eval(&engine)?;
        let hub = degrees.largest(1).eval(&engine)?.iter()?.next().map_or(0, |(row, _)| row);
        let is_high = |&(_, degree): &(u64, u64)| degree * graph.vertices() >= graph.adjacency().entries();
        let high = Vec::from_iter(degrees.iter()?.filter(is_high).map(|(row, _)| row));
        let sources = (0..BETWEENNESS_SOURCES).map(|k| high[(2 * k + 1) * high.len() / (2 * BETWEENNESS_SOURCES)]);
        Ok(Self { hub, sources: sources.collect(), graph })
    }

    /// The milliseconds and the checksum.
    fn time(&self, job: &str, engine: &Engine) -> Result<(f64, f64)> {
        let graph = &self.graph;
        let hub = graph.vertex(self.hub)?;
        let sources = Sources::Listed(self.sources.iter().map(|&row| graph.vertex(row)).collect::<Result<_>>()?);
        let settings = PageRank { tolerance: 1e-4, ..PageRank::default() };
        match job {
            "bfs" => time(|| graph.bfs(hub.clone(), engine), |tree| sum(tree.levels().vector(), engine)),
            "levels" => time(|| graph.bfs_levels(hub.clone(), engine), |each| sum(each.vector(), engine)),
            "sssp" => time(|| graph.shortest_paths(hub.clone(), engine), |each| sum(each.vector(), engine)),
            "components" => time(|| graph.components(engine), |components| Ok(components.count() as f64)),
            "pagerank" => {
                let unweighted = Graph::from_matrix(&graph.adjacency().filled(1.0), graph.direction())?;
                time(|| unweighted.pagerank(settings, engine), |each| sum(each.vector().apply(Sqrt), engine))
            }
            "betweenness" => time(|| graph.betweenness(sources.clone(), engine), |each| sum(each.vector(), engine)),
            "triangles" => time(|| graph.triangles(engine), |count| Ok(count as f64)),
            "clustering" => time(|| graph.clustering(engine), |each| sum(each.vector(), engine)),
            "truss4" => time(|| graph.truss(4, engine), |edges| sum(edges.matrix(), engine)),
            "truss16" => time(|| graph.truss(16, engine), |edges| sum(edges.matrix(), engine)),
            "max_truss" => time(|| graph.max_truss(engine), |(_, edges)| sum(edges.matrix(), engine)),
            "truss_numbers" => time(|| graph.truss_numbers(engine), |edges| sum(edges.matrix(), engine)),
            "cores" => time(|| graph.core_numbers(engine), |each| sum(each.vector(), engine)),
            "communities" => time(|| graph.communities(10, engine), |labels| sum(labels.vector(), engine)),
            "seeds" | "many_seeds" => {
                let unweighted = Graph::from_matrix(&graph.adjacency().filled(1.0), graph.direction())?;
                let count = if job == "seeds" { 1 } else { SEED_SETS };
                let seeds = (0..count).map(|set| [(self.hub + set * graph.vertices() / count) % graph.vertices()]);
                let ranking = unweighted.ranking(PageRank::default());
                time(|| ranking.ranks_from_each(seeds.clone(), engine), |each| each[0].vector().reduce(Max, engine))
            }
            "jaccard" => {
                time(|| graph.edge_similarity(Similarity::Jaccard, engine), |edges| sum(edges.matrix(), engine))
            }
            _ => panic!("{job} is none of {JOBS}"),
        }
    }
}

fn sum<T: Numeric, const AXES: usize>(values: impl Into<Expr<T, AXES>>, engine: &Engine) -> Result<f64> {
    values.into().cast::<f64>().reduce(Plus, engine)
}

fn time<Out>(job: impl Fn() -> Result<Out>, checksum: impl Fn(Out) -> Result<f64>) -> Result<(f64, f64)> {
    let checksum = checksum(job()?)?;
    let mut times = Vec::new();
    while times.len() < REPEATS && times.iter().sum::<Duration>() < ENOUGH {
        let start = Instant::now();
        let result = job()?;
        times.push(start.elapsed());
        drop(result);
    }
    times.sort();
    Ok((times[times.len() / 2].as_secs_f64() * 1e3, checksum))
}

fn main() -> Result<()> {
    let mut words = std::env::args().skip(1).filter(|word| word != "--bench");
    let input = Input::new(&words.next().unwrap_or("kron18".into()))?;
    let backends = words.next().unwrap_or("cpu".into());
    let engines = backends.split(',').map(|name| Engine::builder().backend(name.parse()?).build());
    let engines = engines.collect::<Result<Vec<_>>>()?;
    let mut jobs = Vec::from_iter(words);
    if jobs.is_empty() {
        jobs.extend(JOBS.split(' ').map(String::from));
    }
    println!("sources {} {}", input.hub, Vec::from_iter(input.sources.iter().map(u64::to_string)).join(" "));
    for job in jobs {
        let mut first_checksum = None;
        for engine in &engines {
            let (milliseconds, checksum) = input.time(&job, engine)?;
            println!("{job} {} {milliseconds:.3} {checksum}", engine.backend());
            // The ranks may differ by the tolerance.
            let error = if job == "pagerank" || job.ends_with("seeds") { 1e-3 } else { 1e-9 };
            let first = *first_checksum.get_or_insert(checksum);
            assert!((checksum - first).abs() <= error * first, "the back ends disagree on {job}");
        }
    }
    Ok(())
}
