//! What an evaluation carries, and the changes of form that every operation makes to its operands.

use super::plan::Method;
use super::runner::Runner;
use crate::algebra::Type;
use crate::device::Device;
use crate::storage::{Axis, Core, Layout, Region, Storage};
use crate::{Result, gpu};

/// A dense result with this many places for each entry becomes compressed.
const SPARSE_PLACES: usize = 64;
/// A compressed vector with at most this many becomes dense, so that it can be updated in place; a matrix, with 2.
const DENSE_VECTOR_PLACES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) runner: Runner<'a>,
    /// The GPU that products go to in tiles, while `runner` is the CPU and does the rest.
    pub(super) tiles_on: Option<&'a Device>,
    pub(super) memory_limit: Option<u64>,
    pub(super) method: Option<Method>,
    /// The most bytes that a band of a product should take.
    pub(super) band_bytes: usize,
    /// The row of the whole at which the band in hand begins.
    pub(super) first_row: u64,
}

/// A mask whose matrix is at hand.
#[derive(Clone)]
pub(super) struct Filter {
    pub(super) storage: Storage,
    pub(super) complemented: bool,
}

impl Filter {
    pub(super) fn of(mask: &crate::Mask) -> Result<Self> {
        Ok(Self { storage: mask.stored.storage()?.clone(), complemented: mask.complemented })
    }

    pub(super) fn structure(matrix: &Storage, complemented: bool) -> Self {
        Self { storage: matrix.with_core(matrix.core.without_values()), complemented }
    }

    pub(super) fn inverted(&self) -> Self {
        Self { storage: self.storage.clone(), complemented: !self.complemented }
    }
}

impl std::fmt::Display for Filter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = if self.storage.core.is_all_true() { "structural" } else { "valued" };
        write!(f, "{}, {kind}{}", self.storage, if self.complemented { ", complemented" } else { "" })
    }
}

impl Context<'_> {
    /// Waits until everything that was queued has run.
    pub(super) fn finish(self) -> Result<()> {
        if let Runner::Gpu(device) = self.runner { device.finish() } else { Ok(()) }
    }

    pub(super) fn cast(self, matrix: &Storage, ty: Type) -> Result<Storage> {
        Ok(matrix.with_values(self.runner.cast(&matrix.core.values, ty)?))
    }

    pub(super) fn in_layout(self, matrix: &Storage, layout: Layout) -> Result<Storage> {
        Ok(if matrix.layout == layout {
            matrix.clone()
        } else {
            matrix.with_transposed_core(self.runner.transpose(&matrix.core)?)
        })
    }

    pub(super) fn compressed(self, matrix: &Storage) -> Result<Storage> {
        Ok(matrix.with_core(self.runner.to_compressed(&matrix.core)?))
    }

    /// As [`Storage::window`], on the back end in use. The GPU may give a dense matrix's entries compressed.
    pub(super) fn window(self, matrix: &Storage, region: &Region) -> Result<Storage> {
        if matches!(self.runner, Runner::Cpu(_)) || matrix.core.arrays().next().is_none() {
            return matrix.window(region);
        }
        let (majors, minors) = matrix.layout.order(&region[0], &region[1]);
        let ((major, vectors), (minor, indices)) = (matrix.major.window(majors), matrix.minor.window(minors));
        match self.runner {
            Runner::Gpu(device) if !vectors.is_empty() && !indices.is_empty() && matrix.core.nnz() > 0 => Ok(Storage {
                layout: matrix.layout,
                major,
                minor,
                core: gpu::window(device, &matrix.core, [vectors, indices])?,
            }),
            _ => Storage::empty(matrix.layout.order(major.len, minor.len), matrix.layout, matrix.ty()),
        }
    }

    /// As [`Storage::renumber`].
    pub(super) fn renumber(self, matrix: &Storage, major: &Axis, minor: &Axis) -> Result<Storage> {
        matrix.renumber(major, minor, &|table, positions| self.runner.gather(table, positions))
    }

    /// A matrix of one column as one dense vector over `axis`, which has a slot for each of its rows in use.
    pub(super) fn spread_column(self, column: &Storage, axis: &Axis) -> Result<Core> {
        let column = self.in_layout(column, Layout::ByColumn)?;
        self.runner.to_dense(&self.renumber(&column, &Axis::plain(1), axis)?.core)
    }

    /// Storage for a kernel's result, which may be dense only under plain axes.
    pub(super) fn placed(self, layout: Layout, [major, minor]: [Axis; 2], core: Core) -> Result<Storage> {
        let labelled = major.hyperlist.is_some() || minor.hyperlist.is_some();
        Ok(Storage { layout, major, minor, core: if labelled { self.runner.to_compressed(&core)? } else { core } })
    }

    /// The same entries, dense if their axes allow it.
    pub(super) fn dense(self, matrix: &Storage) -> Result<Storage> {
        let plain = matrix.major.hyperlist.is_none() && matrix.minor.hyperlist.is_none();
        Ok(if plain && matrix.core.nnz() > 0 {
            matrix.with_core(self.runner.to_dense(&matrix.core)?)
        } else {
            matrix.clone()
        })
    }

    /// The same entries in the format that suits their density.
    pub(super) fn conformed(self, matrix: &Storage, is_vector: bool) -> Result<Storage> {
        let (entries, places) =
            (matrix.core.nnz() as u128, u128::from(matrix.major.len) * u128::from(matrix.minor.len));
        match matrix.core.pattern() {
            None if entries * (SPARSE_PLACES as u128) < places => self.compressed(matrix),
            Some(_) if entries * if is_vector { DENSE_VECTOR_PLACES as u128 } else { 2 } >= places => {
                self.dense(matrix)
            }
            _ => Ok(matrix.clone()),
        }
    }
}
