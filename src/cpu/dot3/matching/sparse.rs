//! One round of matching for two sparse operands: the choice of a bucket for each pair, and the prefetching.
//!
//! Pairs come in runs that share their resident vector. That vector is loaded once for the run, into registers if it is
//! short and else perhaps into a bitmap. Everything here is `#[inline(always)]`, closures included, because only code
//! that is inlined into [`Kernel::run`] is compiled for the chosen instruction set.

use super::bitmap::ResidentBitmap;
use super::buckets::{Bucket, BucketCounts};
use super::intersect::{GALLOP_RATIO, Intersection};
use super::matches::Matches;
use super::packed::{Packed, count_common};
use crate::cpu::dot3::vectors::{Pairs, Sides, Span, Vectors};
use crate::host::simd::{Kernel, Lanes, prefetch};

/// The longest vector that [`Lanes::count_tiny`] takes.
const TINY_LENGTH: u32 = 4;
/// Indices in a cache line.
const LINE: usize = 16;
/// How many pairs ahead a streamed vector is prefetched: its two ends, its packed words, and its middle.
const ENDS_AHEAD: usize = 12;
const PACKED_AHEAD: usize = 4;
const MIDDLE_AHEAD: usize = 2;
/// Only the ends are prefetched unless vectors are expected to fill more cache lines than this.
const SHORT_LINES: usize = 4;
/// The most lines of one vector that are prefetched. The processor follows on from there.
const MAX_LINES: usize = 24;

/// Fills `matches` with `POSITIONS`, and else `counts`. It returns how many pairs it took.
pub(super) struct MatchSparse<'a, const POSITIONS: bool> {
    pub(super) resident_vectors: &'a Vectors<'a>,
    /// All the indices of each operand.
    pub(super) indices: Sides<&'a [u32]>,
    /// The streamed operand in packed form, if it has one. That serves only for counting.
    pub(super) packed: Option<&'a Packed>,
    pub(super) pairs: Pairs<'a>,
    /// True if most vectors have so few indices that the end of each run of pairs would be a mispredicted branch.
    pub(super) mostly_tiny: bool,
    /// A pair may stop once it has this many matches.
    pub(super) limit: usize,
    pub(super) counts: &'a mut [u32],
    pub(super) matches: &'a mut Matches,
    pub(super) bitmap: &'a mut ResidentBitmap,
    pub(super) buckets: &'a mut BucketCounts,
}

/// Where the matching of a run of pairs stopped.
struct RunEnd {
    next_pair: usize,
    is_round_over: bool,
}

impl<const POSITIONS: bool> Kernel for MatchSparse<'_, POSITIONS> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(mut self, lanes: L) -> usize {
        let mut next = 0;
        loop {
            if self.mostly_tiny {
                next = self.match_tiny_pairs(lanes, next);
            }
            let Some(&local_index) = self.pairs.resident.get(next) else { return next };
            let resident = self.resident_vectors.span(local_index);
            let end = match resident.len as usize {
                len if len > L::WINDOW_LENGTH => self.match_run_of_long(lanes, next, resident),
                len if len <= L::WIDTH => self.match_run_in_registers::<L, 1>(lanes, next, resident),
                len if len <= 2 * L::WIDTH => self.match_run_in_registers::<L, 2>(lanes, next, resident),
                _ => self.match_run_in_registers::<L, 4>(lanes, next, resident),
            };
            next = end.next_pair;
            if end.is_round_over {
                return next;
            }
        }
    }
}

