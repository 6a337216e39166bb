//! The rules for a product whose operands are iso, which every kind of product shares.

use crate::algebra::{DynSemiring, Scalar};
use crate::storage::Values;

/// A job that multiplies the values of two operands and adds the terms.
pub(crate) trait Product {
    fn semiring(&self) -> &DynSemiring;

    /// The values of the job's first operand and of its second.
    fn values(&self) -> (&Values, &Values);

    /// True if the job's first operand is the multiplier's `y`.
    fn flipxy(&self) -> bool;

    /// The value of every term, if both operands are iso. An entry of the result then depends only on how many terms
    /// it has, so kernels count them.
    fn constant_term(&self) -> Option<Scalar> {
        let (first, second) = self.values();
        self.semiring().constant_term(first.iso(), second.iso(), self.flipxy())
    }

    /// The values of the result, if it is iso because any number of equal terms add up to that term. Kernels then
    /// compute only the pattern.
    fn iso_result(&self) -> Option<Values> {
        let term = self.constant_term()?;
        self.semiring().add.absorbs(term).then_some(Values::Iso(term))
    }
}
