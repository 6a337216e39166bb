//! The loop of `relax_rows.rs`, compiled for a whole semiring. Every semiring that is made of types and can be propagated
//! has one, and so do the common named ones.

use super::relax_rows::{RelaxRows, bits_of};
use crate::algebra::types::pod::on_pods;
use crate::algebra::{BinaryOp, Function, Land, Lor, Max, Min, Monoid, Numeric, Plus, SaturatingPlus, Terminal, Times};
use crate::host::simd::Cpu;
use crate::with_type;

#[derive(Clone, Copy)]
pub(crate) struct RelaxLoop(pub(crate) fn(Cpu, RelaxRows<'_>));

impl RelaxLoop {
    pub(in crate::algebra) fn if_picking<T: Numeric, Add: Monoid<T>, Multiply: BinaryOp<T>>() -> Option<Self> {
        if const { Add::PICKS && T::TYPE.is_real() && !matches!(Add::TERMINAL, Terminal::Always) } {
            Some(Self::of::<T, Add, Multiply>())
        } else {
            None
        }
    }

    fn of<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>() -> Self {
        Self(|cpu, rows| {
            let add = on_pods::<T>(Add::apply);
            rows.run(cpu, |term, value| bits_of(add(term, value)) ^ bits_of(value), on_pods::<T>(Multiply::apply))
        })
    }

    pub(in crate::algebra) fn of_builtins(add: &Function, multiply: &Function) -> Option<Self> {
        return_loops_if_listed! {
            add, multiply;
            Min Plus [F32 F64]
            Min SaturatingPlus [I32 I64 U32 U64]
            Max Min [F64]
            Max Times [F64]
            Lor Land [Bool]
        }
        None
    }
}
