//! Takes a submatrix out of a matrix, and puts one in. Both are products with selection matrices, which have an entry
//! for each item of a list. On the CPU the values of a `dense` matrix are copied directly, and of a `product` only the
//! part that is wanted is computed.

mod dense;
mod product;
mod selection;

pub(super) use selection::{list, one_hot, without_repeats};

use self::selection::{Selects, selection};
use super::ewise::{self, Probe};
use super::{Context, mxm};
use crate::algebra::{DynSemiring, Scalar, Side};
use crate::burble::Timer;
use crate::expr::{Indices, Submatrix};
use crate::kernel::Lookup;
use crate::storage::{Axis, Compressed, Core, Layout, NO_LOCAL_INDEX, Pattern, Region, Storage, Values};
use crate::{Result, host};

/// `matrix(rows, cols)`.
pub(super) fn extract(context: Context<'_>, matrix: &Storage, submatrix: &Submatrix) -> Result<Storage> {
    let _timer = Timer::host("look up the indices");
    let (rows, cols) = (matrix.row_axis(), matrix.col_axis());
    if let (Some(row_range), Some(col_range)) = (submatrix.rows.as_range(rows.len), submatrix.cols.as_range(cols.len)) {
        // A window of an axis is a copy of that part of its hyperlist.
        let copies_hyperlist = matrix.minor.hyperlist.is_some();
        let matrix = &if copies_hyperlist { context.fitted(matrix)? } else { matrix.clone() };
        let window = context.window(matrix, &Region { rows: row_range, cols: col_range })?;
        return match window.as_compressed() {
            Some(compressed) if compressed.core.pattern.indices.is_on_host() => Ok(compressed.trimmed()?.into()),
            _ => Ok(window),
        };
    }
    if dense::applies(context, matrix, submatrix.shape(matrix.shape())?) {
        return dense::extract(context, matrix, submatrix);
    }
    let left = selection(context, &submatrix.rows, rows.len, Selects::From(rows))?;
    let right = selection(context, &submatrix.cols, cols.len, Selects::From(cols))?;
    multiply_both_sides(context, left, matrix, right.as_ref().map(Storage::transposed))
}

/// The matrix of `shape` that has `matrix` at `submatrix`, and nothing else. No index may repeat.
pub(super) fn embed(
    context: Context<'_>,
    matrix: &Storage,
    submatrix: &Submatrix,
    shape: (u64, u64),
) -> Result<Storage> {
    let _timer = Timer::host("look up the indices");
    if shape == matrix.shape() && dense::applies(context, matrix, shape) {
        return dense::permute(context, matrix, submatrix);
    }
    let left = selection(context, &submatrix.rows, shape.0, Selects::Into(matrix.row_axis()))?;
    let right = selection(context, &submatrix.cols, shape.1, Selects::Into(matrix.col_axis()))?;
    multiply_both_sides(context, left.as_ref().map(Storage::transposed), matrix, right)
}

/// `left * matrix * right`, where `None` is the identity and only the values of `matrix` are kept.
fn multiply_both_sides(
    context: Context<'_>,
    left: Option<Storage>,
    matrix: &Storage,
    right: Option<Storage>,
) -> Result<Storage> {
    let ty = matrix.ty();
    let mut matrix = matrix.clone();
    if let Some(left) = left {
        matrix = mxm::multiply(context, left, matrix, &DynSemiring::moving(ty, Side::Right))?;
    }
    if let Some(right) = right {
        matrix = mxm::multiply(context, matrix, right, &DynSemiring::moving(ty, Side::Left))?;
    }
    Ok(matrix)
}

/// The entries of `matrix` that lie in a submatrix, where they are. No index may repeat.
pub(super) fn entries_within(context: Context<'_>, matrix: &Storage, submatrix: &Submatrix) -> Result<Storage> {
    let _timer = Timer::host("look up the indices");
    if matrix.is_dense() {
        // A pass over every place could cost far more than the submatrix does.
        return embed(context, &extract(context, matrix, submatrix)?, submatrix, matrix.shape());
    }
    let (by_row, by_col) = matrix.layout.order(Lookup::BY_VECTOR, Lookup::BY_INDEX);
    let matrix = &context.fitted(matrix)?;
    let mut kept = matrix.clone();
    for (indices, axis, lookup) in
        [(&submatrix.rows, matrix.row_axis(), by_row), (&submatrix.cols, matrix.col_axis(), by_col)]
    {
        if indices.as_range(axis.len) != Some(0..axis.len) {
            kept = ewise::filter(context, &kept, &Probe { core: indicator(context, indices, axis)?, lookup }, false)?;
        }
    }
    Ok(kept)
}

/// The dense vector over an axis that has an entry at each of some indices.
fn indicator(context: Context<'_>, indices: &Indices, axis: &Axis) -> Result<Core> {
    let mut flags = host::zeroed::<bool>(axis.local_len())?;
    if let Some(range) = indices.as_range(axis.len) {
        flags[axis.local_indices_below(range.start)..axis.local_indices_below(range.end)].fill(true);
    } else {
        for &index in selection::distinct_list(context, indices, axis.len)?.iter() {
            let local = axis.local_index(index);
            if local != NO_LOCAL_INDEX {
                flags[local as usize] = true;
            }
        }
    }
    let nnz = host::count_set(bytemuck::cast_slice(&flags));
    Ok(Core::dense(1, axis.local_len(), flags.into(), nnz, Values::Iso(Scalar::TRUE)))
}

/// The square matrix with the entries of `column` on diagonal `k`.
pub(super) fn as_diagonal(context: Context<'_>, column: &Storage, k: i64) -> Result<Storage> {
    // By row, the column has the offsets of a diagonal matrix; by column, it has its indices.
    let by_column = context.compressed_in_layout(&context.fitted(column)?, Layout::ByColumn)?;
    let by_row = context.compressed_in_layout(&by_column.clone().into(), Layout::ByRow)?;
    let pattern = Pattern { offsets: by_row.core.pattern.offsets, indices: by_column.core.pattern.indices };
    let core = Compressed { pattern, ..by_column.core }.into();
    let square = Storage { layout: Layout::ByRow, major: by_row.major.clone(), minor: by_row.major, core };

    let (len, _) = column.shape();
    let size = len + k.unsigned_abs();
    let (first_row, first_col) = (k.min(0).unsigned_abs(), k.max(0).unsigned_abs());
    embed(context, &square, &Submatrix::new(first_row..first_row + len, first_col..first_col + len), (size, size))
}
