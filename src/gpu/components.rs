//! Connected components, in the steps that `kernel/components.rs` describes.

use super::common::{PatternParam, Pointers, offset_prelude};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Flag, PtrMut, Source, Untyped, parameters, template};
use crate::kernel::{Components, GIANT_SAMPLES, GIANT_VOTES, Roots, SAMPLE_STRIDE};
use crate::storage::Array;

/// A thread reads this many entries of its vertex. The others are cut into parts, which warps take.
const THREAD_ENTRIES: usize = 16;
const PART_ENTRIES: usize = 1024;
/// The sizes of `Tally` and `Part` in the template, in words of 8 bytes.
const TALLY_WORDS: usize = 3;
const PART_WORDS: usize = 1;

parameters! {
    struct Forest<'a> { parents: PtrMut<'a, u32> }

    struct Job<'a> {
        pattern: PatternParam<'a>,
        is_symmetric: Flag,
        forest: Forest<'a>,
        tally: PtrMut<'a, Untyped>,
        parts: PtrMut<'a, Untyped>,
    }

    struct Hook<'a> for hook { job: Job<'a> }

    struct Flatten<'a> for flatten { job: Job<'a>, only_for_parts: Flag }

    struct JoinSample<'a> for join_sample { job: Job<'a> }

    struct FindGiant<'a> for find_giant { job: Job<'a> }

    struct JoinVertices<'a> for join_vertices { job: Job<'a> }

    struct JoinParts<'a> for join_parts { job: Job<'a> }

    struct FindRoots<'a> for find_roots { job: Job<'a> }
}

template! {
    static UNION_FIND = "components/union_find.cu",
    kernels: [Hook, Flatten, JoinSample, FindGiant, JoinVertices, JoinParts, FindRoots],
    constants: [SAMPLE_STRIDE, GIANT_SAMPLES, GIANT_VOTES, THREAD_ENTRIES, PART_ENTRIES],
}

pub(super) fn source(offset: Type) -> Source {
    UNION_FIND.with(offset_prelude(offset).assert_size("Tally", 8 * TALLY_WORDS).assert_size("Part", 8 * PART_WORDS))
}

pub(super) fn components(device: &Device, job: &Components<'_>) -> Result<Roots> {
    let Components { pattern, is_symmetric } = *job;
    let seeks_giant = job.seeks_giant();
    let vertices = pattern.vectors();
    let nnz = pattern.nnz();
    let module = device.module(source(pattern.offsets.ty()))?;
    let parents = Array::allocate(device, Type::U32, vertices)?;
    let tally = device.scratch::<u64>(TALLY_WORDS)?;
    // A vertex has at most one part that is not full.
    let max_parts = vertices.min(nnz) + nnz / PART_ENTRIES;
    let parts = device.scratch::<u64>(max_parts * PART_WORDS)?;
    let job = Job {
        pattern: PatternParam::untiled(device, pattern)?,
        is_symmetric: is_symmetric.into(),
        forest: Forest { parents: device.output(&parents)? },
        tally: tally.ptr_mut().cast(),
        parts: parts.ptr_mut().cast(),
    };

    device.run(module.launch(Hook { job }).threads(vertices).label("hook", vertices, "vertices"))?;
    if seeks_giant {
        let launch = module.launch(Flatten { job, only_for_parts: false.into() });
        device.run(launch.threads(vertices).label("flatten", vertices, "vertices"))?;
        let sampled = vertices.div_ceil(SAMPLE_STRIDE);
        device.run(module.launch(JoinSample { job }).threads(sampled).label("join a sample", sampled, "vertices"))?;
        let launch = module.launch(FindGiant { job }).block_shape(GIANT_SAMPLES, 0);
        device.run(launch.label("find the giant", GIANT_SAMPLES, "entries"))?;
    }
    device.run(module.launch(JoinVertices { job }).threads(vertices).label("join", vertices, "vertices"))?;
    let launch = module.launch(Flatten { job, only_for_parts: true.into() });
    device.run(launch.one_wave()?.label("flatten if parts remain", vertices, "vertices"))?;
    device.run(module.launch(JoinParts { job }).one_wave()?.label("join the parts", vertices, "vertices"))?;
    device.run(module.launch(FindRoots { job }).threads(vertices).label("find roots", vertices, "vertices"))?;
    let count = tally.read_first(device)? as usize;
    Ok(Roots { of_vertices: parents, count })
}
