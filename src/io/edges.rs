//! Edge lists: two vertices on each line, and perhaps a weight.

use indexmap::IndexSet;

use super::Share;
use super::collect::{Collected, Piece};
use super::edge_layout::{Columns, EdgeRules, Uses, is_blank, is_code, is_comment, is_tagged, read_head};
use super::fields::{Fields, number, shown, take_whole};
use super::text::Text;
use crate::algebra::{First, Function, Plus, Type};
use crate::error::ensure;
use crate::{AnyMatrix, Layout, MAX_DIMENSION, Result};

/// The edges of a file, in its order.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct EdgeList {
    /// The id that each edge leaves; or if there are labels, the place of its label.
    pub sources: Vec<u64>,
    /// The same for the vertex that it reaches.
    pub targets: Vec<u64>,
    /// The weight of each edge, if the file has them and they were asked for.
    pub weights: Option<Vec<f64>>,
    /// The vertices' labels in order of first appearance, if they are not numbers.
    pub labels: Option<Vec<String>>,
}

/// Whether an edge's weight is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Weights {
    /// It is read if the first edge has one, and then every edge must.
    #[default]
    Read,
    /// Nothing but the two vertices is looked at.
    Ignored,
}

pub(super) fn read(mut text: Text<'_>, rules: EdgeRules, weights: Weights) -> Result<EdgeList> {
    let uses = Uses { labels: true, weights: weights == Weights::Read };
    let Some(columns) = read_head(&mut text, rules, uses)? else { return Ok(EdgeList::default()) };
    let (mut edges, labels, _) = read_body(text, columns, rules, uses)?;
    let ([sources, targets], weights) = (edges.take_ends()?, edges.take_values(Type::F64));
    let weights = (weights.len() > 0).then(|| weights.host().map(<[f64]>::to_vec)).transpose()?;
    Ok(EdgeList { sources, targets, weights, labels: columns.labels.then(|| labels.into_iter().collect()) })
}

/// The square matrix in which an id is a row and a column, from 0 to the largest. Labels are refused, on their line,
/// unless the caller `takes_labels`.
pub(super) fn read_matrix(
    mut text: Text<'_>,
    rules: EdgeRules,
    takes_labels: bool,
) -> Result<(AnyMatrix, Option<Vec<String>>)> {
    let uses = Uses { labels: takes_labels, weights: true };
    let body = read_head(&mut text, rules, uses)?.map(|columns| read_body(text, columns, rules, uses));
    let (edges, labels, weighted) =
        body.unwrap_or_else(|| Ok((Collected::new(Share::WHOLE, 0, 0)?, IndexSet::new(), false)))?;
    let size = edges.highest().map_or(0, |id| u128::from(id) + 1);
    ensure!(
        size <= MAX_DIMENSION.into(),
        "the id {} is too large for a matrix, whose indices are below 2^60",
        size - 1
    );
    let duplicates = if weighted { Function::binary::<f64, Plus>() } else { Function::binary::<i64, First>() };
    let matrix = edges.build((size as u64, size as u64), duplicates)?.to_layout(Layout::ByRow)?;
    Ok((AnyMatrix::wrap(matrix), (!labels.is_empty()).then(|| labels.into_iter().collect())))
}

/// With labels, the ends are where each stops in `text`.
#[derive(Default)]
struct Lines {
    piece: Piece,
    text: String,
    /// The first comment that could be an edge.
    tagged: Option<String>,
}

/// How each line of a file is read.
#[derive(Clone, Copy)]
struct Reader {
    columns: Columns,
    /// Whether a line must have a weight or must have none; with `None` that is not looked at.
    weighted: Option<bool>,
    /// Whether an id such as `007` could have been kept apart from `7`, and so must not become it.
    takes_labels: bool,
    takes_tags: bool,
}

