//! Triangles in all, at each vertex and on each edge, and the clustering coefficient.

use super::{Direction, Graph, PerVertex, compressed, symmetric};
use crate::algebra::{BinaryOp, Div, Element, Gt, IntoOperator, Numeric, Pair, Plus, Semiring, Times, Value};
use crate::{Engine, Expr, Matrix, Result, Vector};

/// Below this mean degree, directed clustering is quicker as one product that meets each edge from both ends.
const MIN_DEGREE_TO_ORIENT: u64 = 8;

/// For each entry of `at`, the neighbours that its two ends have in common in a symmetric pattern, unless that is none.
pub(super) fn common_neighbours<T: Numeric, A: Element, M>(graph: &Matrix<A>, at: &Matrix<M>) -> Expr<T, 2> {
    matches(graph, graph, at)
}

/// For each entry `(i, j)` of `at`, the indices that row `i` of `left` and row `j` of `right` share, unless that is none.
fn matches<T: Numeric, A: Element, M>(left: &Matrix<A>, right: &Matrix<A>, at: &Matrix<M>) -> Expr<T, 2> {
    left.mxm(right.t(), Semiring::new(Plus, Pair)).mask(at.structure())
}

/// The degree of every vertex that has a neighbour.
pub(super) fn degrees<A>(graph: &Matrix<A>) -> Expr<f64, 1> {
    graph.filled(1.0).reduce_rows(Plus)
}

/// Twice the number of triangles at each vertex that has any. `lower`, or `L`, has each edge once, from its end of
/// lower degree. In `C<L> = L A'`, a triangle is counted twice in the row of its lowest vertex, and once in the column
/// of each of the other two.
fn twice_the_triangles<T: Numeric>(graph: &Matrix<bool>, lower: &Matrix<bool>, engine: &Engine) -> Result<Expr<T, 1>> {
    let counts = matches::<T, _, _>(lower, graph, lower).eval(engine)?;
    let as_first = counts.reduce_rows(Plus);
    let as_other = counts.reduce_columns(Plus).apply(Times.right(2.cast()));
    Ok(as_first.union(as_other, Plus))
}

/// For each vertex, twice its triangles whose opposite edge is in `chosen`, which is a symmetric part of `graph`. The first
/// vertex of such a triangle sees that edge from both ends, and for another vertex it is one of `lower`.
fn twice_those_opposite(
    chosen: &Matrix<bool>,
    graph: &Matrix<bool>,
    lower: &Matrix<bool>,
    engine: &Engine,
) -> Result<Expr<f64, 1>> {
    let chosen_lower = compressed(lower.mask(chosen.structure()).eval(engine)?)?;
    let as_first = matches::<f64, _, _>(lower, chosen, lower).reduce_rows(Plus);
    let as_other = matches::<f64, _, _>(&chosen_lower, graph, lower).reduce_columns(Plus).apply(Times.right(2.0));
    Ok(as_first.union(as_other, Plus))
}

/// A full vector, with a zero wherever `values` has no entry.
pub(super) fn with_zeros<T: Numeric>(values: Expr<T, 1>, size: u64, engine: &Engine) -> Result<Vector<T>> {
    values.union(Vector::full(size, T::ZERO)?, Plus).eval(engine)
}

/// The number of ordered pairs of a vertex's neighbours that an edge joins, divided by the number of all such pairs.
#[derive(Default)]
struct ShareOfPairs;

impl BinaryOp<f64> for ShareOfPairs {
    fn apply<V: Value<Elem = f64>>(joined: V, degree: V) -> V {
        joined.over(degree.times(degree.minus(V::lit(1.0))))
    }
}

impl Graph {
    /// The number of triangles: the sum of `C<L> = L L'`, where `L` has each edge once, from its end of lower degree.
    pub fn triangles(&self, engine: &Engine) -> Result<u64> {
        let _forecast = self.foresee(engine, Self::triangles);
        let lower = self.simple(engine)?.oriented_by_degree(engine)?;
        common_neighbours::<u64, _, _>(&lower, &lower).reduce(Plus, engine)
    }

    /// The triangles that each vertex is in.
    pub fn triangles_per_vertex(&self, engine: &Engine) -> Result<PerVertex<u64>> {
        let _forecast = self.foresee(engine, Self::triangles_per_vertex);
        let graph = self.simple(engine)?;
        let twice = twice_the_triangles(&graph, &graph.oriented_by_degree(engine)?, engine)?;
        Ok(self.per_vertex(with_zeros(twice.apply(Div.right(2)), self.size(), engine)?))
    }

    /// For each vertex, the share of its pairs of neighbours that are joined; zero if it has under two.
    pub fn clustering(&self, engine: &Engine) -> Result<PerVertex<f64>> {
        let _forecast = self.foresee(engine, Self::clustering);
        let graph = self.simple(engine)?;
        let twice = twice_the_triangles(&graph, &graph.oriented_by_degree(engine)?, engine)?;
        Ok(self.per_vertex(with_zeros(twice.intersection(degrees(&graph), ShareOfPairs), self.size(), engine)?))
    }

    /// The local clustering coefficient of LDBC Graphalytics. A vertex's neighbours are those at either end of its edges,
    /// and its coefficient is the share of their ordered pairs that an edge leads between. In an undirected graph that is
    /// [`clustering`](Self::clustering).
    pub fn directed_clustering(&self, engine: &Engine) -> Result<PerVertex<f64>> {
        let _forecast = self.foresee(engine, Self::directed_clustering);
        if self.direction == Direction::Undirected {
            return self.clustering(engine);
        }
        let edges = self.without_loops(1_u8, engine)?;
        let ways = symmetric(edges.union(edges.t(), Plus).eval(engine)?)?;
        let graph = ways.filled(true);
        let joined = if graph.entries() < MIN_DEGREE_TO_ORIENT * self.size() {
            matches::<f64, _, _>(&graph, &edges.filled(true), &graph).reduce_rows(Plus)
        } else {
            // A triangle joins one ordered pair of a vertex's neighbours, or two if the edge between them leads both ways.
            let lower = graph.oriented_by_degree(engine)?;
            let mutual = symmetric(ways.select(Gt.right(1)).eval(engine)?.filled(true))?;
            let mut twice = twice_the_triangles(&graph, &lower, engine)?;
            if mutual.entries() > 0 {
                twice = twice.union(twice_those_opposite(&mutual, &graph, &lower, engine)?, Plus);
            }
            twice.apply(Times.right(0.5))
        };
        Ok(self.per_vertex(with_zeros(joined.intersection(degrees(&graph), ShareOfPairs), self.size(), engine)?))
    }
}
