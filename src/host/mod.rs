//! Host memory, vector instructions, and the parallel building blocks that matrices and CPU kernels share.

mod ascending;
mod group;
mod items;
mod memory;
mod parallel;
pub(crate) mod simd;

pub(crate) use ascending::{balanced_cuts, gallop, prefix_sums};
pub(crate) use group::{Cargo, group};
pub(crate) use items::{Items, Scratch, copy_runs, copy_strided, count_set, fill, gather, with_same_size_type};
pub(crate) use memory::{SharedSlice, assemble, ensure_room, reserve, reserved, typed, typed_mut, zeroed};
pub(crate) use parallel::{
    GRAIN, chunk_ranges, cleared, in_pieces, lock, map_each, map_each_with, piece_bounds, ranges, split_by, tabulate,
};
