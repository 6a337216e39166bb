//! The logarithms. The argument is split into a whole power of two and a mantissa near one.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_E};

use super::{ROUNDER, Series, SplitConstant, nan_unless, reciprocals};
use crate::algebra::Numeric;

/// The series of `(atanh(x) - x) / x^3`, by powers of `x^2`.
const ATANH_TAIL: [f64; 10] = reciprocals(3, 2, 1.0);

/// `x = mantissa * 2^exponent`, where the mantissa is within a factor of `sqrt(2)` of one.
struct LogParts {
    exponent: f64,
    ln_mantissa: f64,
}

/// `result` if `x` is positive, finite and not subnormal, as [`LogParts`] needs it to be.
#[inline(always)]
fn if_in_range(x: f64, result: f64) -> f64 {
    nan_unless((f64::MIN_POSITIVE..f64::INFINITY).contains(&x), result)
}

impl<T: Numeric> Series<T> {
    /// `ln(x) + small`.
    #[inline(always)]
    pub(super) fn log_plus(x: f64, small: f64) -> f64 {
        let LogParts { exponent, ln_mantissa } = Self::log_parts(x);
        let ln_2 = SplitConstant::LN_2;
        if_in_range(x, exponent * ln_2.head + (ln_mantissa + (exponent * ln_2.tail() + small)))
    }

    #[inline(always)]
    pub(super) fn log2(x: f64) -> f64 {
        let LogParts { exponent, ln_mantissa } = Self::log_parts(x);
        if_in_range(x, exponent + ln_mantissa * LOG2_E)
    }

    #[inline(always)]
    pub(super) fn log10(x: f64) -> f64 {
        let LogParts { exponent, ln_mantissa } = Self::log_parts(x);
        let log10_2 = SplitConstant::LOG10_2;
        if_in_range(x, exponent * log10_2.head + (exponent * log10_2.tail() + ln_mantissa * LOG10_E))
    }

    #[inline(always)]
    pub(super) fn log1p(x: f64) -> f64 {
        let sum = 1.0 + x;
        let rounding_error = x - (sum - 1.0);
        Self::log_plus(sum, rounding_error / sum)
    }

    #[inline(always)]
    fn log_parts(x: f64) -> LogParts {
        const MANTISSA_BITS: u64 = (1 << 52) - 1;
        // After this shift, the exponent's bits step up at `sqrt(2)` and not at two.
        let shifted = x.to_bits().wrapping_add(1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
        let exponent = f64::from_bits(ROUNDER.to_bits() + (shifted >> 52)) - (ROUNDER + 1023.0);
        let mantissa = f64::from_bits((shifted & MANTISSA_BITS) + FRAC_1_SQRT_2.to_bits());

        // ln(1 + excess) is 2 atanh(ratio), whose first term, 2 ratio, is excess - ratio * excess.
        let excess = mantissa - 1.0;
        let ratio = excess / (2.0 + excess);
        let square = ratio * ratio;
        let tail = 2.0 * square * Self::polynomial(square, ATANH_TAIL, 5);
        LogParts { exponent, ln_mantissa: excess - ratio * (excess - tail) }
    }
}
