//! Chooses the algorithm of a product, by the cost of each that can serve.

use std::fmt::{self, Display};

use super::profile::{Profile, sample_dot_length, sample_terms};
use super::{Factor, MaskMatrix, cost};
use crate::Result;
use crate::algebra::{DynSemiring, Terminal};
use crate::expr::Method;
use crate::storage::Layout;

/// A compressed operand may be made dense for SpMM if it has an entry for this many of its places.
const SPMM_PLACES_PER_ENTRY: f64 = 64.0;

/// How a product is computed. An algorithm with a layout gives its result in that layout: by row, A is the job's left
/// operand, and by column, B is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Algorithm {
    /// A dot product for each position that the mask allows.
    Dot,
    /// Row-wise, with both operands compressed. If the left one is a vector, this is a push.
    Saxpy(Layout),
    /// The right operand is a vector, which is made dense. With a mask, only the allowed rows are computed.
    Pull(Layout),
    /// The right operand is dense, or is nearly so and is made dense, as the frontiers of many searches are.
    Spmm(Layout),
    /// Both operands are full.
    Gemm,
}

/// All that the choice depends on.
#[derive(Clone, Copy)]
pub(crate) struct PlannerInput {
    a: Profile,
    b: Profile,
    /// The terms of the whole product. It starts as an estimate, which the caller may replace by a count.
    pub(crate) terms: f64,
    has_mask: bool,
    /// The positions that the mask allows.
    allowed: f64,
    /// True if those are the entries of a compressed mask.
    mask_lists_positions: bool,
    /// The mean length of the shorter vector in a dot product.
    dot_length: f64,
    /// True if every term is the same, so that terms are only counted.
    counts: bool,
    /// True if an entry's first term settles its value.
    first_term_suffices: bool,
    pub(crate) on_gpu: bool,
    pub(crate) method: Option<Method>,
    /// True if the result must come by row, unless the mask lists its positions.
    pub(crate) by_row: bool,
}

/// The algorithms that were weighed, the chosen one first.
pub(crate) struct ProductPlan {
    candidates: Vec<Candidate>,
    method: Option<Method>,
    has_vector: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    algorithm: Algorithm,
    cost: f64,
}

impl PlannerInput {
    /// For the CPU, with no method asked for, and with the entries taken to be spread evenly.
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

    /// True if the terms should be counted before a row-wise product runs. An estimate can miss a hub that multiplies
    /// them a thousandfold, which matters if another algorithm is at hand whose cost does not follow them.
    pub(crate) fn needs_exact_terms(&self) -> bool {
        let could_be_dense = |operand: &Profile| !operand.is_vector && self.suits_spmm(operand);
        (self.mask_lists_positions && self.method.is_none()) || could_be_dense(&self.a) || could_be_dense(&self.b)
    }

