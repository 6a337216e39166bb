//! Lists of rows or columns.

use std::ops::{Range, RangeFull};
use std::sync::Arc;

use crate::algebra::Integer;
use crate::error::ensure;
use crate::matrix::Vector;
use crate::storage::Stored;
use crate::{Error, Result};

/// Some rows or columns, in order: `..` for all, a range, a list, or a full [`Vector`] of integers.
///
/// Ranges and lists are of `u64`. A list of `usize` is taken by reference, as in `a.extract(&rows, ..)`, or collected
/// from an iterator. That keeps an untyped literal such as `[1 << 40]` a `u64`.
#[derive(Clone)]
pub struct Indices(pub(crate) IndexKind);

#[derive(Clone)]
pub(crate) enum IndexKind {
    All,
    Range(Range<u64>),
    List { indices: Arc<[u64]>, max: Option<u64> },
    Vector(Box<Stored>),
}

/// The rows and the columns that an extraction reads or an assignment writes.
#[derive(Clone)]
pub(crate) struct Submatrix {
    pub(crate) rows: Indices,
    pub(crate) cols: Indices,
}

impl From<RangeFull> for Indices {
    fn from(_: RangeFull) -> Self {
        Self(IndexKind::All)
    }
}

impl From<Range<u64>> for Indices {
    fn from(range: Range<u64>) -> Self {
        Self(IndexKind::Range(range))
    }
}

impl From<&[u64]> for Indices {
    fn from(list: &[u64]) -> Self {
        Self(IndexKind::List { indices: list.into(), max: list.iter().copied().max() })
    }
}

impl From<Vec<u64>> for Indices {
    fn from(list: Vec<u64>) -> Self {
        list[..].into()
    }
}

impl<const N: usize> From<[u64; N]> for Indices {
    fn from(list: [u64; N]) -> Self {
        list[..].into()
    }
}

impl<List: AsRef<[usize]>> From<&List> for Indices {
    fn from(list: &List) -> Self {
        list.as_ref().iter().copied().collect()
    }
}

impl FromIterator<usize> for Indices {
    fn from_iter<List: IntoIterator<Item = usize>>(list: List) -> Self {
        let indices: Arc<[u64]> = list.into_iter().map(|index| index as u64).collect();
        Self(IndexKind::List { max: indices.iter().copied().max(), indices })
    }
}

impl<T: Integer> From<&Vector<T>> for Indices {
    fn from(vector: &Vector<T>) -> Self {
        Self(IndexKind::Vector(Box::new(vector.stored.clone())))
    }
}

impl Indices {
    /// The indices as a range, if they are known to be one. They must have been checked.
    pub(crate) fn as_range(&self, dimension: u64) -> Option<Range<u64>> {
        match &self.0 {
            IndexKind::All => Some(0..dimension),
            IndexKind::Range(range) => Some(range.clone()),
            IndexKind::List { indices, .. } if indices.len() == 1 => Some(indices[0]..indices[0] + 1),
            IndexKind::List { .. } | IndexKind::Vector(_) => None,
        }
    }

    /// How many indices there are. It checks them against the dimension, all but the values of a vector.
    pub(crate) fn len(&self, dimension: u64) -> Result<u64> {
        match &self.0 {
            IndexKind::All => Ok(dimension),
            IndexKind::Range(Range { start, end }) => {
                let is_within = start <= end && *end <= dimension;
                ensure!(is_within, Dimension, "the range {start}..{end} is not within 0..{dimension}");
                Ok(end - start)
            }
            IndexKind::List { indices, max } => {
                if let Some(max) = *max {
                    check_index(max.into(), dimension)?;
                }
                Ok(indices.len() as u64)
            }
            IndexKind::Vector(stored) => {
                let (size, _) = stored.shape();
                let nnz = stored.nnz() as u64;
                ensure!(nnz == size, Dimension, "a vector of indices needs all {size} entries, and this one has {nnz}");
                Ok(size)
            }
        }
    }

    /// The most times that one index can occur.
    fn max_repeats(&self) -> u64 {
        match &self.0 {
            IndexKind::All | IndexKind::Range(_) => 1,
            IndexKind::List { indices, .. } => indices.len().max(1) as u64,
            IndexKind::Vector(stored) => stored.nnz().max(1) as u64,
        }
    }
}

impl Submatrix {
    pub(crate) fn new(rows: impl Into<Indices>, cols: impl Into<Indices>) -> Self {
        Self { rows: rows.into(), cols: cols.into() }
    }

    /// Its shape within a matrix of `shape`, against which it is checked.
    pub(crate) fn shape(&self, (rows, cols): (u64, u64)) -> Result<(u64, u64)> {
        Ok((self.rows.len(rows)?, self.cols.len(cols)?))
    }

    /// The most copies of one entry that it can hold.
    pub(crate) fn max_copies(&self) -> u64 {
        self.rows.max_repeats().saturating_mul(self.cols.max_repeats())
    }
}

pub(crate) fn check_index(index: i128, dimension: u64) -> Result<()> {
    if (0..i128::from(dimension)).contains(&index) { Ok(()) } else { Err(Error::IndexOutOfRange { index, dimension }) }
}
