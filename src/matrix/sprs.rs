//! Conversion from and to sprs.

use ::sprs::{CsMat, CsMatI, SpIndex};

use crate::algebra::Element;
use crate::matrix::Matrix;
use crate::storage::{Format, Layout};
use crate::{Error, Result, host};

impl<T: Element, Index: SpIndex, Offset: SpIndex> TryFrom<&CsMatI<T, Index, Offset>> for Matrix<T> {
    type Error = Error;

    fn try_from(matrix: &CsMatI<T, Index, Offset>) -> Result<Self> {
        let layout = if matrix.is_csr() { Layout::ByRow } else { Layout::ByColumn };
        let offsets: Vec<usize> = matrix.proper_indptr().iter().map(|offset| offset.index()).collect();
        let indices: Vec<usize> = matrix.indices().iter().map(|index| index.index()).collect();
        let shape = (matrix.rows() as u64, matrix.cols() as u64);
        Self::from_compressed(shape, layout, &offsets, &indices, matrix.data().to_vec())
    }
}

impl<T: Element> TryFrom<&Matrix<T>> for CsMat<T> {
    type Error = Error;

    fn try_from(matrix: &Matrix<T>) -> Result<Self> {
        let sparse = matrix.to_format(Format::Sparse)?;
        let layout = sparse.layout();
        let vectors = sparse.storage()?.core.vectors;
        let mut offsets = host::zeroed::<usize>(vectors + 1)?;
        let mut indices = Vec::new();
        let mut values = Vec::new();
        for (row, col, value) in sparse.iter()? {
            let (vector, index) = layout.order(row, col);
            offsets[vector as usize + 1] += 1;
            indices.push(index as usize);
            values.push(value);
        }
        for vector in 0..vectors {
            offsets[vector + 1] += offsets[vector];
        }
        let (rows, cols) = matrix.shape();
        let shape = (rows as usize, cols as usize);
        let converted = match layout {
            Layout::ByRow => Self::try_new(shape, offsets, indices, values),
            Layout::ByColumn => Self::try_new_csc(shape, offsets, indices, values),
        };
        converted.map_err(|(.., cause)| Error::Malformed(format!("sprs refused the matrix: {cause}")))
    }
}
