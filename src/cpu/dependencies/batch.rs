//! The neighbours of some vertices, laid end to end.
//!
//! A loop over each vertex's few neighbours mispredicts a branch or two for every vertex, and each time the processor
//! stops reading ahead. A batch is filled and sifted with no branch on the data, so its cache misses overlap.

use std::ops::Range;

use super::node::Node;
use crate::host::pack_flags;
use crate::host::simd::{Cpu, Kernel, Lanes, MAX_LANES, block, prefetch};
use crate::storage::{Offsets, PatternView};

/// The room in a batch. It stays in L1, with the nodes of its neighbours.
const ROOM: usize = 512;
/// A batch ends once it has this many neighbours. The last block may take it past that, and choosing writes one more.
const BATCH: usize = ROOM - 2 * MAX_LANES;
/// The entries of a vertex are prefetched this many vertices before they are read, and its offsets twice as many.
const VERTICES_AHEAD: usize = 12;

pub(super) struct Batch {
    len: usize,
    neighbours: [u32; ROOM],
    /// For each neighbour, the number among the vertices of the one whose neighbour it is.
    owners: [u32; ROOM],
    /// For each neighbour, its level when that was last looked up.
    levels: [u32; ROOM],
    /// The positions of the neighbours that were last chosen.
    chosen: [u32; ROOM],
}

impl Batch {
    pub(super) fn new() -> Self {
        Self { len: 0, neighbours: [0; ROOM], owners: [0; ROOM], levels: [0; ROOM], chosen: [0; ROOM] }
    }

    /// Calls `consume` with one batch after another, which together have the vectors of `vertices` in order.
    #[inline(always)]
    pub(super) fn for_each(&mut self, graph: PatternView<'_>, vertices: &[u32], mut consume: impl FnMut(&mut Self)) {
        vertices.iter().take(VERTICES_AHEAD).for_each(|&vertex| prefetch_entries(graph, vertex));
        let mut len = 0;
        for (owner, &vertex) in vertices.iter().enumerate() {
            prefetch_ahead(graph, vertices, owner);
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

    /// Reads the level of each neighbour, by which [`Self::in_levels`] chooses.
    #[inline(always)]
    pub(super) fn look_up_levels(&mut self, nodes: &[Node]) {
        for (level, &neighbour) in self.levels.iter_mut().zip(&self.neighbours[..self.len]) {
            *level = nodes[neighbour as usize].level();
        }
    }

    /// The links to the neighbours whose levels were in a range, in order.
    #[inline(always)]
    pub(super) fn in_levels(&mut self, cpu: Cpu, wanted: Range<u32>) -> Links<'_> {
        let count = cpu.run(Sift { keys: &self.levels, len: self.len, wanted, chosen: &mut self.chosen });
        Links { batch: self, chosen: &self.chosen[..count] }
    }

    /// The links to the neighbours whose bit is set, in order.
    #[inline(always)]
    pub(super) fn marked(&mut self, cpu: Cpu, bitmap: &[u32]) -> Links<'_> {
        let count = cpu.run(Probe { bitmap, keys: &self.neighbours[..self.len], chosen: &mut self.chosen });
        Links { batch: self, chosen: &self.chosen[..count] }
    }
}

/// Prefetches for the vertices that come a little after the one of this number.
#[inline(always)]
pub(super) fn prefetch_ahead(graph: PatternView<'_>, vertices: &[u32], number: usize) {
    if let Some(&later) = vertices.get(number + 2 * VERTICES_AHEAD) {
        match graph.offsets {
            Offsets::Narrow(offsets) => prefetch(offsets, later as usize),
            Offsets::Wide(offsets) => prefetch(offsets, later as usize),
        }
    }
    if let Some(&later) = vertices.get(number + VERTICES_AHEAD) {
        prefetch_entries(graph, later);
    }
}

/// Even a short vector takes two cache lines, because a whole block of it is copied.
#[inline(always)]
fn prefetch_entries(graph: PatternView<'_>, vertex: u32) {
    let places = graph.range(vertex as usize);
    let lines = if places.len() > MAX_LANES { 4 } else { 2 };
    for line in 0..lines {
        prefetch(graph.indices, places.start + line * MAX_LANES);
    }
}

/// Some entries of a batch.
#[derive(Clone, Copy)]
pub(super) struct Links<'a> {
    batch: &'a Batch,
    chosen: &'a [u32],
}

impl Links<'_> {
    #[inline(always)]
    pub(super) fn iter(self) -> impl ExactSizeIterator<Item = Link> {
        self.chosen.iter().map(move |&position| {
            // The remainder changes nothing, and spares the checks of the bounds.
            let position = position as usize % ROOM;
            Link { owner: self.batch.owners[position] as usize, neighbour: self.batch.neighbours[position] }
        })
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
        for first in (0..self.keys.len()).step_by(L::PROBED) {
            let found = lanes.probe(self.bitmap, &self.keys[first..], L::PROBED.min(self.keys.len() - first));
            let positions: [u32; MAX_LANES] = std::array::from_fn(|lane| (first + lane) as u32);
            count += lanes.pack(&positions[..L::PROBED], found.into(), block(self.chosen, count));
        }
        count
    }
}

/// Lists the positions of the first `len` keys that are `wanted`, and counts them.
struct Sift<'a> {
    keys: &'a [u32; ROOM],
    len: usize,
    wanted: Range<u32>,
    chosen: &'a mut [u32],
}

impl Kernel for Sift<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> usize {
        let span = self.wanted.end - self.wanted.start;
        let mut count = 0;
        let (groups, _) = self.keys.as_chunks::<64>();
        for (first, keys) in (0..self.len).step_by(64).zip(groups) {
            let flags = keys.map(|key| u8::from(key.wrapping_sub(self.wanted.start) < span));
            let bits = pack_flags(&flags) & u64::MAX >> (first + 64).saturating_sub(self.len);
            for lane in (0..64.min(self.len - first)).step_by(L::WIDTH) {
                let lane_bits = bits >> lane & !(u64::MAX << L::WIDTH);
                count += lanes.pack(&POSITIONS[first + lane..], lane_bits, block(self.chosen, count));
            }
        }
        count
    }
}

/// Each position in a batch.
static POSITIONS: [u32; ROOM] = {
    let mut positions = [0; ROOM];
    let mut position = 0;
    while position < ROOM {
        positions[position] = position as u32;
        position += 1;
    }
    positions
};
