//! Computes the terms of a product, and adds them to an accumulator's sums.
//!
//! A semiring that has a loop of its own does both at once. For any other, a batch of terms is multiplied by the
//! multiplier's loop and then added by the monoid's.

use std::ops::Range;

use bytemuck::Pod;

use super::{Operands, Row};
use crate::algebra::{Side, Slots, SparseRow, Touched};
use crate::cpu::values::{BATCH, Places, Reader, terms};
use crate::host::{Scratch, typed, typed_mut, with_same_size_type};

/// Spans are copied in blocks of this many items, and the next span overwrites the excess.
const BLOCK: usize = 4;
/// A span with more items than this is copied exactly.
const MAX_BLOCKED: usize = 32;

/// Gives the values of terms, in batches.
pub(super) struct Multiplier<'a> {
    operands: &'a Operands<'a>,
    left: Reader<'a>,
    right: Reader<'a>,
    factors: Scratch,
    values: Scratch,
    products: Scratch,
}

impl<'a> Multiplier<'a> {
    pub(super) fn new(operands: &'a Operands<'a>) -> Self {
        Self {
            operands,
            left: Reader::new(operands.left_values),
            right: Reader::new(operands.right_values),
            factors: Scratch::default(),
            values: Scratch::default(),
            products: Scratch::default(),
        }
    }

    /// The terms of a row, in order.
    pub(super) fn of_row(&mut self, row: Row<'_>) -> &[u8] {
        let Operands { job, left_values, right_values, size, .. } = *self.operands;
        let bytes = row.terms * size;
        let factors = if left_values.iso {
            self.left.read(Places::From(0), row.terms)
        } else {
            let factors = self.factors.take(bytes + BLOCK * size);
            let left = &left_values.bytes[row.first_entry * size..];
            with_same_size_type!(size, C => repeat_factors::<C>(typed(left), row.spans, typed_mut(factors)));
            &factors[..bytes]
        };
        let values = match row.spans {
            _ if right_values.iso => self.right.read(Places::From(0), row.terms),
            [span] => self.right.read(Places::From(span.start), row.terms),
            _ => {
                let values = self.values.take(bytes + BLOCK * size);
                with_same_size_type!(size, C => copy_spans::<C>(typed(right_values.bytes), row, typed_mut(values)));
                &values[..bytes]
            }
        };
        terms(&job.semiring, factors, values, job.flipxy, &mut self.products)
    }

    /// The terms of the entries at these positions of the two operands.
    pub(super) fn of_pairs(&mut self, left: &[usize], right: &[usize]) -> &[u8] {
        let job = self.operands.job;
        let factors = self.left.read(Places::Listed(left), left.len());
        let values = self.right.read(Places::Listed(right), right.len());
        terms(&job.semiring, factors, values, job.flipxy, &mut self.products)
    }
}

/// Writes each span's factor once for each of its terms. `out` has room for `BLOCK` more.
fn repeat_factors<C: Pod>(factors: &[C], spans: &[Range<usize>], mut out: &mut [C]) {
    for (span, &factor) in spans.iter().zip(factors) {
        let len = span.end - span.start;
        out[..BLOCK].fill(factor);
        if len > BLOCK {
            out[BLOCK..len].fill(factor);
        }
        out = &mut out[len..];
    }
}

/// Copies the items of a row's spans, one after another. It is quickest if `out` has room for `BLOCK` more.
pub(super) fn copy_spans<C: Pod>(items: &[C], row: Row<'_>, mut out: &mut [C]) {
    for (k, span) in row.spans.iter().enumerate() {
        let len = span.end - span.start;
        match (items[span.start..].first_chunk::<BLOCK>(), out.first_chunk_mut::<BLOCK>()) {
            (Some(block), Some(room)) if len <= BLOCK => *room = *block,
            _ => {
                row.prefetch(k, items);
                copy_longer(&items[span.start..], len, out);
            }
        }
        out = &mut out[len..];
    }
}

#[inline(always)]
fn copy_longer<C: Pod>(items: &[C], len: usize, out: &mut [C]) {
    let rounded = len.next_multiple_of(BLOCK);
    if len > MAX_BLOCKED || rounded > items.len().min(out.len()) {
        return out[..len].copy_from_slice(&items[..len]);
    }
    for (room, block) in out[..rounded].as_chunks_mut::<BLOCK>().0.iter_mut().zip(items.as_chunks::<BLOCK>().0) {
        // Without this the compiler would call `memcpy`, which is slower for so few bytes.
        *std::hint::black_box(room) = *block;
    }
}

/// Adds terms to sums.
pub(super) struct Adder<'a> {
    operands: &'a Operands<'a>,
    fused: Option<fn(SparseRow<'_>)>,
    pub(super) multiplier: Multiplier<'a>,
    slots: Vec<u32>,
}

impl<'a> Adder<'a> {
    pub(super) fn new(operands: &'a Operands<'a>) -> Self {
        let job = operands.job;
        let fused = job.semiring.row_loops(job.flipxy).map(|loops| loops.sparse_row);
        Self { operands, fused, multiplier: Multiplier::new(operands), slots: Vec::new() }
    }

    /// Adds each of a row's terms to the sum in its slot, and notes that slot in `touched`.
    pub(super) fn add(&mut self, row: Row<'_>, slots: Slots<'_>, sums: &mut [u8], touched: Touched<'_>) {
        let Operands { left_values, right_values, size, .. } = *self.operands;
        match self.fused {
            _ if size == 0 => note_row(row, self.operands.right.indices, slots, touched),
            Some(fused) => {
                let factors = match left_values.iso {
                    true => left_values.bytes,
                    false => &left_values.bytes[row.first_entry * size..][..row.spans.len() * size],
                };
                fused(SparseRow {
                    spans: row.spans,
                    later: row.later,
                    factors,
                    values: right_values.bytes,
                    slots,
                    sums,
                    touched,
                });
            }
            None => self.add_in_batches(row, slots, sums, touched),
        }
    }

    fn add_in_batches(&mut self, row: Row<'_>, mut slots: Slots<'_>, sums: &mut [u8], mut touched: Touched<'_>) {
        let scatter = self.operands.job.semiring.add.scatter;
        let first = slots.first();
        let mut start = 0;
        self.slots.clear();
        for (end, span) in (1..).zip(row.spans) {
            row.prefetch(end - 1, self.operands.right.indices);
            self.slots.extend(slots.next(span).iter().map(|&index| index - first));
            if self.slots.len() < BATCH && end < row.spans.len() {
                continue;
            }
            let batch = Row {
                first_entry: row.first_entry + start,
                spans: &row.spans[start..end],
                later: row.later.get(start..).unwrap_or_default(),
                terms: self.slots.len(),
                ..row
            };
            scatter(self.multiplier.of_row(batch), &self.slots, sums);
            touched.note(&self.slots, 0);
            self.slots.clear();
            start = end;
        }
    }
}

/// Notes in `touched` the slot of each of a row's terms, and adds nothing. That is all that an iso result needs.
fn note_row(row: Row<'_>, indices: &[u32], mut slots: Slots<'_>, mut touched: Touched<'_>) {
    if matches!(touched, Touched::Nowhere) {
        return;
    }
    for (k, span) in row.spans.iter().enumerate() {
        row.prefetch(k, indices);
        touched.note(slots.next(span), slots.first());
    }
}

/// True if the terms are the values of the operand on one side, as they stand.
pub(super) fn are_values_of(operands: &Operands<'_>, side: Side) -> bool {
    let side = if operands.job.flipxy { side.other() } else { side };
    operands.job.semiring.multiply.picked_side() == Some(side)
}
