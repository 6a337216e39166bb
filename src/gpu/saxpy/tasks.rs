//! Vectors of a row-wise product that a warp accumulates: in a hash table if they have few entries, and else in windows
//! of a bitmap. `saxpy/task.cuh` describes the tasks.

use std::sync::Arc;

use super::filter::{DeviceFilter, Filter};
use super::{Job, Output, Run};
use crate::algebra::{Plus, Type};
use crate::device::{Buffer, Launch, Module, Prelude, PtrMut, Scratch, Source, Untyped, parameters, template};
use crate::gpu::common::{Arithmetic, ScanParam, ValuesParam, WARP};
use crate::{Result, burble};

pub(super) const TASK_BYTES: usize = 16;
/// The warps of a block.
const WARPS: usize = 2;
const THREADS: usize = WARPS * WARP;
/// The most blocks that any multiprocessor holds.
const MAX_RESIDENT_BLOCKS: usize = 32;
/// The words of `Progress` in `saxpy/output.cuh`, and the places of the two that the host reads.
const PROGRESS_WORDS: usize = 4;
const WINDOW_TASKS: usize = 0;
const MAX_TABLE_SLOTS: usize = 3;
/// The candidates of a top-k may take this many bytes however small the result is.
const FREE_CANDIDATE_BYTES: usize = 4 << 20;

parameters! {
    struct Candidates<'a> { capacity: usize, indices: PtrMut<'a, u32>, values: PtrMut<'a, Untyped> }

    /// `Accumulate` in `saxpy/output.cuh`.
    struct Accumulate<'a> {
        job: Job<'a>,
        left: ValuesParam<'a>,
        right: ValuesParam<'a>,
        tasks: PtrMut<'a, Untyped>,
        task_count: usize,
        window_tasks: PtrMut<'a, u32>,
        progress: PtrMut<'a, Untyped>,
        table_slots: usize,
        lengths: PtrMut<'a, u32>,
        places: ScanParam<'a>,
        indices: PtrMut<'a, u32>,
        values: PtrMut<'a, Untyped>,
        filter: Filter<'a>,
        candidates: Candidates<'a>,
    }

    struct CountInTables<'a> for count_in_tables { p: Accumulate<'a> }
    struct AddInTables<'a> for add_in_tables { p: Accumulate<'a> }
    struct CountInWindows<'a> for count_in_windows { p: Accumulate<'a> }
    struct AddInWindows<'a> for add_in_windows { p: Accumulate<'a> }
}

template!(static HASH = "saxpy/hash.cu", kernels: [CountInTables, AddInTables], constants: [WARPS]);
template!(static WINDOW = "saxpy/window.cu", kernels: [CountInWindows, AddInWindows], constants: [WARPS]);

/// The tasks of a product, on the device.
pub(super) struct Tasks {
    pub(super) list: Buffer,
    pub(super) count: usize,
}

/// Tasks whose entries have been counted.
pub(super) struct CountedTasks<'a> {
    tasks: &'a Tasks,
    progress: Scratch<u32>,
    window_tasks: Scratch<u32>,
    prelude: Prelude,
    /// It is loaded only if a task needs it.
    window_module: Option<Arc<Module>>,
    /// How many tasks are done in windows, and the largest table that any of the others needs.
    in_windows: usize,
    max_table_slots: usize,
}

/// The most slots in a hash table. A block's tables fit in 48 KB.
fn max_table_slots(ty: Type) -> usize {
    if ty.size() <= 8 { 512 } else { 256 }
}

/// The shared memory of a block's hash tables: keys, room to sort half as many, and values of `value_bytes`.
fn table_bytes(slots: usize, value_bytes: usize) -> usize {
    WARPS * slots * (6 + value_bytes)
}

fn prelude(offset: Type, arithmetic: &Arithmetic, filter: &DeviceFilter) -> Prelude {
    let add = &arithmetic.semiring.add;
    let adds_atomically = add.exact && add.function.is::<Plus>() && add.ty().size() == 4;
    let prelude = arithmetic
        .prelude(offset)
        .flag("AddsAtomically", adds_atomically)
        .unsigned("MAX_SLOTS", max_table_slots(add.ty()))
        .assert_size("Task", TASK_BYTES)
        .assert_size("Progress", 4 * PROGRESS_WORDS);
    filter.declare(prelude)
}

pub(super) fn sources(offset: Type, arithmetic: &Arithmetic, filter: &DeviceFilter) -> [Source; 3] {
    let prelude = prelude(offset, arithmetic, filter);
    [hash_source(&prelude, Stage::Add), WINDOW.with(prelude.clone()), hash_source(&prelude, Stage::Count)]
}

/// The two runs over the hash tables. They are slow to compile, so each has a module of its own.
#[derive(PartialEq)]
enum Stage {
    Count,
    Add,
}

fn hash_source(prelude: &Prelude, stage: Stage) -> Source {
    HASH.with(prelude.clone().flag("Counts", stage == Stage::Count))
}

/// A launch whose warps take tasks one after another, with no more blocks than there are tasks for.
fn over_tasks<'a>(launch: Launch<'a>, tasks: usize, max_blocks: usize, name: &'static str) -> Result<Launch<'a>> {
    let blocks = launch.blocks_at_once()?.min(tasks.div_ceil(WARPS)).min(max_blocks);
    Ok(launch.blocks(blocks).label(name, tasks, "tasks"))
}

