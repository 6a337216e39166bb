//! Edges as a caller lists them.

use super::Vertex;

/// Which way a graph's edges lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Each edge leads both ways.
    Undirected,
    /// Each edge leads from its source to its target.
    Directed,
}

/// A source, a target and a weight. It converts from a pair of vertices, which has weight 1, or a triple.
#[derive(Clone, Debug)]
pub struct Edge<'a>(pub Vertex<'a>, pub Vertex<'a>, pub f64);

impl<'a, V: Into<Vertex<'a>>> From<(V, V)> for Edge<'a> {
    fn from((source, target): (V, V)) -> Self {
        (source, target, 1.0).into()
    }
}

impl<'a, V: Into<Vertex<'a>>> From<(V, V, f64)> for Edge<'a> {
    fn from((source, target, weight): (V, V, f64)) -> Self {
        Self(source.into(), target.into(), weight)
    }
}

/// What [`Graph::from_edges`](super::Graph::from_edges) takes: a pair of vertices, a triple with a weight, or an
/// [`Edge`].
pub trait IntoEdge<'a>: Into<Edge<'a>> {
    /// Whether edges of this type have weights of their own. If not, the repeats of an edge count as one in PageRank.
    const HAS_WEIGHT: bool = true;
}

impl<'a> IntoEdge<'a> for Edge<'a> {}

impl<'a, V: Into<Vertex<'a>>> IntoEdge<'a> for (V, V, f64) {}

impl<'a, V: Into<Vertex<'a>>> IntoEdge<'a> for (V, V) {
    const HAS_WEIGHT: bool = false;
}
