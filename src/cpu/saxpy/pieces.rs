//! Cuts a row-wise product into pieces of work for the threads, reserves memory for its result, and joins the pieces.

use std::ops::Range;

use super::Operands;
use super::mask::RowMask;
use super::output::Output;
use super::windows::TERMS_PER_CUT;
use super::worker::{Computed, Tally, Worker};
use crate::algebra::Type;
use crate::cpu::topk;
use crate::host::{self, Append, Appended, GRAIN};
use crate::storage::{Array, Compressed, Core, Pattern};
use crate::{Result, burble};

/// A large job has about this many pieces, unless they would have more than `MAX_PIECE_TERMS`.
const PIECES: usize = 4096;
const MAX_PIECE_TERMS: usize = 4 * GRAIN;
/// A vector is shared among threads if it has many terms: each part of it gets at least one thread's even share of the
/// job's terms, divided by this.
const PIECES_PER_THREAD: usize = 4;
/// The size of a result that may not fit in memory is estimated from one in this many pieces.
const SAMPLE_STEP: usize = 61;

/// Some vectors, or a window of the indices of one.
pub(super) struct Piece {
    pub(super) vectors: Range<usize>,
    pub(super) window: Option<Range<usize>>,
}

/// Computes the product. `before[v]` is the number of terms in the vectors before `v`.
pub(super) fn multiply(operands: &Operands<'_>, before: &[usize]) -> Result<Core> {
    let pieces = cut(operands, before);
    let mut capacity = capacity(operands, before, &pieces)?;
    let ([indices, sums], mut bounds, computed) = loop {
        let Appended { arrays, bounds, outs } = compute(operands, before, &pieces, 1, capacity)?;
        match arrays {
            Some(arrays) => break (arrays, bounds, outs),
            // The estimate was too low, and now the entries have been counted.
            None => capacity = bounds[pieces.len()],
        }
        host::ensure_room(bytes_of(operands, capacity))?;
    };
    report(&computed);

    // A vector's offset is that of its first part, so the later parts count as having no vectors.
    let is_later_part = |piece: &Piece| piece.window.as_ref().is_some_and(|window| window.start > 0);
    let mut cuts: Vec<_> =
        pieces.iter().map(|piece| if is_later_part(piece) { piece.vectors.end } else { piece.vectors.start }).collect();
    cuts.push(operands.left.vectors());
    if pieces.last().is_some_and(is_later_part) {
        // The last offset then comes from an empty piece.
        cuts.push(operands.left.vectors());
        bounds.push(bounds[pieces.len()]);
    }
    let copy_lengths = |piece: usize, lengths: &mut [u32]| {
        if !lengths.is_empty() {
            lengths.copy_from_slice(&computed[piece].lengths);
        }
    };
    let pattern = Pattern::of_lengths(&cuts, &bounds, &copy_lengths, Array::new(Type::U32, indices))?;
    let result = Compressed { width: operands.width, pattern, values: operands.values_of(sums) };

    // Each part of a vector that was shared among threads has kept its own top k, so the top k of those remain to be
    // found.
    match operands.job.filter.top {
        Some(top) if result.nnz() > 0 && pieces.iter().any(is_later_part) => {
            Ok(topk::top_k(operands.cpu, &result, top)?.into())
        }
        _ => Ok(result.into()),
    }
}

/// Computes every `step`-th piece, and keeps their entries if those are at most `capacity`.
fn compute(
    operands: &Operands<'_>,
    before: &[usize],
    pieces: &[Piece],
    step: usize,
    capacity: usize,
) -> Result<Appended<Computed>> {
    let append = Append { pieces: pieces.len().div_ceil(step), sizes: [size_of::<u32>(), operands.size], capacity };
    append.run(|| Worker::new(operands, before), |worker, k, out: &mut Output| worker.compute(&pieces[k * step], out))
}

