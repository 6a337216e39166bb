//! Sorts the entries of each vector by index, in place.

use std::ops::Range;

use bytemuck::Pod;

use super::canonical::ascends_below;
use crate::Result;
use crate::host::{self, GRAIN, Scratch, typed_mut, with_same_size_type};
use crate::storage::{Compressed, PatternView};

/// A position that has more than one entry, in local indices.
pub(super) struct Duplicate {
    pub(super) vector: usize,
    pub(super) index: u32,
}

/// Sorts each vector, keeping duplicates in their order. It returns the first duplicate, if there is one.
pub(super) fn sort_vectors(core: &mut Compressed) -> Result<Option<Duplicate>> {
    // Taking the arrays to change them would copy those that are lent.
    if ascends_below(core.pattern.host()?, core.width) {
        return Ok(None);
    }
    let nnz = core.nnz();
    let value_size = core.values.bytes_per_place();
    let offsets = PatternView::of_offsets(&core.pattern.offsets)?;
    let cuts = offsets.cuts(GRAIN);
    let entry_bounds: Vec<usize> = cuts.iter().map(|&vector| offsets.offset(vector)).collect();
    let byte_bounds: Vec<usize> = entry_bounds.iter().map(|entry| entry * value_size).collect();
    let values = host::split_by(core.values.array_bytes_mut()?, &byte_bounds);
    let indices = host::split_by(&mut typed_mut::<u32>(core.pattern.indices.bytes_mut()?)[..nnz], &entry_bounds);

    let pieces = cuts.windows(2).zip(indices).zip(values).map(|((cut, indices), values)| Piece {
        offsets,
        vectors: cut[0]..cut[1],
        first_entry: offsets.offset(cut[0]),
        indices,
        values,
        value_size,
    });
    let duplicates = host::map_each_with(pieces, Workspace::default, |workspace, piece| piece.sort(workspace));
    Ok(duplicates.into_iter().flatten().next())
}

/// Some consecutive vectors, with their part of each array.
struct Piece<'a> {
    offsets: PatternView<'a>,
    vectors: Range<usize>,
    /// The place in the whole core at which `indices` and `values` begin.
    first_entry: usize,
    indices: &'a mut [u32],
    values: &'a mut [u8],
    /// Zero if the values are iso.
    value_size: usize,
}

#[derive(Default)]
struct Workspace {
    keys: Vec<u64>,
    values: Scratch,
}

impl Piece<'_> {
    /// The places of a vector's entries within this piece.
    #[inline]
    fn entries_of(&self, vector: usize) -> Range<usize> {
        self.offsets.offset(vector) - self.first_entry..self.offsets.offset(vector + 1) - self.first_entry
    }

    /// True if the indices of every vector strictly ascend, which is so if each descent is at the start of a vector.
    /// Counting descents over the whole piece is vectorised, and so beats a test of each short vector.
    fn is_in_order(&self) -> bool {
        let descents = self.indices.windows(2).filter(|pair| pair[0] >= pair[1]).count();
        let mut descents_at_starts = 0;
        for vector in self.vectors.clone() {
            let Range { start, end } = self.entries_of(vector);
            if 0 < start && start < end {
                descents_at_starts += usize::from(self.indices[start - 1] >= self.indices[start]);
            }
        }
        descents == descents_at_starts
    }

    fn sort(self, workspace: &mut Workspace) -> Option<Duplicate> {
        if self.is_in_order() {
            return None;
        }
        let mut first_duplicate = None;
        for vector in self.vectors.clone() {
            let entries = self.entries_of(vector);
            let indices = &mut self.indices[entries.clone()];
            if !indices.is_sorted() {
                match self.value_size {
                    0 => indices.sort_unstable(),
                    size => with_same_size_type!(size, V => {
                        sort_with_values::<V>(indices, &mut typed_mut(self.values)[entries], workspace)
                    }),
                }
            }
            if first_duplicate.is_none()
                && let Some(pair) = indices.windows(2).find(|pair| pair[0] == pair[1])
            {
                first_duplicate = Some(Duplicate { vector, index: pair[0] });
            }
        }
        first_duplicate
    }
}

/// Sorts one vector by index, keeping duplicates in their order.
fn sort_with_values<V: Pod>(indices: &mut [u32], values: &mut [V], workspace: &mut Workspace) {
    // A key has an entry's index above its old place, so no two are equal and the sort is stable.
    let keys = &mut workspace.keys;
    keys.clear();
    keys.extend(indices.iter().zip(0..).map(|(&index, place)| u64::from(index) << 32 | place));
    keys.sort_unstable();
    let old_values = typed_mut::<V>(workspace.values.take(size_of_val(values)));
    old_values.copy_from_slice(values);
    for ((index, value), &key) in indices.iter_mut().zip(values).zip(keys.iter()) {
        *index = (key >> 32) as u32;
        *value = old_values[key as u32 as usize];
    }
}
