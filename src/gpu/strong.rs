//! Strong components, in the rounds that `components/strong.cu` describes.

use super::common::{PatternParam, Pointers, offset_prelude, with_offsets};
use super::propagate::{CHUNK_EDGES, Frontier, FrontierParam};
use super::transpose::transpose;
use crate::algebra::Type;
use crate::device::{Device, Flag, Ptr, PtrMut, RESIDENT_BLOCK, Source, Untyped, parameters, template};
use crate::kernel::{Roots, StrongComponents};
use crate::storage::{Array, Pattern};
use crate::{Result, burble};

/// The size of `Vertex` in the template.
const VERTEX_BYTES: usize = 32;

parameters! {
    struct SplitParts<'a> for split_parts {
        vertices: PtrMut<'a, Untyped>,
        size: usize,
        is_first: Flag,
        unfinished: PtrMut<'a, u64>,
    }

    struct SpreadPriorities<'a> for spread_priorities {
        edges: PatternParam<'a>,
        transposed: PatternParam<'a>,
        vertices: PtrMut<'a, Untyped>,
        forward: FrontierParam<'a>,
        backward: FrontierParam<'a>,
    }

    struct FindFirsts<'a> for find_firsts { vertices: PtrMut<'a, Untyped>, size: usize }

    struct WriteFirsts<'a> for write_firsts {
        vertices: Ptr<'a, Untyped>,
        size: usize,
        firsts: PtrMut<'a, u32>,
        count: PtrMut<'a, u64>,
    }
}

template! {
    static STRONG = "components/strong.cu",
    kernels: [SplitParts, SpreadPriorities, FindFirsts, WriteFirsts],
    constants: [RESIDENT_BLOCK, CHUNK_EDGES],
}

pub(super) fn source(offset: Type) -> Source {
    STRONG.with(offset_prelude(offset).assert_size("Vertex", VERTEX_BYTES))
}

pub(super) fn strong_components(device: &Device, job: &StrongComponents<'_>) -> Result<Roots> {
    let edges = &job.graph.pattern;
    let size = edges.vectors();
    let module = device.module(source(edges.offsets.ty()))?;
    let transposed = with_offsets(device, &transposed_pattern(device, job)?, edges.offsets.ty())?;
    let state = device.allocate(size, VERTEX_BYTES)?;
    let vertices = state.ptr_mut();

    for round in 0.. {
        let count = device.zeroed_scratch(1)?;
        let split = SplitParts { vertices, size, is_first: (round == 0).into(), unfinished: count.ptr_mut() };
        device.run(module.launch(split).threads(size).label("split the parts", size, "vertices"))?;
        let unfinished = count.read_first(device)? as usize;
        if unfinished == 0 {
            break;
        }
        let forward = Frontier::new(device, edges)?;
        let backward = Frontier::new(device, &transposed)?;
        let spread = SpreadPriorities {
            edges: PatternParam::untiled(device, edges)?,
            transposed: PatternParam::untiled(device, &transposed)?,
            vertices,
            forward: forward.param(),
            backward: backward.param(),
        };
        let launch = || module.launch(spread).label("spread priorities", unfinished, "vertices");
        let steps = forward.run(device, launch, |_| false, &|_| Ok(()))?.steps;
        burble::say!("steps of a round", steps, "round {round} took {steps} steps over {unfinished} vertices");
    }

    let firsts = Array::allocate(device, Type::U32, size)?;
    let count = device.zeroed_scratch(1)?;
    device.run(module.launch(FindFirsts { vertices, size }).threads(size).label("find firsts", size, "vertices"))?;
    let write = WriteFirsts { vertices: state.ptr(), size, firsts: device.output(&firsts)?, count: count.ptr_mut() };
    device.run(module.launch(write).threads(size).label("write firsts", size, "vertices"))?;
    Ok(Roots { count: count.read_first(device)? as usize, of_vertices: firsts })
}

fn transposed_pattern(device: &Device, job: &StrongComponents<'_>) -> Result<Pattern> {
    if let Some(transposed) = job.transposed {
        return Ok(transposed.clone());
    }
    let transposed = transpose(device, &job.graph.to_core())?;
    Ok(transposed.pattern().expect("the transpose of a compressed core is compressed").clone())
}
