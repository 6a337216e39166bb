//! Peeling, as in k-core and k-truss decomposition: removing the vertices or edges that have the lowest counts of
//! neighbours or triangles, which lowers the counts of those around them.
//!
//! A *level* removes every item whose count is at most that level. It takes *rounds*: the first removes the items whose
//! counts are that low already, and each further one those whose counts the last round brought down to it. Which round
//! removes an item depends only on the operands, so the back ends stop at the same place and give the same result.

use std::ops::Range;

use crate::storage::{Array, Compressed, Pattern};

/// Peels the edges of a graph. Removing one takes 1 from the other two edges of each triangle that it was in.
pub(crate) struct PeelEdges {
    /// It is symmetric, and has entries.
    pub(crate) graph: Pattern,
    /// A `u32` for each entry, which is at least the number of triangles that its edge is in.
    pub(crate) counts: Array,
    pub(crate) limits: PeelLimits,
}

/// How far a peeling goes.
#[derive(Clone, Debug)]
pub(crate) struct PeelLimits {
    pub(crate) levels: Range<u32>,
    /// It stops before a round that would remove more items than this.
    pub(crate) max_round: u64,
    /// It stops after the round that brings the removed items to this many.
    pub(crate) max_removed: u64,
}

impl PeelLimits {
    /// Every item is removed.
    pub(crate) const NONE: Self = Self { levels: 0..u32::MAX, max_round: u64::MAX, max_removed: u64::MAX };
}

/// The result of [`PeelEdges`]. Both cores are symmetric.
pub(crate) struct PeeledEdges {
    /// The level of each edge that was removed.
    pub(crate) removed: Compressed,
    /// The count of each other edge.
    pub(crate) remaining: Compressed,
    /// The first level that was not finished.
    pub(crate) next_level: u32,
}
