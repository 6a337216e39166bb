//! Edge lists: two vertices on each line, and perhaps a weight and other columns.
//!
//! Reading has three steps. [`statements`] finds what the file says about itself, [`detect`] works out whatever of the
//! [`EdgeLayout`] is still open, and [`rows`] reads by that layout and decides nothing.

mod detect;
mod graphalytics;
mod layout;
mod rows;
mod statements;
mod weight;

pub(super) use detect::refuse_mixed_ids;
pub use layout::EdgeLayout;
pub(super) use weight::parse_weight;

use super::{Edges, StatedVertices};
use crate::Result;
use crate::io::GraphFormat;
use crate::io::collect::Collected;
use crate::io::rules::Request;
use crate::io::text::Text;
use statements::Statements;

pub(super) fn read(mut text: Text<'_>, request: Request<'_>) -> Result<Edges> {
    let statements = Statements::of(&text, request.rules)?;
    let rules = statements.completed(request.rules, &text)?;
    let request = Request { rules: &rules, ..request };

    let mut edges = match detect::layout(&text, request)? {
        Some((layout, doubt)) => {
            let (edges, first_labels_recur) = rows::read(&mut text, layout, request, statements.vertices.as_ref())?;
            if let Some(doubt) = doubt {
                doubt.settle(edges.entries.listed(), first_labels_recur)?;
            }
            edges
        }
        None => Edges::new(GraphFormat::EdgeList, Collected::new(text.share, 0, 0)?, false),
    };
    statements.check_edge_count(edges.entries.listed(), &text)?;
    edges.directed = edges.directed.or(statements.directed);
    edges.bipartite = statements.bipartite;
    if let Some(vertices) = statements.vertices {
        edges.vertices = StatedVertices::List(vertices.into_ids());
    }
    Ok(edges)
}
