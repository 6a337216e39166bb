//! One run of the pipeline: its workspace, and the launches of its three phases.

use super::bucket::Bucket;
use super::status::Status;
use super::variant::{Ewise, Output, Variant};
use crate::device::{Buffer, Device, Launch, Module};
use crate::gpu::map::cast;
use crate::gpu::pattern::{Anchored, bit_words, tile_blocks};
use crate::kernel::{Dots, Operand};
use crate::storage::Array;
use crate::{Result, burble};

/// Threads in a block of `count_items` and `place_items`.
const PLAN_BLOCK: usize = 1024;
/// `sizeof(Item)`.
const ITEM_BYTES: usize = 16;
/// Indices in a slice of a split dot product, and the most slices in all.
const SLICE_LENGTH: usize = 2048;
const MOST_SLICES: usize = 1 << 20;

/// The tasks that phase2 gathered. They hold positions and no address, so they serve any operands of these patterns.
pub(super) struct Buckets {
    status: Status,
    items: Buffer,
    tasks: Buffer,
}

pub(super) struct Run<'a> {
    device: &'a Device,
    pub(super) variant: Variant,
    entries: usize,
    groups: usize,
    /// `Job` in `dot3.cuh`, up to its last field.
    job: Vec<u64>,
    /// The operands' offsets, which may have been widened.
    _offsets: Vec<Array>,
    /// The status, the `waiting` bits, the `alive` bits, and the tallies if phase1 makes them. One call clears all.
    scratch: Buffer,
    tallies: Option<u64>,
    pub(super) sums: Option<Array>,
    pub(super) alive: u64,
    pub(super) buckets: Option<Buckets>,
}

impl<'a> Run<'a> {
    /// `iso` has the bits of each operand's value, if it has only one.
    pub(super) fn start(
        device: &'a Device,
        dots: &Dots,
        mask: &Anchored,
        iso: [u64; 2],
        variant: &Variant,
    ) -> Result<Self> {
        let (entries, mut job, mut widened) = (dots.mask.nnz(), mask.parameter.to_vec(), Vec::new());
        for (Operand { core, vector_map }, iso) in [&dots.a, &dots.b].into_iter().zip(iso) {
            let offsets = core.pattern().map(|pattern| cast(device, &pattern.offsets, variant.offset)).transpose()?;
            let indices = core.pattern().map(|pattern| &pattern.indices);
            for array in [offsets.as_ref(), indices, core.present(), core.values.each()] {
                job.push(Array::address(array, device)?);
            }
            job.extend([iso, Array::address(vector_map.as_ref(), device)?, core.width as u64]);
            widened.extend(offsets);
        }

        let far_groups = 1 + if variant.interchangeable { 0 } else { dots.mask.vectors() };
        let (groups, bit_bytes) = (far_groups + dots.mask_width, (4 * bit_words(entries)).next_multiple_of(16));
        let tally_bytes = if variant.visit == Ewise::Sorted { 8 * groups } else { 0 };
        let bit_arrays = if variant.output == Output::Fused { 1 } else { 2 };
        let scratch = device.allocate_zeroed(size_of::<Status>() + bit_arrays * bit_bytes + tally_bytes, 1)?;
        let [waiting, alive, tallies] =
            [0, 1, bit_arrays].map(|k| scratch.address() + (size_of::<Status>() + k * bit_bytes) as u64);
        let (tallies, sums) = (
            (tally_bytes > 0).then_some(tallies),
            variant.stored().map(|ty| Array::allocate(device, ty, entries)).transpose()?,
        );
        // One warp must not hold up the whole job, so the smaller the mask, the sooner a dot product is split.
        let split_length = (entries / 16).clamp(SLICE_LENGTH, 1 << 17) as u64;
        job.extend([
            variant.may_cut.into(),
            split_length,
            far_groups as u64,
            scratch.address(),
            Array::address(sums.as_ref(), device)?,
            alive,
            waiting,
        ]);
        Ok(Self {
            device,
            variant: variant.clone(),
            entries,
            groups,
            job,
            _offsets: widened,
            scratch,
            tallies,
            sums,
            alive,
            buckets: None,
        })
    }

    /// Queues every phase. `phase1` is the module of that name. Returns the status if no kernel was queued
    /// after it was read: when nothing is left to the buckets, or the run must start again.
    pub(super) fn compute(&mut self, phase1: &Module) -> Result<Option<Status>> {
        self.phase1(phase1, self.tallies)?;
        if self.variant.dense == [true; 2] {
            return Ok(None);
        }
        let status = self.status()?;
        if status.any_waiting == 0 || status.not_triangular != 0 {
            return Ok(Some(status));
        }
        let buckets = self.phase2()?;
        self.phase3(&buckets)?;
        self.buckets = Some(buckets);
        Ok(None)
    }

