//! Peels vertices by their degrees, which gives their core numbers (Batagelj and Zaversnik, 2003).
//!
//! Each entry is read once, when its vertex is removed.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::rounds::{Peelable, Round, peel};
use crate::Result;
use crate::host::simd::{prefetch, prefetch_range};
use crate::host::{self, GRAIN};
use crate::kernel::PeelLimits;
use crate::storage::{Array, Pattern, PatternView};

/// The entries of a vertex are prefetched this many vertices before it is removed.
const VERTICES_AHEAD: usize = 4;
/// One thread needs no atomics, and beats a team unless the work times the team's threads is at least this much. An
/// entry is one unit of work, and a vertex is `VERTEX_WORK`.
const MIN_SHARED_SIZE: usize = 1 << 23;
const VERTEX_WORK: usize = 4;

pub(in crate::cpu) fn core_numbers(graph: &Pattern) -> Result<Array> {
    let view = graph.host()?;
    let degrees = host::tabulate(view.vectors(), |vertex| AtomicU32::new(view.range(vertex).len() as u32))?;
    let vertices = Vertices { graph: view, degrees };
    let pieces = host::map_each(host::ranges(0..view.vectors(), GRAIN), |range| {
        Vec::from_iter(range.start as u32..range.end as u32)
    });
    let work = graph.nnz() + VERTEX_WORK * view.vectors();
    let is_shared = work > GRAIN && work * rayon::current_num_threads() >= MIN_SHARED_SIZE;
    let threads = if is_shared { rayon::current_num_threads() } else { 1 };
    peel(&vertices, pieces, &PeelLimits::NONE, threads);
    Ok(host::tabulate(view.vectors(), |vertex| vertices.count(vertex as u32))?.into())
}

struct Vertices<'a> {
    graph: PatternView<'a>,
    degrees: Vec<AtomicU32>,
}

impl Peelable for Vertices<'_> {
    type Item = u32;
    type Workspace = Vec<u32>;

    fn count(&self, vertex: u32) -> u32 {
        self.degrees[vertex as usize].load(Relaxed)
    }

    /// A vertex whose degree is at most the level is known by that alone to be gone or going.
    fn schedule(&self, _vertex: u32, _round: u32) {}

    fn work(&self, vertex: u32) -> usize {
        self.graph.range(vertex as usize).len()
    }

    fn remove(&self, vertices: &[u32], round: Round, room: &mut Vec<u32>, next: &mut Vec<u32>) {
        if round.is_shared {
            self.remove_with_others(vertices, round, next)
        } else {
            self.remove_alone(vertices, round, room, next)
        }
    }
}

impl Vertices<'_> {
    /// Whether a neighbour is lowered, and whether it goes next, cannot be predicted, so neither takes a branch. `room`
    /// only grows.
    fn remove_alone(&self, vertices: &[u32], round: Round, room: &mut Vec<u32>, next: &mut Vec<u32>) {
        let degrees = &self.degrees[..];
        let mut count = 0;
        for (number, &vertex) in vertices.iter().enumerate() {
            self.prefetch_entries(vertices, number);
            degrees[vertex as usize].store(round.level, Relaxed);
            let neighbours = self.graph.vector(vertex as usize);
            if room.len() < count + neighbours.len() {
                room.resize(2 * (count + neighbours.len()), 0);
            }
            let room = &mut room[..];
            for &neighbour in neighbours {
                let degree = degrees[neighbour as usize].load(Relaxed);
                degrees[neighbour as usize].store(degree - u32::from(degree > round.level), Relaxed);
                room[count] = neighbour;
                count += usize::from(degree == round.level + 1);
            }
        }
        next.extend(&room[..count]);
    }

    #[inline(always)]
    fn prefetch_entries(&self, vertices: &[u32], number: usize) {
        if let Some(&later) = vertices.get(number + VERTICES_AHEAD) {
            prefetch_range(self.graph.indices, &self.graph.range(later as usize));
        }
    }

    fn remove_with_others(&self, vertices: &[u32], round: Round, next: &mut Vec<u32>) {
        for (number, &vertex) in vertices.iter().enumerate() {
            self.prefetch_entries(vertices, number);
            // Threads that lowered the degree at the same time may have taken it below the level.
            self.degrees[vertex as usize].store(round.level, Relaxed);
            let neighbours = self.graph.vector(vertex as usize);
            // An atomic waits for its cache line with no other load under way, so the lines are asked for first.
            for &neighbour in neighbours {
                prefetch(&self.degrees, neighbour as usize);
            }
            for &neighbour in neighbours {
                let degree = &self.degrees[neighbour as usize];
                if degree.load(Relaxed) > round.level && degree.fetch_sub(1, Relaxed) == round.level + 1 {
                    next.push(neighbour);
                }
            }
        }
    }
}
