//! Works out from an edge list's first lines what separates its fields, which of them matter, and whether it has a
//! header.

use super::fields::{Fields, number, shown};
use super::text::Text;
use crate::Result;

/// Lines that are looked at, and the most of them that may come before the first edge.
const SAMPLE: usize = 100;
const MOST_HEADINGS: usize = 4;

const SOURCES: [&str; 8] = ["source", "src", "from", "node1", "id1", "origin", "start", "u"];
const TARGETS: [&str; 10] = ["target", "dst", "dest", "destination", "to", "end", "v", "node2", "id2", "tgt"];
const WEIGHTS: [&str; 7] = ["weight", "w", "value", "length", "distance", "dist", "cost"];
/// Of the sources, this many are not also likely labels.
const SURE_SOURCES: usize = 5;

/// Settles what an edge list's content leaves in doubt.
#[derive(Clone, Copy, Debug, Default)]
pub struct EdgeRules {
    /// Whether the first row is a header. By default that is worked out, with a warning if it could be either.
    pub header: Option<bool>,
    /// Whether vertices are text labels even where they look like numbers, or begin like a comment.
    pub labels: bool,
    /// The columns of the source, the target and any weight, counted from 0.
    pub columns: Option<(usize, usize, Option<usize>)>,
}

/// What a caller can use of a list.
#[derive(Clone, Copy)]
pub(super) struct Uses {
    pub(super) labels: bool,
    pub(super) weights: bool,
}

/// How the lines of one file are laid out.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub(super) separator: Option<u8>,
    /// The places of the source, the target and the weight.
    pub(super) places: [usize; 3],
    pub(super) labels: bool,
}

pub(super) fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#' | b'%', ..] | [b'/', b'/', ..])
}

/// Whether a comment could as well be an edge from a label such as `#rust`.
pub(super) fn is_tagged(line: &[u8], separator: Option<u8>) -> bool {
    let fields = || Fields::new(line, separator).count();
    matches!(line, [b'#' | b'%', next, ..] if !b" \t#%".contains(next))
        && (2..=separator.map_or(3, |_| usize::MAX)).contains(&fields())
}

/// Whether an id would lose something as a number, as `007` and `12E3` would.
pub(super) fn is_code(id: &[u8]) -> bool {
    matches!(id, [b'0', b'0'..=b'9', ..])
        || (id.iter().any(|byte| b"eE".contains(byte)) && !id.iter().any(|byte| b".+".contains(byte)))
}

pub(super) fn is_blank(line: &[u8]) -> bool {
    is_comment(line) || line.iter().all(|byte| b",; \t".contains(byte))
}

type Row<'a> = [&'a [u8]];

fn filled<'a>(row: &Row<'a>) -> impl Iterator<Item = &'a [u8]> {
    row.iter().copied().filter(|field| !field.is_empty())
}

/// How many of a row's first two fields that are not empty are numbers.
fn numbers(row: &Row<'_>) -> usize {
    filled(row).take(2).filter(|field| number::<f64>(field).is_some()).count()
}

/// The place of the first column with one of these names, but for case, punctuation and a closing `node` or `id`.
fn named(header: &Row<'_>, names: &[&str]) -> Option<usize> {
    header.iter().position(|name| {
        let letters = name.iter().filter(|byte| byte.is_ascii_alphanumeric());
        let plain: String = letters.map(|byte| byte.to_ascii_lowercase() as char).collect();
        let stem = ["id", "node", "vertex"].iter().fold(&plain[..], |stem, end| stem.strip_suffix(end).unwrap_or(stem));
        names.contains(&stem)
    })
}

fn has_names(row: &Row<'_>) -> bool {
    named(row, &SOURCES).is_some() && named(row, &TARGETS).is_some()
}

