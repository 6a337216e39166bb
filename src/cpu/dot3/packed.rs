//! Vectors as (word, 64 bits) pairs. When only matches are counted, one AND with the resident bitmap and one
//! population count then serve every index in a word. It pays where indices cluster, as hubs do in a graph that is
//! numbered by degree.

use super::batch::Span;
use crate::host::{self, GRAIN};
use crate::storage::PatternView;
use crate::{Result, burble};

/// A vector has a cell for this many of its entries, at the matching place, so its span also finds its cells.
/// The first holds the number of words, or zero if they do not fit.
const ENTRIES_PER_CELL: usize = 3;
/// A shorter vector is not packed.
const SHORTEST: usize = 32;
/// Packing an entry costs as much as this many lookups.
const PACKING_COST: usize = 6;

pub(super) struct Packed(Vec<[u64; 2]>);

fn words(indices: &[u32]) -> impl Iterator<Item = &[u32]> {
    indices.chunk_by(|a, b| a / 64 == b / 64)
}

/// The cells that lie wholly within the entries from `start` to `end`.
fn cells(start: usize, end: usize) -> std::ops::Range<usize> {
    start.div_ceil(ENTRIES_PER_CELL)..end / ENTRIES_PER_CELL
}

impl Packed {
    /// Packs `pattern` if that pays, given a sample of the vectors that `dots` dot products will stream.
    pub(super) fn if_worthwhile<'a>(
        pattern: PatternView<'a>,
        sample: impl ExactSizeIterator<Item = &'a [u32]>,
        dots: usize,
    ) -> Result<Option<Self>> {
        let (samples, entries) = (sample.len(), pattern.indices.len());
        let fitting = |indices: &[u32]| {
            Some(words(indices).count()).filter(|count| (count + 2) * ENTRIES_PER_CELL <= indices.len())
        };
        let saved: usize = sample
            .filter(|indices| indices.len() >= SHORTEST)
            .filter_map(|indices| Some(indices.len() - fitting(indices)?))
            .sum();
        if saved as f64 * dots as f64 <= (PACKING_COST * entries) as f64 * samples as f64 {
            return Ok(None);
        }
        burble::timed("pack words", entries, "entries", || Self::new(pattern)).map(Some)
    }

    fn new(pattern: PatternView<'_>) -> Result<Self> {
        let firsts = (0..pattern.indices.len()).step_by(GRAIN).map(|position| pattern.vector_at(position));
        let cuts: Vec<usize> = firsts.chain([pattern.vectors()]).collect();
        let bounds: Vec<usize> = cuts.iter().map(|&vector| pattern.offset(vector).div_ceil(ENTRIES_PER_CELL)).collect();
        let all = host::assemble(&bounds, &|piece, room: &mut [[u64; 2]]| {
            for range in (cuts[piece]..cuts[piece + 1])
                .map(|vector| pattern.range(vector))
                .filter(|range| range.len() >= SHORTEST)
            {
                let own = cells(range.start, range.end);
                let Some((head, body)) = room[own.start - bounds[piece]..own.end - bounds[piece]].split_first_mut()
                else {
                    continue;
                };
                // Each word is written again for each of its indices, which needs no branch.
                let (mut count, mut cell) = (0, [u64::MAX, 0]);
                for &index in &pattern.indices[range] {
                    let fresh = u64::from(index / 64) != cell[0];
                    count += usize::from(fresh);
                    cell =
                        [u64::from(index / 64), std::hint::select_unpredictable(fresh, 0, cell[1]) | 1 << (index % 64)];
                    let Some(place) = body.get_mut(count - 1) else { break };
                    *place = cell;
                }
                head[0] = if count <= body.len() { count as u64 } else { 0 };
            }
        });
        all.map(Self)
    }

    /// The words of a vector, if it was packed.
    #[inline(always)]
    pub(super) fn of(&self, span: Span) -> Option<&[[u64; 2]]> {
        let own =
            self.0.get(cells(span.start, span.start + span.len as usize)).filter(|_| span.len as usize >= SHORTEST)?;
        let (head, body) = own.split_first()?;
        body.get(..head[0] as usize).filter(|words| !words.is_empty())
    }

    /// Starts loading a vector's first cells.
    #[inline(always)]
    pub(super) fn prefetch(&self, span: Span) {
        let first = span.start.div_ceil(ENTRIES_PER_CELL);
        (0..4).for_each(|line| crate::host::simd::prefetch(&self.0, first + 4 * line));
    }
}

/// The indices that packed words share with a bitmap that has nothing below `lowest`.
#[inline(always)]
pub(super) fn count_common(mut words: &[[u64; 2]], bitmap: &[u32], lowest: u32) -> usize {
    let is_below = |word: &[u64; 2]| word[0] < u64::from(lowest / 64);
    if words.get(16).is_some_and(is_below) {
        words = &words[words.partition_point(is_below)..];
    }
    let halves = bitmap.as_chunks::<2>().0;
    let common = words.iter().map(|&[word, bits]| {
        let [low, high] = halves[word as usize];
        ((u64::from(low) | u64::from(high) << 32) & bits).count_ones() as usize
    });
    common.sum()
}
