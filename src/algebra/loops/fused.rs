//! The CPU loops over dense operands that are compiled for a whole semiring, so that terms stay in registers.
//!
//! A semiring made of types has them, a user's included. Of those made from names, only the common ones do, which
//! keeps the build small; the rest multiply and add a batch at a time.

use super::dense_rows::DenseRows;
use super::full_dots::FullDots;
use super::spmv::Spmv;
use super::tile::Tile;
use crate::algebra::{BinaryOp, Function, Max, Min, Numeric, Plus, Second, Times};
use crate::host::simd::{Cpu, prefetch};
use crate::with_type;

/// How many dense vectors ahead are prefetched, and the most cache lines of each.
pub(super) const LOOK_AHEAD: usize = 8;
const MAX_PREFETCHED_LINES: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Fused {
    pub(crate) full_dots: fn(Cpu, FullDots<'_>),
    pub(crate) spmv: fn(Spmv<'_>),
    pub(crate) dense_rows: fn(Cpu, DenseRows<'_>),
    pub(crate) tiles: fn(Cpu, Tile<'_>),
}

impl Fused {
    pub(in crate::algebra) fn of<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>() -> Self {
        macro_rules! vectorised {
            () => {
                |cpu, job| {
                    cpu.vectorised(
                        #[inline(always)]
                        || job.run::<T, Add, Multiply>(),
                    )
                }
            };
        }
        Self {
            full_dots: vectorised!(),
            spmv: |job| job.run::<T, Add, Multiply>(),
            dense_rows: vectorised!(),
            tiles: vectorised!(),
        }
    }

    pub(in crate::algebra) fn of_builtins(add: &Function, multiply: &Function) -> Option<Self> {
        return_loops_if_listed! {
            add, multiply;
            Plus Times [I32 I64 U32 U64 F32 F64 C32 C64]
            Plus Second [F32 F64]
            Min Plus [I32 I64 F32 F64]
            Max Plus [F32 F64]
        }
        None
    }
}

/// Starts loading the `width` values of a dense operand from `start` on.
#[inline(always)]
pub(super) fn prefetch_vector<T>(dense: &[T], start: usize, width: usize) {
    let line = 64 / size_of::<T>();
    for k in 0..MAX_PREFETCHED_LINES.min(width / line + 1) {
        prefetch(dense, start + k * line);
    }
}
