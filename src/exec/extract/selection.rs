//! Selection matrices: for a list of indices, the matrix with an entry at `(k, list[k])` for each `k`.

use std::ops::Range;
use std::sync::Arc;

use crate::algebra::{DynMonoid, Max, Scalar, Type};
use crate::error::ensure;
use crate::exec::Context;
use crate::expr::{IndexKind, Indices, check_index};
use crate::storage::{
    Array, Axis, Core, Layout, MAX_LOCAL_INDICES, NO_LOCAL_INDEX, Pattern, Storage, Values, offset_type,
};
use crate::{Error, Result, host};

const ONES: Values = Values::Iso(Scalar::TRUE);

/// What a selection matrix is for, with the axis of the matrix that it will be multiplied with. It needs entries only
/// for that axis's local indices.
#[derive(Clone, Copy)]
pub(super) enum Selects<'a> {
    /// An extraction: the listed indices are on this axis.
    From(&'a Axis),
    /// An assignment: this axis numbers the items of the list, none of which may repeat.
    Into(&'a Axis),
}

/// The selection matrix of some indices below `dimension`, or `None` if that is the identity.
pub(super) fn selection(
    context: Context<'_>,
    indices: &Indices,
    dimension: u64,
    purpose: Selects<'_>,
) -> Result<Option<Storage>> {
    let matrix = match (&indices.0, purpose) {
        (IndexKind::All, _) => return Ok(None),
        (IndexKind::Range(range), _) if *range == (0..dimension) => return Ok(None),
        (IndexKind::Range(range), _) => of_range(range, dimension, purpose)?,
        (IndexKind::Vector(stored), Selects::From(Axis { hyperlist: None, .. })) => {
            one_hot(context, stored.storage()?, dimension)?
        }
        (_, Selects::From(axis)) => of_list(context, &list(context, indices, dimension)?, axis.clone())?,
        (_, Selects::Into(_)) => {
            let list = distinct_list(context, indices, dimension)?;
            let axis = if Axis::needs_hyperlist(dimension, list.len()) {
                Axis::with_hyperlist(dimension, list.to_vec())?
            } else {
                Axis::plain(dimension)
            };
            of_list(context, &list, axis)?
        }
    };
    Ok(Some(matrix))
}

fn of_range(range: &Range<u64>, dimension: u64, purpose: Selects<'_>) -> Result<Storage> {
    let len = range.end - range.start;
    let (axis, first) = match purpose {
        Selects::From(axis) => (axis, range.start),
        Selects::Into(axis) => (axis, 0),
    };
    let locals = axis.local_indices_below(first)..axis.local_indices_below(first + len);
    let item = |k: usize| axis.global_index(locals.start + k) - first;
    let rows = host::tabulate(locals.len(), item)?;
    let cols = host::tabulate(locals.len(), |k| range.start + item(k))?;
    Storage::build((len, dimension), Layout::ByRow, rows, cols, ONES, None)
}

/// An item for which `minor` has no local index gives no entry.
fn of_list(context: Context<'_>, list: &[u64], minor: Axis) -> Result<Storage> {
    ensure!(list.len() as u64 <= MAX_LOCAL_INDICES, TooLarge, "a list has at most {MAX_LOCAL_INDICES} indices");
    let mut locals = host::tabulate(list.len(), |k| minor.local_index(list[k]))?;
    let offsets = if minor.hyperlist.is_some() && locals.contains(&NO_LOCAL_INDEX) {
        let before = host::prefix_sums(locals.iter().map(|&local| usize::from(local != NO_LOCAL_INDEX)));
        locals.retain(|&local| local != NO_LOCAL_INDEX);
        let before: Vec<u64> = before.into_iter().map(|count| count as u64).collect();
        Array::from(before).cast(offset_type(list.len()))?
    } else {
        context.kernels.compressed(&Core::full(list.len(), 1, ONES))?.pattern.offsets
    };
    let core = Core::compressed(minor.local_len(), Pattern { offsets, indices: locals.into() }, ONES);
    Ok(Storage { layout: Layout::ByRow, major: Axis::plain(list.len() as u64), minor, core })
}

/// The matrix with an entry at `(i, column[i])` for each entry of `column`. Nothing leaves the device, unless `width`
/// is too large for local indices, or for so few entries.
pub(in crate::exec) fn one_hot(context: Context<'_>, column: &Storage, width: u64) -> Result<Storage> {
    let kernels = context.kernels;
    let by_row = context.compressed_in_layout(&checked_indices(context, column, width)?, Layout::ByRow)?;
    let nnz = by_row.core.nnz();
    let needs_hyperlist = context.is_oversized(&Axis::plain(width), nnz);
    if needs_hyperlist || width > MAX_LOCAL_INDICES || nnz == 0 {
        let cols = kernels.expand_iso(&by_row.core.values, nnz)?;
        let rows: Vec<u64> = Storage::<Core>::from(by_row).positions()?.map(|(row, ..)| row).collect();
        return Storage::build((column.shape().0, width), Layout::ByRow, &rows[..], cols.host::<u64>()?, ONES, None);
    }
    let indices = kernels.expand_iso(&kernels.cast_values(&by_row.core.values, Type::U32)?, nnz)?;
    let core = Core::compressed(width as usize, Pattern { offsets: by_row.core.pattern.offsets, indices }, ONES);
    Ok(Storage { layout: Layout::ByRow, major: by_row.major, minor: Axis::plain(width), core })
}

/// The values of a column as `u64`, if they are all below `dimension`.
fn checked_indices(context: Context<'_>, column: &Storage, dimension: u64) -> Result<Storage> {
    let indices = context.cast(column, Type::U64)?;
    if indices.core.nnz() > 0 {
        let max: u64 = context.kernels.reduce_core(&indices.core, &DynMonoid::of::<u64, Max>())?.get();
        let as_given = if column.ty().is_signed() { i128::from(max as i64) } else { i128::from(max) };
        check_index(as_given, dimension)?;
    }
    Ok(indices)
}

/// The indices on the host.
pub(in crate::exec) fn list(context: Context<'_>, indices: &Indices, dimension: u64) -> Result<Arc<[u64]>> {
    Ok(match &indices.0 {
        IndexKind::All => (0..dimension).collect(),
        IndexKind::Range(range) => range.clone().collect(),
        IndexKind::List { indices, .. } => indices.clone(),
        IndexKind::Vector(stored) => {
            let values = checked_indices(context, stored.storage()?, dimension)?.core.values;
            context.kernels.expand_iso(&values, stored.nnz())?.host()?.into()
        }
    })
}

/// As [`list`], or an error if an index repeats.
pub(super) fn distinct_list(context: Context<'_>, indices: &Indices, dimension: u64) -> Result<Arc<[u64]>> {
    let list = list(context, indices, dimension)?;
    match find_repeat(&list, dimension)? {
        Some(index) => Err(Error::RepeatedIndex { index }),
        None => Ok(list),
    }
}

/// Each of some indices once, in any order.
pub(in crate::exec) fn without_repeats(context: Context<'_>, indices: &Indices, dimension: u64) -> Result<Indices> {
    if indices.as_range(dimension).is_some() {
        return Ok(indices.clone());
    }
    let list = list(context, indices, dimension)?;
    if find_repeat(&list, dimension)?.is_none() {
        return Ok(indices.clone());
    }
    let mut distinct = list.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    Ok(distinct.into())
}

/// An index that is listed twice. They are all below `dimension`.
fn find_repeat(list: &[u64], dimension: u64) -> Result<Option<u64>> {
    if Axis::needs_hyperlist(dimension, list.len()) {
        let mut sorted = list.to_vec();
        sorted.sort_unstable();
        return Ok(sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]));
    }
    let mut seen = host::zeroed::<bool>(dimension as usize)?;
    Ok(list.iter().copied().find(|&index| std::mem::replace(&mut seen[index as usize], true)))
}
