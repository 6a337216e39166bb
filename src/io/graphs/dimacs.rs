//! The formats of the DIMACS challenges on shortest paths, flows, cliques and colouring, and those of PACE.
//!
//! A line's first word says what it is: `c` a comment, `p kind vertices edges` the problem, `a u v weight` an arc, and
//! `e u v [weight]` an undirected edge. PACE lists edges with no letter. Vertices count from 1. Lines that describe
//! vertices or a solver's parameters are passed over.

use super::{Edges, StatedVertices};
use crate::io::GraphFormat;
use crate::io::collect::{Collected, Entries};
use crate::io::rules::Request;
use crate::io::text::{Cursor, Fault, Fields, LineParser, Text, number, shown};
use crate::{MAX_DIMENSION, Result};

/// The first words of the lines that say nothing about edges.
const OTHER_LINES: [&[u8]; 4] = [b"n", b"v", b"d", b"x"];

/// The problem line.
struct Problem {
    vertices: u64,
    edges: u64,
}

impl Problem {
    fn parse(line: &[u8]) -> Option<Self> {
        match Fields::words(line).collect::<Vec<_>>()[..] {
            [b"p", kind, vertices, edges, ..] if kind[0].is_ascii_alphabetic() => {
                let vertices = number(vertices).filter(|&vertices| vertices <= MAX_DIMENSION)?;
                Some(Self { vertices, edges: number(edges)? })
            }
            _ => None,
        }
    }
}

/// Every edge's line has the form of the first.
struct EdgeLines {
    vertices: u64,
    /// `a` or `e`, or in PACE none.
    letter: Option<u8>,
    has_weights: bool,
    keeps_weights: bool,
}

fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), [] | [b'c' | b'%' | b'#', ..])
}

fn is_edge(line: &[u8]) -> bool {
    !is_comment(line) && Fields::words(line).next().is_some_and(|word| !OTHER_LINES.contains(&word))
}

/// Whether the first line that is no comment is a problem line.
pub(super) fn has_problem_line(text: &Text<'_>) -> bool {
    let first = text.buffered().find(|line| !is_comment(line.text));
    first.is_some_and(|line| Problem::parse(line.text).is_some())
}

pub(super) fn read(mut text: Text<'_>, request: Request<'_>) -> Result<Edges> {
    let problem_text = next_line_where(&mut text, |line| !is_comment(line))?;
    let Some(problem) = Problem::parse(&problem_text) else {
        let form = "\"p kind vertices edges\"";
        let advice = "if this is an edge list, use --format edges";
        return Err(text.error(format!("a DIMACS file begins with {form}, not {}; {advice}", shown(&problem_text))));
    };
    let problem_line = text.line();
    text.advance();

    let first_edge = next_line_where(&mut text, is_edge)?;
    let letter = first_edge.first().copied().filter(|letter| b"ae".contains(letter));
    let has_weights = Fields::words(&first_edge).count() > 2 + usize::from(letter.is_some());
    let keeps_weights = has_weights && request.wants_weights;
    let lines = EdgeLines { vertices: problem.vertices, letter, has_weights, keeps_weights };
    let room = problem.edges.min(text.size.unwrap_or(0) / 4) / text.share.readers;
    let mut entries = Collected::for_edges(text.share, room as usize, keeps_weights)?;
    text.parse_rest(&lines, |block| entries.take(block))?;

    // Among the colouring instances, some count each edge at both its ends, and some list it at both.
    let directed = letter == Some(b'a');
    let found = entries.listed();
    let counts_ends = 2 * found == problem.edges || found == problem.edges.saturating_mul(2);
    if found != problem.edges && !(letter == Some(b'e') && counts_ends) {
        return Err(text.fault_at(problem_line, format!("{} edges declared, {found} found", problem.edges)));
    }
    let vertices = StatedVertices::Range(1..problem.vertices + 1);
    Ok(Edges { vertices, directed: Some(directed), ..Edges::new(GraphFormat::Dimacs, entries, keeps_weights) })
}

/// Goes to the next line that passes `test`, and returns it. At the end of the text it returns an empty line.
fn next_line_where(text: &mut Text<'_>, test: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>> {
    while let Some(line) = text.peek()? {
        if test(&line) {
            return Ok(line);
        }
        text.advance();
    }
    Ok(Vec::new())
}

impl LineParser for EdgeLines {
    type Chunk = Entries;

    #[inline(always)]
    fn parse_plain(&self, cursor: &mut Cursor<'_>, entries: &mut Entries) -> Option<()> {
        if let Some(letter) = self.letter {
            cursor.byte(letter)?;
            cursor.blanks()?;
        }
        let source = cursor.index(self.vertices)?;
        cursor.blanks()?;
        let target = cursor.index(self.vertices)?;
        let weight = if self.has_weights { Some(cursor.blanks().and_then(|()| cursor.weight())?) } else { None };
        cursor.line_end()?;
        entries.push_edge(source + 1, target + 1, weight.filter(|_| self.keeps_weights));
        Some(())
    }

    fn parse_line(&self, line: &[u8], entries: &mut Entries) -> Result<(), Fault> {
        if !is_edge(line) {
            return Ok(());
        }
        let words: Vec<&[u8]> = Fields::words(line).collect();
        let numbers = match self.letter {
            Some(letter) => (words[0] == [letter]).then(|| &words[1..]),
            None => Some(&words[..]),
        };
        let (source, target, weight) = match (numbers, self.has_weights) {
            (Some(&[source, target]), false) => (source, target, None),
            (Some(&[source, target, weight]), true) => (source, target, Some(weight)),
            _ => {
                let letter = self.letter.map(|letter| format!("{} ", char::from(letter))).unwrap_or_default();
                let weight = if self.has_weights { " weight" } else { "" };
                return Err(format!("the line {} is not \"{letter}source target{weight}\"", shown(line)).into());
            }
        };
        let vertex = |word: &[u8]| {
            let vertex = number::<u64>(word).filter(|vertex| (1..=self.vertices).contains(vertex));
            vertex.ok_or_else(|| format!("the vertex {} is outside 1..={}", shown(word), self.vertices))
        };
        let weight = weight.map(|word| super::edge_list::parse_weight(word, false)).transpose()?;
        entries.push_edge(vertex(source)?, vertex(target)?, weight.filter(|_| self.keeps_weights));
        Ok(())
    }
}
