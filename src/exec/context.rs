//! What an evaluation carries, and the changes of form that every operation makes to its operands.

use crate::algebra::Type;
use crate::expr::Method;
use crate::kernel::{DeviceMemory, Kernels};
use crate::storage::{Axis, Compressed, Core, DenseCore, Layout, Origin, Region, Storage, Values};
use crate::{Result, burble};

/// The GPU can pass over this many local indices in about the time of a round trip to the host. The second constant is
/// how many more it passes over in the time that the host takes to renumber one entry.
const MAX_GPU_PASS: usize = 1 << 24;
const GPU_INDICES_PER_ENTRY: usize = 4096;

/// Where an operation runs.
#[derive(Clone, Copy)]
pub(super) enum Placement<'a> {
    Cpu,
    Gpu,
    /// The operands do not fit on the GPU, and stay on the host. Products are sent to this device a tile at a time,
    /// and the CPU does the rest.
    Tiled(&'a dyn DeviceMemory),
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) placement: Placement<'a>,
    /// The kernels that work on whole matrices.
    pub(super) kernels: &'a dyn Kernels,
    pub(super) memory_limit: Option<u64>,
    pub(super) method: Option<Method>,
    /// The most bytes that a band of a product should take.
    pub(super) band_bytes: usize,
    /// The row of the whole matrix at which the band in hand begins.
    pub(super) first_row: u64,
}

