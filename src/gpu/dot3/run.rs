//! One run of the pipeline: its workspace, and the launches of its three phases.

use super::bucket::{Bucket, tune};
use super::status::Status;
use super::variant::Variant;
use crate::algebra::{Element, to_word};
use crate::device::{Buffer, Device, Launch, Module};
use crate::gpu::map::cast;
use crate::gpu::pattern::{Anchored, Positions, word_blocks};
use crate::matrix::{Array, Dot3, Operand};
use crate::{Result, burble};

/// Below this mean length of two vectors together, few entries reach the buckets, and clearing a tally for every
/// vector would cost more than the product. The tallies are then made only if they turn out to be needed.
const EARLY_TALLY_LENGTH: usize = 28;
/// Threads in a block of `count_items` and `place_items`.
const PLAN_BLOCK: usize = 1024;
/// `sizeof(Item)`.
const ITEM_BYTES: usize = 16;
/// Indices in a slice of a split dot product, and the most slices in all.
const SLICE_LENGTH: usize = 2048;
const MOST_SLICES: usize = 1 << 20;

pub(super) struct Run<'a, T> {
    device: &'a Device,
    variant: Variant<T>,
    entries: usize,
    groups: usize,
    mask: Anchored,
    /// Two of `Operand` in `dot3.cuh`, and the offsets that were widened for them.
    operands: Vec<u64>,
    _offsets: Vec<Array>,
    /// The status, then a word of `waiting` bits for every 32 entries, then as many of `mirrored` bits if needed.
    scratch: Buffer,
    mirrors: bool,
    early_tally: bool,
    sums: Option<Array>,
    alive: Buffer,
}

impl<'a, T: Element> Run<'a, T> {
    pub(super) fn start(positions: &Positions<'a>, job: &Dot3<T>, variant: Variant<T>) -> Result<Self> {
        let (device, entries, words) = (positions.device, job.mask.entries(), job.mask.entries().div_ceil(32));
        let (mut operands, mut widened) = (Vec::with_capacity(14), Vec::new());
        let address = |array: Option<&Array>| array.map_or(Ok(0), |array| array.device(device));
        for Operand { core, picks } in [&job.near, &job.far] {
            let offsets = core.pattern().map(|pattern| cast(device, &pattern.offsets, variant.offset)).transpose()?;
            let indices = core.pattern().map(|pattern| &pattern.indices);
            for array in [offsets.as_ref(), indices, core.present(), core.values.each()] {
                operands.push(address(array)?);
            }
            operands.extend([core.values.iso::<T>().map_or(0, to_word), address(picks.as_ref())?, core.width as u64]);
            widened.extend(offsets);
        }
        let mirrors = !variant.fused && variant.dense == [false; 2] && job.is_symmetric() && tune("MIRROR", 1) == 1;
        let groups = 1 + job.mask.vectors() + job.mask_width;
        let sums = variant
            .stored()
            .map(|ty| device.allocate(entries, ty.size()).map(|sums| Array::from_device(sums, ty, entries)));
        Ok(Self {
            device,
            variant,
            entries,
            groups,
            mask: positions.anchor(&job.mask)?,
            operands,
            _offsets: widened,
            scratch: device.allocate_zeroed(size_of::<Status>() / 4 + words * (1 + usize::from(mirrors)), 4)?,
            mirrors,
            early_tally: variant.dense != [true; 2] && job.mean_lengths() >= tune("EARLY_TALLY", EARLY_TALLY_LENGTH)
                || groups < 2 * entries / 5,
            sums: sums.transpose()?,
            alive: device.allocate(if variant.fused { 0 } else { words }, 4)?,
        })
    }

