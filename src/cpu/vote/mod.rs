//! Label propagation. Once few labels differ from those of two rounds before, a round counts only the votes of their
//! neighbours. Any other vertex has the voters' labels that it had then, and so the same winner.

mod tally;

use std::ops::Range;

use tally::{PADDING, Tally};

use crate::host::simd::{Cpu, prefetch};
use crate::host::{self, GRAIN, SharedSlice};
use crate::kernel::{NO_LABEL, Vote};
use crate::storage::{Array, PatternView};
use crate::{Result, burble};

/// A vertex costs a round about as much as this many voters.
const VERTEX_WORK: usize = 4;
/// Finding the bounds of more pieces would cost more than their balance gains.
const MAX_PIECES: usize = 512;
/// The votes of a batch of vertices are listed before any is counted, so that their cache misses overlap.
const BATCH_VOTES: usize = 2048;
/// Vertices are chosen for batches in runs of this many.
const RUN: usize = 1024;
/// How many chosen vertices ahead their voters are asked for.
const VERTICES_AHEAD: usize = 8;
/// The neighbours of the vertices that changed are marked if they are under one in this many of all the voters.
const MARKED_SHARE: usize = 4;

/// The voters of each vertex. The relation is symmetric, so they are also the vertices for which it votes.
#[derive(Clone, Copy)]
struct Voters<'a> {
    edges: PatternView<'a>,
    transposed: Option<PatternView<'a>>,
}

impl<'a> Voters<'a> {
    #[inline(always)]
    fn of(self, vertex: usize) -> [&'a [u32]; 2] {
        [self.edges.vector(vertex), self.transposed.map_or(&[], |transposed| transposed.vector(vertex))]
    }

    fn work_before(self, vertex: usize) -> usize {
        let incoming = self.transposed.map_or(0, |transposed| transposed.offset(vertex));
        self.edges.offset(vertex) + incoming + VERTEX_WORK * vertex
    }
}

/// The vertices of a piece whose labels differ from those of two rounds before.
#[derive(Default)]
struct Changes {
    vertices: Vec<u32>,
    /// The number of their voters.
    voters: usize,
}

pub(super) fn vote(cpu: Cpu, job: &Vote<'_>) -> Result<Array> {
    let voters = Voters { edges: job.edges.host()?, transposed: job.transposed.map(|core| core.host()).transpose()? };
    let size = job.edges.vectors();
    let piece_work = (voters.work_before(size) / MAX_PIECES).max(GRAIN / 4);
    let cuts = host::balanced_cuts(size, piece_work, |vertex| voters.work_before(vertex));
    let labels = job.labels.host::<u32>()?;
    let copy_of_labels = || host::tabulate(size, |vertex| labels[vertex]);

    // Without marks, every vertex is counted.
    let mut marks: Option<Vec<bool>> = None;
    let last = job.take_rounds(copy_of_labels()?, copy_of_labels()?, |number, latest, earlier| {
        let changes = burble::timed("count", job.voters(), "voters", || {
            let pieces = cuts.iter().zip(host::split_by(earlier, &cuts));
            let new_counter = || Counter::new(voters, latest);
            host::map_each_with(pieces, new_counter, |counter, (&first, earlier)| {
                cpu.vectorised(
                    #[inline(always)]
                    || counter.count_piece(first, earlier, marks.as_deref()),
                )
            })
        });
        let affected: usize = changes.iter().map(|piece| piece.voters).sum();
        // The labels that the first round replaced were not those of an earlier one.
        let is_worth_marking = number > 0 && number + 1 < job.rounds && affected < job.voters() / MARKED_SHARE;
        marks = if is_worth_marking { Some(mark_neighbours(voters, &changes)?) } else { None };
        Ok(affected > 0)
    })?;
    Ok(last.into())
}

fn mark_neighbours(voters: Voters<'_>, changes: &[Changes]) -> Result<Vec<bool>> {
    let mut marks = host::zeroed(voters.edges.vectors())?;
    let shared = SharedSlice::new(&mut marks);
    host::map_each(changes.iter().filter(|piece| piece.voters > 0), |piece| {
        for &vertex in &piece.vertices {
            for neighbours in voters.of(vertex as usize) {
                neighbours.iter().for_each(|&neighbour| shared.set(neighbour as usize, true));
            }
        }
    });
    Ok(marks)
}

/// One thread's part of a round.
struct Counter<'a> {
    voters: Voters<'a>,
    latest: &'a [u32],
    /// The votes of a batch's vertices, end to end, and where each vertex's end.
    votes: Vec<u32>,
    ends: Vec<usize>,
    tally: Tally,
}

impl<'a> Counter<'a> {
    fn new(voters: Voters<'a>, latest: &'a [u32]) -> Self {
        Self { voters, latest, votes: Vec::new(), ends: Vec::new(), tally: Tally::default() }
    }

    /// Replaces the earlier labels of the vertices from `first` on with their next ones.
    #[inline(always)]
    fn count_piece(&mut self, first: usize, earlier: &mut [u32], marks: Option<&[bool]>) -> Changes {
        let mut changes = Changes::default();
        let mut listed = [0; RUN];
        for run in host::ranges(first..first + earlier.len(), RUN) {
            let mut chosen = self.choose(run, marks, &mut listed);
            while !chosen.is_empty() {
                self.list_votes(chosen);
                let mut start = 0;
                for (&vertex, &end) in chosen.iter().zip(&self.ends) {
                    let winner = self.tally.winner(&self.votes[start..], end - start);
                    let label = if winner == NO_LABEL { self.latest[vertex as usize] } else { winner };
                    if std::mem::replace(&mut earlier[vertex as usize - first], label) != label {
                        changes.vertices.push(vertex);
                        changes.voters += end - start;
                    }
                    start = end;
                }
                chosen = &chosen[self.ends.len()..];
            }
        }
        changes
    }

    /// The vertices of a run whose votes must be counted. They cannot be predicted, so they are listed with no branch.
    #[inline(always)]
    fn choose<'list>(&self, run: Range<usize>, marks: Option<&[bool]>, listed: &'list mut [u32; RUN]) -> &'list [u32] {
        let mut count = 0;
        for vertex in run {
            listed[count] = vertex as u32;
            count += usize::from(marks.is_none_or(|marks| marks[vertex]));
        }
        &listed[..count]
    }

    /// Lists the votes of as many of the first `vertices` as make a batch.
    #[inline(always)]
    fn list_votes(&mut self, vertices: &[u32]) {
        let Self { voters, latest, .. } = *self;
        self.votes.clear();
        self.ends.clear();
        for (k, &vertex) in vertices.iter().enumerate() {
            if let Some(&later) = vertices.get(k + VERTICES_AHEAD) {
                voters.of(later as usize).iter().for_each(|list| prefetch(list, 0));
            }
            for list in voters.of(vertex as usize) {
                self.votes.extend_from_slice(list);
            }
            self.ends.push(self.votes.len());
            if self.votes.len() >= BATCH_VOTES {
                break;
            }
        }
        for vote in &mut self.votes {
            *vote = latest[*vote as usize];
        }
        self.votes.extend([NO_LABEL; PADDING]);
    }
}
