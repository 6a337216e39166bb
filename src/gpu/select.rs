//! Launches `select.cu` and `top.cu`.

use super::compact;
use super::pattern::{Positions, bit_words, tile_blocks};
use super::prelude::{positioned, values};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::kernel::TopK;
use crate::storage::Compressed;

pub(super) fn source(offset: Type) -> Source {
    positioned(Template::Select, offset)
}

pub(super) fn top_source(offset: Type, ty: Type) -> Source {
    positioned(Template::Top, offset).typed("T", ty)
}

pub(super) fn orient_by_degree(device: &Device, core: &Compressed) -> Result<Compressed> {
    let (offset, entries) = (core.pattern.offsets.ty(), core.nnz());
    let positions = Positions::new(device, offset)?;
    let (module, anchored) = (device.module(source(offset))?, positions.anchor(&core.pattern)?);
    let alive = device.allocate(bit_words(entries), 4)?;
    let kernel = module.kernel(c"mark_towards_longer", &[&anchored.parameter[..], &[alive.address()]].concat());
    device.run(kernel.blocks(tile_blocks(entries)).step("select", entries, "entries"))?;
    compact::kept(&positions, core, alive.address())
}

pub(super) fn top_k(device: &Device, core: &Compressed, TopK { count, largest }: TopK) -> Result<Compressed> {
    let (offset, entries) = (core.pattern.offsets.ty(), core.nnz());
    let positions = Positions::new(device, offset)?;
    let module = device.module(top_source(offset, core.values.ty()))?;
    let alive = device.allocate_zeroed(bit_words(entries), 4)?;
    let anchored = positions.anchor(&core.pattern)?;
    let parameters =
        [&anchored.parameter[..], &values(device, &core.values)?, &[count, largest.into(), alive.address()]].concat();
    device
        .run(module.kernel(c"mark_top", &parameters).blocks(tile_blocks(entries)).step("select", entries, "entries"))?;
    compact::kept(&positions, core, alive.address())
}
