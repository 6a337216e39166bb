//! Connected components, by union-find with sampling (Afforest: Sutton, Ben-Nun and Barak, 2018).
//!
//! Both back ends keep a forest in which a vertex's parent is never a later vertex, so the root of a finished tree is
//! the first vertex of its component, whatever the order of the work. They take the same steps:
//!
//! 1. Each vertex takes its first neighbour as its parent, if that comes before it. This needs no atomics.
//! 2. One vertex in [`SAMPLE_STRIDE`] is joined to its last neighbour. In most graphs a giant tree has now formed.
//! 3. [`GIANT_SAMPLES`] evenly spaced entries vote for the giant tree.
//! 4. The other edges are joined. A vertex stops reading its edges as soon as it is in the giant tree, because an edge
//!    that both ends pass over lies within that tree. With no giant, each edge is read from its later end. Both savings
//!    need a symmetric pattern; of any other, every entry is read.
//! 5. Each vertex finds its root.
//!
//! Steps 2 and 3 are left out where a giant would spare nothing.

use crate::storage::{Array, Compressed, Pattern};

/// It is a prime, so that the sample does not keep to a few columns of a grid.
pub(crate) const SAMPLE_STRIDE: usize = 13;
pub(crate) const GIANT_SAMPLES: usize = 128;
/// A tree is a giant if it gets this many votes.
pub(crate) const GIANT_VOTES: usize = GIANT_SAMPLES / 4;

/// Below this mean degree, the lower triangle has less than one entry for each vertex beside those of the first step.
const MIN_SAMPLED_DEGREE: usize = 4;

/// Finds the components of the graph that has a vertex for each vector of a square pattern, and an undirected edge for
/// each entry. The pattern has entries.
pub(crate) struct Components<'a> {
    pub(crate) pattern: &'a Pattern,
    /// True if the pattern is known to equal its transpose.
    pub(crate) is_symmetric: bool,
}

impl Components<'_> {
    /// True if the job should look for a giant tree.
    pub(crate) fn seeks_giant(&self) -> bool {
        self.is_symmetric && self.pattern.nnz() >= MIN_SAMPLED_DEGREE * self.pattern.vectors()
    }
}

/// Finds the strong components of the graph that has a vertex for each vector of a square core, and a directed edge for
/// each entry. The core is iso and has entries.
///
/// The back ends share no method for it. A depth-first search is the least work, but is no use to a GPU.
pub(crate) struct StrongComponents<'a> {
    pub(crate) graph: &'a Compressed,
    /// The pattern of its transpose, if that is at hand.
    pub(crate) transposed: Option<&'a Pattern>,
}

/// The result of a [`Components`] or a [`StrongComponents`] job.
pub(crate) struct Roots {
    /// For each vertex, the first vertex of its component, as `u32`.
    pub(crate) of_vertices: Array,
    /// The number of components.
    pub(crate) count: usize,
}
