//! Shortest paths from one vertex, by relaxing the edges of those whose distance fell. Vertices that are still far wait
//! until the near ones are settled (the near-far method of Davidson, Baxter, Garland and Owens, 2014).

use super::{Direction, Graph, PerVertex, Vertex};
use crate::algebra::{Abs, BinaryOp, Ge, IntoOperator, IsFinite, IsGe, Lt, Min, Plus, Value};
use crate::{Engine, Error, Result, Vector};

/// The near vertices lie within this many mean weights, over the mean degree.
const NEAR_WIDTH: f64 = 16.0;

/// The new distance if it is the shorter, and else infinity.
#[derive(Default)]
struct Improvement;

impl BinaryOp<f64> for Improvement {
    fn apply<V: Value<Elem = f64>>(new: V, old: V) -> V {
        new.below(old).select(new, V::lit(f64::INFINITY))
    }
}

impl Graph {
    /// The least total weight from `source` to each vertex that can be reached. Weights may be negative, but a cycle of
    /// negative weight that can be reached is an error; in an undirected graph, any negative edge is one.
    pub fn shortest_paths<'a>(&self, source: impl Into<Vertex<'a>>, engine: &Engine) -> Result<PerVertex<f64>> {
        let (source, size, graph) = (self.row(source)?, self.size(), &self.adjacency);
        let (edges, least, total) = (graph.entries() as f64, graph.reduce(Min, engine)?, graph.reduce(Plus, engine)?);
        let has_negative = least < 0.0;
        // An edge of infinite weight is as good as none, and a sum that overflows must not pass for one.
        if (has_negative || total.is_infinite())
            && graph.select(Lt.right(f64::INFINITY)).apply(Abs).reduce(Plus, engine)?.is_infinite()
        {
            return Err(Error::Invalid("the weights add up to more than an f64 holds; scale them down".into()));
        }
        let width = NEAR_WIDTH * total / edges * size as f64 / edges;
        let width = if has_negative || width.is_nan() || width == 0.0 { f64::INFINITY } else { width };
        let (mut near, mut far) = (Vector::from_pairs(size, [(source, 0.0)])?, Vector::<f64>::new(size)?);
        let (mut distances, mut limit) = (Vector::full(size, f64::INFINITY)?, width);
        distances.update(&near).accum(Min).run(engine)?;
        for step in 1_u64.. {
            let fallen = near.vxm(graph, (Min, Plus)).intersection(&distances, Improvement);
            let fallen = { fallen }.select(Lt.right(f64::INFINITY)).eval(engine)?;
            distances.update(&fallen).accum(Min).run(engine)?;
            near = fallen.select(Lt.right(limit)).eval(engine)?;
            if near.entries() < fallen.entries() {
                far = far.union(fallen.select(Ge.right(limit)), Min).eval(engine)?;
            }
            if near.entries() == 0 {
                // Those that have come near since they were put off are done with.
                far = far.mask(distances.intersection(&far, IsGe).eval(engine)?.values()).eval(engine)?;
                if far.entries() == 0 {
                    break;
                }
                limit = (far.reduce(Min, engine)? + width).next_up();
                (near, far) = (far.select(Lt.right(limit)).eval(engine)?, far.select(Ge.right(limit)).eval(engine)?);
            }
            if has_negative && (step.is_power_of_two() || step > size) {
                self.refuse_negative_cycle(
                    &distances,
                    near.iter()?.next().filter(|_| step > size).map(|entry| entry.0),
                )?;
            }
        }
        Ok(self.per_vertex(distances.select(IsFinite).eval(engine)?))
    }

    /// Looks for a negative cycle among each vertex's best incoming edges. `sure` is a vertex whose distance fell after
    /// more steps than there are vertices, which proves that there is one.
    fn refuse_negative_cycle(&self, distances: &Vector<f64>, sure: Option<u64>) -> Result<()> {
        let refuse = |row: u64| {
            Err(Error::Invalid(format!(
                "a cycle of negative weight leads to vertex {}, so it has no shortest path",
                self.ids.vertex(row)
            )))
        };
        let distances = distances.to_dense(f64::INFINITY)?;
        let mut best = vec![(f64::INFINITY, usize::MAX, 0.0); distances.len()];
        for (from, to, weight) in self.adjacency.iter()? {
            let reached = distances[from as usize] + weight;
            if weight < 0.0 && reached < f64::INFINITY && self.direction == Direction::Undirected {
                return refuse(to);
            } else if reached < best[to as usize].0 {
                best[to as usize] = (reached, from as usize, weight);
            }
        }
        let mut walked_from = vec![usize::MAX; best.len()];
        for start in 0..best.len() {
            let mut vertex = start;
            while walked_from.get(vertex) == Some(&usize::MAX) {
                (walked_from[vertex], vertex) = (start, best[vertex].1);
            }
            let cycle = std::iter::successors(Some(vertex), |&on| Some(best[on].1).filter(|&next| next != vertex));
            if walked_from.get(vertex) == Some(&start) && cycle.map(|on| best[on].2).sum::<f64>() < 0.0 {
                return refuse(vertex as u64);
            }
        }
        sure.map_or(Ok(()), refuse)
    }
}
