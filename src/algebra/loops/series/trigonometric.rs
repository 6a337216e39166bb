//! The sine, the cosine and the inverse tangent. An angle is measured from the nearest multiple of a fixed one.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2, SQRT_2};

use super::{ROUNDER, Series, SplitConstant, inverse_factorials, nan_unless, reciprocals};
use crate::algebra::Numeric;

/// The series of `(x - sin(x)) / x^3`, `(cos(x) - 1 + x^2 / 2) / x^4` and `(x - atan(x)) / x^3`, by powers of `x^2`.
const SIN_TAIL: [f64; 8] = inverse_factorials(3, 2, -1.0);
const COS_TAIL: [f64; 7] = inverse_factorials(4, 2, -1.0);
const ATAN_TAIL: [f64; 20] = reciprocals(3, 2, -1.0);

const RIGHT_ANGLE: SplitConstant = SplitConstant::FRAC_PI_2;
/// An angle below this has fewer than 2^20 right angles, as a [`SplitConstant`] needs.
const MAX_ANGLE: f64 = 1e6;

pub(super) struct SinCos {
    pub(super) sin: f64,
    pub(super) cos: f64,
}

/// The angle `right_angles * pi / 2 + atan(rise / run)`.
struct Direction {
    right_angles: f64,
    rise: f64,
    run: f64,
}

/// Negates `value` if the number of right angles is 2 or 3, modulo 4.
#[inline(always)]
fn negate_past_half_turn(value: f64, right_angles: u64) -> f64 {
    f64::from_bits(value.to_bits() ^ (right_angles & 2) << 62)
}

impl<T: Numeric> Series<T> {
    /// `x` is not negative. Whichever half of the result is not used is compiled away.
    #[inline(always)]
    pub(super) fn sin_cos(x: f64) -> SinCos {
        if !Self::IS_F64 {
            return SinCos { sin: Self::rough_sin(x, 0.0), cos: Self::rough_sin(x, 1.0) };
        }
        let rounded = x * FRAC_2_PI + ROUNDER;
        let right_angles = rounded - ROUNDER;
        let exact = x - right_angles * RIGHT_ANGLE.head - right_angles * RIGHT_ANGLE.rest;
        let excess = right_angles * RIGHT_ANGLE.excess;
        // Very near a multiple of a right angle, too few bits would be left.
        let angle = nan_unless((x < MAX_ANGLE) & (exact.abs() >= 64.0 * excess), exact - excess);
        let rounding_error = exact - angle - excess;

        let square = angle * angle;
        let sin_tail = angle * square * Self::polynomial(square, SIN_TAIL, SIN_TAIL.len());
        let cos_tail = square * square * Self::polynomial(square, COS_TAIL, COS_TAIL.len());
        let sin = angle - (sin_tail - rounding_error);
        let cos_head = 1.0 - 0.5 * square;
        let cos = cos_head + (1.0 - cos_head - 0.5 * square + (cos_tail - angle * rounding_error));

        // Each right angle swaps the two, and every second one negates them.
        let quadrant = rounded.to_bits();
        let swapped = if quadrant & 1 == 0 { SinCos { sin, cos } } else { SinCos { sin: cos, cos: sin } };
        SinCos {
            sin: negate_past_half_turn(swapped.sin, quadrant),
            cos: negate_past_half_turn(swapped.cos, quadrant.wrapping_add(1)),
        }
    }

    /// The sine of `x` plus `added` right angles, which is 0 or 1. For `f32` there are bits to spare, so one series
    /// serves for half a turn.
    #[inline(always)]
    fn rough_sin(x: f64, added: f64) -> f64 {
        let rounded_half_turns = x * FRAC_1_PI + 0.5 * added + ROUNDER;
        let right_angles = 2.0 * (rounded_half_turns - ROUNDER) - added;
        let angle = x - right_angles * RIGHT_ANGLE.head - right_angles * RIGHT_ANGLE.tail();
        let square = angle * angle;
        let sin = angle - angle * square * Self::polynomial(square, SIN_TAIL, 6);
        // An odd number of half turns negates it.
        nan_unless(x < MAX_ANGLE, f64::from_bits(sin.to_bits() ^ rounded_half_turns.to_bits() << 63))
    }

    /// The angle of a point with no negative coordinate, measured from the nearest multiple of half a right angle.
    #[inline(always)]
    pub(super) fn atan2(y: f64, x: f64) -> f64 {
        // The two bounds are the tangents of a quarter and of three quarters of a right angle.
        let mut nearest = Direction { right_angles: 0.0, rise: y, run: x };
        if y > (SQRT_2 - 1.0) * x {
            nearest = Direction { right_angles: 0.5, rise: y - x, run: y + x };
        }
        if y > (SQRT_2 + 1.0) * x {
            nearest = Direction { right_angles: 1.0, rise: -x, run: y };
        }
        let slope = nearest.rise / nearest.run;
        let square = slope * slope;
        let tail = slope * square * Self::polynomial(square, ATAN_TAIL, 9);
        nearest.right_angles * FRAC_PI_2 + (slope - (tail - nearest.right_angles * RIGHT_ANGLE.excess))
    }
}
