//! The neighbours of some vertices, laid end to end.
//!
//! A loop over each vertex's few neighbours mispredicts a branch or two for every vertex, and each time the processor
//! stops reading ahead. A batch is filled and sifted with no branch on the data, so its cache misses overlap.

use crate::host::simd::{Cpu, Kernel, Lanes, MAX_LANES, Sink, block, prefetch, prefetch_range};
use crate::storage::{Offsets, PatternView};

/// A batch ends once it has this many neighbours, which with their nodes stay in L1.
const BATCH: usize = 512;
/// The last block may take a batch past that, and a probe writes one block more.
const ROOM: usize = BATCH + 2 * MAX_LANES;
/// The entries of a vertex are prefetched this many vertices before they are read, and its offsets twice as many.
const VERTICES_AHEAD: usize = 12;

pub(super) struct Batch {
    len: usize,
    neighbours: [u32; ROOM],
    /// For each neighbour, the number among the vertices of the one whose neighbour it is.
    owners: [u32; ROOM],
    /// The positions of the neighbours that were last chosen.
    chosen: [u32; ROOM],
}

impl Batch {
    pub(super) fn new() -> Self {
        Self { len: 0, neighbours: [0; ROOM], owners: [0; ROOM], chosen: [0; ROOM] }
    }

    /// Calls `consume` with one batch after another, which together have the vectors of `vertices` in order.
    #[inline(always)]
    pub(super) fn for_each(&mut self, graph: PatternView<'_>, vertices: &[u32], mut consume: impl FnMut(&mut Self)) {
        let prefetch_offsets = |vertex: u32| match graph.offsets {
            Offsets::Narrow(offsets) => prefetch(offsets, vertex as usize),
            Offsets::Wide(offsets) => prefetch(offsets, vertex as usize),
        };
        let prefetch_entries = |vertex: u32| prefetch_range(graph.indices, &graph.range(vertex as usize));
        vertices.iter().take(VERTICES_AHEAD).for_each(|&vertex| prefetch_entries(vertex));

        let mut len = 0;
        for (owner, &vertex) in vertices.iter().enumerate() {
            if let Some(&later) = vertices.get(owner + 2 * VERTICES_AHEAD) {
                prefetch_offsets(later);
            }
            if let Some(&later) = vertices.get(owner + VERTICES_AHEAD) {
                prefetch_entries(later);
            }
            let mut places = graph.range(vertex as usize);
            while !places.is_empty() {
                // A whole block is copied, and the next one overwrites the excess.
                let rest = &graph.indices[places.start..];
                match rest.first_chunk() {
                    Some(whole) => *block(&mut self.neighbours, len) = *whole,
                    None => self.neighbours[len..len + rest.len()].copy_from_slice(rest),
                }
                block(&mut self.owners, len).fill(owner as u32);
                len += places.len().min(MAX_LANES);
                places.start += MAX_LANES;
                if len >= BATCH {
                    self.len = std::mem::take(&mut len);
                    consume(self);
                }
            }
        }
        self.len = len;
        consume(self);
    }

    pub(super) fn neighbours(&self) -> &[u32] {
        &self.neighbours[..self.len]
    }

    /// The links to the neighbours that pass a test, in order.
    #[inline(always)]
    pub(super) fn passing(&mut self, passes: impl Fn(u32) -> bool) -> impl Iterator<Item = Link> {
        let mut count = 0;
        for (position, &neighbour) in self.neighbours[..self.len].iter().enumerate() {
            self.chosen[count] = position as u32;
            count += usize::from(passes(neighbour));
        }
        self.links(count)
    }

    /// The links to the neighbours whose bit is set, in order.
    #[inline(always)]
    pub(super) fn marked(&mut self, cpu: Cpu, bitmap: &[u32]) -> impl Iterator<Item = Link> {
        let count = cpu.run(Probe { bitmap, keys: &self.neighbours[..self.len], chosen: &mut self.chosen });
        self.links(count)
    }

    #[inline(always)]
    fn links(&self, count: usize) -> impl Iterator<Item = Link> {
        let link = |&position: &u32| Link {
            owner: self.owners[position as usize] as usize,
            neighbour: self.neighbours[position as usize],
        };
        self.chosen[..count].iter().map(link)
    }
}

/// An entry of a batch.
pub(super) struct Link {
    pub(super) owner: usize,
    pub(super) neighbour: u32,
}

/// Lists the positions of the keys whose bit is set, and counts them.
struct Probe<'a> {
    bitmap: &'a [u32],
    keys: &'a [u32],
    chosen: &'a mut [u32],
}

impl Kernel for Probe<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> usize {
        let mut count = 0;
        for first in (0..self.keys.len()).step_by(L::WIDTH) {
            let sink = Sink { base: first as u32, out: block(self.chosen, count) };
            count += lanes.probe(self.bitmap, &self.keys[first..], Some(sink));
        }
        count
    }
}
