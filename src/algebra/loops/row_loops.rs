//! The CPU's inner loops over two sparse operands that are compiled for a whole semiring.
//!
//! They are short, and those of the row-wise product are scalar code that is compiled once for all instruction sets. That
//! makes them cheap enough to have for more of the named semirings than the loops in `fused.rs`.

use super::scattered_dots::ScatteredLoop;
use super::sparse_row::SparseRow;
use super::stencil_rows::StencilRows;
use crate::algebra::types::pod::on_pods;
use crate::algebra::{BinaryOp, First, Function, Land, Lor, Max, Min, Numeric, Pair, PairBody, Plus, Second, Times};
use crate::with_type;

#[derive(Clone, Copy)]
pub(crate) struct RowLoops {
    pub(crate) sparse_row: fn(SparseRow<'_>),
    pub(crate) stencil_rows: fn(StencilRows<'_>) -> usize,
    /// Only types of 4 or 8 bytes have this one.
    pub(crate) scattered_dots: Option<ScatteredLoop>,
}

/// The loops for a job whose left operand is the multiplier's `x`, and for one in which it is `y`.
#[derive(Clone, Copy)]
pub(crate) struct RowLoopsByOrder {
    pub(crate) direct: RowLoops,
    pub(crate) flipped: RowLoops,
}

impl RowLoops {
    fn of<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>, const FLIPXY: bool>() -> Self {
        #[inline(always)]
        fn multiply<T: Numeric, Multiply: BinaryOp<T>, const FLIPXY: bool>(left: T, right: T) -> T {
            if FLIPXY { Multiply::apply(right, left) } else { Multiply::apply(left, right) }
        }
        let scattered_dots: Option<ScatteredLoop> = if const { matches!(size_of::<T>(), 4 | 8) } {
            Some(|cpu, dots| {
                cpu.vectorised(
                    #[inline(always)]
                    || dots.run(on_pods::<T>(Add::apply), on_pods(multiply::<T, Multiply, FLIPXY>)),
                )
            })
        } else {
            None
        };
        Self {
            scattered_dots,
            sparse_row: |row| row.run(on_pods::<T>(Add::apply), on_pods(multiply::<T, Multiply, FLIPXY>)),
            stencil_rows: |rows| rows.run(on_pods::<T>(Add::apply), on_pods(multiply::<T, Multiply, FLIPXY>)),
        }
    }
}

impl RowLoopsByOrder {
    pub(in crate::algebra) fn of<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>() -> Self {
        let direct = RowLoops::of::<T, Add, Multiply, false>();
        let flipped = if const { Multiply::COMMUTES } { direct } else { RowLoops::of::<T, Add, Multiply, true>() };
        Self { direct, flipped }
    }

    pub(in crate::algebra) fn of_builtins(add: &Function, multiply: &Function) -> Option<Self> {
        if add.is::<Plus>() && multiply.is::<Pair>() {
            return with_type!(add.ty, T in [I32 I64 U32 U64 F32 F64] => Some(Self::of::<T, Plus, PairBody>()), else None);
        }
        return_loops_if_listed! {
            add, multiply;
            Plus Times [I32 I64 U32 U64 F32 F64 C32 C64]
            Plus First [I64 F32 F64]
            Plus Second [I64 F32 F64]
            Min Plus [I32 I64 F32 F64]
            Min First [I64]
            Min Second [I64]
            Max Plus [F32 F64]
            Max Times [F32 F64]
            Max Min [F32 F64]
            Lor Land [Bool]
        }
        None
    }
}
