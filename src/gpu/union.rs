//! Launches `union.cu`.

use super::map::writable;
use super::pattern::{Anchored, Positions, bit_words, tile_blocks};
use super::prelude::{common_offset, positioned};
use super::visit::DeviceRule;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::matrix::{Array, Core, Pattern, Rule, Structure, Values};

pub(super) fn source(offset: Type, rule: &Source) -> Source {
    positioned(Template::Union, offset).and_prelude_of(rule)
}

/// As [`crate::cpu::merge`].
pub(crate) fn merge(device: &Device, cores @ [own, other]: [&Core; 2], rule: Option<&Rule>) -> Result<Core> {
    let offset = common_offset(cores, own.entries() + other.entries());
    let (positions, on_device) =
        (Positions::new(device, offset)?, DeviceRule::new(device, rule, [&own.values, &other.values], true)?);
    let module = device.module(source(offset, &on_device.prelude))?;
    let [a, b] = cores.map(|core| positions.anchor(core.pattern().expect("both are compressed")));
    let (a, b) = (a?, b?);
    let locate = |own: &Anchored, other: &Anchored, entries: usize| -> Result<_> {
        let (partners, shared) = (device.allocate(entries, offset.size())?, device.allocate(bit_words(entries), 4)?);
        let found = [partners.address(), shared.address()];
        let kernel = module.kernel(c"locate", &[&own.parameter[..], &other.parameter, &found].concat());
        device.run(kernel.blocks(tile_blocks(entries)).step("match", entries, "entries"))?;
        let ranks = positions.scan_bits(shared.address(), entries.div_ceil(32))?;
        Ok(([&own.parameter[..], &found, &ranks.parameter()].concat(), ranks, (partners, shared)))
    };
    let sides = [locate(&a, &b, own.entries())?, locate(&b, &a, other.entries())?];

    let entries = own.entries() + other.entries() - sides[0].1.total()?;
    let (offsets, indices) =
        (Array::allocate(device, offset, own.vectors + 1)?, Array::allocate(device, Type::U32, entries)?);
    let results = rule.map(|rule| Array::allocate(device, rule.output, entries)).transpose()?;
    let outputs = [indices.device(device)?, Array::address(results.as_ref(), device)?];
    for ((side, ..), (core, is_own)) in sides.iter().zip([(own, 1), (other, 0)]) {
        let kernel = module.kernel(c"place_entries", &[&side[..], &[is_own], &on_device.parameter, &outputs].concat());
        device.run(kernel.blocks(tile_blocks(core.entries())).step("merge", core.entries(), "entries"))?;
    }
    let kernel = module.kernel(c"place_vectors", &[&sides[0].0[..], &b.parameter, &[offsets.device(device)?]].concat());
    device.run(kernel.threads(offsets.len()).step("merge", offsets.len(), "offsets"))?;
    Ok(Core::compressed(
        own.width,
        Pattern { offsets, indices },
        results.map_or_else(|| own.values.clone(), Values::Each),
    ))
}

/// As [`crate::cpu::scatter`].
pub(crate) fn scatter(device: &Device, target: &mut Core, source: &Core, rule: Option<&Rule>) -> Result<()> {
    let own = |array: &Array| writable(device, array);
    let (present, values) = (target.present().map(own).transpose()?, target.values.map(own)?);
    let (positions, entries) = (Positions::new(device, common_offset([source], 0))?, source.entries());
    let rule = DeviceRule::new(device, rule, [&values, &source.values], true)?;
    let (module, added) =
        (device.module(self::source(positions.offset, &rule.prelude))?, device.allocate_zeroed(1, 8)?);
    let anchored = positions.anchor(source.pattern().expect("it is compressed"))?;
    let outputs = [
        target.width as u64,
        Array::address(present.as_ref(), device)?,
        Array::address(values.each(), device)?,
        added.address(),
    ];
    let kernel = module.kernel(c"scatter", &[&anchored.parameter[..], &rule.parameter, &outputs].concat());
    device.run(kernel.blocks(tile_blocks(entries)).step("scatter", entries, "entries"))?;
    let entries = target.entries() + added.read::<u64>(0, 1)?[0] as usize;
    (target.structure, target.values) =
        (present.map_or(Structure::Full, |present| Structure::Bitmap { present, entries }), values);
    Ok(())
}
