//! A batch of dense products: by cuBLAS for `plus_times` on floats, and otherwise by the kernel for any semiring.

use super::{Target, from_first_item};
use crate::Result;
use crate::algebra::{DynSemiring, Max, Min, Scalar, Type};
use crate::device::{BlasMatrix, BlasProduct, BlasScales, Ptr, PtrMut, Queue, Source, Untyped, parameters, template};
use crate::gpu::common::{Literal, ValuesParam, offset_prelude, with_semiring};
use crate::kernel::{BlasLayout, Gemm, StridedLayout};
use crate::storage::{Array, Values, offset_type};

/// The terms in one round of the kernel.
const DEPTH: usize = 8;

parameters! {
    struct Operand<'a> {
        values: Ptr<'a, Untyped>,
        lines: usize,
        batch_stride: usize,
        line_stride: usize,
        term_stride: usize,
    }

    struct Output<'a> {
        values: PtrMut<'a, Untyped>,
        batch_stride: usize,
        row_stride: usize,
        alpha: ValuesParam<'a>,
        beta: ValuesParam<'a>,
    }

    struct Multiply<'a> for gemm { a: Operand<'a>, b: Operand<'a>, terms: usize, c: Output<'a> }
}

template!(static GEMM = "strided/gemm.cu", kernels: [Multiply], constants: [DEPTH]);

/// The square of the result that one block computes.
#[derive(Clone, Copy, PartialEq)]
enum Tile {
    Large,
    /// For a product that would leave most of a large tile empty, or most multiprocessors idle.
    Small,
}

impl Tile {
    const ALL: [Self; 2] = [Self::Large, Self::Small];

    fn choose(product: &BlasProduct<'_>, multiprocessors: usize) -> Self {
        let fills_tiles = 2 * product.rows.min(product.cols) > Self::Large.side(product.ty);
        let fills_gpu = 2 * Self::Large.count(product) > multiprocessors;
        if fills_tiles && fills_gpu { Self::Large } else { Self::Small }
    }

    /// The threads along a side.
    fn threads(self) -> usize {
        if self == Self::Large { 16 } else { 8 }
    }

    /// The sums that a thread has along a side, which must fit in its registers.
    fn thread_side(self, ty: Type) -> usize {
        match ty.size() {
            ..=4 if self == Self::Large => 8,
            ..=8 => 4,
            _ => 2,
        }
    }

    fn side(self, ty: Type) -> usize {
        self.threads() * self.thread_side(ty)
    }

    fn count(self, product: &BlasProduct<'_>) -> usize {
        let side = self.side(product.ty);
        product.batch * product.rows.div_ceil(side) * product.cols.div_ceil(side)
    }
}

/// What the kernel is compiled for, beside its semiring.
struct Variant {
    offset: Type,
    tile: Tile,
    /// True if that operand's consecutive terms are neighbours in memory.
    a_by_term: bool,
    b_by_term: bool,
    scaled: bool,
}

impl Variant {
    fn source(&self, semiring: &DynSemiring) -> Source {
        // `fmin` and `fmax` pass over NaN as `add` does, in one instruction where that takes three.
        let fast_add = match &semiring.add.function {
            add if add.ty.is_float() && add.is::<Min>() => "return fmin(x, y);",
            add if add.ty.is_float() && add.is::<Max>() => "return fmax(x, y);",
            _ => "return add(x, y);",
        };
        let prelude = with_semiring(offset_prelude(self.offset), semiring, false)
            .function("fast_add(T x, T y)", fast_add)
            .int("THREADS", self.tile.threads())
            .int("THREAD_SIDE", self.tile.thread_side(semiring.ty()))
            .flag("AByTerm", self.a_by_term)
            .flag("BByTerm", self.b_by_term)
            .flag("Scaled", self.scaled);
        GEMM.with(prelude)
    }
}

/// The sources for `mxm` of full matrices in any layout.
pub(in crate::gpu) fn sources(offset: Type, semiring: &DynSemiring) -> Vec<Source> {
    let mut sources = Vec::new();
    for tile in Tile::ALL {
        for a_by_term in [false, true] {
            for b_by_term in [false, true] {
                sources.push(Variant { offset, tile, a_by_term, b_by_term, scaled: false }.source(semiring));
            }
        }
    }
    sources
}

