//! The steps of a random walk with jumps, which is the iteration of PageRank.
//!
//! A vertex's *rank* is the chance that the walk is there, and its *out-weight* is the total weight of the edges that
//! leave it. A vertex with no out-weight is *dangling*. A back end stores each rank as a *share*: the rank over the
//! out-weight, or of a dangling vertex the rank itself. So a step gathers one number for each edge, and no vector of
//! ranks exists until the end.
//!
//! A job may be several walks on one graph that jump to different *seeds*. Each is then a *column*, a vertex has its
//! columns' shares side by side, and the sums over the edges are an SpMM.

use std::ops::AddAssign;

use crate::Result;
use crate::algebra::Type;
use crate::storage::{Array, Compressed};

/// The graph of a walk. It has edges.
pub(crate) struct Walk {
    /// Vector `v` has the edges that lead to vertex `v`. Their values are `f64`, and are taken as 1 if they are iso.
    pub(crate) incoming: Compressed,
    /// The offsets of the transpose of `incoming`, which give each vertex's out-degree.
    pub(crate) outgoing_offsets: Array,
    /// Unless the values are iso, the out-weight of each vertex whose out-degree is not zero, as `f64`.
    pub(crate) out_weights: Option<Array>,
    /// The type in which shares are stored: `f64`, or if the values are iso, perhaps `f32`.
    pub(crate) share_type: Type,
    /// True if the census and the start single out the *paired* vertices: those whose one neighbour has no other. The
    /// graph is then symmetric and iso.
    pub(crate) finds_pairs: bool,
    /// The number of columns: 1, or with seeds perhaps [`Self::PANEL`].
    pub(crate) width: usize,
    /// The vertices that the walks jump to. With no seeds, a walk jumps to every vertex with a weight of 1. With seeds,
    /// shares are `f64`.
    pub(crate) seeds: Option<Seeds>,
}

/// Where the walks of a job jump to. There is at least one seed, but a column may have none.
pub(crate) struct Seeds {
    /// `vertex * width + column` for each, as ascending `u64`.
    pub(crate) places: Array,
    /// The part of its column's jumps that each gets, as `f64`.
    pub(crate) weights: Array,
}

impl Walk {
    /// A vertex costs a step about as much as this many edges.
    pub(crate) const VERTEX_WORK: usize = 4;
    /// The shares of this many columns fill a cache line.
    pub(crate) const PANEL: usize = 8;
}

/// A walk in progress on one back end. Each of its sums adds its terms in an order that depends only on the graph.
pub(crate) trait Walker {
    /// Takes a step, and returns the sums of each column.
    fn step(&mut self, step: Step) -> Result<Vec<StepSums>>;

    /// The ranks of the first columns, each times its scale, as `f64`.
    fn finish(self: Box<Self>, scales: &[f64]) -> Result<Vec<Array>>;
}

/// Totals over the vertices that are not dangling.
#[derive(Clone, Copy, Default)]
pub(crate) struct Census {
    pub(crate) vertices: f64,
    pub(crate) out_weight: f64,
    pub(crate) paired: f64,
}

/// The first ranks, which are `constant + per_weight * out-weight`. With seeds they must be zero.
#[derive(Clone, Copy, Default)]
pub(crate) struct Start {
    pub(crate) constant: f64,
    pub(crate) per_weight: f64,
    /// The rank of a paired vertex instead.
    pub(crate) paired: f64,
}

/// A plain step gives a vertex the rank `jump + damping * sum(weight * share)`, over the edges that lead to it. Its
/// `jump` is that of its column, times its weight as a seed.
///
/// The rank that is stored is `momentum * plain + (1 - momentum) * earlier`, or zero if that is negative, where
/// `earlier` is the rank before the previous step. The first step must have a momentum of 1.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) damping: f64,
    pub(crate) jumps: [f64; Walk::PANEL],
    pub(crate) momentum: f64,
}

/// Totals over all the vertices, in one column.
#[derive(Clone, Copy, Default)]
pub(crate) struct StepSums {
    /// How much a plain step would have changed the ranks.
    pub(crate) change: f64,
    /// The new ranks of the vertices that are not dangling.
    pub(crate) leaving: f64,
    /// The new ranks of the dangling vertices.
    pub(crate) dangling: f64,
}

impl AddAssign for StepSums {
    fn add_assign(&mut self, more: Self) {
        self.change += more.change;
        self.leaving += more.leaving;
        self.dangling += more.dangling;
    }
}
