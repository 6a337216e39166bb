//! The search from one source, on a team of threads. It goes forward through the levels to count paths, which is the
//! way out, and then backward to sum dependencies, which is the way back.
//!
//! A narrow level takes one step each way. On the way out that step counts the paths to its vertices and finds the next
//! level. After a wide level, the next is found by a *sweep* instead, in which every vertex that has not been reached
//! pulls from it (Beamer et al., 2012).

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::levels::{Level, Levels};
use super::lookup::Lookup;
use super::node::{Node, Scaled};
use super::steps::{Claim, Graph, Steps, Worker};
use super::sums::Sums;
use crate::Result;
use crate::host::{self, PerMember, Team};

/// An entry that is followed to its node costs about as much as this many that are looked up in a bitmap.
const NODE_COST: usize = 8;
/// The work of a vertex, in entries.
const VERTEX_WORK: usize = 4;
/// The work of a piece, unless that makes more pieces for each member than the limit.
const MIN_PIECE_WORK: usize = 1024;
const MAX_PIECES_PER_MEMBER: usize = 32;
/// A level of fewer pieces than this is left to one thread.
const MIN_SHARED_PIECES: usize = 4;
/// A thread takes this many vertices at a time, whose nodes stay in its cache from their first use to their last.
const RUN: usize = 512;
/// A piece of a sweep has about this many entries, and at most this many vertices.
const SWEEP_PIECE_ENTRIES: usize = 1 << 15;
const MAX_SWEEP_PIECE_VERTICES: usize = 2048;

pub(super) struct Search<'a> {
    graph: Graph<'a>,
    nodes: Vec<Node>,
    levels: Levels,
    lookup: Lookup,
    /// The low byte of the last level that the vertex was found to have an edge to. A stale one only costs time.
    marks: Vec<AtomicU8>,
    workers: PerMember<Worker>,
    /// The level number of the source in hand, or of the next one. No node has a higher one before the search.
    source_level: u32,
    /// The levels and entries of all the searches so far.
    pub(super) levels_seen: usize,
    pub(super) entries_seen: usize,
}

