//! The accumulator that lists a row's terms, and finds each one's entry before it adds any.
//!
//! It takes vectors with few terms, as in a road network, and those whose terms come from very short vectors of the
//! right operand, as in a selection of columns. The end of a loop over each such vector would be mispredicted every
//! time, so a run of vectors is handled as one list of terms. Each term gets a rank by its index, and terms of the same
//! entry get the same rank. The ranks that are in use then give the entries in order.

use super::output::Output;
use super::rank::{MAX_COMPARED_TERMS, RankTerms, Ranker};
use super::terms::{Multiplier, copy_spans};
use super::{Operands, Row};
use crate::Result;
use crate::host;

/// Stands at a rank that no term has. It is above every index.
const UNUSED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct ShortRows {
    /// For each term, `indices` has its index. `slots` first has its rank, and later the number of its entry.
    indices: Vec<u32>,
    slots: Vec<u32>,
    /// For each rank, this first has its index, and later the number of entries before it.
    by_rank: Vec<u32>,
    ranker: Ranker,
}

impl ShortRows {
    /// Appends the entries of a run of vectors to `out`, and writes their `lengths`. `run` has the spans of them all, and
    /// `before` has the terms before each of them and then before their end.
    pub(super) fn accumulate(
        &mut self,
        operands: &Operands<'_>,
        multiplier: &mut Multiplier<'_>,
        run: Row<'_>,
        before: &[usize],
        lengths: &mut [u32],
        out: &mut Output,
    ) -> Result<()> {
        self.rank_terms(operands, run, before);
        let slots = &mut self.slots[..run.terms];
        self.by_rank.clear();
        self.by_rank.resize(run.terms + 1, UNUSED);
        let by_rank = &mut self.by_rank[..];
        for (&rank, &index) in slots.iter().zip(&self.indices) {
            by_rank[rank as usize] = index;
        }

        let room = out.room(run.terms + 1)?;
        let mut entries = 0;
        for place in &mut *by_rank {
            let index = std::mem::replace(place, entries as u32);
            room.indices[entries] = index;
            entries += usize::from(index != UNUSED);
        }
        for (length, bounds) in lengths.iter_mut().zip(before.windows(2)) {
            *length = by_rank[bounds[1] - before[0]] - by_rank[bounds[0] - before[0]];
        }

        if operands.size > 0 {
            for slot in &mut *slots {
                *slot = by_rank[*slot as usize];
            }
            let add = &operands.job.semiring.add;
            let sums = &mut room.sums[..entries * operands.size];
            host::fill(add.neutral.bytes(), sums);
            (add.scatter)(multiplier.of_row(run), slots, sums);
        }
        out.advance(entries);
        Ok(())
    }

    /// Lists each term's index in `indices`, and its rank in `slots`.
    fn rank_terms(&mut self, operands: &Operands<'_>, run: Row<'_>, before: &[usize]) {
        let Self { indices, slots, ranker, .. } = self;
        let padded = run.terms + MAX_COMPARED_TERMS;
        if indices.len() < padded {
            indices.resize(padded, 0);
            slots.resize(padded, 0);
        }
        copy_spans(operands.right.indices, run, indices);
        operands.cpu.run(RankTerms { ranker, before, indices, ranks: slots });
    }
}
