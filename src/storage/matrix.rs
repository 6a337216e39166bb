//! A core placed in a matrix: which way its vectors run, and what its local indices stand for.

use std::fmt::{self, Display};

use crate::algebra::Type;
use crate::storage::{Axis, Compressed, Core, Format, Layout, Structure, Values};

/// A matrix without its element type. `Storage<Compressed>` is one that is known to be sparse or hypersparse.
///
/// Only a matrix with a compressed core has hyperlists.
#[derive(Clone)]
pub(crate) struct Storage<C = Core> {
    pub(crate) layout: Layout,
    /// The core has a vector for each local index of this axis. By row, it is the axis of the rows.
    pub(crate) major: Axis,
    /// The indices within a vector are local indices of this axis.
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

    /// The axis that would be the major one in `layout`.
    pub(crate) fn major_axis_in(&self, layout: Layout) -> &Axis {
        if layout == self.layout { &self.major } else { &self.minor }
    }

    pub(crate) fn row_axis(&self) -> &Axis {
        self.major_axis_in(Layout::ByRow)
    }

    pub(crate) fn col_axis(&self) -> &Axis {
        self.major_axis_in(Layout::ByColumn)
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
    pub(crate) fn ty(&self) -> Type {
        self.core.values.ty()
    }

    pub(crate) fn format(&self) -> Format {
        match self.core.structure {
            Structure::Compressed(_) if self.major.hyperlist.is_some() => Format::Hypersparse,
            Structure::Compressed(_) => Format::Sparse,
            Structure::Bitmap { .. } => Format::Bitmap,
            Structure::Full => Format::Full,
        }
    }

    /// The places and the vectors, which is about how many steps a pass over the matrix takes.
    pub(crate) fn size(&self) -> usize {
        self.core.places().saturating_add(self.core.vectors)
    }

    /// True if the matrix is bitmap or full.
    pub(crate) fn is_dense(&self) -> bool {
        self.core.pattern().is_none()
    }

    /// True if every position has an entry, whatever the format.
    pub(crate) fn is_complete(&self) -> bool {
        self.core.nnz() as u128 == u128::from(self.major.len) * u128::from(self.minor.len)
    }

    /// The same matrix, if it is sparse or hypersparse.
    pub(crate) fn as_compressed(&self) -> Option<Storage<Compressed>> {
        Some(self.with_core(self.core.as_compressed()?))
    }

    pub(crate) fn with_values(&self, values: Values) -> Self {
        self.with_core(self.core.with_values(values))
    }

    /// The transpose, which is the same core read in the other layout.
    pub(crate) fn transposed(&self) -> Self {
        Self { layout: self.layout.other(), ..self.clone() }
    }

    /// The same matrix in the other layout, given the transpose of its core.
    pub(crate) fn with_transposed_core(&self, core: Core) -> Self {
        Self { layout: self.layout.other(), major: self.minor.clone(), minor: self.major.clone(), core }
    }
}

impl Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, cols) = self.shape();
        let iso = if self.core.values.iso().is_some() { ", iso" } else { "" };
        write!(f, "{rows}x{cols} {} {}{iso}, {} entries", self.format(), self.layout, self.core.nnz())
    }
}
