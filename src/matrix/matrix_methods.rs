//! Building and reading a matrix.

use crate::algebra::{Element, IntoOperator, Scalar};
use crate::error::ensure;
use crate::matrix::{Matrix, Vector};
use crate::storage::{Array, CompressedArrays, Coordinates, Layout, Storage, Stored, Values};
use crate::{Result, burble, host};

impl<T> Matrix<T> {
    /// Rows and columns.
    pub fn shape(&self) -> (u64, u64) {
        self.stored.shape()
    }

    /// Whether the entries are kept by row or by column.
    pub fn layout(&self) -> Layout {
        self.stored.layout()
    }

    /// Changes the shape to `(rows, columns)`. Entries outside it are dropped, and new rows and columns have none.
    ///
    /// Growth takes constant time, and stays pending as an edit does. Shrinking may copy the entries that stay.
    ///
    /// ```
    /// let mut a = maskmul::Matrix::from_triples((2, 2), [(0, 1, 1.5), (1, 0, 2.5)])?;
    /// a.resize((1, 3))?;
    /// a.set(0, 2, 3.5)?;
    /// assert_eq!(a.to_triples()?, [(0, 1, 1.5), (0, 2, 3.5)]);
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn resize(&mut self, shape: (u64, u64)) -> Result<()> {
        self.stored.resize(shape)
    }

    /// The transpose, which shares this matrix's data.
    pub fn t(&self) -> Self {
        Self::wrap(self.stored.transposed())
    }

    /// The same matrix in another layout, made on the host. One that is not dense becomes sparse or hypersparse, as
    /// suits the new layout.
    pub fn to_layout(&self, layout: Layout) -> Result<Self> {
        let storage = self.storage()?;
        if storage.layout == layout {
            return Ok(Self::wrap(storage.clone()));
        }
        let _operation = burble::on_host("change the layout");
        storage.fitted()?.to_layout(layout).map(Self::wrap)
    }

    /// The same square matrix, on the promise that it equals its transpose. It then serves as its own cached transpose,
    /// as after [`with_both_layouts`](Self::with_both_layouts) but at no cost. If it is not symmetric, products are
    /// wrong.
    pub fn assume_symmetric(&self) -> Result<Self> {
        let (rows, cols) = self.shape();
        ensure!(rows == cols, Dimension, "a symmetric matrix is square, and this one is {rows}x{cols}");
        let storage = self.storage()?.with_shared_axis()?;
        let transpose = storage.core.clone();
        Ok(Self::wrap(Stored::with_transpose(storage, transpose)))
    }

    /// A matrix of one column as a vector.
    pub fn to_vector(&self) -> Result<Vector<T>> {
        let (rows, cols) = self.shape();
        ensure!(cols == 1, Dimension, "only a matrix of one column is a vector, and this one is {rows}x{cols}");
        Ok(Vector::wrap(self.to_layout(Layout::ByColumn)?.stored))
    }
}

impl<T: Element> Matrix<T> {
    /// A matrix of `(rows, columns)` with no entries.
    pub fn new(shape: (u64, u64)) -> Result<Self> {
        Storage::empty(shape, Layout::ByRow, T::TYPE).map(Self::wrap)
    }

    /// A matrix with `value` at every position, which is stored once.
    pub fn full(shape: (u64, u64), value: T) -> Result<Self> {
        Storage::full(shape, Layout::ByRow, Values::Iso(Scalar::of(value))).map(Self::wrap)
    }

    /// A matrix from `(row, column, value)` triples in any order, stored by row in the format that suits its density.
    /// Two entries at one position are an error.
    pub fn from_triples(shape: (u64, u64), triples: impl IntoIterator<Item = (u64, u64, T)>) -> Result<Self> {
        let _operation = burble::on_host("build");
        Coordinates::from_iter(triples).build(shape, Layout::ByRow, None).map(Self::wrap)
    }

    /// As [`from_triples`](Self::from_triples), with entries at one position combined from left to right.
    pub fn from_triples_with(
        shape: (u64, u64),
        triples: impl IntoIterator<Item = (u64, u64, T)>,
        duplicates: impl IntoOperator<T, Output = T>,
    ) -> Result<Self> {
        let _operation = burble::on_host("build");
        let duplicates = Some(duplicates.into_operator().function);
        Coordinates::from_iter(triples).build(shape, Layout::ByRow, duplicates).map(Self::wrap)
    }

    /// As [`from_triples_with`](Self::from_triples_with), from three arrays, which is faster.
    pub fn from_coordinates(
        shape: (u64, u64),
        [rows, cols]: [&[u64]; 2],
        values: &[T],
        duplicates: impl IntoOperator<T, Output = T>,
    ) -> Result<Self> {
        let _operation = burble::on_host("build");
        let duplicates = duplicates.into_operator().function;
        ensure!(
            rows.len() == values.len() && cols.len() == values.len(),
            Dimension,
            "there are {} rows, {} columns and {} values",
            rows.len(),
            cols.len(),
            values.len()
        );
        let values = Values::of(Array::from(host::tabulate(values.len(), |entry| values[entry])?))?;
        Storage::build(shape, Layout::ByRow, rows, cols, values, Some(duplicates)).map(Self::wrap)
    }

    /// A matrix from CSR or CSC arrays, which are checked. Indices need not be sorted, but must not repeat. The
    /// values are taken over; [`CompressedParts`](crate::CompressedParts) also spares copying the other two.
    pub fn from_compressed<Offset: Copy + TryInto<u64>, Index: Copy + Sync + TryInto<u64>>(
        shape: (u64, u64),
        layout: Layout,
        offsets: &[Offset],
        indices: &[Index],
        values: Vec<T>,
    ) -> Result<Self> {
        let _operation = burble::on_host("build");
        let arrays = CompressedArrays::new(offsets, indices, values.into())?;
        Storage::from_compressed(shape, layout, arrays, None).map(Self::wrap)
    }

    /// A full matrix from its values, row after row or column after column.
    pub fn from_dense(shape: (u64, u64), layout: Layout, values: Vec<T>) -> Result<Self> {
        Storage::from_dense(shape, layout, values.into()).map(Self::wrap)
    }

    /// The entry at a position, if there is one.
    pub fn get(&self, row: u64, col: u64) -> Result<Option<T>> {
        self.entry(row, col)
    }

    /// Sets an entry, and returns the old one. It costs a few searches, even if the matrix has clones.
    ///
    /// Edits to a sparse matrix are left pending. An operation that reads only a few rows or entries reads them through
    /// the edits. They are merged when an operation reads the whole matrix, or when they have become many.
    pub fn set(&mut self, row: u64, col: u64, value: T) -> Result<Option<T>> {
        self.put(row, col, Some(value))
    }

    /// Removes an entry, and returns it. The cost is that of [`set`](Self::set).
    pub fn remove(&mut self, row: u64, col: u64) -> Result<Option<T>> {
        self.put(row, col, None)
    }

    /// The entries as `(row, column, value)`, in the order of the [`layout`](Self::layout).
    pub fn iter(&self) -> Result<impl Iterator<Item = (u64, u64, T)> + '_> {
        self.triples()
    }

    /// The entries as `(row, column, value)`, sorted by row and then by column.
    pub fn to_triples(&self) -> Result<Vec<(u64, u64, T)>> {
        let _operation = burble::on_host("export");
        let mut triples = host::reserved(self.entries() as usize)?;
        self.to_layout(Layout::ByRow)?.iter()?.for_each(|triple| triples.push(triple));
        Ok(triples)
    }
}
