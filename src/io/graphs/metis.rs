//! The graph format of METIS, which Chaco, KaHIP and the tenth DIMACS challenge share.
//!
//! The first line is `vertices edges [fmt [ncon]]`. Line `i` after it lists the neighbours of vertex `i`, counted from
//! 1, so a blank line is a vertex with none. Every edge is listed at both its ends. The three digits of `fmt` say
//! whether a line begins with the vertex's size, whether `ncon` weights of the vertex come next, and whether the weight
//! of an edge follows each neighbour. Lines that begin with `%` are comments.

use crate::algebra::{First, Function, Plus};
use crate::io::collect::{Collected, Entries};
use crate::io::input::MatrixFile;
use crate::io::text::{Cursor, Fault, Fields, LineParser, Text, number, shown};
use crate::{AnyMatrix, Error, Format, Layout, MAX_DIMENSION, Result};

const NOT_METIS: &str = "if this is an edge list, use --format edges";

struct Header {
    line: u64,
    vertices: u64,
    edges: u64,
    /// The sizes and weights of a vertex that come before its neighbours. They are passed over.
    vertex_numbers: u64,
    has_edge_weights: bool,
}

/// The lines of a block. Its rows count from the block's first vertex.
#[derive(Default)]
struct Chunk {
    entries: Entries,
    vertices: u64,
    /// For each comment line, the vertices before it.
    comments: Vec<u64>,
}

/// What is known of the lines so far.
#[derive(Default)]
struct Tally {
    vertices: u64,
    comments: Vec<u64>,
    loops: u64,
    /// The first line that lists neighbours after all the vertices have had theirs, as a vertex.
    surplus_vertex: Option<u64>,
    /// The sum, over the entries `(i, j)`, of a hash of `(i, j)` minus that of `(j, i)`. It is zero if the matrix is
    /// symmetric.
    asymmetry: u64,
}

pub(super) fn read(mut text: Text<'_>) -> Result<MatrixFile> {
    let header = read_header(&mut text)?;
    let room = header.edges.saturating_mul(2).min(text.size.unwrap_or(0) / 2) / text.share.readers;
    let mut entries = Collected::for_edges(text.share, room as usize, header.has_edge_weights)?;
    let mut tally = Tally::default();
    text.parse_rest(&header, |chunk| {
        tally.add(chunk, &header);
        entries.take(&mut chunk.entries)
    })?;

    let line_of = |vertex: u64| header.line + 1 + vertex + tally.comments.partition_point(|&at| at <= vertex) as u64;
    if let Some(vertex) = tally.surplus_vertex {
        let cause = format!("the {} vertices of this METIS file have had their lines; {NOT_METIS}", header.vertices);
        return Err(text.fault_at(line_of(vertex), cause));
    }
    let listed = entries.listed();
    // A loop is listed once by some programs, and they differ in whether it counts as an edge.
    let is_complete = [listed, listed + tally.loops, listed - tally.loops].contains(&header.edges.saturating_mul(2));
    if !is_complete && tally.vertices < header.vertices {
        let cause = format!("the file ends after {} of its {} vertices", tally.vertices, header.vertices);
        return Err(text.error(cause));
    }

    let repeats =
        if header.has_edge_weights { Function::binary::<f64, Plus>() } else { Function::binary::<i64, First>() };
    let storage = entries.build((header.vertices, header.vertices), repeats)?.to_layout(Layout::ByRow)?;
    let matrix = AnyMatrix::wrap(storage);
    if tally.asymmetry != 0 {
        return Err(match unmatched_entry(&matrix)? {
            Some((vertex, cause)) => text.fault_at(line_of(vertex), cause),
            None => text.fault_at(header.line, "an edge is listed more often at one of its ends than at the other"),
        });
    }
    if !is_complete {
        let cause = format!("{} edges declared, {} found", header.edges, (listed + tally.loops) / 2);
        return Err(text.fault_at(header.line, cause));
    }
    Ok(MatrixFile { matrix, base: 1, duplicates: 0, is_dense: false })
}

fn read_header(text: &mut Text<'_>) -> Result<Header> {
    let line = loop {
        match text.peek()? {
            Some(line) if line.starts_with(b"%") => text.advance(),
            Some(line) => break line,
            None => return Err(text.error("this METIS file ends before its line of counts")),
        }
    };
    let refusal = || -> Error {
        let form = "\"vertices edges [fmt [ncon]]\"";
        text.error(format!("the first line of a METIS file is {form}, and this is {}; {NOT_METIS}", shown(&line)))
    };
    let numbers: Option<Vec<u64>> =
        Fields::words(&line).take_while(|word| !word.starts_with(b"%")).map(number).collect();
    let (vertices, edges, fmt, ncon) = match numbers.ok_or_else(refusal)?[..] {
        [vertices, edges] => (vertices, edges, 0, 1),
        [vertices, edges, fmt] => (vertices, edges, fmt, 1),
        [vertices, edges, fmt, ncon] => (vertices, edges, fmt, ncon.max(1)),
        _ => return Err(refusal()),
    };
    if vertices > MAX_DIMENSION || ncon > u32::MAX.into() || ![0, 1, 10, 11, 100, 101, 110, 111].contains(&fmt) {
        return Err(refusal());
    }
    let vertex_numbers = fmt / 100 + fmt / 10 % 10 * ncon;
    let header = Header { line: text.line(), vertices, edges, vertex_numbers, has_edge_weights: fmt % 10 == 1 };
    text.advance();
    Ok(header)
}

