//! The positions of a compressed core's entries.

use std::ops::Range;

use crate::algebra::Type;
use crate::storage::{Array, Values};
use crate::{Result, host};

/// Offsets are 32 bits wide up to this many entries. The margin lets kernels run a little past the end.
const MOST_NARROW: usize = u32::MAX as usize - (1 << 20);

/// Vector `v` has the ascending `indices[offsets[v]..offsets[v + 1]]`. Offsets are `u32` or `u64`.
#[derive(Clone)]
pub(crate) struct Pattern {
    pub(crate) offsets: Array,
    pub(crate) indices: Array,
}

/// The type that holds positions up to `count`.
pub(crate) fn offset_type(count: usize) -> Type {
    if count <= MOST_NARROW { Type::U32 } else { Type::U64 }
}

impl Pattern {
    /// The pattern with a vector for each key below `groups`, whose indices are the companions of the items with that
    /// key, in their order; and the items' values in the same order.
    pub(super) fn group(
        keys: &[u32],
        groups: usize,
        companions: &(dyn Fn(Range<usize>, &mut Vec<u32>) + Sync),
        values: &Values,
    ) -> Result<(Self, Values)> {
        let (offset, ty) = (offset_type(keys.len()), values.ty());
        let (size, bytes) =
            values.each().map_or(Ok((0, &[][..])), |array| array.bytes().map(|bytes| (ty.size(), bytes)))?;
        let grouped = host::group(
            keys,
            groups,
            offset == Type::U64,
            host::Payload { list_indices: companions, values: bytes, value_size: size },
        )?;
        let pattern = Self { offsets: Array::new(offset, grouped.offsets), indices: grouped.indices.into() };
        Ok((pattern, grouped.values.map_or_else(|| values.clone(), |items| Values::Each(Array::new(ty, items)))))
    }

    /// The pattern whose offsets are `offset(0)` to `offset(vectors)`.
    pub(crate) fn tabulate(vectors: usize, offset: impl Fn(usize) -> usize + Sync, indices: Array) -> Result<Self> {
        let offsets = match offset_type(indices.len()) {
            Type::U32 => host::tabulate(vectors + 1, |vector| offset(vector) as u32)?.into(),
            _ => host::tabulate(vectors + 1, |vector| offset(vector) as u64)?.into(),
        };
        Ok(Self { offsets, indices })
    }

    pub(crate) fn vectors(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(crate) fn nnz(&self) -> usize {
        self.indices.len()
    }

    /// The pattern whose vectors from `cuts[k]` to `cuts[k + 1]` have the entries from `bounds[k]` on, and the lengths
    /// that `lengths(k, ..)` writes.
    pub(crate) fn of_lengths(
        cuts: &[usize],
        bounds: &[usize],
        lengths: &(dyn Fn(usize, &mut [u32]) + Sync),
        indices: Array,
    ) -> Result<Self> {
        if cuts.len() == 1 {
            return Self::tabulate(0, |_| 0, indices);
        }
        // The last piece also writes the last offset, as a vector of no length.
        let (ty, mut ends) = (offset_type(indices.len()), cuts.to_vec());
        ends[cuts.len() - 1] += 1;
        let offsets = Array::assemble(ty, &ends, &|piece, offsets| {
            let mut own = vec![0; ends[piece + 1] - ends[piece]];
            lengths(piece, &mut own[..cuts[piece + 1] - cuts[piece]]);
            let starts =
                own.iter().scan(bounds[piece], |next, &length| Some(std::mem::replace(next, *next + length as usize)));
            match ty {
                Type::U32 => {
                    host::typed_mut(offsets).iter_mut().zip(starts).for_each(|(place, start)| *place = start as u32)
                }
                _ => host::typed_mut(offsets).iter_mut().zip(starts).for_each(|(place, start)| *place = start as u64),
            }
        })?;
        Ok(Self { offsets, indices })
    }

    /// Whether the two are clones.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.offsets.is(&other.offsets) && self.indices.is(&other.indices)
    }

    pub(crate) fn host(&self) -> Result<PatternView<'_>> {
        PatternView::new(&self.offsets, self.indices.host()?)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Offsets<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

/// A [`Pattern`] on the host.
#[derive(Clone, Copy)]
pub(crate) struct PatternView<'a> {
    pub(crate) offsets: Offsets<'a>,
    pub(crate) indices: &'a [u32],
}

