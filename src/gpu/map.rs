//! Launches `map.cu` and `copy.cu`.

use super::prelude::{carrier, literal};
use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::device::{Device, Source, Template};
use crate::kernel::Part;
use crate::storage::Array;

pub(super) fn cast_source(from: Type, to: Type) -> Source {
    Source::new(Template::Map).typed("From", from).typed("T", to)
}

pub(super) fn move_source(ty: Type) -> Source {
    Source::new(Template::Map).alias("From", carrier(ty)).alias("T", carrier(ty))
}

pub(super) fn copy_source(ty: Type) -> Source {
    Source::new(Template::Copy).alias("T", carrier(ty))
}

pub(crate) fn cast(device: &Device, array: &Array, ty: Type) -> Result<Array> {
    if array.ty() == ty {
        return Ok(array.clone());
    }
    let (len, module) = (array.len(), device.module(cast_source(array.ty(), ty))?);
    let out = Array::allocate(device, ty, len)?;
    let kernel = module.kernel(c"cast_items", &[array.device(device)?, len as u64, out.device(device)?]);
    device.run(kernel.threads(len).step("cast", len, "items")).map(|()| out)
}

/// `table[position]` for each of `positions`, which are `u32`.
pub(crate) fn gather(device: &Device, table: &Array, positions: &Array) -> Result<Array> {
    let (len, module) = (positions.len(), device.module(move_source(table.ty()))?);
    let out = Array::allocate(device, table.ty(), len)?;
    let kernel = module
        .kernel(c"gather_items", &[table.device(device)?, positions.device(device)?, len as u64, out.device(device)?]);
    device.run(kernel.threads(len).step("gather", len, "items")).map(|()| out)
}

/// Turns over a dense array of `vectors` by `width`.
pub(super) fn transpose_dense(device: &Device, array: &Array, vectors: usize, width: usize) -> Result<Array> {
    let (ty, len) = (array.ty(), array.len());
    let (module, out) = (device.module(move_source(ty))?, Array::allocate(device, ty, len)?);
    let kernel =
        module.kernel(c"transpose_items", &[array.device(device)?, vectors as u64, width as u64, out.device(device)?]);
    device.run(kernel.blocks(vectors.div_ceil(32) * width.div_ceil(32)).step("transpose", len, "items")).map(|()| out)
}

pub(crate) fn filled(device: &Device, value: Scalar, len: usize) -> Result<Array> {
    let (module, out) = (device.module(copy_source(value.ty))?, Array::allocate(device, value.ty, len)?);
    let kernel = module.kernel(c"fill_items", &[literal(&value), &[len as u64, out.device(device)?]].concat());
    device.run(kernel.threads(len).step("fill", len, "items")).map(|()| out)
}

/// There is at least one part, and all have one type.
pub(crate) fn join(device: &Device, parts: &[Part]) -> Result<Array> {
    let (ty, len) = (parts[0].array.ty(), parts.iter().map(|part| part.range.len()).sum());
    let (module, out) = (device.module(copy_source(ty))?, Array::allocate(device, ty, len)?);
    let mut target = out.device(device)?;
    for Part { array, range, added } in parts {
        let source = array.device(device)? + (range.start * ty.size()) as u64;
        let kernel = module.kernel(c"copy_items", &[source, range.len() as u64, *added, target]);
        device.run(kernel.threads(range.len()).step("copy", range.len(), "items"))?;
        target += (range.len() * ty.size()) as u64;
    }
    Ok(out)
}

/// Whether two arrays of one type and length have the same bits.
pub(crate) fn are_equal(device: &Device, [a, b]: [&Array; 2]) -> Result<bool> {
    let (module, differs) = (device.module(copy_source(a.ty()))?, device.allocate_zeroed(1, 4)?);
    let kernel =
        module.kernel(c"compare_items", &[a.device(device)?, b.device(device)?, a.len() as u64, differs.address()]);
    device.run(kernel.threads(a.len()).step("compare", a.len(), "items"))?;
    Ok(device.read::<u32>(&differs, 0, 1)?[0] == 0)
}

/// An array with the same items that a kernel may change. One that the host has too is copied, so that a failure of the
/// GPU cannot take the only version with it.
pub(crate) fn writable(device: &Device, array: &Array) -> Result<Array> {
    match array.is_shared() || array.is_on_host() {
        true => join(device, &[Part { array: array.clone(), range: 0..array.len(), added: 0 }]),
        false => Ok(array.clone()),
    }
}
