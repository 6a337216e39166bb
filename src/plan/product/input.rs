//! What the planner knows of a product.

use crate::Result;
use crate::algebra::{DynSemiring, Terminal};
use crate::expr::Method;
use crate::plan::profile::{Profile, sample_dot_length, sample_terms};
use crate::plan::{Factor, MaskMatrix};
use crate::storage::Layout;

/// A compressed operand may be made dense for SpMM if it has an entry in at least one of this many positions.
const SPMM_PLACES_PER_ENTRY: f64 = 64.0;

/// Everything that the choice of a product's algorithm depends on.
#[derive(Clone, Copy)]
pub(crate) struct PlannerInput {
    pub(super) a: Profile,
    pub(super) b: Profile,
    /// The terms of the whole product. It starts as an estimate, which the caller may replace by a count.
    pub(crate) terms: f64,
    pub(super) has_mask: bool,
    /// The positions that the mask allows.
    pub(super) allowed: f64,
    /// True if the mask is compressed and not complemented, so that its entries are the positions that it allows.
    pub(super) mask_lists_positions: bool,
    /// The layout of a compressed mask.
    pub(super) mask_layout: Option<Layout>,
    /// The mean length of the shorter vector in a dot product.
    pub(super) dot_length: f64,
    /// True if every term is the same, so that terms are only counted.
    pub(super) counts: bool,
    /// True if an entry's first term settles its value.
    pub(super) first_term_suffices: bool,
    pub(crate) on_gpu: bool,
    pub(crate) method: Option<Method>,
    /// True if the result must come by row, unless the mask lists its positions.
    pub(crate) by_row: bool,
    /// True if both operands are dense, and their holes can be padded so that a GEMM serves.
    pub(crate) may_pad: bool,
}

impl PlannerInput {
    /// The input for a product on the CPU, with no method asked for, and with the entries taken to be spread evenly.
    pub(crate) fn new(a: &Factor, b: &Factor, semiring: &DynSemiring, mask: Option<&MaskMatrix>) -> Self {
        let mut input = Self::of_profiles(a.profile(Layout::ByRow), b.profile(Layout::ByColumn), semiring, mask);
        let constant_term = semiring.constant_term(a.storage.core.values.iso(), b.storage.core.values.iso(), false);
        input.counts = constant_term.is_some();
        input.first_term_suffices |= constant_term.is_some_and(|term| semiring.add.absorbs(term));
        input
    }

    /// Allows for skew, from samples of those operands that are on the host.
    pub(crate) fn sample(&mut self, a: &Factor, b: &Factor, mask: Option<&MaskMatrix>) -> Result<()> {
        if let Some(terms) = sample_terms(a, b)? {
            self.terms = terms;
        }
        if let Some(mask) = mask.filter(|_| self.mask_lists_positions)
            && let Some(length) = sample_dot_length(a, b, &mask.storage)?
        {
            self.dot_length = length;
        }
        Ok(())
    }

    /// True if the estimate of the terms should be checked before a row-wise product runs. It can miss a hub that makes
    /// a thousand times as many, which matters if there is another algorithm whose cost does not grow with the terms.
    pub(crate) fn needs_exact_terms(&self) -> bool {
        let could_be_dense = |operand: &Profile| !operand.is_vector && suits_spmm(operand);
        (self.mask_lists_positions && self.method.is_none()) || could_be_dense(&self.a) || could_be_dense(&self.b)
    }

    pub(in crate::plan) fn of_profiles(
        a: Profile,
        b: Profile,
        semiring: &DynSemiring,
        mask: Option<&MaskMatrix>,
    ) -> Self {
        let positions = a.outer * b.outer;
        let allowed = match mask {
            Some(MaskMatrix { storage, complemented: false }) => storage.core.nnz() as f64,
            Some(MaskMatrix { storage, .. }) if storage.core.is_all_true() => {
                (positions - storage.core.nnz() as f64).max(0.0)
            }
            _ => positions,
        };
        Self {
            a,
            b,
            terms: even_terms(&a, &b),
            has_mask: mask.is_some(),
            allowed,
            mask_lists_positions: mask.is_some_and(|mask| !mask.complemented && mask.storage.core.pattern().is_some()),
            mask_layout: mask.filter(|mask| mask.storage.core.pattern().is_some()).map(|mask| mask.storage.layout),
            dot_length: a.mean_length().min(b.mean_length()),
            counts: false,
            first_term_suffices: semiring.add.terminal == Terminal::Always,
            on_gpu: false,
            method: None,
            by_row: false,
            may_pad: false,
        }
    }

    /// The most entries that the result is likely to have.
    pub(in crate::plan) fn result_nnz(&self) -> f64 {
        self.terms.min(self.allowed)
    }
}

/// The terms of a product whose entries are spread evenly.
fn even_terms(a: &Profile, b: &Profile) -> f64 {
    a.nnz * b.nnz / a.inner.max(b.inner)
}

/// True if an operand is dense enough to be the right one of an SpMM.
pub(super) fn suits_spmm(right: &Profile) -> bool {
    right.is_full() || right.places() <= SPMM_PLACES_PER_ENTRY * right.nnz
}