impl Header {
    #[inline(always)]
    fn parse_plain_neighbours(&self, cursor: &mut Cursor<'_>, chunk: &mut Chunk) -> Option<()> {
        cursor.skip_blanks();
        for _ in 0..self.vertex_numbers {
            cursor.whole()?;
            cursor.skip_blanks();
        }
        while cursor.rest().first()?.is_ascii_digit() {
            let neighbour = cursor.index(self.vertices)?;
            let weight =
                if self.has_edge_weights { Some(cursor.blanks().and_then(|()| cursor.whole())?) } else { None };
            chunk.entries.push_edge(chunk.vertices, neighbour, weight.map(|weight| weight as f64));
            if cursor.blanks().is_none() {
                break;
            }
        }
        cursor.line_end()
    }
}

impl LineParser for Header {
    type Chunk = Chunk;

    #[inline(always)]
    fn parse_plain(&self, cursor: &mut Cursor<'_>, chunk: &mut Chunk) -> Option<()> {
        let before = chunk.entries.rows.len();
        let parsed = self.parse_plain_neighbours(cursor, chunk);
        match parsed {
            Some(()) => chunk.vertices += 1,
            None => chunk.entries.truncate(before),
        }
        parsed
    }

    fn parse_line(&self, line: &[u8], chunk: &mut Chunk) -> Result<(), Fault> {
        if line.trim_ascii().starts_with(b"%") {
            chunk.comments.push(chunk.vertices);
            return Ok(());
        }
        let mut words = Fields::words(line).take_while(|word| !word.starts_with(b"%")).peekable();
        let vertex_numbers = if words.peek().is_some() { self.vertex_numbers } else { 0 };
        for _ in 0..vertex_numbers {
            if words.next().and_then(number::<f64>).is_none() {
                return Err(format!("the line must begin with {vertex_numbers} sizes and weights of its vertex").into());
            }
        }
        while let Some(word) = words.next() {
            let neighbour = number::<u64>(word).filter(|neighbour| (1..=self.vertices).contains(neighbour));
            let Some(neighbour) = neighbour else {
                let cause = format!("the neighbour {} is outside METIS's 1..={}", shown(word), self.vertices);
                return Err(format!("{cause}; {NOT_METIS}").into());
            };
            let mut weight = None;
            if self.has_edge_weights {
                let parsed = words.next().and_then(number::<f64>).filter(|weight| !weight.is_nan());
                weight = Some(parsed.ok_or_else(|| format!("no weight follows the neighbour {neighbour}"))?);
            }
            chunk.entries.push_edge(chunk.vertices, neighbour - 1, weight);
        }
        chunk.vertices += 1;
        Ok(())
    }
}

impl Tally {
    /// Counts a block in, and makes its rows those of the whole file.
    fn add(&mut self, chunk: &mut Chunk, header: &Header) {
        let first_vertex = self.vertices;
        self.vertices += std::mem::take(&mut chunk.vertices);
        self.comments.extend(chunk.comments.drain(..).map(|before| first_vertex + before));

        let Entries { rows, cols, values } = &mut chunk.entries;
        let mut weights = values.as_chunks::<8>().0.iter().map(|&bytes| u64::from_ne_bytes(bytes));
        for (row, &col) in rows.iter_mut().zip(cols.iter()) {
            *row += first_vertex;
            let weight = weights.next().unwrap_or(0);
            self.loops += u64::from(*row == col);
            self.asymmetry = self.asymmetry.wrapping_add(hash(*row, col, weight)).wrapping_sub(hash(col, *row, weight));
        }
        let surplus = rows.get(rows.partition_point(|&row| row < header.vertices));
        self.surplus_vertex = self.surplus_vertex.or(surplus.copied());
    }
}

/// The two halves of a 128-bit product, folded together. The constants are the first digits of pi.
#[inline(always)]
fn hash(row: u64, col: u64, weight: u64) -> u64 {
    let product = u128::from(row ^ 0x243f_6a88_85a3_08d3) * u128::from(col ^ weight ^ 0x1319_8a2e_0370_7344);
    product as u64 ^ (product >> 64) as u64
}

/// The first vertex that lists an edge which its neighbour does not list alike, and what is wrong.
fn unmatched_entry(matrix: &AnyMatrix) -> Result<Option<(u64, String)>> {
    let matrix = matrix.cast::<f64>()?.to_format(matrix.format().min(Format::Sparse))?;
    for (row, col, weight) in matrix.iter()? {
        let (vertex, neighbour) = (row + 1, col + 1);
        let cause = match matrix.get(col, row)? {
            Some(mirrored) if mirrored == weight => continue,
            Some(mirrored) => format!("the edge to {neighbour} weighs {weight} here, and {mirrored} at its other end"),
            None => format!("vertex {vertex} lists {neighbour}, which does not list it, as METIS needs; {NOT_METIS}"),
        };
        return Ok(Some((row, cause)));
    }
    Ok(None)
}
