//! Reads the entries of a Matrix Market file. Memory follows what the file holds, never what its header promises.

use super::market_header::{self, Header, Symmetry};
use super::text::{Text, number, shown, words};
use crate::algebra::{Function, Numeric, Plus};
use crate::error::ensure;
use crate::matrix::{Coordinates, Storage};
use crate::{AnyMatrix, Layout, Result, host, with_type};

pub(super) fn read(mut text: Text<'_>) -> Result<AnyMatrix> {
    let header = market_header::read(&mut text)?;
    with_type!(header.ty, T => read_entries::<T>(text, &header).map(AnyMatrix::wrap))
}

fn read_entries<T: Numeric>(mut text: Text<'_>, header: &Header) -> Result<Storage> {
    let mut entries = Coordinates::<T>::default();
    text.parse_rest(|line, piece| parse_entry(line, header, piece), |piece| entries.append(piece))?;
    let (declared, found) = (header.lines, entries.rows.len().max(entries.values.len()));
    if header.array {
        ensure!(declared == found as u128, "{declared} values expected, {found} found");
        return Storage::from_dense(header.shape, Layout::ByColumn, unfold(header, entries.values)?.into())?
            .to_layout(Layout::ByRow);
    }
    ensure!(declared == found as u128, "{declared} entries declared, {found} found");
    if header.pattern {
        entries.values = vec![T::ONE; found];
    }
    for entry in 0..if header.symmetry == Symmetry::General { 0 } else { found } {
        let (row, col) = (entries.rows[entry], entries.cols[entry]);
        if row != col {
            entries.push(col, row, mirrored(header, entries.values[entry]));
        }
    }
    entries.build(header.shape, Layout::ByRow, Some(Function::binary::<T, Plus>()))
}

fn mirrored<T: Numeric>(header: &Header, value: T) -> T {
    if header.symmetry == Symmetry::Skew { T::ZERO.minus(value) } else { value }
}

#[inline]
fn parse_entry<T: Numeric>(line: &[u8], header: &Header, piece: &mut Coordinates<T>) -> Result<(), String> {
    if line[0] == b'%' {
        return Ok(());
    }
    let mut words = words(line);
    let mut next = |name: &str| words.next().ok_or_else(|| format!("the line {} ends before its {name}", shown(line)));
    if !header.array {
        let mut index = |name: &str, limit: u64| {
            let word = next(name)?;
            match number::<u64>(word) {
                Some(index) if (1..=limit).contains(&index) => Ok(index - 1),
                Some(0) => Err(format!("{name} 0 is outside 1..={limit}; is the file zero-based?")),
                _ => Err(format!("{name} {} is outside 1..={limit}", shown(word))),
            }
        };
        piece.rows.push(index("row", header.shape.0)?);
        piece.cols.push(if header.vector { 0 } else { index("column", header.shape.1)? });
    }
    if !header.pattern {
        let word = next("value")?;
        piece.values.push(
            number(word).ok_or_else(|| format!("the value {} is not a number that {} holds", shown(word), T::TYPE))?,
        );
    }
    match words.next() {
        Some(extra) if extra[0] != b'%' => {
            Err(format!("the line has {} after its entry, which the banner does not allow", shown(extra)))
        }
        _ => Ok(()),
    }
}

/// All the values of an array by column, from those that its symmetry lists.
fn unfold<T: Numeric>(header: &Header, listed: Vec<T>) -> Result<Vec<T>> {
    if header.symmetry == Symmetry::General {
        return Ok(listed);
    }
    let (size, skipped) = (header.shape.0 as usize, usize::from(header.symmetry == Symmetry::Skew));
    let mut values = host::zeroed(size * size)?;
    for ((row, col), value) in (0..size).flat_map(|col| (col + skipped..size).map(move |row| (row, col))).zip(listed) {
        values[row * size + col] = mirrored(header, value);
        values[col * size + row] = value;
    }
    Ok(values)
}
