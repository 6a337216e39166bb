//! The inner loop of SpMM, compiled for a whole semiring.

use std::hint::select_unpredictable;

use super::fused::{LOOK_AHEAD, prefetch_vector};
use crate::algebra::types::pod::on_pods;
use crate::algebra::{BinaryOp, Numeric, Scalar};
use crate::host::{typed, typed_mut};

/// Each vector of `sums` is the sum of `factor * (vector index of dense)` over a run of factors and indices.
pub(crate) struct DenseRows<'a> {
    pub(crate) lengths: &'a [u32],
    pub(crate) factors: &'a [u8],
    /// The index of each factor. The slice may be longer than the runs, and what follows is only prefetched.
    pub(crate) indices: &'a [u32],
    pub(crate) dense: &'a [u8],
    pub(crate) width: usize,
    /// The values from one vector of `dense` to the next. It is the width, or zero if all vectors are the same.
    pub(crate) stride: usize,
    /// If some vectors of `dense` have holes: for each factor, a bit for each place of its vector that has an entry, in
    /// as many words as the width needs.
    pub(crate) present: Option<&'a [u64]>,
    pub(crate) neutral: Scalar,
    pub(crate) sums: &'a mut [u8],
}

/// One vector of the left operand.
#[derive(Clone, Copy)]
struct Row<'a, T> {
    factors: &'a [T],
    /// These two go on into the next rows.
    indices: &'a [u32],
    present: Option<&'a [u64]>,
}

/// What all rows have in common.
struct Shared<'a, T, Add, Multiply> {
    dense: &'a [T],
    width: usize,
    stride: usize,
    neutral: T,
    add: Add,
    multiply: Multiply,
}

impl DenseRows<'_> {
    #[inline(always)]
    pub(super) fn run<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>(self) {
        let Self { width, stride, mut indices, mut present, .. } = self;
        let shared = Shared {
            dense: typed::<T::Pod>(self.dense),
            width,
            stride,
            neutral: self.neutral.get::<T>().to_pod(),
            add: on_pods::<T>(Add::apply),
            multiply: on_pods::<T>(Multiply::apply),
        };
        let mut factors = typed::<T::Pod>(self.factors);
        for (sums, &length) in typed_mut::<T::Pod>(self.sums).chunks_exact_mut(width).zip(self.lengths) {
            let len = length as usize;
            let row = Row { factors: &factors[..len], indices, present };
            let column = shared.add_blocks::<64>(row, 0, sums);
            let column = shared.add_blocks::<16>(row, column, sums);
            let column = shared.add_blocks::<4>(row, column, sums);
            shared.add_blocks::<1>(row, column, sums);
            factors = &factors[len..];
            indices = &indices[len..];
            present = present.map(|words| &words[len * width.div_ceil(64)..]);
        }
    }
}

impl<T: Copy, Add: Fn(T, T) -> T, Multiply: Fn(T, T) -> T> Shared<'_, T, Add, Multiply> {
    /// Computes as many blocks of `LANES` sums as fit from `column` on, and returns the column after them. A block
    /// stays in registers while the row's terms are added to it.
    #[inline(always)]
    fn add_blocks<const LANES: usize>(&self, row: Row<'_, T>, mut column: usize, sums: &mut [T]) -> usize {
        let Self { add, multiply, width, .. } = self;
        while width - column >= LANES {
            let mut block = [self.neutral; LANES];
            let entries = row.factors.iter().zip(row.indices).enumerate();
            if let Some(present) = row.present {
                for (k, (&factor, &index)) in entries {
                    let values = self.block::<LANES>(index, row.indices.get(k + LOOK_AHEAD), column);
                    let bits = present[k * width.div_ceil(64) + column / 64] >> (column % 64);
                    for lane in 0..LANES {
                        // A hole may hold any value, so its term is computed and then not used.
                        let sum = add(block[lane], multiply(factor, values[lane]));
                        block[lane] = select_unpredictable(has_bit::<T>(bits, lane), sum, block[lane]);
                    }
                }
            } else {
                for (k, (&factor, &index)) in entries {
                    let values = self.block::<LANES>(index, row.indices.get(k + LOOK_AHEAD), column);
                    for lane in 0..LANES {
                        block[lane] = add(block[lane], multiply(factor, values[lane]));
                    }
                }
            }
            sums[column..column + LANES].copy_from_slice(&block);
            column += LANES;
        }
        column
    }

    /// A block of vector `index`. The first block of a row also starts loading a `later` vector.
    #[inline(always)]
    fn block<const LANES: usize>(&self, index: u32, later: Option<&u32>, column: usize) -> &[T] {
        if let (Some(&later), 0) = (later, column) {
            prefetch_vector(self.dense, later as usize * self.stride, self.width);
        }
        &self.dense[index as usize * self.stride + column..][..LANES]
    }
}

/// Tests a bit in a word as wide as `T`, so that the tests of a block fill the same vector lanes as its values.
#[inline(always)]
fn has_bit<T>(bits: u64, lane: usize) -> bool {
    if size_of::<T>() >= 8 { bits & 1 << lane != 0 } else { (bits >> (lane / 32 * 32)) as u32 & 1 << (lane % 32) != 0 }
}
