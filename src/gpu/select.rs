//! Launches `select.cu` and `top.cu`.

use super::compact;
use super::pattern::{Positions, bit_words, tile_blocks};
use super::prelude::{positioned, values};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::kernel::Keep;
use crate::storage::{Core, Pattern};

pub(super) fn source(offset: Type) -> Source {
    positioned(Template::Select, offset)
}

pub(super) fn top_source(offset: Type, ty: Type) -> Source {
    positioned(Template::Top, offset).typed("T", ty)
}

/// `pattern` is that of `core`, and has entries.
pub(crate) fn select(device: &Device, core: &Core, pattern: &Pattern, keep: Keep) -> Result<Core> {
    let (offset, entries) = (pattern.offsets.ty(), pattern.nnz());
    let positions = Positions::new(device, offset)?;
    let alive = match keep {
        Keep::TowardsLonger => {
            let (module, anchored) = (device.module(source(offset))?, positions.anchor(pattern)?);
            let alive = device.allocate(bit_words(entries), 4)?;
            let kernel = module.kernel(c"mark_towards_longer", &[&anchored.parameter[..], &[alive.address()]].concat());
            device.run(kernel.blocks(tile_blocks(entries)).step("select", entries, "entries")).map(|()| alive)?
        }
        Keep::Top { count, largest } => {
            let (module, alive) =
                (device.module(top_source(offset, core.values.ty()))?, device.allocate_zeroed(bit_words(entries), 4)?);
            let anchored = positions.anchor(pattern)?;
            let parameters =
                [&anchored.parameter[..], &values(device, &core.values)?, &[count, largest.into(), alive.address()]]
                    .concat();
            let kernel = module.kernel(c"mark_top", &parameters);
            device.run(kernel.blocks(tile_blocks(entries)).step("select", entries, "entries")).map(|()| alive)?
        }
    };
    compact::kept(&positions, core, alive.address())
}
