//! The masked product by dot products. `dot3/job.cuh` and the templates beside it describe each phase.
//!
//! A product chooses a [`Variant`], which says what its kernels are compiled for, allocates a [`Workspace`], and runs
//! the three phases in it. To save work, the kernels may assume from a sample that the mask is triangular or symmetric.
//! They check that assumption as they run, and if it was wrong the product runs again without it. Before all that, a
//! [`sieve`] may drop the entries of the mask whose dot products are sure to be empty.

mod bucket;
mod cache;
mod choice;
mod parameters;
mod phases;
mod sieve;
mod variant;
mod warm;
mod workspace;

use cache::Analysis;
pub(super) use cache::AnalysisCache;
use choice::{Output, Terms};
use parameters::Status;
use phases::{Buckets, Progress};
use variant::Variant;
pub(super) use warm::{needs, needs_to_reduce, sources};
use workspace::Workspace;

use super::common::{Compaction, PatternKernels, TiledPattern};
use super::convert::fill;
use crate::algebra::{DynMonoid, Scalar};
use crate::device::{Device, Source};
use crate::kernel::{Dot3, Dots, Product, Wanted};
use crate::storage::{Compressed, Values};
use crate::{Result, burble};

/// A mask with fewer entries is not worth the round trip that asks whether it is symmetric.
const MIN_MIRRORED_NNZ: usize = 1 << 14;

/// Computes and stores the masked product. Only a prepared product has a `cache`, and every entry of its mask is known
/// to have a term.
pub(super) fn dot3(device: &Device, job: &Dot3, wanted: Wanted, cache: Option<&AnalysisCache>) -> Result<Compressed> {
    let mut job = with_wide_iso_expanded(device, job)?;
    let kernels = PatternKernels::new(device, variant::offset_of(&job.dots))?;
    let listed_nnz = job.dots.mask.nnz();
    let mask = if cache.is_some() { kernels.tile(&job.dots.mask)? } else { sieve::tile_thinned(&kernels, &mut job)? };
    let dots = &job.dots;
    let iso = job.iso_result();
    let (variant, compaction) = storing(&job, device.info().capability_number());

    let workspace = match cache.and_then(|cache| cache.get(&variant)) {
        Some(analysis) => run_again(device, dots, &mask, &analysis)?,
        None => {
            // The sieve may pass an entry by chance and drop its mirror image, which a sample would seldom show.
            let is_thinned = dots.mask.nnz() < listed_nnz;
            let guess =
                if is_thinned { variant.clone() } else { with_mirror_guessed(&kernels, dots, &mask, variant.clone())? };
            let run = run_until_right(device, dots, &mask, guess, Some(&compaction.source))?;
            if let Some(cache) = cache {
                device.finish()?;
                cache.set(Analysis { begun_as: variant, variant: run.workspace.variant.clone(), buckets: run.buckets });
            }
            run.workspace
        }
    };

    let values = iso.or(workspace.sums.clone().map(Values::Each)).expect("sums are stored unless the result is iso");
    let with_zombies = Compressed { width: dots.mask_width, pattern: dots.mask.clone(), values };
    if cache.is_some() && job.constant_term().is_none() {
        // There are no zombies to drop, and no counts to turn into values.
        return Ok(with_zombies);
    }
    compaction.run(&kernels, &with_zombies, workspace.alive(), wanted)
}

/// The variant of the kernels that stores the job's result, and the compaction that then removes its zombies.
fn storing(job: &Dot3, capability: u32) -> (Variant, Compaction) {
    let is_iso = job.iso_result().is_some();
    let terms = if is_iso { Terms::existence() } else { Terms::of(job) };
    let variant = Variant::of(job, terms, Output::Stored, capability);
    let compaction = match job.constant_term() {
        Some(term) if !is_iso => Compaction::counting(variant.offset, &job.semiring.add, term),
        _ => Compaction::copying(variant.offset, variant.stored_type()),
    };
    (variant, compaction)
}

/// True if the kernels can add up a product's entries by `monoid` without storing them.
fn can_fuse(job: &Dot3, monoid: &DynMonoid) -> bool {
    let counts = job.constant_term().is_some() && job.iso_result().is_none();
    monoid.function.same_as(&job.semiring.add.function) && (counts || allows_any_order(monoid))
}

/// The variant of the kernels that adds up the job's entries without storing them.
fn summing(job: &Dot3, capability: u32) -> Variant {
    Variant::of(job, Terms::of(job), Output::Fused, capability)
}

