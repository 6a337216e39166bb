//! Makes a graph from edges, a matrix, sprs or petgraph.

use super::assemble::{Listed, Merged};
use super::ids::Ids;
use super::{Direction, Edge, Graph, IntoEdge};
use crate::algebra::{IsFinite, IsNan, Min};
use crate::error::ensure;
use crate::named::{Names, Numbering, renumber};
use crate::{AnyMatrix, Engine, Format, Matrix, Result, burble};

impl Graph {
    /// The vertices are those that appear. If any is a label, all are.
    pub fn from_edges<'a, E: IntoEdge<'a>>(edges: impl IntoIterator<Item = E>, direction: Direction) -> Result<Self> {
        let _operation = burble::on_host("build the graph");
        let mut numbering = Numbering::default();
        let mut weights = Vec::new();
        for edge in edges {
            let Edge(source, target, weight) = edge.into();
            numbering.push(source);
            numbering.push(target);
            if E::HAS_WEIGHT {
                weights.push(weight);
            }
        }
        let (names, ends) = numbering.finish();
        let (sources, targets) = ends.as_chunks().0.iter().map(|&[source, target]| (source, target)).unzip();
        drop(ends);
        Listed { sources, targets, weights: E::HAS_WEIGHT.then_some(weights) }.into_graph(names.into(), direction)
    }

    /// Every row of the square matrix is a vertex, and every entry an edge with its value as weight.
    ///
    /// A matrix in the [full](Format::Full) format is a dense array, which has no other way to show that there is no
    /// edge than by a zero, an infinity or a NaN. To keep its zeros as edges, pass it in the sparse format.
    pub fn from_matrix<T>(matrix: &Matrix<T>, direction: Direction) -> Result<Self> {
        let _operation = burble::on_host("build the graph");
        let edges = edges_of(&matrix.cast_to(matrix.element_type())?)?;
        Self::from_weights(&real_weights(&edges)?, 0, Some(direction), true)
    }

    /// Every row of the square matrix is a vertex, and every stored entry an edge with its value as weight.
    #[cfg(feature = "sprs")]
    pub fn from_sprs<T: crate::algebra::Numeric, I: sprs::SpIndex, P: sprs::SpIndex>(
        matrix: &sprs::CsMatI<T, I, P>,
        direction: Direction,
    ) -> Result<Self> {
        Self::from_matrix(&super::compressed(Matrix::try_from(matrix)?)?, direction)
    }

    /// A vertex's id is its node's index. `weight` gives an edge's; for none, give 1.
    #[cfg(feature = "petgraph")]
    pub fn from_petgraph<G>(graph: G, weight: impl Fn(G::EdgeRef) -> f64) -> Result<Self>
    where
        G: petgraph::visit::IntoEdgeReferences
            + petgraph::visit::IntoNodeIdentifiers
            + petgraph::visit::NodeIndexable
            + petgraph::visit::GraphProp,
    {
        use petgraph::visit::EdgeRef;
        let mut ids: Vec<u64> = graph.node_identifiers().map(|node| graph.to_index(node) as u64).collect();
        ids.sort_unstable();
        let row = |node| ids.partition_point(|&id| id < graph.to_index(node) as u64) as u64;
        let (sources, targets, weights) =
            graph.edge_references().map(|edge| (row(edge.source()), row(edge.target()), weight(edge))).collect();
        let direction = if graph.is_directed() { Direction::Directed } else { Direction::Undirected };
        Listed { sources, targets, weights: Some(weights) }.into_graph(Names::ascending(ids).into(), direction)
    }

    /// The graph with an edge for each entry, whose first row is the vertex `first_id`. With no `direction`, it is
    /// undirected if the matrix is symmetric.
    pub(super) fn from_weights(
        weights: &Matrix<f64>,
        first_id: u64,
        direction: Option<Direction>,
        is_weighted: bool,
    ) -> Result<Self> {
        ensure_square(weights.shape())?;
        let vertices = weights.shape().0;
        let mut weights = weights.clone();
        let mut ids = Ids::from(Names::positions(first_id..first_id + vertices));
        if are_too_many_isolated(vertices, weights.entries()) {
            let (mut sources, mut targets, values): (Vec<u64>, Vec<u64>, Vec<f64>) =
                weights.iter()?.map(|(row, col, weight)| (first_id + row, first_id + col, weight)).collect();
            ids = Names::ascending(renumber(&mut [&mut sources, &mut targets])).into();
            ids.unlisted = vertices - ids.len();
            weights = Matrix::from_coordinates((ids.len(), ids.len()), [&sources, &targets], &values, Min)?;
        }
        if let Some((source, target, _)) = weights.select(IsNan).eval(&Engine::host()?)?.iter()?.next() {
            return Err(super::assemble::nan_weight(&ids, source, target));
        }
        Merged { min: weights, sum: None, is_weighted }.into_graph(ids, direction)
    }
}

/// Whether so few of a graph's vertices can have an edge that only those are given rows.
pub(super) fn are_too_many_isolated(vertices: u64, edges: u64) -> bool {
    const MAX_ISOLATED: u64 = 1 << 24;
    const MAX_VERTICES_PER_EDGE: u64 = 16;
    vertices > MAX_ISOLATED + MAX_VERTICES_PER_EDGE * edges
}

/// The entries of a matrix that are edges, which is all of them unless it is full.
pub(super) fn edges_of(matrix: &AnyMatrix) -> Result<AnyMatrix> {
    if matrix.format() == Format::Full { edges_of_dense(matrix) } else { Ok(matrix.clone()) }
}

/// The entries of a dense array, or of a part of one, that are edges: those that are neither zero, infinite nor NaN.
pub(crate) fn edges_of_dense(array: &AnyMatrix) -> Result<AnyMatrix> {
    let engine = Engine::host()?;
    let nonzero = array.mask(array.values()).eval(&engine)?;
    if !array.element_type().is_float() {
        return Ok(nonzero);
    }
    Ok(nonzero.cast::<f64>()?.select(IsFinite).eval(&engine)?.into())
}

pub(super) fn real_weights(matrix: &AnyMatrix) -> Result<Matrix<f64>> {
    let ty = matrix.element_type();
    ensure!(ty.is_real(), Domain, "a graph needs real weights, and these are {ty}");
    matrix.cast()
}

pub(crate) fn ensure_square((rows, cols): (u64, u64)) -> Result<()> {
    ensure!(rows == cols, Dimension, "a graph needs a square matrix, and this one is {rows}x{cols}");
    Ok(())
}
