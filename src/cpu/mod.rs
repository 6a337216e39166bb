//! The CPU back end. Work is cut into pieces whose bounds depend only on the operands, so results are the same
//! bits at any thread count.

mod compact;
mod dot3;
mod find;
mod join;
mod kronecker;
mod reduce;
mod rows;
mod select;
mod times_dense;
mod union;
mod values;
mod visit;

pub(crate) use dot3::{dot3, dot3_total};
pub(crate) use join::join;
pub(crate) use kronecker::pair_up;
pub(crate) use reduce::reduce;
pub(crate) use rows::{rows, terms_before};
pub(crate) use select::select;
pub(crate) use times_dense::times_dense;
pub(crate) use union::{merge, scatter};
pub(crate) use visit::visit;
