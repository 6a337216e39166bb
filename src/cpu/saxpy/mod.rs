//! The row-wise product of two compressed cores (Gustavson, 1978).
//!
//! `indices` finds each vector's sorted indices, with no regard to the semiring. `sums` then goes over the terms again,
//! gives each its place in the result, and adds them there a batch at a time, in the order of the left operand's
//! entries. One vector with many terms is instead `spread` over a dense one, `tiny` vectors take a single pass, and
//! those that have only one entry in the left operand are a `copy`.

mod copy;
mod indices;
mod spread;
mod sums;
mod tiny;

use std::ops::Range;

use indices::Indexer;

use crate::algebra::Type;
use crate::host::simd::{Cpu, prefetch};
use crate::host::{self, GRAIN};
use crate::kernel::Product;
use crate::kernel::Saxpy;
use crate::storage::{Core, Pattern, PatternView, Values, offset_type};
use crate::{Result, burble};

/// A single vector is spread if it has a term for this many of its places.
const PLACES_PER_TERM: usize = 8;
/// With this many places for each term of the whole job, sorting costs less than tables as wide as a vector.
const SORTING_PLACES: usize = 512;
/// Vectors are tiny if none has more than this many terms, and they have a quarter of that on average.
const TINY_TERMS: usize = 32;
/// Entries of the left operand ahead whose vector is prefetched.
const LOOK_AHEAD: usize = 8;

/// For each vector of `left` and then the end, how many terms come before.
pub(crate) fn terms_before([left, right]: [&Pattern; 2]) -> Result<Vec<usize>> {
    let (left, right) = (left.host()?, right.host()?);
    let pieces = host::map_each_with(left.cuts(GRAIN).windows(2), Vec::new, |before, cut| {
        let (first, mut total) = (left.offset(cut[0]), 0);
        before.splice(.., [0]);
        before.extend(left.indices[first..left.offset(cut[1])].iter().map(|&inner| {
            total += right.range(inner as usize).len();
            total
        }));
        (cut[0]..cut[1]).map(|vector| before[left.offset(vector + 1) - first]).collect::<Vec<_>>()
    });
    let mut before = host::reserved(left.vectors() + 1)?;
    before.push(0);
    for piece in pieces {
        let earlier = before[before.len() - 1];
        before.extend(piece.into_iter().map(|terms| earlier + terms));
    }
    Ok(before)
}

/// A job's patterns on the host.
#[derive(Clone, Copy)]
struct Operands<'a> {
    left: PatternView<'a>,
    right: PatternView<'a>,
    width: usize,
    /// Whether the job is too small for tables as wide as a vector.
    sorts: bool,
}

impl Operands<'_> {
    /// The entries of the right operand that go with each of these entries of the left.
    fn list_spans(&self, entries: Range<usize>, spans: &mut Vec<Range<usize>>) {
        spans.clear();
        spans.extend(self.left.indices[entries].iter().map(|&inner| self.right.range(inner as usize)));
    }
}

/// Starts loading the first lines of a span to come, in which each place has `step` items.
#[inline(always)]
fn ask_ahead<T>(items: &[T], step: usize, spans: &[Range<usize>], current: usize) {
    if let Some(span) = spans.get(current + LOOK_AHEAD) {
        let (start, end) = (span.start * step, span.end * step);
        prefetch(items, start);
        prefetch(items, end.min(start + 64 / size_of::<T>()));
        prefetch(items, end.min(start + 128 / size_of::<T>()));
    }
}

pub(crate) fn rows(cpu: Cpu, job: &Saxpy) -> Result<Core> {
    let patterns = [&job.left.pattern, &job.right.pattern];
    let before = burble::timed("count terms", job.left.nnz(), "entries", || terms_before(patterns))?;
    let (vectors, width, terms) = (job.left.vectors(), job.right.width, before[job.left.vectors()]);
    let operands = Operands {
        left: patterns[0].host()?,
        right: patterns[1].host()?,
        width,
        sorts: terms < width / SORTING_PLACES,
    };
    if vectors == 1 && terms >= GRAIN.min(width).max(width / PLACES_PER_TERM) {
        return burble::timed("spread", terms, "terms", || spread::spread(job, operands, terms));
    }

    let (iso, cuts) = (job.iso_result(), host::balanced_cuts(vectors, GRAIN, |vector| before[vector] + vector));
    let are_single = || job.left.nnz() <= vectors && (0..vectors).all(|vector| operands.left.range(vector).len() < 2);
    if job.mask.is_none() && are_single() {
        return burble::timed("copy vectors", terms, "terms", || copy::copied(cpu, job, operands, &cuts, &before));
    }
    let are_sparse = terms <= job.left.nnz().min(2 * vectors * TINY_TERMS);
    let are_tiny =
        || terms <= vectors * TINY_TERMS / 4 && before.windows(2).all(|pair| pair[1] - pair[0] <= TINY_TERMS);
    if job.mask.is_none() && offset_type(job.right.nnz()) == Type::U32 && (are_sparse || are_tiny()) {
        return burble::timed("tiny vectors", terms, "terms", || tiny::tiny(job, operands, &cuts, &before));
    }
    let mask = job.mask.as_ref().map(indices::Filter::new).transpose()?;
    let index = |keep: bool| {
        host::map_each_with(
            cuts.windows(2),
            || Indexer::new(cpu, operands, mask),
            |indexer, cut| {
                let (mut indices, lengths) = indexer.piece(cut[0]..cut[1], &before)?;
                indices.truncate(if keep { indices.len() } else { 0 });
                indices.shrink_to_fit();
                Ok((indices, lengths))
            },
        )
        .into_iter()
        .collect::<Result<Vec<_>>>()
    };
    let count = |lengths: &[u32]| lengths.iter().map(|&length| length as usize).sum::<usize>();
    let entry_bytes = 4 + iso.as_ref().map_or(job.semiring.ty().size(), |_| 4) as u128;
    if host::ensure_room(terms as u128 * entry_bytes).is_err() {
        // A vector has at least the entries of its longest span, which refuses a hopeless job before it is counted.
        let longest =
            |vector| operands.left.vector(vector).iter().map(|&inner| operands.right.range(inner as usize).len()).max();
        let fewest: usize = (0..vectors).filter(|_| mask.is_none()).filter_map(longest).sum();
        host::ensure_room(fewest as u128 * entry_bytes)?;
        host::ensure_room(index(false)?.iter().map(|piece| count(&piece.1) as u128).sum::<u128>() * entry_bytes)?;
    }

    let (pattern, bounds) = burble::timed("indices", terms, "terms", || -> Result<_> {
        let pieces = index(true)?;
        let bounds = host::prefix_sums(pieces.iter().map(|piece| count(&piece.1)));
        let indices = host::assemble(&bounds, &|k, places: &mut [u32]| places.copy_from_slice(&pieces[k].0))?;
        let lengths = |k: usize, lengths: &mut [u32]| lengths.copy_from_slice(&pieces[k].1);
        Ok((Pattern::of_lengths(&cuts, &bounds, &lengths, indices.into())?, bounds))
    })?;
    let sums =
        || burble::timed("sums", terms, "terms", || sums::sums(cpu, job, operands, pattern.host()?, [&cuts, &bounds]));
    let values = iso.map_or_else(|| sums().map(Values::Each), Ok)?;
    Ok(Core::compressed(width, pattern, values))
}
