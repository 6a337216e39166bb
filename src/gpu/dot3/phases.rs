//! The launches of the three phases of a masked product.

use super::bucket::Bucket;
use super::choice::FirstPhase;
use super::parameters::{
    AddSlices, CountItems, DenseDots, DotSlices, GatherTasks, ITEM_BYTES, Job, PLAN_BLOCK, Phase1, Phase3, PlaceItems,
    Status, TallyTasks,
};
use super::workspace::Workspace;
use crate::device::{Buffer, Module, Ptr, PtrMut, Untyped};
use crate::gpu::common::{PatternKernels, Scan, ScanParam, WARP, tile_blocks};
use crate::{Result, burble};

/// The indices in a slice of a split dot product, and the most slices in all.
const SLICE_LENGTH: usize = 2048;
const MAX_SLICES: usize = 1 << 20;

/// The tasks that phase2 gathered. They hold positions and no address, so they serve any operands of these patterns.
pub(super) struct Buckets {
    /// It has the size of each bucket.
    status: Status,
    /// The items, bucket after bucket.
    items: Buffer,
    tasks: Buffer,
}

/// How far [`Workspace::run_phases`] went.
pub(super) enum Progress {
    /// phase1 is queued, and no other phase is needed.
    Queued,
    /// phase1 has ended with this status. It left nothing to the buckets, or it found that the run must start again.
    Stopped(Box<Status>),
    /// All three phases are queued.
    Bucketed(Box<Buckets>),
}

