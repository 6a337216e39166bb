//! The masked product on the GPU. `dot3.cuh` and the templates beside it describe each phase.

mod bucket;
mod run;
mod status;
mod variant;

use run::Run;
use variant::Terms;
pub(super) use variant::Variant;

use super::compact::{Finish, compact};
use super::pattern::{self, Positions};
use crate::Result;
use crate::algebra::{Element, Type, from_word, to_word};
use crate::device::Device;
use crate::matrix::{Dot3, Pattern, Values, Wanted};

pub(crate) fn dot3<T: Element>(device: &Device, job: &Dot3<T>, wanted: Wanted) -> Result<(Pattern, Values)> {
    let variant = Variant::of(job, false, device.info().capability);
    let finish = match (variant.terms, job.constant_term()) {
        (Terms::Count, Some(term)) => Finish::repeat(variant.offset, &job.ring.add, term),
        _ => Finish::copy(variant.offset, variant.stored().unwrap_or(Type::U32)),
    };
    device.preload(&[variant.phase1(), pattern::source(variant.offset), finish.source()])?;
    let positions = Positions::new(device, variant.offset)?;
    let run = Run::start(&positions, job, variant)?;
    run.compute()?;
    let (sums, alive) = run.into_results();
    let values = sums.map(Values::Each).or_else(|| job.iso_result()).expect("a product stores values unless it is iso");
    compact(&positions, (&job.mask, values), &alive, finish, wanted)
}

/// The fold of every term of the product by its own monoid, which must be exact unless the terms are constant.
pub(crate) fn dot3_total<T: Element>(device: &Device, job: &Dot3<T>) -> Result<T> {
    let (variant, add) = (Variant::of(job, true, device.info().capability), &job.ring.add);
    device.preload(&[variant.phase1(), pattern::source(variant.offset)])?;
    let positions = Positions::new(device, variant.offset)?;
    let run = Run::start(&positions, job, variant)?;
    let status = run.compute()?.map_or_else(|| run.status(), Ok)?;
    let totals = status.totals();
    Ok(match job.constant_term() {
        Some(term) => add.repeat(term, totals.sum()),
        None => (add.fold)(&totals.map(|bits| from_word(bits ^ to_word(add.neutral()))).collect::<Vec<T>>()),
    })
}
