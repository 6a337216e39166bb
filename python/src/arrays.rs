//! NumPy arrays in and out, with no copy.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use maskmul::algebra::{Element, Type};
use maskmul::{AnyMatrix, CompressedParts, IndexInteger, Layout, Matrix, with_type};
use numpy::{PyArray1, PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::engine::without_gil;

/// A contiguous, aligned NumPy array in this machine's byte order, which is kept alive while the engine reads it.
pub(crate) struct Array {
    pub(crate) ty: Type,
    pub(crate) address: usize,
    len: usize,
    _owner: Py<PyUntypedArray>,
}

impl<'py> FromPyObject<'_, 'py> for Array {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = object.cast::<PyUntypedArray>()?;
        let ty = type_of(&array.dtype())?;
        if !array.is_contiguous() || !array.is_aligned() {
            return Err(PyValueError::new_err("an array must be contiguous and aligned"));
        }
        // SAFETY: the pointer is that of a live array.
        let address =
            unsafe { (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data }.expose_provenance();
        Ok(Self { ty, address, len: array.len(), _owner: array.to_owned().unbind() })
    }
}

/// An array's items, as the engine borrows them.
pub(crate) struct Items<T>(Array, PhantomData<T>);

impl<T: bytemuck::Pod> AsRef<[T]> for Items<T> {
    fn as_ref(&self) -> &[T] {
        let Array { address, len, .. } = self.0;
        if len == 0 {
            return &[];
        }
        // SAFETY: `Array::items` has checked the size of the items, any bits are a `T`, and the array is alive, contiguous
        // and aligned. As for NumPy's own functions, no other thread may change an array while a call reads it.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), len) }
    }
}

impl Array {
    pub(crate) fn items<T: Element + bytemuck::Pod>(self) -> Items<T> {
        let is_bool_as_byte = (self.ty, T::TYPE) == (Type::Bool, Type::U8);
        assert!(self.ty == T::TYPE || is_bool_as_byte, "an array of {} was read as {}", self.ty, T::TYPE);
        Items(self, PhantomData)
    }

    /// A copy of an array of `bool`, whose bytes NumPy allows to be other than 0 and 1.
    pub(crate) fn truths(self) -> Vec<bool> {
        self.items::<u8>().as_ref().iter().map(|&byte| byte != 0).collect()
    }
}

/// Runs an expression with `$items` as the items of an [`Array`], and `$T` as their type.
macro_rules! with_items {
    ($array:expr, $items:ident: $T:ident => $body:expr) => {{
        let array: $crate::arrays::Array = $array;
        maskmul::with_type!(array.ty, $T in [I8 I16 I32 I64 U8 U16 U32 U64 F32 F64 C32 C64] => {
            let $items = array.items::<$T>();
            $body
        }, else {
            #[allow(dead_code)]
            type $T = bool;
            let $items = array.truths();
            $body
        })
    }};
}
pub(crate) use with_items;

pub(crate) fn type_of(dtype: &Bound<'_, PyArrayDescr>) -> PyResult<Type> {
    let ty = match (dtype.kind(), dtype.itemsize()) {
        _ if dtype.is_native_byteorder() == Some(false) => None,
        (b'b', 1) => Some(Type::Bool),
        (b'i', size) => [Type::I8, Type::I16, Type::I32, Type::I64].into_iter().find(|ty| ty.size() == size),
        (b'u', size) => [Type::U8, Type::U16, Type::U32, Type::U64].into_iter().find(|ty| ty.size() == size),
        (b'f', size) => [Type::F32, Type::F64].into_iter().find(|ty| ty.size() == size),
        (b'c', size) => [Type::C32, Type::C64].into_iter().find(|ty| ty.size() == size),
        _ => None,
    };
    let choices = "use bool, an integer type, float32, float64, complex64 or complex128";
    ty.ok_or_else(|| PyTypeError::new_err(format!("a matrix cannot hold {dtype}; {choices}")))
}

pub(crate) fn dtype_of(py: Python<'_>, ty: Type) -> Bound<'_, PyArrayDescr> {
    with_type!(ty, T => numpy::dtype::<T>(py))
}

pub(crate) fn to_numpy<T: numpy::Element>(py: Python<'_>, items: Vec<T>) -> Py<PyAny> {
    PyArray1::from_vec(py, items).into_any().unbind()
}

/// A matrix as the Python modules pass it: its shape, whether it is by column, and its arrays.
pub(crate) struct Parts((u64, u64), bool, Option<Pattern>, Array);

/// A derived conversion would hide the message of an array's error behind its own.
impl<'py> FromPyObject<'_, 'py> for Parts {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (shape, by_column, pattern, values) = object.extract()?;
        Ok(Self(shape, by_column, pattern, values))
    }
}

