//! A graph and its algorithms. Vertices come and go as rows of the adjacency matrix, and Python's `Graph` names them.

use std::path::PathBuf;

use maskmul::algebra::Element;
use maskmul::graph::{self, Direction, IntoEdge, PageRank, PerEdge, PerVertex, Reading, Similarity, Sources, Vertex};
use maskmul::{Format, Result};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::arrays::{Array, Parts, to_numpy};
use crate::engine::{Engine, without_gil};
use crate::errors::OrRaise;
use crate::expr::Either;
use crate::tensor::{Tensor, coordinates};

#[pyclass(frozen, module = "maskmul._native")]
pub(crate) struct Graph(graph::Graph);

/// One end of every edge: an array of `uint64`, or a list of names.
#[derive(FromPyObject)]
enum Ends {
    Ids(Array),
    Names(Vec<PyBackedStr>),
}

/// A vertex as its user knows it.
#[derive(FromPyObject)]
enum Name {
    Id(u64),
    Label(String),
}

type Numpy = Py<PyAny>;

fn direction(is_directed: bool) -> Direction {
    if is_directed { Direction::Directed } else { Direction::Undirected }
}

fn from_pairs<'a, V: Into<Vertex<'a>>>(
    pairs: impl Iterator<Item = (V, V)>,
    weights: Option<Array>,
    direction: Direction,
) -> Result<graph::Graph>
where
    (V, V): IntoEdge<'a>,
{
    let Some(weights) = weights else { return graph::Graph::from_edges(pairs, direction) };
    let weights = weights.items::<f64>();
    let edges = pairs.zip(weights.as_ref()).map(|((source, target), &weight)| (source, target, weight));
    graph::Graph::from_edges(edges, direction)
}

fn vertices_of<'a>(graph: &'a graph::Graph, rows: &[u64]) -> Result<Vec<Vertex<'a>>> {
    rows.iter().map(|&row| graph.vertex(row)).collect()
}

fn dense_as<T, U: Element>(values: &PerVertex<T>, absent: U) -> Result<Vec<U>>
where
    T: Element,
{
    values.vector().cast::<U>()?.into_dense(absent)
}

impl Graph {
    fn run<Out: Send + 'static>(
        &self,
        py: Python<'_>,
        engine: &Engine,
        algorithm: impl FnOnce(&graph::Graph, &maskmul::Engine) -> Result<Out> + Send + 'static,
    ) -> PyResult<Out> {
        let graph = self.0.clone();
        engine.run_interruptibly(py, graph.edges() + graph.vertices(), move |engine, interrupt| {
            algorithm(&graph.on_progress(move |_, _| interrupt.unwind_if_set()), engine)
        })
    }

    fn per_vertex<T: numpy::Element + 'static>(
        &self,
        py: Python<'_>,
        engine: &Engine,
        algorithm: impl FnOnce(&graph::Graph, &maskmul::Engine) -> Result<Vec<T>> + Send + 'static,
    ) -> PyResult<Numpy> {
        Ok(to_numpy(py, self.run(py, engine, algorithm)?))
    }

    fn per_edge<T: Element + numpy::Element + 'static>(
        &self,
        py: Python<'_>,
        engine: &Engine,
        algorithm: impl FnOnce(&graph::Graph, &maskmul::Engine) -> Result<PerEdge<T>> + Send + 'static,
    ) -> PyResult<[Numpy; 3]> {
        coordinates(py, self.run(py, engine, algorithm)?.matrix())
    }
}

