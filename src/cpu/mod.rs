//! The CPU back end. `kernels.rs` implements [`Kernels`](crate::kernel::Kernels), and each job has a module of its own.
//! `values.rs` reads and multiplies values in batches, `matching/` intersects vectors, and `compact/` removes zombies.
//! Several jobs use each of them.
//!
//! A job is cut into *pieces*, which threads take, and a piece into *batches*, which stay in L1. The bounds of both
//! depend only on the operands, so results have the same bits at any thread count.

mod best;
mod compact;
mod components;
mod convert;
mod dependencies;
mod dot3;
mod ewise;
mod kernels;
mod kronecker;
mod matching;
mod orient;
mod peel;
mod propagate;
mod reduce;
mod route;
mod saxpy;
mod spmm;
mod strided;
mod strong;
mod topk;
mod values;
mod vote;
mod walk;