impl<'a> PatternView<'a> {
    pub(crate) fn new(offsets: &'a Array, indices: &'a [u32]) -> Result<Self> {
        let offsets = match offsets.ty() {
            Type::U32 => Offsets::Narrow(offsets.host()?),
            _ => Offsets::Wide(offsets.host()?),
        };
        Ok(Self { offsets, indices })
    }

    /// Vector numbers from 0 to the last's successor, between which lie about `size` entries and vectors.
    pub(crate) fn cuts(&self, size: usize) -> Vec<usize> {
        host::balanced_cuts(self.vectors(), size, |vector| self.offset(vector) + vector)
    }

    pub(crate) fn vectors(&self) -> usize {
        match self.offsets {
            Offsets::Narrow(offsets) => offsets.len() - 1,
            Offsets::Wide(offsets) => offsets.len() - 1,
        }
    }

    #[inline(always)]
    pub(crate) fn offset(&self, vector: usize) -> usize {
        match self.offsets {
            Offsets::Narrow(offsets) => offsets[vector] as usize,
            Offsets::Wide(offsets) => offsets[vector] as usize,
        }
    }

    #[inline(always)]
    pub(crate) fn range(&self, vector: usize) -> Range<usize> {
        self.offset(vector)..self.offset(vector + 1)
    }

    #[inline(always)]
    pub(crate) fn vector(&self, vector: usize) -> &'a [u32] {
        &self.indices[self.range(vector)]
    }

    /// Makes `lengths` those of some vectors.
    pub(crate) fn list_lengths(&self, vectors: Range<usize>, lengths: &mut Vec<u32>) {
        let (ends, starts) = (vectors.start + 1..vectors.end + 1, vectors);
        lengths.clear();
        match self.offsets {
            Offsets::Narrow(offsets) => {
                lengths.extend(offsets[starts].iter().zip(&offsets[ends]).map(|(start, end)| end - start))
            }
            Offsets::Wide(offsets) => {
                lengths.extend(offsets[starts].iter().zip(&offsets[ends]).map(|(start, end)| (end - start) as u32))
            }
        }
    }

    /// The vector that holds the entry at `position`.
    pub(crate) fn vector_at(&self, position: usize) -> usize {
        let after = match self.offsets {
            Offsets::Narrow(offsets) => offsets.partition_point(|&offset| offset as usize <= position),
            Offsets::Wide(offsets) => offsets.partition_point(|&offset| offset as usize <= position),
        };
        after - 1
    }

    /// The position of the entry that a vector has at `index`.
    pub(crate) fn find(&self, vector: usize, index: u32) -> Option<usize> {
        Some(self.offset(vector) + self.vector(vector).binary_search(&index).ok()?)
    }

    /// The vector and index of evenly spaced entries: one in 256, so that looking at them costs little, up to `most`.
    pub(crate) fn sample(self, most: usize) -> impl ExactSizeIterator<Item = (u32, u32)> + 'a {
        let (entries, count) = (self.indices.len(), most.min(self.indices.len() / 256));
        let positions = (0..count).map(move |k| (2 * k + 1) * entries / (2 * count));
        positions.map(move |position| (self.vector_at(position) as u32, self.indices[position]))
    }

    /// Makes `vectors` the vector of each entry in `positions`.
    pub(crate) fn list_vectors(&self, positions: Range<usize>, vectors: &mut Vec<u32>) {
        vectors.resize(positions.len(), 0);
        if positions.is_empty() {
            return;
        }
        let (first, last) = (self.vector_at(positions.start), self.vector_at(positions.end - 1));
        match self.offsets {
            Offsets::Narrow(offsets) => {
                number(first, offsets[first + 1..=last].iter().map(|&end| end as usize - positions.start), vectors)
            }
            Offsets::Wide(offsets) => {
                number(first, offsets[first + 1..=last].iter().map(|&end| end as usize - positions.start), vectors)
            }
        }
    }
}

/// Gives the places before the first of `ends` the number `first`, those before the second the next, and so on.
///
/// Each run writes a whole block, and the next overwrites the excess, so short runs cost no mispredicted branch.
fn number(first: usize, ends: impl Iterator<Item = usize>, places: &mut Vec<u32>) {
    const BLOCK: usize = 16;
    let (len, mut start) = (places.len(), 0);
    places.resize(len + BLOCK, 0);
    let (all, mut number) = (places.as_mut_slice(), first as u32);
    for end in ends {
        all[start..start + BLOCK].fill(number);
        if end > start + BLOCK {
            all[start + BLOCK..end].fill(number);
        }
        (start, number) = (end, number + 1);
    }
    all[start..].fill(number);
    places.truncate(len);
}
