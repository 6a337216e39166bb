//! Launches `union.cu`.

use super::map::writable;
use super::pattern::{Positions, bit_words, tile_blocks, unanchored, with_offsets};
use super::prelude::{common_offset, positioned};
use super::rule::DeviceRule;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::kernel::EwiseOp;
use crate::storage::{Array, Compressed, Core, Pattern, Structure, Values};

pub(super) fn source(offset: Type, rule: &Source) -> Source {
    positioned(Template::Union, offset).and_prelude_of(rule)
}

/// As [`crate::cpu::merge`].
pub(crate) fn merge(
    device: &Device,
    cores @ [own, other]: [&Compressed; 2],
    rule: Option<&EwiseOp>,
) -> Result<Compressed> {
    let offset = common_offset(&cores.map(Compressed::to_core), own.nnz() + other.nnz());
    let (positions, on_device) =
        (Positions::new(device, offset)?, DeviceRule::new(device, rule, [&own.values, &other.values], true)?);
    let module = device.module(source(offset, &on_device.prelude))?;
    let (swapped, places) = (other.nnz() < own.nnz(), own.nnz() + other.nnz());
    let [first, second] = if swapped { [other, own] } else { cores }.map(|core| &core.pattern);
    let (anchored, second) = (positions.anchor(first)?, with_offsets(device, second, offset)?);
    let words = bit_words(places).next_multiple_of(4);
    let bits = device.allocate_zeroed(2 * words, 4)?;
    let merge = [&anchored.parameter[..], &unanchored(device, &second)?, &[bits.address(), words as u64]].concat();
    let kernel = module.kernel(c"mark_places", &merge);
    device.run(kernel.blocks(tile_blocks(first.nnz())).step("match", first.nnz(), "entries"))?;

    let (ranks, offsets) =
        (positions.scan_bits(bits.address(), 2 * words)?, Array::allocate(device, offset, own.vectors() + 1)?);
    let merge = [&merge[..], &ranks.parameter()].concat();
    let kernel = module.kernel(c"place_vectors", &[&merge[..], &[offsets.device(device)?]].concat());
    device.run(kernel.blocks(tile_blocks(offsets.len())).step("merge", offsets.len(), "offsets"))?;
    let entries = places - (ranks.total()? - first.nnz());
    let indices = Array::allocate(device, Type::U32, entries)?;
    let results = rule.map(|rule| Array::allocate(device, rule.output, entries)).transpose()?;
    let outputs = [indices.device(device)?, Array::address(results.as_ref(), device)?];
    let kernel =
        module.kernel(c"place_entries", &[&merge[..], &[swapped.into()], &on_device.parameter, &outputs].concat());
    device.run(kernel.blocks(tile_blocks(places)).step("merge", places, "entries"))?;
    let values = results.map_or_else(|| own.values.clone(), Values::Each);
    Ok(Compressed { width: own.width, pattern: Pattern { offsets, indices }, values })
}

/// As [`crate::cpu::scatter`].
pub(crate) fn scatter(device: &Device, target: &mut Core, source: &Compressed, rule: Option<&EwiseOp>) -> Result<()> {
    let own = |array: &Array| writable(device, array);
    let (present, values) = (target.present().map(own).transpose()?, target.values.map(own)?);
    let (positions, entries) = (Positions::new(device, source.pattern.offsets.ty())?, source.nnz());
    let rule = DeviceRule::new(device, rule, [&values, &source.values], true)?;
    let (module, added) =
        (device.module(self::source(positions.offset, &rule.prelude))?, device.allocate_zeroed(1, 8)?);
    let anchored = positions.anchor(&source.pattern)?;
    let outputs = [
        target.width as u64,
        Array::address(present.as_ref(), device)?,
        Array::address(values.each(), device)?,
        added.address(),
    ];
    let kernel = module.kernel(c"scatter", &[&anchored.parameter[..], &rule.parameter, &outputs].concat());
    device.run(kernel.blocks(tile_blocks(entries)).step("scatter", entries, "entries"))?;
    let entries = target.nnz() + device.read::<u64>(&added, 0, 1)?[0] as usize;
    (target.structure, target.values) =
        (present.map_or(Structure::Full, |present| Structure::Bitmap { present, nnz: entries }), values);
    Ok(())
}
