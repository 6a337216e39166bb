//! What each algorithm would cost for a product.

use super::input::suits_spmm;
use super::{Algorithm, Candidate, PlannerInput};
use crate::kernel::SaxpyMask;
use crate::plan::cost;
use crate::plan::profile::Profile;
use crate::storage::Layout;

impl PlannerInput {
    /// Each algorithm that can serve, with its cost.
    pub(super) fn candidates(&self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        let mut weigh = |algorithm, cost| candidates.push(Candidate { algorithm, cost });
        // A pull reads all of a dense matrix, where dot products read only what a sparse vector selects.
        let selects = |vector: &Profile, matrix: &Profile| !self.on_gpu && !vector.is_dense && matrix.is_dense;
        let suits_dots = match (self.a.is_vector, self.b.is_vector) {
            (false, false) => true,
            (true, false) => selects(&self.a, &self.b),
            (false, true) => selects(&self.b, &self.a),
            (true, true) => false,
        };
        if self.mask_lists_positions || suits_dots {
            weigh(Algorithm::Dot, self.listing_cost() + self.dot_cost());
        }
        let layouts: &[Layout] = if self.by_row { &[Layout::ByRow] } else { &[Layout::ByRow, Layout::ByColumn] };
        for &layout in layouts {
            let (left, right) = layout.order(&self.a, &self.b);
            let left_setup = transpose_cost(left, left.is_stored_by_outer) + compress_cost(left);
            if right.is_vector {
                weigh(Algorithm::Pull(layout), left_setup + self.pull_cost(left, right));
            } else if suits_spmm(right) {
                weigh(Algorithm::Spmm(layout), left_setup + self.spmm_cost(left, right));
            }
            weigh(Algorithm::Saxpy(layout), left_setup + self.mask_setup(layout) + self.saxpy_cost(left, right));
        }
        if let Some(cost) = self.gemm_cost() {
            weigh(Algorithm::Gemm, cost);
        }
        candidates
    }

    /// The cost on the CPU of listing the positions that a dense or complemented mask allows, for dot products.
    fn listing_cost(&self) -> f64 {
        if !self.has_mask || self.mask_lists_positions || self.on_gpu {
            return 0.0;
        }
        self.a.outer * self.b.outer * cost::LISTING_PLACE + self.allowed * cost::LISTING_ENTRY
    }

    fn dot_cost(&self) -> f64 {
        let Self { a, b, .. } = self;
        let per_index = if a.is_dense && b.is_dense {
            cost::DENSE_TERM
        } else if self.on_gpu {
            if self.counts { cost::GPU_DOT_COUNTED_INDEX } else { cost::GPU_DOT_VALUED_INDEX }
        } else if self.counts {
            cost::DOT_COUNTED_INDEX
        } else {
            cost::DOT_VALUED_INDEX
        };
        let transposes = transpose_cost(a, a.is_stored_by_outer) + transpose_cost(b, b.is_stored_by_outer);
        let indices = self.allowed * self.dot_length * per_index;
        if self.counts && !self.on_gpu {
            transposes * cost::COUNTED_TRANSPOSE_SHARE + self.allowed * cost::DOT_COUNTED_ENTRY + indices
        } else {
            transposes + self.allowed * cost::DOT_ENTRY + indices
        }
    }

    /// The cost of transposing a compressed mask into the layout of a row-wise product's result. A mask that is much
    /// longer than the result is not transposed but looked up, so the cost follows the size of the result.
    fn mask_setup(&self, layout: Layout) -> f64 {
        let is_transposed = self.mask_lists_positions && self.mask_layout.is_some_and(|stored| stored != layout);
        if is_transposed { self.result_nnz() * cost::TRANSPOSE_ENTRY } else { 0.0 }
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

    /// The cost of SpMM, in which every position of the right operand costs a term, whether or not it has an entry.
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
        } else if self.mask_lists_positions && self.allowed <= self.terms * SaxpyMask::ENTRIES_PER_TERM as f64 {
            let mask = left.outer * cost::LISTED_SAXPY_VECTOR + self.allowed * cost::LISTED_SAXPY_MASK_ENTRY;
            left.nnz * cost::LISTED_SAXPY_ENTRY + self.terms * cost::LISTED_SAXPY_TERM + mask
        } else {
            let masking = if self.has_mask { left.outer * cost::SAXPY_MASKED_VECTOR } else { 0.0 };
            let result = self.result_nnz() * cost::SAXPY_RESULT_ENTRY;
            left.nnz * cost::SAXPY_ENTRY + self.terms * cost::SAXPY_TERM + masking + result
        };
        transpose_cost(right, right.is_stored_by_inner) + compress_cost(right) + left.outer * cost::SAXPY_VECTOR + work
    }

    fn gemm_cost(&self) -> Option<f64> {
        let Self { a, b, .. } = self;
        let places = a.places() + b.places() + a.outer * b.outer;
        // A GEMM writes out an iso operand, which must not dwarf what is stored anyway.
        let iso_places = if a.is_iso { a.places() } else { b.places() };
        let expands_too_much = a.is_iso != b.is_iso && iso_places > 0.9 * places;
        let applies = (self.may_pad || (a.is_full() && b.is_full())) && !expands_too_much;
        let padding = if self.may_pad { (a.places() + b.places()) * cost::PADDED_PLACE } else { 0.0 };
        applies.then_some(a.places() * b.outer * cost::GEMM_TERM + places * cost::DENSE_TERM + padding)
    }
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
