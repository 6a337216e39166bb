//! Makes an [`Ewise`] job of two matrices, and takes out of it whatever needs no kernel.

use crate::Result;
use crate::algebra::{BoundOperator, Function, Scalar, Side, Type};
use crate::exec::Context;
use crate::kernel::{Ewise, EwiseKind, EwiseOp, Lookup, Predicate};
use crate::storage::{Core, Pattern, Storage, Values};

/// The operator of an element-wise operation on two matrices, and the type that its results are cast to.
#[derive(Clone, Copy)]
pub(in crate::exec) struct BinaryOperator {
    pub(in crate::exec) function: Function,
    /// True if the first matrix gives the function's `y`.
    pub(in crate::exec) flipxy: bool,
    pub(in crate::exec) output: Type,
}

/// The core that a pass probes, and how.
pub(in crate::exec) struct Probe {
    pub(in crate::exec) core: Core,
    pub(in crate::exec) lookup: Lookup,
}

impl BinaryOperator {
    pub(in crate::exec) fn new(function: Function) -> Self {
        Self { function, flipxy: false, output: function.output }
    }

    /// Gives the second matrix's value, as `ty`.
    pub(in crate::exec) fn second(ty: Type) -> Self {
        Self::new(Function::pick(ty, Side::Right))
    }

    /// The operator whose second matrix is the bound scalar.
    pub(super) fn of(bound: &BoundOperator) -> Self {
        Self { flipxy: bound.flipxy, ..Self::new(bound.function) }
    }

    /// The same operator for the two matrices in the other order.
    pub(super) fn flipped(self) -> Self {
        Self { flipxy: !self.flipxy, ..self }
    }

    /// The operator as a kernel takes it, for a pass that scans a matrix with the axes of `scanned`.
    pub(super) fn over<C>(self, context: Context<'_>, scanned: &Storage<C>) -> EwiseOp {
        EwiseOp {
            function: self.function,
            flipxy: self.flipxy,
            output: self.output,
            major: scanned.major.clone(),
            minor: scanned.minor.clone(),
            layout: scanned.layout,
            first_row: context.first_row,
        }
    }

    /// True if the result is always the first matrix's value, which has type `ty`.
    fn keeps_first(self, ty: Type) -> bool {
        let first = Side::of_first(self.flipxy);
        self.function.picked_side() == Some(first) && ty == self.output && self.function.ty == self.output
    }
}

/// A select as a product's kernel takes it, for a result with the axes of `result`.
pub(in crate::exec) fn predicate<C>(context: Context<'_>, result: &Storage<C>, select: &BoundOperator) -> Predicate {
    let op = BinaryOperator { output: Type::Bool, ..BinaryOperator::of(select) }.over(context, result);
    let ty = select.function.ty;
    let scalar = if op.reads_probed() { select.scalar.cast(ty) } else { Scalar::zero(ty) };
    Predicate { op, scalar }
}

impl Probe {
    /// One value as the partner of every entry of `scanned`.
    pub(super) fn scalar(scanned: &Storage, value: Scalar) -> Self {
        let core = Core::full(scanned.core.vectors.max(1), scanned.core.width.max(1), Values::Iso(value));
        Self { core, lookup: Lookup::Same }
    }

    /// Numbers two matrices alike, so that the entries of `scanned` can be looked up in `probed`. If `scanned` is
    /// dense, the other is made so too.
    pub(super) fn align(context: Context<'_>, scanned: &Storage, probed: &Storage) -> Result<(Storage, Self)> {
        if !scanned.is_dense() && probed.is_dense() {
            return Self::align_with_dense(context, scanned, probed);
        }
        let mut probed = context.in_layout(probed, scanned.layout)?;
        let mut scanned = scanned.clone();
        // Matching a hyperlist to another axis goes through all of it.
        if !have_same_axes(&scanned, &probed) {
            for matrix in [&mut scanned, &mut probed] {
                if matrix.minor.hyperlist.is_some() || matrix.major.is_oversized(matrix.core.nnz()) {
                    *matrix = context.fitted(matrix)?;
                }
            }
        }
        let major = scanned.major.union(&probed.major)?;
        let minor = scanned.minor.union(&probed.minor)?;
        let scanned = context.renumber(&scanned, &major, &minor)?;
        let core = context.renumber(&probed, &major, &minor)?.core;
        let probe = match (scanned.core.pattern(), core.pattern()) {
            (Some(ours), Some(theirs)) if are_equal(context, ours, theirs)? => Self { core, lookup: Lookup::Same },
            (Some(_), _) => Self { core, lookup: Lookup::Search },
            (None, _) => Self { core: context.kernels.dense(&core)?.into(), lookup: Lookup::Same },
        };
        Ok((scanned, probe))
    }

