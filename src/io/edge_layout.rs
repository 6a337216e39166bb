//! Works out from an edge list's first lines what separates its fields, which of them matter, and whether it has a header.

use super::fields::{Fields, number, shown};
use super::text::Text;
use crate::Result;

/// Lines that are looked at, and the most of them that may come before the first edge.
const SAMPLE: usize = 100;
const MOST_HEADINGS: usize = 4;

const SOURCES: [&str; 9] = ["source", "src", "from", "fromnode", "origin", "start", "u", "node1", "id1"];
const TARGETS: [&str; 11] = ["target", "dst", "dest", "destination", "to", "tonode", "end", "v", "node2", "id2", "tgt"];
const WEIGHTS: [&str; 6] = ["weight", "w", "value", "length", "distance", "cost"];

/// Settles what an edge list's content leaves in doubt.
#[derive(Clone, Copy, Debug, Default)]
pub struct EdgeRules {
    /// Whether the first row is a header. By default that is worked out, with a warning if it could be either.
    pub header: Option<bool>,
    /// Whether vertices are text labels even where they look like numbers.
    pub labels: bool,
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

/// Some lines, split.
struct Sample<'a> {
    separator: Option<u8>,
    rows: Vec<Vec<&'a [u8]>>,
}

fn filled<'a>(row: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> {
    row.iter().copied().filter(|field| !field.is_empty())
}

/// How many of a row's first two fields that are not empty are numbers.
fn numbers(row: &[&[u8]]) -> usize {
    filled(row).take(2).filter(|field| number::<f64>(field).is_some()).count()
}

impl<'a> Sample<'a> {
    /// The separator is the one that gives most lines two numbers, or else two fields.
    fn of(lines: &[&'a [u8]]) -> Self {
        let before_dictionary = |line: &'a [u8]| &line[..memchr::memmem::find(line, b" {").unwrap_or(line.len())];
        let split = |separator| Self {
            separator,
            rows: lines.iter().map(|line| Fields::new(before_dictionary(line), separator).collect()).collect(),
        };
        let score = |sample: &Self| -> usize {
            let numeric = 3 + usize::from(sample.separator.is_none());
            sample
                .rows
                .iter()
                .map(|row| if numbers(row) == 2 { numeric } else { usize::from(filled(row).count() > 1) })
                .sum()
        };
        [None, Some(b','), Some(b';'), Some(b'\t')].into_iter().map(split).max_by_key(score).expect("there are four")
    }
}

/// The place of the first column with one of these names, but for case, punctuation and a closing `id`.
fn named(header: &[&[u8]], names: &[&str]) -> Option<usize> {
    header.iter().position(|name| {
        let plain: String = name
            .iter()
            .filter(|byte| byte.is_ascii_alphanumeric())
            .map(|byte| byte.to_ascii_lowercase() as char)
            .collect();
        names.contains(&plain.as_str()) || plain.strip_suffix("id").is_some_and(|stem| names.contains(&stem))
    })
}

/// Goes past comments, titles and a header. Returns the layout, unless the file has no edge.
pub(super) fn read_head(text: &mut Text<'_>, rules: EdgeRules) -> Result<Option<Columns>> {
    while let Some(line) = text.peek()? {
        if super::market_header::is_next(text)? {
            return Err(text.error("this Matrix Market banner must be the first line of its file"));
        } else if line.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) {
            return Err(text.error("this is not text; unpack archives, and any compression but gzip and zstd, first"));
        } else if !is_comment(&line) && !line.iter().all(|byte| b",; \t".contains(byte)) {
            let lines = (text.line()..).zip(text.lines_in_hand());
            let lines = lines.filter(|(_, line)| !is_comment(line) && !line.iter().all(|byte| b",; \t".contains(byte)));
            let (numbers, lines): (Vec<u64>, Vec<&[u8]>) = lines.take(SAMPLE).unzip();
            let warn = |row: usize, says: &str| {
                tracing::warn!("warning: {}", text.error_at(numbers[row], format!("{} {says}", shown(lines[row]))))
            };
            let (columns, headings) = lay_out(&Sample::of(&lines), rules, &warn);
            let Some(&first) = numbers.get(headings) else {
                let is_header =
                    rules.header == Some(true) || named(&Sample::of(&lines).rows[headings - 1], &SOURCES).is_some();
                return if is_header {
                    Ok(None)
                } else {
                    Err(text.error(format!("{} is not an edge, and no edge follows it", shown(&line))))
                };
            };
            (text.line()..first).for_each(|_| text.advance());
            return Ok(Some(columns));
        }
        text.advance();
    }
    Ok(None)
}

