//! Finds the header, if there is one, and the row at which the edges begin.

use super::{USE_COLUMNS, ambiguous, columns, counts_rows, names};
use crate::Result;
use crate::io::graphs::sample::{LineKind, Row, Sample, is_missing, is_number};
use crate::io::text::{Line, Text};
use crate::io::{Column, EdgeRules, Separator};

/// The most rows that can come before the first edge.
const MAX_TOP_ROWS: usize = 8;

/// The top of a table.
pub(super) struct Top {
    /// The names of the columns, which are empty for an index.
    pub(super) names: Option<Vec<String>>,
    /// How many rows of the sample are titles or the header.
    pub(super) rows: usize,
}

pub(super) fn find(text: &Text<'_>, sample: &Sample<'_>, rules: &EdgeRules) -> Result<Top> {
    if rules.header == Some(false) {
        return Ok(Top { names: None, rows: 0 });
    }
    let rows = &sample.rows;
    let is_lone_word = |row: &&Row<'_>| row.filled().count() == 1 && row.leading_numbers() == 0;
    let lone_words = rows.iter().take(MAX_TOP_ROWS).take_while(is_lone_word).count();
    let follows_blank_line = |row: usize| row == rows.len() || rows[row].line.number > rows[row - 1].line.number + 1;

    let Some(header) = header_row(sample, lone_words, rules) else {
        let are_titles = lone_words > 0 && (follows_blank_line(lone_words) || sample.is_numeric());
        return Ok(Top { names: commented_names(text, sample), rows: if are_titles { lone_words } else { 0 } });
    };

    // A title differs from an edge by its width, by a blank line below it, or by standing above a table of numbers.
    let could_be_edge =
        |row: &&Row<'_>| row.filled().count() == rows[header].filled().count() && !row.field(0).contains(": ");
    let heads_numbers = sample.is_numeric() && names::are_surely_names(&rows[header].fields);
    if let Some(row) = rows[..header].iter().find(could_be_edge)
        && !follows_blank_line(header)
        && !heads_numbers
    {
        let advice = "remove it if it is a title, or use --no-header if every row is an edge";
        return Err(ambiguous(text, row, "could be a title or an edge, and a header follows it", advice));
    }

    let top_rows = first_edge_below(rows, header);
    Ok(Top { names: column_names(text, &rows[header], &rows[top_rows..], sample.separator, rules)?, rows: top_rows })
}

/// The header among the rows from `first` on, by the strongest sign that any of them shows.
fn header_row(sample: &Sample<'_>, first: usize, rules: &EdgeRules) -> Option<usize> {
    let rows = &sample.rows;
    let first_row = rows.get(first)?;
    let candidates = || (first..rows.len().min(MAX_TOP_ROWS)).take_while(|&row| rows[row].leading_numbers() < 2);
    let is_named = |&row: &usize| names::are_surely_names(&rows[row].fields) || has_asked_name(&rows[row], rules);
    if let Some(row) = candidates().find(is_named) {
        return Some(row);
    }
    if rows.get(first + 1).is_some_and(|below| leaves_index_unnamed(first_row, below)) {
        return Some(first);
    }
    let stands_out = |&row: &usize| {
        let below = &rows[first_edge_below(rows, row)..];
        is_unlike_an_edge(&rows[row], rows)
            && (has_word_above_numbers(&rows[row], below)
                || (row == first && has_usual_names(&rows[row], below, sample.separator)))
    };
    candidates().find(stands_out).or((rules.header == Some(true)).then_some(first))
}

fn has_asked_name(row: &Row<'_>, rules: &EdgeRules) -> bool {
    let is_here = |column: &Column| matches!(column, Column::Name(name) if columns::find(&row.fields, name).is_some());
    rules.columns.as_ref().is_some_and(|asked| is_here(&asked.source) || is_here(&asked.target))
}

/// Whether a row has an empty name, or none, for the first column, which is how pandas and R write an index.
fn leaves_index_unnamed(row: &Row<'_>, below: &Row<'_>) -> bool {
    let has_empty_name = row.field(0).is_empty() && !below.field(0).is_empty() && below.fields.len() > 2;
    // Where the name is left out, pandas indents the header, and R quotes both it and the index.
    let is_marked = match (row.line.text[0], below.line.text[0]) {
        (b' ' | b'\t', start_below) => !start_below.is_ascii_whitespace(),
        (start, start_below) => start == b'"' && start_below == b'"',
    };
    has_empty_name || (row.count + 1 == below.count && is_marked)
}

