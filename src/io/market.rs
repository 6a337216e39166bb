//! Reads the entries of a Matrix Market file.

use super::collect::{Collected, Piece};
use super::ensure_content;
use super::fields::{Fields, number, shown, take_whole};
use super::input::MatrixFile;
use super::market_header::{self, Header, Symmetry};
use super::text::Text;
use crate::algebra::{Dynamic, Numeric, OffDiag, Operator, Type, Unary};
use crate::storage::{Array, Storage};
use crate::{AnyMatrix, Engine, Layout, Result, host, with_type};

/// An entry takes at least a digit and a line end.
const MIN_LINE_BYTES: u64 = 2;
/// The row and the column of an entry, while it is being read.
const POSITION_BYTES: u128 = 8;

/// What becomes of entries at the same position.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Duplicates {
    Sum,
    /// The smallest is kept. Complex ones, which have no order, are summed.
    Min,
}

/// Appends the number that a word spells, if its type holds it.
type PushValue = fn(&[u8], &mut Vec<u8>) -> Option<()>;

fn push_value<T: Numeric>(word: &[u8], values: &mut Vec<u8>) -> Option<()> {
    let value = number::<T>(word)?;
    values.extend_from_slice(bytemuck::bytes_of(&value));
    Some(())
}

pub(super) fn read(mut text: Text<'_>, duplicates: Duplicates) -> Result<MatrixFile> {
    let header = market_header::read(&mut text)?;
    let Header { banner, shape, ty, entry_lines } = header;
    let keeps_min = duplicates == Duplicates::Min && ty.is_real();
    let combine = Operator::named(if keeps_min { "min" } else { "plus" }, ty)?;

    let mut entries = reserve_entries(&text, &header)?;
    let push = with_type!(ty.part(), T => push_value::<T> as PushValue);
    text.parse_rest(|line, piece| parse_entry(line, &header, push, piece), |piece| entries.take(piece))?;
    let array_values = banner.is_array.then(|| entries.take_values(ty));
    let found = array_values.as_ref().map_or(entries.positions(), Array::len);
    ensure_content!(entry_lines == found as u128, "{}, {found} found", promise(&header));

    let listed = AnyMatrix::wrap(match array_values {
        Some(values) => {
            text.share.of_vectors(shape, Layout::ByColumn, |region| array_storage(&header, values)?.window(&region))?
        }
        None => entries.build(shape, combine.function)?,
    });
    let duplicates = (found as u64).saturating_sub(listed.entries());
    if banner.symmetry == Symmetry::General {
        return Ok(MatrixFile { matrix: listed.to_layout(Layout::ByRow)?, base: 1, duplicates });
    }
    let engine = Engine::host()?;
    let images = mirror_images(&listed, banner.symmetry, &engine)?;
    let matrix = listed.stored(Layout::ByRow).union(&images, combine).stored(Layout::ByRow).eval(&engine)?;
    // A pair that the file lists in both triangles meets its image twice.
    let listed_in_both = (listed.entries() + images.entries() - matrix.entries()) / 2;
    Ok(MatrixFile { matrix, base: 1, duplicates: duplicates + listed_in_both })
}

/// How many lines the header says will follow, for a message.
fn promise(header: &Header) -> String {
    let what = if header.banner.is_array { "values expected" } else { "entries declared" };
    format!("{} {what}", header.entry_lines)
}

/// Sets room aside for the entries. More than a long file or the memory can hold is refused before it is read.
fn reserve_entries(text: &Text<'_>, header: &Header) -> Result<Collected> {
    let Header { banner, ty, entry_lines, .. } = *header;
    let readers = u128::from(text.share.readers);
    let max_lines = text.size.map(|size| u128::from(size / MIN_LINE_BYTES));
    if text.is_long() {
        if let Some(max) = max_lines {
            ensure_content!(entry_lines <= max, "{}, and the file has room for at most {max}", promise(header));
        }
        host::ensure_room(if banner.is_array {
            entry_lines.saturating_mul(ty.size() as u128)
        } else {
            entry_lines / readers * POSITION_BYTES
        })?;
    }
    let expected = (entry_lines.min(max_lines.unwrap_or(0)) / readers) as usize;
    let positions = if banner.is_array { 0 } else { expected };
    let value_bytes = if banner.is_pattern { 0 } else { expected * ty.size() };
    Collected::new(text.share, positions, value_bytes)
}

