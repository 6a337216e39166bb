//! Path dependencies and betweenness, against a plain Brandes that keeps its numbers of paths as logarithms.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use maskmul::graph::{Direction, Graph, Sources, Workload};
use maskmul::{Backend, Engine, Error, Format, Layout, Matrix, Result};

use crate::support::{Random, cpus, engines, gpu, is_emulated, with_burble};

fn matrix(size: u64, edges: impl IntoIterator<Item = (u64, u64)>) -> Matrix<bool> {
    Matrix::from_triples((size, size), BTreeSet::from_iter(edges).into_iter().map(|(u, v)| (u, v, true))).unwrap()
}

fn undirected(size: u64, edges: impl IntoIterator<Item = (u64, u64)>) -> Matrix<bool> {
    matrix(size, edges.into_iter().flat_map(|(u, v)| [(u, v), (v, u)])).assume_symmetric().unwrap()
}

fn workload(name: &str) -> Matrix<bool> {
    name.parse::<Workload>().unwrap().matrix().unwrap().filled(true).assume_symmetric().unwrap()
}

/// About two in three of a graph's entries.
fn directed(graph: &Matrix<bool>) -> Matrix<bool> {
    let mut random = Random(5);
    matrix(graph.shape().0, graph.iter().unwrap().map(|(u, v, _)| (u, v)).filter(|_| random.below(3) > 0))
}

fn oracle(graph: &Matrix<bool>, sources: &[u64]) -> Vec<f64> {
    let size = graph.shape().0 as usize;
    let mut targets = vec![Vec::new(); size];
    for (u, v, _) in graph.iter().unwrap() {
        targets[u as usize].push(v as usize);
    }
    let mut totals = vec![0.0; size];
    for &source in sources {
        let mut level = vec![usize::MAX; size];
        let mut log_paths = vec![f64::NEG_INFINITY; size];
        let mut order = vec![source as usize];
        level[order[0]] = 0;
        log_paths[order[0]] = 0.0;
        let mut next = 0;
        while let Some(&u) = order.get(next) {
            next += 1;
            for &v in &targets[u] {
                if level[v] == usize::MAX {
                    level[v] = level[u] + 1;
                    order.push(v);
                }
                if level[v] == level[u] + 1 {
                    let larger = log_paths[u].max(log_paths[v]);
                    log_paths[v] = larger + (log_paths[u].min(log_paths[v]) - larger).exp().ln_1p();
                }
            }
        }
        let mut dependency = vec![0.0; size];
        for &u in order[1..].iter().rev() {
            for &v in targets[u].iter().filter(|&&v| level[v] == level[u] + 1) {
                dependency[u] += (log_paths[u] - log_paths[v]).exp() * (1.0 + dependency[v]);
            }
            totals[u] += dependency[u];
        }
    }
    totals
}

fn check<'a>(graph: &Matrix<bool>, sources: &[u64], engines: impl Iterator<Item = &'a Engine>) -> Result<()> {
    let expected = oracle(graph, sources);
    for engine in engines {
        let found = graph.path_dependencies(sources).eval(engine)?.to_dense(f64::NAN)?;
        for (vertex, (found, expected)) in found.iter().zip(&expected).enumerate() {
            let is_close = (found - expected).abs() <= 1e-8 * expected + 1e-100;
            assert!(is_close, "vertex {vertex} of {graph:?} on {engine:?}: {found}, not {expected}");
        }
    }
    Ok(())
}

/// The engines that are quick enough for large inputs.
fn real_engines() -> impl Iterator<Item = &'static Engine> {
    cpus().iter().chain(gpu().filter(|_| !is_emulated()))
}

#[test]
fn every_family_of_graphs_gives_brandes_sums_with_directions_or_without() -> Result<()> {
    for name in ["kron8", "road8"] {
        let graph = workload(name);
        check(&graph, &[0, 77, 77, 255, 130], engines())?;
        check(&directed(&graph), &[0, 77, 255, 130], engines())?;
    }
    // Few edges for each vertex and few levels, so that wide levels are pulled from through bitmaps.
    let mut random = Random(9);
    let thin = Vec::from_iter((0..60_000).map(|_| (random.below(20_000), random.below(20_000))));
    for graph in [matrix(20_000, thin.clone()), undirected(20_000, thin)] {
        check(&graph, &[1, 4000, 8191], real_engines())?;
    }
    for name in ["kron14", "urand14", "mesh15", "road16", "collab13"] {
        let graph = workload(name);
        check(&graph, &[1, 4000, 8191], real_engines())?;
        check(&directed(&graph), &[1, 4000, 8191], real_engines())?;
    }
    Ok(())
}