/// The offsets and the indices of a sparse matrix. Both are `int32`, or both `int64`.
#[derive(FromPyObject)]
struct Pattern(Array, Array);

impl Parts {
    /// If `other` has the same arrays, `matrix`, which was made from `other`, or its transpose, whichever this is.
    pub(crate) fn as_view_of(&self, other: &Identity, matrix: &AnyMatrix) -> Option<AnyMatrix> {
        let own = self.identity();
        if own.addresses != other.addresses || own.ty != other.ty || own.vectors != other.vectors {
            return None;
        }
        Some(if own.by_column == other.by_column { matrix.clone() } else { matrix.t() })
    }

    pub(crate) fn identity(&self) -> Identity {
        let Self((rows, cols), by_column, pattern, values) = self;
        let pattern = pattern.as_ref().map(|Pattern(offsets, indices)| (offsets.address, indices.address, indices.ty));
        let vectors = if *by_column { (*cols, *rows) } else { (*rows, *cols) };
        Identity { addresses: (pattern, values.address, values.len), ty: values.ty, vectors, by_column: *by_column }
    }

    /// The matrix, which borrows the arrays where it can.
    pub(crate) fn into_matrix(self) -> maskmul::Result<AnyMatrix> {
        let Self(shape, by_column, pattern, values) = self;
        let layout = if by_column { Layout::ByColumn } else { Layout::ByRow };
        with_items!(values, values: T => Ok(match pattern {
            None => Matrix::<T>::from_lent_dense(shape, layout, values)?,
            Some(Pattern(offsets, indices)) if indices.ty == Type::I32 => {
                Matrix::from_lent(shape, layout, offsets.items::<i32>(), indices.items::<i32>(), values)?
            }
            Some(Pattern(offsets, indices)) => {
                Matrix::from_lent(shape, layout, offsets.items::<i64>(), indices.items::<i64>(), values)?
            }
        }
        .into()))
    }
}

/// Where the arrays of some [`Parts`] are, and how they are read.
pub(crate) struct Identity {
    addresses: (Option<(usize, usize, Type)>, usize, usize),
    ty: Type,
    /// The number of vectors, and their width.
    vectors: (u64, u64),
    by_column: bool,
}

/// Whether a matrix is by column, and its offsets, indices and values.
pub(crate) type Compressed = (bool, Py<PyAny>, Py<PyAny>, Py<PyAny>);

/// The arrays of CSR or CSC, as the matrix is stored. Indices have 32 bits if they can.
pub(crate) fn into_compressed(py: Python<'_>, matrix: AnyMatrix) -> PyResult<Compressed> {
    fn arrays<T, Index>(py: Python<'_>, matrix: AnyMatrix) -> PyResult<Compressed>
    where
        T: Element + numpy::Element,
        Index: IndexInteger + numpy::Element,
    {
        let parts: CompressedParts<T, Index> = without_gil(py, || typed::<T>(matrix)?.into_compressed())?;
        let CompressedParts { layout, offsets, indices, values, .. } = parts;
        let offsets = to_numpy(py, offsets.into_owned());
        Ok((layout == Layout::ByColumn, offsets, to_numpy(py, indices.into_owned()), to_numpy(py, values.into_owned())))
    }
    let (rows, cols) = matrix.shape();
    let is_narrow = i32::try_from(rows.max(cols).max(matrix.entries())).is_ok();
    with_type!(matrix.element_type(), T => if is_narrow { arrays::<T, i32>(py, matrix) } else { arrays::<T, i64>(py, matrix) })
}

/// The value at every position, row after row. `absent` has one item, of the matrix's type.
pub(crate) fn into_dense(py: Python<'_>, matrix: AnyMatrix, absent: Array) -> PyResult<Py<PyAny>> {
    with_items!(absent, absent: T => {
        let absent: T = first(absent);
        Ok(to_numpy(py, without_gil(py, || typed::<T>(matrix)?.into_dense(absent))?))
    })
}

/// The item of an array that stands for a scalar.
pub(crate) fn first<T: Copy>(items: impl AsRef<[T]>) -> T {
    items.as_ref()[0]
}

/// It takes the matrix, so that the result shares its arrays with nothing, and can give them up.
pub(crate) fn typed<T: Element>(matrix: AnyMatrix) -> maskmul::Result<Matrix<T>> {
    matrix.cast()
}