#[pymethods]
impl Graph {
    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf, directed: Option<bool>) -> PyResult<Self> {
        let reading = Reading { direction: directed.map(direction), ..Reading::default() };
        without_gil(py, || graph::Graph::read_with(path, reading)).map(Self)
    }

    /// The arrays must not change afterwards. By default the graph is undirected if the matrix equals its transpose.
    #[staticmethod]
    fn from_parts(py: Python<'_>, parts: Parts, directed: Option<bool>) -> PyResult<Self> {
        without_gil(py, || {
            let matrix = parts.into_matrix()?;
            // A full matrix would be taken for a dense array, whose zeros are no edges.
            let matrix = matrix.to_format(matrix.format().min(Format::Sparse))?;
            let is_directed = match directed {
                Some(is_directed) => is_directed,
                None => matrix.cast::<f64>().map(|weights| weights != weights.t())?,
            };
            graph::Graph::from_matrix(&matrix, direction(is_directed)).map(Self)
        })
    }

    /// The columns are equally long, and the ends are of one kind.
    #[staticmethod]
    fn from_edges(
        py: Python<'_>,
        sources: Ends,
        targets: Ends,
        weights: Option<Array>,
        directed: bool,
    ) -> PyResult<Self> {
        let graph = without_gil(py, || match (sources, targets) {
            (Ends::Ids(sources), Ends::Ids(targets)) => {
                let (sources, targets) = (sources.items::<u64>(), targets.items::<u64>());
                from_pairs(
                    sources.as_ref().iter().copied().zip(targets.as_ref().iter().copied()),
                    weights,
                    direction(directed),
                )
            }
            (Ends::Names(sources), Ends::Names(targets)) => {
                let pairs = sources.iter().zip(&targets).map(|(source, target)| (&**source, &**target));
                from_pairs(pairs, weights, direction(directed))
            }
            _ => Err(maskmul::Error::Domain("one column has ids and the other names".into())),
        });
        graph.map(Self)
    }

    /// The vertex of each row: an array of `uint64`, or a list of names.
    fn vertices<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let rows = 0..self.0.adjacency().shape().0;
        let vertices = rows.map(|row| self.0.vertex(row)).collect::<Result<Vec<_>>>().or_raise()?;
        let id_of = |vertex: &Vertex<'_>| if let Vertex::Id(id) = vertex { Some(*id) } else { None };
        match vertices.iter().map(id_of).collect::<Option<Vec<u64>>>() {
            Some(ids) => Ok(to_numpy(py, ids).into_bound(py)),
            None => Vec::from_iter(vertices.iter().map(ToString::to_string)).into_pyobject(py),
        }
    }

    fn row(&self, vertex: Name) -> PyResult<u64> {
        match &vertex {
            Name::Id(id) => self.0.row(*id),
            Name::Label(label) => self.0.row(label.as_str()),
        }
        .or_raise()
    }

    fn edges(&self) -> u64 {
        self.0.edges()
    }

    fn is_directed(&self) -> bool {
        self.0.direction() == Direction::Directed
    }

    fn adjacency(&self) -> Tensor {
        Either::Matrix(self.0.adjacency().clone().into()).into()
    }

    fn triangles(&self, py: Python<'_>, engine: &Engine) -> PyResult<u64> {
        self.run(py, engine, |graph, engine| graph.triangles(engine))
    }

    fn triangles_per_vertex(&self, py: Python<'_>, engine: &Engine) -> PyResult<Numpy> {
        self.per_vertex(py, engine, |graph, engine| dense_as(&graph.triangles_per_vertex(engine)?, 0_i64))
    }

    fn clustering(&self, py: Python<'_>, directed: bool, engine: &Engine) -> PyResult<Numpy> {
        self.per_vertex(py, engine, move |graph, engine| {
            dense_as(&if directed { graph.directed_clustering(engine)? } else { graph.clustering(engine)? }, 0.0_f64)
        })
    }

    fn core_numbers(&self, py: Python<'_>, engine: &Engine) -> PyResult<Numpy> {
        self.per_vertex(py, engine, |graph, engine| dense_as(&graph.core_numbers(engine)?, 0_i64))
    }

    /// For each row, the first row of its component.
    fn components(&self, py: Python<'_>, strong: bool, engine: &Engine) -> PyResult<Numpy> {
        self.per_vertex(py, engine, move |graph, engine| {
            let components = if strong { graph.strong_components(engine)? } else { graph.components(engine)? };
            components.vector().to_dense(0)
        })
    }

    /// For each row, the row that its label names.
    fn communities(&self, py: Python<'_>, iterations: u64, engine: &Engine) -> PyResult<Numpy> {
        self.per_vertex(py, engine, move |graph, engine| graph.communities(iterations, engine)?.vector().to_dense(0))
    }

    fn bfs_levels(&self, py: Python<'_>, source: u64, engine: &Engine) -> PyResult<Numpy> {
        self.per_vertex(py, engine, move |graph, engine| {
            dense_as(&graph.bfs_levels(graph.vertex(source)?, engine)?, -1_i64)
        })
    }

    fn bfs(&self, py: Python<'_>, source: u64, engine: &Engine) -> PyResult<(Numpy, Numpy)> {
        let (levels, parents) = self.run(py, engine, move |graph, engine| {
            let tree = graph.bfs(graph.vertex(source)?, engine)?;
            let parents = tree.parent_rows().cast::<i64>()?.into_dense(-1)?;
            Ok((dense_as(tree.levels(), -1_i64)?, parents))
        })?;
        Ok((to_numpy(py, levels), to_numpy(py, parents)))
    }

    fn shortest_paths(&self, py: Python<'_>, source: u64, engine: &Engine) -> PyResult<Numpy> {
        self.per_vertex(py, engine, move |graph, engine| {
            dense_as(&graph.shortest_paths(graph.vertex(source)?, engine)?, f64::INFINITY)
        })
    }

    /// The rows on the route, and their distances. There are none if the target cannot be reached.
    fn shortest_route(&self, py: Python<'_>, source: u64, target: u64, engine: &Engine) -> PyResult<(Numpy, Numpy)> {
        let (rows, distances): (Vec<u64>, Vec<f64>) = self.run(py, engine, move |graph, engine| {
            let route = graph.shortest_route(graph.vertex(source)?, graph.vertex(target)?, engine)?;
            Ok(route.iter().flat_map(|route| route.rows()).unzip())
        })?;
        Ok((to_numpy(py, rows), to_numpy(py, distances)))
    }

    fn pagerank(
        &self,
        py: Python<'_>,
        damping: f64,
        tolerance: f64,
        seeds: Option<Vec<u64>>,
        iterations: Option<u64>,
        engine: &Engine,
    ) -> PyResult<Numpy> {
        self.per_vertex(py, engine, move |graph, engine| {
            let mut ranking = graph.ranking(PageRank { damping, tolerance });
            if let Some(count) = iterations {
                ranking = ranking.iterations(count);
            }
            let ranks = match seeds {
                Some(rows) => ranking.ranks_from(vertices_of(graph, &rows)?, engine)?,
                None => ranking.ranks(engine)?,
            };
            dense_as(&ranks, 0.0_f64)
        })
    }

    fn betweenness(
        &self,
        py: Python<'_>,
        samples: Option<u64>,
        rows: Option<Vec<u64>>,
        engine: &Engine,
    ) -> PyResult<Numpy> {
        self.per_vertex(py, engine, move |graph, engine| {
            let sources = match (samples, rows) {
                (Some(count), _) => Sources::Sample(count),
                (None, Some(rows)) => Sources::Listed(vertices_of(graph, &rows)?),
                (None, None) => Sources::All,
            };
            dense_as(&graph.betweenness(sources, engine)?, 0.0_f64)
        })
    }

    fn truss(&self, py: Python<'_>, k: u64, engine: &Engine) -> PyResult<[Numpy; 3]> {
        self.per_edge(py, engine, move |graph, engine| graph.truss(k, engine))
    }

    fn truss_numbers(&self, py: Python<'_>, engine: &Engine) -> PyResult<[Numpy; 3]> {
        self.per_edge(py, engine, |graph, engine| graph.truss_numbers(engine))
    }

    /// Of every edge, or with a `count`, of the most similar pairs.
    fn similarity(&self, py: Python<'_>, is_cosine: bool, count: Option<u64>, engine: &Engine) -> PyResult<[Numpy; 3]> {
        let measure = if is_cosine { Similarity::Cosine } else { Similarity::Jaccard };
        self.per_edge(py, engine, move |graph, engine| match count {
            Some(count) => graph.most_similar(measure, count, engine),
            None => graph.edge_similarity(measure, engine),
        })
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.0)
    }
}
