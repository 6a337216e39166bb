//! Label propagation. Once few labels differ from those of two rounds before, a round counts votes only at the
//! neighbours of those vertices. Every other vertex sees the same labels as it did two rounds before, so it gets the
//! same winner as then.

mod counter;
mod tally;

use counter::{CountPiece, Counter, Round};

use crate::host::simd::Cpu;
use crate::host::{self, GRAIN, PerMember, SharedSlice, Team};
use crate::kernel::Vote;
use crate::storage::{Array, Pattern, PatternView};
use crate::{Result, burble};

/// A vertex costs a round about as much as this many voters.
const VERTEX_WORK: usize = 4;
/// Finding the bounds of more pieces would cost more than their balance gains.
const MAX_PIECES: usize = 512;
/// The neighbours of the vertices that changed are marked if they are under one in this many of all the voters.
const MARKED_SHARE: usize = 8;

/// The voters of each vertex. The relation is symmetric, so they are also the vertices for which it votes.
#[derive(Clone, Copy)]
struct Voters<'a> {
    edges: PatternView<'a>,
    transposed: Option<PatternView<'a>>,
}

impl<'a> Voters<'a> {
    /// A vertex's vector in each pattern.
    #[inline(always)]
    fn of(self, vertex: usize) -> impl Iterator<Item = &'a [u32]> {
        let incoming = self.transposed.map(|transposed| transposed.vector(vertex));
        std::iter::once(self.edges.vector(vertex)).chain(incoming)
    }

    fn work_before(self, vertex: usize) -> usize {
        let incoming = self.transposed.map_or(0, |transposed| transposed.offset(vertex));
        self.edges.offset(vertex) + incoming + VERTEX_WORK * vertex
    }

    fn mark_neighbours(self, vertices: &[u32], marks: SharedSlice<'_, bool>) {
        for &vertex in vertices {
            self.of(vertex as usize).flatten().for_each(|&neighbour| marks.set(neighbour as usize, true));
        }
    }
}

pub(super) fn vote(cpu: Cpu, job: &Vote<'_>) -> Result<Array> {
    let voters = Voters { edges: job.edges.host()?, transposed: job.transposed.map(Pattern::host).transpose()? };
    let size = job.edges.vectors();
    let piece_work = (voters.work_before(size) / MAX_PIECES).max(GRAIN / 8);
    let cuts = host::balanced_cuts(size, piece_work, |vertex| voters.work_before(vertex));
    let labels = job.labels.host::<u32>()?;
    let max_label = labels.iter().copied().fold(0, u32::max);
    let has_own_labels = job.transposed.is_none() && labels.iter().zip(0..).all(|(&label, vertex)| label == vertex);
    let first = host::tabulate(size, |vertex| labels[vertex])?;
    let second = host::tabulate(size, |vertex| labels[vertex])?;
    let mut marks = host::zeroed(size)?;
    let marks = SharedSlice::new(&mut marks);

    let last = Team::run_for(voters.work_before(size), |team| {
        let mut counters = PerMember::new(team, || Counter::new(max_label));
        let mut has_marks = false;
        job.take_rounds(first, second, |number, latest, earlier| {
            if number == 0 && has_own_labels {
                // No two voters agree, so the first one wins.
                for (label, vertex) in earlier.iter_mut().zip(0..) {
                    *label = voters.edges.vector(vertex).first().copied().unwrap_or(*label);
                }
                return Ok(true);
            }
            let round = Round { voters, latest, earlier: SharedSlice::new(earlier), marks: has_marks.then_some(marks) };
            burble::timed("count", job.voters(), "voters", || {
                team.for_each(cuts.len() - 1, |member, piece| {
                    let vertices = cuts[piece]..cuts[piece + 1];
                    counters.with(member, |counter| cpu.run(CountPiece { counter, round, vertices }));
                })
            });
            let affected: usize = counters.iter_mut().map(|counter| std::mem::take(&mut counter.changed_voters)).sum();
            // The labels that the first round replaced were not those of an earlier one.
            has_marks = number > 0 && affected < job.voters() / MARKED_SHARE;
            if has_marks {
                team.each_member(|member| counters.with(member, |own| voters.mark_neighbours(&own.changed, marks)));
            }
            counters.iter_mut().for_each(|counter| counter.changed.clear());
            Ok(affected > 0)
        })
    })?;
    Ok(last.into())
}
