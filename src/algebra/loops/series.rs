//! Elementary functions with no branch and no table, so that a loop over one is vectorised.
//!
//! Each brings its argument into a short range, and sums a Taylor series there in `f64`: a long one for an `f64`
//! result, and a short one for `f32`. Nothing is fused, so every instruction set gives the same bits. An argument that
//! is too large or too special for that gives NaN, and is left to the C library.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, LOG10_2, LOG10_E, SQRT_2};
use std::marker::PhantomData;

use crate::algebra::{Math, Numeric};

/// Adding this rounds a number to a whole one, which is then in the low bits of the sum.
const ROUNDER: f64 = (3_u64 << 51) as f64;

/// A constant as a head that stays exact when it is multiplied by a whole number below 2^20, and the rest.
const fn split(rounded: f64) -> [f64; 2] {
    let head = f64::from_bits(rounded.to_bits() >> 20 << 20);
    [head, rounded - head]
}

/// What the true constants exceed the rounded ones by.
const LN_2_EXCESS: f64 = 2.319_046_813_846_299_6e-17;
const LOG10_2_EXCESS: f64 = -2.803_728_127_785_170_4e-18;
const FRAC_PI_2_EXCESS: f64 = 6.123_233_995_736_766e-17;

/// `sign^k / (first + step * k)`, or with `factorials` over the factorial of that.
const fn coefficients<const N: usize>(first: usize, step: usize, sign: f64, factorials: bool) -> [f64; N] {
    let (mut all, mut k) = ([0.0; N], 0);
    while k < N {
        let (mut factor, mut product) = (first + step * k, if k % 2 == 0 { 1.0 } else { sign });
        while factor > 0 {
            product *= factor as f64;
            factor = if factorials { factor - 1 } else { 0 };
        }
        (all[k], k) = (1.0 / product, k + 1);
    }
    all
}

/// Of `(x - sin(x)) / x^3`, by powers of `x^2`.
const SINE: [f64; 8] = coefficients(3, 2, -1.0, true);

#[inline(always)]
fn provided(condition: bool, value: f64) -> f64 {
    if condition { value } else { f64::NAN }
}

/// The functions, as accurate as a result of type `T` needs.
pub(in crate::algebra) struct Series<T>(PhantomData<T>);

impl<T: Numeric> Series<T> {
    const IS_FINE: bool = size_of::<T>() == 8;

    /// `None` if there is no series for this function.
    #[inline(always)]
    pub(in crate::algebra) fn of(function: Math, x: f64) -> Option<f64> {
        let (size, signed) = (x.abs(), |y: f64| y.copysign(x));
        Some(match function {
            Math::Exp => Self::exp(x),
            Math::Exp2 => {
                let rest = (x - (x + ROUNDER - ROUNDER)) * LN_2;
                provided(size < 1020.0, (1.0 + (rest + Self::exp_tail(rest))) * Self::power_of_two(x + ROUNDER))
            }
            Math::Expm1 => signed(Self::expm1(x)),
            Math::Log => Self::log(x, 0.0),
            Math::Log2 => Self::log_parts(x, |exponent, log| exponent + log * LOG2_E),
            Math::Log10 => {
                let [head, rest] = const { split(LOG10_2) };
                Self::log_parts(x, |exponent, log| {
                    exponent * head + (exponent * (rest + LOG10_2_EXCESS) + log * LOG10_E)
                })
            }
            Math::Log1p => signed(Self::log1p(x)),
            Math::Sin => Self::turned(size)[0] * signed(1.0),
            Math::Cos => Self::turned(size)[1],
            Math::Tan => Self::turned(size)[0] / Self::turned(size)[1] * signed(1.0),
            Math::Asin => signed(Self::angle(size, ((1.0 - size) * (1.0 + size)).sqrt())),
            Math::Acos => 2.0 * Self::angle((1.0 - x).sqrt(), (1.0 + x).sqrt()),
            Math::Atan => signed(Self::angle(size, 1.0)),
            Math::Sinh => {
                let grown = Self::expm1(size);
                signed(0.5 * (grown + grown / (grown + 1.0)))
            }
            Math::Cosh => 0.5 * (Self::exp(size) + 1.0 / Self::exp(size)),
            Math::Tanh => {
                let grown = Self::expm1(if size > 20.0 { 40.0 } else { 2.0 * size });
                signed(grown / (grown + 2.0))
            }
            Math::Asinh => signed(Self::log1p(size + x * x / (1.0 + (1.0 + x * x).sqrt()))),
            Math::Acosh => provided(x >= 1.0, Self::log1p(x - 1.0 + ((x - 1.0) * (x + 1.0)).sqrt())),
            Math::Atanh => signed(0.5 * Self::log1p(2.0 * size / (1.0 - size))),
            _ => return None,
        })
    }

    /// The polynomial in `x` with all of the `coefficients`, or for `f32` with only the first few.
    #[inline(always)]
    fn polynomial<const N: usize>(x: f64, coefficients: [f64; N], few: usize) -> f64 {
        let mut k = if Self::IS_FINE { N } else { few } - 1;
        let mut sum = coefficients[k];
        while k > 0 {
            (sum, k) = (sum * x + coefficients[k - 1], k - 1);
        }
        sum
    }

    /// For a whole exponent with `ROUNDER` added.
    #[inline(always)]
    fn power_of_two(rounded: f64) -> f64 {
        f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
    }

    /// `exp(x) - 1 - x`, for `|x| <= ln(2) / 2`.
    #[inline(always)]
    fn exp_tail(x: f64) -> f64 {
        x * x * Self::polynomial(x, const { coefficients::<12>(2, 1, 1.0, true) }, 7)
    }

