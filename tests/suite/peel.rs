//! Peeling edges and vertices, and the trusses and cores that come of it, against peeling one item at a time.

use std::collections::{BTreeMap, BTreeSet};

use maskmul::graph::{Direction, Graph, Workload};
use maskmul::{Error, Format, Layout, Matrix, Result};

use crate::support::{cpus, engines, gpu, is_emulated, with_burble};

/// A value for each edge, from its lower end.
type PerEdge = BTreeMap<(u64, u64), u32>;

/// Each vertex's neighbours.
#[derive(Clone, Default)]
struct Plain(BTreeMap<u64, BTreeSet<u64>>);

impl Plain {
    fn new(edges: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let mut plain = Self::default();
        for (u, v) in edges {
            plain.0.entry(u).or_default().insert(v);
            plain.0.entry(v).or_default().insert(u);
        }
        plain
    }

    fn of_workload(name: &str) -> Self {
        let matrix = name.parse::<Workload>().unwrap().matrix().unwrap();
        Self::new(matrix.iter().unwrap().map(|(u, v, _)| (u, v)))
    }

    /// A triangulated tube, whose 4-truss peels one ring at a time.
    fn tube(rings: u64) -> Self {
        let beside = |vertex: u64| vertex / 10 * 10 + (vertex + 1) % 10;
        let round = (0..10 * rings).map(|vertex| (vertex, beside(vertex)));
        let along = (10..10 * rings).flat_map(|vertex| [(vertex - 10, vertex), (vertex - 10, beside(vertex))]);
        Self::new(round.chain(along))
    }

    /// A hub that is joined to every vertex of a path, and to a clique.
    fn fan(blades: u64) -> Self {
        let path = (1..blades).flat_map(|vertex| [(0, vertex), (vertex, vertex + 1)]);
        Self::new(path.chain((0..8).flat_map(|u| (0..u).map(move |v| (3 * u, 3 * v)))))
    }

    fn edges(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter().flat_map(|(&u, others)| others.range(u..).map(move |&v| (u, v)))
    }

    fn graph(&self) -> Graph {
        let size = self.0.keys().last().unwrap() + 1;
        let matrix = Matrix::from_triples((size, size), self.edges().map(|(u, v)| (u, v, true)));
        Graph::from_matrix(&matrix.unwrap(), Direction::Undirected).unwrap()
    }

    fn support(&self) -> PerEdge {
        self.edges().map(|(u, v)| ((u, v), self.0[&u].intersection(&self.0[&v]).count() as u32)).collect()
    }

    /// Removes the edge with the lowest count until that is `end`. Returns the levels, and leaves the other counts.
    fn peel(mut self, counts: &mut PerEdge, end: u32) -> PerEdge {
        let mut queue: BTreeSet<_> = counts.iter().map(|(&edge, &count)| (count, edge)).collect();
        let mut levels = PerEdge::new();
        let mut level = 0;
        while let Some((count, (u, v))) = queue.pop_first().filter(|&(count, _)| count < end) {
            level = level.max(count);
            levels.insert((u, v), level);
            counts.remove(&(u, v));
            self.0.get_mut(&u).unwrap().remove(&v);
            self.0.get_mut(&v).unwrap().remove(&u);
            for &apex in self.0[&u].intersection(&self.0[&v]) {
                for edge in [(u.min(apex), u.max(apex)), (v.min(apex), v.max(apex))] {
                    let count = counts.get_mut(&edge).unwrap();
                    queue.remove(&(*count, edge));
                    *count -= 1;
                    queue.insert((*count, edge));
                }
            }
        }
        levels
    }

    fn truss(&self, k: u32) -> PerEdge {
        let mut support = self.support();
        self.clone().peel(&mut support, k - 2);
        support
    }

    fn core_numbers(mut self) -> BTreeMap<u64, u32> {
        let mut queue: BTreeSet<_> = self.0.iter().map(|(&vertex, others)| (others.len(), vertex)).collect();
        let mut numbers = BTreeMap::new();
        let mut level = 0;
        while let Some((degree, vertex)) = queue.pop_first() {
            level = level.max(degree as u32);
            numbers.insert(vertex, level);
            for other in self.0.remove(&vertex).unwrap() {
                let others = self.0.get_mut(&other).unwrap();
                queue.remove(&(others.len(), other));
                others.remove(&vertex);
                queue.insert((others.len(), other));
            }
        }
        numbers
    }
}

fn symmetric(size: u64, values: &PerEdge) -> Result<Matrix<u32>> {
    Matrix::from_triples((size, size), values.iter().flat_map(|(&(u, v), &value)| [(u, v, value), (v, u, value)]))
}

fn entries(matrix: &Matrix<u32>) -> PerEdge {
    matrix.iter().unwrap().map(|(u, v, value)| ((u, v), value)).collect()
}

/// The edges of a matrix, which must be symmetric.
fn edges(matrix: &Matrix<u32>) -> PerEdge {
    let mut found = entries(matrix);
    assert_eq!(found, entries(&matrix.t()));
    found.retain(|(u, v), _| u < v);
    found
}

