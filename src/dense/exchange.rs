//! Conversion from and to full matrices, and ndarray.

use super::Dense;
use crate::algebra::Element;
use crate::error::ensure;
use crate::storage::{Storage, Values};
use crate::{Error, Layout, Matrix, Result};

/// The matrix must have every entry. If it is full, nothing is copied.
impl<T: Element> TryFrom<&Matrix<T>> for Dense<T> {
    type Error = Error;

    fn try_from(matrix: &Matrix<T>) -> Result<Self> {
        Ok(Self::wrap(matrix.to_format(crate::Format::Full)?.storage()?.view()?))
    }
}

/// The array must have two axes. If its items lie in order by row or by column, nothing is copied.
impl<T: Element> TryFrom<&Dense<T>> for Matrix<T> {
    type Error = Error;

    fn try_from(array: &Dense<T>) -> Result<Self> {
        ensure!(array.shape().len() == 2, "a matrix has two axes, and this array is {:?}", array.shape());
        let shape = (array.shape()[0] as u64, array.shape()[1] as u64);
        let is_whole = |own: &Dense<T>| {
            let values = own.values().ok()?;
            let is_whole =
                values.each().is_none_or(|each| own.view.frame.is_packed() && each.len() == own.view.frame.len());
            is_whole.then(|| values.clone())
        };
        let (layout, values) = match (is_whole(array), is_whole(&array.t())) {
            (Some(values), _) => (Layout::ByRow, values),
            (_, Some(values)) => (Layout::ByColumn, values),
            _ => (Layout::ByRow, Values::Each(array.to_vec()?.into())),
        };
        Storage::full(shape, layout, values).map(Self::wrap)
    }
}

/// The items are copied.
#[cfg(feature = "ndarray")]
impl<T: Element, D: ndarray::Dimension> TryFrom<ndarray::ArrayView<'_, T, D>> for Dense<T> {
    type Error = Error;

    fn try_from(array: ndarray::ArrayView<'_, T, D>) -> Result<Self> {
        Self::from_vec(array.shape(), array.as_slice().map_or_else(|| array.iter().copied().collect(), <[T]>::to_vec))
    }
}

/// The items are copied.
#[cfg(feature = "ndarray")]
impl<T: Element> TryFrom<&Dense<T>> for ndarray::ArrayD<T> {
    type Error = Error;

    fn try_from(array: &Dense<T>) -> Result<Self> {
        Self::from_shape_vec(array.shape(), array.to_vec()?).map_err(|cause| Error::Invalid(cause.to_string()))
    }
}
