//! `propagate` against plain Bellman-Ford rounds, and its parents against a search of the tight edges.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::LazyLock;

use maskmul::algebra::{
    Any, BinaryOp, Complex64, First, Land, Lor, Max, Min, Monoid, Numeric, Pair, Plus, Second, SecondI, Semiring,
    Times, Value,
};
use maskmul::{Backend, Engine, Error, Format, Layout, Matrix, Simd, Vector};

use crate::support::{Random, cpus, gpu, is_emulated, with_burble};

type Edges<T> = BTreeMap<(u64, u64), T>;
type Entries<T> = BTreeMap<u64, T>;

/// Each level of vector instructions, with one thread or a team of more than most machines have cores; and the GPU.
fn engines() -> impl Iterator<Item = &'static Engine> {
    static TEAMS: LazyLock<[Engine; 3]> = LazyLock::new(|| {
        let engine = |(threads, simd)| Engine::builder().backend(Backend::Cpu).threads(threads).simd(simd).build();
        [(1, Simd::Portable), (2, Simd::Avx2), (5, Simd::Avx512)].map(|settings| engine(settings).unwrap())
    });
    TEAMS.iter().chain(gpu())
}

/// A semiring, and the same in plain Rust.
#[derive(Clone, Copy)]
struct Algebra<T> {
    semiring: Semiring<T>,
    identity: T,
    is_better: fn(T, T) -> bool,
    multiply: fn(T, T) -> T,
}

fn shortest() -> Algebra<f64> {
    let semiring = Semiring::new(Min, Plus);
    Algebra { semiring, identity: f64::INFINITY, is_better: |x, y| x < y, multiply: |x, w| x + w }
}

fn leaving<T: Copy>(edges: &Edges<T>, from: u64) -> impl Iterator<Item = (u64, T)> {
    edges.range((from, 0)..(from + 1, 0)).map(|(&(_, to), &weight)| (to, weight))
}

/// The parents in a breadth-first search of the edges that `is_used`.
fn search_tree<T: Copy>(edges: &Edges<T>, roots: Vec<u64>, is_used: impl Fn(u64, u64, T) -> bool) -> Entries<u64> {
    let mut parents: Entries<u64> = roots.iter().map(|&root| (root, root)).collect();
    let mut level = roots;
    while !level.is_empty() {
        level.sort_unstable();
        for from in std::mem::take(&mut level) {
            for (to, weight) in leaving(edges, from) {
                if !parents.contains_key(&to) && is_used(from, to, weight) {
                    parents.insert(to, from);
                    level.push(to);
                }
            }
        }
    }
    parents
}

impl<T: Numeric + PartialEq + Debug> Algebra<T> {
    fn values(self, edges: &Edges<T>, seeds: &Entries<T>) -> Entries<T> {
        let mut values = Entries::new();
        let mut terms = Vec::from_iter(seeds.clone());
        while !terms.is_empty() {
            let mut changed = Entries::new();
            for (to, term) in terms.drain(..) {
                if (self.is_better)(term, values.get(&to).copied().unwrap_or(self.identity)) {
                    values.insert(to, term);
                    changed.insert(to, term);
                }
            }
            for (from, value) in changed {
                terms.extend(leaving(edges, from).map(|(to, weight)| (to, (self.multiply)(value, weight))));
            }
        }
        values
    }

    fn parents(self, edges: &Edges<T>, seeds: &Entries<T>, values: &Entries<T>) -> Entries<u64> {
        let roots = seeds.iter().filter(|&(seed, value)| values.get(seed) == Some(value)).map(|(&seed, _)| seed);
        search_tree(edges, roots.collect(), |from, to, weight| {
            values.get(&to) == Some(&(self.multiply)(values[&from], weight))
        })
    }

