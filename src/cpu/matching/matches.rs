//! The list of the positions at which pairs of vectors match. It is filled in *rounds*: a round takes pairs until the
//! list is about as long as fits in L1, and the caller uses those matches before the next round begins.

use super::vectors::Sides;
use crate::host::Span;
use crate::host::simd::MAX_LANES;

/// A round ends after the pair that brings it to this many matches.
const ROUND_MATCHES: usize = 1024;

/// The matches of one round, pair after pair.
#[derive(Default)]
pub(in crate::cpu) struct Matches {
    /// The position of each match in the resident operand and in the streamed one, less `origins`. Only the first `len`
    /// are matches: SIMD steps write whole blocks, so the lists are longer.
    pub(super) resident: Vec<u32>,
    pub(super) streamed: Vec<u32>,
    pub(super) len: usize,
    /// True if an operand's positions need more than 32 bits. A round then ends at its first pair that has a match, and
    /// `origins` are the starts of that pair's vectors. Otherwise they are zero.
    is_wide: bool,
    origins: Sides<usize>,
    /// The numbers of the pairs that have any match, and how many each has.
    pub(in crate::cpu) pairs: Vec<u32>,
    pub(in crate::cpu) counts: Vec<u32>,
}

impl Matches {
    pub(super) fn new(is_wide: bool) -> Self {
        Self { is_wide, ..Self::default() }
    }

    pub(in crate::cpu) fn clear(&mut self) {
        self.len = 0;
        self.pairs.clear();
        self.counts.clear();
    }

    /// Makes room for a round in which this many pairs have a match.
    pub(in crate::cpu) fn reserve_pairs(&mut self, pairs: usize) {
        self.clear();
        self.pairs.reserve(pairs);
        self.counts.reserve(pairs);
    }

    /// The position of each match in the resident operand.
    #[inline(always)]
    pub(in crate::cpu) fn resident_positions(&self) -> impl ExactSizeIterator<Item = usize> {
        let origin = self.origins.resident;
        self.resident[..self.len].iter().map(move |&position| origin + position as usize)
    }

    /// The position of each match in the streamed operand.
    #[inline(always)]
    pub(in crate::cpu) fn streamed_positions(&self) -> impl ExactSizeIterator<Item = usize> {
        let origin = self.origins.streamed;
        self.streamed[..self.len].iter().map(move |&position| origin + position as usize)
    }

    /// Makes `numbers` the number of each match's pair, plus `first`.
    pub(in crate::cpu) fn list_pairs(&self, first: usize, numbers: &mut Vec<usize>) {
        /// Each pair writes this many, and the next overwrites the excess, so few matches cost no mispredicted branch.
        const BLOCK: usize = 8;
        numbers.resize(self.len + BLOCK, 0);
        let mut start = 0;
        for (&pair, &count) in self.pairs.iter().zip(&self.counts) {
            let end = start + count as usize;
            numbers[start..start + BLOCK].fill(first + pair as usize);
            if end > start + BLOCK {
                numbers[start + BLOCK..end].fill(first + pair as usize);
            }
            start = end;
        }
        numbers.truncate(self.len);
    }

    /// Makes room for a pair's matches and one block more. Returns what to add to a position within each of its
    /// vectors.
    #[inline(always)]
    pub(super) fn begin_pair(&mut self, resident: Span, streamed: Span) -> Sides<u32> {
        let needed = self.len + resident.len.min(streamed.len) as usize + MAX_LANES;
        if self.resident.len() < needed {
            let room = (2 * needed).max(ROUND_MATCHES / 4);
            self.resident.resize(room, 0);
            self.streamed.resize(room, 0);
        }
        if self.is_wide {
            self.origins = Sides { resident: resident.start, streamed: streamed.start };
            return Sides { resident: 0, streamed: 0 };
        }
        Sides { resident: resident.start as u32, streamed: streamed.start as u32 }
    }

    /// Keeps the `count` matches that were written for a pair. Returns true if the round is now over.
    #[inline(always)]
    pub(super) fn end_pair(&mut self, pair: usize, count: usize) -> bool {
        if count == 0 {
            return false;
        }
        self.pairs.push(pair as u32);
        self.counts.push(count as u32);
        self.len += count;
        self.is_wide || self.len >= ROUND_MATCHES
    }
}
