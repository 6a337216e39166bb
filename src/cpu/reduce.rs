//! Folds values by a monoid.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::algebra::{Element, Reducer, Terminal};
use crate::host::{self, GRAIN};
use crate::matrix::{Array, Pattern, Values, ValuesView};
use crate::{Result, burble};

/// Folds the values that are `present`, of which there is at least one.
pub(crate) fn reduce<T: Element>(values: &Array, present: Option<&Array>, monoid: &Reducer<T>) -> Result<T> {
    let (values, present) = (values.host::<T>()?, present.map(Array::host::<bool>).transpose()?);
    if monoid.terminal == Terminal::Always {
        return Ok(values[present.and_then(|present| present.iter().position(|&flag| flag)).unwrap_or(0)]);
    }
    let ended = AtomicBool::new(false);
    let fold_piece = |kept: &mut Vec<T>, range: std::ops::Range<usize>| {
        let mut terms = &values[range.clone()];
        if ended.load(Relaxed) {
            return None;
        } else if let Some(present) = present {
            terms = keep_where(terms, present[range].iter().copied(), kept);
        }
        let sum = (!terms.is_empty()).then(|| (monoid.fold)(terms))?;
        if monoid.ends_at(sum) {
            ended.store(true, Relaxed);
        }
        Some(sum)
    };
    let sums = burble::timed("reduce", values.len(), "values", || {
        host::map_each_with(host::chunk_ranges(values.len(), GRAIN), Vec::new, fold_piece)
    });
    Ok((monoid.fold)(&sums.into_iter().flatten().collect::<Vec<T>>()))
}

/// The values whose flag is set, copied to `space` without a branch.
fn keep_where<'a, T: Element>(values: &[T], flags: impl Iterator<Item = bool>, space: &'a mut Vec<T>) -> &'a [T] {
    space.resize(values.len(), T::ZERO);
    let mut count = 0;
    for (&value, flag) in values.iter().zip(flags) {
        space[count] = value;
        count += usize::from(flag);
    }
    &space[..count]
}

/// For each vector, its fold and whether it has one.
pub(crate) fn reduce_vectors<T: Element>(
    pattern: &Pattern,
    values: &Values,
    monoid: &Reducer<T>,
) -> Result<(Array, Array)> {
    let (view, values) = (pattern.host()?, values.host::<T>()?);
    let fold = |vector| match (view.range(vector), values) {
        (range, ValuesView::Each(values)) if !range.is_empty() => (monoid.fold)(&values[range]),
        (range, ValuesView::Iso(value)) => monoid.repeat(value, range.len() as u64),
        _ => monoid.identity,
    };
    let sums = burble::timed("reduce", pattern.entries(), "values", || host::tabulate(view.vectors(), fold))?;
    Ok((sums.into(), host::tabulate(view.vectors(), |vector| !view.range(vector).is_empty())?.into()))
}