#[inline]
fn parse_entry(line: &[u8], header: &Header, push: PushValue, piece: &mut Piece) -> Result<(), String> {
    if line[0] == b'%' {
        return Ok(());
    }
    let Header { banner, shape: (rows, cols), ty, .. } = *header;
    let mut rest = line;
    let mut needs_position = !banner.is_array;

    // Most lines are two plain indices and one real value, with single spaces between them.
    if needs_position && !banner.is_vector {
        let mut after = line;
        if let Some(row) = take_index(&mut after, rows)
            && let Some(col) = take_index(&mut after, cols)
        {
            push_position(piece, row, col);
            let is_complete = if banner.is_pattern {
                after.is_empty()
            } else {
                !ty.is_complex() && push(after, &mut piece.values).is_some()
            };
            if is_complete {
                return Ok(());
            }
            rest = after;
            needs_position = false;
        }
    }

    let mut words = Fields::new(rest, None);
    let mut next = |name: &str| words.next().ok_or_else(|| format!("the line {} ends before its {name}", shown(line)));
    if needs_position {
        let row = parse_index(next("row")?, "row", rows)?;
        let col = if banner.is_vector { 0 } else { parse_index(next("column")?, "column", cols)? };
        push_position(piece, row, col);
    }
    for name in value_parts(banner.is_pattern, ty) {
        let word = next(name)?;
        if push(word, &mut piece.values).is_none() {
            return Err(format!("the {name} {} is not a number that {} holds", shown(word), ty.part()));
        }
    }
    match words.next() {
        Some(extra) if !extra.starts_with(b"%") => {
            Err(format!("the line has {} after its entry, which the banner does not allow", shown(extra)))
        }
        _ => Ok(()),
    }
}

#[inline(always)]
fn push_position(piece: &mut Piece, row: u64, col: u64) {
    let [rows, cols] = &mut piece.ends;
    rows.push(row);
    cols.push(col);
}

/// Takes a plain index in `1..=limit` from the start of a line, and returns it counted from zero.
#[inline(always)]
fn take_index(line: &mut &[u8], limit: u64) -> Option<u64> {
    let index = take_whole(line, |byte| byte == b' ')?;
    (1..=limit).contains(&index).then(|| index - 1)
}

/// Parses an index in `1..=limit`, and returns it counted from zero.
fn parse_index(word: &[u8], name: &str, limit: u64) -> Result<u64, String> {
    match number::<u64>(word) {
        Some(index) if (1..=limit).contains(&index) => Ok(index - 1),
        Some(0) => Err(format!("{name} 0 is outside 1..={limit}; is the file zero-based?")),
        _ => Err(format!("{name} {} is outside 1..={limit}", shown(word))),
    }
}

/// What messages call the numbers that follow an entry's position.
fn value_parts(is_pattern: bool, ty: Type) -> &'static [&'static str] {
    if is_pattern {
        &[]
    } else if ty.is_complex() {
        &["value", "imaginary part"]
    } else {
        &["value"]
    }
}

/// The entries that a symmetry implies across the diagonal from the listed ones.
fn mirror_images(listed: &AnyMatrix, symmetry: Symmetry, engine: &Engine) -> Result<AnyMatrix> {
    let ty = listed.element_type();
    let images = listed.t().select(OffDiag(0));
    match symmetry {
        Symmetry::Hermitian if ty.is_complex() => images.apply(Unary::<Dynamic>::named("conj", ty)?).eval(engine),
        Symmetry::Skew => images.apply(Unary::<Dynamic>::named("ainv", ty)?).eval(engine),
        _ => images.eval(engine),
    }
}

/// The part of an array that the file lists: all of it, or with a symmetry its lower triangle. A skew array leaves out
/// its diagonal, which becomes zeros.
fn array_storage(header: &Header, listed: Array) -> Result<Storage> {
    if header.banner.symmetry == Symmetry::General {
        return Storage::from_dense(header.shape, Layout::ByColumn, listed);
    }
    let order = header.shape.0 as usize;
    let size = header.ty.size();
    let unlisted_per_column = usize::from(header.banner.symmetry == Symmetry::Skew);
    let offsets = host::prefix_sums((0..order).map(|col| order - col));
    let rows = host::assemble(&offsets, &|col, rows: &mut [u32]| {
        for (place, row) in rows.iter_mut().zip(col as u32..) {
            *place = row;
        }
    })?;
    let listed = listed.bytes()?;
    let values = Array::assemble(header.ty, &offsets, &|col, column| {
        let column = &mut column[unlisted_per_column * size..];
        let start = (offsets[col] - col * unlisted_per_column) * size;
        column.copy_from_slice(&listed[start..][..column.len()]);
    })?;
    let offsets = offsets.into_iter().map(|offset| offset as u64).collect();
    Storage::from_compressed(header.shape, Layout::ByColumn, (offsets, &rows, values), 0, None)
}
