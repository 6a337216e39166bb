//! Launches `times_dense.cu` and `pull.cu`.

use super::pattern::tile_blocks;
use super::prelude::Arithmetic;
use crate::Result;
use crate::algebra::{Terminal, Type};
use crate::device::{BLOCK, Device, Module, Source, Template};
use crate::kernel::{PullMask, Spmm};
use crate::storage::{Array, Core};

/// A lane should have about this many of a vector's entries.
const ENTRIES_PER_LANE: usize = 8;

/// How a group's lanes are laid out; see `vectors.cuh`.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    columns: usize,
    entries: usize,
    /// The columns that each lane has.
    pack: usize,
}

impl Lanes {
    pub(super) fn of_one_column(entries: usize) -> Self {
        Self { columns: 1, entries, pack: 1 }
    }

    fn of(job: &Spmm, width: usize) -> Self {
        let most = if job.right.values.each().is_some() { (16 / job.semiring.ty().size()).clamp(1, 4) } else { 1 };
        let pack = most.min(1 << width.trailing_zeros());
        let columns = (width / pack).next_power_of_two().min(32);
        let wanted = job.left.nnz() / job.left.vectors() / ENTRIES_PER_LANE;
        // A wide group keeps to one entry, so that the block has many vectors in hand, which share rows of the cache.
        let most = if columns > 8 { 1 } else { 32 / columns };
        Self { columns, entries: wanted.next_power_of_two().min(most), pack }
    }

    fn declared(self, source: Source) -> Source {
        let sizes = [("ColumnLanes", self.columns), ("EntryLanes", self.entries), ("PACK", self.pack)];
        sizes.into_iter().fold(source, |source, (name, size)| source.constant(name, format_args!("{size}u")))
    }
}

/// The quads of entries that a thread reads, which must fit in shared memory.
fn quads(arithmetic: &Arithmetic) -> usize {
    if arithmetic.semiring.ty().size() <= 8 { 2 } else { 1 }
}

pub(super) fn source(offset: Type, arithmetic: &Arithmetic, lanes: Lanes, holes: bool) -> Source {
    let source = lanes.declared(arithmetic.source(Template::TimesDense, offset));
    source.constant("QUADS", format_args!("{}u", quads(arithmetic))).constant("Holes", holes)
}

pub(super) fn pull_source(offset: Type, arithmetic: &Arithmetic, lanes: Lanes) -> Source {
    lanes.declared(arithmetic.source(Template::Pull, offset))
}

/// As [`crate::cpu::times_dense`].
pub(crate) fn times_dense(device: &Device, job: &Spmm, mask: Option<&PullMask>) -> Result<Core> {
    let (left, arithmetic) = (&job.left.pattern, Arithmetic::of(job));
    let (vectors, entries, width, offset) = (left.vectors(), left.nnz(), job.right.width, left.offsets.ty());
    // With an iso result, one column says all there is to say.
    let computed = if arithmetic.iso.is_some() { 1 } else { width };
    let (sums, flags) = (arithmetic.allocate(device, vectors * width)?, Array::allocate(device, Type::Bool, vectors)?);
    let (address, reads_indices) =
        (|array| Array::address(array, device), job.right.present.is_some() || job.right.values.each().is_some());
    let common = [
        &[left.offsets.device(device)?, address(reads_indices.then_some(&left.indices))?, vectors as u64][..],
        &arithmetic.operands(device, job)?,
        &[address(job.right.present.as_ref())?, address(sums.each())?, flags.device(device)?, computed as u64],
    ]
    .concat();

    let ends_at_once = arithmetic.semiring.add.terminal == Terminal::Always;
    let ends_soon = arithmetic.semiring.ty() == Type::Bool && arithmetic.semiring.add.terminal != Terminal::Never;
    let pulls = width == 1 && (mask.is_some() || ends_at_once || ends_soon);
    if pulls {
        let lanes = if ends_at_once { Lanes::of_one_column(1) } else { Lanes::of(job, 1) };
        let (module, count) = (device.module(pull_source(offset, &arithmetic, lanes))?, device.allocate_zeroed(1, 8)?);
        let (mask, complemented) = mask.map_or((None, false), |mask| (mask.present.as_ref(), mask.complemented));
        let kernel =
            module.kernel(c"pull", &[&common[..], &[count.address(), address(mask)?, complemented.into()]].concat());
        device.run(kernel.threads(vectors * lanes.entries).step("pull", entries, "entries"))?;
        return Ok(Core::dense(vectors, 1, flags, device.read::<u64>(&count, 0, 1)?[0] as usize, sums));
    }

    let (lanes, tiles) = (Lanes::of(job, computed), (entries + vectors).div_ceil(BLOCK * 4 * quads(&arithmetic) - 4));
    let (module, count) = (
        device.module(source(offset, &arithmetic, lanes, job.right.nnz < job.right.places()))?,
        device.allocate(1, 8)?,
    );
    let (cuts, carries, carried) =
        (device.allocate(tiles + 1, 4)?, arithmetic.allocate(device, tiles * width)?, device.allocate(tiles, 1)?);
    let parameters = [
        &common[..],
        &[count.address(), entries as u64, tiles as u64, cuts.address()],
        &[Array::address(carries.each(), device)?, carried.address(), computed as u64],
    ]
    .concat();
    let (kernel, slices) = (|entry| module.kernel(entry, &parameters), computed.div_ceil(lanes.columns * lanes.pack));
    device.run(kernel(c"cut_tiles").blocks(tile_blocks(vectors)).step("cut", vectors, "vectors"))?;
    device.run(kernel(c"times_dense").blocks(tiles * slices).step("sparse times dense", entries, "entries"))?;
    let blocks = ((tiles - 1) * lanes.columns * lanes.entries).div_ceil(BLOCK) * slices;
    device.run(kernel(c"add_carries").blocks(blocks).step("carries", tiles, "tiles"))?;
    let filled = device.read::<u64>(&count, 0, 1)?[0] as usize;
    let present = if filled == vectors || width == 1 { flags } else { widened(device, &module, &flags, width)? };
    Ok(Core::dense(vectors, width, present, filled * width, sums))
}

/// Each flag, `width` times.
fn widened(device: &Device, module: &Module, flags: &Array, width: usize) -> Result<Array> {
    let places = flags.len() * width;
    let present = Array::allocate(device, Type::Bool, places)?;
    let kernel =
        module.kernel(c"widen_flags", &[flags.device(device)?, width as u64, places as u64, present.device(device)?]);
    device.run(kernel.threads(places.div_ceil(16)).step("bitmap", places, "places")).map(|()| present)
}
