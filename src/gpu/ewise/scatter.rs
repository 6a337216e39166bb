//! The union of a compressed core into a dense one.

use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{
    DeviceOperator, LoneValues, OperatorParam, OperatorVariant, PatternKernels, PatternParam, Pointers, offset_prelude,
    tile_blocks,
};
use crate::gpu::convert::{copy_source, writable};
use crate::kernel::EwiseOp;
use crate::storage::{Compressed, Core, DenseCore};

parameters! {
    struct Scatter<'a> for scatter {
        b: PatternParam<'a>,
        op: OperatorParam<'a>,
        width: usize,
        present: PtrMut<'a, bool>,
        values: PtrMut<'a, Untyped>,
        added: PtrMut<'a, u64>,
    }
}

template!(static SCATTER = "ewise/scatter.cu", kernels: [Scatter]);

pub(super) fn source(offset: Type, operator: &OperatorVariant) -> Source {
    SCATTER.with(operator.declare(offset_prelude(offset)))
}

/// Adds the entries of `b` to the dense core `target`, in place unless its arrays are shared or on the host.
pub(in crate::gpu) fn scatter(device: &Device, target: &mut Core, b: &Compressed, op: Option<&EwiseOp>) -> Result<()> {
    let present = target.present().map(|present| writable(device, present)).transpose()?;
    let values = target.values.map(|values| writable(device, values))?;
    let kernels = PatternKernels::new(device, b.pattern.offsets.ty())?;
    let operator = DeviceOperator::new(op, &values, &b.values, LoneValues::Kept);
    let module = device.module(source(kernels.offset, &operator.variant))?;
    let added = device.zeroed_scratch(1)?;
    let pattern = kernels.tile(&b.pattern)?;
    let launch = module.launch(Scatter {
        b: pattern.param(device)?,
        op: operator.param(device)?,
        width: target.width,
        present: device.output(&present)?,
        values: device.output(values.each())?,
        added: added.ptr_mut(),
    });
    device.run(launch.blocks(tile_blocks(b.nnz())).label("scatter", b.nnz(), "entries"))?;
    let nnz = target.nnz() + added.read_first(device)? as usize;
    *target = DenseCore { vectors: target.vectors, width: target.width, present, nnz, values }.into();
    Ok(())
}

pub(in crate::gpu) fn needs(target: &Core, b: &Compressed, op: Option<&EwiseOp>) -> Vec<Source> {
    let offset = b.pattern.offsets.ty();
    let operator = DeviceOperator::new(op, &target.values, &b.values, LoneValues::Kept);
    let mut sources = vec![PatternKernels::source(offset), source(offset, &operator.variant)];
    sources.extend(target.arrays().map(|array| copy_source(array.ty())));
    sources
}
