//! What one thread does with some vertices of a level, on the way out and on the way back.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::batch::{Batch, Link, prefetch_ahead};
use super::lookup::Among;
use super::node::{Node, Scaled};
use super::sums::Sums;
use crate::host::simd::{Cpu, prefetch};
use crate::storage::PatternView;

#[derive(Clone, Copy)]
pub(super) struct Graph<'a> {
    pub(super) cpu: Cpu,
    pub(super) outgoing: PatternView<'a>,
    pub(super) incoming: PatternView<'a>,
    /// True if the two patterns are one.
    pub(super) is_symmetric: bool,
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

impl Worker {
    pub(super) fn new() -> Self {
        Self { vertices: Vec::new(), found: Vec::new(), sums: Vec::new(), batch: Batch::new() }
    }

    fn clear_sums(&mut self) {
        self.sums.clear();
        self.sums.resize(self.vertices.len(), Scaled::ZERO);
    }
}

/// What every step reads.
#[derive(Clone, Copy)]
pub(super) struct Steps<'a> {
    pub(super) graph: Graph<'a>,
    pub(super) nodes: &'a [Node],
}

impl Steps<'_> {
    /// Gives each vertex the one path that an edge from the source makes.
    pub(super) fn count_one_path(self, worker: &Worker) {
        worker.vertices.iter().for_each(|&vertex| self.nodes[vertex as usize].set_paths(Scaled::ONE));
    }

    /// Counts the paths to the vertices from their `predecessors`.
    pub(super) fn count_paths(self, worker: &mut Worker, predecessors: Among<'_>) {
        worker.clear_sums();
        self.pull(worker, self.graph.incoming, predecessors, Scaled::add_paths);
        self.set_paths(worker);
    }

    /// Claims the successors of the vertices.
    pub(super) fn find_successors(self, worker: &mut Worker, claim: Claim) {
        let Worker { vertices, found, batch, .. } = worker;
        batch.for_each(self.graph.outgoing, vertices, |batch| {
            batch.look_up_levels(self.nodes);
            self.claim(batch, claim, found);
        });
    }

    /// Counts the paths to the vertices and claims their successors. In a symmetric graph that takes one look at each
    /// neighbour.
    pub(super) fn count_and_find(self, worker: &mut Worker, predecessors_level: u32, claim: Claim) {
        if !self.graph.is_symmetric {
            self.count_paths(worker, Among::Level(predecessors_level));
            return self.find_successors(worker, claim);
        }
        worker.clear_sums();
        let Worker { vertices, found, sums, batch } = worker;
        batch.for_each(self.graph.outgoing, vertices, |batch| {
            batch.look_up_levels(self.nodes);
            let links = batch.in_levels(self.graph.cpu, predecessors_level..predecessors_level + 1);
            self.add_links(links.iter(), sums, Scaled::add_paths);
            self.claim(batch, claim, found);
        });
        self.set_paths(worker);
    }

    /// Finds those of a range of vertices that are new and have a predecessor in `frontier`, and counts their paths.
    pub(super) fn sweep(self, worker: &mut Worker, range: Range<usize>, frontier: Among<'_>, claim: Claim) {
        worker.vertices.resize(range.len(), 0);
        let listed = worker.vertices.as_mut_slice();
        let mut count = 0;
        for vertex in range {
            let is_new = self.nodes[vertex].level() < claim.source_level;
            listed[count] = vertex as u32;
            count += usize::from(is_new & !self.graph.incoming.range(vertex).is_empty());
        }
        worker.vertices.truncate(count);
        worker.clear_sums();
        self.pull(worker, self.graph.incoming, frontier, Scaled::add_paths);
        for (&vertex, &paths) in worker.vertices.iter().zip(&worker.sums) {
            if paths.value > 0.0 {
                self.nodes[vertex as usize].level.store(claim.level, Relaxed);
                self.nodes[vertex as usize].set_paths(paths);
                worker.found.push(vertex);
            }
        }
    }

    /// Sets the mark of each vertex that has an edge to one of the vertices.
    pub(super) fn mark_predecessors(self, worker: &mut Worker, marks: &[AtomicU8], mark: u8) {
        worker.batch.for_each(self.graph.incoming, &worker.vertices, |batch| {
            for &neighbour in batch.neighbours() {
                // Reading before writing lets a cache line that is already marked stay shared among the threads.
                if marks[neighbour as usize].load(Relaxed) != mark {
                    marks[neighbour as usize].store(mark, Relaxed);
                }
            }
        });
    }

    /// Gets a vertex that has no successor ready to be pulled from.
    #[inline]
    pub(super) fn end_paths_at(self, vertex: u32) {
        let value = &self.nodes[vertex as usize].value;
        value.set(1.0 / value.get());
    }

    /// Adds the dependency on each vertex to `totals`, and gets the vertex ready to be pulled from.
    pub(super) fn accumulate(self, worker: &mut Worker, successors: Among<'_>, totals: &Sums) {
        worker.sums.clear();
        worker.sums.extend(worker.vertices.iter().map(|&vertex| {
            totals.prefetch(vertex);
            Scaled { value: 0.0, ..self.nodes[vertex as usize].scaled() }
        }));
        self.pull(worker, self.graph.outgoing, successors, Scaled::add_share);
        for (&vertex, shares) in worker.vertices.iter().zip(&worker.sums) {
            let value = &self.nodes[vertex as usize].value;
            let paths = value.get();
            let dependency = paths * shares.value;
            value.set((1.0 + dependency) / paths);
            totals.add(vertex, dependency);
        }
    }

    fn set_paths(self, worker: &Worker) {
        for (&vertex, &paths) in worker.vertices.iter().zip(&worker.sums) {
            self.nodes[vertex as usize].set_paths(paths);
        }
    }

    /// Adds to each vertex's sum the values of its neighbours that are `among` a level.
    #[inline(always)]
    fn pull(self, worker: &mut Worker, graph: PatternView<'_>, among: Among<'_>, add: impl Fn(&mut Scaled, Scaled)) {
        let Worker { vertices, sums, batch, .. } = worker;
        match among {
            Among::Level(level) => batch.for_each(graph, vertices, |batch| {
                batch.look_up_levels(self.nodes);
                self.add_links(batch.in_levels(self.graph.cpu, level..level + 1).iter(), sums, &add);
            }),
            Among::Bitmap(bitmap) => batch.for_each(graph, vertices, |batch| {
                let links = batch.marked(self.graph.cpu, bitmap);
                links.iter().for_each(|link| prefetch(self.nodes, link.neighbour as usize));
                self.add_links(links.iter(), sums, &add);
            }),
            Among::Dense(values) => sum_dense(graph, vertices, values, sums),
        }
    }

    #[inline(always)]
    fn add_links(self, links: impl Iterator<Item = Link>, sums: &mut [Scaled], add: impl Fn(&mut Scaled, Scaled)) {
        for link in links {
            add(&mut sums[link.owner], self.nodes[link.neighbour as usize].scaled());
        }
    }

    /// Claims the neighbours in a batch that had not been reached when their levels were looked up.
    #[inline(always)]
    fn claim(self, batch: &mut Batch, claim: Claim, found: &mut Vec<u32>) {
        let links = batch.in_levels(self.graph.cpu, 0..claim.source_level).iter();
        let mut count = found.len();
        found.resize(count + links.len(), 0);
        let room = found.as_mut_slice();
        for Link { neighbour, .. } in links {
            let level = &self.nodes[neighbour as usize].level;
            let mut before = level.load(Relaxed);
            if !claim.is_contended {
                level.store(claim.level, Relaxed);
            } else if before != claim.level {
                before = level.swap(claim.level, Relaxed);
            }
            room[count] = neighbour;
            count += usize::from(before != claim.level);
        }
        found.truncate(count);
    }
}

/// Sets each vertex's sum to that of the values of all its neighbours.
fn sum_dense(graph: PatternView<'_>, vertices: &[u32], values: &[f64], sums: &mut [Scaled]) {
    for (number, (&vertex, sum)) in vertices.iter().zip(sums).enumerate() {
        prefetch_ahead(graph, vertices, number);
        // Four sums hide the latency of an addition.
        let mut parts = [0.0; 4];
        let (fours, rest) = graph.vector(vertex as usize).as_chunks::<4>();
        for four in fours {
            for (part, &neighbour) in parts.iter_mut().zip(four) {
                *part += values[neighbour as usize];
            }
        }
        for &neighbour in rest {
            parts[0] += values[neighbour as usize];
        }
        sum.value = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    }
}
