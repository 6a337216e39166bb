//! How alike two vertices are, by the neighbours that they share.

use super::triangles::{common_neighbours, degrees};
use super::{Graph, PerEdge};
use crate::algebra::{BinaryOp, Math, OffDiag, Pair, Plus, Semiring, Times, Triu, Value};
use crate::{Engine, Expr, Layout, Matrix, Result};

/// A measure of two sets of neighbours, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Similarity {
    /// The number of neighbours that both vertices have, divided by the number that either has.
    Jaccard,
    /// The number of neighbours that both vertices have, divided by the geometric mean of their degrees.
    Cosine,
}

/// The common neighbours over those that either has, given the sum of the two degrees.
#[derive(Default)]
struct OverUnion;

impl BinaryOp<f64> for OverUnion {
    fn apply<V: Value<Elem = f64>>(common: V, both_degrees: V) -> V {
        common.over(both_degrees.minus(common))
    }
}

/// The common neighbours over the square root of the product of the two degrees.
#[derive(Default)]
struct OverRoot;

impl BinaryOp<f64> for OverRoot {
    fn apply<V: Value<Elem = f64>>(common: V, degrees_multiplied: V) -> V {
        common.over(degrees_multiplied.math(Math::Sqrt))
    }
}

impl Similarity {
    /// The similarity of each pair that has a count of `common` neighbours.
    fn of(self, common: &Expr<f64, 2>, graph: &Matrix<bool>, engine: &Engine) -> Result<Expr<f64, 2>> {
        let degrees = degrees(graph).eval(engine)?;
        Ok(match self {
            Self::Jaccard => common.intersection(degrees.outer(&degrees, Plus), OverUnion),
            Self::Cosine => common.intersection(degrees.outer(&degrees, Times), OverRoot),
        })
    }
}

impl Graph {
    /// The similarity of the two ends of every edge.
    pub fn edge_similarity(&self, measure: Similarity, engine: &Engine) -> Result<PerEdge<f64>> {
        let _forecast = self.foresee(engine, move |graph, engine| graph.edge_similarity(measure, engine));
        let graph = self.simple(engine)?;
        let edges = super::compressed(graph.select(Triu(1)).eval(engine)?)?;
        let alike = measure.of(&common_neighbours(&graph, &edges), &graph, engine)?;
        Ok(self.per_edge(edges.filled(0.0).union(alike, Plus).eval(engine)?))
    }

    /// For each vertex, the `count` other vertices that are most similar to it. The candidates are all the vertices
    /// that share a neighbour with it, whether or not an edge joins the two. Ties go to the earlier rows. The
    /// similarities of all pairs are never stored.
    pub fn most_similar(&self, measure: Similarity, count: u64, engine: &Engine) -> Result<PerEdge<f64>> {
        let _forecast = self.foresee(engine, move |graph, engine| graph.most_similar(measure, count, engine));
        let graph = self.simple(engine)?;
        let common = graph.mxm(&graph, Semiring::<f64>::new(Plus, Pair)).select(OffDiag(0));
        let best = measure.of(&common, &graph, engine)?.largest(count);
        Ok(self.per_pair(best.stored(Layout::ByRow).eval(engine)?))
    }
}
