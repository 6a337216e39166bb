//! Host memory and the parallel building blocks that matrices and CPU kernels share.

mod group;
mod memory;
mod parallel;

pub(crate) use group::Grouping;
pub(crate) use memory::{SharedSlice, assemble, zeroed};
pub(crate) use parallel::{
    GRAIN, chunk_ranges, cleared, in_pieces, map_each, map_each_with, prefix_sums, split_by, tabulate,
};
