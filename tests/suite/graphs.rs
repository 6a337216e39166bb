//! The graph algorithms, and the benchmark graphs. tests/reference/graphs.py checks the commands against NetworkX.

use std::collections::{BTreeMap, BTreeSet};

use maskmul::graph::{Direction, Graph, PageRank, PerEdge, PerVertex, Reading, Similarity, Sources, Vertex, Workload};
use maskmul::{Backend, Engine, Matrix, Result};

use crate::support::{
    Random, cpus, engines, expected, gpu, is_emulated, pattern_of, random_edges, skipped, with_burble,
};

#[test]
fn real_graphs_have_their_published_triangles_trusses_and_components() -> Result<()> {
    for (path, row) in expected("graphs") {
        let graph = Graph::read_with(&path, Reading { direction: Some(Direction::Undirected), ..Reading::default() })?;
        let want = |name: &str| row[name].parse::<u64>().unwrap();
        assert_eq!([graph.vertices(), graph.edges()], ["vertices", "edges"].map(want), "{path:?}");
        for engine in engines() {
            assert_eq!(graph.triangles(engine)?, want("triangles"), "{path:?} on {engine:?}");
        }
        for engine in cpus().last().into_iter().chain(gpu()) {
            if engine.backend() == Backend::Gpu && is_emulated() && want("triangles") > 100_000 {
                skipped(&format!("the trusses of {} on the emulator, which is too slow", row["file"]));
                continue;
            }
            let found = [
                graph.components(engine)?.count(),
                graph.truss(4, engine)?.matrix().entries(),
                graph.max_truss(engine)?.0,
            ];
            assert_eq!(found, ["components", "edges_in_4_truss", "max_truss_k"].map(want), "{path:?} on {engine:?}");
        }
    }
    Ok(())
}

#[test]
fn loops_repeats_directions_and_huge_ids_change_nothing() -> Result<()> {
    let (far, last) = (1 << 40, u64::MAX);
    let edges = [(7, far), (far, last), (last, 7), (last, far), (7, 7), (3, 3), (3, 7)];
    let (graph, directed) =
        (Graph::from_edges(edges, Direction::Undirected)?, Graph::from_edges(edges, Direction::Directed)?);
    assert_eq!(graph.cleaning().to_string(), "dropped 2 self-loops, merged 1 repeated edge");
    let matrix = Matrix::from_triples((1 << 50, 1 << 50), [(7, far, 0), (far, 9, 0), (7, 9, 0)])?;
    let hypersparse = Graph::from_matrix(&matrix, Direction::Undirected)?;
    for engine in engines() {
        assert_eq!((graph.vertices(), graph.edges(), directed.edges()), (4, 4, 7));
        assert_eq!([&graph, &directed, &hypersparse].map(|graph| graph.triangles(engine).unwrap()), [1; 3]);
        assert_eq!(directed.clustering(engine)?.get(7)?, Some(1.0 / 3.0));
        assert_eq!(graph.bfs(3, engine)?.parent(last)?, Some(Vertex::Id(7)));
        assert_eq!(hypersparse.components(engine)?.count(), (1 << 50) - 2);
    }
    Ok(())
}

#[test]
fn directed_clustering_counts_the_edges_among_all_neighbours() -> Result<()> {
    let size = 70;
    for (count, is_acyclic) in [(900, false), (900, true), (200, false), (0, true)] {
        let listed = random_edges(size, count).into_iter().filter(|&(from, to)| from < to || !is_acyclic);
        let edges = BTreeSet::from_iter(listed);
        let graph = Graph::from_matrix(&pattern_of(size, &edges.iter().copied().collect())?, Direction::Directed)?;
        let coefficient = |vertex: u64| {
            let is_near = |&other: &u64| edges.contains(&(vertex, other)) || edges.contains(&(other, vertex));
            let near: BTreeSet<u64> = (0..size).filter(|&other| other != vertex).filter(is_near).collect();
            let among = edges.iter().filter(|(from, to)| from != to && near.contains(from) && near.contains(to));
            among.count() as f64 / (near.len() * near.len().saturating_sub(1)).max(1) as f64
        };
        let want: Vec<f64> = (0..size).map(coefficient).collect();
        for engine in engines() {
            assert_eq!(graph.directed_clustering(engine)?.vector().to_dense(f64::NAN)?, want, "on {engine:?}");
        }
    }
    Ok(())
}

