//! Deals the mask's entries to threads, and decides which vector of each is held and which streams past it.
//!
//! The first pass goes through the mask in order and holds the near vector. Entries whose far vector is much the
//! longer are left to their mirror image, or else to a second pass that takes them in order of far vector and holds
//! that. So the work is about the sum of the shorter lengths.

use std::ops::Range;

use super::batch::{Pairs, Span, Usage, Vectors};
use super::fold::{Found, Worker};
use super::mirror::FindImages;
use super::packed::Packed;
use crate::cpu::values::Places;
use crate::host::simd::Cpu;
use crate::host::{self, GRAIN};
use crate::kernel::Dot3;
use crate::kernel::Product;
use crate::storage::PatternView;
use crate::{Result, burble};

/// Entries that go through the stages together.
const BATCH: usize = 512;
/// Indices that one piece of work looks at, by the mean lengths.
const PIECE_WORK: usize = 1 << 17;
/// A far vector is held if it is longer than twice the near one by this much, which pays for sorting its entry.
const DEFER_LENGTH: u32 = 256;
/// Indices that are streamed before their vectors are searched for images.
const PART_INDICES: usize = 1 << 14;
const PACKING_SAMPLES: usize = 256;
/// Entries that are put off are sorted in at most this many classes of far vector.
const MOST_CLASSES: usize = 256;

/// Takes a batch's results, and may return a fold of them. Among consecutive places, those that are
/// left to the second pass have no match. Under a mirror it gets each batch twice.
pub(super) type Deliver<'a, DynMonoid> = dyn Fn(Places<'_>, Found<'_>) -> Option<DynMonoid> + Sync + 'a;

/// An entry that waits for the second pass.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Deferred {
    index: u32,
    vector: u32,
    position: u64,
}

/// What one piece of a pass leaves behind, besides its folds.
#[derive(Default)]
struct Remains {
    deferred: Vec<Deferred>,
    /// Images that were found, less entries that were left to be one.
    surplus: isize,
    usage: Usage,
}

/// A thread's lists for one batch.
#[derive(Default)]
struct Lists {
    /// The mask's vector for each entry of the piece.
    vectors: Vec<u32>,
    held: Vec<u32>,
    streamed: Vec<Span>,
    positions: Vec<usize>,
    images: Vec<usize>,
}

pub(super) struct Schedule<'a> {
    mask: PatternView<'a>,
    near: Vectors<'a>,
    far: Vectors<'a>,
    /// The far vectors in words, and whether the near ones are the same.
    packed: Option<(Packed, bool)>,
    piece: usize,
    mirrors: bool,
    images: Option<&'a [usize]>,
    /// No far vector up to this length is put off.
    defer_length: u32,
}

impl<'a> Schedule<'a> {
    /// With `mirrors`, the product must be symmetric, and its mask is taken to be. Its entries' `images` may be known.
    pub(super) fn new(job: &'a Dot3, mirrors: bool, images: Option<&'a [usize]>) -> Result<Self> {
        let dots = &job.dots;
        let (mask, near, far) = (dots.mask.host()?, Vectors::new(&dots.a)?, Vectors::new(&dots.b)?);
        let (mut packed, mut defer_length) = (None, u32::MAX);
        if let (Some(_), Some(pattern)) = (near.pattern, far.pattern) {
            defer_length = DEFER_LENGTH;
            if job.constant_term().is_some() && job.iso_result().is_none() {
                let is_streamed =
                    |near: Span, far: Span| !is_much_longer(far.len, near.len) && (!mirrors || near.len >= far.len);
                let sample = mask.sample(PACKING_SAMPLES).map(|(vector, index)| (near.span(vector), far.span(index)));
                let streamed =
                    sample.map(|(near, far)| if is_streamed(near, far) { far.of(pattern.indices) } else { &[] });
                packed = Packed::if_worthwhile(pattern, streamed, mask.indices.len())?
                    .map(|packed| (packed, dots.a.core.is(&dots.b.core)));
            }
        }
        let piece = (PIECE_WORK / (8 + dots.mean_lengths())).max(16);
        Ok(Self { mask, near, far, packed, piece, mirrors, images, defer_length })
    }

