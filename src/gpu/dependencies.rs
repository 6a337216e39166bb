//! Brandes' dependencies, by a resident kernel that takes a batch of sources through all their levels.

use bytemuck::{Pod, Zeroable};

use super::common::{
    MAX_WARP_ROW, Pointers, ROW_READS, RowsParam, STEP_WORDS_BYTES, WARP, hub_list, offset_prelude, step_words,
    widest_offset, with_offsets,
};
use crate::algebra::Type;
use crate::device::{Buffer, Device, Flag, Ptr, PtrMut, RESIDENT_BLOCK, Scratch, Untyped, parameters, template};
use crate::kernel::{Dependencies, SCALE_BITS};
use crate::storage::{Array, Pattern};
use crate::{Result, burble};

const SCALED_BYTES: usize = 16;
/// A slot's level, value, dependency and place in the list.
const SLOT_BYTES: usize = size_of::<u32>() + SCALED_BYTES + size_of::<f64>() + size_of::<u32>();
/// A batch has enough searches for a level to read this many entries, which keeps the GPU busy.
const BUSY_LEVEL_ENTRIES: usize = 1 << 21;
/// The levels of this many slots stay in L2, so a batch loses nothing by having as many.
const CACHED_SLOTS: usize = 1 << 22;
/// A batch of several searches has at most this many slots.
const MAX_SLOTS: usize = 1 << 27;

parameters! {
    #[derive(Pod, Zeroable)]
    struct Progress { level: u64, depth: u64, listed: u64, turn: u64 }

    struct Searches<'a> {
        count: usize,
        vertices: usize,
        levels: PtrMut<'a, u32>,
        values: PtrMut<'a, Untyped>,
        dependencies: PtrMut<'a, f64>,
        is_reached: PtrMut<'a, bool>,
    }

    struct Job<'a> {
        outgoing: RowsParam<'a>,
        incoming: RowsParam<'a>,
        is_symmetric: Flag,
        sources: Ptr<'a, u32>,
        searches: Searches<'a>,
        listed: PtrMut<'a, u32>,
        level_ends: PtrMut<'a, u32>,
        words: PtrMut<'a, Untyped>,
        progress: PtrMut<'a, Progress>,
    }

    struct SearchAndReturn<'a> for search_and_return { job: Job<'a> }

    struct AddDependencies<'a> for add_dependencies { searches: Searches<'a>, totals: PtrMut<'a, f64> }
}

template! {
    static BRANDES = "dependencies/brandes.cu",
    kernels: [SearchAndReturn, AddDependencies],
    constants: [MAX_WARP_ROW, RESIDENT_BLOCK, ROW_READS, SCALED_BYTES, SCALE_BITS, STEP_WORDS_BYTES],
}

/// The memory of a batch.
struct Workspace {
    max_searches: usize,
    levels: Scratch<u32>,
    values: Buffer,
    dependencies: Scratch<f64>,
    is_reached: Buffer,
    listed: Scratch<u32>,
    hubs: Scratch<u32>,
}

impl Workspace {
    fn new(device: &Device, graph: &Pattern, max_searches: usize) -> Result<Self> {
        let slots = max_searches * graph.vectors();
        Ok(Self {
            max_searches,
            levels: device.zeroed_scratch(slots)?,
            values: device.allocate(slots, SCALED_BYTES)?,
            dependencies: device.scratch(slots)?,
            is_reached: device.allocate_zeroed(max_searches * graph.vectors().div_ceil(WARP), size_of::<bool>())?,
            listed: device.scratch(slots)?,
            hubs: hub_list(device, graph, max_searches)?,
        })
    }

    fn searches(&self, count: usize, vertices: usize) -> Searches<'_> {
        Searches {
            count,
            vertices,
            levels: self.levels.ptr_mut(),
            values: self.values.ptr_mut(),
            dependencies: self.dependencies.ptr_mut(),
            is_reached: self.is_reached.ptr_mut(),
        }
    }
}

pub(super) fn dependencies(device: &Device, job: &Dependencies<'_>) -> Result<Array> {
    let offset = widest_offset(&[job.outgoing.offsets.ty(), job.incoming.offsets.ty()]);
    let module = device.module(BRANDES.with(offset_prelude(offset)))?;
    let outgoing = with_offsets(device, job.outgoing, offset)?;
    let incoming = with_offsets(device, job.incoming, offset)?;
    let vertices = outgoing.vectors();
    let source_array = Array::from(job.sources.to_vec());
    let sources: Ptr<'_, u32> = device.input(&source_array)?;
    let totals = Array::allocate_zeroed(device, Type::F64, vertices)?;
    let level_ends = device.scratch(vertices + 1)?;
    let words = step_words(device)?;
    let progress = device.zeroed_scratch::<Progress>(1)?;
    // The graph is uploaded first, so that the batch is sized to the memory which that leaves.
    for array in [&outgoing.offsets, &outgoing.indices, &incoming.offsets, &incoming.indices] {
        array.on_device(device)?;
    }

    let batch_len = |level_entries| batch_len(device, vertices, level_entries).min(job.sources.len());
    let mut workspace = Workspace::new(device, &outgoing, batch_len(job.guess_level_entries()))?;
    burble::say!("  {} sources, {} at a time", job.sources.len(), workspace.max_searches);
    let mut done = 0;
    while done < job.sources.len() {
        let searches = workspace.searches(workspace.max_searches.min(job.sources.len() - done), vertices);
        let parameters = Job {
            outgoing: RowsParam::new(device, &outgoing, &workspace.hubs)?,
            incoming: RowsParam::new(device, &incoming, &workspace.hubs)?,
            is_symmetric: job.outgoing.is(job.incoming).into(),
            sources: sources.add(done),
            searches,
            listed: workspace.listed.ptr_mut(),
            level_ends: level_ends.ptr_mut(),
            words: words.ptr_mut(),
            progress: progress.ptr_mut(),
        };
        let depth = loop {
            let launch = module.launch(SearchAndReturn { job: parameters }).resident();
            device.run(launch.label("search and return", searches.count, "sources"))?;
            let progress = progress.read_first(device)?;
            if progress.level == 0 {
                break progress.depth as usize;
            }
        };
        let launch = module.launch(AddDependencies { searches, totals: device.output(&totals)? }).threads(vertices);
        device.run(launch.label("add dependencies", vertices, "vertices"))?;
        done += searches.count;
        (job.progress)(done);

        let suited = batch_len(outgoing.nnz() / depth).min(job.sources.len() - done);
        if suited >= 2 * workspace.max_searches {
            workspace = Workspace::new(device, &outgoing, suited)?;
        }
    }
    Ok(totals)
}

/// How many searches should run in step, if a level of one reads about `level_entries`.
fn batch_len(device: &Device, vertices: usize, level_entries: usize) -> usize {
    if let Ok(k) = std::env::var("MM_SIDE") {
        return k.parse().unwrap();
    }
    let wanted = (BUSY_LEVEL_ENTRIES / level_entries.max(1)).max(CACHED_SLOTS / vertices);
    let max_slots = MAX_SLOTS.min(device.room() / 2 / SLOT_BYTES);
    wanted.min(max_slots / vertices).max(1)
}
