//! A semiring as kernels take it.

use std::fmt::{self, Display};

use crate::algebra::loops::fused::Fused;
use crate::algebra::loops::relax_loop::RelaxLoop;
use crate::algebra::loops::row_loops::{RowLoops, RowLoopsByOrder};
use crate::algebra::{
    BinaryOp, DynMonoid, Function, Monoid, Numeric, Operands, Plus, Scalar, Side, Times, Type, builtin,
};

/// A semiring whose type is known at run time. Unless the multiplier is positional, it and the monoid compute in one
/// type.
#[derive(Clone, Copy)]
pub(crate) struct DynSemiring {
    pub(crate) add: DynMonoid,
    pub(crate) multiply: Function,
    /// The type that the sums are finally cast to.
    pub(crate) output: Type,
    /// The CPU's loops that multiply and add in one, if they were compiled for this semiring.
    pub(crate) fused: Option<Fused>,
    pub(crate) row_loops: Option<RowLoopsByOrder>,
    pub(crate) relax_loop: Option<RelaxLoop>,
}

impl DynSemiring {
    /// The monoid must be of the multiplier's output type. A comparison's truth values are reduced as ones and zeros of
    /// its operands' type, so that a kernel deals with only one type.
    pub(crate) fn new(add: DynMonoid, multiply: Function) -> Self {
        let output = add.ty();
        let is_comparison = output != multiply.ty && multiply.side.is_none();
        let add = if is_comparison { builtin::on_truth_values(&add, multiply.ty) } else { add };
        let fused = Fused::of_builtins(&add.function, &multiply);
        let row_loops = RowLoopsByOrder::of_builtins(&add.function, &multiply);
        let relax_loop = RelaxLoop::of_builtins(&add.function, &multiply);
        Self { add, multiply, output, fused, row_loops, relax_loop }
    }

    /// The semiring of two Rust types, which always has fused loops.
    pub(super) fn of<T: Numeric, Add: Monoid<T>, Multiply: BinaryOp<T>>() -> Self {
        Self {
            add: DynMonoid::of::<T, Add>(),
            multiply: Function::binary::<T, Multiply>(),
            output: T::TYPE,
            fused: Some(Fused::of::<T, Add, Multiply>()),
            row_loops: Some(RowLoopsByOrder::of::<T, Add, Multiply>()),
            relax_loop: RelaxLoop::if_picking::<T, Add, Multiply>(),
        }
    }

    /// `any_first` or `any_second`, which only moves the values of one side.
    pub(crate) fn moving(ty: Type, side: Side) -> Self {
        Self::new(DynMonoid::any(ty), Function::pick(ty, side))
    }

    /// The semiring to use once the operand on `side` holds, as its values, the indices that a positional multiplier
    /// would give. Any other semiring is unchanged.
    pub(crate) fn on_values(&self, side: Side) -> Self {
        if self.multiply.side.is_none() {
            return *self;
        }
        Self { output: self.output, ..Self::new(self.add, Function::pick(self.ty(), side)) }
    }

    /// The type of the terms and of their sums.
    pub(crate) fn ty(&self) -> Type {
        self.add.ty()
    }

    pub(crate) fn is_plus_times(&self) -> bool {
        self.add.function.is::<Plus>() && self.multiply.is::<Times>()
    }

    /// The value of every term, if the values of both operands are iso. The first is the multiplier's `y` if `flipxy`.
    pub(crate) fn constant_term(&self, first: Option<Scalar>, second: Option<Scalar>, flipxy: bool) -> Option<Scalar> {
        let Operands { x, y } = Operands::ordered(first?, second?, flipxy);
        Some(self.multiply.apply(x, y))
    }

    /// True if a CPU kernel may compute terms that it then discards, to spare a branch. That needs a loop for the whole
    /// semiring, and would be slow for a function such as `pow`.
    pub(crate) fn has_cheap_terms(&self) -> bool {
        self.row_loops.is_some() && !self.multiply.works_in_batches()
    }

    /// The loops of a row-wise product, if there are any.
    pub(crate) fn row_loops(&self, flipxy: bool) -> Option<RowLoops> {
        self.row_loops.map(|loops| if flipxy { loops.flipped } else { loops.direct })
    }

    /// The fused loops, if there are any and they serve operands in this order.
    pub(crate) fn loops(&self, flipxy: bool) -> Option<Fused> {
        if flipxy && !self.multiply.commutes { None } else { self.fused }
    }
}

impl Display for DynSemiring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.add, self.multiply)
    }
}
