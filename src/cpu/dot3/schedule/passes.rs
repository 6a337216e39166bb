//! One thread's work in the two passes. It lists the pairs of vectors for each batch of entries, has them computed, and
//! hands on the results.

use std::ops::Range;

use super::deferred::{DEFER_MARGIN, Deferred, is_much_longer};
use super::mirror::is_leader;
use super::{Consumer, Schedule};
use crate::cpu::dot3::worker::Worker;
use crate::cpu::matching::{BucketCounts, Pairs};
use crate::cpu::values::Places;
use crate::host::Span;
use crate::host::simd::Cpu;

/// Entries that go through the stages together.
const BATCH: usize = 512;
/// When mirroring, a batch is cut into parts that stream about this many indices. If the mask is also the operand, the
/// streamed vectors are then still in L2 when they are searched for the transposed entries.
const PART_INDICES: usize = 1 << 14;

/// What one piece of a pass leaves behind.
pub(super) struct PieceOutcome<Partial> {
    pub(super) partials: Vec<Partial>,
    pub(super) deferred: Vec<Deferred>,
    /// When mirroring, how many entries were skipped, and how many were given the result of their transposed entry.
    /// Over the whole mask the two are equal exactly if no entry was missed.
    pub(super) left_to_mirror: usize,
    pub(super) images_written: usize,
    pub(super) buckets: BucketCounts,
}

impl<Partial> PieceOutcome<Partial> {
    fn new() -> Self {
        Self {
            partials: Vec::new(),
            deferred: Vec::new(),
            left_to_mirror: 0,
            images_written: 0,
            buckets: BucketCounts::default(),
        }
    }
}

/// Consecutive entries of the mask.
#[derive(Clone, Copy)]
struct MaskBatch<'a> {
    start: usize,
    vectors: &'a [u32],
    indices: &'a [u32],
}

/// The pairs of vectors of one batch. Each has the position of its entry in the mask, and when mirroring, the position
/// of the transposed entry in `images`.
#[derive(Default)]
struct PairLists {
    resident: Vec<u32>,
    streamed: Vec<Span>,
    positions: Vec<usize>,
    images: Vec<usize>,
}

pub(super) struct PassThread<'a, Partial> {
    cpu: Cpu,
    schedule: &'a Schedule<'a>,
    worker: Worker<'a>,
    consume: &'a Consumer<'a, Partial>,
    /// The mask's vector for each entry of the piece.
    piece_vectors: Vec<u32>,
    lists: PairLists,
}

impl<'a, Partial> PassThread<'a, Partial> {
    pub(super) fn new(
        cpu: Cpu,
        schedule: &'a Schedule<'a>,
        worker: Worker<'a>,
        consume: &'a Consumer<'a, Partial>,
    ) -> Self {
        Self { cpu, schedule, worker, consume, piece_vectors: Vec::new(), lists: PairLists::default() }
    }

    /// Computes a range of the mask's entries with `a` resident, except those that it leaves for later.
    pub(super) fn first_pass(&mut self, piece: Range<usize>) -> PieceOutcome<Partial> {
        let mask = self.schedule.mask;
        let mut outcome = PieceOutcome::new();
        let mut piece_vectors = std::mem::take(&mut self.piece_vectors);
        mask.list_vectors(piece.clone(), &mut piece_vectors);
        for (vectors, start) in piece_vectors.chunks(BATCH).zip(piece.step_by(BATCH)) {
            let batch = MaskBatch { start, vectors, indices: &mask.indices[start..start + vectors.len()] };
            if self.schedule.mirror.is_on() {
                self.compute_leaders(batch, &mut outcome);
            } else {
                self.compute_or_defer(batch, &mut outcome);
            }
        }
        self.piece_vectors = piece_vectors;
        outcome.buckets = self.worker.take_buckets();
        outcome
    }

    /// Computes some deferred entries with `b` resident.
    pub(super) fn second_pass(&mut self, piece: &[Deferred]) -> PieceOutcome<Partial> {
        let mut outcome = PieceOutcome::new();
        for batch in piece.chunks(BATCH) {
            self.lists.list_deferred(self.schedule, batch);
            let result = self.worker.compute(self.lists.pairs());
            outcome.partials.extend((self.consume)(Places::Listed(&self.lists.positions), result));
        }
        outcome.buckets = self.worker.take_buckets();
        outcome
    }

