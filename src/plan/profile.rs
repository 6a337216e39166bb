//! The operands of a product as the planner is given them, and the few numbers that it takes from each.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use super::Point;
use crate::Result;
use crate::algebra::Scalar;
use crate::matrix::Mask;
use crate::storage::{Core, Layout, Position, Storage, Stored, Values};

/// Entries that are looked at to estimate the terms of a product, and the length of its dot products.
const TERM_SAMPLES: usize = 128;
const LENGTH_SAMPLES: usize = 64;

/// An operand of a product, with its cached transpose if it has one.
#[derive(Clone)]
pub(crate) struct Factor {
    pub(crate) storage: Storage,
    pub(crate) cached_transpose: Option<Core>,
}

/// A mask whose matrix has been computed, with any pending edits merged.
#[derive(Clone)]
pub(crate) struct MaskMatrix {
    pub(crate) storage: Storage,
    pub(crate) complemented: bool,
}

/// What the planner knows of A, or of B. The *outer* axis goes with the result: the rows of A, or the columns of B.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Profile {
    /// The number of local indices on the outer axis and on the inner one.
    pub(super) outer: f64,
    pub(super) inner: f64,
    pub(super) nnz: f64,
    /// True if the outer dimension is 1.
    pub(super) is_vector: bool,
    pub(super) is_dense: bool,
    pub(super) is_iso: bool,
    /// Whether it is stored, or has a cached transpose, with a vector for each outer index; and likewise for each inner
    /// index.
    pub(super) is_stored_by_outer: bool,
    pub(super) is_stored_by_inner: bool,
}

impl From<Storage> for Factor {
    fn from(storage: Storage) -> Self {
        Self { storage, cached_transpose: None }
    }
}

impl Factor {
    pub(crate) fn of(stored: &Stored) -> Result<Self> {
        Ok(Self { storage: stored.storage()?.clone(), cached_transpose: stored.cached_transpose()?.cloned() })
    }

    /// As [`Self::of`], but perhaps without the pending edits and growth. It serves only for an estimate.
    pub(super) fn unmerged(stored: &Stored) -> Self {
        let (storage, cached_transpose) = stored.unmerged();
        Self { storage, cached_transpose }
    }

    /// Gives every entry this value.
    pub(crate) fn fill(&mut self, value: Scalar) {
        if let Some(transposed) = &mut self.cached_transpose {
            transposed.values = Values::Iso(value);
        }
        self.storage.core.values = Values::Iso(value);
    }

    /// The matrix in a layout, if no data need move for that.
    pub(crate) fn at_hand(&self, layout: Layout) -> Option<Storage> {
        if self.storage.layout == layout {
            return Some(self.storage.clone());
        }
        let transposed = self.cached_transpose.clone().or_else(|| self.storage.core.transposed_for_free())?;
        Some(self.storage.with_transposed_core(transposed))
    }

    /// `by_outer` is the layout that has a vector for each outer index: by row for A, and by column for B.
    pub(super) fn profile(&self, by_outer: Layout) -> Profile {
        let Storage { layout, major, minor, core } = &self.storage;
        let (outer, inner) = if *layout == by_outer { (major, minor) } else { (minor, major) };
        let has_both_layouts = self.cached_transpose.is_some() || core.transposed_for_free().is_some();
        Profile {
            outer: outer.local_len().max(1) as f64,
            inner: inner.local_len().max(1) as f64,
            nnz: core.nnz() as f64,
            is_vector: outer.len == 1,
            is_dense: core.pattern().is_none(),
            is_iso: core.values.iso().is_some(),
            is_stored_by_outer: has_both_layouts || *layout == by_outer,
            is_stored_by_inner: has_both_layouts || *layout != by_outer,
        }
    }

    /// The length of row `index` if `layout` is by row, and otherwise of that column. If the matrix is not on the host
    /// in that layout, it is the mean length.
    fn vector_length(&self, layout: Layout, index: u64) -> Result<f64> {
        let Storage { core, .. } = &self.storage;
        if self.storage.layout != layout {
            Ok(core.places() as f64 / core.width.max(1) as f64)
        } else if has_pattern_on_host(&self.storage) {
            Ok(self.storage.vector_length(index)? as f64)
        } else {
            Ok(core.places() as f64 / core.vectors.max(1) as f64)
        }
    }
}

impl MaskMatrix {
    pub(crate) fn of(mask: &Mask) -> Result<Self> {
        Ok(Self { storage: mask.stored.storage()?.clone(), complemented: mask.complemented })
    }

    /// As [`Self::of`], but perhaps without the mask's pending edits. It serves only for an estimate.
    pub(super) fn unmerged(mask: &Mask) -> Self {
        Self { storage: Factor::unmerged(&mask.stored).storage, complemented: mask.complemented }
    }

    /// The mask that allows the positions of a matrix's entries.
    pub(crate) fn structure_of(matrix: &Storage) -> Self {
        Self { storage: matrix.with_core(matrix.core.without_values()), complemented: false }
    }

    pub(crate) fn complement(&self) -> Self {
        Self { storage: self.storage.clone(), complemented: !self.complemented }
    }

    /// The same kind of mask with another matrix.
    pub(crate) fn with_storage(&self, storage: Storage) -> Self {
        Self { storage, complemented: self.complemented }
    }
}

