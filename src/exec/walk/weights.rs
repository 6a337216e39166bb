//! Checks the weights of a random walk, and brings them into a range that is safe to compute with.

use std::ops::RangeInclusive;

use crate::algebra::{Div, First, Gt, IntoOperator, Max, Min, Plus};
use crate::error::ensure;
use crate::{Engine, Matrix, Result, Vector};

/// Weights within this range can be added up and divided by with no overflow, and no loss to underflow.
const SAFE_WEIGHTS: RangeInclusive<f64> = 1e-100..=1e100;

/// A matrix that gives the same walk, and whose values are either iso and 1, or each safe or zero. It is `None` if no
/// edge can be followed.
pub(super) fn prepared(weights: &Matrix<f64>, engine: &Engine) -> Result<Option<Matrix<f64>>> {
    if weights.entries() == 0 {
        return Ok(None);
    }
    let min = weights.reduce(Min, engine)?;
    let max = weights.reduce(Max, engine)?;
    ensure!(
        min >= 0.0 && max < f64::INFINITY,
        Domain,
        "a random walk needs finite weights that are not negative, and these are from {min:e} to {max:e}"
    );
    // The minimum and the maximum pass over a NaN.
    let has_nan = weights.reduce(Plus, engine)?.is_nan();
    ensure!(!has_nan, Domain, "a random walk needs finite weights, and one of these is NaN");
    if max == 0.0 {
        return Ok(None);
    }
    if min == max {
        return Ok(Some(weights.filled(1.0)));
    }

    let positive = weights.select(Gt.right(0.0));
    let min_positive = if min > 0.0 { min } else { positive.reduce(Min, engine)? };
    if SAFE_WEIGHTS.contains(&min_positive) && SAFE_WEIGHTS.contains(&max) {
        return Ok(Some(weights.clone()));
    }
    // Only the proportions within a row matter, so each is divided by its largest weight.
    let row_maxima = positive.reduce_rows(Max).eval(engine)?;
    let divisors = row_maxima.outer(Vector::full(weights.shape().1, 1.0)?, First);
    positive.intersection(divisors, Div).eval(engine).map(Some)
}
