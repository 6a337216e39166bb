//! The CPU's loops that add up terms. Their order of additions depends only on how many there are.

use std::any::TypeId;
use std::hint::select_unpredictable;

use crate::algebra::{Max, Min, Numeric};
use crate::host::simd::{STREAM_AHEAD, prefetch};

/// Folds consecutive runs of `terms` into `sums`.
#[inline(always)]
pub(super) fn fold_runs<T: Copy>(
    mut terms: &[T],
    lengths: &[u32],
    neutral: &T,
    sums: &mut [T],
    add: impl Fn(T, T) -> T,
) {
    const LONG_RUN: u32 = 128;
    for (sum, &length) in sums.iter_mut().zip(lengths) {
        *sum = match (length, &terms[..length as usize]) {
            (LONG_RUN.., run) => fold_halves(run, &add),
            _ => fold_fours(terms, length as usize, neutral, &add),
        };
        terms = &terms[length as usize..];
    }
}

/// Folds each half by itself, down to runs in which a lane has 32 terms, so a float sum is as accurate as a pairwise
/// one.
fn fold_halves<T: Copy>(terms: &[T], add: &impl Fn(T, T) -> T) -> T {
    if terms.len() <= 512 {
        return fold_lanes::<T, true>(terms, terms, |term, _| term, add);
    }
    let (first, second) = terms.split_at((terms.len() / 2).next_multiple_of(16));
    add(fold_halves(first, add), fold_halves(second, add))
}

#[inline(always)]
pub(super) fn add_four<T: Copy>(term: impl Fn(usize) -> T, add: impl Fn(T, T) -> T) -> T {
    add(add(term(0), term(1)), add(term(2), term(3)))
}

/// Folds the first `len` of `terms`, four at a time. The last four are padded with `neutral`, not taken one by one,
/// which saves a mispredicted branch.
#[inline(always)]
fn fold_fours<T: Copy>(terms: &[T], len: usize, neutral: &T, add: impl Fn(T, T) -> T) -> T {
    let (fours, _) = terms[..len.saturating_sub(1)].as_chunks::<4>();
    let (sum, done) = (fours.iter().fold(*neutral, |sum, four| add(sum, add_four(|k| four[k], &add))), 4 * fours.len());
    (0..3).for_each(|line| prefetch(terms, done + (STREAM_AHEAD - 64 * line) / size_of::<T>()));
    match terms[done..].first_chunk::<4>() {
        Some(last) => add(sum, add_four(|k| *select_unpredictable(done + k < len, &last[k], neutral), &add)),
        None => terms[done..len].iter().copied().fold(sum, add),
    }
}

/// Folds `multiply(xs[k], ys[k])` over equally long slices that are not empty. It keeps 16 partial sums,
/// so that the compiler can use vector registers without changing the order of a float sum. If `xs` is part of
/// a long stream, the processor's own prefetching is a quarter too slow for it.
#[inline(always)]
pub(super) fn fold_lanes<T: Copy, const STREAMS: bool>(
    xs: &[T],
    ys: &[T],
    multiply: impl Fn(T, T) -> T,
    add: impl Fn(T, T) -> T,
) -> T {
    const LANES: usize = 16;
    let ((x_blocks, x_rest), (y_blocks, y_rest)) = (xs.as_chunks::<LANES>(), ys.as_chunks::<LANES>());
    let mut blocks = x_blocks.iter().zip(y_blocks);
    let mut rest = x_rest.iter().zip(y_rest).map(|(&x, &y)| multiply(x, y));
    let first = if let Some((x, y)) = blocks.next() {
        let mut sums: [T; LANES] = std::array::from_fn(|k| multiply(x[k], y[k]));
        for (x, y) in blocks {
            if STREAMS {
                (0..size_of_val(x))
                    .step_by(64)
                    .for_each(|byte| prefetch(x, (8 * STREAM_AHEAD + byte) / size_of::<T>()));
            }
            sums = std::array::from_fn(|k| add(sums[k], multiply(x[k], y[k])));
        }
        // Seeing the tree below, the compiler would narrow the loop above to its last two lanes.
        let sums = std::hint::black_box(sums);
        let sums: [T; 8] = std::array::from_fn(|k| add(sums[k], sums[k + 8]));
        let sums: [T; 4] = std::array::from_fn(|k| add(sums[k], sums[k + 4]));
        add(add(sums[0], sums[2]), add(sums[1], sums[3]))
    } else {
        rest.next().expect("a fold has at least one term")
    };
    rest.fold(first, add)
}

/// Whether `Add` is the minimum or the maximum of floats, and none of these is NaN.
#[inline(always)]
pub(super) fn is_plain<T: Numeric, Add: 'static>(values: &[T::Pod]) -> bool {
    let picks = TypeId::of::<Add>() == TypeId::of::<Min>() || TypeId::of::<Add>() == TypeId::of::<Max>();
    T::TYPE.is_float()
        && picks
        && !values.iter().fold(false, |any, &value| any | T::from_pod(value).cast::<f64>().is_nan())
}

/// Such a monoid in one instruction, where it takes four to pass over a NaN in `y`.
#[inline(always)]
pub(super) fn plain<T: Numeric, Add: 'static>(x: T, y: T) -> T {
    let (low, high) = if TypeId::of::<Add>() == TypeId::of::<Min>() { (x, y) } else { (y, x) };
    if low.cast::<f64>() < high.cast::<f64>() { x } else { y }
}
