//! The graph commands.

use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use maskmul::algebra::{Element, Max, Plus};
use maskmul::graph::{Direction, Graph, PageRank, PerEdge, PerVertex, Reading, Similarity, Sources, Vertex};
use maskmul::io::Weights;
use maskmul::{Engine, Result};
use serde::Serialize;

use crate::args::{Directions, GraphCommand, GraphFiles, Options};
use crate::report::{Fact, Report, number};
use crate::table::{Cell, write_table};
use crate::timing::timed;

/// The vertices that a summary lists.
const HIGHEST_SHOWN: usize = 5;

/// A loaded graph, and where its answers go.
struct Job<'a> {
    graph: Graph,
    engine: Engine,
    output: Option<&'a Path>,
    options: &'a Options,
}

pub fn run(command: &GraphCommand, options: &Options) -> Result<Report> {
    let plain = |files| Job::new(files, Some(Direction::Undirected), Weights::Ignored, options);
    let along = |files, directions: &Directions, weights| Job::new(files, directions.chosen(), weights, options);
    match command {
        GraphCommand::Triangles { files } => plain(files)?.triangles(),
        GraphCommand::Clustering { files } => plain(files)?.clustering(),
        GraphCommand::Truss { files, k, .. } => plain(files)?.truss(*k),
        GraphCommand::Components { files } => plain(files)?.components(),
        GraphCommand::Jaccard { files, cosine, top } => {
            plain(files)?.similarity(if *cosine { Similarity::Cosine } else { Similarity::Jaccard }, *top)
        }
        GraphCommand::Bfs { files, directions, source } => along(files, directions, Weights::Ignored)?.bfs(source),
        GraphCommand::Sssp { files, directions, source } => along(files, directions, Weights::Read)?.sssp(source),
        GraphCommand::Pagerank { files, directions, weighted, damping, tolerance } => {
            let job = along(files, directions, if *weighted { Weights::Read } else { Weights::Ignored })?;
            let settings = PageRank { damping: *damping, tolerance: *tolerance };
            job.ranking("pagerank", |graph, engine| graph.pagerank(settings, engine))
        }
        GraphCommand::Betweenness { files, directions, samples, sources } => {
            let job = along(files, directions, Weights::Ignored)?;
            let listed = sources.as_ref().map(|lists| {
                let pieces = |list: &String| if job.graph.row(list.as_str()).is_ok() { 1 } else { usize::MAX };
                lists.iter().flat_map(|list| list.splitn(pieces(list), ',')).map(Vertex::from).collect()
            });
            let sources = samples.map(Sources::Sample).or(listed.map(Sources::Listed)).unwrap_or(Sources::All);
            job.ranking("betweenness", |graph, engine| graph.betweenness(sources.clone(), engine))
        }
    }
}

impl<'a> Job<'a> {
    fn new(
        files: &'a GraphFiles,
        direction: Option<Direction>,
        weights: Weights,
        options: &'a Options,
    ) -> Result<Self> {
        let (engine, output) = (options.engine()?, files.output.as_deref());
        let graph = Graph::read_with(&files.graph, Reading { direction, weights, rules: options.edge_rules() })?;
        if graph.cleaning() != Default::default() {
            tracing::warn!("note: {}", graph.cleaning());
        }
        let matrix = graph.adjacency();
        if weights == Weights::Read && matrix.is_iso() && matrix.iter()?.next().is_some_and(|edge| edge.2 == 1.0) {
            tracing::warn!("note: every edge has the weight 1; if an edge list has others, --columns says where");
        }
        Ok(Self { graph, engine, output, options })
    }

    /// Times an algorithm, with a progress bar if that is seen on a terminal.
    fn time<Out>(&self, algorithm: impl Fn(&Graph, &Engine) -> Result<Out>) -> Result<(Out, Report)> {
        let style = ProgressStyle::with_template("{wide_bar} {percent}% {elapsed}").expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        let mut graph = self.graph.clone();
        if !bar.is_hidden() && !self.options.burble {
            graph = graph.on_progress(move |done, total| {
                if bar.elapsed().as_millis() > 300 {
                    bar.set_length(total);
                    bar.set_position(done);
                }
            });
        }
        timed(&self.engine, self.options, || algorithm(&graph, &self.engine))
    }

    fn report(&self) -> Report {
        Report::default().with("vertices", self.graph.vertices()).with("edges", self.graph.edges())
    }

    fn directed_report(&self) -> Report {
        self.report().with("directed", self.graph.direction() == Direction::Directed)
    }

    fn write_vertices<T: Element + Serialize>(&self, name: &str, values: &PerVertex<T>) -> Result<()> {
        write_table(self.output, &["vertex", name], || Ok(values.iter()?.map(|(vertex, value)| (Cell(vertex), value))))
    }

