//! The GPU back end: launchers for the kernels in `jit_templates/`.
//!
//! Each function queues its kernels and returns arrays that are resident on the device.

mod compact;
mod dense;
mod dot3;
mod map;
mod pattern;
mod prelude;
mod reduce;
mod select;
mod transpose;
mod warm;

pub(crate) use dense::to_bitmap;
pub(crate) use dot3::{dot3, dot3_total};
pub(crate) use map::{cast, gather};
pub(crate) use reduce::{reduce, reduce_vectors};
pub(crate) use select::select;
pub(crate) use transpose::transpose;
