//! The k-truss: the largest subgraph in which every edge is in at least `k - 2` triangles (Cohen, 2008).
//!
//! Edges in too few are peeled off in rounds. The others then lose only the triangles that had a peeled edge, which are
//! found from those, so nothing is counted twice.

use super::triangles::common_neighbours;
use super::{Graph, PerEdge};
use crate::algebra::{BinaryOp, Div, Element, First, Ge, IntoOperator, Lt, Max, Min, Minus, Plus, Second, Triu, Value};
use crate::{Engine, Error, Layout, Matrix, Result};

/// If more than one edge in this many is peeled, counting afresh costs less.
const RECOUNT_SHARE: u64 = 8;

/// The triangles on each edge of a symmetric matrix. An edge in none may have a zero, or no entry.
type Support = Matrix<i32>;

/// 2 for an edge that stays, and 1 for one that is peeled.
#[derive(Default)]
struct Standing;

impl BinaryOp<i32> for Standing {
    fn apply<V: Value<Elem = i32>>(support: V, needed: V) -> V {
        V::lit(2).minus(support.below(needed))
    }
}

/// The support of every edge of a symmetric matrix.
fn count<T: Element>(graph: &Matrix<T>, engine: &Engine) -> Result<Support> {
    common_neighbours(graph, graph).eval(engine)
}

/// What is left once every edge is in `needed` triangles, which is at least one.
fn peel(mut support: Support, needed: i32, engine: &Engine) -> Result<Support> {
    loop {
        let peeled = support.select(Lt.right(needed)).eval(engine)?;
        if peeled.entries() == 0 {
            return Ok(support);
        }
        let kept = support.select(Ge.right(needed)).eval(engine)?;
        support = if peeled.entries() * RECOUNT_SHARE > kept.entries() {
            count(&kept, engine)?
        } else {
            // Seen from one end of a kept edge, a triangle whose other two edges are both peeled counts half, because
            // it is seen from the other end too.
            let standing = support.apply(Standing.right(needed)).eval(engine)?.assume_symmetric()?;
            let halves = peeled.assume_symmetric()?.mxm(standing, (Plus, Second));
            let halves = halves.mask(kept.structure()).stored(Layout::ByRow).eval(engine)?;
            kept.union(halves.union(halves.t(), Plus).apply(Div.right(2)), Minus).eval(engine)?
        };
    }
}

impl Graph {
    /// The edges of the `k`-truss, each with the triangles that it is in there. `k` is at least 2, which keeps every
    /// edge.
    pub fn truss(&self, k: u64, engine: &Engine) -> Result<PerEdge<u32>> {
        let Some(needed) = k.checked_sub(2) else {
            return Err(Error::Invalid(format!("there is no {k}-truss: k is at least 2, which keeps every edge")));
        };
        let graph = self.simple(engine)?;
        let support = match needed.try_into().unwrap_or(i32::MAX) {
            0 => count(&graph, engine)?.union(graph.filled(0), Plus).eval(engine)?,
            needed => peel(count(&graph, engine)?, needed, engine)?,
        };
        Ok(self.per_edge(support.select(Triu(1)).cast().eval(engine)?))
    }

    /// The largest `k` whose truss has an edge, and that truss. It is 0 if the graph has no edge.
    pub fn max_truss(&self, engine: &Engine) -> Result<(u64, PerEdge<u32>)> {
        let graph = self.simple(engine)?;
        let mut best = count(&graph, engine)?;
        if best.entries() == 0 {
            let k = if graph.entries() == 0 { 0 } else { 2 };
            return Ok((k, self.truss(2, engine)?));
        }
        // The support that the largest truss needs is found by bisection. Each try starts from the last truss that had
        // edges, and one that is far too high is over in a few rounds. A support of s takes more than s^2 entries.
        let mut low = 1;
        let mut high = best.reduce(Max, engine)?.min(best.entries().isqrt() as i32);
        let steps = high.ilog2() + 1;
        while low < high {
            let steps_left = (high - low).ilog2() + 1;
            (self.progress)((steps - steps_left).into(), steps.into());
            let tried = low.midpoint(high + 1);
            let remaining = peel(best.clone(), tried, engine)?;
            if remaining.entries() == 0 {
                high = tried - 1;
            } else {
                low = remaining.reduce(Min, engine)?;
                best = remaining;
            }
        }
        Ok((low as u64 + 2, self.per_edge(best.select(Triu(1)).cast().eval(engine)?)))
    }

    /// For each edge, the largest `k` whose truss has it.
    pub fn truss_numbers(&self, engine: &Engine) -> Result<PerEdge<u32>> {
        let graph = self.simple(engine)?;
        let upper = |matrix: Matrix<bool>| matrix.select(Triu(1)).eval(engine);
        let edge_count = graph.entries() / 2;
        // Each round begins with the edges of the k-truss, and the support of those that are in the next truss too.
        let mut k = 2;
        let mut edges = upper(graph.clone())?;
        let mut support = count(&graph, engine)?;
        let mut layers = Layers::default();
        loop {
            let remaining = upper(support.filled(true))?;
            let layer = edges.filled(k).mask(!remaining.structure()).eval(engine)?;
            if remaining.entries() == 0 {
                return Ok(self.per_edge(layers.join_all(layer, engine)?));
            }
            layers.push(layer, engine)?;
            (self.progress)(edge_count - remaining.entries(), edge_count);
            let min_support = support.reduce(Min, engine)?;
            k = min_support as u32 + 2;
            edges = remaining;
            support = peel(support, min_support + 1, engine)?;
        }
    }
}

/// Sets of edges with their truss numbers. Those of about equal size are joined, so that an edge is copied only a few
/// times.
#[derive(Default)]
struct Layers(Vec<Matrix<u32>>);

impl Layers {
    fn push(&mut self, mut layer: Matrix<u32>, engine: &Engine) -> Result<()> {
        while let Some(earlier) = self.0.pop_if(|earlier| earlier.entries() <= 2 * layer.entries()) {
            layer = earlier.union(layer, First).eval(engine)?;
        }
        self.0.push(layer);
        Ok(())
    }

    fn join_all(self, mut last: Matrix<u32>, engine: &Engine) -> Result<Matrix<u32>> {
        for earlier in self.0.into_iter().rev() {
            last = earlier.union(last, First).eval(engine)?;
        }
        Ok(last)
    }
}
