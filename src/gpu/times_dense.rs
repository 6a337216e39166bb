//! Launches `times_dense.cu`.

use super::prelude::Arithmetic;
use crate::Result;
use crate::algebra::Type;
use crate::device::{BLOCK, Device, Source, Template};
use crate::matrix::{Array, Core, Rows};

/// A lane should have about this many of a vector's entries.
const ENTRIES_PER_LANE: usize = 4;

/// How a group's lanes are laid out.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub(super) columns: usize,
    pub(super) entries: usize,
    /// The columns that each lane has.
    pub(super) pack: usize,
}

pub(super) fn source(offset: Type, arithmetic: &Arithmetic, lanes: Lanes) -> Source {
    let source =
        arithmetic.source(Template::TimesDense, offset).constant("ColumnLanes", format_args!("{}u", lanes.columns));
    source.constant("EntryLanes", format_args!("{}u", lanes.entries)).constant("PACK", format_args!("{}u", lanes.pack))
}

/// As [`crate::cpu::times_dense`].
pub(crate) fn times_dense(device: &Device, job: &Rows) -> Result<Core> {
    let (left, arithmetic) = (job.left.pattern().expect("it is compressed"), Arithmetic::of(job));
    // With an iso result, one column says all there is to say.
    let (vectors, width) = (left.vectors(), job.right.width);
    let computed = if arithmetic.iso.is_some() { 1 } else { width };
    let most_pack = if job.right.values.each().is_some() { (16 / job.ring.ty().size()).clamp(1, 4) } else { 1 };
    let pack = most_pack.min(1 << computed.trailing_zeros());
    let columns = (computed / pack).next_power_of_two().min(32);
    let ends_early = arithmetic.ring.add.terminal == crate::algebra::Terminal::Always;
    let entries = if ends_early {
        1
    } else {
        (left.entries() / vectors / ENTRIES_PER_LANE).next_power_of_two().min(32 / columns)
    };
    let module = device.module(source(left.offsets.ty(), &arithmetic, Lanes { columns, entries, pack }))?;

    let (sums, count) = (arithmetic.allocate(device, vectors * width)?, device.allocate_zeroed(1, 8)?);
    let (flags, address) = (Array::allocate(device, Type::Bool, vectors)?, |array| Array::address(array, device));
    let mask = job.mask.as_ref().map_or((None, false), |mask| (mask.core.present(), mask.complemented));
    let reads_indices = job.right.arrays().next().is_some();
    let parameters = [
        &[
            left.offsets.device(device)?,
            address(reads_indices.then_some(&left.indices))?,
            vectors as u64,
            computed as u64,
        ][..],
        &arithmetic.operands(device, job)?,
        &[
            address(job.right.present())?,
            address(mask.0)?,
            mask.1.into(),
            address(sums.each())?,
            flags.device(device)?,
            count.address(),
        ],
    ];
    let blocks = vectors.div_ceil(BLOCK / (columns * entries)) * computed.div_ceil(columns * pack);
    device.run(module.kernel(c"times_dense", &parameters.concat()).blocks(blocks).step(
        "sparse times dense",
        left.entries(),
        "entries",
    ))?;

    let (filled, places) = (count.read::<u64>(0, 1)?[0] as usize, vectors * width);
    if filled == vectors || width == 1 {
        return Ok(Core::dense(vectors, width, (flags, filled * width), sums));
    }
    let present = Array::allocate(device, Type::Bool, places)?;
    let kernel =
        module.kernel(c"widen_flags", &[flags.device(device)?, width as u64, places as u64, present.device(device)?]);
    device.run(kernel.threads(places).step("bitmap", places, "places"))?;
    Ok(Core::dense(vectors, width, (present, filled * width), sums))
}
