//! The result of reducing the rows or columns of a matrix.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use super::{Array, Axis, NO_SLOT};
use crate::algebra::Element;
use crate::{Error, Result};

/// An immutable vector of `T`, in which an index either has an entry or has none.
#[derive(Clone)]
pub struct Vector<T> {
    axis: Axis,
    /// For each slot of the axis, its value and whether that is an entry.
    values: Array,
    present: Array,
    element: PhantomData<T>,
}

impl<T: Element> Vector<T> {
    pub(crate) fn new(axis: Axis, (values, present): (Array, Array)) -> Self {
        Self { axis, values, present, element: PhantomData }
    }

    /// The number of indices, with an entry or without.
    pub fn size(&self) -> u64 {
        self.axis.len
    }

    /// The entry at an index, if there is one.
    pub fn get(&self, index: u64) -> Result<Option<T>> {
        if index >= self.size() {
            return Err(Error::OutOfRange { row: index, col: 0, rows: self.size(), cols: 1 });
        }
        let (slot, values, present) = (self.axis.slot(index), self.values.host::<T>()?, self.present.host::<bool>()?);
        Ok((slot != NO_SLOT && present[slot as usize]).then(|| values[slot as usize]))
    }

    /// The entries as `(index, value)`, in ascending order.
    pub fn iter(&self) -> Result<impl Iterator<Item = (u64, T)> + '_> {
        let (values, present) = (self.values.host::<T>()?, self.present.host::<bool>()?);
        Ok((0..values.len()).filter(|&slot| present[slot]).map(|slot| (self.axis.index(slot), values[slot])))
    }
}

impl<T: Element> Debug for Vector<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Vector<{}>({})", T::TYPE, self.size())
    }
}
