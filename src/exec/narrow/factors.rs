//! Excerpts of the rows or the columns that a product or an extraction reads.

use crate::Result;
use crate::algebra::DynSemiring;
use crate::exec::evaluate::Evaluator;
use crate::exec::extract;
use crate::expr::Submatrix;
use crate::plan::{Pipeline, Start};
use crate::storage::{Axis, Layout, Storage, Stored};

const LAYOUTS: [Layout; 2] = [Layout::ByRow, Layout::ByColumn];

impl Evaluator<'_> {
    /// Replaces the operands of `a * b` by excerpts of the vectors that the product reads, where that pays. If there is
    /// a `wanted`, only its positions of the product are read.
    pub(super) fn narrow_factors(
        self,
        a: &mut Pipeline,
        b: &mut Pipeline,
        semiring: &DynSemiring,
        wanted: Option<&Stored>,
    ) -> Result<()> {
        if let Some(wanted) = wanted {
            // With A by row and B by column, dot products read no more than they need.
            let needs_no_transpose = self.is_kept_in(a, Layout::ByRow) && self.is_kept_in(b, Layout::ByColumn);
            for (factor, layout) in [(&mut *a, Layout::ByRow), (&mut *b, Layout::ByColumn)] {
                if let Start::Stored(stored) = &mut factor.start
                    && (stored.is_edited() || !needs_no_transpose)
                    && self.may_narrow_to_vectors(stored, layout, wanted.nnz())
                {
                    let used = wanted.storage()?.to_compressed()?.with_used_axis(layout)?;
                    self.narrow_to_vectors(stored, layout, used.major_axis_in(layout))?;
                }
            }
        }
        // By row, the columns of A select rows of B. By column, the rows of B select columns of A.
        for layout in LAYOUTS {
            let (selector, selected) = layout.order(&mut *a, &mut *b);
            let Start::Stored(stored) = &mut selected.start else { continue };
            let Some(small) = self.at_hand(selector) else { continue };
            let multiply = &semiring.multiply;
            let is_cast = layout.major(multiply.reads.y, multiply.reads.x) && stored.ty() != multiply.ty;
            let is_read_whole = stored.is_edited() || is_cast || multiply.is_positional();
            if !is_read_whole || !self.may_narrow_to_vectors(stored, layout, small.nnz()) {
                continue;
            }
            // The selector takes the excerpt's hyperlist, so that the product need not renumber it.
            let renumbered = small.storage()?.to_compressed()?.with_used_axis(layout.other())?;
            if self.narrow_to_vectors(stored, layout, renumbered.major_axis_in(layout.other()))? {
                selector.start = Start::Stored(Storage::from(renumbered).into());
            }
        }
        Ok(())
    }

    /// Narrows a matrix to the rows or the columns of a submatrix.
    pub(super) fn narrow_to_submatrix(self, input: &mut Pipeline, submatrix: &Submatrix) -> Result<()> {
        let (rows, cols) = input.shape;
        let is_stored = input.steps.is_empty();
        if is_stored && let Start::Stored(stored) = &mut input.start {
            for layout in LAYOUTS {
                let (indices, len) = layout.major((&submatrix.rows, rows), (&submatrix.cols, cols));
                // An extraction reads no more than it needs, but only from the matrix's own layout.
                let is_read_whole = stored.is_edited() || layout != stored.layout();
                if is_read_whole && self.may_narrow_to_vectors(stored, layout, indices.len(len)? as usize) {
                    let list = extract::list(self.context, indices, len)?.to_vec();
                    self.narrow_to_vectors(stored, layout, &Axis::with_hyperlist(len, list)?)?;
                }
            }
        }
        self.narrow(input, None)
    }

    /// The places of the rows or the columns that an extraction reads, if those are no more than `max_vectors`.
    pub(super) fn max_nnz_of_submatrix(
        self,
        input: &Pipeline,
        submatrix: &Submatrix,
        max_vectors: usize,
    ) -> Result<Option<usize>> {
        let Some(matrix) = self.at_hand(input) else { return Ok(None) };
        let (rows, cols) = input.shape;
        for layout in LAYOUTS {
            let (indices, len) = layout.major((&submatrix.rows, rows), (&submatrix.cols, cols));
            if indices.len(len)? <= max_vectors as u64 && matrix.reader(layout).is_some() {
                let list = extract::list(self.context, indices, len)?;
                return Ok(cost_of_vectors(&matrix, layout, list.iter().copied()));
            }
        }
        Ok(None)
    }

    /// The terms of a product, if a factor is no larger than `max_terms` and the vectors that it selects are at hand.
    pub(super) fn terms_of_small_product(self, a: &Pipeline, b: &Pipeline, max_terms: usize) -> Result<Option<usize>> {
        let (Some(a), Some(b)) = (self.at_hand(a), self.at_hand(b)) else { return Ok(None) };
        let first = if a.nnz() <= b.nnz() { Layout::ByRow } else { Layout::ByColumn };
        for layout in [first, first.other()] {
            let (selector, selected) = layout.order(&a, &b);
            if selector.size() <= max_terms && selector.reader(selector.layout()).is_some() {
                let inner = selector.storage()?.positions()?.map(|(row, col, _)| layout.major(col, row));
                if let Some(terms) = cost_of_vectors(selected, layout, inner) {
                    return Ok(Some(terms));
                }
            }
        }
        Ok(None)
    }

    fn is_kept_in(self, factor: &Pipeline, layout: Layout) -> bool {
        self.at_hand(factor).is_some_and(|stored| stored.is_dense() || stored.reader(layout).is_some())
    }

    /// False if an excerpt of so many vectors is unlikely to pay, or cannot be made.
    fn may_narrow_to_vectors(self, stored: &Stored, layout: Layout, vectors: usize) -> bool {
        let (Some(reader), Some(max_entries)) = (stored.reader(layout), self.max_excerpt(stored)) else { return false };
        let mean_size = stored.size().div_ceil(reader.vectors_before_edits().max(1)).max(1);
        !stored.is_dense() && vectors.saturating_mul(mean_size) <= max_entries
    }

    /// Replaces a matrix by its vectors on an axis, and returns true, unless they have too many entries.
    fn narrow_to_vectors(self, stored: &mut Stored, layout: Layout, major: &Axis) -> Result<bool> {
        let (Some(reader), Some(max_entries)) = (stored.reader(layout), self.max_excerpt(stored)) else {
            return Ok(false);
        };
        let Some(excerpt) = reader.vectors(major, max_entries)? else { return Ok(false) };
        *stored = Storage::from(excerpt).into();
        Ok(true)
    }
}

/// The places and the edits of some vectors, if they are on the host in that layout.
fn cost_of_vectors(stored: &Stored, layout: Layout, majors: impl Iterator<Item = u64>) -> Option<usize> {
    let reader = stored.reader(layout)?;
    Some(majors.map(|major| reader.vector_cost(major, usize::MAX)).fold(0, usize::saturating_add))
}
