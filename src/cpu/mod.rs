//! The CPU back end. Work is cut into pieces whose bounds depend only on the operands, so results are the same
//! bits at any thread count.

mod compact;
mod dot3;
mod reduce;
mod select;
mod simd;
mod symbolic;

pub(crate) use dot3::{dot3, dot3_total};
pub(crate) use reduce::{reduce, reduce_vectors};
pub(crate) use select::select;
pub(crate) use simd::Cpu;
pub use simd::Simd;
pub(crate) use symbolic::{Excluded, product_pattern};
