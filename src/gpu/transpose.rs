//! Launches `transpose.cu`.

use super::map::transpose_dense;
use super::pattern::{Positions, tile_blocks};
use super::prelude::{carrier, positioned};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::matrix::{Array, Core, Pattern, Structure};

const TILE: usize = 4096;
const DIGIT_BITS: usize = 8;

pub(super) fn source(offset: Type, ty: Type) -> Source {
    positioned(Template::Transpose, offset).alias("T", carrier(ty).cuda())
}

/// The core whose vectors run the other way. It must have entries.
pub(crate) fn transpose(device: &Device, core: &Core) -> Result<Core> {
    let turn = |array: &Array| transpose_dense(device, array, core.vectors, core.width);
    let structure = match &core.structure {
        Structure::Compressed(pattern) => return sort_by_index(device, core, pattern),
        Structure::Bitmap { present, entries } => Structure::Bitmap { present: turn(present)?, entries: *entries },
        Structure::Full => Structure::Full,
    };
    Ok(Core { vectors: core.width, width: core.vectors, structure, values: core.values.map(turn)? })
}

fn sort_by_index(device: &Device, core: &Core, pattern: &Pattern) -> Result<Core> {
    let (offset, entries, tiles) = (pattern.offsets.ty(), pattern.entries(), pattern.entries().div_ceil(TILE));
    let positions = Positions::new(device, offset)?;
    let module = device.module(source(offset, core.values.each().map_or(Type::U32, Array::ty)))?;
    let fresh = |ty| Array::allocate(device, ty, entries);

    let (mut keys, mut vectors, mut values) = (pattern.indices.clone(), fresh(Type::U32)?, core.values.clone());
    let anchored = positions.anchor(pattern)?;
    let kernel = module.kernel(c"list_vectors", &[&anchored.parameter[..], &[vectors.device(device)?]].concat());
    device.run(kernel.blocks(tile_blocks(entries)).step("transpose: list", entries, "entries"))?;

    let counts = device.allocate(tiles << DIGIT_BITS, 4)?;
    for shift in (0..core.width.next_power_of_two().ilog2()).step_by(DIGIT_BITS) {
        let size = [entries as u64, u64::from(shift)];
        let kernel = module.kernel(c"count_digits", &[keys.device(device)?, size[0], size[1], counts.address()]);
        device.run(kernel.blocks(tiles).step("transpose: count", entries, "entries"))?;
        let places = positions.scan_counts(counts.address(), tiles << DIGIT_BITS)?;
        let (old, new) = (
            (keys, vectors, values.clone()),
            (fresh(Type::U32)?, fresh(Type::U32)?, values.map(|each| fresh(each.ty()))?),
        );
        let addresses = |(keys, vectors, values): &(Array, Array, crate::matrix::Values)| -> Result<[u64; 3]> {
            Ok([keys.device(device)?, vectors.device(device)?, Array::address(values.each(), device)?])
        };
        let parameters = [&addresses(&old)?[..], &size, &places.parameter(), &addresses(&new)?].concat();
        device.run(module.kernel(c"move_by_digit", &parameters).blocks(tiles).step(
            "transpose: move",
            entries,
            "entries",
        ))?;
        (keys, vectors, values) = new;
    }

    let (count, offsets) = (core.width + 1, device.allocate(core.width + 1, offset.size())?);
    let kernel =
        module.kernel(c"find_offsets", &[keys.device(device)?, entries as u64, core.width as u64, offsets.address()]);
    device.run(kernel.threads(count).step("transpose: offsets", count, "offsets"))?;
    Ok(Core::compressed(
        core.vectors,
        Pattern { offsets: Array::from_device(offsets, offset, count), indices: vectors },
        values,
    ))
}