/// Whether a row begins with two words that no other edge has for a vertex.
fn is_unlike_an_edge(row: &Row<'_>, all: &[Row<'_>]) -> bool {
    let others = all.iter().filter(|other| other.fields != row.fields);
    let mut vertices = others.flat_map(|other| other.filled().take(2));
    let has_words = row.filled().take(2).all(|field| field.contains(char::is_alphabetic));
    has_words && row.leading_numbers() == 0 && !vertices.any(|vertex| row.filled().take(2).any(|field| field == vertex))
}

fn has_word_above_numbers(row: &Row<'_>, below: &[Row<'_>]) -> bool {
    row.fields.iter().enumerate().any(|(column, name)| {
        let has_number = |other: &&Row<'_>| is_number(other.field(column));
        let is_numeric = below.first().is_some_and(|next| has_number(&next))
            && 2 * below.iter().filter(has_number).count() >= below.len();
        is_numeric && !is_number(name) && !is_missing(name)
    })
}

/// Whether a row has names that people give columns of vertices. `user1` is no such name if `user3` follows.
fn has_usual_names(row: &Row<'_>, below: &[Row<'_>], separator: Separator) -> bool {
    let unnumbered = |field: &str| field.trim_end_matches(char::is_numeric).to_string();
    let has_namesake = below.iter().any(|other| unnumbered(other.field(0)) == unnumbered(row.field(0)));
    // Lists with blanks between their labels seldom have a header, so there both names must be usual ones.
    let needed = if separator == Separator::Blanks { 2 } else { 1 };
    let usual = row.filled().take(2).filter(|name| names::is_for_vertices(name)).count();
    !has_namesake && (names::ends(&row.fields).is_some() || usual >= needed)
}

/// Spreadsheets often have a row of units below the header, with nothing or a dash under the vertices.
fn first_edge_below(rows: &[Row<'_>], header: usize) -> usize {
    let is_empty = |field: &str| matches!(field, "" | "-");
    let is_units = |row: &Row<'_>| is_empty(row.field(0)) && is_empty(row.field(1)) && !row.filled().any(is_number);
    header + 1 + usize::from(rows.get(header + 1).is_some_and(is_units))
}

/// The names in a header, lined up with the columns below it. There are none if it is only a title or a line of counts.
fn column_names(
    text: &Text<'_>,
    header: &Row<'_>,
    body: &[Row<'_>],
    separator: Separator,
    rules: &EdgeRules,
) -> Result<Option<Vec<String>>> {
    let mut names = header.fields.clone();
    names.resize(header.count, String::new());
    let Some(first) = body.first().filter(|first| first.count != header.count) else { return Ok(Some(names)) };

    if header.count < first.fields.len() {
        let has_index = leaves_index_unnamed(header, first) || (names::ends(&names).is_some() && counts_rows(body, 0));
        if has_index && header.count + 1 == first.fields.len() {
            names.insert(0, String::new());
            return Ok(Some(names));
        }
        let first_column: Option<Vec<u64>> = body.iter().map(|row| row.field(0).parse().ok()).collect();
        let ascends = first_column.is_some_and(|ids| ids.is_sorted_by(|id, next| id < next));
        if ascends && header.leading_numbers() == 0 && rules.columns.is_none() {
            let cause = "names fewer columns than there are, so the first could be an index";
            return Err(ambiguous(text, header, cause, USE_COLUMNS));
        }
    }
    let has_spaces_in_names = header.count > first.count && separator == Separator::Blanks;
    Ok((header.leading_numbers() == 0 && !has_spaces_in_names).then_some(names))
}

/// The names in the last comment above the edges, as SNAP and NumPy's `savetxt` write them.
fn commented_names(text: &Text<'_>, sample: &Sample<'_>) -> Option<Vec<String>> {
    let first = sample.rows.first()?;
    let above = text.buffered().take_while(|line| line.number < first.line.number);
    let comment = above.filter(|line| LineKind::of(line.text) != LineKind::Blank).last()?;
    let start = comment.text.iter().position(|byte| !b"#%/ \t".contains(byte))?;
    let names = Row::new(Line { text: &comment.text[start..], ..comment }, sample.separator).fields;
    (names.len() == first.fields.len() && names::is_commented_header(&names)).then_some(names)
}
