//! `C = op(scanned, probed)` on the positions that the job's kind keeps: apply, select, masking, emult, and the union
//! of dense cores.
//!
//! Both cores have entries. The cost is one pass over the scanned core. If the probed core is searched, the cost of
//! intersecting each pair of vectors is added to that.

use std::ops::Range;

use super::batch::{Inputs, Worker};
use crate::algebra::Type;
use crate::cpu::compact::LiveEntries;
use crate::cpu::values::BATCH;
use crate::host::simd::Cpu;
use crate::host::{self, Append, Appended, Flag, Items, PieceBuffer, Scratch, typed_mut};
use crate::kernel::{Ewise, Wanted};
use crate::storage::{Array, Core, Pattern, Values};
use crate::{Result, burble};

/// One thread's part in a pass.
pub(super) trait BatchWorker: Send {
    /// Flags the places of a batch that the result has, and writes a value for each place. Both outputs are zeros
    /// before, and either is empty if it is not wanted.
    fn compute_places(&mut self, batch: Range<usize>, flags: &mut [Flag], results: &mut [u8]);

    /// Flags which entries of a compressed core, from position `start` on, the result has. If their values are
    /// computed, it writes those to `results` after the first `filled` bytes, and returns how many bytes it added.
    fn mark_entries(&mut self, start: usize, flags: &mut [bool], results: &mut Scratch, filled: usize) -> usize;
}

/// What a pass makes of the core that it scans.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub(super) scanned: &'a Core,
    /// True if the result is sure to have the scanned core's structure.
    pub(super) keeps_all: bool,
    /// The type of the result's values, unless they are those of the scanned core.
    pub(super) computed_type: Option<Type>,
}

pub(in crate::cpu) fn ewise(cpu: Cpu, job: &Ewise<'_>) -> Result<Core> {
    let inputs = Inputs::new(job)?;
    let computed_type = job.computes().map(|op| op.output);
    let target = Target { scanned: job.scanned, keeps_all: job.keeps_all(), computed_type };
    run(cpu, "ewise", target, || Worker::new(cpu, &inputs))
}

/// Runs a pass, which the burble calls `name`.
pub(super) fn run<W: BatchWorker>(
    cpu: Cpu,
    name: &'static str,
    target: Target<'_>,
    new_worker: impl Fn() -> W + Sync,
) -> Result<Core> {
    match target.scanned.pattern() {
        Some(pattern) if !target.keeps_all => mark_and_compact(cpu, name, target, pattern, new_worker),
        _ => write_every_place(name, target, new_worker),
    }
}

/// For a result whose values lie where the scanned core's do: that core is dense, or none of its entries is dropped.
fn write_every_place<W: BatchWorker>(
    name: &'static str,
    Target { scanned, keeps_all, computed_type }: Target<'_>,
    new_worker: impl Fn() -> W + Sync,
) -> Result<Core> {
    // An array that the result does not need has items of no size.
    let flag_size = usize::from(!keeps_all);
    let value_size = computed_type.map_or(0, Type::size);
    let bounds = host::piece_bounds(scanned.places());

    let write_piece = |worker: &mut W, piece: usize, [flags, results]: [&mut [u8]; 2]| {
        let first = bounds[piece];
        for batch in host::ranges(first..bounds[piece + 1], BATCH) {
            let bytes = |size: usize| (batch.start - first) * size..(batch.end - first) * size;
            let flags = typed_mut::<Flag>(&mut flags[bytes(flag_size)]);
            worker.compute_places(batch.clone(), flags, &mut results[bytes(value_size)]);
        }
        host::count_set(flags)
    };
    let ([flags, results], counts) = burble::timed(name, scanned.places(), "entries", || {
        Items::assemble([flag_size, value_size], &bounds, new_worker, write_piece)
    })?;

    let values = match computed_type {
        Some(ty) => Values::Each(Array::new(ty, results)),
        None => scanned.values.clone(),
    };
    if keeps_all {
        return Ok(scanned.with_values(values));
    }
    let nnz = counts.into_iter().sum();
    Ok(Core::dense(scanned.vectors, scanned.width, Array::new(Type::Bool, flags), nnz, values))
}

/// For a compressed core that may lose entries.
fn mark_and_compact<W: BatchWorker>(
    cpu: Cpu,
    name: &'static str,
    Target { scanned, computed_type, .. }: Target<'_>,
    pattern: &Pattern,
    new_worker: impl Fn() -> W + Sync,
) -> Result<Core> {
    let nnz = pattern.nnz();
    let value_size = computed_type.map_or(0, Type::size);
    let (live, Appended { arrays, .. }) = burble::timed(name, nnz, "entries", || {
        LiveEntries::mark_by(nnz, |marks| {
            // Computed values go to their places in the result as their pieces end, as bytes.
            let append = Append { pieces: marks.pieces(), sizes: [1, 0], capacity: nnz * value_size };
            append.run(new_worker, |worker, piece, results: &mut Results| {
                marks.mark(piece, |start, flags| results.fill(worker, start, flags));
                Ok(())
            })
        })
    })?;

    burble::timed("compact", live.count(), "entries", || {
        let values = match (computed_type, arrays) {
            (Some(ty), Some([results, _])) => Values::Each(Array::new(ty, results)),
            _ => live.compact_values(cpu, &scanned.values)?,
        };
        let pattern = live.compact_pattern(cpu, pattern, Wanted::Everything)?;
        Ok(Core::compressed(scanned.width, pattern, values))
    })
}

/// The values that a piece has computed, in its first `filled` bytes.
#[derive(Default)]
struct Results {
    values: Scratch,
    filled: usize,
}

impl Results {
    /// Marks a piece's entries from position `start` on, and takes their values.
    fn fill(&mut self, worker: &mut impl BatchWorker, start: usize, flags: &mut [bool]) {
        self.filled = 0;
        for (k, flags) in flags.chunks_mut(BATCH).enumerate() {
            self.filled += worker.mark_entries(start + k * BATCH, flags, &mut self.values, self.filled);
        }
    }
}

impl PieceBuffer for Results {
    fn len(&self) -> usize {
        self.filled
    }

    fn parts(&self) -> [&[u8]; 2] {
        [self.values.written(self.filled), &[]]
    }
}
