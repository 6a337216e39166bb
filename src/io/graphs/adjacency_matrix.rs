//! An adjacency matrix as a table of text, as spreadsheets, pandas, R and NumPy's `savetxt` write it. It may have the
//! vertices' names above it and beside it. As in any dense array, zero, infinity and NaN are no edge, and neither is an
//! empty cell.

use super::edge_list::parse_weight;
use super::sample::{LineKind, MAX_ROWS, Sample, counts_rows, is_missing, is_number};
use super::{Edges, StatedVertices};
use crate::Result;
use crate::io::collect::{Collected, Entries};
use crate::io::rules::Request;
use crate::io::text::{Cursor, Fault, Fields, LineParser, Text, number, shown, unquoted};
use crate::io::{GraphFormat, Separator, bad_content};
use crate::named::Labels;

/// Where the cells are in a table.
#[derive(Clone, Copy)]
struct Table {
    separator: Separator,
    has_header: bool,
    has_row_names: bool,
    /// The number of rows and of columns of cells.
    order: usize,
}

impl Table {
    /// The layout that a sample has if it is a matrix. It is `None` if there are no rows.
    fn of(sample: &Sample<'_>, header: Option<bool>) -> Option<Self> {
        let first = sample.rows.first()?;
        let last = sample.rows.last()?;
        let has_body = sample.rows.len() > 1;
        let is_word = |field: &str| cell_value(field).is_none();

        // pandas and R leave the cell above the row names empty, or leave it out.
        let has_corner =
            has_body && (first.count + 1 == last.count || (first.field(0).is_empty() && !last.field(0).is_empty()));
        // Of a long table, the sample has only the first rows.
        let could_have_rows = |rows: usize| sample.rows.len() == rows.min(MAX_ROWS);
        let is_numbered = first.counts_up() && could_have_rows(first.count + 1);
        let has_words_above =
            first.filled().skip(1).any(is_word) || (is_word(first.field(0)) && !is_word(last.field(0)));
        let has_header = header.unwrap_or(has_corner || is_numbered || has_words_above);

        let names_first_row = has_body && first.field(1) == sample.rows[1].field(0) && could_have_rows(last.count);
        let has_index = last.count > 3 && counts_rows(&sample.rows, 0) && could_have_rows(last.count - 1);
        let has_row_names = is_word(last.field(0))
            || if has_header { has_corner || (names_first_row && !is_numbered) } else { has_index };
        let order = last.count - usize::from(has_row_names);
        Some(Self { separator: sample.separator, has_header, has_row_names, order })
    }

    /// Whether the last `order` fields of the first row are the first fields of the other rows.
    fn repeats_names(sample: &Sample<'_>, order: usize) -> bool {
        let header = &sample.rows[0].fields;
        let row_names = sample.rows[1..].iter().map(|row| row.field(0));
        header[header.len().saturating_sub(order)..].iter().eq(row_names)
    }
}

/// The weight in a cell, as far as it matters for telling a matrix from an edge list.
fn cell_value(field: &str) -> Option<f64> {
    match field.to_lowercase().as_str() {
        "true" => Some(1.0),
        "false" => Some(0.0),
        _ if is_missing(field) => Some(0.0),
        cell if is_number(cell) => number(cell.replace(',', ".").as_bytes()),
        cell => number(cell.as_bytes()),
    }
}

/// Whether a table is, or could as well be, an adjacency matrix.
///
/// A list of three weighted edges is square too, and so is one of four with weights and times. A small table must
/// therefore show another mark of a matrix as well.
pub(super) fn resembles(sample: &Sample<'_>) -> bool {
    let Some(table) = Table::of(sample, None) else { return false };
    let rows = &sample.rows[usize::from(table.has_header)..];
    let is_cut_short = sample.rows.len() == MAX_ROWS && table.order > rows.len();
    if table.order < 3 || (table.order != rows.len() && !is_cut_short) {
        return false;
    }
    let cell = |row: usize, col: usize| cell_value(rows[row].field(col + usize::from(table.has_row_names)));
    let positions = || (0..rows.len()).flat_map(|row| (0..rows.len()).map(move |col| (row, col)));
    if positions().any(|(row, col)| cell(row, col).is_none()) {
        return false;
    }
    let is_bare = !table.has_header && !table.has_row_names;
    let has_zero_diagonal = (0..rows.len()).all(|row| cell(row, row) == Some(0.0));
    let is_binary = positions().all(|(row, col)| matches!(cell(row, col), Some(0.0 | 1.0)));
    let is_symmetric = positions().all(|(row, col)| cell(row, col) == cell(col, row));
    let is_too_wide_for_edges = table.order > 4 && (is_bare || table.has_row_names || is_cut_short);
    has_zero_diagonal
        || is_binary
        || is_too_wide_for_edges
        || (is_symmetric && (table.order > 3 || !is_bare))
        || (table.has_header && table.has_row_names && Table::repeats_names(sample, table.order))
}