impl Workspace<'_> {
    /// Queues phase1, whose module is given, and the later phases if they are needed.
    pub(super) fn run_phases(&self, phase1: &Module) -> Result<Progress> {
        let job = self.job()?;
        self.phase1(phase1, Job { tallies: self.phase1_tallies().unwrap_or(PtrMut::NULL), ..job })?;
        if matches!(self.variant.first_phase, FirstPhase::BothDense(_)) {
            return Ok(Progress::Queued);
        }
        let status = self.status()?;
        if status.any_waiting == 0 || status.not_triangular != 0 {
            return Ok(Progress::Stopped(Box::new(status)));
        }
        let buckets = self.phase2(job)?;
        self.phase3(job, &buckets)?;
        Ok(Progress::Bucketed(Box::new(buckets)))
    }

    /// Queues only the phases that see values, given the buckets of an earlier run. The host waits for nothing.
    pub(super) fn run_again(&self, buckets: Option<&Buckets>) -> Result<()> {
        let job = self.job()?;
        let module = self.device.module(self.variant.phase1())?;
        self.phase1(&module, job)?;
        match buckets {
            Some(buckets) => self.phase3(job, buckets),
            None => Ok(()),
        }
    }

    fn phase1(&self, module: &Module, job: Job<'_>) -> Result<()> {
        let nnz = self.dots.mask.nnz();
        let (launch, name) = match self.variant.first_phase {
            FirstPhase::BothDense(_) => (module.launch(DenseDots { job }), "dense-dense"),
            FirstPhase::Direct | FirstPhase::Screened | FirstPhase::Sorted => {
                (module.launch(Phase1 { job }), "phase1, thread merge")
            }
            FirstPhase::Tabled => (module.launch(Phase1 { job }), "phase1, warp table"),
            FirstPhase::DenseA | FirstPhase::DenseB => (module.launch(Phase1 { job }), "phase1, short sparse-dense"),
        };
        self.device.run(launch.blocks(tile_blocks(nnz)).label(name, nnz, "entries"))
    }

    fn phase2(&self, job: Job<'_>) -> Result<Buckets> {
        let device = self.device;
        let nnz = self.dots.mask.nnz();
        let groups = self.groups();
        let module = device.module(self.variant.phase2())?;

        let late_tallies;
        let job = match self.phase1_tallies() {
            Some(tallies) => Job { tallies, ..job },
            None => {
                late_tallies = device.zeroed_scratch(groups)?;
                let job = Job { tallies: late_tallies.ptr_mut(), ..job };
                let launch = module.launch(TallyTasks { job }).blocks(tile_blocks(nnz));
                device.run(launch.label("phase2 tally", nnz, "entries"))?;
                job
            }
        };
        let launch = module.launch(CountItems { job, groups }).block_shape(PLAN_BLOCK, 0);
        device.run(launch.threads(groups).label("phase2 plan", groups, "groups"))?;
        let mut ranks = None;
        if let Some(bits) = self.waiting_for_a() {
            let kernels = PatternKernels::new(device, self.variant.offset)?;
            ranks = Some(kernels.scan_bits(bits, nnz.div_ceil(WARP))?);
        }

        let status = self.status()?;
        let items = device.allocate(status.items.iter().sum(), ITEM_BYTES)?;
        let tasks = device.allocate(status.tasks.iter().sum(), self.variant.task_bytes())?;
        let launch = module.launch(PlaceItems { job, groups, items: items.ptr_mut() }).block_shape(PLAN_BLOCK, 0);
        device.run(launch.threads(groups).label("phase2 place", groups, "groups"))?;
        let ranks = ranks.as_ref().map_or(ScanParam::NULL, Scan::param);
        let launch = module.launch(GatherTasks { job, ranks, tasks: tasks.ptr_mut() });
        device.run(launch.blocks(tile_blocks(nnz)).label("phase2 gather", nnz, "entries"))?;
        Ok(Buckets { status, items, tasks })
    }

    /// Runs a kernel for each bucket that has items, side by side.
    fn phase3(&self, job: Job<'_>, buckets: &Buckets) -> Result<()> {
        let device = self.device;
        let status = &buckets.status;
        let filled: Vec<Bucket> = Bucket::ALL.into_iter().filter(|&bucket| status.items_of(bucket) > 0).collect();
        let modules = device.modules(filled.iter().map(|&bucket| self.variant.phase3(bucket)).collect())?;
        let all_tasks = device.pointer(&buckets.tasks)?;
        let mut items = device.pointer(&buckets.items)?;
        let mut launches = Vec::new();
        for (&bucket, module) in filled.iter().zip(&modules) {
            let item_count = status.items_of(bucket);
            if bucket == Bucket::Split {
                self.split(module, job, items, all_tasks, status)?;
            } else {
                burble::say!("bucket", bucket.name(), "{}: {item_count} work items", bucket.name());
                let shape = self.variant.shape(bucket);
                let teams = shape.block_threads / shape.team_threads;
                let launch = module
                    .launch(Phase3 { job, items, item_count, all_tasks })
                    .block_shape(shape.block_threads, teams * shape.table_bytes)
                    .blocks(item_count.div_ceil(teams));
                launches.push(launch.label(bucket.name(), status.tasks[bucket as usize], "entries"));
            }
            items = items.byte_add(item_count * ITEM_BYTES);
        }
        device.run_together(launches)
    }

    /// Computes the dot products of the split bucket, whose items begin at `items`.
    fn split(
        &self,
        module: &Module,
        job: Job<'_>,
        items: Ptr<'_, Untyped>,
        tasks: Ptr<'_, Untyped>,
        status: &Status,
    ) -> Result<()> {
        let device = self.device;
        let item_count = status.items_of(Bucket::Split);
        let slices = status.longest_split.div_ceil(SLICE_LENGTH).min(MAX_SLICES / item_count).max(1);
        let partials = device.allocate(item_count * slices, self.variant.partial_bytes())?;
        let launch = module.launch(DotSlices { job, items, tasks, slices, partials: partials.ptr_mut() });
        device.run(launch.blocks(item_count * slices).label(Bucket::Split.name(), item_count, "entries"))?;
        let launch = module.launch(AddSlices { job, items, tasks, slices, partials: partials.ptr(), item_count });
        device.run(launch.threads(WARP * item_count).label("add slices", item_count * slices, "slices"))
    }
}
