//! Finds the header, if there is one, and the row at which the edges begin.

use super::{ambiguous, names};
use crate::Result;
use crate::io::graphs::sample::{LineKind, Row, Sample, is_missing, is_number};
use crate::io::text::{Line, Text};
use crate::io::{Column, EdgeRules, Separator};

/// The most rows that can come before the first edge.
const MAX_TOP_ROWS: usize = 8;

/// The top of a table.
pub(super) struct Top {
    /// The names of the columns, which are empty for an index that the header leaves out.
    pub(super) names: Option<Vec<String>>,
    /// The rows of the sample that are titles or the header.
    pub(super) rows: usize,
}

pub(super) fn find(text: &Text<'_>, sample: &Sample<'_>, rules: &EdgeRules) -> Result<Top> {
    let rows = &sample.rows;
    if rules.header == Some(false) {
        return Ok(Top { names: None, rows: 0 });
    }
    let is_lone_word = |row: &&Row<'_>| row.filled().count() == 1 && row.leading_numbers() == 0;
    let lone_words = rows.iter().take(MAX_TOP_ROWS).take_while(is_lone_word).count();
    let candidates = || (lone_words..rows.len().min(MAX_TOP_ROWS)).take_while(|&row| rows[row].leading_numbers() < 2);
    let named =
        candidates().find(|&row| has_asked_name(&rows[row], rules) || names::are_surely_names(&rows[row].fields));
    let stated = (rules.header == Some(true) && lone_words < rows.len()).then_some(lone_words);
    let indexed = (lone_words < rows.len() && heads_an_index(rows, lone_words)).then_some(lone_words);
    let header = named.or(indexed).or_else(|| candidates().find(|&row| differs_from_the_rest(rows, row))).or(stated);

    // A title is set apart from the table by a blank line, by its width or by being words above numbers.
    let is_apart = |row: usize| rows.get(row).is_none_or(|below| below.line.number > rows[row - 1].line.number + 1);
    let Some(header) = header else {
        let titles = if lone_words > 0 && (is_apart(lone_words) || sample.is_numeric()) { lone_words } else { 0 };
        return Ok(Top { names: commented_names(text, sample), rows: titles });
    };
    let is_like_an_edge = |row: &&Row<'_>| row.filled().count() == rows[header].filled().count();
    if let Some(row) = rows[..header].iter().find(is_like_an_edge)
        && !is_apart(header)
        && !(named.is_some() && sample.is_numeric())
        && !row.field(0).contains(": ")
    {
        let advice = "remove it if it is a title, or use --no-header if every row is an edge";
        return Err(ambiguous(text, row, "could be a title or an edge, and a header follows it", advice));
    }

    // Spreadsheets often have a row of units below the names.
    let is_units = |row: &Row<'_>| {
        row.filled().all(|field| !is_number(field)) && row.fields.iter().take(2).all(|id| id.is_empty() || id == "-")
    };
    let top_rows = header + 1 + usize::from(rows.get(header + 1).is_some_and(is_units));
    Ok(Top { names: column_names(text, &rows[header], &rows[top_rows..], sample, rules)?, rows: top_rows })
}

fn has_asked_name(row: &Row<'_>, rules: &EdgeRules) -> bool {
    let is_asked =
        |column: &Column| matches!(column, Column::Name(name) if super::columns::find(&row.fields, name).is_some());
    rules.columns.as_ref().is_some_and(|columns| is_asked(&columns.source) || is_asked(&columns.target))
}

