//! Operations on dense arrays, and what computes them.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::Range;

use super::Dense;
use crate::algebra::{
    DynMonoid, Element, ElementOrDynamic, Function, IntoOperator, IntoReducer, IntoSemiring, IntoUnary, Numeric, Plus,
    Scalar, Semiring, Times, Type, implied_cast,
};
use crate::error::ensure;
use crate::exec::{Formula, Program};
use crate::kernel::{Data, View};
use crate::storage::Values;
use crate::{Engine, Error, Result};

/// An operation on dense arrays that has not run yet. [`eval`](Self::eval) gives its result new storage,
/// [`Dense::assign`] writes it to yours, and a [`Recording`](super::Recording) makes it a step of a pipeline.
#[must_use = "nothing is computed until `eval` or `assign` is called"]
pub struct Op<T> {
    checked: Result<Checked>,
    element: PhantomData<fn() -> T>,
}

pub(super) struct Checked {
    pub(super) formula: Formula,
    pub(super) shape: Vec<usize>,
    pub(super) ty: Type,
}

impl<T> Op<T> {
    fn new(check: impl FnOnce() -> Result<Checked>) -> Self {
        Self { checked: check(), element: PhantomData }
    }

    /// For a result that has no earlier values.
    pub(super) fn fresh(self) -> Result<Checked> {
        let checked = self.checked?;
        if let Formula::Product(_, _, Some([_, beta])) = &checked.formula {
            ensure!(
                beta.iso().is_some_and(|beta| !beta.is_true()),
                "unless beta is the constant 0, a gemm needs an array to add to; use `assign`"
            );
        }
        Ok(checked)
    }

    /// For a result that goes to `target`.
    pub(super) fn fitting(self, target: &View) -> Result<Formula> {
        let (Checked { formula, shape, .. }, own) = (self.checked?, &target.frame.shape);
        ensure!(shape == *own, "the result is {shape:?} and the target is {own:?}, but they must have the same shape");
        Ok(formula)
    }

    /// Computes the result, in new storage with the last axis fastest.
    pub fn eval(self, engine: &Engine) -> Result<Dense<T>> {
        let (Checked { formula, shape, ty }, mut program, mut arrays) = (self.fresh()?, Program::default(), Vec::new());
        let result = program.computed(&formula, ty, &shape)?;
        engine.run_program(&program, &mut arrays)?;
        Ok(Dense::wrap(View::of(result.values(&arrays), result.frame)))
    }
}

