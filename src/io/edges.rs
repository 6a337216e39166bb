//! Edge lists: two vertex ids on each line, and perhaps a weight.

use super::text::{Text, number, shown};
use crate::algebra::{Element, First, Function, Plus};
use crate::error::ensure;
use crate::matrix::Coordinates;
use crate::{AnyMatrix, Layout, MAX_DIMENSION, Result};

/// The edges of a file, in its order and with its ids.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct EdgeList {
    /// The id that each edge leaves.
    pub sources: Vec<u64>,
    /// The id that each edge reaches.
    pub targets: Vec<u64>,
}

/// Reads the edges, whatever else their lines hold.
pub(super) fn read(text: Text<'_>) -> Result<EdgeList> {
    read_edges(text, Weights::Ignored).map(|edges| EdgeList { sources: edges.rows, targets: edges.cols })
}

/// The square matrix in which an id is a row and a column, from 0 to the largest.
pub(super) fn read_matrix(text: Text<'_>) -> Result<AnyMatrix> {
    fn square<T: Element>(entries: Coordinates<T>, duplicates: Function) -> Result<AnyMatrix> {
        let size = entries.rows.iter().chain(&entries.cols).max().map_or(0, |&id| u128::from(id) + 1);
        ensure!(
            size <= MAX_DIMENSION.into(),
            "the id {} is too large for a matrix, whose indices are below 2^60",
            size - 1
        );
        let storage = entries.build((size as u64, size as u64), Layout::ByRow, Some(duplicates))?;
        Ok(AnyMatrix::wrap(storage))
    }
    match read_edges(text, Weights::Read)? {
        Coordinates { rows, cols, values } if values.is_empty() => {
            square(Coordinates { rows, cols, values: vec![1_i64] }, Function::binary::<i64, First>())
        }
        weighted => square(weighted, Function::binary::<f64, Plus>()),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Weights {
    Ignored,
    Read,
}

/// How the lines of one file are laid out.
#[derive(Clone, Copy)]
struct Columns {
    /// With none, any run of spaces and tabs separates.
    separator: Option<u8>,
    /// The fields before the source, which the target and the weight follow.
    skipped: usize,
}

impl Columns {
    /// The separator is what follows the line's first field, if that is a comma or a semicolon.
    fn of(line: &[u8]) -> Self {
        let after_first =
            line.iter().skip_while(|byte| !b",; \t".contains(byte)).find(|byte| !byte.is_ascii_whitespace());
        Self { separator: after_first.copied().filter(|byte| b",;".contains(byte)), skipped: 0 }
    }

    /// The fields from the source on, without quotes.
    #[inline]
    fn fields(self, line: &[u8]) -> impl Iterator<Item = &[u8]> {
        let parts =
            line.split(move |&byte| self.separator.map_or(byte.is_ascii_whitespace(), |separator| byte == separator));
        parts.filter(move |part| self.separator.is_some() || !part.is_empty()).skip(self.skipped).map(|part| match part
            .trim_ascii()
        {
            [b'"', inside @ .., b'"'] => inside,
            field => field,
        })
    }

    /// The text of a line's weight: its third field, or the `'weight'` in a dictionary as NetworkX writes it.
    fn weight(self, line: &[u8]) -> Option<&[u8]> {
        const KEY: &[u8] = b"'weight':";
        match self.fields(line).nth(2)? {
            [] | [b'#' | b'%', ..] => None,
            [b'{', ..] => line[memchr::memmem::find(line, KEY)? + KEY.len()..]
                .split(|byte| b",}".contains(byte))
                .next()
                .map(<[u8]>::trim_ascii),
            field => Some(field),
        }
    }
}

fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#' | b'%', ..] | [b'/', b'/', ..])
}

/// The columns that a header puts before the source: a row number, as pandas writes, or an edge's id.
fn columns_before_source(header: &[u8]) -> usize {
    let names: Vec<String> =
        Columns::of(header).fields(header).map(|name| String::from_utf8_lossy(name).to_lowercase()).collect();
    let named = names
        .iter()
        .position(|name| ["source", "src", "from"].contains(&name.as_str()))
        .filter(|place| place + 1 < names.len());
    named.unwrap_or(usize::from(names.len() > 2 && (names[0].is_empty() || names[0].starts_with("unnamed"))))
}

/// Goes past comments and a header. Returns the first edge's line and the layout, unless the file has no edge.
fn read_head(text: &mut Text<'_>) -> Result<Option<(Vec<u8>, Columns)>> {
    let mut header = None;
    while let Some(line) = text.peek()? {
        if super::market_header::is_next(text)? {
            return Err(text.error("this Matrix Market banner must be the first line of its file"));
        } else if line.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) {
            return Err(text.error("this is not text; unpack archives, and any compression but gzip, first"));
        } else if !is_comment(&line) {
            // A line with a number among its first two fields is an edge, or a damaged one, and never a header.
            let columns = Columns::of(&line);
            if header.is_some() || columns.fields(&line).take(2).any(|field| number::<f64>(field).is_some()) {
                let skipped = header.map_or(0, |(skipped, _)| skipped);
                return Ok(Some((line, Columns { skipped, ..columns })));
            }
            header = Some((
                columns_before_source(&line),
                text.error(format!("{} is not an edge, and no edge follows it", shown(&line))),
            ));
        }
        text.advance();
    }
    header.map_or(Ok(None), |(_, error)| Err(error))
}

