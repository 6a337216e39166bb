//! A chain of element-wise steps, stored or reduced, in one pass over its domain.
//!
//! The cost is that of each step on a batch in L1, and of reading every operand once. Batches and pieces are reduced by
//! themselves and then in order, so a float sum has the same bits at any thread count.

mod batch;
mod links;
mod operand;

use std::ops::Range;

use self::batch::{Batch, Outcome, Survivors, flags_or_all};
use self::links::{Links, Shrinking};
use super::pass::{self, BatchWorker, Target};
use super::probe::HostStructure;
use crate::Result;
use crate::algebra::{DynMonoid, Scalar};
use crate::cpu::reduce::reduce_pieces;
use crate::cpu::values::BATCH;
use crate::host::simd::Cpu;
use crate::host::{self, Flag, GRAIN, Scratch, typed, typed_mut, with_same_size_type};
use crate::kernel::Chain;
use crate::storage::Core;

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
    Ok(reduce_pieces(pieces, monoid, new_worker, reduce_piece))
}

/// Brings the operands to the host, and returns what makes each thread's worker.
fn workers<'a>(cpu: Cpu, job: &'a Chain) -> Result<impl Fn() -> Worker<'a> + Sync> {
    Worker::new(cpu, job)?;
    Ok(move || Worker::new(cpu, job).expect("only a download can fail, and the first worker made those"))
}

struct Worker<'a> {
    cpu: Cpu,
    result: Links<'a>,
    /// The bytes of a value of the result, or zero if it has the domain's values.
    computed_size: usize,
    packed: Scratch,
}

impl<'a> Worker<'a> {
    fn new(cpu: Cpu, job: &'a Chain) -> Result<Self> {
        let result = Links::new(cpu, HostStructure::of(&job.domain)?, &job.result, Shrinking::Allowed)?;
        let computed_size = job.computed_type().map_or(0, |ty| ty.size());
        Ok(Self { cpu, result, computed_size, packed: Scratch::default() })
    }

    /// The reduction of a batch, if it has an entry.
    fn reduce(&mut self, places: Range<usize>, monoid: &DynMonoid) -> Option<Scalar> {
        let (_, outcome) = self.result.run(Batch { places, chosen: None });
        let terms = present_values(self.cpu, outcome, &mut self.packed);
        (!terms.is_empty()).then(|| monoid.reduce(terms))
    }
}

/// The values of just the positions that have an entry.
fn present_values<'a>(cpu: Cpu, outcome: Outcome<'a>, packed: &'a mut Scratch) -> &'a [u8] {
    match outcome.present {
        Some(present) if !present.is_empty() => Survivors::of(present).pack(cpu, outcome.values, packed),
        _ => outcome.values,
    }
}

/// Sets the flag of each place that has an entry. All are clear before, and there are none if they are not wanted.
fn write_flags(batch: &Batch<'_>, outcome: Outcome<'_>, flags: &mut [impl From<bool>]) {
    let present = flags_or_all(outcome.present, batch.len());
    match batch.chosen {
        Some(chosen) if !flags.is_empty() => {
            for (&number, present) in chosen.iter().zip(present) {
                flags[number as usize] = present.is_set().into();
            }
        }
        _ => {
            for (flag, present) in flags.iter_mut().zip(present) {
                *flag = present.is_set().into();
            }
        }
    }
}

impl BatchWorker for Worker<'_> {
    fn compute_places(&mut self, places: Range<usize>, flags: &mut [Flag], results: &mut [u8]) {
        let (batch, outcome) = self.result.run(Batch { places, chosen: None });
        write_flags(&batch, outcome, flags);
        match batch.chosen {
            Some(chosen) if !results.is_empty() => with_same_size_type!(self.computed_size, Item => {
                let results = typed_mut::<Item>(results);
                for (&number, &value) in chosen.iter().zip(typed::<Item>(outcome.values)) {
                    results[number as usize] = value;
                }
            }),
            _ => results.copy_from_slice(&outcome.values[..results.len()]),
        }
    }

    fn mark_entries(&mut self, start: usize, flags: &mut [bool], results: &mut Scratch, filled: usize) -> usize {
        let (batch, outcome) = self.result.run(Batch { places: start..start + flags.len(), chosen: None });
        write_flags(&batch, outcome, flags);
        if self.computed_size == 0 {
            return 0;
        }
        let values = present_values(self.cpu, outcome, &mut self.packed);
        results.take(filled + values.len())[filled..].copy_from_slice(values);
        values.len()
    }
}