    /// Checks the values and the parents, and then those of a run with a target, on each form of the matrix.
    fn check(self, size: u64, edges: &Edges<T>, seeds: &Entries<T>, forms: fn(Matrix<T>) -> Vec<Matrix<T>>) {
        let values = self.values(edges, seeds);
        let parents = self.parents(edges, seeds, &values);
        let target = values.keys().nth(values.len() / 2).copied().unwrap_or(0);
        let start = Vector::from_pairs(size, seeds.clone()).unwrap();
        for matrix in forms(matrix_of(size, edges)) {
            for engine in engines() {
                let case = format!("{} on {matrix:?} by {engine:?}", self.semiring);
                let propagation = start.propagate(&matrix, self.semiring);
                let (found, found_parents) = propagation.run_with_parents::<u64>(engine).unwrap();
                assert!(entries(&found) == values, "values of {case}");
                assert!(entries(&found_parents) == parents, "parents of {case}");

                let (near, near_parents) = propagation.target(target).run_with_parents::<u64>(engine).unwrap();
                let near = entries(&near);
                assert_eq!(near.get(&target), values.get(&target), "the target of {case}");
                assert!(near.iter().all(|(index, value)| values[index] == *value), "values near the target of {case}");
                let near_parents = entries(&near_parents);
                assert!(near_parents.keys().eq(near.keys()), "indices near the target of {case}");
                assert!(near_parents.iter().all(|(index, parent)| parents[index] == *parent), "the route of {case}");
            }
        }
    }
}

fn entries<T: Numeric>(vector: &Vector<T>) -> Entries<T> {
    vector.iter().unwrap().collect()
}

fn matrix_of<T: Numeric>(size: u64, edges: &Edges<T>) -> Matrix<T> {
    Matrix::from_triples((size, size), edges.iter().map(|(&(from, to), &weight)| (from, to, weight))).unwrap()
}

fn as_built<T>(matrix: Matrix<T>) -> Vec<Matrix<T>> {
    vec![matrix]
}

fn with_and_without_pull<T>(matrix: Matrix<T>) -> Vec<Matrix<T>> {
    vec![matrix.with_both_layouts(&cpus()[0]).unwrap(), matrix]
}

fn every_form<T>(matrix: Matrix<T>) -> Vec<Matrix<T>> {
    let by_column = matrix.to_layout(Layout::ByColumn).unwrap();
    let formats = [Format::Hypersparse, Format::Bitmap].map(|format| matrix.to_format(format).unwrap());
    formats.into_iter().chain(with_and_without_pull(by_column)).collect()
}

fn random_edges<T>(size: u64, count: u64, weight: impl Fn(&mut Random) -> T) -> Edges<T> {
    let mut random = Random(size + count);
    (0..count).map(|_| ((random.below(size), random.below(size)), weight(&mut random))).collect()
}

fn grid<T: Copy>(side: u64, weight: impl Fn(&mut Random) -> T) -> Edges<T> {
    let mut random = Random(side);
    let mut edges = Edges::new();
    for from in 0..side * side {
        for to in [from + 1, from + side].into_iter().filter(|&to| to < side * side) {
            let weight = weight(&mut random);
            edges.extend([((from, to), weight), ((to, from), weight)]);
        }
    }
    edges
}

#[test]
fn shortest_paths_agree_in_every_form_of_the_matrix() {
    let seeds = Entries::from([(3, 0.0), (40, 2.0), (41, 50.0), (42, f64::INFINITY)]);
    shortest().check(60, &random_edges(60, 200, |random| random.below(4) as f64), &seeds, every_form);
    shortest().check(60, &random_edges(60, 200, |_| 0.5), &Entries::from([(3, 1.0), (9, 1.0)]), every_form);
    shortest().check(60, &Edges::new(), &seeds, as_built);
    shortest().check(60, &random_edges(60, 200, |_| 1.0), &Entries::new(), as_built);
}

#[test]
fn indices_may_be_vast() {
    const GAP: u64 = 1 << 44;
    for heaviest in [1, 9] {
        let edges = random_edges(50, 150, |random| 1.0 + random.below(heaviest) as f64);
        let edges = edges.into_iter().map(|((from, to), weight)| ((from * GAP, to * GAP), weight)).collect();
        shortest().check(64 * GAP, &edges, &Entries::from([(GAP, 0.0), (7, 0.0)]), with_and_without_pull);
    }
}

