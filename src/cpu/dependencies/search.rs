//! One source's search, out through its levels and back, on a team of threads.
//!
//! A narrow level takes one step each way. On the way out that step counts the paths to its vertices and finds the next
//! level. After a wide level, the next is found by a *sweep* instead, in which every vertex that has not been reached
//! pulls from it (Beamer et al., 2012).

use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::levels::{Level, Levels};
use super::node::{Node, Scaled};
use super::steps::{Among, Claim, Graph, Steps, Worker};
use super::sums::Sums;
use crate::Result;
use crate::host::{self, Padded, SharedSlice, Team, lock};

/// An entry that is followed to its node costs about as much as this many that are looked up in a bitmap.
const NODE_COST: usize = 8;
/// A level is pulled from through a bitmap if that serves an entry for this many vertices of the graph.
const MAX_VERTICES_PER_PROBE: usize = 2;
/// The bitmap of a level with more than one vertex in this many is made by a pass over the nodes.
const SCANNED_LEVEL_SHARE: usize = 16;
/// The work of a vertex, in entries.
const VERTEX_WORK: usize = 4;
/// The work of a piece, unless that makes more pieces for each member than the limit.
const MIN_PIECE_WORK: usize = 1024;
const MAX_PIECES_PER_MEMBER: usize = 32;
/// A thread takes this many vertices at a time, whose nodes stay in its cache from their first use to their last.
const RUN: usize = 512;
/// The vertices in a piece of a pass over all of them. It is a multiple of 32.
const SWEEP_PIECE: usize = 2048;

