//! Peels edges by their triangles (Wang and Cheng, 2012), a round at a time (Kabir and Madduri, 2017).
//!
//! Removing an edge intersects the vectors of its two ends, as a dot product would. Beside that, the job takes a few
//! passes over the entries.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytemuck::Zeroable;

use super::rounds::{Peelable, Round, peel};
use crate::cpu::compact::LiveEntries;
use crate::cpu::matching::{Matches, Sides, list_matches};
use crate::host::simd::{Cpu, Kernel, Lanes, prefetch};
use crate::host::{self, GRAIN};
use crate::kernel::{PeelEdges, PeeledEdges, Wanted};
use crate::storage::{Compressed, Pattern, PatternView, Values};
use crate::{Result, burble};

pub(in crate::cpu) fn peel_edges(cpu: Cpu, job: &PeelEdges) -> Result<PeeledEdges> {
    let graph = job.graph.host()?;
    let counts = job.counts.host::<u32>()?;
    let states = host::tabulate(counts.len(), |place| State { count: counts[place].into(), ..State::zeroed() })?;
    let edges = Edges { cpu, graph, states };
    let cuts = graph.cuts(GRAIN);
    let pieces = host::map_each(cuts.windows(2), |cut| edges.upper_entries(cut[0]..cut[1]).collect());
    let stop = burble::timed("peel", counts.len(), "entries", || {
        peel(&edges, pieces, &job.limits, rayon::current_num_threads())
    });

    host::map_each(cuts.windows(2), |cut| {
        for edge in edges.upper_entries(cut[0]..cut[1]) {
            let count = edges.count(edge);
            if count != counts[edges.place(edge)] {
                edges.state(edges.mirror(edge)).count.store(count, Relaxed);
            }
        }
    });
    let is_removed = |state: &State| state.is_gone_before(stop.number);
    Ok(PeeledEdges {
        removed: edges.select(&job.graph, is_removed)?,
        remaining: edges.select(&job.graph, |state| !is_removed(state))?,
        next_level: stop.level,
    })
}

/// An entry, given by its vector and its position in that vector. An edge is identified by its entry above the
/// diagonal.
#[derive(Clone, Copy)]
struct Entry {
    vector: u32,
    within: u32,
}

/// What is kept for each entry.
#[derive(Zeroable)]
struct State {
    /// The round that removes the edge, or 0 if none is known yet.
    round: AtomicU32,
    /// For an entry `(i, j)`, 1 more than the position of `(j, i)` in its vector, or 0 until that has been searched
    /// for.
    mirror: AtomicU32,
    /// During the rounds, only the count above the diagonal is kept up.
    count: AtomicU32,
}

impl State {
    #[inline(always)]
    fn is_gone_before(&self, round: u32) -> bool {
        (1..round).contains(&self.round.load(Relaxed))
    }
}

struct Edges<'a> {
    cpu: Cpu,
    graph: PatternView<'a>,
    states: Vec<State>,
}

