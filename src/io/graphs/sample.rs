//! The first rows of a table, split into fields, from which its layout is worked out.

use crate::io::Separator;
use crate::io::text::{Fields, Line, Text, number, unquoted};

/// The rows that are looked at.
pub(super) const MAX_ROWS: usize = 100;

/// The separators that are tried. Of two that split the rows equally well, the later is taken.
const SEPARATORS: [Separator; 5] =
    [Separator::Blanks, Separator::Byte(b'|'), Separator::Byte(b','), Separator::Byte(b';'), Separator::Byte(b'\t')];

/// What a line is, as far as it can tell by itself.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LineKind {
    /// Nothing, or only separators.
    Blank,
    Comment,
    /// A comment mark with text right after it, which could be a label such as `#rust` or `//cdn.example/a`.
    CommentOrRow,
    Row,
}

impl LineKind {
    pub(super) fn of(line: &[u8]) -> Self {
        match line.trim_ascii() {
            [b'#' | b'%', after @ ..] | [b'/', b'/', after @ ..] => match after {
                [] | [b' ' | b'\t' | b'#' | b'%', ..] => Self::Comment,
                _ => Self::CommentOrRow,
            },
            // This is how a CSV file tells Excel its separator.
            [b's', b'e', b'p', b'=', _] | b"sep=" => Self::Comment,
            line if line.iter().all(|byte| b",;|\" \t".contains(byte)) => Self::Blank,
            _ => Self::Row,
        }
    }
}

pub(super) fn is_surely_a_row(line: &[u8]) -> bool {
    LineKind::of(line) == LineKind::Row
}

/// The fields of a row. Where blanks separate them, a comment may follow the first two.
#[inline]
pub(super) fn row_fields(line: &[u8], separator: Separator) -> impl Iterator<Item = &[u8]> {
    let mut taken = 0;
    Fields::new(line, separator).take_while(move |field| {
        taken += 1;
        !(taken > 2 && separator == Separator::Blanks && matches!(field, [b'#' | b'%', ..]))
    })
}

/// Whether a field is a number with digits, perhaps with a decimal comma.
pub(super) fn is_number(field: &str) -> bool {
    field.contains(|c: char| c.is_ascii_digit()) && number::<f64>(field.replace(',', ".").as_bytes()).is_some()
}

/// Whether a field is one of the usual spellings of a missing value.
pub(super) fn is_missing(field: &str) -> bool {
    ["", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"].contains(&field.to_lowercase().as_str())
}

pub(super) struct Row<'a> {
    pub(super) line: Line<'a>,
    /// The fields without their quotes, up to the last that is not empty.
    pub(super) fields: Vec<String>,
    /// The number of fields, with the empty ones at the end.
    pub(super) count: usize,
}

impl<'a> Row<'a> {
    pub(super) fn new(line: Line<'a>, separator: Separator) -> Self {
        let text = |field| String::from_utf8_lossy(unquoted(field)).into_owned();
        let mut fields: Vec<String> = row_fields(line.text, separator).map(text).collect();
        let count = fields.len();
        while fields.pop_if(|field| field.is_empty()).is_some() {}
        Self { line, fields, count }
    }

    /// The field in a column, which is empty if the row ends before it.
    pub(super) fn field(&self, column: usize) -> &str {
        self.fields.get(column).map_or("", String::as_str)
    }

    pub(super) fn filled(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(String::as_str).filter(|field| !field.is_empty())
    }

    /// How many of the first two fields that are not empty are numbers.
    pub(super) fn leading_numbers(&self) -> usize {
        self.filled().take(2).filter(|field| is_number(field)).count()
    }

    /// Whether the fields are 0, 1, 2 and so on, which is what pandas calls columns that have no names.
    pub(super) fn counts_up(&self) -> bool {
        self.fields.iter().enumerate().all(|(column, field)| *field == column.to_string())
    }
}

/// Whether a column counts the rows from 0 or 1.
pub(super) fn counts_rows(rows: &[Row<'_>], column: usize) -> bool {
    let counts_from =
        |first: usize| rows.iter().zip(first..).all(|(row, count)| row.field(column) == count.to_string());
    counts_from(0) || counts_from(1)
}

pub(super) struct Sample<'a> {
    pub(super) separator: Separator,
    pub(super) rows: Vec<Row<'a>>,
}

impl<'a> Sample<'a> {
    /// The first buffered rows. A line that could be a comment is one of them only if it is as wide as a row, and
    /// `labels` are certain or likely.
    pub(super) fn of(text: &'a Text<'_>, separator: Option<Separator>, labels: bool) -> Self {
        let sample = Self::of_sure_rows(text, separator);
        if !labels && sample.is_numeric() {
            return sample;
        }
        let width = sample.rows.last().map(|row| row.count);
        let has_width =
            |line: &Line<'_>| width.is_none_or(|width| row_fields(line.text, sample.separator).count() == width);
        let may_be_row = |line: &Line<'_>| match LineKind::of(line.text) {
            LineKind::Row => true,
            LineKind::CommentOrRow => has_width(line),
            LineKind::Blank | LineKind::Comment => false,
        };
        Self::split(&text.buffered().filter(may_be_row).take(MAX_ROWS).collect::<Vec<_>>(), separator)
    }

    /// The first buffered rows, without any line that could be a comment.
    pub(super) fn of_sure_rows(text: &'a Text<'_>, separator: Option<Separator>) -> Self {
        let lines: Vec<Line> = text.buffered().filter(|line| is_surely_a_row(line.text)).take(MAX_ROWS).collect();
        Self::split(&lines, separator)
    }

    fn split(lines: &[Line<'a>], separator: Option<Separator>) -> Self {
        let separator = separator.unwrap_or_else(|| best_separator(lines));
        Self { separator, rows: lines.iter().map(|&line| Row::new(line, separator)).collect() }
    }

    /// Whether at least half of the rows begin with two numbers.
    pub(super) fn is_numeric(&self) -> bool {
        let numeric = self.rows.iter().filter(|row| row.leading_numbers() == 2).count();
        numeric > 0 && 2 * numeric >= self.rows.len()
    }
}

/// The separator that makes the most lines begin with two numbers, or else with two fields.
fn best_separator(lines: &[Line<'_>]) -> Separator {
    // Files of nothing but numbers often mix tabs and spaces.
    let is_plain = |byte: &u8| b"0123456789.+-eE \t".contains(byte);
    if lines.iter().all(|line| line.text.iter().all(is_plain)) {
        return Separator::Blanks;
    }
    let score = |line: &Line<'_>, separator| {
        let mut filled = Fields::new(line.text, separator).map(unquoted).filter(|field| !field.is_empty());
        match (filled.next(), filled.next()) {
            (Some(first), Some(second)) if number::<f64>(first).and(number::<f64>(second)).is_some() => 3,
            (Some(_), Some(_)) => 1,
            _ => 0,
        }
    };
    let total = |separator: &Separator| lines.iter().map(|line| score(line, *separator)).sum::<usize>();
    SEPARATORS.into_iter().max_by_key(total).unwrap_or(Separator::Blanks)
}
