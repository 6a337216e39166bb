//! Counts the terms of a row-wise product.

use crate::Result;
use crate::host::{self, GRAIN};
use crate::storage::{Offsets, Pattern, PatternView};

pub(in crate::cpu) fn count_terms(left: &Pattern, right: &Pattern) -> Result<usize> {
    let right = right.host()?;
    let pieces = left.host()?.indices.chunks(2 * GRAIN);
    Ok(host::map_each(pieces, |inner| total_length(right, inner)).into_iter().sum())
}

/// The exclusive prefix sum of the number of terms in each vector of `left * right`, followed by the total.
pub(in crate::cpu) fn terms_before(left: &Pattern, right: &Pattern) -> Result<Vec<usize>> {
    let (left, right) = (left.host()?, right.host()?);
    let mut cuts = left.cuts(2 * GRAIN);
    // The last piece also takes the end. A piece of its own would wake a thread for the smallest job.
    cuts.truncate((cuts.len() - 1).max(1));
    cuts.push(left.vectors() + 1);

    // Each piece first counts from its own start.
    let count_piece = |running: &mut Vec<usize>, piece: usize, before: &mut [usize]| {
        let vectors = cuts[piece]..cuts[piece + 1];
        let first = left.offset(vectors.start);
        let end = left.offset(vectors.end.min(left.vectors()));
        running_lengths(right, &left.indices[first..end], running);
        for (before, vector) in before.iter_mut().zip(vectors) {
            *before = running[left.offset(vector) - first];
        }
        running[running.len() - 1]
    };
    let mut before = host::zeroed::<usize>(left.vectors() + 1)?;
    let parts = host::split_by(&mut before, &cuts).into_iter().enumerate();
    let totals = host::map_each_with(parts, Vec::new, |running, (piece, part)| count_piece(running, piece, part));

    let parts = host::split_by(&mut before, &cuts).into_iter().zip(host::prefix_sums(totals));
    let add_earlier = |(part, earlier): (&mut [usize], usize)| part.iter_mut().for_each(|before| *before += earlier);
    if left.vectors() < GRAIN {
        parts.for_each(add_earlier);
    } else {
        host::map_each(parts, add_earlier);
    }
    Ok(before)
}

fn total_length(pattern: PatternView<'_>, vectors: &[u32]) -> usize {
    vectors.iter().map(|&vector| pattern.range(vector as usize).len()).sum()
}

/// Fills `running` with zero and then the running total of the lengths of these vectors of `pattern`. One flat loop is
/// used because a loop for each left vector would cost a mispredicted branch at its end.
fn running_lengths(pattern: PatternView<'_>, vectors: &[u32], running: &mut Vec<usize>) {
    let mut total = 0;
    running.clear();
    running.push(0);
    match pattern.offsets {
        Offsets::Narrow(offsets) => running.extend(vectors.iter().map(move |&vector| {
            let end = offsets[vector as usize + 1];
            total += (end - offsets[vector as usize]) as usize;
            total
        })),
        Offsets::Wide(_) => running.extend(vectors.iter().map(move |&vector| {
            total += pattern.range(vector as usize).len();
            total
        })),
    }
}
