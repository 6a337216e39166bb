//! The union of a compressed core with another, or into a dense one.

use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Flag, Offset, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{
    DeviceOperator, LoneValues, OperatorParam, OperatorVariant, PatternKernels, PatternParam, Pointers, ScanParam,
    bit_words, offset_prelude, tile_blocks, widest_offset, with_offsets,
};
use crate::gpu::convert::writable;
use crate::kernel::EwiseOp;
use crate::storage::{Array, Compressed, Core, DenseCore, Pattern, Values, offset_type};

parameters! {
    struct Merge<'a> { first: PatternParam<'a>, second: PatternParam<'a>, bits: PtrMut<'a, u32>, words: usize }

    struct MarkPlaces<'a> for mark_places { merge: Merge<'a> }

    struct PlaceVectors<'a> for place_vectors { merge: Merge<'a>, ranks: ScanParam<'a>, offsets: PtrMut<'a, Offset> }

    struct PlaceEntries<'a> for place_entries {
        merge: Merge<'a>,
        ranks: ScanParam<'a>,
        a_is_second: Flag,
        op: OperatorParam<'a>,
        indices: PtrMut<'a, u32>,
        results: PtrMut<'a, Untyped>,
    }

    struct Scatter<'a> for scatter {
        b: PatternParam<'a>,
        op: OperatorParam<'a>,
        width: usize,
        present: PtrMut<'a, bool>,
        values: PtrMut<'a, Untyped>,
        added: PtrMut<'a, u64>,
    }
}

template!(static UNION = "ewise/union.cu", kernels: [MarkPlaces, PlaceVectors, PlaceEntries, Scatter]);

pub(super) fn source(offset: Type, operator: &OperatorVariant) -> Source {
    UNION.with(operator.declare(offset_prelude(offset)))
}

/// The union of two compressed cores. With no operator, `a` is iso and gives its value to the result.
pub(in crate::gpu) fn merge(
    device: &Device,
    a: &Compressed,
    b: &Compressed,
    op: Option<&EwiseOp>,
) -> Result<Compressed> {
    // The merged list has a place for every entry of both.
    let places = a.nnz() + b.nnz();
    let offset = widest_offset(&[a.pattern.offsets.ty(), b.pattern.offsets.ty(), offset_type(places)]);
    let kernels = PatternKernels::new(device, offset)?;
    let operator = DeviceOperator::new(op, &a.values, &b.values, LoneValues::Kept);
    let module = device.module(source(offset, &operator.variant))?;

    // The operand with fewer entries goes first, and searches the other.
    let a_is_second = b.nnz() < a.nnz();
    let (first, second) = if a_is_second { (b, a) } else { (a, b) };
    let first_pattern = kernels.tile(&first.pattern)?;
    let second_pattern = with_offsets(device, &second.pattern, offset)?;
    // Each of the two arrays of bits is read 16 bytes at a time.
    let words = bit_words(places).next_multiple_of(4);
    let bits = device.zeroed_scratch(2 * words)?;
    let merge = Merge {
        first: first_pattern.param(device)?,
        second: PatternParam::untiled(device, &second_pattern)?,
        bits: bits.ptr_mut(),
        words,
    };
    let launch = module.launch(MarkPlaces { merge });
    device.run(launch.blocks(tile_blocks(first.nnz())).label("match", first.nnz(), "entries"))?;

    let ranks = kernels.scan_bits(bits.ptr(), 2 * words)?;
    let offsets = Array::allocate(device, offset, a.vectors() + 1)?;
    let launch = module.launch(PlaceVectors { merge, ranks: ranks.param(), offsets: device.output(&offsets)? });
    device.run(launch.blocks(tile_blocks(offsets.len())).label("merge", offsets.len(), "offsets"))?;

    let pairs = ranks.total()? - first.nnz();
    let nnz = places - pairs;
    let indices = Array::allocate(device, Type::U32, nnz)?;
    let results = op.map(|op| Array::allocate(device, op.output, nnz)).transpose()?;
    let launch = module.launch(PlaceEntries {
        merge,
        ranks: ranks.param(),
        a_is_second: a_is_second.into(),
        op: operator.param(device)?,
        indices: device.output(&indices)?,
        results: device.output(&results)?,
    });
    device.run(launch.blocks(tile_blocks(places)).label("merge", places, "entries"))?;
    let values = results.map_or_else(|| a.values.clone(), Values::Each);
    Ok(Compressed { width: a.width, pattern: Pattern { offsets, indices }, values })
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