#[test]
fn an_empty_graph_gives_empty_answers_and_bad_arguments_are_named() -> Result<()> {
    let empty = Graph::from_edges([(0, 0); 0], Direction::Undirected)?;
    let path = |weight| Graph::from_edges([(1, 2, weight), (2, 3, 1e308)], Direction::Directed).unwrap();
    let cycle =
        Graph::from_edges([("a", "b", 1.0), ("b", "c", -2.0), ("c", "a", 0.5), ("c", "d", 1.0)], Direction::Directed)?;
    for engine in engines() {
        assert_eq!([empty.triangles(engine)?, empty.components(engine)?.count(), empty.max_truss(engine)?.0], [0; 3]);
        let scores = [
            empty.clustering(engine)?,
            empty.pagerank(PageRank::default(), engine)?,
            empty.betweenness(Sources::Sample(3), engine)?,
        ];
        assert!(scores.iter().all(|scores| scores.vector().entries() == 0));
        assert_eq!(
            empty.most_similar(Similarity::Cosine, 3, engine)?.matrix().entries()
                + empty.truss_numbers(engine)?.matrix().entries(),
            0
        );
        assert_eq!(cycle.shortest_paths("d", engine)?.iter()?.collect::<Vec<_>>(), [("d".into(), 0.0)]);
        let errors = [
            (empty.bfs(0, engine).err(), "vertex \"0\" is not in the graph; the graph is empty"),
            (cycle.bfs("e", engine).err(), "its vertices have labels, such as \"a\""),
            (path(1e308).shortest_paths(1, engine).err(), "more than an f64 holds"),
            (path(f64::NEG_INFINITY).shortest_paths(1, engine).err(), "more than an f64 holds"),
            (path(f64::INFINITY).pagerank(PageRank::default(), engine).err(), "finite weights"),
            (cycle.truss(1, engine).err(), "k is at least 2"),
            (cycle.shortest_paths("a", engine).err(), "a cycle of negative weight"),
            (cycle.pagerank(PageRank::default(), engine).err(), "weights that are not negative"),
        ];
        for (error, cause) in errors {
            assert!(error.as_ref().is_some_and(|error| error.to_string().contains(cause)), "{error:?}");
        }
    }
    Ok(())
}

/// A small graph as a table of weights, with each measure worked out from its definition.
struct Plain {
    weights: Vec<Vec<f64>>,
    near: Vec<BTreeSet<usize>>,
}

impl Plain {
    /// Some cliques and stray edges.
    fn random(seed: u64, size: usize, direction: Direction) -> (Self, Graph) {
        let (mut random, mut edges) = (Random(seed), Vec::new());
        for members in [12, 9, 6, 5].into_iter().chain(vec![2; size / 2]) {
            let clique: Vec<usize> = (0..members).map(|_| random.below(size as u64) as usize).collect();
            edges.extend(clique.iter().flat_map(|&u| {
                clique.iter().filter(move |&&v| u < v).map(move |&v| if (u + v) % 3 == 0 { (v, u) } else { (u, v) })
            }));
        }
        let mut plain = Self { weights: vec![vec![f64::INFINITY; size]; size], near: vec![BTreeSet::new(); size] };
        let weight = |u: usize, v: usize| (1 + u * v % 7) as f64;
        for &(u, v) in &edges {
            plain.weights[u][v] = weight(u, v);
            plain.weights[v][u] = if direction == Direction::Undirected { weight(u, v) } else { plain.weights[v][u] };
            plain.near[u].insert(v);
            plain.near[v].insert(u);
        }
        let matrix = Matrix::from_triples(
            (size as u64, size as u64),
            BTreeSet::from_iter(edges).into_iter().map(|(u, v)| (u as u64, v as u64, weight(u, v))),
        );
        (plain, Graph::from_matrix(&matrix.unwrap(), direction).unwrap())
    }