pub(super) struct Search<'a> {
    graph: Graph<'a>,
    nodes: Vec<Node>,
    levels: Levels,
    bitmap: Vec<u32>,
    /// The low byte of the last level that the vertex was found to have an edge to. A stale one only costs time.
    marks: Vec<AtomicU8>,
    workers: Vec<Padded<Mutex<Worker>>>,
    /// The level number of the source in hand, or of the next one. No node has a higher one before the search.
    source_level: u32,
    /// The levels and entries of all the searches so far.
    levels_seen: usize,
    entries_seen: usize,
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
            bitmap: host::zeroed(vertices.div_ceil(32))?,
            marks: host::zeroed(vertices)?,
            workers: Vec::new(),
            source_level: 1,
            levels_seen: 0,
            entries_seen: 0,
        })
    }

    pub(super) fn mean_level_entries(&self) -> usize {
        self.entries_seen / self.levels_seen.max(1)
    }

    pub(super) fn add_dependencies(&mut self, source: u32, sums: &Sums, team: &mut Team<'_>) {
        if self.workers.len() < team.members() {
            self.workers.resize_with(team.members(), || Padded(Mutex::new(Worker::new())));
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
        // The level before the one in hand, unless the paths to that one have been counted.
        let mut counted_from = None;
        while let Some(level) = self.levels.end(number) {
            unread_entries -= level.entries;
            self.entries_seen += level.entries;
            number += 1;
            let pieces = piece_count(level, team);
            let is_contended = pieces > 1 && team.members() > 1;
            let claim = Claim { level: number, source_level: self.source_level, is_contended };
            let sweeps = level.entries * NODE_COST > unread_entries + self.nodes.len();
            if sweeps {
                if let Some(before) = counted_from.take() {
                    let has_bitmap = self.make_bitmap_for(level.entries, before, team);
                    let predecessors = self.among(before, has_bitmap);
                    self.step(level, team, &|steps, worker| steps.count_paths(worker, predecessors, None));
                }
                self.sweep(level, claim, team);
            } else {
                self.levels.begin(pieces);
                match counted_from.replace(level) {
                    Some(before) => self.finding_step(level, pieces, team, &|steps, worker| {
                        steps.count_paths(worker, Among::Level(before.number), Some(claim));
                    }),
                    None => {
                        self.finding_step(level, pieces, team, &|steps, worker| steps.find_successors(worker, claim))
                    }
                }
            }
        }
    }

    fn go_back(&mut self, sums: &Sums, team: &mut Team<'_>) {
        let last = self.levels.all().len() - 1;
        self.step(self.levels.all()[last], team, &|steps, worker| steps.end_paths_at(&worker.vertices));
        for depth in (1..last).rev() {
            let level = self.levels.all()[depth];
            let next = self.levels.all()[depth + 1];
            let has_bitmap = self.make_bitmap_for(level.entries, next, team);
            let successors = self.among(next, has_bitmap);
            if !has_bitmap || next.entries * NODE_COST > level.entries {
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
                        steps.end_paths_at(&[vertex]);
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
        team.for_each(pieces, |member, piece| {
            self.run_piece(level, piece, pieces, &mut lock(&self.workers[member].0), work);
        });
    }

    /// As [`Self::step`], for work that finds the next level.
    fn finding_step(&self, level: Level, pieces: usize, team: &mut Team<'_>, work: Work<'_>) {
        team.for_each(pieces, |member, piece| {
            let worker = &mut lock(&self.workers[member].0);
            self.run_piece(level, piece, pieces, worker, work);
            self.append_found(piece, worker);
        });
    }

    fn run_piece(&self, level: Level, piece: usize, pieces: usize, worker: &mut Worker, work: Work<'_>) {
        for run in host::ranges(piece * level.len / pieces..(piece + 1) * level.len / pieces, RUN) {
            worker.vertices.clear();
            self.levels
                .read(level, run, |listed| worker.vertices.extend(listed.iter().map(|vertex| vertex.load(Relaxed))));
            work(self.steps(), worker);
        }
    }

    fn append_found(&self, piece: usize, worker: &mut Worker) {
        let entries = worker.found.iter().map(|&vertex| self.graph.outgoing.range(vertex as usize).len()).sum();
        self.levels.append(piece, &worker.found, entries);
        worker.found.clear();
    }

    /// Finds the level after `frontier`, and counts the paths to it.
    fn sweep(&mut self, frontier: Level, claim: Claim, team: &mut Team<'_>) {
        self.make_bitmap(frontier, team);
        let vertices = self.nodes.len();
        // In a dense graph a piece has fewer vertices, so that there are enough pieces to share.
        let piece_len = (vertices * MIN_PIECE_WORK * 32).div_ceil(self.graph.incoming.indices.len()).min(SWEEP_PIECE);
        let pieces = vertices.div_ceil(piece_len);
        self.levels.begin(pieces);
        team.for_each(pieces, |member, piece| {
            let worker = &mut lock(&self.workers[member].0);
            let range = piece * piece_len..vertices.min((piece + 1) * piece_len);
            self.steps().sweep(worker, range, Among::Bitmap(&self.bitmap), claim);
            self.append_found(piece, worker);
        });
    }

    fn among(&self, level: Level, has_bitmap: bool) -> Among<'_> {
        if has_bitmap { Among::Bitmap(&self.bitmap) } else { Among::Level(level.number) }
    }

    /// Makes the bitmap of a level and returns true, if that pays when this many entries are tested.
    fn make_bitmap_for(&mut self, entries: usize, level: Level, team: &mut Team<'_>) -> bool {
        let pays = entries * MAX_VERTICES_PER_PROBE >= self.nodes.len();
        if pays {
            self.make_bitmap(level, team);
        }
        pays
    }

    fn make_bitmap(&mut self, level: Level, team: &mut Team<'_>) {
        let Self { nodes, bitmap, levels, .. } = self;
        if level.len * SCANNED_LEVEL_SHARE < nodes.len() || team.members() == 1 {
            bitmap.fill(0);
            return levels.read(level, 0..level.len, |listed| {
                for vertex in listed.iter().map(|vertex| vertex.load(Relaxed)) {
                    bitmap[vertex as usize / 32] |= 1 << (vertex % 32);
                }
            });
        }
        let words = SharedSlice::new(bitmap);
        team.for_each(nodes.len().div_ceil(SWEEP_PIECE), |_, piece| {
            let first = piece * SWEEP_PIECE;
            for (number, nodes) in nodes[first..nodes.len().min(first + SWEEP_PIECE)].chunks(32).enumerate() {
                let bits = nodes.iter().enumerate().map(|(bit, node)| u32::from(node.level() == level.number) << bit);
                words.set(first / 32 + number, bits.sum());
            }
        });
    }
}

/// How many pieces a level is cut into. Unless they are very few, each member has as many.
fn piece_count(level: Level, team: &Team<'_>) -> usize {
    let members = team.members();
    let pieces = (level.entries + VERTEX_WORK * level.len) / MIN_PIECE_WORK;
    if pieces < 4 || members == 1 {
        return 1;
    }
    let per_member = (pieces / members).min(MAX_PIECES_PER_MEMBER);
    level.len.min(if per_member == 0 { pieces } else { per_member * members })
}