impl Context<'_> {
    pub(super) fn cast(self, matrix: &Storage, ty: Type) -> Result<Storage> {
        Ok(matrix.with_values(self.kernels.cast_values(&matrix.core.values, ty)?))
    }

    pub(super) fn in_layout(self, matrix: &Storage, layout: Layout) -> Result<Storage> {
        if matrix.layout == layout {
            return Ok(matrix.clone());
        }
        let matrix = self.fitted(matrix)?;
        Ok(matrix.with_transposed_core(self.kernels.transposed(&matrix.core)?))
    }

    /// True if an operation should not go through all the local indices of an axis for so few entries.
    pub(super) fn is_oversized(self, axis: &Axis, nnz: usize) -> bool {
        let is_on_cpu = self.kernels.traits().uses_host_memory;
        axis.is_oversized(nnz)
            && (is_on_cpu || axis.local_len() > MAX_GPU_PASS.max(nnz.saturating_mul(GPU_INDICES_PER_ENTRY)))
    }

    /// The same matrix, for an operation that goes through its local indices. If an axis has far more of those than
    /// there are entries, it gets a hyperlist of the ones in use, which is made on the host.
    pub(super) fn fitted(self, matrix: &Storage) -> Result<Storage> {
        let nnz = matrix.core.nnz();
        let has_oversized_axis = self.is_oversized(&matrix.major, nnz) || self.is_oversized(&matrix.minor, nnz);
        if !has_oversized_axis {
            return Ok(matrix.clone());
        }
        let _timer = burble::Timer::host("renumber indices");
        matrix.fitted()
    }

    /// The same matrix, for a CPU kernel to which an empty vector costs as much as an entry does. If most vectors are
    /// empty, it gets a hyperlist of the others.
    pub(super) fn without_empty_vectors(self, matrix: &Storage) -> Result<Storage> {
        let is_on_cpu = self.kernels.traits().uses_host_memory;
        match matrix.as_compressed() {
            Some(compressed) if is_on_cpu && compressed.core.is_mostly_empty()? => {
                Ok(compressed.with_used_major()?.into())
            }
            _ => Ok(matrix.clone()),
        }
    }

    pub(super) fn compressed(self, matrix: &Storage) -> Result<Storage<Compressed>> {
        Ok(matrix.with_core(self.kernels.compressed(&matrix.core)?))
    }

    pub(super) fn compressed_in_layout(self, matrix: &Storage, layout: Layout) -> Result<Storage<Compressed>> {
        self.compressed(&self.in_layout(matrix, layout)?)
    }

    /// The same entries, dense unless an axis has a hyperlist or there are none.
    pub(super) fn dense(self, matrix: &Storage) -> Result<Storage> {
        if matrix.has_hyperlist() || matrix.core.nnz() == 0 {
            return Ok(matrix.clone());
        }
        Ok(matrix.with_core(self.kernels.dense(&matrix.core)?.into()))
    }

    /// The same entries in the format that suits their density.
    pub(super) fn conformed(self, matrix: &Storage, origin: Origin) -> Result<Storage> {
        if matrix.suits_dense_format(origin) {
            return self.dense(matrix);
        }
        let compressed = self.compressed(matrix)?;
        if self.is_oversized(&compressed.major, compressed.core.nnz()) {
            return Ok(compressed.with_used_major()?.into());
        }
        Ok(compressed.into())
    }

    /// The matrix of a kernel's result. A dense core is compressed if an axis has a hyperlist.
    pub(super) fn matrix_of(self, layout: Layout, major: Axis, minor: Axis, core: Core) -> Result<Storage> {
        let matrix = Storage { layout, major, minor, core };
        if matrix.has_hyperlist() { Ok(self.compressed(&matrix)?.into()) } else { Ok(matrix) }
    }

    /// A matrix of one column, with an entry for each local index of `rows`.
    pub(super) fn column_over(self, rows: &Axis, values: Values) -> Result<Storage> {
        if rows.local_len() == 0 {
            return Storage::empty((rows.len, 1), Layout::ByColumn, values.ty());
        }
        self.matrix_of(Layout::ByColumn, Axis::plain(1), rows.clone(), Core::full(1, rows.local_len(), values))
    }

    /// The entries within a region, numbered from its corner. A dense matrix's may come compressed.
    pub(super) fn window(self, matrix: &Storage, region: &Region) -> Result<Storage> {
        let is_whole = *region == Region::whole(matrix.shape());
        let has_no_arrays = matrix.core.arrays().next().is_none();
        if is_whole || has_no_arrays || matrix.core.nnz() == 0 {
            return matrix.window(region);
        }
        let (majors, minors) = matrix.layout.order(&region.rows, &region.cols);
        let (major, vectors) = matrix.major.window(majors);
        let (minor, indices) = matrix.minor.window(minors);
        if vectors.is_empty() || indices.is_empty() {
            return Storage::empty(matrix.layout.order(major.len, minor.len), matrix.layout, matrix.ty());
        }
        let core = self.kernels.window(&matrix.core, vectors, indices)?;
        Ok(Storage { layout: matrix.layout, major, minor, core })
    }

    /// The same matrix under other axes, which have a local index for each index in use.
    pub(super) fn renumber(self, matrix: &Storage, major: &Axis, minor: &Axis) -> Result<Storage> {
        let _timer = burble::Timer::host("renumber indices");
        matrix.renumber(major, minor, &|table, positions| self.kernels.gather(table, positions))
    }

    /// As [`Self::renumber`].
    pub(super) fn renumber_compressed(
        self,
        matrix: &Storage<Compressed>,
        major: &Axis,
        minor: &Axis,
    ) -> Result<Storage<Compressed>> {
        let _timer = burble::Timer::host("renumber indices");
        matrix.renumber(major, minor, &|table, positions| self.kernels.gather(table, positions))
    }

    /// A matrix of one column as one dense vector over `rows`, which has a local index for each of its rows in use.
    pub(super) fn dense_column(self, column: &Storage, rows: &Axis) -> Result<DenseCore> {
        let mut column = self.in_layout(column, Layout::ByColumn)?;
        if rows.hyperlist.is_some() {
            // Only a compressed core can be renumbered.
            column = self.compressed(&column)?.into();
        }
        self.kernels.dense(&self.renumber(&column, &Axis::plain(1), rows)?.core)
    }
}
