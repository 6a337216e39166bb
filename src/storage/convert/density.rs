//! Converts between compressed and dense cores.

use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::host::{self, GRAIN, Items, SharedSlice};
use crate::storage::{Array, Compressed, Core, CoreFormat, DenseCore, Pattern};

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
        let places = set_places(present.bytes()?)?;
        // A single vector is common, and needs no division.
        let index_of = |entry: usize| if vectors == 1 { places[entry] } else { places[entry] % width };
        let indices = host::tabulate(places.len(), |entry| index_of(entry) as u32)?;
        let offset = |vector| places.partition_point(|&place| place < vector * width);
        let pattern = Pattern::tabulate(vectors, offset, indices.into())?;
        let values = self.values.map(|array| array.gather(places.len(), |entry| places[entry]))?;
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

/// The places at which a bitmap's flag is set, in ascending order.
fn set_places(present: &[u8]) -> Result<Vec<usize>> {
    /// This many flags are tested at once, and skipped if none is set.
    const BLOCK: usize = 16;
    let bounds = host::prefix_sums(host::map_each(present.chunks(GRAIN), host::count_set));
    host::assemble(&bounds, &|piece, places: &mut [usize]| {
        let start = piece * GRAIN;
        let end = present.len().min(start + GRAIN);
        let mut found = 0;
        for (flags, first) in present[start..end].chunks(BLOCK).zip((start..).step_by(BLOCK)) {
            if *flags == [0; BLOCK] {
                continue;
            }
            // Every place is written, and is overwritten by the next unless its flag is set. No branch reads a flag.
            for (&flag, place) in flags.iter().zip(first..) {
                let Some(next) = places.get_mut(found) else { return };
                *next = place;
                found += usize::from(flag);
            }
        }
    })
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
