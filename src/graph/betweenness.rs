//! Betweenness centrality (Brandes, 2001), for a batch of sources at a time: each is a row of the frontier.

use std::collections::BTreeSet;

use super::{Direction, Graph, PerVertex, Vertex};
use crate::algebra::{Div, First, IntoOperator, Max, Minv, Plus, Times};
use crate::{Engine, Error, Format, Matrix, Result, Vector};

/// A batch has this many pairs of a source and a vertex at most, and this many sources.
const MOST_PLACES: u64 = 1 << 25;
const MOST_SOURCES: u64 = 256;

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
        let spaced = |count: u64| {
            (0..count).map(|k| (u128::from(2 * k + 1) * u128::from(size) / u128::from(2 * count)) as u64).collect()
        };
        let (rows, scale): (Vec<u64>, f64) = match sources {
            Sources::All => (spaced(size), 1.0),
            Sources::Sample(0) => return Err(Error::Invalid("a sample needs at least one source".into())),
            Sources::Sample(count) => (spaced(count.min(size)), size as f64 / count.min(size) as f64),
            Sources::Listed(vertices) => (
                Vec::from_iter(vertices.into_iter().map(|vertex| self.row(vertex)).collect::<Result<BTreeSet<_>>>()?),
                1.0,
            ),
        };
        let (graph, mut totals) = (self.adjacency.filled(true).with_both_layouts(engine)?, Vector::full(size, 0.0)?);
        let batch_size = (MOST_PLACES / size.max(1)).clamp(1, MOST_SOURCES) as usize;
        for (batch, done) in rows.chunks(batch_size).zip((0..).step_by(batch_size)) {
            (self.progress)(done, rows.len() as u64);
            add_dependencies(&graph, &count_paths(&graph, batch, engine)?, &mut totals, engine)?;
        }
        let scale = if self.direction == Direction::Undirected { scale / 2.0 } else { scale };
        Ok(self.per_vertex(totals.apply(Times.right(scale)).eval(engine)?))
    }
}

/// For each level after the sources', the vertices on it with their numbers of shortest paths.
fn count_paths(graph: &Matrix<bool>, sources: &[u64], engine: &Engine) -> Result<Vec<Matrix<f64>>> {
    let start = (0..).zip(sources).map(|(k, &source)| (k, source, 1.0));
    let mut frontier = Matrix::from_triples((sources.len() as u64, graph.shape().0), start)?;
    let (mut seen, mut levels) = (frontier.filled(true).to_format(Format::Bitmap)?, Vec::new());
    loop {
        let step = frontier.mxm(graph, (Plus, First)).mask(!seen.structure());
        frontier = { step }.eval(engine)?;
        if frontier.entries() == 0 {
            return Ok(levels);
        } else if frontier.reduce(Max, engine)? == f64::INFINITY {
            return Err(Error::Invalid(
                "two vertices have more shortest paths between them than an f64 can count".into(),
            ));
        }
        seen.update(frontier.filled(true)).accum(First).run(engine)?;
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
        totals.update(received.intersection(paths, Times).reduce_columns(Plus)).accum(Plus).run(engine)?;
        passed = paths.apply(Div.left(1.0)).union(received, Plus).eval(engine)?;
    }
    Ok(())
}
