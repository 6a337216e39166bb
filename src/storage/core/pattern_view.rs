//! Reads a pattern on the host.

use std::ops::Range;

use crate::algebra::Type;
use crate::storage::Array;
use crate::{Result, host};

/// A sample has at most one entry in this many, so that taking it costs little beside a pass over them all.
const ENTRIES_PER_SAMPLE: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Offsets<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

/// A [`Pattern`](super::Pattern) on the host.
#[derive(Clone, Copy)]
pub(crate) struct PatternView<'a> {
    pub(crate) offsets: Offsets<'a>,
    pub(crate) indices: &'a [u32],
}

impl<'a> PatternView<'a> {
    pub(crate) fn new(offsets: &'a Array, indices: &'a [u32]) -> Result<Self> {
        let offsets = match offsets.ty() {
            Type::U32 => Offsets::Narrow(offsets.host()?),
            _ => Offsets::Wide(offsets.host()?),
        };
        Ok(Self { offsets, indices })
    }

    /// A view with no indices, for code that reads only offsets and should not download or borrow the indices.
    pub(crate) fn of_offsets(offsets: &'a Array) -> Result<Self> {
        Self::new(offsets, &[])
    }

    pub(crate) fn vectors(&self) -> usize {
        match self.offsets {
            Offsets::Narrow(offsets) => offsets.len() - 1,
            Offsets::Wide(offsets) => offsets.len() - 1,
        }
    }

    /// The place of a vector's first entry. For the vector one past the last, it is nnz.
    #[inline(always)]
    pub(crate) fn offset(&self, vector: usize) -> usize {
        match self.offsets {
            Offsets::Narrow(offsets) => offsets[vector] as usize,
            Offsets::Wide(offsets) => offsets[vector] as usize,
        }
    }

    /// Starts loading a vector's offset.
    #[inline(always)]
    pub(crate) fn prefetch_offset(&self, vector: usize) {
        match self.offsets {
            Offsets::Narrow(offsets) => host::simd::prefetch(offsets, vector),
            Offsets::Wide(offsets) => host::simd::prefetch(offsets, vector),
        }
    }

    /// The places of a vector's entries.
    #[inline(always)]
    pub(crate) fn range(&self, vector: usize) -> Range<usize> {
        self.offset(vector)..self.offset(vector + 1)
    }

    /// The indices of a vector's entries.
    #[inline(always)]
    pub(crate) fn vector(&self, vector: usize) -> &'a [u32] {
        &self.indices[self.range(vector)]
    }

    /// The vector that has the entry at a place.
    pub(crate) fn vector_at(&self, place: usize) -> usize {
        let next_vector = match self.offsets {
            Offsets::Narrow(offsets) => offsets.partition_point(|&offset| offset as usize <= place),
            Offsets::Wide(offsets) => offsets.partition_point(|&offset| offset as usize <= place),
        };
        next_vector - 1
    }

    /// The first vector from this one on that has entries. There must be one.
    pub(crate) fn next_used_vector(&self, vector: usize) -> usize {
        let place = self.offset(vector);
        vector
            + match self.offsets {
                Offsets::Narrow(offsets) => host::gallop(&offsets[vector + 1..], place as u32 + 1, 1),
                Offsets::Wide(offsets) => host::gallop(&offsets[vector + 1..], place as u64 + 1, 1),
            }
    }

    /// The place of a vector's entry at `index`, if it has one.
    pub(crate) fn find(&self, vector: usize, index: u32) -> Option<usize> {
        let within_vector = self.vector(vector).binary_search(&index).ok()?;
        Some(self.offset(vector) + within_vector)
    }

    /// Cuts the vectors into pieces whose entries and vectors together number about `size`. It returns the first vector
    /// of each piece, and then the number of vectors.
    pub(crate) fn cuts(&self, size: usize) -> Vec<usize> {
        host::balanced_cuts(self.vectors(), size, |vector| self.offset(vector) + vector)
    }

    /// The vector and the index of up to `max_count` evenly spaced entries.
    pub(crate) fn sample(self, max_count: usize) -> impl ExactSizeIterator<Item = (u32, u32)> + 'a {
        let nnz = self.indices.len();
        let count = max_count.min(nnz / ENTRIES_PER_SAMPLE);
        (0..count).map(move |k| {
            let place = (2 * k + 1) * nnz / (2 * count);
            (self.vector_at(place) as u32, self.indices[place])
        })
    }

    /// The number of entries in the longest vector.
    pub(crate) fn max_length(&self) -> usize {
        let of_pieces =
            host::map_each_with(host::chunk_ranges(self.vectors(), host::GRAIN), Vec::new, |lengths, piece| {
                self.list_lengths(piece, lengths);
                lengths.iter().copied().fold(0, u32::max)
            });
        of_pieces.into_iter().fold(0, u32::max) as usize
    }

    /// Replaces the contents of `lengths` with the length of each of some vectors.
    pub(crate) fn list_lengths(&self, vectors: Range<usize>, lengths: &mut Vec<u32>) {
        let starts = vectors.start..vectors.end;
        let ends = vectors.start + 1..vectors.end + 1;
        lengths.clear();
        match self.offsets {
            Offsets::Narrow(offsets) => {
                lengths.extend(offsets[starts].iter().zip(&offsets[ends]).map(|(start, end)| end - start))
            }
            Offsets::Wide(offsets) => {
                lengths.extend(offsets[starts].iter().zip(&offsets[ends]).map(|(start, end)| (end - start) as u32))
            }
        }
    }

    /// Replaces the contents of `vectors` with the vector of the entry at each of some places.
    pub(crate) fn list_vectors(&self, places: Range<usize>, vectors: &mut Vec<u32>) {
        vectors.resize(places.len(), 0);
        if places.is_empty() {
            return;
        }
        let first = self.vector_at(places.start);
        let last = self.vector_at(places.end - 1);
        match self.offsets {
            Offsets::Narrow(offsets) => {
                number_runs(first, offsets[first + 1..=last].iter().map(|&end| end as usize - places.start), vectors)
            }
            Offsets::Wide(offsets) => {
                number_runs(first, offsets[first + 1..=last].iter().map(|&end| end as usize - places.start), vectors)
            }
        }
    }
}

/// Fills `out` with runs of `first`, `first + 1` and so on. `run_ends` says where each run but the last ends.
///
/// Each run writes a whole block, and the next overwrites the excess, so a run that fits costs no mispredicted branch.
fn number_runs(first: usize, run_ends: impl ExactSizeIterator<Item = usize>, out: &mut Vec<u32>) {
    const SHORT_BLOCK: usize = 8;
    const LONG_BLOCK: usize = 48;
    if 2 * out.len() <= SHORT_BLOCK * run_ends.len() {
        number_runs_in_blocks::<SHORT_BLOCK>(first, run_ends, out)
    } else {
        number_runs_in_blocks::<LONG_BLOCK>(first, run_ends, out)
    }
}

fn number_runs_in_blocks<const BLOCK: usize>(first: usize, run_ends: impl Iterator<Item = usize>, out: &mut Vec<u32>) {
    let len = out.len();
    out.resize(len + BLOCK, 0);
    let padded = out.as_mut_slice();
    let mut number = first as u32;
    let mut start = 0;
    for end in run_ends {
        padded[start..start + BLOCK].fill(number);
        if end > start + BLOCK {
            padded[start + BLOCK..end].fill(number);
        }
        start = end;
        number += 1;
    }
    padded[start..].fill(number);
    out.truncate(len);
}