#[test]
fn wide_frontiers_hubs_and_long_searches_agree() {
    let source = Entries::from([(0, 0.0)]);
    let mut with_hubs = random_edges(9000, 40_000, |random| 1.0 + random.below(1000) as f64 / 8.0);
    with_hubs.extend((1..8800).flat_map(|to| [((5, to), 60.0), ((to, 8999), 1.0)]));
    with_hubs.insert((0, 5), 1.0);
    shortest().check(9000, &with_hubs, &source, as_built);
    with_hubs.values_mut().for_each(|weight| *weight = 1.0);
    shortest().check(9000, &with_hubs, &source, with_and_without_pull);
    shortest().check(2000, &random_edges(2000, 40_000, |random| 1.0 + random.below(7) as f64), &source, as_built);
    shortest().check(900, &grid(30, |random| 10_f64.powi(random.below(19) as i32 - 9)), &source, as_built);
}

/// The terms of a search for shortest paths from index 0 of a path with some more edges, which are no shortcuts along it.
fn terms_beside_a_path(size: u64, more: impl Iterator<Item = (u64, u64, f64)>) -> f64 {
    let edges = Matrix::from_triples((size + 1, size + 1), (1..size).map(|to| (to - 1, to, 1.0)).chain(more)).unwrap();
    let source = Vector::from_pairs(size + 1, [(0, 0.0)]).unwrap();
    let engine = engines().next().unwrap();
    let (distances, burble) = with_burble(|| source.propagate(&edges, (Min, Plus)).run(engine).unwrap());
    assert!(distances.iter().unwrap().take(size as usize).eq((0..size).map(|index| (index, index as f64))));
    burble.counts("relaxed terms")[0] as f64 / edges.entries() as f64
}

/// In both graphs, each step along the path improves values that a wide step would pass on too early.
#[test]
fn the_work_on_a_fan_or_beside_a_hub_grows_with_its_size() {
    const SIZE: u64 = 200_000;
    let fan = (2..SIZE).map(|to| (0, to, 3.0 * to as f64));
    assert!(terms_beside_a_path(SIZE, fan) < 3.0);
    let to_hub = (0..SIZE).step_by(20).map(|from| (from, SIZE, 1.01 * (SIZE - from) as f64));
    // The hub is passed on once for each halving of the width.
    assert!(terms_beside_a_path(SIZE, to_hub.chain((0..SIZE / 2).map(|to| (SIZE, to, 1.0)))) < f64::from(SIZE.ilog2()));
}

/// On the GPU a long queue is parked, and the job needs more than one launch.
#[test]
fn a_long_queue_of_waiting_values_is_not_lost() {
    let Some(engine) = gpu() else { return };
    let size = if is_emulated() { 40_000 } else { 1_000_000 };
    // The edges from the source are far too long for the first vertices, and are the best for the others.
    let along = (1..1500).map(|to| (to - 1, to, 1.0));
    let direct = (2..size).map(|to| (0, to, 3.0 * to as f64));
    let back = (2..size).flat_map(|from| (0..4).map(move |k| (from, (from * 7 + k) % 1500, 1e9)));
    let edges = Matrix::from_triples_with((size, size), along.chain(direct).chain(back), Min).unwrap();
    let distances = Vector::from_pairs(size, [(0, 0.0)]).unwrap().propagate(&edges, (Min, Plus)).run(engine).unwrap();
    let expected = (0..size).map(|index| (index, if index < 1500 { index } else { 3 * index } as f64));
    assert!(distances.iter().unwrap().eq(expected));
}

#[test]
fn auto_moves_a_long_narrow_search_from_the_gpu_to_the_cpu() {
    const SIZE: u64 = 5000;
    let Some(on_gpu) = gpu() else { return };
    let path = Matrix::from_triples((SIZE, SIZE), (1..SIZE).map(|to| (to - 1, to, (to % 2) as f64))).unwrap();
    // An operand that is only on the GPU sends the job there first.
    let resident = path.union(&path, Plus).eval(on_gpu).unwrap();
    let auto = Engine::new().unwrap();
    auto.gpu().unwrap();
    let source = Vector::from_pairs(SIZE, [(0, 0.0)]).unwrap();
    let (distances, burble) = with_burble(|| source.propagate(&resident, (Min, Plus)).run(&auto).unwrap());
    assert!(distances.iter().unwrap().eq((0..SIZE).map(|index| (index, index.next_multiple_of(2) as f64))));
    assert!(burble.chose("back end", "gpu"), "{burble}");
    assert_eq!(auto.last_backend(), Backend::Cpu);
}

