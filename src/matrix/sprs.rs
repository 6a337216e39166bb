//! Conversion from and to sprs.

use std::borrow::Cow;

use ::sprs::errors::StructureError;
use ::sprs::{CsMat, CsMatI, CsMatViewI, SpIndex};

use crate::algebra::Element;
use crate::matrix::{CompressedParts, IndexInteger, Matrix};
use crate::storage::Layout;
use crate::{Error, Result};

/// The arrays are copied.
impl<T: Element, Index: SpIndex, Offset: SpIndex> TryFrom<&CsMatI<T, Index, Offset>> for Matrix<T> {
    type Error = Error;

    fn try_from(matrix: &CsMatI<T, Index, Offset>) -> Result<Self> {
        let offsets: Vec<usize> = matrix.proper_indptr().iter().map(|offset| offset.index()).collect();
        let indices: Vec<usize> = matrix.indices().iter().map(|index| index.index()).collect();
        let (shape, layout) = shape_and_layout(matrix);
        Self::from_compressed(shape, layout, &offsets, &indices, matrix.data().to_vec())
    }
}

/// The arrays are taken over as those of [`CompressedParts`] are.
impl<T: Element, Index, Offset> TryFrom<CsMatI<T, Index, Offset>> for Matrix<T>
where
    Index: SpIndex + IndexInteger,
    Offset: SpIndex + IndexInteger,
{
    type Error = Error;

    fn try_from(matrix: CsMatI<T, Index, Offset>) -> Result<Self> {
        if !matrix.indptr().is_proper() {
            return Self::try_from(&matrix);
        }
        let (shape, layout) = shape_and_layout(&matrix);
        let (offsets, indices, values) = matrix.into_raw_storage();
        CompressedParts { shape, layout, offsets: offsets.into(), indices: indices.into(), values: values.into() }
            .try_into()
    }
}

/// The arrays are copied.
impl<T: Element> TryFrom<&Matrix<T>> for CsMat<T> {
    type Error = Error;

    fn try_from(matrix: &Matrix<T>) -> Result<Self> {
        Self::try_from(matrix.clone())
    }
}

/// The arrays are moved as by [`Matrix::into_compressed`].
impl<T: Element, Index, Offset> TryFrom<Matrix<T>> for CsMatI<T, Index, Offset>
where
    Index: SpIndex + IndexInteger,
    Offset: SpIndex + IndexInteger,
{
    type Error = Error;

    fn try_from(matrix: Matrix<T>) -> Result<Self> {
        let CompressedParts { shape: (rows, cols), layout, offsets, indices, values } = matrix.into_compressed()?;
        let new = layout.major(Self::try_new as fn(_, _, _, _) -> _, Self::try_new_csc);
        let shape = (rows as usize, cols as usize);
        new(shape, offsets.into_owned(), indices.into_owned(), values.into_owned())
            .map_err(|(.., cause)| refusal(cause))
    }
}

/// Nothing is copied. So the matrix must be sparse and not iso, and the types of 32 bits.
impl<'a, T: Element, Index, Offset> TryFrom<&'a Matrix<T>> for CsMatViewI<'a, T, Index, Offset>
where
    Index: SpIndex + IndexInteger,
    Offset: SpIndex + IndexInteger,
{
    type Error = Error;

    fn try_from(matrix: &'a Matrix<T>) -> Result<Self> {
        let CompressedParts { shape: (rows, cols), layout, offsets, indices, values } = matrix.to_compressed()?;
        let (Cow::Borrowed(offsets), Cow::Borrowed(indices), Cow::Borrowed(values)) = (offsets, indices, values) else {
            return Err(Error::Invalid(format!(
                "a view needs a sparse matrix that is not iso, and offsets and indices of 32 bits, but this is {matrix:?}; \
                 convert it to a `CsMatI` instead"
            )));
        };
        let new = layout.major(Self::try_new as fn(_, _, _, _) -> _, Self::try_new_csc);
        new((rows as usize, cols as usize), offsets, indices, values).map_err(|(.., cause)| refusal(cause))
    }
}

fn shape_and_layout<T, Index: SpIndex, Offset: SpIndex>(matrix: &CsMatI<T, Index, Offset>) -> ((u64, u64), Layout) {
    let layout = if matrix.is_csr() { Layout::ByRow } else { Layout::ByColumn };
    ((matrix.rows() as u64, matrix.cols() as u64), layout)
}

fn refusal(cause: StructureError) -> Error {
    Error::Malformed(format!("sprs refused the matrix: {cause}"))
}
