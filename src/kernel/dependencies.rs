//! The dependencies of sources on the vertices of their shortest paths (Brandes, 2001).
//!
//! A search goes out from a source level by level, and counts the shortest paths to each vertex as the sum of those to
//! its predecessors. It then goes back: `dependency(u) = paths(u) * sum of (1 + dependency(v)) / paths(v)` over the
//! successors `v` of `u`. Every sum is pulled by the vertex that owns it, in a fixed order, so results repeat.
//!
//! On a grid the counts pass the range of an `f64`, and so do the ratios of the counts within one level. So each count
//! has a scale of its own: it is `value * 2^(SCALE_BITS * scale)`, with `value` from 1 to below `2^SCALE_BITS`.

use crate::storage::Pattern;

pub(crate) const SCALE_BITS: usize = 256;

/// For each vertex, the sum of the dependencies of some sources on it. A source has none on itself.
pub(crate) struct Dependencies<'a> {
    /// The edges by the vertex that they leave, and by the one that they enter. The two may be one pattern.
    pub(crate) outgoing: &'a Pattern,
    pub(crate) incoming: &'a Pattern,
    /// There is at least one, and an edge leaves each.
    pub(crate) sources: &'a [u32],
    /// Is told now and then how many sources are done.
    pub(crate) progress: &'a (dyn Fn(usize) + Sync),
}

impl Dependencies<'_> {
    /// True if the graph has so few edges for each vertex that it is taken for a road map, whose searches have many
    /// levels. Any other is taken for a small-world graph, with few levels, until a search shows otherwise.
    pub(crate) fn looks_like_map(&self) -> bool {
        const MAX_MAP_DEGREE: usize = 6;
        self.outgoing.nnz() <= MAX_MAP_DEGREE * self.outgoing.vectors()
    }

    /// A guess at how many entries a level reads.
    pub(crate) fn guess_level_entries(&self) -> usize {
        const SMALL_WORLD_LEVELS: usize = 16;
        let levels = if self.looks_like_map() { self.outgoing.vectors().isqrt() } else { SMALL_WORLD_LEVELS };
        self.outgoing.nnz() / levels
    }
}
