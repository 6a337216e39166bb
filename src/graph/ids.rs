//! A graph's own names for its vertices, and the rows that stand for them.

use rayon::prelude::*;

use super::Vertex;
use crate::named::Names;
use crate::{Error, Result};

/// What a bipartite graph puts before the names of its sources and of its targets.
pub(super) const SIDES: [&str; 2] = ["left:", "right:"];

pub(super) struct Ids {
    names: Names,
    /// Vertices of a hypersparse matrix that have no edge, and are too many to be given rows.
    pub(super) unlisted: u64,
    /// Whether every name begins with one of [`SIDES`].
    pub(super) is_bipartite: bool,
}

impl From<Names> for Ids {
    fn from(names: Names) -> Self {
        Self { names, unlisted: 0, is_bipartite: false }
    }
}

impl Ids {
    /// The number of rows.
    pub(super) fn len(&self) -> u64 {
        self.names.len()
    }

    pub(super) fn vertex(&self, row: u64) -> Vertex<'_> {
        self.names.name(row)
    }

    pub(super) fn row(&self, vertex: Vertex<'_>) -> Result<u64> {
        self.names
            .index_of(&vertex)
            .or_else(|| self.row_of_other_spelling(&vertex))
            .ok_or_else(|| self.unknown(&vertex))
    }

    /// The rows in the order of their labels: whole numbers by value, and then the others by their text. It is `None` if
    /// the vertices have ids, since those ascend with the rows.
    pub(super) fn rows_by_label(&self) -> Option<Vec<u32>> {
        let Vertex::Label(_) = self.names.get(0)? else { return None };
        let key = |row: u32| {
            let name = self.vertex(row.into());
            let number = match &name {
                Vertex::Id(id) => Some(i128::from(*id)),
                Vertex::Label(label) => label.parse().ok(),
            };
            (number.is_none(), number, name)
        };
        let mut rows: Vec<u32> = (0..self.len() as u32).collect();
        rows.par_sort_by_cached_key(|&row| key(row));
        Some(rows)
    }

    /// Among ids, `007` finds 7. In a bipartite graph, a name without its side finds the left one, or else the right.
    fn row_of_other_spelling(&self, vertex: &Vertex<'_>) -> Option<u64> {
        if self.is_bipartite {
            return SIDES.iter().find_map(|side| self.names.index_of(&format!("{side}{vertex}").into()));
        }
        match self.names.get(0)? {
            Vertex::Id(_) => self.names.index_of(&Vertex::Id(vertex.to_string().trim().parse().ok()?)),
            Vertex::Label(_) => None,
        }
    }

    fn unknown(&self, vertex: &Vertex<'_>) -> Error {
        let mut known = match self.names.get(0) {
            None => "the graph is empty".into(),
            Some(Vertex::Label(label)) => format!("its vertices have labels, such as {label:?}"),
            Some(Vertex::Id(first)) => format!("its ids lie from {first} to {}", self.vertex(self.len() - 1)),
        };
        if self.unlisted > 0 {
            known += ", and of so many vertices only those with an edge can be asked for";
        }
        Error::UnknownVertex { vertex: vertex.to_string(), known }
    }
}
