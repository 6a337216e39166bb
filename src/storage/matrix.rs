//! A core placed in a matrix: which way its vectors run, and what its slots stand for.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::algebra::{Scalar, Type};
use crate::storage::{Axis, Compressed, Core, NO_LOCAL_INDEX, Pattern, PatternView, Structure, Values};
use crate::{Error, Result};

/// How a matrix keeps its entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Only rows (or columns) that are in use take memory.
    Hypersparse,
    /// Compressed rows (or columns).
    Sparse,
    /// A dense array of values, and one that says which of them are entries.
    Bitmap,
    /// A dense array in which every place is an entry.
    Full,
}

/// Whether the entries of a row, or those of a column, lie together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// As in CSR, and in C arrays.
    ByRow,
    /// As in CSC, and in Fortran arrays.
    ByColumn,
}

impl Format {
    /// Every format, from the sparsest.
    pub const ALL: [Self; 4] = [Self::Hypersparse, Self::Sparse, Self::Bitmap, Self::Full];
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["hypersparse", "sparse", "bitmap", "full"][*self as usize])
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Error::choose("format", name, Self::ALL)
    }
}

impl Layout {
    pub(crate) fn other(self) -> Self {
        self.order(Self::ByColumn, Self::ByRow).0
    }

    /// Turns (row, column) into (major, minor), and back.
    #[inline]
    pub(crate) fn order<X>(self, first: X, second: X) -> (X, X) {
        match self {
            Self::ByRow => (first, second),
            Self::ByColumn => (second, first),
        }
    }
}

impl Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.order("by row", "by column").0)
    }
}

/// A matrix without its type. The core has a vector for each slot of `major`, as wide as `minor` has slots.
/// Only a compressed core has axes with labels.
#[derive(Clone)]
pub(crate) struct Storage<C = Core> {
    pub(crate) layout: Layout,
    pub(crate) major: Axis,
    pub(crate) minor: Axis,
    pub(crate) core: C,
}

impl From<Storage<Compressed>> for Storage {
    fn from(Storage { layout, major, minor, core }: Storage<Compressed>) -> Self {
        Self { layout, major, minor, core: core.into() }
    }
}

impl<C> Storage<C> {
    /// Rows and columns.
    pub(crate) fn shape(&self) -> (u64, u64) {
        self.layout.order(self.major.len, self.minor.len)
    }

    pub(crate) fn row_axis(&self) -> &Axis {
        self.layout.order(&self.major, &self.minor).0
    }

    pub(crate) fn col_axis(&self) -> &Axis {
        self.layout.order(&self.major, &self.minor).1
    }

    /// True if either axis has a hyperlist.
    pub(crate) fn has_hyperlist(&self) -> bool {
        self.major.hyperlist.is_some() || self.minor.hyperlist.is_some()
    }

    /// The same layout and axes around another core.
    pub(crate) fn with_core<Other>(&self, core: Other) -> Storage<Other> {
        Storage { layout: self.layout, major: self.major.clone(), minor: self.minor.clone(), core }
    }
}

impl Storage {
    /// True if it is bitmap or full.
    pub(crate) fn is_dense(&self) -> bool {
        self.core.pattern().is_none()
    }

    pub(crate) fn as_compressed(&self) -> Option<Storage<Compressed>> {
        self.core.as_compressed().map(|core| self.with_core(core))
    }

    pub(crate) fn format(&self) -> Format {
        match self.core.structure {
            Structure::Compressed(_) if self.major.hyperlist.is_some() => Format::Hypersparse,
            Structure::Compressed(_) => Format::Sparse,
            Structure::Bitmap { .. } => Format::Bitmap,
            Structure::Full => Format::Full,
        }
    }

    /// Whether every position has an entry.
    pub(crate) fn is_complete(&self) -> bool {
        self.core.nnz() as u128 == u128::from(self.major.len) * u128::from(self.minor.len)
    }

    pub(crate) fn with_values(&self, values: Values) -> Self {
        self.with_core(self.core.with_values(values))
    }

    /// The axis of the rows, and that of the columns.
    pub(crate) fn axes(&self) -> [&Axis; 2] {
        self.layout.order(&self.major, &self.minor).into()
    }

    pub(crate) fn ty(&self) -> Type {
        self.core.values.ty()
    }

    /// Where the entry at a row and a column is among the values, if there is one.
    pub(crate) fn position(&self, row: u64, col: u64) -> Result<Option<usize>> {
        let (Self { layout, major, minor, core }, (rows, cols)) = (self, self.shape());
        if row >= rows || col >= cols {
            return Err(Error::OutOfRange { row, col, rows, cols });
        }
        let (vector, index) = layout.order(row, col);
        let (vector, index, present) = (major.local_index(vector), minor.local_index(index), core.host_present()?);
        Ok(match core.pattern() {
            _ if vector == NO_LOCAL_INDEX || index == NO_LOCAL_INDEX => None,
            Some(pattern) => pattern.host()?.find(vector as usize, index),
            None => Some(vector as usize * core.width + index as usize)
                .filter(|&at| present.is_none_or(|has| has[at].is_set())),
        })
    }

    /// The places of the row or the column that is stored as the vector at `index`.
    pub(crate) fn vector_length(&self, index: u64) -> Result<usize> {
        Ok(match (self.major.local_index(index), self.core.pattern()) {
            (NO_LOCAL_INDEX, _) => 0,
            (slot, Some(pattern)) => PatternView::new(&pattern.offsets, &[])?.range(slot as usize).len(),
            (_, None) => self.core.width,
        })
    }

    pub(crate) fn get(&self, row: u64, col: u64) -> Result<Option<Scalar>> {
        let value = |position| Ok(Scalar::from_bytes(self.ty(), self.core.values.host()?.at(position)));
        self.position(row, col)?.map(value).transpose()
    }

    /// The row, column and [`position`](Self::position) of each entry, in the order of the layout.
    pub(crate) fn positions(&self) -> Result<impl Iterator<Item = (u64, u64, usize)> + '_> {
        let Self { layout, major, minor, core } = self;
        let (pattern, present) = (core.pattern().map(Pattern::host).transpose()?, core.host_present()?);
        Ok((0..core.vectors).flat_map(move |vector| {
            let first = vector * core.width;
            let positions = pattern.map_or(first..first + core.width, |pattern| pattern.range(vector));
            positions.filter(move |&position| present.is_none_or(|present| present[position].is_set())).map(
                move |position| {
                    let slot = pattern.map_or_else(|| position - first, |pattern| pattern.indices[position] as usize);
                    let (row, col) = layout.order(major.global_index(vector), minor.global_index(slot));
                    (row, col, position)
                },
            )
        }))
    }

    pub(crate) fn transposed(&self) -> Self {
        Self { layout: self.layout.other(), ..self.clone() }
    }

    /// The same matrix in the other layout, given its core transposed.
    pub(crate) fn with_transposed_core(&self, core: Core) -> Self {
        Self { layout: self.layout.other(), major: self.minor.clone(), minor: self.major.clone(), core }
    }
}

impl Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ((rows, cols), entries) = (self.shape(), self.core.nnz());
        let iso = if self.core.values.each().is_none() { ", iso" } else { "" };
        write!(f, "{rows}x{cols} {} {}{iso}, {entries} entries", self.format(), self.layout)
    }
}
