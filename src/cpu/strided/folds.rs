//! One stage of a reduction along an axis.

use crate::Result;
use crate::cpu::values::BATCH;
use crate::host::simd::prefetch;
use crate::host::{self, GRAIN, Scratch};
use crate::kernel::{ReduceStage, StridedLayout};
use crate::storage::Array;

pub(super) fn folds(job: &ReduceStage, arrays: &[Array], target: &StridedLayout, out: &mut [u8]) -> Result<()> {
    let (owner, [_, len, inner], parts, monoid) = (job.values.values(arrays), job.sizes(), job.parts(), &job.monoid);
    let size = monoid.ty().size();
    let values = &owner.host()?.bytes[job.values.layout.offset * size..];
    let piece = (GRAIN * parts / len).max(if inner == 1 { 1 } else { BATCH });
    let pieces = out[target.offset * size..target.end() * size].chunks_mut(piece * size).zip((0..).step_by(piece));
    host::map_each_with(pieces, <(Vec<u32>, Scratch)>::default, |(lengths, old), (mut sums, mut first)| {
        if inner == 1 {
            let start = |sum: usize| sum / parts * len + sum % parts * ReduceStage::MAX_CONTIGUOUS_PART;
            lengths.splice(.., (first..first + sums.len() / size).map(|sum| (start(sum + 1) - start(sum)) as u32));
            return monoid.fold_runs(&values[start(first) * size..], lengths, sums);
        }
        // A part takes every `parts`-th slice, so the sums for one outer index are those of a few long rows.
        let width = parts * inner;
        while !sums.is_empty() {
            let (outer, column) = (first / width, first % width);
            let count = BATCH.min(width - column).min(sums.len() / size);
            let own = sums.split_off_mut(..count * size).expect("it is no more than they are");
            let mut rows =
                values[outer * len * inner * size..][..len * inner * size][column * size..].chunks(width * size);
            own.copy_from_slice(&rows.next().expect("an axis has items")[..own.len()]);
            let mut rows = rows.peekable();
            while let Some(row) = rows.next() {
                // Saxpy lie too far apart for the processor to foresee them.
                rows.peek().inspect(|next| (0..own.len()).step_by(64).for_each(|byte| prefetch(next, byte)));
                let old = old.take(own.len().min(row.len()));
                old.copy_from_slice(&own[..old.len()]);
                (monoid.function.each)(&mut own[..old.len()], [old, &row[..old.len()]], [&[]; 2]);
            }
            first += count;
        }
    });
    Ok(())
}
