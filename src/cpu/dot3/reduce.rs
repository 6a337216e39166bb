//! `s = reduce(C)` for a masked product `C` that is never stored. No entry outlives its batch, so this needs no memory
//! for the result.

use super::full::FullProduct;
use super::schedule::{Mirror, Schedule, with_bitmaps_compressed};
use super::worker::BatchResult;
use crate::Result;
use crate::algebra::{DynMonoid, Scalar};
use crate::cpu::values::sums_of_counts;
use crate::host::simd::Cpu;
use crate::host::{self, Scratch};
use crate::kernel::{Dot3, Product};

/// `monoid` is of the type of the product's entries.
pub(in crate::cpu) fn dot3_reduce(cpu: Cpu, job: &Dot3, monoid: &DynMonoid) -> Result<Scalar> {
    if let Some(full) = FullProduct::new(job)? {
        return Ok(reduce_full(cpu, &full, monoid));
    }
    let job = &*with_bitmaps_compressed(cpu, job)?;
    let add = &job.semiring.add;
    let schedule = Schedule::new(job, Mirror::Off)?;

    // If one monoid adds both the terms and the entries, only the total count of equal terms matters.
    if let Some(term) = job.constant_term()
        && monoid.function.same_as(&add.function)
    {
        let outcome = schedule.run(cpu, &|_, result| {
            let BatchResult::Counts(counts) = result else { unreachable!("equal terms are counted") };
            Some(counts.iter().copied().map(u64::from).sum::<u64>())
        })?;
        return Ok(add.repeat(term, outcome.partials.into_iter().sum()));
    }

    let reduce_sums = |sums: &[u8]| if sums.is_empty() { None } else { Some(monoid.reduce(sums)) };
    let to_sums = job.constant_term().map(|term| sums_of_counts(add, term));
    let outcome = schedule.run(cpu, &|_, result| match result {
        BatchResult::Sums { sums, .. } => reduce_sums(sums),
        BatchResult::Counts(counts) => {
            let to_sums = to_sums.as_ref().expect("only equal terms are counted");
            let live_counts: Vec<u32> = counts.iter().copied().filter(|&count| count > 0).collect();
            let mut scratch = Scratch::default();
            let sums = scratch.take(live_counts.len() * add.ty().size());
            to_sums(&live_counts, sums);
            reduce_sums(sums)
        }
    })?;
    Ok(monoid.reduce_scalars(outcome.partials))
}

fn reduce_full(cpu: Cpu, full: &FullProduct<'_>, monoid: &DynMonoid) -> Scalar {
    let pieces = full.bounds.windows(2).enumerate();
    let partials = host::map_each_with(pieces, Scratch::default, |scratch, (piece, bounds)| {
        let sums = scratch.take((bounds[1] - bounds[0]) * monoid.ty().size());
        full.compute(cpu, piece, sums);
        monoid.reduce(sums)
    });
    monoid.reduce_scalars(partials)
}
