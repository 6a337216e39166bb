//! Launches `select.cu`.

use super::compact::{Finish, compact};
use super::dense::every_place;
use super::pattern::{Positions, bit_words, tile_blocks};
use super::prelude::positioned;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::matrix::{Array, Core, Keep, Wanted};

pub(super) fn source(offset: Type, ty: Type) -> Source {
    positioned(Template::Select, offset).alias("T", ty.cuda())
}

/// `core` has entries, and is compressed unless the true ones are kept. The result is compressed.
pub(crate) fn select(device: &Device, core: &Core, keep: Keep) -> Result<Core> {
    let pattern = &core.pattern().cloned().map_or_else(|| every_place(device, core), Ok)?;
    let (offset, entries) = (pattern.offsets.ty(), pattern.entries());
    let (positions, alive) = (Positions::new(device, offset)?, device.allocate(bit_words(entries), 4)?);
    let mark = |ty, entry, parameters: &[u64]| {
        let module = device.module(source(offset, ty))?;
        let kernel = module.kernel(entry, &[parameters, &[alive.address()]].concat());
        device.run(kernel.blocks(tile_blocks(entries)).step("select", entries, "entries"))
    };
    let values = match (keep, core.values.each()) {
        (Keep::True, values) => {
            let parameters = [Array::address(values, device)?, Array::address(core.present(), device)?, entries as u64];
            mark(values.map_or(Type::Bool, Array::ty), c"mark_true", &parameters)?;
            core.without_values().values
        }
        (Keep::TowardsLonger, _) => {
            mark(Type::Bool, c"mark_towards_longer", &positions.anchor(pattern)?.parameter)?;
            core.values.clone()
        }
    };
    let finish = Finish::copy(offset, values.each().map_or(Type::U32, |values| values.ty()));
    let (pattern, values) = compact(&positions, (pattern, values), alive.address(), finish, Wanted::Everything)?;
    Ok(Core::compressed(core.width, pattern, values))
}
