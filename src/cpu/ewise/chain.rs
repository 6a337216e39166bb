//! A chain of element-wise steps, stored or reduced, in one pass over its domain.
//!
//! The cost is that of each step on a batch in L1, and of reading every operand once. Batches and pieces are reduced by
//! themselves and then in order, so a float sum has the same bits at any thread count.

use std::ops::Range;

use super::op::LocalIndices;
use super::pass::{self, BatchWorker, Target};
use super::probe::{HostStructure, IndexLists};
use super::stage::{Batch, Outcome, Stage, stage};
use crate::algebra::{DynMonoid, Scalar};
use crate::cpu::reduce::{present_values, reduce_pieces};
use crate::cpu::values::BATCH;
use crate::host::simd::Cpu;
use crate::host::{self, Flag, GRAIN, Scratch};
use crate::kernel::Chain;
use crate::storage::Core;
use crate::{Result, burble};

pub(in crate::cpu) fn chain(cpu: Cpu, job: &Chain) -> Result<Core> {
    let target = Target { scanned: &job.domain, keeps_all: job.keeps_all(), computed_type: job.computed_type() };
    pass::run(cpu, "chain", target, workers(cpu, job)?)
}

pub(in crate::cpu) fn reduce_chain(cpu: Cpu, job: &Chain, monoid: &DynMonoid) -> Result<Scalar> {
    let new_worker = workers(cpu, job)?;
    let places = job.domain.places();
    let reduce_piece = |worker: &mut Worker<'_>, piece: Range<usize>| {
        let sums: Vec<Scalar> = host::ranges(piece, BATCH).filter_map(|batch| worker.reduce(batch, monoid)).collect();
        (!sums.is_empty()).then(|| monoid.reduce_scalars(sums))
    };
    let pieces = host::chunk_ranges(places, GRAIN.max(places >> 20));
    Ok(burble::timed("chain", places, "entries", || reduce_pieces(pieces, monoid, new_worker, reduce_piece)))
}

/// Brings the operands to the host, and returns what makes each thread's worker.
fn workers<'a>(cpu: Cpu, job: &'a Chain) -> Result<impl Fn() -> Worker<'a> + Sync> {
    Worker::new(cpu, job)?;
    Ok(move || Worker::new(cpu, job).expect("only a download can fail, and the first worker made those"))
}

struct Worker<'a> {
    domain: HostStructure<'a>,
    result: Box<dyn Stage + 'a>,
    is_positional: bool,
    /// The bytes of a value of the result, and whether those are stored.
    value_size: usize,
    computes_values: bool,
    indices: IndexLists,
    packed: Scratch,
}

impl<'a> Worker<'a> {
    fn new(cpu: Cpu, job: &'a Chain) -> Result<Self> {
        let domain = HostStructure::of(&job.domain)?;
        Ok(Self {
            domain,
            result: stage(cpu, domain, &job.result)?,
            is_positional: job.result.positional_op().is_some(),
            value_size: job.result.ty().size(),
            computes_values: job.computed_type().is_some(),
            indices: IndexLists::default(),
            packed: Scratch::default(),
        })
    }

    /// Runs the chain on a batch. The second result is a buffer for the values that are present.
    fn run(&mut self, places: Range<usize>) -> (Outcome<'_>, &mut Scratch) {
        let wanted = &[Flag::SET; BATCH][..places.len()];
        let at = if self.is_positional { self.indices.list(self.domain, places.clone()) } else { LocalIndices::UNUSED };
        (self.result.run(&Batch { places, at }, wanted), &mut self.packed)
    }

    /// The reduction of a batch, if it has an entry.
    fn reduce(&mut self, places: Range<usize>, monoid: &DynMonoid) -> Option<Scalar> {
        let size = self.value_size;
        let (Outcome { present, values }, packed) = self.run(places);
        match host::count_set(bytemuck::cast_slice(present)) {
            0 => None,
            count if count == present.len() => Some(monoid.reduce(values)),
            _ => Some(monoid.reduce(present_values(values, size, present, packed.take(values.len())))),
        }
    }
}

impl BatchWorker for Worker<'_> {
    fn compute_places(&mut self, batch: Range<usize>, flags: &mut [Flag], results: &mut [u8]) {
        let (Outcome { present, values }, _) = self.run(batch);
        flags.copy_from_slice(&present[..flags.len()]);
        results.copy_from_slice(&values[..results.len()]);
    }

    fn mark_entries(&mut self, start: usize, flags: &mut [bool], results: &mut Scratch, filled: usize) -> usize {
        let Self { value_size, computes_values, .. } = *self;
        let (Outcome { present, values }, _) = self.run(start..start + flags.len());
        for (flag, present) in flags.iter_mut().zip(present) {
            *flag = present.is_set();
        }
        if !computes_values {
            return 0;
        }
        present_values(values, value_size, present, &mut results.take(filled + values.len())[filled..]).len()
    }
}