    fn common(near: &[BTreeSet<usize>], u: usize, v: usize) -> usize {
        near[u].intersection(&near[v]).count()
    }

    fn edges(near: &[BTreeSet<usize>]) -> Vec<(usize, usize)> {
        near.iter().enumerate().flat_map(|(u, others)| others.range(u..).map(move |&v| (u, v))).collect()
    }

    fn truss_numbers(&self) -> BTreeMap<(usize, usize), u32> {
        let (mut near, mut numbers) = (self.near.clone(), BTreeMap::new());
        for k in 2..self.near.len() {
            while let Some((u, v)) = Self::edges(&near).into_iter().find(|&(u, v)| Self::common(&near, u, v) + 2 <= k) {
                numbers.insert((u, v), k as u32);
                near[u].remove(&v);
                near[v].remove(&u);
            }
        }
        numbers
    }

    /// For all pairs, the least length and the paths that have it.
    fn paths(&self, length: fn(f64) -> f64) -> Vec<Vec<(f64, f64)>> {
        let edge = |&weight: &f64| if weight.is_finite() { (length(weight), 1.0) } else { (weight, 0.0) };
        let mut best: Vec<Vec<_>> = self.weights.iter().map(|row| row.iter().map(edge).collect()).collect();
        let size = best.len();
        for (via, u, v) in (0..size.pow(3))
            .map(|k| (k / size / size, k / size % size, k % size))
            .filter(|&(via, u, v)| via != u && via != v)
        {
            let (length, count) = (best[u][via].0 + best[via][v].0, best[u][via].1 * best[via][v].1);
            if length <= best[u][v].0 {
                best[u][v] = (length, count + if length == best[u][v].0 { best[u][v].1 } else { 0.0 });
            }
        }
        (0..size).for_each(|u| best[u][u] = (0.0, 1.0));
        best
    }

    fn pagerank(&self) -> Vec<f64> {
        let size = self.weights.len();
        (0..200).fold(vec![1.0 / size as f64; size], |ranks, _| {
            let mut next = vec![0.15 / size as f64; size];
            for (row, rank) in self.weights.iter().zip(ranks) {
                let out: f64 = row.iter().filter(|weight| weight.is_finite()).sum();
                let share = |weight: f64| {
                    if out == 0.0 {
                        1.0 / size as f64
                    } else if weight.is_finite() {
                        weight / out
                    } else {
                        0.0
                    }
                };
                next.iter_mut().zip(row).for_each(|(next, &weight)| *next += 0.85 * rank * share(weight));
            }
            next
        })
    }
}

fn assert_close<T: maskmul::algebra::Numeric>(found: &PerVertex<T>, want: impl Iterator<Item = f64>) {
    for (vertex, want) in (0..).zip(want) {
        let found = found.get(vertex).unwrap().map_or(f64::INFINITY, T::cast);
        assert!(found == want || (found - want).abs() < 1e-8, "vertex {vertex}: {found}, not {want}");
    }
}

fn by_edge<T: maskmul::algebra::Element>(found: &PerEdge<T>) -> BTreeMap<(usize, usize), T> {
    found.matrix().iter().unwrap().map(|(u, v, value)| ((u as usize, v as usize), value)).collect()
}

