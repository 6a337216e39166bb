//! The primitives that an operator's body is written in.
//!
//! The body is generic over [`Value`], and is run on three kinds of value:
//!
//! - on numbers (`real.rs` and `complex/`), as the CPU's code;
//! - on batches of floats (`loops/batch.rs`), so that the functions in it are vectorised; and
//! - on symbols (`cuda/symbol.rs`), which prints calls of the same primitives in the GPU's `value.cuh`.

mod complex;
mod math;
mod real;

pub(super) use math::FloatFunctions;
pub use math::{Math, Math2};

use crate::algebra::{Floating, Integer, Numeric, Real};

/// A number, or a symbol that stands for one while CUDA code is being written.
///
/// Nothing here panics. On `bool`, `plus` and `larger` are or, `times` and `smaller` are and, `minus` is
/// exclusive or, `over` is its left operand, and `power` is `x || !y`.
pub trait Value: Copy {
    /// The element type being computed with.
    type Elem: Numeric;
    /// What stands for a row or a column beside this.
    type Index: Value<Elem = i64, Index = Self::Index>;

    /// A constant.
    fn lit(value: Self::Elem) -> Self;
    /// An index, cast to the element type.
    fn of_index(index: Self::Index) -> Self;
    /// This value, cast to an index.
    fn to_index(self) -> Self::Index;
    /// The sum; integers wrap.
    fn plus(self, other: Self) -> Self;
    /// The difference; integers wrap.
    fn minus(self, other: Self) -> Self;
    /// The product; integers wrap.
    fn times(self, other: Self) -> Self;
    /// The quotient. An integer over zero saturates by its sign, and 0/0 is 0.
    fn over(self, other: Self) -> Self;
    /// The power. For integers it is exact until it saturates; for floats any NaN gives NaN.
    fn power(self, exponent: Self) -> Self;
    /// The absolute value; the lowest integer gives itself.
    fn magnitude(self) -> Self;
    /// One if the two are equal, else zero.
    fn equals(self, other: Self) -> Self;
    /// `then` if `self` is not zero, else `otherwise`.
    fn select(self, then: Self, otherwise: Self) -> Self;

    /// The minimum. A NaN loses to a number.
    fn smaller(self, other: Self) -> Self
    where
        Self::Elem: Real;
    /// The maximum. A NaN loses to a number.
    fn larger(self, other: Self) -> Self
    where
        Self::Elem: Real;
    /// One if `self < other`, else zero.
    fn below(self, other: Self) -> Self
    where
        Self::Elem: Real;

    /// Bitwise and.
    fn bit_and(self, other: Self) -> Self
    where
        Self::Elem: Integer;
    /// Bitwise exclusive or.
    fn bit_xor(self, other: Self) -> Self
    where
        Self::Elem: Integer;
    /// Shifts left by `places` as an `i8`, or right if that is negative, filling with the sign.
    fn shift(self, places: Self) -> Self
    where
        Self::Elem: Integer;

    /// A function of this value.
    fn math(self, function: Math) -> Self
    where
        Self::Elem: Floating;
    /// A function of this value and another.
    fn math2(self, function: Math2, other: Self) -> Self
    where
        Self::Elem: Floating;
}

/// Defines the methods of [`Value`] whose bound excludes the implementing type, so that nobody can call them.
macro_rules! unreachable_methods {
    ($($method:ident($($parameter:ty),*)),*) => {$(
        fn $method(self, $(_: $parameter),*) -> Self {
            unreachable!("the method's bound excludes this type")
        }
    )*};
}
use unreachable_methods;
