//! Deals the mask's entries to threads, and decides which vector of each is resident.
//!
//! The first pass goes through the mask in order, with the vector of `a` resident. It skips an entry `(v, i)` whose
//! vector of `b` is much the longer. If the product is symmetric, the transposed entry `(i, v)` gives that entry its
//! value (`mirror.rs`). Otherwise a second pass computes it with `b` resident (`deferred.rs`). So the streamed vector
//! is never much longer than the resident one.

mod deferred;
mod method;
mod mirror;
mod passes;

pub(super) use method::with_bitmaps_compressed;
pub(super) use mirror::{Mirror, MirrorCache};

use self::deferred::{group_by_index, is_much_longer};
use self::method::{ScatteredLoops, marks_pay, scattered_loops};
use self::passes::{PassThread, PieceOutcome};
use super::worker::{BatchResult, Roles, Worker};
use crate::cpu::matching::{BucketCounts, Packed, Sides, Vectors};
use crate::cpu::values::Places;
use crate::host;
use crate::host::simd::Cpu;
use crate::kernel::{Dot3, Product};
use crate::storage::PatternView;
use crate::{Result, burble};

/// The indices that one piece of work looks at, going by the mean lengths of the vectors.
const PIECE_WORK: usize = 1 << 17;
/// What an entry costs apart from its indices, in the same unit.
const ENTRY_WORK: usize = 8;
/// The fewest entries in a piece.
const MIN_PIECE: usize = 16;
/// How many of the mask's entries are sampled to decide whether packing pays.
const PACKING_SAMPLES: usize = 256;

/// Takes the results of a batch and their positions in the mask, and may return a partial reduction of them.
///
/// An entry that is left to the second pass is also passed in the first, as having no match. When mirroring, each batch
/// is passed twice, with its own positions and with those of the transposed entries, and the return value is dropped.
pub(super) type Consumer<'a, Partial> = dyn Fn(Places<'_>, BatchResult<'_>) -> Option<Partial> + Sync + 'a;

/// What running a [`Schedule`] gave.
pub(super) struct Outcome<Partial> {
    /// What the consumer returned, in an order that depends only on the operands.
    pub(super) partials: Vec<Partial>,
    /// False if a mirror was used and the mask turned out not to be symmetric, so that some entries were missed.
    pub(super) is_complete: bool,
}

pub(super) struct Schedule<'a> {
    job: &'a Dot3,
    mask: PatternView<'a>,
    a: Vectors<'a>,
    b: Vectors<'a>,
    packed_b: Option<Packed>,
    scattered: Option<ScatteredLoops>,
    mirror: Mirror<'a>,
}

impl<'a> Schedule<'a> {
    /// With a `mirror`, the product must be symmetric, and its mask is taken to be so too.
    pub(super) fn new(job: &'a Dot3, mirror: Mirror<'a>) -> Result<Self> {
        let dots = &job.dots;
        let mut schedule = Self {
            job,
            mask: dots.mask.host()?,
            a: Vectors::new(&dots.a)?,
            b: Vectors::new(&dots.b)?,
            packed_b: None,
            scattered: None,
            mirror,
        };
        schedule.packed_b = schedule.pack_b_if_it_pays()?;
        schedule.scattered = scattered_loops(job, schedule.mask, &schedule.a, &schedule.b);
        Ok(schedule)
    }

    /// True if a symmetric product should be mirrored: a sample of the mask is symmetric, and a dot product costs more
    /// than finding the transposed entry in the mask.
    pub(super) fn mirror_pays(job: &Dot3) -> Result<bool> {
        let operand = Vectors::new(&job.dots.a)?;
        let mask = job.dots.mask.host()?;
        let is_cheap = job.constant_term().is_some() || scattered_loops(job, mask, &operand, &operand).is_some();
        Ok(operand.pattern.is_some_and(|pattern| mirror::pays(pattern, mask, is_cheap)))
    }

