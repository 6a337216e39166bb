//! Launches `select.cu`.

use super::compact::{Finish, compact};
use super::pattern::{Positions, bit_words, tile_blocks};
use super::prelude::positioned;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::matrix::{Core, Keep, Pattern, Wanted};

pub(super) fn source(offset: Type, ty: Type) -> Source {
    positioned(Template::Select, offset).alias("T", ty.cuda())
}

/// `pattern` is that of `core`, and has entries.
pub(crate) fn select(device: &Device, core: &Core, pattern: &Pattern, keep: Keep) -> Result<Core> {
    let (offset, entries) = (pattern.offsets.ty(), pattern.entries());
    let (positions, alive) = (Positions::new(device, offset)?, device.allocate(bit_words(entries), 4)?);
    let mark = |ty, entry, parameters: &[u64]| {
        let module = device.module(source(offset, ty))?;
        let kernel = module.kernel(entry, &[parameters, &[alive.address()]].concat());
        device.run(kernel.blocks(tile_blocks(entries)).step("select", entries, "entries"))
    };
    let values = match (keep, core.values.each()) {
        (Keep::True, None) => unreachable!("iso values are judged without a kernel"),
        (Keep::True, Some(values)) => {
            mark(values.ty(), c"mark_true", &[values.device(device)?, entries as u64])?;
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
