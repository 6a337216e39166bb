//! The out-weights of a walk's vertices. With equal weights they are the degrees, which are stored only as offsets.

use std::ops::Range;

use bytemuck::Pod;

use super::RUN;
use crate::host::simd::Cpu;
use crate::kernel::{Census, Walk};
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
        })
    }

    /// The vector of `item(vertex, out-weight)`.
    pub(super) fn tabulate<Item: Pod + Send>(
        self,
        cpu: Cpu,
        item: impl Fn(usize, f64) -> Item + Sync,
    ) -> Result<Vec<Item>> {
        host::in_pieces(self.outgoing.vectors(), &|start, piece: &mut [Item]| {
            let mut reader = self.reader();
            for (first, items) in (start..).step_by(RUN).zip(piece.chunks_mut(RUN)) {
                cpu.vectorised(
                    #[inline(always)]
                    || {
                        let out_weights = reader.read(first..first + items.len());
                        for (k, (place, &weight)) in items.iter_mut().zip(out_weights).enumerate() {
                            *place = item(first + k, weight);
                        }
                    },
                );
            }
        })
    }

    pub(super) fn reader(self) -> OutWeightReader<'a> {
        OutWeightReader { source: self, degrees: Vec::new(), out_weights: [0.0; RUN] }
    }

    #[inline(always)]
    pub(super) fn census(self, vertices: Range<usize>) -> Census {
        let mut reader = self.reader();
        let mut leaving = 0;
        // Each place of a run has a total of its own, so that the loop over a run can use vector instructions.
        let mut totals = [0.0; RUN];
        for run in host::ranges(vertices, RUN) {
            for (total, &weight) in totals.iter_mut().zip(reader.read(run)) {
                *total += weight;
                leaving += usize::from(weight > 0.0);
            }
        }
        Census { vertices: leaving as f64, out_weight: totals.iter().sum() }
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
}
