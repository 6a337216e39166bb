//! Works out the layout of an edge list from its first rows. Where they allow two readings, it is an error.

mod columns;
mod header;
mod names;

use std::collections::HashSet;

use super::EdgeLayout;
use super::rows::parse_direction;
use crate::io::graphs::sample::{Row, Sample, is_number};
use crate::io::graphs::vertex_ids::IdKind;
use crate::io::graphs::{EdgeList, Edges, adjacency_matrix};
use crate::io::rules::Request;
use crate::io::text::{Fault, Text, shown};
use crate::io::{GraphFormat, Separator};
use crate::{Error, Result};
use columns::Table;

const USE_COLUMNS: &str = "--columns says which are the source, the target and any weight";
const USE_HEADER: &str = "use --header or --no-header";

/// A first row that is read as an edge, but that the rest of the file may show to be something else.
pub(super) struct Doubt {
    /// If it begins with two numbers, the edges that it would count. If not, it could be a header.
    counted_edges: Option<u64>,
    error: Error,
}

fn ambiguous(text: &Text<'_>, row: &Row<'_>, predicate: &str, advice: &'static str) -> Error {
    let cause = format!("the row {} {predicate}", shown(row.line.text.trim_ascii()));
    text.fault_at(row.line.number, Fault::Ambiguous { cause, advice })
}

/// Whether a column counts the rows from 0 or 1.
fn counts_rows(rows: &[Row<'_>], column: usize) -> bool {
    let counts_from =
        |first: usize| rows.iter().zip(first..).all(|(row, count)| row.field(column) == count.to_string());
    counts_from(0) || counts_from(1)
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
    let table = Table { text, names, body };
    let (source, target, weight) = match &rules.columns {
        Some(columns) => table.asked(columns)?,
        None => {
            let (source, target) = table.ends()?;
            (source, target, if request.wants_weights { table.weight(source, target)? } else { None })
        }
    };
    let states_direction = |column: &usize| parse_direction(first_edge.field(*column).as_bytes()).is_some();
    let named_width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let width = first_edge.fields.len().max(named_width);
    let layout = EdgeLayout {
        separator: sample.separator,
        first_line: above.last().map_or(1, |row| row.line.number + 1),
        source,
        target,
        weight: weight.filter(|_| request.wants_weights),
        direction: columns::find(names, "type").filter(states_direction),
        ids: IdKind::of(body.iter().flat_map(|row| [row.field(source), row.field(target)]), rules),
        widths: if rules.columns.is_some() { 0..=usize::MAX } else { width..=width.max(names.len()) },
        usual_width: first_edge.count,
        header: top.names,
    };
    let is_open = rules.header.is_none() && layout.header.is_none() && body.len() > 1;
    let doubt = if is_open { doubt_about(text, body, &layout) } else { None };
    Ok(Some((layout, doubt)))
}

fn doubt_about(text: &Text<'_>, body: &[Row<'_>], layout: &EdgeLayout) -> Option<Doubt> {
    let first = &body[0];
    if layout.ids == IdKind::Labels {
        // Programs that put spaces between labels write no header, and a name is seldom a code or an address.
        let is_word = |field: &str| {
            !field.contains(['@', '/', ':', '#']) && field.matches(char::is_numeric).count() < 2 && !is_number(field)
        };
        let could_be_names = layout.separator != Separator::Blanks && first.filled().all(is_word);
        let error = ambiguous(text, first, "could be a header, since neither of its labels occurs again", USE_HEADER);
        return (could_be_names || first.counts_up()).then_some(Doubt { counted_edges: None, error });
    }
    let whole = |row: &Row<'_>, column| row.field(column).parse::<u64>().ok();
    let vertices = whole(first, 0)?;
    let holds_every_id = body[1..].iter().all(|row| whole(row, 0).max(whole(row, 1)) <= Some(vertices));
    // Matrix Market's size line gives the number of vertices twice.
    let edges = if whole(first, 1)? == vertices { whole(first, 2).unwrap_or(vertices) } else { whole(first, 1)? };
    let error = ambiguous(text, first, "could be an edge, or count the vertices and the edges", USE_HEADER);
    (holds_every_id && vertices > 3 && edges > 2).then_some(Doubt { counted_edges: Some(edges), error })
}

/// Fails if a doubt about the first row remains, now that all the edges are known.
pub(super) fn settle(doubt: Option<Doubt>, edges: &Edges, first_labels_recur: bool) -> Result<()> {
    match doubt {
        Some(Doubt { counted_edges: Some(count), error }) if count == edges.entries.listed() - 1 => Err(error),
        Some(Doubt { counted_edges: None, error }) if !first_labels_recur => Err(error),
        _ => Ok(()),
    }
}

/// Fails if a list's columns are named for users and items, and a graph would make one vertex of a user and an item.
pub(in crate::io::graphs) fn refuse_mixed_ids(list: &EdgeList) -> Result<()> {
    let Some(layout) = list.layout.as_ref().filter(|layout| !list.bipartite && !layout.is_stated()) else {
        return Ok(());
    };
    let (Some(source), Some(target)) = (layout.name_of(layout.source), layout.name_of(layout.target)) else {
        return Ok(());
    };
    if !names::are_two_kinds(source, target) {
        return Ok(());
    }
    let sources: HashSet<u64, foldhash::fast::RandomState> = list.sources.iter().copied().collect();
    if !list.targets.iter().any(|id| sources.contains(id)) {
        return Ok(());
    }
    Err(Error::Ambiguous {
        path: Default::default(),
        line: layout.first_line,
        cause: format!("the columns {source:?} and {target:?} share ids, but seem to count different things"),
        advice: "use --bipartite to keep them apart, or name them with --columns if an id is one vertex in both",
    })
}