impl<const POSITIONS: bool> MatchSparse<'_, POSITIONS> {
    /// Counts the matches of tiny pairs from `first` on, with no regard to runs. It stops at a pair that is longer or
    /// whose positions must be listed, and returns that pair's number.
    #[inline(always)]
    fn match_tiny_pairs<L: Lanes>(&mut self, lanes: L, first: usize) -> usize {
        // A copy stays in registers while the counts are written.
        let resident_vectors = *self.resident_vectors;
        let mut next = first;
        let pairs = self.pairs.resident[first..].iter().zip(&self.pairs.streamed[first..]);
        for ((&local_index, streamed), count) in pairs.zip(&mut self.counts[first..]) {
            let resident = resident_vectors.span(local_index);
            if resident.len.max(streamed.len) > TINY_LENGTH {
                break;
            }
            *count = lanes.count_tiny(resident.of(self.indices.resident), streamed.of(self.indices.streamed)) as u32;
            if POSITIONS && *count > 0 {
                break;
            }
            next += 1;
        }
        self.buckets.add(Bucket::Registers, next - first);
        next
    }

    /// Matches a run whose resident vector fits in `REGISTERS` registers.
    #[inline(always)]
    fn match_run_in_registers<L: Lanes, const REGISTERS: usize>(
        &mut self,
        lanes: L,
        first: usize,
        resident: Span,
    ) -> RunEnd {
        let window = lanes.window::<REGISTERS>(resident.of(self.indices.resident));
        let end = self.for_each_in_run(
            lanes,
            first,
            resident,
            REGISTERS * L::WIDTH / LINE,
            #[inline(always)]
            |pair, _, _| pair.search_window(&window),
        );
        self.buckets.add(Bucket::Registers, end.next_pair - first);
        end
    }

    /// Matches a run whose resident vector is too long for registers. Each pair chooses its own bucket.
    #[inline(always)]
    fn match_run_of_long<L: Lanes>(&mut self, lanes: L, first: usize, resident: Span) -> RunEnd {
        let packed = if POSITIONS { None } else { self.packed };
        let all_indices = self.indices.resident;
        let width = self.resident_vectors.width;
        let resident_indices = resident.of(all_indices);
        self.for_each_in_run(
            lanes,
            first,
            resident,
            usize::MAX,
            #[inline(always)]
            |pair, bitmap, buckets| {
                let lookups = pair.keys.len() as u32;
                if lookups == 0 {
                    return;
                }
                if bitmap.load_if_it_pays::<POSITIONS>(all_indices, width, resident, lookups) {
                    if let Some(packed) = packed
                        && let Some(words) = packed.words_of(pair.streamed)
                    {
                        buckets.add(Bucket::PackedWords, 1);
                        pair.count = count_common(words, bitmap.bits(), resident_indices[0]);
                    } else {
                        buckets.add(Bucket::ResidentBitmap, 1);
                        pair.probe_bitmap(bitmap, resident_indices);
                    }
                } else if resident.len / GALLOP_RATIO > lookups {
                    buckets.add(Bucket::Gallop, 1);
                    pair.gallop(resident_indices);
                } else {
                    buckets.add(Bucket::BlockMerge, 1);
                    pair.block_merge(resident_indices);
                }
            },
        )
    }

    /// Calls `intersect` for each pair from `first` on that shares its resident vector, and records the result.
    ///
    /// Streamed vectors are seldom much longer than the resident one, so `resident_lines`, the cache lines that it may
    /// fill, says how much of them to prefetch. It is a constant in each caller, and the tests on it compile to
    /// nothing.
    #[inline(always)]
    fn for_each_in_run<L: Lanes>(
        &mut self,
        lanes: L,
        first: usize,
        resident: Span,
        resident_lines: usize,
        mut intersect: impl FnMut(&mut Intersection<'_, L, POSITIONS>, &mut ResidentBitmap, &mut BucketCounts),
    ) -> RunEnd {
        let local_indices = self.pairs.resident;
        let len = local_indices.len();
        // Slices of visibly equal length need no bounds checks in the loop.
        let spans = &self.pairs.streamed[..len];
        let counts = &mut self.counts[..len];
        let indices = self.indices.streamed;
        let limit = self.limit;
        let run_index = local_indices[first];
        for k in first..len {
            if local_indices[k] != run_index {
                return RunEnd { next_pair: k, is_round_over: false };
            }
            if !POSITIONS
                && resident_lines > SHORT_LINES
                && let Some(packed) = self.packed
                && let Some(&later) = spans.get(k + PACKED_AHEAD)
            {
                // The packed words will stand in for the middle of a long vector.
                packed.prefetch(later);
                prefetch_streamed(indices, &spans[k..], SHORT_LINES);
            } else {
                prefetch_streamed(indices, &spans[k..], resident_lines);
            }

            let streamed = spans[k];
            let bases = if POSITIONS { self.matches.begin_pair(resident, streamed) } else { Sides::default() };
            let keys = streamed.of(indices);
            let mut pair = Intersection { lanes, streamed, keys, matches: &mut *self.matches, bases, count: 0, limit };
            intersect(&mut pair, self.bitmap, self.buckets);
            let count = pair.count;
            if !POSITIONS {
                counts[k] = count as u32;
            } else if self.matches.end_pair(k, count) {
                return RunEnd { next_pair: k + 1, is_round_over: true };
            }
        }
        RunEnd { next_pair: len, is_round_over: false }
    }
}

/// Prefetches the streamed vectors of the `coming` pairs, which are expected to fill up to `lines` cache lines. They
/// lie anywhere in the operand, so the processor cannot predict them.
#[inline(always)]
fn prefetch_streamed(indices: &[u32], coming: &[Span], lines: usize) {
    if let Some(&Span { start, len }) = coming.get(ENDS_AHEAD) {
        prefetch(indices, start);
        prefetch(indices, (start + len as usize).wrapping_sub(1));
        if lines > 1 {
            prefetch(indices, start + LINE.min(len as usize));
        }
    }
    if lines > SHORT_LINES
        && let Some(&Span { start, len }) = coming.get(MIDDLE_AHEAD)
    {
        for line in 2..MAX_LINES.min(len as usize / LINE) {
            prefetch(indices, start + line * LINE);
        }
    }
}
