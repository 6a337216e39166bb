//! Reads the entries of a Matrix Market file.

use super::collect::Collected;
use super::ensure_content;
use super::input::MatrixFile;
use super::market_header::{self, Header, Symmetry};
use super::market_lines;
use super::text::Text;
use crate::algebra::{Dynamic, OffDiag, Operator, Unary};
use crate::storage::{Array, CompressedArrays, Storage};
use crate::{AnyMatrix, Engine, Layout, Result, host};

/// An entry takes at least a digit and a line end.
const MIN_LINE_BYTES: u64 = 2;
/// The row and the column of an entry, while it is being read.
const POSITION_BYTES: u128 = 8;

pub(super) fn read(mut text: Text<'_>) -> Result<MatrixFile> {
    let header = market_header::read(&mut text)?;
    let Header { banner, shape, ty, entry_lines } = header;
    let combine = Operator::named("plus", ty)?;
    let is_dense = banner.is_array;

    let mut entries = reserve_entries(&text, &header)?;
    market_lines::read(&mut text, header, &mut entries)?;
    let array_values = banner.is_array.then(|| entries.take_values(ty));
    let found = array_values.as_ref().map_or(entries.listed() as usize, Array::len);
    ensure_content!(entry_lines == found as u128, "{}, {found} found", promise(&header));

    let listed = AnyMatrix::wrap(match array_values {
        Some(values) => {
            text.share.of_vectors(shape, Layout::ByColumn, |region| array_storage(&header, values)?.window(&region))?
        }
        None => entries.build(shape, combine.function)?,
    });
    let duplicates = (found as u64).saturating_sub(listed.entries());
    if banner.symmetry == Symmetry::General {
        return Ok(MatrixFile { matrix: listed.to_layout(Layout::ByRow)?, base: 1, duplicates, is_dense });
    }
    let engine = Engine::host()?;
    let images = mirror_images(&listed, banner.symmetry, &engine)?;
    let matrix = listed.stored(Layout::ByRow).union(&images, combine).stored(Layout::ByRow).eval(&engine)?;
    // If the file lists both `(i, j)` and `(j, i)`, each meets the other's transposed copy, so the pair overlaps twice.
    let listed_in_both = (listed.entries() + images.entries() - matrix.entries()) / 2;
    Ok(MatrixFile { matrix, base: 1, duplicates: duplicates + listed_in_both, is_dense })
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
    let arrays = CompressedArrays { offsets, indices: &rows, values, first_entry: 0 };
    Storage::from_compressed(header.shape, Layout::ByColumn, arrays, None)
}
