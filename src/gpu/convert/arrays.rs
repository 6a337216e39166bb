//! Casts, fills, copies, gathers and compares whole arrays.

use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::device::{Device, Prelude, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{Literal, Pointers, same_size_type};
use crate::kernel::Part;
use crate::storage::Array;

parameters! {
    struct CastItems<'a> for cast_items { items: Ptr<'a, Untyped>, count: usize, out: PtrMut<'a, Untyped> }

    struct FillItems<'a> for fill_items { value: Literal, count: usize, out: PtrMut<'a, Untyped> }

    struct CopyItems<'a> for copy_items { items: Ptr<'a, Untyped>, count: usize, added: u64, out: PtrMut<'a, Untyped> }

    struct GatherItems<'a> for gather_items {
        items: Ptr<'a, Untyped>,
        positions: Ptr<'a, u32>,
        count: usize,
        out: PtrMut<'a, Untyped>,
    }

    struct CompareItems<'a> for compare_items {
        a: Ptr<'a, Untyped>,
        b: Ptr<'a, Untyped>,
        count: usize,
        differs: PtrMut<'a, u32>,
    }
}

template!(static CAST = "convert/cast.cu", kernels: [CastItems]);
template!(static COPY = "convert/copy.cu", kernels: [FillItems, CopyItems, GatherItems, CompareItems]);

pub(in crate::gpu) fn cast_source(from: Type, to: Type) -> Source {
    CAST.with(Prelude::new().element("From", from).element("T", to))
}

pub(in crate::gpu) fn copy_source(ty: Type) -> Source {
    COPY.with(Prelude::new().alias("T", same_size_type(ty)))
}

/// The items cast to `ty`. If they have that type, the result shares them.
pub(in crate::gpu) fn cast(device: &Device, array: &Array, ty: Type) -> Result<Array> {
    if array.ty() == ty {
        return Ok(array.clone());
    }
    let count = array.len();
    let module = device.module(cast_source(array.ty(), ty))?;
    let out = Array::allocate(device, ty, count)?;
    let launch = module.launch(CastItems { items: device.input(array)?, count, out: device.output(&out)? });
    device.run(launch.threads(count).label("cast", count, "items"))?;
    Ok(out)
}

/// `count` copies of a value.
pub(in crate::gpu) fn fill(device: &Device, value: Scalar, count: usize) -> Result<Array> {
    let module = device.module(copy_source(value.ty))?;
    let out = Array::allocate(device, value.ty, count)?;
    let launch = module.launch(FillItems { value: value.into(), count, out: device.output(&out)? });
    device.run(launch.threads(count).label("fill", count, "items"))?;
    Ok(out)
}

/// `table[position]` for each of `positions`, which are `u32`.
pub(in crate::gpu) fn gather(device: &Device, table: &Array, positions: &Array) -> Result<Array> {
    let count = positions.len();
    let module = device.module(copy_source(table.ty()))?;
    let out = Array::allocate(device, table.ty(), count)?;
    let launch = module.launch(GatherItems {
        items: device.input(table)?,
        positions: device.input(positions)?,
        count,
        out: device.output(&out)?,
    });
    device.run(launch.threads(count).label("gather", count, "items"))?;
    Ok(out)
}

/// The parts, end to end. There is at least one, and all have one type.
pub(in crate::gpu) fn concatenate(device: &Device, parts: &[Part]) -> Result<Array> {
    let ty = parts[0].array.ty();
    let module = device.module(copy_source(ty))?;
    let joined = Array::allocate(device, ty, parts.iter().map(|part| part.range.len()).sum())?;
    let mut out = device.output(&joined)?;
    for Part { array, range, added } in parts {
        let count = range.len();
        let items = device.input(array)?.byte_add(range.start * ty.size());
        let launch = module.launch(CopyItems { items, count, added: *added, out });
        device.run(launch.threads(count).label("copy", count, "items"))?;
        out = out.byte_add(count * ty.size());
    }
    Ok(joined)
}

/// True if two arrays of one type and length have the same bits.
pub(in crate::gpu) fn are_equal(device: &Device, a: &Array, b: &Array) -> Result<bool> {
    let count = a.len();
    let module = device.module(copy_source(a.ty()))?;
    let differs = device.zeroed_scratch(1)?;
    let parameters = CompareItems { a: device.input(a)?, b: device.input(b)?, count, differs: differs.ptr_mut() };
    device.run(module.launch(parameters).threads(count).label("compare", count, "items"))?;
    Ok(differs.read_first(device)? == 0)
}

/// An array with the same items that a kernel may change. An array is copied if it is shared. It is also copied if the
/// host has it, so that a failure of the GPU cannot take the only version with it.
pub(in crate::gpu) fn writable(device: &Device, array: &Array) -> Result<Array> {
    if array.is_shared() || array.is_on_host() {
        return concatenate(device, &[Part { array: array.clone(), range: 0..array.len(), added: 0 }]);
    }
    Ok(array.clone())
}
