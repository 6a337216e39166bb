//! What the launchers share: pointers to arrays, preludes, patterns, prefix sums and compaction.

mod compact;
mod operator;
mod pattern;
mod pointers;
mod prelude;
mod rows;
mod scan;

pub(super) use compact::{Compaction, keep_marked, needs_to_keep_marked};
pub(super) use operator::{
    AxisParam, DeviceAxis, DeviceOperator, LoneValues, OperatorParam, OperatorVariant, Signature,
};
pub(super) use pattern::{
    PatternKernels, PatternParam, TiledPattern, bit_words, read_offset, tile_blocks, with_offsets,
};
pub(super) use pointers::{Literal, Pointers, ValuesParam};
pub(super) use prelude::{
    Arithmetic, cuda_body, max_shared_memory, offset_prelude, offset_type_of, partial_bytes, same_size_type,
    widest_offset, with_monoid, with_semiring,
};
pub(super) use rows::{MAX_WARP_ROW, ROW_READS, RowsParam, STEP_WORDS_BYTES, hub_list, step_words};
pub(super) use scan::{Scan, ScanParam};

/// The lanes of a warp, which are also the bits in a word of marks.
pub(super) const WARP: usize = 32;
