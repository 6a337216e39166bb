//! Operations on dense arrays, and the calls that compute them.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::Range;

use super::Dense;
use super::checked::Checked;
use crate::algebra::{
    Element, ElementOrDynamic, IntoOperator, IntoReducer, IntoSemiring, IntoUnary, Numeric, Plus, Scalar, Semiring,
    Times, implied_cast,
};
use crate::error::ensure;
use crate::exec::{Formula, Program, Scales};
use crate::kernel::{Data, View};
use crate::storage::Values;
use crate::{Engine, Result};

/// An operation on dense arrays that has not run yet. [`eval`](Self::eval) gives its result new storage,
/// [`Dense::assign`] writes it to yours, and a [`Recording`](super::Recording) makes it a step of a pipeline.
#[must_use = "nothing is computed until `eval` or `assign` is called"]
pub struct Op<T> {
    /// An error in the operands is kept until the operation is used.
    checked: Result<Checked>,
    element: PhantomData<fn() -> T>,
}

impl<T> Op<T> {
    fn new(checked: Result<Checked>) -> Self {
        Self { checked, element: PhantomData }
    }

    /// Adds the operation to a program, with a new array for its result.
    pub(super) fn compute_in(self, program: &mut Program) -> Result<View> {
        let Checked { formula, shape, ty } = self.checked?;
        if let Formula::Product(product) = &formula
            && let Some(Scales { beta, .. }) = &product.scales
        {
            let is_zero = beta.iso().is_some_and(|beta| !beta.is_true());
            ensure!(is_zero, "unless beta is the constant 0, a gemm needs an array to add to; use `assign`");
        }
        program.compute(&formula, ty, &shape)
    }

    /// Adds the operation to a program, with its result going to `target`.
    pub(super) fn write_in(self, program: &mut Program, target: &View) -> Result<()> {
        let Checked { formula, shape, .. } = self.checked?;
        ensure!(
            shape == target.shape(),
            Dimension,
            "the result is {shape:?} and the target is {:?}, but they must have the same shape",
            target.shape()
        );
        program.write(&formula, target)
    }

    /// Computes the result, in new storage with the last axis fastest.
    pub fn eval(self, engine: &Engine) -> Result<Dense<T>> {
        let mut program = Program::default();
        let result = self.compute_in(&mut program)?;
        let mut arrays = Vec::new();
        engine.run_program(&program, &mut arrays)?;
        Ok(Dense::wrap(View::new(result.values(&arrays), result.layout)))
    }
}

impl<T: Numeric> Op<T> {
    /// 0, 1, 2 and so on along one axis, repeated along the others.
    pub fn counting(shape: &[usize], axis: usize) -> Self {
        Self::new(Checked::count(shape, axis, T::TYPE))
    }
}

impl<T> Debug for Op<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.checked {
            Ok(Checked { shape, ty, .. }) => write!(f, "Op<{ty}>({shape:?})"),
            Err(cause) => write!(f, "Op({cause})"),
        }
    }
}

impl<T> Dense<T> {
    /// The same items.
    pub fn copy(&self) -> Op<T> {
        Op::new(Checked::cast(&self.view, self.view.ty()))
    }

    /// Each item converted as by [`Numeric::cast`].
    pub fn cast<U: Element>(&self) -> Op<U> {
        Op::new(Checked::cast(&self.view, U::TYPE))
    }

    /// An operator applied to each item: `Cos`, `Times.right(2.0)`, or your own.
    pub fn map<Map: IntoUnary<T>>(&self, operator: Map) -> Op<Map::Output> {
        let bound = operator.into_unary().bound.simplified();
        Op::new(Checked::zip(&self.view, &View::scalar(bound.scalar), bound.function, bound.flipxy))
    }

    /// An operator applied to the items of two arrays, each [`broadcast`](Self::broadcast) to the shape of both.
    pub fn zip<B: ElementOrDynamic, Zip: IntoOperator<T>>(&self, other: &Dense<B>, operator: Zip) -> Op<Zip::Output> {
        const { implied_cast::<B>(Zip::RIGHT_OPERAND_TYPE) };
        Op::new(Checked::zip(&self.view, &other.view, operator.into_operator().function, false))
    }

    /// The matrix product over a semiring. With three axes, the first numbers a batch of matrices.
    pub fn matmul<B: ElementOrDynamic, S: IntoSemiring<T>>(&self, right: &Dense<B>, semiring: S) -> Op<S::Output> {
        const { implied_cast::<B>(S::RIGHT_OPERAND_TYPE) };
        Op::new(Checked::product(&self.view, &right.view, semiring.into_semiring().semiring, None))
    }

    /// `alpha * self * right + beta * target`, where the target is what it is [assigned](Self::assign) to. If `beta` is
    /// zero, that is not read. Each scale is a value, or an array with no axes.
    pub fn gemm(&self, right: &Self, alpha: impl Into<Self>, beta: impl Into<Self>) -> Op<T>
    where
        T: Numeric,
    {
        let plus_times = Semiring::<T>::new(Plus, Times).semiring;
        let scales = Scales { alpha: alpha.into().view, beta: beta.into().view };
        Op::new(Checked::product(&self.view, &right.view, plus_times, Some(scales)))
    }

    /// The reduction of every item, as an array with no axes.
    pub fn reduce<Add: IntoReducer<T>>(&self, monoid: Add) -> Op<Add::Output> {
        Op::new(Checked::reduce(&self.view, None, monoid.into_reducer().monoid))
    }

    /// The reductions along one axis, which the result lacks.
    pub fn reduce_axis<Add: IntoReducer<T>>(&self, axis: usize, monoid: Add) -> Op<Add::Output> {
        Op::new(Checked::reduce(&self.view, Some(axis), monoid.into_reducer().monoid))
    }

    /// Writes a result into this array's own storage, which is copied first only if something else shares it. After an
    /// error, it is as it was.
    pub fn assign(&mut self, op: Op<T>, engine: &Engine) -> Result<()> {
        self.assign_at(&[], op, engine)
    }

    /// As [`assign`](Self::assign), to a [`slice`](Self::slice).
    pub fn assign_at(&mut self, ranges: &[Range<usize>], op: Op<T>, engine: &Engine) -> Result<()> {
        // Each item needs a position of its own before any can be written.
        if self.values()?.each().is_none() || !self.view.layout.is_nested() {
            *self = self.copy().eval(engine)?;
        }
        let region = self.slice(ranges)?.view.layout;
        // This array's storage is the program's first slot.
        let mut arrays = Vec::from_iter(self.values()?.each().cloned());
        let mut program = Program::default();
        let target = program.new_slot(self.view.ty(), &[arrays[0].len()])?.with_layout(region);
        op.write_in(&mut program, &target)?;

        // Shared storage would be copied, so this array lets go of it while the program runs.
        self.view.data = Data::Values(Values::Iso(Scalar::TRUE));
        let outcome = engine.run_program(&program, &mut arrays);
        self.view.data = Data::Values(Values::Each(arrays.swap_remove(0)));
        outcome
    }
}
