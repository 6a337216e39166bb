//! The two jobs of `x = x (+) x*A`, run to its fixed point: a breadth-first search, and the relaxation of edges.
//!
//! The matrix is square, and its vector `u` lists the edges that leave vertex `u`. There is at least one seed, but
//! there may be no edge. Both jobs take all their steps within the back end.

use crate::Result;
use crate::algebra::DynSemiring;
use crate::storage::{Array, Compressed, DenseCore, Pattern};

/// How far a job has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    pub(crate) steps: u64,
    /// The edges that have been followed. In a search that includes those which a pull has made needless.
    pub(crate) terms: u64,
}

/// Hears of a job's progress every few milliseconds, or more often. An error ends the job.
pub(crate) type Watch<'a> = &'a (dyn Fn(Progress) -> Result<()> + Sync);

/// The fewest edges from any seed to each vertex.
pub(crate) struct Search<'a> {
    pub(crate) edges: &'a Pattern,
    /// The edges by their target. With these, a step may pull as well as push.
    pub(crate) transposed: Option<&'a Pattern>,
    /// The vertices of level zero, as ascending `u32`.
    pub(crate) seeds: &'a Array,
    /// The search ends with the level that has this vertex.
    pub(crate) target: Option<u32>,
    pub(crate) wants_parents: bool,
    pub(crate) watch: Watch<'a>,
}

/// A step pulls if the frontier's edges, times a ratio, are at least the unexplored edges plus the vertices. This ratio
/// applies while the frontier doubles at each step: its edges then lead everywhere, and a vertex that pulls soon finds
/// one. Otherwise, as in a mesh, most vertices would read all their edges in vain, and a lower ratio applies.
pub(crate) const PULL_RATIO_WHILE_GROWING: usize = 16;
pub(crate) const PULL_RATIO: usize = 2;

pub(crate) struct Searched {
    /// One vector of `u32`, which holds zero at each place that has no entry.
    pub(crate) levels: DenseCore,
    /// At each place that has a level: the first vertex of the level before that leads to it. A seed has itself.
    pub(crate) parents: Option<Array>,
    /// No level is higher than this.
    pub(crate) max_level: u32,
}

/// Which values a monoid prefers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Best {
    Least,
    Greatest,
}

/// Passes each value that has improved along its vertex's edges, until none improves.
///
/// A term *improves* a value if the monoid picks it. Every vertex begins at the monoid's identity, and has no entry if
/// it stays there. Under `any` every term improves, so no vertex may have two edges to it, nor a seed one.
#[derive(Clone, Copy)]
pub(crate) struct Relax<'a> {
    /// The values of both are of the semiring's type, which has at most 8 bytes. The seeds are one vector.
    pub(crate) matrix: &'a Compressed,
    pub(crate) seeds: &'a Compressed,
    pub(crate) semiring: &'a DynSemiring,
    /// If there is an order, the better values are passed on first. Otherwise a step passes on every value that is
    /// waiting, as in Bellman-Ford, so there are no more steps than a best path has edges.
    pub(crate) order: Option<Best>,
    /// Values that are worse than this vertex's are not passed on, and are left out of the result. It needs an `order`.
    pub(crate) target: Option<u32>,
    /// The job may stop once it has computed this many terms, unless it is known that no edge has improved the value
    /// that passed along it. Only such edges can keep it going for ever.
    pub(crate) max_terms: u64,
    pub(crate) watch: Watch<'a>,
}

pub(crate) struct Relaxed {
    /// One vector.
    pub(crate) values: DenseCore,
    pub(crate) progress: Progress,
    /// False if it is known that no edge improved the value that passed along it.
    pub(crate) may_improve: bool,
    /// False if the job stopped at `max_terms`.
    pub(crate) is_finished: bool,
}

/// The shortest path between two vertices. It must be the same path that a relaxation would give, followed by a search
/// of the edges that lie on shortest paths.
pub(crate) struct Route<'a> {
    /// Its values are `f64`.
    pub(crate) edges: &'a Compressed,
    pub(crate) transposed: Option<&'a Compressed>,
    pub(crate) source: u32,
    pub(crate) target: u32,
    /// A lower bound on the weights, which the caller vouches for. It is not negative.
    pub(crate) least_weight: f64,
    /// The threads that a relaxation would have.
    pub(crate) threads: usize,
}

/// A vertex of a route, and its distance from the source.
pub(crate) type RouteStop = (u32, f64);
