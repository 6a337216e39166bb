//! Connected components. A search takes out the one around the vertex of highest degree, which in most graphs is nearly
//! everything; the rest are joined by hooking and shortcutting (FastSV: Zhang, Azad and Hu, 2020).

use super::search::reach;
use super::{Graph, PerVertex, Vertex, symmetric};
use crate::algebra::{Any, Equal, First, IntoOperator, IsEq, IsNe, Max, Min, Plus, RowIndex, Second};
use crate::{Backend, Engine, Matrix, Result, Vector};

/// On the GPU every step costs some launches, so a search that is not over after this many gives way.
const MAX_GPU_STEPS: u32 = 32;

/// The connected components of a graph.
#[derive(Clone, Debug)]
pub struct Components {
    firsts: PerVertex<u32>,
    count: u64,
}

impl Components {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The first vertex of this one's component, which names it.
    pub fn of<'a>(&self, vertex: impl Into<Vertex<'a>>) -> Result<Vertex<'_>> {
        let first = self.firsts.get(vertex)?.expect("every vertex is in a component");
        Ok(self.firsts.ids.vertex(first.into()))
    }

    /// Each vertex, with the first of its component.
    pub fn iter(&self) -> Result<impl Iterator<Item = (Vertex<'_>, Vertex<'_>)>> {
        Ok(self.firsts.iter()?.map(|(vertex, first)| (vertex, self.firsts.ids.vertex(first.into()))))
    }

    /// For each row of the adjacency matrix, the first row of its component.
    pub fn vector(&self) -> &Vector<u32> {
        self.firsts.vector()
    }
}

/// The vector that has each index as its value.
fn identity(size: u64, engine: &Engine) -> Result<Vector<u32>> {
    Vector::full(size, true)?.apply(RowIndex(0)).cast().eval(engine)
}

/// For each vertex of a symmetric pattern, the first of its component.
fn hook_and_shortcut(graph: &Matrix<bool>, engine: &Engine) -> Result<Vector<u32>> {
    let size = graph.shape().0;
    let mut parents = identity(size, engine)?;
    let mut grandparents = parents.clone();
    loop {
        // Each vertex finds the least grandparent among its neighbours, and hooks both itself and its parent to that.
        let nearby = graph.filled(0_u32).mxv(&grandparents, (Min, Second)).eval(engine)?;
        let hooks = nearby.vxm(parents.one_hot(size), (Min, First));
        parents = parents.union(hooks, Min).union(nearby, Min).union(&grandparents, Min).eval(engine)?;
        let previous = std::mem::replace(&mut grandparents, parents.extract(&parents).eval(engine)?);
        if grandparents.intersection(previous, IsNe).reduce(Max, engine)? == 0 {
            return Ok(grandparents);
        }
    }
}

/// As [`hook_and_shortcut`], but a search first takes out the component of the vertex of highest degree.
fn firsts(graph: &Matrix<bool>, rows: &Vector<u32>, engine: &Engine) -> Result<Vector<u32>> {
    let mut firsts = rows.clone();
    let degrees = graph.filled(1_u32).reduce_rows(Plus).eval(engine)?;
    if degrees.entries() == 0 {
        return Ok(firsts);
    }
    let max_degree = degrees.reduce(Max, engine)?;
    let hub = degrees.select(Equal.right(max_degree)).apply(RowIndex(0)).reduce(Min, engine)?;
    let goes_on = |step, _| step <= MAX_GPU_STEPS || engine.last_backend() == Backend::Cpu;
    let Some(giant) = reach(graph, hub as u64, |_| true, goes_on, engine)? else {
        return hook_and_shortcut(graph, engine);
    };
    let first_of_giant = rows.mask(giant.structure()).reduce(Min, engine)?;
    firsts.fill(first_of_giant).mask(giant.structure()).run(engine)?;

    // The other vertices that have an edge are numbered from zero, as a graph of their own.
    let others = rows.mask(degrees.structure()).mask(!giant.structure()).eval(engine)?.packed(engine)?;
    if others.entries() > 0 {
        let subgraph = symmetric(graph.extract(&others, &others).eval(engine)?)?;
        let their_firsts = others.extract(&hook_and_shortcut(&subgraph, engine)?);
        let scattered = their_firsts.vxm(others.one_hot(graph.shape().0), (Any, First));
        firsts.update(scattered).accum(Min).run(engine)?;
    }
    Ok(firsts)
}

impl Graph {
    /// The connected components; in a directed graph, the weakly connected ones.
    pub fn components(&self, engine: &Engine) -> Result<Components> {
        let rows = identity(self.size(), engine)?;
        let firsts = firsts(&self.simple(engine)?, &rows, engine)?;
        let own_firsts: u32 = firsts.intersection(&rows, IsEq).reduce(Plus, engine)?;
        Ok(Components { firsts: self.per_vertex(firsts), count: u64::from(own_firsts) + self.ids.unlisted })
    }
}