pub(super) fn gemm(queue: Queue<'_>, job: &Gemm, arrays: &[Array], target: Target<'_>) -> Result<()> {
    let device = queue.device;
    let ty = job.semiring.ty();
    let [batch, rows, cols, terms] = job.sizes();
    let [a, b] = &job.operands;
    let a_values = a.values(arrays);
    let b_values = b.values(arrays);
    let scale_values = job.scales.as_ref().map(|[alpha, beta]| (alpha.values(arrays), beta.values(arrays)));
    let scales = match (&job.scales, &scale_values) {
        (Some([alpha, beta]), Some((alpha_values @ Values::Each(_), beta_values))) => BlasScales::Device {
            alpha: from_first_item(device, alpha_values, &alpha.layout)?.each,
            beta: from_first_item(device, beta_values, &beta.layout)?.each,
        },
        (_, Some((Values::Iso(alpha), Values::Iso(beta)))) => {
            BlasScales::Host { alpha: alpha.cast(ty), beta: beta.cast(ty) }
        }
        (_, Some(_)) => unreachable!("alpha and beta are both iso, or neither is"),
        _ if job.is_blas() => BlasScales::Host { alpha: Scalar::TRUE.cast(ty), beta: Scalar::zero(ty) },
        // The kernel does not read these.
        _ => BlasScales::Device { alpha: Ptr::NULL, beta: Ptr::NULL },
    };
    let product = BlasProduct {
        ty,
        a: matrix(from_first_item(device, &a_values, &a.layout)?.each, &a.layout),
        b: matrix(from_first_item(device, &b_values, &b.layout)?.each, &b.layout),
        c: matrix(target.first_item(device)?.cast_const(), target.layout),
        batch,
        rows,
        cols,
        terms,
        scales,
    };
    if job.is_blas() && queue.multiply(&product)? {
        return Ok(());
    }
    run_kernel(queue, job, &product)
}

fn matrix<'a>(first_item: Ptr<'a, Untyped>, layout: &StridedLayout) -> BlasMatrix<'a> {
    let BlasLayout { by_row, leading } = layout.blas_layout().expect("the matrices of a `Gemm` have such a layout");
    BlasMatrix { first_item, by_row, leading, batch_stride: layout.strides[0] }
}

fn run_kernel(queue: Queue<'_>, job: &Gemm, product: &BlasProduct<'_>) -> Result<()> {
    let BlasProduct { a, b, c, batch, rows, cols, terms, .. } = *product;
    // A thread's pointer may run one round past the end of its matrix.
    let reach = |matrix: BlasMatrix<'_>, lines: usize| matrix.leading * (lines.max(terms) + DEPTH);
    let variant = Variant {
        offset: offset_type(reach(a, rows).max(reach(b, cols))),
        tile: Tile::choose(product, queue.device.info().multiprocessors as usize),
        a_by_term: a.by_row,
        b_by_term: !b.by_row,
        scaled: job.scales.is_some(),
    };
    let (alpha, beta) = match product.scales {
        BlasScales::Host { alpha, beta } => (ValuesParam::iso(alpha), ValuesParam::iso(beta)),
        BlasScales::Device { alpha, beta } => {
            (ValuesParam { each: alpha, iso: Literal::ZERO }, ValuesParam { each: beta, iso: Literal::ZERO })
        }
    };
    let module = queue.device.module(variant.source(&job.semiring))?;
    let launch = module.launch(Multiply {
        a: Operand::new(a, rows, variant.a_by_term),
        b: Operand::new(b, cols, variant.b_by_term),
        terms,
        c: Output { values: c.first_item.cast_mut(), batch_stride: c.batch_stride, row_stride: c.leading, alpha, beta },
    });
    let launch = launch.block_shape(variant.tile.threads().pow(2), 0).blocks(variant.tile.count(product));
    queue.run(launch.label("gemm", batch * rows * cols * terms, "terms"))
}

impl<'a> Operand<'a> {
    fn new(matrix: BlasMatrix<'a>, lines: usize, by_term: bool) -> Self {
        let (line_stride, term_stride) = if by_term { (matrix.leading, 1) } else { (1, matrix.leading) };
        Self { values: matrix.first_item, lines, batch_stride: matrix.batch_stride, line_stride, term_stride }
    }
}
