//! One stage of a reduction along an axis.

use crate::Result;
use crate::cpu::values::BATCH;
use crate::host::simd::prefetch;
use crate::host::{self, GRAIN, Scratch};
use crate::kernel::{ReduceStage, StridedLayout};
use crate::storage::Array;

const CACHE_LINE_BYTES: usize = 64;

pub(super) fn reduce(job: &ReduceStage, arrays: &[Array], target: &StridedLayout, out: &mut [u8]) -> Result<()> {
    let [_, len, inner] = job.sizes();
    let size = job.monoid.ty().size();
    let values = job.values.values(arrays);
    let values = &values.host()?.bytes[job.values.layout.offset * size..];

    let sums_per_piece = (GRAIN * job.parts() / len).max(if inner == 1 { 1 } else { BATCH });
    let sums = &mut out[target.offset * size..target.end() * size];
    let pieces = (0..).step_by(sums_per_piece).zip(sums.chunks_mut(sums_per_piece * size));
    if inner == 1 {
        host::map_each_with(pieces, Vec::new, |lengths, (first, sums)| contiguous(job, values, first, sums, lengths));
    } else {
        host::map_each_with(pieces, Scratch::default, |old, (first, sums)| strided(job, values, first, sums, old));
    }
    Ok(())
}

/// Computes the sums from number `first` on, where each is of a run of neighbouring values.
fn contiguous(job: &ReduceStage, values: &[u8], first: usize, sums: &mut [u8], lengths: &mut Vec<u32>) {
    let [_, len, _] = job.sizes();
    let parts = job.parts();
    let size = job.monoid.ty().size();
    let start = |sum: usize| sum / parts * len + sum % parts * ReduceStage::MAX_CONTIGUOUS_PART;
    lengths.clear();
    lengths.extend((first..first + sums.len() / size).map(|sum| (start(sum + 1) - start(sum)) as u32));
    job.monoid.reduce_runs(&values[start(first) * size..], lengths, sums);
}

/// Computes the sums from number `first` on, where their values lie apart.
///
/// A part takes every `parts`-th slice along the axis. So the values for one outer index are a few rows of
/// `parts * inner` columns, and the sums are those of the columns.
fn strided(job: &ReduceStage, values: &[u8], mut first: usize, mut sums: &mut [u8], old_sums: &mut Scratch) {
    let [_, len, inner] = job.sizes();
    let size = job.monoid.ty().size();
    let width = job.parts() * inner;
    let outer_bytes = len * inner * size;
    while !sums.is_empty() {
        let column = first % width;
        let count = BATCH.min(width - column).min(sums.len() / size);
        let batch = sums.split_off_mut(..count * size).expect("`count` is at most the sums that are left");
        let block = &values[first / width * outer_bytes..][..outer_bytes];
        let mut rows = block[column * size..].chunks(width * size).peekable();
        batch.copy_from_slice(&rows.next().expect("the axis has items")[..batch.len()]);
        while let Some(row) = rows.next() {
            // The rows lie too far apart for the processor's own prefetching.
            if let Some(next) = rows.peek() {
                for byte in (0..batch.len()).step_by(CACHE_LINE_BYTES) {
                    prefetch(next, byte);
                }
            }
            // The last row may be short.
            let bytes = batch.len().min(row.len());
            let old = old_sums.take(bytes);
            old.copy_from_slice(&batch[..bytes]);
            job.monoid.function.apply_each(&mut batch[..bytes], old, &row[..bytes]);
        }
        first += count;
    }
}
