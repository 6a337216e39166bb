//! The k-truss: the largest subgraph in which every edge is in at least `k - 2` triangles (Cohen, 2008).
//!
//! An edge's *support* is the number of triangles that it is in. Edges with too little are removed by
//! [`Matrix::peel_edges`], which updates only the triangles that they were in. Where a large share of the edges goes at
//! once, a masked product counts the support of the others afresh instead.

use super::triangles::common_neighbours;
use super::{Graph, PerEdge};
use crate::algebra::{Element, First, Gt, IntoOperator, Max, Min, Plus, Triu};
use crate::{Engine, Error, Matrix, Result};

/// If a round removes more than one edge in this many, counting afresh costs less.
const RECOUNT_SHARE: u64 = 16;
/// A round of up to this many edges costs less than the operations of a recount, however small the graph is.
const MIN_RECOUNTED_ROUND: u64 = 64;

/// The support of each edge of a symmetric matrix. An edge in no triangle may have a zero, or no entry.
type Support = Matrix<u32>;

fn count<T: Element>(graph: &Matrix<T>, engine: &Engine) -> Result<Support> {
    common_neighbours(graph, graph).eval(engine)
}

/// The edges that have more support than `level`.
fn above(support: &Support, level: u32, engine: &Engine) -> Result<Support> {
    support.select(Gt.right(level)).eval(engine)
}

fn edge_count<T>(symmetric: &Matrix<T>) -> u64 {
    symmetric.entries() / 2
}

/// The most edges that a round may remove for peeling to be quicker than counting afresh.
fn max_round(support: &Support) -> u64 {
    (edge_count(support) / RECOUNT_SHARE).max(MIN_RECOUNTED_ROUND)
}

/// What is left once every edge has more support than `level`.
fn peel_level(mut support: Support, level: u32, engine: &Engine) -> Result<Support> {
    loop {
        let kept = above(&support, level, engine)?;
        let leaving = edge_count(&support) - edge_count(&kept);
        if leaving == 0 || kept.entries() == 0 {
            return Ok(kept);
        }
        if leaving > max_round(&support) {
            support = count(&kept, engine)?;
            continue;
        }
        drop(kept);
        let peeled = support.peel_edges(level..level + 1).max_round(max_round(&support)).eval(engine)?;
        if peeled.next_level > level {
            return Ok(peeled.remaining);
        }
        support = count(&above(&peeled.remaining, level, engine)?, engine)?;
    }
}

/// Each edge once.
fn upper<T: Element>(symmetric: &Matrix<T>, engine: &Engine) -> Result<Matrix<T>> {
    symmetric.select(Triu(1)).eval(engine)
}

impl Graph {
    /// The edges of the `k`-truss, each with the triangles that it is in there. `k` is at least 2, which keeps every
    /// edge.
    pub fn truss(&self, k: u64, engine: &Engine) -> Result<PerEdge<u32>> {
        if k < 2 {
            return Err(Error::Invalid(format!("there is no {k}-truss: k is at least 2, which keeps every edge")));
        }
        // A miniature has no large truss.
        let _forecast = self.foresee(engine, move |graph, engine| graph.truss(k.min(4), engine));
        let graph = self.simple(engine)?;
        let support = count(&graph, engine)?;
        let support = match k {
            2 => support.union(graph.filled(0_u32), Plus).eval(engine)?,
            _ => peel_level(support, (k - 3).min(u64::from(u32::MAX - 1)) as u32, engine)?,
        };
        Ok(self.per_edge(upper(&support, engine)?))
    }

    /// The largest `k` whose truss has an edge, and that truss. It is 0 if the graph has no edge.
    pub fn max_truss(&self, engine: &Engine) -> Result<(u64, PerEdge<u32>)> {
        // On a miniature, the bisection only recounts. A small truss also peels.
        let _forecast = self.foresee(engine, |graph, engine| graph.max_truss(engine).and(graph.truss(4, engine)));
        let graph = self.simple(engine)?;
        let mut best = count(&graph, engine)?;
        if best.entries() == 0 {
            let k = if graph.entries() == 0 { 0 } else { 2 };
            return Ok((k, self.per_edge(upper(&graph.filled(0), engine)?)));
        }
        // The support that the largest truss needs is found by bisection. Each try starts from the last truss that had
        // edges, and one that is far too high is over in a few rounds. A support of s takes more than s^2 entries.
        let mut low = 1;
        let mut high = best.reduce(Max, engine)?.min(best.entries().isqrt() as u32);
        let steps = high.ilog2() + 1;
        while low < high {
            let steps_left = (high - low).ilog2() + 1;
            (self.progress)((steps - steps_left).into(), steps.into());
            let level = low.midpoint(high - 1);
            let remaining = peel_level(best.clone(), level, engine)?;
            if remaining.entries() == 0 {
                high = level;
            } else {
                low = remaining.reduce(Min, engine)?;
                best = remaining;
            }
        }
        Ok((u64::from(low) + 2, self.per_edge(upper(&best, engine)?)))
    }

    /// For each edge, the largest `k` whose truss has it.
    pub fn truss_numbers(&self, engine: &Engine) -> Result<PerEdge<u32>> {
        let _forecast = self.foresee(engine, Self::truss_numbers);
        let graph = self.simple(engine)?;
        let mut support = count(&graph, engine)?;
        let mut layers = Layers::default();
        layers.push_dropped(&graph, &support, 0, engine)?;
        let mut level = 1;
        while support.entries() > 0 {
            let edges_left = edge_count(&support);
            (self.progress)(edge_count(&graph) - edges_left, edge_count(&graph));
            level = level.max(support.reduce(Min, engine)?);
            let kept = above(&support, level, engine)?;
            if edges_left - edge_count(&kept) > max_round(&support) {
                let recounted = count(&kept, engine)?;
                layers.push_dropped(&support, &recounted, level, engine)?;
                support = recounted;
            } else {
                drop(kept);
                // The peeling stops once half of the edges are gone, and the next starts without them. Otherwise the
                // later rounds would still have to read them.
                let peeling = support.peel_edges(level..u32::MAX).max_round(max_round(&support));
                let peeled = peeling.max_removed((edges_left / 2).max(self.size())).eval(engine)?;
                layers.push(upper(&peeled.removed, engine)?, engine)?;
                support = peeled.remaining;
                level = peeled.next_level;
            }
        }
        Ok(self.per_edge(layers.join(graph.shape(), engine)?.apply(Plus.right(2_u32)).eval(engine)?))
    }
}

/// Sets of edges above the diagonal, each edge with the level that removed it. Sets of about equal size are joined, so
/// that an edge is copied only a few times.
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

    /// Adds the edges that were there `before` a count, and that it left out.
    fn push_dropped<T>(&mut self, before: &Matrix<T>, after: &Support, level: u32, engine: &Engine) -> Result<()> {
        let dropped = upper(&before.filled(level), engine)?.mask(!after.structure()).eval(engine)?;
        self.push(dropped, engine)
    }

    fn join(mut self, shape: (u64, u64), engine: &Engine) -> Result<Matrix<u32>> {
        let Some(mut joined) = self.0.pop() else { return Matrix::new(shape) };
        for earlier in self.0.into_iter().rev() {
            joined = earlier.union(joined, First).eval(engine)?;
        }
        Ok(joined)
    }
}
