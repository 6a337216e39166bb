//! Shortest paths from one vertex. Negative weights are the subject of [`negative`](super::negative).

use super::{Graph, PerVertex, Vertex};
use crate::algebra::{Abs, BinaryOp, IntoOperator, IntoSemiring, Lt, Max, Min, Plus, Value};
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

impl Graph {
    /// The least total weight from `source` to each vertex that can be reached. Of a repeated edge, the least weight
    /// counts.
    ///
    /// Weights may be negative, but a cycle of negative weight that can be reached is
    /// [an error](crate::Error::NegativeCycle). A negative self-loop is such a cycle, and so is any negative edge of an
    /// undirected graph. A cycle whose weights add up to zero but for rounding is not.
    pub fn shortest_paths<'a>(&self, source: impl Into<Vertex<'a>>, engine: &Engine) -> Result<PerVertex<f64>> {
        let source = self.row(source)?;
        let mut found = self.distances(&self.adjacency, (Min, SumUnlessNegative), source, engine)?;
        if found.apply(Abs).reduce(Max, engine)? > MAX_SAFE_DISTANCE {
            // An edge of infinite weight is as good as none, and a sum that overflows must not pass for one.
            let magnitude: f64 = self.adjacency.select(Lt.right(f64::INFINITY)).apply(Abs).reduce(Plus, engine)?;
            ensure!(magnitude.is_finite(), TooLarge, "the weights add up to more than an f64 holds; scale them down");
            if found.reduce(Min, engine)? < 0.0 {
                found = self.distances_with_negative_weights(source, engine)?;
            }
        }
        if let Some(loops) = &self.loops {
            self.refuse_reached_negative(loops, &found, engine)?;
        }
        Ok(self.per_vertex(found))
    }

    /// The distance to each vertex that `source` leads to.
    pub(super) fn distances(
        &self,
        weights: &Matrix<f64>,
        semiring: impl IntoSemiring<f64, Output = f64>,
        source: u64,
        engine: &Engine,
    ) -> Result<Vector<f64>> {
        let seed = Vector::from_pairs(self.size(), [(source, 0.0)])?;
        seed.propagate(weights, semiring).on_progress(&*self.progress).run(engine).map_err(|error| match error {
            Error::ImprovingCycle { index } => self.negative_cycle_at(index),
            other => other,
        })
    }
}
