//! Deals the mask's entries to threads, and decides which vector of each is held and which streams past it.
//!
//! The first pass goes through the mask in order and holds the near vector. Entries whose far vector is much the
//! longer are left to their mirror image, or else to a second pass that takes them in order of far vector and holds
//! that. So the work is about the sum of the shorter lengths.

use std::ops::Range;

use rayon::slice::ParallelSliceMut;

use super::batch::{Pairs, Shape, Span, Usage, Vectors};
use super::fold::{Found, Worker};
use super::mirror::FindImages;
use crate::algebra::Element;
use crate::cpu::Cpu;
use crate::host::{self, GRAIN};
use crate::matrix::{Dot3, Dots, PatternView};
use crate::{Result, burble};

/// Entries that go through the stages together.
const BATCH: usize = 512;
/// Indices that one piece of work looks at, by the mean lengths.
const PIECE_WORK: usize = 1 << 17;
/// A far vector is held if it is longer than twice the near one by this much, which pays for sorting its entry.
const DEFER_LENGTH: u32 = 256;
/// Indices that are streamed before their vectors are searched for images.
const PART_INDICES: usize = 1 << 14;

/// Which entries of the mask a batch's pairs are.
#[derive(Clone, Copy)]
pub(super) enum Places<'a> {
    /// Consecutive ones. Those that are left to the second pass have no match here.
    From(usize),
    Listed(&'a [usize]),
}

/// Takes a batch's results, and may return a fold of them. Under a mirror it gets each batch twice.
pub(super) type Deliver<'a, T, Fold> = dyn Fn(Places<'_>, Found<'_, T>) -> Option<Fold> + Sync + 'a;

/// An entry that waits for the second pass. Fields are in the order that it sorts by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Deferred {
    index: u32,
    vector: u32,
    position: usize,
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
    held: Vec<u32>,
    streamed: Vec<Span>,
    positions: Vec<usize>,
    images: Vec<usize>,
}

impl Lists {
    fn pairs(&self) -> Pairs<'_> {
        Pairs { held: &self.held, streamed: &self.streamed }
    }
}

pub(super) struct Schedule<'a> {
    mask: PatternView<'a>,
    near: Vectors<'a>,
    far: Vectors<'a>,
    piece: usize,
    mirrors: bool,
    defer_length: u32,
}

impl<'a> Schedule<'a> {
    /// With `mirrors`, the product must be symmetric, and its mask is taken to be.
    pub(super) fn new(dots: &'a Dots, mirrors: bool) -> Result<Self> {
        let (near, far) = (Vectors::new(&dots.near)?, Vectors::new(&dots.far)?);
        let sparse = matches!((near.shape, far.shape), (Shape::Sparse(_), Shape::Sparse(_)));
        let (piece, defer_length) =
            ((PIECE_WORK / (8 + dots.mean_lengths())).max(16), if sparse { DEFER_LENGTH } else { u32::MAX });
        Ok(Self { mask: dots.mask.host()?, near, far, piece, mirrors, defer_length })
    }

    /// Returns what the batches' deliveries did, in an order that depends only on the operands; or `None` if the mask
    /// was taken to be symmetric and is not, so that some entries were never delivered.
    pub(super) fn run<T: Element, Fold: Send>(
        &self,
        cpu: Cpu,
        job: &'a Dot3<T>,
        deliver: &Deliver<'_, T, Fold>,
    ) -> Result<Option<Vec<Fold>>> {
        let (entries, [near, far]) =
            (self.mask.indices.len(), [job.dots.near.core.values.host()?, job.dots.far.core.values.host()?]);
        let mut pieces = burble::timed("near vectors held", entries, "entries", || {
            let workspace = || {
                (Worker::new(cpu, job, [self.near, self.far], [near, far], job.flipped), Lists::default(), Vec::new())
            };
            host::map_each_with(
                host::chunk_ranges(entries, self.piece),
                workspace,
                |(worker, lists, vectors), range| {
                    let (mut folds, mut remains) = (Vec::new(), Remains::default());
                    self.mask.list_vectors(range.clone(), vectors);
                    for (vectors, start) in vectors.chunks(BATCH).zip(range.step_by(BATCH)) {
                        let positions = start..start + vectors.len();
                        if self.mirrors {
                            self.list_leaders(vectors, positions, lists, &mut remains);
                            for part in short_parts(&lists.streamed) {
                                let (pairs, positions) = (
                                    Pairs { held: &lists.held, streamed: &lists.streamed }.slice(part.clone()),
                                    &lists.positions[part],
                                );
                                let (found, images) = (worker.compute(pairs), &mut lists.images);
                                remains.surplus +=
                                    cpu.run(FindImages { mask: self.mask, vectors: pairs.held, positions, images })
                                        as isize;
                                [positions, images]
                                    .into_iter()
                                    .for_each(|places| _ = deliver(Places::Listed(places), found));
                            }
                        } else {
                            self.list_all(vectors, positions, lists, &mut remains);
                            folds.extend(deliver(
                                Places::From(start),
                                worker.compute(Pairs { held: vectors, streamed: &lists.streamed }),
                            ));
                        }
                    }
                    (folds, Remains { usage: worker.take_usage(), ..remains })
                },
            )
        });

        let mut deferred = Vec::with_capacity(pieces.iter().map(|piece| piece.1.deferred.len()).sum());
        pieces.iter_mut().for_each(|piece| deferred.extend(std::mem::take(&mut piece.1.deferred)));
        if !deferred.is_empty() {
            pieces.extend(burble::timed("far vectors held", deferred.len(), "entries", || {
                sort(&mut deferred);
                let workspace =
                    || (Worker::new(cpu, job, [self.far, self.near], [far, near], !job.flipped), Lists::default());
                host::map_each_with(deferred.chunks(self.piece), workspace, |(worker, lists), piece| {
                    let folds = piece.chunks(BATCH).filter_map(|batch| {
                        self.list_deferred(batch, lists);
                        deliver(Places::Listed(&lists.positions), worker.compute(lists.pairs()))
                    });
                    (folds.collect(), Remains { usage: worker.take_usage(), ..Remains::default() })
                })
            }));
        }
        let mut usage = Usage::default();
        pieces.iter().for_each(|piece| usage.add(&piece.1.usage));
        usage.report();
        let complete = pieces.iter().map(|piece| piece.1.surplus).sum::<isize>() == 0;
        Ok(complete.then(|| pieces.into_iter().flat_map(|piece| piece.0).collect()))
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
            if (far.len - self.defer_length) / 2 > self.near.span(vectors[k]).len {
                remains.deferred.push(Deferred {
                    index: indices[k],
                    vector: vectors[k],
                    position: positions.start + k,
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
        lists.positions.splice(.., batch.iter().map(|entry| entry.position));
    }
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

fn sort(deferred: &mut [Deferred]) {
    let key = |entry: &Deferred| u64::from(entry.index) << 32 | u64::from(entry.vector);
    if deferred.len() > GRAIN { deferred.par_sort_unstable_by_key(key) } else { deferred.sort_unstable_by_key(key) }
}
