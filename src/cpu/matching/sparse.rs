//! One round of matching for two sparse operands: the choice of a bucket for each pair, and the prefetching.
//!
//! Pairs come in runs that share their resident vector. That vector is loaded once for the run, into registers if it is
//! short and else perhaps into a bitmap. Everything here is `#[inline(always)]`, closures included, because only code
//! that is inlined into [`Kernel::run`] is compiled for the chosen instruction set.

use std::ops::Range;

use super::bitmap::ResidentBitmap;
use super::buckets::{Bucket, BucketCounts};
use super::intersect::{GALLOP_RATIO, Intersection};
use super::matches::Matches;
use super::packed::Packed;
use super::payback::Payback;
use super::probe::BitmapRun;
use super::vectors::{Pairs, Sides, Vectors};
use crate::host::Span;
use crate::host::simd::{Kernel, Lanes, prefetch};

/// The longest vector that [`Lanes::count_tiny`] takes.
const TINY_LENGTH: u32 = 4;
/// Indices in a cache line.
const LINE: usize = 16;
/// How many pairs ahead a streamed vector is prefetched: its two ends, and its middle.
const ENDS_AHEAD: usize = 12;
const MIDDLE_AHEAD: usize = 2;
/// Only the ends are prefetched unless vectors are expected to fill more cache lines than this.
pub(super) const SHORT_LINES: usize = 4;
/// The most lines of one vector that are prefetched. The processor follows on from there.
const MAX_LINES: usize = 24;

/// The kernel that matches one round of pairs. It fills `matches` if `POSITIONS` is true and `counts` otherwise, and
/// returns how many pairs it took.
pub(super) struct MatchSparse<'a, 'operand, const POSITIONS: bool> {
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
    pub(super) bitmap: &'a mut ResidentBitmap<'operand>,
    pub(super) payback: &'a mut Payback,
    pub(super) buckets: &'a mut BucketCounts,
}

/// Where the matching of a run of pairs stopped.
pub(super) struct RunEnd {
    pub(super) next_pair: usize,
    pub(super) is_round_over: bool,
}

impl<const POSITIONS: bool> Kernel for MatchSparse<'_, '_, POSITIONS> {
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
                0 => self.for_each_in_run(lanes, next..self.pairs.len(), resident, 0, |_| ()),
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

impl<const POSITIONS: bool> MatchSparse<'_, '_, POSITIONS> {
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
            first..self.pairs.len(),
            resident,
            REGISTERS * L::WIDTH / LINE,
            #[inline(always)]
            |pair| pair.search_window(&window),
        );
        self.buckets.add(Bucket::Registers, end.next_pair - first);
        end
    }

    /// Matches a run whose resident vector is too long for registers.
    #[inline(always)]
    fn match_run_of_long<L: Lanes>(&mut self, lanes: L, first: usize, resident: Span) -> RunEnd {
        let resident_indices = resident.of(self.indices.resident);
        if !self.bitmap.holds(resident) {
            if !self.payback.pays(resident, &self.pairs.streamed[first..=first]) {
                return self.search_pair(lanes, first, resident);
            }
            self.bitmap.load(resident);
        }
        let run = BitmapRun {
            pairs: self.pairs,
            first,
            resident,
            lowest: resident_indices[0],
            highest: resident_indices[resident_indices.len() - 1],
            indices: self.indices.streamed,
            limit: self.limit,
        };
        if POSITIONS {
            run.list(lanes, self.bitmap, self.matches, self.buckets)
        } else {
            run.count(lanes, self.bitmap, self.packed, self.counts, self.buckets)
        }
    }

    /// Matches one pair whose long resident vector has not yet paid for a bitmap.
    #[inline(always)]
    fn search_pair<L: Lanes>(&mut self, lanes: L, k: usize, resident: Span) -> RunEnd {
        let resident_indices = resident.of(self.indices.resident);
        let keys = self.pairs.streamed[k].len;
        let bucket = if resident.len / GALLOP_RATIO > keys { Bucket::Gallop } else { Bucket::BlockMerge };
        self.buckets.add(bucket, usize::from(keys > 0));
        self.for_each_in_run(
            lanes,
            k..k + 1,
            resident,
            usize::MAX,
            #[inline(always)]
            |pair| match bucket {
                Bucket::Gallop => pair.gallop(resident_indices),
                _ => pair.block_merge(resident_indices),
            },
        )
    }

    /// Calls `intersect` for the first of `pairs` and for those after it that share its resident vector, and records
    /// their matches.
    ///
    /// Streamed vectors are seldom much longer than the resident one, so `resident_lines`, the cache lines that it may
    /// fill, says how much of them to prefetch. It is a constant in each caller, and the tests on it compile to
    /// nothing.
    #[inline(always)]
    fn for_each_in_run<L: Lanes>(
        &mut self,
        lanes: L,
        pairs: Range<usize>,
        resident: Span,
        resident_lines: usize,
        mut intersect: impl FnMut(&mut Intersection<'_, L, POSITIONS>),
    ) -> RunEnd {
        let local_indices = self.pairs.resident;
        let len = local_indices.len();
        // Slices of visibly equal length need no bounds checks in the loop.
        let spans = &self.pairs.streamed[..len];
        let counts = &mut self.counts[..len];
        let indices = self.indices.streamed;
        let limit = self.limit;
        let run_index = local_indices[pairs.start];
        let end = pairs.end.min(len);
        for k in pairs.start..end {
            if local_indices[k] != run_index {
                return RunEnd { next_pair: k, is_round_over: false };
            }
            prefetch_streamed(indices, &spans[k..], resident_lines);

            let streamed = spans[k];
            let bases = if POSITIONS { self.matches.begin_pair(resident, streamed) } else { Sides::default() };
            let keys = streamed.of(indices);
            let mut pair = Intersection { lanes, keys, matches: &mut *self.matches, bases, count: 0, limit };
            intersect(&mut pair);
            let count = pair.count;
            if !POSITIONS {
                counts[k] = count as u32;
            } else if self.matches.end_pair(k, count) {
                return RunEnd { next_pair: k + 1, is_round_over: true };
            }
        }
        RunEnd { next_pair: end, is_round_over: false }
    }
}

/// Prefetches the streamed vectors of the `coming` pairs, which are expected to fill up to `lines` cache lines. They
/// lie anywhere in the operand, so the processor cannot predict them.
#[inline(always)]
pub(super) fn prefetch_streamed(indices: &[u32], coming: &[Span], lines: usize) {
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
