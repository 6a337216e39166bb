//! An operator of any kind as kernels take it: a compiled loop for the CPU, and a formula for the GPU.

use std::any::{TypeId, type_name};
use std::fmt::{self, Display};
use std::marker::PhantomData;

use super::batch::{Batched, batched};
use super::symbol::Formula;
use super::{BinaryOp, Element, Equal, First, IndexOp, Numeric, RecordOp, Scalar, Second, Side, Type, UnaryOp, Value};
use crate::host::simd::Cpu;
use crate::host::{typed, typed_mut};

/// Fills its first argument from as many left and right operands, and if the function is positional, rows and columns.
type Each = fn(&mut [u8], [&[u8]; 2], [&[i64]; 2]);

#[derive(Clone, Copy)]
pub(crate) struct Function {
    id: TypeId,
    path: &'static str,
    /// Operands are cast to this type, and `each` gives it.
    pub(crate) ty: Type,
    /// What `each` gives is then cast to this type. That is all a comparison adds to its `Is` form.
    pub(crate) output: Type,
    pub(crate) commutes: bool,
    /// Whether the left operand, and the right, are read.
    pub(crate) reads: [bool; 2],
    /// Whether the row, and the column, are read.
    pub(crate) reads_position: [bool; 2],
    /// For a positional multiplier, the operand whose position it means.
    pub(crate) side: Option<Side>,
    pub(crate) each: Each,
    /// A quicker loop, for floats that go through a [`Math`](super::Math) function.
    batched: Option<Batched>,
    formula: fn() -> Formula,
}

/// Makes an [`IndexOp`] of the other kinds, so that formulas are made in one way.
#[derive(Default)]
struct Adapted<Op, const OPERANDS: usize>(PhantomData<Op>);

impl<T: Numeric, Op: UnaryOp<T>> IndexOp<T> for Adapted<Op, 1> {
    fn apply<V: Value<Elem = T>>(x: V, _: V::Index, _: V::Index, _: V) -> V {
        Op::apply(x)
    }
}

impl<T: Numeric, Op: BinaryOp<T>> IndexOp<T> for Adapted<Op, 2> {
    fn apply<V: Value<Elem = T>>(x: V, _: V::Index, _: V::Index, y: V) -> V {
        Op::apply(x, y)
    }
}

#[inline(always)]
fn each_pair<T: Element>(out: &mut [u8], [xs, ys]: [&[u8]; 2], apply: impl Fn(T, T) -> T) {
    let operands = typed::<T::Pod>(xs).iter().zip(typed::<T::Pod>(ys));
    typed_mut(out)
        .iter_mut()
        .zip(operands)
        .for_each(|(place, (&x, &y))| *place = apply(T::from_pod(x), T::from_pod(y)).to_pod());
}

