//! Makes one matrix of a base, its growth and its edits, in each layout that the base has.

use super::edits::Edits;
use super::layouts::Layouts;
use super::pending::Pending;
use super::tree::Edit;
use super::{in_place, splice};
use crate::Result;
use crate::storage::{Axis, Compressed, Format, Origin, Position, Storage, Structure, Tile, gather};

/// The matrix after the edits, in the format that suits it.
pub(super) fn merge(pending: &Pending) -> Result<Layouts> {
    let base = &pending.base.storage;
    let shape = base.layout.order(pending.major_len, pending.minor_len);
    if pending.edits.len() == 0 && shape == base.shape() {
        return Ok(pending.base.clone());
    }
    let suits_dense_format = pending.nnz > 0 && Origin::Built.suits_dense_format(shape, pending.nnz);
    if base.is_dense() && Storage::can_be_dense(shape) && suits_dense_format {
        return merge_dense(pending, shape).map(Layouts::from);
    }

    let edits: Vec<&Edit> = pending.edits.iter().collect();
    // A cached transpose is numbered by the base's own axes.
    let base =
        if pending.transposed_edits.is_some() { base.to_compressed()? } else { base.fitted()?.to_compressed()? };
    let (major, minor) = new_axes(&base, pending, &edits)?;
    let storage = Storage::from(apply(&base, &major, &minor, &edits)?.trimmed()?);
    let storage = match storage.natural_format() {
        format @ (Format::Bitmap | Format::Full) => return storage.to_format(format).map(Layouts::from),
        // The axes already have the hyperlists that are worth their cost.
        Format::Hypersparse | Format::Sparse => storage,
    };

    let (Some(other), Some(transposed_edits)) = (pending.base.in_other_layout(), &pending.transposed_edits) else {
        return Ok(storage.into());
    };
    let shares_axis = storage.major.len == storage.minor.len && storage.major.hyperlist == storage.minor.hyperlist;
    if shares_axis && stays_symmetric(pending, transposed_edits) {
        return Ok(Layouts { cached_transpose: Some(storage.core.clone()), storage });
    }
    let transposed_edits: Vec<&Edit> = transposed_edits.iter().collect();
    let other = apply(&other.to_compressed()?, &minor, &major, &transposed_edits)?;
    let transpose = other.renumber(&storage.minor, &storage.major, &gather)?.core;
    Ok(Layouts { storage, cached_transpose: Some(transpose.into()) })
}

/// True if the base is its own transpose, and each edit at `(i, j)` has an equal one at `(j, i)`.
fn stays_symmetric(pending: &Pending, transposed_edits: &Edits) -> bool {
    pending.base.is_known_symmetric() && pending.edits.iter().eq(transposed_edits.iter())
}

/// A dense base has edits only because it has grown. They are written into a larger copy.
fn merge_dense(pending: &Pending, shape: (u64, u64)) -> Result<Storage> {
    let base = &pending.base.storage;
    let corner = Tile { corner: Position { row: 0, col: 0 }, storage: base.clone() };
    let mut merged = Storage::dense_from_tiles(shape, base.layout, &[corner])?;
    for edit in pending.edits.iter() {
        let place = edit.key.major as usize * merged.core.width + edit.key.minor as usize;
        in_place::put(&mut merged.core, place, edit.value(base.ty()), pending.nnz)?;
    }
    if merged.is_complete() {
        merged.core.structure = Structure::Full;
    }
    Ok(merged)
}

/// The major and the minor axis of the new lengths, with a local index for every entry of the base and every edit.
fn new_axes(base: &Storage<Compressed>, pending: &Pending, edits: &[&Edit]) -> Result<(Axis, Axis)> {
    // An axis that has grown far beyond the entries needs a hyperlist.
    let lengthened = |axis: &Axis, len: u64, used: fn(&Storage<Compressed>) -> Result<Axis>| -> Result<Axis> {
        let becomes_hypersparse = axis.hyperlist.is_none() && Axis::needs_hyperlist(len, pending.nnz);
        let hyperlist = if becomes_hypersparse { used(base)?.hyperlist } else { axis.hyperlist.clone() };
        Ok(Axis { len, hyperlist })
    };
    let major = lengthened(&base.major, pending.major_len, Storage::used_major)?;
    let minor = lengthened(&base.minor, pending.minor_len, Storage::used_minor)?;
    let majors = edits.iter().map(|edit| edit.key.major);
    let minors = edits.iter().map(|edit| edit.key.minor);
    // A square matrix whose axes share a hyperlist goes on sharing one, so that its products need no renumbering.
    let original = &pending.base.storage;
    if original.major.hyperlist == original.minor.hyperlist && major.len == minor.len {
        let shared = major.union(&minor)?.including(majors.chain(minors))?;
        return Ok((shared.clone(), shared));
    }
    Ok((major.including(majors)?, minor.including(minors)?))
}

/// The base after some edits, under axes that have a local index for each of its entries and each edit.
fn apply(base: &Storage<Compressed>, major: &Axis, minor: &Axis, edits: &[&Edit]) -> Result<Storage<Compressed>> {
    let grown = base.lengthened(major, minor)?;
    let ty = base.core.values.ty();
    splice::splice(grown, edits.iter().map(|edit| (edit.key, edit.value(ty))))
}
