//! Builds storage from coordinates or compressed arrays. Everything is checked here, so kernels check nothing.

mod sort;

use std::borrow::Cow;
use std::ops::Range;

use self::sort::Unsorted;
use crate::algebra::{Element, Function, Scalar, Type};
use crate::error::ensure;
use crate::host::{self, GRAIN};
use crate::storage::{
    Array, Axis, Core, Layout, MAX_DIMENSION, MAX_LOCAL_INDICES, Pattern, Storage, Values, offset_type,
};
use crate::{Error, Result};

/// A row or a column as a list of coordinates has it.
pub(crate) trait Index: Element + bytemuck::Pod + Into<u64> + Ord {}

impl Index for u32 {}
impl Index for u64 {}

/// Entries in any order, as parallel arrays. A single value stands for that value in every entry.
pub(crate) struct Coordinates<T> {
    pub(crate) rows: Vec<u64>,
    pub(crate) cols: Vec<u64>,
    pub(crate) values: Vec<T>,
}

impl<T: Element> Coordinates<T> {
    /// As [`Storage::build`].
    pub(crate) fn build(self, shape: (u64, u64), layout: Layout, duplicates: Option<Function>) -> Result<Storage> {
        Storage::build(shape, layout, [self.rows, self.cols], Values::of(self.values.into())?, duplicates)
    }
}

impl<T> FromIterator<(u64, u64, T)> for Coordinates<T> {
    fn from_iter<Triples: IntoIterator<Item = (u64, u64, T)>>(triples: Triples) -> Self {
        let triples = triples.into_iter();
        let known = triples.size_hint().0;
        let mut lists = (
            host::reserved(known).unwrap_or_default(),
            host::reserved(known).unwrap_or_default(),
            host::reserved(known).unwrap_or_default(),
        );
        lists.extend(triples);
        Self { rows: lists.0, cols: lists.1, values: lists.2 }
    }
}

pub(crate) fn ensure_shape((rows, cols): (u64, u64)) -> Result<()> {
    ensure!(rows.max(cols) <= MAX_DIMENSION, TooLarge, "a matrix cannot be {rows}x{cols}: a dimension is at most 2^60");
    Ok(())
}

/// Offsets, if there are any, must rise from zero to the number of entries.
pub(crate) fn ensure_offsets(offsets: &[u64], entries: u64, layout: Layout) -> Result<()> {
    let (first, last) = offsets.first().zip(offsets.last()).unwrap_or((&0, &entries));
    ensure!(
        (*first, *last) == (0, entries),
        Malformed,
        "the offsets run from {first} to {last}, and must run from 0 to {entries}"
    );
    let (fall, vector) = (offsets.windows(2).position(|pair| pair[0] > pair[1]), layout.order("row", "column").0);
    let fault = |k: usize| format!("the offsets fall from {} to {} at {vector} {k}", offsets[k], offsets[k + 1]);
    fall.map_or(Ok(()), |k| Err(Error::Malformed(fault(k))))
}

/// The first position in `0..len` that `find` gives for a piece of that range.
fn first_where(len: usize, find: impl Fn(Range<usize>) -> Option<usize> + Sync) -> Option<usize> {
    host::map_each(host::chunk_ranges(len, GRAIN), find).into_iter().flatten().next()
}

impl Storage {
    pub(crate) fn empty(shape: (u64, u64), layout: Layout, ty: Type) -> Result<Self> {
        Self::build(shape, layout, [&[0_u64][..0]; 2], Values::Iso(Scalar::zero(ty)), None)
    }