impl<T: Numeric> Op<T> {
    /// 0, 1, 2 and so on along one axis, repeated along the others.
    pub fn counting(shape: &[usize], axis: usize) -> Self {
        Self::new(|| {
            check_axis(shape, axis).map(|()| Checked {
                formula: Formula::Count(axis),
                shape: shape.into(),
                ty: T::TYPE,
            })
        })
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

fn check_axis(shape: &[usize], axis: usize) -> Result<()> {
    ensure!(axis < shape.len(), "{shape:?} has no axis {axis}; they are counted from 0");
    Ok(())
}

fn check_function(function: &Function, operands: [&View; 2]) -> Result<()> {
    ensure!(
        !function.is_positional(),
        "{function} needs a row and a column, so it takes a Matrix and not a dense array"
    );
    operands.iter().try_for_each(|operand| operand.ty().check_cast(function.ty))
}

fn misfit([a, b]: [&View; 2], rule: &str) -> Error {
    Error::Invalid(format!("A is {:?} and B is {:?}, but {rule}", a.frame.shape, b.frame.shape))
}

fn zip(operands @ [a, b]: [&View; 2], function: Function, flipxy: bool) -> Result<Checked> {
    check_function(&function, operands)?;
    let len = |view: &View, from_last: usize| view.frame.shape.iter().copied().nth_back(from_last).unwrap_or(1);
    let axes = (0..a.frame.shape.len().max(b.frame.shape.len())).rev();
    let shape: Vec<usize> = axes.map(|axis| if len(a, axis) == 1 { len(b, axis) } else { len(a, axis) }).collect();
    let [x, y] = operands.map(|view| view.frame.broadcast(&shape).map(|frame| view.with(frame)));
    let both =
        x.zip(y).ok_or_else(|| misfit(operands, "from the last, their axes must be equally long, or one of them 1"))?;
    Ok(Checked { formula: Formula::Zip(both.into(), function, flipxy), shape, ty: function.output })
}

fn product<U>(
    operands @ [a, b]: [&View; 2],
    Semiring { semiring, .. }: Semiring<U>,
    scales: Option<[View; 2]>,
) -> Result<Checked> {
    check_function(&semiring.multiply, operands)?;
    let sizes = |view: &View| match view.frame.shape[..] {
        [rows, cols] => Some([1, rows, cols]),
        [batch, rows, cols] => Some([batch, rows, cols]),
        _ => None,
    };
    let (x, y) = sizes(a)
        .zip(sizes(b))
        .ok_or_else(|| misfit(operands, "each must be a matrix, or a batch of them on a first axis"))?;
    let batch = if x[0] == 1 { y[0] } else { x[0] };
    let widened = |view: &View, [_, rows, cols]: [usize; 3]| {
        view.frame.broadcast(&[batch, rows, cols]).map(|frame| view.with(frame))
    };
    let both = widened(a, x).zip(widened(b, y)).filter(|_| x[2] == y[1]);
    let both =
        both.ok_or_else(|| misfit(operands, "A must have as many columns as B has rows, and a batch as long or of 1"))?;
    if let Some(scale) = scales.iter().flatten().find(|scale| !scale.frame.shape.is_empty()) {
        return Err(Error::Invalid(format!("alpha and beta have no axes, and one is {:?}", scale.frame.shape)));
    }
    let shape = [batch, x[1], y[2]][3 - a.frame.shape.len().max(b.frame.shape.len())..].to_vec();
    Ok(Checked { formula: Formula::Product(both.into(), Box::new(semiring), scales), shape, ty: semiring.output })
}

impl<T> Dense<T> {
    /// The same items.
    pub fn copy(&self) -> Op<T> {
        Op::new(|| Ok(Checked { formula: Formula::copy(&self.view), shape: self.shape().into(), ty: self.view.ty() }))
    }

    /// Each item converted as by [`Numeric::cast`].
    pub fn cast<U: Element>(&self) -> Op<U> {
        Op::new(|| {
            self.view.ty().check_cast(U::TYPE).and(self.copy().checked).map(|copy| Checked { ty: U::TYPE, ..copy })
        })
    }

    /// An operator applied to each item: `Cos`, `Times.right(2.0)`, or your own.
    pub fn map<Map: IntoUnary<T>>(&self, operator: Map) -> Op<Map::Output> {
        let bound = operator.into_unary().bound;
        Op::new(|| zip([&self.view, &View::scalar(bound.scalar)], bound.function, bound.flipxy))
    }

    /// An operator applied to the items of two arrays, each [`broadcast`](Self::broadcast) to the shape of both.
    pub fn zip<B: ElementOrDynamic, Zip: IntoOperator<T>>(&self, other: &Dense<B>, operator: Zip) -> Op<Zip::Output> {
        const { implied_cast::<B>(Zip::RIGHT_OPERAND_TYPE) };
        Op::new(|| zip([&self.view, &other.view], operator.into_operator().function, false))
    }

    /// The matrix product over a semiring. With three axes, the first numbers a batch of matrices.
    pub fn matmul<B: ElementOrDynamic, S: IntoSemiring<T>>(&self, right: &Dense<B>, semiring: S) -> Op<S::Output> {
        const { implied_cast::<B>(S::RIGHT_OPERAND_TYPE) };
        Op::new(|| product([&self.view, &right.view], semiring.into_semiring(), None))
    }

    /// `alpha * self * right + beta * target`, where the target is what it is [assigned](Self::assign) to. If `beta` is
    /// zero, that is not read. Each scale is a value, or an array with no axes.
    pub fn gemm(&self, right: &Self, alpha: impl Into<Self>, beta: impl Into<Self>) -> Op<T>
    where
        T: Numeric,
    {
        Op::new(|| {
            product(
                [&self.view, &right.view],
                Semiring::<T>::new(Plus, Times),
                Some([alpha.into().view, beta.into().view]),
            )
        })
    }

    /// The fold of every item, as an array with no axes.
    pub fn reduce<Add: IntoReducer<T>>(&self, monoid: Add) -> Op<Add::Output> {
        Op::new(|| self.fold(None, monoid.into_reducer().monoid))
    }

    /// The folds along one axis, which the result lacks.
    pub fn reduce_axis<Add: IntoReducer<T>>(&self, axis: usize, monoid: Add) -> Op<Add::Output> {
        Op::new(|| check_axis(self.shape(), axis).and_then(|()| self.fold(Some(axis), monoid.into_reducer().monoid)))
    }

    fn fold(&self, axis: Option<usize>, monoid: DynMonoid) -> Result<Checked> {
        let shape = axis.map_or(Vec::new(), |axis| [&self.shape()[..axis], &self.shape()[axis + 1..]].concat());
        self.view.ty().check_cast(monoid.ty())?;
        Ok(Checked { formula: Formula::Reduce(self.view.clone(), axis, monoid), shape, ty: monoid.ty() })
    }

    /// Writes a result into this array's own storage, which is copied first only if something else shares it. After an
    /// error, it is as it was.
    pub fn assign(&mut self, op: Op<T>, engine: &Engine) -> Result<()> {
        self.assign_at(&[], op, engine)
    }

    /// As [`assign`](Self::assign), to a [`slice`](Self::slice).
    pub fn assign_at(&mut self, ranges: &[Range<usize>], op: Op<T>, engine: &Engine) -> Result<()> {
        if self.values()?.each().is_none() || !self.view.frame.is_nested() {
            *self = self.copy().eval(engine)?;
        }
        let (region, mut program) = (self.slice(ranges)?.view.frame, Program::default());
        let mut arrays = Vec::from_iter(self.values()?.each().cloned());
        let target = program.slot(self.view.ty(), &[arrays[0].len()])?.with(region);
        program.write(&op.fitting(&target)?, &target)?;
        // Until the program has run, `arrays` is the storage's only owner here.
        self.view.data = View::scalar(Scalar::TRUE).data;
        let outcome = engine.run_program(&program, &mut arrays);
        self.view.data = Data::Values(Values::Each(arrays.swap_remove(0)));
        outcome
    }
}
