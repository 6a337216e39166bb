//! Searches in bundles of 32, which share their looks at a vertex's neighbours.

use bytemuck::{Pod, Zeroable};

use super::{Batch, Run};
use crate::algebra::Type;
use crate::device::{PtrMut, RESIDENT_BLOCK, Source, parameters, template};
use crate::gpu::common::{MAX_WARP_ROW, Pointers, ROW_READS, STEP_WORDS_BYTES, WARP, offset_prelude};
use crate::{Result, burble};

const ITEMS_PER_CELL: usize = 16;
const MASKS: usize = 5;
/// A cell's masks, values and dependency, and its items with their lanes.
const CELL_BYTES: usize = (MASKS + 2 * ITEMS_PER_CELL) * size_of::<u32>() + (WARP + 1) * size_of::<f64>();
/// Fewer sources than this are quicker one by one.
pub(super) const MIN_BUNDLED_SOURCES: usize = 6;
/// A batch has enough bundles to make this many cells, which keeps the GPU busy.
const BUSY_CELLS: usize = 1 << 19;
/// A graph that looks like a map is tried in bundles only up to this size, since the memory is likely to be wasted.
const MAX_TRIED_MAP_VERTICES: usize = 1 << 20;

parameters! {
    #[derive(Pod, Zeroable)]
    struct Sharing { lanes: u64, has_overflowed: u64 }

    struct Bundles<'a> {
        cells: usize,
        masks: PtrMut<'a, u32>,
        values: PtrMut<'a, f64>,
        dependencies: PtrMut<'a, f64>,
        item_lanes: PtrMut<'a, u32>,
        sharing: PtrMut<'a, Sharing>,
    }

    struct SearchBundles<'a> for search_bundles { bundles: Bundles<'a>, batch: Batch<'a> }

    struct AddBundles<'a> for add_bundles { bundles: Bundles<'a>, vertices: usize, totals: PtrMut<'a, f64> }
}

template! {
    static BUNDLES = "dependencies/bundles.cu",
    kernels: [SearchBundles, AddBundles],
    constants: [ITEMS_PER_CELL, MASKS, MAX_WARP_ROW, RESIDENT_BLOCK, ROW_READS, STEP_WORDS_BYTES],
}

/// Searches from the next sources, until a batch is given up or few are left.
pub(super) fn search(run: &mut Run<'_>) -> Result<()> {
    let bundle_count = bundles_per_batch(run);
    if bundle_count == 0 {
        return Ok(());
    }
    burble::say!("bundles", "used", "{} sources, {bundle_count} bundles at a time", run.sources_left());
    let device = run.device;
    let vertices = run.vertices();
    let module = device.module(source(run.outgoing.offsets.ty()))?;
    let cells = bundle_count * vertices;
    let masks = device.zeroed_scratch(MASKS * cells)?;
    let values = device.scratch(WARP * cells)?;
    let dependencies = device.zeroed_scratch(cells)?;
    let item_lanes = device.scratch(ITEMS_PER_CELL * cells)?;
    let sharing = device.scratch(1)?;
    let lists = run.lists(ITEMS_PER_CELL * cells, bundle_count)?;
    let bundles = Bundles {
        cells,
        masks: masks.ptr_mut(),
        values: values.ptr_mut(),
        dependencies: dependencies.ptr_mut(),
        item_lanes: item_lanes.ptr_mut(),
        sharing: sharing.ptr_mut(),
    };

    while run.sources_left() >= MIN_BUNDLED_SOURCES {
        let count = run.sources_left().min(bundle_count * WARP);
        let parameters = SearchBundles { bundles, batch: run.batch(count, &lists)? };
        if run.search(|| module.launch(parameters).label("search in bundles", count, "sources"))? == 0 {
            burble::say!(
                "bundles",
                "given up",
                "the bundles are given up: their searches share too little, or have too many paths"
            );
            break;
        }
        let add = module.launch(AddBundles { bundles, vertices, totals: device.output(&run.totals)? });
        device.run(add.threads(vertices).label("add dependencies", vertices, "vertices"))?;
        run.advance(count);
    }
    Ok(())
}

/// It is 0 if bundles do not suit the job, or do not fit.
fn bundles_per_batch(run: &Run<'_>) -> usize {
    let vertices = run.vertices();
    let is_large_map = run.job.looks_like_map() && vertices > MAX_TRIED_MAP_VERTICES;
    if run.sources_left() < MIN_BUNDLED_SOURCES || is_large_map {
        return 0;
    }
    let wanted = BUSY_CELLS.div_ceil(vertices).min(run.sources_left().div_ceil(WARP));
    wanted.min(run.affordable(CELL_BYTES)).min(u32::MAX as usize / ITEMS_PER_CELL / vertices)
}

pub(super) fn source(offset: Type) -> Source {
    BUNDLES.with(offset_prelude(offset))
}
