//! Combines each entry of a matrix with a vector's entry for its row or its column.

use super::ewise::{self, BinaryOperator, Probe};
use super::{Context, strided};
use crate::algebra::Function;
use crate::kernel::{EwiseKind, Lookup};
use crate::storage::{Layout, Storage};
use crate::{Result, burble};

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
        burble::say!("  combine {layout}: {function} in {}\n  A: {matrix}\n  B: {column}", function.ty);
        if self.is_empty() {
            return Storage::empty(matrix.shape(), matrix.layout, function.output);
        }
        if self.is_strided() {
            return strided::broadcast(context, matrix, &context.dense(column)?, *layout, *function);
        }
        let (matrix, probe) = self.aligned(context)?;
        ewise::pass(context, &matrix, &probe, BinaryOperator::new(*function), EwiseKind::Intersection)
    }

    /// True if it is an element-wise pass, which later steps can join.
    pub(super) fn is_ewise(&self) -> bool {
        !self.is_empty() && !self.is_strided()
    }

    /// The matrix, compressed, and the column as a dense vector that is numbered alike.
    pub(super) fn aligned(&self, context: Context<'_>) -> Result<(Storage, Probe)> {
        let matrix: Storage = context.compressed(&self.matrix)?.into();
        let axis = matrix.major_axis_in(self.layout).union(self.column.row_axis())?;
        let (matrix, lookup) = match matrix.layout == self.layout {
            true => (context.renumber(&matrix, &axis, &matrix.minor)?, Lookup::BY_VECTOR),
            false => (context.renumber(&matrix, &matrix.major, &axis)?, Lookup::BY_INDEX),
        };
        Ok((matrix, Probe { core: context.dense_column(&self.column, &axis)?.into(), lookup }))
    }

    fn is_empty(&self) -> bool {
        self.matrix.core.nnz() == 0 || self.column.core.nnz() == 0
    }

    /// A full matrix needs no indices.
    fn is_strided(&self) -> bool {
        let are_full = self.matrix.is_dense() && self.matrix.is_complete() && self.column.is_complete();
        are_full && !self.column.has_hyperlist() && !self.function.is_positional()
    }
}
