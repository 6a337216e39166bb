//! Lists of rows or columns.

use std::ops::{Range, RangeFull};
use std::sync::Arc;

use crate::algebra::Integer;
use crate::error::ensure;
use crate::matrix::Vector;
use crate::storage::Stored;
use crate::{Error, Result};

/// Some rows or columns, in order: `..` for all, a range, a list, or a full [`Vector`] of integers.
#[derive(Clone)]
pub struct Indices(pub(super) Kind);

#[derive(Clone)]
pub(super) enum Kind {
    All,
    Range(Range<u64>),
    /// With its highest.
    List(Arc<[u64]>, Option<u64>),
    Vector(Box<Stored>),
}

impl Kind {
    fn of(list: Arc<[u64]>) -> Self {
        let highest = list.iter().copied().max();
        Self::List(list, highest)
    }
}

macro_rules! conversions {
    ($({$($generics:tt)*} $from:ty => |$value:pat_param| $kind:expr;)*) => {$(
        impl<$($generics)*> From<$from> for Indices {
            fn from($value: $from) -> Self {
                Self($kind)
            }
        }
    )*};
}

conversions! {
    {} RangeFull => |_| Kind::All;
    {} Range<u64> => |range| Kind::Range(range);
    {} Vec<u64> => |list| Kind::of(list.into());
    {} &[u64] => |list| Kind::of(list.into());
    {const N: usize} [u64; N] => |list| Kind::of(list.into());
    {T: Integer} &Vector<T> => |vector| Kind::Vector(Box::new(vector.stored.clone()));
}

impl Indices {
    /// The shape of a region of a matrix. It checks all but the values of a vector.
    pub(super) fn shape([rows, cols]: &[Self; 2], shape: (u64, u64)) -> Result<(u64, u64)> {
        Ok((rows.len(shape.0)?, cols.len(shape.1)?))
    }

    /// The indices must have been checked.
    pub(super) fn range(&self, dimension: u64) -> Option<Range<u64>> {
        match &self.0 {
            Kind::All => Some(0..dimension),
            Kind::Range(range) => Some(range.clone()),
            Kind::List(list, _) if list.len() == 1 => Some(list[0]..list[0] + 1),
            Kind::List(..) | Kind::Vector(_) => None,
        }
    }

    pub(super) fn len(&self, dimension: u64) -> Result<u64> {
        Ok(match &self.0 {
            Kind::All => dimension,
            Kind::Range(Range { start, end }) => {
                ensure!(start <= end && *end <= dimension, "the range {start}..{end} is not within 0..{dimension}");
                end - start
            }
            Kind::List(list, highest) => check_index(*highest, dimension).map(|()| list.len() as u64)?,
            Kind::Vector(stored) => {
                let (size, entries) = (stored.base().shape().0, stored.nnz() as u64);
                ensure!(entries == size, "a vector of indices needs all {size} entries, and this one has {entries}");
                size
            }
        })
    }
}

pub(super) fn check_index(highest: Option<u64>, dimension: u64) -> Result<()> {
    match highest.filter(|&index| index >= dimension) {
        Some(index) => Err(Error::Invalid(format!("the index {} is not within 0..{dimension}", index as i64))),
        None => Ok(()),
    }
}