/// Goes past comments, titles and a header. Returns the layout, unless the file has no edge.
pub(super) fn read_head(text: &mut Text<'_>, rules: EdgeRules, uses: Uses) -> Result<Option<Columns>> {
    let mut comment = None;
    while let Some(line) = text.peek()? {
        if super::market_header::is_next(text)? {
            return Err(text.error("this Matrix Market banner must be the first line of its file"));
        } else if line.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) {
            return Err(text.error("this is not text; unpack archives, and any compression but gzip and zstd, first"));
        } else if is_blank(&line) {
            comment = Some((text.line(), line));
            text.advance();
            continue;
        }
        let lines = (text.line()..).zip(text.lines_in_hand()).filter(|(_, line)| !is_blank(line.trim_ascii()));
        let (numbers, lines): (Vec<u64>, Vec<&[u8]>) = lines.take(SAMPLE).unzip();
        let warn = |number, line: &[u8], says: &str| {
            tracing::warn!("warning: {}", text.error_at(number, format!("{} {says}", shown(line.trim_ascii()))))
        };
        let sample = Sample::of(&lines, rules, |row: usize, says: &str| warn(numbers[row], lines[row], says));
        let (columns, headings) = sample.lay_out(uses);
        if let Some((number, line)) =
            comment.filter(|(_, line)| columns.labels && headings == 0 && is_tagged(line, columns.separator))
        {
            warn(number, &line, "is taken as a comment; if it is an edge, put quotes around its first label");
        }
        if headings == lines.len()
            && rules.header != Some(true)
            && named(&sample.rows[headings - 1], &SOURCES).is_none()
        {
            return Err(text.error(format!("{} is not an edge, and no edge follows it", shown(&line))));
        }
        let (has_edges, last) = (headings < lines.len(), headings.checked_sub(1).map_or(0, |row| numbers[row]));
        (text.line()..=last).for_each(|_| text.advance());
        return Ok(has_edges.then_some(columns));
    }
    Ok(None)
}

/// The first lines that are not comments, as they stand and split.
struct Sample<'a, Warn> {
    lines: &'a [&'a [u8]],
    separator: Option<u8>,
    rows: Vec<Vec<&'a [u8]>>,
    rules: EdgeRules,
    /// Reports a doubt about a row.
    warn: Warn,
}