    /// Entries at one position are folded by `duplicates` in the order given; with `None` they are an error.
    pub(crate) fn build<'a, I: Index>(
        shape @ (rows, cols): (u64, u64),
        layout: Layout,
        lists: [impl Into<Cow<'a, [I]>>; 2],
        values: Values,
        duplicates: Option<Function>,
    ) -> Result<Self> {
        ensure_shape(shape)?;
        let lists = lists.map(Into::<Cow<[I]>>::into);
        let [row_list, col_list] = [&lists[0][..], &lists[1][..]];
        let ((majors, minors), len) = (layout.order(row_list, col_list), row_list.len());
        let facts = host::map_each(host::chunk_ranges(len, GRAIN), |piece| {
            // Dimensions are below 2^63, so the sign of a difference says whether any index is past one.
            let are_below = |list: &[I], len: u64| {
                list[piece.clone()]
                    .iter()
                    .fold(0, |signs, &index| signs | index.into() | !index.into().wrapping_sub(len))
                    >> 63
                    == 0
            };
            (
                are_below(row_list, rows) && are_below(col_list, cols),
                majors[piece.start..len.min(piece.end + 1)].is_sorted(),
            )
        });
        if let Some(piece) = facts.iter().position(|facts| !facts.0) {
            let mut positions = row_list.iter().zip(col_list).skip(piece * GRAIN).map(|(&i, &j)| (i.into(), j.into()));
            let (row, col) = positions.find(|&(row, col)| row >= rows || col >= cols).expect("the piece has one");
            return Err(Error::OutOfRange { row, col, rows, cols });
        }

        let (major, minor) = axes(layout.order(rows, cols), majors, minors)?;
        let (pattern, values) = if facts.iter().all(|facts| facts.1) {
            let (offsets, [row_list, col_list]) = (offsets_of_sorted(majors, &major)?, lists);
            let minors = { layout.order(row_list, col_list) }.1;
            let indices = match minors {
                Cow::Owned(mut own) if I::TYPE == Type::U32 && minor.hyperlist.is_none() => {
                    own.shrink_to_fit();
                    own.into()
                }
                list => slots(&list, &minor)?.into(),
            };
            (Pattern { offsets, indices }, values)
        } else {
            let listed;
            let keys = match bytemuck::try_cast_slice(majors) {
                Ok(own) if I::TYPE == Type::U32 && major.hyperlist.is_none() => own,
                _ => {
                    listed = slots(majors, &major)?;
                    &listed
                }
            };
            let labelled = minor.hyperlist.as_ref().map(|_| slots(minors, &minor)).transpose()?;
            let companions = |range: Range<usize>, out: &mut Vec<u32>| match &labelled {
                Some(slots) => slots[range].clone_into(out),
                None => drop(out.splice(.., minors[range].iter().map(|&index| index.into() as u32))),
            };
            Pattern::group(keys, major.local_len(), &companions, &{ values })?
        };
        Unsorted { layout, major, minor, pattern, values }.finish(duplicates)
    }

    /// Vectors may be unsorted; `duplicates` is as in [`Self::build`]. Errors count entries from `first_entry`.
    pub(crate) fn from_compressed<Index: Copy + Sync + TryInto<u64>>(
        (rows, cols): (u64, u64),
        layout: Layout,
        (offsets, indices, values): (Vec<u64>, &[Index], Array),
        first_entry: u64,
        duplicates: Option<Function>,
    ) -> Result<Self> {
        ensure_shape((rows, cols))?;
        let ((major, minor), (vector, other), entries) =
            (layout.order(rows, cols), layout.order("row", "column"), indices.len());
        ensure!(
            offsets.len() as u64 == major + 1,
            Malformed,
            "{major} {vector}s need {} offsets, and there are {}",
            major + 1,
            offsets.len()
        );
        ensure!(values.len() == entries, Dimension, "there are {entries} indices and {} values", values.len());
        ensure_offsets(&offsets, entries as u64, layout)?;
        let index = |entry: usize| indices[entry].try_into().unwrap_or(u64::MAX);
        if let Some(entry) = first_where(entries, |mut piece| piece.find(|&entry| index(entry) >= minor)) {
            let k = offsets.partition_point(|&offset| offset <= entry as u64) - 1;
            let shown = indices[entry].try_into().map_or("a negative number".into(), |index: u64| index.to_string());
            let entry = first_entry + entry as u64;
            return Err(Error::Malformed(format!(
                "index {entry}, in {vector} {k}, is {shown}, and there are {minor} {other}s"
            )));
        }
        let values = Values::of(values)?;
        if Axis::needs_hyperlist(major, entries) || Axis::needs_hyperlist(minor, entries) {
            let majors = offsets.windows(2).zip(0..).flat_map(|(pair, k)| (pair[0]..pair[1]).map(move |_| k)).collect();
            let (row_list, col_list): (Vec<u64>, _) = layout.order(majors, host::tabulate(entries, index)?);
            return Self::build((rows, cols), layout, [row_list, col_list], values, duplicates);
        }
        let offsets = Array::from(offsets).cast(offset_type(entries))?;
        let pattern = Pattern { offsets, indices: host::tabulate(entries, |entry| index(entry) as u32)?.into() };
        Unsorted { layout, major: Axis::plain(major), minor: Axis::plain(minor), pattern, values }.finish(duplicates)
    }

