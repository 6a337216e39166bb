//! Takes the steps of a walk until its ranks settle.

use super::momentum::Momentum;
use crate::kernel::{Census, Kernels, Start, Step, Walk};
use crate::storage::Array;
use crate::{Error, Result, burble};

/// A damping of 0.999 needs a fifth of this at worst.
const MAX_STEPS: u64 = 100_000;
/// Rounding the shares to `f32` moves the ranks by up to 6e-8 in all, at each step. This is over fifteen times that.
const MIN_SINGLE_PRECISION_TOLERANCE: f64 = 1e-6;

#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub(super) damping: f64,
    pub(super) tolerance: f64,
    /// All the vertices, whether or not the back end's job has them.
    pub(super) vertices: f64,
    pub(super) progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl Settings<'_> {
    /// A plain step shrinks the change by the damping or more, so after this many only rounding is left of it.
    pub(super) fn max_plain_steps(self) -> u64 {
        ((self.tolerance / 2.0).log(self.damping).ceil().max(1.0) as u64).saturating_add(1)
    }

    /// True if the errors of rounding to `f32`, which fade by the damping at each step, stay far below the tolerance.
    pub(super) fn allows_single_precision(self) -> bool {
        self.tolerance * (1.0 - self.damping) >= MIN_SINGLE_PRECISION_TOLERANCE
    }
}

pub(super) struct Outcome {
    /// The rank of each vertex of the job.
    pub(super) ranks: Array,
    /// The rank of each vertex that the job leaves out.
    pub(super) isolated_rank: f64,
}

/// In an undirected graph, a walk that has left its first vertex is soon at each in proportion to its weight.
///
/// That is far off for a tiny component of a dense graph, whose error would then be the slowest to fade. Most such
/// components are one vertex or a pair, and those get their final rank.
fn undirected_start(settings: Settings<'_>, census: Census) -> Start {
    let Settings { damping, vertices, .. } = settings;
    // This is the mean rank in every component that has an edge.
    let mean = 1.0 / ((1.0 - damping) * vertices + damping * census.vertices);
    let unpaired_rank = mean * (census.vertices - census.paired);
    let unpaired_weight = census.out_weight - census.paired;
    Start { constant: (1.0 - damping) * mean, per_weight: damping * unpaired_rank / unpaired_weight, paired: mean }
}

pub(super) fn iterate(
    kernels: &dyn Kernels,
    job: &Walk,
    census: Census,
    is_symmetric: bool,
    settings: Settings<'_>,
) -> Result<Outcome> {
    let Settings { damping, tolerance, vertices, progress } = settings;
    let uniform = Start { constant: 1.0 / vertices, per_weight: 0.0, paired: 1.0 / vertices };
    let start = if is_symmetric { undirected_start(settings, census) } else { uniform };
    let mut walker = kernels.walker(job, start)?;
    let isolated = vertices - job.incoming.vectors() as f64;
    let mut isolated_rank = start.constant;
    // Either start gives the vertices that are not dangling this mean rank.
    let mut leaving = start.paired * census.vertices;

    // Momentum gets as many steps as plain ones could need. Should it fail, plain steps then finish the work.
    let plain_steps = settings.max_plain_steps();
    let steps_with_momentum = if is_symmetric { plain_steps } else { 0 };
    let mut schedule = Momentum::new(damping, tolerance, job.incoming.nnz() as f64 / census.vertices);
    for number in 0..=MAX_STEPS {
        progress(number.min(plain_steps), plain_steps);
        let momentum = if number < steps_with_momentum { schedule.next() } else { 1.0 };
        // All the rank that does not follow an edge is spread evenly, which keeps the total at 1.
        let jump = (1.0 - damping * leaving) / vertices;
        let sums = walker.step(Step { damping, jump, momentum })?;
        let change = sums.change + isolated * (jump - isolated_rank).abs();
        burble::say!("  step {number}: momentum {momentum:.3}, change {change:.2e}");
        schedule.record(momentum, change);
        isolated_rank = jump;
        leaving = sums.leaving;

        let has_settled = momentum == 1.0 && change < tolerance;
        if has_settled || number + 1 == steps_with_momentum.saturating_add(plain_steps) {
            let scale = 1.0 / (sums.leaving + sums.dangling + isolated * isolated_rank);
            return Ok(Outcome { ranks: walker.finish(scale)?, isolated_rank: isolated_rank * scale });
        }
    }
    let advice = "lower the damping or raise the tolerance";
    Err(Error::TooLarge(format!("the ranks still change after {MAX_STEPS} steps; {advice}")))
}