/// What a step does with each run of a level's vertices.
type Work<'a> = &'a (dyn Fn(Steps<'_>, &mut Worker) + Sync);

impl<'a> Search<'a> {
    pub(super) const BYTES_PER_VERTEX: usize = size_of::<Node>() + size_of::<u32>() + size_of::<u8>();

    pub(super) fn new(graph: Graph<'a>) -> Result<Self> {
        let vertices = graph.outgoing.vectors();
        Ok(Self {
            graph,
            nodes: host::cleared(vertices)?,
            levels: Levels::new(vertices)?,
            lookup: Lookup::new(graph.outgoing)?,
            marks: host::zeroed(vertices)?,
            workers: PerMember::default(),
            source_level: 1,
            levels_seen: 0,
            entries_seen: 0,
        })
    }

    pub(super) fn add_dependencies(&mut self, source: u32, sums: &Sums, team: &mut Team<'_>) {
        if self.workers.len() < team.members() {
            self.workers = PerMember::new(team, Worker::new);
        }
        if u32::try_from(self.source_level as usize + self.nodes.len() + 1).is_err() {
            self.nodes.iter().for_each(|node| node.level.store(0, Relaxed));
            self.source_level = 1;
        }
        self.go_out(source, team);
        self.go_back(sums, team);
        self.source_level += self.levels.all().len() as u32;
        self.levels_seen += self.levels.all().len();
    }

    fn go_out(&mut self, source: u32, team: &mut Team<'_>) {
        self.nodes[source as usize].level.store(self.source_level, Relaxed);
        self.nodes[source as usize].set_paths(Scaled::ONE);
        self.levels.clear();
        self.levels.begin(1);
        self.levels.append(0, &[source], self.graph.outgoing.range(source as usize).len());

        let mut unread_entries = self.graph.outgoing.indices.len();
        let mut number = self.source_level;
        // The level before the one in hand, if the paths from it have yet to be counted.
        let mut uncounted: Option<Level> = None;
        while let Some(level) = self.levels.end(number) {
            unread_entries -= level.entries;
            self.entries_seen += level.entries;
            number += 1;
            let claim = Claim { level: number, source_level: self.source_level, is_contended: false };
            if level.entries * NODE_COST > unread_entries + self.nodes.len() {
                if let Some(before) = uncounted.take() {
                    self.count_paths(level, before, team);
                }
                self.sweep(level, unread_entries, claim, team);
            } else {
                self.push(level, uncounted.replace(level), claim, team);
            }
        }
    }

    /// Finds the level after this one from its edges, and counts the paths to this one from the `uncounted` level.
    fn push(&mut self, level: Level, uncounted: Option<Level>, claim: Claim, team: &mut Team<'_>) {
        let pieces = piece_count(level, team);
        let claim = Claim { is_contended: pieces > 1, ..claim };
        self.levels.begin(pieces);
        let work: Work<'_> = &|steps, worker| match uncounted {
            Some(before) => steps.count_and_find(worker, before.number, claim),
            None => steps.find_successors(worker, claim),
        };
        self.share(pieces, team, |piece, worker| {
            self.run_piece(level, piece, pieces, worker, work);
            self.append_found(piece, worker);
        });
    }

    fn count_paths(&mut self, level: Level, before: Level, team: &mut Team<'_>) {
        if before.number == self.source_level {
            return self.step(level, team, &|steps, worker| steps.count_one_path(worker));
        }
        self.lookup.set(before, level.entries, &self.levels, &self.nodes, team);
        self.step(level, team, &|steps, worker| steps.count_paths(worker, self.lookup.among()));
    }

    /// Finds the level after `frontier`, and counts the paths to it.
    fn sweep(&mut self, frontier: Level, unread_entries: usize, claim: Claim, team: &mut Team<'_>) {
        self.lookup.set(frontier, unread_entries, &self.levels, &self.nodes, team);
        let vertices = self.nodes.len();
        let piece_len = (vertices * SWEEP_PIECE_ENTRIES).div_ceil(self.graph.incoming.indices.len());
        let piece_len = piece_len.min(MAX_SWEEP_PIECE_VERTICES);
        let pieces = vertices.div_ceil(piece_len);
        self.levels.begin(pieces);
        self.share(pieces, team, |piece, worker| {
            let range = piece * piece_len..vertices.min((piece + 1) * piece_len);
            self.steps().sweep(worker, range, self.lookup.among(), claim);
            self.append_found(piece, worker);
        });
    }

    fn go_back(&mut self, sums: &Sums, team: &mut Team<'_>) {
        let last = self.levels.all().len() - 1;
        self.step(self.levels.all()[last], team, &|steps, worker| {
            worker.vertices.iter().for_each(|&vertex| steps.end_paths_at(vertex));
        });
        for depth in (1..last).rev() {
            let level = self.levels.all()[depth];
            let next = self.levels.all()[depth + 1];
            self.lookup.set(next, level.entries, &self.levels, &self.nodes, team);
            let successors = self.lookup.among();
            if level.entries < MIN_PIECE_WORK.max(next.entries * NODE_COST) {
                self.step(level, team, &|steps, worker| steps.accumulate(worker, successors, sums));
                continue;
            }
            // Few of the vertices have a successor, so the entries of the others are not read.
            let mark = next.number as u8;
            self.step(next, team, &|steps, worker| steps.mark_predecessors(worker, &self.marks, mark));
            self.step(level, team, &|steps, worker| {
                worker.vertices.retain(|&vertex| {
                    let is_marked = self.marks[vertex as usize].load(Relaxed) == mark;
                    if !is_marked {
                        steps.end_paths_at(vertex);
                    }
                    is_marked
                });
                steps.accumulate(worker, successors, sums);
            });
        }
    }

    fn steps(&self) -> Steps<'_> {
        Steps { graph: self.graph, nodes: &self.nodes }
    }

    /// Does `work` on every vertex of a level.
    fn step(&self, level: Level, team: &mut Team<'_>, work: Work<'_>) {
        let pieces = piece_count(level, team);
        self.share(pieces, team, |piece, worker| self.run_piece(level, piece, pieces, worker, work));
    }

    fn share(&self, pieces: usize, team: &mut Team<'_>, work: impl Fn(usize, &mut Worker) + Sync) {
        team.for_each(pieces, |member, piece| self.workers.with(member, |worker| work(piece, worker)));
    }

    fn run_piece(&self, level: Level, piece: usize, pieces: usize, worker: &mut Worker, work: Work<'_>) {
        for run in host::ranges(piece * level.len / pieces..(piece + 1) * level.len / pieces, RUN) {
            self.levels.copy(level, run, &mut worker.vertices);
            work(self.steps(), worker);
        }
    }

    fn append_found(&self, piece: usize, worker: &mut Worker) {
        let entries = worker.found.iter().map(|&vertex| self.graph.outgoing.range(vertex as usize).len()).sum();
        self.levels.append(piece, &worker.found, entries);
        worker.found.clear();
    }
}

/// How many pieces a level is cut into. Unless they are very few, each member has as many.
fn piece_count(level: Level, team: &Team<'_>) -> usize {
    let members = team.members();
    let pieces = (level.entries + VERTEX_WORK * level.len) / MIN_PIECE_WORK;
    if pieces < MIN_SHARED_PIECES || members == 1 {
        return 1;
    }
    let per_member = (pieces / members).min(MAX_PIECES_PER_MEMBER);
    level.len.min(if per_member == 0 { pieces } else { per_member * members })
}