/// The sum of all the product's entries by `monoid`, without storing them. It is `None` if the kernels cannot do that.
pub(super) fn fused_sum(device: &Device, job: &Dot3, monoid: &DynMonoid) -> Result<Option<Scalar>> {
    if !can_fuse(job, monoid) {
        return Ok(None);
    }
    let mut job = job.clone();
    let kernels = PatternKernels::new(device, variant::offset_of(&job.dots))?;
    let mask = sieve::tile_thinned(&kernels, &mut job)?;
    let variant = summing(&job, device.info().capability_number());
    let add = &job.semiring.add;
    let run = run_until_right(device, &job.dots, &mask, variant, None)?;
    let status = run.status.expect("a fused run reads its status");
    if let Some(term) = job.constant_term() {
        return Ok(Some(add.repeat(term, status.totals().sum())));
    }
    // A counter holds the bits of its value xor those of the neutral value.
    let value_of = |bits: u64| Scalar::from_bytes(add.ty(), &(bits ^ add.neutral.words[0]).to_le_bytes());
    Ok(Some(add.reduce_scalars(status.totals().map(value_of))))
}

/// True if the fused kernels can add by this monoid. They add in whatever order their threads finish, in one word.
fn allows_any_order(monoid: &DynMonoid) -> bool {
    monoid.exact && monoid.ty().is_real()
}

/// A run of the phases in which no assumption about the mask, that it is triangular or symmetric, proved wrong.
struct Run<'a> {
    workspace: Workspace<'a>,
    /// The final status, if it had to be read.
    status: Option<Status>,
    buckets: Option<Buckets>,
}

/// Runs the phases. If they find that the mask is not triangular or not symmetric as the variant assumed, it runs them
/// again without that assumption. A source that is `needed_later` is compiled beside phase1.
fn run_until_right<'a>(
    device: &'a Device,
    dots: &'a Dots,
    mask: &'a TiledPattern,
    mut variant: Variant,
    needed_later: Option<&Source>,
) -> Result<Run<'a>> {
    loop {
        let (foreseen, needed_later) = (variant.clone(), needed_later.cloned());
        let _forecast = device.forecast(move |_| warm::needs_of_run(&foreseen, needed_later));
        let phase1 = device.module(variant.phase1())?;
        let workspace = Workspace::new(device, dots, mask, variant.clone())?;
        let (mut status, buckets) = match workspace.run_phases(&phase1)? {
            Progress::Queued => (None, None),
            Progress::Stopped(status) => (Some(*status), None),
            Progress::Bucketed(buckets) => (None, Some(*buckets)),
        };
        if status.is_none() && variant.output != Output::Stored {
            status = Some(workspace.status()?);
        }
        match status {
            Some(status) if status.not_triangular != 0 => {
                burble::say!(
                    "triangular",
                    "refuted",
                    "the pattern is not quite triangular, so whole vectors are used after all"
                );
                variant.may_be_triangular = false;
            }
            Some(status) if variant.output == Output::Mirrored && !status.mirrors_balance() => {
                burble::say!(
                    "symmetry",
                    "refuted",
                    "the mask is not quite symmetric, so every entry is computed after all"
                );
                variant.output = Output::Stored;
            }
            _ => return Ok(Run { workspace, status, buckets }),
        }
    }
}

/// Runs a prepared product with the guesses and the buckets of an earlier run.
fn run_again<'a>(
    device: &'a Device,
    dots: &'a Dots,
    mask: &'a TiledPattern,
    analysis: &Analysis,
) -> Result<Workspace<'a>> {
    burble::say!("buckets", "reused", "the buckets are those of an earlier run");
    let workspace = Workspace::new(device, dots, mask, analysis.variant.clone())?;
    let queued = workspace.run_again(analysis.buckets.as_ref());
    // The buckets may be another engine's, which frees them in the order of its own stream. So this one waits.
    let finished = device.finish();
    queued.and(finished)?;
    Ok(workspace)
}

/// Changes the variant to compute only one of the entries `(i, j)` and `(j, i)` and store the result at both, if that
/// would pay and a sample of the mask is symmetric.
fn with_mirror_guessed(
    kernels: &PatternKernels<'_>,
    dots: &Dots,
    mask: &TiledPattern,
    mut variant: Variant,
) -> Result<Variant> {
    if mirror_would_pay(dots, &variant) && kernels.looks_symmetric(mask)? {
        burble::say!(
            "symmetry",
            "used",
            "the result looks symmetric, so one triangle is computed and copied to the other"
        );
        variant.output = Output::Mirrored;
    }
    Ok(variant)
}

fn mirror_would_pay(dots: &Dots, variant: &Variant) -> bool {
    variant.is_symmetric && variant.first_phase.can_mirror() && dots.mask.nnz() >= MIN_MIRRORED_NNZ
}

/// The kernels take an iso value in a single word. So a larger one that they read is written out for each entry.
fn with_wide_iso_expanded(device: &Device, job: &Dot3) -> Result<Dot3> {
    let mut expanded = job.clone();
    if job.constant_term().is_some() {
        return Ok(expanded);
    }
    for core in [&mut expanded.dots.a.core, &mut expanded.dots.b.core] {
        if let Values::Iso(value) = core.values
            && value.ty.size() > size_of::<u64>()
        {
            core.values = Values::Each(fill(device, value, core.places())?);
        }
    }
    Ok(expanded)
}
