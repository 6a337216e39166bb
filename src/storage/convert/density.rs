//! Converts between compressed and dense cores.

use std::ops::Range;

use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::host::{self, GRAIN, Items, SharedSlice, typed_mut};
use crate::storage::{Array, Compressed, Core, CoreFormat, DenseCore, Pattern, Values};

impl Core {
    /// The same entries in a compressed core.
    pub(crate) fn to_compressed(&self) -> Result<Compressed> {
        match self.by_format() {
            CoreFormat::Compressed(compressed) => Ok(compressed),
            CoreFormat::Dense(dense) => dense.to_compressed(),
        }
    }

    /// The same entries in a dense core.
    pub(crate) fn to_dense(&self) -> Result<DenseCore> {
        match self.by_format() {
            CoreFormat::Compressed(compressed) => compressed.to_dense(),
            CoreFormat::Dense(dense) => Ok(dense),
        }
    }
}

impl DenseCore {
    pub(crate) fn to_compressed(&self) -> Result<Compressed> {
        let Self { vectors, width, .. } = *self;
        let Some(present) = &self.present else {
            return Ok(Compressed { width, pattern: full_pattern(vectors, width)?, values: self.values.clone() });
        };
        let present = present.bytes()?;
        let bounds = host::prefix_sums(host::map_each(present.chunks(GRAIN), host::count_set));
        let size = self.values.bytes_per_place();
        let values = self.values.array_bytes()?;
        let compress_piece = |(): &mut (), piece: usize, [indices, kept]: [&mut [u8]; 2]| {
            let places = piece * GRAIN..present.len().min((piece + 1) * GRAIN);
            let indices = typed_mut::<u32>(indices);
            list_set(&present[places.clone()], indices);
            if size > 0 {
                host::gather(size, &values[places.start * size..], indices.iter().map(|&place| place as usize), kept);
            }
            split_into_vectors(present, places, width, indices)
        };
        let ([indices, kept], ends) = Items::assemble([size_of::<u32>(), size], &bounds, || (), compress_piece)?;

        let offset = |vector: usize| {
            let Some(last_place) = (vector * width).checked_sub(1) else { return 0 };
            let piece = last_place / GRAIN;
            bounds[piece] + ends[piece][vector - 1 - piece * GRAIN / width] as usize
        };
        let pattern = Pattern::tabulate(vectors, offset, Array::new(Type::U32, indices))?;
        let values = self.values.iso().map_or_else(|| Values::Each(Array::new(self.values.ty(), kept)), Values::Iso);
        Ok(Compressed { width, pattern, values })
    }
}

/// The pattern with an entry at every index of every vector.
fn full_pattern(vectors: usize, width: usize) -> Result<Pattern> {
    let indices = host::in_pieces(vectors * width, &|start, out: &mut [u32]| {
        let indices = (start % width..width).chain((0..width).cycle());
        for (out, index) in out.iter_mut().zip(indices) {
            *out = index as u32;
        }
    })?;
    Pattern::tabulate(vectors, |vector| vector * width, indices.into())
}

/// Fills `out` with the positions of the flags that are set, which are as many as it has room for.
fn list_set(flags: &[u8], mut out: &mut [u32]) {
    for (flags, first) in flags.chunks(64).zip((0..).step_by(64)) {
        let mut bits = host::pack_flags(flags);
        let listed = out.split_off_mut(..bits.count_ones() as usize).expect("the flags were counted");
        if bits == u64::MAX {
            listed.iter_mut().zip(first..).for_each(|(position, next)| *position = next);
            continue;
        }
        for position in listed {
            *position = first + bits.trailing_zeros();
            bits &= bits - 1;
        }
    }
}

/// Turns the `positions` of the entries within some places into their indices. For each vector that has any of those
/// places, it returns the number of the entries up to its end.
fn split_into_vectors(present: &[u8], places: Range<usize>, width: usize, positions: &mut [u32]) -> Vec<u32> {
    let mut ends = Vec::with_capacity(places.len() / width + 2);
    let mut done = 0;
    for vector_start in (places.start / width * width..places.end).step_by(width) {
        let own = vector_start.max(places.start)..places.end.min(vector_start + width);
        let end = done + host::count_set(&present[own]);
        // The shift is negative for all but the first vector, and then wraps around, as the sum does.
        let shift = places.start.wrapping_sub(vector_start) as u32;
        for position in &mut positions[done..end] {
            *position = position.wrapping_add(shift);
        }
        ends.push(end as u32);
        done = end;
    }
    ends
}

impl Compressed {
    /// The same entries, full if there is one at every place and else a bitmap.
    pub(crate) fn to_dense(&self) -> Result<DenseCore> {
        let vectors = self.vectors();
        let width = self.width;
        let nnz = self.nnz();
        if nnz == vectors * width {
            return Ok(DenseCore { vectors, width, present: None, nnz, values: self.values.clone() });
        }
        let value_size = self.values.bytes_per_place();
        host::ensure_room((vectors * width) as u128 * (1 + value_size as u128))?;
        let trues = Array::filled(Scalar::TRUE, GRAIN.min(nnz))?;
        let present = self.scatter(Type::Bool, trues.bytes()?, 0)?;
        let values = self.values.map(|array| self.scatter(array.ty(), array.bytes()?, value_size))?;
        Ok(DenseCore { vectors, width, present: Some(present), nnz, values })
    }

    /// A dense array with an item at the position of each entry, and zeros elsewhere.
    ///
    /// The entries go in pieces of [`GRAIN`]. The items of the piece from entry `k` on begin at byte `k * stride` of
    /// `items`, so with a stride of zero every piece reads the same ones.
    fn scatter(&self, ty: Type, items: &[u8], stride: usize) -> Result<Array> {
        let pattern = self.pattern.host()?;
        let width = self.width;
        let mut dense = Items::zeroed(ty.size(), self.vectors() * width)?;
        let shared = SharedSlice::new(dense.bytes_mut());
        host::map_each_with(host::chunk_ranges(self.nnz(), GRAIN), Vec::new, |vectors, entries| {
            pattern.list_vectors(entries.clone(), vectors);
            let positions = vectors.iter().zip(&pattern.indices[entries.clone()]);
            let places = positions.map(|(&vector, &index)| vector as usize * width + index as usize);
            shared.scatter(ty.size(), places, &items[entries.start * stride..]);
        });
        Ok(Array::new(ty, dense))
    }
}
