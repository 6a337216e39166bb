//! Combines each entry of a matrix with a vector's entry for its row or its column.

use super::ewise::{self, BinaryOperator, Probe};
use super::{Context, strided};
use crate::algebra::Function;
use crate::kernel::{EwiseKind, Lookup};
use crate::storage::{DenseCore, Layout, Storage};
use crate::{Result, burble, host};

/// A matrix, and a column with an index for each of its rows if `layout` is by row, or else for each of its columns.
pub(super) struct Broadcast {
    pub(super) matrix: Storage,
    pub(super) column: Storage,
    pub(super) layout: Layout,
    pub(super) function: Function,
}

impl Broadcast {
    pub(super) fn compute(&self, context: Context<'_>) -> Result<Storage> {
        let Self { matrix, column, layout, function } = self;
        burble::say!("combine", function, "combine {layout}: {function} in {}\nA: {matrix}\nB: {column}", function.ty);
        if self.is_empty() {
            return Storage::empty(matrix.shape(), matrix.layout, function.output);
        }
        if self.is_strided() {
            return strided::broadcast(context, matrix, &context.dense(column)?, *layout, *function);
        }
        if self.is_strided_with_holes(context) {
            return strided::broadcast_bitmap(context, matrix, column, *layout, *function);
        }
        let (matrix, probe) = self.aligned(context)?;
        ewise::pass(context, &matrix, &probe, BinaryOperator::new(*function), EwiseKind::Intersection)
    }

    /// True if it is an element-wise pass, which later steps can join.
    pub(super) fn is_ewise(&self, context: Context<'_>) -> bool {
        !self.is_empty() && !self.is_strided() && !self.is_strided_with_holes(context)
    }

    /// The matrix, compressed, and the column as a dense vector that is numbered alike.
    pub(super) fn aligned(&self, context: Context<'_>) -> Result<(Storage, Probe)> {
        let matrix: Storage = context.compressed(&self.matrix)?.into();
        let axis = matrix.major_axis_in(self.layout).union(self.column.row_axis())?;
        let (matrix, lookup) = match matrix.layout == self.layout {
            true => (context.renumber(&matrix, &axis, &matrix.minor)?, Lookup::BY_VECTOR),
            false => (context.renumber(&matrix, &matrix.major, &axis)?, Lookup::BY_INDEX),
        };
        let mut column = context.dense_column(&self.column, &axis)?;
        // A pass that cannot drop an entry shares the pattern. The sums of a matrix's own rows lack only its empty ones.
        if context.kernels.traits().uses_host_memory && meets_no_hole(&matrix, &column, lookup)? {
            column = DenseCore { present: None, nnz: column.places(), ..column };
        }
        Ok((matrix, Probe { core: column.into(), lookup }))
    }

    fn is_empty(&self) -> bool {
        self.matrix.core.nnz() == 0 || self.column.core.nnz() == 0
    }

    /// A full matrix needs no indices.
    fn is_strided(&self) -> bool {
        let are_full = self.matrix.is_dense() && self.matrix.is_complete() && self.column.is_complete();
        are_full && !self.column.has_hyperlist() && !self.function.is_positional()
    }

    /// On the CPU a bitmap needs none either, if it is not too sparse.
    fn is_strided_with_holes(&self, context: Context<'_>) -> bool {
        let is_suitable = |operand| strided::suits_bitmap_pass(context, operand);
        is_suitable(&self.matrix) && is_suitable(&self.column) && !self.function.is_positional()
    }
}

/// True if a column has an entry for each entry of a compressed matrix on the host that looks it up.
fn meets_no_hole(matrix: &Storage, column: &DenseCore, lookup: Lookup) -> Result<bool> {
    let (Some(present), Some(pattern)) = (&column.present, matrix.core.host_pattern()?) else { return Ok(false) };
    let present = present.flags()?;
    if lookup == Lookup::BY_VECTOR {
        return Ok(present.iter().enumerate().all(|(vector, flag)| flag.is_set() || pattern.range(vector).is_empty()));
    }
    let pieces = pattern.indices.chunks(host::GRAIN);
    Ok(!host::map_each(pieces, |indices| host::are_all_set(present, indices)).contains(&false))
}
