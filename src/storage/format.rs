//! The formats and layouts that a matrix can have.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::Error;

/// How a matrix keeps its entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Only rows (or columns) that are in use take memory.
    Hypersparse,
    /// Compressed rows (or columns).
    Sparse,
    /// A dense array of values, and one that says which of them are entries.
    Bitmap,
    /// A dense array in which every place is an entry.
    Full,
}

/// Whether the entries of a row, or those of a column, lie together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// As in CSR, and in C arrays.
    ByRow,
    /// As in CSC, and in Fortran arrays.
    ByColumn,
}

impl Format {
    /// Every format, from the sparsest.
    pub const ALL: [Self; 4] = [Self::Hypersparse, Self::Sparse, Self::Bitmap, Self::Full];
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Hypersparse => "hypersparse",
            Self::Sparse => "sparse",
            Self::Bitmap => "bitmap",
            Self::Full => "full",
        })
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Error::choose("format", name, Self::ALL)
    }
}

impl Layout {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::ByRow => Self::ByColumn,
            Self::ByColumn => Self::ByRow,
        }
    }

    /// Turns (row, column) into (major, minor), and back.
    #[inline]
    pub(crate) fn order<X>(self, first: X, second: X) -> (X, X) {
        match self {
            Self::ByRow => (first, second),
            Self::ByColumn => (second, first),
        }
    }

    /// Of something for the rows and something for the columns, the one that goes with this layout's vectors.
    #[inline]
    pub(crate) fn major<X>(self, for_rows: X, for_cols: X) -> X {
        match self {
            Self::ByRow => for_rows,
            Self::ByColumn => for_cols,
        }
    }
}

impl Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.major("by row", "by column"))
    }
}
