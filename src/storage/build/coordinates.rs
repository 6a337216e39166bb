//! Builds a matrix from a list of rows, a list of columns and a list of values, as `GrB_Matrix_build` does.

use std::borrow::Cow;
use std::ops::Range;

use super::hyperlists::choose_axes;
use super::{Index, ensure_shape, finish};
use crate::algebra::{Element, Function, Type};
use crate::host::{self, GRAIN};
use crate::storage::{Array, Axis, Compressed, Layout, Pattern, Storage, Values, offset_type};
use crate::{Error, Result};

/// Entries in any order, as parallel arrays. A single value stands for that value in every entry.
pub(crate) struct Coordinates<T> {
    pub(crate) rows: Vec<u64>,
    pub(crate) cols: Vec<u64>,
    pub(crate) values: Vec<T>,
}

impl<T: Element> Coordinates<T> {
    /// As [`Storage::build`].
    pub(crate) fn build(self, shape: (u64, u64), layout: Layout, duplicates: Option<Function>) -> Result<Storage> {
        Storage::build(shape, layout, self.rows, self.cols, Values::of(self.values.into())?, duplicates)
    }
}

impl<T> FromIterator<(u64, u64, T)> for Coordinates<T> {
    fn from_iter<Triples: IntoIterator<Item = (u64, u64, T)>>(triples: Triples) -> Self {
        let triples = triples.into_iter();
        let (min_len, _) = triples.size_hint();
        let mut lists = (
            host::reserved(min_len).unwrap_or_default(),
            host::reserved(min_len).unwrap_or_default(),
            host::reserved(min_len).unwrap_or_default(),
        );
        lists.extend(triples);
        let (rows, cols, values) = lists;
        Self { rows, cols, values }
    }
}

impl Storage {
    /// The conformed matrix whose entry `k` is at `(rows[k], cols[k])`. Entries at one position are combined by
    /// `duplicates` in the order given; with `None` they are an error.
    ///
    /// A list that is given by value may become the matrix's array of indices, with no copy.
    pub(crate) fn build<'a, I: Index>(
        shape: (u64, u64),
        layout: Layout,
        rows: impl Into<Cow<'a, [I]>>,
        cols: impl Into<Cow<'a, [I]>>,
        values: Values,
        duplicates: Option<Function>,
    ) -> Result<Self> {
        ensure_shape(shape)?;
        let rows = rows.into();
        let cols = cols.into();
        let order = check_positions(shape, layout, &rows, &cols)?;
        let (major_len, minor_len) = layout.order(shape.0, shape.1);
        let (majors, minors) = layout.order(rows, cols);
        let (major, minor) = choose_axes(major_len, minor_len, &majors, &minors)?;
        let (pattern, values) = match order {
            Order::ByVector => {
                let offsets = offsets_of_sorted(&majors, &major)?;
                drop(majors);
                (Pattern { offsets, indices: into_local_indices(minors, &minor)? }, values)
            }
            Order::Any => group_by_vector(&majors, &minors, &major, &minor, values)?,
        };
        let core = Compressed { width: minor.local_len(), pattern, values };
        finish(Storage { layout, major, minor, core }, duplicates)
    }
}

/// The order in which the entries came.
enum Order {
    /// Their indices on the major axis ascend.
    ByVector,
    Any,
}

/// Fails for the first position that is outside the matrix. The same pass finds the order of the entries.
fn check_positions<I: Index>(shape: (u64, u64), layout: Layout, rows: &[I], cols: &[I]) -> Result<Order> {
    struct Piece {
        entries: Range<usize>,
        is_inside: bool,
        is_sorted: bool,
    }
    let majors = layout.major(rows, cols);
    let pieces = host::map_each(host::chunk_ranges(rows.len(), GRAIN), |entries| Piece {
        is_inside: are_below(&rows[entries.clone()], shape.0) && are_below(&cols[entries.clone()], shape.1),
        // The first entry of the next piece is included, so that no descent goes unseen.
        is_sorted: majors[entries.start..majors.len().min(entries.end + 1)].is_sorted(),
        entries,
    });
    for piece in pieces.iter().filter(|piece| !piece.is_inside) {
        for entry in piece.entries.clone() {
            let row = rows[entry].into();
            let col = cols[entry].into();
            if row >= shape.0 || col >= shape.1 {
                return Err(Error::OutOfRange { row, col, rows: shape.0, cols: shape.1 });
            }
        }
    }
    Ok(if pieces.iter().all(|piece| piece.is_sorted) { Order::ByVector } else { Order::Any })
}

