//! Connected components. A search takes out the one around the vertex of highest degree, which in most graphs is nearly
//! everything; the rest are joined by hooking and shortcutting (FastSV: Zhang, Azad and Hu, 2020).

use super::search::reach;
use super::{Graph, PerVertex, Vertex};
use crate::algebra::{Any, Equal, First, IntoOperator, IsEq, IsNe, Max, Min, Plus, RowIndex, Second};
use crate::{Backend, Engine, Matrix, Result, Vector};

/// On the GPU every step costs some launches, so a search that is not over after this many gives way.
const MOST_GPU_STEPS: u32 = 32;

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
        Ok(self.firsts.ids.vertex(self.firsts.get(vertex)?.expect("every vertex has one").into()))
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
fn rows(size: u64, engine: &Engine) -> Result<Vector<u32>> {
    Vector::full(size, true)?.apply(RowIndex(0)).cast().eval(engine)
}

/// For each vertex of a symmetric pattern, the first of its component.
fn hook_and_shortcut(graph: &Matrix<bool>, engine: &Engine) -> Result<Vector<u32>> {
    let size = graph.shape().0;
    let mut parents = rows(size, engine)?;
    let mut grandparents = parents.clone();
    loop {
        let nearby = graph.filled(0_u32).mxv(&grandparents, (Min, Second)).eval(engine)?;
        let hooks = nearby.vxm(parents.one_hot(size), (Min, First));
        parents = parents.union(hooks, Min).union(nearby, Min).union(&grandparents, Min).eval(engine)?;
        let old = std::mem::replace(&mut grandparents, parents.extract(&parents).eval(engine)?);
        if grandparents.intersection(old, IsNe).reduce(Max, engine)? == 0 {
            return Ok(grandparents);
        }
    }
}

impl Graph {
    /// The connected components; in a directed graph, the weakly connected ones.
    pub fn components(&self, engine: &Engine) -> Result<Components> {
        let (graph, size, rows) = (self.simple(engine)?, self.size(), rows(self.size(), engine)?);
        let degrees = graph.filled(1_u32).reduce_rows(Plus).eval(engine)?;
        let hubs = degrees.select(Equal.right(degrees.reduce(Max, engine)?)).apply(RowIndex(0));
        let goes_on = |step, _| step <= MOST_GPU_STEPS || engine.last_backend() == Backend::Cpu;
        let search = || reach(&graph, hubs.reduce(Min, engine)? as u64, |_| true, goes_on, engine);
        let giant = (degrees.entries() > 0).then(search).transpose()?;
        let mut firsts = rows.clone();
        match giant {
            None => {}
            Some(None) => firsts = hook_and_shortcut(&graph, engine)?,
            Some(Some(giant)) => {
                firsts.fill(rows.mask(giant.structure()).reduce(Min, engine)?).mask(giant.structure()).run(engine)?;
                let others = rows.mask(degrees.structure()).mask(!giant.structure()).eval(engine)?.packed(engine)?;
                if others.entries() > 0 {
                    let among =
                        hook_and_shortcut(&super::symmetric(graph.extract(&others, &others).eval(engine)?)?, engine)?;
                    firsts
                        .update(others.extract(&among).vxm(others.one_hot(size), (Any, First)))
                        .accum(Min)
                        .run(engine)?;
                }
            }
        }
        let count = u64::from(firsts.intersection(&rows, IsEq).reduce(Plus, engine)?) + self.ids.unlisted;
        Ok(Components { firsts: self.per_vertex(firsts), count })
    }
}
