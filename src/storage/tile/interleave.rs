//! The usual join: compressed tiles side by side, whose vectors are taken whole and are mostly short.
//!
//! The new core is written strictly in order. So a short vector can be copied as a block of fixed length, with no
//! branch on its own: what that writes too much is overwritten by the next.

use std::ops::Range;

use bytemuck::Pod;

use super::patch::Patch;
use crate::host::{typed, typed_mut, with_same_size_type};
use crate::storage::PatternView;

/// The entries in a block.
const BLOCK: usize = 8;

/// Copies what the patches give to some vectors of the new core. Each patch must be [whole](Patch::whole_pattern).
/// `value_size` is zero if the values are iso.
pub(super) fn interleave(
    vectors: Range<usize>,
    patches: &[Patch<'_>],
    indices: &mut [u8],
    values: &mut [u8],
    value_size: usize,
) {
    let indices = typed_mut(indices);
    // If the values are iso, any type serves for the empty slices.
    with_same_size_type!(value_size.max(1), Value => copy_vectors::<Value>(vectors, patches, indices, typed_mut(values)));
}

/// A patch that has some of the vectors in hand.
struct Part<'a, Value> {
    pattern: PatternView<'a>,
    /// It is empty if they are iso.
    values: &'a [Value],
    /// The number in the new core of its first vector. It wraps around if it is negative, and so does `index_shift`.
    first_vector: usize,
    index_shift: u32,
}

fn copy_vectors<Value: Pod>(vectors: Range<usize>, patches: &[Patch<'_>], indices: &mut [u32], values: &mut [Value]) {
    let mut parts = Vec::new();
    for patch in patches.iter().filter(|patch| patch.overlaps(&vectors).next().is_some()) {
        parts.push(Part {
            pattern: patch.whole_pattern().expect("the caller has checked"),
            values: typed(patch.values),
            first_vector: patch.shift.vectors as usize,
            index_shift: patch.shift.indices as u32,
        });
    }
    let mut next = 0;
    for vector in vectors {
        for part in &parts {
            let source = vector.wrapping_sub(part.first_vector);
            if source < part.pattern.vectors() {
                let places = part.pattern.range(source);
                let len = places.len();
                let fits_block =
                    len <= BLOCK && places.start + BLOCK <= part.pattern.indices.len() && next + BLOCK <= indices.len();
                if fits_block {
                    part.copy(places.start, BLOCK, next, indices, values);
                } else {
                    part.copy(places.start, len, next, indices, values);
                }
                next += len;
            }
        }
    }
}

impl<Value: Pod> Part<'_, Value> {
    /// Copies `len` entries, from its place `first` to the new core's place `next`.
    #[inline(always)]
    fn copy(&self, first: usize, len: usize, next: usize, indices: &mut [u32], values: &mut [Value]) {
        for (out, index) in indices[next..][..len].iter_mut().zip(&self.pattern.indices[first..][..len]) {
            *out = index.wrapping_add(self.index_shift);
        }
        if !values.is_empty() {
            values[next..][..len].copy_from_slice(&self.values[first..][..len]);
        }
    }
}
