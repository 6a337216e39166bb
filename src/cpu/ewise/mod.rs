//! The element-wise jobs.
//!
//! | File           | Job                                                             |
//! |----------------|-----------------------------------------------------------------|
//! | `pass.rs`      | Apply, select, masking, emult, and the union of two dense cores |
//! | `chain/`       | Several of those in one pass, with or without a reduction       |
//! | `merge/`       | The union of two compressed cores                               |
//! | `scatter.rs`   | The union of a dense core with a compressed one, in place       |
//! | `diagonals.rs` | `tril`, `triu` and `diag` of a compressed core                  |
//!
//! They share `probe.rs`, which finds the partners of a batch of entries, and `op.rs`, which applies the operator.

mod batch;
mod chain;
mod diagonals;
mod merge;
mod op;
mod pass;
mod probe;
mod scatter;

pub(super) use chain::{chain, reduce_chain};
pub(super) use diagonals::select_diagonals;
pub(super) use merge::merge;
pub(super) use op::{BatchOp, LocalIndices};
pub(super) use pass::ewise;
pub(super) use scatter::scatter;
