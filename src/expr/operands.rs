//! What operations take as their operands. These traits exist so that the compiler's refusal can name the fix.

use super::{Expr, Indices};
use crate::matrix::Tensor;

/// A matrix or an expression for one, owned or borrowed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a matrix",
    label = "this needs a `Matrix`, or an expression for one",
    note = "to multiply by a vector, call `a.mxv(&v, ..)` or `v.vxm(&a, ..)`; `v.as_column()` makes a matrix of it"
)]
pub trait MatrixOperand<T>: Into<Expr<T, 2>> {}

#[diagnostic::do_not_recommend]
impl<T, Operand: Into<Expr<T, 2>>> MatrixOperand<T> for Operand {}

/// A vector or an expression for one, owned or borrowed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a vector",
    label = "this needs a `Vector`, or an expression for one",
    note = "to multiply two matrices, call `a.mxm(&b, ..)`; `b.column(j)` and `Vector::from_dense` make vectors"
)]
pub trait VectorOperand<T>: Into<Expr<T, 1>> {}

#[diagnostic::do_not_recommend]
impl<T, Operand: Into<Expr<T, 1>>> VectorOperand<T> for Operand {}

/// Anything that converts to [`Indices`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of indices",
    note = "pass `..`, a range or a list of `u64`, or a `&Vector` of integers",
    note = "a list of `usize` goes by reference, even if it is a slice already: write `&list`"
)]
pub trait IndexList: Into<Indices> {}

#[diagnostic::do_not_recommend]
impl<List: Into<Indices>> IndexList for List {}

/// Nothing implements this. It is the bound of the `mxm` that vectors have only in order to refuse it.
#[diagnostic::on_unimplemented(
    message = "`mxm` multiplies two matrices, and its left operand here is a vector",
    note = "call `v.vxm(&a, ..)`, or make a matrix of the vector with `v.as_column()`"
)]
pub trait NoOperand {}

impl<T> Tensor<T, 1> {
    #[doc(hidden)]
    pub fn mxm<Semiring>(&self, _: impl NoOperand, _: Semiring) -> Expr<T, 1> {
        self.into()
    }
}

impl<T> Expr<T, 1> {
    #[doc(hidden)]
    pub fn mxm<Semiring>(&self, _: impl NoOperand, _: Semiring) -> Self {
        self.clone()
    }
}
