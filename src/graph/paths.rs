//! Shortest paths from one vertex, by relaxing the edges of the vertices whose distance fell.
//!
//! With no negative weight, vertices that are still far wait until the near ones are settled (the near-far method of
//! Davidson, Baxter, Garland and Owens, 2014). Negative weights are the subject of [`negative`](super::negative).

use super::{Graph, PerVertex, Vertex};
use crate::algebra::{Abs, BinaryOp, Ge, IntoOperator, IsFinite, IsGe, Lt, Min, Plus, Semiring, Value};
use crate::error::ensure;
use crate::{Engine, Matrix, Result, Vector};

/// The near vertices lie within this many mean weights, over the mean degree.
const NEAR_WIDTH: f64 = 16.0;

/// The new distance if it is the shorter, and else infinity.
#[derive(Default)]
struct Improvement;

impl BinaryOp<f64> for Improvement {
    fn apply<V: Value<Elem = f64>>(new: V, old: V) -> V {
        new.below(old).select(new, V::lit(f64::INFINITY))
    }
}

/// The state of a search for shortest paths.
pub(super) struct Relaxation<'a> {
    weights: &'a Matrix<f64>,
    semiring: Semiring<f64>,
    /// The least distance found so far to each vertex, or infinity.
    pub(super) distances: Vector<f64>,
    /// The vertices below `limit` whose distance fell, and whose edges are relaxed next.
    pub(super) near: Vector<f64>,
    /// The others whose distance fell.
    far: Vector<f64>,
    limit: f64,
    /// How far `limit` lies beyond the nearest waiting vertex when it is moved. It is infinite if none is to wait.
    width: f64,
}

impl<'a> Relaxation<'a> {
    pub(super) fn new(weights: &'a Matrix<f64>, semiring: Semiring<f64>, source: u64, width: f64) -> Result<Self> {
        let size = weights.shape().0;
        let mut distances = Vector::full(size, f64::INFINITY)?;
        distances.set(source, 0.0)?;
        let near = Vector::from_pairs(size, [(source, 0.0)])?;
        Ok(Self { weights, semiring, distances, near, far: Vector::new(size)?, limit: width, width })
    }

    /// Relaxes the edges of the near vertices. Returns whether there is more to do.
    pub(super) fn step(&mut self, engine: &Engine) -> Result<bool> {
        let candidates = self.near.vxm(self.weights, self.semiring).intersection(&self.distances, Improvement);
        let fallen = candidates.select(Lt.right(f64::INFINITY)).eval(engine)?;
        // While the expression shares the distances, updating them would copy them.
        drop(candidates);
        self.distances.update(&fallen).accum(Min).run(engine)?;
        self.near = fallen.select(Lt.right(self.limit)).eval(engine)?;
        if self.near.entries() < fallen.entries() {
            self.far = self.far.union(fallen.select(Ge.right(self.limit)), Min).eval(engine)?;
        }
        if self.near.entries() == 0 {
            self.move_limit(engine)?;
        }
        Ok(self.near.entries() > 0)
    }

    /// Makes the nearest of the far vertices near.
    fn move_limit(&mut self, engine: &Engine) -> Result<()> {
        // A vertex whose distance has fallen again since it was put off has been relaxed since.
        let is_still_waiting = self.distances.intersection(&self.far, IsGe).eval(engine)?;
        let waiting = self.far.mask(is_still_waiting.values()).eval(engine)?;
        if waiting.entries() > 0 {
            self.limit = (waiting.reduce(Min, engine)? + self.width).next_up();
            self.near = waiting.select(Lt.right(self.limit)).eval(engine)?;
            self.far = waiting.select(Ge.right(self.limit)).eval(engine)?;
        }
        Ok(())
    }
}

/// The distance to each vertex that `source` leads to. No cycle may have a negative weight.
pub(super) fn distances(weights: &Matrix<f64>, source: u64, width: f64, engine: &Engine) -> Result<Vector<f64>> {
    let mut search = Relaxation::new(weights, Semiring::new(Min, Plus), source, width)?;
    while search.step(engine)? {}
    search.distances.select(IsFinite).eval(engine)
}

/// The width of the near vertices for a graph whose weights are not negative, and add up to `total`.
pub(super) fn near_width(weights: &Matrix<f64>, total: f64) -> f64 {
    let edges = weights.entries() as f64;
    let mean_degree = edges / weights.shape().0 as f64;
    let width = NEAR_WIDTH * (total / edges) / mean_degree;
    if width > 0.0 { width } else { f64::INFINITY }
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
        let weights = &self.adjacency;
        let has_negative = weights.reduce(Min, engine)? < 0.0;
        let total = weights.reduce(Plus, engine)?;
        if has_negative || total.is_infinite() {
            // An edge of infinite weight is as good as none, and a sum that overflows must not pass for one.
            let magnitude: f64 = weights.select(Lt.right(f64::INFINITY)).apply(Abs).reduce(Plus, engine)?;
            ensure!(magnitude.is_finite(), TooLarge, "the weights add up to more than an f64 holds; scale them down");
        }
        let found = if has_negative {
            self.distances_with_negative_weights(source, engine)?
        } else {
            distances(weights, source, near_width(weights, total), engine)?
        };
        if let Some(loops) = &self.loops {
            self.refuse_reached_negative(loops, &found, engine)?;
        }
        Ok(self.per_vertex(found))
    }
}
