//! The buckets of phase3, and the threads and shared memory that each gets.

use crate::gpu::prelude::most_shared_memory;

/// How a group of tasks is computed; `choose` in `dot3_phase2.cu` picks. The slowest items come first.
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

/// The threads of a block, those of them that share an item, and the shared memory of that team.
pub(super) struct Shape {
    pub(super) block: usize,
    pub(super) team: usize,
    pub(super) table_bytes: usize,
}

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

    /// `cell_bytes` is 4 when counting, and 6 when tables also hold positions.
    pub(super) fn shape(self, cell_bytes: usize, capability: u32) -> Shape {
        let (block, team, table_bytes) = match self {
            Self::WideBitmap | Self::WideHash => (1024, 1024, most_shared_memory(capability) - 1024),
            Self::BlockHash => (256, 256, 8192 * cell_bytes),
            Self::BlockBitmap => (128, 128, 6144 * cell_bytes),
            Self::WarpHash => (128, 32, 1024 * cell_bytes),
            Self::Search | Self::Dense | Self::Split => (128, 32, 0),
        };
        Shape { block, team, table_bytes }
    }
}
