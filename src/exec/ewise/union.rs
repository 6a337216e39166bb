//! The union of two matrices (eadd). Where only one has an entry, that is cast to the operator's output type.

use super::{BinaryOperator, Probe, pass};
use crate::Result;
use crate::algebra::Scalar;
use crate::exec::Context;
use crate::kernel::{Ewise, EwiseKind, EwiseOp, Lookup};
use crate::storage::{Core, Storage, Values};

pub(in crate::exec) fn union(
    context: Context<'_>,
    a: &Storage,
    b: &Storage,
    operator: BinaryOperator,
) -> Result<Storage> {
    let (target, source, operator) =
        if b.is_dense() && !a.is_dense() { (b, a, operator.flipped()) } else { (a, b, operator) };
    let mut target = target.clone();
    add_into(context, &mut target, source, operator)?;
    Ok(target)
}

/// Makes `target` its union with `source`, in place if it is dense and its data is not shared. After a failure it has
/// the entries that it had.
pub(in crate::exec) fn add_into(
    context: Context<'_>,
    target: &mut Storage,
    source: &Storage,
    operator: BinaryOperator,
) -> Result<()> {
    let stays_bitmap = target.core.present().is_some() && !source.is_dense();
    if source.core.nnz() == 0 {
        *target = context.cast(target, operator.output)?;
    } else if target.is_dense() && !source.is_dense() && target.ty() == operator.output {
        scatter(context, target, source, operator)?;
    } else if target.core.nnz() == 0 && !stays_bitmap {
        *target = context.cast(source, operator.output)?;
    } else if source.is_dense() && !target.is_dense() {
        *target = union(context, target, source, operator)?;
    } else {
        *target = union_of_like_formats(context, target, source, operator)?;
    }
    Ok(())
}

/// Adds a compressed matrix to a dense one, in place.
fn scatter(context: Context<'_>, target: &mut Storage, source: &Storage, operator: BinaryOperator) -> Result<()> {
    let source = context.compressed_in_layout(source, target.layout)?;
    let source = context.renumber_compressed(&source, &target.major, &target.minor)?.core;
    let op = operator.over(context, target);
    if iso_union(&op, &target.core.values, &source.values).is_some() {
        return context.kernels.scatter(&mut target.core, &source, None);
    }
    target.core.values = Values::Each(context.kernels.expand_iso(&target.core.values, target.core.places())?);
    context.kernels.scatter(&mut target.core, &source, Some(&op))
}

/// The union of two compressed matrices, or of a dense one with any other.
fn union_of_like_formats(context: Context<'_>, a: &Storage, b: &Storage, operator: BinaryOperator) -> Result<Storage> {
    let (a, probe) = Probe::align(context, a, b)?;
    let have_one_pattern = probe.lookup == Lookup::Same && a.core.present().is_none() && probe.core.present().is_none();
    if have_one_pattern {
        return pass(context, &a, &probe, operator, EwiseKind::Intersection);
    }

    let op = operator.over(context, &a);
    let iso = iso_union(&op, &a.core.values, &probe.core.values);
    let op = iso.is_none().then_some(&op);
    let mut core: Core = match (a.core.as_compressed(), probe.core.as_compressed()) {
        (Some(first), Some(second)) => context.kernels.merge(&first, &second, op)?.into(),
        _ => {
            let job = Ewise { scanned: &a.core, probed: &probe.core, lookup: probe.lookup, kind: EwiseKind::Union, op };
            context.kernels.run_ewise(&job)?
        }
    };
    if let Some(value) = iso {
        core.values = Values::Iso(value);
    }
    Ok(a.with_core(core))
}

/// The one value of a union, if entries with a partner and entries without all come to the same.
fn iso_union(op: &EwiseOp, first: &Values, second: &Values) -> Option<Scalar> {
    let paired = op.constant(first.iso(), second.iso())?;
    let equals_paired = |values: &Values| values.iso().is_some_and(|lone| lone.cast(op.output) == paired);
    (equals_paired(first) && equals_paired(second)).then_some(paired)
}
