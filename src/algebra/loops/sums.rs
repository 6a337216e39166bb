//! The CPU's loops that add up terms. Their order of additions depends only on how many terms there are.

use std::any::TypeId;
use std::hint::select_unpredictable;

use crate::algebra::{Max, Min, Numeric};
use crate::host::simd::{STREAM_AHEAD, prefetch};

/// A run with this many terms is added up in vector lanes.
const LONG_RUN: u32 = 128;
/// The partial sums of such a run.
const LANES: usize = 16;
/// A run with more terms than this is added up in halves, so that no lane adds more than 32 in a row.
const MAX_UNSPLIT_TERMS: usize = 32 * LANES;

/// Makes each of `sums` the sum of the next run of `terms`.
#[inline(always)]
pub(super) fn add_runs<T: Copy>(
    mut terms: &[T],
    lengths: &[u32],
    neutral: &T,
    sums: &mut [T],
    add: impl Fn(T, T) -> T,
) {
    for (sum, &length) in sums.iter_mut().zip(lengths) {
        let (run, rest) = terms.split_at(length as usize);
        *sum = if length >= LONG_RUN { add_halves(run, &add) } else { add_by_fours(terms, run.len(), neutral, &add) };
        terms = rest;
    }
}

/// Adds up each half by itself, so that a float sum is as accurate as a pairwise one.
fn add_halves<T: Copy>(terms: &[T], add: &impl Fn(T, T) -> T) -> T {
    if terms.len() <= MAX_UNSPLIT_TERMS {
        return add_in_lanes::<T, true>(terms, terms, |term, _| term, add);
    }
    let (first, second) = terms.split_at((terms.len() / 2).next_multiple_of(LANES));
    add(add_halves(first, add), add_halves(second, add))
}

#[inline(always)]
pub(super) fn add_four<T: Copy>(term: impl Fn(usize) -> T, add: impl Fn(T, T) -> T) -> T {
    add(add(term(0), term(1)), add(term(2), term(3)))
}

/// Adds up the first `len` of `terms`, four at a time. The last four are padded with `neutral`, and not taken one by
/// one, which saves a mispredicted branch.
#[inline(always)]
fn add_by_fours<T: Copy>(terms: &[T], len: usize, neutral: &T, add: impl Fn(T, T) -> T) -> T {
    let (fours, _) = terms[..len.saturating_sub(1)].as_chunks::<4>();
    let done = 4 * fours.len();
    let mut sum = *neutral;
    for four in fours {
        sum = add(sum, add_four(|k| four[k], &add));
    }
    for line in 0..3 {
        prefetch(terms, done + (STREAM_AHEAD - 64 * line) / size_of::<T>());
    }
    match terms[done..].first_chunk::<4>() {
        Some(last) => add(sum, add_four(|k| *select_unpredictable(done + k < len, &last[k], neutral), &add)),
        None => terms[done..len].iter().copied().fold(sum, add),
    }
}

/// The sum of `multiply(xs[k], ys[k])` over equally long slices that are not empty.
///
/// It keeps [`LANES`] partial sums, so that the compiler can use vector registers without changing the order of a float
/// sum. Set `STREAMS` if `xs` is part of a long stream, for which the processor's own prefetching is a quarter too slow.
#[inline(always)]
pub(super) fn add_in_lanes<T: Copy, const STREAMS: bool>(
    xs: &[T],
    ys: &[T],
    multiply: impl Fn(T, T) -> T,
    add: impl Fn(T, T) -> T,
) -> T {
    let (x_blocks, x_rest) = xs.as_chunks::<LANES>();
    let (y_blocks, y_rest) = ys.as_chunks::<LANES>();
    let mut blocks = x_blocks.iter().zip(y_blocks);
    let mut rest = x_rest.iter().zip(y_rest).map(|(&x, &y)| multiply(x, y));
    let first = if let Some((x, y)) = blocks.next() {
        let mut sums: [T; LANES] = std::array::from_fn(|k| multiply(x[k], y[k]));
        for (x, y) in blocks {
            if STREAMS {
                for byte in (0..size_of_val(x)).step_by(64) {
                    prefetch(x, (8 * STREAM_AHEAD + byte) / size_of::<T>());
                }
            }
            sums = std::array::from_fn(|k| add(sums[k], multiply(x[k], y[k])));
        }
        // If it could see the tree below, the compiler would narrow the loop above to two lanes.
        let sums = std::hint::black_box(sums);
        let sums: [T; 8] = std::array::from_fn(|k| add(sums[k], sums[k + 8]));
        let sums: [T; 4] = std::array::from_fn(|k| add(sums[k], sums[k + 4]));
        add(add(sums[0], sums[2]), add(sums[1], sums[3]))
    } else {
        rest.next().expect("a sum has at least one term")
    };
    rest.fold(first, add)
}

/// True if `Add` is the minimum or the maximum of floats, and none of these values is NaN. [`plain`] then serves for it.
#[inline(always)]
pub(super) fn is_plain<T: Numeric, Add: 'static>(values: &[T::Pod]) -> bool {
    let is_min_or_max = TypeId::of::<Add>() == TypeId::of::<Min>() || TypeId::of::<Add>() == TypeId::of::<Max>();
    // With no early exit, the search is vectorised.
    let has_nan = || values.iter().fold(false, |any, &value| any | T::from_pod(value).cast::<f64>().is_nan());
    T::TYPE.is_float() && is_min_or_max && !has_nan()
}

/// The minimum or the maximum in one instruction. Passing over a NaN in `y` would take four.
#[inline(always)]
pub(super) fn plain<T: Numeric, Add: 'static>(x: T, y: T) -> T {
    let (low, high) = if TypeId::of::<Add>() == TypeId::of::<Min>() { (x, y) } else { (y, x) };
    if low.cast::<f64>() < high.cast::<f64>() { x } else { y }
}