    pub(super) fn of_profiles(a: Profile, b: Profile, semiring: &DynSemiring, mask: Option<&MaskMatrix>) -> Self {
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
            dot_length: a.mean_length().min(b.mean_length()),
            counts: false,
            first_term_suffices: semiring.add.terminal == Terminal::Always,
            on_gpu: false,
            method: None,
            by_row: false,
        }
    }

    /// The most entries that the result is likely to have.
    pub(super) fn result_nnz(&self) -> f64 {
        self.terms.min(self.allowed)
    }

    fn candidates(&self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        let mut weigh = |algorithm, cost| candidates.push(Candidate { algorithm, cost });
        if self.mask_lists_positions || !(self.a.is_vector || self.b.is_vector) {
            weigh(Algorithm::Dot, self.dot_cost());
        }
        let layouts: &[Layout] = if self.by_row { &[Layout::ByRow] } else { &[Layout::ByRow, Layout::ByColumn] };
        for &layout in layouts {
            let (left, right) = layout.order(&self.a, &self.b);
            let left_setup = transpose_cost(left, left.is_stored_by_outer) + compress_cost(left);
            if right.is_vector {
                weigh(Algorithm::Pull(layout), left_setup + self.pull_cost(left, right));
            } else if self.suits_spmm(right) {
                weigh(Algorithm::Spmm(layout), left_setup + self.spmm_cost(left, right));
            }
            weigh(Algorithm::Saxpy(layout), left_setup + self.saxpy_cost(left, right));
        }
        if let Some(cost) = self.gemm_cost() {
            weigh(Algorithm::Gemm, cost);
        }
        candidates
    }

    fn dot_cost(&self) -> f64 {
        let Self { a, b, .. } = self;
        let per_index = if a.is_dense && b.is_dense {
            cost::DENSE_TERM
        } else if self.on_gpu {
            if self.counts { cost::GPU_DOT_COUNTED_INDEX } else { cost::GPU_DOT_VALUED_INDEX }
        } else {
            let even = if self.counts { cost::DOT_COUNTED_INDEX } else { cost::DOT_VALUED_INDEX };
            even * self.skew().min(cost::MAX_DOT_SKEW)
        };
        let transposes = transpose_cost(a, a.is_stored_by_outer) + transpose_cost(b, b.is_stored_by_outer);
        let per_entry = if self.counts && !self.on_gpu { cost::DOT_COUNTED_ENTRY } else { cost::DOT_ENTRY };
        transposes + self.allowed * (per_entry + self.dot_length * per_index)
    }

    /// The terms, over what they would be if the entries were spread evenly.
    fn skew(&self) -> f64 {
        (self.terms / even_terms(&self.a, &self.b).max(1.0)).max(1.0)
    }

    fn pull_cost(&self, matrix: &Profile, vector: &Profile) -> f64 {
        let mut entries_read = matrix.mean_length();
        if self.first_term_suffices {
            entries_read = entries_read.min(matrix.nnz / self.terms.max(1.0));
        }
        let make_dense = if vector.is_dense { 0.0 } else { vector.inner * cost::DENSE_PLACE };
        let rows = self.allowed.min(matrix.outer);
        make_dense + matrix.outer * cost::SPMV_VECTOR + rows * entries_read * cost::SPMV_ENTRY
    }

    fn suits_spmm(&self, right: &Profile) -> bool {
        right.is_full() || right.places() <= SPMM_PLACES_PER_ENTRY * right.nnz
    }

    /// Every place of the right operand costs a term, whether or not it has an entry.
    fn spmm_cost(&self, left: &Profile, right: &Profile) -> f64 {
        let per_term = if right.is_full() { cost::DENSE_TERM } else { cost::BITMAP_TERM };
        let holes = if self.on_gpu { 0.0 } else { (1.0 - right.nnz / right.places()) * cost::BITMAP_ENTRY };
        let terms = left.nnz * (cost::SPMV_ENTRY + holes + right.outer * per_term);
        let make_dense = if right.is_dense { 0.0 } else { right.places() * cost::DENSE_PLACE };
        let result_passes = if self.has_mask { 2.0 } else { 1.0 };
        let result = result_passes * left.outer * right.outer * cost::DENSE_PLACE;
        transpose_cost(right, right.is_stored_by_inner) + make_dense + terms + result
    }

    fn saxpy_cost(&self, left: &Profile, right: &Profile) -> f64 {
        let work = if self.on_gpu {
            left.nnz * cost::GPU_SAXPY_ENTRY + self.terms * cost::GPU_SAXPY_TERM
        } else if left.is_vector {
            left.nnz * cost::PUSH_ENTRY + self.terms * cost::PUSH_TERM
        } else {
            let masking = if self.has_mask { left.outer * cost::SAXPY_MASKED_VECTOR } else { 0.0 };
            let result = self.result_nnz() * cost::SAXPY_RESULT_ENTRY;
            left.nnz * cost::SAXPY_ENTRY + self.terms * cost::SAXPY_TERM + masking + result
        };
        transpose_cost(right, right.is_stored_by_inner) + compress_cost(right) + left.outer * cost::SAXPY_VECTOR + work
    }

    fn gemm_cost(&self) -> Option<f64> {
        let Self { a, b, .. } = self;
        let places = a.nnz + b.nnz + a.outer * b.outer;
        // A GEMM writes out an iso operand, which must not dwarf what is stored anyway.
        let iso_nnz = if a.is_iso { a.nnz } else { b.nnz };
        let expands_too_much = a.is_iso != b.is_iso && iso_nnz > 0.9 * places;
        let applies = a.is_full() && b.is_full() && !expands_too_much;
        applies.then_some(self.terms * cost::GEMM_TERM + places * cost::DENSE_TERM)
    }
}

fn even_terms(a: &Profile, b: &Profile) -> f64 {
    a.nnz * b.nnz / a.inner.max(b.inner)
}

