//! Gives each rank a region, from samples that all ranks share, so that each works out the same ones.

use super::World;
use crate::Result;
use crate::plan::{Point, Survey};
use crate::storage::{Layout, Region, Tile, whole};

/// In all, of each matrix.
const SAMPLES: usize = 1 << 15;
/// Nanoseconds on one core: for receiving an entry, for an entry of the mask, for an index of its shorter vector, and
/// for a term of a row-wise product. Only their ratios matter.
const RECEIVED: f64 = 3.0;
const MASKED: f64 = 25.0;
const STREAMED: f64 = 1.0;
const TERM: f64 = 12.0;

impl World {
    /// A strip of rows for each rank, with about as many entries in each.
    pub(super) fn strips(&self, (rows, cols): (u64, u64), own: &Tile) -> Result<Vec<Region>> {
        let survey = Survey { operands: [self.sample(own, 1.0)?, Vec::new()], results: Vec::new() };
        Ok(survey.strips(0..rows, &vec![1; self.ranks()]).into_iter().map(|strip| [strip, 0..cols]).collect())
    }

    /// A tile of a product for each rank, with about as much work in each. A is by row. B is by column if there is a
    /// mask, which lists the positions to compute, and else by row.
    pub(super) fn grid(
        &self,
        (rows, cols): (u64, u64),
        [a, b]: [&Tile; 2],
        mask: Option<&Tile>,
    ) -> Result<Vec<Region>> {
        let operands = [self.sample(a, RECEIVED)?, self.sample(b, RECEIVED)?];
        let survey = if let Some(mask) = mask {
            let mut results = self.sample(mask, 1.0)?;
            let (left, right) = (self.lengths(a, &results, 0)?, self.lengths(b, &results, 1)?);
            (0..results.len()).for_each(|k| results[k].cost *= MASKED + STREAMED * left[k].min(right[k]));
            Survey { operands, results }
        } else {
            let lengths = self.lengths(b, &operands[0], 1)?;
            Survey::unmasked(operands, |k, entry| entry.cost / RECEIVED * lengths[k] * TERM)
        };

        let ranks = self.ranks();
        let count = ((ranks as f64).sqrt().round() as usize).max(2).min(ranks);
        let shares: Vec<usize> = (0..count).map(|strip| (ranks + strip) / count).collect();
        let strips = survey.strips(0..rows, &shares);
        let spans = mask.map_or(Ok(vec![0..cols; count]), |mask| self.spans(mask, &strips))?;
        let tiles = strips.into_iter().zip(spans).zip(shares).flat_map(|((strip, span), share)| {
            // Leaving out a few columns is not worth a copy of everything else.
            let span = if span.end - span.start > cols - cols / 8 { 0..cols } else { span };
            survey.across(&strip, span, share).into_iter().map(move |columns| [strip.clone(), columns])
        });
        Ok(tiles.collect())
    }

    /// Entries from every rank's tile, which between them cost `each` for every entry.
    fn sample(&self, Tile { corner, storage }: &Tile, each: f64) -> Result<Vec<Point>> {
        let mut own = storage.sample(SAMPLES.div_ceil(self.ranks()), each * storage.core.nnz() as f64)?;
        own.iter_mut().for_each(|point| point.at = [0, 1].map(|side| corner[side] + point.at[side]));
        Ok(self.all_gather(&own)?.concat())
    }

    /// The length, over all ranks, of the vector whose number is on this `side` of each point.
    fn lengths(&self, Tile { corner, storage }: &Tile, points: &[Point], side: usize) -> Result<Vec<f64>> {
        let first = storage.layout.order(corner[0], corner[1]).0;
        let own = points.iter().map(|point| {
            let vector = point.at[side].checked_sub(first).filter(|&vector| vector < storage.major.len);
            vector.map_or(Ok(0), |vector| Ok(storage.vector_length(vector)? as u32))
        });
        let all = self.all_gather(&own.collect::<Result<Vec<_>>>()?)?;
        Ok((0..points.len()).map(|k| all.iter().map(|own| f64::from(own[k])).sum()).collect())
    }

    /// For each strip, the columns from the first to the last in which the mask has an entry. In a banded matrix that
    /// leaves out most of B.
    fn spans(
        &self,
        Tile { corner, storage }: &Tile,
        strips: &[std::ops::Range<u64>],
    ) -> Result<Vec<std::ops::Range<u64>>> {
        let (mut own, core) = (vec![[u64::MAX, 0]; strips.len()], &storage.core);
        let mut widen = |row: u64, [first, last]: [u64; 2]| {
            let span = &mut own[strips.partition_point(|strip| strip.end <= corner[0] + row)];
            *span = [span[0].min(corner[1] + first), span[1].max(corner[1] + last + 1)];
        };
        match core.pattern().filter(|_| storage.layout == Layout::ByRow).map(|pattern| pattern.host()).transpose()? {
            Some(pattern) => (0..core.vectors).for_each(|slot| {
                if let indices @ [first, ..] = pattern.vector(slot) {
                    let ends = [*first, indices[indices.len() - 1]].map(|end| storage.minor.global_index(end as usize));
                    widen(storage.major.global_index(slot), ends);
                }
            }),
            None => storage.positions()?.for_each(|(row, col, _)| widen(row, [col; 2])),
        }
        let all = self.all_gather(&own)?;
        let span =
            |k: usize| all.iter().fold([u64::MAX, 0], |[start, end], own| [start.min(own[k][0]), end.max(own[k][1])]);
        Ok((0..strips.len()).map(span).map(|[start, end]| start.min(end)..end).collect())
    }

    /// The whole for rank 0, and nothing for the others.
    pub(super) fn all_for_first(&self, shape: (u64, u64)) -> Vec<Region> {
        (0..self.ranks()).map(|rank| whole(if rank == 0 { shape } else { (0, 0) })).collect()
    }
}