    /// Queues only the phases that see values, given what an earlier run left in `buckets`.
    pub(super) fn repeat(&self, buckets: Option<&Buckets>) -> Result<()> {
        self.phase1(&*self.device.module(self.variant.phase1())?, None)?;
        buckets.map_or(Ok(()), |buckets| self.phase3(buckets))
    }

    fn phase1(&self, module: &Module, tallies: Option<u64>) -> Result<()> {
        let (entry, name) = match self.variant.dense {
            [true, true] => (c"dense_dots", "dense-dense"),
            [false, false] => (c"phase1", "phase1, thread merge"),
            _ => (c"phase1", "phase1, short sparse-dense"),
        };
        let kernel = module.kernel(entry, &self.job(tallies, &[])).blocks(tile_blocks(self.entries));
        self.device.run(kernel.step(name, self.entries, "entries"))
    }

    fn phase2(&self) -> Result<Buckets> {
        let (device, entries, variant) = (self.device, self.entries, &self.variant);
        let phase2 = device.module(variant.phase2())?;
        let late_tallies = self.tallies.is_none().then(|| device.allocate_zeroed(self.groups, 8)).transpose()?;
        let tallies = self.tallies.or(late_tallies.as_ref().map(Buffer::address));
        let over_entries = |entry, name, more: &[u64]| {
            let kernel = phase2.kernel(entry, &self.job(tallies, more));
            device.run(kernel.blocks(tile_blocks(entries)).step(name, entries, "entries"))
        };
        let over_groups = |entry, name, more: &[u64]| {
            let kernel = phase2.kernel(entry, &self.job(tallies, &[&[self.groups as u64], more].concat()));
            device.run(kernel.block_shape(PLAN_BLOCK, 0).blocks(self.groups.div_ceil(PLAN_BLOCK)).step(
                name,
                self.groups,
                "groups",
            ))
        };
        if late_tallies.is_some() {
            over_entries(c"tally_tasks", "phase2 tally", &[])?;
        }
        over_groups(c"count_items", "phase2 plan", &[])?;
        let status = self.status()?;
        let items = device.allocate(status.items.iter().sum::<u64>() as usize, ITEM_BYTES)?;
        let tasks = device.allocate(status.tasks.iter().sum::<u64>() as usize, variant.task_bytes())?;
        over_groups(c"place_items", "phase2 place", &[items.address()])?;
        over_entries(c"gather_tasks", "phase2 gather", &[tasks.address()])?;
        Ok(Buckets { status, items, tasks })
    }

    fn phase3(&self, Buckets { status, items, tasks }: &Buckets) -> Result<()> {
        let buckets: Vec<Bucket> =
            Bucket::ALL.into_iter().filter(|&bucket| status.items[bucket as usize] > 0).collect();
        let modules = self.device.modules(buckets.iter().map(|&bucket| self.variant.phase3(bucket)).collect())?;
        let (mut first_item, mut launches) = (self.device.address(items)?, Vec::new());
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
            let kernel = module.kernel(c"phase3", &self.job(None, &[first_item, item_count as u64, tasks.address()]));
            let launch: Launch<'_> =
                kernel.block_shape(shape.block, teams * shape.table_bytes).blocks(item_count.div_ceil(teams));
            launches.push(launch.step(bucket.name(), task_count, "entries"));
            first_item += (item_count * ITEM_BYTES) as u64;
        }
        self.device.run_together(launches)
    }

    fn split(&self, module: &Module, [items, tasks]: [u64; 2], count: usize, longest: usize) -> Result<()> {
        let slices = longest.div_ceil(SLICE_LENGTH).min(MOST_SLICES / count).max(1);
        let partials = self.device.allocate(count * slices, self.variant.partial_bytes())?;
        let parameters = self.job(None, &[items, tasks, slices as u64, partials.address()]);
        let kernel = module.kernel(c"dot_slices", &parameters).blocks(count * slices);
        self.device.run(kernel.step(Bucket::Split.name(), count, "entries"))?;
        let kernel = module.kernel(c"fold_slices", &[&parameters[..], &[count as u64]].concat()).threads(32 * count);
        self.device.run(kernel.step("fold slices", count * slices, "slices"))
    }

    /// A `Job`, followed by `more`.
    fn job(&self, tallies: Option<u64>, more: &[u64]) -> Vec<u64> {
        [&self.job[..], &[tallies.unwrap_or(0)], more].concat()
    }

    pub(super) fn status(&self) -> Result<Status> {
        Status::read(self.device, &self.scratch)
    }
}
