//! The pattern of a Kronecker product.

use super::common::{PatternParam, Pointers, offset_prelude, with_offsets};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Offset, PtrMut, Source, parameters, template};
use crate::kernel::KroneckerPattern;
use crate::storage::{Array, Pattern, offset_type};

parameters! {
    struct PairEntries<'a> for pair_entries {
        a: PatternParam<'a>,
        b: PatternParam<'a>,
        b_width: usize,
        offsets: PtrMut<'a, Offset>,
        indices: PtrMut<'a, u32>,
        a_positions: PtrMut<'a, u32>,
        b_positions: PtrMut<'a, u32>,
    }
}

template!(static KRONECKER = "kronecker/pattern.cu", kernels: [PairEntries]);

pub(super) fn source(offset: Type) -> Source {
    KRONECKER.with(offset_prelude(offset))
}

/// The pattern of `kron(a, b)`, where `b` is `b_width` wide.
pub(super) fn kronecker(device: &Device, a: &Pattern, b: &Pattern, b_width: usize) -> Result<KroneckerPattern> {
    let vectors = a.vectors() * b.vectors();
    let nnz = a.nnz() * b.nnz();
    let offset = offset_type(nnz);
    let a = with_offsets(device, a, offset)?;
    let b = with_offsets(device, b, offset)?;
    let offsets = Array::allocate(device, offset, vectors + 1)?;
    let indices = Array::allocate(device, Type::U32, nnz)?;
    let outer_positions = Array::allocate(device, Type::U32, nnz)?;
    let inner_positions = Array::allocate(device, Type::U32, nnz)?;
    let module = device.module(source(offset))?;
    let launch = module.launch(PairEntries {
        a: PatternParam::untiled(device, &a)?,
        b: PatternParam::untiled(device, &b)?,
        b_width,
        offsets: device.output(&offsets)?,
        indices: device.output(&indices)?,
        a_positions: device.output(&outer_positions)?,
        b_positions: device.output(&inner_positions)?,
    });
    device.run(launch.threads(nnz.max(vectors + 1)).label("kronecker", nnz, "entries"))?;
    Ok(KroneckerPattern { pattern: Pattern { offsets, indices }, outer_positions, inner_positions })
}
