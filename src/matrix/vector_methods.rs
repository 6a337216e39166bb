//! Building and reading a vector.

use crate::algebra::{Element, Function, IntoOperator, Scalar};
use crate::matrix::{Matrix, Vector};
use crate::storage::{Coordinates, Layout, Storage, Values};
use crate::{Result, burble};

impl<T> Vector<T> {
    /// The number of indices, with an entry or without.
    pub fn size(&self) -> u64 {
        self.stored.shape().0
    }

    /// As [`Matrix::resize`].
    pub fn resize(&mut self, size: u64) -> Result<()> {
        self.stored.resize((size, 1))
    }

    /// The matrix of one column, which shares this vector's data. Its transpose is the row.
    pub fn as_column(&self) -> Matrix<T> {
        Matrix::wrap(self.stored.clone())
    }
}

impl<T: Element> Vector<T> {
    /// A vector with no entries.
    pub fn new(size: u64) -> Result<Self> {
        Storage::empty((size, 1), Layout::ByColumn, T::TYPE).map(Self::wrap)
    }

    /// A vector with `value` at every index, which is stored once.
    pub fn full(size: u64, value: T) -> Result<Self> {
        Storage::full((size, 1), Layout::ByColumn, Values::Iso(Scalar::of(value))).map(Self::wrap)
    }

    /// A vector with an entry at every index.
    pub fn from_dense(values: Vec<T>) -> Result<Self> {
        Storage::from_dense((values.len() as u64, 1), Layout::ByColumn, values.into()).map(Self::wrap)
    }

    /// A vector from `(index, value)` pairs in any order. Two entries at one index are an error.
    pub fn from_pairs(size: u64, pairs: impl IntoIterator<Item = (u64, T)>) -> Result<Self> {
        Self::build(size, pairs, None)
    }

    /// As [`from_pairs`](Self::from_pairs), with entries at one index combined from left to right.
    pub fn from_pairs_with(
        size: u64,
        pairs: impl IntoIterator<Item = (u64, T)>,
        duplicates: impl IntoOperator<T, Output = T>,
    ) -> Result<Self> {
        Self::build(size, pairs, Some(duplicates.into_operator().function))
    }

    fn build(size: u64, pairs: impl IntoIterator<Item = (u64, T)>, duplicates: Option<Function>) -> Result<Self> {
        let _operation = burble::on_host("build");
        let entries = Coordinates::from_iter(pairs.into_iter().map(|(index, value)| (index, 0, value)));
        entries.build((size, 1), Layout::ByColumn, duplicates).map(Self::wrap)
    }

    /// The entry at an index, if there is one.
    pub fn get(&self, index: u64) -> Result<Option<T>> {
        self.entry(index, 0)
    }

    /// As [`Matrix::set`].
    pub fn set(&mut self, index: u64, value: T) -> Result<Option<T>> {
        self.put(index, 0, Some(value))
    }

    /// As [`Matrix::remove`].
    pub fn remove(&mut self, index: u64) -> Result<Option<T>> {
        self.put(index, 0, None)
    }

    /// The entries as `(index, value)`, in ascending order.
    pub fn iter(&self) -> Result<impl Iterator<Item = (u64, T)> + '_> {
        Ok(self.triples()?.map(|(index, _, value)| (index, value)))
    }
}
