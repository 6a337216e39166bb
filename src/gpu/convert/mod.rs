//! Casts, copies, changes of format, and windows.

mod arrays;
mod format;
mod window;

pub(super) use arrays::{are_equal, cast, cast_source, concatenate, copy_source, fill, gather, writable};
pub(super) use format::{compress, needs_for_bitmap, needs_to_compress, to_bitmap};
pub(super) use window::{Upload, cut_vectors, needs_for_window, window};

use crate::algebra::Type;
use crate::device::Source;

/// The sources for arrays and matrices of one type, but for casts.
pub(super) fn sources(offset: Type, ty: Type) -> Vec<Source> {
    vec![arrays::copy_source(ty), format::source(offset, Some(ty)), window::source(offset)]
}
