//! Launches `transpose.cu`.

use super::map::transpose_dense;
use super::pattern::{Positions, tile_blocks};
use super::prelude::{carrier, positioned};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::matrix::{Array, Core, Pattern, Values};

const TILE: usize = 4096;
const DIGIT_BITS: usize = 8;

pub(super) fn source(offset: Type, values: &Values) -> Source {
    positioned(Template::Transpose, offset).alias("T", carrier(values.each().map_or(Type::U32, Array::ty)))
}

/// Entries as parallel arrays on the device; `Entries` in `transpose.cu`.
pub(super) struct Entries {
    pub(super) keys: Array,
    pub(super) companions: Array,
    pub(super) values: Values,
}

impl Entries {
    pub(super) fn parameter(&self, device: &Device) -> Result<[u64; 3]> {
        Ok([self.keys.device(device)?, self.companions.device(device)?, Array::address(self.values.each(), device)?])
    }

    pub(super) fn swapped(self) -> Self {
        Self { keys: self.companions, companions: self.keys, ..self }
    }

    /// In order of key, ties in their first order. The keys are below `limit`.
    pub(super) fn sorted(mut self, positions: &Positions<'_>, limit: usize) -> Result<Self> {
        let (device, count, tiles) = (positions.device, self.keys.len(), self.keys.len().div_ceil(TILE));
        let (module, counts) =
            (device.module(source(positions.offset, &self.values))?, device.allocate(tiles << DIGIT_BITS, 4)?);
        let fresh = |ty| Array::allocate(device, ty, count);
        for shift in (0..limit.next_power_of_two().ilog2()).step_by(DIGIT_BITS) {
            let size = [count as u64, u64::from(shift)];
            let kernel =
                module.kernel(c"count_digits", &[self.keys.device(device)?, size[0], size[1], counts.address()]);
            device.run(kernel.blocks(tiles).step("sort: count", count, "entries"))?;
            let places = positions.scan_counts(counts.address(), tiles << DIGIT_BITS)?;
            let next = Self {
                keys: fresh(Type::U32)?,
                companions: fresh(Type::U32)?,
                values: self.values.map(|each| fresh(each.ty()))?,
            };
            let parameters =
                [&self.parameter(device)?[..], &size, &places.parameter(), &next.parameter(device)?].concat();
            device.run(module.kernel(c"move_by_digit", &parameters).blocks(tiles).step(
                "sort: move",
                count,
                "entries",
            ))?;
            self = next;
        }
        Ok(self)
    }
}

/// The core whose vectors run the other way. It must have entries.
pub(crate) fn transpose(device: &Device, core: &Core) -> Result<Core> {
    let Some(pattern) = core.pattern() else {
        return core.turned(|array| transpose_dense(device, array, core.vectors, core.width));
    };
    let (offset, entries) = (pattern.offsets.ty(), pattern.entries());
    let (positions, module) = (Positions::new(device, offset)?, device.module(source(offset, &core.values))?);
    let (anchored, companions) = (positions.anchor(pattern)?, Array::allocate(device, Type::U32, entries)?);
    let kernel = module.kernel(c"list_vectors", &[&anchored.parameter[..], &[companions.device(device)?]].concat());
    device.run(kernel.blocks(tile_blocks(entries)).step("transpose: list", entries, "entries"))?;
    let listed = Entries { keys: pattern.indices.clone(), companions, values: core.values.clone() };
    let Entries { keys, companions: indices, values } = listed.sorted(&positions, core.width)?;

    let offsets = Array::allocate(device, offset, core.width + 1)?;
    let kernel = module
        .kernel(c"find_offsets", &[keys.device(device)?, entries as u64, core.width as u64, offsets.device(device)?]);
    device.run(kernel.threads(offsets.len()).step("transpose: offsets", offsets.len(), "offsets"))?;
    Ok(Core::compressed(core.vectors, Pattern { offsets, indices }, values))
}