impl Function {
    fn new<Op: 'static>(
        ty: Type,
        commutes: bool,
        (each, batched): (Each, Option<Batched>),
        formula: fn() -> Formula,
    ) -> Self {
        let Formula { reads: [x, y, row, col], has_math, .. } = formula();
        Self {
            id: TypeId::of::<Op>(),
            path: type_name::<Op>(),
            batched: batched.filter(|_| has_math),
            ty,
            output: ty,
            commutes,
            reads: [x, y],
            reads_position: [row, col],
            side: None,
            each,
            formula,
        }
    }

    pub(crate) fn binary<T: Numeric, Op: BinaryOp<T>>() -> Self {
        let each: Each = |out, operands, _| each_pair::<T>(out, operands, Op::apply);
        Self::new::<Op>(T::TYPE, Op::COMMUTES, (each, batched::<T, Adapted<Op, 2>>()), T::formula::<Adapted<Op, 2>>)
    }

    pub(crate) fn unary<T: Numeric, Op: UnaryOp<T>>() -> Self {
        let each: Each = |out, [xs, _], _| each_pair::<T>(out, [xs, xs], |x, _| Op::apply(x));
        Self::new::<Op>(T::TYPE, false, (each, batched::<T, Adapted<Op, 1>>()), T::formula::<Adapted<Op, 1>>)
    }

    pub(crate) fn indexed<T: Numeric, Op: IndexOp<T>>() -> Self {
        let each: Each = |out, [xs, ys], [rows, cols]| {
            let inputs = typed::<T::Pod>(xs).iter().zip(typed::<T::Pod>(ys)).zip(rows.iter().zip(cols));
            for (place, ((&x, &y), (&row, &col))) in typed_mut(out).iter_mut().zip(inputs) {
                *place = Op::apply(T::from_pod(x), row, col, T::from_pod(y)).to_pod();
            }
        };
        Self::new::<Op>(T::TYPE, false, (each, None), T::formula::<Op>)
    }

    pub(crate) fn of_record<T: Element, Op: RecordOp<T>>() -> Self {
        let each: Each = |out, operands, _| each_pair::<T>(out, operands, Op::apply);
        Self::new::<Op>(T::TYPE, Op::COMMUTES, (each, None), || Formula::from_text(Op::CUDA, [true; 2]))
    }

    /// [`First`] or [`Second`], for any type.
    pub(crate) fn pick(ty: Type, side: Side) -> Self {
        let copy: [Each; 2] = [
            |out, [xs, _], _| out.copy_from_slice(&xs[..out.len()]),
            |out, [_, ys], _| out.copy_from_slice(&ys[..out.len()]),
        ];
        match side {
            Side::Left => {
                Self::new::<First>(ty, false, (copy[0], None), || Formula::from_text("return x;", [true, false]))
            }
            Side::Right => {
                Self::new::<Second>(ty, false, (copy[1], None), || Formula::from_text("return y;", [false, true]))
            }
        }
    }

    /// The same function under another operator's name, with its result cast to `output`.
    pub(super) fn renamed<Op: 'static>(self, output: Type) -> Self {
        Self { id: TypeId::of::<Op>(), path: type_name::<Op>(), output, ..self }
    }

    pub(super) fn giving(self, output: Type) -> Self {
        Self { output, ..self }
    }

    pub(crate) fn is<Op: 'static>(&self) -> bool {
        self.id == TypeId::of::<Op>()
    }

    pub(crate) fn same_as(&self, other: &Self) -> bool {
        (self.id, self.ty) == (other.id, other.ty)
    }

    pub(crate) fn is_positional(&self) -> bool {
        self.reads_position != [false; 2]
    }

    /// The side whose operand is the result, if the function is [`First`] or [`Second`].
    pub(crate) fn picked_side(&self) -> Option<Side> {
        if self.is::<First>() { Some(Side::Left) } else { self.is::<Second>().then_some(Side::Right) }
    }

    /// The body of a CUDA function of `x`, `y`, `row` and `col`.
    pub(crate) fn cuda(&self) -> String {
        (self.formula)().body
    }

    /// As `each`, by the quickest loop.
    pub(crate) fn fill(&self, cpu: Cpu, out: &mut [u8], operands: [&[u8]; 2], positions: [&[i64]; 2]) {
        match self.batched {
            Some(batched) => batched(cpu, out, operands),
            None => (self.each)(out, operands, positions),
        }
    }

    /// The result for two values, in `self.ty`, at position (0, 0).
    pub(crate) fn apply(&self, operands: [Scalar; 2]) -> Scalar {
        let [x, y] =
            [0, 1].map(|side| if self.reads[side] { operands[side].cast(self.ty) } else { Scalar::zero(self.ty) });
        Scalar::written(self.ty, |place| self.fill(Cpu::PORTABLE, place, [x.bytes(), y.bytes()], [&[0]; 2]))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.split('<').next().unwrap_or(self.path);
        // `Eq` would hide the standard trait from those who import everything here.
        f.pad(&if self.is::<Equal>() { "eq".into() } else { path.rsplit("::").next().unwrap_or(path).to_lowercase() })
    }
}
