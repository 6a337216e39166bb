//! The pull step of a search: each vertex that has not been reached looks for an edge from the frontier.

use super::search::{Found, Tree, UNREACHED};
use crate::Result;
use crate::host::simd::{Cpu, prefetch};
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
fn vertices_in(word: usize, bits: u64) -> impl Iterator<Item = usize> {
    host::set_bits(bits).map(move |bit| word * 64 + bit)
}

/// The first of some vertices that passes a test. The first few are tested with no branch, since that would often be
/// mispredicted.
#[inline(always)]
fn first_of(vertices: &[u32], passes: impl Fn(u32) -> bool) -> Option<u32> {
    let mut rest = vertices;
    if let Some((first, others)) = vertices.split_first_chunk::<4>() {
        let passed = first.iter().rfold(0_u32, |later, &vertex| 2 * later + u32::from(passes(vertex)));
        if passed != 0 {
            return Some(first[passed.trailing_zeros() as usize % 4]);
        }
        rest = others;
    }
    rest.iter().copied().find(|&vertex| passes(vertex))
}

/// Calls `work(member, words)` for all of `words` words, a piece at a time.
fn share_words(team: &mut Team<'_>, words: usize, work: impl Fn(usize, std::ops::Range<usize>) + Sync) {
    let pieces = words.div_ceil(PIECE_WORDS);
    team.for_each(pieces, |member, piece| work(member, piece * PIECE_WORDS..words.min((piece + 1) * PIECE_WORDS)));
}

impl Bitmaps {
    /// The bitmaps of a search whose frontier is `level`.
    pub(super) fn of_level(
        cpu: Cpu,
        levels: &[u32],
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
            let vertices = words.start * 64..size.min(words.end * 64);
            let mut degrees = Vec::new();
            transposed.list_lengths(vertices.clone(), &mut degrees);
            cpu.vectorised(
                #[inline(always)]
                || {
                    for ((word, levels), degrees) in words.zip(levels[vertices].chunks(64)).zip(degrees.chunks(64)) {
                        let mut is_in_frontier = [0; 64];
                        let mut is_open = [0; 64];
                        for (k, (&its_level, &degree)) in levels.iter().zip(degrees).enumerate().take(64) {
                            is_in_frontier[k] = u8::from(its_level == level);
                            is_open[k] = u8::from((its_level == UNREACHED) & (degree > 0));
                        }
                        frontier.set(word, host::pack_flags(&is_in_frontier));
                        open.set(word, host::pack_flags(&is_open));
                    }
                },
            );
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
                    if let Some(parent) = first_of(transposed.vector(vertex), is_in_frontier) {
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
