//! Transposes a core: index `i` of vector `v` becomes index `v` of vector `i`.

use crate::Result;
use crate::host::{self, GRAIN};
use crate::storage::{Array, Core, Pattern};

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
    const BLOCK: usize = 32;
    let items = array.bytes()?;
    let size = array.ty().size();
    // Each piece of work writes this many whole vectors of the result.
    let piece_width = BLOCK.max(GRAIN / vectors);
    let bounds: Vec<usize> = (0..width).step_by(piece_width).chain([width]).map(|index| index * vectors).collect();
    Array::assemble(array.ty(), &bounds, &|piece, out| {
        for block in host::ranges(0..vectors, BLOCK) {
            for (index, out_vector) in (piece * piece_width..).zip(out.chunks_exact_mut(vectors * size)) {
                let places = block.clone().map(|vector| vector * width + index);
                host::gather(size, items, places, &mut out_vector[block.start * size..]);
            }
        }
    })
}
