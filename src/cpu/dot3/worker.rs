//! One thread's part in a product: from a batch of pairs of vectors to their dot products.

use super::marked::Marked;
use super::scattered::Scattered;
use crate::Result;
use crate::algebra::{DynSemiring, Scalar, ScatteredLoop, Terminal};
use crate::cpu::matching::{Bucket, BucketCounts, Matcher, Packed, Pairs, Sides, Vectors};
use crate::cpu::values::{Reader, terms};
use crate::host::Scratch;
use crate::host::simd::Cpu;
use crate::kernel::{Dot3, Product};
use crate::storage::HostValues;

/// If the monoid is likely to reach its terminal value, a dot product first gets a *trial*: only this many of its
/// matches are found and added up.
const TRIAL_MATCHES: usize = 16;

/// The results of a batch of pairs.
#[derive(Clone, Copy)]
pub(super) enum BatchResult<'a> {
    /// If all terms are equal: each pair's count of matches. Where one term is as good as many, the count may stop at
    /// any number above zero.
    Counts(&'a [u32]),
    /// If the terms differ: the numbers of the pairs that have a match, and the sum of each.
    Sums { pairs: &'a [u32], sums: &'a [u8] },
}

/// The job's operands in the roles that one pass gives them.
#[derive(Clone, Copy)]
pub(super) struct Roles<'a> {
    pub(super) vectors: Sides<Vectors<'a>>,
    pub(super) values: Sides<HostValues<'a>>,
    /// The streamed operand's vectors in packed form, if it has one.
    pub(super) packed: Option<&'a Packed>,
    /// True if the resident operand is the multiplier's `y`.
    pub(super) flipxy: bool,
    /// The semiring's loop, if the resident vectors are scattered.
    pub(super) scattered_loop: Option<ScatteredLoop>,
    /// True if matches are counted in a table of marks.
    pub(super) is_marked: bool,
}

/// When the matching of a pair may stop.
#[derive(Clone, Copy, PartialEq)]
enum EarlyExit {
    Never,
    /// One term settles the sum.
    AfterOne,
    /// It stops after [`TRIAL_MATCHES`], and is done again in full if the sum is not terminal by then.
    AfterTrial,
}

impl EarlyExit {
    fn of(job: &Dot3) -> Self {
        let add = &job.semiring.add;
        match (job.constant_term(), add.terminal) {
            (Some(term), _) if add.absorbs(term) => Self::AfterOne,
            (None, Terminal::Always) => Self::AfterOne,
            // Sums often reach zero or one. A minimum or a maximum seldom reaches the end of its type.
            (None, Terminal::At(end)) if end == Scalar::zero(end.ty) || end == Scalar::TRUE.cast(end.ty) => {
                Self::AfterTrial
            }
            _ => Self::Never,
        }
    }

    fn match_limit(self) -> usize {
        match self {
            Self::Never => usize::MAX,
            Self::AfterOne => 1,
            Self::AfterTrial => TRIAL_MATCHES,
        }
    }
}

/// True if a dot product of the job may be settled before its last match.
pub(super) fn can_exit_early(job: &Dot3) -> bool {
    EarlyExit::of(job) != EarlyExit::Never
}

pub(super) struct Worker<'a> {
    scattered: Option<Scattered<'a>>,
    marked: Option<Marked<'a>>,
    matcher: Matcher<'a>,
    semiring: &'a DynSemiring,
    counts_only: bool,
    early_exit: EarlyExit,
    values: Sides<Reader<'a>>,
    flipxy: bool,
    terms: Scratch,
    /// The pairs of the batch that have a match, and the sum of each.
    live_pairs: Vec<u32>,
    sums: Scratch,
}

impl<'a> Worker<'a> {
    pub(super) fn new(cpu: Cpu, job: &'a Dot3, roles: Roles<'a>) -> Result<Self> {
        let scattered = roles.scattered_loop.map(|run| Scattered::new(cpu, &job.semiring.add, run, roles));
        Ok(Self {
            scattered: scattered.transpose()?,
            marked: roles.is_marked.then(|| Marked::new(roles.vectors)).transpose()?,
            matcher: Matcher::new(cpu, roles.vectors, roles.packed, job.dots.mean_lengths()),
            semiring: &job.semiring,
            counts_only: job.constant_term().is_some(),
            early_exit: EarlyExit::of(job),
            values: Sides {
                resident: Reader::new(roles.values.resident),
                streamed: Reader::new(roles.values.streamed),
            },
            flipxy: roles.flipxy,
            terms: Scratch::default(),
            live_pairs: Vec::new(),
            sums: Scratch::default(),
        })
    }

