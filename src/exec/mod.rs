//! What users call. An expression is checked, given to a back end, and then evaluated in terms of that one's kernels.

mod align;
mod bands;
mod context;
mod eager;
mod elementwise;
mod evaluate;
mod expr;
mod indices;
mod kronecker;
mod methods;
mod node;
mod placement;
mod plan;
mod prepared;
mod product;
mod reduce;
mod region;
mod runner;
mod strided;
mod tiled;
mod update;
mod work;

pub use expr::Expr;
pub use indices::Indices;
pub use plan::Method;
pub use prepared::Prepared;
pub(crate) use runner::Runner;
pub(crate) use strided::{Formula, Program};
pub use update::Update;

#[cfg(test)]
mod wide_offsets;