/// The GPU takes many sources in bundles, and goes back to single searches if those share little or overflow.
#[test]
fn many_sources_give_the_same_in_small_worlds_and_in_large_ones() -> Result<()> {
    let sources = Vec::from_iter((0..45).map(|source| source * 5 % 201));
    let kron = workload("kron8");
    let tail = (256..290).map(|vertex| (vertex - 1, vertex)).chain([(5, 256)]);
    let with_tail = undirected(290, kron.iter()?.map(|(u, v, _)| (u, v)).chain(tail));
    let ring = undirected(201, (0..201).map(|vertex| (vertex, (vertex + 1) % 201)));
    for (graph, is_given_up) in [(directed(&kron), false), (with_tail, false), (ring, true)] {
        check(&graph, &sources, cpus().iter())?;
        let (checked, said) = with_burble(|| check(&graph, &sources, gpu().into_iter()));
        checked?;
        if gpu().is_some() {
            assert!(said.ran("search in bundles") && said.chose("bundles", "given up") == is_given_up, "{said}");
        }
    }
    check(&workload("collab13"), &Vec::from_iter(0..100), real_engines())
}

#[test]
fn every_format_and_layout_gives_the_same() -> Result<()> {
    let looped = matrix(6, [(0, 0), (0, 1), (0, 2), (1, 3), (2, 2), (2, 3), (3, 4), (4, 0), (5, 5)]);
    let by_column = looped.to_layout(Layout::ByColumn)?;
    let both = by_column.with_both_layouts(&cpus()[0])?;
    for graph in [looped.to_format(Format::Bitmap)?, looped.t(), by_column, both, Matrix::full((6, 6), false)?] {
        check(&graph, &[0, 1, 2, 3, 5], engines())?;
    }
    Ok(())
}

#[test]
fn hubs_are_shared_and_summed() -> Result<()> {
    let spokes = (3..1500).flat_map(|leaf| [(leaf % 2, leaf), (2, leaf)]);
    let graph = undirected(1502, spokes.chain([(0, 1500), (1, 1501)]));
    check(&graph, &[1500, 7], engines())?;
    check(&graph, &[0, 1, 2, 3, 4, 5, 1500, 1501], engines())
}

/// Layers of 16 vertices, each joined to all of the next, beside a plain path of the same length that meets their end.
#[test]
fn the_counts_of_one_level_may_differ_by_more_than_an_f64_holds() -> Result<()> {
    const LAYERS: u64 = 270;
    const LEAVES: u64 = 6000;
    let vertex = |layer: u64, number: u64| 1 + 17 * layer + number;
    let end = vertex(LAYERS, 0);
    // The leaves make a wide level whose counts have scales.
    let mut edges = Vec::from_iter((1..=LEAVES).map(|leaf| (end, end + leaf)));
    for number in 0..17 {
        edges.extend([(0, vertex(0, number)), (vertex(LAYERS - 1, number), end)]);
    }
    for layer in 1..LAYERS {
        edges.extend((0..256).map(|pair| (vertex(layer - 1, pair / 16), vertex(layer, pair % 16))));
        edges.push((vertex(layer - 1, 16), vertex(layer, 16)));
    }
    check(&undirected(end + LEAVES + 1, edges), &[0; 8], engines())
}

#[test]
fn a_wide_grid_and_a_long_path_are_searched() -> Result<()> {
    const SIDE: u64 = 540;
    let across = (0..SIDE * SIDE).filter(|cell| cell % SIDE > 0).map(|cell| (cell - 1, cell));
    let down = (SIDE..SIDE * SIDE).map(|cell| (cell - SIDE, cell));
    check(&undirected(SIDE * SIDE, across.chain(down)), &[0], real_engines())?;
    // The GPU takes more than one launch for so many levels.
    check(&undirected(4200, (1..4200).map(|vertex| (vertex - 1, vertex))), &[0, 1234], engines())
}

