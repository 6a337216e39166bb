//! Conversion from and to full matrices.

use super::Dense;
use crate::algebra::Element;
use crate::kernel::View;
use crate::storage::{Storage, Values};
use crate::{Error, Format, Layout, Matrix, Result};

/// The matrix must have every entry. If it is full, nothing is copied.
impl<T: Element> TryFrom<&Matrix<T>> for Dense<T> {
    type Error = Error;

    fn try_from(matrix: &Matrix<T>) -> Result<Self> {
        let full = matrix.to_format(Format::Full)?;
        View::of_full_matrix(full.storage()?).map(Self::wrap)
    }
}

/// The array must have two axes. If its items lie in order by row or by column, nothing is copied.
impl<T: Element> TryFrom<&Dense<T>> for Matrix<T> {
    type Error = Error;

    fn try_from(array: &Dense<T>) -> Result<Self> {
        let [rows, cols] = *array.shape() else {
            return Err(Error::Dimension(format!("a matrix has two axes, and this array is {:?}", array.shape())));
        };
        let (layout, values) = if array.is_all_of_its_storage()? {
            (Layout::ByRow, array.values()?.clone())
        } else if array.t().is_all_of_its_storage()? {
            (Layout::ByColumn, array.values()?.clone())
        } else {
            (Layout::ByRow, Values::Each(array.to_vec()?.into()))
        };
        Storage::full((rows as u64, cols as u64), layout, values).map(Self::wrap)
    }
}

impl<T> Dense<T> {
    /// Whether the stored values are this array's items, in order, and no others.
    fn is_all_of_its_storage(&self) -> Result<bool> {
        let layout = &self.view.layout;
        Ok(match self.values()? {
            Values::Iso(_) => true,
            Values::Each(values) => layout.is_packed() && values.len() == layout.len(),
        })
    }
}