fn read_edges(mut text: Text<'_>, weights: Weights) -> Result<Coordinates<f64>> {
    let mut edges = Coordinates::default();
    let Some((first, columns)) = read_head(&mut text)? else { return Ok(edges) };
    let numbers = columns.fields(&first).take_while(|field| number::<f64>(field).is_some()).count();
    if numbers > 3 {
        tracing::warn!(
            "warning: {}",
            text.error(format!("this is read as an edge, and {} more numbers on each line are ignored", numbers - 3))
        );
    }
    let weighted = (weights == Weights::Read).then(|| columns.weight(&first).is_some());
    text.parse_rest(|line, piece| parse_edge(line, columns, weighted, piece), |piece| edges.append(piece))?;
    Ok(edges)
}

/// `weighted` says whether the line must have a weight or must have none; with `None` that is not looked at.
#[inline]
fn parse_edge(
    line: &[u8],
    columns: Columns,
    weighted: Option<bool>,
    piece: &mut Coordinates<f64>,
) -> Result<(), String> {
    if is_comment(line) || line.iter().all(|&byte| Some(byte) == columns.separator) {
        return Ok(());
    }
    let mut fields = columns.fields(line);
    for ids in [&mut piece.rows, &mut piece.cols] {
        let field =
            fields.next().ok_or_else(|| format!("the line {} has one field, and an edge needs two", shown(line)))?;
        ids.push(
            number(field)
                .ok_or_else(|| format!("the vertex id {} is not a whole number from 0 to 2^64-1", shown(field)))?,
        );
    }
    match weighted.map(|wanted| (wanted, columns.weight(line))) {
        Some((true, Some(field))) => piece.values.push(parse_weight(field, columns)?),
        Some((true, None)) => {
            return Err(format!("the edge {} has no weight, and the first edge has one", shown(line)));
        }
        Some((false, Some(_))) => {
            return Err(format!("the edge {} has a weight, and the first edge has none", shown(line)));
        }
        _ => {}
    }
    Ok(())
}

/// A comma is a decimal point only between semicolons. Elsewhere it might as well separate thousands.
fn parse_weight(field: &[u8], columns: Columns) -> Result<f64, String> {
    let with_point = || field.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect::<Vec<u8>>();
    let weight = number::<f64>(field).or_else(|| number(&with_point()).filter(|_| columns.separator == Some(b';')));
    let weight = weight.ok_or_else(|| format!("the weight {} is not a plain number", shown(field)))?;
    let rounded = weight.abs() >= (1_u64 << 53) as f64
        && atoi_simd::parse::<i128, true, true>(field).is_ok_and(|whole| whole != weight as i128);
    if rounded {
        Err(format!("the weight {} has more digits than f64 holds; use Matrix Market", shown(field)))
    } else {
        Ok(weight)
    }
}
