//! Element-wise operations.
//!
//! Where a compressed result has a pattern of its own, `filter` or `merge` writes it in a single pass. `emult` takes
//! the other jobs, and leaves its results at the scanned core's positions.

mod emult;
mod filter;
mod merge;
mod scatter;
mod tiles;

pub(super) use scatter::scatter;
pub(super) use tiles::tuned;

use super::common::{LoneValues, OperatorVariant, Signature};
use crate::Result;
use crate::algebra::{DynMonoid, Function, Side, Type};
use crate::device::{Device, Source};
use crate::kernel::{Ewise, EwiseKind, EwiseOp, Lookup};
use crate::storage::{Compressed, Core};
use merge::SetOperation;

/// A merge reads all of the probed core. If that has this many times the scanned core's entries, searching it is quicker.
const SEARCH_RATIO: usize = 4;

pub(super) fn ewise(device: &Device, job: &Ewise<'_>) -> Result<Core> {
    let Some(a) = job.scanned.as_compressed() else { return emult::emult(device, job) };
    if job.lookup != Lookup::Search && matches!(job.kind, EwiseKind::Filter { .. }) {
        return Ok(filter::filter(device, job, &a)?.into());
    }
    match (set_operation(job), job.probed.as_compressed()) {
        (Some(operation), Some(b)) => Ok(merge::merge(device, &a, &b, operation, job.op)?.into()),
        _ => emult::emult(device, job),
    }
}

/// What a merge would keep for this job, if one serves it.
fn set_operation(job: &Ewise<'_>) -> Option<SetOperation> {
    if job.lookup != Lookup::Search || job.probed.nnz() > SEARCH_RATIO * job.scanned.nnz() {
        return None;
    }
    let is_iso = job.scanned.values.iso().is_some();
    match (job.kind, job.op) {
        (EwiseKind::Intersection, Some(_)) => Some(SetOperation::Intersection),
        (EwiseKind::Intersection | EwiseKind::Filter { complemented: false }, None) if is_iso => {
            Some(SetOperation::Intersection)
        }
        _ => None,
    }
}

/// The union of two compressed cores. With no operator, `a` is iso and gives its value to the result.
pub(super) fn union(device: &Device, a: &Compressed, b: &Compressed, op: Option<&EwiseOp>) -> Result<Compressed> {
    merge::merge(device, a, b, SetOperation::Union, op)
}

/// The sources that mask a matrix of the monoid's type, and that update one by replacing or by accumulating with it.
pub(super) fn sources(offset: Type, monoid: &DynMonoid) -> Vec<Source> {
    let ty = monoid.ty();
    let operator = |function: Function, lone| {
        let signature = Signature { function, flipxy: false, output: function.output };
        OperatorVariant::new(Some(signature), ty, ty, lone)
    };
    let masking = EwiseKind::Filter { complemented: false };
    let structural_mask = OperatorVariant::new(None, ty, ty, LoneValues::Dropped);
    let mut sources = vec![tiles::cut_source(offset), SetOperation::Intersection.source(offset, &structural_mask)];
    let mut mask_tests = vec![structural_mask];
    if ty.check_cast(Type::Bool).is_ok() {
        mask_tests.push(operator(Function::pick(Type::Bool, Side::Right), LoneValues::Dropped));
    }
    for test in &mask_tests {
        sources.extend(emult::sources(offset, test, masking));
        sources.extend(filter::sources(offset, test, ty));
    }
    let accumulate = operator(monoid.function, LoneValues::Kept);
    let replace = operator(Function::pick(ty, Side::Right), LoneValues::Kept);
    sources.extend(emult::sources(offset, &accumulate, EwiseKind::Intersection));
    sources.extend(emult::sources(offset, &accumulate, EwiseKind::Union));
    sources.push(SetOperation::Intersection.source(offset, &accumulate));
    for operator in [&accumulate, &replace] {
        sources.push(SetOperation::Union.source(offset, operator));
        sources.push(scatter::source(offset, operator));
    }
    sources
}
