//! The positions of a compressed core's entries, as in CSR and CSC, and the ways to make them.

use std::ops::Range;

use crate::algebra::Type;
use crate::storage::{Array, PatternView, Values};
use crate::{Result, host};

/// Offsets are 32 bits wide up to this many entries. The margin lets kernels run a little past the end.
const MAX_NARROW_NNZ: usize = u32::MAX as usize - (1 << 20);

/// Vector `v` has entries at `indices[offsets[v]..offsets[v + 1]]`, which ascend.
#[derive(Clone)]
pub(crate) struct Pattern {
    /// `u32` or `u64`. SuiteSparse calls this array `Ap`.
    pub(crate) offsets: Array,
    /// `u32`. SuiteSparse calls this array `Ai`.
    pub(crate) indices: Array,
}

/// The type of the offsets for `nnz` entries.
pub(crate) fn offset_type(nnz: usize) -> Type {
    if nnz <= MAX_NARROW_NNZ { Type::U32 } else { Type::U64 }
}

impl Pattern {
    /// The pattern whose offsets are `offset(0)` to `offset(vectors)`.
    pub(crate) fn tabulate(vectors: usize, offset: impl Fn(usize) -> usize + Sync, indices: Array) -> Result<Self> {
        let offsets = match offset_type(indices.len()) {
            Type::U32 => host::tabulate(vectors + 1, |vector| offset(vector) as u32)?.into(),
            _ => host::tabulate(vectors + 1, |vector| offset(vector) as u64)?.into(),
        };
        Ok(Self { offsets, indices })
    }

    /// The pattern of entries that were made in pieces. Piece `k` has the vectors `cuts[k]..cuts[k + 1]`, its entries
    /// begin at `bounds[k]`, and `write_lengths(k, out)` writes the length of each of its vectors.
    pub(crate) fn of_lengths(
        cuts: &[usize],
        bounds: &[usize],
        write_lengths: &(dyn Fn(usize, &mut [u32]) + Sync),
        indices: Array,
    ) -> Result<Self> {
        let pieces = cuts.len() - 1;
        if pieces == 0 {
            return Self::tabulate(0, |_| 0, indices);
        }
        // The last piece also writes the final offset, as the start of one more vector, which is empty.
        let mut offset_bounds = cuts.to_vec();
        offset_bounds[pieces] += 1;
        let ty = offset_type(indices.len());
        let offsets = Array::assemble(ty, &offset_bounds, &|piece, out| {
            let mut lengths = vec![0; offset_bounds[piece + 1] - offset_bounds[piece]];
            write_lengths(piece, &mut lengths[..cuts[piece + 1] - cuts[piece]]);
            match ty {
                Type::U32 => write_offsets(bounds[piece], &lengths, host::typed_mut(out), |offset| offset as u32),
                _ => write_offsets(bounds[piece], &lengths, host::typed_mut(out), |offset| offset as u64),
            }
        })?;
        Ok(Self { offsets, indices })
    }

    /// Sorts entries into vectors by a counting sort, which keeps their order within a vector.
    ///
    /// Entry `k` goes to vector `vector_of[k]`. `list_indices` gives the index of each entry in a range. The values are
    /// returned in the entries' new order.
    pub(in crate::storage) fn group(
        vector_of: &[u32],
        vectors: usize,
        list_indices: &(dyn Fn(Range<usize>, &mut Vec<u32>) + Sync),
        values: &Values,
    ) -> Result<(Self, Values)> {
        let offset_type = offset_type(vector_of.len());
        let payload =
            host::Payload { list_indices, values: values.array_bytes()?, value_size: values.bytes_per_place() };
        let grouped = host::group(vector_of, vectors, offset_type == Type::U64, payload)?;
        let pattern = Self { offsets: Array::new(offset_type, grouped.offsets), indices: grouped.indices.into() };
        let values = match grouped.values {
            Some(items) => Values::Each(Array::new(values.ty(), items)),
            None => values.clone(),
        };
        Ok((pattern, values))
    }

    pub(crate) fn vectors(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(crate) fn nnz(&self) -> usize {
        self.indices.len()
    }

    /// True if the two are clones, which share their arrays.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.offsets.is(&other.offsets) && self.indices.is(&other.indices)
    }

    pub(crate) fn host(&self) -> Result<PatternView<'_>> {
        PatternView::new(&self.offsets, self.indices.host()?)
    }
}

/// Writes the offset at which each of some consecutive vectors begins, given that of the first.
fn write_offsets<Offset>(first: usize, lengths: &[u32], out: &mut [Offset], convert: impl Fn(usize) -> Offset) {
    let mut next = first;
    for (offset, &length) in out.iter_mut().zip(lengths) {
        *offset = convert(next);
        next += length as usize;
    }
}
