//! Decides from a sample of the pairs whether a product scatters its resident vectors, or lists its matches.
//!
//! A table costs a cache line for each key that is looked up, and reads every streamed value. A list costs a bit for
//! each key, and much more for each match. So the table wins where enough of the keys match.

use super::deferred::is_much_longer;
use crate::algebra::ScatteredLoop;
use crate::cpu::dot3::scattered::positions_of;
use crate::cpu::dot3::worker::can_exit_early;
use crate::cpu::matching::{Sides, Vectors};
use crate::host::Span;
use crate::kernel::{Dot3, Product};
use crate::storage::PatternView;

const SAMPLED_PAIRS: usize = 128;
const SAMPLED_KEYS_PER_PAIR: usize = 16;
/// With fewer keys than this in the mean pair, its vectors are better matched in registers.
const MIN_MEAN_KEYS: f64 = 6.0;
/// Each thread has a table, so one must be small beside the operands' entries, and beside the keys of the product.
const MIN_ENTRIES_PER_PLACE: usize = 8;
const MIN_KEYS_PER_PLACE: f64 = 8.0;
/// A table of up to this many bytes stays in the cache, and pays if this share of the keys match.
const CACHED_TABLE_BYTES: usize = 2 << 20;
const MIN_MATCHED_SHARE: f64 = 0.03;
/// A larger table pays only if the keys keep to a part of it, which many matches are a sign of.
const MIN_MATCHED_SHARE_IF_LARGE: f64 = 0.08;

/// The semiring's loops for a job that scatters: with `a` resident, and with `b`.
#[derive(Clone, Copy)]
pub(super) struct ScatteredLoops {
    pub(super) a_resident: ScatteredLoop,
    pub(super) b_resident: ScatteredLoop,
}

/// The loops, if the job can scatter and that pays. The answer depends only on the operands.
pub(super) fn scattered_loops(
    job: &Dot3,
    mask: PatternView<'_>,
    a: &Vectors<'_>,
    b: &Vectors<'_>,
) -> Option<ScatteredLoops> {
    let loop_for = |flipxy| job.semiring.row_loops(flipxy)?.scattered_dots;
    let loops = ScatteredLoops { a_resident: loop_for(job.flipxy)?, b_resident: loop_for(!job.flipxy)? };
    let entries = a.pattern?.indices.len() + b.pattern?.indices.len();
    // The loop multiplies at every key, which would be slow for a function such as `pow`.
    let is_suitable =
        job.constant_term().is_none() && !can_exit_early(job) && !job.semiring.multiply.works_in_batches();
    if !is_suitable || entries < MIN_ENTRIES_PER_PLACE * a.width {
        return None;
    }

    let mut sample = Sample::default();
    for (vector, index) in mask.sample(SAMPLED_PAIRS) {
        let of_a = Vector { span: a.span(vector), indices: a.indices() };
        let of_b = Vector { span: b.span(index), indices: b.indices() };
        if is_much_longer(of_b.span.len, of_a.span.len) {
            sample.add(Sides { resident: of_b, streamed: of_a });
        } else {
            sample.add(Sides { resident: of_a, streamed: of_b });
        }
    }
    let mean_keys = sample.keys / sample.pairs.max(1.0);
    let is_cached = a.width * job.semiring.ty().size() <= CACHED_TABLE_BYTES;
    let min_share = if is_cached { MIN_MATCHED_SHARE } else { MIN_MATCHED_SHARE_IF_LARGE };
    let pays = mean_keys >= MIN_MEAN_KEYS
        && mean_keys * mask.indices.len() as f64 >= MIN_KEYS_PER_PLACE * a.width as f64
        && sample.matches >= min_share * sample.keys;
    pays.then_some(loops)
}

#[derive(Clone, Copy)]
struct Vector<'a> {
    span: Span,
    /// All the indices of its operand.
    indices: &'a [u32],
}

/// The totals of some pairs.
#[derive(Default)]
struct Sample {
    pairs: f64,
    keys: f64,
    matches: f64,
}

impl Sample {
    /// Estimates a pair's matches from a few of its keys, evenly spaced.
    fn add(&mut self, Sides { resident, streamed }: Sides<Vector<'_>>) {
        let keys = streamed.span.of(streamed.indices);
        let step = keys.len().div_ceil(SAMPLED_KEYS_PER_PAIR).max(1);
        let tried: Vec<u32> = keys.iter().copied().step_by(step).collect();
        let found = positions_of(&tried, resident.indices, resident.span.positions()).count();
        self.pairs += 1.0;
        self.keys += keys.len() as f64;
        self.matches += (found * keys.len()) as f64 / tried.len().max(1) as f64;
    }
}
