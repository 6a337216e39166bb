//! Unary operators on values.

use super::{not, of_class, positional};
use crate::algebra::{
    BoundOperator, Float, Floating, Function, Integer, IntoUnary, Math, Numeric, Type, Unary, UnaryOp, Value,
};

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

        fn same_type(ty: Type) -> Vec<Function> {
            [$(of_class!($class, ty, T => [$(Function::unary::<T, $name>()),*])),*].concat()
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
                    struct InOwnType;

                    impl<T: Floating> UnaryOp<T> for InOwnType {
                        fn apply<V: Value<Elem = T>>(x: V) -> V {
                            x.math(Math::$name)
                        }
                    }
                    let output = <$output as crate::algebra::Element>::TYPE;
                    Unary::new(BoundOperator::unary(Function::unary::<T, InOwnType>().renamed::<Self>(output)))
                }
            }
        )*

        fn type_changing(ty: Type) -> Vec<Function> {
            of_class!(Floating, ty, T => [$(IntoUnary::<T>::into_unary($name).bound.function),*])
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

pub(in crate::algebra) fn unaries(ty: Type) -> Vec<Function> {
    [same_type(ty), type_changing(ty), positional::on_entries(ty)].concat()
}
