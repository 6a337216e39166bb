//! The buckets of phase3, and the threads and shared memory that each gets.

use crate::gpu::common::{WARP, max_shared_memory};

/// How a group of tasks is computed. `choose_plan` in `dot3/phase2.cu` decides. The slowest items come first.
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

/// What a wide table leaves of a block's shared memory, for the kernel's other variables.
const SPARE_BYTES: usize = 1024;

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

    /// `cell_bytes` is 4 when counting, and 6 when tables also hold positions.
    pub(super) fn shape(self, cell_bytes: usize, capability: u32) -> Shape {
        let (block_threads, team_threads, table_bytes) = match self {
            Self::WideBitmap | Self::WideHash => (1024, 1024, max_shared_memory(capability) - SPARE_BYTES),
            Self::BlockHash => (256, 256, 8192 * cell_bytes),
            Self::BlockBitmap => (128, 128, 6144 * cell_bytes),
            Self::WarpHash => (128, WARP, 1024 * cell_bytes),
            Self::Search | Self::Dense | Self::Split => (128, WARP, 0),
        };
        Shape { block_threads, team_threads, table_bytes }
    }
}
