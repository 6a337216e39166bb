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

mod assemble;
mod betweenness;
pub(crate) mod build;
mod cleaning;
mod communities;
mod components;
mod cores;
mod edge;
mod foresee;
mod ids;
mod negative;
mod pagerank;
mod paths;
#[cfg(feature = "io")]
mod read;
mod results;
mod routes;
mod search;
mod similarity;
mod triangles;
mod truss;
mod weight_facts;
mod workload;

use std::fmt::{self, Debug};
use std::sync::Arc;

pub use betweenness::Sources;
pub use cleaning::Cleaning;
pub use communities::Communities;
pub use components::Components;
pub use edge::{Direction, Edge, IntoEdge};
use ids::Ids;
pub use pagerank::{PageRank, Ranking};
#[cfg(feature = "io")]
pub use read::Reading;
pub use results::{PerEdge, PerVertex};
pub use routes::{PathTree, Route};
pub use search::Tree;
pub use similarity::Similarity;
use weight_facts::WeightFacts;
pub use workload::Workload;

use crate::algebra::{Element, First, OffDiag};
pub use crate::named::Name as Vertex;
use crate::{Engine, Error, Format, Matrix, Result};

/// A graph, directed or not, with a weight on each edge or none, that answers in its user's own vertex ids.
///
/// Repeated edges and self-loops follow the measure. Shortest paths take the least weight of a repeated edge, PageRank
/// takes the sum, and both see self-loops. Triangles, clustering, trusses, cores, similarities and components
/// take a graph as undirected, unweighted and without loops, except in the methods that are named for directions.
#[derive(Clone)]
pub struct Graph {
    ids: Arc<Ids>,
    /// The least weight of each edge, sparse or hypersparse, by row. If the graph is undirected, it is known to be
    /// symmetric and has no diagonal.
    adjacency: Matrix<f64>,
    /// The diagonal that an undirected graph's adjacency matrix leaves out, if it has entries.
    loops: Option<Matrix<f64>>,
    /// The sum of the weights of each edge and loop, if a weighted edge is repeated.
    summed: Option<Matrix<f64>>,
    weight_facts: WeightFacts,
    direction: Direction,
    cleaning: Cleaning,
    progress: Arc<dyn Fn(u64, u64) + Send + Sync>,
}

impl Graph {
    /// The number of vertices.
    pub fn vertices(&self) -> u64 {
        self.size() + self.ids.unlisted
    }

    /// The number of edges, without their repeats, and in an undirected graph without self-loops.
    pub fn edges(&self) -> u64 {
        match self.direction {
            Direction::Directed => self.adjacency.entries(),
            Direction::Undirected => self.adjacency.entries() / 2,
        }
    }

    /// Whether an edge leads only one way.
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// What was dropped or merged to make the graph.
    pub fn cleaning(&self) -> Cleaning {
        self.cleaning
    }

    /// The matrix with each edge's least weight, or 1, in the row that it leaves. [`vertex`](Self::vertex) names its
    /// rows.
    pub fn adjacency(&self) -> &Matrix<f64> {
        &self.adjacency
    }

    /// The vertex that a row of the adjacency matrix stands for. Ids ascend, and labels are in order of appearance.
    pub fn vertex(&self, row: u64) -> Result<Vertex<'_>> {
        if row >= self.size() {
            return Err(Error::IndexOutOfRange { index: row.into(), dimension: self.size() });
        }
        Ok(self.ids.vertex(row))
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

    /// The number of rows of the adjacency matrix.
    fn size(&self) -> u64 {
        self.adjacency.shape().0
    }

    /// A value for each edge that is not a loop.
    fn without_loops<T: Element>(&self, value: T, engine: &Engine) -> Result<Matrix<T>> {
        let edges = self.adjacency.filled(value);
        if self.direction == Direction::Undirected || edges.diagonal(0).eval(engine)?.entries() == 0 {
            return Ok(edges);
        }
        edges.select(OffDiag(0)).eval(engine)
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

/// A compressed matrix that is known to be symmetric, and so serves in both layouts.
fn symmetric<T>(matrix: Matrix<T>) -> Result<Matrix<T>> {
    compressed(matrix)?.assume_symmetric()
}

impl Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({:?}, {} vertices, {} edges)", self.direction, self.vertices(), self.edges())
    }
}
