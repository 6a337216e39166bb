//! Graph algorithms and benchmark graphs, written on the public matrix API alone.
//!
//! ```
//! use maskmul::Engine;
//! use maskmul::graph::{Direction, Graph};
//!
//! let graph = Graph::from_edges([("ann", "bo", 2.0), ("bo", "cy", 3.0), ("cy", "ann", 9.0)], Direction::Undirected)?;
//! let engine = Engine::new()?;
//! assert_eq!(graph.triangles(&engine)?, 1);
//! assert_eq!(graph.shortest_paths("ann", &engine)?.get("cy")?, Some(5.0));
//! # Ok::<(), maskmul::Error>(())
//! ```

mod betweenness;
pub(crate) mod build;
mod components;
pub(crate) mod ids;
mod pagerank;
mod paths;
mod results;
mod search;
mod similarity;
mod triangles;
mod truss;
mod workload;

use std::fmt::{self, Debug};
use std::sync::Arc;

pub use betweenness::Sources;
#[cfg(feature = "io")]
pub use build::Reading;
pub use build::{Cleaning, Direction, Edge};
pub use components::Components;
use ids::Ids;
pub use ids::Vertex;
pub use pagerank::PageRank;
pub use results::{PerEdge, PerVertex};
pub use search::Tree;
pub use similarity::Similarity;
pub use workload::Workload;

use crate::algebra::{First, OffDiag};
use crate::{Engine, Error, Format, Matrix, Result};

/// A graph, directed or not, with a weight on each edge or none, that answers in its user's own vertex ids.
///
/// Repeated edges are merged, and keep their least weight. An undirected graph has no self-loops. Triangles,
/// clustering, trusses, similarities and components always take a graph as undirected, unweighted and without loops.
#[derive(Clone)]
pub struct Graph {
    ids: Arc<Ids>,
    /// Sparse or hypersparse, by row; if undirected, known to be symmetric.
    adjacency: Matrix<f64>,
    direction: Direction,
    cleaning: Cleaning,
    progress: Arc<dyn Fn(u64, u64) + Send + Sync>,
}

impl Graph {
    /// The number of vertices.
    pub fn vertices(&self) -> u64 {
        self.size() + self.ids.unlisted
    }

    /// The number of edges.
    pub fn edges(&self) -> u64 {
        self.adjacency.entries() / if self.direction == Direction::Directed { 1 } else { 2 }
    }

    /// Whether an edge leads only one way.
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// What was dropped or merged to make the graph.
    pub fn cleaning(&self) -> Cleaning {
        self.cleaning
    }

    /// The matrix with each edge's weight, or 1, in the row that it leaves. [`vertex`](Self::vertex) names its rows.
    pub fn adjacency(&self) -> &Matrix<f64> {
        &self.adjacency
    }

    /// The vertex that a row of the adjacency matrix stands for. Ids ascend, and labels are in order of appearance.
    pub fn vertex(&self, row: u64) -> Result<Vertex<'_>> {
        let outside = || Error::Invalid(format!("there is no row {row}: the graph has {}", self.size()));
        (row < self.size()).then(|| self.ids.vertex(row)).ok_or_else(outside)
    }

    /// The row of a vertex, or an error if the graph has none for it.
    pub fn row<'a>(&self, vertex: impl Into<Vertex<'a>>) -> Result<u64> {
        self.ids.row(vertex.into())
    }

    /// Has the longer algorithms call `report(done, total)` as they go.
    #[must_use]
    pub fn on_progress(self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(report), ..self }
    }

    /// Keeps a directed graph's edges by their target too, which lets a search pull as well as push.
    pub fn with_both_directions(self, engine: &Engine) -> Result<Self> {
        Ok(Self { adjacency: self.adjacency.with_both_layouts(engine)?, ..self })
    }

    fn size(&self) -> u64 {
        self.adjacency.shape().0
    }

    /// The symmetric pattern, without loops.
    fn simple(&self, engine: &Engine) -> Result<Matrix<bool>> {
        let pattern = self.adjacency.filled(true);
        match self.direction {
            Direction::Undirected => Ok(pattern),
            Direction::Directed => symmetric(pattern.union(pattern.t(), First).select(OffDiag(0)).eval(engine)?),
        }
    }
}

/// A matrix in a compressed format, which is what the masked product is fastest on however dense a graph is.
fn compressed<T>(matrix: Matrix<T>) -> Result<Matrix<T>> {
    matrix.to_format(matrix.format().min(Format::Sparse))
}

fn symmetric<T>(matrix: Matrix<T>) -> Result<Matrix<T>> {
    compressed(matrix)?.assume_symmetric()
}

impl Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({:?}, {} vertices, {} edges)", self.direction, self.vertices(), self.edges())
    }
}