impl Edges<'_> {
    #[inline(always)]
    fn place(&self, entry: Entry) -> usize {
        self.graph.offset(entry.vector as usize) + entry.within as usize
    }

    #[inline(always)]
    fn index(&self, entry: Entry) -> u32 {
        self.graph.indices[self.place(entry)]
    }

    #[inline(always)]
    fn state(&self, entry: Entry) -> &State {
        &self.states[self.place(entry)]
    }

    fn upper_entries(&self, vectors: Range<usize>) -> impl Iterator<Item = Entry> {
        vectors.flat_map(|vector| {
            let indices = self.graph.vector(vector);
            let first = indices.partition_point(|&index| index as usize <= vector);
            (first as u32..indices.len() as u32).map(move |within| Entry { vector: vector as u32, within })
        })
    }

    /// The entry `(j, i)` that goes with an entry `(i, j)`. If the pattern is not symmetric after all and lacks it,
    /// this is the entry itself.
    #[inline(always)]
    fn mirror(&self, entry: Entry) -> Entry {
        let vector = self.index(entry);
        if let Some(within) = self.state(entry).mirror.load(Relaxed).checked_sub(1) {
            return Entry { vector, within };
        }
        let Ok(within) = self.graph.vector(vector as usize).binary_search(&entry.vector) else { return entry };
        self.state(entry).mirror.store(within as u32 + 1, Relaxed);
        Entry { vector, within: within as u32 }
    }

    /// Takes a triangle from the count of the edge that has this entry.
    #[inline(always)]
    fn lower_count(&self, entry: Entry, round: Round, next: &mut Vec<Entry>) {
        let edge = if entry.vector < self.index(entry) { entry } else { self.mirror(entry) };
        if self.state(edge).count.fetch_sub(1, Relaxed) == round.level + 1 {
            self.schedule(edge, round.number + 1);
            next.push(edge);
        }
    }

    #[inline(always)]
    fn remove_edge(&self, lanes: impl Lanes, edge: Entry, round: Round, matches: &mut Matches, next: &mut Vec<Entry>) {
        let triangles = self.count(edge);
        self.state(edge).count.store(round.level, Relaxed);
        if triangles == 0 {
            return;
        }
        let neighbours = |end: u32| self.graph.vector(end as usize);
        let mut long = edge.vector;
        let mut short = self.index(edge);
        if neighbours(long).len() < neighbours(short).len() {
            std::mem::swap(&mut long, &mut short);
        }
        matches.clear();
        let vectors = Sides { resident: neighbours(long), streamed: neighbours(short) };
        list_matches(lanes, vectors, Sides { resident: 0, streamed: 0 }, matches);

        // The states are far apart, and each triangle's branches would wait for them in turn.
        let long_start = self.graph.offset(long as usize);
        let short_start = self.graph.offset(short as usize);
        for (in_long, in_short) in matches.resident_positions().zip(matches.streamed_positions()) {
            prefetch(&self.states, long_start + in_long);
            prefetch(&self.states, short_start + in_short);
        }
        for (in_long, in_short) in matches.resident_positions().zip(matches.streamed_positions()) {
            let from_long = Entry { vector: long, within: in_long as u32 };
            let from_short = Entry { vector: short, within: in_short as u32 };
            self.break_triangle(from_long, from_short, round, next);
        }
    }

    /// Takes a triangle from the edges that stay. The two entries lead to its apex from the ends of the removed edge.
    #[inline(always)]
    fn break_triangle(&self, one: Entry, other: Entry, round: Round, next: &mut Vec<Entry>) {
        if self.state(one).is_gone_before(round.number) || self.state(other).is_gone_before(round.number) {
            return;
        }
        // If the round removes two edges of a triangle, both find it. Each has an end on the third edge, and the one
        // for which that end is the lower takes the triangle from it.
        let apex = self.index(other);
        let one_leaves = self.state(one).round.load(Relaxed) == round.number;
        let other_leaves = self.state(other).round.load(Relaxed) == round.number;
        if !one_leaves && (!other_leaves || one.vector < apex) {
            self.lower_count(one, round, next);
        }
        if !other_leaves && (!one_leaves || other.vector < apex) {
            self.lower_count(other, round, next);
        }
    }

    /// The counts of the entries that pass a test.
    fn select(&self, graph: &Pattern, keeps: impl Fn(&State) -> bool + Sync) -> Result<Compressed> {
        let live = LiveEntries::mark(graph.nnz(), &|start, flags| {
            for (flag, state) in flags.iter_mut().zip(&self.states[start..]) {
                *flag = keeps(state);
            }
        })?;
        let counts = host::assemble(&live.piece_bounds(), &|piece, counts: &mut [u32]| {
            let mut filled = 0;
            live.for_each_in(piece * GRAIN..graph.nnz().min((piece + 1) * GRAIN), |place| {
                counts[filled] = self.states[place].count.load(Relaxed);
                filled += 1;
            });
        })?;
        let pattern = live.compact_pattern(self.cpu, graph, Wanted::Everything)?;
        Ok(Compressed { width: graph.vectors(), pattern, values: Values::Each(counts.into()) })
    }
}

impl Peelable for Edges<'_> {
    type Item = Entry;
    type Workspace = Matches;

    #[inline(always)]
    fn count(&self, edge: Entry) -> u32 {
        self.state(edge).count.load(Relaxed)
    }

    fn schedule(&self, edge: Entry, round: u32) {
        self.state(edge).round.store(round, Relaxed);
        self.state(self.mirror(edge)).round.store(round, Relaxed);
    }

    fn work(&self, edge: Entry) -> usize {
        self.graph.range(edge.vector as usize).len() + self.graph.range(self.index(edge) as usize).len()
    }

    fn remove(&self, edges: &[Entry], round: Round, matches: &mut Matches, next: &mut Vec<Entry>) {
        self.cpu.run(Remove { graph: self, edges, round, matches, next });
    }
}

/// [`Peelable::remove`], compiled for each instruction set.
struct Remove<'a> {
    graph: &'a Edges<'a>,
    edges: &'a [Entry],
    round: Round,
    matches: &'a mut Matches,
    next: &'a mut Vec<Entry>,
}

impl Kernel for Remove<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        for &edge in self.edges {
            self.graph.remove_edge(lanes, edge, self.round, self.matches, self.next);
        }
    }
}
