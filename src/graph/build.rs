//! Makes a graph from edges, a matrix, a file, sprs or petgraph.

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;

use super::ids::{Ids, Names, renumber};
use super::{Graph, Vertex, compressed, symmetric};
use crate::algebra::{Equal, IsNan, Land, Min, Numeric, OffDiag};
use crate::error::ensure;
#[cfg(feature = "io")]
use crate::io::{self, Content, EdgeRules, Weights};
use crate::{Engine, Error, Format, Layout, Matrix, Result};

/// A matrix with more rows than this, and 16 for each entry, gives rows only to the vertices that have an edge.
const MOST_ISOLATED: u64 = 1 << 24;

/// Which way a graph's edges lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Each edge leads both ways.
    Undirected,
    /// Each edge leads from its source to its target.
    Directed,
}

/// A source, a target and a weight. It converts from a pair of vertices, which has weight 1, or a triple.
#[derive(Clone, Debug)]
pub struct Edge<'a>(pub Vertex<'a>, pub Vertex<'a>, pub f64);

impl<'a, V: Into<Vertex<'a>>> From<(V, V)> for Edge<'a> {
    fn from((source, target): (V, V)) -> Self {
        (source, target, 1.0).into()
    }
}

impl<'a, V: Into<Vertex<'a>>> From<(V, V, f64)> for Edge<'a> {
    fn from((source, target, weight): (V, V, f64)) -> Self {
        Self(source.into(), target.into(), weight)
    }
}

/// How a file becomes a graph.
#[cfg(feature = "io")]
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// By default an edge list is undirected, and a matrix is unless it differs from its transpose.
    pub direction: Option<Direction>,
    /// Whether an edge list's third column, or a matrix's values, are weights.
    pub weights: Weights,
    /// For an edge list whose first row or ids are in doubt.
    pub rules: EdgeRules,
}

/// What was dropped or merged to make a graph. It prints as one line, which is empty if nothing was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cleaning {
    /// Self-loops that were dropped.
    pub loops: u64,
    /// Listed edges that repeated another, or in an undirected graph its reverse.
    pub repeats: u64,
    /// Entries of a matrix that had no mirror image, and now lead both ways.
    pub one_way: u64,
}

impl Display for Cleaning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            (self.loops, "dropped", "self-loop", ""),
            (self.repeats, "merged", "repeated edge", ""),
            (self.one_way, "took", "one-way edge", " both ways"),
        ];
        let parts = parts.into_iter().filter(|part| part.0 > 0);
        let parts: Vec<_> = parts
            .map(|(count, did, what, how)| format!("{did} {count} {what}{}{how}", if count == 1 { "" } else { "s" }))
            .collect();
        f.write_str(&parts.join(", "))
    }
}

