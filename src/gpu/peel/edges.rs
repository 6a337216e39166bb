//! Peels edges by their triangles.

use super::{Peeling, Rounds};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Offset, Ptr, PtrMut, RESIDENT_BLOCK, Source, parameters, template};
use crate::gpu::common::{
    PatternKernels, PatternParam, Pointers, STEP_WORDS_BYTES, bit_words, keep_marked, needs_to_keep_marked,
    offset_prelude, tile_blocks,
};
use crate::kernel::{PeelEdges, PeeledEdges};
use crate::storage::{Array, Compressed, Values};

parameters! {
    struct Edges<'a> {
        pattern: PatternParam<'a>,
        size: usize,
        counts: PtrMut<'a, u32>,
        vectors: PtrMut<'a, u32>,
        rounds: PtrMut<'a, u32>,
    }

    struct Begin<'a> for begin_edges { edges: Edges<'a>, given: Ptr<'a, u32>, results: PtrMut<'a, u32> }

    struct Peel<'a> for peel_edges { edges: Edges<'a>, listed: PtrMut<'a, Offset>, job: Peeling<'a> }

    struct End<'a> for end_edges {
        edges: Edges<'a>,
        rounds_run: u64,
        results: PtrMut<'a, u32>,
        removed: PtrMut<'a, u32>,
        remaining: PtrMut<'a, u32>,
    }
}

template! {
    static EDGES = "peel/edges.cu",
    kernels: [Begin, Peel, End],
    constants: [RESIDENT_BLOCK, STEP_WORDS_BYTES],
}

pub(in crate::gpu) fn peel_edges(device: &Device, job: &PeelEdges) -> Result<PeeledEdges> {
    let nnz = job.graph.nnz();
    let kernels = PatternKernels::new(device, job.graph.offsets.ty())?;
    let results = Array::allocate(device, Type::U32, nnz)?;
    let removed = device.zeroed_scratch(bit_words(nnz))?;
    let remaining = device.zeroed_scratch(bit_words(nnz))?;
    let outputs =
        Outputs { results: device.output(&results)?, removed: removed.ptr_mut(), remaining: remaining.ptr_mut() };
    let next_level = mark(&kernels, job, outputs)?;
    let all = Compressed { width: job.graph.vectors(), pattern: job.graph.clone(), values: Values::Each(results) };
    Ok(PeeledEdges {
        removed: keep_marked(&kernels, &all, removed.ptr())?,
        remaining: keep_marked(&kernels, &all, remaining.ptr())?,
        next_level,
    })
}

/// For each entry, its level or its count, and a bit in one of two arrays.
struct Outputs<'a> {
    results: PtrMut<'a, u32>,
    removed: PtrMut<'a, u32>,
    remaining: PtrMut<'a, u32>,
}

/// Runs the rounds, and returns the first level that was not finished.
fn mark(kernels: &PatternKernels<'_>, job: &PeelEdges, outputs: Outputs<'_>) -> Result<u32> {
    let Outputs { results, removed, remaining } = outputs;
    let device = kernels.device;
    let nnz = job.graph.nnz();
    let module = device.module(source(kernels.offset))?;
    let pattern = kernels.tile(&job.graph)?;
    let counts = device.scratch(nnz)?;
    let vectors = device.scratch(nnz)?;
    let leaving_rounds = device.zeroed_scratch(nnz)?;
    // If the pattern is not symmetric after all, every entry may be an edge of its own.
    let listed = device.allocate(nnz, kernels.offset.size())?;
    let edges = Edges {
        pattern: pattern.param(device)?,
        size: nnz,
        counts: counts.ptr_mut(),
        vectors: vectors.ptr_mut(),
        rounds: leaving_rounds.ptr_mut(),
    };

    let begin = module.launch(Begin { edges, given: device.input(&job.counts)?, results });
    device.run(begin.blocks(tile_blocks(nnz)).label("copy counts", nnz, "entries"))?;
    let rounds = Rounds::new(device)?;
    let peel = Peel { edges, listed: listed.ptr_mut(), job: rounds.param(&job.limits) };
    let progress = rounds.run(|| module.launch(peel).label("peel", nnz, "entries"))?;
    let end = module.launch(End { edges, rounds_run: progress.rounds, results, removed, remaining });
    device.run(end.blocks(tile_blocks(nnz)).label("select", nnz, "entries"))?;
    Ok(progress.level as u32)
}

fn source(offset: Type) -> Source {
    EDGES.with(offset_prelude(offset))
}

pub(in crate::gpu) fn needs(offset: Type) -> Vec<Source> {
    needs_to_keep_marked(source(offset), offset, Some(Type::U32))
}
