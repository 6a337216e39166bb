//! Edge lists: two vertex ids on each line, and perhaps a weight.

use super::text::{Text, number, shown};
use crate::algebra::{First, Plus};
use crate::error::ensure;
use crate::matrix::{Coordinates, Storage};
use crate::{AnyMatrix, Layout, MAX_DIMENSION, Matrix, Result};

/// The edges of a file, in its order and with its ids.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct EdgeList {
    /// The first id of each line.
    pub sources: Vec<u64>,
    /// The second id of each line.
    pub targets: Vec<u64>,
    /// The number in the third column, of each line that has one.
    pub weights: Vec<f64>,
}

impl EdgeList {
    /// The square matrix in which an id is a row and a column, from 0 to the largest. Weights are `f64` and add up
    /// where an edge repeats. Without weights, every entry is an `i64` one.
    pub fn to_matrix(self) -> Result<AnyMatrix> {
        let Self { sources: rows, targets: cols, weights } = self;
        let largest = rows.iter().chain(&cols).max().copied();
        ensure!(
            largest < Some(MAX_DIMENSION),
            "the id {} is too large for a matrix, whose indices are below 2^60",
            largest.unwrap_or(0)
        );
        let size = largest.map_or(0, |id| id + 1);
        if weights.is_empty() {
            let ones = Coordinates { rows, cols, values: vec![1_i64] };
            return Ok(Matrix::<i64>::new(Storage::from_coordinates(
                (size, size),
                Layout::ByRow,
                ones,
                Some(First.into()),
            )?)
            .into());
        }
        ensure!(
            weights.len() == rows.len(),
            "{} of the {} edges have a weight; all or none must",
            weights.len(),
            rows.len()
        );
        let entries = Coordinates { rows, cols, values: weights };
        Ok(Matrix::<f64>::new(Storage::from_coordinates((size, size), Layout::ByRow, entries, Some(Plus.into()))?)
            .into())
    }
}

fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#' | b'%', ..] | [b'/', b'/', ..])
}

/// The fields of a line, without quotes. With no `separator`, any run of spaces and tabs is one.
#[inline]
fn fields(line: &[u8], separator: Option<u8>) -> impl Iterator<Item = &[u8]> {
    let parts = line.split(move |&byte| separator.map_or(byte.is_ascii_whitespace(), |separator| byte == separator));
    parts.filter(move |part| separator.is_some() || !part.is_empty()).map(|part| match part.trim_ascii() {
        [b'"', inside @ .., b'"'] => inside,
        field => field,
    })
}

/// What follows the first field of a line, if that is a comma or a semicolon.
fn separator(line: &[u8]) -> Option<u8> {
    let after_first = line.iter().skip_while(|byte| !b",; \t".contains(byte)).find(|byte| !byte.is_ascii_whitespace());
    after_first.copied().filter(|byte| b",;".contains(byte))
}

pub(super) fn read(mut text: Text<'_>) -> Result<EdgeList> {
    let mut header = None;
    let separator = loop {
        let Some(line) = text.peek()? else {
            return match header {
                Some(error) => Err(error),
                None => Ok(EdgeList::default()),
            };
        };
        if !is_comment(&line) {
            // A line with a number among its first two fields is an edge, or a damaged one, and never a header.
            if header.is_some() || fields(&line, separator(&line)).take(2).any(|field| number::<f64>(field).is_some()) {
                break separator(&line);
            }
            header = Some(text.error(format!("{} is not an edge, and no edge follows it", shown(&line))));
        }
        text.advance();
    };
    let mut edges = EdgeList::default();
    text.parse_rest(
        |line, piece| parse_edge(line, separator, piece),
        |piece: EdgeList| {
            edges.sources.extend(piece.sources);
            edges.targets.extend(piece.targets);
            edges.weights.extend(piece.weights);
        },
    )?;
    Ok(edges)
}

#[inline]
fn parse_edge(line: &[u8], separator: Option<u8>, piece: &mut EdgeList) -> Result<(), String> {
    if is_comment(line) || fields(line, separator).all(<[u8]>::is_empty) {
        return Ok(());
    }
    let mut fields = fields(line, separator);
    for ids in [&mut piece.sources, &mut piece.targets] {
        let field =
            fields.next().ok_or_else(|| format!("the line {} has one field, and an edge needs two", shown(line)))?;
        ids.push(
            number(field)
                .ok_or_else(|| format!("the vertex id {} is not a whole number from 0 to 2^64-1", shown(field)))?,
        );
    }
    if let Some(field) = fields.next() {
        let with_point = || field.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect::<Vec<u8>>();
        piece.weights.extend(number::<f64>(field).or_else(|| number(&with_point())));
    }
    Ok(())
}