    /// Queues every phase. Returns the status if it was read and no kernel has been queued since.
    pub(super) fn compute(&self) -> Result<Option<Status>> {
        let (device, entries, variant) = (self.device, self.entries, &self.variant);
        let phase1 = device.module(variant.phase1())?;
        if variant.dense == [true; 2] {
            let kernel = phase1.kernel(c"dense_dots", &self.job(None, &[])?);
            return device
                .run(kernel.blocks(word_blocks(entries)).step("dense-dense", entries, "entries"))
                .map(|()| None);
        }
        let new_tallies = || device.allocate_zeroed(self.groups, 8);
        let tallies = self.early_tally.then(new_tallies).transpose()?;
        let name = if variant.dense == [false; 2] { "phase1, thread merge" } else { "phase1, short sparse-dense" };
        let kernel = phase1.kernel(c"phase1", &self.job(tallies.as_ref(), &[])?);
        device.run(kernel.blocks(word_blocks(entries)).step(name, entries, "entries"))?;
        let status = self.status()?;
        if status.any_waiting == 0 {
            return Ok(Some(status));
        }

        let phase2 = device.module(variant.phase2())?;
        let tallies = tallies.map_or_else(new_tallies, Ok)?;
        let over_words = |entry, name, more: &[u64]| {
            let kernel = phase2.kernel(entry, &self.job(Some(&tallies), more)?);
            device.run(kernel.blocks(word_blocks(entries)).step(name, entries, "entries"))
        };
        let over_groups = |entry, name, more: &[u64]| {
            let kernel = phase2.kernel(entry, &self.job(Some(&tallies), &[&[self.groups as u64], more].concat())?);
            device.run(kernel.block_shape(PLAN_BLOCK, 0).blocks(self.groups.div_ceil(PLAN_BLOCK)).step(
                name,
                self.groups,
                "groups",
            ))
        };
        if !self.early_tally {
            over_words(c"tally_tasks", "phase2 tally", &[])?;
        }
        over_groups(c"count_items", "phase2 plan", &[])?;
        let status = self.status()?;
        let items = device.allocate(status.items.iter().sum::<u64>() as usize, ITEM_BYTES)?;
        let tasks = device.allocate(status.tasks.iter().sum::<u64>() as usize, variant.task_bytes())?;
        over_groups(c"place_items", "phase2 place", &[items.address()])?;
        over_words(c"gather_tasks", "phase2 gather", &[tasks.address()])?;
        self.phase3(&status, &items, &tasks)?;
        if self.mirrors {
            over_words(c"copy_mirrored", "mirror", &[])?;
        }
        Ok(None)
    }

    fn phase3(&self, status: &Status, items: &Buffer, tasks: &Buffer) -> Result<()> {
        let buckets: Vec<Bucket> =
            Bucket::ALL.into_iter().filter(|&bucket| status.items[bucket as usize] > 0).collect();
        let modules = self.device.modules(buckets.iter().map(|&bucket| self.variant.phase3(bucket)).collect())?;
        let (mut first_item, mut launches) = (items.address(), Vec::new());
        for (&bucket, module) in buckets.iter().zip(&modules) {
            let (item_count, task_count) =
                (status.items[bucket as usize] as usize, status.tasks[bucket as usize] as usize);
            if bucket == Bucket::Split {
                self.split(module, [first_item, tasks.address()], item_count, status.longest_split as usize)?;
                continue;
            }
            burble::say!("  {}: {item_count} items", bucket.name());
            let shape = self.variant.shape(bucket);
            let teams = shape.block / shape.team;
            let kernel = module.kernel(c"phase3", &self.job(None, &[first_item, item_count as u64, tasks.address()])?);
            let launch: Launch<'_> =
                kernel.block_shape(shape.block, teams * shape.table_bytes).blocks(item_count.div_ceil(teams));
            launches.push(launch.step(bucket.name(), task_count, "entries"));
            first_item += (item_count * ITEM_BYTES) as u64;
        }
        self.device.run_together(launches)
    }

    fn split(&self, module: &Module, [items, tasks]: [u64; 2], count: usize, longest: usize) -> Result<()> {
        let slices = longest.div_ceil(SLICE_LENGTH).min(MOST_SLICES / count).max(1);
        let partials = self.device.allocate(count * slices, 16)?;
        let parameters = self.job(None, &[items, tasks, slices as u64, partials.address()])?;
        let kernel = module.kernel(c"dot_slices", &parameters).blocks(count * slices);
        self.device.run(kernel.step(Bucket::Split.name(), count, "entries"))?;
        let kernel = module.kernel(c"fold_slices", &[&parameters[..], &[count as u64]].concat()).threads(32 * count);
        self.device.run(kernel.step("fold slices", count * slices, "slices"))
    }

    /// `Job` in `dot3.cuh`, followed by `more`.
    fn job(&self, tallies: Option<&Buffer>, more: &[u64]) -> Result<Vec<u64>> {
        let (status, bit_bytes) = (self.scratch.address(), 4 * self.entries.div_ceil(32) as u64);
        let waiting = status + size_of::<Status>() as u64;
        let sums = self.sums.as_ref().map_or(Ok(0), |sums| sums.device(self.device))?;
        let mirrored = if self.mirrors { waiting + bit_bytes } else { 0 };
        // One warp must not hold up the whole job, so the smaller the mask, the sooner a dot product is split.
        let split_length = (self.entries / 16).clamp(SLICE_LENGTH, 1 << 17) as u64;
        let workspace =
            [status, sums, self.alive.address(), waiting, mirrored, tallies.map_or(0, Buffer::address), split_length];
        Ok([&self.mask.parameter[..], &self.operands, &workspace, more].concat())
    }

    pub(super) fn status(&self) -> Result<Status> {
        Status::read(&self.scratch)
    }

    /// Frees the workspace, and returns what was stored for each entry with the bits that say which count.
    pub(super) fn into_results(self) -> (Option<Array>, Buffer) {
        (self.sums, self.alive)
    }
}
