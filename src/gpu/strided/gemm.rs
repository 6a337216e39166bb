//! Launches `gemm.cu`, or hands a product of floats to cuBLAS.

use super::first_item;
use crate::Result;
use crate::algebra::{DynSemiring, Max, Min, Scalar, Type};
use crate::device::{BlasMatrix, BlasProduct, Queue, Source, Template};
use crate::gpu::prelude::{literal, positioned, with_ring};
use crate::kernel::{BlasLayout, Gemm, StridedLayout};
use crate::storage::{Array, offset_type};

/// Threads along the side of a tile: for a large product, and for one that would leave most of such tiles empty or
/// most multiprocessors idle.
const THREADS: [usize; 2] = [16, 8];

/// The sums that a thread has each way, which must fit in its registers.
fn own(ty: Type, threads: usize) -> usize {
    match ty.size() {
        ..=4 if threads == THREADS[0] => 8,
        ..=8 => 4,
        _ => 2,
    }
}

fn source(semiring: &DynSemiring, offset: Type, threads: usize, by_term: [bool; 2], scaled: bool) -> Source {
    // These pass over NaN as `add` does, in one instruction where that takes three.
    let accumulate = match &semiring.add.function {
        add if add.ty.is_float() && add.is::<Min>() => "return fmin(x, y);",
        add if add.ty.is_float() && add.is::<Max>() => "return fmax(x, y);",
        _ => "return add(x, y);",
    };
    with_ring(positioned(Template::Gemm, offset), semiring, false)
        .function("accumulate(T x, T y)", accumulate)
        .constant("THREADS", threads)
        .constant("OWN", own(semiring.ty(), threads))
        .constant("LeftByTerm", by_term[0])
        .constant("RightByTerm", by_term[1])
        .constant("Scaled", scaled)
}

/// The sources for `mxm` of full matrices.
pub(in crate::gpu) fn every_source(semiring: &DynSemiring) -> impl Iterator<Item = Source> {
    let layouts = [[true, false], [true, true], [false, false], [false, true]];
    THREADS
        .into_iter()
        .flat_map(move |threads| layouts.map(|by_term| source(semiring, Type::U32, threads, by_term, false)))
}

pub(super) fn gemm(queue: Queue<'_>, job: &Gemm, arrays: &[Array], target: &StridedLayout, out: u64) -> Result<()> {
    let (sizes @ [batch, rows, cols, terms], ty) = (job.sizes(), job.semiring.ty());
    let matrix = |layout: &StridedLayout, address| {
        let BlasLayout { by_row, leading } = layout.blas_layout().expect("it was laid out so");
        BlasMatrix { address, by_row, leading, batch_stride: layout.strides[0] }
    };
    let [a, b] = job.operands.each_ref().map(|view| Ok(matrix(&view.layout, first_item(queue, view, arrays)?)));
    let (a, b, c) = (a?, b?, matrix(target, out + (target.offset * ty.size()) as u64));
    let mut scales = [(0, Scalar::TRUE), (0, Scalar::zero(Type::Bool))];
    for (scale, view) in scales.iter_mut().zip(job.scales.iter().flatten()) {
        *scale = (first_item(queue, view, arrays)?, view.iso().unwrap_or(scale.1));
    }
    let scales = scales.map(|(address, value)| {
        (address, if job.semiring.is_plus_times() { value.cast(ty) } else { Scalar::zero(ty) })
    });
    if job.is_blas() && queue.multiply(&BlasProduct { matrices: [a, b, c], sizes, scales })? {
        return Ok(());
    }

    let side = |threads: usize| threads * own(ty, threads);
    let tiles = |threads: usize| batch * rows.div_ceil(side(threads)) * cols.div_ceil(side(threads));
    let is_large =
        2 * rows.min(cols) > side(THREADS[0]) && 2 * tiles(THREADS[0]) > queue.device.info().multiprocessors as usize;
    let (threads, by_term) = (THREADS[usize::from(!is_large)], [a.by_row, !b.by_row]);
    let span = |own: BlasMatrix, lines: usize| own.leading * (lines.max(terms) + 8);
    let offset = offset_type(span(a, rows).max(span(b, cols)));
    let mut parameters = Vec::new();
    for (own, lines, by_term) in [(a, rows, by_term[0]), (b, cols, by_term[1])] {
        let strides = if by_term { [own.leading, 1] } else { [1, own.leading] };
        parameters
            .extend([own.address as usize, lines, own.batch_stride, strides[0], strides[1]].map(|word| word as u64));
    }
    parameters.extend([terms as u64, c.address, c.batch_stride as u64, c.leading as u64]);
    scales.iter().for_each(|(address, value)| parameters.extend([address].into_iter().chain(literal(value))));
    let module = queue.device.module(source(&job.semiring, offset, threads, by_term, job.scales.is_some()))?;
    let kernel = module.kernel(c"gemm", &parameters).block_shape(threads * threads, 0).blocks(tiles(threads));
    queue.run(kernel.step("gemm", sizes.iter().product(), "terms"))
}
