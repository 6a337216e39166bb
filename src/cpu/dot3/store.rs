//! A masked product whose result is stored. Each entry's result goes to its position in the mask, and the zombies are
//! then removed.

use super::full::FullProduct;
use super::schedule::{Mirror, MirrorCache, Schedule, with_bitmaps_compressed};
use super::worker::BatchResult;
use crate::algebra::Scalar;
use crate::cpu::compact::LiveEntries;
use crate::cpu::values::{Places, sums_of_counts};
use crate::host::simd::Cpu;
use crate::host::{self, Items, SharedSlice};
use crate::kernel::{Dot3, Dot3Cache, Product, Wanted};
use crate::storage::{Array, Compressed, Values};
use crate::{Result, burble};

/// Computes and stores the masked product. Only a prepared product has a `cache`. Its patterns are those of its earlier
/// runs, and every entry of its mask is known to have a term.
pub(in crate::cpu) fn dot3(cpu: Cpu, job: &Dot3, wanted: Wanted, cache: Option<&Dot3Cache>) -> Result<Compressed> {
    if let Some(full) = FullProduct::new(job)? {
        let sums = burble::timed("full dots", job.dots.mask.nnz(), "entries", || {
            Array::assemble(job.semiring.ty(), &full.bounds, &|piece, sums| full.compute(cpu, piece, sums))
        })?;
        return Ok(with_mask_pattern(job, sums));
    }
    let job = &*with_bitmaps_compressed(cpu, job)?;
    let cache = cache.map(Dot3Cache::get);
    match job.constant_term() {
        Some(term) => count_matches(cpu, job, term, wanted, cache),
        None => sum_terms(cpu, job, wanted, cache),
    }
}

/// Computes a product in which every term is `term`, so that an entry's value follows from its count of matches.
fn count_matches(
    cpu: Cpu,
    job: &Dot3,
    term: Scalar,
    wanted: Wanted,
    cache: Option<&MirrorCache>,
) -> Result<Compressed> {
    let mask = &job.dots.mask;
    let mut counts = host::cleared::<u32>(mask.nnz())?;
    let shared_counts = SharedSlice::new(&mut counts);
    compute_all(cpu, job, cache, |places, result| {
        let BatchResult::Counts(counts) = result else { unreachable!("equal terms are counted") };
        store_counts(shared_counts, places, counts)
    })?;

    burble::timed("compact", mask.nnz(), "entries", || {
        let live = LiveEntries::mark(mask.nnz(), &|start, flags| {
            for (flag, &count) in flags.iter_mut().zip(&counts[start..]) {
                *flag = count > 0;
            }
        })?;
        let values = match job.iso_result() {
            Some(iso) => iso,
            None => {
                let to_sums = sums_of_counts(&job.semiring.add, term);
                Values::Each(live.compact_counts(cpu, &counts, job.semiring.ty(), &to_sums)?)
            }
        };
        // Freeing the counts before the pattern is built lowers the peak of memory.
        drop(counts);
        Ok(Compressed { width: job.dots.mask_width, pattern: live.compact_pattern(cpu, mask, wanted)?, values })
    })
}

fn store_counts(out: SharedSlice<'_, u32>, places: Places<'_>, counts: &[u32]) {
    match places {
        Places::From(start) => out.set_run(start, counts),
        // These are scattered, so the zeros that the array already has are not written again.
        Places::Listed(positions) => {
            for (&position, &count) in positions.iter().zip(counts) {
                if count > 0 {
                    out.set(position, count);
                }
            }
        }
    }
}

/// Computes a product whose terms differ. A flag beside each sum says that the entry has a term and so is no zombie. A
/// prepared product has no zombies, and needs no flags.
fn sum_terms(cpu: Cpu, job: &Dot3, wanted: Wanted, cache: Option<&MirrorCache>) -> Result<Compressed> {
    let mask = &job.dots.mask;
    let ty = job.semiring.ty();
    let may_have_zombies = cache.is_none();
    let mut is_live = host::cleared::<bool>(if may_have_zombies { mask.nnz() } else { 0 })?;
    let mut sums = Items::zeroed(ty.size(), mask.nnz())?;

    let shared_is_live = SharedSlice::new(&mut is_live);
    let shared_sums = SharedSlice::new(sums.bytes_mut());
    compute_all(cpu, job, cache, |places, result| {
        let BatchResult::Sums { pairs, sums } = result else { unreachable!("terms that differ are summed") };
        // The loop that writes the sums sets their flags too.
        let flag_live = move |position: usize| {
            if may_have_zombies {
                shared_is_live.set(position, true);
            }
            position
        };
        let pairs = pairs.iter().map(|&pair| pair as usize);
        match places {
            Places::From(start) => shared_sums.scatter(ty.size(), pairs.map(|pair| flag_live(start + pair)), sums),
            Places::Listed(list) => shared_sums.scatter(ty.size(), pairs.map(|pair| flag_live(list[pair])), sums),
        }
    })?;

    let sums = Array::new(ty, sums);
    if !may_have_zombies {
        return Ok(with_mask_pattern(job, sums));
    }
    burble::timed("compact", mask.nnz(), "entries", || {
        let live = LiveEntries::from_flags(&is_live)?;
        let values = live.compact_values(cpu, &Values::Each(sums))?;
        drop(is_live);
        Ok(Compressed { width: job.dots.mask_width, pattern: live.compact_pattern(cpu, mask, wanted)?, values })
    })
}

/// Hands `store` the result of every entry of the mask, a batch at a time. It may be handed an entry more than once.
fn compute_all(
    cpu: Cpu,
    job: &Dot3,
    cache: Option<&MirrorCache>,
    store: impl Fn(Places<'_>, BatchResult<'_>) + Sync,
) -> Result<()> {
    let consume = |places: Places<'_>, result: BatchResult<'_>| {
        store(places, result);
        None::<()>
    };
    if job.is_symmetric() && Schedule::mirror_pays(job)? {
        burble::say!(
            "symmetry",
            "used",
            "the result looks symmetric, so one triangle is computed and copied to the other"
        );
        let mirror = match cache {
            Some(cache) => Mirror::Known(cache.images(cpu, &job.dots.mask)?),
            None => Mirror::Searched,
        };
        if Schedule::new(job, mirror)?.run(cpu, &consume)?.is_complete {
            return Ok(());
        }
        burble::say!("symmetry", "refuted", "the mask is not quite symmetric, so every entry is computed after all");
    }
    Schedule::new(job, Mirror::Off)?.run(cpu, &consume)?;
    Ok(())
}

/// The result of a product that has no zombies.
fn with_mask_pattern(job: &Dot3, sums: Array) -> Compressed {
    Compressed { width: job.dots.mask_width, pattern: job.dots.mask.clone(), values: Values::Each(sums) }
}
