//! Writes Matrix Market text that reads back with the same type and the same bits.

use std::io::Write;
use std::ops::Range;

use super::market_header::c_name;
use super::system_error;
use crate::algebra::{Number, Numeric, Type};
use crate::host::{self, GRAIN, typed};
use crate::storage::{HostValues, PatternView, Storage};
use crate::{AnyMatrix, Format, Layout, Result, with_type};

/// The entries that one thread turns into text at a time.
const PIECE_ENTRIES: usize = GRAIN / 4;
/// This many pieces are turned into text in parallel, while the previous round is written.
const ROUND_PIECES: usize = 32;
const TYPICAL_LINE_BYTES: usize = 32;

/// A matrix on the host, in the order of its lines. An array has no pattern.
struct Entries<'a> {
    storage: &'a Storage,
    pattern: Option<PatternView<'a>>,
    values: HostValues<'a>,
}

pub(super) fn write(matrix: &AnyMatrix, out: &mut (dyn Write + Send)) -> Result<()> {
    let is_array = matrix.format() == Format::Full;
    let storage = matrix.storage()?;
    let storage = if is_array { storage.to_layout(Layout::ByColumn)? } else { storage.to_compressed()?.into() };
    let pattern = storage.core.pattern().map(|pattern| pattern.host()).transpose()?;
    let entries = Entries { storage: &storage, pattern, values: storage.core.values.host()? };
    let lines: fn(&Entries<'_>, Range<usize>) -> Vec<u8> = with_type!(matrix.element_type(), T => lines::<T>);

    let mut write_texts = |texts: &[Vec<u8>]| texts.iter().try_for_each(|text| out.write_all(text));
    let mut unwritten = vec![header(matrix, field(entries.values), is_array).into_bytes()];
    for round in host::chunk_ranges(storage.core.nnz(), PIECE_ENTRIES).chunks(ROUND_PIECES) {
        let format_round = || host::map_each(round, |piece| lines(&entries, piece.clone()));
        let (texts, written) = rayon::join(format_round, || write_texts(&unwritten));
        written.map_err(system_error)?;
        unwritten = texts;
    }
    write_texts(&unwritten).map_err(system_error)
}

/// The banner's field. `unsigned-integer` is SciPy's extension, which LAGraph refuses, so it is kept for values that a
/// reader of `integer` could not hold.
fn field(values: HostValues<'_>) -> &'static str {
    match values.ty {
        Type::F32 | Type::F64 => "real",
        Type::C32 | Type::C64 => "complex",
        Type::U64 if typed::<u64>(values.bytes).iter().any(|&value| value > i64::MAX as u64) => "unsigned-integer",
        _ => "integer",
    }
}

fn header(matrix: &AnyMatrix, field: &str, is_array: bool) -> String {
    let (rows, cols) = matrix.shape();
    let format = if is_array { "array" } else { "coordinate" };
    let sizes = if is_array { format!("{rows} {cols}") } else { format!("{rows} {cols} {}", matrix.entries()) };
    let ty = c_name(matrix.element_type());
    format!("%%MatrixMarket matrix {format} {field} general\n%%GraphBLAS type {ty}\n{sizes}\n")
}

/// The lines of the entries in `range`.
fn lines<T: Numeric>(entries: &Entries<'_>, range: Range<usize>) -> Vec<u8> {
    let Entries { storage, pattern, values } = *entries;
    let items = typed::<T::Pod>(values.bytes);
    let is_single_precision = T::TYPE.part() == Type::F32;
    let mut vectors = Vec::new();
    if let Some(pattern) = pattern {
        pattern.list_vectors(range.clone(), &mut vectors);
    }
    let mut text = Numbers(Vec::with_capacity(TYPICAL_LINE_BYTES * range.len()));
    for (line, position) in range.enumerate() {
        if let Some(pattern) = pattern {
            let major = storage.major.global_index(vectors[line] as usize);
            let minor = storage.minor.global_index(pattern.indices[position] as usize);
            let (row, col) = storage.layout.order(major, minor);
            text.push_integer(row + 1, b' ');
            text.push_integer(col + 1, b' ');
        }
        match T::from_pod(items[position * values.step()]).to_number() {
            Number::Signed(value) => text.push_integer(value, b'\n'),
            Number::Unsigned(value) => text.push_integer(value, b'\n'),
            Number::Float(value) => text.push_float(value, is_single_precision, b'\n'),
            Number::Complex(re, im) => {
                text.push_float(re, is_single_precision, b' ');
                text.push_float(im, is_single_precision, b'\n');
            }
        }
    }
    text.0
}

/// Text made of numbers, each followed by a separator.
struct Numbers(Vec<u8>);

impl Numbers {
    #[inline]
    fn push_integer(&mut self, value: impl itoa::Integer, separator: u8) {
        self.0.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
        self.0.push(separator);
    }

    /// Appends the shortest digits that read back to the same bits.
    #[inline]
    fn push_float(&mut self, value: f64, is_single_precision: bool, separator: u8) {
        let mut buffer = zmij::Buffer::new();
        let digits = if is_single_precision { buffer.format(value as f32) } else { buffer.format(value) };
        self.0.extend_from_slice(digits.as_bytes());
        self.0.push(separator);
    }
}
