//! Products of floats, by faer.

use faer::linalg::matmul::matmul;
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};

use super::gemm::Product;
use crate::algebra::{Numeric, Scalar};
use crate::host::{typed, typed_mut};
use crate::kernel::BlasLayout;
use crate::with_type;

/// A smaller product is not worth faer's threads.
const THREADED_TERMS: usize = 1 << 22;

/// `out` begins at the result's first item.
pub(super) fn multiply(product: &Product<'_>, out: &mut [u8], may_use_threads: bool) {
    let threaded = may_use_threads && product.sizes.iter().product::<usize>() >= THREADED_TERMS;
    let threads = if threaded { Par::rayon(rayon::current_num_threads()) } else { Par::Seq };
    with_type!(product.semiring.ty(), T in [F32 F64 C32 C64] => typed_multiply::<T>(product, typed_mut(out), threads), else unreachable!("it is a float"))
}

fn typed_multiply<T: Numeric + ComplexField + bytemuck::Pod>(product: &Product<'_>, out: &mut [T], threads: Par) {
    let ([rows, cols, terms], leading) = (product.sizes, product.leading);
    let [a, b] = [(0, rows, terms), (1, terms, cols)].map(|(side, rows, cols)| {
        let values = typed::<T>(product.operands[side].values);
        let BlasLayout { by_row, leading } = product.operands[side].layout;
        match by_row {
            true => MatRef::from_column_major_slice_with_stride(values, cols, rows, leading).transpose(),
            false => MatRef::from_column_major_slice_with_stride(values, rows, cols, leading),
        }
    });
    let [alpha, beta] = product.scales.map_or([T::ONE, T::ZERO], |scales| scales.each_ref().map(Scalar::get));
    if beta != T::ZERO && beta != T::ONE {
        let olds = out.chunks_mut(leading).take(rows).flat_map(|row| &mut row[..cols]);
        olds.for_each(|old| *old = beta.times(*old));
    }
    let target = MatMut::from_column_major_slice_with_stride_mut(out, cols, rows, leading).transpose_mut();
    matmul(target, if beta == T::ZERO { Accum::Replace } else { Accum::Add }, a, b, alpha, threads);
}
