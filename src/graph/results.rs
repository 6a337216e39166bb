//! Answers in a graph's own vertex ids.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::ids::Ids;
use super::{Graph, Vertex};
use crate::algebra::Element;
use crate::{Matrix, Result, Vector};

/// A value for some or all of a graph's vertices. It stays on the GPU until it is read.
#[derive(Clone)]
pub struct PerVertex<T> {
    pub(super) ids: Arc<Ids>,
    values: Vector<T>,
}

/// A value for some pairs of a graph's vertices. An undirected edge is listed once, from the end with the lower row.
#[derive(Clone)]
pub struct PerEdge<T> {
    ids: Arc<Ids>,
    values: Matrix<T>,
    /// Whether a pair stands for its reverse too.
    undirected: bool,
}

impl Graph {
    /// Names the entries of a vector that has an index for each row of the adjacency matrix.
    pub(super) fn per_vertex<T>(&self, values: Vector<T>) -> PerVertex<T> {
        PerVertex { ids: self.ids.clone(), values }
    }

    /// Names the entries of a matrix that has each undirected edge once, above the diagonal.
    pub(super) fn per_edge<T>(&self, values: Matrix<T>) -> PerEdge<T> {
        PerEdge { ids: self.ids.clone(), values, undirected: true }
    }

    /// Names the entries of a matrix in which a pair and its reverse have values of their own.
    pub(super) fn per_pair<T>(&self, values: Matrix<T>) -> PerEdge<T> {
        PerEdge { undirected: false, ..self.per_edge(values) }
    }
}

impl<T: Element> PerVertex<T> {
    /// A vertex's value, if it has one. It is an error if the vertex is not in the graph.
    pub fn get<'a>(&self, vertex: impl Into<Vertex<'a>>) -> Result<Option<T>> {
        self.values.get(self.ids.row(vertex.into())?)
    }

    /// The vertices that have a value, in the order of their rows.
    pub fn iter(&self) -> Result<impl Iterator<Item = (Vertex<'_>, T)>> {
        Ok(self.values.iter()?.map(|(row, value)| (self.ids.vertex(row), value)))
    }

    /// The values by row of the adjacency matrix.
    pub fn vector(&self) -> &Vector<T> {
        &self.values
    }
}

/// For values that are rows, and so stand for vertices.
impl PerVertex<u32> {
    pub(super) fn get_vertex(&self, vertex: Vertex<'_>) -> Result<Option<Vertex<'_>>> {
        Ok(self.get(vertex)?.map(|row| self.ids.vertex(row.into())))
    }

    pub(super) fn iter_vertices(&self) -> Result<impl Iterator<Item = (Vertex<'_>, Vertex<'_>)>> {
        Ok(self.iter()?.map(|(vertex, row)| (vertex, self.ids.vertex(row.into()))))
    }
}

impl<T: Element> PerEdge<T> {
    /// A pair's value, if it has one. It is an error if a vertex is not in the graph.
    pub fn get<'a>(&self, from: impl Into<Vertex<'a>>, to: impl Into<Vertex<'a>>) -> Result<Option<T>> {
        let from = self.ids.row(from.into())?;
        let to = self.ids.row(to.into())?;
        if self.undirected { self.values.get(from.min(to), from.max(to)) } else { self.values.get(from, to) }
    }

    /// The pairs that have a value, in the order of their rows.
    pub fn iter(&self) -> Result<impl Iterator<Item = (Vertex<'_>, Vertex<'_>, T)>> {
        Ok(self.values.iter()?.map(|(from, to, value)| (self.ids.vertex(from), self.ids.vertex(to), value)))
    }

    /// The values by row and column of the adjacency matrix.
    pub fn matrix(&self) -> &Matrix<T> {
        &self.values
    }
}

impl<T> Debug for PerVertex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PerVertex({:?})", self.values)
    }
}

impl<T> Debug for PerEdge<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PerEdge({:?})", self.values)
    }
}
