//! The part of a file that one of several readers keeps. Each reads all of it, so each finds the same faults in a text.

use std::ops::Range;

use super::collect::Piece;
use crate::Result;
use crate::storage::{Storage, Tile};

/// The shares of all the readers have each entry once.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Share {
    pub(crate) reader: u64,
    pub(crate) readers: u64,
}

impl Share {
    pub(crate) const WHOLE: Self = Self { reader: 0, readers: 1 };

    /// Its part of a list whose length is known.
    pub(super) fn of(self, len: u64) -> Range<u64> {
        let start = |reader: u64| (u128::from(len) * u128::from(reader) / u128::from(self.readers)) as u64;
        start(self.reader)..start(self.reader + 1)
    }

    /// Drops the entries of the others. A position's repeats and its mirror image go to one reader, so they add up as
    /// they would for a single one.
    pub(super) fn sift(self, Piece { ends: [rows, cols], values }: &mut Piece) {
        const STIR: u64 = 0x9e37_79b9_7f4a_7c15;
        let (size, mut kept) = (values.len() / rows.len().max(1), 0);
        for k in 0..rows.len() {
            let (row, col) = (rows[k], cols[k]);
            let hash = (row.min(col).wrapping_mul(STIR).rotate_left(32) ^ row.max(col)).wrapping_mul(STIR);
            if ((hash >> 32) * self.readers) >> 32 == self.reader {
                (rows[kept], cols[kept]) = (row, col);
                values.copy_within(k * size..(k + 1) * size, kept * size);
                kept += 1;
            }
        }
        [rows, cols].into_iter().for_each(|list| list.truncate(kept));
        values.truncate(kept * size);
    }

    /// The matrix of `shape` with only this reader's vectors, given a way to get those.
    pub(super) fn of_vectors(
        self,
        shape: (u64, u64),
        layout: crate::Layout,
        read: impl FnOnce(crate::storage::Region) -> Result<Storage>,
    ) -> Result<Storage> {
        let (major, minor) = layout.order(shape.0, shape.1);
        let (rows, cols) = layout.order(self.of(major), 0..minor);
        let tile = Tile { corner: [rows.start, cols.start], storage: read([rows, cols])? };
        if self == Self::WHOLE {
            Ok(tile.storage)
        } else {
            Storage::stitched(shape, layout, tile.storage.ty(), vec![tile])
        }
    }
}
