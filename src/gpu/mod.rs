//! The GPU back end: launchers for the kernels in `jit_templates/`.
//!
//! Each function queues its kernels and returns arrays that are resident on the device.

mod compact;
mod dense;
mod dot3;
mod kronecker;
mod map;
mod pattern;
mod prelude;
mod reduce;
mod rows;
mod rule;
mod select;
mod strided;
mod times_dense;
mod transpose;
mod union;
mod visit;
mod warm;
mod window;

pub(crate) use dense::{to_bitmap, to_compressed};
pub(crate) use dot3::{Analysis, dot3, dot3_total};
pub(crate) use kronecker::pair_up;
pub(crate) use map::{are_equal, cast, filled, gather, join, writable};
pub(crate) use reduce::reduce;
pub(crate) use rows::{rows, terms_before};
pub(crate) use select::select;
pub(crate) use strided::run_strided;
pub(crate) use times_dense::times_dense;
pub(crate) use transpose::transpose;
pub(crate) use union::{merge, scatter};
pub(crate) use visit::visit;
pub(crate) use window::{Sending, cut_vectors, window};
