//! PageRank (Page, Brin, Motwani and Winograd, 1999), which is a random walk on a graph's weights.

use super::{Graph, PerVertex, symmetric};
use crate::algebra::{First, Min};
use crate::error::ensure;
use crate::{Engine, Matrix, Result};

/// The settings of [`Graph::pagerank`].
#[derive(Clone, Copy, Debug)]
pub struct PageRank {
    /// The chance of following an edge rather than jumping to any vertex, from 0 to below 1. By default 0.85.
    pub damping: f64,
    /// It stops once a step changes the ranks by less than this in all. By default 1e-9.
    pub tolerance: f64,
}

impl Default for PageRank {
    fn default() -> Self {
        Self { damping: 0.85, tolerance: 1e-9 }
    }
}

impl Graph {
    /// Each vertex's share of a random walk that picks edges by their weight. The shares add up to 1. The weights of a
    /// repeated edge add up, a self-loop is an edge like any other, and from a vertex with no way out the walk jumps to
    /// any vertex.
    pub fn pagerank(&self, settings: PageRank, engine: &Engine) -> Result<PerVertex<f64>> {
        let walk = self
            .walk_weights(engine)?
            .random_walk()
            .damping(settings.damping)
            .tolerance(settings.tolerance)
            .isolated_vertices(self.ids.unlisted)
            .on_progress(&*self.progress);
        Ok(self.per_vertex(walk.ranks(engine)?))
    }

    /// The total weight of each edge, self-loops included.
    fn walk_weights(&self, engine: &Engine) -> Result<Matrix<f64>> {
        if let Some(summed) = &self.summed {
            // A sum can hide a negative weight.
            for least_weights in [&self.adjacency].into_iter().chain(&self.loops) {
                let min = least_weights.reduce(Min, engine)?;
                let is_negative = min < 0.0;
                ensure!(!is_negative, Domain, "PageRank needs weights that are not negative, and one is {min:e}");
            }
            return Ok(summed.clone());
        }
        match &self.loops {
            Some(loops) => symmetric(self.adjacency.union(loops, First).eval(engine)?),
            None => Ok(self.adjacency.clone()),
        }
    }
}