#[test]
fn the_bits_do_not_depend_on_the_threads_or_the_run() -> Result<()> {
    let with_threads = |threads| Engine::builder().backend(Backend::Cpu).threads(threads).build();
    for (name, count) in [("kron14", 1), ("mesh15", 5), ("road12", 700)] {
        let graph = workload(name);
        let sources = Vec::from_iter((0..count).map(|source| 5 * source + 1));
        let run = |engine: &Engine| graph.path_dependencies(&sources).eval(engine)?.to_dense(f64::NAN);
        let alone = run(&with_threads(1)?)?;
        for threads in [2, 3, 8] {
            assert!(run(&with_threads(threads)?)? == alone, "{name} on {threads} threads");
        }
        if let Some(engine) = gpu().filter(|_| !is_emulated()) {
            assert!(run(engine)? == run(engine)?, "{name} on the GPU");
        }
    }
    check(&workload("road10"), &Vec::from_iter(0..1024), real_engines())
}

#[test]
fn a_gpu_with_little_memory_takes_the_sources_in_batches_and_gives_the_same_bits() -> Result<()> {
    let Some(engine) = gpu() else { return Ok(()) };
    let small = Engine::builder().backend(Backend::Gpu).memory_limit(60_000).build()?;
    let sources = Vec::from_iter(0..5);
    let run = |engine: &Engine| workload("road8").path_dependencies(&sources).eval(engine)?.to_dense(f64::NAN);
    let (in_batches, said) = with_burble(|| run(&small));
    assert!(said.calls("add dependencies") > 1, "{said}");
    assert!(in_batches? == run(engine)?);
    Ok(())
}

#[test]
fn hypersparse_and_empty_graphs_work_and_bad_arguments_are_refused() -> Result<()> {
    let far = 1 << 50;
    let sparse = matrix(far + 1, [(far, 3), (3, 9), (9, 1 << 40)]);
    let few_edges = Graph::from_matrix(&matrix(100_000, [(5, 70_000), (70_000, 9)]), Direction::Undirected)?;
    for engine in engines() {
        for graph in [sparse.clone(), sparse.with_both_layouts(engine)?] {
            let sums = graph.path_dependencies(&[far, 4, 1 << 40]).eval(engine)?;
            assert_eq!(BTreeMap::from_iter(sums.iter()?.filter(|&(_, sum)| sum > 0.0)), [(3, 2.0), (9, 1.0)].into());
        }
        let scores = few_edges.betweenness(Sources::All, engine)?;
        assert_eq!((scores.vector().entries(), scores.get(70_000)?, scores.get(6)?), (100_000, Some(1.0), Some(0.0)));
        assert_eq!(matrix(3, []).path_dependencies(&[1]).eval(engine)?.to_dense(1.0)?, [0.0; 3]);
        assert_eq!(matrix(3, [(0, 1)]).path_dependencies(&[]).eval(engine)?.to_dense(1.0)?, [0.0; 3]);
        assert!(matches!(matrix(3, []).path_dependencies(&[3]).eval(engine), Err(Error::IndexOutOfRange { .. })));
        let wide = Matrix::<bool>::new((2, 3))?;
        assert!(matches!(wide.path_dependencies(&[0]).eval(engine), Err(Error::Dimension(_))));
    }
    Ok(())
}

#[test]
fn progress_is_reported_in_order() -> Result<()> {
    for engine in engines() {
        let reports = Arc::new(Mutex::new(Vec::new()));
        let kept = reports.clone();
        let graph = Graph::from_edges((0..9).map(|vertex| (vertex, vertex + 1)), Direction::Undirected)?;
        graph
            .on_progress(move |done, total| kept.lock().unwrap().push((done, total)))
            .betweenness(Sources::All, engine)?;
        let reports = reports.lock().unwrap();
        assert!(reports.is_sorted() && reports[0] == (0, 10) && reports.last() == Some(&(10, 10)), "{reports:?}");
    }
    Ok(())
}
