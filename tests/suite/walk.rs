//! `Matrix::random_walk` against the definition of a step, on a list of edges.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use maskmul::{Backend, Engine, Error, Format, Layout, Matrix, Result, Simd, Vector};

use crate::support::{cpus, engines, gpu, is_emulated, random_edges, with_burble};

#[derive(Clone)]
struct Case {
    size: u64,
    weights: BTreeMap<(u64, u64), f64>,
    is_symmetric: bool,
}

impl Case {
    fn directed(size: u64, edges: impl IntoIterator<Item = (u64, u64)>) -> Self {
        Self { size, weights: edges.into_iter().map(|edge| (edge, 1.0)).collect(), is_symmetric: false }
    }

    fn undirected(size: u64, edges: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let both_ways = edges.into_iter().flat_map(|(from, to)| [(from, to), (to, from)]);
        Self { is_symmetric: true, ..Self::directed(size, both_ways) }
    }

    /// One weight in five is zero.
    fn weighted(mut self) -> Self {
        for (&(from, to), weight) in &mut self.weights {
            *weight = ((from + to) % 5) as f64 * 0.3;
        }
        self
    }

    fn matrix(&self) -> Result<Matrix<f64>> {
        let triples = self.weights.iter().map(|(&(from, to), &weight)| (from, to, weight));
        let matrix = Matrix::from_triples((self.size, self.size), triples)?;
        if self.is_symmetric { matrix.assume_symmetric() } else { Ok(matrix) }
    }

    fn uniform(&self) -> Vec<f64> {
        vec![1.0 / self.size as f64; self.size as usize]
    }

    /// One step of the walk, by its definition. `jumps` has each vertex's part of the jumps.
    fn step(&self, ranks: &[f64], damping: f64, jumps: &[f64]) -> Vec<f64> {
        let mut out_weights = vec![0.0; ranks.len()];
        for (&(from, _), weight) in &self.weights {
            out_weights[from as usize] += weight;
        }
        let jumping =
            ranks.iter().zip(&out_weights).map(|(rank, &out)| if out > 0.0 { rank * (1.0 - damping) } else { *rank });
        let jumping: f64 = jumping.sum();
        let mut next: Vec<f64> = jumps.iter().map(|part| part * jumping).collect();
        for (&(from, to), &weight) in self.weights.iter().filter(|&(_, &weight)| weight > 0.0) {
            next[to as usize] += damping * ranks[from as usize] * weight / out_weights[from as usize];
        }
        next
    }

    /// Ranks that a step leaves nearly as they are, and that add up to 1, are near the only ones that it does not change.
    fn check(&self, matrix: &Matrix<f64>, damping: f64, tolerance: f64, engine: &Engine) -> Result<Vec<f64>> {
        let ranks = matrix.random_walk().damping(damping).tolerance(tolerance).ranks(engine)?.to_dense(f64::NAN)?;
        let change = distance(&self.step(&ranks, damping, &self.uniform()), &ranks);
        let total: f64 = ranks.iter().sum();
        let about = format!("{matrix:?} at {damping} and {tolerance} on {engine:?}");
        assert!(change < tolerance, "a step changes {change}: {about}");
        assert!((total - 1.0).abs() < 1e-10, "the total is {total}: {about}");
        assert!(ranks.iter().all(|&rank| rank > 0.0), "{about}");
        Ok(ranks)
    }
}

fn distance(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(first, second)| (first - second).abs()).sum()
}

/// Seeds with unequal weights. Some sets have the last vertex, which has no edge, and one has every vertex.
fn seed_sets(size: u64, count: u64) -> Result<Vec<Vector<f64>>> {
    let seeds = |set: u64| match set {
        3 => Vector::full(size, 2.0),
        _ => Vector::from_pairs(
            size,
            (0..=set % 3).map(|k| ([set, size / 2 + set, size - 1][k as usize], 1.0 + k as f64)),
        ),
    };
    (0..count).map(seeds).collect()
}

fn parts_of_jumps(seeds: &Vector<f64>) -> Result<Vec<f64>> {
    let weights = seeds.to_dense(0.0)?;
    let total: f64 = weights.iter().sum();
    Ok(weights.iter().map(|weight| weight / total).collect())
}

fn path(size: u64) -> impl Iterator<Item = (u64, u64)> {
    (1..size).map(|vertex| (vertex - 1, vertex))
}

fn star(size: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..size - 9).map(move |vertex| (vertex, size / 2))
}

fn steps_taken(matrix: &Matrix<f64>, damping: f64, tolerance: f64) -> Result<u64> {
    let steps = AtomicU64::new(0);
    let count = |done, total| {
        assert!(done <= total);
        steps.fetch_add(1, Relaxed);
    };
    matrix.random_walk().damping(damping).tolerance(tolerance).on_progress(&count).ranks(&cpus()[0])?;
    Ok(steps.into_inner())
}

