//! Joins trees along the edges that the first steps left.

use std::ops::Range;

use super::forest::Forest;
use crate::host::simd::prefetch;
use crate::host::{self, GRAIN};
use crate::storage::PatternView;

/// The vertices that have work are listed this many at a time.
const RUN: usize = 1024;
/// How many listed vertices ahead their first neighbour's parent is asked for. Their entries are asked for twice as
/// early.
const LOOK_AHEAD: usize = 8;

/// The entries that must be read.
#[derive(Clone, Copy)]
pub(super) enum Edges {
    All,
    /// Those that lead to an earlier vertex.
    ToEarlier,
    /// Those of each vertex until it is in the tree that has, or once had, this root.
    OutsideGiant(u32),
}

impl Edges {
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::All => "join by every entry",
            Self::ToEarlier => "join by the lower triangle",
            Self::OutsideGiant(_) => "join outside the giant",
        }
    }
}

/// Some of the entries of a vertex that has too many for one thread.
pub(super) struct HubPart {
    pub(super) vertex: u32,
    pub(super) places: Range<usize>,
}

/// One thread's state while it joins trees along edges.
pub(super) struct Joiner<'a> {
    pub(super) graph: PatternView<'a>,
    pub(super) forest: Forest<'a>,
    pub(super) edges: Edges,
}

impl Joiner<'_> {
    /// Joins some vertices to their neighbours, except for hubs, whose entries it returns.
    pub(super) fn join_vertices(&mut self, vertices: Range<usize>) -> Vec<HubPart> {
        let Self { graph, forest, .. } = *self;
        let mut hubs = Vec::new();
        let mut listed = [0; RUN];
        for run in host::ranges(vertices, RUN) {
            let unfinished = self.list_unfinished(run, &mut listed);
            for (k, &vertex) in unfinished.iter().enumerate() {
                // A compare-and-swap waits for every load before it, so only prefetches can overlap the cache misses.
                let first_place_of =
                    |ahead: usize| graph.offset(unfinished[(k + ahead).min(unfinished.len() - 1)] as usize);
                prefetch(graph.indices, first_place_of(2 * LOOK_AHEAD));
                forest.prefetch(graph.indices[first_place_of(LOOK_AHEAD)]);

                let mut places = graph.range(vertex as usize);
                if let Edges::ToEarlier = self.edges {
                    // The vertex was hooked to its first neighbour.
                    places.start += 1;
                }
                if places.len() <= GRAIN {
                    self.join_neighbours(vertex, &graph.indices[places]);
                } else {
                    hubs.extend(host::ranges(places, GRAIN).map(|places| HubPart { vertex, places }));
                }
            }
        }
        hubs
    }

    /// The vertices that have entries to read. They cannot be predicted, so they are listed with no branch.
    fn list_unfinished<'list>(&mut self, vertices: Range<usize>, listed: &'list mut [u32; RUN]) -> &'list [u32] {
        let Self { graph, forest, .. } = *self;
        if let Edges::OutsideGiant(giant) = &mut self.edges {
            *giant = forest.root(*giant);
        }
        let last_place = graph.indices.len() - 1;
        let mut count = 0;
        for vertex in vertices {
            let places = graph.range(vertex);
            let vertex = vertex as u32;
            let is_unfinished = match self.edges {
                Edges::All => !places.is_empty(),
                Edges::ToEarlier => (places.len() > 1) & (graph.indices[last_place.min(places.start + 1)] < vertex),
                Edges::OutsideGiant(giant) => !places.is_empty() & (forest.parent(forest.parent(vertex)) != giant),
            };
            listed[count] = vertex;
            count += usize::from(is_unfinished);
        }
        &listed[..count]
    }

    #[inline(always)]
    pub(super) fn join_neighbours(&mut self, vertex: u32, neighbours: &[u32]) {
        let forest = self.forest;
        match &mut self.edges {
            Edges::All => {
                let mut root = forest.root(vertex);
                for &neighbour in neighbours {
                    if forest.parent(neighbour) != root {
                        root = forest.join(root, neighbour);
                    }
                }
            }
            Edges::ToEarlier => {
                let mut root = vertex;
                for &neighbour in neighbours.iter().take_while(|&&neighbour| neighbour < vertex) {
                    root = forest.join(root, neighbour);
                }
            }
            Edges::OutsideGiant(giant) => {
                let mut root = forest.root(vertex);
                for &neighbour in neighbours {
                    *giant = forest.root(*giant);
                    if root == *giant {
                        break;
                    }
                    root = forest.join(root, neighbour);
                }
            }
        }
    }
}
