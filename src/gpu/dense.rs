//! Launches `dense.cu`.

use super::pattern::{Positions, tile_blocks};
use super::prelude::{carrier, positioned};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::kernel::{Ewise, Kept, Lookup};
use crate::storage::{Array, Core, Pattern, Structure, offset_type};

pub(super) fn source(offset: Type, ty: Type) -> Source {
    positioned(Template::Dense, offset).alias("T", carrier(ty))
}

/// The pattern with an entry at every place of a dense core.
fn every_place(device: &Device, core: &Core) -> Result<Pattern> {
    let (places, offset) = (core.places(), offset_type(core.places()));
    let (offsets, indices) =
        (Array::allocate(device, offset, core.vectors + 1)?, Array::allocate(device, Type::U32, places)?);
    let parameters = [core.vectors as u64, core.width as u64, offsets.device(device)?, indices.device(device)?];
    let module = device.module(source(offset, Type::U32))?;
    device.run(module.kernel(c"list_places", &parameters).threads(places + 1).step("list places", places, "places"))?;
    Ok(Pattern { offsets, indices })
}

/// The entries of a dense core, which has some.
pub(crate) fn to_compressed(device: &Device, core: &Core) -> Result<Core> {
    let own = Core::compressed(core.width, every_place(device, core)?, core.values.clone());
    let job =
        Ewise { own: &own, other: core, lookup: Lookup::Same, kept: Kept::Passing { complemented: false }, rule: None };
    if job.keeps_all() { Ok(own) } else { super::visit(device, &job) }
}

/// The bitmap of a compressed core, whose `pattern` has entries.
pub(crate) fn to_bitmap(device: &Device, core: &Core, pattern: &Pattern) -> Result<Core> {
    let (offset, entries, places) = (pattern.offsets.ty(), pattern.nnz(), core.vectors * core.width);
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
    Ok(Core { structure: Structure::Bitmap { present, entries }, values, ..*core })
}
