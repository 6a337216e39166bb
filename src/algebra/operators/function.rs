//! An operator of any kind as kernels take it: a compiled loop for the CPU, and a formula for the GPU.

use std::any::{TypeId, type_name};
use std::fmt::{self, Display};
use std::marker::PhantomData;

use crate::algebra::cuda::Formula;
use crate::algebra::loops::batch::{BatchedLoop, batched_loop};
use crate::algebra::loops::each::{self, ElementLoop};
use crate::algebra::{
    BinaryOp, Coordinates, Element, Equal, First, IndexOp, Numeric, Operands, Reads, RecordOp, Scalar, Second, Side,
    Type, UnaryOp, Value,
};
use crate::host::simd::Cpu;

/// A function `f(x, y)`, which may also read the entry's row and column. A unary operator is one that ignores `y`.
#[derive(Clone, Copy)]
pub(crate) struct Function {
    /// The identity and the path of the Rust type that defines the operator.
    id: TypeId,
    path: &'static str,
    /// The operands are cast to this type, and the body computes in it.
    pub(crate) ty: Type,
    /// The body's result is then cast to this type. That cast is all that `Lt`, for one, adds to `IsLt`.
    pub(crate) output: Type,
    pub(crate) commutes: bool,
    pub(crate) reads: Reads,
    /// For a positional multiplier, the operand whose row or column it means.
    pub(crate) side: Option<Side>,
    element_loop: ElementLoop,
    /// A quicker loop, for floats that go through a [`Math`](crate::algebra::Math) function.
    batched_loop: Option<BatchedLoop>,
    formula: fn(Formula) -> Formula,
}

/// A [`UnaryOp`] as an [`IndexOp`], the most general kind, for which formulas and batched loops are written.
#[derive(Default)]
struct FromUnary<Op>(PhantomData<Op>);

impl<T: Numeric, Op: UnaryOp<T>> IndexOp<T> for FromUnary<Op> {
    fn apply<V: Value<Elem = T>>(x: V, _: V::Index, _: V::Index, _: V) -> V {
        Op::apply(x)
    }
}

/// A [`BinaryOp`] as an [`IndexOp`].
#[derive(Default)]
struct FromBinary<Op>(PhantomData<Op>);

impl<T: Numeric, Op: BinaryOp<T>> IndexOp<T> for FromBinary<Op> {
    fn apply<V: Value<Elem = T>>(x: V, _: V::Index, _: V::Index, y: V) -> V {
        Op::apply(x, y)
    }
}

