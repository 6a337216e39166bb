//! PageRank by power iteration (Page, Brin, Motwani and Winograd, 1999).

use super::triangles::with_zeros;
use super::{Graph, PerVertex, symmetric};
use crate::algebra::{BinaryOp, Div, First, Gt, IntoOperator, Max, Min, Plus, Second, Semiring, Times, Value};
use crate::error::ensure;
use crate::{Engine, Error, Matrix, Result, Vector};

/// A damping of 0.999 needs a fifth of this at worst.
const MAX_STEPS: u64 = 100_000;

/// Weights within this range can be added up and divided by with no overflow, and no loss to underflow.
const SAFE_WEIGHTS: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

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

/// The edges that a random walk picks from.
struct Walk {
    /// A walk leaves a vertex by each edge in proportion to its entry here.
    weights: Matrix<f64>,
    /// Multiplies a weight by a rank. Where all weights are 1, it does not read them.
    semiring: Semiring<f64>,
}

impl Graph {
    /// Each vertex's share of a random walk that picks edges by their weight. The shares add up to 1. The weights of a
    /// repeated edge add up, a self-loop is an edge like any other, and from a vertex with no way out the walk jumps to
    /// any vertex.
    pub fn pagerank(&self, settings: PageRank, engine: &Engine) -> Result<PerVertex<f64>> {
        let PageRank { damping, tolerance } = settings;
        ensure!(
            (0.0..1.0).contains(&damping) && tolerance > 0.0,
            "the damping is {damping} and the tolerance {tolerance}; use one from 0 to below 1, and one above 0"
        );
        let size = self.size();
        let vertices = self.vertices() as f64;
        let Walk { weights, semiring } = self.walk(engine)?;
        let out_weights = with_zeros(weights.reduce_rows(Plus), size, engine)?;
        let shares = out_weights.apply(Share.right(damping)).eval(engine)?;
        let incoming = weights.with_both_layouts(engine)?.t();

        // The change shrinks by the damping at each step, so after this many only rounding is left of it.
        let steps = (tolerance / 2.0).log(damping).ceil().max(1.0) as u64 + 1;
        let mut ranks = Vector::full(size, 1.0 / vertices)?;
        for step in 0..steps {
            (self.progress)(step, steps);
            let followed = incoming.mxv(ranks.intersection(&shares, Times), semiring).eval(engine)?;
            let jumped = Vector::full(size, (1.0 - followed.reduce(Plus, engine)?) / vertices)?;
            let previous = std::mem::replace(&mut ranks, followed.union(jumped, Plus).eval(engine)?);
            if ranks.intersection(previous, Distance).reduce(Plus, engine)? < tolerance {
                break;
            }
            if step == MAX_STEPS {
                let advice = "lower the damping or raise the tolerance";
                return Err(Error::TooLarge(format!("the ranks still change after {step} steps; {advice}")));
            }
        }
        Ok(self.per_vertex(ranks))
    }

    fn walk(&self, engine: &Engine) -> Result<Walk> {
        let least_weights = match &self.loops {
            Some(loops) => symmetric(self.adjacency.union(loops, First).eval(engine)?)?,
            None => self.adjacency.clone(),
        };
        let weights = self.summed.as_ref().unwrap_or(&least_weights);
        let min = least_weights.reduce(Min, engine)?;
        let max = weights.reduce(Max, engine)?;
        ensure!(
            min >= 0.0 && max < f64::INFINITY,
            Domain,
            "PageRank needs finite weights that are not negative, and these are from {min:e} to {max:e}"
        );
        if min == max && min > 0.0 {
            return Ok(Walk { weights: weights.filled(1.0), semiring: Semiring::new(Plus, Second) });
        }
        let semiring = Semiring::new(Plus, Times);
        let positive = weights.select(Gt.right(0.0));
        let min_positive = if min > 0.0 { min } else { positive.reduce(Min, engine)? };
        if min_positive >= *SAFE_WEIGHTS.start() && max <= *SAFE_WEIGHTS.end() {
            return Ok(Walk { weights: weights.clone(), semiring });
        }
        // Only the proportions within a row matter, so each is divided by its largest weight.
        let row_maxima = positive.reduce_rows(Max).eval(engine)?;
        let divisors = row_maxima.outer(Vector::full(self.size(), 1.0)?, First);
        Ok(Walk { weights: super::compressed(positive.intersection(divisors, Div).eval(engine)?)?, semiring })
    }
}