    /// `[first, tail, scale]`, where `exp(x) = (1 + first + tail) * scale`.
    #[inline(always)]
    fn exp_parts(x: f64) -> [f64; 3] {
        let (rounded, [head, rest]) = (x * LOG2_E + ROUNDER, const { split(LN_2) });
        let (first, excess) = (x - (rounded - ROUNDER) * head, (rounded - ROUNDER) * (rest + LN_2_EXCESS));
        [first, Self::exp_tail(first - excess) - excess, provided(x.abs() < 707.0, Self::power_of_two(rounded))]
    }

    #[inline(always)]
    fn exp(x: f64) -> f64 {
        let [first, tail, scale] = Self::exp_parts(x);
        let sum = 1.0 + first;
        (sum + if Self::IS_FINE { 1.0 - sum + first + tail } else { tail }) * scale
    }

    #[inline(always)]
    fn expm1(x: f64) -> f64 {
        let [first, tail, scale] = Self::exp_parts(x);
        first * scale + (scale - 1.0) + tail * scale
    }

    /// `join(e, ln(m))`, where `x = m * 2^e` and `m` is within a factor of `sqrt(2)` of one.
    #[inline(always)]
    fn log_parts(x: f64, join: impl Fn(f64, f64) -> f64) -> f64 {
        let shifted = x.to_bits().wrapping_add(1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
        let exponent = f64::from_bits(ROUNDER.to_bits() + (shifted >> 52)) - (ROUNDER + 1023.0);
        let excess = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;
        // ln(1 + excess) is 2 atanh(ratio), and 2 ratio is excess - ratio * excess.
        let ratio = excess / (2.0 + excess);
        let square = ratio * ratio;
        let later = 2.0 * square * Self::polynomial(square, const { coefficients::<10>(3, 2, 1.0, false) }, 5);
        provided((f64::MIN_POSITIVE..f64::INFINITY).contains(&x), join(exponent, excess - ratio * (excess - later)))
    }

    /// `ln(x) + small`.
    #[inline(always)]
    fn log(x: f64, small: f64) -> f64 {
        let [head, rest] = const { split(LN_2) };
        Self::log_parts(x, |exponent, log| exponent * head + (log + (exponent * (rest + LN_2_EXCESS) + small)))
    }

    #[inline(always)]
    fn log1p(x: f64) -> f64 {
        let sum = 1.0 + x;
        Self::log(sum, (x - (sum - 1.0)) / sum)
    }

    /// The sine and the cosine of an angle that is not negative.
    #[inline(always)]
    fn turned(x: f64) -> [f64; 2] {
        if !Self::IS_FINE {
            return [Self::rough_sine(x, 0.0), Self::rough_sine(x, 1.0)];
        }
        let (rounded, [head, rest]) = (x * FRAC_2_PI + ROUNDER, const { split(FRAC_PI_2) });
        let (quarters, bits) = (rounded - ROUNDER, rounded.to_bits());
        let (exact, excess) = (x - quarters * head - quarters * rest, quarters * FRAC_PI_2_EXCESS);
        // Very near a multiple of a right angle, too few bits would be left.
        let angle = provided((x < 1e6) & (exact.abs() >= 64.0 * excess), exact - excess);
        let (square, lost) = (angle * angle, exact - angle - excess);
        let later_sine = angle * square * Self::polynomial(square, SINE, 8);
        let later_cosine = square * square * Self::polynomial(square, const { coefficients::<7>(4, 2, -1.0, true) }, 7);
        let (sine, first) = (angle - (later_sine - lost), 1.0 - 0.5 * square);
        let cosine = first + (1.0 - first - 0.5 * square + (later_cosine - angle * lost));
        let (sine, cosine) = if bits & 1 == 0 { (sine, cosine) } else { (cosine, sine) };
        let negated = |value: f64, quarters: u64| f64::from_bits(value.to_bits() ^ (quarters & 2) << 62);
        [negated(sine, bits), negated(cosine, bits.wrapping_add(1))]
    }

    /// The sine of `x` plus no right angle or one. With bits to spare, one series serves for half a turn.
    #[inline(always)]
    fn rough_sine(x: f64, added: f64) -> f64 {
        let (rounded, [head, rest]) = (x * FRAC_1_PI + 0.5 * added + ROUNDER, const { split(FRAC_PI_2) });
        let quarters = 2.0 * (rounded - ROUNDER) - added;
        let angle = x - quarters * head - quarters * (rest + FRAC_PI_2_EXCESS);
        let sine = angle - angle * (angle * angle) * Self::polynomial(angle * angle, SINE, 6);
        provided(x < 1e6, f64::from_bits(sine.to_bits() ^ rounded.to_bits() << 63))
    }

    /// The angle of a point with no negative coordinate, from the nearest multiple of half a right angle.
    #[inline(always)]
    fn angle(y: f64, x: f64) -> f64 {
        let (above, across, share) = if y > (SQRT_2 - 1.0) * x { (y - x, y + x, 0.5) } else { (y, x, 0.0) };
        let (above, across, share) = if y > (SQRT_2 + 1.0) * x { (-x, y, 1.0) } else { (above, across, share) };
        let slope = above / across;
        let square = slope * slope;
        let later = slope * square * Self::polynomial(square, const { coefficients::<20>(3, 2, -1.0, false) }, 9);
        share * FRAC_PI_2 + (slope - (later - share * FRAC_PI_2_EXCESS))
    }
}
