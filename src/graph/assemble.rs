//! The last steps of building a graph: merges repeated edges, and makes an undirected graph symmetric.
//!
//! A path takes the lightest of parallel edges, and a random walk may take any of them. So where edges repeat, a graph
//! keeps both their least weight and their sum.

use std::sync::Arc;

use super::ids::Ids;
use super::weight_facts::WeightFacts;
use super::{Cleaning, Direction, Graph, compressed, symmetric};
use crate::algebra::{Diag, Equal, Land, Min, OffDiag, Plus};
use crate::{Engine, Error, Layout, Matrix, Result};

/// Edges between rows, as they were listed.
pub(super) struct Listed {
    pub(super) sources: Vec<u64>,
    pub(super) targets: Vec<u64>,
    pub(super) weights: Option<Vec<f64>>,
}

/// Edges in the directions in which they were listed, with those that repeat merged.
pub(super) struct Merged {
    /// The least weight of each edge.
    pub(super) min: Matrix<f64>,
    /// The sum of its weights, if any edge is repeated and the graph is weighted.
    pub(super) sum: Option<Matrix<f64>>,
    pub(super) is_weighted: bool,
}

pub(super) fn nan_weight(ids: &Ids, source: u64, target: u64) -> Error {
    Error::Domain(format!("the weight of the edge from {} to {} is NaN", ids.vertex(source), ids.vertex(target)))
}

impl Listed {
    pub(super) fn into_graph(self, ids: Ids, direction: Direction) -> Result<Graph> {
        let listed = self.sources.len() as u64;
        let dropped_loops = match direction {
            Direction::Directed => 0,
            Direction::Undirected => {
                self.sources.iter().zip(&self.targets).filter(|(from, to)| from == to).count() as u64
            }
        };
        let mut graph = self.merge(&ids)?.into_graph(ids, Some(direction))?;
        graph.cleaning = Cleaning { loops: dropped_loops, repeats: listed - dropped_loops - graph.edges(), one_way: 0 };
        Ok(graph)
    }

    fn merge(self, ids: &Ids) -> Result<Merged> {
        let shape = (ids.len(), ids.len());
        let ends = [&self.sources[..], &self.targets];
        let Some(weights) = &self.weights else {
            let pattern = Matrix::from_coordinates(shape, ends, &vec![true; self.sources.len()], Min)?;
            return Ok(Merged { min: pattern.filled(1.0), sum: None, is_weighted: false });
        };
        if let Some(edge) = weights.iter().position(|weight| weight.is_nan()) {
            return Err(nan_weight(ids, self.sources[edge], self.targets[edge]));
        }
        let min = Matrix::from_coordinates(shape, ends, weights, Min)?;
        let has_repeats = min.entries() < weights.len() as u64;
        let sum = if has_repeats { Some(Matrix::from_coordinates(shape, ends, weights, Plus)?) } else { None };
        Ok(Merged { min, sum, is_weighted: true })
    }
}

/// A square matrix beside its transpose.
struct Mirrored {
    matrix: Matrix<f64>,
    transposed: Matrix<f64>,
    /// The number of entries `(i, j)` for which `(j, i)` is an entry too. That includes the diagonal.
    paired: u64,
    is_symmetric: bool,
}

impl Mirrored {
    fn new(matrix: Matrix<f64>, engine: &Engine) -> Result<Self> {
        let transposed = matrix.t().to_layout(Layout::ByRow)?;
        let equal = matrix.intersection(&transposed, Equal).eval(engine)?;
        let is_symmetric = equal.entries() == matrix.entries() && equal.reduce(Land, engine)?;
        Ok(Self { matrix, transposed, paired: equal.entries(), is_symmetric })
    }

    /// The sum of the weights between each two vertices, either way. A symmetric matrix already has each undirected edge
    /// on both sides, so it stays as it is.
    fn sum_both_ways(&self, engine: &Engine) -> Result<Matrix<f64>> {
        if self.is_symmetric {
            return symmetric(self.matrix.clone());
        }
        symmetric(self.matrix.union(self.transposed.select(OffDiag(0)), Plus).eval(engine)?)
    }
}

impl Merged {
    /// With no `direction`, the graph is undirected if its matrix is symmetric.
    pub(super) fn into_graph(self, ids: Ids, direction: Option<Direction>) -> Result<Graph> {
        let engine = Engine::host()?;
        let directed = Graph {
            ids: Arc::new(ids),
            adjacency: compressed(self.min.to_layout(Layout::ByRow)?)?,
            loops: None,
            summed: self.sum.map(compressed).transpose()?,
            weight_facts: WeightFacts::default(),
            direction: Direction::Directed,
            cleaning: Cleaning::default(),
            progress: Arc::new(|_, _| ()),
        };
        drop(self.min);
        if direction == Some(Direction::Directed) {
            return Ok(directed);
        }
        let min = Mirrored::new(directed.adjacency.clone(), &engine)?;
        if direction.is_none() && !min.is_symmetric {
            return Ok(directed);
        }

        let both_ways =
            if min.is_symmetric { min.matrix.clone() } else { min.matrix.union(&min.transposed, Min).eval(&engine)? };
        let adjacency = symmetric(both_ways.select(OffDiag(0)).eval(&engine)?)?;
        let loop_count = both_ways.entries() - adjacency.entries();
        let loops = if loop_count > 0 { Some(both_ways.select(Diag(0)).eval(&engine)?) } else { None };
        let repeats_in_reverse = self.is_weighted && !min.is_symmetric && min.paired > loop_count;
        let summed = match &directed.summed {
            Some(sum) => Some(Mirrored::new(sum.clone(), &engine)?.sum_both_ways(&engine)?),
            None if repeats_in_reverse => Some(min.sum_both_ways(&engine)?),
            None => None,
        };
        let cleaning = Cleaning { loops: loop_count, repeats: 0, one_way: min.matrix.entries() - min.paired };
        Ok(Graph { adjacency, loops, summed, direction: Direction::Undirected, cleaning, ..directed })
    }
}
