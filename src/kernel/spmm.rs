//! Products of a compressed core with a dense one: SpMV, SpMM and the pull step of a traversal.

use super::Product;
use crate::algebra::DynSemiring;
use crate::storage::{Array, Compressed, DenseCore, Values};

/// Vector `v` of the result is the sum over `k` of `left(v, k)` times vector `k` of `right`. If `right` is one wide,
/// this is SpMV.
///
/// Both operands have entries, and their values are of the semiring's type. The result is dense.
pub(crate) struct Spmm {
    pub(crate) left: Compressed,
    pub(crate) right: DenseCore,
    pub(crate) semiring: DynSemiring,
    /// True if `left` is the multiplier's `y`.
    pub(crate) flipxy: bool,
}

/// SpMV for only those vectors of `left` that a mask allows. The product's `right` is one wide.
pub(crate) struct Pull {
    pub(crate) product: Spmm,
    pub(crate) mask: PullMask,
}

/// A structural mask with a flag for each vector of a [`Pull`].
pub(crate) struct PullMask {
    /// `None` if every flag is set.
    pub(crate) present: Option<Array>,
    pub(crate) complemented: bool,
}

impl Product for Spmm {
    fn semiring(&self) -> &DynSemiring {
        &self.semiring
    }

    fn values(&self) -> (&Values, &Values) {
        (&self.left.values, &self.right.values)
    }

    fn flipxy(&self) -> bool {
        self.flipxy
    }
}
