//! Positions and rectangles in a matrix, in global indices.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// Positions are ordered by row, and then by column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Position {
    pub(crate) row: u64,
    pub(crate) col: u64,
}

/// A rectangle: some consecutive rows and some consecutive columns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Region {
    pub(crate) rows: Range<u64>,
    pub(crate) cols: Range<u64>,
}

impl Position {
    pub(crate) fn transposed(self) -> Self {
        Self { row: self.col, col: self.row }
    }
}

impl Region {
    /// All of a matrix of this shape.
    pub(crate) fn whole((rows, cols): (u64, u64)) -> Self {
        Self { rows: 0..rows, cols: 0..cols }
    }

    /// Rows and columns.
    pub(crate) fn shape(&self) -> (u64, u64) {
        (self.rows.end - self.rows.start, self.cols.end - self.cols.start)
    }

    /// The first row and the first column.
    pub(crate) fn corner(&self) -> Position {
        Position { row: self.rows.start, col: self.cols.start }
    }
}

#[cfg(feature = "mpi")]
impl Region {
    /// The positions that both regions have, or `None` if there are none.
    pub(crate) fn overlap(&self, other: &Self) -> Option<Self> {
        let rows = self.rows.start.max(other.rows.start)..self.rows.end.min(other.rows.end);
        let cols = self.cols.start.max(other.cols.start)..self.cols.end.min(other.cols.end);
        if rows.is_empty() || cols.is_empty() { None } else { Some(Self { rows, cols }) }
    }

    /// The same rectangle, numbered from `origin`, which is neither below nor to the right of its corner.
    pub(crate) fn relative_to(&self, origin: Position) -> Self {
        Self {
            rows: self.rows.start - origin.row..self.rows.end - origin.row,
            cols: self.cols.start - origin.col..self.cols.end - origin.col,
        }
    }
}