#[derive(Default)]
struct Chunk {
    cells: Vec<f64>,
    row_names: Vec<String>,
}

impl LineParser for Table {
    type Chunk = Chunk;

    fn parse_plain(&self, _: &mut Cursor<'_>, _: &mut Chunk) -> Option<()> {
        None
    }

    fn parse_line(&self, line: &[u8], chunk: &mut Chunk) -> Result<(), Fault> {
        if matches!(LineKind::of(line), LineKind::Blank | LineKind::Comment) {
            return Ok(());
        }
        let mut fields = Fields::new(line, self.separator).map(unquoted);
        if self.has_row_names {
            chunk.row_names.push(String::from_utf8_lossy(fields.next().unwrap_or_default()).into_owned());
        }
        let before = chunk.cells.len();
        for field in fields {
            let weight = match parse_weight(field, self.separator == Separator::Byte(b';')) {
                Ok(weight) => weight,
                Err(fault) if field.contains(&b',') => return Err(fault),
                Err(fault) => cell_value(&String::from_utf8_lossy(field)).ok_or(fault)?,
            };
            chunk.cells.push(if weight.is_finite() { weight } else { 0.0 });
        }
        match chunk.cells.len() - before {
            count if count == self.order => Ok(()),
            count => Err(format!("the row {} has {count} cells, and others have {}", shown(line), self.order).into()),
        }
    }
}

pub(super) fn read(mut text: Text<'_>, request: Request<'_>) -> Result<Edges> {
    let mut entries = Collected::new(text.share, 0, 0)?;
    let sample = Sample::of_sure_rows(&text, request.rules.separator);
    let Some(table) = Table::of(&sample, request.rules.header) else {
        return Ok(Edges::new(GraphFormat::AdjacencyMatrix, entries, false));
    };
    let order = table.order;
    let mut column_names = Vec::new();
    if table.has_header {
        let header = &sample.rows[0];
        column_names = header.fields[header.fields.len().saturating_sub(order)..].to_vec();
        let first_line = header.line.number + 1;
        text.advance_to(first_line);
    }
    let mut all = Chunk::default();
    text.parse_rest(&table, |chunk| {
        crate::host::reserve(&mut all.cells, chunk.cells.len())?;
        all.cells.append(&mut chunk.cells);
        all.row_names.append(&mut chunk.row_names);
        Ok(())
    })?;
    if all.cells.len() != order * order {
        let rows = all.cells.len() / order.max(1);
        return Err(bad_content(format!("an adjacency matrix is square, and this one is {rows}x{order}")));
    }
    let names = vertex_names(all.row_names, column_names, order)?;

    let cell = |row: usize, col: usize| all.cells[row * order + col];
    let is_symmetric = (0..order).all(|row| (0..row).all(|col| cell(row, col) == cell(col, row)));
    let lists_half = is_symmetric && !request.rules.bipartite;
    let mut edges = Entries::default();
    for row in 0..order {
        for col in (if lists_half { row } else { 0 }..order).filter(|&col| cell(row, col) != 0.0) {
            edges.push_edge(row as u64, col as u64, request.wants_weights.then(|| cell(row, col)));
        }
        entries.take(&mut edges)?;
    }
    Ok(Edges {
        vertices: if names.is_some() { StatedVertices::None } else { StatedVertices::Range(0..order as u64) },
        labels: names,
        directed: Some(!is_symmetric),
        ..Edges::new(GraphFormat::AdjacencyMatrix, entries, request.wants_weights)
    })
}

/// The names above the table, or else those beside it. Where it has both, they must be in the same order.
fn vertex_names(beside: Vec<String>, above: Vec<String>, order: usize) -> Result<Option<Labels>> {
    let counts_rows = |first: usize| beside.iter().zip(first..).all(|(name, row)| *name == row.to_string());
    let is_only_index = counts_rows(0) || counts_rows(1);
    // R calls columns that have no names V1, V2 and so on, and puts an X before a name that is a number.
    let is_made_up = above
        .iter()
        .zip(&beside)
        .zip(1..)
        .all(|((above, beside), col)| *above == format!("V{col}") || above.strip_prefix('X') == Some(beside));
    let names = if above.is_empty() && beside.is_empty() {
        return Ok(None);
    } else if above.is_empty() || above == beside || (is_made_up && !beside.is_empty()) {
        beside
    } else if is_only_index {
        above
    } else {
        return Err(bad_content("the rows and the columns must have the same names, in the same order"));
    };
    let labels: Labels = names.into_iter().collect();
    if labels.len() != order as u64 {
        return Err(bad_content(format!(
            "{order} vertices need as many different names, and there are {}",
            labels.len()
        )));
    }
    Ok(Some(labels))
}
