//! Launches `transpose.cu`.

use super::map::transpose_dense;
use super::pattern::{Anchored, Positions, tile_blocks};
use super::prelude::{carrier, positioned};
use crate::Result;
use crate::algebra::Type;
use crate::device::{BLOCK, Device, Source, Template};
use crate::storage::{Array, Core, Pattern, Values};

const KEYS_PER_THREAD: usize = 24;
const DIGIT_BITS: u32 = 8;
/// Tiles whose digits one block counts.
const TILES_COUNTED: usize = 8;
/// The offsets in the stretches of a block of `find_offsets`.
const BLOCK_OFFSETS: usize = 8 * 4096;

pub(super) fn source(offset: Type, values: &Values) -> Source {
    positioned(Template::Transpose, offset)
        .alias("T", carrier(values.each().map_or(Type::U32, Array::ty)))
        .constant("KeysPerThread", KEYS_PER_THREAD)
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
    pub(super) fn sorted(self, positions: &Positions<'_>, limit: usize) -> Result<Self> {
        let Some(bits) = (limit - 1).checked_ilog2() else { return Ok(self) };
        sort(positions, Unsorted::Listed(self), bits + 1)
    }
}

enum Unsorted<'a> {
    Listed(Entries),
    /// The keys are a pattern's indices, and the companions its vectors.
    Compressed(&'a Pattern, &'a Anchored, &'a Values),
}

/// Sorts on the lowest `bits` of the keys, which is at least one. The passes share them evenly, for the longest runs.
fn sort(positions: &Positions<'_>, entries: Unsorted<'_>, bits: u32) -> Result<Entries> {
    let (device, passes) = (positions.device, bits.div_ceil(DIGIT_BITS));
    let (mut keys, mut companions, mut values, pattern) = match entries {
        Unsorted::Listed(Entries { keys, companions, values }) => (keys, Some(companions), values, [0; 5]),
        Unsorted::Compressed(pattern, anchored, values) => {
            (pattern.indices.clone(), None, values.clone(), anchored.parameter)
        }
    };
    let (count, module) = (keys.len(), device.module(source(positions.offset, &values))?);
    let (tiles, fresh) = (count.div_ceil(BLOCK * KEYS_PER_THREAD), |ty| Array::allocate(device, ty, count));
    let stride = tiles.next_multiple_of(TILES_COUNTED);
    let counts = device.allocate(stride << DIGIT_BITS, 4)?;
    for [shift, end] in (0..passes).map(|k| [k, k + 1].map(|k| k * bits / passes)) {
        let digits = 1 << (end - shift);
        let pass = [count, shift as usize, digits, stride].map(|size| size as u64);
        let from = [
            keys.device(device)?,
            Array::address(companions.as_ref(), device)?,
            Array::address(values.each(), device)?,
        ];
        let kernel = module.kernel(c"count_digits", &[&from[..1], &pass, &[counts.address()]].concat());
        device.run(kernel.blocks(stride / TILES_COUNTED).step("sort: count", count, "entries"))?;
        let places = positions.scan_counts(counts.address(), stride * digits)?;
        let next = Entries {
            keys: fresh(Type::U32)?,
            companions: fresh(Type::U32)?,
            values: values.map(|each| fresh(each.ty()))?,
        };
        let parameters = [&pattern[..], &from, &pass, &places.parameter(), &next.parameter(device)?].concat();
        device.run(
            module
                .kernel(c"move_by_digit", &parameters)
                .block_shape(BLOCK, 8 * BLOCK * KEYS_PER_THREAD)
                .blocks(tiles)
                .step("sort: move", count, "entries"),
        )?;
        (keys, companions, values) = (next.keys, Some(next.companions), next.values);
    }
    Ok(Entries { keys, companions: companions.expect("there was a pass"), values })
}

/// The core whose vectors run the other way. It must have entries.
pub(crate) fn transpose(device: &Device, core: &Core) -> Result<Core> {
    let Some(pattern) = core.pattern() else {
        return core.transposed_dense_with(|array| transpose_dense(device, array, core.vectors, core.width));
    };
    let offset = pattern.offsets.ty();
    let (positions, module) = (Positions::new(device, offset)?, device.module(source(offset, &core.values))?);
    let (anchored, bits) = (positions.anchor(pattern)?, (core.width.max(2) - 1).ilog2() + 1);
    let Entries { keys, companions: indices, values } =
        sort(&positions, Unsorted::Compressed(pattern, &anchored, &core.values), bits)?;

    let offsets = Array::allocate(device, offset, core.width + 1)?;
    let parameters = [keys.device(device)?, keys.len() as u64, core.width as u64, offsets.device(device)?];
    let kernel = module
        .kernel(c"find_offsets", &parameters)
        .blocks(tile_blocks(keys.len() + 1).max(offsets.len().div_ceil(BLOCK_OFFSETS)));
    device.run(kernel.step("transpose: offsets", keys.len(), "entries"))?;
    Ok(Core::compressed(core.vectors, Pattern { offsets, indices }, values))
}
