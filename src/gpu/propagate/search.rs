//! Launches the breadth-first search.

use super::frontier::{CHUNK_EDGES, Flags, Frontier, FrontierParam};
use crate::algebra::Type;
use crate::device::{Device, Ptr, PtrMut, RESIDENT_BLOCK, Source, parameters, template};
use crate::gpu::common::{PatternParam, Pointers, WARP, offset_prelude, with_offsets};
use crate::kernel::{PULL_RATIO, PULL_RATIO_WHILE_GROWING, Search, Searched};
use crate::storage::Array;
use crate::{Result, burble};

parameters! {
    struct Tree<'a> { levels: PtrMut<'a, u32>, parents: PtrMut<'a, u32>, frontier_bits: PtrMut<'a, u32> }

    struct SearchLevels<'a> for search_levels {
        edges: PatternParam<'a>,
        transposed: PatternParam<'a>,
        seeds: Ptr<'a, u32>,
        seed_count: usize,
        target: u64,
        tree: Tree<'a>,
        frontier: FrontierParam<'a>,
    }

    struct FlagLevels<'a> for flag_levels {
        levels: PtrMut<'a, u32>,
        size: usize,
        present: PtrMut<'a, bool>,
        count: PtrMut<'a, u64>,
    }
}

template! {
    static SEARCH = "propagate/search.cu",
    kernels: [SearchLevels, FlagLevels],
    constants: [RESIDENT_BLOCK, CHUNK_EDGES, PULL_RATIO, PULL_RATIO_WHILE_GROWING],
}

pub(in crate::gpu) fn source(offset: Type, wants_parents: bool) -> Source {
    SEARCH.with(offset_prelude(offset).flag("WantsParents", wants_parents))
}

pub(in crate::gpu) fn search(device: &Device, job: &Search<'_>) -> Result<Searched> {
    let size = job.edges.vectors();
    let offset = job.edges.offsets.ty();
    let module = device.module(source(offset, job.wants_parents))?;
    let transposed = job.transposed.map(|pattern| with_offsets(device, pattern, offset)).transpose()?;
    let levels = Array::allocate(device, Type::U32, size)?;
    let parents = if job.wants_parents { Some(Array::allocate(device, Type::U32, size)?) } else { None };
    let frontier_bits = device.scratch(size.div_ceil(WARP))?;
    let frontier = Frontier::new(device, job.edges)?;
    let parameters = SearchLevels {
        edges: PatternParam::untiled(device, job.edges)?,
        transposed: match &transposed {
            Some(pattern) => PatternParam::untiled(device, pattern)?,
            None => PatternParam::count_only(0),
        },
        seeds: device.input(job.seeds)?,
        seed_count: job.seeds.len(),
        target: job.target.unwrap_or(u32::MAX).into(),
        tree: Tree {
            levels: device.output(&levels)?,
            parents: device.output(parents.as_ref())?,
            frontier_bits: frontier_bits.ptr_mut(),
        },
        frontier: frontier.param(),
    };
    let launch = || module.launch(parameters).label("search", job.edges.nnz(), "entries");
    let steps = frontier.run(device, launch, |_| false, job.watch)?.steps;
    burble::say!("levels", steps - 1, "{} levels were searched", steps - 1);

    let flags = Flags::new(device, size)?;
    let present = device.output(&flags.present)?;
    let launch =
        module.launch(FlagLevels { levels: parameters.tree.levels, size, present, count: flags.count.ptr_mut() });
    device.run(launch.one_wave()?.label("flag levels", size, "vertices"))?;
    Ok(Searched { levels: flags.into_vector(device, levels)?, parents, max_level: (steps - 1) as u32 })
}
