//! Communities by label propagation, as LDBC Graphalytics defines it.

use super::{Graph, PerVertex, Vertex};
use crate::algebra::{Lor, RowIndex};
use crate::error::ensure;
use crate::{Engine, Result, Vector};

/// The label that each vertex of a graph ended with. A label is the name of the vertex that began with it, which need
/// not have it any more.
#[derive(Clone, Debug)]
pub struct Communities {
    labels: PerVertex<u32>,
}

impl Communities {
    /// Counts the labels that are in use.
    pub fn count(&self, engine: &Engine) -> Result<u64> {
        let labels = self.vector();
        let in_use = labels.one_hot(labels.size()).reduce_columns(Lor).eval(engine)?;
        Ok(in_use.entries() + self.labels.ids.unlisted)
    }

    /// The label of this vertex.
    pub fn of<'a>(&self, vertex: impl Into<Vertex<'a>>) -> Result<Vertex<'_>> {
        Ok(self.labels.get_vertex(vertex.into())?.expect("every vertex has a label"))
    }

    /// Each vertex, with its label.
    pub fn iter(&self) -> Result<impl Iterator<Item = (Vertex<'_>, Vertex<'_>)>> {
        self.labels.iter_vertices()
    }

    /// For each row of the adjacency matrix, the row that its label names.
    pub fn vector(&self) -> &Vector<u32> {
        self.labels.vector()
    }
}

impl Graph {
    /// Each vertex begins with its own name as its label. In each of `iterations`, all vertices at once take the label
    /// that is most frequent among their neighbours, and of several such labels the smallest. In a directed graph, the
    /// edges that leave a vertex and those that lead to it both count, so a neighbour can count twice.
    ///
    /// Ids compare as numbers. So do labels that are whole numbers, and other labels come after those, by their text.
    /// The order of the edges therefore makes no difference.
    pub fn communities(&self, iterations: u64, engine: &Engine) -> Result<Communities> {
        let _forecast = self.foresee(engine, |graph, engine| graph.communities(1, engine));
        ensure!(iterations > 0, "label propagation needs at least one iteration");
        let graph = self.without_loops(true, engine)?;
        let spread =
            |first: &Vector<u32>| graph.spread_labels(first, iterations).on_progress(&*self.progress).eval(engine);
        let labels = match self.ids.rows_by_label() {
            None => spread(&Vector::full(self.size(), true)?.apply(RowIndex(0)).cast().eval(engine)?)?,
            Some(rows) => {
                let mut places = vec![0; rows.len()];
                for (&row, place) in rows.iter().zip(0..) {
                    places[row as usize] = place;
                }
                spread(&Vector::from_dense(places)?)?.map(|place| rows[place as usize])?
            }
        };
        Ok(Communities { labels: self.per_vertex(labels) })
    }
}
