//! Adds up the shares that flow into each vertex. A vertex's *share* is its rank divided by the total weight of its
//! outgoing edges.
//!
//! The shares of a batch of edges are first gathered into a buffer. That loop has no branch on the graph, so it keeps
//! many loads in flight. Each vertex's terms are then added up eight at a time, which takes no branch if it has few.

use std::ops::Range;

use super::Share;
use crate::host;
use crate::host::simd::{GATHERED, Loads, prefetch_for_later};
use crate::storage::PatternView;

/// The edges whose terms are in the buffer at once.
const BATCH: usize = 2048;
/// How many edges ahead their sources are asked for.
const SOURCES_AHEAD: usize = 1024;

/// The edges that lead to each vertex, and the shares at their other ends.
#[derive(Clone, Copy)]
pub(super) struct Inflow<'a, S> {
    pub(super) incoming: PatternView<'a>,
    /// `None` if every weight is 1.
    pub(super) weights: Option<&'a [f64]>,
    pub(super) shares: &'a [S],
    /// The sums that are known already, in ascending order of their vertices.
    pub(super) hubs: &'a [HubSum],
}

/// The sum of a vertex that has too many edges for one thread.
pub(super) struct HubSum {
    pub(super) vertex: usize,
    pub(super) sum: f64,
}

/// Room for the terms of a batch.
#[repr(align(64))]
pub(super) struct Terms([f64; BATCH]);

impl Terms {
    pub(super) fn new() -> Self {
        Self([0.0; BATCH])
    }
}

impl<S: Share> Inflow<'_, S> {
    /// Sets the sum of each of some consecutive vertices, which begin with `vertex` and have `lengths` edges.
    #[inline(always)]
    pub(super) fn sum_vertices(
        self,
        lanes: impl Loads,
        mut vertex: usize,
        mut lengths: &[u32],
        terms: &mut Terms,
        mut sums: &mut [f64],
    ) {
        let end = self.incoming.offset(vertex + lengths.len());
        while !lengths.is_empty() {
            let start = self.incoming.offset(vertex);
            let mut count = if end - start <= BATCH { lengths.len() } else { count_fitting(lengths) };
            if count == 0 {
                count = 1;
                sums[0] = match self.hubs.binary_search_by_key(&vertex, |hub| hub.vertex) {
                    Ok(found) => self.hubs[found].sum,
                    Err(_) => self.sum_edges(lanes, self.incoming.range(vertex), terms),
                };
            } else {
                self.gather(lanes, start..self.incoming.offset(vertex + count), terms);
                let mut next_terms = &terms.0[..];
                for (sum, &length) in sums.iter_mut().zip(&lengths[..count]) {
                    *sum = lanes.sum_of_first(length as usize, next_terms);
                    next_terms = &next_terms[length as usize..];
                }
            }
            vertex += count;
            lengths = &lengths[count..];
            sums = &mut sums[count..];
        }
    }

    /// The sum over any number of edges.
    #[inline(always)]
    pub(super) fn sum_edges(self, lanes: impl Loads, edges: Range<usize>, terms: &mut Terms) -> f64 {
        let mut sum = 0.0;
        for batch in host::ranges(edges, BATCH) {
            self.gather(lanes, batch.clone(), terms);
            sum += lanes.sum_of_first(batch.len(), &terms.0);
        }
        sum
    }

    #[inline(always)]
    fn gather(self, lanes: impl Loads, edges: Range<usize>, terms: &mut Terms) {
        let terms = &mut terms.0[..edges.len()];
        let (source_blocks, last_sources) = self.incoming.indices[edges.clone()].as_chunks::<GATHERED>();
        let (term_blocks, last_terms) = terms.as_chunks_mut::<GATHERED>();
        for (terms, sources) in term_blocks.iter_mut().zip(source_blocks) {
            prefetch_for_later(sources, SOURCES_AHEAD);
            let shares = lanes.gather(self.shares, sources);
            for k in 0..GATHERED {
                terms[k] = shares[k].into();
            }
        }
        for (term, &source) in last_terms.iter_mut().zip(last_sources) {
            *term = self.shares[source as usize].into();
        }
        if let Some(weights) = self.weights {
            for (term, weight) in terms.iter_mut().zip(&weights[edges]) {
                *term *= weight;
            }
        }
    }
}

/// How many of the first vertices have their edges in one batch.
#[inline(always)]
fn count_fitting(lengths: &[u32]) -> usize {
    let mut edges = 0;
    for (count, &length) in lengths.iter().enumerate() {
        edges += length as usize;
        if edges > BATCH {
            return count;
        }
    }
    lengths.len()
}
