//! The vertices whose edges a step follows, and how a team shares them.

use std::ops::Range;

use crate::host::{self, Team};
use crate::storage::PatternView;

/// A step is shared if it has this many vertices or this many edges.
const MIN_SHARED_VERTICES: usize = 192;
pub(super) const MIN_SHARED_TERMS: usize = 2048;
/// A member's list is cut into about this many pieces, of a length within these bounds.
const PIECES_PER_LIST: usize = 32;
const PIECE_LENGTHS: Range<usize> = 32..256;
/// A vertex with more edges than this is a *hub*. The whole team follows them, so many at a time.
pub(super) const HUB_EDGES: usize = 8192;
const HUB_PIECE: usize = 2048;

/// A list of items for each member, which is a thread of the team. A member begins with the items that it found itself,
/// since those are in its cache.
pub(super) struct Frontier<Item> {
    lists: Vec<Vec<Item>>,
}

/// Some items of a list. The items after them are at hand to be prefetched.
pub(super) struct Piece<'a, Item> {
    pub(super) items: &'a [Item],
    pub(super) len: usize,
}

impl<Item: Sync> Frontier<Item> {
    pub(super) fn new(team: &Team<'_>) -> Self {
        Self { lists: (0..team.members()).map(|_| Vec::new()).collect() }
    }

    pub(super) fn len(&self) -> usize {
        self.lists.iter().map(Vec::len).sum()
    }

    /// Takes a list from each member, and leaves it an empty one.
    pub(super) fn replace<'a>(&mut self, found: impl Iterator<Item = &'a mut Vec<Item>>)
    where
        Item: 'a,
    {
        for (list, found) in self.lists.iter_mut().zip(found) {
            list.clear();
            std::mem::swap(list, found);
        }
    }

    /// True if the step is large enough for the whole team.
    pub(super) fn is_worth_sharing(&self, edges: PatternView<'_>, vertex_of: impl Fn(&Item) -> u32) -> bool {
        let len = self.len();
        if self.lists.len() == 1 || len < 2 {
            return false;
        }
        let degrees = self.items().map(|item| edges.range(vertex_of(item) as usize).len());
        len >= MIN_SHARED_VERTICES || degrees.sum::<usize>() >= MIN_SHARED_TERMS
    }

    pub(super) fn items(&self) -> impl Iterator<Item = &Item> {
        self.lists.iter().flatten()
    }

    /// About how many edges the items have. A short list counts for none.
    pub(super) fn estimate_terms(&self, edges: PatternView<'_>, vertex_of: impl Fn(&Item) -> u32) -> usize {
        const ITEMS_PER_SAMPLE: usize = 256;
        const SAMPLES_PER_LIST: usize = 8;
        let of_list = |list: &Vec<Item>| {
            let gap = ITEMS_PER_SAMPLE.max(list.len() / SAMPLES_PER_LIST);
            let sample = list.iter().skip(gap - 1).step_by(gap);
            gap * sample.map(|item| edges.range(vertex_of(item) as usize).len()).sum::<usize>()
        };
        self.lists.iter().map(of_list).sum()
    }

    /// All the items, for the leader to take alone.
    pub(super) fn pieces(&self) -> impl Iterator<Item = Piece<'_, Item>> {
        self.lists.iter().filter(|list| !list.is_empty()).map(|list| Piece { items: list, len: list.len() })
    }

    /// Calls `work(member, pieces)` once for each member, with the pieces that fall to it.
    pub(super) fn share(
        &self,
        team: &mut Team<'_>,
        work: impl Fn(usize, &mut dyn Iterator<Item = Piece<'_, Item>>) + Sync,
    ) {
        let even = self.len() / (self.lists.len() * PIECES_PER_LIST);
        // A few vertices that are worth sharing have many edges each.
        let len = if self.len() < MIN_SHARED_VERTICES { 1 } else { even.clamp(PIECE_LENGTHS.start, PIECE_LENGTHS.end) };
        let piece = |(owner, number): (usize, usize)| {
            let items = &self.lists[owner][number * len..];
            Piece { items, len: len.min(items.len()) }
        };
        let run_of = |owner: usize| 0..self.lists[owner].len().div_ceil(len);
        team.share_runs(run_of, |member, numbers| work(member, &mut numbers.map(piece)));
    }
}

/// Some edges of a hub.
pub(super) struct HubPiece {
    pub(super) hub: u32,
    pub(super) places: Range<usize>,
}

/// Empties the members' lists of hubs, and cuts the hubs' edges into pieces for the team.
#[inline]
pub(super) fn hub_pieces<'a>(edges: PatternView<'_>, lists: impl Iterator<Item = &'a mut Vec<u32>>) -> Vec<HubPiece> {
    let mut pieces = Vec::new();
    for list in lists {
        while let Some(hub) = list.pop() {
            pieces.extend(host::ranges(edges.range(hub as usize), HUB_PIECE).map(|places| HubPiece { hub, places }));
        }
    }
    pieces
}
