//! Betweenness centrality (Brandes, 2001), which is the sum of
//! [`Matrix::path_dependencies`](crate::Matrix::path_dependencies).

use std::collections::BTreeSet;

use super::foresee::REHEARSED_SOURCES;
use super::{Direction, Graph, PerVertex, Vertex};
use crate::algebra::{IntoOperator, Plus, Times};
use crate::{Engine, Error, Result, Vector};

/// The vertices whose shortest paths [`Graph::betweenness`] follows.
#[derive(Clone, Debug)]
pub enum Sources<'a> {
    /// Every vertex, which is exact, and costs a search from each.
    All,
    /// This many, evenly spaced among the rows. The result is scaled to estimate that for all.
    Sample(u64),
    /// Just these, each once.
    Listed(Vec<Vertex<'a>>),
}

impl Graph {
    /// For each vertex, the sum over pairs of others of the share of their shortest paths that pass through it. Length
    /// is counted in edges. In an undirected graph a pair counts once.
    pub fn betweenness(&self, sources: Sources<'_>, engine: &Engine) -> Result<PerVertex<f64>> {
        let size = self.size();
        let mut scale = 1.0;
        let rows = match sources {
            Sources::All => (0..size).collect(),
            Sources::Sample(0) => return Err(Error::Invalid("a sample needs at least one source".into())),
            Sources::Sample(count) => {
                let count = count.min(size);
                scale = size as f64 / count as f64;
                evenly_spaced(count, size)
            }
            Sources::Listed(vertices) => {
                let rows: Result<BTreeSet<u64>> = vertices.into_iter().map(|vertex| self.row(vertex)).collect();
                Vec::from_iter(rows?)
            }
        };
        // In an undirected graph, each pair is seen from both its ends.
        let rehearsed = Sources::Sample(REHEARSED_SOURCES.min(rows.len() as u64));
        let _forecast = self.foresee(engine, |graph, engine| graph.betweenness(rehearsed, engine));
        if self.direction == Direction::Undirected {
            scale /= 2.0;
        }
        let sums = self.adjacency.path_dependencies(&rows).on_progress(&*self.progress).eval(engine)?;
        let mut scores = sums.apply(Times.right(scale));
        if sums.entries() < size {
            scores = scores.union(Vector::full(size, 0.0)?, Plus);
        }
        Ok(self.per_vertex(scores.eval(engine)?))
    }
}

/// The middles of `count` equal parts of `0..size`.
fn evenly_spaced(count: u64, size: u64) -> Vec<u64> {
    let middle = |part: u64| u128::from(2 * part + 1) * u128::from(size) / u128::from(2 * count);
    (0..count).map(|part| middle(part) as u64).collect()
}