fn transpose_cost(operand: &Profile, is_at_hand: bool) -> f64 {
    if is_at_hand {
        0.0
    } else if operand.is_dense {
        operand.places() * cost::DENSE_PLACE
    } else {
        operand.nnz * cost::TRANSPOSE_ENTRY + (operand.outer + operand.inner) * cost::DENSE_PLACE
    }
}

fn compress_cost(operand: &Profile) -> f64 {
    if operand.is_dense { operand.places() * cost::DENSE_PLACE } else { 0.0 }
}

impl Algorithm {
    /// The method that a user names to ask for it.
    fn method(self) -> Method {
        match self {
            Self::Dot | Self::Pull(_) => Method::Dot,
            Self::Saxpy(_) | Self::Spmm(_) | Self::Gemm => Method::RowWise,
        }
    }
}

impl ProductPlan {
    pub(crate) fn choose(input: &PlannerInput) -> Self {
        let is_unwanted =
            |candidate: &Candidate| input.method.is_some_and(|asked| asked != candidate.algorithm.method());
        let mut candidates = input.candidates();
        candidates.sort_by(|x, y| is_unwanted(x).cmp(&is_unwanted(y)).then(x.cost.total_cmp(&y.cost)));
        Self { candidates, method: input.method, has_vector: input.a.is_vector || input.b.is_vector }
    }

    pub(crate) fn algorithm(&self) -> Algorithm {
        self.candidates[0].algorithm
    }

    pub(super) fn cost(&self) -> f64 {
        self.candidates[0].cost
    }

    fn name(&self, algorithm: Algorithm) -> String {
        match algorithm {
            Algorithm::Dot => "dot products".into(),
            Algorithm::Gemm => "gemm".into(),
            Algorithm::Pull(_) => "pull".into(),
            Algorithm::Saxpy(_) | Algorithm::Spmm(_) if self.has_vector => "push".into(),
            Algorithm::Saxpy(layout) => format!("row-wise, {layout}"),
            Algorithm::Spmm(layout) => format!("sparse times dense, {layout}"),
        }
    }
}

impl Display for ProductPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chosen = self.candidates[0];
        f.write_str(&self.name(chosen.algorithm))?;
        let runner_up = self.candidates.iter().find(|other| other.algorithm.method() != chosen.algorithm.method());
        match (self.method, runner_up) {
            (Some(asked), _) if asked == chosen.algorithm.method() => f.write_str(" (it was asked for)"),
            (None, Some(other)) => {
                let ratio = other.cost / chosen.cost;
                write!(f, " ({} would cost an estimated {ratio:.1} times as much)", self.name(other.algorithm))
            }
            _ => f.write_str(" (no other method applies)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algebra::{Any, Pair, Semiring};

    fn graph() -> Profile {
        Profile::estimated(1_000_000, 1_000_000, 2e7)
    }

    fn unmasked(a: Profile, b: Profile) -> PlannerInput {
        PlannerInput::of_profiles(a, b, &Semiring::<bool>::new(Any, Pair).semiring, None)
    }

    fn algorithm(input: PlannerInput) -> Algorithm {
        ProductPlan::choose(&input).algorithm()
    }

    #[test]
    fn a_sparse_mask_takes_dot_products_and_none_takes_saxpy() {
        let square = unmasked(graph(), graph());
        let masked = PlannerInput { allowed: 2e7, mask_lists_positions: true, ..square };
        assert_eq!(algorithm(masked), Algorithm::Dot);
        assert_eq!(algorithm(square), Algorithm::Saxpy(Layout::ByRow));
        assert_eq!(
            algorithm(PlannerInput { method: Some(Method::RowWise), ..masked }),
            Algorithm::Saxpy(Layout::ByRow)
        );
    }

    #[test]
    fn a_small_frontier_is_pushed_and_a_large_one_pulled() {
        let step =
            |nnz| unmasked(graph(), Profile { is_stored_by_inner: false, ..Profile::estimated(1, 1_000_000, nnz) });
        assert_eq!(algorithm(step(100.0)), Algorithm::Saxpy(Layout::ByColumn));
        assert_eq!(algorithm(PlannerInput { allowed: 5e5, ..step(3e5) }), Algorithm::Pull(Layout::ByRow));
        assert_eq!(
            algorithm(PlannerInput { method: Some(Method::Dot), ..step(100.0) }),
            Algorithm::Pull(Layout::ByRow)
        );
    }
}
