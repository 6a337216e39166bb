//! Connected components, named in a graph's own vertex ids.

use super::{Graph, PerVertex, Vertex};
use crate::{Engine, Result, Vector};

/// The connected components of a graph.
#[derive(Clone, Debug)]
pub struct Components {
    firsts: PerVertex<u32>,
    count: u64,
}

impl Components {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The first vertex of this one's component, which names it.
    pub fn of<'a>(&self, vertex: impl Into<Vertex<'a>>) -> Result<Vertex<'_>> {
        let first = self.firsts.get(vertex)?.expect("every vertex is in a component");
        Ok(self.firsts.ids.vertex(first.into()))
    }

    /// Each vertex, with the first of its component.
    pub fn iter(&self) -> Result<impl Iterator<Item = (Vertex<'_>, Vertex<'_>)>> {
        Ok(self.firsts.iter()?.map(|(vertex, first)| (vertex, self.firsts.ids.vertex(first.into()))))
    }

    /// For each row of the adjacency matrix, the first row of its component.
    pub fn vector(&self) -> &Vector<u32> {
        self.firsts.vector()
    }
}

impl Graph {
    /// The connected components; in a directed graph, the weakly connected ones.
    pub fn components(&self, engine: &Engine) -> Result<Components> {
        let labels = self.adjacency.connected_components(engine)?;
        Ok(Components { firsts: self.per_vertex(labels.firsts), count: labels.count + self.ids.unlisted })
    }
}
