//! The CPU back end. Work is cut into pieces whose bounds depend only on the operands, so results are the same
//! bits at any thread count.

mod band;
mod compact;
mod dot3;
mod find;
mod join;
mod kronecker;
mod merge;
mod reduce;
mod rows;
mod scatter;
mod select;
mod strided;
mod times_dense;
mod values;
mod visit;

pub(crate) use band::band;
pub(crate) use dot3::{Analysis, dot3, dot3_total};
pub(crate) use join::join;
pub(crate) use kronecker::pair_up;
pub(crate) use merge::merge;
pub(crate) use reduce::reduce;
pub(crate) use rows::{rows, terms_before};
pub(crate) use scatter::scatter;
pub(crate) use select::select;
pub(crate) use strided::run_strided;
pub(crate) use times_dense::times_dense;
pub(crate) use visit::visit;
