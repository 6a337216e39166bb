//! How the lines of one edge list are read.

use std::ops::RangeInclusive;

use crate::io::Separator;
use crate::io::graphs::vertex_ids::IdKind;

/// How the lines of an edge list were read: the caller's [`EdgeRules`](crate::io::EdgeRules), completed from the file.
/// Columns are counted from 0.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EdgeLayout {
    /// What separates the fields.
    pub separator: Separator,
    /// The name of each column, if the file has a header.
    pub header: Option<Vec<String>>,
    /// The first line that was read as edges, counted from 1. Those before it are comments, titles and the header.
    pub first_line: u64,
    /// The column of the vertex that an edge leaves.
    pub source: usize,
    /// The column of the vertex that it reaches.
    pub target: usize,
    /// The column of the weight, if there is one and it was asked for.
    pub weight: Option<usize>,
    /// The column that says of each edge whether it is `Directed` or `Undirected`, as Gephi's `Type` does.
    pub direction: Option<usize>,
    pub(super) ids: IdKind,
    /// How many fields a row may have. Empty ones at its end count towards the least only under a header, and never
    /// towards the most.
    pub(super) widths: RangeInclusive<usize>,
    /// The number of fields in the first row, empty ones too.
    pub(super) usual_width: usize,
}

impl EdgeLayout {
    /// Whether the caller or the format said which columns to read, so that rows may have any number of fields.
    pub fn is_stated(&self) -> bool {
        *self.widths.end() == usize::MAX
    }

    /// The name of a column in the header, if it has one.
    pub fn name_of(&self, column: usize) -> Option<&str> {
        Some(self.header.as_ref()?.get(column)?.as_str()).filter(|name| !name.is_empty())
    }
}
