//! An N-dimensional array of any type, as an operand or a target.

use std::sync::Arc;

use super::StridedLayout;
use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::storage::{Array, Layout, Storage, Values};

/// Stands for an array that a program will have when it runs.
#[derive(Clone)]
pub(crate) struct Slot {
    /// Identifies the program, by its address.
    pub(crate) program: Arc<()>,
    /// The array's number among the program's.
    pub(crate) index: usize,
    pub(crate) ty: Type,
}

/// The flat array that a view looks at.
#[derive(Clone)]
pub(crate) enum Data {
    Values(Values),
    Slot(Slot),
}

#[derive(Clone)]
pub(crate) struct View {
    pub(crate) data: Data,
    pub(crate) layout: StridedLayout,
}

impl View {
    pub(crate) fn new(values: Values, layout: StridedLayout) -> Self {
        Self { data: Data::Values(values), layout }
    }

    /// An array with no axes.
    pub(crate) fn scalar(value: Scalar) -> Self {
        Self::new(Values::Iso(value), StridedLayout::scalar(0))
    }

    /// An array with one value everywhere.
    pub(crate) fn constant(value: Scalar, shape: &[usize]) -> Self {
        Self::scalar(value).repeated(shape)
    }

    /// The rows and columns of a matrix that has every entry. Its core is dense, unless it has no entries.
    pub(crate) fn of_full_matrix(matrix: &Storage) -> Result<Self> {
        let vectors = StridedLayout::packed(&[matrix.major.len as usize, matrix.minor.len as usize])?;
        let layout = match matrix.layout {
            Layout::ByRow => vectors,
            Layout::ByColumn => vectors.permuted(&[1, 0]),
        };
        Ok(Self::new(matrix.core.values.clone(), layout))
    }

    /// Another view of the same data.
    pub(crate) fn with_layout(&self, layout: StridedLayout) -> Self {
        Self { data: self.data.clone(), layout }
    }

    /// The view whose axis `k` is this one's `order[k]`.
    pub(crate) fn permuted(&self, order: &[usize]) -> Self {
        self.with_layout(self.layout.permuted(order))
    }

    /// The view repeated to fill `shape`, if it [can be](StridedLayout::broadcast).
    pub(crate) fn broadcast(&self, shape: &[usize]) -> Option<Self> {
        Some(self.with_layout(self.layout.broadcast(shape)?))
    }

    /// The view broadcast to a shape that it is known to fit.
    pub(crate) fn repeated(&self, shape: &[usize]) -> Self {
        self.broadcast(shape).expect("the caller has checked the shape")
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    pub(crate) fn ty(&self) -> Type {
        match &self.data {
            Data::Values(values) => values.ty(),
            Data::Slot(slot) => slot.ty,
        }
    }

    /// The value of every item, if only one is stored.
    pub(crate) fn iso(&self) -> Option<Scalar> {
        match &self.data {
            Data::Values(values) => values.iso(),
            Data::Slot(_) => None,
        }
    }

    /// The flat values, given the arrays of the view's program.
    pub(crate) fn values(&self, arrays: &[Array]) -> Values {
        match &self.data {
            Data::Values(values) => values.clone(),
            Data::Slot(slot) => Values::Each(arrays[slot.index].clone()),
        }
    }
}
