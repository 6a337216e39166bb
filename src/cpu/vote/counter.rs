//! One thread's part of a round.

use std::ops::Range;

use super::Voters;
use super::tally::{BLOCK, Tally};
use crate::host::simd::{Kernel, Lanes, prefetch};
use crate::host::{self, SharedSlice};
use crate::kernel::NO_LABEL;

/// The votes of a batch of vertices are listed before any is counted, so that their cache misses overlap.
const BATCH_VOTES: usize = 2048;
/// Vertices are chosen for batches in runs of this many.
const RUN: usize = 512;
/// How many chosen vertices ahead their voters are asked for.
const VERTICES_AHEAD: usize = 8;

/// What the threads share in a round.
#[derive(Clone, Copy)]
pub(super) struct Round<'a> {
    pub(super) voters: Voters<'a>,
    pub(super) latest: &'a [u32],
    pub(super) earlier: SharedSlice<'a, u32>,
    /// The vertices whose votes are counted, unless that is all of them. Each mark is cleared when it is read.
    pub(super) marks: Option<SharedSlice<'a, bool>>,
}

pub(super) struct Counter {
    /// The votes of a batch's vertices, end to end, and where each vertex's end.
    votes: Vec<u32>,
    ends: Vec<usize>,
    tally: Tally,
    /// The vertices whose labels differ from those of two rounds before, and the number of their voters.
    pub(super) changed: Vec<u32>,
    pub(super) changed_voters: usize,
}

/// Replaces the earlier labels of some vertices with their next ones.
pub(super) struct CountPiece<'a> {
    pub(super) counter: &'a mut Counter,
    pub(super) round: Round<'a>,
    pub(super) vertices: Range<usize>,
}

impl Kernel for CountPiece<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let mut listed = [0; RUN];
        for run in host::ranges(self.vertices, RUN) {
            let mut chosen = choose(run, self.round.marks, &mut listed);
            while !chosen.is_empty() {
                let batch_len = self.counter.list_votes(self.round, chosen);
                self.counter.count_batch(lanes, self.round, &chosen[..batch_len]);
                chosen = &chosen[batch_len..];
            }
        }
    }
}

/// The vertices of a run whose votes must be counted. They cannot be predicted, so they are listed with no branch.
#[inline(always)]
fn choose<'a>(run: Range<usize>, marks: Option<SharedSlice<'_, bool>>, listed: &'a mut [u32; RUN]) -> &'a [u32] {
    let mut count = 0;
    for vertex in run {
        listed[count] = vertex as u32;
        count += usize::from(marks.is_none_or(|marks| marks.get(vertex)));
        if let Some(marks) = marks {
            marks.set(vertex, false);
        }
    }
    &listed[..count]
}

impl Counter {
    pub(super) fn new(max_label: u32) -> Self {
        let tally = Tally::new(max_label);
        Self { votes: Vec::new(), ends: Vec::new(), tally, changed: Vec::new(), changed_voters: 0 }
    }

    /// Lists the votes of as many of the first `vertices` as make a batch, and returns how many that is.
    #[inline(always)]
    fn list_votes(&mut self, Round { voters, latest, marks, .. }: Round<'_>, vertices: &[u32]) -> usize {
        self.votes.clear();
        self.ends.clear();
        let mut end = 0;
        if marks.is_none() && voters.transposed.is_none() {
            // The voters of consecutive vertices are end to end already.
            let start = voters.edges.offset(vertices[0] as usize);
            for &vertex in vertices {
                end = voters.edges.offset(vertex as usize + 1) - start;
                self.ends.push(end);
                if end >= BATCH_VOTES {
                    break;
                }
            }
            self.votes.extend(voters.edges.indices[start..start + end].iter().map(|&voter| latest[voter as usize]));
        } else {
            for (k, &vertex) in vertices.iter().enumerate() {
                if let Some(&later) = vertices.get(k + VERTICES_AHEAD) {
                    voters.of(later as usize).for_each(|list| prefetch(list, 0));
                }
                for list in voters.of(vertex as usize) {
                    self.votes.extend(list.iter().map(|&voter| latest[voter as usize]));
                }
                self.ends.push(self.votes.len());
                if self.votes.len() >= BATCH_VOTES {
                    break;
                }
            }
        }
        self.votes.extend([NO_LABEL; BLOCK]);
        self.ends.len()
    }

    #[inline(always)]
    fn count_batch(&mut self, lanes: impl Lanes, Round { latest, earlier, .. }: Round<'_>, vertices: &[u32]) {
        let mut changed = [0; RUN];
        let mut changes = 0;
        let mut changed_voters = 0;
        let mut start = 0;
        for (&vertex, &end) in vertices.iter().zip(&self.ends) {
            let winner = self.tally.winner(lanes, &self.votes[start..], end - start);
            let label = std::hint::select_unpredictable(winner == NO_LABEL, latest[vertex as usize], winner);
            let has_changed = usize::from(earlier.get(vertex as usize) != label);
            earlier.set(vertex as usize, label);
            changed[changes] = vertex;
            changes += has_changed;
            changed_voters += has_changed * (end - start);
            start = end;
        }
        self.changed.extend(&changed[..changes]);
        self.changed_voters += changed_voters;
    }
}
