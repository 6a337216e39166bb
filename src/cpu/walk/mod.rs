//! PageRank's random walk. A step is one pass over the graph, and allocates nothing that grows with the graph.

mod gather;
mod out_weights;
mod panel;
mod seeds;
mod update;

use bytemuck::Pod;
use gather::{HubSum, Inflow};
use out_weights::OutWeights;
use panel::PanelWalker;
use seeds::SeedList;
use update::{SumEdges, UpdatePiece, Worker};

use crate::Result;
use crate::algebra::Type;
use crate::host::simd::Cpu;
use crate::host::{self, GRAIN};
use crate::kernel::{Census, Start, Step, StepSums, Walk, Walker};
use crate::storage::{Array, PatternView};

/// Vertices are taken in runs of this many, whose numbers stay in L1.
const RUN: usize = 256;
/// Finding the bounds of more pieces would cost more than their balance gains.
const MAX_PIECES: usize = 512;

/// A type in which shares are stored. They are added up as `f64`.
trait Share: Pod + Into<f64> + Send + Sync {
    fn rounded(value: f64) -> Self;
}

impl Share for f32 {
    #[inline(always)]
    fn rounded(value: f64) -> Self {
        value as f32
    }
}

impl Share for f64 {
    #[inline(always)]
    fn rounded(value: f64) -> Self {
        value
    }
}

pub(super) fn census(cpu: Cpu, job: &Walk) -> Result<Census> {
    let vertices = job.incoming.vectors();
    let out_weights = OutWeights::new(job)?;
    let pieces = host::map_each(host::chunk_ranges(vertices, 4 * GRAIN), |piece| {
        cpu.vectorised(
            #[inline(always)]
            || out_weights.census(piece),
        )
    });
    let mut total = Census::default();
    for piece in pieces {
        total.vertices += piece.vertices;
        total.out_weight += piece.out_weight;
        total.paired += piece.paired;
    }
    Ok(total)
}

pub(super) fn walker(cpu: Cpu, job: &Walk, start: Start) -> Result<Box<dyn Walker + '_>> {
    match job.share_type {
        _ if job.width > 1 => PanelWalker::begin(cpu, job),
        Type::F32 => HostWalker::<f32>::begin(cpu, job, start),
        _ => HostWalker::<f64>::begin(cpu, job, start),
    }
}

/// The pieces of a step.
struct Pieces {
    /// The first vertex of each, and then the number of vertices.
    cuts: Vec<usize>,
    piece_work: usize,
}

impl Pieces {
    fn of(incoming: PatternView<'_>, min_work: usize) -> Self {
        let work_before = |vertex: usize| incoming.offset(vertex) + Walk::VERTEX_WORK * vertex;
        let piece_work = (work_before(incoming.vectors()) / MAX_PIECES).max(min_work);
        Self { cuts: host::balanced_cuts(incoming.vectors(), piece_work, work_before), piece_work }
    }
}

struct HostWalker<'a, S> {
    cpu: Cpu,
    incoming: PatternView<'a>,
    weights: Option<&'a [f64]>,
    out_weights: OutWeights<'a>,
    seeds: Option<SeedList<'a>>,
    /// The first vertex of each piece of a step, and then the number of vertices.
    cuts: Vec<usize>,
    /// The vertices that are more work than a piece should be.
    hubs: Vec<usize>,
    shares: Vec<S>,
    /// The shares before the latest step, which the next step overwrites.
    earlier: Vec<S>,
}

impl<'a, S: Share> HostWalker<'a, S> {
    fn begin(cpu: Cpu, job: &'a Walk, start: Start) -> Result<Box<dyn Walker + 'a>> {
        let incoming = job.incoming.pattern.host()?;
        let vertices = incoming.vectors();
        let Pieces { cuts, piece_work } = Pieces::of(incoming, 4 * GRAIN);
        // A hub is the last vertex of its piece.
        let hubs =
            cuts[1..].iter().map(|end| end - 1).filter(|&last| incoming.range(last).len() > piece_work).collect();
        let out_weights = OutWeights::new(job)?;
        let shares = host::in_pieces(vertices, &|first, shares: &mut [S]| {
            cpu.vectorised(
                #[inline(always)]
                || out_weights.write_start(start, first, shares),
            )
        })?;
        Ok(Box::new(Self {
            cpu,
            incoming,
            weights: job.incoming.values.each().map(Array::host).transpose()?,
            out_weights,
            seeds: job.seeds.as_ref().map(SeedList::new).transpose()?,
            cuts,
            hubs,
            shares,
            earlier: host::cleared(vertices)?,
        }))
    }

    /// Shares the edges of the hubs among the threads.
    fn sum_hubs(&self) -> Vec<HubSum> {
        let inflow = Inflow { incoming: self.incoming, weights: self.weights, shares: &self.shares, hubs: &[] };
        let mut parts = Vec::new();
        for &vertex in &self.hubs {
            parts.extend(host::ranges(self.incoming.range(vertex), GRAIN).map(|edges| (vertex, edges)));
        }
        let sums =
            host::map_each(parts, |(vertex, edges)| HubSum { vertex, sum: self.cpu.run(SumEdges { inflow, edges }) });
        let by_hub = sums.chunk_by(|part, next| part.vertex == next.vertex);
        by_hub.map(|parts| HubSum { vertex: parts[0].vertex, sum: parts.iter().map(|part| part.sum).sum() }).collect()
    }
}

impl<S: Share> Walker for HostWalker<'_, S> {
    fn step(&mut self, step: Step) -> Result<Vec<StepSums>> {
        let pieces = {
            let hubs = &self.sum_hubs();
            let inflow = Inflow { incoming: self.incoming, weights: self.weights, shares: &self.shares, hubs };
            let pieces = self.cuts.iter().zip(host::split_by(&mut self.earlier, &self.cuts));
            let new_worker = || Worker::new(inflow, self.out_weights, self.seeds, step);
            host::map_each_with(pieces, new_worker, |worker, (&first, earlier)| {
                self.cpu.run(UpdatePiece { worker, first, earlier })
            })
        };
        std::mem::swap(&mut self.shares, &mut self.earlier);
        let mut total = StepSums::default();
        for piece in pieces {
            total += piece;
        }
        Ok(vec![total])
    }

    fn finish(self: Box<Self>, scales: &[f64]) -> Result<Vec<Array>> {
        let Self { cpu, out_weights, shares, earlier, .. } = *self;
        drop(earlier);
        let ranks = host::in_pieces(shares.len(), &|first, ranks: &mut [f64]| {
            cpu.vectorised(
                #[inline(always)]
                || out_weights.write_ranks(|vertex| shares[vertex].into(), scales[0], first, ranks),
            )
        })?;
        Ok(vec![ranks.into()])
    }
}
