//! The union or the intersection of two compressed cores, in a single pass over both.

use super::tiles::{Pass, SLACK, SinglePass, TileShape};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{DeviceOperator, LoneValues, OperatorParam, OperatorVariant, widest_offset};
use crate::kernel::EwiseOp;
use crate::storage::{Array, Compressed, offset_type};

parameters! {
    struct Merge<'a> for merge { pass: Pass<'a>, op: OperatorParam<'a>, results: PtrMut<'a, Untyped> }
}

template!(static MERGE = "ewise/merge.cu", kernels: [Merge], constants: [SLACK]);

/// With these a tile takes 38 KB of shared memory, so that five blocks fit on a multiprocessor.
const SHAPE: TileShape = TileShape { threads: 256, slots: 4096, vector_steps: 4, ahead_tiles: 300 };

/// Which entries a merge keeps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SetOperation {
    Union,
    Intersection,
    /// Those of the first operand that have a partner with which the operator gives true. They keep their values.
    Filter,
}

impl SetOperation {
    pub(super) fn lone_values(self) -> LoneValues {
        if self == Self::Intersection { LoneValues::Dropped } else { LoneValues::Kept }
    }

    pub(super) fn source(self, offset: Type, operator: &OperatorVariant) -> Source {
        let prelude = operator
            .declare(SHAPE.prelude(offset))
            .flag("HasB", true)
            .flag("KeepsB", self == Self::Union)
            .flag("Tests", self == Self::Filter);
        MERGE.with(prelude)
    }
}

/// With no operator, `a` is iso and gives its value to the result.
pub(super) fn merge(
    device: &Device,
    a: &Compressed,
    b: &Compressed,
    operation: SetOperation,
    op: Option<&EwiseOp>,
) -> Result<Compressed> {
    let max_nnz = match operation {
        SetOperation::Union => a.nnz() + b.nnz(),
        SetOperation::Intersection | SetOperation::Filter => a.nnz().min(b.nnz()),
    };
    let offset = widest_offset(&[a.pattern.offsets.ty(), b.pattern.offsets.ty(), offset_type(max_nnz)]);
    let operator = DeviceOperator::new(op, &a.values, &b.values, operation.lone_values());

    let ty = match operation {
        SetOperation::Filter => a.values.each().map(Array::ty),
        _ => op.map(|op| op.output),
    };
    let op = operator.param(device)?;
    let pass = SinglePass { device, offset, shape: SHAPE, a: &a.pattern, b: Some(&b.pattern), max_nnz, ty };
    let merged = pass.run(&|pass, results, queue| {
        let module = device.module(operation.source(offset, &operator.variant))?;
        queue(module.launch(Merge { pass, op, results }).label("merge", a.nnz() + b.nnz(), "entries"))
    })?;
    Ok(merged.in_place_of(a))
}

pub(super) fn needs(a: &Compressed, b: &Compressed, operation: SetOperation, op: Option<&EwiseOp>) -> Vec<Source> {
    let offset = widest_offset(&[a.pattern.offsets.ty(), b.pattern.offsets.ty()]);
    let operator = DeviceOperator::new(op, &a.values, &b.values, operation.lone_values());
    super::tiles::needs(offset, operation.source(offset, &operator.variant))
}