    fn pack_b_if_it_pays(&self) -> Result<Option<Packed>> {
        let (Some(_), Some(b_pattern)) = (self.a.pattern, self.b.pattern) else { return Ok(None) };
        // Packed words give counts, not positions. An iso result needs only a pair's first match.
        if self.job.constant_term().is_none() || self.job.iso_result().is_some() {
            return Ok(None);
        }
        let streamed = self.mask.sample(PACKING_SAMPLES).map(|(vector, index)| {
            let a = self.a.span(vector);
            let b = self.b.span(index);
            let is_streamed = if self.mirror.is_on() { a.len >= b.len } else { !is_much_longer(b.len, a.len) };
            if is_streamed { b.of(b_pattern.indices) } else { &[] }
        });
        Packed::if_it_pays(b_pattern, streamed, self.mask.indices.len())
    }

    /// Computes the mask's entries, and hands each batch's results to `consume`.
    pub(super) fn run<Partial: Send>(&self, cpu: Cpu, consume: &Consumer<'_, Partial>) -> Result<Outcome<Partial>> {
        let nnz = self.mask.indices.len();
        let piece_len = (PIECE_WORK / (ENTRY_WORK + self.job.dots.mean_lengths())).max(MIN_PIECE);
        let new_thread = |roles| Ok(PassThread::new(cpu, self, Worker::new(cpu, self.job, roles)?, consume));

        let roles = self.a_resident(cpu)?;
        let mut pieces = burble::timed("dot products, vectors of A resident", nnz, "entries", || {
            host::try_map_each_with(host::chunk_ranges(nnz, piece_len), || new_thread(roles), PassThread::first_pass)
        })?;

        let deferred = group_by_index(pieces.iter_mut().map(|piece| std::mem::take(&mut piece.deferred)).collect())?;
        if !deferred.is_empty() {
            let roles = self.b_resident()?;
            pieces.extend(burble::timed("dot products, vectors of B resident", deferred.len(), "entries", || {
                host::try_map_each_with(deferred.chunks(piece_len), || new_thread(roles), PassThread::second_pass)
            })?);
        }
        Ok(Outcome::of(pieces))
    }

    fn a_resident(&self, cpu: Cpu) -> Result<Roles<'_>> {
        let dots = &self.job.dots;
        Ok(Roles {
            vectors: Sides { resident: self.a, streamed: self.b },
            values: Sides { resident: dots.a.core.values.host()?, streamed: dots.b.core.values.host()? },
            packed: self.packed_b.as_ref(),
            scattered_loop: self.scattered.map(|loops| loops.a_resident),
            is_marked: self.packed_b.is_none() && marks_pay(cpu, self.job, self.mask, &self.a, &self.b),
            flipxy: self.job.flipxy,
        })
    }

    fn b_resident(&self) -> Result<Roles<'_>> {
        let dots = &self.job.dots;
        Ok(Roles {
            vectors: Sides { resident: self.b, streamed: self.a },
            values: Sides { resident: dots.b.core.values.host()?, streamed: dots.a.core.values.host()? },
            // The packed form of `b` serves for `a` if they are one matrix.
            packed: if dots.a.core.is(&dots.b.core) { self.packed_b.as_ref() } else { None },
            flipxy: !self.job.flipxy,
            scattered_loop: self.scattered.map(|loops| loops.b_resident),
            is_marked: false,
        })
    }
}

impl<Partial> Outcome<Partial> {
    /// Joins what the pieces gave, and reports their buckets.
    fn of(pieces: Vec<PieceOutcome<Partial>>) -> Self {
        let mut partials = Vec::new();
        let mut buckets = BucketCounts::default();
        let mut left_to_mirror = 0;
        let mut images_written = 0;
        for piece in pieces {
            partials.extend(piece.partials);
            buckets.add_all(&piece.buckets);
            left_to_mirror += piece.left_to_mirror;
            images_written += piece.images_written;
        }
        buckets.report();
        Self { partials, is_complete: images_written == left_to_mirror }
    }
}
