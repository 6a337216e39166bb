//! The CPU back end. Work is cut into pieces whose bounds depend only on the operands, so results are the same
//! bits at any thread count.

mod compact;
mod convert;
mod dot3;
mod ewise;
mod kronecker;
mod reduce;
mod saxpy;
mod spmm;
mod strided;
mod topk;
mod values;

pub(crate) use convert::join;
pub(crate) use dot3::{Analysis, dot3, dot3_total};
pub(crate) use ewise::{band, merge, scatter, visit};
pub(crate) use kronecker::pair_up;
pub(crate) use reduce::reduce;
pub(crate) use saxpy::{rows, terms_before};
pub(crate) use spmm::times_dense;
pub(crate) use strided::run_strided;
pub(crate) use topk::select;
