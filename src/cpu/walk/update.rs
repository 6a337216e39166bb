//! One thread's part of a step.

use std::ops::Range;

use super::gather::{Inflow, Terms};
use super::out_weights::{OutWeightReader, OutWeights, divisor};
use super::seeds::SeedList;
use super::{RUN, Share};
use crate::host::simd::{Kernel, Lanes, Loads};
use crate::kernel::{Step, StepSums};

pub(super) struct Worker<'a, S> {
    inflow: Inflow<'a, S>,
    out_weights: OutWeightReader<'a>,
    seeds: Option<SeedList<'a>>,
    step: Step,
    in_degrees: Vec<u32>,
    terms: Terms,
}

impl<'a, S: Share> Worker<'a, S> {
    pub(super) fn new(
        inflow: Inflow<'a, S>,
        out_weights: OutWeights<'a>,
        seeds: Option<SeedList<'a>>,
        step: Step,
    ) -> Self {
        Self { inflow, out_weights: out_weights.reader(), seeds, step, in_degrees: Vec::new(), terms: Terms::new() }
    }

    /// Replaces the earlier shares of the vertices from `first` on with their next ones.
    #[inline(always)]
    fn update(&mut self, lanes: impl Loads, first: usize, earlier: &mut [S]) -> StepSums {
        let Step { damping, jumps: [jump, ..], momentum } = self.step;
        // Each place of a run has totals of its own, so that the loop over a run can use vector instructions.
        let mut change = [0.0; RUN];
        let mut leaving = [0.0; RUN];
        let mut dangling = [0.0; RUN];
        let mut inflows = [0.0; RUN];
        let mut jumps = [jump; RUN];
        for (start, earlier) in (first..).step_by(RUN).zip(earlier.chunks_mut(RUN)) {
            let len = earlier.len().min(RUN);
            let run = start..start + len;
            self.inflow.incoming.list_lengths(run.clone(), &mut self.in_degrees);
            self.inflow.sum_vertices(lanes, start, &self.in_degrees, &mut self.terms, &mut inflows);
            if let Some(seeds) = self.seeds {
                seeds.write_jumps(&[jump], start, &mut jumps);
            }
            let out_weights = &self.out_weights.read(run.clone())[..len];
            let shares = &self.inflow.shares[run][..len];
            for k in 0..len {
                let divisor = divisor(out_weights[k]);
                let plain = jumps[k] + damping * inflows[k];
                change[k] += (plain - shares[k].into() * divisor).abs();
                let share = momentum * (plain / divisor) + (1.0 - momentum) * earlier[k].into();
                earlier[k] = S::rounded(if share > 0.0 { share } else { 0.0 });
                let rank = earlier[k].into() * divisor;
                let is_dangling = out_weights[k] == 0.0;
                leaving[k] += if is_dangling { 0.0 } else { rank };
                dangling[k] += if is_dangling { rank } else { 0.0 };
            }
        }
        StepSums {
            change: lanes.sum_of_first(RUN, &change),
            leaving: lanes.sum_of_first(RUN, &leaving),
            dangling: lanes.sum_of_first(RUN, &dangling),
        }
    }
}

/// Updates a piece of the vertices, which begins with `first`.
pub(super) struct UpdatePiece<'a, 'b, S> {
    pub(super) worker: &'b mut Worker<'a, S>,
    pub(super) first: usize,
    pub(super) earlier: &'b mut [S],
}

impl<S: Share> Kernel for UpdatePiece<'_, '_, S> {
    type Output = StepSums;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> StepSums {
        self.worker.update(lanes, self.first, self.earlier)
    }
}

/// Adds up some of the edges of a hub.
pub(super) struct SumEdges<'a, S> {
    pub(super) inflow: Inflow<'a, S>,
    pub(super) edges: Range<usize>,
}

impl<S: Share> Kernel for SumEdges<'_, S> {
    type Output = f64;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> f64 {
        self.inflow.sum_edges(lanes, self.edges, &mut Terms::new())
    }
}
