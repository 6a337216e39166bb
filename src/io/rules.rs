//! What a caller can say about a text file that holds a graph or a table.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::Separator;
use crate::{Error, Result};

/// A text format for graphs. docs/formats.md describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GraphFormat {
    /// An edge on each line.
    EdgeList,
    /// The format of METIS, Chaco and KaHIP: a line of counts, and then the neighbours of each vertex in turn.
    Metis,
    /// The formats of the DIMACS challenges: a `p` line, and then `a` lines for arcs or `e` lines for edges.
    Dimacs,
    /// A vertex on each line, followed by its neighbours.
    AdjacencyList,
    /// A square table of weights, perhaps with names above and beside it.
    AdjacencyMatrix,
}

impl GraphFormat {
    const ALL: [Self; 5] = [Self::EdgeList, Self::Metis, Self::Dimacs, Self::AdjacencyList, Self::AdjacencyMatrix];
}

impl Display for GraphFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::EdgeList => "edges",
            Self::Metis => "metis",
            Self::Dimacs => "dimacs",
            Self::AdjacencyList => "adjlist",
            Self::AdjacencyMatrix => "matrix",
        })
    }
}

impl FromStr for GraphFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Error::choose("format", name, Self::ALL)
    }
}

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// By its place, counted from 0.
    Index(usize),
    /// By its name in the header, in any letter case.
    Name(String),
}

impl From<usize> for Column {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

/// The columns that make an edge. It converts from a pair or a triple of places or names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Columns {
    /// The vertex that the edge leaves, or the row of a matrix.
    pub source: Column,
    /// The vertex that it reaches, or the column of a matrix.
    pub target: Column,
    /// Its weight, if it has one.
    pub weight: Option<Column>,
}

impl<C: Into<Column>> From<(C, C)> for Columns {
    fn from((source, target): (C, C)) -> Self {
        Self { source: source.into(), target: target.into(), weight: None }
    }
}

impl<C: Into<Column>> From<(C, C, C)> for Columns {
    fn from((source, target, weight): (C, C, C)) -> Self {
        Self { weight: Some(weight.into()), ..(source, target).into() }
    }
}

/// Parses two or three columns with commas between them, each a name or a number counted from 1.
impl FromStr for Columns {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self> {
        let column = |word: &str| match word.trim().parse::<usize>() {
            Ok(number) => number.checked_sub(1).map(Column::Index),
            Err(_) if word.trim().is_empty() => None,
            Err(_) => Some(word.trim().into()),
        };
        let columns: Option<Vec<Column>> = list.split(',').map(column).collect();
        match columns.as_deref() {
            Some([source, target]) => Ok((source.clone(), target.clone()).into()),
            Some([source, target, weight]) => Ok((source.clone(), target.clone(), weight.clone()).into()),
            _ => Err(Error::Invalid("give two or three names, or numbers from 1 up, as in from,to or 2,3,5".into())),
        }
    }
}

/// Settings for reading a text file that holds a graph or a table. Whatever is not set here is taken from the file, and
/// if the file leaves it open, reading fails with [`Error::Ambiguous`].
///
/// ```
/// let rules = maskmul::io::EdgeRules::default().columns(("user", "item", "rating")).bipartite(true);
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EdgeRules {
    /// The format, whatever the file's name. A Matrix Market or NumPy file is always read as that.
    pub format: Option<GraphFormat>,
    /// What separates the fields.
    pub separator: Option<Separator>,
    /// Whether a row of column names comes before the edges.
    pub header: Option<bool>,
    /// The columns to read. The others are then not looked at, and may differ in number from row to row.
    pub columns: Option<Columns>,
    /// Whether vertices are text labels even where they look like numbers, or begin like a comment.
    pub labels: bool,
    /// Whether every vertex must be a whole number, as the indices of a matrix without names are. Then `007` is 7, and
    /// `labels` does not count.
    pub indices: bool,
    /// Whether sources and targets are different vertices even where their ids are the same.
    pub bipartite: bool,
}

impl EdgeRules {
    /// Sets [`format`](Self#structfield.format).
    #[must_use]
    pub fn format(self, format: GraphFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Sets [`separator`](Self#structfield.separator).
    #[must_use]
    pub fn separator(self, separator: Separator) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Sets [`header`](Self#structfield.header).
    #[must_use]
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// Sets [`columns`](Self#structfield.columns).
    #[must_use]
    pub fn columns(self, columns: impl Into<Columns>) -> Self {
        Self { columns: Some(columns.into()), ..self }
    }

    /// Sets [`labels`](Self#structfield.labels).
    #[must_use]
    pub fn labels(self, labels: bool) -> Self {
        Self { labels, ..self }
    }

    /// Sets [`indices`](Self#structfield.indices).
    #[must_use]
    pub fn indices(self, indices: bool) -> Self {
        Self { indices, ..self }
    }

    /// Sets [`bipartite`](Self#structfield.bipartite).
    #[must_use]
    pub fn bipartite(self, bipartite: bool) -> Self {
        Self { bipartite, ..self }
    }
}

/// Whether an edge's weight is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weights {
    /// It is read if the file has weights, and then every edge must have one.
    #[default]
    Read,
    /// As `Read`, but in a list with no weights each line weighs 1, so that PageRank counts the repeats of an edge.
    ReadOrCounted,
    /// Only the two vertices are read.
    Ignored,
}

/// What the caller of a reader asks for.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) rules: &'a EdgeRules,
    pub(super) wants_weights: bool,
}
