//! Reads the rows of an edge list by a layout that has been settled.

mod careful;
mod plain;

use super::EdgeLayout;
use super::graphalytics::VertexFile;
use crate::Result;
use crate::io::GraphFormat;
use crate::io::collect::{Collected, Entries};
use crate::io::graphs::Edges;
use crate::io::graphs::vertex_ids::{BlockLabels, IdKind};
use crate::io::rules::Request;
use crate::io::text::{Cursor, Fault, LineParser, Text};
use crate::named::Labels;
use plain::PlainRow;

struct Rows<'a> {
    layout: &'a EdgeLayout,
    request: Request<'a>,
    /// The only vertices that an edge may have, if a file lists them.
    vertices: Option<&'a VertexFile>,
    /// The form of the rows that the fast path in `plain.rs` can parse. It is `None` if the vertices are labels.
    plain: Option<PlainRow>,
}

#[derive(Default)]
struct Chunk {
    entries: Entries,
    labels: BlockLabels,
    /// For each entry whether it is directed, if a column says so.
    directed: Vec<bool>,
}

/// What a column of directions has said so far.
#[derive(Default)]
struct Directions {
    any_directed: bool,
    any_undirected: bool,
    /// The undirected edges, reversed. If other edges are directed, these are added so that they lead both ways.
    reversed: Entries,
}

impl Directions {
    fn add(&mut self, chunk: &mut Chunk) {
        let Entries { rows, cols, values } = &chunk.entries;
        let weights = values.as_chunks::<8>().0;
        for (entry, directed) in chunk.directed.drain(..).enumerate() {
            self.any_directed |= directed;
            self.any_undirected |= !directed;
            if !directed && rows[entry] != cols[entry] {
                let weight = weights.get(entry).map(|&bytes| f64::from_ne_bytes(bytes));
                self.reversed.push_edge(cols[entry], rows[entry], weight);
            }
        }
    }
}

/// The edges, and whether they have labels of which one of the first two occurs more than once.
pub(super) fn read(
    text: &mut Text<'_>,
    layout: EdgeLayout,
    request: Request<'_>,
    vertices: Option<&VertexFile>,
) -> Result<(Edges, bool)> {
    text.advance_to(layout.first_line);
    let weighted = layout.weight.is_some();
    let mut entries = Collected::for_edges(text.share, text.likely_lines(), weighted)?;
    let mut labels = (layout.ids == IdKind::Labels).then(Labels::default);
    let mut directions = Directions::default();
    let mut uses_of_first_labels = 0;
    let plain = if labels.is_none() { PlainRow::new(&layout) } else { None };
    text.parse_rest(&Rows { layout: &layout, request, vertices, plain }, |chunk| {
        if let Some(labels) = &mut labels {
            chunk.labels.merge_into(labels, &mut chunk.entries);
            uses_of_first_labels += chunk.entries.rows.iter().chain(&chunk.entries.cols).filter(|&&id| id < 2).count();
        }
        directions.add(chunk);
        entries.take(&mut chunk.entries)
    })?;
    if directions.any_directed {
        entries.take(&mut directions.reversed)?;
    }
    let directed = (directions.any_directed || directions.any_undirected).then_some(directions.any_directed);
    let edges =
        Edges { labels, directed, layout: Some(layout), ..Edges::new(GraphFormat::EdgeList, entries, weighted) };
    Ok((edges, uses_of_first_labels > 2))
}

/// The fields of one row that matter.
#[derive(Default)]
struct Edge {
    source: u64,
    target: u64,
    weight: Option<f64>,
    directed: Option<bool>,
}

impl Chunk {
    #[inline(always)]
    fn push(&mut self, edge: Edge) {
        self.entries.push_edge(edge.source, edge.target, edge.weight);
        if let Some(directed) = edge.directed {
            self.directed.push(directed);
        }
    }
}

impl LineParser for Rows<'_> {
    type Chunk = Chunk;

    #[inline(always)]
    fn parse_plain(&self, cursor: &mut Cursor<'_>, chunk: &mut Chunk) -> Option<()> {
        let edge = self.plain.as_ref()?.parse(cursor)?;
        if self.vertices.is_some_and(|vertices| !vertices.has(edge.source) || !vertices.has(edge.target)) {
            return None;
        }
        chunk.push(edge);
        Some(())
    }

    fn parse_line(&self, line: &[u8], chunk: &mut Chunk) -> Result<(), Fault> {
        if let Some(edge) = self.parse_carefully(line, &mut chunk.labels)? {
            chunk.push(edge);
        }
        Ok(())
    }
}

/// Whether a field says `Directed` or `Undirected`. Gephi also writes `Mutual` for the latter.
#[inline]
pub(super) fn parse_direction(field: &[u8]) -> Option<bool> {
    if field.eq_ignore_ascii_case(b"directed") {
        Some(true)
    } else if field.eq_ignore_ascii_case(b"undirected") || field.eq_ignore_ascii_case(b"mutual") {
        Some(false)
    } else {
        None
    }
}
