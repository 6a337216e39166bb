//! Shortest paths from one vertex. Negative weights are the subject of [`negative`](super::negative).

use super::{Graph, PerVertex, Vertex};
use crate::algebra::{Abs, BinaryOp, IntoSemiring, Max, Min, Value};
use crate::error::ensure;
use crate::{Engine, Error, Matrix, Result, Vector};

/// No finite weight overflows when it is added to a distance below this.
const MAX_SAFE_DISTANCE: f64 = 1e290;

/// A distance plus a weight, or minus infinity if the weight is negative. The distances then show whether the search met
/// such a weight, and the matrix need not be read once more to find out.
#[derive(Default)]
struct SumUnlessNegative;

impl BinaryOp<f64> for SumUnlessNegative {
    fn apply<V: Value<Elem = f64>>(distance: V, weight: V) -> V {
        distance.plus(weight.below(V::lit(0.0)).select(V::lit(f64::NEG_INFINITY), weight))
    }
}

/// What a search is to find.
#[derive(Clone, Copy)]
pub(super) struct Query {
    pub(super) source: u64,
    pub(super) wants_parents: bool,
}

pub(super) struct Paths {
    pub(super) distances: Vector<f64>,
    pub(super) parents: Option<Vector<u32>>,
}

impl Graph {
    /// The least total weight from `source` to each vertex that can be reached. Of a repeated edge, the least weight
    /// counts.
    ///
    /// Weights may be negative, but a cycle of negative weight that can be reached is
    /// [an error](crate::Error::NegativeCycle). A negative self-loop is such a cycle, and so is any negative edge of an
    /// undirected graph. A cycle whose weights add up to zero but for rounding is not.
    pub fn shortest_paths<'a>(&self, source: impl Into<Vertex<'a>>, engine: &Engine) -> Result<PerVertex<f64>> {
        let _forecast = self.foresee_search(engine, |graph, start, engine| graph.shortest_paths(start, engine));
        let query = Query { source: self.row(source)?, wants_parents: false };
        let mut found = self.paths(&self.adjacency, (Min, SumUnlessNegative), query, engine)?.distances;
        if Self::may_have_overflowed(&found, engine)? {
            self.refuse_overflow(engine)?;
            if found.reduce(Min, engine)? < 0.0 {
                found = self.paths_with_negative_weights(query, engine)?.distances;
            }
        }
        self.refuse_reached_negative_loop(&found, engine)?;
        Ok(self.per_vertex(found))
    }

    pub(super) fn may_have_overflowed(distances: &Vector<f64>, engine: &Engine) -> Result<bool> {
        Ok(distances.apply(Abs).reduce(Max, engine)? > MAX_SAFE_DISTANCE)
    }

    /// A sum that overflows must not pass for an edge of infinite weight, which is as good as none.
    pub(super) fn refuse_overflow(&self, engine: &Engine) -> Result<()> {
        let can_overflow = self.weights_can_overflow(engine)?;
        ensure!(!can_overflow, TooLarge, "the weights add up to more than an f64 holds; scale them down");
        Ok(())
    }

    /// The best paths along `weights`.
    pub(super) fn paths(
        &self,
        weights: &Matrix<f64>,
        semiring: impl IntoSemiring<f64, Output = f64>,
        query: Query,
        engine: &Engine,
    ) -> Result<Paths> {
        let seed = Vector::from_pairs(self.size(), [(query.source, 0.0)])?;
        let search = seed.propagate(weights, semiring).on_progress(&*self.progress);
        let found = if query.wants_parents {
            search.run_with_parents(engine).map(|(distances, parents)| Paths { distances, parents: Some(parents) })
        } else {
            search.run(engine).map(|distances| Paths { distances, parents: None })
        };
        found.map_err(|error| match error {
            Error::ImprovingCycle { index } => self.negative_cycle_at(index),
            other => other,
        })
    }
}