    fn compute_or_defer(&mut self, batch: MaskBatch<'_>, outcome: &mut PieceOutcome<Partial>) {
        self.lists.list_streamed(self.schedule, batch, &mut outcome.deferred);
        let result = self.worker.compute(Pairs { resident: batch.vectors, streamed: &self.lists.streamed });
        outcome.partials.extend((self.consume)(Places::From(batch.start), result));
    }

    /// Computes one entry of each symmetric pair, the leader, and hands on each result for both entries.
    fn compute_leaders(&mut self, batch: MaskBatch<'_>, outcome: &mut PieceOutcome<Partial>) {
        self.lists.list_leaders(self.schedule, batch);
        let PairLists { resident, streamed, positions, images } = &mut self.lists;
        outcome.left_to_mirror += batch.vectors.len() - positions.len();

        let mut first = 0;
        while first < positions.len() {
            let part = first..first + part_len(&streamed[first..]);
            first = part.end;
            let pairs = Pairs { resident, streamed }.slice(part.clone());
            let positions = &positions[part];
            let result = self.worker.compute(pairs);

            images.resize(positions.len(), 0);
            self.schedule.mirror.list_images(self.cpu, self.schedule.mask, pairs.resident, positions, images);
            outcome.images_written +=
                images.iter().zip(positions).filter(|(image, position)| image != position).count();
            (self.consume)(Places::Listed(positions), result);
            (self.consume)(Places::Listed(images), result);
        }
    }
}

/// How many of the first `streamed` vectors it takes to reach [`PART_INDICES`], or all of them.
fn part_len(streamed: &[Span]) -> usize {
    let mut indices = 0;
    for (k, span) in streamed.iter().enumerate() {
        if indices >= PART_INDICES {
            return k;
        }
        indices += span.len as usize;
    }
    streamed.len()
}

impl PairLists {
    fn pairs(&self) -> Pairs<'_> {
        Pairs { resident: &self.resident, streamed: &self.streamed }
    }

    /// Lists each entry's vector of `b`. An entry that is deferred gets an empty one, so it has no match in this pass.
    fn list_streamed(&mut self, schedule: &Schedule<'_>, batch: MaskBatch<'_>, deferred: &mut Vec<Deferred>) {
        // A copy stays in registers while the spans are written.
        let b = schedule.b;
        // The OR of the lengths is at least their maximum, and rules out most batches with one test.
        let mut length_bound = 0;
        self.streamed.resize(batch.indices.len(), Span::default());
        for (span, &index) in self.streamed.iter_mut().zip(batch.indices) {
            *span = b.span(index);
            length_bound |= span.len;
        }
        let both_sparse = schedule.a.pattern.is_some() && b.pattern.is_some();
        if length_bound <= DEFER_MARGIN || !both_sparse {
            return;
        }
        for (k, span) in self.streamed.iter_mut().enumerate() {
            if span.len > DEFER_MARGIN && is_much_longer(span.len, schedule.a.span(batch.vectors[k]).len) {
                deferred.push(Deferred {
                    index: batch.indices[k],
                    vector: batch.vectors[k],
                    position: (batch.start + k) as u64,
                });
                span.len = 0;
            }
        }
    }

    /// Lists the leaders, which are the entries of symmetric pairs that are computed. Every entry is written, and the
    /// count advances only for a leader, because a branch on that would be mispredicted half of the time.
    fn list_leaders(&mut self, schedule: &Schedule<'_>, batch: MaskBatch<'_>) {
        let operand = schedule.a;
        let len = batch.vectors.len();
        self.resize(len);
        let resident = &mut self.resident[..len];
        let streamed = &mut self.streamed[..len];
        let positions = &mut self.positions[..len];
        let mut count = 0;
        for ((&vector, &index), position) in batch.vectors.iter().zip(batch.indices).zip(batch.start..batch.start + len)
        {
            let a = operand.span(vector);
            let b = operand.span(index);
            resident[count] = vector;
            streamed[count] = b;
            positions[count] = position;
            count += usize::from(is_leader(vector, index, a.len, b.len));
        }
        self.resize(count);
    }

    fn list_deferred(&mut self, schedule: &Schedule<'_>, batch: &[Deferred]) {
        self.resize(0);
        self.resident.extend(batch.iter().map(|entry| entry.index));
        self.streamed.extend(batch.iter().map(|entry| schedule.a.span(entry.vector)));
        self.positions.extend(batch.iter().map(|entry| entry.position as usize));
    }

    #[inline(always)]
    fn resize(&mut self, pairs: usize) {
        self.resident.resize(pairs, 0);
        self.streamed.resize(pairs, Span::default());
        self.positions.resize(pairs, 0);
    }
}
