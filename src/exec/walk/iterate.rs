//! Takes the steps of a walk until its ranks settle.

use super::momentum::Momentum;
use crate::kernel::{Census, Kernels, Start, Step, StepSums, Walk};
use crate::storage::Array;
use crate::{Error, Result, burble};

/// The most steps that a walk may take. A damping of 0.999 needs a fifth of this at worst.
pub(super) const MAX_STEPS: u64 = 100_000;
/// Shares may be `f32` if `tolerance * (1 - damping)` is at least this. Rounding them moves the ranks by up to 6e-8 in
/// all at each step, and this is over fifteen times that.
const MIN_SINGLE_PRECISION_TOLERANCE: f64 = 1e-6;
/// While ranks spread out from the seeds, their changes say nothing of how fast they will settle. So this many steps have
/// no momentum.
const SPREADING_STEPS: u64 = 6;

#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub(super) damping: f64,
    pub(super) tolerance: f64,
    /// If this is given, exactly so many steps of the power method are taken, starting from the vertices that the walk
    /// jumps to, whatever the tolerance.
    pub(super) iterations: Option<u64>,
    pub(super) has_seeds: bool,
    /// All the vertices, whether or not the back end's job has them.
    pub(super) vertices: f64,
    pub(super) progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl Settings<'_> {
    /// A plain step shrinks the change by the damping or more, so after this many only rounding is left of it.
    pub(super) fn max_plain_steps(self) -> u64 {
        let to_settle = ((self.tolerance / 2.0).log(self.damping).ceil().max(1.0) as u64).saturating_add(1);
        self.iterations.unwrap_or(to_settle)
    }

    /// True if a walk on a symmetric matrix may start from an estimate of its ranks.
    pub(super) fn starts_near_the_end(self) -> bool {
        self.iterations.is_none() && !self.has_seeds
    }

    /// True if the errors of rounding to `f32`, which fade by the damping at each step, stay far below the tolerance.
    /// Far from a seed, ranks are too small for that type.
    pub(super) fn allows_single_precision(self) -> bool {
        let is_rough = self.tolerance * (1.0 - self.damping) >= MIN_SINGLE_PRECISION_TOLERANCE;
        is_rough && self.iterations.is_none() && !self.has_seeds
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

/// The outcome of each of the job's first `columns`.
pub(super) fn iterate(
    kernels: &dyn Kernels,
    job: &Walk,
    columns: usize,
    census: Census,
    is_symmetric: bool,
    settings: Settings<'_>,
) -> Result<Vec<Outcome>> {
    let Settings { damping, tolerance, iterations, has_seeds, vertices, progress } = settings;
    let start = if has_seeds {
        Start::default()
    } else if is_symmetric && settings.starts_near_the_end() {
        undirected_start(settings, census)
    } else {
        Start { constant: 1.0 / vertices, per_weight: 0.0, paired: 1.0 / vertices }
    };
    let mut walker = kernels.walker(job, start)?;
    // Every start gives the vertices that are not dangling this mean rank.
    let mut sums = vec![StepSums { leaving: start.paired * census.vertices, ..StepSums::default() }; job.width];
    if has_seeds {
        // A step from no rank at all puts each walk on its seeds.
        sums = walker.step(Step { damping, jumps: [1.0; Walk::PANEL], momentum: 1.0 })?;
    }
    // The total weight of the vertices that a walk jumps to, and the number of those that the job leaves out.
    let jump_weight = if has_seeds { 1.0 } else { vertices };
    let isolated = if has_seeds { 0.0 } else { vertices - job.incoming.vectors() as f64 };
    let mut isolated_rank = start.constant;

    // Momentum gets as many steps as plain ones could need. Should it fail, plain steps then finish the work.
    let plain_steps = settings.max_plain_steps();
    let momentum_end = if is_symmetric && iterations.is_none() { plain_steps } else { 0 };
    let with_momentum = if has_seeds { SPREADING_STEPS } else { 0 }..momentum_end;
    let mut schedule = Momentum::new(damping, tolerance, job.incoming.nnz() as f64 / census.vertices);
    for number in 0..=MAX_STEPS {
        progress(number.min(plain_steps), plain_steps);
        let momentum = if with_momentum.contains(&number) { schedule.next() } else { 1.0 };
        // All the rank that does not follow an edge jumps, which keeps the total at 1.
        let mut jumps = [0.0; Walk::PANEL];
        for (jump, column) in jumps.iter_mut().zip(&sums) {
            *jump = (1.0 - damping * column.leaving) / jump_weight;
        }
        sums = walker.step(Step { damping, jumps, momentum })?;
        let mut change = sums.iter().map(|column| column.change).fold(0.0, f64::max);
        if !has_seeds {
            change += isolated * (jumps[0] - isolated_rank).abs();
            isolated_rank = jumps[0];
        }
        burble::say!(
            "iteration",
            number,
            "iteration {number} changed the ranks by {change:.2e}, with momentum {momentum:.3}"
        );
        if with_momentum.contains(&number) {
            schedule.record(momentum, change);
        }

        let has_settled = iterations.is_none() && momentum == 1.0 && change < tolerance;
        if has_settled || number + 1 == momentum_end.saturating_add(plain_steps) {
            let scale = |column: &StepSums| 1.0 / (column.leaving + column.dangling + isolated * isolated_rank);
            let scales: Vec<f64> = sums[..columns].iter().map(scale).collect();
            let scaled = walker.finish(&scales)?.into_iter().zip(scales);
            return Ok(scaled.map(|(ranks, scale)| Outcome { ranks, isolated_rank: isolated_rank * scale }).collect());
        }
    }
    let advice = "lower the damping or raise the tolerance";
    Err(Error::TooLarge(format!("the ranks still change after {MAX_STEPS} steps; {advice}")))
}