fn check_undirected_measures(plain: &Plain, graph: &Graph, engine: &Engine) -> Result<()> {
    let (near, numbers) = (&plain.near, plain.truss_numbers());
    let triangles = |u: usize| near[u].iter().map(|&v| Plain::common(near, u, v)).sum::<usize>() as f64 / 2.0;
    let pairs = |u: usize| (near[u].len() * near[u].len().saturating_sub(1) / 2).max(1) as f64;
    assert_close(&graph.triangles_per_vertex(engine)?, (0..near.len()).map(triangles));
    assert_close(&graph.clustering(engine)?, (0..near.len()).map(|u| triangles(u) / pairs(u)));
    assert_eq!(by_edge(&graph.truss_numbers(engine)?), numbers);
    let (most, truss) = graph.max_truss(engine)?;
    for (k, truss) in [(*numbers.values().max().unwrap(), truss), (4, graph.truss(4, engine)?)] {
        assert!(most >= k.into() && by_edge(&truss).keys().eq(numbers.keys().filter(|edge| numbers[edge] >= k)));
    }
    let jaccard = |u: usize, v: usize| Plain::common(near, u, v) as f64 / near[u].union(&near[v]).count() as f64;
    assert_eq!(
        by_edge(&graph.edge_similarity(Similarity::Jaccard, engine)?),
        numbers.keys().map(|&(u, v)| ((u, v), jaccard(u, v))).collect()
    );
    let best = |u: usize| {
        (0..near.len())
            .rev()
            .filter(|&v| v != u && jaccard(u, v) > 0.0)
            .max_by(|&v, &w| jaccard(u, v).total_cmp(&jaccard(u, w)))
    };
    let best = (0..near.len()).filter_map(|u| best(u).map(|v| ((u, v), jaccard(u, v))));
    assert_eq!(by_edge(&graph.most_similar(Similarity::Jaccard, 1, engine)?), best.collect());
    let firsts = (0..near.len()).fold(Vec::from_iter(0..near.len() as u32), |firsts, _| {
        near.iter().zip(&firsts).map(|(others, &own)| others.iter().map(|&v| firsts[v]).fold(own, u32::min)).collect()
    });
    assert_eq!(graph.components(engine)?.vector().to_dense(u32::MAX)?, firsts);
    Ok(())
}

fn check_path_measures(plain: &Plain, graph: &Graph, engine: &Engine) -> Result<()> {
    let (steps, size) = (plain.paths(|_| 1.0), plain.near.len());
    let source = (0..size).max_by_key(|&u| steps[u].iter().filter(|path| path.1 > 0.0).count()).unwrap();
    let tree = graph.bfs(source as u64, engine)?;
    let pulling = graph.clone().with_both_directions(engine)?;
    for levels in
        [tree.levels(), &graph.bfs_levels(source as u64, engine)?, &pulling.bfs_levels(source as u64, engine)?]
    {
        assert_close(levels, steps[source].iter().map(|path| path.0));
    }
    for (vertex, level, parent) in tree.iter()?.filter(|reached| reached.1 > 0) {
        let (vertex, parent) = (graph.row(vertex)? as usize, graph.row(parent)? as usize);
        assert_eq!((steps[parent][vertex].0, steps[source][parent].0 + 1.0), (1.0, level.into()));
    }
    assert_close(
        &graph.shortest_paths(source as u64, engine)?,
        plain.paths(|weight| weight)[source].iter().map(|path| path.0),
    );
    assert_close(&graph.pagerank(PageRank::default(), engine)?, plain.pagerank().into_iter());
    let through = |via: usize| {
        let pairs = (0..size * size)
            .map(|k| (k / size, k % size))
            .filter(|&(u, v)| u != via && v != via && steps[u][v].1 > 0.0);
        let on_the_way = pairs.filter(|&(u, v)| steps[u][via].0 + steps[via][v].0 == steps[u][v].0);
        let sum: f64 = on_the_way.map(|(u, v)| steps[u][via].1 * steps[via][v].1 / steps[u][v].1).sum();
        if graph.direction() == Direction::Undirected { sum / 2.0 } else { sum }
    };
    assert_close(&graph.betweenness(Sources::All, engine)?, (0..size).map(through));
    Ok(())
}

