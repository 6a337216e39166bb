//! The buckets of phase3, and the threads and shared memory that each gets. A bucket is one method of computing the dot
//! products that are too long for a single thread, and has a kernel of its own.

use crate::gpu::common::{WARP, max_shared_memory};

/// How the dot products that share a resident vector are computed. `choose_plan` in `dot3/phase2.cu` decides. The
/// buckets whose items take longest come first, so that they are launched first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bucket {
    WideBitmap,
    WideHash,
    BlockHash,
    BlockBitmap,
    WarpHash,
    Search,
    Dense,
    Split,
}

/// The threads and the shared memory of a bucket's kernel.
pub(super) struct Shape {
    pub(super) block_threads: usize,
    /// The threads that share an item.
    pub(super) team_threads: usize,
    /// The shared memory of one team.
    pub(super) table_bytes: usize,
}

/// The wide buckets give one table nearly all the shared memory that a block can have. They leave this much for the
/// kernel's other variables.
const SPARE_BYTES: usize = 1024;
/// The largest table of a wide bucket that reads values. Shared memory is taken from L1, which must keep room for every
/// load that is under way.
const MAX_WIDE_VALUED_BYTES: usize = 162 << 10;
/// Where two hash tables of this size fit, one block streams while the other builds its table.
const HALF_WIDE_BYTES: usize = 112 << 10;

impl Bucket {
    pub(super) const ALL: [Self; 8] = [
        Self::WideBitmap,
        Self::WideHash,
        Self::BlockHash,
        Self::BlockBitmap,
        Self::WarpHash,
        Self::Search,
        Self::Dense,
        Self::Split,
    ];

    /// What the burble calls it.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::WideBitmap => "phase3 wide bitmap",
            Self::WideHash => "phase3 wide hash",
            Self::BlockHash => "phase3 block hash",
            Self::BlockBitmap => "phase3 block bitmap",
            Self::WarpHash => "phase3 warp hash",
            Self::Search => "phase3 warp search",
            Self::Dense => "phase3 long sparse-dense",
            Self::Split => "phase3 split",
        }
    }

    /// True if a product can have tasks in this bucket. A dense vector is its own table, and needs no other.
    pub(super) fn occurs(self, has_dense_operand: bool) -> bool {
        self == Self::Split || (self == Self::Dense) == has_dense_operand
    }

    /// `value_bytes` is the size of the values that a table holds, which is 0 when counting.
    pub(super) fn shape(self, value_bytes: usize, capability: u32) -> Shape {
        // The sizes are those of `hash_bytes` and `bitmap_bytes` in `dot3/bucket.cuh`.
        let hash_bytes = |slots: usize| 4 * slots + slots / 8 * 3 * value_bytes;
        let wide_bytes = max_shared_memory(capability) - SPARE_BYTES;
        let counts = value_bytes == 0;
        let block_slots = match value_bytes {
            0 => 8192,
            1..=16 => 4096,
            _ => 2048,
        };
        let (block_threads, team_threads, table_bytes) = match self {
            Self::WideBitmap | Self::WideHash if counts => (1024, 1024, wide_bytes),
            Self::WideHash if wide_bytes >= 2 * HALF_WIDE_BYTES => (512, 512, HALF_WIDE_BYTES),
            Self::WideBitmap | Self::WideHash => (1024, 1024, wide_bytes.min(MAX_WIDE_VALUED_BYTES)),
            Self::BlockHash => (256, 256, hash_bytes(block_slots)),
            Self::BlockBitmap if counts => (128, 128, 24 << 10),
            Self::BlockBitmap => (256, 256, 40 << 10),
            Self::WarpHash => (128, WARP, hash_bytes(if counts { 1024 } else { 512 })),
            Self::Search | Self::Dense | Self::Split => (128, WARP, 0),
        };
        Shape { block_threads, team_threads, table_bytes }
    }
}
