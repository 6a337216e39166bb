//! The two loops that every monoid has. One reduces consecutive runs of terms, and the other adds terms into a table.

use super::sums::{add_runs, is_plain, plain};
use crate::algebra::types::pod::on_pods;
use crate::algebra::{Element, Monoid, Numeric, Scalar};
use crate::host::{self, typed, typed_mut, with_same_size_type};

/// Takes terms, the lengths of their runs and the monoid's neutral value, and writes a sum for each run.
pub(in crate::algebra) type ReduceRunsLoop = fn(&[u8], &[u32], &Scalar, &mut [u8]);

/// Takes `terms`, `targets` and `sums`, and adds each `terms[k]`, in order, to `sums[targets[k]]`.
pub(crate) type ScatterLoop = fn(&[u8], &[u32], &mut [u8]);

/// Up to this many terms stay in the cache, so that a first pass to look for NaN pays.
const MAX_CHECKED_TERMS: usize = 4096;

#[inline(always)]
pub(in crate::algebra) fn reduce_runs<T: Element>(
    terms: &[u8],
    lengths: &[u32],
    neutral: &Scalar,
    sums: &mut [u8],
    add: impl Fn(T, T) -> T + Copy,
) {
    // The loop pads a run by choosing between the address of a term and that of the neutral value. With a copy of the
    // value instead of this reference, the compiler would turn the choice into a branch.
    let neutral = &typed::<T::Pod>(neutral.bytes())[0];
    add_runs(typed(terms), lengths, neutral, typed_mut(sums), on_pods(add))
}

/// As [`reduce_runs`], with a quicker path for the minimum or maximum of floats among which there is no NaN.
pub(in crate::algebra) fn reduce_runs_by_monoid<T: Numeric, Add: Monoid<T>>(
    terms: &[u8],
    lengths: &[u32],
    neutral: &Scalar,
    sums: &mut [u8],
) {
    let values = typed::<T::Pod>(terms);
    if values.len() <= MAX_CHECKED_TERMS && is_plain::<T, Add>(values) {
        add_runs(values, lengths, &Add::IDENTITY.to_pod(), typed_mut(sums), on_pods(plain::<T, Add>))
    } else {
        reduce_runs::<T>(terms, lengths, neutral, sums, Add::apply)
    }
}

/// The [`ReduceRunsLoop`] of the `any` monoid, which takes the first term of each run.
pub(in crate::algebra) fn first_of_runs(terms: &[u8], lengths: &[u32], neutral: &Scalar, sums: &mut [u8]) {
    let size = neutral.ty.size();
    let Some(last) = (terms.len() / size).checked_sub(1) else { return };
    let mut next = 0;
    let firsts = lengths.iter().map(|&length| {
        let first = next;
        next += length as usize;
        // Empty runs at the end begin past the last term.
        first.min(last)
    });
    host::gather(size, terms, firsts, sums);
}

#[inline(always)]
pub(in crate::algebra) fn scatter<T: Element>(
    terms: &[u8],
    targets: &[u32],
    sums: &mut [u8],
    add: impl Fn(T, T) -> T + Copy,
) {
    scatter_items(typed(terms), targets, typed_mut(sums), on_pods(add))
}

#[inline(always)]
fn scatter_items<T: Copy>(terms: &[T], targets: &[u32], sums: &mut [T], add: impl Fn(T, T) -> T) {
    for (&target, &term) in targets.iter().zip(terms) {
        sums[target as usize] = add(sums[target as usize], term);
    }
}

/// The [`ScatterLoop`] of the `any` monoid, for values of `size` bytes. The last term for a target wins.
pub(in crate::algebra) fn overwriting_scatter(size: usize) -> ScatterLoop {
    with_same_size_type!(size, Item => |terms: &[u8], targets: &[u32], sums: &mut [u8]| {
        scatter_items::<Item>(typed(terms), targets, typed_mut(sums), |_, term| term)
    })
}
