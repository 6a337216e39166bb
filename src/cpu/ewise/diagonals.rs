//! `C = select(A, min <= index - vector <= max)` for a compressed core: `tril`, `triu` and `diag`.
//!
//! The entries that stay are one run of each vector. So the cost is a binary search for each vector and a copy of the
//! runs, and the entries that are dropped need not be read.

use std::ops::Range;

use crate::Result;
use crate::algebra::Type;
use crate::host::simd::{Cpu, Kernel, Lanes, STREAM_AHEAD, prefetch};
use crate::host::{self, GRAIN, Items};
use crate::kernel::Diagonals;
use crate::storage::{Array, Compressed, Pattern, PatternView, Values};

/// Empty runs are passed over in a piece that has more vectors than this for each entry that stays.
const VECTORS_PER_KEPT_ENTRY: usize = 8;

/// The entries of one vector that stay.
#[derive(Clone, Copy, Default)]
struct Run {
    /// How many of the vector's entries come before them.
    skipped: u32,
    len: u32,
}

pub(in crate::cpu) fn select_diagonals(cpu: Cpu, core: &Compressed, diagonals: Diagonals) -> Result<Compressed> {
    if core.nnz() == 0 {
        // A masked SIMD load from an array that has no memory takes a hundred times as long as any other.
        return Ok(core.clone());
    }
    let pattern = core.pattern.host()?;
    let values = core.values.host()?;
    let value_size = if values.iso { 0 } else { values.ty.size() };
    let cuts = pattern.cuts(GRAIN);

    let runs = host::map_each(cuts.windows(2), |cut| cpu.run(FindRuns { pattern, vectors: cut[0]..cut[1], diagonals }));
    let bounds = host::prefix_sums(runs.iter().map(|runs| runs.iter().map(|run| run.len as usize).sum()));

    let copy_piece = |(): &mut (), piece: usize, [out_indices, out_values]: [&mut [u8]; 2]| {
        // Testing each run pays only if the outcome is easy to predict.
        let skips_empty = out_indices.len() / size_of::<u32>() * VECTORS_PER_KEPT_ENTRY < runs[piece].len();
        let ranges =
            (cuts[piece]..).zip(&runs[piece]).filter(|(_, run)| !skips_empty || run.len > 0).map(|(vector, run)| {
                let start = pattern.offset(vector) + run.skipped as usize;
                start..start + run.len as usize
            });
        copy_ranges(cpu, ranges.clone(), size_of::<u32>(), bytemuck::cast_slice(pattern.indices), out_indices);
        if !values.iso {
            copy_ranges(cpu, ranges, value_size, values.bytes, out_values);
        }
    };
    let ([indices, kept_values], _) = Items::assemble([size_of::<u32>(), value_size], &bounds, || (), copy_piece)?;

    let write_lengths = |piece: usize, lengths: &mut [u32]| {
        for (length, run) in lengths.iter_mut().zip(&runs[piece]) {
            *length = run.len;
        }
    };
    Ok(Compressed {
        width: core.width,
        pattern: Pattern::of_lengths(&cuts, &bounds, &write_lengths, Array::new(Type::U32, indices))?,
        values: if values.iso { core.values.clone() } else { Values::Each(Array::new(values.ty, kept_values)) },
    })
}

/// Copies some ranges of `items`, of `size` bytes each, end to end. The gaps between them defeat the processor's own
/// prefetching.
fn copy_ranges(cpu: Cpu, ranges: impl Iterator<Item = Range<usize>>, size: usize, items: &[u8], out: &mut [u8]) {
    let ranges = ranges.inspect(|range| {
        prefetch(items, range.start * size + 4 * STREAM_AHEAD);
        prefetch(items, range.end * size + 4 * STREAM_AHEAD);
    });
    host::copy_runs(cpu, ranges, size, items, out)
}

/// Finds the [`Run`] of each of some vectors.
struct FindRuns<'a> {
    pattern: PatternView<'a>,
    vectors: Range<usize>,
    diagonals: Diagonals,
}

impl Kernel for FindRuns<'_> {
    type Output = Vec<Run>;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> Vec<Run> {
        let mut runs = vec![Run::default(); self.vectors.len()];
        for (run, vector) in runs.iter_mut().zip(self.vectors) {
            let indices = self.pattern.vector(vector);
            if indices.is_empty() {
                continue;
            }
            let index_on = |diagonal: i64| diagonal.saturating_add(vector as i64).clamp(0, u32::MAX.into()) as u32;
            prefetch(indices, STREAM_AHEAD);
            prefetch(indices, STREAM_AHEAD + 16);
            let start = match self.diagonals.min {
                Some(min) => lanes.rank(indices, index_on(min)),
                None => 0,
            };
            let end = match self.diagonals.max {
                Some(max) => lanes.rank(indices, index_on(max.saturating_add(1))),
                None => indices.len(),
            };
            *run = Run { skipped: start as u32, len: (end - start) as u32 };
        }
        runs
    }
}