    /// Returns what the batches' deliveries did, in an order that depends only on the operands; or `None` if the mask
    /// was taken to be symmetric and is not, so that some entries were never delivered.
    pub(super) fn run<DynMonoid: Send>(
        &self,
        cpu: Cpu,
        job: &'a Dot3,
        deliver: &Deliver<'_, DynMonoid>,
    ) -> Result<Option<Vec<DynMonoid>>> {
        let (entries, mut near, mut far) = (self.mask.indices.len(), self.near, self.far);
        if let Some((packed, shared)) = &self.packed {
            (near.packed, far.packed) = (shared.then_some(packed), Some(packed));
        }
        let (near_values, far_values) = (job.dots.a.core.values.host()?, job.dots.b.core.values.host()?);

        let workspace =
            || (Worker::new(cpu, job, [near, far], [near_values, far_values], job.flipxy), Lists::default());
        let mut pieces = burble::timed("near vectors held", entries, "entries", || {
            let ranges = host::chunk_ranges(entries, self.piece);
            host::map_each_with(ranges, workspace, |(worker, lists), range| {
                self.first_pass(cpu, worker, lists, range, deliver)
            })
        });

        let deferred = sorted(pieces.iter_mut().map(|piece| std::mem::take(&mut piece.1.deferred)).collect())?;
        if !deferred.is_empty() {
            let workspace =
                || (Worker::new(cpu, job, [far, near], [far_values, near_values], !job.flipxy), Lists::default());
            pieces.extend(burble::timed("far vectors held", deferred.len(), "entries", || {
                host::map_each_with(deferred.chunks(self.piece), workspace, |(worker, lists), piece| {
                    self.second_pass(worker, lists, piece, deliver)
                })
            }));
        }
        let mut usage = Usage::default();
        pieces.iter().for_each(|piece| usage.add(&piece.1.usage));
        usage.report();
        let complete = pieces.iter().map(|piece| piece.1.surplus).sum::<isize>() == 0;
        Ok(complete.then(|| pieces.into_iter().flat_map(|piece| piece.0).collect()))
    }

    fn first_pass<DynMonoid>(
        &self,
        cpu: Cpu,
        worker: &mut Worker<'_>,
        lists: &mut Lists,
        range: Range<usize>,
        deliver: &Deliver<'_, DynMonoid>,
    ) -> (Vec<DynMonoid>, Remains) {
        let (mut folds, mut remains, mut vectors) =
            (Vec::new(), Remains::default(), std::mem::take(&mut lists.vectors));
        self.mask.list_vectors(range.clone(), &mut vectors);
        for (vectors, start) in vectors.chunks(BATCH).zip(range.step_by(BATCH)) {
            let positions = start..start + vectors.len();
            if !self.mirrors {
                self.list_all(vectors, positions, lists, &mut remains);
                let found = worker.compute(Pairs { held: vectors, streamed: &lists.streamed });
                folds.extend(deliver(Places::From(start), found));
                continue;
            }
            self.list_leaders(vectors, positions, lists, &mut remains);
            let Lists { held, streamed, positions, images, .. } = lists;
            for part in short_parts(streamed) {
                let (pairs, positions) = (Pairs { held, streamed }.slice(part.clone()), &positions[part]);
                let found = worker.compute(pairs);
                images.resize(positions.len(), 0);
                match self.images {
                    Some(known) => images.iter_mut().zip(positions).for_each(|(image, &own)| *image = known[own]),
                    None => cpu.run(FindImages { mask: self.mask, vectors: pairs.held, positions, images }),
                }
                remains.surplus += images.iter().zip(positions).filter(|(image, own)| image != own).count() as isize;
                deliver(Places::Listed(positions), found);
                deliver(Places::Listed(images), found);
            }
        }
        lists.vectors = vectors;
        (folds, Remains { usage: worker.take_usage(), ..remains })
    }

    fn second_pass<DynMonoid>(
        &self,
        worker: &mut Worker<'_>,
        lists: &mut Lists,
        piece: &[Deferred],
        deliver: &Deliver<'_, DynMonoid>,
    ) -> (Vec<DynMonoid>, Remains) {
        let folds = piece.chunks(BATCH).filter_map(|batch| {
            self.list_deferred(batch, lists);
            deliver(
                Places::Listed(&lists.positions),
                worker.compute(Pairs { held: &lists.held, streamed: &lists.streamed }),
            )
        });
        (folds.collect(), Remains { usage: worker.take_usage(), ..Remains::default() })
    }

