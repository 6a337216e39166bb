//! The text formats for graphs: which one a file is in, and a reader for each.

mod adjacency_list;
mod adjacency_matrix;
mod dimacs;
mod edge_list;
mod edges;
mod foreign;
mod metis;
mod sample;
mod vertex_ids;

pub use edge_list::EdgeLayout;
pub(super) use edges::Edges;
pub use edges::{EdgeList, StatedVertices};

use super::input::Parsed;
use super::rules::Request;
use super::text::Text;
use super::{GraphFormat, extension};
use crate::Result;

/// Reads a text that is not Matrix Market.
pub(super) fn read(mut text: Text<'_>, request: Request<'_>) -> Result<Parsed> {
    text.buffer_lines(sample::MAX_ROWS, sample::is_surely_a_row)?;
    foreign::refuse(&text, request.rules.format)?;
    let format = match request.rules.format {
        Some(format) => format,
        None => format_of(&text),
    };
    let mut edges = match format {
        GraphFormat::Metis => return metis::read(text).map(Parsed::Matrix),
        GraphFormat::EdgeList => edge_list::read(text, request)?,
        GraphFormat::Dimacs => dimacs::read(text, request)?,
        GraphFormat::AdjacencyList => adjacency_list::read(text, request)?,
        GraphFormat::AdjacencyMatrix => adjacency_matrix::read(text, request)?,
    };
    edges.bipartite |= request.rules.bipartite;
    Ok(Parsed::Edges(edges))
}

fn format_of(text: &Text<'_>) -> GraphFormat {
    if dimacs::has_problem_line(text) {
        return GraphFormat::Dimacs;
    }
    match extension(text.path).split('.').next() {
        Some("graph" | "metis" | "mgraph" | "chaco") => GraphFormat::Metis,
        Some("gr" | "col" | "clq" | "dimacs") => GraphFormat::Dimacs,
        Some("adjlist" | "adj") => GraphFormat::AdjacencyList,
        _ => GraphFormat::EdgeList,
    }
}
