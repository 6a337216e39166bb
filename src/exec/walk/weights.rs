//! Checks the weights of a random walk, and brings them into a range that is safe to compute with.
//!
//! Ordinary weights are read twice, for their minimum and for the sum of each row. All else is learnt from those.

use std::ops::RangeInclusive;

use crate::algebra::{Div, First, Gt, IntoOperator, Max, Min, Plus};
use crate::error::ensure;
use crate::{Engine, Matrix, Result, Vector};

/// An out-weight within this range can be divided by with no overflow, and no loss to underflow.
const SAFE_OUT_WEIGHTS: RangeInclusive<f64> = 1e-100..=1e100;
/// If the mean weight is above the least by less than this share of it, the weights may all be equal.
const MEAN_ROUNDING: f64 = 1e-6;

/// Weights that give the same walk as the user's.
pub(super) struct Weights {
    pub(super) matrix: Matrix<f64>,
    /// The sum of each row that has entries, which is safe or zero. It is `None` if every weight is 1.
    pub(super) out_weights: Option<Vector<f64>>,
}

impl Weights {
    /// It is `None` if no edge can be followed.
    pub(super) fn new(matrix: &Matrix<f64>, engine: &Engine) -> Result<Option<Self>> {
        if matrix.entries() == 0 {
            return Ok(None);
        }
        let min = matrix.reduce(Min, engine)?;
        let is_negative = min < 0.0;
        ensure!(!is_negative, Domain, "a random walk needs finite weights that are not negative, and one is {min:e}");
        if matrix.storage()?.core.values.iso().is_some() {
            return Self::all_equal(matrix, min);
        }

        let out_weights = matrix.reduce_rows(Plus).eval(engine)?;
        let mean = out_weights.reduce(Plus, engine)? / matrix.entries() as f64;
        // The minimum passes over a NaN, and a sum does not.
        ensure_finite(if mean.is_nan() { mean } else { min })?;
        if mean <= min * (1.0 + MEAN_ROUNDING) && matrix.reduce(Max, engine)? == min {
            return Self::all_equal(matrix, min);
        }
        let least = out_weights.select(Gt.right(0.0)).reduce(Min, engine)?;
        let greatest = out_weights.reduce(Max, engine)?;
        if SAFE_OUT_WEIGHTS.contains(&least) && SAFE_OUT_WEIGHTS.contains(&greatest) {
            return Ok(Some(Self { matrix: matrix.clone(), out_weights: Some(out_weights) }));
        }

        // Only the proportions within a row matter, so each is divided by its largest weight, which makes it safe.
        let positive = matrix.select(Gt.right(0.0));
        let row_maxima = positive.reduce_rows(Max).eval(engine)?;
        ensure_finite(row_maxima.reduce(Max, engine)?)?;
        let divisors = row_maxima.outer(Vector::full(matrix.shape().1, 1.0)?, First);
        Self::new(&positive.intersection(divisors, Div).eval(engine)?, engine)
    }

    fn all_equal(matrix: &Matrix<f64>, weight: f64) -> Result<Option<Self>> {
        ensure_finite(weight)?;
        Ok((weight > 0.0).then(|| Self { matrix: matrix.filled(1.0), out_weights: None }))
    }
}

fn ensure_finite(weight: f64) -> Result<()> {
    ensure!(weight.is_finite(), Domain, "a random walk needs finite weights, and one is {weight}");
    Ok(())
}