#[test]
fn the_ranks_are_within_the_tolerance() -> Result<()> {
    // The emulator is slow, so it gets small graphs and few steps.
    let real_gpu = gpu().filter(|_| !is_emulated());
    let settings = [(0.85, 1e-11), (0.85, 1e-5), (0.85, 0.3), (0.0, 1e-9), (0.99, 1e-3)];
    let mut runs: Vec<_> =
        cpus().last().into_iter().chain(real_gpu).map(|engine| (engine, 3000, &settings[..])).collect();
    runs.extend(gpu().filter(|_| is_emulated()).map(|engine| (engine, 300, &[(0.6, 1e-3)][..])));
    for (engine, size, settings) in runs {
        let few_vertices = random_edges(size / 10, size / 4).into_iter().map(|(from, to)| (9 * from, 9 * to));
        let shapes =
            [random_edges(size, size), random_edges(size, 12 * size), star(size).collect(), few_vertices.collect()];
        for edges in shapes {
            for case in [Case::directed(size, edges.clone()), Case::undirected(size, edges)] {
                for case in [case.clone().weighted(), case] {
                    let matrix = case.matrix()?;
                    for &(damping, tolerance) in settings {
                        case.check(&matrix, damping, tolerance, engine)?;
                    }
                }
            }
        }
    }
    Ok(())
}

#[test]
fn walks_from_seeds_are_within_the_tolerance_alone_and_side_by_side() -> Result<()> {
    let mut runs: Vec<_> = cpus().iter().map(|engine| (engine, 700, 0.85, 1e-10)).collect();
    runs.extend(gpu().map(|engine| if is_emulated() { (engine, 60, 0.4, 1e-3) } else { (engine, 3000, 0.85, 1e-10) }));
    for (engine, size, damping, tolerance) in runs {
        let cases = [
            Case::directed(size, random_edges(size - 1, 2 * size)).weighted(),
            Case::undirected(size, path(size - 1).chain(random_edges(size - 1, 9))),
            Case::undirected(size, random_edges(size / 10, size / 4)).weighted(),
            Case::directed(size, []),
            // The seeds lead to a part of the first graph, and to no edge of the second.
            Case::directed(size, random_edges(size / 4, size).into_iter().chain([(size / 3, 0)])).weighted(),
            Case::directed(size, [(5, 0)]),
        ];
        // Nine sets are a panel and a walk alone, and three are a panel that is not full.
        for (case, count) in cases.iter().zip([9, 9, 3, 2, 3, 1]) {
            let seeds = seed_sets(size, count)?;
            let walk = case.matrix()?.random_walk().damping(damping).tolerance(tolerance);
            let all_ranks = walk.ranks_from_each(&seeds, engine)?;
            assert_eq!(all_ranks.len(), seeds.len());
            for (seeds, ranks) in seeds.iter().zip(all_ranks) {
                let ranks = ranks.to_dense(f64::NAN)?;
                let change = distance(&case.step(&ranks, damping, &parts_of_jumps(seeds)?), &ranks);
                assert!(change < tolerance, "a step changes {change}: {walk:?} on {engine:?}");
                assert!((ranks.iter().sum::<f64>() - 1.0).abs() < 1e-10 && ranks.iter().all(|&rank| rank >= 0.0));
            }
        }
    }
    Ok(())
}

#[test]
fn iterations_are_exactly_so_many_plain_steps() -> Result<()> {
    let size = 200;
    for case in [Case::directed(size, random_edges(40, 90)).weighted(), Case::undirected(size, random_edges(150, 900))]
    {
        let seeds = seed_sets(size, 2)?;
        let after =
            |steps: u64, jumps: Vec<f64>| (0..steps).fold(jumps.clone(), |ranks, _| case.step(&ranks, 0.85, &jumps));
        for engine in cpus().last().into_iter().chain(gpu()) {
            for steps in [1, 4] {
                let walk = case.matrix()?.random_walk().tolerance(0.9).iterations(steps);
                assert!(distance(&walk.ranks(engine)?.to_dense(f64::NAN)?, &after(steps, case.uniform())) < 1e-13);
                for (seeds, ranks) in seeds.iter().zip(walk.ranks_from_each(&seeds, engine)?) {
                    assert!(distance(&ranks.to_dense(f64::NAN)?, &after(steps, parts_of_jumps(seeds)?)) < 1e-13);
                }
            }
        }
    }
    Ok(())
}

#[test]
fn every_format_and_layout_has_the_same_ranks() -> Result<()> {
    let complete = (0..9).map(|place| (place / 3, place % 3));
    let cases = [
        Case::directed(30, random_edges(20, 20)).weighted(),
        Case::undirected(30, random_edges(20, 12)),
        Case::directed(3, complete).weighted(),
        Case::directed(6, [(0, 5)]).weighted(),
        Case::directed(4, []),
    ];
    for engine in engines() {
        for case in &cases {
            for format in [Format::Hypersparse, Format::Sparse, Format::Bitmap] {
                let matrix = case.matrix()?.to_format(format)?;
                let by_column = matrix.to_layout(Layout::ByColumn)?;
                case.check(&matrix, 0.3, 1e-3, engine)?;
                case.check(&by_column.with_both_layouts(engine)?, 0.3, 1e-3, engine)?;
            }
        }
    }
    Ok(())
}

