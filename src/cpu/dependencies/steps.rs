//! What one thread does with a piece of a level, on the way out and on the way back.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::batch::{Batch, Link};
use super::node::{Node, Scaled};
use super::sums::Sums;
use crate::host::simd::Cpu;
use crate::storage::PatternView;

#[derive(Clone, Copy)]
pub(super) struct Graph<'a> {
    pub(super) cpu: Cpu,
    pub(super) outgoing: PatternView<'a>,
    pub(super) incoming: PatternView<'a>,
    /// True if the two patterns are one.
    pub(super) is_symmetric: bool,
}

/// How the vertices of the level that a step pulls from are told from the others.
#[derive(Clone, Copy)]
pub(super) enum Among<'a> {
    /// By the level in their nodes.
    Level(u32),
    /// By a bitmap, which stays in the cache where the nodes do not.
    Bitmap(&'a [u32]),
}

/// How a step claims the vertices that it finds for the next level.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub(super) level: u32,
    /// A node with a lower level than this has not been reached.
    pub(super) source_level: u32,
    /// True if other threads claim vertices at the same time.
    pub(super) is_contended: bool,
}

/// One thread's buffers.
pub(super) struct Worker {
    /// The vertices that a step works on. The caller lists them.
    pub(super) vertices: Vec<u32>,
    /// The vertices that were found for the next level. The caller takes them.
    pub(super) found: Vec<u32>,
    /// A sum for each of `vertices`.
    sums: Vec<Scaled>,
    batch: Batch,
}

/// What every step reads.
#[derive(Clone, Copy)]
pub(super) struct Steps<'a> {
    pub(super) graph: Graph<'a>,
    pub(super) nodes: &'a [Node],
}

impl Worker {
    pub(super) fn new() -> Self {
        Self { vertices: Vec::new(), found: Vec::new(), sums: Vec::new(), batch: Batch::new() }
    }
}

impl Steps<'_> {
    #[inline(always)]
    fn node(&self, vertex: u32) -> &Node {
        &self.nodes[vertex as usize]
    }

    /// Calls `add(sum, term)` for each neighbour in a batch that is `among` a level.
    #[inline(always)]
    fn pull(&self, batch: &mut Batch, among: Among<'_>, sums: &mut [Scaled], add: impl Fn(&mut Scaled, Scaled)) {
        let add_link = |link: Link| add(&mut sums[link.owner], self.node(link.neighbour).scaled());
        match among {
            Among::Level(level) => batch.passing(|vertex| self.node(vertex).level() == level).for_each(add_link),
            Among::Bitmap(bitmap) => batch.marked(self.graph.cpu, bitmap).for_each(add_link),
        }
    }

    /// Claims the neighbours in a batch that have not been reached.
    #[inline(always)]
    fn claim(&self, batch: &mut Batch, claim: Claim, found: &mut Vec<u32>) {
        let mut count = found.len();
        found.resize(count + batch.neighbours().len(), 0);
        for Link { neighbour, .. } in batch.passing(|vertex| self.node(vertex).level() < claim.source_level) {
            let level = &self.node(neighbour).level;
            let mut before = level.load(Relaxed);
            if !claim.is_contended {
                level.store(claim.level, Relaxed);
            } else if before != claim.level {
                before = level.swap(claim.level, Relaxed);
            }
            found[count] = neighbour;
            count += usize::from(before != claim.level);
        }
        found.truncate(count);
    }

    /// Counts the paths to the vertices from their `predecessors`. With a `claim`, it also finds their successors.
    pub(super) fn count_paths(&self, worker: &mut Worker, predecessors: Among<'_>, claim: Option<Claim>) {
        let claim_in_passing = claim.filter(|_| self.graph.is_symmetric);
        self.sum_paths(worker, predecessors, claim_in_passing);
        for (&vertex, &paths) in worker.vertices.iter().zip(&worker.sums) {
            self.node(vertex).set_paths(paths);
        }
        if let (Some(claim), None) = (claim, claim_in_passing) {
            self.find_successors(worker, claim);
        }
    }

    fn sum_paths(&self, worker: &mut Worker, predecessors: Among<'_>, claim: Option<Claim>) {
        let Worker { vertices, found, sums, batch } = worker;
        sums.clear();
        sums.resize(vertices.len(), Scaled::ZERO);
        batch.for_each(self.graph.incoming, vertices, |batch| {
            self.pull(batch, predecessors, sums, Scaled::add_paths);
            if let Some(claim) = claim {
                self.claim(batch, claim, found);
            }
        });
    }

    pub(super) fn find_successors(&self, worker: &mut Worker, claim: Claim) {
        let Worker { vertices, found, batch, .. } = worker;
        batch.for_each(self.graph.outgoing, vertices, |batch| self.claim(batch, claim, found));
    }

    /// Finds those of a range of vertices that are new and have a predecessor in `frontier`, and counts their paths.
    pub(super) fn sweep(&self, worker: &mut Worker, range: Range<usize>, frontier: Among<'_>, claim: Claim) {
        worker.vertices.resize(range.len(), 0);
        let mut count = 0;
        for vertex in range {
            let is_new = self.nodes[vertex].level() < claim.source_level;
            worker.vertices[count] = vertex as u32;
            count += usize::from(is_new & !self.graph.incoming.range(vertex).is_empty());
        }
        worker.vertices.truncate(count);
        self.sum_paths(worker, frontier, None);
        for (&vertex, &paths) in worker.vertices.iter().zip(&worker.sums) {
            if paths.value > 0.0 {
                self.node(vertex).level.store(claim.level, Relaxed);
                self.node(vertex).set_paths(paths);
                worker.found.push(vertex);
            }
        }
    }

    /// Sets the mark of each vertex that has an edge to one of the vertices.
    pub(super) fn mark_predecessors(&self, worker: &mut Worker, marks: &[AtomicU8], mark: u8) {
        worker.batch.for_each(self.graph.incoming, &worker.vertices, |batch| {
            for link in batch.passing(|vertex| marks[vertex as usize].load(Relaxed) != mark) {
                marks[link.neighbour as usize].store(mark, Relaxed);
            }
        });
    }

    /// Gets vertices that have no successor ready to be pulled from.
    pub(super) fn end_paths_at(&self, vertices: &[u32]) {
        for &vertex in vertices {
            let value = &self.node(vertex).value;
            value.set(1.0 / value.get());
        }
    }

    /// Adds the dependency on each vertex to `totals`, and gets the vertex ready to be pulled from.
    pub(super) fn accumulate(&self, worker: &mut Worker, successors: Among<'_>, totals: &Sums) {
        let Worker { vertices, sums, batch, .. } = worker;
        sums.clear();
        sums.extend(vertices.iter().map(|&vertex| Scaled { value: 0.0, ..self.node(vertex).scaled() }));
        vertices.iter().for_each(|&vertex| totals.prefetch(vertex));
        batch.for_each(self.graph.outgoing, vertices, |batch| self.pull(batch, successors, sums, Scaled::add_share));
        for (&vertex, shares) in vertices.iter().zip(sums) {
            let value = &self.node(vertex).value;
            let paths = value.get();
            let dependency = paths * shares.value;
            value.set((1.0 + dependency) / paths);
            totals.add(vertex, dependency);
        }
    }
}
