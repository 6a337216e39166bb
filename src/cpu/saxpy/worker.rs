//! Computes the pieces that one thread takes, and chooses an accumulator for each vector.

use std::ops::Range;

use super::best::{self, Leaders};
use super::dense::{DenseRow, Marks};
use super::filter::{Filter, FreshRows};
use super::hash::HashTable;
use super::mask::{self, RowMask};
use super::masked::{Masked, MaskedMethod, MaskedPiece};
use super::output::Output;
use super::pieces::Piece;
use super::rank::{BITS_PER_TERM, MAX_COMPARED_TERMS};
use super::short::ShortRows;
use super::sums::Sums;
use super::terms::Adder;
use super::windows::{self, for_each_window};
use super::{Operands, Row, stencil};
use crate::Result;
use crate::algebra::Touched;
use crate::host::PieceBuffer;
use crate::kernel::SaxpyMask;

/// A run of short vectors ends once it has this many terms and entries, so that its lists stay in L1.
const RUN_TERMS: usize = 1024;
/// If the right vectors that go into a row are no longer than this on average, the row is not hashed, because the hash
/// accumulator runs a loop for each of them.
const SHORT_SPAN: usize = 4;
/// A thread stops trying the top-k accumulator, `best`, once it has failed on this many more rows than it has served.
const MAX_BEST_FAILURES: isize = 8;

/// How many vectors each accumulator took.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) stencil: usize,
    pub(super) short: usize,
    pub(super) dense: usize,
    pub(super) windowed: usize,
    pub(super) best: usize,
    pub(super) hash: usize,
    pub(super) masked_matched: usize,
    pub(super) masked_dense: usize,
}

/// What is known of a piece besides its entries.
pub(super) struct Computed {
    pub(super) lengths: Vec<u32>,
    pub(super) tally: Tally,
}

pub(super) struct Worker<'a> {
    operands: &'a Operands<'a>,
    /// The terms before each vector.
    before: &'a [usize],
    /// The most slots of a dense accumulator, which must not cost more to set up than the whole job does.
    max_slots: usize,
    adder: Adder<'a>,
    filter: Filter<'a>,
    sums: Sums<'a>,
    marks: Marks,
    table: HashTable,
    short: ShortRows,
    masked: Option<Masked<'a>>,
    leaders: Option<Box<dyn Leaders + 'a>>,
    best_failures: isize,
    spans: Vec<Range<usize>>,
    window_spans: Vec<Range<usize>>,
    tally: Tally,
}

impl<'a> Worker<'a> {
    pub(super) fn new(operands: &'a Operands<'a>, before: &'a [usize]) -> Self {
        Self {
            operands,
            before,
            max_slots: before[before.len() - 1].saturating_mul(4).max(1024),
            adder: Adder::new(operands),
            filter: Filter::new(operands),
            sums: Sums::new(operands),
            marks: Marks::default(),
            table: HashTable::default(),
            short: ShortRows::default(),
            masked: operands.mask.and_then(|mask| mask.listed()).map(|mask| Masked::new(operands, mask)),
            leaders: best::leaders(operands),
            best_failures: 0,
            spans: Vec::new(),
            window_spans: Vec::new(),
            tally: Tally::default(),
        }
    }

    /// Computes the entries of a piece into `out`, replacing what was there.
    pub(super) fn compute(&mut self, piece: &Piece, out: &mut Output) -> Result<Computed> {
        out.clear(self.operands.size);
        let mut lengths = vec![0; piece.vectors.len()];
        let mut spans = std::mem::take(&mut self.spans);
        let Range { start, end } = piece.vectors;
        let mut done = 0;
        if piece.window.is_none() {
            let terms = self.before[end] - self.before[start];
            done = stencil::accumulate(self.operands, start..end, terms, &mut lengths, out)?;
            self.tally.stencil += done;
            let mut rows = FreshRows { first_vector: start, start: 0, lengths: &mut lengths[..done] };
            self.filter.apply_steps(out, &mut rows);
        }

        // A stencil takes no vector under a mask, so a masked piece is still whole.
        let rest = start + done..end;
        let entries = self.operands.entries_of(&rest);
        self.operands.list_spans(entries.clone(), &mut spans);
        let terms = match &piece.window {
            Some(window) => windows::clip(self.operands.right.indices, &mut spans, window),
            None => self.before[end] - self.before[rest.start],
        };
        let row = Row::new(rest.start, entries.start, &spans, spans.len(), terms);
        if !self.compute_in_mask(piece, row, &mut lengths, out)? {
            match &piece.window {
                Some(window) => self.compute_row(row, window.clone(), &mut lengths, out)?,
                None => self.compute_rows(rest, &spans, &mut lengths[done..], out)?,
            }
        }
        self.spans = spans;
        Ok(Computed { lengths, tally: std::mem::take(&mut self.tally) })
    }