    /// How many pairs each bucket has taken since the last call.
    pub(super) fn take_buckets(&mut self) -> BucketCounts {
        std::mem::take(&mut self.matcher.buckets)
    }

    pub(super) fn compute(&mut self, pairs: Pairs<'_>) -> BatchResult<'_> {
        if self.counts_only {
            return BatchResult::Counts(self.count_matches(pairs));
        }
        if self.scattered.is_none() {
            return self.sum_matches(pairs);
        }
        self.matcher.buckets.add(Bucket::Scattered, pairs.len());
        self.scattered.as_mut().expect("the job scatters").compute(pairs)
    }

    fn count_matches(&mut self, pairs: Pairs<'_>) -> &[u32] {
        let Some(marked) = &mut self.marked else { return self.matcher.count(pairs, self.early_exit.match_limit()) };
        self.matcher.buckets.add(Bucket::Marked, pairs.len());
        marked.count(pairs)
    }

    fn sum_matches(&mut self, pairs: Pairs<'_>) -> BatchResult<'_> {
        // Growing these lists a step at a time would be a tenth of a tiny product's time.
        self.live_pairs.clear();
        self.live_pairs.reserve(pairs.len());
        self.matcher.matches.reserve_pairs(pairs.len());

        let cut_short = self.sum_in_rounds(pairs);
        for live in cut_short {
            self.finish_trial(pairs, live);
        }
        let bytes = self.live_pairs.len() * self.semiring.ty().size();
        BatchResult::Sums { pairs: &self.live_pairs, sums: self.sums.take(bytes) }
    }

    /// Fills `live_pairs` and `sums`. It returns the positions in them of the pairs whose trial was cut short.
    fn sum_in_rounds(&mut self, pairs: Pairs<'_>) -> Vec<usize> {
        let mut cut_short = Vec::new();
        let mut first = 0;
        while first < pairs.len() {
            let first_live = self.live_pairs.len();
            let taken = self.matcher.list(pairs.slice(first..pairs.len()), self.early_exit.match_limit());
            let matches = &self.matcher.matches;
            self.live_pairs.extend(matches.pairs.iter().map(|pair| pair + first as u32));
            if self.early_exit == EarlyExit::AfterTrial {
                for (k, &count) in matches.counts.iter().enumerate() {
                    if count as usize >= TRIAL_MATCHES {
                        cut_short.push(first_live + k);
                    }
                }
            }
            self.sum_round(first_live);
            first += taken;
        }
        cut_short
    }

    /// Computes the sum of `live_pairs[live]` again from all of its matches, unless its trial reached the terminal
    /// value.
    fn finish_trial(&mut self, pairs: Pairs<'_>, live: usize) {
        let ty = self.semiring.ty();
        let sums = self.sums.take((live + 1) * ty.size());
        let trial_sum = Scalar::from_bytes(ty, &sums[live * ty.size()..]);
        if !self.semiring.add.is_terminal(trial_sum) {
            let pair = self.live_pairs[live] as usize;
            self.matcher.list(pairs.slice(pair..pair + 1), usize::MAX);
            self.sum_round(live);
        }
    }

    /// Gathers the values at the last round's matches, multiplies them in one loop, and reduces each pair's run of
    /// terms into the sums from `first_live` on.
    fn sum_round(&mut self, first_live: usize) {
        let matches = &self.matcher.matches;
        let resident = self.values.resident.gather(matches.resident_positions());
        let streamed = self.values.streamed.gather(matches.streamed_positions());
        let terms = terms(self.semiring, resident, streamed, self.flipxy, &mut self.terms);
        let size = self.semiring.ty().size();
        let sums = &mut self.sums.take(self.live_pairs.len() * size)[first_live * size..];
        self.semiring.add.reduce_runs(terms, &matches.counts, sums);
    }
}
