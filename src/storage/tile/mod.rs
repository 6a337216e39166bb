//! Cuts rectangles out of a matrix and joins them again, on the host.
//!
//! A product that is too large for one GPU is computed in tiles, and a matrix is spread over MPI ranks in tiles.
//! Cutting and joining are one job, which `collage` does: a new core is filled from `patch`es of old ones.

mod collage;
mod dense;
mod interleave;
mod join;
mod patch;
mod region;
mod strips;

use std::ops::Range;

pub(crate) use region::{Position, Region};
pub(crate) use strips::Strips;

use self::collage::collage;
use self::patch::{Patch, Shift};
use crate::Result;
use crate::storage::{Core, Storage};

/// A rectangle of a larger matrix.
#[derive(Clone)]
pub(crate) struct Tile {
    /// The position in the larger matrix of the tile's row 0 and column 0.
    pub(crate) corner: Position,
    pub(crate) storage: Storage,
}

#[cfg(feature = "mpi")]
impl Tile {
    /// The rectangle that the tile covers in the larger matrix.
    pub(crate) fn region(&self) -> Region {
        let Position { row, col } = self.corner;
        let (rows, cols) = self.storage.shape();
        Region { rows: row..row + rows, cols: col..col + cols }
    }

    /// The same rectangle as a tile of the larger matrix's transpose.
    pub(crate) fn transposed(&self) -> Self {
        Self { corner: self.corner.transposed(), storage: self.storage.transposed() }
    }
}

impl Storage {
    /// The entries within a region, numbered from its corner. The format stays, except that a bitmap may become full.
    pub(crate) fn window(&self, region: &Region) -> Result<Self> {
        if *region == Region::whole(self.shape()) {
            return Ok(self.clone());
        }
        let (majors, minors) = self.layout.order(&region.rows, &region.cols);
        let (major, vectors) = self.major.window(majors);
        let (minor, indices) = self.minor.window(minors);
        Ok(Self { layout: self.layout, major, minor, core: self.core.window(vectors, indices)? })
    }
}

impl Core {
    /// The entries in a range of vectors and a range of indices, numbered from the start of each.
    pub(crate) fn window(&self, vectors: Range<usize>, indices: Range<usize>) -> Result<Self> {
        let shift = Shift { vectors: -(vectors.start as isize), indices: -(indices.start as isize) };
        let patch = Patch::new(self, shift, None, indices.len())?;
        collage(vectors.len(), indices.len(), &[patch])
    }
}
