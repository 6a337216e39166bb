//! Peels vertices by their degrees, which gives their core numbers.

use super::{Peeling, Rounds};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, PtrMut, RESIDENT_BLOCK, Source, parameters, template};
use crate::gpu::common::{MAX_WARP_ROW, Pointers, ROW_READS, RowsParam, STEP_WORDS_BYTES, hub_list, offset_prelude};
use crate::kernel::PeelLimits;
use crate::storage::{Array, Pattern};

parameters! {
    struct Vertices<'a> { rows: RowsParam<'a>, size: usize, counts: PtrMut<'a, u32> }

    struct CountDegrees<'a> for count_degrees { vertices: Vertices<'a> }

    struct Peel<'a> for peel_vertices { vertices: Vertices<'a>, listed: PtrMut<'a, u32>, job: Peeling<'a> }
}

template! {
    static VERTICES = "peel/vertices.cu",
    kernels: [CountDegrees, Peel],
    constants: [MAX_WARP_ROW, RESIDENT_BLOCK, ROW_READS, STEP_WORDS_BYTES],
}

pub(in crate::gpu) fn source(offset: Type) -> Source {
    VERTICES.with(offset_prelude(offset))
}

pub(in crate::gpu) fn core_numbers(device: &Device, graph: &Pattern) -> Result<Array> {
    let size = graph.vectors();
    let module = device.module(source(graph.offsets.ty()))?;
    let degrees = Array::allocate(device, Type::U32, size)?;
    let listed = device.scratch(size)?;
    let hubs = hub_list(device, graph, 1)?;
    let vertices = Vertices { rows: RowsParam::new(device, graph, &hubs)?, size, counts: device.output(&degrees)? };
    device.run(module.launch(CountDegrees { vertices }).threads(size).label("count degrees", size, "vertices"))?;
    let rounds = Rounds::new(device)?;
    let peel = Peel { vertices, listed: listed.ptr_mut(), job: rounds.param(&PeelLimits::NONE) };
    rounds.run(|| module.launch(peel).label("peel", graph.nnz(), "entries"))?;
    Ok(degrees)
}
