//! Adjacency lists, as NetworkX's `write_adjlist` and Gephi write them: each line is a vertex, perhaps with a colon,
//! and then its neighbours, if it has any. A `#` begins a comment.

use super::sample::{LineKind, Sample};
use super::vertex_ids::{BlockLabels, IdKind};
use super::{Edges, StatedVertices};
use crate::Result;
use crate::io::collect::{Collected, Entries};
use crate::io::rules::Request;
use crate::io::text::{Cursor, Fault, Fields, LineParser, Text, shown};
use crate::io::{GraphFormat, Separator};
use crate::named::Labels;

struct Lines {
    separator: Separator,
    ids: IdKind,
    /// Whether a field that begins with a comment mark and goes on with text is a label.
    has_marked_labels: bool,
}

#[derive(Default)]
struct Chunk {
    entries: Entries,
    labels: BlockLabels,
    /// The vertices that are alone on their lines.
    alone: Vec<u64>,
}

pub(super) fn read(mut text: Text<'_>, request: Request<'_>) -> Result<Edges> {
    let rules = request.rules;
    let sample = Sample::of_sure_rows(&text, rules.separator);
    let rows = &sample.rows[usize::from(rules.header == Some(true)).min(sample.rows.len())..];
    let ids = IdKind::of(rows.iter().flat_map(|row| row.filled()).map(|id| id.trim_end_matches(':')), rules);
    let lines = Lines { separator: sample.separator, ids, has_marked_labels: rules.labels };
    if let (Some(true), Some(header)) = (rules.header, sample.rows.first()) {
        let first_line = header.line.number + 1;
        text.advance_to(first_line);
    }

    /// A guess at the bytes for each neighbour, which only decides how much room is set aside.
    const NEIGHBOUR_BYTES: u64 = 6;
    let room = text.size.unwrap_or(0) / NEIGHBOUR_BYTES / text.share.readers;
    let mut entries = Collected::for_edges(text.share, room as usize, false)?;
    let mut labels = (ids == IdKind::Labels).then(Labels::default);
    let mut alone = Vec::new();
    text.parse_rest(&lines, |chunk| {
        match &mut labels {
            Some(labels) => chunk.labels.merge_into(labels, &mut chunk.entries),
            None => alone.extend_from_slice(&chunk.alone),
        }
        chunk.alone.clear();
        entries.take(&mut chunk.entries)
    })?;
    let vertices = if alone.is_empty() { StatedVertices::None } else { StatedVertices::List(alone) };
    Ok(Edges { labels, vertices, ..Edges::new(GraphFormat::AdjacencyList, entries, false) })
}

impl Lines {
    #[inline(always)]
    fn parse_plain_neighbours(&self, cursor: &mut Cursor<'_>, entries: &mut Entries) -> Option<u64> {
        let vertex = cursor.id()?;
        while cursor.separator(self.separator).is_some() && cursor.rest().first()?.is_ascii_digit() {
            entries.push_position(vertex, cursor.id()?);
        }
        cursor.line_end().map(|()| vertex)
    }

    fn begins_comment(&self, field: &[u8]) -> bool {
        match LineKind::of(field) {
            LineKind::Comment => true,
            LineKind::CommentOrRow => field[0] == b'#' && !self.has_marked_labels,
            LineKind::Blank | LineKind::Row => false,
        }
    }
}

impl LineParser for Lines {
    type Chunk = Chunk;

    #[inline(always)]
    fn parse_plain(&self, cursor: &mut Cursor<'_>, chunk: &mut Chunk) -> Option<()> {
        if self.ids == IdKind::Labels {
            return None;
        }
        let before = chunk.entries.rows.len();
        let Some(vertex) = self.parse_plain_neighbours(cursor, &mut chunk.entries) else {
            chunk.entries.truncate(before);
            return None;
        };
        if chunk.entries.rows.len() == before {
            chunk.alone.push(vertex);
        }
        Some(())
    }

    fn parse_line(&self, line: &[u8], chunk: &mut Chunk) -> Result<(), Fault> {
        let mut fields = Fields::new(line, self.separator).filter(|field| !field.is_empty() && field != b":");
        let Some(first) = fields.next().filter(|first| !self.begins_comment(first)) else { return Ok(()) };
        let vertex = self.ids.parse(first.strip_suffix(b":").unwrap_or(first), &mut chunk.labels)?;
        let before = chunk.entries.rows.len();
        for field in fields {
            if LineKind::of(field) == LineKind::CommentOrRow && self.begins_comment(field) && self.ids == IdKind::Labels
            {
                let cause = format!("{} could begin a comment or be a neighbour", shown(field));
                return Err(Fault::Ambiguous { cause, advice: "use --labels, or put a space after a comment's #" });
            }
            if self.begins_comment(field) {
                break;
            }
            if field.starts_with(b"{") {
                let cause = "this has an edge's attributes, as a multiline adjacency list does; write an edge list";
                return Err(cause.into());
            }
            let neighbour = self.ids.parse(field, &mut chunk.labels)?;
            chunk.entries.push_position(vertex, neighbour);
        }
        if chunk.entries.rows.len() == before {
            chunk.alone.push(vertex);
        }
        Ok(())
    }
}
