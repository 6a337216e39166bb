//! Shortest paths where weights are negative.
//!
//! In floating point, going round the cycle 0.3, 0.6, -0.9 can lower a distance for ever. So the first search rounds
//! every sum up by more than its error, which leaves only the cycles that are truly negative to be found. A second
//! search then adds up the weights plainly along the edges that the first one chose, so that whole numbers stay exact.

use super::paths::{Paths, Query};
use super::{Direction, Graph, compressed};
use crate::algebra::{BinaryOp, Diag, Ge, IntoOperator, Lt, Min, Plus, Value};
use crate::{Engine, Error, Matrix, Result, Vector};

/// A number is rounded up by this share of itself, which is eight times the error of one rounding. It is a power of
/// two, so the result is the same whether or not a back end fuses the multiplication with the addition.
const SLACK: f64 = 4.0 * f64::EPSILON;

fn rounded_up<V: Value<Elem = f64>>(number: V) -> V {
    number.plus(number.magnitude().times(V::lit(SLACK)))
}

/// An upper bound on a distance plus a weight. It never falls when the distance rises.
#[derive(Default)]
struct SumRoundedUp;

impl BinaryOp<f64> for SumRoundedUp {
    fn apply<V: Value<Elem = f64>>(distance: V, weight: V) -> V {
        rounded_up(distance.plus(rounded_up(weight)))
    }
}

impl Graph {
    pub(super) fn paths_with_negative_weights(&self, query: Query, engine: &Engine) -> Result<Paths> {
        if self.direction == Direction::Undirected {
            // The negative edges are either out of reach, or an error.
            let others = compressed(self.adjacency.select(Ge.right(0.0)).eval(engine)?)?;
            let found = self.paths(&others, (Min, Plus), query, engine)?;
            self.refuse_reached_negative(&self.adjacency, &found.distances, engine)?;
            return Ok(found);
        }
        let bounds =
            self.paths(&self.adjacency, (Min, SumRoundedUp), Query { wants_parents: false, ..query }, engine)?;
        let bounds = bounds.distances.to_dense(f64::INFINITY)?;
        let is_chosen = |&(from, to, weight): &(u64, u64, f64)| {
            let reached = SumRoundedUp::apply(bounds[from as usize], weight);
            reached.is_finite() && reached == bounds[to as usize]
        };
        let chosen = Matrix::from_triples(self.adjacency.shape(), self.adjacency.iter()?.filter(is_chosen))?;
        let found = self.paths(&compressed(chosen)?, (Min, Plus), query, engine)?;
        // A loop's weight is not a sum, so even the smallest is truly negative.
        self.refuse_reached_negative(&self.adjacency.select(Diag(0)).eval(engine)?, &found.distances, engine)?;
        Ok(found)
    }

    /// Fails if a vertex that was reached has a negative loop that the adjacency matrix leaves out.
    pub(super) fn refuse_reached_negative_loop(&self, reached: &Vector<f64>, engine: &Engine) -> Result<()> {
        match &self.loops {
            Some(loops) => self.refuse_reached_negative(loops, reached, engine),
            None => Ok(()),
        }
    }

    /// Fails if one of `edges`, each of which is a cycle by itself, is negative and leaves a vertex that was reached.
    fn refuse_reached_negative(&self, edges: &Matrix<f64>, reached: &Vector<f64>, engine: &Engine) -> Result<()> {
        let negative = edges.select(Lt.right(0.0)).reduce_rows(Min).mask(reached.structure()).eval(engine)?;
        if negative.entries() == 0 {
            return Ok(());
        }
        let row = negative.iter()?.next().map_or(0, |(row, _)| row);
        Err(self.negative_cycle_at(row))
    }

    pub(super) fn negative_cycle_at(&self, row: u64) -> Error {
        Error::NegativeCycle { vertex: self.ids.vertex(row).to_string() }
    }
}
