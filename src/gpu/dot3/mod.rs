//! The masked product on the GPU. `dot3.cuh` and the templates beside it describe each phase.

mod analysis;
mod bucket;
mod run;
mod status;
mod variant;

pub(crate) use analysis::Analysis;
use analysis::Findings;
use run::Run;
use status::Status;
use variant::{Output, Terms, Variant};

use super::compact::{Finish, compact};
use super::pattern::{Anchored, Positions};
use crate::algebra::{DynSemiring, Scalar};
use crate::device::{Device, Source};
use crate::kernel::Product;
use crate::kernel::{Dot3, Wanted};
use crate::storage::{Pattern, Values};
use crate::{Result, burble};

/// A smaller mask is not worth the round trip that asks whether it is symmetric.
const FEWEST_MIRRORED: usize = 1 << 14;

/// With an `analysis`, the result has all of the mask.
pub(crate) fn dot3(
    device: &Device,
    job: &Dot3,
    wanted: Wanted,
    analysis: Option<&Analysis>,
) -> Result<(Pattern, Values)> {
    let job = &with_wide_values_listed(device, job)?;
    let (dots, iso) = (&job.dots, job.iso_result());
    let terms = if iso.is_some() { Terms::existence() } else { terms(job) };
    let variant = Variant::new(job, terms, Output::Stored, device.info().capability_number());
    let finish = match job.constant_term() {
        Some(term) if iso.is_none() => Finish::repeat(variant.offset, &job.semiring.add, term),
        _ => Finish::copy_type(variant.offset, variant.stored()),
    };
    let positions = Positions::new(device, variant.offset)?;
    let mask = positions.anchor(&dots.mask)?;
    let run = match analysis.and_then(|analysis| analysis.of(&variant)) {
        Some(findings) => {
            burble::say!("  the buckets are those of an earlier run");
            let run = Run::start(device, dots, &mask, iso_words(job), &findings.variant)?;
            // The buckets may be another engine's, which frees them in the order of its own stream.
            run.repeat(findings.buckets.as_ref()).and(device.finish()).map(|()| run)?
        }
        None => {
            let guess = with_mirror(&positions, &mask, dots.mask.nnz(), variant.clone())?;
            let (mut run, _) = compute(device, job, &mask, guess, vec![finish.source()])?;
            let buckets = run.buckets.take();
            if let Some(analysis) = analysis {
                device.finish()?;
                analysis.keep(Findings { begun_as: variant, variant: run.variant.clone(), buckets });
            }
            run
        }
    };
    let values = run.sums.clone().map(Values::Each).or(iso).expect("a product stores values unless it is iso");
    if analysis.is_some() && job.constant_term().is_none() {
        return Ok((dots.mask.clone(), values));
    }
    compact(&positions, (&dots.mask, values), run.alive, finish, wanted)
}

/// The variant that computes half of the entries, if that may serve.
fn with_mirror(positions: &Positions<'_>, mask: &Anchored, entries: usize, mut variant: Variant) -> Result<Variant> {
    let may_pay = variant.visit.can_mirror() && entries >= FEWEST_MIRRORED;
    if may_pay && variant.interchangeable && positions.looks_symmetric(mask)? {
        burble::say!("  half of the entries will mirror the rest");
        variant.output = Output::Mirrored;
    }
    Ok(variant)
}

/// Runs the phases, and again without any guess about the mask that they prove wrong. Kernels in `later` are compiled
/// beside the first.
fn compute<'a>(
    device: &'a Device,
    job: &Dot3,
    mask: &Anchored,
    mut variant: Variant,
    mut later: Vec<Source>,
) -> Result<(Run<'a>, Option<Status>)> {
    loop {
        later.insert(0, variant.phase1());
        device.preload(&later)?;
        let mut run = Run::start(device, &job.dots, mask, iso_words(job), &variant)?;
        let status = match run.compute(&*device.module(later.remove(0))?)? {
            Some(status) => Some(status),
            None => (variant.output != Output::Stored).then(|| run.status()).transpose()?,
        };
        match status {
            Some(status) if status.not_triangular != 0 => {
                burble::say!("  the pattern is not quite triangular, so whole vectors are used after all");
                variant.may_cut = false;
            }
            Some(status) if variant.output == Output::Mirrored && !status.is_balanced() => {
                burble::say!("  the mask is not quite symmetric, so every entry is computed after all");
                variant.output = Output::Stored;
            }
            _ => return Ok((run, status)),
        }
    }
}

/// The fold of every term of the product by its own monoid, which must be exact unless the terms are constant.
pub(crate) fn dot3_total(device: &Device, job: &Dot3) -> Result<Scalar> {
    let (variant, add) =
        (Variant::new(job, terms(job), Output::Fused, device.info().capability_number()), &job.semiring.add);
    let mask = Positions::new(device, variant.offset)?.anchor(&job.dots.mask)?;
    let status = compute(device, job, &mask, variant, Vec::new())?.1.expect("a fused run reads its status");
    Ok(match job.constant_term() {
        Some(term) => add.repeat(term, status.totals().sum()),
        None => {
            let counter = |bits: u64| Scalar::from_bytes(add.ty(), &(bits ^ add.neutral.words[0]).to_le_bytes());
            add.reduce_scalars(status.totals().map(counter))
        }
    })
}

/// The sources that products over `semiring` may need, unless they are irregular or have wide offsets. Some repeat.
pub(super) fn every_source(semiring: &DynSemiring, capability: u32) -> Vec<Source> {
    let outputs = [Output::Stored, Output::Mirrored, Output::Fused];
    let mut kinds = vec![(Terms::existence(), &outputs[..2]), (Terms::count(), &outputs[..])];
    if semiring.multiply.reads.x || semiring.multiply.reads.y {
        kinds.extend([false, true].map(|flipxy| {
            (
                Terms::values(semiring, flipxy),
                &outputs[..2 + usize::from(semiring.add.exact && semiring.ty().is_real())],
            )
        }));
    }
    let each = kinds.iter().flat_map(|(terms, outputs)| outputs.iter().map(move |&output| (terms, output)));
    each.flat_map(|(terms, output)| Variant::every_source(terms, output, capability)).collect()
}

/// The kernels take an operand's one value in a single word, so a larger one is written out for each entry.
fn with_wide_values_listed(device: &Device, job: &Dot3) -> Result<Dot3> {
    let mut listed = job.clone();
    for core in [&mut listed.dots.a.core, &mut listed.dots.b.core].into_iter().filter(|_| job.constant_term().is_none())
    {
        if let Some(value) = core.values.iso().filter(|value| value.ty.size() > 8) {
            core.values = Values::Each(super::map::filled(device, value, core.places())?);
        }
    }
    Ok(listed)
}

fn terms(job: &Dot3) -> Terms {
    if job.constant_term().is_some() { Terms::count() } else { Terms::values(&job.semiring, job.flipxy) }
}

fn iso_words(job: &Dot3) -> [u64; 2] {
    [&job.dots.a, &job.dots.b].map(|operand| operand.core.values.iso().map_or(0, |value| value.words[0]))
}
