//! Works out the layout of an edge list from its first rows. Where they allow two readings, it is an error.

mod columns;
mod doubts;
mod header;
mod names;

use super::EdgeLayout;
use crate::io::GraphFormat;
use crate::io::graphs::adjacency_matrix;
use crate::io::graphs::sample::{Row, Sample, counts_rows};
use crate::io::graphs::vertex_ids::IdKind;
use crate::io::rules::Request;
use crate::io::text::{Fault, Text, shown, without_bom};
use crate::{Error, Result};
use columns::{Chosen, Table};
use doubts::Doubt;
pub(in crate::io::graphs) use doubts::refuse_mixed_ids;

const USE_COLUMNS: &str = "--columns says which are the source, the target and any weight";

fn ambiguous(text: &Text<'_>, row: &Row<'_>, predicate: &str, advice: &'static str) -> Error {
    let cause = format!("the row {} {predicate}", shown(row.line.text.trim_ascii()));
    text.fault_at(row.line.number, Fault::Ambiguous { cause, advice })
}

/// The layout, unless the file has no edge.
pub(super) fn layout(text: &Text<'_>, request: Request<'_>) -> Result<Option<(EdgeLayout, Option<Doubt>)>> {
    let rules = request.rules;
    let sample = Sample::of(text, rules.separator, rules.labels && !rules.indices);
    let Some(first_row) = sample.rows.first() else { return Ok(None) };
    let is_stated = rules.columns.is_some() || rules.format == Some(GraphFormat::EdgeList);
    if !is_stated && !names::are_surely_names(&first_row.fields) && adjacency_matrix::resembles(&sample) {
        let advice = "use --format matrix if it is one, or --format edges if each row is an edge";
        return Err(ambiguous(text, first_row, "begins a square table, which looks like an adjacency matrix", advice));
    }

    let top = header::find(text, &sample, rules)?;
    let (above, body) = sample.rows.split_at(top.rows);
    let Some(first_edge) = body.first() else {
        if top.names.is_none() && rules.header.is_none() {
            return Err(text.fault_at(first_row.line.number, "this is not an edge, and no edge follows it"));
        }
        return Ok(None);
    };
    let names = top.names.as_deref().unwrap_or_default();
    let table = Table { text, separator: sample.separator, names, body };
    let Chosen { source, target, weight } = match &rules.columns {
        Some(columns) => table.asked(columns)?,
        None => table.choose(request.wants_weights)?,
    };
    let ends = |row| [Row::field(row, source), Row::field(row, target)];
    let named_width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let width = first_edge.fields.len().max(named_width);
    let layout = EdgeLayout {
        separator: sample.separator,
        first_line: above.last().map_or(1, |row| row.line.number + 1),
        source,
        target,
        weight: weight.filter(|_| request.wants_weights),
        direction: table.direction(),
        ids: IdKind::of(without_repeats(above.last(), body).flat_map(ends), rules),
        widths: if rules.columns.is_some() { 0..=usize::MAX } else { width..=width.max(names.len()) },
        usual_width: first_edge.count,
        header: top.names,
    };
    let is_open = rules.header.is_none() && layout.header.is_none();
    let doubt = if is_open { Doubt::about_first(text, body, &layout) } else { None };
    Ok(Some((layout, doubt)))
}

/// The rows that are not the header again, as where files have been joined.
fn without_repeats<'a>(header: Option<&'a Row<'a>>, rows: &'a [Row<'a>]) -> impl Iterator<Item = &'a Row<'a>> {
    let text = |row: &Row<'a>| without_bom(row.line.text).trim_ascii();
    rows.iter().filter(move |row| header.map(text) != Some(text(row)))
}
