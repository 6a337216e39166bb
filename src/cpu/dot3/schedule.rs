//! Deals the mask's entries to threads, and decides which vector of each is held and which streams past it.
//!
//! The first pass goes through the mask in order and holds the near vector. It puts off entries whose far vector is
//! much the longer; a second pass takes those in order of far vector and holds that. So the work is about the sum of
//! the shorter lengths.

use std::ops::Range;

use rayon::slice::ParallelSliceMut;

use super::fold::{Side, Worker};
use super::matching::{Pair, Usage};
use crate::algebra::Element;
use crate::cpu::Cpu;
use crate::host::{self, GRAIN};
use crate::matrix::{Dot3, PatternView};
use crate::{Result, burble};

/// Entries in a batch; a multiple of 64, so that batches share no word of bits.
const BATCH: usize = 512;
/// Indices that one piece of work looks at, by the mean lengths.
const PIECE_WORK: usize = 1 << 17;

pub(crate) fn tune(name: &str, default: usize) -> usize {
    std::env::var(name).ok().and_then(|x| x.parse().ok()).unwrap_or(default)
}

/// An entry that waits for the second pass. Fields are in the order that it sorts by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Deferred {
    index: u32,
    vector: u32,
    pub(super) position: usize,
}

/// Which entries of the mask a batch holds.
#[derive(Clone, Copy)]
pub(super) enum Places<'a> {
    /// Consecutive ones. Those that are computed later have a count of zero here.
    From(usize),
    Listed(&'a [Deferred]),
}

/// Takes a batch's counts of matches, its values, and scratch space. It may return a fold of them.
pub(super) type Deliver<'a, T> = dyn Fn(Places<'_>, &[u32], &[T], &mut Vec<T>) -> Option<T> + Sync + 'a;

pub(super) struct Outcome<T> {
    /// What the batches returned, in an order that depends only on the operands.
    pub(super) folds: Vec<T>,
    /// Entries that were not computed, each with the position of its mirror image.
    pub(super) mirrored: Vec<Vec<[usize; 2]>>,
}

/// What one piece of a pass leaves behind.
struct Piece<T> {
    folds: Vec<T>,
    deferred: Vec<Deferred>,
    mirrored: Vec<[usize; 2]>,
    usage: Usage,
}

pub(super) struct Schedule<'a, T> {
    cpu: Cpu,
    job: &'a Dot3<T>,
    mask: PatternView<'a>,
    near: Side<'a, T>,
    far: Side<'a, T>,
    /// An entry whose far vector is longer than this may be mirrored or put off.
    long_far: u32,
    /// Extra length at which a far vector is held.
    defer_length: u32,
    mirrors: bool,
}

impl<'a, T: Element> Schedule<'a, T> {
    pub(super) fn new(cpu: Cpu, job: &'a Dot3<T>, mirrors: bool) -> Result<Self> {
        let (near, far) = (Side::new(&job.dots.near)?, Side::new(&job.dots.far)?);
        let sparse = near.pattern.is_some() && far.pattern.is_some();
        let long_far = if sparse { tune("LONG_FAR", 64) as u32 } else { u32::MAX };
        Ok(Self {
            cpu,
            job,
            mask: job.dots.mask.host()?,
            near,
            far,
            long_far,
            defer_length: tune("DEFER", 96) as u32,
            mirrors,
        })
    }

