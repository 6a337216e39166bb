//! The inner loop of SpMV, compiled for a whole semiring.
//!
//! Its loops add a row's terms in the same order as `add_by_fours` does, so which of them takes a row changes no bit.

use super::sums::add_four;
use crate::algebra::types::pod::on_pods;
use crate::algebra::{BinaryOp, Numeric, Scalar};
use crate::host::simd::{STREAM_AHEAD, prefetch};
use crate::host::{typed, typed_mut};

/// A batch is regular if its rows keep their length for this many rows on average.
const REGULAR_RUN: usize = 8;
/// Such rows go by so quickly that their values are asked for this many bytes ahead.
const REGULAR_AHEAD: usize = 4 * STREAM_AHEAD;

/// Each of `sums` is the sum of `factor * dense[index]` over a run of factors and indices.
pub(crate) struct Spmv<'a> {
    pub(crate) lengths: &'a [u32],
    pub(crate) factors: &'a [u8],
    /// It may go on past the last run.
    pub(crate) indices: &'a [u32],
    pub(crate) dense: &'a [u8],
    pub(crate) neutral: Scalar,
    pub(crate) sums: &'a mut [u8],
}

/// The rows that are still to be added up.
struct Rows<'a, T, Add, Multiply> {
    factors: &'a [T],
    indices: &'a [u32],
    dense: &'a [T],
    neutral: T,
    add: Add,
    multiply: Multiply,
}

impl Spmv<'_> {
    #[inline(always)]
    pub(super) fn run<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>(self) {
        let mut rows = Rows {
            factors: typed::<T::Pod>(self.factors),
            indices: self.indices,
            dense: typed::<T::Pod>(self.dense),
            neutral: self.neutral.get::<T>().to_pod(),
            add: on_pods::<T>(Add::apply),
            multiply: on_pods::<T>(Multiply::apply),
        };
        let mut sums = typed_mut::<T::Pod>(self.sums);
        let mut lengths = self.lengths;
        let is_regular = is_regular(lengths);
        while let Some(&length) = lengths.first() {
            let done = match length {
                3 if is_regular => rows.add_while_length::<3>(lengths, sums),
                4 if is_regular => rows.add_while_length::<4>(lengths, sums),
                5 if is_regular => rows.add_while_length::<5>(lengths, sums),
                6 if is_regular => rows.add_while_length::<6>(lengths, sums),
                7 if is_regular => rows.add_while_length::<7>(lengths, sums),
                8 if is_regular => rows.add_while_length::<8>(lengths, sums),
                9 if is_regular => rows.add_while_length::<9>(lengths, sums),
                _ => {
                    let count = if is_regular {
                        lengths.iter().take_while(|&&next| next == length).count()
                    } else {
                        lengths.len()
                    };
                    rows.add_any(&lengths[..count], sums)
                }
            };
            lengths = &lengths[done..];
            sums = &mut sums[done..];
        }
    }
}

#[inline(never)]
fn is_regular(lengths: &[u32]) -> bool {
    let changes = lengths.iter().zip(lengths.iter().skip(1)).map(|(length, next)| u32::from(length != next));
    changes.sum::<u32>() as usize * REGULAR_RUN <= lengths.len()
}

impl<T: Copy, Add: Fn(T, T) -> T + Copy, Multiply: Fn(T, T) -> T + Copy> Rows<'_, T, Add, Multiply> {
    /// Adds up rows for as long as they have `LENGTH` entries, as those of a stencil do, and returns their number.
    #[inline(never)]
    fn add_while_length<const LENGTH: usize>(&mut self, lengths: &[u32], sums: &mut [T]) -> usize {
        let Self { dense, add, multiply, .. } = *self;
        let rows = self.factors.as_chunks::<LENGTH>().0.iter().zip(self.indices.as_chunks::<LENGTH>().0);
        let mut done = 0;
        for ((sum, &length), (factors, indices)) in sums.iter_mut().zip(lengths).zip(rows) {
            if length as usize != LENGTH {
                break;
            }
            prefetch(factors, REGULAR_AHEAD / size_of::<T>());
            prefetch(indices, REGULAR_AHEAD / 2 / size_of::<u32>());
            let term = |k: usize| multiply(factors[k], dense[indices[k] as usize]);
            let four_from = |k: usize| match LENGTH - k {
                1 => term(k),
                2 => add(term(k), term(k + 1)),
                3 => add(add(term(k), term(k + 1)), term(k + 2)),
                _ => add_four(|lane| term(k + lane), add),
            };
            *sum = four_from(0);
            for four in 1..LENGTH.div_ceil(4) {
                *sum = add(*sum, four_from(4 * four));
            }
            done += 1;
        }
        self.skip(done * LENGTH);
        done
    }

    /// Adds up a row for each of `lengths`, and returns their number.
    #[inline(never)]
    fn add_any(&mut self, lengths: &[u32], sums: &mut [T]) -> usize {
        let Self { mut factors, mut indices, dense, neutral, add, multiply } = *self;
        let term = |factor: T, index: u32| multiply(factor, dense[index as usize]);
        for (sum, &length) in sums.iter_mut().zip(lengths) {
            let len = length as usize;
            let whole = len.saturating_sub(1) / 4 * 4;
            let mut first = neutral;
            for (xs, at) in factors[..whole].as_chunks::<4>().0.iter().zip(indices.as_chunks::<4>().0) {
                first = add(first, add_four(|k| term(xs[k], at[k]), add));
            }
            // The last four terms are computed whether or not the row has them, which saves a mispredicted branch.
            let last = match (factors[whole..].first_chunk::<4>(), indices[whole..].first_chunk::<4>()) {
                (Some(xs), Some(at)) => {
                    let terms: [T; 4] = std::array::from_fn(|k| term(xs[k], at[k]));
                    let two = add(terms[0], terms[1]);
                    // A choice between floats would be compiled to branches, so the sum is looked up.
                    [neutral, terms[0], two, add(two, terms[2]), add(two, add(terms[2], terms[3]))][len - whole]
                }
                _ => {
                    let term_or_neutral = |k: usize| if k < len { term(factors[k], indices[k]) } else { neutral };
                    add_four(|k| term_or_neutral(whole + k), add)
                }
            };
            *sum = add(first, last);
            factors = &factors[len..];
            indices = &indices[len..];
            prefetch(factors, STREAM_AHEAD / size_of::<T>());
            prefetch(indices, STREAM_AHEAD / size_of::<u32>());
        }
        self.factors = factors;
        self.indices = indices;
        lengths.len()
    }

    #[inline(always)]
    fn skip(&mut self, entries: usize) {
        self.factors = &self.factors[entries..];
        self.indices = &self.indices[entries..];
    }
}
