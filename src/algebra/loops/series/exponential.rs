//! The exponentials. The argument is split into a whole power of two and a remainder of at most `ln(2) / 2`.

use std::f64::consts::{LN_2, LOG2_E};

use super::{ROUNDER, Series, SplitConstant, inverse_factorials, nan_unless};
use crate::algebra::Numeric;

/// The series of `(exp(x) - 1 - x) / x^2`.
const EXP_TAIL: [f64; 12] = inverse_factorials(2, 1, 1.0);

/// `exp(x) = (1 + linear + tail) * scale`.
struct ExpParts {
    linear: f64,
    tail: f64,
    scale: f64,
}

/// Two to a whole power, which is given with [`ROUNDER`] added.
#[inline(always)]
fn power_of_two(rounded: f64) -> f64 {
    f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

impl<T: Numeric> Series<T> {
    #[inline(always)]
    pub(super) fn exp(x: f64) -> f64 {
        let ExpParts { linear, tail, scale } = Self::exp_parts(x);
        let sum = 1.0 + linear;
        // `1.0 - sum + linear` is what rounding took from `sum`.
        let correction = if Self::IS_F64 { 1.0 - sum + linear + tail } else { tail };
        (sum + correction) * scale
    }

    #[inline(always)]
    pub(super) fn expm1(x: f64) -> f64 {
        let ExpParts { linear, tail, scale } = Self::exp_parts(x);
        linear * scale + (scale - 1.0) + tail * scale
    }

    #[inline(always)]
    pub(super) fn exp2(x: f64) -> f64 {
        let rounded = x + ROUNDER;
        let remainder = (x - (rounded - ROUNDER)) * LN_2;
        let result = (1.0 + (remainder + Self::exp_tail(remainder))) * power_of_two(rounded);
        nan_unless(x.abs() < 1020.0, result)
    }

    #[inline(always)]
    fn exp_parts(x: f64) -> ExpParts {
        let rounded = x * LOG2_E + ROUNDER;
        let exponent = rounded - ROUNDER;
        let linear = x - exponent * SplitConstant::LN_2.head;
        let excess = exponent * SplitConstant::LN_2.tail();
        let tail = Self::exp_tail(linear - excess) - excess;
        // Beyond this, the power of two would overflow or be subnormal.
        ExpParts { linear, tail, scale: nan_unless(x.abs() < 707.0, power_of_two(rounded)) }
    }

    /// `exp(x) - 1 - x`, for `|x| <= ln(2) / 2`.
    #[inline(always)]
    fn exp_tail(x: f64) -> f64 {
        x * x * Self::polynomial(x, EXP_TAIL, 7)
    }
}
