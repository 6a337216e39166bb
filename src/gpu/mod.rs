//! The GPU back end: launchers for the kernels in `jit_templates/`.
//!
//! Each function queues its kernels and returns arrays that are resident on the device.

mod compact;
mod dense;
mod dot3;
mod kernels;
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

pub(crate) use strided::run_strided;