#[test]
fn the_bits_depend_on_neither_threads_nor_instructions() -> Result<()> {
    let size = 200_000;
    let case = Case::undirected(size, star(size).chain(random_edges(size, size / 2)));
    let matrix = case.matrix()?;
    for tolerance in [1e-4, 1e-7] {
        let mut results = Vec::new();
        for (threads, simd) in [1, 3, 8].into_iter().zip(Simd::ALL) {
            let engine = Engine::builder().backend(Backend::Cpu).threads(threads).simd(simd).build()?;
            results.push(case.check(&matrix, 0.85, tolerance, &engine)?);
        }
        assert!(results.iter().all(|ranks| *ranks == results[0]));
    }
    Ok(())
}

#[test]
fn vertices_with_no_edge_are_left_out_of_the_steps() -> Result<()> {
    let engine = &cpus()[0];
    let small = Case::directed(50, random_edges(50, 200));
    let large = Case { size: 1500, ..small.clone() };
    let (want, burble) = with_burble(|| large.check(&large.matrix()?, 0.85, 1e-12, engine));
    assert!(burble.counts("vertices with an edge") == [50], "{burble}");
    let ranks = small.matrix()?.random_walk().tolerance(1e-12).isolated_vertices(1450).ranks(engine)?.to_dense(0.0)?;
    assert_eq!(ranks, want?[..50]);
    Ok(())
}

#[test]
fn pairs_beside_a_dense_component_start_at_their_ranks() -> Result<()> {
    let clique = (0..40).flat_map(|from| (0..from).map(move |to| (from, to)));
    let pairs = (20..40).map(|pair| (2 * pair, 2 * pair + 1));
    let case = Case::undirected(90, clique.chain(pairs).chain([(85, 85)]));
    for engine in cpus().iter().chain(gpu()) {
        let (ranks, burble) = with_burble(|| case.check(&case.matrix()?, 0.85, 1e-12, engine));
        ranks?;
        assert!(burble.counts("iteration") == [0], "{burble}");
    }
    Ok(())
}

#[test]
fn momentum_spares_steps_and_a_tolerance_below_rounding_ends() -> Result<()> {
    let edges = || path(400).chain(random_edges(400, 20));
    let symmetric = Case::undirected(400, edges());
    let not_known = Case { is_symmetric: false, ..symmetric.clone() };
    for damping in [0.85, 0.999] {
        let with_momentum = steps_taken(&symmetric.matrix()?, damping, 1e-9)?;
        let plain = steps_taken(&not_known.matrix()?, damping, 1e-9)?;
        assert!(2 * with_momentum < plain, "{with_momentum} steps against {plain}");
    }
    assert!(steps_taken(&symmetric.matrix()?, 0.85, 1e-30)? < 1000);
    Ok(())
}

#[test]
fn bad_weights_and_settings_are_refused() -> Result<()> {
    let engine = &cpus()[0];
    for weight in [-1.0, f64::INFINITY, f64::NAN] {
        let matrix = Matrix::from_triples((2, 2), [(0, 1, 1.0), (1, 0, weight)])?;
        assert!(matches!(matrix.random_walk().ranks(engine), Err(Error::Domain(_))), "{weight}");
    }
    let walk = Matrix::full((2, 2), 1.0)?.random_walk();
    for weight in [0.0, -1.0, f64::INFINITY, f64::NAN] {
        let seeds = Vector::from_pairs(2, [(1, weight)])?;
        assert!(matches!(walk.ranks_from(&seeds, engine), Err(Error::Domain(_))), "{weight}");
    }
    assert!(matches!(walk.ranks_from(&Vector::full(3, 1.0)?, engine), Err(Error::Dimension(_))));
    assert!(matches!(walk.clone().iterations(u64::MAX).ranks(engine), Err(Error::TooLarge(_))));
    assert!(walk.ranks_from_each(&[], engine)?.is_empty());
    for bad in
        [walk.clone().iterations(0), walk.clone().damping(1.0), walk.clone().damping(f64::NAN), walk.tolerance(0.0)]
    {
        assert!(matches!(bad.ranks(engine), Err(Error::Invalid(_))), "{bad:?}");
    }
    assert!(matches!(Matrix::new((2, 3))?.random_walk().ranks(engine), Err(Error::Dimension(_))));
    assert!(matches!(Matrix::new((1 << 40, 1 << 40))?.random_walk().ranks(engine), Err(Error::TooLarge(_))));
    Ok(())
}
