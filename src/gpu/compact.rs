//! Launches `compact.cu`, which drops the entries whose bit is clear.

use super::map::cast;
use super::pattern::{Positions, tile_blocks};
use super::prelude::{carrier, literal, positioned};
use crate::algebra::{DynMonoid, Scalar, Type};
use crate::device::{BLOCK, Source, Template};
use crate::kernel::Wanted;
use crate::storage::{Array, Compressed, Pattern, Values};
use crate::{Result, burble};

/// How the values that go into a compaction become those that come out.
pub(super) struct Finish {
    source: Source,
    ty: Type,
    /// The term that each stored count stands for copies of.
    term: Option<Scalar>,
}

impl Finish {
    /// The values pass unchanged.
    pub(super) fn copy(offset: Type, values: &Values) -> Self {
        Self::copy_type(offset, values.each().map(Array::ty))
    }

    /// The same for an array of this type, or for none.
    pub(super) fn copy_type(offset: Type, ty: Option<Type>) -> Self {
        let ty = ty.unwrap_or(Type::U32);
        let source = positioned(Template::Compact, offset).alias("T", carrier(ty)).function("add(T x, T)", "return x;");
        Self { source: source.constant("Counted", false).constant("Scales", false), ty, term: None }
    }

    /// Each count becomes the sum of that many copies of `term`.
    pub(super) fn repeat(offset: Type, monoid: &DynMonoid, term: Scalar) -> Self {
        let source =
            positioned(Template::Compact, offset).typed("T", term.ty).function("add(T x, T y)", monoid.function.cuda());
        Self {
            source: source.constant("Counted", true).constant("Scales", monoid.scaling().is_some()),
            ty: term.ty,
            term: Some(term),
        }
    }

    pub(super) fn source(&self) -> Source {
        self.source.clone()
    }
}

/// The entries of a compressed core whose bit is set at the address `alive`.
pub(super) fn kept(positions: &Positions<'_>, core: &Compressed, alive: u64) -> Result<Compressed> {
    let (pattern, finish) = (&core.pattern, Finish::copy(positions.offset, &core.values));
    let (pattern, values) = compact(positions, (pattern, core.values.clone()), alive, finish, Wanted::Everything)?;
    Ok(Compressed { width: core.width, pattern, values })
}

/// The entries of `pattern` whose bit is set at the address `alive`. If that is all of them, the pattern is shared.
pub(super) fn compact(
    positions: &Positions<'_>,
    (pattern, values): (&Pattern, Values),
    alive: u64,
    finish: Finish,
    wanted: Wanted,
) -> Result<(Pattern, Values)> {
    let (device, entries, words) = (positions.device, pattern.nnz(), pattern.nnz().div_ceil(32));
    let ranks = positions.scan_bits(alive, words)?;
    let kept = ranks.total()?;
    burble::say!("  {kept} of {entries} entries are kept");
    if kept == entries && (finish.term.is_none() || values.each().is_none()) {
        return Ok((pattern.clone(), values));
    }
    let (module, [within_tile, before_tile]) = (device.module(finish.source)?, ranks.parameter());
    let fresh = |ty, len| Array::allocate(device, ty, len);

    let (offsets, drops) = (cast(device, &pattern.offsets, positions.offset)?, kept < entries);
    let (count, result) = match drops {
        true => (
            offsets.len(),
            Pattern { offsets: fresh(positions.offset, offsets.len())?, indices: fresh(Type::U32, kept)? },
        ),
        false => (0, pattern.clone()),
    };
    let kept_values = values.map(|_| fresh(finish.ty, kept))?;
    let kept_indices = Some(&result.indices).filter(|_| drops && wanted == Wanted::Everything);
    let term = finish.term.unwrap_or(Scalar::zero(finish.ty));
    let parameters = [
        &[alive, within_tile, before_tile],
        &[offsets.device(device)?, count as u64, result.offsets.device(device)?],
        &[words as u64, pattern.indices.device(device)?, Array::address(kept_indices, device)?][..],
        &[Array::address(values.each(), device)?, Array::address(kept_values.each(), device)?],
        literal(&term),
    ];
    let blocks = tile_blocks(count) + words.div_ceil(BLOCK);
    device.run(module.kernel(c"compact", &parameters.concat()).blocks(blocks).step("compact", kept, "entries"))?;
    Ok((result, kept_values))
}
