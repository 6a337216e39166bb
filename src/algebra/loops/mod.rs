//! The CPU's innermost loops. Each is compiled for one operator, monoid or semiring, and kernels call it through a
//! function pointer on a batch of values. So a kernel is compiled once for all types and operators.

/// Returns `Self::of` for the semiring of `add` and `multiply`, if it is listed. Each line of the list has a monoid, a
/// multiplier and the types that they are compiled for.
macro_rules! return_loops_if_listed {
    ($add:ident, $multiply:ident; $($Add:ident $Multiply:ident $types:tt)*) => {$(
        if $add.is::<$Add>() && $multiply.is::<$Multiply>() {
            return with_type!($add.ty, T in $types => Some(Self::of::<T, $Add, $Multiply>()), else None);
        }
    )*};
}

pub(super) mod batch;
pub(super) mod dense_rows;
pub(super) mod each;
pub(super) mod full_dots;
pub(super) mod fused;
pub(super) mod monoid;
pub(super) mod relax_loop;
pub(super) mod relax_rows;
pub(super) mod row_loops;
pub(super) mod scattered_dots;
mod series;
pub(super) mod sparse_row;
pub(super) mod spmv;
pub(super) mod stencil_rows;
pub(super) mod sums;
pub(super) mod tile;
