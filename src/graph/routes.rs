//! Shortest paths themselves, and not only their lengths: the tree of all from one vertex, and the route to one other.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::ids::Ids;
use super::paths::{Paths, Query};
use super::{Graph, PerVertex, Vertex};
use crate::algebra::{Min, Plus};
use crate::{Engine, Result, Vector};

/// The shortest paths from one vertex. A vertex that cannot be reached has neither a distance nor a parent.
#[derive(Clone, Debug)]
pub struct PathTree {
    distances: PerVertex<f64>,
    parents: PerVertex<u32>,
}

impl PathTree {
    /// The least total weight from the source to each vertex.
    pub fn distances(&self) -> &PerVertex<f64> {
        &self.distances
    }

    /// The vertex before this one on a shortest path. The source is its own.
    pub fn parent<'a>(&self, vertex: impl Into<Vertex<'a>>) -> Result<Option<Vertex<'_>>> {
        self.parents.get_vertex(vertex.into())
    }

    /// Each vertex that was reached, with its distance and its parent.
    pub fn iter(&self) -> Result<impl Iterator<Item = (Vertex<'_>, f64, Vertex<'_>)>> {
        let both = self.distances.iter()?.zip(self.parents.iter_vertices()?);
        Ok(both.map(|((vertex, distance), (_, parent))| (vertex, distance, parent)))
    }

    /// The path from the source to `target`, if that was reached.
    pub fn route<'a>(&self, target: impl Into<Vertex<'a>>) -> Result<Option<Route>> {
        let ids = self.distances.ids.clone();
        let mut row = ids.row(target.into())?;
        let mut stops = Vec::new();
        while let (Some(distance), Some(parent)) = (self.distances.vector().get(row)?, self.parents.vector().get(row)?)
        {
            stops.push(Stop { row, distance });
            if u64::from(parent) == row {
                stops.reverse();
                return Ok(Some(Route { ids, stops }));
            }
            row = parent.into();
        }
        Ok(None)
    }
}

/// A shortest path between two vertices.
#[derive(Clone)]
pub struct Route {
    ids: Arc<Ids>,
    /// There is at least one.
    stops: Vec<Stop>,
}

#[derive(Clone, Copy)]
struct Stop {
    row: u64,
    distance: f64,
}

impl Route {
    /// The total weight of its edges.
    pub fn distance(&self) -> f64 {
        self.stops[self.stops.len() - 1].distance
    }

    /// Its vertices from the source to the target, each with its distance from the source.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Vertex<'_>, f64)> {
        self.stops.iter().map(|stop| (self.ids.vertex(stop.row), stop.distance))
    }

    /// As [`iter`](Self::iter), with each vertex's row in the adjacency matrix.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (u64, f64)> {
        self.stops.iter().map(|stop| (stop.row, stop.distance))
    }
}

impl Debug for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Graph {
    /// As [`shortest_paths`](Self::shortest_paths), with each vertex's parent. The tree is the same on every run. Unless
    /// a weight is negative, ties go to the path of the fewest edges, and then to the parent of the first row.
    pub fn shortest_path_tree<'a>(&self, source: impl Into<Vertex<'a>>, engine: &Engine) -> Result<PathTree> {
        self.path_tree(self.row(source)?, engine)
    }

    /// The path that [`shortest_path_tree`](Self::shortest_path_tree) has from `source` to `target`, if there is one.
    ///
    /// The search stops early unless the graph has a negative weight. The first search of a graph reads all its weights
    /// to find that out. A directed graph is searched much faster after [`with_both_directions`](Self::with_both_directions).
    pub fn shortest_route<'a>(
        &self,
        source: impl Into<Vertex<'a>>,
        target: impl Into<Vertex<'a>>,
        engine: &Engine,
    ) -> Result<Option<Route>> {
        let source = self.row(source)?;
        let target = target.into();
        let target_row = self.row(target.clone())?;
        let _forecast =
            self.foresee_search(engine, |graph, start, engine| graph.shortest_route(start, graph.size() - 1, engine));
        let least_weight = self.least_weight(engine)?;
        if least_weight < 0.0 {
            return self.path_tree(source, engine)?.route(target);
        }
        let search = self.adjacency.shortest_route(source, target_row).least_weight(least_weight);
        let stops = search.on_progress(&*self.progress).eval(engine)?;
        if stops.is_empty() {
            // A sum that overflows looks like no path, and only the whole tree shows whether one did.
            return if self.weights_can_overflow(engine)? {
                self.path_tree(source, engine)?.route(target)
            } else {
                Ok(None)
            };
        }
        let stops = stops.into_iter().map(|(row, distance)| Stop { row, distance }).collect();
        Ok(Some(Route { ids: self.ids.clone(), stops }))
    }

    fn path_tree(&self, source: u64, engine: &Engine) -> Result<PathTree> {
        let _forecast = self.foresee_search(engine, |graph, start, engine| graph.path_tree(start, engine));
        let query = Query { source, wants_parents: true };
        let Paths { distances, parents } = if self.least_weight(engine)? < 0.0 {
            self.refuse_overflow(engine)?;
            self.paths_with_negative_weights(query, engine)?
        } else {
            self.paths(&self.adjacency, (Min, Plus), query, engine)?
        };
        if Self::may_have_overflowed(&distances, engine)? {
            self.refuse_overflow(engine)?;
        }
        self.refuse_reached_negative_loop(&distances, engine)?;
        let parents: Vector<u32> = parents.expect("they were asked for");
        Ok(PathTree { distances: self.per_vertex(distances), parents: self.per_vertex(parents) })
    }
}
