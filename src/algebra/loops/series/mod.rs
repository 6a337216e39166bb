//! Elementary functions with no branch and no table, so that a loop over one is vectorised.
//!
//! Each brings its argument into a short range, and sums a Taylor series there in `f64`: a long one for an `f64`
//! result, and a short one for `f32`. Nothing is fused, so every instruction set gives the same bits. An argument that
//! is too large or too special for that gives NaN, and is left to the C library.
//!
//! The order of the additions, and terms that would be zero in exact arithmetic, are there to recover rounding errors.

mod exponential;
mod logarithm;
mod trigonometric;

use std::marker::PhantomData;

use crate::algebra::{Math, Numeric};

/// Adding this rounds a number to a whole one, which is then in the low bits of the sum.
const ROUNDER: f64 = (3_u64 << 51) as f64;

/// A constant to more bits than one `f64` has. It is `head + rest + excess`.
#[derive(Clone, Copy)]
struct SplitConstant {
    /// Its leading bits, which stay exact when they are multiplied by a whole number below 2^20.
    head: f64,
    /// The other bits of the nearest `f64`.
    rest: f64,
    /// What the true constant exceeds the nearest `f64` by.
    excess: f64,
}

impl SplitConstant {
    const LN_2: Self = Self::new(std::f64::consts::LN_2, 2.319_046_813_846_299_6e-17);
    const LOG10_2: Self = Self::new(std::f64::consts::LOG10_2, -2.803_728_127_785_170_4e-18);
    const FRAC_PI_2: Self = Self::new(std::f64::consts::FRAC_PI_2, 6.123_233_995_736_766e-17);

    const fn new(nearest: f64, excess: f64) -> Self {
        let head = f64::from_bits(nearest.to_bits() >> 20 << 20);
        Self { head, rest: nearest - head, excess }
    }

    /// Everything but the head.
    #[inline(always)]
    const fn tail(self) -> f64 {
        self.rest + self.excess
    }
}

/// `sign^k / (first + step * k)` for each `k` below `N`.
const fn reciprocals<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let mut coefficients = [0.0; N];
    let mut k = 0;
    while k < N {
        let numerator = if k % 2 == 0 { 1.0 } else { sign };
        coefficients[k] = numerator / (first + step * k) as f64;
        k += 1;
    }
    coefficients
}

/// `sign^k / (first + step * k)!` for each `k` below `N`.
const fn inverse_factorials<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let mut coefficients = [0.0; N];
    let mut k = 0;
    while k < N {
        let mut factorial = 1.0;
        let mut factor = first + step * k;
        while factor > 0 {
            factorial *= factor as f64;
            factor -= 1;
        }
        let numerator = if k % 2 == 0 { 1.0 } else { sign };
        coefficients[k] = numerator / factorial;
        k += 1;
    }
    coefficients
}

/// `value` where the series is accurate, and NaN elsewhere.
#[inline(always)]
fn nan_unless(is_accurate: bool, value: f64) -> f64 {
    if is_accurate { value } else { f64::NAN }
}

/// The functions, as accurate as a result of type `T` needs.
pub(super) struct Series<T>(PhantomData<T>);

impl<T: Numeric> Series<T> {
    const IS_F64: bool = size_of::<T>() == 8;

    /// It is `None` if there is no series for this function.
    #[inline(always)]
    pub(super) fn evaluate(function: Math, x: f64) -> Option<f64> {
        let magnitude = x.abs();
        let sign = 1.0_f64.copysign(x);
        Some(match function {
            Math::Exp => Self::exp(x),
            Math::Exp2 => Self::exp2(x),
            Math::Expm1 => Self::expm1(x).copysign(x),
            Math::Log => Self::log_plus(x, 0.0),
            Math::Log2 => Self::log2(x),
            Math::Log10 => Self::log10(x),
            Math::Log1p => Self::log1p(x).copysign(x),
            Math::Sin => Self::sin_cos(magnitude).sin * sign,
            Math::Cos => Self::sin_cos(magnitude).cos,
            Math::Tan => {
                let both = Self::sin_cos(magnitude);
                both.sin / both.cos * sign
            }
            Math::Asin => Self::atan2(magnitude, ((1.0 - magnitude) * (1.0 + magnitude)).sqrt()).copysign(x),
            Math::Acos => 2.0 * Self::atan2((1.0 - x).sqrt(), (1.0 + x).sqrt()),
            Math::Atan => Self::atan2(magnitude, 1.0).copysign(x),
            Math::Sinh => {
                let expm1 = Self::expm1(magnitude);
                (0.5 * (expm1 + expm1 / (expm1 + 1.0))).copysign(x)
            }
            Math::Cosh => {
                let exp = Self::exp(magnitude);
                0.5 * (exp + 1.0 / exp)
            }
            Math::Tanh => {
                // Beyond 20 the result rounds to one.
                let expm1 = Self::expm1(if magnitude > 20.0 { 40.0 } else { 2.0 * magnitude });
                (expm1 / (expm1 + 2.0)).copysign(x)
            }
            Math::Asinh => Self::log1p(magnitude + x * x / (1.0 + (1.0 + x * x).sqrt())).copysign(x),
            Math::Acosh => nan_unless(x >= 1.0, Self::log1p(x - 1.0 + ((x - 1.0) * (x + 1.0)).sqrt())),
            Math::Atanh => (0.5 * Self::log1p(2.0 * magnitude / (1.0 - magnitude))).copysign(x),
            _ => return None,
        })
    }

    /// The polynomial in `x` by Horner's rule, with all of the `coefficients`, or for `f32` with the first `f32_terms`.
    #[inline(always)]
    fn polynomial<const N: usize>(x: f64, coefficients: [f64; N], f32_terms: usize) -> f64 {
        let terms = if Self::IS_F64 { N } else { f32_terms };
        let mut k = terms - 1;
        let mut sum = coefficients[k];
        while k > 0 {
            k -= 1;
            sum = sum * x + coefficients[k];
        }
        sum
    }
}