    fn triangles(&self) -> Result<Report> {
        let (triangles, timing) = if self.output.is_some() {
            let (each, timing) = self.time(Graph::triangles_per_vertex)?;
            self.write_vertices("triangles", &each)?;
            (each.vector().reduce(Plus, &self.engine)? / 3, timing)
        } else {
            self.time(Graph::triangles)?
        };
        Ok(self.report().with("triangles", triangles).and(timing))
    }

    fn clustering(&self) -> Result<Report> {
        let (each, timing) = self.time(Graph::clustering)?;
        self.write_vertices("clustering", &each)?;
        let average = each.vector().reduce(Plus, &self.engine)? / self.graph.vertices().max(1) as f64;
        Ok(self.report().with("average_clustering", average).and(timing))
    }

    /// Without a `k`, the largest; and if there is an output, every edge's truss number goes there.
    fn truss(&self, k: Option<u64>) -> Result<Report> {
        let ((found, edges), timing) = self.time(|graph, engine| match (k, self.output) {
            (Some(k), _) => Ok((Some(k), graph.truss(k, engine)?)),
            (None, None) => graph.max_truss(engine).map(|(k, edges)| (Some(k), edges)),
            (None, Some(_)) => Ok((None, graph.truss_numbers(engine)?)),
        })?;
        self.write_edges(if k.is_some() { "triangles" } else { "truss" }, &edges)?;
        let (k, count) = match found {
            Some(k) => (k, edges.matrix().entries()),
            None => {
                let k = edges.matrix().reduce(Max, &self.engine)?;
                (k.into(), edges.iter()?.filter(|edge| edge.2 == k).count() as u64)
            }
        };
        Ok(self.report().with("k", k).with("truss_edges", count).and(timing))
    }

    fn write_edges<T: Element + Serialize>(&self, name: &str, values: &PerEdge<T>) -> Result<()> {
        let rows = || Ok(values.iter()?.map(|(source, target, value)| (Cell(source), Cell(target), value)));
        write_table(self.output, &["source", "target", name], rows)
    }

    fn similarity(&self, measure: Similarity, top: Option<u64>) -> Result<Report> {
        let (pairs, timing) = self.time(|graph, engine| match top {
            Some(count) => graph.most_similar(measure, count, engine),
            None => graph.edge_similarity(measure, engine),
        })?;
        self.write_edges(if measure == Similarity::Cosine { "cosine" } else { "jaccard" }, &pairs)?;
        let (count, sum) = (pairs.matrix().entries(), pairs.matrix().reduce(Plus, &self.engine)?);
        Ok(self.report().with("pairs", count).with("average_similarity", sum / count.max(1) as f64).and(timing))
    }

    fn components(&self) -> Result<Report> {
        let (found, timing) = self.time(Graph::components)?;
        let rows = || Ok(found.iter()?.map(|(vertex, first)| (Cell(vertex), Cell(first))));
        write_table(self.output, &["vertex", "component"], rows)?;
        Ok(self.report().with("components", found.count()).and(timing))
    }

    fn bfs(&self, source: &str) -> Result<Report> {
        let (levels, timing) = if self.output.is_some() {
            let (tree, timing) = self.time(|graph, engine| graph.bfs(source, engine))?;
            let rows = || Ok(tree.iter()?.map(|(vertex, level, parent)| (Cell(vertex), level, Cell(parent))));
            write_table(self.output, &["vertex", "level", "parent"], rows)?;
            (tree.levels().clone(), timing)
        } else {
            self.time(|graph, engine| graph.bfs_levels(source, engine))?
        };
        let levels = levels.vector();
        let report = self.directed_report().with("reached", levels.entries());
        Ok(report.with("depth", levels.reduce(Max, &self.engine)?).and(timing))
    }

    fn sssp(&self, source: &str) -> Result<Report> {
        let (distances, timing) = self.time(|graph, engine| graph.shortest_paths(source, engine))?;
        self.write_vertices("distance", &distances)?;
        let report = self.directed_report().with("reached", distances.vector().entries());
        Ok(report.with("farthest", number(distances.vector().reduce(Max, &self.engine)?)).and(timing))
    }

    fn ranking(&self, name: &str, algorithm: impl Fn(&Graph, &Engine) -> Result<PerVertex<f64>>) -> Result<Report> {
        let (scores, timing) = self.time(algorithm)?;
        self.write_vertices(name, &scores)?;
        let mut highest: Vec<(Vertex<'_>, f64)> = Vec::new();
        for (vertex, score) in scores.iter()? {
            highest.insert(highest.partition_point(|earlier| earlier.1 >= score), (vertex, score));
            highest.truncate(HIGHEST_SHOWN);
        }
        let named = |vertex: &Vertex<'_>| {
            if let Vertex::Id(id) = vertex { Fact::from(*id) } else { vertex.to_string().into() }
        };
        let highest: Vec<_> = highest
            .iter()
            .map(|(vertex, score)| Report::default().with("vertex", named(vertex)).with(name, *score))
            .collect();
        Ok(self.directed_report().with("highest", highest).and(timing))
    }
}
