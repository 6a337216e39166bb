//! Checks the weights of a random walk, and brings them into a range that is safe to compute with.
//!
//! Ordinary weights are read twice, for their minimum and for the sum of each row. All else is learnt from those.

use std::ops::RangeInclusive;

use crate::algebra::{Div, First, Gt, IntoOperator, Land, Lor, Max, Min, Plus, Times};
use crate::error::ensure;
use crate::{Engine, Matrix, Result, Vector};

/// An out-weight within this range can be divided by with no overflow, and no loss to underflow.
const SAFE_OUT_WEIGHTS: RangeInclusive<f64> = 1e-100..=1e100;
/// If the mean weight is above the least by less than this share of it, the weights may all be equal.
const MEAN_ROUNDING: f64 = 1e-6;
/// If the seeds lead to more of the rows than this, leaving out the others saves less than it costs.
const MAX_REACHED_SHARE: f64 = 0.75;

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

    /// Weights that give the same walk from some seeds. In a directed graph these often lead to only a part of the rows,
    /// and the others are then left out.
    pub(super) fn reached_from(self, seeds: impl Iterator<Item = u64>, engine: &Engine) -> Result<Option<Self>> {
        if self.matrix.stored.is_known_symmetric() {
            return Ok(Some(self));
        }
        let rows = self.matrix.shape().0;
        let seeds = Vector::from_pairs_with(rows, seeds.map(|row| (row, true)), First)?.filled(true);
        let reached = seeds.propagate(&self.matrix.filled(true), (Lor, Land)).run(engine)?;
        if reached.entries() as f64 > MAX_REACHED_SHARE * rows as f64 {
            return Ok(Some(self));
        }
        Self::new(&reached.filled(1.0).as_diagonal(0).mxm(&self.matrix, (Plus, Times)).eval(engine)?, engine)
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
