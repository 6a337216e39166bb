//! Writes Matrix Market text that reads back with the same type and the same bits.

use std::io::Write;
use std::ops::Range;

use super::market_header::c_name;
use super::unplaced;
use crate::algebra::{Number, Numeric, Type};
use crate::host::{self, GRAIN, typed};
use crate::storage::{HostValues, PatternView, Storage};
use crate::{AnyMatrix, Format, Layout, Result, with_type};

/// Pieces that are turned into text side by side, while the last such round is written.
const ROUND: usize = 32;

pub(super) fn write(matrix: &AnyMatrix, out: &mut (dyn Write + Send)) -> Result<()> {
    let ((rows, cols), ty, array) = (matrix.shape(), matrix.element_type(), matrix.format() == Format::Full);
    let field = match ty {
        Type::F32 | Type::F64 => "real",
        Type::C32 | Type::C64 => "complex",
        Type::U64 => "unsigned-integer",
        _ => "integer",
    };
    let (format, entries) =
        if array { ("array", String::new()) } else { ("coordinate", format!(" {}", matrix.entries())) };
    let head = format!(
        "%%MatrixMarket matrix {format} {field} general\n%%GraphBLAS type {}\n{rows} {cols}{entries}\n",
        c_name(ty)
    );

    let storage = matrix.storage()?;
    let storage = if array { storage.to_layout(Layout::ByColumn)? } else { storage.to_compressed()? };
    let (pattern, values) =
        (storage.core.pattern().map(|pattern| pattern.host()).transpose()?, storage.core.values.host()?);
    let (text_of, mut texts) = (with_type!(ty, T => text_of::<T> as fn(_, _, _, _) -> _), vec![head.into_bytes()]);
    for round in host::chunk_ranges(storage.core.nnz(), GRAIN / 4).chunks(ROUND).chain([&[][..]]) {
        let make = || host::map_each(round, |entries| text_of(&storage, pattern, values, entries.clone()));
        let (next, written) = rayon::join(make, || texts.iter().try_for_each(|text| out.write_all(text)));
        texts = written.map(|()| next).map_err(unplaced)?;
    }
    Ok(())
}

fn text_of<T: Numeric>(
    storage: &Storage,
    pattern: Option<PatternView<'_>>,
    values: HostValues<'_>,
    entries: Range<usize>,
) -> Vec<u8> {
    let (mut text, mut digits, mut decimal) =
        (Vec::with_capacity(32 * entries.len()), itoa::Buffer::new(), zmij::Buffer::new());
    let mut vectors = Vec::new();
    pattern.inspect(|pattern| pattern.list_vectors(entries.clone(), &mut vectors));
    let mut push = |word: &str, end: u8| {
        text.extend_from_slice(word.as_bytes());
        text.push(end);
    };
    for (k, position) in entries.enumerate() {
        if let Some(pattern) = pattern {
            let (major, minor) = (
                storage.major.global_index(vectors[k] as usize),
                storage.minor.global_index(pattern.indices[position] as usize),
            );
            let (row, col) = storage.layout.order(major, minor);
            push(digits.format(row + 1), b' ');
            push(digits.format(col + 1), b' ');
        }
        let mut float = |x: f64, end| {
            push(if T::TYPE.part() == Type::F32 { decimal.format(x as f32) } else { decimal.format(x) }, end)
        };
        match typed::<T>(values.bytes)[position * values.step()].to_number() {
            Number::Float(x) => float(x, b'\n'),
            Number::Complex(re, im) => [(re, b' '), (im, b'\n')].into_iter().for_each(|(part, end)| float(part, end)),
            Number::Signed(x) => push(digits.format(x), b'\n'),
            Number::Unsigned(x) => push(digits.format(x), b'\n'),
        }
    }
    text
}
