//! The out-weights of a walk's vertices, and the passes that need nothing else. With equal weights they are the
//! degrees, which are stored only as offsets.

use std::ops::Range;

use super::{RUN, Share};
use crate::kernel::{Census, Start, Walk};
use crate::storage::{Array, PatternView};
use crate::{Result, host};

/// What a vertex's rank is divided by to give its share.
#[inline(always)]
pub(super) fn divisor(out_weight: f64) -> f64 {
    if out_weight > 0.0 { out_weight } else { 1.0 }
}

/// The total weight that leaves each vertex.
#[derive(Clone, Copy)]
pub(super) struct OutWeights<'a> {
    outgoing: PatternView<'a>,
    /// `None` if every weight is 1.
    sums: Option<&'a [f64]>,
    /// The symmetric pattern, if pairs are to be found.
    pairs_in: Option<PatternView<'a>>,
}

pub(super) struct OutWeightReader<'a> {
    source: OutWeights<'a>,
    degrees: Vec<u32>,
    out_weights: [f64; RUN],
}

impl<'a> OutWeights<'a> {
    pub(super) fn new(job: &'a Walk) -> Result<Self> {
        Ok(Self {
            outgoing: PatternView::of_offsets(&job.outgoing_offsets)?,
            sums: job.out_weights.as_ref().map(Array::host).transpose()?,
            pairs_in: if job.finds_pairs { Some(job.incoming.pattern.host()?) } else { None },
        })
    }

    pub(super) fn reader(self) -> OutWeightReader<'a> {
        OutWeightReader { source: self, degrees: Vec::new(), out_weights: [0.0; RUN] }
    }

    /// Writes the first shares of the vertices from `first` on.
    #[inline(always)]
    pub(super) fn write_start<S: Share>(self, start: Start, first: usize, shares: &mut [S]) {
        let mut reader = self.reader();
        for (run, shares) in host::ranges(first..first + shares.len(), RUN).zip(shares.chunks_mut(RUN)) {
            for (share, &weight) in shares.iter_mut().zip(reader.read(run.clone())) {
                *share = S::rounded((start.constant + start.per_weight * weight) / divisor(weight));
            }
            reader.for_each_paired(run, |place| shares[place] = S::rounded(start.paired));
        }
    }

    /// Writes the ranks of the vertices from `first` on, times `scale`, given the share of each.
    #[inline(always)]
    pub(super) fn write_ranks(self, share: impl Fn(usize) -> f64, scale: f64, first: usize, ranks: &mut [f64]) {
        let mut reader = self.reader();
        for (run, ranks) in host::ranges(first..first + ranks.len(), RUN).zip(ranks.chunks_mut(RUN)) {
            for ((rank, vertex), &weight) in ranks.iter_mut().zip(run.clone()).zip(reader.read(run)) {
                *rank = share(vertex) * divisor(weight) * scale;
            }
        }
    }

    #[inline(always)]
    pub(super) fn census(self, vertices: Range<usize>) -> Census {
        let mut reader = self.reader();
        let mut leaving = 0;
        let mut paired = 0;
        // Each place of a run has a total of its own, so that the loop over a run can use vector instructions.
        let mut totals = [0.0; RUN];
        for run in host::ranges(vertices, RUN) {
            for (total, &weight) in totals.iter_mut().zip(reader.read(run.clone())) {
                *total += weight;
                leaving += usize::from(weight > 0.0);
            }
            reader.for_each_paired(run, |_| paired += 1);
        }
        Census { vertices: leaving as f64, out_weight: totals.iter().sum(), paired: f64::from(paired) }
    }
}

impl OutWeightReader<'_> {
    #[inline(always)]
    pub(super) fn read(&mut self, run: Range<usize>) -> &[f64] {
        self.source.outgoing.list_lengths(run.clone(), &mut self.degrees);
        let out_weights = &mut self.out_weights[..run.len()];
        for (weight, &degree) in out_weights.iter_mut().zip(&self.degrees) {
            *weight = degree.into();
        }
        if let Some(sums) = self.source.sums {
            for (weight, &sum) in out_weights.iter_mut().zip(&sums[run]) {
                *weight = if *weight > 0.0 { sum } else { 0.0 };
            }
        }
        out_weights
    }

    /// Calls `action` with the place of each paired vertex within the run that was read last.
    #[inline(always)]
    pub(super) fn for_each_paired(&self, run: Range<usize>, mut action: impl FnMut(usize)) {
        let Some(graph) = self.source.pairs_in else { return };
        if !self.degrees.contains(&1) {
            return;
        }
        // The leaves are listed with no branch, so that the cache misses on their neighbours overlap.
        let mut leaves = [0; RUN];
        let mut count = 0;
        for (place, &degree) in self.degrees.iter().enumerate() {
            leaves[count] = place;
            count += usize::from(degree == 1);
        }
        for &place in &leaves[..count] {
            let neighbour = graph.indices[graph.offset(run.start + place)];
            if graph.range(neighbour as usize).len() == 1 {
                action(place);
            }
        }
    }
}