    /// The probe of a matrix that is numbered as `scanned` is already, so that neither need be moved.
    pub(super) fn as_stored(context: Context<'_>, scanned: &Storage, probed: &Storage) -> Result<Option<Self>> {
        let is_same_layout = scanned.layout == probed.layout;
        let lookup = match (scanned.core.pattern(), probed.core.pattern()) {
            (None, None) if is_same_layout || scanned.major.len.min(scanned.minor.len) == 1 => Lookup::Same,
            (Some(_), None) if !scanned.has_hyperlist() => strided_lookup(scanned, probed),
            (Some(ours), Some(theirs)) if is_same_layout && have_same_axes(scanned, probed) => {
                if are_equal(context, ours, theirs)? { Lookup::Same } else { Lookup::Search }
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { core: probed.core.clone(), lookup }))
    }

    fn align_with_dense(context: Context<'_>, scanned: &Storage, probed: &Storage) -> Result<(Storage, Self)> {
        let major = probed.major_axis_in(scanned.layout);
        let minor = probed.major_axis_in(scanned.layout.other());
        let probe = Self { core: probed.core.clone(), lookup: strided_lookup(scanned, probed) };
        Ok((context.renumber(scanned, major, minor)?, probe))
    }
}

/// A dense matrix is probed in whichever layout it has.
fn strided_lookup(scanned: &Storage, dense: &Storage) -> Lookup {
    let width = dense.core.width;
    if scanned.layout == dense.layout {
        Lookup::Strided { per_vector: width, per_index: 1 }
    } else {
        Lookup::Strided { per_vector: 1, per_index: width }
    }
}

fn have_same_axes(a: &Storage, b: &Storage) -> bool {
    a.major.hyperlist == b.major.hyperlist && a.minor.hyperlist == b.minor.hyperlist
}

/// True if two patterns are known to be equal. Comparing them pays only on the host, where it stops at the first
/// difference and needs no round trip.
fn are_equal(context: Context<'_>, a: &Pattern, b: &Pattern) -> Result<bool> {
    let compares = context.kernels.traits().uses_host_memory && a.nnz() == b.nnz();
    for (ours, theirs) in [(&a.offsets, &b.offsets), (&a.indices, &b.indices)] {
        let is_equal = ours.is(theirs) || (compares && ours.has_items_of(theirs)?);
        if !is_equal {
            return Ok(false);
        }
    }
    Ok(true)
}

/// An intersection or a filter of the entries of `scanned`.
pub(in crate::exec) fn pass(
    context: Context<'_>,
    scanned: &Storage,
    probe: &Probe,
    operator: BinaryOperator,
    kind: EwiseKind,
) -> Result<Storage> {
    let op = operator.over(context, scanned);
    let constant = op.constant(scanned.core.values.iso(), probe.core.values.iso());
    let is_filter = matches!(kind, EwiseKind::Filter { .. });

    let every_test_fails = is_filter && constant.is_some_and(|result| !result.is_true());
    if scanned.core.nnz() == 0 || probe.core.nnz() == 0 || every_test_fails {
        return match kind {
            EwiseKind::Filter { complemented: true } => Ok(scanned.clone()),
            EwiseKind::Filter { .. } => Storage::empty(scanned.shape(), scanned.layout, scanned.ty()),
            _ => Storage::empty(scanned.shape(), scanned.layout, operator.output),
        };
    }

    // Values that are not read are left where they are, and an iso value is cast here once.
    let operand = |core: &Core, is_read: bool| match core.values.iso() {
        _ if !is_read => core.with_values(Values::Iso(Scalar::zero(op.function.ty))),
        Some(value) => core.with_values(Values::Iso(value.cast(op.function.ty))),
        None => core.clone(),
    };
    let (scanned_core, needs_op) = match constant {
        _ if is_filter => (scanned.core.clone(), constant.is_none()),
        Some(result) => (scanned.core.with_values(Values::Iso(result)), false),
        None if operator.keeps_first(scanned.ty()) => (scanned.core.clone(), false),
        None => (operand(&scanned.core, op.reads_scanned()), true),
    };
    let probed_core = operand(&probe.core, needs_op && op.reads_probed());
    let job =
        Ewise { scanned: &scanned_core, probed: &probed_core, lookup: probe.lookup, kind, op: needs_op.then_some(&op) };
    Ok(scanned.with_core(context.kernels.run_ewise(&job)?))
}