/// True if every index is below `dimension`. The loop has no branch, so it is vectorised.
fn are_below<I: Index>(indices: &[I], dimension: u64) -> bool {
    // A dimension is below 2^63. So an index is below it just if the index has no top bit and their difference has one.
    let mut faults = 0;
    for &index in indices {
        let index: u64 = index.into();
        faults |= index | !index.wrapping_sub(dimension);
    }
    faults >> 63 == 0
}

/// The offsets of entries whose global indices on the `major` axis ascend.
fn offsets_of_sorted<I: Index>(majors: &[I], major: &Axis) -> Result<Array> {
    let entries_before = |vector: usize| {
        let limit = major.global_index_or_end(vector);
        majors.partition_point(|&global| global.into() < limit)
    };
    let offsets = host::in_pieces(major.local_len() + 1, &|first_vector, offsets: &mut [u64]| {
        let start = entries_before(first_vector);
        let end = entries_before(first_vector + offsets.len() - 1);
        // Each entry writes that its vector ends after it, and the last to do so is right. That needs no branch.
        let mut vector = first_vector;
        for (&global, next_entry) in majors[start..end].iter().zip(start as u64 + 1..) {
            let global: u64 = global.into();
            vector = match &major.hyperlist {
                Some(hyperlist) => vector + hyperlist[vector..].iter().take_while(|&&listed| listed < global).count(),
                None => global as usize,
            };
            offsets[vector + 1 - first_vector] = next_entry;
        }
        // An empty vector was not written, and ends where the one before it does.
        let mut reached = start as u64;
        for offset in offsets {
            reached = reached.max(*offset);
            *offset = reached;
        }
    })?;
    Array::from(offsets).cast(offset_type(majors.len()))
}

/// The array of local indices for a list of global ones. It is the list itself, where that can be.
fn into_local_indices<I: Index>(globals: Cow<'_, [I]>, axis: &Axis) -> Result<Array> {
    match globals {
        Cow::Owned(mut list) if are_local_already::<I>(axis) => {
            list.shrink_to_fit();
            Ok(list.into())
        }
        list => Ok(axis.local_indices(&list)?.into()),
    }
}

/// True if a list of global indices of type `I` has the same bytes as the list of their local indices.
fn are_local_already<I: Index>(axis: &Axis) -> bool {
    I::TYPE == Type::U32 && axis.hyperlist.is_none()
}

/// Puts entries that came in any order into their vectors. It takes the values, to free them as soon as it can.
fn group_by_vector<I: Index>(
    majors: &[I],
    minors: &[I],
    major: &Axis,
    minor: &Axis,
    values: Values,
) -> Result<(Pattern, Values)> {
    let vector_of: Cow<'_, [u32]> = if are_local_already::<I>(major) {
        bytemuck::cast_slice(majors).into()
    } else {
        major.local_indices(majors)?.into()
    };
    let local_minors = match minor.hyperlist {
        Some(_) => Some(minor.local_indices(minors)?),
        None => None,
    };
    let list_indices = |entries: Range<usize>, out: &mut Vec<u32>| {
        out.clear();
        match &local_minors {
            Some(locals) => out.extend_from_slice(&locals[entries]),
            None => out.extend(minors[entries].iter().map(|&global| global.into() as u32)),
        }
    };
    Pattern::group(&vector_of, major.local_len(), &list_indices, &values)
}