    pub(super) fn run(&self, deliver: &Deliver<'_, T>) -> Outcome<T> {
        let entries = self.mask.indices.len();
        let size = (PIECE_WORK / (8 + self.job.dots.mean_lengths())).next_multiple_of(64).max(64);
        let size = if size > BATCH { size.next_multiple_of(BATCH) } else { size };
        let first = burble::timed("near vectors held", entries, "entries", || {
            let worker = || (Worker::new(self.cpu, self.job, self.near, self.far, self.job.flipped), Vec::new());
            host::map_each_with(host::chunk_ranges(entries, size), worker, |(worker, vectors), range| {
                self.first_pass(worker, vectors, range, deliver)
            })
        });

        let (mut outcome, mut usage) = (Outcome { folds: Vec::new(), mirrored: Vec::new() }, Usage::default());
        let mut collect = |pieces: Vec<Piece<T>>| {
            let mut deferred = Vec::with_capacity(pieces.iter().map(|piece| piece.deferred.len()).sum());
            for piece in pieces {
                outcome.folds.extend(piece.folds);
                outcome.mirrored.extend((!piece.mirrored.is_empty()).then_some(piece.mirrored));
                deferred.extend(piece.deferred);
                usage.add(&piece.usage);
            }
            deferred
        };
        let mut deferred = collect(first);
        if !deferred.is_empty() {
            collect(burble::timed("far vectors held", deferred.len(), "entries", || {
                if deferred.len() > GRAIN {
                    deferred.par_sort_unstable()
                } else {
                    deferred.sort_unstable()
                }
                let worker = || Worker::new(self.cpu, self.job, self.far, self.near, !self.job.flipped);
                host::map_each_with(deferred.chunks(size), worker, |worker, list| {
                    self.second_pass(worker, list, deliver)
                })
            }));
        }
        usage.report();
        outcome
    }

    fn first_pass(
        &self,
        worker: &mut Worker<'a, T>,
        vectors: &mut Vec<u32>,
        range: Range<usize>,
        deliver: &Deliver<'_, T>,
    ) -> Piece<T> {
        let mut piece =
            Piece { folds: Vec::new(), deferred: Vec::new(), mirrored: Vec::new(), usage: Usage::default() };
        self.mask.list_vectors(range.clone(), vectors);
        for ((vectors, indices), start) in
            vectors.chunks(BATCH).zip(self.mask.indices[range.clone()].chunks(BATCH)).zip(range.step_by(BATCH))
        {
            if worker.look_up(vectors, indices) > self.long_far {
                for (k, pair) in
                    worker.pairs.iter_mut().enumerate().filter(|(_, pair)| pair.streamed.len > self.long_far)
                {
                    let entry = Deferred { index: indices[k], vector: vectors[k], position: start + k };
                    if self.puts_off(entry, pair, &mut piece) {
                        pair.streamed.len = 0;
                    }
                }
            }
            piece.folds.extend(worker.compute(Places::From(start), deliver));
        }
        Piece { usage: worker.take_usage(), ..piece }
    }

    /// Whether an entry with a long far vector is left to its mirror image or to the second pass.
    fn puts_off(&self, entry: Deferred, pair: &Pair, piece: &mut Piece<T>) -> bool {
        let (near, far) = (pair.held.len, pair.streamed.len);
        if near == 0 || (near, entry.index) >= (far, entry.vector) {
            return false;
        }
        if self.mirrors {
            let row = self.mask.vector(entry.index as usize);
            if row.first().is_some_and(|&first| first <= entry.vector)
                && row.last() >= Some(&entry.vector)
                && let Some(image) = self.mask.find(entry.index as usize, entry.vector)
            {
                piece.mirrored.push([entry.position, image]);
                return true;
            }
        }
        let defers = far - near > self.defer_length;
        piece.deferred.extend(defers.then_some(entry));
        defers
    }

    fn second_pass(&self, worker: &mut Worker<'a, T>, list: &[Deferred], deliver: &Deliver<'_, T>) -> Piece<T> {
        let folds = list.chunks(BATCH).filter_map(|batch| {
            let (held, streamed): (Vec<u32>, Vec<u32>) = batch.iter().map(|entry| (entry.index, entry.vector)).unzip();
            worker.look_up(&held, &streamed);
            worker.compute(Places::Listed(batch), deliver)
        });
        Piece { folds: folds.collect(), deferred: Vec::new(), mirrored: Vec::new(), usage: worker.take_usage() }
    }
}
