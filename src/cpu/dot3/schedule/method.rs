//! Decides, from a sample of the mask's entries, between the two ways to compute dot products with values: scattering
//! each resident vector into a dense table, or listing the positions of the matches and gathering their values.
//!
//! A *key* is an index of a streamed vector. The table costs a cache line for each key that is looked up, and reads
//! every streamed value. The list costs one bit of a bitmap for each key, but much more for each match. So the table
//! wins where enough of the keys match.
//!
//! A product that only counts chooses between a table of marks (`marked.rs`) and the buckets of `cpu/matching/`.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::deferred::is_much_longer;
use crate::algebra::ScatteredLoop;
use crate::cpu::dot3::scattered::positions_of;
use crate::cpu::dot3::worker::can_exit_early;
use crate::cpu::matching::{Sides, Vectors};
use crate::host::Span;
use crate::host::simd::Cpu;
use crate::kernel::{Dot3, Dots, Kernels, Product};
use crate::storage::{Core, PatternView, Structure};
use crate::{Result, Simd};

const SAMPLED_PAIRS: usize = 128;
const SAMPLED_KEYS_PER_PAIR: usize = 16;
/// If the streamed vectors are shorter than this on average, it is quicker to match them in registers.
const MIN_MEAN_KEYS: f64 = 6.0;
/// Each thread has a table with a place for every index. So for each place, the operands must have this many entries,
/// and the whole product must look up this many keys.
const MIN_ENTRIES_PER_PLACE: usize = 8;
const MIN_KEYS_PER_PLACE: f64 = 8.0;
/// A table of up to this many bytes stays in the cache, and pays if this share of the keys match.
const CACHED_TABLE_BYTES: usize = 2 << 20;
const MIN_MATCHED_SHARE: f64 = 0.03;
/// The share of the keys that must match for a larger table. It pays only if the keys fall in a small part of it, and
/// many matches are a sign that they do.
const MIN_MATCHED_SHARE_IF_LARGE: f64 = 0.08;

/// The lengths of streamed vectors that are counted in a table of marks. Shorter ones are matched in registers.
const MARKED_LENGTHS: RangeInclusive<u32> = 9..=128;
/// The marks that one streamed vector reads must lie this close together, so that they stay in the cache.
const MAX_MARKED_RANGE: u32 = 1 << 20;
/// Every vector of `a` that the mask uses is marked, however few keys are streamed past it. So the product must look up
/// this many keys for each entry of `a`.
const MIN_KEYS_PER_MARK: f64 = 4.0;

/// A bitmap operand is converted to sparse if each operand has at least one entry in `MAX_PLACES_PER_ENTRY` positions,
/// and the mask uses each vector `MIN_USES` times on average.
const MAX_PLACES_PER_ENTRY: usize = 8;
const MIN_USES: usize = 16;

/// The semiring's loops for a job that scatters: with `a` resident, and with `b`.
#[derive(Clone, Copy)]
pub(super) struct ScatteredLoops {
    pub(super) a_resident: ScatteredLoop,
    pub(super) b_resident: ScatteredLoop,
}

/// The semiring's loops over a scattered table, or `None` if it has none or its terms do not suit them.
fn loops_of(job: &Dot3) -> Option<ScatteredLoops> {
    if job.constant_term().is_some() || can_exit_early(job) || !job.semiring.has_cheap_terms() {
        return None;
    }
    let loop_for = |flipxy| job.semiring.row_loops(flipxy)?.scattered_dots;
    Some(ScatteredLoops { a_resident: loop_for(job.flipxy)?, b_resident: loop_for(!job.flipxy)? })
}

/// Only sparse vectors are scattered. So a bitmap operand is compressed if both operands have long vectors, each of which
/// is used many times.
pub(in crate::cpu::dot3) fn with_bitmaps_compressed(cpu: Cpu, job: &Dot3) -> Result<Cow<'_, Dot3>> {
    let Dots { mask, a, b, .. } = &job.dots;
    let is_bitmap = |core: &Core| matches!(core.structure, Structure::Bitmap { .. });
    let is_suitable = |core: &Core| {
        let has_long_vectors = core.nnz() * MAX_PLACES_PER_ENTRY >= core.vectors * core.width;
        has_long_vectors && mask.nnz() >= MIN_USES * core.vectors && !matches!(core.structure, Structure::Full)
    };
    let pays = (is_bitmap(&a.core) || is_bitmap(&b.core)) && is_suitable(&a.core) && is_suitable(&b.core);
    if !pays || loops_of(job).is_none() {
        return Ok(Cow::Borrowed(job));
    }
    let kernels: &dyn Kernels = &cpu;
    let mut job = job.clone();
    job.dots.a.core = kernels.compressed(&a.core)?.into();
    job.dots.b.core = if b.core.is(&a.core) { job.dots.a.core.clone() } else { kernels.compressed(&b.core)?.into() };
    Ok(Cow::Owned(job))
}

/// The semiring's loops over a scattered table, if the job can use them and a sample says that they pay. The answer
/// depends only on the operands, because it changes the order in which floats are added.
pub(super) fn scattered_loops(
    job: &Dot3,
    mask: PatternView<'_>,
    a: &Vectors<'_>,
    b: &Vectors<'_>,
) -> Option<ScatteredLoops> {
    let loops = loops_of(job)?;
    if a.pattern?.indices.len() + b.pattern?.indices.len() < MIN_ENTRIES_PER_PLACE * a.width {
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

/// True if matches should be counted in a table of marks: most vectors of `b` in a sample have one length, and a narrow
/// range of indices. AVX-512 matches such vectors sooner in its registers.
pub(super) fn marks_pay(cpu: Cpu, job: &Dot3, mask: PatternView<'_>, a: &Vectors<'_>, b: &Vectors<'_>) -> bool {
    let only_counts = job.constant_term().is_some() && !can_exit_early(job);
    if !only_counts || cpu.simd() == Simd::Avx512 || a.pattern.is_none() || b.pattern.is_none() {
        return false;
    }
    let mut sample: Vec<Span> = mask.sample(SAMPLED_PAIRS).map(|(_, index)| b.span(index)).collect();
    sample.sort_unstable_by_key(|span| span.len);
    let Some(median) = sample.get(sample.len() / 2) else { return false };
    let lookups = f64::from(median.len) * mask.indices.len() as f64;
    let pays_for_table = lookups >= MIN_KEYS_PER_PLACE * a.width as f64;
    let pays_for_marking = lookups >= MIN_KEYS_PER_MARK * a.indices().len() as f64;
    if !(MARKED_LENGTHS.contains(&median.len) && pays_for_table && pays_for_marking) {
        return false;
    }
    let is_usual = |span: &&Span| {
        let keys = span.of(b.indices());
        span.len == median.len && keys[keys.len() - 1] - keys[0] <= MAX_MARKED_RANGE
    };
    2 * sample.iter().filter(is_usual).count() > sample.len()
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
        // Nothing is streamed past an empty vector.
        let keys = if resident.span.len == 0 { &[] } else { streamed.span.of(streamed.indices) };
        let step = keys.len().div_ceil(SAMPLED_KEYS_PER_PAIR).max(1);
        let tried: Vec<u32> = keys.iter().copied().step_by(step).collect();
        let found = positions_of(&tried, resident.indices, resident.span.positions()).count();
        self.pairs += 1.0;
        self.keys += keys.len() as f64;
        self.matches += (found * keys.len()) as f64 / tried.len().max(1) as f64;
    }
}
