//! Sparse vectors as lists of 64-bit words of their bitmaps, for products that only count matches.
//!
//! One AND with the resident bitmap and one population count then serve every index in a word. That pays where indices
//! cluster, as hubs do in a graph that is numbered by degree. Packing costs one pass over the operand.
//!
//! The packed form needs no offsets of its own. It has one cell for every [`ENTRIES_PER_CELL`] entries, so a vector's
//! span also finds its cells. The first of them holds the number of words, or zero if they do not fit in the rest.

use std::hint::select_unpredictable;
use std::ops::Range;

use bytemuck::Zeroable;

use crate::host::Span;
use crate::host::simd::prefetch;
use crate::host::{self, GRAIN};
use crate::storage::PatternView;
use crate::{Result, burble};

const ENTRIES_PER_CELL: usize = 3;
/// A shorter vector is not packed.
const MIN_LENGTH: usize = 32;
/// Packing an entry costs as much as this many lookups.
const PACKING_COST: usize = 6;
/// Cells in a cache line, and how many lines of a vector are prefetched.
const CELLS_PER_LINE: usize = 4;
const PREFETCHED_LINES: usize = 4;
/// Words below the resident vector are skipped by a binary search if there are more of them than this.
const MIN_SKIPPED_WORDS: usize = 16;

/// The indices of a vector from `64 * word` to `64 * word + 63`, as bits. In a vector's first cell, `word` is the
/// count.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Cell {
    word: u64,
    bits: u64,
}

/// The packed form of every long vector of an operand.
pub(in crate::cpu) struct Packed {
    cells: Vec<Cell>,
}

/// The cells that lie wholly within a range of entries.
#[inline(always)]
fn cells_within(entries: Range<usize>) -> Range<usize> {
    entries.start.div_ceil(ENTRIES_PER_CELL)..entries.end / ENTRIES_PER_CELL
}

impl Packed {
    /// Packs `pattern` if that pays, going by a sample of the vectors that `dots` dot products will stream.
    pub(in crate::cpu) fn if_it_pays<'a>(
        pattern: PatternView<'a>,
        sample: impl ExactSizeIterator<Item = &'a [u32]>,
        dots: usize,
    ) -> Result<Option<Self>> {
        let samples = sample.len();
        let nnz = pattern.indices.len();
        let saved_in_sample: usize = sample.map(lookups_saved).sum();
        if saved_in_sample as f64 * dots as f64 <= (PACKING_COST * nnz) as f64 * samples as f64 {
            return Ok(None);
        }
        burble::timed("pack words", nnz, "entries", || Self::new(pattern)).map(Some)
    }

    fn new(pattern: PatternView<'_>) -> Result<Self> {
        let first_vectors = (0..pattern.indices.len()).step_by(GRAIN).map(|position| pattern.vector_at(position));
        let cuts: Vec<usize> = first_vectors.chain([pattern.vectors()]).collect();
        let bounds: Vec<usize> = cuts.iter().map(|&vector| pattern.offset(vector).div_ceil(ENTRIES_PER_CELL)).collect();
        let cells = host::assemble(&bounds, &|piece, out: &mut [Cell]| {
            for vector in cuts[piece]..cuts[piece + 1] {
                let entries = pattern.range(vector);
                if entries.len() >= MIN_LENGTH {
                    let cells = cells_within(entries.clone());
                    pack_vector(
                        &pattern.indices[entries],
                        &mut out[cells.start - bounds[piece]..cells.end - bounds[piece]],
                    );
                }
            }
        })?;
        Ok(Self { cells })
    }

    /// The words of a vector, if it was packed.
    #[inline(always)]
    pub(super) fn words_of(&self, span: Span) -> Option<&[Cell]> {
        let len = span.len as usize;
        if len < MIN_LENGTH {
            return None;
        }
        let (header, body) = self.cells.get(cells_within(span.start..span.start + len))?.split_first()?;
        let words = body.get(..header.word as usize)?;
        if words.is_empty() { None } else { Some(words) }
    }

    /// Starts loading a vector's first cells.
    #[inline(always)]
    pub(super) fn prefetch(&self, span: Span) {
        let first = span.start.div_ceil(ENTRIES_PER_CELL);
        for line in 0..PREFETCHED_LINES {
            prefetch(&self.cells, first + line * CELLS_PER_LINE);
        }
    }
}

/// How many fewer lookups it takes to stream a vector once it is packed.
fn lookups_saved(indices: &[u32]) -> usize {
    if indices.len() < MIN_LENGTH {
        return 0;
    }
    let words = indices.chunk_by(|a, b| a / 64 == b / 64).count();
    // One cell is the header, and one may be lost to rounding at the vector's ends.
    let fits = (words + 2) * ENTRIES_PER_CELL <= indices.len();
    if fits { indices.len() - words } else { 0 }
}

fn pack_vector(indices: &[u32], cells: &mut [Cell]) {
    let Some((header, body)) = cells.split_first_mut() else { return };
    let mut count = 0;
    let mut cell = Cell { word: u64::MAX, bits: 0 };
    // A cell is written again for each of its indices, so there is no branch on where a word ends.
    for &index in indices {
        let word = u64::from(index / 64);
        let is_new_word = word != cell.word;
        count += usize::from(is_new_word);
        cell = Cell { word, bits: select_unpredictable(is_new_word, 0, cell.bits) | 1 << (index % 64) };
        let Some(place) = body.get_mut(count - 1) else { break };
        *place = cell;
    }
    header.word = if count <= body.len() { count as u64 } else { 0 };
}

/// The number of indices that a packed vector shares with a bitmap whose lowest index is `lowest`.
#[inline(always)]
pub(super) fn count_common(mut words: &[Cell], bitmap: &[u32], lowest: u32) -> usize {
    let is_below = |cell: &Cell| cell.word < u64::from(lowest / 64);
    if words.get(MIN_SKIPPED_WORDS).is_some_and(is_below) {
        words = &words[words.partition_point(is_below)..];
    }
    let (halves, _) = bitmap.as_chunks::<2>();
    let mut count = 0;
    for cell in words {
        let [low, high] = halves[cell.word as usize];
        let resident_bits = u64::from(low) | u64::from(high) << 32;
        count += (resident_bits & cell.bits).count_ones() as usize;
    }
    count
}
