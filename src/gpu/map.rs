//! Launches `map.cu`.

use super::prelude::carrier;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::matrix::Array;

pub(super) fn source(from: Type, to: Type) -> Source {
    Source::new(Template::Map).alias("From", from.cuda()).alias("T", to.cuda())
}

pub(crate) fn cast(device: &Device, array: &Array, ty: Type) -> Result<Array> {
    if array.ty() == ty {
        return Ok(array.clone());
    }
    let (len, module) = (array.len(), device.module(source(array.ty(), ty))?);
    let out = device.allocate(len, ty.size())?;
    let kernel = module.kernel(c"cast_items", &[array.device(device)?, len as u64, out.address()]);
    device.run(kernel.threads(len).step("cast", len, "items"))?;
    Ok(Array::from_device(out, ty, len))
}

/// `table[position]` for each of `positions`. Both hold `u32`.
pub(crate) fn gather(device: &Device, table: &Array, positions: &Array) -> Result<Array> {
    let (len, module) = (positions.len(), device.module(source(Type::U32, Type::U32))?);
    let out = device.allocate(len, 4)?;
    let kernel =
        module.kernel(c"gather_items", &[table.device(device)?, positions.device(device)?, len as u64, out.address()]);
    device.run(kernel.threads(len).step("renumber", len, "items"))?;
    Ok(Array::from_device(out, Type::U32, len))
}

/// Turns over a dense array of `vectors` by `width`.
pub(super) fn transpose_dense(device: &Device, array: &Array, vectors: usize, width: usize) -> Result<Array> {
    let (ty, len) = (array.ty(), array.len());
    let (module, out) = (device.module(source(carrier(ty), carrier(ty)))?, device.allocate(len, ty.size())?);
    let kernel =
        module.kernel(c"transpose_items", &[array.device(device)?, vectors as u64, width as u64, out.address()]);
    device.run(kernel.blocks(vectors.div_ceil(32) * width.div_ceil(32)).step("transpose", len, "items"))?;
    Ok(Array::from_device(out, ty, len))
}
