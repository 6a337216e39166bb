//! Runs batches of independent searches, which only wait at the same barriers. It works on any graph.

use super::{Batch, Lists, Run};
use crate::algebra::Type;
use crate::device::{Buffer, PtrMut, RESIDENT_BLOCK, Scratch, Source, Untyped, parameters, template};
use crate::gpu::common::{MAX_WARP_ROW, Pointers, ROW_READS, STEP_WORDS_BYTES, WARP, offset_prelude};
use crate::kernel::SCALE_BITS;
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
    struct Searches<'a> {
        count: usize,
        vertices: usize,
        levels: PtrMut<'a, u32>,
        values: PtrMut<'a, Untyped>,
        dependencies: PtrMut<'a, f64>,
        is_reached: PtrMut<'a, bool>,
    }

    struct SearchSingly<'a> for search_singly { searches: Searches<'a>, batch: Batch<'a> }

    struct AddSearches<'a> for add_searches { searches: Searches<'a>, totals: PtrMut<'a, f64> }
}

template! {
    static SINGLE = "dependencies/single.cu",
    kernels: [SearchSingly, AddSearches],
    constants: [MAX_WARP_ROW, RESIDENT_BLOCK, ROW_READS, SCALED_BYTES, SCALE_BITS, STEP_WORDS_BYTES],
}

/// The memory of a batch.
struct Workspace {
    max_searches: usize,
    levels: Scratch<u32>,
    values: Buffer,
    dependencies: Scratch<f64>,
    is_reached: Buffer,
    lists: Lists,
}

impl Workspace {
    fn new(run: &Run<'_>, max_searches: usize) -> Result<Self> {
        burble::say!("searches at once", max_searches, "{} sources, {max_searches} at a time", run.sources_left());
        let device = run.device;
        let slots = max_searches * run.vertices();
        Ok(Self {
            max_searches,
            levels: device.zeroed_scratch(slots)?,
            values: device.allocate(slots, SCALED_BYTES)?,
            dependencies: device.scratch(slots)?,
            is_reached: device.allocate_zeroed(max_searches * run.vertices().div_ceil(WARP), size_of::<bool>())?,
            lists: run.lists(slots, max_searches)?,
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

/// Searches from all the sources that are left.
pub(super) fn search(run: &mut Run<'_>) -> Result<()> {
    let device = run.device;
    let vertices = run.vertices();
    let module = device.module(source(run.outgoing.offsets.ty()))?;
    let mut workspace = Workspace::new(run, batch_len(run, run.job.guess_level_entries()))?;
    while run.sources_left() > 0 {
        let count = workspace.max_searches.min(run.sources_left());
        let searches = workspace.searches(count, vertices);
        let parameters = SearchSingly { searches, batch: run.batch(count, &workspace.lists)? };
        let depth = run.search(|| module.launch(parameters).label("search and return", count, "sources"))?;
        let add = module.launch(AddSearches { searches, totals: device.output(&run.totals)? }).threads(vertices);
        device.run(add.label("add dependencies", vertices, "vertices"))?;
        run.advance(count);

        let suited = batch_len(run, run.outgoing.nnz() / depth);
        if suited >= 2 * workspace.max_searches {
            workspace = Workspace::new(run, suited)?;
        }
    }
    Ok(())
}

/// How many searches should run in step, if a level of one reads about `level_entries`.
fn batch_len(run: &Run<'_>, level_entries: usize) -> usize {
    let wanted = (BUSY_LEVEL_ENTRIES / level_entries.max(1)).max(CACHED_SLOTS / run.vertices());
    let allowed = run.affordable(SLOT_BYTES).min(MAX_SLOTS / run.vertices());
    wanted.min(allowed).max(1).min(run.sources_left())
}

pub(super) fn source(offset: Type) -> Source {
    SINGLE.with(offset_prelude(offset))
}
