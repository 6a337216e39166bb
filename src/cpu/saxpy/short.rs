//! The accumulator for vectors with few terms, as in a road network, or with no more terms than the left operand has
//! entries, as in a selection of columns.
//!
//! A loop for each such vector would be mispredicted every time, so a run of them is handled as one list of terms. Each
//! term gets a rank, which is how many terms have a lower vector, or the same vector and a lower index. The terms of an
//! entry share their rank, and the ranks that are in use number the entries.

use super::output::Output;
use super::sort::{Key, Sorter};
use super::terms::{Multiplier, copy_spans};
use super::{Operands, Row};
use crate::Result;
use crate::host;
use crate::host::simd::{Kernel, Lanes};

/// A vector with up to this many terms is ranked by comparing every pair of them.
pub(super) const MAX_COMPARED_TERMS: usize = 32;
/// Stands at a rank that no term has. It is above every index.
const UNUSED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct ShortRows {
    /// For each term, its index, and its rank and then its entry.
    indices: Vec<u32>,
    slots: Vec<u32>,
    /// For each rank, its index and then how many entries come before it.
    by_rank: Vec<u32>,
    sorter: Sorter,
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
        let Self { indices, slots, sorter, .. } = self;
        let padded = run.terms + MAX_COMPARED_TERMS;
        if indices.len() < padded {
            indices.resize(padded, 0);
            slots.resize(padded, 0);
        }
        copy_spans(operands.right.indices, run, indices);
        operands.cpu.run(RankTerms { before, indices, width: operands.width, sorter, ranks: slots });
    }
}

struct RankTerms<'a> {
    before: &'a [usize],
    /// These and the ranks go on for `MAX_COMPARED_TERMS` past the last term.
    indices: &'a [u32],
    width: usize,
    sorter: &'a mut Sorter,
    ranks: &'a mut [u32],
}

impl Kernel for RankTerms<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        for bounds in self.before.windows(2) {
            let first = bounds[0] - self.before[0];
            let len = bounds[1] - bounds[0];
            let (indices, ranks) = (&self.indices[first..], &mut self.ranks[first..]);
            match len {
                ..=16 => rank_by_comparing::<16>(lanes, indices, len, first as u32, ranks),
                17..=MAX_COMPARED_TERMS => rank_by_comparing::<32>(lanes, indices, len, first as u32, ranks),
                _ => rank_by_sorting(self.sorter, &indices[..len], self.width, first as u32, ranks),
            }
        }
    }
}

/// Ranks the first `len` of `indices` from `first` on. It writes `N` ranks, and the next vector overwrites the excess.
#[inline(always)]
fn rank_by_comparing<const N: usize>(lanes: impl Lanes, indices: &[u32], len: usize, first: u32, ranks: &mut [u32]) {
    let (indices, ranks) = indices.first_chunk::<N>().zip(ranks.first_chunk_mut()).expect("both lists are padded");
    lanes.rank_among(indices, len, first, ranks);
}

#[inline(never)]
fn rank_by_sorting(sorter: &mut Sorter, indices: &[u32], width: usize, first: u32, ranks: &mut [u32]) {
    sorter.keys.clear();
    sorter.keys.extend(indices.iter().zip(0..).map(|(&index, term)| Key::new(index, term)));
    sorter.sort(width);
    let mut previous = UNUSED;
    let mut rank = first;
    for (key, place) in sorter.keys.iter().zip(first..) {
        rank = if key.index() == previous { rank } else { place };
        previous = key.index();
        ranks[key.origin() as usize] = rank;
    }
}