    /// Computes a piece by the `masked` accumulators, if the mask lists the positions to compute and is not much longer
    /// than the piece's terms. `row` has the spans of the whole piece. Returns true if it has done so.
    fn compute_in_mask(&mut self, piece: &Piece, row: Row<'_>, lengths: &mut [u32], out: &mut Output) -> Result<bool> {
        let Some(masked) = &mut self.masked else { return Ok(false) };
        let vectors = piece.vectors.clone();
        let mut allowed = masked.mask.offset(vectors.start)..masked.mask.offset(vectors.end);
        if let Some(window) = &piece.window {
            let within = mask::positions_within(masked.mask.vector(vectors.start), window);
            allowed = allowed.start + within.start..allowed.start + within.end;
        }
        if allowed.len() > (SaxpyMask::ENTRIES_PER_TERM * row.terms).min(u32::MAX as usize) {
            return Ok(false);
        }
        match masked.accumulate(&mut self.adder, &MaskedPiece { vectors, allowed, row }, lengths, out)? {
            MaskedMethod::Matched => self.tally.masked_matched += lengths.len(),
            MaskedMethod::Dense => self.tally.masked_dense += lengths.len(),
        }
        self.filter.apply_steps(out, &mut FreshRows { first_vector: row.vector, start: 0, lengths });
        Ok(true)
    }

    /// Appends the entries of some vectors to `out`, and writes their `lengths`. `spans` has a span for each of their
    /// entries in the left operand.
    fn compute_rows(
        &mut self,
        vectors: Range<usize>,
        spans: &[Range<usize>],
        lengths: &mut [u32],
        out: &mut Output,
    ) -> Result<()> {
        let entries = self.operands.entries_of(&vectors);
        let mut vector = vectors.start;
        while vector < vectors.end {
            if matches!(self.row_mask(vector), RowMask::Allows([])) {
                vector += 1;
                continue;
            }
            let short = self.count_short(vector..vectors.end);
            let run = vector..vector + short.max(1);
            let own = self.operands.entries_of(&run);
            let terms = self.before[run.end] - self.before[vector];
            let row = Row::new(vector, own.start, &spans[own.start - entries.start..], own.len(), terms);
            let lengths = &mut lengths[vector - vectors.start..][..run.len()];
            if short > 0 {
                self.compute_short_rows(row, lengths, out)?;
            } else {
                self.compute_row(row, 0..self.operands.width, lengths, out)?;
            }
            vector = run.end;
        }
        Ok(())
    }

    /// Appends the entries of a run of short vectors to `out`, and writes their `lengths`.
    fn compute_short_rows(&mut self, run: Row<'_>, lengths: &mut [u32], out: &mut Output) -> Result<()> {
        let start = out.len();
        let before = &self.before[run.vector..=run.vector + lengths.len()];
        self.tally.short += lengths.len();
        self.short.accumulate(self.operands, &mut self.adder.multiplier, run, before, lengths, out)?;
        let mut rows = FreshRows { first_vector: run.vector, start, lengths };
        self.filter.apply_mask(out, &mut rows);
        self.filter.apply_steps(out, &mut rows);
        Ok(())
    }

    /// Appends the entries of one vector, whose terms lie within `bounds`.
    #[inline]
    fn compute_row(&mut self, row: Row<'_>, bounds: Range<usize>, lengths: &mut [u32], out: &mut Output) -> Result<()> {
        let start = out.len();
        let has_applied_mask = self.accumulate(row, bounds, out)?;
        lengths[0] = (out.len() - start) as u32;
        let mut rows = FreshRows { first_vector: row.vector, start, lengths };
        if !has_applied_mask {
            self.filter.apply_mask(out, &mut rows);
        }
        self.filter.apply_steps(out, &mut rows);
        Ok(())
    }

