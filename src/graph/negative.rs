//! Shortest paths where weights are negative, by the method of Bellman and Ford.
//!
//! In floating point, going round the cycle 0.3, 0.6, -0.9 can lower a distance for ever. So the first search rounds
//! every sum up by more than its error, which leaves only the cycles that are truly negative to be found. A second
//! search then adds up the weights plainly along the edges that the first one chose, so that whole numbers stay exact.

use super::paths::{Relaxation, distances, near_width};
use super::{Direction, Graph, compressed};
use crate::algebra::{BinaryOp, Diag, Ge, IntoOperator, Lt, Min, Plus, Semiring, Value};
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

/// The incoming edge that gives a vertex its least distance.
#[derive(Clone, Copy)]
struct BestEdge {
    from: usize,
    weight: f64,
    distance: f64,
}

impl Graph {
    pub(super) fn distances_with_negative_weights(&self, source: u64, engine: &Engine) -> Result<Vector<f64>> {
        if self.direction == Direction::Undirected {
            // The negative edges are either out of reach, or an error.
            let others = compressed(self.adjacency.select(Ge.right(0.0)).eval(engine)?)?;
            let found = distances(&others, source, near_width(&others, others.reduce(Plus, engine)?), engine)?;
            self.refuse_reached_negative(&self.adjacency, &found, engine)?;
            return Ok(found);
        }
        let bounds = self.upper_bounds(source, engine)?;
        let is_chosen = |&(from, to, weight): &(u64, u64, f64)| {
            let reached = SumRoundedUp::apply(bounds[from as usize], weight);
            reached.is_finite() && reached == bounds[to as usize]
        };
        let chosen = Matrix::from_triples(self.adjacency.shape(), self.adjacency.iter()?.filter(is_chosen))?;
        let found = distances(&compressed(chosen)?, source, f64::INFINITY, engine)?;
        // A loop's weight is not a sum, so even the smallest is truly negative.
        self.refuse_reached_negative(&self.adjacency.select(Diag(0)).eval(engine)?, &found, engine)?;
        Ok(found)
    }

    /// Fails if one of `edges`, each of which is a cycle by itself, is negative and leaves a vertex that was reached.
    pub(super) fn refuse_reached_negative(
        &self,
        edges: &Matrix<f64>,
        reached: &Vector<f64>,
        engine: &Engine,
    ) -> Result<()> {
        let negative = edges.select(Lt.right(0.0)).reduce_rows(Min).mask(reached.structure()).eval(engine)?;
        if negative.entries() == 0 {
            return Ok(());
        }
        let row = negative.iter()?.next().map_or(0, |(row, _)| row);
        Err(self.negative_cycle_at(row))
    }

    fn negative_cycle_at(&self, row: u64) -> Error {
        Error::NegativeCycle { vertex: self.ids.vertex(row).to_string() }
    }

    /// Each vertex's distance with every sum rounded up, or infinity.
    fn upper_bounds(&self, source: u64, engine: &Engine) -> Result<Vec<f64>> {
        let mut search = Relaxation::new(&self.adjacency, Semiring::new(Min, SumRoundedUp), source, f64::INFINITY)?;
        let mut steps = 0_u64;
        while search.step(engine)? {
            steps += 1;
            // A shortest path has fewer edges than there are vertices. Waiting for that proof takes long, so the best
            // edges are searched for a cycle now and then.
            if steps > self.size() {
                return Err(self.negative_cycle_at(search.near.iter()?.next().map_or(source, |(row, _)| row)));
            }
            if steps.is_power_of_two()
                && let Some(row) = negative_cycle(&self.best_edges(&search.distances.to_dense(f64::INFINITY)?)?)
            {
                return Err(self.negative_cycle_at(row as u64));
            }
        }
        search.distances.to_dense(f64::INFINITY)
    }

    fn best_edges(&self, distances: &[f64]) -> Result<Vec<Option<BestEdge>>> {
        let mut best: Vec<Option<BestEdge>> = vec![None; distances.len()];
        for (from, to, weight) in self.adjacency.iter()? {
            let distance = SumRoundedUp::apply(distances[from as usize], weight);
            if distance < best[to as usize].map_or(f64::INFINITY, |edge| edge.distance) {
                best[to as usize] = Some(BestEdge { from: from as usize, weight, distance });
            }
        }
        Ok(best)
    }
}

/// A vertex on a cycle of best edges whose weight is negative, if there is one.
fn negative_cycle(best: &[Option<BestEdge>]) -> Option<usize> {
    // Each vertex has one best edge, so a walk back along them ends, joins an earlier walk, or closes a cycle.
    let mut first_walk: Vec<Option<usize>> = vec![None; best.len()];
    for start in 0..best.len() {
        let mut vertex = start;
        while let (None, Some(edge)) = (first_walk[vertex], best[vertex]) {
            first_walk[vertex] = Some(start);
            vertex = edge.from;
        }
        if first_walk[vertex] == Some(start) && cycle_weight(best, vertex) < 0.0 {
            return Some(vertex);
        }
    }
    None
}

/// An upper bound on the weight of the cycle of best edges through `start`.
fn cycle_weight(best: &[Option<BestEdge>], start: usize) -> f64 {
    let mut weight = 0.0;
    let mut vertex = start;
    while let Some(edge) = best[vertex] {
        weight = SumRoundedUp::apply(weight, edge.weight);
        vertex = edge.from;
        if vertex == start {
            break;
        }
    }
    weight
}
