//! The mask of a distributed product.

use std::ops::Not;

use super::DistMatrix;
use crate::Mask;
use crate::algebra::Dynamic;
use crate::storage::{Storage, Tile};

/// The positions at which a [`DistProduct`](super::DistProduct) may have entries. `!mask` allows all the others.
#[derive(Clone, Debug)]
pub struct DistMask<'w> {
    pub(super) matrix: DistMatrix<'w, Dynamic>,
    pub(super) complemented: bool,
}

impl<'w, T> DistMatrix<'w, T> {
    /// As [`Matrix::structure`](crate::Matrix::structure).
    pub fn structure(&self) -> DistMask<'w> {
        DistMask { matrix: self.without_values(), complemented: false }
    }

    /// As [`Matrix::values`](crate::Matrix::values).
    pub fn values(&self) -> DistMask<'w> {
        DistMask { matrix: self.to_dynamic(), complemented: false }
    }
}

impl DistMask<'_> {
    /// This rank's tile, if the mask lists the positions to compute, as one that is not complemented does.
    pub(super) fn listing_tile(&self) -> Option<&Tile> {
        if self.complemented { None } else { Some(&self.matrix.tile) }
    }

    /// The ordinary mask of some part of this one's matrix.
    pub(super) fn of_part(&self, part: Storage) -> Mask {
        Mask { stored: part.into(), complemented: self.complemented }
    }
}

impl Not for DistMask<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Self { complemented: !self.complemented, ..self }
    }
}