impl<'a, Warn: Fn(usize, &str)> Sample<'a, Warn> {
    /// The separator is the one that gives most lines two numbers, or else two fields.
    fn of(lines: &'a [&'a [u8]], rules: EdgeRules, warn: Warn) -> Self {
        let before_dictionary =
            |line: &'a [u8]| line[..memchr::memmem::find(line, b" {").unwrap_or(line.len())].trim_ascii();
        let split = |separator| {
            (separator, lines.iter().map(|line| Fields::new(before_dictionary(line), separator).collect()).collect())
        };
        let score = |(separator, rows): &(Option<u8>, Vec<Vec<&[u8]>>)| -> usize {
            let numeric = 3 + usize::from(separator.is_none());
            rows.iter().map(|row| if numbers(row) == 2 { numeric } else { usize::from(filled(row).count() > 1) }).sum()
        };
        let splits = [None, Some(b','), Some(b';'), Some(b'\t')].into_iter().map(split);
        let (separator, rows) = splits.max_by_key(score).expect("there are four");
        Self { lines, separator, rows, rules, warn }
    }

    /// Whether the rows after this one have one more field, which is their number as pandas or R writes it.
    fn lacks_index(&self, row: usize) -> bool {
        let (body, starts) = (&self.rows[row + 1..], |row: usize| self.lines[row][0]);
        let counts =
            || body.iter().zip(0_u64..).all(|(row, k)| number::<u64>(row[0]).is_some_and(|id| id.wrapping_sub(k) <= 1));
        let is_shorter = self.rows[row].len() > 1
            && !body.is_empty()
            && body.iter().all(|other| other.len() == self.rows[row].len() + 1);
        is_shorter
            && match (starts(row), starts(row + 1)) {
                (b' ' | b'\t', below) => !below.is_ascii_whitespace(),
                (b'"', b'"') => true,
                _ => numbers(&self.rows[row]) == 0 && counts(),
            }
    }

    /// The columns at the start of a row that pandas leaves without a name, if there is something under them.
    fn index_columns(&self, row: usize) -> usize {
        let (names, last) = (&self.rows[row], &self.rows[self.rows.len() - 1]);
        let unnamed = names
            .iter()
            .zip(last)
            .take_while(|(name, id)| (name.is_empty() || name.starts_with(b"Unnamed")) && !id.is_empty());
        unnamed.count().min(names.len().saturating_sub(2))
    }

    /// The rows that come before the first edge, and whether the last of them names the columns.
    fn headings(&self) -> (usize, bool) {
        const DROPPED: &str = "is taken as a heading; use --no-header if it is an edge";
        let (Self { rows, rules, warn, .. }, first_rows) = (self, || self.rows.iter().take(MOST_HEADINGS));
        let titles = first_rows().take_while(|row| filled(row).count() < 2 && numbers(row) == 0).count();
        let words = first_rows().take_while(|row| numbers(row) == 0).count();
        let worded_later = rows[words..].iter().filter(|row| numbers(row) < 2).count();
        let is_numeric = !rules.labels && words < rows.len() && 4 * worded_later <= rows.len() - words;
        let is_indexed = |row: usize| self.index_columns(row) > 0 || self.lacks_index(row);
        let is_sure = |row: usize| {
            is_indexed(row)
                || (has_names(&rows[row]) && (is_numeric || named(&rows[row], &SOURCES[..SURE_SOURCES]).is_some()))
        };
        let third = |row: &Row<'_>| filled(row).nth(2).map(|field| field.iter().any(u8::is_ascii_digit));
        let names_weight = || {
            third(&rows[titles]) == Some(false)
                && rows.len() > titles + 1
                && rows[titles + 1..].iter().all(|row| third(row) == Some(true))
        };
        let headings = match rules.header {
            Some(false) => return (0, false),
            _ if titles == rows.len() => return (titles, false),
            _ if is_numeric && words > titles => words,
            header => match first_rows().take_while(|row| numbers(row) < 2).position(|row| has_names(row)) {
                Some(row) if row == titles || is_sure(row) => row + 1,
                _ => titles + usize::from(header.is_some() || is_indexed(titles) || (names_weight() && !is_numeric)),
            },
        };
        let doubted = (titles..headings).filter(|&row| rules.header.is_none() && !is_sure(row));
        doubted.for_each(|row| warn(row, DROPPED));
        // pandas calls columns 0, 1 and so on.
        let counts_up = |row: &Row<'_>| {
            self.separator == Some(b',')
                && row.len() > 1
                && row.iter().zip(0_u64..).all(|(field, k)| number(field) == Some(k))
        };
        if headings == titles && (numbers(&rows[titles]) < 2 || counts_up(&rows[titles])) {
            warn(titles, "is taken as an edge; use --header if it is not one");
        }
        (headings, headings > titles)
    }

    /// The places of the source, the target and the weight.
    fn places(&self, headings: usize, has_header: bool, uses: Uses) -> [usize; 3] {
        const ADVICE: &str = "--columns says which are the source, the target and the weight";
        if let Some((source, target, weight)) = self.rules.columns {
            return [source, target, weight.unwrap_or(usize::MAX)];
        }
        let (body, row) = (&self.rows[headings..], headings.saturating_sub(1));
        let (header, shift) =
            if has_header { (&self.rows[row][..], usize::from(self.lacks_index(row))) } else { (&[][..], 0) };
        let width = body.iter().map(Vec::len).max().unwrap_or(0);
        let in_use = |place: &usize| {
            *place >= width || body.iter().any(|row| row.get(*place).is_some_and(|field| !field.is_empty()))
        };
        let after = |place: usize| (place..).find(in_use).unwrap_or(place);
        let find = |names: &[&str]| named(header, names).map(|place| place + shift);
        let skipped = shift + if has_header { self.index_columns(row) } else { 0 };
        let source = find(&SOURCES).filter(|_| has_names(header)).unwrap_or(after(skipped));
        let target = find(&TARGETS).filter(|_| has_names(header)).unwrap_or(after(source + 1));
        let named_weight = find(&WEIGHTS).filter(|place| ![source, target].contains(place));
        let weight = named_weight.unwrap_or(after(source.max(target) + 1));

        let whole = |row: &Row<'_>, place: usize| row.get(place).and_then(|field| number::<u64>(field));
        let counts = |place: usize| {
            body.iter()
                .zip(0..)
                .all(|(row, k)| whole(row, place).is_some_and(|id| Some(id.wrapping_sub(k)) == whole(&body[0], place)))
        };
        let is_numbered = || {
            body.len() > 2
                && width > 2
                && self.separator.is_some()
                && whole(&body[0], 0) <= Some(1)
                && counts(0)
                && !counts(1)
        };
        let has_weights =
            body.first().and_then(|row| row.get(weight)).is_some_and(|field| field.iter().any(u8::is_ascii_digit));
        if has_header && header.len() + shift < width && in_use(&(width - 1)) {
            (self.warn)(row, &format!("names fewer columns than there are, and is taken to name the first; {ADVICE}"));
        } else if source == 0 && !has_names(header) && is_numbered() {
            (self.warn)(
                headings,
                &format!("begins a column that counts the rows, which is taken as the source; {ADVICE}"),
            );
        } else if let Some(name) =
            header.get(weight - shift).filter(|_| uses.weights && has_weights && named_weight.is_none())
        {
            (self.warn)(row, &format!("names no weight, so {} is taken as that; {ADVICE}", shown(name)));
        }
        [source, target, weight]
    }

    /// The columns, and the rows before the first edge.
    fn lay_out(&self, uses: Uses) -> (Columns, usize) {
        let (Self { rules, separator, warn, .. }, (headings, has_header)) = (self, self.headings());
        let (places, body) = (self.places(headings, has_header, uses), &self.rows[headings..]);
        let rows_with = |test: fn(&[u8]) -> bool| {
            let has = move |row: &Row<'_>| {
                places[..2].iter().any(|&place| row.get(place).is_some_and(|id| !id.is_empty() && test(id)))
            };
            (headings..).zip(body).filter(move |(_, row)| has(row)).map(|(place, _)| place).collect::<Vec<_>>()
        };
        let (worded, coded) =
            (rows_with(|id| number::<f64>(id).is_none()), rows_with(|id| is_code(id) && number::<f64>(id).is_some()));
        let is_text = 4 * worded.len() > body.len()
            || !coded.is_empty()
            || (rules.header == Some(false) && worded.first() == Some(&0));
        let labels = uses.labels && (rules.labels || is_text);
        if let Some(&row) = worded
            .first()
            .or(coded.first())
            .filter(|_| labels && !rules.labels && worded.len() + coded.len() < body.len())
        {
            warn(
                row,
                "has an id that is not a plain number, so every id is taken as text; --labels says that this is meant",
            );
        }
        let is_wordy = |row: &Vec<&[u8]>| match separator {
            None => row.get(2).is_some_and(|third| number::<f64>(third).is_none() && !third.starts_with(b"#")),
            Some(_) => row.first().is_some_and(|id| id.starts_with(b"(") && !id.contains(&b')')),
        };
        if let Some(row) = body.iter().position(is_wordy).filter(|_| labels && rules.columns.is_none()) {
            warn(
                headings + row,
                "is split into more than two labels, and the first two are taken; put quotes around each label",
            );
        }
        (Columns { separator: *separator, places, labels }, headings)
    }
}
