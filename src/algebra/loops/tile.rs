//! The innermost block of a GEMM, compiled for a whole semiring.

use super::sums::{is_plain, plain};
use crate::algebra::types::pod::on_pods;
use crate::algebra::{BinaryOp, Numeric};
use crate::host::{typed, typed_mut};

/// Adds the product of two blocks, each by row, to `sums`. That and `right` are [`columns`](Self::columns) wide, and
/// the rows are a multiple of [`ROWS`](Self::ROWS).
pub(crate) struct Tile<'a> {
    pub(crate) left: &'a [u8],
    pub(crate) right: &'a [u8],
    pub(crate) sums: &'a mut [u8],
}

impl Tile<'_> {
    /// With AVX-512, a tile of this many rows takes 8 of the 32 vector registers; with AVX2, all that there are.
    pub(crate) const ROWS: usize = 4;

    pub(crate) const fn columns(size: usize) -> usize {
        if size <= 4 { 32 } else { 16 }
    }

    #[inline(always)]
    pub(super) fn run<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>(self) {
        if const { Tile::columns(size_of::<T>()) == 32 } {
            self.run_with_columns::<T, Add, Multiply, 32>();
        } else {
            self.run_with_columns::<T, Add, Multiply, 16>();
        }
    }

    #[inline(always)]
    fn run_with_columns<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>, const COLUMNS: usize>(self) {
        let add = on_pods::<T>(Add::apply);
        let multiply = on_pods::<T>(Multiply::apply);
        let (lines, _) = typed::<T::Pod>(self.right).as_chunks::<COLUMNS>();
        let (sum_rows, _) = typed_mut::<T::Pod>(self.sums).as_chunks_mut::<COLUMNS>();
        let (tiles, _) = sum_rows.as_chunks_mut::<{ Tile::ROWS }>();
        for (tile, left) in tiles.iter_mut().zip(typed::<T::Pod>(self.left).chunks_exact(Self::ROWS * lines.len())) {
            // Once no sum is NaN, none becomes so.
            if is_plain::<T, Add>(tile.as_flattened()) {
                add_lines(tile, left, lines, multiply, on_pods(|sum, term| plain::<T, Add>(term, sum)));
            } else {
                add_lines(tile, left, lines, multiply, add);
            }
        }
    }
}

/// Adds to each row of a tile every line of the right block, times that row's value in the left block.
///
/// The four rows are separate variables, because the compiler then keeps them in registers.
#[inline(always)]
fn add_lines<T: Copy, const COLUMNS: usize>(
    tile: &mut [[T; COLUMNS]; Tile::ROWS],
    left: &[T],
    lines: &[[T; COLUMNS]],
    multiply: impl Fn(T, T) -> T,
    add: impl Fn(T, T) -> T,
) {
    let [mut a, mut b, mut c, mut d] = *tile;
    let row = |row: usize| &left[row * lines.len()..][..lines.len()];
    for (((line, &w), &x), (&y, &z)) in lines.iter().zip(row(0)).zip(row(1)).zip(row(2).iter().zip(row(3))) {
        for k in 0..COLUMNS {
            a[k] = add(a[k], multiply(w, line[k]));
            b[k] = add(b[k], multiply(x, line[k]));
            c[k] = add(c[k], multiply(y, line[k]));
            d[k] = add(d[k], multiply(z, line[k]));
        }
    }
    *tile = [a, b, c, d];
}