    /// How many of `vectors`, from the first on, have few enough terms to be computed together as a run of short ones.
    fn count_short(&self, vectors: Range<usize>) -> usize {
        let left = self.operands.left;
        let mut work = 0;
        for vector in vectors.clone() {
            let terms = self.before[vector + 1] - self.before[vector];
            let entries = left.range(vector).len();
            if terms > MAX_COMPARED_TERMS.max(entries) || work >= RUN_TERMS {
                return vector - vectors.start;
            }
            work += terms + entries + 1;
        }
        vectors.len()
    }

    #[inline]
    fn row_mask(&self, vector: usize) -> RowMask<'a> {
        match &self.operands.mask {
            Some(mask) => mask.row(vector),
            None => RowMask::AllowsAll,
        }
    }

    /// Appends the entries of a row whose terms lie within `bounds`. Returns true if it has applied the mask.
    fn accumulate(&mut self, row: Row<'_>, bounds: Range<usize>, out: &mut Output) -> Result<bool> {
        if row.terms == 0 {
            return Ok(true);
        }
        // Only a short complemented mask is applied within the accumulator. Any other is searched afterwards, for those
        // indices that the row has.
        let forbidden = match self.row_mask(row.vector).within(&bounds) {
            RowMask::Allows([]) => return Ok(true),
            RowMask::AllowsAll => Some(&[][..]),
            RowMask::Forbids(forbidden) if forbidden.len() <= 4 * row.terms => Some(forbidden),
            _ => None,
        };

        // Finding the extent costs as much as a short span does, and in a small job it seldom allows dense sums.
        let skips_extent = has_short_spans(row) && bounds.len() > self.max_slots;
        let extent = if skips_extent { bounds } else { windows::extent(self.operands, row, bounds) };
        let window_len = windows::window_len(self.operands, row, extent.len());
        let Some(window_len) = window_len.filter(|&len| len <= self.max_slots) else {
            self.accumulate_sparse(row, extent.len(), out)?;
            return Ok(forbidden.is_some_and(<[u32]>::is_empty));
        };
        let whole = DenseRow { row, forbidden: mask::within(forbidden.unwrap_or_default(), &extent), window: extent };
        if forbidden.is_some() && self.best_failures < MAX_BEST_FAILURES && self.find_best(&whole, window_len, out)? {
            return Ok(true);
        }
        self.tally.dense += 1;
        self.tally.windowed += usize::from(window_len < whole.window.len());
        for_each_window(self.operands, &whole, window_len, &mut self.window_spans, |dense| {
            self.marks.accumulate(self.operands, &mut self.adder, &mut self.sums, dense, out)
        })?;
        Ok(forbidden.is_some())
    }

    /// Appends the entries of a row that does not suit a dense accumulator.
    fn accumulate_sparse(&mut self, row: Row<'_>, extent: usize, out: &mut Output) -> Result<()> {
        if extent <= row.terms * BITS_PER_TERM || has_short_spans(row) {
            self.tally.short += 1;
            self.short.accumulate(self.operands, &mut self.adder.multiplier, row, &[0, row.terms], &mut [0], out)
        } else {
            self.tally.hash += 1;
            self.table.accumulate(self.operands, &mut self.adder, &mut self.sums, row, out)
        }
    }

    /// Appends the top k of a row, if the job wants those and [`best`] finds them.
    fn find_best(&mut self, whole: &DenseRow<'_>, window_len: usize, out: &mut Output) -> Result<bool> {
        let Some(leaders) = &mut self.leaders else { return Ok(false) };
        for_each_window(self.operands, whole, window_len, &mut self.window_spans, |dense| {
            self.adder.add(
                dense.row,
                dense.slots(self.operands),
                self.sums.first(dense.window.len())?,
                Touched::Nowhere,
            );
            self.sums.reset(dense.forbidden, dense.window.start as u32);
            leaders.collect(dense, self.sums.first(dense.window.len())?);
            Ok(())
        })?;
        let is_found = leaders.finish(out)?;
        self.best_failures += if is_found { -1 } else { 1 };
        self.tally.best += usize::from(is_found);
        Ok(is_found)
    }
}

fn has_short_spans(row: Row<'_>) -> bool {
    row.terms <= row.spans.len() * SHORT_SPAN
}
