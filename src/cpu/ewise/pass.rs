//! `C = op(scanned, probed)` on the positions that the job's kind keeps: apply, select, masking, emult, and the union
//! of dense cores.
//!
//! Both cores have entries. The cost is one pass over the scanned core. If the probed core is searched, the cost of
//! intersecting each pair of vectors is added to that.

use super::batch::{Inputs, Worker};
use crate::algebra::Type;
use crate::cpu::compact::LiveEntries;
use crate::cpu::values::BATCH;
use crate::host::simd::Cpu;
use crate::host::{self, Flag, Items, Scratch, typed_mut};
use crate::kernel::{Ewise, Wanted};
use crate::storage::{Array, Core, Pattern, Values};
use crate::{Result, burble};

pub(in crate::cpu) fn ewise(cpu: Cpu, job: &Ewise<'_>) -> Result<Core> {
    let inputs = Inputs::new(job)?;
    match job.scanned.pattern() {
        Some(pattern) if !job.keeps_all() => mark_and_compact(cpu, &inputs, pattern),
        _ => write_every_place(cpu, &inputs),
    }
}

/// For a result whose values lie where the scanned core's do: that core is dense, or none of its entries is dropped.
fn write_every_place(cpu: Cpu, inputs: &Inputs<'_>) -> Result<Core> {
    let job = inputs.job;
    let scanned = job.scanned;
    // An array that the result does not need has items of no size.
    let flag_size = usize::from(!job.keeps_all());
    let value_size = job.computes().map_or(0, |op| op.output.size());
    let bounds = host::piece_bounds(scanned.places());

    let write_piece = |worker: &mut Worker<'_>, piece: usize, [flags, results]: [&mut [u8]; 2]| {
        let first = bounds[piece];
        for batch in host::ranges(first..bounds[piece + 1], BATCH) {
            let bytes = |size: usize| (batch.start - first) * size..(batch.end - first) * size;
            let flags = typed_mut::<Flag>(&mut flags[bytes(flag_size)]);
            worker.compute_every_place(batch.clone(), flags, &mut results[bytes(value_size)]);
        }
        host::count_set(flags)
    };
    let ([flags, results], counts) = burble::timed("ewise", scanned.places(), "entries", || {
        Items::assemble([flag_size, value_size], &bounds, || Worker::new(cpu, inputs), write_piece)
    })?;

    let values = match job.computes() {
        Some(op) => Values::Each(Array::new(op.output, results)),
        None => scanned.values.clone(),
    };
    if job.keeps_all() {
        return Ok(scanned.with_values(values));
    }
    let nnz = counts.into_iter().sum();
    Ok(Core::dense(scanned.vectors, scanned.width, Array::new(Type::Bool, flags), nnz, values))
}

/// For a compressed core that may lose entries.
fn mark_and_compact(cpu: Cpu, inputs: &Inputs<'_>, pattern: &Pattern) -> Result<Core> {
    let job = inputs.job;
    // Each piece keeps the values that it computes in a list, until its position in the result is known.
    let mark_piece = |worker: &mut Worker<'_>, start: usize, flags: &mut [bool]| {
        let mut results = Scratch::default();
        let mut filled = 0;
        for (k, flags) in flags.chunks_mut(BATCH).enumerate() {
            filled += worker.mark_entries(start + k * BATCH, flags, &mut results, filled);
        }
        results
    };
    let (live, piece_results) = burble::timed("ewise", pattern.nnz(), "entries", || {
        LiveEntries::mark_with(pattern.nnz(), || Worker::new(cpu, inputs), mark_piece)
    })?;

    burble::timed("compact", live.count(), "entries", || {
        let values = match job.computes() {
            Some(op) => Values::Each(join_results(op.output, piece_results, &live)?),
            None => live.compact_values(cpu, &job.scanned.values)?,
        };
        let pattern = live.compact_pattern(cpu, pattern, Wanted::Everything)?;
        Ok(Core::compressed(job.scanned.width, pattern, values))
    })
}

/// Lays the pieces' lists of computed values end to end.
fn join_results(ty: Type, mut piece_results: Vec<Scratch>, live: &LiveEntries) -> Result<Array> {
    let lists: Vec<&[u8]> = piece_results.iter_mut().map(|list| &*list.take(list.capacity())).collect();
    Array::assemble(ty, &live.piece_bounds(), &|piece, out| out.copy_from_slice(&lists[piece][..out.len()]))
}
