//! Matches the pairs that share a resident vector, when a bitmap holds that vector.

use super::bitmap::{Keys, ResidentBitmap};
use super::buckets::{Bucket, BucketCounts};
use super::matches::Matches;
use super::packed::{Packed, count_common};
use super::sparse::{RunEnd, SHORT_LINES, prefetch_streamed};
use super::vectors::Pairs;
use crate::host::Span;
use crate::host::simd::Lanes;

/// A streamed vector of up to this many indices is looked up whole. A longer one may be trimmed or packed.
const SHORT_LENGTH: u32 = 48;
/// Keys that lie before the resident vector, or after it, are skipped if there are more of them than this.
const MIN_SKIPPED_KEYS: usize = 24;
/// How many pairs ahead a vector's packed words are prefetched.
const PACKED_AHEAD: usize = 4;

/// The pairs from `first` on that share its resident vector.
#[derive(Clone, Copy)]
pub(super) struct BitmapRun<'a> {
    pub(super) pairs: Pairs<'a>,
    pub(super) first: usize,
    pub(super) resident: Span,
    /// The lowest and the highest index of the resident vector.
    pub(super) lowest: u32,
    pub(super) highest: u32,
    /// All the indices of the streamed operand.
    pub(super) indices: &'a [u32],
    /// A pair may stop once it has this many matches.
    pub(super) limit: usize,
}

impl BitmapRun<'_> {
    /// Writes each pair's count of matches. `packed` is the packed form of the streamed operand, if it has one.
    #[inline(always)]
    pub(super) fn count<L: Lanes>(
        self,
        lanes: L,
        bitmap: &ResidentBitmap<'_>,
        packed: Option<&Packed>,
        counts: &mut [u32],
        buckets: &mut BucketCounts,
    ) -> RunEnd {
        let local_indices = self.pairs.resident;
        // Slices of visibly equal length need no bounds checks in the loop.
        let spans = &self.pairs.streamed[..local_indices.len()];
        let counts = &mut counts[..local_indices.len()];
        let run_index = local_indices[self.first];
        let mut packed_pairs = 0;
        let mut k = self.first;
        while k < local_indices.len() && local_indices[k] == run_index {
            let streamed = spans[k];
            prefetch_streamed(self.indices, &spans[k..], SHORT_LINES);
            let mut keys = Keys::of(streamed, self.indices);
            if streamed.len > SHORT_LENGTH {
                if let Some(packed) = packed {
                    packed.prefetch(spans.get(k + PACKED_AHEAD).copied().unwrap_or(streamed));
                    if let Some(words) = packed.words_of(streamed) {
                        counts[k] = count_common(words, bitmap.bits(), self.lowest) as u32;
                        packed_pairs += 1;
                        k += 1;
                        continue;
                    }
                }
                prefetch_streamed(self.indices, &spans[k..], usize::MAX);
                keys = self.trimmed(keys);
            }
            counts[k] = bitmap.count(lanes, keys, self.limit) as u32;
            k += 1;
        }
        buckets.add(Bucket::PackedWords, packed_pairs);
        buckets.add(Bucket::ResidentBitmap, k - self.first - packed_pairs);
        RunEnd { next_pair: k, is_round_over: false }
    }

    /// Lists the positions of the pairs' matches, until the run or the round is over.
    #[inline(always)]
    pub(super) fn list<L: Lanes>(
        self,
        lanes: L,
        bitmap: &mut ResidentBitmap<'_>,
        matches: &mut Matches,
        buckets: &mut BucketCounts,
    ) -> RunEnd {
        let local_indices = self.pairs.resident;
        let spans = &self.pairs.streamed[..local_indices.len()];
        let run_index = local_indices[self.first];
        let mut is_round_over = false;
        let mut k = self.first;
        while !is_round_over && k < local_indices.len() && local_indices[k] == run_index {
            let streamed = spans[k];
            prefetch_streamed(self.indices, &spans[k..], SHORT_LINES);
            let keys = Keys::of(streamed, self.indices);
            if streamed.len > SHORT_LENGTH {
                prefetch_streamed(self.indices, &spans[k..], usize::MAX);
                is_round_over = self.list_pair(lanes, k, bitmap, matches);
            } else if bitmap.count(lanes, keys, usize::MAX) > 0 {
                // Where matches are listed most short pairs have none, and counting is the quickest way to see that.
                is_round_over = self.list_pair(lanes, k, bitmap, matches);
            }
            k += 1;
        }
        buckets.add(Bucket::ResidentBitmap, k - self.first);
        RunEnd { next_pair: k, is_round_over }
    }

    /// Returns true if the round is then over.
    #[inline(always)]
    fn list_pair<L: Lanes>(&self, lanes: L, k: usize, bitmap: &mut ResidentBitmap<'_>, matches: &mut Matches) -> bool {
        let streamed = self.pairs.streamed[k];
        let whole = Keys::of(streamed, self.indices);
        let keys = if streamed.len > SHORT_LENGTH { self.trimmed(whole) } else { whole };
        let skipped = (whole.indices.len() - keys.indices.len()) as u32;

        let bases = matches.begin_pair(self.resident, streamed);
        let Matches { resident: resident_out, streamed: streamed_out, len, .. } = matches;
        let mut end = *len;
        bitmap.for_each_match(
            lanes,
            keys,
            self.limit,
            #[inline(always)]
            |found| {
                resident_out[end] = bases.resident + found.resident;
                streamed_out[end] = bases.streamed + skipped + found.key;
                end += 1;
            },
        );
        matches.end_pair(k, end - matches.len)
    }

    /// In a triangular product, about half of the keys lie before the resident vector or after it. This leaves those out.
    #[inline(always)]
    fn trimmed<'k>(&self, keys: Keys<'k>) -> Keys<'k> {
        let own = &keys.indices[..keys.len];
        let mut start = 0;
        let mut end = own.len();
        if own[MIN_SKIPPED_KEYS] < self.lowest {
            start = own.partition_point(|&key| key < self.lowest);
        }
        if own[end - 1 - MIN_SKIPPED_KEYS] > self.highest {
            end = own.partition_point(|&key| key <= self.highest);
        }
        Keys { indices: &keys.indices[start..], len: end - start }
    }
}
