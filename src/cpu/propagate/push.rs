//! The push step of a search: each vertex of the frontier follows its edges.

use super::frontier::{Frontier, HUB_EDGES, HubPiece, Piece, hub_pieces};
use super::search::{Found, Tree};
use crate::host::simd::prefetch_range;
use crate::host::{PerMember, Team};

/// How many vertices ahead their edges are prefetched, and then the levels at the ends of so many of those edges.
const EDGES_AHEAD: usize = 12;
const LEVELS_AHEAD: usize = 4;
const PREFETCHED_LEVELS: usize = 64;
const MAX_COUNTED: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Push<'a> {
    pub(super) tree: Tree<'a>,
    /// The level of the vertices that are found.
    pub(super) level: u32,
    /// True if the edges are thought to lead everywhere, so that the levels at their ends are not in the cache.
    pub(super) is_scattered: bool,
}

impl Push<'_> {
    pub(super) fn run(self, frontier: &Frontier<u32>, found: &mut PerMember<Found>, team: &mut Team<'_>) {
        if frontier.is_worth_sharing(self.tree.edges, |&vertex| vertex) {
            frontier.share(team, |member, pieces| found.with(member, |found| self.follow_all(pieces, found)));
        } else if let Some(leader) = found.iter_mut().next() {
            self.follow_all(&mut frontier.pieces(), leader);
        }
        let hubs = hub_pieces(self.tree.edges, found.iter_mut().map(|found| &mut found.hubs));
        team.for_each(hubs.len(), |member, piece| found.with(member, |found| self.help_hub(&hubs[piece], found)));
    }

    fn follow_all(self, pieces: &mut dyn Iterator<Item = Piece<'_, u32>>, found: &mut Found) {
        let edges = self.tree.edges;
        for Piece { items: vertices, len } in pieces {
            for (k, &vertex) in vertices[..len].iter().enumerate() {
                if let Some(&later) = vertices.get(k + EDGES_AHEAD) {
                    prefetch_range(edges.indices, &edges.range(later as usize));
                }
                if let Some(&soon) = vertices.get(k + LEVELS_AHEAD).filter(|_| self.is_scattered) {
                    self.prefetch_ends(edges.vector(soon as usize));
                }
                match edges.vector(vertex as usize) {
                    ends if ends.len() > HUB_EDGES => found.hubs.push(vertex),
                    ends => self.follow(vertex, ends, found),
                }
            }
        }
        self.count_terms(found);
    }

    fn help_hub(self, HubPiece { hub, places }: &HubPiece, found: &mut Found) {
        let ends = &self.tree.edges.indices[places.clone()];
        ends.chunks(PREFETCHED_LEVELS).for_each(|ends| self.prefetch_ends(ends));
        self.follow(*hub, ends, found);
        self.count_terms(found);
    }

    #[inline(always)]
    fn prefetch_ends(self, ends: &[u32]) {
        for &end in ends.iter().take(PREFETCHED_LEVELS) {
            self.tree.levels.prefetch(end as usize);
            if let Some(parents) = self.tree.parents {
                parents.prefetch(end as usize);
            }
        }
    }

    /// Two threads may both find a vertex. That costs less than preventing it would, and changes no result.
    #[inline(always)]
    fn follow(self, vertex: u32, ends: &[u32], found: &mut Found) {
        let Tree { levels, parents, .. } = self.tree;
        for &end in ends {
            let level = levels.get(end as usize);
            if level < self.level {
                continue;
            }
            if level > self.level {
                levels.set(end as usize, self.level);
                found.vertices.push(end);
            }
            if let Some(parents) = parents {
                let mut parent = parents.get(end as usize);
                while vertex < parent
                    && let Err(other) = parents.compare_exchange(end as usize, parent, vertex)
                {
                    parent = other;
                }
            }
        }
    }

    /// Counts the vertices that have been found since the last call, and their edges. That also brings their offsets
    /// into the cache for the next step. Of more vertices than the cache would keep, it looks at a sample.
    fn count_terms(self, found: &mut Found) {
        let new = &found.vertices[found.count..];
        let gap = new.len() / MAX_COUNTED + 1;
        let degrees = new.iter().step_by(gap).map(|&vertex| self.tree.edges.range(vertex as usize).len());
        found.terms += gap * degrees.sum::<usize>();
        found.count = found.vertices.len();
    }
}
