//! A batch of dense products, shared among threads. Each product, or band of one, goes to faer or to `blocked.rs`.

use super::blocked::{self, BLOCK_ROWS, Workspace};
use crate::Result;
use crate::algebra::{DynSemiring, Scalar, Tile};
use crate::host::simd::Cpu;
use crate::host::{self, GRAIN};
use crate::kernel::{BlasLayout, Gemm, StridedLayout, View};
use crate::storage::Array;

/// Terms that are worth waking a thread for.
const PIECE_TERMS: usize = 32 * GRAIN;

/// A matrix from its first item on.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub(super) values: &'a [u8],
    pub(super) layout: BlasLayout,
}

#[derive(Clone, Copy)]
pub(super) struct Scales {
    pub(super) alpha: Scalar,
    pub(super) beta: Scalar,
}

/// One product of a batch. A is `rows` by `terms`, and B is `terms` by `cols`.
pub(super) struct Product<'a> {
    pub(super) semiring: &'a DynSemiring,
    pub(super) a: Operand<'a>,
    pub(super) b: Operand<'a>,
    pub(super) scales: Option<Scales>,
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) terms: usize,
    /// The leading dimension of the result, which is by row.
    pub(super) out_leading: usize,
}

/// Whether faer computes this product. Without the feature `faer`, floats take maskmul's kernel too.
pub(super) fn uses_faer(job: &Gemm) -> bool {
    cfg!(feature = "faer") && job.is_blas()
}

pub(super) fn gemm(cpu: Cpu, job: &Gemm, arrays: &[Array], target: &StridedLayout, out: &mut [u8]) -> Result<()> {
    let [batch, rows, cols, terms] = job.sizes();
    let size = job.semiring.ty().size();
    let [a, b] = &job.operands;
    let a_values = a.values(arrays);
    let b_values = b.values(arrays);
    let a_bytes = a_values.host()?.bytes;
    let b_bytes = b_values.host()?.bytes;
    let scales = match &job.scales {
        Some([alpha, beta]) => Some(Scales { alpha: only_item(alpha, arrays)?, beta: only_item(beta, arrays)? }),
        None => None,
    };
    let matrix_start = |layout: &StridedLayout, matrix: usize| (layout.offset + matrix * layout.strides[0]) * size;
    let product = |matrix: usize| Product {
        semiring: &job.semiring,
        a: Operand { values: &a_bytes[matrix_start(&a.layout, matrix)..], layout: blas_layout(&a.layout) },
        b: Operand { values: &b_bytes[matrix_start(&b.layout, matrix)..], layout: blas_layout(&b.layout) },
        scales,
        rows,
        cols,
        terms,
        out_leading: blas_layout(target).leading,
    };

    // Bands of rows are numbered through the whole batch, in which order they lie in the target.
    let threads = rayon::current_num_threads();
    let band_rows = band_rows(job, threads);
    let bands_per_matrix = rows.div_ceil(band_rows);
    let first_row = |band: usize| band % bands_per_matrix * band_rows;
    let band_start =
        |band: usize| matrix_start(target, band / bands_per_matrix) + first_row(band) * target.strides[1] * size;

    // With fewer products than threads, they run one after another, and faer shares each among the threads.
    let faer_has_threads = uses_faer(job) && batch < threads;
    let bands_per_piece = if faer_has_threads { batch } else { (PIECE_TERMS / (band_rows * cols * terms)).max(1) };
    let pieces = host::chunk_ranges(batch * bands_per_matrix, bands_per_piece);
    let mut bounds = vec![0];
    bounds.extend(pieces[1..].iter().map(|bands| band_start(bands.start)));
    bounds.push(out.len());

    let parts = host::split_by(out, &bounds).into_iter().zip(pieces).zip(&bounds);
    host::map_each_with(parts, Workspace::default, |workspace, ((part, bands), part_start)| {
        for band in bands {
            let product = product(band / bands_per_matrix);
            let out = &mut part[band_start(band) - part_start..];
            #[cfg(feature = "faer")]
            if uses_faer(job) {
                super::blas::multiply(&product, out, faer_has_threads);
                continue;
            }
            let rows = first_row(band)..product.rows.min(first_row(band) + band_rows);
            blocked::multiply_band(cpu, &product, rows, workspace, out);
        }
    });
    Ok(())
}

/// The rows that a thread computes at a time: few enough to share the work evenly, and enough to be worth a thread.
fn band_rows(job: &Gemm, threads: usize) -> usize {
    let [batch, rows, cols, terms] = job.sizes();
    if uses_faer(job) {
        return rows;
    }
    let bands = rows.div_ceil(BLOCK_ROWS).next_multiple_of(threads.div_ceil(batch));
    let worthwhile = rows.div_ceil(bands).max(PIECE_TERMS / (cols * terms));
    worthwhile.next_multiple_of(Tile::ROWS).min(BLOCK_ROWS).min(rows)
}

fn blas_layout(layout: &StridedLayout) -> BlasLayout {
    layout.blas_layout().expect("every array of a GEMM job has one")
}

/// The value of an array with no axes.
fn only_item(view: &View, arrays: &[Array]) -> Result<Scalar> {
    Ok(Scalar::from_bytes(view.ty(), view.values(arrays).host()?.at(view.layout.offset)))
}
