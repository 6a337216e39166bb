//! Finds the indices that pairs of vectors have in common. Nothing here depends on the semiring or its type, so it is
//! compiled once for each instruction set.
//!
//! Of each pair, one vector is *resident*: it stays in registers or in a bitmap while several pairs use it. The other is
//! *streamed* past it, and its indices are the *keys*.
//!
//! Every loop has two forms. With `POSITIONS` it lists where the matches are, and without it only counts them.
//!
//! A *bucket* is one method of matching. `sparse.rs` chooses one for each pair of sparse vectors, and `intersect.rs`
//! and `probe.rs` have their loops. `dense.rs` takes the pairs in which a vector is bitmap or full.

mod bitmap;
mod buckets;
mod dense;
mod intersect;
mod matches;
mod packed;
mod payback;
mod probe;
mod sparse;
mod vectors;

pub(super) use buckets::{Bucket, BucketCounts};
pub(super) use intersect::list_matches;
pub(super) use matches::Matches;
pub(super) use packed::Packed;
pub(super) use payback::Payback;
pub(super) use vectors::{Pairs, Sides, Vectors};

use self::bitmap::ResidentBitmap;
use self::sparse::MatchSparse;
use self::vectors::Format;
use crate::host::simd::Cpu;

/// If the mean lengths of the two operands' vectors add up to less than this, most have at most four indices.
const TINY_MEAN_LENGTHS: usize = 8;

/// Allocating the bitmap costs a step for each of its cache lines.
const INDICES_PER_SETUP_STEP: usize = 512;

/// One thread's state for matching.
pub(super) struct Matcher<'a> {
    cpu: Cpu,
    vectors: Sides<Vectors<'a>>,
    packed: Option<&'a Packed>,
    mostly_tiny: bool,
    bitmap: ResidentBitmap<'a>,
    payback: Payback,
    counts: Vec<u32>,
    /// What the last call of [`Self::list`] found.
    pub(super) matches: Matches,
    pub(super) buckets: BucketCounts,
}

impl<'a> Matcher<'a> {
    /// `packed` is the packed form of the streamed operand, if it has one.
    pub(super) fn new(cpu: Cpu, vectors: Sides<Vectors<'a>>, packed: Option<&'a Packed>, mean_lengths: usize) -> Self {
        Self {
            cpu,
            vectors,
            packed,
            mostly_tiny: mean_lengths < TINY_MEAN_LENGTHS,
            bitmap: ResidentBitmap::new(vectors.resident.indices(), vectors.resident.width),
            payback: Payback::after(vectors.resident.width / INDICES_PER_SETUP_STEP),
            counts: Vec::new(),
            matches: Matches::new(vectors.resident.is_wide || vectors.streamed.is_wide),
            buckets: BucketCounts::default(),
        }
    }

    /// Each pair's count of matches. A pair may stop once it has `limit` of them.
    pub(super) fn count(&mut self, pairs: Pairs<'_>, limit: usize) -> &[u32] {
        self.run_round::<false>(pairs, limit);
        &self.counts[..pairs.len()]
    }

    /// Lists the matches of as many of the first pairs as make one round, and returns the number of those pairs. A pair
    /// may stop once it has `limit` matches.
    pub(super) fn list(&mut self, pairs: Pairs<'_>, limit: usize) -> usize {
        self.run_round::<true>(pairs, limit)
    }

    fn run_round<const POSITIONS: bool>(&mut self, pairs: Pairs<'_>, limit: usize) -> usize {
        if self.counts.len() < pairs.len() {
            self.counts.resize(pairs.len(), 0);
        }
        self.matches.clear();
        let bucket = match (self.vectors.resident.format, self.vectors.streamed.format) {
            (Format::Sparse(resident), Format::Sparse(streamed)) => {
                return self.cpu.run(MatchSparse::<POSITIONS> {
                    resident_vectors: &self.vectors.resident,
                    indices: Sides { resident, streamed },
                    packed: self.packed,
                    pairs,
                    mostly_tiny: self.mostly_tiny,
                    limit,
                    counts: &mut self.counts,
                    matches: &mut self.matches,
                    bitmap: &mut self.bitmap,
                    payback: &mut self.payback,
                    buckets: &mut self.buckets,
                });
            }
            (Format::Sparse(_), _) | (_, Format::Sparse(_)) => Bucket::SparseDense,
            _ => Bucket::DenseDense,
        };
        let matches = if POSITIONS { Some(&mut self.matches) } else { None };
        let taken = dense::match_dense(&self.vectors, pairs, limit, &mut self.counts, matches);
        self.buckets.add(bucket, taken);
        taken
    }
}
