//! Unary operators on values.

use super::{list_if_in_class, not, positional};
use crate::algebra::{
    BoundOperator, Float, Floating, Function, Integer, IntoUnary, Math, Numeric, Type, Unary, UnaryOp, Value,
};

/// Defines a [`UnaryOp`] for each line, on the types of the class that the line is listed under. After the semicolon
/// come the operators that only call the [`Math`] function of their name.
macro_rules! operators {
    ($($class:ident { $($(#[$doc:meta])* $name:ident |$x:pat_param| $body:expr;)* })*) => {
        $($(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default)]
            pub struct $name;

            impl<T: $class> UnaryOp<T> for $name {
                #[inline]
                fn apply<V: Value<Elem = T>>($x: V) -> V {
                    $body
                }
            }
        )*)*

        fn type_preserving(ty: Type) -> Vec<Function> {
            [$(list_if_in_class!($class, ty, T => [$(Function::unary::<T, $name>()),*])),*].concat()
        }
    };
    ($($class:ident $body:tt)* ; $($math_class:ident: $($math:ident)*;)*) => {
        operators! {
            $($class $body)*
            $($math_class { $(
                #[doc = concat!("[`Math::", stringify!($math), "`] as an operator.")]
                $math |x| x.math(Math::$math);
            )* })*
        }
    };
}

operators! {
    Numeric {
        /// `x`
        Identity |x| x;
        /// `-x`; for `bool`, `x`.
        Ainv |x| V::lit((-0.0).cast()).minus(x);
        /// `1 / x`
        Minv |x| V::lit(T::ONE).over(x);
        /// The absolute value, in the type of `x`.
        Abs |x| x.magnitude();
        /// One, whatever `x` is.
        One |_| V::lit(T::ONE);
        /// One if `x` is zero, else zero.
        Lnot |x| not(x);
    }
    Integer {
        /// `!x`
        Bnot |x| x.bit_xor(V::lit(T::ALL_BITS));
    };
    Floating: Sqrt Exp Exp2 Expm1 Log Log2 Log10 Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh
        Ceil Floor Round Trunc Signum Conj;
    Float: Cbrt Lgamma Tgamma Erf Erfc Frexpx Frexpe;
}

/// Defines operators that compute the [`Math`] function of their name, and cast its result to another type.
macro_rules! type_changing {
    ($($name:ident $output:ty,)*) => {
        $(
            #[doc = concat!("[`Math::", stringify!($name), "`] as an operator that gives `", stringify!($output), "`.")]
            #[derive(Clone, Copy, Debug)]
            pub struct $name;

            impl<T: Floating> IntoUnary<T> for $name {
                type Output = $output;

                fn into_unary(self) -> Unary<$output> {
                    #[derive(Default)]
                    struct Body;

                    impl<T: Floating> UnaryOp<T> for Body {
                        fn apply<V: Value<Elem = T>>(x: V) -> V {
                            x.math(Math::$name)
                        }
                    }
                    let output = <$output as crate::algebra::Element>::TYPE;
                    Unary::new(BoundOperator::unary(Function::unary::<T, Body>().renamed::<Self>(output)))
                }
            }
        )*

        fn type_changing(ty: Type) -> Vec<Function> {
            list_if_in_class!(Floating, ty, T => [$(IntoUnary::<T>::into_unary($name).bound.function),*])
        }
    };
}

type_changing! {
    IsInf bool,
    IsNan bool,
    IsFinite bool,
    Creal T::Part,
    Cimag T::Part,
    Carg T::Part,
}

/// Every built-in operator on one entry of type `ty`.
pub(in crate::algebra) fn unaries(ty: Type) -> Vec<Function> {
    [type_preserving(ty), type_changing(ty), positional::index_operators(ty)].concat()
}
