//! PageRank by power iteration (Page, Brin, Motwani and Winograd, 1999).

use super::triangles::with_zeros;
use super::{Graph, PerVertex};
use crate::algebra::{BinaryOp, IntoOperator, Max, Min, Plus, Second, Semiring, Times, Value};
use crate::{Engine, Error, Result, Vector};

/// A damping of 0.999 needs a fifth of this at worst.
const MOST_STEPS: u64 = 100_000;

/// The settings of [`Graph::pagerank`].
#[derive(Clone, Copy, Debug)]
pub struct PageRank {
    /// The chance of following an edge rather than jumping to any vertex, from 0 to below 1. By default 0.85.
    pub damping: f64,
    /// It stops once a step changes the ranks by less than this in all. By default 1e-9.
    pub tolerance: f64,
}

impl Default for PageRank {
    fn default() -> Self {
        Self { damping: 0.85, tolerance: 1e-9 }
    }
}

/// `damping / weight`, or zero for a vertex that no weight leaves.
#[derive(Default)]
struct Share;

impl BinaryOp<f64> for Share {
    fn apply<V: Value<Elem = f64>>(weight: V, damping: V) -> V {
        weight.select(damping.over(weight), weight)
    }
}

#[derive(Default)]
struct Distance;

impl BinaryOp<f64> for Distance {
    fn apply<V: Value<Elem = f64>>(x: V, y: V) -> V {
        x.minus(y).magnitude()
    }
}

impl Graph {
    /// Each vertex's share of a random walk that picks edges by their weight. The shares add up to 1. From a vertex
    /// with no way out, the walk jumps to any other.
    pub fn pagerank(&self, PageRank { damping, tolerance }: PageRank, engine: &Engine) -> Result<PerVertex<f64>> {
        let (size, vertices) = (self.size(), self.vertices() as f64);
        let (least, most) = (self.adjacency.reduce(Min, engine)?, self.adjacency.reduce(Max, engine)?);
        if !((0.0..1.0).contains(&damping) && tolerance > 0.0) {
            return Err(Error::Invalid(format!(
                "the damping is {damping} and the tolerance {tolerance}; use one from 0 to below 1, and one above 0"
            )));
        } else if least < 0.0 || most == f64::INFINITY {
            return Err(Error::Invalid(format!(
                "PageRank needs finite weights that are not negative, and these are from {least} to {most}"
            )));
        }
        let (graph, ring) = match least == most && least > 0.0 {
            true => (self.adjacency.filled(1.0), Semiring::new(Plus, Second)),
            false => (self.adjacency.clone(), Semiring::<f64>::new(Plus, Times)),
        };
        let shares = with_zeros(graph.reduce_rows(Plus), size, engine)?.apply(Share.right(damping)).eval(engine)?;
        let (incoming, mut ranks) = (graph.with_both_layouts(engine)?.t(), Vector::full(size, 1.0 / vertices)?);
        // The change shrinks by the damping at each step, so after this many only rounding is left of it.
        let most_steps = (tolerance / 2.0).log(damping).ceil().max(1.0) as u64 + 1;
        for step in 0..most_steps {
            (self.progress)(step, most_steps);
            let followed = incoming.mxv(ranks.intersection(&shares, Times), ring).eval(engine)?;
            let jumped = Vector::full(size, (1.0 - followed.reduce(Plus, engine)?) / vertices)?;
            let old = std::mem::replace(&mut ranks, followed.union(jumped, Plus).eval(engine)?);
            match ranks.intersection(old, Distance).reduce(Plus, engine)? {
                change if change < tolerance => break,
                change if !change.is_finite() => {
                    return Err(Error::Invalid(format!(
                        "PageRank cannot divide by weights as small as {least:e}; scale them up"
                    )));
                }
                _ if step == MOST_STEPS => {
                    return Err(Error::Invalid(format!(
                        "the ranks still change after {step} steps; lower the damping or raise the tolerance"
                    )));
                }
                _ => {}
            }
        }
        Ok(self.per_vertex(ranks))
    }
}
