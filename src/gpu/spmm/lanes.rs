//! How a group of lanes shares one vector of a product with a dense operand.

use crate::algebra::Type;
use crate::device::Prelude;
use crate::gpu::common::WARP;

/// A lane should have about this many of a vector's entries.
const ENTRIES_PER_LANE: usize = 8;
/// A lane loads up to this many bytes of a row at once, and up to this many values.
const PACK_BYTES: usize = 16;
const MAX_PACK: usize = 4;
/// A group that is wider than this keeps to one entry at a time. The block then has many vectors in hand, and they
/// share rows of the dense operand in the cache.
const WIDE_GROUP: usize = 8;

/// The layout of a group: `columns` lanes lie along a row of the dense operand, and `entries` such runs take the
/// vector's entries in turn.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub(super) columns: usize,
    pub(super) entries: usize,
    /// The columns that each lane has.
    pub(super) pack: usize,
}

impl Lanes {
    /// The layout for SpMV, where the dense operand has one column, with vectors of this mean length.
    pub(super) fn for_spmv(mean_length: usize) -> Self {
        Self::choose(mean_length, 1, None)
    }

    /// For vectors of this mean length, and a dense operand of this width. `ty` is the type of its values, or `None` if
    /// they are iso.
    pub(super) fn choose(mean_length: usize, width: usize, ty: Option<Type>) -> Self {
        let max_pack = ty.map_or(1, |ty| (PACK_BYTES / ty.size()).clamp(1, MAX_PACK));
        let pack = max_pack.min(1 << width.trailing_zeros());
        let columns = (width / pack).next_power_of_two().min(WARP);
        let max_entries = if columns > WIDE_GROUP { 1 } else { WARP / columns };
        let entries = (mean_length / ENTRIES_PER_LANE).next_power_of_two().min(max_entries);
        Self { columns, entries, pack }
    }

    /// The lanes of a group.
    pub(super) fn count(self) -> usize {
        self.columns * self.entries
    }

    /// Adds what `spmm/vectors.cuh` needs to know of the group.
    pub(super) fn declare(self, prelude: Prelude) -> Prelude {
        prelude.unsigned("ColumnLanes", self.columns).unsigned("EntryLanes", self.entries).unsigned("PACK", self.pack)
    }
}
