//! The part of a file that one of several readers keeps. Each reads all of it, so each finds the same faults in a text.

use std::ops::Range;

use super::collect::Entries;
use crate::storage::{Region, Storage, Tile};
use crate::{Layout, Result};

/// The shares of all the readers have each entry once.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Share {
    pub(crate) reader: u64,
    pub(crate) readers: u64,
}

impl Share {
    pub(crate) const WHOLE: Self = Self { reader: 0, readers: 1 };

    /// This reader's part of a list whose length is known.
    pub(super) fn of(self, len: u64) -> Range<u64> {
        let start = |reader: u64| (u128::from(len) * u128::from(reader) / u128::from(self.readers)) as u64;
        start(self.reader)..start(self.reader + 1)
    }

    /// Whether a position `(i, j)` of a text file falls to this reader. Its repeats, and `(j, i)`, fall to the same
    /// reader, so they add up as they would if there were only one.
    fn has(self, row: u64, col: u64) -> bool {
        /// 2^64 over the golden ratio, as in Fibonacci hashing.
        const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
        let hash = (row.min(col).wrapping_mul(MULTIPLIER).rotate_left(32) ^ row.max(col)).wrapping_mul(MULTIPLIER);
        ((hash >> 32) * self.readers) >> 32 == self.reader
    }

    /// Drops the entries that fall to other readers.
    pub(super) fn drop_others(self, entries: &mut Entries) {
        let Entries { rows, cols, values } = entries;
        let value_size = values.len() / rows.len().max(1);
        let mut kept = 0;
        for entry in 0..rows.len() {
            if self.has(rows[entry], cols[entry]) {
                rows[kept] = rows[entry];
                cols[kept] = cols[entry];
                values.copy_within(entry * value_size..(entry + 1) * value_size, kept * value_size);
                kept += 1;
            }
        }
        entries.truncate(kept);
    }

    /// The matrix of `shape` with only this reader's vectors, which `read` gives for their region.
    pub(super) fn of_vectors(
        self,
        shape: (u64, u64),
        layout: Layout,
        read: impl FnOnce(Region) -> Result<Storage>,
    ) -> Result<Storage> {
        let (major, minor) = layout.order(shape.0, shape.1);
        let (rows, cols) = layout.order(self.of(major), 0..minor);
        let region = Region { rows, cols };
        let tile = Tile { corner: region.corner(), storage: read(region)? };
        if self == Self::WHOLE {
            Ok(tile.storage)
        } else {
            Storage::stitched(shape, layout, tile.storage.ty(), vec![tile])
        }
    }
}
