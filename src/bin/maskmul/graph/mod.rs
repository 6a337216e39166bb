//! The graph commands.

mod job;
mod measures;
mod searches;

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
        GraphCommand::Components { strong, .. } => job.components(*strong),
        GraphCommand::Communities { iterations, .. } => job.communities(*iterations),
        GraphCommand::Jaccard { cosine, top, .. } => {
            job.similarity(if *cosine { Similarity::Cosine } else { Similarity::Jaccard }, *top)
        }
        GraphCommand::Bfs { source, .. } => job.bfs(source),
        GraphCommand::Sssp { source, target: None, .. } => job.sssp(source),
        GraphCommand::Sssp { source, target: Some(target), .. } => job.route(source, target),
        GraphCommand::Pagerank { damping, tolerance, iterations, seeds, .. } => {
            let settings = PageRank { damping: *damping, tolerance: *tolerance };
            let seeds = seeds.as_ref().map(|lists| listed_vertices(lists, &job.graph));
            job.ranking("pagerank", |graph, engine| {
                let mut ranking = graph.ranking(settings);
                if let Some(count) = *iterations {
                    ranking = ranking.iterations(count);
                }
                match &seeds {
                    Some(seeds) => ranking.ranks_from(seeds.clone(), engine),
                    None => ranking.ranks(engine),
                }
            })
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
