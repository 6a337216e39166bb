//! Gives each term of a vector a rank. Terms with a lower index get a lower rank, those with the same index share one,
//! and a vector's ranks are fewer than its terms.

use super::sort::{Key, Sorter};
use crate::host::simd::{Kernel, Lanes};

/// A vector with up to this many terms is ranked by comparing every pair of them.
pub(super) const MAX_COMPARED_TERMS: usize = 32;
/// A longer one is ranked in a bitmap if that needs at most this many bits for each term, and is sorted otherwise.
pub(super) const BITS_PER_TERM: usize = 512;

#[derive(Default)]
pub(super) struct Ranker {
    sorter: Sorter,
    /// The bitmap of a vector's indices. It is clear between vectors.
    words: Vec<u64>,
    /// For each word that has a bit, how many bits the earlier words have.
    bits_before: Vec<u32>,
}

/// Ranks the terms of a run of vectors. Those of a vector are ranked from the position of its first term on.
pub(super) struct RankTerms<'a> {
    pub(super) ranker: &'a mut Ranker,
    /// The terms before each vector, and then before their end.
    pub(super) before: &'a [usize],
    /// Both slices have `MAX_COMPARED_TERMS` items of padding after the last term.
    pub(super) indices: &'a [u32],
    pub(super) ranks: &'a mut [u32],
}

impl Kernel for RankTerms<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        for bounds in self.before.windows(2) {
            let first = bounds[0] - self.before[0];
            let len = bounds[1] - bounds[0];
            let (indices, ranks) = (&self.indices[first..], &mut self.ranks[first..]);
            match len {
                ..=16 => rank_by_comparing::<16>(lanes, indices, len, first as u32, ranks),
                17..=MAX_COMPARED_TERMS => rank_by_comparing::<32>(lanes, indices, len, first as u32, ranks),
                _ => self.ranker.rank_many(lanes, &indices[..len], first as u32, ranks),
            }
        }
    }
}

/// Ranks the first `len` of `indices` from `first` on. It writes `N` ranks, and the next vector overwrites the excess.
#[inline(always)]
fn rank_by_comparing<const N: usize>(lanes: impl Lanes, indices: &[u32], len: usize, first: u32, ranks: &mut [u32]) {
    let (indices, ranks) = indices.first_chunk::<N>().zip(ranks.first_chunk_mut()).expect("both lists are padded");
    lanes.rank_among(indices, len, first, ranks);
}

impl Ranker {
    #[inline(always)]
    fn rank_many(&mut self, lanes: impl Lanes, indices: &[u32], first: u32, ranks: &mut [u32]) {
        let min = indices.iter().copied().fold(u32::MAX, u32::min);
        let max = indices.iter().copied().fold(0, u32::max);
        let extent = (max - min) as usize + 1;
        if extent > indices.len() * BITS_PER_TERM {
            return self.rank_by_sorting(indices, max as usize + 1, first, ranks);
        }

        let len = extent.div_ceil(64).next_multiple_of(64);
        if self.words.len() < len {
            self.words.resize(len, 0);
            self.bits_before.resize(len, 0);
        }
        let words = &mut self.words[..len];
        let bits_before = &mut self.bits_before[..len];
        let word_of = |index: u32| (index - min) as usize / 64;
        let bit_of = |index: u32| 1_u64 << ((index - min) % 64);
        for &index in indices {
            words[word_of(index)] |= bit_of(index);
        }
        let mut next = first;
        for (group, before) in words.as_chunks::<64>().0.iter().zip(bits_before.as_chunks_mut::<64>().0) {
            let mut in_use = lanes.nonzero_words(group);
            while in_use != 0 {
                let word = in_use.trailing_zeros() as usize;
                in_use &= in_use - 1;
                before[word] = next;
                next += group[word].count_ones();
            }
        }
        for (rank, &index) in ranks.iter_mut().zip(indices) {
            *rank = bits_before[word_of(index)] + (words[word_of(index)] & (bit_of(index) - 1)).count_ones();
        }
        for &index in indices {
            words[word_of(index)] = 0;
        }
    }

    /// Ranks `indices`, which are all below `limit`, by sorting them. The ranks begin at `first`.
    #[inline(never)]
    fn rank_by_sorting(&mut self, indices: &[u32], limit: usize, first: u32, ranks: &mut [u32]) {
        let sorter = &mut self.sorter;
        sorter.keys.clear();
        sorter.keys.extend(indices.iter().zip(0..).map(|(&index, term)| Key::new(index, term)));
        sorter.sort(limit);
        let mut previous = sorter.keys[0].index();
        let mut rank = first;
        for key in &sorter.keys {
            rank += u32::from(key.index() != previous);
            previous = key.index();
            ranks[key.origin() as usize] = rank;
        }
    }
}