#[test]
fn every_measure_meets_its_definition() -> Result<()> {
    for (seed, size) in [(1, 20), (2, 70), (3, 130)] {
        for direction in [Direction::Undirected, Direction::Directed] {
            let (plain, graph) = Plain::random(seed, size, direction);
            for engine in engines() {
                check_undirected_measures(&plain, &graph, engine)?;
                check_path_measures(&plain, &graph, engine)?;
            }
        }
    }
    Ok(())
}

#[test]
fn on_the_gpu_an_algorithm_sends_no_array_back() -> Result<()> {
    let Some(engine) = gpu() else { return Ok(()) };
    let graph = Plain::random(4, 300, Direction::Undirected).1;
    let (done, said) = with_burble(|| {
        graph.clustering(engine)?;
        graph.truss_numbers(engine)?;
        graph.most_similar(Similarity::Cosine, 2, engine)?;
        graph.components(engine)?;
        graph.bfs(0, engine)?;
        graph.shortest_paths(0, engine)?;
        graph.pagerank(PageRank { tolerance: 0.01, ..PageRank::default() }, engine)?;
        graph.betweenness(Sources::Sample(4), engine).map(drop)
    });
    let is_small = |download: &maskmul::burble::Step| download.bytes < 300 * download.calls;
    assert!(said.ran("upload") && said.steps("download").all(is_small), "more than counts and totals came back");
    done
}

#[test]
fn a_count_may_pass_32_bits() -> Result<()> {
    let complete = Graph::from_matrix(&Matrix::full((2955, 2955), true)?, Direction::Undirected)?;
    for engine in cpus().last().into_iter().chain(gpu().filter(|_| !is_emulated())) {
        assert_eq!(complete.triangles(engine)?, 4_296_157_285);
    }
    Ok(())
}

#[test]
fn a_sprs_matrix_keeps_its_rows_and_weights() -> Result<()> {
    let matrix = sprs::CsMat::new((3, 3), vec![0, 2, 2, 3], vec![1, 2, 1], vec![9.0, 1.5, 2.0]);
    assert_eq!(Graph::from_sprs(&matrix, Direction::Directed)?.shortest_paths(0, &cpus()[0])?.get(1)?, Some(3.5));
    Ok(())
}

#[cfg(feature = "petgraph")]
#[test]
fn a_petgraph_keeps_its_node_indices() -> Result<()> {
    use petgraph::visit::EdgeRef;
    let mut graph = petgraph::graph::DiGraph::<(), f64>::from_edges([(0, 2, 1.5), (2, 1, 2.0), (0, 1, 9.0)]);
    graph.add_node(());
    let graph = Graph::from_petgraph(&graph, |edge| *EdgeRef::weight(&edge))?;
    assert_eq!((graph.vertices(), graph.shortest_paths(0, &cpus()[0])?.get(1)?), (4, Some(3.5)));
    Ok(())
}

/// The figures come from the NumPy generator that the peers were measured with.
#[test]
fn workloads_are_the_peers_graphs() {
    let fingerprint = |matrix: Matrix<f64>| {
        (matrix.entries(), matrix.iter().unwrap().map(|(i, j, x)| (i * i + 3 * j) * x as u64).sum::<u64>())
    };
    let cases = [
        ("kron10", 0, (21056, 31832692078), (10528, 27111487898)),
        ("kron9", 5, (9522, 3845226010), (4761, 2873970603)),
        ("urand9", 1, (15840, 5552189940), (7920, 1755606236)),
        ("mesh10", 0, (26624, 37298708480), (13312, 16300905134)),
        ("mesh2", 0, (12, 444), (6, 216)),
        ("road11", 2, (5904, 33551160106), (2952, 13314964076)),
        ("collab13", 0, (203524, 14599644096252), (101762, 14316735778814)),
        ("collab6", 3, (3204, 17617680), (1602, 6104198)),
    ];
    for (name, seed, symmetric, oriented) in cases {
        let workload = name.parse::<Workload>().unwrap().seed(seed);
        assert_eq!(
            [workload.matrix(), workload.oriented()].map(|matrix| fingerprint(matrix.unwrap())),
            [symmetric, oriented],
            "{name}"
        );
    }
}