    /// Finds each entry's far vector. One that is put off gets an empty one.
    fn list_all(&self, vectors: &[u32], positions: Range<usize>, lists: &mut Lists, remains: &mut Remains) {
        let (far, indices, mut lengths) = (self.far, &self.mask.indices[positions.clone()], 0);
        lists.streamed.resize(indices.len(), Span::default());
        for (span, &index) in lists.streamed.iter_mut().zip(indices) {
            *span = far.span(index);
            lengths |= span.len;
        }
        if lengths <= self.defer_length {
            return;
        }
        for (k, far) in lists.streamed.iter_mut().enumerate().filter(|(_, far)| far.len > self.defer_length) {
            if is_much_longer(far.len, self.near.span(vectors[k]).len) {
                remains.deferred.push(Deferred {
                    index: indices[k],
                    vector: vectors[k],
                    position: (positions.start + k) as u64,
                });
                far.len = 0;
            }
        }
    }

    /// Lists the entries that are computed for their images too: of the two, the one with the longer near vector.
    fn list_leaders(&self, vectors: &[u32], positions: Range<usize>, lists: &mut Lists, remains: &mut Remains) {
        let (operand, len, mut count) = (self.near, vectors.len(), 0);
        lists.held.resize(len, 0);
        lists.streamed.resize(len, Span::default());
        lists.positions.resize(len, 0);
        let (held, streamed, leaders) =
            (&mut lists.held[..len], &mut lists.streamed[..len], &mut lists.positions[..len]);
        for ((&vector, &index), position) in vectors.iter().zip(&self.mask.indices[positions.clone()]).zip(positions) {
            let (near, far) = (operand.span(vector), operand.span(index));
            (held[count], streamed[count], leaders[count]) = (vector, far, position);
            count += usize::from(
                u64::from(near.len) << 32 | u64::from(index) >= u64::from(far.len) << 32 | u64::from(vector),
            );
        }
        remains.surplus -= (len - count) as isize;
        lists.held.truncate(count);
        lists.streamed.truncate(count);
        lists.positions.truncate(count);
    }

    fn list_deferred(&self, batch: &[Deferred], lists: &mut Lists) {
        lists.held.splice(.., batch.iter().map(|entry| entry.index));
        lists.streamed.splice(.., batch.iter().map(|entry| self.near.span(entry.vector)));
        lists.positions.splice(.., batch.iter().map(|entry| entry.position as usize));
    }
}

fn is_much_longer(far: u32, near: u32) -> bool {
    far.saturating_sub(DEFER_LENGTH) / 2 > near
}

/// Cuts a batch so that a part's streamed vectors are still in L2 when they are searched for images.
fn short_parts(streamed: &[Span]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let before =
            streamed[start..].iter().scan(0, |total, span| Some(std::mem::replace(total, *total + span.len as usize)));
        let fitting = before.take_while(|&total| total < PART_INDICES).count();
        start += fitting;
        (fitting > 0).then(|| start - fitting..start)
    })
}

/// The pieces' entries, with those of one far vector together. Each step runs on every thread, as a comparison sort's
/// first steps would not.
fn sorted(mut pieces: Vec<Vec<Deferred>>) -> Result<Vec<Deferred>> {
    let len = pieces.iter().map(Vec::len).sum::<usize>();
    let classes = (len / GRAIN).next_power_of_two().min(MOST_CLASSES);
    let class = |entry: &Deferred| entry.index as usize & (classes - 1);
    let part_len = pieces.len().div_ceil(classes).max(1);
    let parts = host::map_each(pieces.chunks_mut(part_len), |pieces| {
        let mut lists = vec![Vec::new(); classes];
        pieces.iter_mut().flat_map(std::mem::take).for_each(|entry| lists[class(&entry)].push(entry));
        lists
    });
    let bounds = host::prefix_sums((0..classes).map(|k| parts.iter().map(|lists| lists[k].len()).sum()));
    host::assemble(&bounds, &|k, places: &mut [Deferred]| {
        places.iter_mut().zip(parts.iter().flat_map(|lists| &lists[k])).for_each(|(place, entry)| *place = *entry);
        places.sort_unstable_by_key(|entry| u64::from(entry.index) << 32 | u64::from(entry.vector));
    })
}
