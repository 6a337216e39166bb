//! Conversion from and to ndarray, for dense arrays and for full matrices and vectors.

use ::ndarray::{
    Array, Array1, Array2, ArrayD, ArrayView, ArrayView1, ArrayView2, ArrayViewD, Dimension, ShapeBuilder,
};

use super::Dense;
use crate::algebra::Element;
use crate::{Error, Format, Layout, Matrix, Result, Tensor, Vector, host};

/// The items are copied.
impl<T: Element, D: Dimension> TryFrom<ArrayView<'_, T, D>> for Dense<T> {
    type Error = Error;

    fn try_from(array: ArrayView<'_, T, D>) -> Result<Self> {
        let items = match array.as_slice() {
            Some(packed) => packed.to_vec(),
            None => array.iter().copied().collect(),
        };
        Self::from_vec(array.shape(), items)
    }
}

/// The array's storage is taken over, unless an axis runs backwards.
impl<T: Element, D: Dimension> TryFrom<Array<T, D>> for Dense<T> {
    type Error = Error;

    fn try_from(array: Array<T, D>) -> Result<Self> {
        let Ok(strides) = array.strides().iter().map(|&stride| usize::try_from(stride)).collect::<Result<Vec<_>, _>>()
        else {
            return Self::try_from(array.view());
        };
        let shape = array.shape().to_vec();
        let (items, first) = array.into_raw_vec_and_offset();
        let mut dense = Self::from_strided(&shape, &strides, items)?;
        dense.view.layout.offset = first.unwrap_or(0);
        Ok(dense)
    }
}

/// The items are copied.
impl<T: Element> TryFrom<&Dense<T>> for ArrayD<T> {
    type Error = Error;

    fn try_from(array: &Dense<T>) -> Result<Self> {
        Self::try_from(array.clone())
    }
}

/// The items are moved as by [`Dense::into_vec`].
impl<T: Element> TryFrom<Dense<T>> for ArrayD<T> {
    type Error = Error;

    fn try_from(array: Dense<T>) -> Result<Self> {
        let shape = array.shape().to_vec();
        Self::from_shape_vec(shape, array.into_vec()?).map_err(refusal)
    }
}

/// Nothing is copied, whatever the strides.
impl<'a, T: Element> TryFrom<&'a Dense<T>> for ArrayViewD<'a, T> {
    type Error = Error;

    fn try_from(array: &'a Dense<T>) -> Result<Self> {
        let layout = &array.view.layout;
        if layout.len() == 0 {
            return Self::from_shape(array.shape(), &[]).map_err(refusal);
        }
        let items = &array.storage()?[layout.offset..];
        Self::from_shape(array.shape().strides(&layout.strides[..]), items).map_err(refusal)
    }
}

/// The matrix is full. An array that is all of its storage, by row or by column, is taken over.
impl<T: Element> TryFrom<Array2<T>> for Matrix<T> {
    type Error = Error;

    fn try_from(array: Array2<T>) -> Result<Self> {
        Self::try_from(&Dense::try_from(array)?)
    }
}

/// The vector is full. An array that is all of its storage is taken over.
impl<T: Element> TryFrom<Array1<T>> for Vector<T> {
    type Error = Error;

    fn try_from(array: Array1<T>) -> Result<Self> {
        Self::from_dense(Dense::try_from(array)?.into_vec()?)
    }
}

/// The matrix must have every entry. Its values are moved as by [`Matrix::into_dense`], in either layout.
impl<T: Element> TryFrom<Matrix<T>> for Array2<T> {
    type Error = Error;

    fn try_from(matrix: Matrix<T>) -> Result<Self> {
        let (rows, cols) = matrix.shape();
        let layout = matrix.layout();
        let full = matrix.to_format(Format::Full)?;
        let by_row = if layout == Layout::ByRow { full.clone() } else { full.t() };
        drop((matrix, full));
        let shape = (rows as usize, cols as usize).set_f(layout == Layout::ByColumn);
        Self::from_shape_vec(shape, by_row.into_dense(T::zeroed())?).map_err(refusal)
    }
}

/// The vector must have every entry. Its values are moved as by [`Vector::into_dense`].
impl<T: Element> TryFrom<Vector<T>> for Array1<T> {
    type Error = Error;

    fn try_from(vector: Vector<T>) -> Result<Self> {
        let full = vector.to_format(Format::Full)?;
        drop(vector);
        Ok(full.into_dense(T::zeroed())?.into())
    }
}

/// The matrix must have the full format. Nothing is copied.
impl<'a, T: Element> TryFrom<&'a Matrix<T>> for ArrayView2<'a, T> {
    type Error = Error;

    fn try_from(matrix: &'a Matrix<T>) -> Result<Self> {
        let (rows, cols) = matrix.shape();
        let (items, step) = lent_values(matrix)?;
        let strides = matrix.layout().major((cols as usize * step, step), (step, rows as usize * step));
        Self::from_shape((rows as usize, cols as usize).strides(strides), items).map_err(refusal)
    }
}

/// The vector must have the full format. Nothing is copied.
impl<'a, T: Element> TryFrom<&'a Vector<T>> for ArrayView1<'a, T> {
    type Error = Error;

    fn try_from(vector: &'a Vector<T>) -> Result<Self> {
        let (items, step) = lent_values(vector)?;
        Self::from_shape((vector.size() as usize).strides(step), items).map_err(refusal)
    }
}

/// The values of a full matrix, and the distance from one to the next, which is zero if they are iso.
fn lent_values<T: Element, const AXES: usize>(tensor: &Tensor<T, AXES>) -> Result<(&[T], usize)> {
    let storage = tensor.storage()?;
    if !storage.is_complete() || !(storage.is_dense() || tensor.entries() == 0) {
        let advice = "call `to_format(Format::Full)` or `to_dense`";
        return Err(Error::Invalid(format!("a view needs the full format, and this is {tensor:?}; {advice}")));
    }
    let values = storage.core.values.host()?;
    Ok((T::slice_from_pod(host::typed(values.bytes)), values.step()))
}

fn refusal(cause: ::ndarray::ShapeError) -> Error {
    Error::Dimension(cause.to_string())
}