impl Graph {
    /// Reads a matrix file or an edge list, with its weights. The ids of a Matrix Market file start at 1.
    #[cfg(feature = "io")]
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_with(path, Reading::default())
    }

    /// As [`read`](Self::read), with a say in how.
    #[cfg(feature = "io")]
    pub fn read_with(path: impl AsRef<Path>, Reading { direction, weights, rules }: Reading) -> Result<Self> {
        let graph = match io::read(&path, rules, weights)? {
            Content::Matrix { matrix, first, repeats } => {
                Self::of_matrix(&matrix, first, direction, weights != Weights::Ignored)
                    .map(|graph| Self { cleaning: Cleaning { repeats, ..graph.cleaning }, ..graph })
            }
            Content::Edges(io::EdgeList { sources, targets, weights, labels }) => {
                let labels = labels.map(IndexSet::from_iter);
                Self::of_lists([sources, targets], weights, labels, direction.unwrap_or(Direction::Undirected))
            }
        };
        graph.map_err(|cause| Error::File { path: path.as_ref().into(), line: None, cause: cause.to_string() })
    }

    /// The vertices are those that appear. If any is a label, all are.
    pub fn from_edges<'a>(edges: impl IntoIterator<Item: Into<Edge<'a>>>, direction: Direction) -> Result<Self> {
        let (mut ends, mut weights, mut labels) =
            ([Vec::<u64>::new(), Vec::new()], Vec::new(), None::<IndexSet<String>>);
        for Edge(source, target, weight) in edges.into_iter().map(Into::into) {
            if labels.is_none() && [&source, &target].iter().any(|end| matches!(end, Vertex::Label(_))) {
                let labels = labels.insert(IndexSet::new());
                ends.iter_mut().flatten().for_each(|id| *id = labels.insert_full(id.to_string()).0 as u64);
            }
            for (list, end) in ends.iter_mut().zip([source, target]) {
                list.push(match (&mut labels, end) {
                    (None, Vertex::Id(id)) => id,
                    (labels, end) => labels.get_or_insert_default().insert_full(end.to_string()).0 as u64,
                });
            }
            weights.push(weight);
        }
        Self::of_lists(ends, Some(weights), labels, direction)
    }

    /// Every row of the square matrix is a vertex, and every entry an edge with its value as weight. A zero is one
    /// too, unless the matrix is full, which has no other way to show that there is no edge.
    pub fn from_matrix<T>(matrix: &Matrix<T>, direction: Direction) -> Result<Self> {
        Self::of_matrix(matrix, 0, Some(direction), true)
    }

    /// As [`from_matrix`](Self::from_matrix).
    #[cfg(feature = "sprs")]
    pub fn from_sprs<T: Numeric, I: sprs::SpIndex, P: sprs::SpIndex>(
        matrix: &sprs::CsMatI<T, I, P>,
        direction: Direction,
    ) -> Result<Self> {
        Self::from_matrix(&Matrix::try_from(matrix)?, direction)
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
        Self::of_rows([sources, targets], Some(weights), Names::Ascending(ids), direction)
    }

    fn of_lists(
        mut ends: [Vec<u64>; 2],
        weights: Option<Vec<f64>>,
        labels: Option<IndexSet<String>>,
        direction: Direction,
    ) -> Result<Self> {
        let names = labels.map_or_else(|| Names::Ascending(renumber(&mut ends)), Names::Labels);
        Self::of_rows(ends, weights, names, direction)
    }

    fn of_rows(
        [sources, targets]: [Vec<u64>; 2],
        weights: Option<Vec<f64>>,
        names: Names,
        direction: Direction,
    ) -> Result<Self> {
        let (ids, listed) = (Ids { names, unlisted: 0 }, sources.len() as u64);
        let (shape, ends) = ((ids.len(), ids.len()), [&sources[..], &targets]);
        if let Some(edge) = weights.iter().flatten().position(|weight| weight.is_nan()) {
            return Err(no_weight(&ids, sources[edge], targets[edge]));
        }
        let matrix = match weights {
            Some(weights) => Matrix::from_coordinates(shape, ends, &weights, Min)?,
            None => Matrix::from_coordinates(shape, ends, &vec![true; sources.len()], Min)?.filled(1.0),
        };
        let loops = sources.iter().zip(&targets).filter(|(source, target)| source == target).count() as u64;
        drop((sources, targets));
        let mut graph = Self::assemble(&matrix, ids, Some(direction))?;
        let loops = if direction == Direction::Directed { 0 } else { loops };
        graph.cleaning = Cleaning { loops, repeats: listed - loops - graph.edges(), one_way: 0 };
        Ok(graph)
    }

    fn of_matrix<T>(matrix: &Matrix<T>, first: u64, direction: Option<Direction>, is_weighted: bool) -> Result<Self> {
        let mut matrix = matrix.cast_to(matrix.element_type())?;
        if matrix.format() == Format::Full {
            matrix = matrix.mask(matrix.values()).eval(&Engine::host()?)?;
        }
        let matrix = if is_weighted { matrix } else { matrix.filled(1.0).into() };
        let ((rows, cols), ty) = (matrix.shape(), matrix.element_type());
        ensure_square((rows, cols))?;
        ensure!(ty.is_real(), "a graph needs real weights, and these are {ty}");
        let (mut matrix, mut ids) =
            (matrix.cast::<f64>()?, Ids { names: Names::Range(first..first + rows), unlisted: 0 });
        if rows > MOST_ISOLATED + 16 * matrix.entries() {
            let (sources, targets, weights): (_, _, Vec<f64>) =
                matrix.iter()?.map(|(i, j, weight)| (i + first, j + first, weight)).collect();
            let mut ends = [sources, targets];
            ids.names = Names::Ascending(renumber(&mut ends));
            ids.unlisted = rows - ids.len();
            matrix = Matrix::from_coordinates((ids.len(), ids.len()), [&ends[0], &ends[1]], &weights, Min)?;
        }
        if let Some((source, target, _)) = matrix.select(IsNan).eval(&Engine::host()?)?.iter()?.next() {
            return Err(no_weight(&ids, source, target));
        }
        Self::assemble(&matrix, ids, direction)
    }

    fn assemble(matrix: &Matrix<f64>, ids: Ids, direction: Option<Direction>) -> Result<Self> {
        let (engine, mut cleaning) = (Engine::host()?, Cleaning::default());
        let mut adjacency = compressed(matrix.to_layout(Layout::ByRow)?)?;
        let reversed =
            (direction != Some(Direction::Directed)).then(|| adjacency.t().to_layout(Layout::ByRow)).transpose()?;
        let equal =
            reversed.as_ref().map(|reversed| adjacency.intersection(reversed, Equal).eval(&engine)).transpose()?;
        let is_symmetric = equal.as_ref().map_or(Ok(false), |equal| {
            Ok::<_, Error>(equal.entries() == matrix.entries() && equal.reduce(Land, &engine)?)
        })?;
        let direction = direction.unwrap_or(if is_symmetric { Direction::Undirected } else { Direction::Directed });
        if let (Some((reversed, equal)), Direction::Undirected) = (reversed.zip(equal), direction) {
            let both = if is_symmetric { adjacency } else { adjacency.union(reversed, Min).eval(&engine)? };
            adjacency = symmetric(both.select(OffDiag(0)).eval(&engine)?)?;
            cleaning = Cleaning {
                loops: both.entries() - adjacency.entries(),
                repeats: 0,
                one_way: matrix.entries() - equal.entries(),
            };
        }
        Ok(Self { ids: Arc::new(ids), adjacency, direction, cleaning, progress: Arc::new(|_, _| ()) })
    }
}

pub(crate) fn ensure_square((rows, cols): (u64, u64)) -> Result<()> {
    ensure!(rows == cols, "a graph needs a square matrix, and this one is {rows}x{cols}");
    Ok(())
}

fn no_weight(ids: &Ids, source: u64, target: u64) -> Error {
    Error::Invalid(format!("the weight of the edge from {} to {} is NaN", ids.vertex(source), ids.vertex(target)))
}
