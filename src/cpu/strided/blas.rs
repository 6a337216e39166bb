//! Products of floats, by faer.

use bytemuck::Pod;
use faer::linalg::matmul::matmul;
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};

use super::gemm::{Operand, Product};
use crate::algebra::Numeric;
use crate::host::{typed, typed_mut};
use crate::kernel::BlasLayout;
use crate::with_type;

/// A smaller product is not worth faer's threads.
const THREADED_TERMS: usize = 1 << 22;

/// `out` begins at the result's first item.
pub(super) fn multiply(product: &Product<'_>, out: &mut [u8], may_use_threads: bool) {
    let is_threaded = may_use_threads && product.rows * product.cols * product.terms >= THREADED_TERMS;
    let threads = if is_threaded { Par::rayon(rayon::current_num_threads()) } else { Par::Seq };
    with_type!(product.semiring.ty(), T in [F32 F64 C32 C64] => {
        typed_multiply::<T>(product, typed_mut(out), threads)
    }, else unreachable!("only products of floats go to faer"))
}

fn typed_multiply<T: Numeric + ComplexField + Pod>(product: &Product<'_>, out: &mut [T], threads: Par) {
    let Product { a, b, scales, rows, cols, terms, out_leading, .. } = *product;
    let alpha = scales.map_or(T::ONE, |scales| scales.alpha.get());
    let beta = scales.map_or(T::ZERO, |scales| scales.beta.get());
    // faer either replaces the target or adds to it, so any other beta is applied first.
    if beta != T::ZERO && beta != T::ONE {
        for row in out.chunks_mut(out_leading).take(rows) {
            for old in &mut row[..cols] {
                *old = beta.times(*old);
            }
        }
    }
    let accumulation = if beta == T::ZERO { Accum::Replace } else { Accum::Add };
    let target = MatMut::from_column_major_slice_with_stride_mut(out, cols, rows, out_leading).transpose_mut();
    matmul(target, accumulation, matrix::<T>(a, rows, terms), matrix::<T>(b, terms, cols), alpha, threads);
}

fn matrix<T: Pod>(operand: Operand<'_>, rows: usize, cols: usize) -> MatRef<'_, T> {
    let values = typed(operand.values);
    let BlasLayout { by_row, leading } = operand.layout;
    if by_row {
        MatRef::from_column_major_slice_with_stride(values, cols, rows, leading).transpose()
    } else {
        MatRef::from_column_major_slice_with_stride(values, rows, cols, leading)
    }
}