impl Function {
    fn new<Op: 'static>(
        ty: Type,
        element_loop: ElementLoop,
        batched_loop: Option<BatchedLoop>,
        formula: fn(Formula) -> Formula,
    ) -> Self {
        let Formula { reads, has_math, .. } = formula(Formula::without_text());
        Self {
            id: TypeId::of::<Op>(),
            path: type_name::<Op>(),
            ty,
            output: ty,
            commutes: false,
            reads,
            side: None,
            element_loop,
            batched_loop: if has_math { batched_loop } else { None },
            formula,
        }
    }

    pub(crate) fn binary<T: Numeric, Op: BinaryOp<T>>() -> Self {
        let batched = batched_loop::<T, FromBinary<Op>>();
        let function = Self::new::<Op>(T::TYPE, each::binary::<T, Op>, batched, T::formula::<FromBinary<Op>>);
        Self { commutes: Op::COMMUTES, ..function }
    }

    pub(crate) fn unary<T: Numeric, Op: UnaryOp<T>>() -> Self {
        let batched = batched_loop::<T, FromUnary<Op>>();
        Self::new::<Op>(T::TYPE, each::unary::<T, Op>, batched, T::formula::<FromUnary<Op>>)
    }

    pub(crate) fn indexed<T: Numeric, Op: IndexOp<T>>() -> Self {
        Self::new::<Op>(T::TYPE, each::indexed::<T, Op>, None, T::formula::<Op>)
    }

    pub(crate) fn of_record<T: Element, Op: RecordOp<T>>() -> Self {
        let formula = |blank: Formula| blank.filled(Op::CUDA, Reads::X_AND_Y);
        let function = Self::new::<Op>(T::TYPE, each::record::<T, Op>, None, formula);
        Self { commutes: Op::COMMUTES, ..function }
    }

    /// [`First`] or [`Second`] for any type, records included.
    pub(crate) fn pick(ty: Type, side: Side) -> Self {
        match side {
            Side::Left => {
                Self::new::<First>(ty, each::first, None, |blank: Formula| blank.filled("return x;", Reads::X))
            }
            Side::Right => {
                Self::new::<Second>(ty, each::second, None, |blank: Formula| blank.filled("return y;", Reads::Y))
            }
        }
    }

    /// The same function under another operator's name, with its result cast to `output`.
    pub(in crate::algebra) fn renamed<Op: 'static>(self, output: Type) -> Self {
        Self { id: TypeId::of::<Op>(), path: type_name::<Op>(), output, ..self }
    }

    /// The same function, with its result cast to `output`.
    pub(in crate::algebra) fn with_output(self, output: Type) -> Self {
        Self { output, ..self }
    }

    /// True if this is the operator `Op`, on any type.
    pub(crate) fn is<Op: 'static>(&self) -> bool {
        self.id == TypeId::of::<Op>()
    }

    /// True if the two are one operator on one type.
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        self.id == other.id && self.ty == other.ty
    }

    pub(crate) fn is_positional(&self) -> bool {
        self.reads.row || self.reads.col
    }

    /// The side whose operand is the result, if the function is [`First`] or [`Second`].
    pub(crate) fn picked_side(&self) -> Option<Side> {
        if self.is::<First>() {
            Some(Side::Left)
        } else if self.is::<Second>() {
            Some(Side::Right)
        } else {
            None
        }
    }

    /// The body of a CUDA function of `x`, `y`, `row` and `col`.
    pub(crate) fn cuda(&self) -> String {
        (self.formula)(Formula::with_text()).body
    }

    /// `out[k] = f(x[k], y[k])`, all of type `self.ty`. The function must not be positional.
    #[inline]
    pub(crate) fn apply_each(&self, out: &mut [u8], x: &[u8], y: &[u8]) {
        (self.element_loop)(out, Operands { x, y }, Coordinates::UNUSED);
    }

    /// As [`Self::apply_each`], for any function, and by the batched loop if there is one.
    pub(crate) fn apply_batch(&self, cpu: Cpu, out: &mut [u8], operands: Operands<&[u8]>, at: Coordinates<'_>) {
        match self.batched_loop {
            Some(batched_loop) => batched_loop(cpu, out, operands),
            None => (self.element_loop)(out, operands, at),
        }
    }

    /// True if the function takes as long for one value as for a hundred.
    pub(crate) fn works_in_batches(&self) -> bool {
        self.batched_loop.is_some()
    }

    /// `f(x, y)` at row 0 and column 0, in `self.ty`.
    #[inline]
    pub(crate) fn apply(&self, x: Scalar, y: Scalar) -> Scalar {
        self.apply_at(Cpu::PORTABLE, Operands { x, y }, Coordinates { rows: &[0], cols: &[0] })
    }

    /// `f(x, y)` for one entry, in `self.ty`.
    #[inline]
    pub(crate) fn apply_at(&self, cpu: Cpu, Operands { x, y }: Operands<Scalar>, at: Coordinates<'_>) -> Scalar {
        // An operand that is not read may be of a type that has no cast.
        let x = if self.reads.x { x.cast(self.ty) } else { Scalar::zero(self.ty) };
        let y = if self.reads.y { y.cast(self.ty) } else { Scalar::zero(self.ty) };
        let operands = Operands { x: x.bytes(), y: y.bytes() };
        Scalar::written(self.ty, |out| self.apply_batch(cpu, out, operands, at))
    }
}

/// The name of the operator's type, in lower case.
impl Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // GraphBLAS calls this `eq`, but a type named `Eq` would hide the standard trait from a glob import.
        if self.is::<Equal>() {
            return f.pad("eq");
        }
        let without_generics = self.path.split('<').next().unwrap_or(self.path);
        let name = without_generics.rsplit("::").next().unwrap_or(without_generics);
        f.pad(&name.to_lowercase())
    }
}