/// The columns, and the rows before the first edge. `warn(row, says)` reports a doubt.
fn lay_out(Sample { separator, rows }: &Sample<'_>, rules: EdgeRules, warn: &dyn Fn(usize, &str)) -> (Columns, usize) {
    let is_title = |row: &Vec<&[u8]>| filled(row).count() < 2 && numbers(row) == 0 && rules.header != Some(false);
    let titles = rows.iter().take(MOST_HEADINGS).take_while(|row| is_title(row)).count();
    let words = rows.iter().take(MOST_HEADINGS).take_while(|row| numbers(row) == 0).count();
    let is_numeric =
        words < rows.len() && 4 * rows[words..].iter().filter(|row| numbers(row) < 2).count() <= rows.len() - words;
    let has_names = |row: &[&[u8]]| named(row, &SOURCES).is_some() && named(row, &TARGETS).is_some();
    let first = rows.get(titles).map_or(&[][..], Vec::as_slice);
    // pandas calls columns 0, 1 and so on, and leaves the name of its index empty.
    let counts_up = |row: &[&[u8]]| {
        *separator == Some(b',') && row.len() > 1 && row.iter().zip(0_u64..).all(|(field, k)| number(field) == Some(k))
    };
    let has_index = |row: &[&[u8]]| {
        row.len() > 2
            && (row[0].is_empty() || row[0].starts_with(b"Unnamed"))
            && rows[rows.len() - 1].first().is_some_and(|id| !id.is_empty())
    };
    let third = |row: &[&[u8]]| filled(row).nth(2).map(|field| field.iter().any(u8::is_ascii_digit));
    let names_weight = third(first) == Some(false)
        && rows.len() > titles + 1
        && rows[titles + 1..].iter().all(|row| third(row) == Some(true));
    let (dropped, counted) = (
        "is taken as a header; use --no-header if it is an edge",
        "is taken as an edge; use --header if it is not one",
    );
    let headings = match rules.header {
        Some(false) => 0,
        _ if titles == rows.len() => titles,
        Some(true) => (titles + 1).max(if is_numeric { words } else { 0 }),
        None if is_numeric && words > titles => {
            if !has_names(&rows[words - 1]) && !has_index(&rows[words - 1]) {
                warn(words - 1, dropped);
            }
            words
        }
        None if has_index(first) || (names_weight && !is_numeric) => titles + 1,
        None if has_names(first) => {
            warn(titles, dropped);
            titles + 1
        }
        None => {
            if numbers(first) < 2 || counts_up(first) {
                warn(titles, counted);
            }
            titles
        }
    };

    let (header, body) =
        (headings.checked_sub(1).filter(|&row| row >= titles).map_or(&[][..], |row| &rows[row]), &rows[headings..]);
    let width = body.iter().map(Vec::len).max().unwrap_or(0);
    // R leaves out the name of its row numbers altogether, as does trimming a line that begins with a tab.
    let shift = usize::from(
        header.len() > 1
            && header.len() + 1 == width
            && body.iter().zip(0_u64..).all(|(row, k)| number::<u64>(row[0]).is_some_and(|id| id.wrapping_sub(k) <= 1)),
    );
    let in_use = |place: &usize| {
        *place >= width || body.iter().any(|row| row.get(*place).is_some_and(|field| !field.is_empty()))
    };
    let after = |place: usize| (place..).find(in_use).unwrap_or(place);
    let find = |names: &[&str]| named(header, names).map(|place| place + shift);
    let source = find(&SOURCES).filter(|_| has_names(header)).unwrap_or(after(shift.max(has_index(header).into())));
    let target = find(&TARGETS).filter(|_| has_names(header)).unwrap_or(after(source + 1));
    let weight =
        find(&WEIGHTS).filter(|place| ![source, target].contains(place)).unwrap_or(after(source.max(target) + 1));

    let ids = || body.iter().map(|row| [source, target].map(|place| row.get(place).copied().unwrap_or_default()));
    let is_word = |id: &[u8]| {
        !id.is_empty() && number::<f64>(id).is_none_or(|_| id.len() > 1 && id[0] == b'0' && id[1].is_ascii_digit())
    };
    let worded = ids().position(|ids| ids.iter().any(|id| is_word(id)));
    let with_words = ids().filter(|ids| ids.iter().any(|id| is_word(id))).count();
    let labels = rules.labels || 4 * with_words > body.len() || (rules.header == Some(false) && worded == Some(0));
    if let Some(row) = worded.filter(|_| labels && !rules.labels && with_words < body.len()) {
        warn(
            headings + row,
            "has an id that is not a plain number, so every id is taken as text; --labels says that this is meant",
        );
    }
    (Columns { separator: *separator, places: [source, target, weight], labels }, headings)
}
