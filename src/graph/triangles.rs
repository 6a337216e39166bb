//! Triangles in all, at each vertex and on each edge, and the clustering coefficient.

use super::{Graph, PerVertex};
use crate::algebra::{BinaryOp, Div, Element, IntoOperator, Numeric, Pair, Plus, Semiring, Times, Value};
use crate::{Engine, Expr, Matrix, Result, Vector};

/// For each entry of `at`, the neighbours that its two ends have in common in a symmetric pattern, unless that is none.
pub(super) fn common_neighbours<T: Numeric, A: Element, M>(graph: &Matrix<A>, at: &Matrix<M>) -> Expr<T, 2> {
    graph.mxm(graph.t(), Semiring::new(Plus, Pair)).mask(at.structure())
}

/// The degree of every vertex that has a neighbour.
pub(super) fn degrees<A>(graph: &Matrix<A>) -> Expr<f64, 1> {
    graph.filled(1.0).reduce_rows(Plus)
}

/// Twice the triangles of each vertex that has any. With each edge leading from its end of lower degree, `C<L> = L A'`
/// has a triangle twice in the row of its first vertex, and once in the column of each other.
fn twice_the_triangles<T: Numeric>(graph: &Matrix<bool>, engine: &Engine) -> Result<Expr<T, 1>> {
    let lower = graph.oriented_by_degree(engine)?;
    let counts = lower.mxm(graph.t(), Semiring::<T>::new(Plus, Pair)).mask(lower.structure()).eval(engine)?;
    let as_first = counts.reduce_rows(Plus);
    let as_other = counts.reduce_columns(Plus).apply(Times.right(2.cast()));
    Ok(as_first.union(as_other, Plus))
}

/// A full vector, with a zero wherever `values` has no entry.
pub(super) fn with_zeros<T: Numeric>(values: Expr<T, 1>, size: u64, engine: &Engine) -> Result<Vector<T>> {
    values.union(Vector::full(size, T::ZERO)?, Plus).eval(engine)
}

/// Twice a vertex's triangles, over the ordered pairs of its neighbours.
#[derive(Default)]
struct ShareOfPairs;

impl BinaryOp<f64> for ShareOfPairs {
    fn apply<V: Value<Elem = f64>>(twice: V, degree: V) -> V {
        twice.over(degree.times(degree.minus(V::lit(1.0))))
    }
}

impl Graph {
    /// The number of triangles: the sum of `C<L> = L L'`, where `L` has each edge once, from its end of lower degree.
    pub fn triangles(&self, engine: &Engine) -> Result<u64> {
        let lower = self.simple(engine)?.oriented_by_degree(engine)?;
        common_neighbours::<u64, _, _>(&lower, &lower).reduce(Plus, engine)
    }

    /// The triangles that each vertex is in.
    pub fn triangles_per_vertex(&self, engine: &Engine) -> Result<PerVertex<u64>> {
        let twice = twice_the_triangles(&self.simple(engine)?, engine)?;
        Ok(self.per_vertex(with_zeros(twice.apply(Div.right(2)), self.size(), engine)?))
    }

    /// For each vertex, the share of its pairs of neighbours that are joined; zero if it has under two.
    pub fn clustering(&self, engine: &Engine) -> Result<PerVertex<f64>> {
        let graph = self.simple(engine)?;
        let twice = twice_the_triangles(&graph, engine)?;
        Ok(self.per_vertex(with_zeros(twice.intersection(degrees(&graph), ShareOfPairs), self.size(), engine)?))
    }
}
