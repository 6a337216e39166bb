//! Conversion from and to sprs.

use ::sprs::{CompressedStorage, CsMat, CsMatI, SpIndex};

use crate::algebra::Element;
use crate::matrix::Matrix;
use crate::storage::{Format, Layout};
use crate::{Error, Result};

impl<T: Element, Index: SpIndex, Offset: SpIndex> TryFrom<&CsMatI<T, Index, Offset>> for Matrix<T> {
    type Error = Error;

    fn try_from(matrix: &CsMatI<T, Index, Offset>) -> Result<Self> {
        let layout = if matrix.is_csr() { Layout::ByRow } else { Layout::ByColumn };
        let offsets: Vec<usize> = matrix.proper_indptr().iter().map(|offset| offset.index()).collect();
        let indices: Vec<usize> = matrix.indices().iter().map(|index| index.index()).collect();
        Self::from_compressed(
            (matrix.rows() as u64, matrix.cols() as u64),
            layout,
            &offsets,
            &indices,
            matrix.data().to_vec(),
        )
    }
}

impl<T: Element> TryFrom<&Matrix<T>> for CsMat<T> {
    type Error = Error;

    fn try_from(matrix: &Matrix<T>) -> Result<Self> {
        let (sparse, (rows, cols)) = (matrix.to_format(Format::Sparse)?, matrix.shape());
        let layout = sparse.layout();
        let mut offsets = crate::host::zeroed::<usize>(sparse.storage()?.core.vectors + 1)?;
        let (mut indices, mut values) = (Vec::new(), Vec::new());
        for (row, col, value) in sparse.iter()? {
            let (vector, index) = layout.order(row, col);
            offsets[vector as usize + 1] += 1;
            indices.push(index as usize);
            values.push(value);
        }
        (1..offsets.len()).for_each(|vector| offsets[vector] += offsets[vector - 1]);
        let shape = (rows as usize, cols as usize);
        match layout.order(CompressedStorage::CSR, CompressedStorage::CSC).0 {
            CompressedStorage::CSR => Self::try_new(shape, offsets, indices, values),
            CompressedStorage::CSC => Self::try_new_csc(shape, offsets, indices, values),
        }
        .map_err(|(.., cause)| Error::Malformed(format!("sprs refused the matrix: {cause}")))
    }
}