/// The edges, any labels, and whether there are weights.
fn read_body(
    mut text: Text<'_>,
    columns: Columns,
    rules: EdgeRules,
    uses: Uses,
) -> Result<(Collected, IndexSet<String>, bool)> {
    let mut rows = (text.line()..).zip(text.lines_in_hand().map(<[u8]>::trim_ascii));
    let (line, first) =
        rows.find(|(_, line)| !is_blank(line)).map(|(number, line)| (number, line.to_vec())).unwrap_or_default();
    drop(rows);
    let numbers: Vec<f64> = Fields::new(&first, columns.separator).skip(columns.places[0]).map_while(number).collect();
    if numbers.len() > 3 && columns.places == [0, 1, 2] && uses.weights && rules.columns.is_none() {
        let cause = format!("this is read as an edge, and {} more numbers on each line are ignored", numbers.len() - 3);
        tracing::warn!("warning: {}", text.error_at(line, cause));
    }
    let weighted = uses.weights.then(|| weight_text(&first, columns).is_some());
    let reader = Reader { columns, weighted, takes_labels: uses.labels, takes_tags: columns.labels && rules.labels };
    // Room set aside at once gets huge pages. The count is a guess, so lacking the room is no error.
    let room = |lines: usize| Collected::new(text.share, lines, if weighted == Some(true) { 8 * lines } else { 0 });
    let mut edges = room(text.likely_lines()).or_else(|_| room(0))?;
    let (mut labels, mut first_tagged) = (IndexSet::<String>::new(), None);
    let collect = |Lines { piece, text, tagged }: &mut Lines| {
        first_tagged = first_tagged.take().or(tagged.take());
        let (mut start, [sources, targets]) = (0, &mut piece.ends);
        for end in sources.iter_mut().zip(targets).flat_map(<[_; 2]>::from).take_while(|_| columns.labels) {
            let label = &text[std::mem::replace(&mut start, *end as usize)..*end as usize];
            *end = labels.get_index_of(label).unwrap_or_else(|| labels.insert_full(label.into()).0) as u64;
        }
        text.clear();
        edges.take(piece)
    };
    text.parse_rest(|line, lines| parse_edge(line, reader, lines), collect)?;
    if let Some(comment) = first_tagged {
        tracing::warn!("warning: {comment} and lines like it are taken as comments; use --labels if they are edges");
    }
    let others = edges.positions().saturating_sub(1) as f64;
    if rules.header.is_none()
        && others > 3.0
        && numbers.iter().skip(1).take(2).any(|&count| count == others)
        && edges.highest() <= Some(others.max(numbers[0]) as u64)
        && numbers[0] > 3.0
    {
        let cause = format!("{} is taken as an edge; use --header if it counts the vertices and edges", shown(&first));
        tracing::warn!("warning: {}", text.error_at(line, cause));
    }
    Ok((edges, labels, weighted == Some(true)))
}

/// The text of a line's weight: its field, unless that is a word, or the `'weight'` in a dictionary as NetworkX writes
/// it.
fn weight_text(line: &[u8], columns: Columns) -> Option<&[u8]> {
    let value = |key: &[u8]| memchr::memmem::find(line, key).map(|start| &line[start + key.len()..]);
    match Fields::new(line, columns.separator).nth(columns.places[2])? {
        [] | [b'#' | b'%', ..] => None,
        [b'{', ..] => {
            value(b"'weight':").or_else(|| value(b"\"weight\":"))?.split(|byte| b",}".contains(byte)).next().map(
                |text| {
                    // NumPy's scalars print as np.float64(2.5).
                    text.rsplit(|&byte| byte == b'(')
                        .next()
                        .unwrap_or(text)
                        .strip_suffix(b")")
                        .unwrap_or(text)
                        .trim_ascii()
                },
            )
        }
        field => (field.iter().any(u8::is_ascii_digit) || number::<f64>(field).is_some()).then_some(field),
    }
}

