//! The public matrix type.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use super::{Array, Coordinates, Format, Layout, NO_SLOT, Storage, Values};
use crate::algebra::{Element, Operator};
use crate::{Error, Result};

/// An immutable matrix of `T`. A position either has an entry or has none; a stored zero is an entry.
///
/// Cloning and [`t`](Self::t) copy nothing. The data goes to the GPU when an operation first needs it there, and a
/// result stays there until it is read, which is why reading can fail.
///
/// ```
/// use maskmul::Matrix;
///
/// let a = Matrix::from_triples((2, 3), [(0, 1, 2.5), (1, 2, 0.0)])?;
/// assert_eq!((a.entries(), a.get(1, 2)?, a.get(0, 0)?), (2, Some(0.0), None));
/// assert_eq!(a.t().to_triples()?, [(1, 0, 2.5), (2, 1, 0.0)]);
/// # Ok::<(), maskmul::Error>(())
/// ```
#[derive(Clone)]
pub struct Matrix<T> {
    pub(crate) storage: Storage,
    element: PhantomData<T>,
}

impl<T: Element> Matrix<T> {
    /// `storage` must hold values of type `T`.
    pub(crate) fn new(storage: Storage) -> Self {
        Self { storage, element: PhantomData }
    }

    /// A matrix of `(rows, columns)` from `(row, column, value)` triples in any order, stored by row in the format
    /// that suits its density. Two entries at one position are an error.
    pub fn from_triples(shape: (u64, u64), triples: impl IntoIterator<Item = (u64, u64, T)>) -> Result<Self> {
        Storage::from_coordinates(shape, Layout::ByRow, Coordinates::from_iter(triples), None).map(Self::new)
    }

    /// As [`from_triples`](Self::from_triples), with entries at one position folded from left to right.
    pub fn from_triples_with(
        shape: (u64, u64),
        triples: impl IntoIterator<Item = (u64, u64, T)>,
        duplicates: impl Into<Operator<T>>,
    ) -> Result<Self> {
        Storage::from_coordinates(shape, Layout::ByRow, Coordinates::from_iter(triples), Some(duplicates.into()))
            .map(Self::new)
    }

    /// A matrix from CSR or CSC arrays, which are checked. Indices need not be sorted, but must not repeat.
    pub fn from_compressed<Offset: Copy + TryInto<u64>, Index: Copy + Sync + TryInto<u64>>(
        shape: (u64, u64),
        layout: Layout,
        offsets: &[Offset],
        indices: &[Index],
        values: Vec<T>,
    ) -> Result<Self> {
        let widen = |(k, &offset): (usize, &Offset)| {
            offset.try_into().map_err(|_| Error::Invalid(format!("offset {k} is negative")))
        };
        let offsets = offsets.iter().enumerate().map(widen).collect::<Result<_>>()?;
        Storage::from_compressed(shape, layout, (offsets, indices, values), None).map(Self::new)
    }

    /// A full matrix from its values, row after row or column after column.
    pub fn from_dense(shape: (u64, u64), layout: Layout, values: Vec<T>) -> Result<Self> {
        Storage::from_dense(shape, layout, values).map(Self::new)
    }

    /// Rows and columns.
    pub fn shape(&self) -> (u64, u64) {
        self.storage.shape()
    }

    /// The number of entries.
    pub fn entries(&self) -> u64 {
        self.storage.core.entries() as u64
    }

    /// How the entries are kept.
    pub fn format(&self) -> Format {
        self.storage.format()
    }

    /// Whether they are kept by row or by column.
    pub fn layout(&self) -> Layout {
        self.storage.layout
    }

    /// Whether one stored value serves every entry.
    pub fn is_iso(&self) -> bool {
        self.storage.core.values.each().is_none()
    }

    /// Whether the GPU holds any of the data.
    pub fn is_on_gpu(&self) -> bool {
        self.storage.core.arrays().any(Array::is_on_device)
    }

    /// The transpose, which shares this matrix's data.
    pub fn t(&self) -> Self {
        Self::new(self.storage.transposed())
    }

    /// The same positions, all with `value`. It shares this matrix's structure.
    pub fn filled<U: Element>(&self, value: U) -> Matrix<U> {
        Matrix::new(self.storage.with_core(self.storage.core.with_values(Values::Iso(value.to_number()))))
    }

    /// Every value converted as by [`Element::cast`].
    pub fn cast<U: Element>(&self) -> Result<Matrix<U>> {
        self.storage.cast::<U>().map(Matrix::new)
    }

    /// The same matrix in another format. [`Format::Full`] needs an entry at every position.
    pub fn to_format(&self, format: Format) -> Result<Self> {
        self.storage.to_format(format).map(Self::new)
    }

    /// The same matrix in another layout. One that is not dense becomes sparse or hypersparse, as suits the new layout.
    pub fn to_layout(&self, layout: Layout) -> Result<Self> {
        self.storage.to_layout(layout).map(Self::new)
    }

    /// The entry at a position, if there is one.
    pub fn get(&self, row: u64, col: u64) -> Result<Option<T>> {
        let (Storage { layout, major, minor, core }, (rows, cols)) = (&self.storage, self.shape());
        if row >= rows || col >= cols {
            return Err(Error::OutOfRange { row, col, rows, cols });
        }
        let (vector, index) = layout.order(row, col);
        let (vector, index) = (major.slot(vector), minor.slot(index));
        let position = match core.pattern() {
            _ if vector == NO_SLOT || index == NO_SLOT => None,
            Some(pattern) => pattern.host()?.find(vector as usize, index),
            None => {
                let present = core.present().map(Array::host::<bool>).transpose()?;
                Some(vector as usize * core.width + index as usize)
                    .filter(|&place| present.is_none_or(|present| present[place]))
            }
        };
        position.map(|position| Ok(core.values.host()?.at(position))).transpose()
    }

    /// The entries as `(row, column, value)`, in the order of the [`layout`](Self::layout).
    pub fn iter(&self) -> Result<impl Iterator<Item = (u64, u64, T)> + '_> {
        let Storage { layout, major, minor, core } = &self.storage;
        let pattern = core.pattern().map(|pattern| pattern.host()).transpose()?;
        let (present, values) = (core.present().map(Array::host::<bool>).transpose()?, core.values.host()?);
        Ok((0..core.vectors).flat_map(move |vector| {
            let first = vector * core.width;
            let positions = pattern.map_or(first..first + core.width, |pattern| pattern.range(vector));
            positions.filter(move |&position| present.is_none_or(|present| present[position])).map(move |position| {
                let slot = pattern.map_or_else(|| position - first, |pattern| pattern.indices[position] as usize);
                let (row, col) = layout.order(major.index(vector), minor.index(slot));
                (row, col, values.at(position))
            })
        }))
    }

    /// The entries as `(row, column, value)`, sorted by row and then by column.
    pub fn to_triples(&self) -> Result<Vec<(u64, u64, T)>> {
        Ok(self.to_layout(Layout::ByRow)?.iter()?.collect())
    }
}

impl<T: Element> Debug for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Matrix<{}>({})", T::TYPE, self.storage)
    }
}

impl<T> AsRef<Self> for Matrix<T> {
    fn as_ref(&self) -> &Self {
        self
    }
}