    pub(crate) fn from_dense((rows, cols): (u64, u64), layout: Layout, values: Array) -> Result<Self> {
        let places = u128::from(rows) * u128::from(cols);
        ensure!(
            places == values.len() as u128,
            Dimension,
            "a full {rows}x{cols} matrix has {places} values, and there are {}",
            values.len()
        );
        Self::full((rows, cols), layout, Values::of(values)?)
    }

    /// `values` is iso, or has one for each position.
    pub(crate) fn full((rows, cols): (u64, u64), layout: Layout, values: Values) -> Result<Self> {
        if rows.min(cols) == 0 {
            return Self::empty((rows, cols), layout, values.ty());
        }
        ensure!(
            rows.max(cols) <= MAX_LOCAL_INDICES,
            TooLarge,
            "a full matrix cannot be {rows}x{cols}: a dimension is at most {MAX_LOCAL_INDICES}"
        );
        let (major, minor) = layout.order(rows, cols);
        let core = Core::full(major as usize, minor as usize, values);
        Ok(Self { layout, major: Axis::plain(major), minor: Axis::plain(minor), core })
    }
}

fn slots<I: Index>(indices: &[I], axis: &Axis) -> Result<Vec<u32>> {
    let Some(labels) = &axis.hyperlist else { return host::tabulate(indices.len(), |k| indices[k].into() as u32) };
    // The top bits of an index lead to a few labels, which spares most of a search through them all.
    let (first, last) = labels.first().zip(labels.last()).map_or((0, 0), |(&first, &last)| (first, last));
    let shift = ((last - first) / (labels.len() as u64 + 1) + 1).ilog2();
    let (group, mut sizes) =
        (|index: u64| ((index - first) >> shift) as usize, vec![0; ((last - first) >> shift) as usize + 1]);
    labels.iter().for_each(|&label| sizes[group(label)] += 1);
    let starts = host::prefix_sums(sizes);
    host::tabulate(indices.len(), |k| {
        let (index, own) = (indices[k].into(), group(indices[k].into()));
        (starts[own] + labels[starts[own]..starts[own + 1]].partition_point(|&label| label < index)) as u32
    })
}

/// The indices of a list, less most of those that repeat one nearby.
fn thinned<I: Index>(list: &[I]) -> Vec<u64> {
    const RECENT: usize = 1 << 16;
    let pieces = host::map_each_with(
        list.chunks(GRAIN),
        || vec![u64::MAX; RECENT.min(list.len())],
        |recent, piece| {
            let is_new = |&index: &u64| {
                let place = ((index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize * recent.len()) >> 32;
                std::mem::replace(&mut recent[place], index) != index
            };
            piece.iter().map(|&index| index.into()).filter(is_new).collect::<Vec<u64>>()
        },
    );
    pieces.concat()
}

/// The two axes of a square hypersparse matrix share their labels, so that its products need no renumbering.
fn axes<I: Index>((major, minor): (u64, u64), majors: &[I], minors: &[I]) -> Result<(Axis, Axis)> {
    let fit = |len, lists: &[&[I]]| match Axis::needs_hyperlist(len, majors.len()) {
        true => Axis::with_hyperlist(len, lists.iter().flat_map(|list| thinned(list)).collect()),
        false => Ok(Axis::plain(len)),
    };
    if major == minor {
        return fit(major, &[majors, minors]).map(|axis| (axis.clone(), axis));
    }
    Ok((fit(major, &[majors])?, fit(minor, &[minors])?))
}

/// The offsets of entries whose indices on the `major` axis ascend.
fn offsets_of_sorted<I: Index>(majors: &[I], major: &Axis) -> Result<Array> {
    let offsets = host::in_pieces(major.local_len() + 1, &|first, offsets: &mut [u64]| {
        let index = |slot: usize| if slot < major.local_len() { major.global_index(slot) } else { major.len };
        let before = |slot| majors.partition_point(|&own| own.into() < index(slot));
        let (start, end) = (before(first), before(first + offsets.len() - 1));
        // Each entry writes where its vector ends, and the last to do so is right. That needs no branch.
        let mut slot = first;
        for (&own, end) in majors[start..end].iter().zip(start as u64 + 1..) {
            slot = major.hyperlist.as_ref().map_or(own.into() as usize, |labels| {
                slot + labels[slot..].iter().take_while(|&&label| label < own.into()).count()
            });
            offsets[slot + 1 - first] = end;
        }
        offsets.iter_mut().fold(start as u64, |reached, offset| {
            *offset = reached.max(*offset);
            *offset
        });
    });
    Array::from(offsets?).cast(offset_type(majors.len()))
}
