//! Host memory, vector instructions, and the parallel building blocks that matrices and CPU kernels share.

mod allocate;
mod append;
mod ascending;
mod bits;
mod cast;
mod group;
mod items;
mod parallel;
mod per_member;
mod room;
mod shared_slice;
pub(crate) mod simd;
mod span;
mod team;

pub(crate) use allocate::{assemble, reserve, reserved, zeroed};
pub(crate) use append::{Append, Appended, PieceBuffer};
pub(crate) use ascending::{balanced_cuts, gallop, prefix_sums, ranks};
pub(crate) use bits::{are_all_set, pack_flags, set_bits, unpack_flags};
pub(crate) use cast::{Flag, typed, typed_mut};
pub(crate) use group::{Payload, group};
pub(crate) use items::{
    Items, Scratch, copy_runs, copy_strided, count_set, fill, gather, retain_flagged, with_same_size_type,
};
pub(crate) use parallel::{
    GRAIN, chunk_ranges, cleared, in_pieces, lock, map_each, map_each_with, on_new_threads, piece_bounds, ranges,
    split_by, tabulate, try_map_each_with,
};
pub(crate) use per_member::PerMember;
pub(crate) use room::{ensure_room, ensure_room_for_job};
pub(crate) use shared_slice::SharedSlice;
pub(crate) use span::Span;
pub(crate) use team::{Padded, Team};
