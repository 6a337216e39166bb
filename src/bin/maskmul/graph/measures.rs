//! The table and the report of each measure of a whole graph.

use maskmul::algebra::{Ge, IntoOperator, Max, Plus};
use maskmul::graph::{Graph, PerVertex, Similarity, Vertex};
use maskmul::{Engine, Result};

use super::Job;
use crate::report::Report;
use crate::table::write_table;

/// The vertices that a ranking's report lists.
const HIGHEST_SHOWN: usize = 5;

impl Job<'_> {
    pub fn triangles(&self) -> Result<Report> {
        let (triangles, timing) = if self.output.is_some() {
            let (each, timing) = self.time(Graph::triangles_per_vertex)?;
            self.write_vertices("triangles", &each)?;
            (each.vector().reduce(Plus, &self.engine)? / 3, timing)
        } else {
            self.time(Graph::triangles)?
        };
        Ok(self.report().with("triangles", triangles).and(timing))
    }

    /// The graph was read as undirected, unless `--directed` was given.
    pub fn clustering(&self) -> Result<Report> {
        let (each, timing) = self.time(Graph::directed_clustering)?;
        self.write_vertices("clustering", &each)?;
        let average = each.vector().reduce(Plus, &self.engine)? / self.graph.vertices().max(1) as f64;
        Ok(self.report().with("average_clustering", average).and(timing))
    }

    pub fn truss(&self, k: u64) -> Result<Report> {
        let (edges, timing) = self.time(|graph, engine| graph.truss(k, engine))?;
        self.write_edges("triangles", &edges)?;
        Ok(self.truss_report(k, edges.matrix().entries()).and(timing))
    }

    /// If there is an output, every edge's truss number goes there, which takes longer than finding the largest.
    pub fn max_truss(&self) -> Result<Report> {
        if self.output.is_none() {
            let ((k, edges), timing) = self.time(Graph::max_truss)?;
            return Ok(self.truss_report(k, edges.matrix().entries()).and(timing));
        }
        let (numbers, timing) = self.time(Graph::truss_numbers)?;
        self.write_edges("truss", &numbers)?;
        let k = numbers.matrix().reduce(Max, &self.engine)?;
        let edges = numbers.iter()?.filter(|&(_, _, number)| number == k).count();
        Ok(self.truss_report(k.into(), edges as u64).and(timing))
    }

    fn truss_report(&self, k: u64, edges: u64) -> Report {
        self.report().with("k", k).with("truss_edges", edges)
    }

    pub fn cores(&self) -> Result<Report> {
        let (numbers, timing) = self.time(Graph::core_numbers)?;
        self.write_vertices("core", &numbers)?;
        let k = numbers.vector().reduce(Max, &self.engine)?;
        let in_core = match k {
            0 => self.graph.vertices(),
            _ => numbers.vector().select(Ge.right(k)).eval(&self.engine)?.entries(),
        };
        Ok(self.report().with("k", u64::from(k)).with("core_vertices", in_core).and(timing))
    }

    pub fn similarity(&self, measure: Similarity, top: Option<u64>) -> Result<Report> {
        let (pairs, timing) = self.time(|graph, engine| match top {
            Some(count) => graph.most_similar(measure, count, engine),
            None => graph.edge_similarity(measure, engine),
        })?;
        self.write_edges(if measure == Similarity::Cosine { "cosine" } else { "jaccard" }, &pairs)?;
        let count = pairs.matrix().entries();
        let average = pairs.matrix().reduce(Plus, &self.engine)? / count.max(1) as f64;
        Ok(self.report().with("pairs", count).with("average_similarity", average).and(timing))
    }

    pub fn components(&self, strong: bool) -> Result<Report> {
        let (components, timing) = self.time(if strong { Graph::strong_components } else { Graph::components })?;
        if let Some(output) = self.output {
            let rows = components.iter()?.map(|(vertex, first)| [vertex.into(), first.into()]);
            write_table(output, ["vertex", "component"], rows)?;
        }
        let report = if strong { self.directed_report() } else { self.report() };
        Ok(report.with("components", components.count()).and(timing))
    }

    pub fn communities(&self, iterations: u64) -> Result<Report> {
        let (communities, timing) = self.time(|graph, engine| graph.communities(iterations, engine))?;
        if let Some(output) = self.output {
            let rows = communities.iter()?.map(|(vertex, label)| [vertex.into(), label.into()]);
            write_table(output, ["vertex", "community"], rows)?;
        }
        Ok(self.directed_report().with("communities", communities.count(&self.engine)?).and(timing))
    }

    /// A measure that gives every vertex a score called `name`.
    pub fn ranking(&self, name: &str, algorithm: impl Fn(&Graph, &Engine) -> Result<PerVertex<f64>>) -> Result<Report> {
        let (scores, timing) = self.time(algorithm)?;
        self.write_vertices(name, &scores)?;
        let mut highest: Vec<(Vertex<'_>, f64)> = Vec::new();
        for (vertex, score) in scores.iter()? {
            let place = highest.partition_point(|&(_, earlier)| earlier >= score);
            highest.insert(place, (vertex, score));
            highest.truncate(HIGHEST_SHOWN);
        }
        let record = |(vertex, score): (Vertex<'_>, f64)| Report::default().with("vertex", vertex).with(name, score);
        let highest: Vec<Report> = highest.into_iter().map(record).collect();
        Ok(self.directed_report().with("highest", highest).and(timing))
    }
}
