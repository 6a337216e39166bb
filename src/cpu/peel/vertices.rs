//! Peels vertices by their degrees, which gives their core numbers (Batagelj and Zaversnik, 2003).
//!
//! Each entry is read once, when its vertex is removed.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::rounds::{Peelable, Round, peel};
use crate::host::simd::{prefetch, prefetch_range};
use crate::host::{self, GRAIN};
use crate::kernel::PeelLimits;
use crate::storage::{Array, Pattern, PatternView};
use crate::{Result, burble};

/// The entries of a vertex are prefetched this many vertices before it is removed.
const VERTICES_AHEAD: usize = 4;

pub(in crate::cpu) fn core_numbers(graph: &Pattern) -> Result<Array> {
    let view = graph.host()?;
    let degrees = host::tabulate(view.vectors(), |vertex| AtomicU32::new(view.range(vertex).len() as u32))?;
    let vertices = Vertices { graph: view, degrees };
    let pieces = host::map_each(host::ranges(0..view.vectors(), GRAIN), |range| {
        range.filter(|&vertex| !view.range(vertex).is_empty()).map(|vertex| vertex as u32).collect()
    });
    burble::timed("peel", graph.nnz(), "entries", || peel(&vertices, pieces, &PeelLimits::NONE));
    Ok(host::tabulate(view.vectors(), |vertex| vertices.count(vertex as u32))?.into())
}

struct Vertices<'a> {
    graph: PatternView<'a>,
    degrees: Vec<AtomicU32>,
}

impl Peelable for Vertices<'_> {
    type Item = u32;
    type Workspace = ();

    fn count(&self, vertex: u32) -> u32 {
        self.degrees[vertex as usize].load(Relaxed)
    }

    /// A vertex whose degree is at most the level is known by that alone to be gone or going.
    fn schedule(&self, _vertex: u32, _round: u32) {}

    fn work(&self, vertex: u32) -> usize {
        self.graph.range(vertex as usize).len()
    }

    fn remove(&self, vertices: &[u32], round: Round, _: &mut (), next: &mut Vec<u32>) {
        for (number, &vertex) in vertices.iter().enumerate() {
            if let Some(&later) = vertices.get(number + VERTICES_AHEAD) {
                prefetch_range(self.graph.indices, &self.graph.range(later as usize));
            }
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
