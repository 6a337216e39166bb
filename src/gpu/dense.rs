//! Launches `dense.cu`.

use super::pattern::{Positions, tile_blocks};
use super::prelude::{carrier, positioned};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::kernel::{Ewise, EwiseKind, Lookup};
use crate::storage::{Array, Compressed, DenseCore, Pattern, offset_type};

pub(super) fn source(offset: Type, ty: Type) -> Source {
    positioned(Template::Dense, offset).alias("T", carrier(ty))
}

/// The pattern with an entry at every place of a dense core.
fn every_place(device: &Device, core: &DenseCore) -> Result<Pattern> {
    let (places, offset) = (core.places(), offset_type(core.places()));
    let (offsets, indices) =
        (Array::allocate(device, offset, core.vectors + 1)?, Array::allocate(device, Type::U32, places)?);
    let parameters = [core.vectors as u64, core.width as u64, offsets.device(device)?, indices.device(device)?];
    let module = device.module(source(offset, Type::U32))?;
    device.run(module.kernel(c"list_places", &parameters).threads(places + 1).step("list places", places, "places"))?;
    Ok(Pattern { offsets, indices })
}

/// The entries of a dense core, which has some.
pub(crate) fn to_compressed(device: &Device, core: &DenseCore) -> Result<Compressed> {
    let listed = Compressed { width: core.width, pattern: every_place(device, core)?, values: core.values.clone() };
    if core.present.is_none() {
        return Ok(listed);
    }
    let (scanned, probed) = (&listed.to_core(), &core.to_core());
    let job =
        Ewise { scanned, probed, lookup: Lookup::Same, kind: EwiseKind::Filter { complemented: false }, op: None };
    super::visit::visit(device, &job)?.to_compressed()
}

/// The bitmap of a compressed core, which has entries.
pub(crate) fn to_bitmap(device: &Device, core: &Compressed) -> Result<DenseCore> {
    let pattern = &core.pattern;
    let (offset, entries, places) = (pattern.offsets.ty(), pattern.nnz(), core.vectors() * core.width);
    let cleared = |ty| Array::allocate_zeroed(device, ty, places);
    let (present, values) = (cleared(Type::Bool)?, core.values.map(|each| cleared(each.ty()))?);
    let (from, to) = (Array::address(core.values.each(), device)?, Array::address(values.each(), device)?);
    let anchored = Positions::new(device, offset)?.anchor(pattern)?;
    let parameters = [&anchored.parameter[..], &[from, core.width as u64, present.device(device)?, to]].concat();
    let module = device.module(source(offset, values.each().map_or(Type::U32, Array::ty)))?;
    device.run(module.kernel(c"spread_entries", &parameters).blocks(tile_blocks(entries)).step(
        "to bitmap",
        entries,
        "entries",
    ))?;
    Ok(DenseCore { vectors: core.vectors(), width: core.width, present: Some(present), nnz: entries, values })
}
