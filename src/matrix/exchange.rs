//! Conversion from and to sprs, and serde.

use serde::de::Error as _;
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sprs::{CompressedStorage, CsMat, CsMatI, SpIndex};

use super::{Coordinates, Format, Layout, Matrix, Storage, Vector};
use crate::algebra::Element;
use crate::error::ensure;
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
        .map_err(|(.., cause)| Error::Invalid(format!("sprs refused the matrix: {cause}")))
    }
}

const SERDE_VERSION: u32 = 1;

/// A matrix as serde sees it. A full matrix lists no positions, and an iso one has a single value.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Matrix")]
struct Plain<T> {
    version: u32,
    element: String,
    shape: (u64, u64),
    format: Format,
    layout: Layout,
    rows: Vec<u64>,
    cols: Vec<u64>,
    values: Vec<T>,
}

impl<T: Element> Plain<T> {
    fn of(matrix: &Matrix<T>) -> Result<Self> {
        let (format, layout, shape) = (matrix.format(), matrix.layout(), matrix.shape());
        let Coordinates { rows, cols, mut values } = match format {
            Format::Full => Coordinates {
                values: matrix.iter()?.map(|entry| entry.2).collect(),
                rows: Vec::new(),
                cols: Vec::new(),
            },
            _ => matrix.iter()?.collect(),
        };
        if matrix.is_iso() && format != Format::Full {
            values.truncate(1);
        }
        Ok(Self { version: SERDE_VERSION, element: T::TYPE.to_string(), shape, format, layout, rows, cols, values })
    }

    fn into_matrix(self) -> Result<Matrix<T>> {
        let Self { version, element, shape, format, layout, rows, cols, values } = self;
        ensure!(
            version == SERDE_VERSION,
            "the matrix was stored in version {version}, and this maskmul reads version {SERDE_VERSION}"
        );
        ensure!(element == T::TYPE.name(), "the matrix holds {element}, and was asked for as {}", T::TYPE);
        let counts = (rows.len(), cols.len(), values.len());
        let storage = if format == Format::Full {
            Storage::from_dense(shape, layout, values.into())?
        } else {
            let fits = counts.0 == counts.1 && (counts.2 == counts.0 || counts.2 == 1);
            ensure!(fits, "the matrix lists {} rows, {} columns and {} values", counts.0, counts.1, counts.2);
            Coordinates { rows, cols, values }.build(shape, layout, None)?
        };
        storage.to_format(format).map(Matrix::wrap)
    }
}

impl<T: Element + Serialize> Serialize for Matrix<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Plain::of(self).map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl<'de, T: Element + Deserialize<'de>> Deserialize<'de> for Matrix<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Plain::deserialize(deserializer)?.into_matrix().map_err(D::Error::custom)
    }
}

/// A vector is stored as its column.
impl<T: Element + Serialize> Serialize for Vector<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_column().serialize(serializer)
    }
}

impl<'de, T: Element + Deserialize<'de>> Deserialize<'de> for Vector<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Matrix::deserialize(deserializer)?.to_vector().map_err(D::Error::custom)
    }
}
