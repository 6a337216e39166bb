//! The table and the report of each search from one vertex.

use maskmul::Result;
use maskmul::algebra::Max;
use maskmul::graph::Vertex;

use super::Job;
use crate::report::{Report, number};
use crate::table::{Cell, write_table};

const PATH_COLUMNS: [&str; 3] = ["vertex", "distance", "parent"];

impl Job<'_> {
    /// The parents are found only for an output.
    pub fn bfs(&self, source: &str) -> Result<Report> {
        let (levels, timing) = match self.output {
            Some(output) => {
                let (tree, timing) = self.time(|graph, engine| graph.bfs(source, engine))?;
                let rows =
                    tree.iter()?.map(|(vertex, level, parent)| [vertex.into(), Cell::value(level), parent.into()]);
                write_table(output, ["vertex", "level", "parent"], rows)?;
                (tree.levels().clone(), timing)
            }
            None => self.time(|graph, engine| graph.bfs_levels(source, engine))?,
        };
        let depth = levels.vector().reduce(Max, &self.engine)?;
        Ok(self.directed_report().with("reached", levels.vector().entries()).with("depth", depth).and(timing))
    }

    /// The parents are found only for an output.
    pub fn sssp(&self, source: &str) -> Result<Report> {
        let (distances, timing) = match self.output {
            Some(output) => {
                let (tree, timing) = self.time(|graph, engine| graph.shortest_path_tree(source, engine))?;
                write_table(output, PATH_COLUMNS, tree.iter()?.map(path_row))?;
                (tree.distances().clone(), timing)
            }
            None => self.time(|graph, engine| graph.shortest_paths(source, engine))?,
        };
        let farthest = number(distances.vector().reduce(Max, &self.engine)?);
        Ok(self.directed_report().with("reached", distances.vector().entries()).with("farthest", farthest).and(timing))
    }

    /// A target that cannot be reached has an infinite distance and an empty route.
    pub fn route(&self, source: &str, target: &str) -> Result<Report> {
        let (route, timing) = self.time(|graph, engine| graph.shortest_route(source, target, engine))?;
        let stops: Vec<(Vertex<'_>, f64)> = route.iter().flat_map(|route| route.iter()).collect();
        let vertices: Vec<Vertex<'_>> = stops.iter().map(|(vertex, _)| vertex.clone()).collect();
        if let Some(output) = self.output {
            let parents = vertices.first().into_iter().chain(&vertices).cloned();
            let rows =
                stops.iter().cloned().zip(parents).map(|((vertex, distance), parent)| (vertex, distance, parent));
            write_table(output, PATH_COLUMNS, rows.map(path_row))?;
        }
        let distance = route.as_ref().map_or(f64::INFINITY, |route| route.distance());
        Ok(self.directed_report().with("distance", distance).with("route", vertices).and(timing))
    }
}

fn path_row<'a>((vertex, distance, parent): (Vertex<'a>, f64, Vertex<'a>)) -> [Cell<'a>; 3] {
    [vertex.into(), Cell::value(distance), parent.into()]
}
