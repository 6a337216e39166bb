//! Binary operators on values.

use super::{list_if_in_class, not, positional, truth};
use crate::algebra::{
    BinaryOp, Complex, Float, Function, Integer, IntoOperator, Math2, Multiplier, Numeric, Operator, Real, Type, Value,
};

/// Defines a [`BinaryOp`] for each line, on the types of the class that the line is listed under.
macro_rules! operators {
    ($($class:ident { $($(#[$doc:meta])* $name:ident $($commutative:ident)? |$x:pat_param, $y:pat_param| $body:expr;)* })*) => {
        $($(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default)]
            pub struct $name;

            impl<T: $class> BinaryOp<T> for $name {
                $(operators!(@$commutative);)?

                #[inline]
                fn apply<V: Value<Elem = T>>($x: V, $y: V) -> V {
                    $body
                }
            }
        )*)*

        fn type_preserving(ty: Type) -> Vec<Function> {
            [$(list_if_in_class!($class, ty, T => [$(Function::binary::<T, $name>()),*])),*].concat()
        }
    };
    (@commutative) => {
        const COMMUTES: bool = true;
    };
}

/// The word with only bit `k` set, counting from 1; zero if there is no such bit.
fn bit<T: Integer, V: Value<Elem = T>>(k: V) -> V {
    let past_last = V::lit((8 * size_of::<T>() as u64 + 1).cast());
    let one_if_in_range = V::lit(T::ZERO).below(k).times(k.below(past_last));
    one_if_in_range.shift(k.minus(V::lit(T::ONE)))
}

operators! {
    Numeric {
        /// `x * y`
        Times commutative |x, y| x.times(y);
        /// `x + y`
        Plus commutative |x, y| x.plus(y);
        /// `y`
        Second |_, y| y;
        /// As a multiplier `y`; as a monoid any one of the terms.
        Any |_, y| y;
        /// `x - y`
        Minus |x, y| x.minus(y);
        /// `y - x`
        Rminus |x, y| y.minus(x);
        /// `x / y`
        Div |x, y| x.over(y);
        /// `y / x`
        Rdiv |x, y| y.over(x);
        /// `x` to the power `y`.
        Pow |x, y| x.power(y);
        /// `x == y`, as one or zero.
        IsEq commutative |x, y| x.equals(y);
        /// `x != y`, as one or zero.
        IsNe commutative |x, y| not(x.equals(y));
        /// Logical or, as one or zero.
        Lor commutative |x, y| x.select(V::lit(T::ONE), truth(y));
        /// Logical and, as one or zero.
        Land commutative |x, y| x.select(truth(y), V::lit(T::ZERO));
        /// Logical exclusive or, as one or zero.
        Lxor commutative |x, y| not(truth(x).equals(truth(y)));
        /// Logical equivalence, as one or zero.
        Lxnor commutative |x, y| truth(x).equals(truth(y));
    }
    Real {
        /// The smaller operand.
        Min commutative |x, y| x.smaller(y);
        /// The larger operand.
        Max commutative |x, y| x.larger(y);
        /// `x > y`, as one or zero.
        IsGt |x, y| y.below(x);
        /// `x < y`, as one or zero.
        IsLt |x, y| x.below(y);
        /// `x >= y`, as one or zero.
        IsGe |x, y| y.below(x).plus(x.equals(y));
        /// `x <= y`, as one or zero.
        IsLe |x, y| x.below(y).plus(x.equals(y));
    }
    Integer {
        /// `x | y`
        Bor commutative |x, y| x.bit_xor(y).bit_xor(x.bit_and(y));
        /// `x & y`
        Band commutative |x, y| x.bit_and(y);
        /// `x ^ y`
        Bxor commutative |x, y| x.bit_xor(y);
        /// `!(x ^ y)`
        Bxnor commutative |x, y| x.bit_xor(y).bit_xor(V::lit(T::ALL_BITS));
        /// Bit `y` of `x`, counting from 1.
        Bget |x, y| truth(x.bit_and(bit(y)));
        /// `x` with bit `y` set, counting from 1.
        Bset |x, y| <Bor as BinaryOp<T>>::apply(x, bit(y));
        /// `x` with bit `y` cleared, counting from 1.
        Bclr |x, y| x.bit_xor(x.bit_and(bit(y)));
        /// `x` shifted left by `y` as an `i8`, or right if that is negative.
        Bshift |x, y| x.shift(y);
    }
    Float {
        /// The angle of the point `(y, x)`.
        Atan2 |x, y| x.math2(Math2::Atan2, y);
        /// `sqrt(x * x + y * y)`
        Hypot commutative |x, y| x.math2(Math2::Hypot, y);
        /// The remainder of `x / y` rounded towards zero.
        Fmod |x, y| x.math2(Math2::Fmod, y);
        /// The remainder of `x / y` rounded to the nearest.
        Remainder |x, y| x.math2(Math2::Remainder, y);
        /// `x` times 2 to the whole part of `y`.
        Ldexp |x, y| x.math2(Math2::Ldexp, y);
        /// `x` with the sign of `y`.
        Copysign |x, y| x.math2(Math2::Copysign, y);
    }
}

/// `x`
#[derive(Clone, Copy, Debug, Default)]
pub struct First;

impl<T: Numeric> BinaryOp<T> for First {
    const READS_Y: bool = false;

    #[inline]
    fn apply<V: Value<Elem = T>>(x: V, _: V) -> V {
        x
    }
}

/// One, whatever the operands. The semiring `(Plus, Pair)` counts in `i64`.
#[derive(Clone, Copy, Debug)]
pub struct Pair;

/// The body of [`Pair`], which is not a [`BinaryOp`] itself so that `(Plus, Pair)` can have a type of its own.
#[derive(Default)]
pub(in crate::algebra) struct PairBody;

impl<T: Numeric> BinaryOp<T> for PairBody {
    const COMMUTES: bool = true;

    #[inline]
    fn apply<V: Value<Elem = T>>(_: V, _: V) -> V {
        V::lit(T::ONE)
    }
}

impl<T: Numeric> IntoOperator<T> for Pair {
    type Output = T;

    const IMPLIED_TYPE: Option<Type> = Some(T::TYPE);
    const RIGHT_OPERAND_TYPE: Option<Type> = None;

    fn into_operator(self) -> Operator<T> {
        Operator::new(Function::binary::<T, PairBody>().renamed::<Self>(T::TYPE))
    }
}

/// Defines comparisons that give `bool`. Each line has the name, the operator that computes it as one or zero, the
/// class of its operands, and its documentation.
macro_rules! comparisons {
    ($($name:ident $body:ident $class:ident $doc:literal,)*) => {
        $(
            #[doc = concat!("`", $doc, "`, as a `bool`.")]
            #[derive(Clone, Copy, Debug)]
            pub struct $name;

            impl<T: $class> IntoOperator<T> for $name {
                type Output = bool;

                const IMPLIED_TYPE: Option<Type> = Some(T::TYPE);

                fn into_operator(self) -> Operator<bool> {
                    Operator::new(Function::binary::<T, $body>().renamed::<Self>(Type::Bool))
                }
            }

            impl Multiplier for $name {}
        )*

        fn comparisons(ty: Type) -> Vec<Function> {
            [$(list_if_in_class!($class, ty, T => [IntoOperator::<T>::into_operator($name).function])),*].concat()
        }
    };
}

comparisons! {
    Equal IsEq Numeric "x == y",
    Ne IsNe Numeric "x != y",
    Gt IsGt Real "x > y",
    Lt IsLt Real "x < y",
    Ge IsGe Real "x >= y",
    Le IsLe Real "x <= y",
}

/// The complex number `x + iy`, from two floats.
#[derive(Clone, Copy, Debug)]
pub struct Cmplx;

/// The body of [`Cmplx`]. It computes in the complex type, to which its real operands are cast first.
#[derive(Default)]
struct FromParts;

impl<F: Float> BinaryOp<Complex<F>> for FromParts {
    fn apply<V: Value<Elem = Complex<F>>>(x: V, y: V) -> V {
        x.math2(Math2::Cmplx, y)
    }
}

impl<F: Float> IntoOperator<F> for Cmplx {
    type Output = Complex<F>;

    const IMPLIED_TYPE: Option<Type> = Some(F::TYPE);

    fn into_operator(self) -> Operator<Complex<F>> {
        let function = Function::binary::<Complex<F>, FromParts>();
        Operator::new(function.renamed::<Self>(function.ty))
    }
}

impl Multiplier for Cmplx {}

/// Every built-in binary operator on operands of type `ty`. The commonest come first, because the error for an unknown
/// name lists them in this order.
pub(in crate::algebra) fn binaries(ty: Type) -> Vec<Function> {
    let mut all = list_if_in_class!(Numeric, ty, T => [
        Function::binary::<T, Times>(),
        Function::binary::<T, Plus>(),
        IntoOperator::<T>::into_operator(Pair).function,
        Function::binary::<T, First>(),
    ]);
    all.extend(type_preserving(ty).into_iter().filter(|function| !function.is::<Times>() && !function.is::<Plus>()));
    all.extend(comparisons(ty));
    all.extend(list_if_in_class!(Float, ty, T => [IntoOperator::<T>::into_operator(Cmplx).function]));
    all.extend(positional::multipliers(ty));
    all
}
