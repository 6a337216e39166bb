//! Keeps the entries between two diagonals. They are one run of each vector, which is found by search and copied.

use std::ops::Range;

use crate::algebra::Type;
use crate::host::simd::{Cpu, Kernel, Lanes, STREAM_AHEAD, prefetch};
use crate::host::{self, GRAIN, Items};
use crate::storage::{Array, Compressed, Pattern, PatternView, Values};
use crate::{Result, burble};

/// The entries of a compressed core whose index less their vector is from the first limit to the second.
pub(crate) fn band(cpu: Cpu, core: &Compressed, limits: [Option<i64>; 2]) -> Result<Compressed> {
    let pattern = &core.pattern;
    if pattern.nnz() == 0 {
        // A masked load from an array that has no memory takes a hundred times as long.
        return Ok(core.clone());
    }
    let (view, values) = (pattern.host()?, core.values.each().map(Array::bytes).transpose()?.unwrap_or_default());
    let (cuts, size) = (view.cuts(GRAIN), core.values.each().map_or(0, |array| array.ty().size()));
    burble::timed("select a band", pattern.nnz(), "entries", || {
        let runs = host::map_each(cuts.windows(2), |cut| cpu.run(FindRuns { view, vectors: cut[0]..cut[1], limits }));
        let bounds = host::prefix_sums(runs.iter().map(|runs| runs.iter().map(|run| run[1] as usize).sum()));
        let ([indices, items], _) = Items::assemble(
            [4, size],
            &bounds,
            || (),
            |(), piece, [indices, items]| {
                let starts = (cuts[piece]..).map(|vector| view.offset(vector));
                let runs = starts
                    .zip(&runs[piece])
                    .map(|(start, &[skipped, len])| start + skipped as usize..start + (skipped + len) as usize);
                let copy = |size: usize, items: &[u8], out: &mut [u8]| {
                    let runs = runs.clone().inspect(|run| {
                        [run.start, run.end].into_iter().for_each(|at| prefetch(items, at * size + 4 * STREAM_AHEAD))
                    });
                    host::copy_runs(cpu, runs, size, items, out)
                };
                copy(4, bytemuck::cast_slice(view.indices), indices);
                if size > 0 {
                    copy(size, values, items);
                }
            },
        )?;
        let pattern = Pattern::of_lengths(
            &cuts,
            &bounds,
            &|piece, each| runs[piece].iter().zip(each).for_each(|(run, len)| *len = run[1]),
            Array::new(Type::U32, indices),
        )?;
        let values = if size > 0 { Values::Each(Array::new(core.values.ty(), items)) } else { core.values.clone() };
        Ok(Compressed { width: core.width, pattern, values })
    })
}

/// For each vector, its entries before the run and in it.
struct FindRuns<'a> {
    view: PatternView<'a>,
    vectors: Range<usize>,
    limits: [Option<i64>; 2],
}

impl Kernel for FindRuns<'_> {
    type Output = Vec<[u32; 2]>;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> Self::Output {
        let mut runs = vec![[0; 2]; self.vectors.len()];
        let [low, high] = self.limits;
        for (run, vector) in runs.iter_mut().zip(self.vectors) {
            let (indices, limit) = (self.view.vector(vector), |diagonal: i64| {
                diagonal.saturating_add(vector as i64).clamp(0, u32::MAX.into()) as u32
            });
            prefetch(indices, STREAM_AHEAD);
            prefetch(indices, STREAM_AHEAD + 16);
            let start = if let Some(low) = low { lanes.rank(indices, limit(low)) } else { 0 };
            let end =
                if let Some(high) = high { lanes.rank(indices, limit(high.saturating_add(1))) } else { indices.len() };
            *run = [start as u32, (end - start) as u32];
        }
        runs
    }
}
