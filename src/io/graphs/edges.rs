//! What the readers of graph formats yield, and its two uses: as a list for a graph, and as a matrix.

use std::ops::Range;

use super::EdgeLayout;
use crate::algebra::{Dynamic, Lor, OffDiag, Operator, Type};
use crate::io::collect::Collected;
use crate::io::{GraphFormat, ensure_content};
use crate::named::{Labels, NamedMatrix, Names, renumber};
use crate::{AnyMatrix, Engine, Layout, MAX_DIMENSION, Result};

/// The vertices that a file states, which belong to its graph whether or not they have an edge.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StatedVertices {
    /// It states none, or they are its labels.
    #[default]
    None,
    /// Consecutive ids.
    Range(Range<u64>),
    /// These ids, in any order.
    List(Vec<u64>),
}

/// The edges of a file in its order, what the file states about them, and how it was read.
#[derive(Debug)]
#[non_exhaustive]
pub struct EdgeList {
    /// The id that each edge leaves; or if there are labels, the place of its label.
    pub sources: Vec<u64>,
    /// The id that each edge leads to; or if there are labels, the place of its label.
    pub targets: Vec<u64>,
    /// The weight of each edge, if the file has them and they were asked for.
    pub weights: Option<Vec<f64>>,
    /// The vertices' labels in order of first appearance, if they are not numbers.
    pub labels: Option<Vec<String>>,
    /// Vertices that the file states besides.
    pub vertices: StatedVertices,
    /// Whether the edges lead one way, if the file says.
    pub directed: Option<bool>,
    /// Whether a source and a target with the same id are different vertices.
    pub bipartite: bool,
    /// The format that the file was read as.
    pub format: GraphFormat,
    /// How the lines were read, if the format is an edge list and it has an edge.
    pub layout: Option<EdgeLayout>,
}

impl Default for EdgeList {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            targets: Vec::new(),
            weights: None,
            labels: None,
            vertices: StatedVertices::None,
            directed: None,
            bipartite: false,
            format: GraphFormat::EdgeList,
            layout: None,
        }
    }
}

/// An [`EdgeList`] whose edges are still in the compact form in which they were collected.
pub(in crate::io) struct Edges {
    pub(super) entries: Collected,
    pub(super) weighted: bool,
    pub(super) labels: Option<Labels>,
    pub(super) vertices: StatedVertices,
    pub(super) directed: Option<bool>,
    pub(super) bipartite: bool,
    pub(super) format: GraphFormat,
    pub(super) layout: Option<EdgeLayout>,
}

impl Edges {
    /// Edges between ids, about which their file states nothing.
    pub(super) fn new(format: GraphFormat, entries: Collected, weighted: bool) -> Self {
        let vertices = StatedVertices::None;
        Self { entries, weighted, labels: None, vertices, directed: None, bipartite: false, format, layout: None }
    }

    pub(in crate::io) fn into_list(mut self) -> Result<EdgeList> {
        let positions = self.entries.take_positions()?;
        let list = EdgeList {
            sources: positions.rows,
            targets: positions.cols,
            weights: self.weighted.then(|| self.entries.take_weights()),
            labels: self.labels.map(Vec::from),
            vertices: self.vertices,
            directed: self.directed,
            bipartite: self.bipartite,
            format: self.format,
            layout: self.layout,
        };
        super::edge_list::refuse_mixed_ids(&list)?;
        Ok(list)
    }

    /// The matrix, and any labels, which its rows and columns share.
    pub(in crate::io) fn into_matrix(mut self) -> Result<(AnyMatrix, Option<Vec<String>>)> {
        let shape = self.shape();
        ensure_content!(
            shape.0.max(shape.1) <= MAX_DIMENSION.into(),
            "the id {} is too large for a matrix, whose indices are below 2^60",
            shape.0.max(shape.1) - 1
        );
        let labels = self.labels.take();
        let shape = match &labels {
            Some(labels) => (labels.len(), labels.len()),
            None => (shape.0 as u64, shape.1 as u64),
        };
        Ok((self.build(shape)?, labels.map(Vec::from)))
    }

    /// The matrix with names. Labels, and ids too large to be indices, name only the rows and columns that have entries.
    pub(in crate::io) fn into_named(mut self) -> Result<NamedMatrix<Dynamic>> {
        let (rows, cols) = self.shape();
        let names = if let Some(labels) = self.labels.take() {
            Names::from(labels)
        } else if rows.max(cols) > MAX_DIMENSION.into() {
            let ids = self.entries.change_positions(|listed| renumber(&mut [&mut listed.rows, &mut listed.cols]))?;
            Names::ascending(ids)
        } else {
            let shape = (rows as u64, cols as u64);
            let names = |len| match self.format {
                GraphFormat::Dimacs => Names::positions(1..len + 1),
                GraphFormat::AdjacencyMatrix => Names::positions(0..len),
                _ => Names::own_ids(len),
            };
            let (rows, cols) = (names(shape.0), names(shape.1));
            return NamedMatrix::new(self.build(shape)?, rows, cols);
        };

        let square = self.build((names.len(), names.len()))?;
        let engine = Engine::host()?;
        let used_rows = rows_with_entries(&square, &engine)?;
        let used_cols = rows_with_entries(&square.t(), &engine)?;
        let matrix = square.extract(&used_rows[..], &used_cols[..]).eval(&engine)?;
        NamedMatrix::new(matrix, names.select(&used_rows), names.select(&used_cols))
    }

    /// The shape in which each id is its own index, except that DIMACS counts from 1. It is square unless the graph is
    /// bipartite.
    fn shape(&self) -> (u128, u128) {
        let past = |id: u64| u128::from(id) + 1;
        let stated = match &self.vertices {
            StatedVertices::None => 0,
            StatedVertices::Range(ids) => return ((ids.end - ids.start).into(), (ids.end - ids.start).into()),
            StatedVertices::List(ids) => ids.iter().copied().max().map_or(0, past),
        };
        let (rows, cols) = self.entries.max_position().map_or((0, 0), |(row, col)| (past(row), past(col)));
        let order = rows.max(cols).max(stated);
        if self.bipartite { (rows.max(stated), cols) } else { (order, order) }
    }

    /// If the file states that its edges are undirected, each has an entry on both sides of the diagonal.
    fn build(mut self, shape: (u64, u64)) -> Result<AnyMatrix> {
        let repeats = match (self.weighted, self.format) {
            (false, _) => Operator::<Dynamic>::named("first", Type::I64)?,
            // The weights of DIMACS are lengths, and its road maps have parallel arcs.
            (true, GraphFormat::Dimacs) => Operator::named("min", Type::F64)?,
            (true, _) => Operator::named("plus", Type::F64)?,
        };
        if let StatedVertices::Range(ids) = &self.vertices {
            self.entries.count_from(ids.start);
        }
        let listed = AnyMatrix::wrap(self.entries.build(shape, repeats.function)?.to_layout(Layout::ByRow)?);
        if self.directed != Some(false) || self.bipartite {
            return Ok(listed);
        }
        listed.union(listed.t().select(OffDiag(0)), repeats).stored(Layout::ByRow).eval(&Engine::host()?)
    }
}

fn rows_with_entries(matrix: &AnyMatrix, engine: &Engine) -> Result<Vec<u64>> {
    let used = matrix.filled(true).reduce_rows(Lor).eval(engine)?;
    Ok(used.iter()?.map(|(row, _)| row).collect())
}
