//! The row-wise product of two compressed cores, also called saxpy or Gustavson's method.

use super::{EwiseOp, Product};
use crate::algebra::{DynSemiring, Scalar};
use crate::storage::{Compressed, Core, Values};

/// Vector `v` of the result is the sum over `k` of `left(v, k)` times vector `k` of `right`.
///
/// Both operands have entries, and their values are of the semiring's type. The terms of an entry are added in an
/// order that depends only on the operands, so float results repeat.
pub(crate) struct Saxpy {
    pub(crate) left: Compressed,
    pub(crate) right: Compressed,
    pub(crate) semiring: DynSemiring,
    /// True if `left` is the multiplier's `y`.
    pub(crate) flipxy: bool,
    pub(crate) mask: Option<SaxpyMask>,
    pub(crate) filter: RowFilter,
}

/// A structural mask in any format, with the result's vectors and width.
#[derive(Clone)]
pub(crate) struct SaxpyMask {
    pub(crate) core: Core,
    pub(crate) complemented: bool,
}

/// What is dropped from each vector of a product while that is still in its accumulator. The mask applies first, then
/// the predicates, and then the top-k.
#[derive(Clone, Default)]
pub(crate) struct RowFilter {
    pub(crate) predicates: Vec<Predicate>,
    pub(crate) top: Option<TopK>,
}

/// A select: it keeps an entry if `op` gives `true` for the entry's value and `scalar`.
#[derive(Clone)]
pub(crate) struct Predicate {
    /// The entry takes the place of the scanned value, and `scalar` that of the probed one. Its output is `bool`.
    pub(crate) op: EwiseOp,
    pub(crate) scalar: Scalar,
}

/// Keeps the `count` best entries of each vector. NaN is the worst value, and of equal values the lowest index wins.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct TopK {
    pub(crate) count: u64,
    /// True if larger values are better.
    pub(crate) largest: bool,
}

impl SaxpyMask {
    /// On the CPU, a compressed mask that is not complemented gives the accumulator its pattern, if it has at most this
    /// many entries for each term of the product.
    pub(crate) const ENTRIES_PER_TERM: usize = 4;
}

impl RowFilter {
    /// The most selects that a product applies as it goes. Any further ones are applied to its result.
    pub(crate) const MAX_PREDICATES: usize = 4;
}

impl Product for Saxpy {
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
