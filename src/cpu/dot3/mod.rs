//! The masked product on the CPU.
//!
//! Entries go through three stages in batches that fit in L1: `schedule` finds their vectors, `matching` finds the
//! indices that those have in common, and `fold` turns matches into values. Only the last depends on the semiring.

mod dense;
mod fold;
mod matching;
mod resident;
mod schedule;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use schedule::{Places, Schedule};

use super::Cpu;
use super::compact::{compact, word_of};
use super::reduce::keep_where;
use crate::algebra::{Element, Reducer};
use crate::host::{self, SharedSlice};
use crate::matrix::{Dot3, Pattern, Values, Wanted};
use crate::{Result, burble};

pub(crate) fn dot3<T: Element>(cpu: Cpu, job: &Dot3<T>, wanted: Wanted) -> Result<(Pattern, Values)> {
    let (entries, iso) = (job.dots.mask.entries(), job.iso_result());
    let mut sums = host::zeroed::<T>(if iso.is_some() { 0 } else { entries })?;
    let alive = host::zeroed::<AtomicU64>(entries / 64 + 1)?;
    let stored = iso.is_none().then(|| SharedSlice::new(&mut sums));
    let put = |position: usize, value: T| {
        alive[position / 64].fetch_or(1 << (position % 64), Relaxed);
        stored.inspect(|stored| stored.set(position, value));
    };

    let schedule = Schedule::new(cpu, job, job.is_symmetric())?;
    let outcome = schedule.run(&|places, counts, values, _| {
        match places {
            Places::From(start) => {
                for (word, counts) in alive[start / 64..].iter().zip(counts.chunks(64)) {
                    word.store(word_of(counts.iter().map(|&count| count > 0)), Relaxed);
                }
                stored.inspect(|stored| {
                    values.iter().zip(start..).for_each(|(&value, position)| stored.set(position, value))
                });
            }
            Places::Listed(list) => {
                (0..list.len()).filter(|&k| counts[k] > 0).for_each(|k| put(list[k].position, values[k]))
            }
        }
        None
    });
    let mirrored: usize = outcome.mirrored.iter().map(Vec::len).sum();
    if mirrored > 0 {
        burble::timed("mirror", mirrored, "entries", || {
            host::map_each(outcome.mirrored, |pairs| {
                for [position, image] in
                    pairs.into_iter().filter(|&[_, image]| alive[image / 64].load(Relaxed) >> (image % 64) & 1 == 1)
                {
                    put(position, stored.map_or(T::ZERO, |stored| stored.get(image)));
                }
            })
        });
    }
    let alive: Vec<u64> = alive.into_iter().map(AtomicU64::into_inner).collect();
    compact(&job.dots.mask, iso.unwrap_or_else(|| Values::Each(sums.into())), &alive, wanted)
}

/// The fold of the product's entries by `monoid`. No entry outlives its batch.
pub(crate) fn dot3_total<T: Element>(cpu: Cpu, job: &Dot3<T>, monoid: &Reducer<T>) -> Result<T> {
    let outcome = Schedule::new(cpu, job, false)?.run(&|_, counts, values, space| {
        let terms = keep_where(values, counts.iter().map(|&count| count > 0), space);
        (!terms.is_empty()).then(|| (monoid.fold)(terms))
    });
    Ok(if outcome.folds.is_empty() { monoid.identity } else { (monoid.fold)(&outcome.folds) })
}
