//! Breadth-first search. Each step is a masked product with the frontier, which the engine pushes or pulls as pays
//! (Beamer, Asanović and Patterson, 2012).

use super::{Graph, PerVertex, Vertex};
use crate::algebra::{Any, Band, Bshift, First, FirstJ, IntoOperator, Numeric, Pair, Plus};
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
        let ids = &self.levels.ids;
        let parent = self.parents.get(ids.row(vertex.into())?)?;
        Ok(parent.map(|row| ids.vertex(row.into())))
    }

    /// Each vertex that was reached, with its level and its parent.
    pub fn iter(&self) -> Result<impl Iterator<Item = (Vertex<'_>, u32, Vertex<'_>)>> {
        let parents = self.parents.iter()?.map(|(_, row)| self.levels.ids.vertex(row.into()));
        Ok(self.levels.iter()?.zip(parents).map(|((vertex, level), parent)| (vertex, level, parent)))
    }
}

/// The state of a search, with a value of type `T` for each vertex that it has reached.
struct Search<T> {
    /// A bitmap, so that adding to it costs only what is added.
    reached: Vector<T>,
    /// The vertices that the last step reached.
    frontier: Vector<T>,
}

impl<T: Numeric> Search<T> {
    fn from(source: u64, value: T, size: u64) -> Result<Self> {
        let frontier = Vector::from_pairs(size, [(source, value)])?;
        Ok(Self { reached: frontier.to_format(Format::Bitmap)?, frontier })
    }

    /// Takes the vertices that the next step reaches. Returns whether there are any.
    fn advance(&mut self, frontier: Vector<T>, engine: &Engine) -> Result<bool> {
        self.frontier = frontier;
        if self.frontier.entries() == 0 {
            return Ok(false);
        }
        self.reached.update(&self.frontier).accum(First).run(engine)?;
        Ok(true)
    }
}

/// `mark(level)` at each vertex that `source` leads to. It is `None` if `goes_on(level, reached)` ends the search early.
pub(super) fn reach<T: Numeric>(
    graph: &Matrix<bool>,
    source: u64,
    mark: fn(u32) -> T,
    goes_on: impl Fn(u32, u64) -> bool,
    engine: &Engine,
) -> Result<Option<Vector<T>>> {
    let mut search = Search::from(source, mark(0), graph.shape().0)?;
    for level in 1.. {
        let neighbours = search.frontier.filled(true).vxm(graph, (Any, Pair));
        let unreached = neighbours.mask(!search.reached.structure()).eval(engine)?;
        if !search.advance(unreached.filled(mark(level)), engine)? {
            break;
        }
        if !goes_on(level, search.reached.entries()) {
            return Ok(None);
        }
    }
    Ok(Some(search.reached))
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
        // A vertex's level is in the high half of one word and its parent in the low, so that a step has one update.
        const PARENT_BITS: i64 = 32;
        let source = self.row(source)?;
        let graph = self.adjacency.filled(true);
        let mut search = Search::from(source, source as i64, self.size())?;
        for level in 1_i64.. {
            let parents = search.frontier.vxm(&graph, (Any, FirstJ));
            let unreached =
                parents.mask(!search.reached.structure()).apply(Plus.right(level << PARENT_BITS)).eval(engine)?;
            if !search.advance(unreached, engine)? {
                break;
            }
            (self.progress)(search.reached.entries(), self.size());
        }
        let levels = search.reached.apply(Bshift.right(-PARENT_BITS)).cast().eval(engine)?;
        let parents = search.reached.apply(Band.right((1 << PARENT_BITS) - 1)).cast().eval(engine)?;
        Ok(Tree { levels: self.per_vertex(levels), parents })
    }
}
