//! Folds all the values of a core by a monoid.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::algebra::{DynMonoid, Scalar};
use crate::host::{self, Flag, GRAIN, Scratch, typed, typed_mut, with_same_size_type};
use crate::storage::Array;
use crate::{Result, burble};

/// Folds the values that are `present`, of which there is at least one.
pub(crate) fn reduce(values: &Array, present: Option<&Array>, monoid: &DynMonoid) -> Result<Scalar> {
    let (bytes, present, size) = (values.bytes()?, present.map(Array::flags).transpose()?, values.ty().size());
    let ended = AtomicBool::new(false);
    let fold_piece = |kept: &mut Scratch, range: std::ops::Range<usize>| {
        let mut terms = &bytes[range.start * size..range.end * size];
        if ended.load(Relaxed) {
            return None;
        } else if let Some(present) = present {
            terms = keep_where(size, terms, &present[range], kept.take(terms.len()));
        }
        let sum = (!terms.is_empty()).then(|| monoid.reduce(terms))?;
        if monoid.is_terminal(sum) {
            ended.store(true, Relaxed);
        }
        Some(sum)
    };
    let mut pieces = host::chunk_ranges(values.len(), GRAIN);
    if monoid.terminal == crate::algebra::Terminal::Always {
        // A race between pieces would make the answer depend on the threads.
        let first = present.and_then(|present| present.iter().position(|flag| flag.is_set())).unwrap_or(0);
        pieces = vec![first..first + 1; 1];
    }
    let sums =
        burble::timed("reduce", values.len(), "values", || host::map_each_with(pieces, Scratch::default, fold_piece));
    Ok(monoid.reduce_scalars(sums.into_iter().flatten()))
}

/// The values whose flag is set, copied to `room` without a branch.
fn keep_where<'a>(size: usize, values: &[u8], flags: &[Flag], room: &'a mut [u8]) -> &'a [u8] {
    let count = with_same_size_type!(size, C => {
        let places = typed_mut::<C>(room);
        typed::<C>(values).iter().zip(flags).fold(0, |count, (&value, &flag)| {
            places[count] = value;
            count + usize::from(flag.is_set())
        })
    });
    &room[..count * size]
}
