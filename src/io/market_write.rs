//! Writes Matrix Market text that reads back with the same type and the same bits.

use std::io::Write;

use super::market_header::c_name;
use super::unplaced;
use crate::algebra::{Number, Numeric, Type};
use crate::{Format, Layout, Matrix, Result, host};

/// Entries that are turned into text side by side, and then written.
const ROUND: usize = 1 << 19;

pub(super) fn write<T: Numeric>(matrix: &Matrix<T>, out: &mut impl Write) -> Result<()> {
    let ((rows, cols), array) = (matrix.shape(), matrix.format() == Format::Full);
    let field = match T::TYPE {
        Type::F32 | Type::F64 => "real",
        Type::U64 => "unsigned-integer",
        _ => "integer",
    };
    let (format, entries) =
        if array { ("array", String::new()) } else { ("coordinate", format!(" {}", matrix.entries())) };
    writeln!(
        out,
        "%%MatrixMarket matrix {format} {field} general\n%%GraphBLAS type {}\n{rows} {cols}{entries}",
        c_name(T::TYPE)
    )
    .map_err(unplaced)?;

    let matrix = if array { matrix.to_layout(Layout::ByColumn)? } else { matrix.clone() };
    let mut entries = matrix.iter()?.peekable();
    while entries.peek().is_some() {
        let round: Vec<_> = entries.by_ref().take(ROUND).collect();
        let texts = host::map_each(round.chunks(host::GRAIN / 4), |entries| {
            let (mut text, mut digits, mut decimal) = (Vec::new(), itoa::Buffer::new(), zmij::Buffer::new());
            for &(row, col, value) in entries {
                for index in [row, col].into_iter().filter(|_| !array) {
                    text.extend_from_slice(digits.format(index + 1).as_bytes());
                    text.push(b' ');
                }
                let value = match value.to_number() {
                    Number::Signed(x) => digits.format(x),
                    Number::Unsigned(x) => digits.format(x),
                    Number::Float(x) if T::TYPE == Type::F32 => decimal.format(x as f32),
                    Number::Float(x) | Number::Complex(x, _) => decimal.format(x),
                };
                text.extend_from_slice(value.as_bytes());
                text.push(b'\n');
            }
            text
        });
        texts.iter().try_for_each(|text| out.write_all(text)).map_err(unplaced)?;
    }
    Ok(())
}
