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

use std::sync::OnceLock;

pub(super) use batch::Matches;
use fold::Found;
pub(super) use matching::list_matches;
use schedule::Schedule;

use super::compact::LiveEntries;
use super::values::{Places, sums_of_counts};
use crate::algebra::{DynMonoid, Scalar};
use crate::host::simd::Cpu;
use crate::host::{self, Items, Scratch, SharedSlice};
use crate::kernel::Product;
use crate::kernel::{Dot3, Wanted};
use crate::storage::{Array, Pattern, Values};
use crate::{Result, burble};

/// What a product learns from its patterns, kept for later ones of the same patterns: each entry's mirror image.
#[derive(Default)]
pub(crate) struct Analysis(OnceLock<Vec<usize>>);

impl Analysis {
    fn images(&self, cpu: Cpu, mask: &Pattern) -> Result<&[usize]> {
        if self.0.get().is_none() {
            let _ = self.0.set(mirror::every_image(cpu, mask.host()?)?);
        }
        Ok(self.0.get().expect("it was set"))
    }
}

/// With an `analysis`, the result has all of the mask.
pub(crate) fn dot3(cpu: Cpu, job: &Dot3, wanted: Wanted, analysis: Option<&Analysis>) -> Result<(Pattern, Values)> {
    let (mask, term, ty) = (&job.dots.mask, job.constant_term(), job.semiring.ty());
    if let Some(full) = dense::Full::new(job)? {
        let sums = || Array::assemble(ty, &full.bounds, &|piece, sums| full.compute(cpu, piece, sums));
        return Ok((mask.clone(), Values::Each(burble::timed("full dots", mask.nnz(), "entries", sums)?)));
    }
    // Counts say by themselves which entries have a value. Other results need flags beside them, unless all have one.
    let [counted, valued] = if term.is_some() { [mask.nnz(), 0] } else { [0, mask.nnz()] };
    let has_flags = analysis.is_none();
    let (mut counts, mut flags, mut sums) = (
        host::cleared::<u32>(counted)?,
        host::cleared::<bool>(if has_flags { valued } else { 0 })?,
        Items::zeroed(ty.size(), valued)?,
    );
    let (shared_counts, shared_flags, shared_sums) =
        (SharedSlice::new(&mut counts), SharedSlice::new(&mut flags), SharedSlice::new(sums.bytes_mut()));
    let store = |places: Places<'_>, found: Found<'_>| {
        let (counts, flags, sums) = (shared_counts, shared_flags, shared_sums);
        let flagged = |position| (has_flags.then(|| flags.set(position, true)), position).1;
        match (places, found) {
            (Places::From(start), Found::Counts(found)) => counts.set_run(start, found),
            (Places::Listed(list), Found::Counts(found)) => {
                list.iter()
                    .zip(found)
                    .filter(|pair| *pair.1 > 0)
                    .for_each(|(&position, &count)| counts.set(position, count));
            }
            (Places::From(start), Found::Values { pairs, values }) => {
                sums.scatter(ty.size(), pairs.iter().map(|&pair| flagged(start + pair as usize)), values)
            }
            (Places::Listed(list), Found::Values { pairs, values }) => {
                sums.scatter(ty.size(), pairs.iter().map(|&pair| flagged(list[pair as usize])), values)
            }
        }
        None::<()>
    };
    let mut mirrors = job.is_symmetric() && mirror::pays(&job.dots, term.is_some())?;
    if mirrors {
        burble::say!("  half of the entries will mirror the rest");
    }
    let images = analysis.filter(|_| mirrors).map(|analysis| analysis.images(cpu, mask)).transpose()?;
    while Schedule::new(job, mirrors, images)?.run(cpu, job, &store)?.is_none() {
        burble::say!("  the mask is not quite symmetric, so every entry is computed after all");
        mirrors = false;
    }

    if term.is_none() && !has_flags {
        return Ok((mask.clone(), Values::Each(Array::new(ty, sums))));
    }
    burble::timed("compact", mask.nnz(), "entries", || {
        let has_matches = |start: usize, flags: &mut [bool]| {
            flags.iter_mut().zip(&counts[start..]).for_each(|(flag, &count)| *flag = count > 0)
        };
        let alive =
            if term.is_some() { LiveEntries::mark(counted, &has_matches)? } else { LiveEntries::from_flags(&flags)? };
        let values = match (term, job.iso_result()) {
            (None, _) => alive.compact_values(cpu, &Values::Each(Array::new(ty, sums)))?,
            (_, Some(iso)) => iso,
            (Some(term), _) => {
                Values::Each(alive.compact_counts(cpu, &counts, ty, &sums_of_counts(&job.semiring.add, term))?)
            }
        };
        drop((counts, flags));
        Ok((alive.compact_pattern(cpu, mask, wanted)?, values))
    })
}

/// The fold of the product's entries by `monoid`, which is of their type. No entry outlives its batch.
pub(crate) fn dot3_total(cpu: Cpu, job: &Dot3, monoid: &DynMonoid) -> Result<Scalar> {
    let (term, add) = (job.constant_term(), &job.semiring.add);
    if let Some(full) = dense::Full::new(job)? {
        let folds =
            host::map_each_with(full.bounds.windows(2).enumerate(), Scratch::default, |room, (piece, bounds)| {
                let sums = room.take((bounds[1] - bounds[0]) * add.ty().size());
                full.compute(cpu, piece, sums);
                monoid.reduce(sums)
            });
        return Ok(monoid.reduce_scalars(folds));
    }
    let schedule = Schedule::new(job, false, None)?;
    if let Some(term) = term.filter(|_| monoid.function.same_as(&add.function)) {
        let matches = schedule.run(cpu, job, &|_, found| match found {
            Found::Counts(counts) => Some(counts.iter().copied().map(u64::from).sum::<u64>()),
            Found::Values { .. } => None,
        })?;
        return Ok(add.repeat(term, matches.into_iter().flatten().sum()));
    }
    let (fold, repeat) = (
        |values: &[u8]| (!values.is_empty()).then(|| monoid.reduce(values)),
        term.map(|term| sums_of_counts(add, term)),
    );
    let folds = schedule.run(cpu, job, &|_, found| match found {
        Found::Values { values, .. } => fold(values),
        Found::Counts(counts) => {
            let (counts, mut room) =
                (counts.iter().copied().filter(|&count| count > 0).collect::<Vec<_>>(), Scratch::default());
            let sums = room.take(counts.len() * add.ty().size());
            repeat.as_ref()?(&counts, sums);
            fold(sums)
        }
    })?;
    Ok(monoid.reduce_scalars(folds.unwrap_or_default()))
}
