//! The GPU back end: launchers for the kernels in `jit_templates/`, which has a folder for each module here.
//!
//! A launcher declares its template and the parameters of its kernels, chooses a prelude, and queues the kernels. The
//! arrays that it returns are resident on the device.

mod common;
mod components;
mod convert;
mod dependencies;
mod dot3;
mod ewise;
mod kernels;
mod kronecker;
mod peel;
mod propagate;
mod reduce;
mod rehearsal;
mod saxpy;
mod spmm;
mod strided;
mod strong;
mod topk;
mod transpose;
mod vote;
mod walk;
mod warm;

pub(crate) use rehearsal::Rehearsal;