fn cut(operands: &Operands<'_>, before: &[usize]) -> Vec<Piece> {
    let left = operands.left;
    let terms = before[left.vectors()];
    let piece_terms = (terms / PIECES).clamp(GRAIN, MAX_PIECE_TERMS).max(terms >> 20);
    let cuts = host::balanced_cuts(left.vectors(), piece_terms, |vector| before[vector] + left.offset(vector) + vector);
    let threads = if terms < 8 * GRAIN { 1 } else { rayon::current_num_threads() };
    let part_terms = (terms / (threads * PIECES_PER_THREAD)).max(2 * piece_terms);

    let mut pieces = Vec::with_capacity(cuts.len());
    for cut in cuts.windows(2) {
        // Only the last vector of a piece can be heavy.
        let last = cut[1] - 1;
        let last_terms = before[last + 1] - before[last];
        let parts = (last_terms / part_terms).min(last_terms / (TERMS_PER_CUT * left.range(last).len()).max(1));
        if threads == 1 || parts < 2 {
            pieces.push(Piece { vectors: cut[0]..cut[1], window: None });
            continue;
        }
        if last > cut[0] {
            pieces.push(Piece { vectors: cut[0]..last, window: None });
        }
        for window in host::ranges(0..operands.width, operands.width.div_ceil(parts)) {
            pieces.push(Piece { vectors: last..last + 1, window: Some(window) });
        }
    }
    pieces
}

/// The entries to reserve room for. It is an upper bound if that is well within the free memory, and else an estimate.
fn capacity(operands: &Operands<'_>, before: &[usize], pieces: &[Piece]) -> Result<usize> {
    let bounds: Vec<usize> = if before.len() < GRAIN {
        pieces.iter().map(|piece| max_entries(operands, before, piece)).collect()
    } else {
        host::map_each(pieces, |piece| max_entries(operands, before, piece))
    };
    let bound: usize = bounds.iter().sum();
    if host::ensure_room(2 * bytes_of(operands, bound)).is_ok() {
        return Ok(bound);
    }
    host::ensure_room(bytes_of(operands, min_entries(operands)))?;

    let sampled_entries = compute(operands, before, pieces, SAMPLE_STEP, 0)?.bounds.pop().unwrap_or(0);
    let sampled_bound: usize = bounds.iter().step_by(SAMPLE_STEP).sum();
    let estimate = bound as f64 * sampled_entries as f64 / sampled_bound.max(1) as f64;
    for margin in [2.0, 1.25, 1.05] {
        let capacity = bound.min((margin * estimate) as usize);
        if host::ensure_room(bytes_of(operands, capacity)).is_ok() {
            return Ok(capacity);
        }
    }
    // The entries are then counted before anything is stored.
    Ok(0)
}

fn max_entries(operands: &Operands<'_>, before: &[usize], piece: &Piece) -> usize {
    let top = operands.job.filter.top.map_or(usize::MAX, |top| top.count.try_into().unwrap_or(usize::MAX));
    let longest = piece.window.as_ref().map_or(operands.width, Range::len).min(top);
    let of_vector = |vector: usize| {
        let entries = longest.min(before[vector + 1] - before[vector]);
        match operands.mask.map(|mask| mask.row(vector)) {
            Some(RowMask::Allows(allowed)) => entries.min(allowed.len()),
            _ => entries,
        }
    };
    piece.vectors.clone().map(of_vector).sum()
}

/// A lower bound on the result's entries, by which most products that cannot fit in memory are refused at once. With no
/// mask and no filter, a vector has at least as many entries as the longest right vector that goes into it.
fn min_entries(operands: &Operands<'_>) -> usize {
    let Operands { left, right, .. } = *operands;
    if operands.mask.is_some() || operands.has_filter() {
        return 0;
    }
    let longest_span = |vector: usize| left.vector(vector).iter().map(|&inner| right.range(inner as usize).len()).max();
    let of_piece = |cut: &[usize]| (cut[0]..cut[1]).filter_map(longest_span).sum::<usize>();
    host::map_each(left.cuts(GRAIN).windows(2), of_piece).into_iter().sum()
}

fn bytes_of(operands: &Operands<'_>, entries: usize) -> u128 {
    entries as u128 * (size_of::<u32>() + operands.size) as u128
}

fn report(computed: &[Computed]) {
    if !burble::is_on() {
        return;
    }
    let total = |count: fn(&Tally) -> usize| computed.iter().map(|piece| count(&piece.tally)).sum::<usize>();
    let counts = [
        ("stencil", total(|tally| tally.stencil)),
        ("short", total(|tally| tally.short)),
        ("dense", total(|tally| tally.dense - tally.windowed)),
        ("dense windows", total(|tally| tally.windowed)),
        ("dense top-k", total(|tally| tally.best)),
        ("hash", total(|tally| tally.hash)),
        ("masked, matched", total(|tally| tally.masked_matched)),
        ("masked, dense", total(|tally| tally.masked_dense)),
    ];
    for (name, count) in counts.into_iter().filter(|&(_, count)| count > 0) {
        burble::say!("accumulator", name, "{name} accumulator: {count} vectors");
    }
}
