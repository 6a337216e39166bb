//! Reads the entries of a Matrix Market file.

use super::collect::{Collected, Piece};
use super::fields::{Fields, number, shown, take_whole};
use super::market_header::{self, Header, Symmetry};
use super::text::Text;
use crate::algebra::{Dynamic, Numeric, OffDiag, Operator, Unary};
use crate::error::ensure;
use crate::storage::{Array, Storage};
use crate::{AnyMatrix, Engine, Layout, Result, host, with_type};

/// Appends the number that a word spells, if its type holds it.
type PushValue = fn(&[u8], &mut Vec<u8>) -> Option<()>;

fn push_value<T: Numeric>(word: &[u8], values: &mut Vec<u8>) -> Option<()> {
    number::<T>(word).map(|value| values.extend_from_slice(bytemuck::bytes_of(&value)))
}

/// The matrix, and how many entries repeated another. With `keeps_least`, real ones do not add up.
pub(super) fn read(mut text: Text<'_>, keeps_least: bool) -> Result<(AnyMatrix, u64)> {
    let header @ Header { shape, ty, lines: declared, .. } = market_header::read(&mut text)?;
    let (what, share) = (if header.array { "values expected" } else { "entries declared" }, text.share);
    if text.is_long() {
        let most = text.size.map_or(u128::MAX, |size| u128::from(size) / 2);
        ensure!(declared <= most, "{declared} {what}, and the file has room for at most {most}");
        let kept = if header.array { declared } else { declared / u128::from(share.readers) };
        host::ensure_room(kept.saturating_mul(if header.array { ty.size() as u128 } else { 8 }))?;
    }
    let room = declared.min(text.size.unwrap_or(0) as u128 / 2) as usize / share.readers as usize;
    let mut entries =
        Collected::new(share, if header.array { 0 } else { room }, if header.pattern { 0 } else { room * ty.size() })?;
    let push = with_type!(ty.part(), T => push_value::<T> as PushValue);
    text.parse_rest(|line, piece| parse_entry(line, &header, push, piece), |piece| entries.take(piece))?;
    let listed = header.array.then(|| entries.take_values(ty));
    let found = listed.as_ref().map_or(entries.positions(), Array::len);
    ensure!(declared == found as u128, "{declared} {what}, {found} found");

    let merge = Operator::named(if keeps_least && ty.is_real() { "min" } else { "plus" }, ty)?;
    let array = |values| match header.symmetry {
        Symmetry::General => Storage::from_dense(shape, Layout::ByColumn, values),
        _ => lower_triangle(&header, values),
    };
    let given = AnyMatrix::wrap(match listed {
        Some(values) => share.of_vectors(shape, Layout::ByColumn, |region| array(values)?.window(&region))?,
        None => entries.build(shape, merge.function)?,
    });
    let repeats = (found as u64).saturating_sub(given.entries());
    let mirror = match header.symmetry {
        Symmetry::General => return Ok((given.to_layout(Layout::ByRow)?, repeats)),
        Symmetry::Hermitian if ty.is_complex() => Some(Unary::<Dynamic>::named("conj", ty)?),
        Symmetry::Skew => Some(Unary::named("ainv", ty)?),
        _ => None,
    };
    let images = mirror.into_iter().fold(given.t().select(OffDiag(0)), |images, mirror| images.apply(mirror));
    let engine = Engine::host()?;
    let images = images.eval(&engine)?;
    let whole = given.stored(Layout::ByRow).union(&images, merge).stored(Layout::ByRow).eval(&engine)?;
    let mirrored = (given.entries() + images.entries() - whole.entries()) / 2;
    Ok((whole, repeats + mirrored))
}

#[inline]
fn parse_entry(mut line: &[u8], header: &Header, push: PushValue, piece: &mut Piece) -> Result<(), String> {
    if line[0] == b'%' {
        return Ok(());
    }
    let (whole, mut rest, (rows, cols)) = (line, line, header.shape);
    let mut quickly =
        |limit: u64| take_whole(&mut rest, |byte| byte == b' ').filter(|index| (1..=limit).contains(index));
    let quick = (!header.array && !header.vector).then(|| Some([quickly(rows)?, quickly(cols)?])).flatten();
    if let Some([row, col]) = quick {
        piece.ends[0].push(row - 1);
        piece.ends[1].push(col - 1);
        if if header.pattern {
            rest.is_empty()
        } else {
            !header.ty.is_complex() && push(rest, &mut piece.values).is_some()
        } {
            return Ok(());
        }
        line = rest;
    }
    let mut words = Fields::new(line, None);
    let mut next = |name: &str| words.next().ok_or_else(|| format!("the line {} ends before its {name}", shown(whole)));
    for (side, name, limit) in
        [(0, "row", rows), (1, "column", cols)].into_iter().filter(|_| quick.is_none() && !header.array)
    {
        let word = if side == 1 && header.vector { b"1" } else { next(name)? };
        piece.ends[side].push(match number::<u64>(word) {
            Some(index) if (1..=limit).contains(&index) => index - 1,
            Some(0) => return Err(format!("{name} 0 is outside 1..={limit}; is the file zero-based?")),
            _ => return Err(format!("{name} {} is outside 1..={limit}", shown(word))),
        });
    }
    for name in &["value", "imaginary part"][..if header.pattern { 0 } else { 1 + usize::from(header.ty.is_complex()) }]
    {
        let word = next(name)?;
        push(word, &mut piece.values)
            .ok_or_else(|| format!("the {name} {} is not a number that {} holds", shown(word), header.ty.part()))?;
    }
    match words.next() {
        Some(extra) if !extra.starts_with(b"%") => {
            Err(format!("the line has {} after its entry, which the banner does not allow", shown(extra)))
        }
        _ => Ok(()),
    }
}

/// The part of an array that its symmetry lists, with the diagonal of zeros that a skew one leaves out.
fn lower_triangle(header: &Header, listed: Array) -> Result<Storage> {
    let (order, size, skipped) =
        (header.shape.0 as usize, header.ty.size(), usize::from(header.symmetry == Symmetry::Skew));
    let (offsets, bytes) = (host::prefix_sums((0..order).map(|col| order - col)), listed.bytes()?);
    let rows = host::assemble(&offsets, &|col, rows: &mut [u32]| {
        rows.iter_mut().zip(col as u32..).for_each(|(place, row)| *place = row)
    })?;
    let values = Array::assemble(header.ty, &offsets, &|col, values| {
        let own = &mut values[skipped * size..];
        own.copy_from_slice(&bytes[(offsets[col] - col * skipped) * size..][..own.len()]);
    })?;
    Storage::from_compressed(
        header.shape,
        Layout::ByColumn,
        (offsets.into_iter().map(|offset| offset as u64).collect(), &rows, values),
        0,
        None,
    )
}
