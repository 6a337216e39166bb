//! Transposes a core: index `i` of vector `v` becomes index `v` of vector `i`.

use crate::Result;
use crate::host::{GRAIN, typed, typed_mut, with_same_size_type};
use crate::storage::{Array, Core, Pattern};

/// The fewest vectors of a dense transpose that a thread writes at a time, so that it uses whole cache lines of the source.
const MIN_PIECE_WIDTH: usize = 32;
const SIDE_BY_SIDE: usize = 8;

impl Core {
    /// The transpose, made on the host.
    pub(crate) fn transposed(&self) -> Result<Self> {
        if let Some(pattern) = self.host_pattern()? {
            let list_vectors = |places, vectors: &mut Vec<u32>| pattern.list_vectors(places, vectors);
            let (transposed, values) = Pattern::group(pattern.indices, self.width, &list_vectors, &self.values)?;
            return Ok(Self::compressed(self.vectors, transposed, values));
        }
        match self.transposed_for_free() {
            Some(transposed) => Ok(transposed),
            None => self.transposed_dense_with(|array| transpose_array(array, self.vectors, self.width)),
        }
    }

    /// The transpose, if no data need move for it. That holds for a dense row or column, and for a full iso core.
    pub(crate) fn transposed_for_free(&self) -> Option<Self> {
        if self.pattern().is_some() {
            return None;
        }
        let is_one_line = self.vectors.min(self.width) <= 1;
        let has_no_arrays = self.arrays().next().is_none();
        (is_one_line || has_no_arrays).then(|| Self { vectors: self.width, width: self.vectors, ..self.clone() })
    }

    /// The transpose of a dense core. `transpose` does that to each of its arrays, on whichever back end has them.
    pub(crate) fn transposed_dense_with(&self, transpose: impl Fn(&Array) -> Result<Array>) -> Result<Self> {
        Ok(Self { vectors: self.width, width: self.vectors, ..self.with_arrays(transpose)? })
    }
}

/// Transposes a dense array of `vectors` by `width`, in blocks that stay in the cache.
fn transpose_array(array: &Array, vectors: usize, width: usize) -> Result<Array> {
    let items = array.bytes()?;
    let size = array.ty().size();
    // Each piece of work writes this many whole vectors of the result.
    let piece_width = MIN_PIECE_WIDTH.max(GRAIN / vectors);
    let bounds: Vec<usize> = (0..width).step_by(piece_width).chain([width]).map(|index| index * vectors).collect();
    Array::assemble(array.ty(), &bounds, &|piece, out| {
        with_same_size_type!(size, Item => {
            transpose_piece::<Item>(&typed(items)[piece * piece_width..], vectors, width, typed_mut(out))
        })
    })
}

/// Fills `out` with whole vectors of the transpose. `items` begins at the first index that they take.
fn transpose_piece<Item: Copy>(items: &[Item], vectors: usize, width: usize, out: &mut [Item]) {
    let indices = out.len() / vectors;
    // Some vectors are read side by side, so that each write fills neighbouring places.
    let grouped = vectors - vectors % SIDE_BY_SIDE;
    for first in (0..grouped).step_by(SIDE_BY_SIDE) {
        let sources: [&[Item]; SIDE_BY_SIDE] = std::array::from_fn(|k| &items[(first + k) * width..][..indices]);
        for (index, out_vector) in (0..indices).zip(out.chunks_exact_mut(vectors)) {
            for (item, source) in out_vector[first..first + SIDE_BY_SIDE].iter_mut().zip(&sources) {
                *item = source[index];
            }
        }
    }
    for vector in grouped..vectors {
        for (&item, out_vector) in items[vector * width..].iter().zip(out.chunks_exact_mut(vectors)) {
            out_vector[vector] = item;
        }
    }
}