impl Display for MaskMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.storage.core.is_all_true() { "structural" } else { "valued" };
        let complemented = if self.complemented { ", complemented" } else { "" };
        write!(f, "{}, {kind}{complemented}", self.storage)
    }
}

impl Profile {
    /// For an operand that has not been computed yet, and is taken to come in whichever layout is wanted.
    pub(super) fn estimated(outer: u64, inner: u64, nnz: f64) -> Self {
        Self {
            outer: (outer as f64).min(nnz).max(1.0),
            inner: inner.max(1) as f64,
            nnz,
            is_vector: outer == 1,
            is_dense: nnz >= outer as f64 * inner as f64,
            is_iso: false,
            is_stored_by_outer: true,
            is_stored_by_inner: true,
        }
    }

    pub(super) fn places(&self) -> f64 {
        self.outer * self.inner
    }

    pub(super) fn is_full(&self) -> bool {
        self.is_dense && self.nnz == self.places()
    }

    /// The mean entries for an outer index.
    pub(super) fn mean_length(&self) -> f64 {
        self.nnz / self.outer
    }
}

fn has_pattern_on_host(matrix: &Storage) -> bool {
    matrix.core.pattern().is_none_or(|pattern| pattern.offsets.is_on_host() && pattern.indices.is_on_host())
}

/// The terms of `A*B`, from a sample of the smaller operand's entries. In a skewed graph they are many times what the
/// mean lengths suggest. It is `None` if the patterns are not on the host in one layout.
pub(super) fn sample_terms(a: &Factor, b: &Factor) -> Result<Option<f64>> {
    let layout = if a.storage.core.nnz() <= b.storage.core.nnz() { Layout::ByRow } else { Layout::ByColumn };
    let (Some(left), Some(right)) = layout.order(a.at_hand(layout), b.at_hand(layout)) else {
        return sample_terms_of_dots(a, b);
    };
    let (Some(pattern), Some(_)) = (left.core.pattern(), right.core.pattern()) else { return Ok(None) };
    if pattern.nnz() == 0 || !has_pattern_on_host(&left) || !has_pattern_on_host(&right) {
        return Ok(None);
    }
    let indices = pattern.host()?.indices;
    let sample = indices.iter().step_by(indices.len().div_ceil(TERM_SAMPLES));
    let scale = indices.len() as f64 / sample.len() as f64;
    let mut terms = 0;
    for &inner in sample {
        terms += right.vector_length(left.minor.global_index(inner as usize))?;
    }
    Ok(Some(terms as f64 * scale))
}

/// Estimates the terms of `A*B` where A is stored by row and B by column, from how often a sampled entry of each has
/// the same inner index. It is `None` if that is too rare to tell, and the operands then have no hubs to speak of.
fn sample_terms_of_dots(a: &Factor, b: &Factor) -> Result<Option<f64>> {
    // A large operand has a larger sample, since a wrong guess then costs a longer transposition.
    const SAMPLES: RangeInclusive<usize> = 1024..=8192;
    const ENTRIES_PER_SAMPLE: usize = 1024;
    const MIN_MATCHES: usize = 64;
    // The two samples begin at different entries, since the operands may be one matrix.
    let inner_indices = |matrix: Option<Storage>, halves_skipped: usize| -> Result<Vec<u64>> {
        let Some(matrix) = matrix.filter(has_pattern_on_host) else { return Ok(Vec::new()) };
        let Some(pattern) = matrix.core.host_pattern()? else { return Ok(Vec::new()) };
        let samples = (pattern.indices.len() / ENTRIES_PER_SAMPLE).clamp(*SAMPLES.start(), *SAMPLES.end());
        let gap = (pattern.indices.len() / samples).max(MIN_MATCHES);
        let sample = pattern.indices.iter().skip(halves_skipped * gap / 2).step_by(gap);
        Ok(sample.map(|&inner| matrix.minor.global_index(inner as usize)).collect())
    };
    let of_a = inner_indices(a.at_hand(Layout::ByRow), 0)?;
    let mut of_b = inner_indices(b.at_hand(Layout::ByColumn), 1)?;
    of_b.sort_unstable();
    let matches_of = |&inner: &u64| of_b.partition_point(|&k| k <= inner) - of_b.partition_point(|&k| k < inner);
    let matches: usize = of_a.iter().map(matches_of).sum();
    let pairs = a.storage.core.nnz() as f64 * b.storage.core.nnz() as f64;
    Ok((matches >= MIN_MATCHES).then(|| pairs * matches as f64 / (of_a.len() * of_b.len()) as f64))
}

/// The mean length of the shorter vector in the dot products that a mask lists, from a sample of them. It is `None` if
/// the mask is not on the host.
pub(super) fn sample_dot_length(a: &Factor, b: &Factor, mask: &Storage) -> Result<Option<f64>> {
    if !has_pattern_on_host(mask) {
        return Ok(None);
    }
    let mut mean = 0.0;
    for point in Point::sample(mask, LENGTH_SAMPLES.min(mask.core.nnz() / 64 + 1), 1.0)? {
        let Position { row, col } = point.at;
        mean += point.cost * a.vector_length(Layout::ByRow, row)?.min(b.vector_length(Layout::ByColumn, col)?);
    }
    Ok(Some(mean))
}
