//! The product of a single vector that has many terms, added up in a dense vector. That is the push step of a
//! traversal, or the reduction of a matrix's columns.
//!
//! The left vector is cut into parts. Each part is added up in a dense vector of its own, and those are then added in
//! order.

use std::ops::Range;

use super::mask::RowMask;
use super::terms::Adder;
use super::{Operands, Row, mask};
use crate::Result;
use crate::algebra::Type;
use crate::algebra::{Slots, Touched};
use crate::cpu::values::BATCH;
use crate::host::{self, GRAIN, Items, Scratch};
use crate::storage::{Array, Core};

const MAX_PARTS: usize = 16;

/// The sums of some of the left operand's entries, with a bit for each sum that has a term.
struct Part {
    sums: Items,
    marks: Vec<u64>,
}

pub(super) fn spread(operands: &Operands<'_>, terms: usize) -> Result<Core> {
    let Operands { left, width, size, .. } = *operands;
    let entries = left.indices.len();
    let ranges = host::ranges(0..entries, entries.div_ceil(part_count(operands, terms)));
    let mut parts = host::map_each(ranges, |entries| add_part(operands, entries)).into_iter();
    let Part { mut sums, marks } = parts.next().expect("the left operand has entries")?;
    let later_parts = parts.collect::<Result<Vec<_>>>()?;

    // Pieces begin at whole words of the marks.
    let bounds = host::piece_bounds(width);
    let byte_bounds: Vec<usize> = bounds.iter().map(|bound| bound * size).collect();
    let mut present = Items::zeroed(1, width)?;
    let pieces = host::split_by(present.bytes_mut(), &bounds).into_iter();
    let pieces = pieces.zip(host::split_by(sums.bytes_mut(), &byte_bounds)).zip(&bounds);
    let workspace = || (Vec::new(), Scratch::default());
    let counts = host::map_each_with(pieces, workspace, |(slots, room), ((present, sums), &start)| {
        let words = start / 64..(start + present.len()).div_ceil(64);
        let mut any_marks = marks[words.clone()].to_vec();
        for part in &later_parts {
            let part_marks = &part.marks[words.clone()];
            for (any, word) in any_marks.iter_mut().zip(part_marks) {
                *any |= word;
            }
            if size > 0 {
                list_marks(part_marks, slots);
                let terms = room.take(slots.len() * size);
                host::gather(size, &part.sums.bytes()[start * size..], slots.iter().map(|&slot| slot as usize), terms);
                (operands.job.semiring.add.scatter)(terms, slots, sums);
            }
        }
        host::unpack_flags(&any_marks, present);
        if let Some(mask) = &operands.mask {
            apply_mask(mask.row(0), start, present);
        }
        host::count_set(present)
    });
    Ok(Core::dense(1, width, Array::new(Type::Bool, present), counts.into_iter().sum(), operands.values_of(sums)))
}

fn part_count(operands: &Operands<'_>, terms: usize) -> usize {
    let count = if operands.size == 0 || operands.job.semiring.add.exact {
        // The order of the terms cannot matter, so the parts may depend on the threads.
        (terms / GRAIN.max(operands.width / 2)).min(rayon::current_num_threads())
    } else {
        // Each part costs a pass over the width, so their number grows slowly.
        (2 * terms / GRAIN.max(operands.width)).isqrt().next_power_of_two().min(MAX_PARTS)
    };
    count.max(1)
}

fn add_part(operands: &Operands<'_>, entries: Range<usize>) -> Result<Part> {
    let mut sums = Items::zeroed(operands.size, operands.width)?;
    let mut marks = host::zeroed(operands.width.div_ceil(64))?;
    host::fill(operands.job.semiring.add.neutral.bytes(), sums.bytes_mut());
    let slots = Slots::ByIndex { indices: operands.right.indices, first: 0 };
    let mut adder = Adder::new(operands);
    let mut spans = Vec::new();
    for batch in host::ranges(entries, BATCH) {
        operands.list_spans(batch.clone(), &mut spans);
        // Spans that adjoin and have one factor are taken as one, which saves a mispredicted branch for each.
        if operands.left_values.iso && spans.windows(2).all(|pair| pair[0].end == pair[1].start) {
            let whole = spans[0].start..spans[spans.len() - 1].end;
            spans.clear();
            spans.extend(host::ranges(whole, BATCH));
        }
        let terms = spans.iter().map(Range::len).sum();
        let row = Row::new(0, batch.start, &spans, spans.len(), terms);
        adder.add(row, slots, sums.bytes_mut(), Touched::Bits(&mut marks));
    }
    Ok(Part { sums, marks })
}

fn list_marks(marks: &[u64], slots: &mut Vec<u32>) {
    slots.clear();
    for (&(mut word), first) in marks.iter().zip((0..).step_by(64)) {
        slots.extend((0..word.count_ones()).map(|_| {
            let bit = word.trailing_zeros();
            word &= word - 1;
            first + bit
        }));
    }
}

/// Clears those of the flags, which begin at index `start`, that the mask forbids.
fn apply_mask(mask: RowMask<'_>, start: usize, flags: &mut [u8]) {
    let window = start..start + flags.len();
    match mask {
        RowMask::AllowsAll => {}
        RowMask::Allows(allowed) => {
            // The second bit of a flag says for a moment that it is allowed.
            for &index in mask::within(allowed, &window) {
                flags[index as usize - start] |= 2;
            }
            flags.iter_mut().for_each(|flag| *flag &= *flag >> 1);
        }
        RowMask::Forbids(forbidden) => {
            for &index in mask::within(forbidden, &window) {
                flags[index as usize - start] = 0;
            }
        }
        RowMask::Flags { present, complemented } => {
            for (flag, present) in flags.iter_mut().zip(&present[window]) {
                *flag &= u8::from(present.is_set() != complemented);
            }
        }
    }
}
