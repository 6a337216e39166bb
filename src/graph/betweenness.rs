//! Betweenness centrality (Brandes, 2001), for a batch of sources at a time: each is a row of the frontier.

use std::collections::BTreeSet;

use super::{Direction, Graph, PerVertex, Vertex};
use crate::algebra::{Div, First, IntoOperator, Max, Minv, Plus, Times};
use crate::error::ensure;
use crate::{Engine, Error, Format, Matrix, Result, Vector};

/// A batch has this many pairs of a source and a vertex at most, and this many sources.
const MAX_BATCH_POSITIONS: u64 = 1 << 25;
const MAX_BATCH_SOURCES: u64 = 256;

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
        let (rows, scale) = match sources {
            Sources::All => ((0..size).collect(), 1.0),
            Sources::Sample(0) => return Err(Error::Invalid("a sample needs at least one source".into())),
            Sources::Sample(count) => {
                let count = count.min(size);
                (evenly_spaced(count, size), size as f64 / count as f64)
            }
            Sources::Listed(vertices) => {
                let rows: Result<BTreeSet<u64>> = vertices.into_iter().map(|vertex| self.row(vertex)).collect();
                (Vec::from_iter(rows?), 1.0)
            }
        };
        let graph = self.adjacency.filled(true).with_both_layouts(engine)?;
        let mut totals = Vector::full(size, 0.0)?;
        let batch_size = (MAX_BATCH_POSITIONS / size.max(1)).clamp(1, MAX_BATCH_SOURCES) as usize;
        for (number, batch) in rows.chunks(batch_size).enumerate() {
            (self.progress)((number * batch_size) as u64, rows.len() as u64);
            let levels = count_paths(&graph, batch, engine)?;
            add_dependencies(&graph, &levels, &mut totals, engine)?;
        }
        // In an undirected graph, each pair has been seen from both its ends.
        let scale = if self.direction == Direction::Undirected { scale / 2.0 } else { scale };
        Ok(self.per_vertex(totals.apply(Times.right(scale)).eval(engine)?))
    }
}

/// The middles of `count` equal parts of `0..size`.
fn evenly_spaced(count: u64, size: u64) -> Vec<u64> {
    let middle = |part: u64| u128::from(2 * part + 1) * u128::from(size) / u128::from(2 * count);
    (0..count).map(|part| middle(part) as u64).collect()
}

/// For each level after the sources', the vertices on it with their numbers of shortest paths.
fn count_paths(graph: &Matrix<bool>, sources: &[u64], engine: &Engine) -> Result<Vec<Matrix<f64>>> {
    let start = (0..).zip(sources).map(|(row, &source)| (row, source, 1.0));
    let mut frontier = Matrix::<f64>::from_triples((sources.len() as u64, graph.shape().0), start)?;
    let mut reached = frontier.filled(true).to_format(Format::Bitmap)?;
    let mut levels = Vec::new();
    loop {
        frontier = frontier.mxm(graph, (Plus, First)).mask(!reached.structure()).eval(engine)?;
        if frontier.entries() == 0 {
            return Ok(levels);
        }
        ensure!(
            frontier.reduce(Max, engine)?.is_finite(),
            TooLarge,
            "two vertices have more shortest paths between them than an f64 can count"
        );
        reached.update(frontier.filled(true)).accum(First).run(engine)?;
        levels.push(frontier.clone());
    }
}

/// Goes back through the levels. A vertex passes on `(1 + its dependency) / its paths` to those that lead to it.
fn add_dependencies(
    graph: &Matrix<bool>,
    levels: &[Matrix<f64>],
    totals: &mut Vector<f64>,
    engine: &Engine,
) -> Result<()> {
    let Some((last, nearer)) = levels.split_last() else { return Ok(()) };
    let mut passed = last.apply(Minv).eval(engine)?;
    for paths in nearer.iter().rev() {
        let received = passed.mxm(graph.t(), (Plus, First)).mask(paths.structure()).eval(engine)?;
        let dependencies = received.intersection(paths, Times);
        totals.update(dependencies.reduce_columns(Plus)).accum(Plus).run(engine)?;
        passed = paths.apply(Div.left(1.0)).union(received, Plus).eval(engine)?;
    }
    Ok(())
}
