//! Listed rows and columns of a bitmap or full matrix on the CPU, where they are copied with no selection matrix.

use super::selection::{distinct_list, list};
use crate::exec::Context;
use crate::expr::{Indices, Submatrix};
use crate::storage::{Picks, Storage};
use crate::{Result, host};

/// True if a matrix is dense, has arrays to copy from, and gives a result of this shape that can be dense.
pub(super) fn applies(context: Context<'_>, matrix: &Storage, (rows, cols): (u64, u64)) -> bool {
    let has_arrays = matrix.is_dense() && matrix.core.arrays().next().is_some();
    context.kernels.traits().uses_host_memory && has_arrays && rows.min(cols) > 0 && Storage::can_be_dense((rows, cols))
}

/// `matrix(rows, cols)`.
pub(super) fn extract(context: Context<'_>, matrix: &Storage, submatrix: &Submatrix) -> Result<Storage> {
    pick(matrix, submatrix, |indices, len| list(context, indices, len))
}

/// The matrix that has `matrix` at a submatrix which covers it. That is an extraction by the inverse permutations.
pub(super) fn permute(context: Context<'_>, matrix: &Storage, submatrix: &Submatrix) -> Result<Storage> {
    let (rows, cols) = matrix.shape();
    if submatrix.rows.as_range(rows).is_some() && submatrix.cols.as_range(cols).is_some() {
        return Ok(matrix.clone());
    }
    pick(matrix, submatrix, |indices, len| {
        let mut inverse = host::zeroed::<u64>(len as usize)?;
        for (&index, item) in distinct_list(context, indices, len)?.iter().zip(0..) {
            inverse[index as usize] = item;
        }
        Ok(inverse)
    })
}

/// `to_list` gives the indices to take from an axis of some length, unless they are a range.
fn pick<List: AsRef<[u64]>>(
    matrix: &Storage,
    submatrix: &Submatrix,
    to_list: impl Fn(&Indices, u64) -> Result<List>,
) -> Result<Storage> {
    let (rows, cols) = matrix.shape();
    let (mut row_list, mut col_list) = (None, None);
    let row_picks = match submatrix.rows.as_range(rows) {
        Some(range) => Picks::Range(range),
        None => Picks::List(List::as_ref(row_list.insert(to_list(&submatrix.rows, rows)?))),
    };
    let col_picks = match submatrix.cols.as_range(cols) {
        Some(range) => Picks::Range(range),
        None => Picks::List(List::as_ref(col_list.insert(to_list(&submatrix.cols, cols)?))),
    };
    matrix.picked(row_picks, col_picks)
}
