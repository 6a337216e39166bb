//! Makes a graph from a file.

use std::path::Path;

use super::assemble::Listed;
use super::build::{are_too_many_isolated, edges_of, real_weights};
use super::ids::{Ids, SIDES};
use super::{Direction, Graph};
use crate::io::{self, Content, EdgeList, EdgeRules, StatedVertices, Weights};
use crate::named::{Names, renumber};
use crate::{Matrix, Result, burble};

/// How a file becomes a graph.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// By default it is what the file states. If that is nothing, an edge list is undirected, and a matrix is unless it
    /// differs from its transpose.
    pub direction: Option<Direction>,
    /// Whether an edge list's weights, or a matrix's values, are read.
    pub weights: Weights,
    /// The format of a text file, and the layout of an edge list.
    pub rules: EdgeRules,
}

impl Graph {
    /// Reads a file of any supported kind, with its weights. The vertices have the names or numbers that the file gives
    /// them, so those of a Matrix Market file start at 1.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_with(path, Reading::default())
    }

    /// As [`read`](Self::read), with a say in how.
    pub fn read_with(path: impl AsRef<Path>, reading: Reading) -> Result<Self> {
        let content = io::read(&path, reading.rules.clone(), reading.weights)?;
        Self::from_content(content, &reading).map_err(io::in_file(path.as_ref()))
    }

    /// The second half of [`read_with`](Self::read_with), for a caller that wants to see how [`io::read`] took the file.
    pub fn from_content(content: Content, reading: &Reading) -> Result<Self> {
        let _operation = burble::on_host("build the graph");
        match content {
            Content::Edges(list) => Self::from_list(list, reading),
            Content::Matrix { matrix, first, repeats } => {
                let edges = edges_of(&matrix)?;
                let is_weighted = reading.weights != Weights::Ignored;
                let weights = if is_weighted { real_weights(&edges)? } else { edges.filled(1.0) };
                let mut graph = if reading.rules.bipartite {
                    Self::from_biadjacency(&weights, first, reading.direction.unwrap_or(Direction::Undirected))?
                } else {
                    Self::from_weights(&weights, first, reading.direction, is_weighted)?
                };
                graph.cleaning.repeats = repeats;
                Ok(graph)
            }
        }
    }

    fn from_list(list: EdgeList, reading: &Reading) -> Result<Self> {
        let stated = if list.directed == Some(true) { Direction::Directed } else { Direction::Undirected };
        let mut edges = Listed { sources: list.sources, targets: list.targets, weights: list.weights };
        if reading.weights == Weights::ReadOrCounted && edges.weights.is_none() {
            edges.weights = Some(vec![1.0; edges.sources.len()]);
        }
        let ids = if list.bipartite {
            edges.separate_sides(Vec::new(), Vec::new(), list.labels.as_deref())
        } else if let Some(labels) = list.labels {
            Names::labels(labels).into()
        } else {
            edges.number_vertices(list.vertices)
        };
        edges.into_graph(ids, reading.direction.unwrap_or(stated))
    }

    /// The bipartite graph whose left vertices are the rows of a matrix, and whose right ones are its columns.
    fn from_biadjacency(matrix: &Matrix<f64>, first_id: u64, direction: Direction) -> Result<Self> {
        let (sources, targets, weights) =
            matrix.iter()?.map(|(row, col, weight)| (first_id + row, first_id + col, weight)).collect();
        let mut edges = Listed { sources, targets, weights: Some(weights) };
        let (rows, cols) = matrix.shape();
        let lists_all = !are_too_many_isolated(rows + cols, matrix.entries());
        let all_ids = |len: u64| if lists_all { (first_id..first_id + len).collect() } else { Vec::new() };
        let mut ids = edges.separate_sides(all_ids(rows), all_ids(cols), None);
        ids.unlisted = rows + cols - ids.len();
        edges.into_graph(ids, direction)
    }
}

impl Listed {
    /// Replaces ids by rows. There is a row for each id that has an edge or is stated.
    fn number_vertices(&mut self, stated: StatedVertices) -> Ids {
        let mut listed = Vec::new();
        let mut stated_count = 0;
        match stated {
            StatedVertices::None => {}
            StatedVertices::List(ids) => listed = ids,
            StatedVertices::Range(ids) if are_too_many_isolated(ids.end - ids.start, self.sources.len() as u64) => {
                stated_count = ids.end - ids.start;
            }
            StatedVertices::Range(ids) => {
                self.sources.iter_mut().chain(&mut self.targets).for_each(|id| *id -= ids.start);
                return Names::positions(ids).into();
            }
        }
        let mut ids = Ids::from(Names::ascending(renumber(&mut [&mut self.sources, &mut self.targets, &mut listed])));
        ids.unlisted = stated_count.saturating_sub(ids.len());
        ids
    }

    /// Replaces ids by rows, with those of the sources first and those of the targets after them. `left` and `right`
    /// are further ids on each side. With `labels`, an id is the place of its label.
    fn separate_sides(&mut self, mut left: Vec<u64>, mut right: Vec<u64>, labels: Option<&[String]>) -> Ids {
        let left = renumber(&mut [&mut self.sources, &mut left]);
        let right = renumber(&mut [&mut self.targets, &mut right]);
        self.targets.iter_mut().for_each(|row| *row += left.len() as u64);

        let name = |side: &str, id: u64| match labels {
            Some(labels) => format!("{side}{}", labels[id as usize]),
            None => format!("{side}{id}"),
        };
        let [left_side, right_side] = SIDES;
        let left_names = left.iter().map(|&id| name(left_side, id));
        let right_names = right.iter().map(|&id| name(right_side, id));
        let mut ids = Ids::from(Names::labels(left_names.chain(right_names)));
        ids.is_bipartite = true;
        ids
    }
}
