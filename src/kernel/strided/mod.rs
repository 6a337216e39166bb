//! Jobs on N-dimensional arrays, as both back ends are given them.

mod layout;
mod sequence;
mod view;

pub(crate) use layout::{BlasLayout, StridedLayout};
pub(crate) use sequence::{Recorded, Sequence, StagedCopy, StridedStep};
pub(crate) use view::{Data, Slot, View};

use crate::algebra::{DynMonoid, DynSemiring};
use crate::kernel::EwiseOp;

/// What fills a target. The target has at least one item, no two at one position, and is not among the operands.
#[derive(Clone)]
pub(crate) enum Job {
    Zip(Box<Zip>),
    Gemm(Box<Gemm>),
    Reduce(Box<ReduceStage>),
}

/// Computes each item from the items of two operands. Their layouts and the target's are
/// [merged](StridedLayout::merged).
#[derive(Clone)]
pub(crate) struct Zip {
    pub(crate) operands: [View; 2],
    pub(crate) rule: EwiseOp,
    /// True if the first operand is not read, and its positions stand in for its values, as `i32` or `i64`.
    pub(crate) counts: bool,
}

/// A batch of matrix products.
///
/// The operands and the target have three axes, hold the semiring's type, and have a [`BlasLayout`]. The target is by row,
/// with its matrices one after another.
#[derive(Clone)]
pub(crate) struct Gemm {
    /// A and B.
    pub(crate) operands: [View; 2],
    pub(crate) semiring: DynSemiring,
    /// For `plus_times` only: `alpha` and `beta`, with no axes. If `beta` is zero, the target is not read.
    pub(crate) scales: Option<[View; 2]>,
}

/// One stage of a reduction along an axis.
///
/// The values are packed, with the shape `[outer, len, inner]`. The middle axis is cut into [parts](Self::parts), and each
/// is reduced, which gives a packed target of the shape `[outer, parts, inner]`. Stages follow until there is one part.
#[derive(Clone)]
pub(crate) struct ReduceStage {
    pub(crate) values: View,
    pub(crate) monoid: DynMonoid,
}

impl Job {
    /// Every view that the job reads.
    pub(crate) fn operands(&self) -> Vec<&View> {
        match self {
            Self::Zip(job) => job.operands.iter().collect(),
            Self::Gemm(job) => job.operands.iter().chain(job.scales.iter().flatten()).collect(),
            Self::Reduce(job) => vec![&job.values],
        }
    }

    /// What the burble and a pipeline's drawing call it.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Zip(job) if job.counts => "count".into(),
            Self::Zip(job) if job.rule.function.picked_side().is_some() => "copy".into(),
            Self::Zip(job) => format!("map {}", job.rule.function),
            Self::Gemm(job) => format!("gemm {} {:?}", job.semiring, job.sizes()),
            Self::Reduce(job) => format!("reduce {} {:?}", job.monoid, job.sizes()),
        }
    }
}

impl Gemm {
    /// `[batch, rows, cols, terms]`, which BLAS calls the batch count, `m`, `n` and `k`.
    pub(crate) fn sizes(&self) -> [usize; 4] {
        let [a, b] = self.operands.each_ref().map(View::shape);
        [a[0], a[1], b[2], a[2]]
    }

    /// Whether BLAS has this product.
    pub(crate) fn is_blas(&self) -> bool {
        self.semiring.is_plus_times() && self.semiring.ty().rounds()
    }
}

impl ReduceStage {
    /// The most values in a part whose values are contiguous. A kernel adds those pairwise.
    pub(crate) const MAX_CONTIGUOUS_PART: usize = 1 << 15;
    /// The most values in a part whose values lie apart. A kernel adds those one after another, so there are few enough
    /// that a float sum is about as accurate as a pairwise one.
    const MAX_STRIDED_PART: usize = 32;

    /// `[outer, len, inner]`.
    pub(crate) fn sizes(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.values.shape()[axis])
    }

    pub(crate) fn parts(&self) -> usize {
        let [_, len, inner] = self.sizes();
        len.div_ceil(if inner == 1 { Self::MAX_CONTIGUOUS_PART } else { Self::MAX_STRIDED_PART })
    }
}
