//! The masked product on the CPU.
//!
//! Entries go through three stages in batches that fit in L1: `schedule` finds their vectors, `matching` finds the
//! indices that those have in common, and `fold` turns matches into values. Only the last depends on the semiring.

mod batch;
mod dense;
mod fold;
mod matching;
mod mirror;
mod packed;
mod resident;
mod schedule;

use fold::Found;
use schedule::{Places, Schedule};

use super::Cpu;
use super::compact::Alive;
use crate::algebra::{Element, Reducer};
use crate::host::{self, SharedSlice};
use crate::matrix::{Dot3, Pattern, Values, Wanted};
use crate::{Result, burble};

pub(crate) fn dot3<T: Element>(cpu: Cpu, job: &Dot3<T>, wanted: Wanted) -> Result<(Pattern, Values)> {
    let (mask, term, add) = (&job.dots.mask, job.constant_term(), job.ring.add);
    // Counts say by themselves which entries have a value. Other results need flags beside them.
    let [counted, valued] = if term.is_some() { [mask.entries(), 0] } else { [0, mask.entries()] };
    let (mut counts, mut flags, mut sums) =
        (host::cleared::<u32>(counted)?, host::cleared::<bool>(valued)?, host::zeroed::<T>(valued)?);
    let (shared_counts, shared_flags, shared_sums) =
        (SharedSlice::new(&mut counts), SharedSlice::new(&mut flags), SharedSlice::new(&mut sums));
    let store = |places: Places<'_>, found: Found<'_, T>| {
        let (counts, flags, sums) = (shared_counts, shared_flags, shared_sums);
        let put = |position, value| (flags.set(position, true), sums.set(position, value)).0;
        match (places, found) {
            (Places::From(start), Found::Counts(found)) => counts.set_run(start, found),
            (Places::Listed(list), Found::Counts(found)) => {
                list.iter()
                    .zip(found)
                    .filter(|pair| *pair.1 > 0)
                    .for_each(|(&position, &count)| counts.set(position, count));
            }
            (Places::From(start), Found::Values { pairs, values }) => {
                pairs.iter().zip(values).for_each(|(&pair, &value)| put(start + pair as usize, value))
            }
            (Places::Listed(list), Found::Values { pairs, values }) => {
                pairs.iter().zip(values).for_each(|(&pair, &value)| put(list[pair as usize], value))
            }
        }
        None::<()>
    };
    let mut mirrors = job.is_symmetric() && mirror::pays(&job.dots, term.is_some())?;
    if mirrors {
        burble::say!("  half of the entries will mirror the rest");
    }
    while Schedule::new(job, mirrors)?.run(cpu, job, &store)?.is_none() {
        burble::say!("  the mask is not quite symmetric, so every entry is computed after all");
        mirrors = false;
    }

    burble::timed("compact", mask.entries(), "entries", || {
        let alive = if term.is_some() { Alive::where_true(&counts)? } else { Alive::where_true(&flags)? };
        let values = match (term, job.iso_result()) {
            (None, _) => alive.values(&Values::Each(sums.into()))?,
            (_, Some(iso)) => iso,
            (Some(term), _) if add.scales() => {
                Values::Each(alive.keep_words(cpu, &counts, move |count| term.times(count.cast()))?)
            }
            (Some(term), _) => Values::Each(alive.keep_words(cpu, &counts, |count| add.repeat(term, count.into()))?),
        };
        drop((counts, flags));
        Ok((alive.pattern(cpu, mask, wanted)?, values))
    })
}

/// The fold of the product's entries by `monoid`. No entry outlives its batch.
pub(crate) fn dot3_total<T: Element>(cpu: Cpu, job: &Dot3<T>, monoid: &Reducer<T>) -> Result<T> {
    let (schedule, term, add) = (Schedule::new(job, false)?, job.constant_term(), &job.ring.add);
    if let Some(term) = term.filter(|_| monoid.operator.same_as(&add.operator)) {
        let matches = schedule.run(cpu, job, &|_, found| match found {
            Found::Counts(counts) => Some(counts.iter().copied().map(u64::from).sum::<u64>()),
            Found::Values { .. } => None,
        })?;
        return Ok(add.repeat(term, matches.into_iter().flatten().sum()));
    }
    let fold = |values: &[T]| (!values.is_empty()).then(|| (monoid.fold)(values));
    let folds = schedule.run(cpu, job, &|_, found| match (found, term) {
        (Found::Values { values, .. }, _) => fold(values),
        (Found::Counts(counts), term) => fold(
            &counts
                .iter()
                .filter(|&&count| count > 0)
                .filter_map(|&count| Some(add.repeat(term?, count.into())))
                .collect::<Vec<_>>(),
        ),
    })?;
    Ok(folds.and_then(|folds| fold(&folds)).unwrap_or(monoid.identity))
}
