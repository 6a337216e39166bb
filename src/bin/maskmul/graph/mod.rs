//! The graph commands.

mod job;
mod measures;

use maskmul::Result;
use maskmul::graph::{Graph, PageRank, Similarity, Sources, Vertex};

use crate::args::{GraphCommand, Options};
use crate::report::Report;
use job::Job;

pub fn run(command: &GraphCommand, options: &Options) -> Result<Report> {
    let job = Job::new(command, options)?;
    match command {
        GraphCommand::Triangles { .. } => job.triangles(),
        GraphCommand::Clustering { .. } => job.clustering(),
        GraphCommand::Truss { k: Some(k), .. } => job.truss(*k),
        GraphCommand::Truss { k: None, .. } => job.max_truss(),
        GraphCommand::Cores { .. } => job.cores(),
        GraphCommand::Components { .. } => job.components(),
        GraphCommand::Jaccard { cosine, top, .. } => {
            job.similarity(if *cosine { Similarity::Cosine } else { Similarity::Jaccard }, *top)
        }
        GraphCommand::Bfs { source, .. } => job.bfs(source),
        GraphCommand::Sssp { source, .. } => job.sssp(source),
        GraphCommand::Pagerank { damping, tolerance, .. } => {
            let settings = PageRank { damping: *damping, tolerance: *tolerance };
            job.ranking("pagerank", |graph, engine| graph.pagerank(settings, engine))
        }
        GraphCommand::Betweenness { samples, sources, .. } => {
            let sources = match (samples, sources) {
                (Some(count), _) => Sources::Sample(*count),
                (None, Some(lists)) => Sources::Listed(listed_vertices(lists, &job.graph)),
                (None, None) => Sources::All,
            };
            job.ranking("betweenness", |graph, engine| graph.betweenness(sources.clone(), engine))
        }
    }
}

/// The vertices in lists with commas. A whole list that is the label of a vertex is that one vertex.
fn listed_vertices<'a>(lists: &'a [String], graph: &Graph) -> Vec<Vertex<'a>> {
    let mut vertices = Vec::new();
    for list in lists {
        if graph.row(list.as_str()).is_ok() {
            vertices.push(list.as_str().into());
        } else {
            vertices.extend(list.split(',').map(Vertex::from));
        }
    }
    vertices
}
