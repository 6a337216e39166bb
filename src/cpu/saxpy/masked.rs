//! The accumulators for a compressed mask that is not complemented. The result's entries are a subset of the mask's. So
//! each piece of the result starts as a copy of its part of the mask, and the entries that got no term are dropped at
//! the end. Nothing is sorted.
//!
//! | Method | Where | How |
//! |---|---|---|
//! | matched | Few terms fall in the mask | Each span is intersected with the mask's vector, and only matches multiply
//! |
//! | dense | Many do | Every term is added to a sum at its index, and only the sums that the mask allows are read |
//!
//! A span is one vector of the right operand. Both methods add an entry's terms in the order of the left operand, so
//! the choice between them changes no bit of the result.

use std::ops::Range;

use super::output::{Entries, Output};
use super::terms::Adder;
use super::{Operands, Row};
use crate::Result;
use crate::algebra::{Slots, Touched};
use crate::cpu::matching::{Matcher, Pairs, Sides, Vectors};
use crate::host::{self, Items, Span, typed_mut, with_same_size_type};
use crate::storage::PatternView;

/// Spans that are matched together.
const BATCH: usize = 512;
/// If at least one in `TERMS_PER_DENSE_MATCH` terms of a piece fell in the mask, the thread's next `DENSE_PIECES`
/// pieces use the dense method. It then matches one piece again, to see whether that still holds.
const TERMS_PER_DENSE_MATCH: usize = 8;
const DENSE_PIECES: usize = 31;
/// Each thread has a dense sum for every index. All threads together may have `MAX_SUMS_PER_ENTRY` sums for each entry
/// of the operands, and are counted as at least `MIN_THREADS` for that.
const MIN_THREADS: usize = 16;
const MAX_SUMS_PER_ENTRY: usize = 2;

/// Some vectors of the result, or a window of one.
pub(super) struct MaskedPiece<'a> {
    pub(super) vectors: Range<usize>,
    /// The positions of the mask's entries in it.
    pub(super) allowed: Range<usize>,
    /// The spans of all its vectors, as if they were one.
    pub(super) row: Row<'a>,
}

/// Which method computed a piece.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MaskedMethod {
    Matched,
    Dense,
}

/// One thread's state.
pub(super) struct Masked<'a> {
    operands: &'a Operands<'a>,
    pub(super) mask: PatternView<'a>,
    matcher: Matcher<'a>,
    lists: Lists,
    dense: Option<DenseSums>,
    dense_pieces_left: usize,
    /// For each entry of the piece's mask, whether it has a term.
    has_term: Vec<bool>,
}

#[derive(Default)]
struct Lists {
    /// The vector and the span of each entry of the left operand.
    vectors: Vec<u32>,
    spans: Vec<Span>,
    /// For each match, the positions of its two entries and the number of its sum.
    left: Vec<usize>,
    right: Vec<usize>,
    slots: Vec<u32>,
    /// The length of each vector of the mask.
    lengths: Vec<u32>,
}

/// A sum and a flag for every index. Only those that the mask allows are ever reset, so the others hold anything.
struct DenseSums {
    sums: Items,
    has_term: Vec<bool>,
}

impl<'a> Masked<'a> {
    pub(super) fn new(operands: &'a Operands<'a>, mask: PatternView<'a>) -> Self {
        let Operands { cpu, right, width, .. } = *operands;
        let vectors = Sides { resident: Vectors::of_pattern(mask, width), streamed: Vectors::of_pattern(right, width) };
        let mean_length = |pattern: PatternView<'_>| pattern.indices.len() as f64 / pattern.vectors() as f64;
        Self {
            operands,
            mask,
            matcher: Matcher::new(cpu, vectors, None, (mean_length(mask) + mean_length(right)) as usize),
            lists: Lists::default(),
            dense: None,
            dense_pieces_left: 0,
            has_term: Vec::new(),
        }
    }

    /// Computes the entries of a piece into `out`, which is empty, and writes the length of each vector to `lengths`.
    pub(super) fn accumulate(
        &mut self,
        adder: &mut Adder<'_>,
        piece: &MaskedPiece<'_>,
        lengths: &mut [u32],
        out: &mut Output,
    ) -> Result<MaskedMethod> {
        let entries = out.room(piece.allowed.len())?;
        entries.indices.copy_from_slice(&self.mask.indices[piece.allowed.clone()]);
        self.has_term.clear();
        self.has_term.resize(piece.allowed.len(), false);

        let method = if self.dense_pieces_left > 0 {
            self.dense_pieces_left -= 1;
            self.add_densely(adder, piece, entries)?;
            MaskedMethod::Dense
        } else {
            let matches = self.add_matches(adder, piece, entries);
            if matches * TERMS_PER_DENSE_MATCH >= piece.row.terms && self.can_add_densely() {
                self.dense_pieces_left = DENSE_PIECES;
            }
            MaskedMethod::Matched
        };

        out.advance(piece.allowed.len());
        match lengths {
            [length] => *length = piece.allowed.len() as u32,
            _ => {
                self.mask.list_lengths(piece.vectors.clone(), &mut self.lists.lengths);
                lengths.copy_from_slice(&self.lists.lengths);
            }
        }
        out.retain(0, &self.has_term, lengths);
        Ok(method)
    }