/// Picks the number that is nearer to 100, and of two such the lower.
#[derive(Default)]
struct Nearest;

impl BinaryOp<i32> for Nearest {
    fn apply<V: Value<Elem = i32>>(x: V, y: V) -> V {
        let gap = |number: V| number.minus(V::lit(100)).magnitude();
        gap(x).equals(gap(y)).select(x.smaller(y), gap(x).below(gap(y)).select(x, y))
    }
}

impl Monoid<i32> for Nearest {
    const IDENTITY: i32 = i32::MAX;
    const PICKS: bool = true;
}

#[test]
fn other_semirings_and_types_agree() {
    let widest =
        Algebra { semiring: Semiring::new(Max, Min), identity: i8::MIN, is_better: |x, y| x > y, multiply: i8::min };
    let widths = random_edges(300, 900, |random| random.below(200) as i8);
    widest.check(300, &widths, &Entries::from([(1, i8::MAX), (2, -3)]), as_built);

    let semiring = "max_times".parse().unwrap();
    let reliable = Algebra { semiring, identity: f32::NEG_INFINITY, is_better: |x, y| x > y, multiply: |x, w| x * w };
    reliable.check(400, &grid(20, |random| random.below(9) as f32 / 8.0), &Entries::from([(7, 1.0)]), as_built);

    let semiring = Semiring::new(Lor, Land);
    let reachable = Algebra { semiring, identity: false, is_better: |x, y| x & !y, multiply: |x, w| x & w };
    for odds in [2, 1 << 30] {
        let edges = random_edges(300, 900, |random| random.below(odds) > 0);
        reachable.check(300, &edges, &Entries::from([(1, true), (2, true)]), as_built);
    }

    let is_better = |x: i32, y: i32| ((x - 100).abs(), x) < ((y - 100).abs(), y);
    let own = Algebra { semiring: Semiring::new(Nearest, First), identity: i32::MAX, is_better, multiply: |x, _| x };
    own.check(200, &random_edges(200, 260, |_| 0), &(0..200).map(|k| (k, k as i32)).collect(), as_built);
}

/// A sum stops at the identity, which is no entry.
#[test]
fn a_narrow_type_that_runs_out_reaches_no_further() {
    let semiring = Semiring::new(Min, Plus);
    let hops = Algebra { semiring, identity: u8::MAX, is_better: |x, y| x < y, multiply: u8::saturating_add };
    let path = (1..20).map(|to| ((to - 1, to), 1)).collect();
    hops.check(20, &path, &Entries::from([(0, 245)]), as_built);
    hops.check(3, &Edges::from([((0, 1), 1), ((1, 2), u8::MAX), ((0, 2), 7)]), &Entries::from([(0, 0)]), as_built);

    let cycle = matrix_of(3, &Edges::from([((0, 1), -300_000_000), ((1, 0), 1)]));
    for engine in engines() {
        let outcome = Vector::from_pairs(3, [(0, 0)]).unwrap().propagate(&cycle, (Min, Plus)).run(engine);
        assert!(matches!(outcome, Err(Error::ImprovingCycle { .. })), "{outcome:?}");
    }
}

#[test]
fn a_target_is_right_even_if_an_edge_improves_only_a_later_value() {
    let last_weight = Algebra { semiring: Semiring::new(Min, Second), multiply: |_, weight| weight, ..shortest() };
    let cases = [
        (last_weight, 0.0, [((0, 1), 1.0), ((0, 2), 5.0), ((2, 3), 0.5), ((3, 1), 0.25)], 0.25),
        (shortest(), -1e17, [((0, 1), 1e17), ((0, 2), 1e17), ((2, 3), 1.0), ((3, 1), -2.0)], -1.0),
    ];
    for (algebra, seed, edges, expected) in cases {
        let propagation = Vector::from_pairs(4, [(0, seed)])
            .unwrap()
            .propagate(&matrix_of(4, &edges.into()), algebra.semiring)
            .target(1);
        for engine in engines() {
            assert_eq!(propagation.run(engine).unwrap().get(1).unwrap(), Some(expected));
        }
    }
}

