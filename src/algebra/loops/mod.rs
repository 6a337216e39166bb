//! The CPU's innermost loops. Each is compiled for one operator, monoid or semiring, and kernels call it through a
//! function pointer on a batch of values. So a kernel is compiled once for all types and operators.

pub(super) mod batch;
pub(super) mod dense_rows;
pub(super) mod each;
pub(super) mod folding;
pub(super) mod full_dots;
pub(super) mod fused;
pub(super) mod monoid;
pub(super) mod row_loops;
mod series;
pub(super) mod sparse_row;
pub(super) mod spmv;
pub(super) mod stencil_rows;
pub(super) mod tile;