impl Run<'_> {
    /// Adds the entries of each task to the length of its vector. It gives `None` if there are no tasks.
    pub(super) fn count_tasks<'a>(
        &self,
        tasks: &'a Tasks,
        lengths: PtrMut<'_, u32>,
    ) -> Result<Option<CountedTasks<'a>>> {
        if tasks.count == 0 {
            return Ok(None);
        }
        let device = self.device;
        let ty = self.arithmetic.semiring.ty();
        let prelude = prelude(self.offset, &self.arithmetic, self.filter);
        let mut counted = CountedTasks {
            tasks,
            progress: device.zeroed_scratch(PROGRESS_WORDS)?,
            window_tasks: device.scratch(tasks.count)?,
            prelude: prelude.clone(),
            window_module: None,
            in_windows: 0,
            max_table_slots: max_table_slots(ty),
        };

        // Only a select needs the sums in order to count.
        let value_bytes = if self.filter.selects() { ty.size() } else { 0 };
        let module = device.module(hash_source(&prelude, Stage::Count))?;
        let launch = module.launch(CountInTables { p: Accumulate { lengths, ..self.param(&counted)? } });
        let launch = launch.block_shape(THREADS, table_bytes(counted.max_table_slots, value_bytes));
        device.run(over_tasks(launch, tasks.count, usize::MAX, "saxpy: count in hash tables")?)?;
        let progress = counted.progress.read(device, 0..PROGRESS_WORDS)?;
        counted.in_windows = progress[WINDOW_TASKS] as usize;
        counted.max_table_slots = progress[MAX_TABLE_SLOTS] as usize;

        if counted.in_windows > 0 {
            let module = device.module(WINDOW.with(prelude))?;
            let launch = module.launch(CountInWindows { p: Accumulate { lengths, ..self.param(&counted)? } });
            let launch = launch.block_shape(THREADS, 0);
            device.run(over_tasks(launch, counted.in_windows, usize::MAX, "saxpy: count in windows")?)?;
            counted.window_module = Some(module);
        }
        burble::say!(
            "tasks in windows",
            counted.in_windows,
            "tasks in hash tables: {}; in windows: {}",
            tasks.count - counted.in_windows,
            counted.in_windows
        );
        Ok(Some(counted))
    }

    /// Writes the entries of each task, to a result of `nnz` entries.
    pub(super) fn sum_tasks(&self, counted: &CountedTasks<'_>, output: Output<'_>, nnz: usize) -> Result<()> {
        let device = self.device;
        let value_bytes = if self.arithmetic.iso.is_some() { 0 } else { self.arithmetic.semiring.ty().size() };
        let mut p =
            Accumulate { places: output.places, indices: output.indices, values: output.sums, ..self.param(counted)? };

        // Each warp has its own candidates for a top-k. If those would outweigh the result, fewer warps run.
        let best_count = self.filter.best_count(self.job.width);
        let capacity = if self.filter.top().is_some() && best_count <= nnz { 2 * best_count + 2 * WARP } else { 0 };
        let room = (FREE_CANDIDATE_BYTES / (4 + value_bytes)).max(nnz);
        let most_at_once = MAX_RESIDENT_BLOCKS * device.info().multiprocessors as usize;
        let blocks = counted.tasks.count.div_ceil(WARPS).min(most_at_once);
        let max_blocks = blocks.min(room / (WARPS * capacity).max(1)).max(1);
        let candidate_indices = device.scratch(max_blocks * WARPS * capacity)?;
        let candidate_values = device.allocate(max_blocks * WARPS * capacity, value_bytes)?;
        p.candidates =
            Candidates { capacity, indices: candidate_indices.ptr_mut(), values: candidate_values.ptr_mut() };

        if let Some(module) = &counted.window_module {
            let launch = module.launch(AddInWindows { p }).block_shape(THREADS, 0);
            device.run(over_tasks(launch, counted.in_windows, max_blocks, "saxpy: add in windows")?)?;
        }
        if counted.in_windows < counted.tasks.count {
            let module = device.module(hash_source(&counted.prelude, Stage::Add))?;
            let launch = module.launch(AddInTables { p });
            let launch = launch.block_shape(THREADS, table_bytes(counted.max_table_slots, value_bytes));
            device.run(over_tasks(launch, counted.tasks.count, max_blocks, "saxpy: add in hash tables")?)?;
        }
        Ok(())
    }

    /// What both runs are given.
    fn param<'a>(&'a self, counted: &'a CountedTasks<'_>) -> Result<Accumulate<'a>> {
        Ok(Accumulate {
            job: self.job,
            left: self.left,
            right: self.right,
            tasks: counted.tasks.list.ptr_mut(),
            task_count: counted.tasks.count,
            window_tasks: counted.window_tasks.ptr_mut(),
            progress: counted.progress.ptr_mut().cast(),
            table_slots: counted.max_table_slots,
            lengths: PtrMut::NULL,
            places: Output::NONE.places,
            indices: PtrMut::NULL,
            values: PtrMut::NULL,
            filter: self.filter.param(self.device, self.job.width)?,
            candidates: Candidates { capacity: 0, indices: PtrMut::NULL, values: PtrMut::NULL },
        })
    }
}
