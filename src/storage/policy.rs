//! The format policy: which format suits a matrix of a given density.

use super::{Axis, Format, MAX_LOCAL_INDICES, Storage};

/// A compressed matrix becomes bitmap or full once at least one in this many of its positions has an entry.
const DENSE_MATRIX_PLACES: u128 = 2;
/// A computed vector becomes dense much sooner, so that it can be updated in place.
const DENSE_VECTOR_PLACES: u128 = 16;
/// A computed result that is dense stays so until it has more than this many places for each entry. The gap between
/// this and the two above keeps an iteration from converting back and forth.
const SPARSE_PLACES: u128 = 64;

/// Where a matrix came from, which decides how dense it must be to be stored densely.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Built,
    ComputedMatrix,
    ComputedVector,
}

impl Axis {
    /// True if an axis of length `len` needs a hyperlist, so that the memory of a matrix follows its entries.
    pub(crate) fn needs_hyperlist(len: u64, nnz: usize) -> bool {
        len > MAX_LOCAL_INDICES || len > 16 * nnz as u64 + 1024
    }
}

impl Origin {
    /// True if a matrix of this shape with `nnz` entries, which is not dense yet, should become bitmap or full.
    pub(crate) fn suits_dense_format(self, shape: (u64, u64), nnz: usize) -> bool {
        match self {
            Self::ComputedVector => has_entry_for_each(DENSE_VECTOR_PLACES, shape, nnz),
            Self::Built | Self::ComputedMatrix => has_entry_for_each(DENSE_MATRIX_PLACES, shape, nnz),
        }
    }
}

fn has_entry_for_each(places: u128, (rows, cols): (u64, u64), nnz: usize) -> bool {
    nnz as u128 * places >= u128::from(rows) * u128::from(cols)
}

impl Storage {
    /// True if neither dimension of a shape is too long for the bitmap and the full format.
    pub(crate) fn can_be_dense((rows, cols): (u64, u64)) -> bool {
        rows.max(cols) <= MAX_LOCAL_INDICES
    }

    /// True if the matrix should be bitmap or full.
    pub(crate) fn suits_dense_format(&self, origin: Origin) -> bool {
        if self.is_dense() && origin != Origin::Built {
            return has_entry_for_each(SPARSE_PLACES, self.shape(), self.core.nnz());
        }
        origin.suits_dense_format(self.shape(), self.core.nnz())
    }

    /// The format for a matrix that has just been built or edited.
    pub(crate) fn natural_format(&self) -> Format {
        let nnz = self.core.nnz();
        if Axis::needs_hyperlist(self.major.len, nnz) {
            Format::Hypersparse
        } else if nnz == 0 || self.minor.len > MAX_LOCAL_INDICES || !self.suits_dense_format(Origin::Built) {
            Format::Sparse
        } else if self.is_complete() {
            Format::Full
        } else {
            Format::Bitmap
        }
    }
}
