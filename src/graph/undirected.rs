//! Simple undirected graphs.

use std::path::Path;

use rayon::prelude::*;

use crate::algebra::{First, Pair, Plus, Semiring};
use crate::io::{self, Content};
use crate::{Engine, Error, Matrix, Result};

/// An undirected graph with no self-loops and no repeated edges.
///
/// ```
/// use maskmul::{Engine, graph::Graph};
///
/// let graph = Graph::from_edges(&[7, 8, 9, 9, 9], &[8, 9, 7, 9, 8])?;
/// assert_eq!((graph.vertices(), graph.edges(), graph.triangles(&Engine::new()?)?), (3, 3, 1));
/// # Ok::<(), maskmul::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Graph {
    adjacency: Matrix<bool>,
}

impl Graph {
    /// Every row of the square matrix is a vertex, and every entry off its diagonal an edge, whatever its value.
    pub fn from_matrix<T>(matrix: &Matrix<T>) -> Result<Self> {
        Ok(Self { adjacency: matrix.symmetric_pattern()? })
    }

    /// The vertices are the ids that appear, and each source is joined to the target beside it.
    pub fn from_edges(sources: &[u64], targets: &[u64]) -> Result<Self> {
        if sources.len() != targets.len() {
            return Err(Error::Invalid(format!("there are {} sources and {} targets", sources.len(), targets.len())));
        }
        let mut ids = [sources, targets].concat();
        ids.par_sort_unstable();
        ids.dedup();
        let numbered =
            |ends: &[u64]| ends.par_iter().map(|end| ids.partition_point(|id| id < end) as u64).collect::<Vec<_>>();
        let edges = numbered(sources).into_iter().zip(numbered(targets)).map(|(source, target)| (source, target, true));
        Self::from_matrix(&Matrix::from_triples_with((ids.len() as u64, ids.len() as u64), edges, First)?)
    }

    /// Reads a matrix file or an edge list.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let graph = match io::read(&path)? {
            Content::Matrix(matrix) => Self::from_matrix(&matrix),
            Content::Edges(edges) => Self::from_edges(&edges.sources, &edges.targets),
        };
        graph.map_err(|cause| Error::File { path: path.as_ref().into(), line: None, cause: cause.to_string() })
    }

    /// The number of vertices.
    pub fn vertices(&self) -> u64 {
        self.adjacency.shape().0
    }

    /// The number of edges.
    pub fn edges(&self) -> u64 {
        self.adjacency.entries() / 2
    }

    /// The symmetric adjacency matrix. Vertices from an edge list are numbered in ascending order of id.
    pub fn adjacency(&self) -> &Matrix<bool> {
        &self.adjacency
    }

    /// The number of triangles: the sum of `C<L> = L L'`, where `L` has each edge once, from its end of lower degree.
    pub fn triangles(&self, engine: &Engine) -> Result<u64> {
        let lower = self.adjacency.oriented_by_degree(engine)?;
        lower.mxm(lower.t(), Semiring::<u64>::new(Plus, Pair)).mask(lower.structure()).reduce(Plus, engine)
    }
}
