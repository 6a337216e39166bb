//! Connected and strong components, named in a graph's own vertex ids.

use super::{Graph, PerVertex, Vertex};
use crate::{ComponentLabels, Engine, Result, Vector};

/// The connected or the strong components of a graph.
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
        Ok(self.firsts.get_vertex(vertex.into())?.expect("every vertex is in a component"))
    }

    /// Each vertex, with the first of its component.
    pub fn iter(&self) -> Result<impl Iterator<Item = (Vertex<'_>, Vertex<'_>)>> {
        self.firsts.iter_vertices()
    }

    /// For each row of the adjacency matrix, the first row of its component.
    pub fn vector(&self) -> &Vector<u32> {
        self.firsts.vector()
    }
}

impl Graph {
    /// The connected components; in a directed graph, the weakly connected ones.
    pub fn components(&self, engine: &Engine) -> Result<Components> {
        let _forecast = self.foresee(engine, Self::components);
        Ok(self.named_components(self.adjacency.connected_components(engine)?))
    }

    /// The strongly connected components: the largest sets of vertices in which each leads to every other.
    pub fn strong_components(&self, engine: &Engine) -> Result<Components> {
        let _forecast = self.foresee(engine, Self::strong_components);
        Ok(self.named_components(self.adjacency.strong_components(engine)?))
    }

    fn named_components(&self, labels: ComponentLabels) -> Components {
        Components { firsts: self.per_vertex(labels.firsts), count: labels.count + self.ids.unlisted }
    }
}
