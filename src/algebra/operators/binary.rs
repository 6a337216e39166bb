//! Binary operators, as types and as run-time values.

use std::marker::PhantomData;
use std::str::FromStr;

use super::impl_wrapper_traits;
use crate::algebra::{
    BoundOperator, DynSemiring, Dynamic, Element, Fixed, Function, IntoReducer, Monoid, Numeric, Scalar, Semiring,
    Type, Value, builtin,
};
use crate::{Error, Result};

/// A function of two values of type `T`, written once for both back ends.
pub trait BinaryOp<T: Numeric>: Default + 'static {
    /// Set this if `apply(x, y)` always equals `apply(y, x)`: a symmetric product then computes only one half.
    const COMMUTES: bool = false;
    /// Clear this if `apply` ignores `y`: the right operand may then be of any type.
    const READS_Y: bool = true;

    /// The operator's body.
    fn apply<V: Value<Elem = T>>(x: V, y: V) -> V;
}

/// A function of two [`Record`](crate::algebra::Record)s, in Rust and in CUDA. [`Operator::of_record`] makes it usable.
///
/// # Safety
///
/// [`CUDA`](Self::CUDA) runs on the GPU unchecked. It must be a pure function of `x` and `y`, which reads and writes no
/// other memory.
#[allow(unsafe_code)]
pub unsafe trait RecordOp<T: Element>: 'static {
    /// As [`BinaryOp::COMMUTES`].
    const COMMUTES: bool = false;
    /// The body of the CUDA function `T f(T x, T y)`. It is compiled as it stands; a mistake is an [`Error::Compile`].
    const CUDA: &'static str;

    /// The body on the CPU.
    fn apply(x: T, y: T) -> T;
}

/// A binary operator that gives `T`, as a run-time value. Built-in ones parse from their lower-case names.
pub struct Operator<T> {
    pub(crate) function: Function,
    output: PhantomData<T>,
}

impl<T> Operator<T> {
    pub(in crate::algebra) fn new(function: Function) -> Self {
        Self { function, output: PhantomData }
    }
}

impl<T: Element> Operator<T> {
    /// The operator that `Op` defines.
    pub fn of_record<Op: RecordOp<T>>() -> Self {
        Self::new(Function::of_record::<T, Op>())
    }

    /// The operator's result for two values.
    pub fn apply(&self, x: T, y: T) -> T {
        self.function.apply(Scalar::of(x), Scalar::of(y)).cast(T::TYPE).get()
    }
}

impl Operator<Dynamic> {
    /// Every built-in operator on operands of type `ty`.
    pub fn builtins(ty: Type) -> Vec<Self> {
        builtin::binaries(ty).into_iter().map(Self::new).collect()
    }

    /// The built-in operator of this name on operands of type `ty`.
    pub fn named(name: &str, ty: Type) -> Result<Self> {
        let name = if name.eq_ignore_ascii_case("oneb") { "pair" } else { name };
        Error::choose("operator", name, Self::builtins(ty)).map_err(|unknown| unknown.for_type(ty))
    }
}

/// What an operation accepts as a binary operator when its left operand holds `A`: a [`BinaryOp`], which computes in
/// `A`; a comparison or a positional operator; or an [`Operator`], which computes in its own type.
pub trait IntoOperator<A>: Sized {
    /// The type of the results.
    type Output;

    /// The type that the operator takes from its left operand, if it names none of its own.
    #[doc(hidden)]
    const IMPLIED_TYPE: Option<Type> = None;
    /// The type that the right operand is cast to, if the operator reads it and has an implied type.
    #[doc(hidden)]
    const RIGHT_OPERAND_TYPE: Option<Type> = Self::IMPLIED_TYPE;

    /// The operator as a run-time value.
    fn into_operator(self) -> Operator<Self::Output>;

    /// The unary operator `x -> self(value, x)`.
    fn left(self, value: A) -> Fixed<A, Self::Output>
    where
        A: Element,
    {
        Fixed::new(BoundOperator::bind1st(self.into_operator().function, Scalar::of(value)))
    }

    /// The unary operator `x -> self(x, value)`.
    fn right(self, value: A) -> Fixed<A, Self::Output>
    where
        A: Element,
    {
        Fixed::new(BoundOperator::bind2nd(self.into_operator().function, Scalar::of(value)))
    }

    /// The semiring of `add` and this multiplier. A [`BinaryOp`] overrides it, to compile fused loops for the pair.
    #[doc(hidden)]
    fn added_by<Add: Monoid<Self::Output>>(self, add: Add) -> Semiring<Self::Output>
    where
        Self::Output: Numeric,
    {
        Semiring::from_parts(add.into_reducer(), self.into_operator())
    }
}

// `Default` is named so that the compiler can tell these from the other implementers, none of which has it.
impl<A: Numeric, Op: BinaryOp<A> + Default> IntoOperator<A> for Op {
    type Output = A;

    const IMPLIED_TYPE: Option<Type> = Some(A::TYPE);
    const RIGHT_OPERAND_TYPE: Option<Type> = if Op::READS_Y { Some(A::TYPE) } else { None };

    fn into_operator(self) -> Operator<A> {
        Operator::new(Function::binary::<A, Op>())
    }

    fn added_by<Add: Monoid<A>>(self, _: Add) -> Semiring<A> {
        Semiring::of(DynSemiring::of::<A, Add, Op>())
    }
}

impl<A, T> IntoOperator<A> for Operator<T> {
    type Output = T;

    fn into_operator(self) -> Self {
        self
    }
}

/// The operator computes in `T`, and so a comparison gives one or zero.
impl<T: Numeric> FromStr for Operator<T> {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let function = Operator::named(name, T::TYPE)?.function;
        Ok(Self::new(function.with_output(T::TYPE)))
    }
}

impl_wrapper_traits!(Operator, function);
