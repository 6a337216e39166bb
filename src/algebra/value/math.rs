//! The functions of floats, each with its CPU code and its CUDA name.

use libm::Libm;

use crate::algebra::Numeric;

/// The functions of `f32` and `f64`, one value at a time.
pub(in crate::algebra) trait FloatFunctions {
    fn unary(self, function: Math) -> Self;
    fn binary(self, function: Math2, other: Self) -> Self;
}

/// Defines [`Math`] and [`Math2`] from one table, so that no function can lack a back end. Each line is
/// `Variant "its documentation" "the CUDA function" the_rust_expression;`. An empty CUDA name leaves the value as it
/// is.
macro_rules! functions {
    (
        |$x:ident, $y:ident|
        unary { $($unary:ident $unary_doc:literal $unary_cuda:literal $unary_body:expr;)* }
        binary { $($binary:ident $binary_doc:literal $binary_cuda:literal $binary_body:expr;)* }
    ) => {
        /// A function of one value, for [`Value::math`](super::Value::math). Those from `Cbrt` on take a complex
        /// value's real part. The back ends may differ in the last bits of a transcendental function.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Math { $(#[doc = $unary_doc] $unary,)* }

        /// A function of two values, for [`Value::math2`](super::Value::math2). It takes complex values' real parts.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Math2 { $(#[doc = $binary_doc] $binary,)* }

        impl Math {
            pub(in crate::algebra) fn cuda(self) -> &'static str {
                match self { $(Self::$unary => $unary_cuda,)* }
            }
        }

        impl Math2 {
            pub(in crate::algebra) fn cuda(self) -> &'static str {
                match self { $(Self::$binary => $binary_cuda,)* }
            }
        }

        functions!(@implement_for [f32 f64] {
            #[inline(always)]
            fn unary(self, function: Math) -> Self {
                let $x = self;
                match function { $(Math::$unary => $unary_body,)* }
            }

            #[inline(always)]
            fn binary(self, function: Math2, $y: Self) -> Self {
                let $x = self;
                match function { $(Math2::$binary => $binary_body,)* }
            }
        });
    };
    (@implement_for [$($rust:ident)*] $methods:tt) => { $(impl FloatFunctions for $rust $methods)* };
}

functions! { |x, y|
    unary {
        Sqrt "The square root." "sqrt" x.sqrt();
        Exp "e to this power." "exp" x.exp();
        Exp2 "2 to this power." "exp2" x.exp2();
        Expm1 "`exp(x) - 1`" "expm1" x.exp_m1();
        Log "The natural logarithm." "log" x.ln();
        Log2 "The logarithm to base 2." "log2" x.log2();
        Log10 "The logarithm to base 10." "log10" x.log10();
        Log1p "`log(1 + x)`" "log1p" x.ln_1p();
        Sin "The sine." "sin" x.sin();
        Cos "The cosine." "cos" x.cos();
        Tan "The tangent." "tan" x.tan();
        Asin "The inverse sine." "asin" x.asin();
        Acos "The inverse cosine." "acos" x.acos();
        Atan "The inverse tangent." "atan" x.atan();
        Sinh "The hyperbolic sine." "sinh" x.sinh();
        Cosh "The hyperbolic cosine." "cosh" x.cosh();
        Tanh "The hyperbolic tangent." "tanh" x.tanh();
        Asinh "The inverse hyperbolic sine." "asinh" Libm::<Self>::asinh(x);
        Acosh "The inverse hyperbolic cosine." "acosh" if x < 1.0 { Self::NAN } else { Libm::<Self>::acosh(x) };
        Atanh "The inverse hyperbolic tangent." "atanh" Libm::<Self>::atanh(x);
        Ceil "Rounds up." "ceil" x.ceil();
        Floor "Rounds down." "floor" x.floor();
        Round "Rounds to the nearest, halves away from zero." "round" x.round();
        Trunc "Rounds towards zero." "trunc" x.trunc();
        Signum "`x / |x|`, and zero for zero." "value::signum" if x == 0.0 { 0.0 } else { x.signum() };
        IsInf "One if a part is infinite, else zero." "value::is_infinite" x.is_infinite().cast();
        IsNan "One if a part is NaN, else zero." "value::is_nan" x.is_nan().cast();
        IsFinite "One if both parts are finite, else zero." "value::is_finite" x.is_finite().cast();
        Conj "The complex conjugate." "" x;
        Creal "The real part." "" x;
        Cimag "The imaginary part." "value::zero" 0.0;
        Carg "The angle from the positive real axis." "value::angle" Self::ZERO.atan2(x);
        Cbrt "The cube root." "cbrt" x.cbrt();
        Lgamma "The logarithm of the gamma function's magnitude." "lgamma" Libm::<Self>::lgamma(x);
        Tgamma "The gamma function." "tgamma" Libm::<Self>::tgamma(x);
        Erf "The error function." "erf" Libm::<Self>::erf(x);
        Erfc "`1 - erf(x)`" "erfc" Libm::<Self>::erfc(x);
        Frexpx "The fraction that C's `frexp` gives." "value::fraction" Libm::<Self>::frexp(x).0;
        Frexpe "The exponent that C's `frexp` gives." "value::exponent" Libm::<Self>::frexp(x).1.cast();
    }
    binary {
        Atan2 "The angle of the point `(y, x)`." "atan2" x.atan2(y);
        Hypot "`sqrt(x * x + y * y)`" "hypot" x.hypot(y);
        Fmod "The remainder of a quotient rounded towards zero." "fmod" x % y;
        Remainder "The remainder of a quotient rounded to the nearest." "remainder" Libm::<Self>::remainder(x, y);
        Ldexp "`x` times 2 to the whole part of `y`." "value::scaled" Libm::<Self>::ldexp(x, y.cast());
        Copysign "`x` with the sign of `y`." "copysign" x.copysign(y);
        Cmplx "`x + iy`; in a real type, `x`." "value::first" x;
    }
}