    /// Computes a piece by the matched method, and returns how many of its terms fell in the mask.
    fn add_matches(&mut self, adder: &mut Adder<'_>, piece: &MaskedPiece<'_>, out: Entries<'_>) -> usize {
        let Operands { job, left, size, .. } = *self.operands;
        let Lists { vectors, spans, left: left_positions, right: right_positions, slots, .. } = &mut self.lists;
        let Row { first_entry, spans: ranges, .. } = piece.row;
        host::fill(job.semiring.add.neutral.bytes(), out.sums);
        left.list_vectors(first_entry..first_entry + ranges.len(), vectors);
        spans.clear();
        spans.extend(ranges.iter().map(|range| Span { start: range.start, len: (range.end - range.start) as u32 }));

        let pairs = Pairs { resident: vectors, streamed: spans };
        let mut total = 0;
        let mut first = 0;
        while first < pairs.len() {
            let taken = self.matcher.list(pairs.slice(first..pairs.len().min(first + BATCH)), usize::MAX);
            let matches = &self.matcher.matches;
            slots.clear();
            slots.extend(matches.resident_positions().map(|position| (position - piece.allowed.start) as u32));
            for &slot in &*slots {
                self.has_term[slot as usize] = true;
            }
            if size > 0 && !slots.is_empty() {
                matches.list_pairs(first_entry + first, left_positions);
                right_positions.clear();
                right_positions.extend(matches.streamed_positions());
                (job.semiring.add.scatter)(adder.multiplier.of_pairs(left_positions, right_positions), slots, out.sums);
            }
            total += slots.len();
            first += taken;
        }
        total
    }

    fn can_add_densely(&self) -> bool {
        let Operands { job, left, right, width, size, .. } = *self.operands;
        let entries = left.indices.len() + right.indices.len();
        let is_small = width * rayon::current_num_threads().max(MIN_THREADS) <= MAX_SUMS_PER_ENTRY * entries;
        size > 0 && is_small && job.semiring.has_cheap_terms()
    }

    fn add_densely(&mut self, adder: &mut Adder<'_>, piece: &MaskedPiece<'_>, out: Entries<'_>) -> Result<()> {
        let Operands { job, left, right, width, size, .. } = *self.operands;
        let dense = match &mut self.dense {
            Some(dense) => dense,
            None => self.dense.insert(DenseSums { sums: Items::zeroed(size, width)?, has_term: host::zeroed(width)? }),
        };
        let whole = piece.row;
        let is_local = are_close_together(whole.spans);
        for vector in piece.vectors.clone() {
            let entries = left.range(vector);
            let allowed = allowed_in(self.mask, piece, vector);
            if entries.is_empty() || allowed.is_empty() {
                continue;
            }
            let indices = &out.indices[allowed.clone()];
            let row =
                Row::new(vector, entries.start, &whole.spans[entries.start - whole.first_entry..], entries.len(), 0);
            let row = if is_local { Row { later: &[], ..row } } else { row };
            dense.reset(indices, job.semiring.add.neutral.bytes());
            let slots = Slots::ByIndex { indices: right.indices, first: 0 };
            adder.add(row, slots, dense.sums.bytes_mut(), Touched::Flags(&mut dense.has_term));
            let sums = &mut out.sums[allowed.start * size..allowed.end * size];
            dense.read(indices, size, sums, &mut self.has_term[allowed]);
        }
        Ok(())
    }
}

/// True if most of a sample of the spans lie near the first, as in a banded matrix. Prefetching them is then a waste.
fn are_close_together(spans: &[Range<usize>]) -> bool {
    const SAMPLES: usize = 16;
    const NEAR: usize = 1 << 20;
    let sample = spans.iter().step_by(spans.len().div_ceil(SAMPLES).max(1));
    let far = sample.filter(|span| span.start.abs_diff(spans[0].start) > NEAR).count();
    4 * far <= SAMPLES
}

/// The positions of one vector's entries among those that the mask allows in a piece.
#[inline]
fn allowed_in(mask: PatternView<'_>, piece: &MaskedPiece<'_>, vector: usize) -> Range<usize> {
    let Range { start, end } = piece.allowed;
    mask.offset(vector).max(start) - start..mask.offset(vector + 1).min(end) - start
}

impl DenseSums {
    #[inline]
    fn reset(&mut self, indices: &[u32], neutral: &[u8]) {
        with_same_size_type!(neutral.len(), C => {
            let sums = typed_mut::<C>(self.sums.bytes_mut());
            let neutral: C = bytemuck::pod_read_unaligned(neutral);
            for &index in indices {
                sums[index as usize] = neutral;
                self.has_term[index as usize] = false;
            }
        })
    }

    #[inline]
    fn read(&mut self, indices: &[u32], size: usize, out: &mut [u8], has_term: &mut [bool]) {
        with_same_size_type!(size, C => {
            let sums = typed_mut::<C>(self.sums.bytes_mut());
            for ((sum, has_term), &index) in typed_mut::<C>(out).iter_mut().zip(has_term).zip(indices) {
                *sum = sums[index as usize];
                *has_term = self.has_term[index as usize];
            }
        })
    }
}
