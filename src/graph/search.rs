//! Breadth-first search: propagation over `min_plus`, with every weight 1.

use super::{Graph, PerVertex, Vertex};
use crate::algebra::{Min, Plus};
use crate::{Engine, Propagation, Result, Vector};

/// What a breadth-first search finds. A vertex that cannot be reached has neither a level nor a parent.
#[derive(Clone, Debug)]
pub struct Tree {
    levels: PerVertex<u32>,
    parents: PerVertex<u32>,
}

impl Tree {
    /// The fewest edges from the source to each vertex.
    pub fn levels(&self) -> &PerVertex<u32> {
        &self.levels
    }

    /// A vertex one level nearer that leads to this one. The source is its own.
    pub fn parent<'a>(&self, vertex: impl Into<Vertex<'a>>) -> Result<Option<Vertex<'_>>> {
        self.parents.get_vertex(vertex.into())
    }

    /// The row of each vertex's parent in the adjacency matrix, by the vertex's own row.
    pub fn parent_rows(&self) -> &Vector<u32> {
        self.parents.vector()
    }

    /// Each vertex that was reached, with its level and its parent.
    pub fn iter(&self) -> Result<impl Iterator<Item = (Vertex<'_>, u32, Vertex<'_>)>> {
        let both = self.levels.iter()?.zip(self.parents.iter_vertices()?);
        Ok(both.map(|((vertex, level), (_, parent))| (vertex, level, parent)))
    }
}

impl Graph {
    /// The fewest edges from `source` to each vertex that it leads to.
    pub fn bfs_levels<'a>(&self, source: impl Into<Vertex<'a>>, engine: &Engine) -> Result<PerVertex<u32>> {
        let _forecast = self.foresee_search(engine, |graph, start, engine| graph.bfs_levels(start, engine));
        Ok(self.per_vertex(self.search_from(self.row(source)?)?.run(engine)?))
    }

    /// As [`bfs_levels`](Self::bfs_levels), with each vertex's parent, which takes up to twice as long.
    pub fn bfs<'a>(&self, source: impl Into<Vertex<'a>>, engine: &Engine) -> Result<Tree> {
        let _forecast = self.foresee_search(engine, |graph, start, engine| graph.bfs(start, engine));
        let (levels, parents) = self.search_from(self.row(source)?)?.run_with_parents(engine)?;
        Ok(Tree { levels: self.per_vertex(levels), parents: self.per_vertex(parents) })
    }

    fn search_from(&self, source: u64) -> Result<Propagation<'_, u32>> {
        let seed = Vector::from_pairs(self.size(), [(source, 0_u32)])?;
        Ok(seed.propagate(&self.adjacency.filled(1_u32), (Min, Plus)).on_progress(&*self.progress))
    }
}
