//! Transposition: a radix sort for a compressed core, and a tiled copy for a dense one.

mod sort;

pub(super) use sort::Entries;

use super::common::{PatternKernels, Pointers, WARP, same_size_type};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Prelude, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::storage::{Array, Compressed, Core, Pattern};

parameters! {
    struct TransposeItems<'a> for transpose_items {
        items: Ptr<'a, Untyped>,
        vectors: usize,
        width: usize,
        out: PtrMut<'a, Untyped>,
    }
}

template!(static DENSE = "transpose/dense.cu", kernels: [TransposeItems]);

fn dense_source(ty: Type) -> Source {
    DENSE.with(Prelude::new().alias("T", same_size_type(ty)))
}

/// The sources for matrices of one type.
pub(super) fn sources(offset: Type, ty: Type) -> Vec<Source> {
    vec![dense_source(ty), sort::source(offset, Some(ty))]
}

pub(super) fn needs(core: &Core) -> Vec<Source> {
    match core.pattern() {
        Some(pattern) => needs_to_sort(pattern.offsets.ty(), core.values.each().map(Array::ty)),
        None => core.arrays().map(|array| dense_source(array.ty())).collect(),
    }
}

/// The kernels that sort [`Entries`], whose values have a type unless they are iso.
pub(super) fn needs_to_sort(offset: Type, ty: Option<Type>) -> Vec<Source> {
    vec![sort::source(offset, ty), PatternKernels::source(offset)]
}

/// The same entries in the other layout. It must have entries.
pub(super) fn transpose(device: &Device, core: &Core) -> Result<Core> {
    match core.as_compressed() {
        Some(compressed) => Ok(transpose_compressed(device, &compressed)?.into()),
        None => core.transposed_dense_with(|array| transpose_dense(device, array, core.vectors, core.width)),
    }
}

/// Sorts the entries by index. The vector that each came from is then its index.
fn transpose_compressed(device: &Device, core: &Compressed) -> Result<Compressed> {
    let kernels = PatternKernels::new(device, core.pattern.offsets.ty())?;
    let sorted = Entries::sorted_by_index(&kernels, core)?;
    let offsets = sorted.key_offsets(&kernels, core.width)?;
    let pattern = Pattern { offsets, indices: sorted.vectors };
    Ok(Compressed { width: core.vectors(), pattern, values: sorted.values })
}

/// Transposes a dense array of `vectors` by `width`.
fn transpose_dense(device: &Device, array: &Array, vectors: usize, width: usize) -> Result<Array> {
    let module = device.module(dense_source(array.ty()))?;
    let out = Array::allocate(device, array.ty(), array.len())?;
    let launch =
        module.launch(TransposeItems { items: device.input(array)?, vectors, width, out: device.output(&out)? });
    let tiles = vectors.div_ceil(WARP) * width.div_ceil(WARP);
    device.run(launch.blocks(tiles).label("transpose", array.len(), "items"))?;
    Ok(out)
}
