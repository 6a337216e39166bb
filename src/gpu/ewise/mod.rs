//! Element-wise operations.
//!
//! Most jobs are chains, if only of one step. `chain` declares those to the kernels of `places`, which leaves results
//! where their operands were or reduces them, and of `filter`, which drops entries of a compressed core. `merge` takes
//! two compressed cores of like size. Those two write their results in a single pass, by `tiles`.

mod chain;
mod filter;
mod merge;
mod places;
mod scatter;
mod tiles;
mod warm;

pub(super) use places::{needs_to_reduce, reduce_chain};
pub(super) use scatter::{needs as needs_to_scatter, scatter};
pub(super) use warm::sources;

use crate::Result;
use crate::algebra::{Function, Side};
use crate::device::{Device, Source};
use crate::kernel::{Chain, Ewise, EwiseKind, EwiseOp, Lookup};
use crate::storage::{Compressed, Core};
use merge::SetOperation;

/// A merge reads all of the probed core. If that has this many times the scanned core's entries, a search is quicker.
const SEARCH_RATIO: usize = 4;

pub(super) fn ewise(device: &Device, job: &Ewise<'_>) -> Result<Core> {
    if suits_merge(job)
        && let (Some(a), Some(b)) = (job.scanned.as_compressed(), job.probed.as_compressed())
    {
        // A structural mask is an intersection that keeps the first value.
        let first = pick_first(&a);
        return Ok(merge::merge(device, &a, &b, merge_operation(job), job.op.or(first.as_ref()))?.into());
    }
    run_chain(device, &job.into())
}

pub(super) fn run_chain(device: &Device, chain: &Chain) -> Result<Core> {
    match chain.domain.as_compressed() {
        Some(domain) if !chain.keeps_all() => Ok(filter::filter(device, chain, &domain)?.into()),
        _ => places::write_places(device, chain),
    }
}

/// True if the job keeps no more than the intersection of two patterns of like size.
fn suits_merge(job: &Ewise<'_>) -> bool {
    let is_intersection = match job.kind {
        EwiseKind::Intersection => true,
        EwiseKind::Filter { complemented } => !complemented,
        EwiseKind::Union => false,
    };
    is_intersection && job.lookup == Lookup::Search && job.probed.nnz() <= SEARCH_RATIO * job.scanned.nnz()
}

/// What a job that suits a merge keeps.
fn merge_operation(job: &Ewise<'_>) -> SetOperation {
    let is_test = matches!(job.kind, EwiseKind::Filter { .. }) && job.op.is_some();
    if is_test { SetOperation::Filter } else { SetOperation::Intersection }
}

/// The union of two compressed cores. With no operator, `a` is iso and gives its value to the result.
pub(super) fn union(device: &Device, a: &Compressed, b: &Compressed, op: Option<&EwiseOp>) -> Result<Compressed> {
    merge::merge(device, a, b, SetOperation::Union, op)
}

/// The operator that keeps the values of the first operand of an intersection, unless they are iso.
fn pick_first(a: &Compressed) -> Option<EwiseOp> {
    a.values.each().map(|values| EwiseOp::on_values(Function::pick(values.ty(), Side::Left)))
}

pub(super) fn needs(job: &Ewise<'_>) -> Vec<Source> {
    if suits_merge(job)
        && let (Some(a), Some(b)) = (job.scanned.as_compressed(), job.probed.as_compressed())
    {
        return merge::needs(&a, &b, merge_operation(job), job.op.or(pick_first(&a).as_ref()));
    }
    needs_of_chain(&job.into())
}

pub(super) fn needs_of_chain(chain: &Chain) -> Vec<Source> {
    match chain.domain.pattern() {
        Some(domain) if !chain.keeps_all() => tiles::needs(domain.offsets.ty(), filter::source(chain)),
        _ => places::needs(chain),
    }
}

pub(super) fn needs_of_union(a: &Compressed, b: &Compressed, op: Option<&EwiseOp>) -> Vec<Source> {
    merge::needs(a, b, SetOperation::Union, op)
}
