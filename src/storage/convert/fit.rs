//! Gives a matrix hyperlists of just the rows or columns in use, so that later work follows its entries.
//!
//! A computed matrix takes its axes from its operands. A few entries that came from a large graph therefore have all of
//! that graph's local indices. That suits the next product with the graph, but not an operation that goes through them.

use std::sync::Arc;

use crate::storage::{Axis, Compressed, Layout, Pattern, PatternView, Storage};
use crate::{Result, host};

/// An axis is oversized if it has more local indices than this for each entry, and `SPARE_LOCAL_INDICES` besides.
const LOCAL_INDICES_PER_ENTRY: usize = 32;
const SPARE_LOCAL_INDICES: usize = 2048;
/// A core is mostly empty if under one in this many of its sampled vectors has entries.
const VECTORS_PER_USED: usize = 6;
const SAMPLED_VECTORS: u32 = 128;

impl Axis {
    /// True if going through the local indices would cost far more than going through `nnz` entries.
    pub(crate) fn is_oversized(&self, nnz: usize) -> bool {
        self.local_len() > nnz.saturating_mul(LOCAL_INDICES_PER_ENTRY).saturating_add(SPARE_LOCAL_INDICES)
    }
}

impl Compressed {
    /// True if there are many vectors, and a sample says that few of them have entries. It reads the host's offsets.
    pub(crate) fn is_mostly_empty(&self) -> Result<bool> {
        let vectors = self.vectors();
        if vectors < SPARE_LOCAL_INDICES {
            return Ok(false);
        }
        let pattern = PatternView::of_offsets(&self.pattern.offsets)?;
        // Steps of the golden ratio fall in step with no regular spacing of the vectors.
        let sampled = |k: u32| ((u64::from(k.wrapping_mul(0x9e37_79b9)) * vectors as u64) >> 32) as usize;
        let used = (0..SAMPLED_VECTORS).filter(|&k| !pattern.range(sampled(k)).is_empty()).count();
        Ok(used * VECTORS_PER_USED < SAMPLED_VECTORS as usize)
    }
}

impl Storage {
    /// The same matrix with no oversized axis, made on the host.
    pub(crate) fn fitted(&self) -> Result<Self> {
        let Some(mut matrix) = self.as_compressed() else { return Ok(self.clone()) };
        if matrix.major.is_oversized(matrix.core.nnz()) {
            matrix = matrix.with_used_major()?;
        }
        if matrix.minor.is_oversized(matrix.core.nnz()) {
            matrix = matrix.with_used_minor()?;
        }
        Ok(matrix.into())
    }
}

impl Storage<Compressed> {
    /// The same matrix with a hyperlist of just the rows in use, if `layout` is by row, or else of the columns.
    pub(crate) fn with_used_axis(&self, layout: Layout) -> Result<Self> {
        if layout == self.layout { self.with_used_major() } else { self.with_used_minor() }
    }

    /// The same matrix, with a hyperlist of just the vectors that have entries.
    pub(crate) fn with_used_major(&self) -> Result<Self> {
        let old = self.core.pattern.host()?;
        let used = self.used_vectors()?;
        let offset = |vector: usize| used.get(vector).map_or(self.core.nnz(), |&vector| old.offset(vector));
        let pattern = Pattern::tabulate(used.len(), offset, self.core.pattern.indices.clone())?;
        let core = Compressed { width: self.core.width, pattern, values: self.core.values.clone() };
        Ok(Self { layout: self.layout, major: self.major_axis_of(&used), minor: self.minor.clone(), core })
    }

    /// The same matrix, with a hyperlist of just the minor indices that entries have.
    pub(crate) fn with_used_minor(&self) -> Result<Self> {
        let globals = self.global_minor_indices()?;
        let (minor, indices) = if self.core.vectors() == 1 {
            let indices = host::tabulate(globals.len(), |entry| entry as u32)?;
            (Axis { len: self.minor.len, hyperlist: Some(Arc::new(globals)) }, indices)
        } else {
            let minor = Axis::with_hyperlist(self.minor.len, globals.clone())?;
            let indices = minor.local_indices(&globals)?;
            (minor, indices)
        };
        let pattern = Pattern { offsets: self.core.pattern.offsets.clone(), indices: indices.into() };
        let core = Compressed { width: minor.local_len(), pattern, values: self.core.values.clone() };
        Ok(Self { layout: self.layout, major: self.major.clone(), minor, core })
    }

    /// The major axis, with a hyperlist of just the vectors that have entries.
    pub(crate) fn used_major(&self) -> Result<Axis> {
        Ok(self.major_axis_of(&self.used_vectors()?))
    }

    /// The minor axis, with a hyperlist of just the indices that entries have.
    pub(crate) fn used_minor(&self) -> Result<Axis> {
        Axis::with_hyperlist(self.minor.len, self.global_minor_indices()?)
    }

    /// The vectors that have entries. A long run of empty ones is passed by a search.
    fn used_vectors(&self) -> Result<Vec<usize>> {
        let pattern = self.core.pattern.host()?;
        let mut used = Vec::new();
        let mut vector = 0;
        while pattern.offset(vector) < self.core.nnz() {
            vector = pattern.next_used_vector(vector);
            used.push(vector);
            vector += 1;
        }
        Ok(used)
    }

    fn major_axis_of(&self, vectors: &[usize]) -> Axis {
        let globals = vectors.iter().map(|&vector| self.major.global_index(vector));
        Axis { len: self.major.len, hyperlist: Some(Arc::new(globals.collect())) }
    }

    fn global_minor_indices(&self) -> Result<Vec<u64>> {
        let indices = self.core.pattern.host()?.indices;
        host::tabulate(indices.len(), |entry| self.minor.global_index(indices[entry] as usize))
    }
}
