//! The slow path, which parses any row and says what is wrong with a bad one.

use super::{Edge, Rows, parse_direction};
use crate::io::Separator;
use crate::io::graphs::edge_list::weight::{dictionary_weight, parse_weight};
use crate::io::graphs::sample::{LineKind, row_fields};
use crate::io::graphs::vertex_ids::{BlockLabels, IdKind};
use crate::io::spreadsheet;
use crate::io::text::{Fault, shown, unquoted, without_bom};

/// The fields of a row that are read, with their quotes, and how many it has.
#[derive(Default)]
struct Split<'a> {
    source: &'a [u8],
    target: &'a [u8],
    weight: &'a [u8],
    direction: &'a [u8],
    last: &'a [u8],
    count: usize,
    /// The count without the empty fields at the end.
    filled: usize,
    has_open_quote: bool,
}

impl Rows<'_> {
    /// The edge on a line, unless that is blank, a comment or the header again.
    pub(super) fn parse_carefully(&self, line: &[u8], labels: &mut BlockLabels) -> Result<Option<Edge>, Fault> {
        let layout = self.layout;
        let line = without_bom(line);
        let kind = LineKind::of(line);
        if matches!(kind, LineKind::Blank | LineKind::Comment) {
            return Ok(None);
        }
        let row = self.split(line);
        if self.is_header_again(line, &row)? || (kind == LineKind::CommentOrRow && self.is_comment(line, &row)?) {
            return Ok(None);
        }
        self.check_shape(line, &row)?;
        Ok(Some(Edge {
            source: self.vertex(row.source, labels)?,
            target: self.vertex(row.target, labels)?,
            weight: self.weight(line, &row)?,
            directed: match layout.direction {
                Some(_) => {
                    Some(parse_direction(unquoted(row.direction)).ok_or_else(|| {
                        format!("the type {} is neither Directed nor Undirected", shown(row.direction))
                    })?)
                }
                None => None,
            },
        }))
    }

    #[inline]
    fn split<'a>(&self, line: &'a [u8]) -> Split<'a> {
        let layout = self.layout;
        let mut row = Split::default();
        for (column, field) in row_fields(line, layout.separator).enumerate() {
            if column == layout.source {
                row.source = field;
            }
            if column == layout.target {
                row.target = field;
            }
            if Some(column) == layout.weight {
                row.weight = field;
            }
            if Some(column) == layout.direction {
                row.direction = field;
            }
            row.last = field;
            row.count = column + 1;
            if !unquoted(field).is_empty() {
                row.filled = column + 1;
            }
            row.has_open_quote |= field.starts_with(b"\"") && memchr::memchr_iter(b'"', field).count() % 2 == 1;
        }
        row
    }

    /// Whether a row repeats the header, as where files have been joined. It is an error if it could be an edge too.
    fn is_header_again(&self, line: &[u8], row: &Split<'_>) -> Result<bool, Fault> {
        let layout = self.layout;
        let is_name = |field: &[u8], column| layout.name_of(column).map(str::as_bytes) == Some(unquoted(field));
        if !is_name(row.source, layout.source) || !is_name(row.target, layout.target) {
            return Ok(false);
        }
        let names = layout.header.iter().flatten().map(String::as_bytes).filter(|name| !name.is_empty());
        if !row_fields(line, layout.separator).map(unquoted).filter(|field| !field.is_empty()).eq(names) {
            return Ok(false);
        }
        // Ids that are names such as pandas' 0 and 1 are an edge like any other.
        if layout.ids != IdKind::Labels {
            return Ok(layout.ids.parse(row.source, &mut BlockLabels::default()).is_err());
        }
        if row.filled > 2 {
            return Ok(true);
        }
        if self.request.rules.labels {
            return Ok(false);
        }
        let cause = format!("the row {} repeats the header, as if files had been joined", shown(line));
        Err(Fault::Ambiguous { cause, advice: "remove it, or use --labels if it is an edge" })
    }

    /// Whether a line such as `#rust,bo` is a comment. In a table with a header, rows are not commented out.
    fn is_comment(&self, line: &[u8], row: &Split<'_>) -> Result<bool, Fault> {
        let layout = self.layout;
        if layout.ids != IdKind::Labels || row.count != layout.usual_width {
            return Ok(true);
        }
        if self.request.rules.labels || (layout.header.is_some() && layout.separator != Separator::Blanks) {
            return Ok(false);
        }
        let cause = format!("the line {} could be a comment or an edge", shown(line));
        Err(Fault::Ambiguous { cause, advice: "use --labels if it is an edge, or put a space after a comment's mark" })
    }

    fn check_shape(&self, line: &[u8], row: &Split<'_>) -> Result<(), Fault> {
        let layout = self.layout;
        if row.has_open_quote {
            return Err(format!("a quote in {} is not closed on its line", shown(line)).into());
        }
        let least = if layout.header.is_some() { row.count } else { row.filled };
        if least < *layout.widths.start() || row.filled > *layout.widths.end() {
            let fields = if row.filled == 1 { "one field".into() } else { format!("{} fields", row.filled) };
            let before = if layout.header.is_some() { "the table has" } else { "the first row has" };
            let cause = format!("the line {} has {fields}, and {before} {}", shown(line), layout.widths.start());
            let advice = "use --format adjlist or metis for an adjacency list, --header if the first row is no edge, \
                          or --columns to read just some fields of each row";
            return Err(Fault::Ambiguous { cause, advice });
        }
        for (field, column) in [(row.source, layout.source), (row.target, layout.target)] {
            if unquoted(field).is_empty() {
                return Err(format!("the line {} has no vertex in column {}", shown(line), column + 1).into());
            }
            if let [b'{', b'\'' | b'"' | b'}', ..] = field {
                return Err(format!("the line {} has an edge's attributes in place of a vertex", shown(line)).into());
            }
        }
        Ok(())
    }

    fn vertex(&self, field: &[u8], labels: &mut BlockLabels) -> Result<u64, Fault> {
        let layout = self.layout;
        let vertex = layout.ids.parse(field, labels)?;
        if layout.ids == IdKind::Labels {
            if unquoted(field).starts_with(b"'") && layout.header.as_deref().is_some_and(spreadsheet::is_own_header) {
                labels.change_last(spreadsheet::unguarded);
            }
        } else if let Some(vertices) = self.vertices.filter(|vertices| !vertices.has(vertex)) {
            return Err(format!("the vertex {vertex} is not in {}", vertices.path.display()).into());
        }
        Ok(vertex)
    }

    fn weight(&self, line: &[u8], row: &Split<'_>) -> Result<Option<f64>, Fault> {
        let layout = self.layout;
        let Some(column) = layout.weight else {
            let is_wanted = self.request.wants_weights && self.request.rules.columns.is_none();
            if is_wanted && dictionary_weight(row.last).is_some() {
                return Err(format!("the edge {} has a weight, and the first edges have none", shown(line)).into());
            }
            return Ok(None);
        };
        let field = match unquoted(row.weight).trim_ascii() {
            dictionary @ [b'{', ..] => dictionary_weight(dictionary).unwrap_or_default(),
            field => field,
        };
        if field.is_empty() {
            return Err(format!("the edge {} has no weight in column {}", shown(line), column + 1).into());
        }
        parse_weight(field, layout.separator == Separator::Byte(b';')).map(Some)
    }
}
