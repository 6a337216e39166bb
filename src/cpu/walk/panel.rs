//! Several walks side by side. A vertex's shares are one cache line, so an edge costs one load for all of them.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::out_weights::{OutWeights, divisor};
use super::seeds::SeedList;
use super::{Pieces, RUN};
use crate::Result;
use crate::host::simd::{Cpu, prefetch};
use crate::host::{self, GRAIN};
use crate::kernel::{Step, StepSums, Walk, Walker};
use crate::storage::{Array, PatternView};

const PANEL: usize = Walk::PANEL;
/// How many edges ahead the shares at their other ends are asked for.
const EDGES_AHEAD: usize = 32;

/// A number for each column.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f64; PANEL]);

pub(super) struct PanelWalker<'a> {
    cpu: Cpu,
    graph: Graph<'a>,
    cuts: Vec<usize>,
    shares: Vec<Line>,
    /// The shares before the latest step, which the next step overwrites.
    earlier: Vec<Line>,
}

#[derive(Clone, Copy)]
struct Graph<'a> {
    incoming: PatternView<'a>,
    /// `None` if every weight is 1.
    weights: Option<&'a [f64]>,
    out_weights: OutWeights<'a>,
    seeds: SeedList<'a>,
}

impl<'a> PanelWalker<'a> {
    pub(super) fn begin(cpu: Cpu, job: &'a Walk) -> Result<Box<dyn Walker + 'a>> {
        let incoming = job.incoming.pattern.host()?;
        let graph = Graph {
            incoming,
            weights: job.incoming.values.each().map(Array::host).transpose()?,
            out_weights: OutWeights::new(job)?,
            seeds: SeedList::new(job.seeds.as_ref().expect("only walks with seeds go side by side"))?,
        };
        let shares = host::cleared(incoming.vectors())?;
        let earlier = host::cleared(incoming.vectors())?;
        Ok(Box::new(Self { cpu, graph, cuts: Pieces::of(incoming, GRAIN).cuts, shares, earlier }))
    }
}

impl Graph<'_> {
    /// Replaces the earlier shares of the vertices from `first` on with their next ones.
    #[inline(always)]
    fn update(self, step: Step, shares: &[Line], first: usize, earlier: &mut [Line]) -> [StepSums; PANEL] {
        let Step { damping, momentum, .. } = step;
        let mut reader = self.out_weights.reader();
        let mut jumps = [Line::default(); RUN];
        let mut change = [0.0; PANEL];
        let mut leaving = [0.0; PANEL];
        let mut dangling = [0.0; PANEL];
        for (run, earlier) in host::ranges(first..first + earlier.len(), RUN).zip(earlier.chunks_mut(RUN)) {
            self.seeds.write_jumps(&step.jumps, run.start, bytemuck::cast_slice_mut(&mut jumps));
            let out_weights = reader.read(run.clone());
            for (k, vertex) in run.enumerate() {
                let inflow = self.inflow(shares, self.incoming.range(vertex));
                let divisor = divisor(out_weights[k]);
                let per_weight = momentum / divisor;
                let plain: [f64; PANEL] = from_fn(|column| jumps[k].0[column] + damping * inflow[column]);
                let latest = shares[vertex].0;
                change = from_fn(|column| change[column] + (plain[column] - latest[column] * divisor).abs());
                let next: [f64; PANEL] = from_fn(|column| {
                    let share = per_weight * plain[column] + (1.0 - momentum) * earlier[k].0[column];
                    if share > 0.0 { share } else { 0.0 }
                });
                earlier[k] = Line(next);
                // One of the two factors is zero.
                let if_dangling = divisor - out_weights[k];
                leaving = from_fn(|column| leaving[column] + next[column] * out_weights[k]);
                dangling = from_fn(|column| dangling[column] + next[column] * if_dangling);
            }
        }
        from_fn(|column| StepSums { change: change[column], leaving: leaving[column], dangling: dangling[column] })
    }

    #[inline(always)]
    fn inflow(self, shares: &[Line], edges: Range<usize>) -> [f64; PANEL] {
        let sources = self.incoming.indices;
        let mut sums = [0.0; PANEL];
        for edge in edges {
            prefetch(shares, sources[(edge + EDGES_AHEAD).min(sources.len() - 1)] as usize);
            let Line(terms) = shares[sources[edge] as usize];
            sums = match self.weights {
                Some(weights) => from_fn(|column| sums[column] + weights[edge] * terms[column]),
                None => from_fn(|column| sums[column] + terms[column]),
            };
        }
        sums
    }
}

impl Walker for PanelWalker<'_> {
    fn step(&mut self, step: Step) -> Result<Vec<StepSums>> {
        let pieces =
            host::map_each(self.cuts.iter().zip(host::split_by(&mut self.earlier, &self.cuts)), |(&first, earlier)| {
                self.cpu.vectorised(
                    #[inline(always)]
                    || self.graph.update(step, &self.shares, first, earlier),
                )
            });
        std::mem::swap(&mut self.shares, &mut self.earlier);
        let mut totals = vec![StepSums::default(); PANEL];
        for piece in pieces {
            for (total, sums) in totals.iter_mut().zip(piece) {
                *total += sums;
            }
        }
        Ok(totals)
    }

    fn finish(self: Box<Self>, scales: &[f64]) -> Result<Vec<Array>> {
        let Self { graph, shares, earlier, .. } = *self;
        drop(earlier);
        let mut columns = Vec::new();
        for (column, &scale) in scales.iter().enumerate() {
            let ranks = host::in_pieces(shares.len(), &|first, ranks: &mut [f64]| {
                graph.out_weights.write_ranks(|vertex| shares[vertex].0[column], scale, first, ranks)
            })?;
            columns.push(ranks.into());
        }
        Ok(columns)
    }
}
