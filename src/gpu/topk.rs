//! Selections that compare an entry with others: the best of each vector, and the orientation of a graph by degree.

use super::common::{
    PatternKernels, PatternParam, ValuesParam, bit_words, keep_marked, needs_to_keep_marked, offset_prelude,
    tile_blocks,
};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Flag, PtrMut, Source, parameters, template};
use crate::kernel::TopK;
use crate::storage::{Array, Compressed};

parameters! {
    struct Job<'a> {
        pattern: PatternParam<'a>,
        values: ValuesParam<'a>,
        k: u64,
        largest: Flag,
        alive: PtrMut<'a, u32>,
    }

    struct MarkTop<'a> for mark_top { job: Job<'a> }

    struct MarkTowardsLonger<'a> for mark_towards_longer { pattern: PatternParam<'a>, alive: PtrMut<'a, u32> }
}

template!(static TOP_K = "topk/topk.cu", kernels: [MarkTop]);
template!(static ORIENT = "topk/orient.cu", kernels: [MarkTowardsLonger]);

fn top_k_source(offset: Type, ty: Type) -> Source {
    TOP_K.with(offset_prelude(offset).element("T", ty))
}

fn orient_source(offset: Type) -> Source {
    ORIENT.with(offset_prelude(offset))
}

/// The sources for matrices of one type. Only real values have an order.
pub(super) fn sources(offset: Type, ty: Type) -> Vec<Source> {
    let mut sources = vec![orient_source(offset)];
    if ty.is_real() {
        sources.push(top_k_source(offset, ty));
    }
    sources
}

/// The best entries of each vector of a core, which has entries.
pub(super) fn top_k(device: &Device, core: &Compressed, top: TopK) -> Result<Compressed> {
    let nnz = core.nnz();
    let kernels = PatternKernels::new(device, core.pattern.offsets.ty())?;
    let module = device.module(top_k_source(kernels.offset, core.values.ty()))?;
    let alive = device.zeroed_scratch(bit_words(nnz))?;
    let pattern = kernels.tile(&core.pattern)?;
    let job = Job {
        pattern: pattern.param(device)?,
        values: ValuesParam::new(device, &core.values)?,
        k: top.count,
        largest: top.largest.into(),
        alive: alive.ptr_mut(),
    };
    device.run(module.launch(MarkTop { job }).blocks(tile_blocks(nnz)).label("select", nnz, "entries"))?;
    keep_marked(&kernels, core, alive.ptr())
}

/// The entries of a square core that lead to a vector which is later in the order of (length, number).
pub(super) fn orient_by_degree(device: &Device, core: &Compressed) -> Result<Compressed> {
    let nnz = core.nnz();
    let kernels = PatternKernels::new(device, core.pattern.offsets.ty())?;
    let module = device.module(orient_source(kernels.offset))?;
    let pattern = kernels.tile(&core.pattern)?;
    let alive = device.scratch(bit_words(nnz))?;
    let launch = module.launch(MarkTowardsLonger { pattern: pattern.param(device)?, alive: alive.ptr_mut() });
    device.run(launch.blocks(tile_blocks(nnz)).label("select", nnz, "entries"))?;
    keep_marked(&kernels, core, alive.ptr())
}

/// `stored` is `ty`, unless the values are iso.
pub(super) fn needs(offset: Type, ty: Type, stored: Option<Type>) -> Vec<Source> {
    needs_to_keep_marked(top_k_source(offset, ty), offset, stored)
}

pub(super) fn needs_to_orient(core: &Compressed) -> Vec<Source> {
    let offset = core.pattern.offsets.ty();
    needs_to_keep_marked(orient_source(offset), offset, core.values.each().map(Array::ty))
}
