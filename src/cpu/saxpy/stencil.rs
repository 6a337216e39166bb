//! Finds runs of short vectors that look like their neighbours, as the rows of a stencil do, and hands them to the loop
//! [`StencilRows`]. The processor learns that loop's branches from one vector to the next.

use std::ops::Range;

use super::Operands;
use super::output::Output;
use crate::Result;
use crate::algebra::{NarrowMatrix, StencilRows};
use crate::storage::{Offsets, PatternView};

/// This many pairs of neighbouring vectors are compared, and three quarters of them must be alike.
const SAMPLED_PAIRS: usize = 32;
/// The first indices of vectors that are alike differ by at most this.
const MAX_SHIFT: u32 = 8;

/// Computes `vectors` from the first on, for as long as they suit the method, and returns how many it took. It appends
/// their entries to `out` and writes their `lengths`. `terms` is the number of terms in all of `vectors`.
pub(super) fn accumulate(
    operands: &Operands<'_>,
    vectors: Range<usize>,
    terms: usize,
    lengths: &mut [u32],
    out: &mut Output,
) -> Result<usize> {
    let Operands { job, left, right, left_values, right_values, size, .. } = *operands;
    let (Offsets::Narrow(left_offsets), Offsets::Narrow(right_offsets), Some(loops)) =
        (left.offsets, right.offsets, job.semiring.row_loops(job.flipxy))
    else {
        return Ok(0);
    };
    if size == 0 || operands.mask.is_some() || !is_stencil(left, &vectors) {
        return Ok(0);
    }
    let room = out.room(terms.min(vectors.len() * StencilRows::MAX_ENTRIES))?;
    let offsets = &left_offsets[vectors.start..=vectors.end];
    let done = (loops.stencil_rows)(StencilRows {
        left: NarrowMatrix { offsets, indices: left.indices, values: left_values.bytes },
        right: NarrowMatrix { offsets: right_offsets, indices: right.indices, values: right_values.bytes },
        neutral: job.semiring.add.neutral,
        lengths,
        indices: room.indices,
        sums: room.sums,
    });
    out.advance(lengths[..done].iter().map(|&length| length as usize).sum());
    Ok(done)
}

/// True if most of a sample of the vectors are as long as the next, and begin near where that begins.
fn is_stencil(left: PatternView<'_>, vectors: &Range<usize>) -> bool {
    if vectors.len() <= SAMPLED_PAIRS {
        return false;
    }
    let is_like_next = |&vector: &usize| match (left.vector(vector), left.vector(vector + 1)) {
        (own @ [first, ..], next @ [next_first, ..]) => {
            own.len() == next.len() && first.abs_diff(*next_first) <= MAX_SHIFT
        }
        _ => false,
    };
    let alike = (vectors.start..vectors.start + SAMPLED_PAIRS).filter(is_like_next).count();
    4 * alike >= 3 * SAMPLED_PAIRS
}