#[inline]
fn parse_edge(line: &[u8], reader: Reader, Lines { piece, text, tagged }: &mut Lines) -> Result<(), String> {
    let Reader { columns, weighted, takes_labels, takes_tags } = reader;
    let is_plain = |text: &[u8]| !matches!(text, [b'0', b'0'..=b'9', ..]);
    let (mut rest, separates) =
        (line, |byte: u8| columns.separator.map_or(byte == b' ' || byte == b'\t', |own| byte == own));
    if !columns.labels
        && columns.places == [0, 1, 2]
        && is_plain(rest)
        && let Some(source) = take_whole(&mut rest, separates)
        && is_plain(rest)
        && let Some(target) = take_whole(&mut rest, separates)
    {
        piece.ends[0].push(source);
        piece.ends[1].push(target);
        if weighted.is_none_or(|weighted| !weighted && rest.is_empty()) {
            return Ok(());
        } else if let Some(weight) = number::<f64>(rest).filter(|weight| weighted == Some(true) && weight.abs() < EXACT)
        {
            piece.values.extend_from_slice(&weight.to_ne_bytes());
            return Ok(());
        }
    } else if Fields::new(line, columns.separator).all(<[u8]>::is_empty) {
        return Ok(());
    } else if is_comment(line) && !(takes_tags && is_tagged(line, columns.separator)) {
        if columns.labels && tagged.is_none() && is_tagged(line, columns.separator) {
            *tagged = Some(shown(line));
        }
        return Ok(());
    } else {
        for (ids, place) in piece.ends.iter_mut().zip(columns.places) {
            let field = Fields::new(line, columns.separator).nth(place).filter(|field| !field.is_empty());
            let field = field.ok_or_else(|| {
                format!(
                    "the line {} has {}",
                    shown(line),
                    if place < 2 {
                        "one field, and an edge needs two".into()
                    } else {
                        format!("no field {}", place + 1)
                    }
                )
            })?;
            ids.push(if columns.labels { push_label(field, text)? } else { parse_id(field, takes_labels)? });
        }
    }
    match weighted.map(|wanted| (wanted, weight_text(line, columns))) {
        Some((true, Some(field))) => piece.values.extend_from_slice(&parse_weight(field, columns)?.to_ne_bytes()),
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

fn parse_id(field: &[u8], takes_labels: bool) -> Result<u64, String> {
    let advice = if takes_labels { "use --labels for text" } else { "only a graph can have text for vertices" };
    let id = number(field).filter(|_| !(takes_labels && is_code(field)));
    id.ok_or_else(|| {
        format!(
            "the vertex id {} is not a plain whole number from 0 to 2^64-1; {advice}, and --header skips a header",
            shown(field)
        )
    })
}

/// Returns where the label ends in `text`.
fn push_label(field: &[u8], text: &mut String) -> Result<u64, String> {
    let label =
        str::from_utf8(field).map_err(|_| format!("the label {} is not UTF-8; save the file as that", shown(field)))?;
    if label.starts_with('"') && label.matches('"').count() % 2 == 1 {
        return Err(format!("the quote in {} is not closed on its line", shown(field)));
    }
    if label.contains('"') {
        text.push_str(&label.replace("\"\"", "\""))
    } else {
        text.push_str(label)
    }
    Ok(text.len() as u64)
}

/// Whole numbers from here on may not survive as `f64`.
const EXACT: f64 = (1_u64 << 53) as f64;

/// A comma is a decimal point, unless it might as well separate thousands and no semicolon says otherwise.
fn parse_weight(field: &[u8], columns: Columns) -> Result<f64, String> {
    let might_group = field.len() > 4
        && field[field.len() - 4] == b','
        && !field.starts_with(b"0,")
        && columns.separator != Some(b';');
    let with_point = || field.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect::<Vec<u8>>();
    let weight = number::<f64>(field).or_else(|| number(&with_point()).filter(|_| !might_group));
    let doubt = if might_group { "; its comma could mark decimals or thousands" } else { "" };
    let weight = weight.ok_or_else(|| format!("the weight {} is not a plain number{doubt}", shown(field)))?;
    if weight.abs() >= EXACT && atoi_simd::parse::<i128, true, true>(field).is_ok_and(|whole| whole != weight as i128) {
        return Err(format!("the weight {} has more digits than f64 holds; use Matrix Market", shown(field)));
    }
    Ok(weight)
}