/// Whether a row has no name for a first column that the rows below have, which is how pandas and R write an index.
fn heads_an_index(rows: &[Row<'_>], row: usize) -> bool {
    let Some(below) = rows.get(row + 1) else { return false };
    let is_unnamed = rows[row].field(0).is_empty() && !below.field(0).is_empty() && below.fields.len() > 2;
    is_unnamed || (rows[row].count + 1 == below.count && is_marked_as_shorter(&rows[row], below))
}

/// pandas indents a header that has one field less than the rows, and R quotes both it and the index.
fn is_marked_as_shorter(header: &Row<'_>, below: &Row<'_>) -> bool {
    match (header.line.text[0], below.line.text[0]) {
        (b' ' | b'\t', start) => !start.is_ascii_whitespace(),
        (start, start_below) => start == b'"' && start_below == b'"',
    }
}

/// Whether a row stands out as a header: it has a word above a column of numbers, or words that name vertices. A row
/// whose vertices occur in other edges is an edge.
fn differs_from_the_rest(rows: &[Row<'_>], index: usize) -> bool {
    let (row, below) = (&rows[index], &rows[index + 1..]);
    let others = rows.iter().filter(|other| other.fields != row.fields);
    let is_vertex = |field: &str| others.clone().any(|other| other.filled().take(2).any(|id| id == field));
    if row.leading_numbers() > 0 || row.filled().count() < 2 || row.filled().take(2).any(is_vertex) {
        return false;
    }
    let heads_numbers = |column: usize| {
        let numbers = below.iter().filter(|other| is_number(other.field(column))).count();
        let is_word = !is_number(row.field(column)) && !is_missing(row.field(column));
        is_word && below.first().is_some_and(|next| is_number(next.field(column))) && 2 * numbers >= below.len()
    };
    // Labels such as user1 and user2 are no names if user3 follows.
    let has_namesake =
        |name: &str| below.iter().any(|other| other.field(0).starts_with(name.trim_end_matches(char::is_numeric)));
    let is_name = |name: &str| names::is_for_vertices(name) && !has_namesake(name);
    let has_names =
        (names::ends(&row.fields).is_some() && !has_namesake(row.field(0))) || row.filled().take(2).all(is_name);
    (0..row.fields.len()).any(heads_numbers)
        || (has_names
            && (index == 0
                || rows[index - 1].count != row.count
                || row.line.number > rows[index - 1].line.number + 1
                || rows[index - 1].filled().count() < 2))
}

/// The names in a header, lined up with the columns below it. There are none if it is only a title or a line of counts.
fn column_names(
    text: &Text<'_>,
    header: &Row<'_>,
    body: &[Row<'_>],
    sample: &Sample<'_>,
    rules: &EdgeRules,
) -> Result<Option<Vec<String>>> {
    let mut names = header.fields.clone();
    names.resize(header.count, String::new());
    let Some(first) = body.first() else { return Ok(Some(names)) };
    if header.count == first.count {
        return Ok(Some(names));
    }
    let has_ends = names::ends(&names).is_some();
    let first_column: Option<Vec<u64>> = body.iter().map(|row| row.field(0).parse().ok()).collect();
    let could_be_index = first_column.as_ref().is_some_and(|ids| ids.is_sorted_by(|id, next| id < next));
    if header.count + 1 == first.fields.len() {
        if is_marked_as_shorter(header, first) || (has_ends && super::counts_rows(body, 0)) {
            names.insert(0, String::new());
        } else if could_be_index && header.leading_numbers() == 0 && rules.columns.is_none() {
            let cause = "names one column fewer than there are, so the first could be an index";
            return Err(ambiguous(text, header, cause, super::USE_COLUMNS));
        }
    }
    let has_split_names = header.count > first.count && sample.separator == Separator::Blanks;
    let are_names = !has_split_names && (has_ends || header.leading_numbers() == 0 || names[0].is_empty());
    Ok(are_names.then_some(names))
}

/// The names in the last comment above the edges, as SNAP and NumPy's `savetxt` write them.
fn commented_names(text: &Text<'_>, sample: &Sample<'_>) -> Option<Vec<String>> {
    let first = sample.rows.first()?;
    let above = text.buffered().take_while(|line| line.number < first.line.number);
    let comment = above.filter(|line| LineKind::of(line.text) != LineKind::Blank).last()?;
    let start = comment.text.iter().position(|byte| !b"#%/ \t".contains(byte))?;
    let names = Row::new(Line { text: &comment.text[start..], ..comment }, sample.separator).fields;
    (names.len() == first.fields.len() && names::ends(&names).is_some()).then_some(names)
}