#[test]
fn trusses_and_cores_are_those_of_peeling_one_at_a_time() -> Result<()> {
    for plain in [Plain::of_workload("kron7"), Plain::of_workload("road8"), Plain::tube(12), Plain::fan(1100)] {
        let graph = plain.graph();
        let mut numbers = plain.clone().peel(&mut plain.support(), u32::MAX);
        numbers.values_mut().for_each(|level| *level += 2);
        let max = *numbers.values().max().unwrap();
        let (four, largest) = (plain.truss(4), plain.truss(max));
        let cores = plain.clone().core_numbers();
        for engine in engines() {
            assert_eq!(entries(graph.truss_numbers(engine)?.matrix()), numbers, "{graph:?} on {engine:?}");
            assert_eq!(entries(graph.truss(4, engine)?.matrix()), four, "{graph:?} on {engine:?}");
            let (k, truss) = graph.max_truss(engine)?;
            assert_eq!((k, &entries(truss.matrix())), (max.into(), &largest), "{graph:?} on {engine:?}");
            let found = graph.core_numbers(engine)?;
            assert_eq!(found.vector().entries(), graph.vertices());
            assert_eq!(BTreeMap::from_iter(found.vector().iter()?.filter(|&(_, core)| core > 0)), cores);
        }
    }
    Ok(())
}

/// The GPU takes more than one launch for so many rounds.
#[test]
fn a_long_tube_is_peeled_ring_by_ring() -> Result<()> {
    let tube = Plain::tube(1100).graph();
    for engine in engines() {
        let (truss, said) = with_burble(|| tube.truss(4, engine));
        assert_eq!(truss?.matrix().entries(), 0);
        assert_eq!(said.counts("removed"), [32980], "one peeling removes every edge: {said}");
    }
    Ok(())
}

#[test]
fn threads_that_share_the_rounds_lose_no_triangle() -> Result<()> {
    let plain = Plain::of_workload("kron10");
    let levels = plain.clone().peel(&mut plain.support(), u32::MAX);
    let cores = plain.clone().core_numbers();
    let support = symmetric(1024, &plain.support())?;
    let gpu = gpu().filter(|_| !is_emulated());
    for engine in cpus().iter().chain(gpu) {
        assert_eq!(edges(&support.peel_edges(0..u32::MAX).eval(engine)?.removed), levels, "{engine:?}");
        assert_eq!(BTreeMap::from_iter(support.core_numbers(engine)?.iter()?.filter(|&(_, core)| core > 0)), cores);
    }
    Ok(())
}

#[test]
fn a_peeling_of_any_counts_can_stop_and_go_on() -> Result<()> {
    let plain = Plain::of_workload("kron6");
    let mut counts = plain.support();
    for (&(u, v), count) in &mut counts {
        *count += [0, 0, 1, 1000][(u * v % 7 % 4) as usize];
    }
    let mut remaining = counts.clone();
    let levels = plain.clone().peel(&mut remaining, 9);
    let given = symmetric(64, &counts)?;
    let mut stops = BTreeSet::new();
    for engine in engines() {
        for format in [given.to_format(Format::Bitmap)?, given.to_layout(Layout::ByColumn)?] {
            let peeled = format.peel_edges(0..9).eval(engine)?;
            assert_eq!((&edges(&peeled.removed), &edges(&peeled.remaining)), (&levels, &remaining), "{engine:?}");
            assert_eq!(peeled.next_level, 9);
        }
        for peeling in [given.peel_edges(0..9).max_removed(40), given.peel_edges(0..9).max_round(12)] {
            let first = peeling.eval(engine)?;
            let second = first.remaining.peel_edges(first.next_level..9).eval(engine)?;
            let mut removed = edges(&first.removed);
            assert!(removed.len() < levels.len(), "the peeling did not stop");
            stops.insert((removed.len(), first.next_level));
            removed.extend(edges(&second.removed));
            assert_eq!((&removed, &edges(&second.remaining)), (&levels, &remaining), "{engine:?}");
        }
    }
    assert_eq!(stops.len(), 2, "every back end stops at the same place");
    Ok(())
}

#[test]
fn hypersparse_empty_and_misshapen_matrices_are_peeled_or_refused() -> Result<()> {
    let far = 1 << 50;
    let triangle = symmetric(far + 1, &PerEdge::from([((3, 9), 1), ((3, far), 1), ((9, far), 1), ((5, 9), 0)]))?;
    let lopsided = Matrix::from_triples((4, 4), [(0, 1, 0), (0, 2, 1), (1, 2, 1), (2, 2, 0), (3, 0, 1), (3, 1, 0)])?;
    for engine in engines() {
        let peeled = triangle.peel_edges(0..1).eval(engine)?;
        assert_eq!((edges(&peeled.removed), peeled.remaining.entries()), (PerEdge::from([((5, 9), 0)]), 6));
        assert_eq!(Vec::from_iter(triangle.core_numbers(engine)?.iter()?), [(3, 2), (5, 1), (9, 2), (far, 2)]);

        let empty = Matrix::<u32>::new((5, 5))?;
        assert_eq!(empty.peel_edges(0..3).eval(engine)?.remaining.entries(), 0);
        assert_eq!(empty.core_numbers(engine)?.to_dense(7)?, [0; 5]);

        let peeled = lopsided.peel_edges(0..u32::MAX).eval(engine)?;
        assert_eq!(peeled.removed.entries() + peeled.remaining.entries(), 6, "a broken promise loses no entry");
        let wide = Matrix::<u32>::new((2, 3))?;
        assert!(matches!(wide.peel_edges(0..1).eval(engine), Err(Error::Dimension(_))));
        assert!(matches!(wide.core_numbers(engine), Err(Error::Dimension(_))));
    }
    Ok(())
}
