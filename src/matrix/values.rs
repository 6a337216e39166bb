//! The values of every position, as a `Vec` or a slice.

use crate::algebra::{Element, Scalar};
use crate::matrix::{Matrix, Tensor, Vector};
use crate::storage::{Array, Layout, Storage, Values};
use crate::{Result, burble, host};

impl<T: Element, const AXES: usize> Tensor<T, AXES> {
    /// The values in the order of the layout, with no copy, if this is full and not iso.
    pub fn as_slice(&self) -> Result<Option<&[T]>> {
        full_values(self.storage()?).map(Array::elements).transpose()
    }

    fn into_values(self, layout: Layout, absent: T) -> Result<Vec<T>> {
        let _operation = burble::on_host("export");
        let storage = self.storage()?.clone();
        drop(self);
        let storage = storage.padded(Scalar::of(absent))?.to_layout(layout)?;
        let values = every_value(&storage, Scalar::of(absent))?;
        drop(storage);
        values.into_elements()
    }
}

impl<T: Element> Matrix<T> {
    /// The value at every position, row after row, with `absent` where there is no entry. For column after column,
    /// call it on the transpose.
    pub fn to_dense(&self, absent: T) -> Result<Vec<T>> {
        self.clone().into_dense(absent)
    }

    /// As [`to_dense`](Self::to_dense). The values of a matrix that is full and by row are moved and not copied, if no
    /// other matrix shares them and they were allocated as a `Vec<T>` is. That holds for those that came from a `Vec`,
    /// for `f64`, `i64` and `u64`, and for most results of 32 bits. [`as_slice`](Tensor::as_slice) never copies.
    pub fn into_dense(self, absent: T) -> Result<Vec<T>> {
        let (rows, cols) = self.shape();
        host::ensure_room(u128::from(rows) * u128::from(cols) * size_of::<T>() as u128)?;
        self.into_values(Layout::ByRow, absent)
    }
}

impl<T: Element> Vector<T> {
    /// The value at every index, with `absent` where there is no entry.
    pub fn to_dense(&self, absent: T) -> Result<Vec<T>> {
        self.clone().into_dense(absent)
    }

    /// As [`Matrix::into_dense`].
    pub fn into_dense(self, absent: T) -> Result<Vec<T>> {
        self.into_values(Layout::ByColumn, absent)
    }
}

fn full_values(storage: &Storage) -> Option<&Array> {
    storage.core.values.each().filter(|_| storage.is_dense() && storage.is_complete())
}

/// The value at each position, in the order of the layout.
fn every_value(storage: &Storage, absent: Scalar) -> Result<Array> {
    if let Some(values) = full_values(storage) {
        return Ok(values.clone());
    }
    let Storage { major, minor, core, .. } = storage;
    let positions = u128::from(major.len) * u128::from(minor.len);
    host::ensure_room(positions * absent.ty.size() as u128)?;
    if let Values::Iso(value) = core.values
        && storage.is_complete()
    {
        return Array::filled(value, positions as usize);
    }
    let mut array = Array::filled(absent, positions as usize)?;
    let values = core.values.host()?;
    let size = absent.ty.size();
    let out = array.bytes_mut()?;
    host::with_same_size_type!(size, Item => {
        let out = host::typed_mut::<Item>(out);
        let items = host::typed::<Item>(values.bytes);
        storage.positions()?.for_each(|(row, col, place)| {
            let (vector, index) = storage.layout.order(row, col);
            out[(vector * minor.len + index) as usize] = items[place * values.step()];
        });
    });
    Ok(array)
}