#[test]
fn a_value_that_comes_from_a_cycle_has_no_parent() {
    let edges = matrix_of(3, &Edges::from([((0, 1), 5), ((1, 2), 3), ((2, 1), 4)]));
    let least_weight = Vector::from_pairs(3, [(0, 9)]).unwrap().propagate(&edges, (Min, Min));
    let engine = &cpus()[0];
    assert_eq!(least_weight.run(engine).unwrap().to_dense(0).unwrap(), [9, 3, 3]);
    assert!(matches!(least_weight.run_with_parents::<u32>(engine), Err(Error::Domain(_))));
}

#[test]
fn any_takes_the_terms_of_a_search_tree() {
    let edges = random_edges(200, 500, |random| random.below(3) as i64);
    let matrix = matrix_of(200, &edges);
    let seeds = Entries::from([(0, 0_i64), (1, 10)]);
    let parents = search_tree(&edges, vec![0, 1], |_, _, _| true);
    let along_tree = |multiply: fn(i64, u64, i64) -> i64| -> Entries<i64> {
        let value = |index: u64| {
            let route =
                Vec::from_iter(std::iter::successors(Some(index), |to| Some(parents[to]).filter(|from| from != to)));
            let step = |value, pair: &[u64]| multiply(value, pair[1], edges[&(pair[1], pair[0])]);
            route.windows(2).rev().fold(seeds[&route[route.len() - 1]], step)
        };
        parents.keys().map(|&index| (index, value(index))).collect()
    };
    let cases = [
        (Semiring::new(Any, First), along_tree(|value, _, _| value)),
        (Semiring::new(Any, Plus), along_tree(|value, _, weight| value + weight)),
        (Semiring::new(Any, SecondI), along_tree(|_, from, _| from as i64)),
    ];
    let start = Vector::from_pairs(200, seeds.clone()).unwrap();
    for engine in engines() {
        for (semiring, values) in &cases {
            let (found, tree) = start.propagate(&matrix, *semiring).run_with_parents::<u64>(engine).unwrap();
            assert_eq!((&entries(&found), &entries(&tree)), (values, &parents), "{semiring}");
        }
        let reached = start.filled(true).propagate(&matrix, (Any, Pair)).run(engine).unwrap();
        assert_eq!(entries(&reached), parents.keys().map(|&index| (index, true)).collect());
    }
}

#[test]
fn negative_weights_are_followed_and_a_negative_cycle_is_an_error() {
    // Adding a difference of heights to each weight makes many negative, and changes no cycle.
    let height = |index: u64| (index * 37 % 101) as f64;
    let mut edges = grid(20, |random| random.below(9) as f64);
    edges.iter_mut().for_each(|(&(from, to), weight)| *weight += height(from) - height(to));
    shortest().check(400, &edges, &Entries::from([(0, 0.0)]), as_built);

    edges.insert((399, 398), -1e3);
    let source = Vector::from_pairs(400, [(0, 0.0)]).unwrap();
    for engine in engines() {
        let outcome = source.propagate(&matrix_of(400, &edges), (Min, Plus)).run(engine);
        assert!(matches!(outcome, Err(Error::ImprovingCycle { .. })), "{outcome:?}");
    }
}

#[test]
fn what_cannot_be_propagated_is_refused() {
    let engine = &cpus()[0];
    let square = Matrix::from_triples((300, 300), [(0, 1, 1.0)]).unwrap();
    let seeds = Vector::from_pairs(300, [(0, 0.0)]).unwrap();
    let wide = Matrix::from_triples((300, 301), [(0, 1, 1.0)]).unwrap();
    assert!(matches!(seeds.propagate(&wide, (Min, Plus)).run(engine), Err(Error::Shape { .. })));
    assert!(matches!(seeds.propagate(&square, (Plus, Times)).run(engine), Err(Error::Domain(_))));
    let shortest = || seeds.propagate(&square, (Min, Plus));
    assert!(matches!(shortest().target(300).run(engine), Err(Error::IndexOutOfRange { .. })));
    assert!(matches!(shortest().run_with_parents::<u8>(engine), Err(Error::Domain(_))));
    let complex = seeds.filled(Complex64::new(0.0, 1.0));
    assert!(matches!(complex.propagate(&square, (Any, First)).run(engine), Err(Error::Domain(_))));
}
