//! Matrices and vectors as serde stores them.

use serde::de::Error as _;
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::serial_values::StoredValues;
use crate::Result;
use crate::algebra::Element;
use crate::error::ensure;
use crate::matrix::{Matrix, Vector};
use crate::storage::{Coordinates, Format, Layout, Storage};

const SERDE_VERSION: u32 = 1;

/// A matrix as serde sees it. A full matrix lists no positions, and an iso one has a single value.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Matrix")]
struct StoredMatrix<T: Element> {
    version: u32,
    element: String,
    shape: (u64, u64),
    format: Format,
    layout: Layout,
    rows: Vec<u64>,
    cols: Vec<u64>,
    values: StoredValues<T>,
}

impl<T: Element> StoredMatrix<T> {
    fn of(matrix: &Matrix<T>) -> Result<Self> {
        let format = matrix.format();
        let Coordinates { rows, cols, mut values } = if format == Format::Full {
            let values = matrix.iter()?.map(|(_, _, value)| value).collect();
            Coordinates { rows: Vec::new(), cols: Vec::new(), values }
        } else {
            matrix.iter()?.collect()
        };
        if matrix.is_iso() && format != Format::Full {
            values.truncate(1);
        }
        Ok(Self {
            version: SERDE_VERSION,
            element: T::TYPE.to_string(),
            shape: matrix.shape(),
            format,
            layout: matrix.layout(),
            rows,
            cols,
            values: StoredValues(values),
        })
    }

    fn into_matrix(self) -> Result<Matrix<T>> {
        let Self { version, element, shape, format, layout, rows, cols, values: StoredValues(values) } = self;
        ensure!(
            version == SERDE_VERSION,
            Malformed,
            "the matrix was stored in version {version}, and this maskmul reads version {SERDE_VERSION}"
        );
        ensure!(element == T::TYPE.name(), Domain, "the matrix holds {element}, and was asked for as {}", T::TYPE);
        let storage = if format == Format::Full {
            Storage::from_dense(shape, layout, values.into())?
        } else {
            let nnz = rows.len();
            ensure!(
                cols.len() == nnz && (values.len() == nnz || values.len() == 1),
                Malformed,
                "the matrix lists {nnz} rows, {} columns and {} values",
                cols.len(),
                values.len()
            );
            Coordinates { rows, cols, values }.build(shape, layout, None)?
        };
        storage.to_format(format).map(Matrix::wrap)
    }
}

impl<T: Element + Serialize> Serialize for Matrix<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredMatrix::of(self).map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl<'de, T: Element + Deserialize<'de>> Deserialize<'de> for Matrix<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StoredMatrix::deserialize(deserializer)?.into_matrix().map_err(D::Error::custom)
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
