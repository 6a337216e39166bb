//! The CPU back end. Work is cut into pieces whose bounds depend only on the operands, so results are the same
//! bits at any thread count.

mod compact;
mod convert;
mod dot3;
mod ewise;
mod kernels;
mod kronecker;
mod reduce;
mod saxpy;
mod spmm;
mod strided;
mod topk;
mod values;
