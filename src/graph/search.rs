//! Breadth-first search. Each step is a masked product with the frontier, which the engine pushes or pulls as pays
//! (Beamer, Asanović and Patterson, 2012).

use super::{Graph, PerVertex, Vertex};
use crate::algebra::{Any, Band, Bshift, Element, First, FirstJ, IntoOperator, Numeric, Pair, Plus};
use crate::{Engine, Format, Matrix, Result, Vector};

/// What a breadth-first search finds. A vertex that cannot be reached has neither a level nor a parent.
#[derive(Clone, Debug)]
pub struct Tree {
    levels: PerVertex<u32>,
    parents: Vector<u32>,
}

impl Tree {
    /// The fewest edges from the source to each vertex.
    pub fn levels(&self) -> &PerVertex<u32> {
        &self.levels
    }

    /// A vertex one level nearer that leads to this one. The source is its own.
    pub fn parent<'a>(&self, vertex: impl Into<Vertex<'a>>) -> Result<Option<Vertex<'_>>> {
        Ok(self.parents.get(self.levels.ids.row(vertex.into())?)?.map(|row| self.levels.ids.vertex(row.into())))
    }

    /// Each vertex that was reached, with its level and its parent.
    pub fn iter(&self) -> Result<impl Iterator<Item = (Vertex<'_>, u32, Vertex<'_>)>> {
        let parents = self.parents.iter()?.map(|(_, row)| self.levels.ids.vertex(row.into()));
        Ok(self.levels.iter()?.zip(parents).map(|((vertex, level), parent)| (vertex, level, parent)))
    }
}

/// A vector with one entry, as a bitmap, so that adding to it costs only what is added.
fn seeded<T: Element>(size: u64, source: u64, value: T) -> Result<[Vector<T>; 2]> {
    let start = Vector::from_pairs(size, [(source, value)])?;
    Ok([start.to_format(Format::Bitmap)?, start])
}

/// `mark(level)` at each vertex that `source` leads to, unless `goes_on(level, reached)` ends the search early.
pub(super) fn reach<T: Numeric>(
    graph: &Matrix<bool>,
    source: u64,
    mark: fn(u32) -> T,
    goes_on: impl Fn(u32, u64) -> bool,
    engine: &Engine,
) -> Result<Option<Vector<T>>> {
    let [mut seen, start] = seeded(graph.shape().0, source, mark(0))?;
    let mut frontier = start.filled(true);
    for level in 1.. {
        let step = frontier.vxm(graph, (Any, Pair)).mask(!seen.structure());
        frontier = { step }.eval(engine)?;
        if frontier.entries() == 0 {
            break;
        } else if !goes_on(level, seen.entries()) {
            return Ok(None);
        }
        seen.update(frontier.filled(mark(level))).accum(First).run(engine)?;
    }
    Ok(Some(seen))
}

impl Graph {
    /// The fewest edges from `source` to each vertex that it leads to.
    pub fn bfs_levels<'a>(&self, source: impl Into<Vertex<'a>>, engine: &Engine) -> Result<PerVertex<u32>> {
        let report = |_, reached| {
            (self.progress)(reached, self.size());
            true
        };
        let levels = reach(&self.adjacency.filled(true), self.row(source)?, |level| level, report, engine)?;
        Ok(self.per_vertex(levels.expect("the search was not ended")))
    }

    /// As [`bfs_levels`](Self::bfs_levels), with each vertex's parent, which takes up to twice as long.
    pub fn bfs<'a>(&self, source: impl Into<Vertex<'a>>, engine: &Engine) -> Result<Tree> {
        let (source, graph): (u64, Matrix<bool>) = (self.row(source)?, self.adjacency.filled(true));
        // A vertex's level is in the high half of one word and its parent in the low, so that a step has one update.
        let [mut seen, mut frontier] = seeded(self.size(), source, source as i64)?;
        for level in 1_i64.. {
            let step = frontier.vxm(&graph, (Any, FirstJ)).mask(!seen.structure());
            frontier = { step }.apply(Plus.right(level << 32)).eval(engine)?;
            if frontier.entries() == 0 {
                break;
            }
            seen.update(&frontier).accum(First).run(engine)?;
            (self.progress)(seen.entries(), self.size());
        }
        let levels = self.per_vertex(seen.apply(Bshift.right(-32)).cast().eval(engine)?);
        Ok(Tree { levels, parents: seen.apply(Band.right(0xffff_ffff)).cast().eval(engine)? })
    }
}
