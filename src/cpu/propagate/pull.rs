//! The pull step of a search: each vertex that has not been reached looks for an edge from the frontier.

use super::search::{Found, Tree, UNREACHED};
use crate::Result;
use crate::host::simd::prefetch;
use crate::host::{self, PerMember, SharedSlice, Team};
use crate::storage::PatternView;

/// The words of a bitmap that a member takes at a time.
const PIECE_WORDS: usize = 32;

/// A bit for each vertex, in words of 64.
pub(super) struct Bitmaps {
    frontier: Vec<u64>,
    next_frontier: Vec<u64>,
    /// The vertices that have not been reached, and that an edge leads to.
    open: Vec<u64>,
}

/// The vertices whose bits are set in the word of this number.
fn vertices_in(word: usize, mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let vertex = (bits != 0).then(|| word * 64 + bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        vertex
    })
}

/// Calls `work(member, words)` for all of `words` words, a piece at a time.
fn share_words(team: &mut Team<'_>, words: usize, work: impl Fn(usize, std::ops::Range<usize>) + Sync) {
    let pieces = words.div_ceil(PIECE_WORDS);
    team.for_each(pieces, |member, piece| work(member, piece * PIECE_WORDS..words.min((piece + 1) * PIECE_WORDS)));
}

impl Bitmaps {
    /// The bitmaps of a search whose frontier is `level`.
    pub(super) fn of_level(
        tree: Tree<'_>,
        transposed: PatternView<'_>,
        level: u32,
        team: &mut Team<'_>,
    ) -> Result<Self> {
        let size = transposed.vectors();
        let words = size.div_ceil(64);
        let mut bitmaps =
            Self { frontier: host::zeroed(words)?, next_frontier: host::zeroed(words)?, open: host::zeroed(words)? };
        let frontier = SharedSlice::new(&mut bitmaps.frontier);
        let open = SharedSlice::new(&mut bitmaps.open);
        share_words(team, words, |_, words| {
            for word in words {
                let mut frontier_bits = 0;
                let mut open_bits = 0;
                for vertex in (word * 64..size.min(word * 64 + 64)).rev() {
                    let its_level = tree.levels.get(vertex);
                    let is_open = (its_level == UNREACHED) & !transposed.range(vertex).is_empty();
                    frontier_bits = 2 * frontier_bits + u64::from(its_level == level);
                    open_bits = 2 * open_bits + u64::from(is_open);
                }
                frontier.set(word, frontier_bits);
                open.set(word, open_bits);
            }
        });
        Ok(bitmaps)
    }

    /// Finds the vertices of `level`, which become the frontier.
    pub(super) fn pull(
        &mut self,
        tree: Tree<'_>,
        transposed: PatternView<'_>,
        level: u32,
        found: &PerMember<Found>,
        team: &mut Team<'_>,
    ) {
        let frontier = &self.frontier[..];
        let is_in_frontier = |vertex: u32| frontier[vertex as usize / 64] >> (vertex % 64) & 1 == 1;
        let next_frontier = SharedSlice::new(&mut self.next_frontier);
        let open = SharedSlice::new(&mut self.open);
        share_words(team, frontier.len(), |member, words| {
            let mut count = 0;
            let mut terms = 0;
            for word in words {
                // The edges of the next word's vertices are prefetched, those of one vertex at a time.
                let next_open = if word + 1 < frontier.len() { open.get(word + 1) } else { 0 };
                let mut upcoming = vertices_in(word + 1, next_open).map(|vertex| transposed.offset(vertex));
                let mut reached = 0;
                for vertex in vertices_in(word, open.get(word)) {
                    if let Some(place) = upcoming.next() {
                        prefetch(transposed.indices, place);
                    }
                    if let Some(&parent) = transposed.vector(vertex).iter().find(|&&from| is_in_frontier(from)) {
                        tree.reach(vertex as u32, level, parent);
                        reached |= 1 << (vertex % 64);
                        terms += tree.edges.range(vertex).len();
                    }
                }
                upcoming.for_each(|place| prefetch(transposed.indices, place));
                next_frontier.set(word, reached);
                open.set(word, open.get(word) & !reached);
                count += u64::count_ones(reached) as usize;
            }
            found.with(member, |found| {
                found.count += count;
                found.terms += terms;
            });
        });
        std::mem::swap(&mut self.frontier, &mut self.next_frontier);
    }

    /// Puts the frontier in the members' lists.
    pub(super) fn list_frontier(&self, found: &PerMember<Found>, team: &mut Team<'_>) {
        share_words(team, self.frontier.len(), |member, words| {
            let vertices = words.flat_map(|word| vertices_in(word, self.frontier[word]));
            found.with(member, |found| found.vertices.extend(vertices.map(|vertex| vertex as u32)));
        });
    }
}
