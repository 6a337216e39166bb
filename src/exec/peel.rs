//! Peeling a graph's edges by their triangles, or its vertices by their degrees.

use std::ops::Range;

use super::eager::one_pass;
use crate::algebra::Scalar;
use crate::error::ensure;
use crate::kernel::{PeelEdges, PeelLimits};
use crate::plan::cost;
use crate::storage::{Core, Storage, Values};
use crate::{Engine, Matrix, Result, Vector, burble};

/// A peeling of edges that has not run yet. [`Matrix::peel_edges`] makes it.
#[derive(Clone, Debug)]
#[must_use = "nothing is computed until `eval`"]
pub struct Peeling {
    counts: Matrix<u32>,
    limits: PeelLimits,
}

/// Where a [`Peeling`] ended. Both matrices are symmetric, and sparse or hypersparse.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Peeled {
    /// The edges that were removed, each with its level.
    pub removed: Matrix<u32>,
    /// The other edges, each with what is left of its count.
    pub remaining: Matrix<u32>,
    /// The first level that was not finished. Peeling `remaining` from here goes on where this peeling stopped.
    pub next_level: u32,
}

impl Matrix<u32> {
    /// Peels a graph by a count on each edge. Each of `levels` in turn removes the edges whose counts are at most that
    /// level, in rounds, until there is none. Removing an edge takes 1 from the other two edges of each triangle that
    /// it was in, and touches nothing else.
    ///
    /// The matrix must be symmetric and have no diagonal, and a count must be at least the number of triangles that
    /// its edge is in; the result is wrong otherwise. If the counts are just those numbers, an edge's level is 2 less
    /// than its truss number. An edge with a larger count lasts longer, so a huge one anchors it. Each level that
    /// removes an edge also costs a pass over the counts.
    ///
    /// ```
    /// use maskmul::algebra::{Pair, Plus, Semiring};
    /// use maskmul::{Engine, Matrix};
    ///
    /// // Four vertices that are all joined, and a fifth that is joined to two of them.
    /// let edges = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3), (2, 4), (3, 4)];
    /// let graph = Matrix::from_triples((5, 5), edges.into_iter().flat_map(|(u, v)| [(u, v, true), (v, u, true)]))?;
    /// let engine = Engine::new()?;
    /// let triangles = graph.mxm(&graph, Semiring::<u32>::new(Plus, Pair)).mask(graph.structure()).eval(&engine)?;
    /// let peeled = triangles.peel_edges(0..2).eval(&engine)?;
    /// assert_eq!(peeled.removed.get(2, 4)?, Some(1));
    /// assert_eq!((triangles.get(2, 3)?, peeled.remaining.get(2, 3)?), (Some(3), Some(2)));
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn peel_edges(&self, levels: Range<u32>) -> Peeling {
        Peeling { counts: self.clone(), limits: PeelLimits { levels, ..PeelLimits::NONE } }
    }
}

impl Peeling {
    /// Stops before a round that would remove more than this many edges. When a large share of the edges goes at once,
    /// a masked product counts the rest afresh in less time.
    pub fn max_round(mut self, edges: u64) -> Self {
        self.limits.max_round = edges;
        self
    }

    /// Stops after the round that brings the removed edges to this many. Until a peeling stops, it still reads them.
    pub fn max_removed(mut self, edges: u64) -> Self {
        self.limits.max_removed = edges;
        self
    }

    /// Runs the peeling. The result is the same on every back end.
    pub fn eval(&self, engine: &Engine) -> Result<Peeled> {
        let _operation = burble::operation("peel edges");
        let matrix = as_graph(&self.counts, "peeled")?;
        let core = &matrix.core;
        one_pass(engine, "peel edges", core, cost::PEEL_ENTRY, |context| {
            let graph = context.kernels.compressed(core)?;
            let wrap = |core| Matrix::wrap(matrix.with_core(Core::from(core)));
            if graph.nnz() == 0 {
                let next_level = self.limits.levels.end.max(self.limits.levels.start);
                return Ok(Peeled { removed: wrap(graph.clone()), remaining: wrap(graph), next_level });
            }
            let counts = context.kernels.expand_iso(&graph.values, graph.nnz())?;
            let job = PeelEdges { graph: graph.pattern, counts, limits: self.limits.clone() };
            let peeled = context.kernels.peel_edges(&job)?;
            Ok(Peeled {
                removed: wrap(peeled.removed),
                remaining: wrap(peeled.remaining),
                next_level: peeled.next_level,
            })
        })
    }
}

impl<T> Matrix<T> {
    /// For each row of a square matrix with a symmetric pattern, the largest `k` for which it is in the `k`-core: what
    /// is left once rows with fewer than `k` entries have been removed, with their columns, until there is none. A row
    /// with no entries has 0, or in a hypersparse matrix may have no entry. Each entry is read once.
    pub fn core_numbers(&self, engine: &Engine) -> Result<Vector<u32>> {
        let _operation = burble::operation("peel vertices");
        let matrix = as_graph(&self.filled(true), "peeled")?;
        let core = &matrix.core;
        one_pass(engine, "peel vertices", core, cost::PEEL_ENTRY, |context| {
            let graph = context.kernels.compressed(core)?;
            let numbers = match graph.nnz() {
                0 => Values::Iso(Scalar::of(0_u32)),
                _ => Values::Each(context.kernels.core_numbers(&graph.pattern)?),
            };
            context.column_over(&matrix.major, numbers).map(Vector::wrap)
        })
    }
}

/// A square matrix whose rows and columns have the same local indices. `treated` is for the error.
pub(super) fn as_graph<T>(matrix: &Matrix<T>, treated: &str) -> Result<Storage> {
    let (rows, cols) = matrix.shape();
    ensure!(rows == cols, Dimension, "only a square matrix can be {treated}, and this one is {rows}x{cols}");
    matrix.storage()?.with_shared_axis()
}
