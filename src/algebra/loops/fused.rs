//! CPU loops over dense operands that are compiled for a whole semiring, so that terms stay in vector registers.
//!
//! A semiring made of types has them, a user's included. Of those made from names, only the common ones do, which
//! keeps the build small; the rest multiply and add a batch at a time.

use std::hint::select_unpredictable;

use super::folding::{add_four, fold_lanes, is_plain, plain};
use crate::algebra::types::pod::on_pods;
use crate::algebra::{BinaryOp, Function, Max, Min, Numeric, Plus, Scalar, Second, Times};
use crate::host::simd::{Cpu, STREAM_AHEAD, prefetch};
use crate::host::{typed, typed_mut};
use crate::with_type;

/// Vectors ahead that are prefetched, and the most cache lines of each.
const LOOK_AHEAD: usize = 8;
const MOST_LINES: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Fused {
    pub(crate) full_dots: fn(Cpu, FullDots<'_>),
    pub(crate) dense_rows: fn(Cpu, DenseRows<'_>),
    pub(crate) tiles: fn(Cpu, Tile<'_>),
}

/// `sums[k]` is the dot product of vector `picks[0][k]` of `operands[0]` with vector `picks[1][k]` of `operands[1]`.
pub(crate) struct FullDots<'a> {
    pub(crate) operands: [&'a [u8]; 2],
    pub(crate) picks: [&'a [u32]; 2],
    pub(crate) width: usize,
    pub(crate) sums: &'a mut [u8],
}

/// Each vector of `sums` is the fold of `factor * (vector index of dense)` over a run of factors and indices.
pub(crate) struct DenseRows<'a> {
    pub(crate) lengths: &'a [u32],
    pub(crate) factors: &'a [u8],
    /// It may go on past the last run.
    pub(crate) indices: &'a [u32],
    pub(crate) dense: &'a [u8],
    pub(crate) width: usize,
    pub(crate) neutral: Scalar,
    pub(crate) sums: &'a mut [u8],
}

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
    fn run<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>, const COLUMNS: usize>(self) {
        let add = on_pods::<T>(Add::apply);
        let multiply = on_pods::<T>(Multiply::apply);
        let (lines, _) = typed::<T::Pod>(self.right).as_chunks::<COLUMNS>();
        let (tiles, _) = typed_mut::<T::Pod>(self.sums).as_chunks_mut::<COLUMNS>().0.as_chunks_mut::<{ Tile::ROWS }>();
        for (tile, left) in tiles.iter_mut().zip(typed::<T::Pod>(self.left).chunks_exact(Self::ROWS * lines.len())) {
            // Once no sum is NaN, none becomes so.
            match is_plain::<T, Add>(tile.as_flattened()) {
                true => add_lines(tile, left, lines, multiply, on_pods(|sum, term| plain::<T, Add>(term, sum))),
                false => add_lines(tile, left, lines, multiply, add),
            }
        }
    }
}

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

impl Fused {
    pub(in crate::algebra) fn of<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>() -> Self {
        Self {
            full_dots: |cpu, job| {
                cpu.vectorised(
                    #[inline(always)]
                    || job.run::<T, Add, Multiply>(),
                )
            },
            tiles: |cpu, job| {
                cpu.vectorised(
                    #[inline(always)]
                    || {
                        if const { Tile::columns(size_of::<T>()) == 32 } {
                            job.run::<T, Add, Multiply, 32>()
                        } else {
                            job.run::<T, Add, Multiply, 16>()
                        }
                    },
                )
            },
            dense_rows: |cpu, job| {
                cpu.vectorised(
                    #[inline(always)]
                    || job.run::<T, Add, Multiply>(),
                )
            },
        }
    }

    pub(in crate::algebra) fn of_builtins(add: &Function, multiply: &Function) -> Option<Self> {
        macro_rules! common {
            ($($add:ident $multiply:ident $types:tt)*) => {
                match () {
                    $(_ if add.is::<$add>() && multiply.is::<$multiply>() => {
                        with_type!(add.ty, T in $types => Some(Self::of::<T, $add, $multiply>()), else None)
                    })*
                    _ => None,
                }
            };
        }
        common! {
            Plus Times [I32 I64 U32 U64 F32 F64 C32 C64]
            Plus Second [F32 F64]
            Min Plus [I32 I64 F32 F64]
            Max Plus [F32 F64]
        }
    }
}

#[inline(always)]
fn ask_for<T>(dense: &[T], vector: Option<&u32>, width: usize) {
    let line = 64 / size_of::<T>();
    if let Some(&vector) = vector {
        (0..MOST_LINES.min(width / line + 1)).for_each(|k| prefetch(dense, vector as usize * width + k * line));
    }
}

impl FullDots<'_> {
    #[inline(always)]
    fn run<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>(self) {
        let add = on_pods::<T>(Add::apply);
        let multiply = on_pods::<T>(Multiply::apply);
        let (Self { picks: [lefts, rights], width, .. }, [left, right]) = (&self, self.operands.map(typed::<T::Pod>));
        let (lefts, rights, width) = (*lefts, *rights, *width);
        for (k, (sum, (&x, &y))) in typed_mut(self.sums).iter_mut().zip(lefts.iter().zip(rights)).enumerate() {
            ask_for(right, rights.get(k + LOOK_AHEAD), width);
            let (xs, ys) = (&left[x as usize * width..][..width], &right[y as usize * width..][..width]);
            *sum = fold_lanes::<T::Pod, false>(xs, ys, multiply, add);
        }
    }
}

impl DenseRows<'_> {
    #[inline(always)]
    fn run<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>(self) {
        let add = on_pods::<T>(Add::apply);
        let multiply = on_pods::<T>(Multiply::apply);
        let Self { lengths, mut indices, width, .. } = self;
        let (mut factors, dense, neutral) =
            (typed::<T::Pod>(self.factors), typed::<T::Pod>(self.dense), self.neutral.get::<T>().to_pod());
        if width == 1 {
            for (sum, &length) in typed_mut(self.sums).iter_mut().zip(lengths) {
                let (len, term) =
                    (length as usize, |factor: T::Pod, index: u32| multiply(factor, dense[index as usize]));
                let done = len.saturating_sub(1) / 4 * 4;
                let fours = factors[..done].as_chunks::<4>().0.iter().zip(indices.as_chunks::<4>().0);
                let first = fours.fold(neutral, |sum, (x, at)| add(sum, add_four(|k| term(x[k], at[k]), add)));
                // As in `fold_fours`, for terms that are in no array.
                let last = match (factors[done..].first_chunk::<4>(), indices[done..].first_chunk::<4>()) {
                    (Some(x), Some(at)) => {
                        // A choice between floats would be compiled to a branch, so it is between their places.
                        let terms: [T::Pod; 5] =
                            std::array::from_fn(|k| if k < 4 { term(x[k], at[k]) } else { neutral });
                        add_four(|k| terms[select_unpredictable(done + k < len, k, 4)], add)
                    }
                    _ => add_four(
                        |k| if done + k < len { term(factors[done + k], indices[done + k]) } else { neutral },
                        add,
                    ),
                };
                *sum = add(first, last);
                (factors, indices) = (&factors[len..], &indices[len..]);
                prefetch(factors, STREAM_AHEAD / size_of::<T>());
                prefetch(indices, STREAM_AHEAD / 4);
            }
            return;
        }
        for (sums, &length) in typed_mut::<T::Pod>(self.sums).chunks_exact_mut(width).zip(lengths) {
            let own;
            (own, factors) = factors.split_at(length as usize);
            let mut column = 0;
            macro_rules! blocks { ($($size:literal)*) => {$(
                while width - column >= $size {
                    let mut block = [neutral; $size];
                    for (k, (&factor, &index)) in own.iter().zip(indices).enumerate() {
                        ask_for(dense, indices.get(k + LOOK_AHEAD).filter(|_| column == 0), width);
                        let terms = &dense[index as usize * width + column..][..$size];
                        for lane in 0..$size {
                            block[lane] = add(block[lane], multiply(factor, terms[lane]));
                        }
                    }
                    sums[column..column + $size].copy_from_slice(&block);
                    column += $size;
                }
            )*}; }
            blocks!(64 16 4 1);
            indices = &indices[length as usize..];
        }
    }
}
