//! Turns `C<M> = A*B` into a [`Dot3`]: rows of A against columns of B, numbered alike.

use super::runner::Runner;
use crate::Result;
use crate::algebra::DynSemiring;
use crate::kernel::{Dot3, Dots, Operand};
use crate::storage::{Array, Axis, Core, Layout, Pattern, Storage};

/// The job for A by row and B by column, at the entries of a compressed `frame`; `None` if it is sure to give nothing.
pub(super) fn align(
    runner: Runner<'_>,
    [rows, cols]: &[Storage; 2],
    frame: &Storage,
    semiring: DynSemiring,
) -> Result<Option<Dot3>> {
    let has_entries = [frame, rows, cols].iter().all(|storage| storage.core.nnz() > 0);
    let Some(mask) = frame.core.pattern().filter(|_| has_entries) else { return Ok(None) };
    let (width, [row_table, col_table]) = rows.minor.common_numbering(&cols.minor)?;
    let (near, far) = frame.layout.order((rows, row_table), (cols, col_table));
    let operand = |(matrix, table): (&Storage, Option<Array>), axis: &Axis| -> Result<Operand> {
        Ok(Operand {
            picks: axis.local_indices_in(&matrix.major)?,
            core: renumbered(runner, &matrix.core, width, table)?,
        })
    };
    let (near, far) = (operand(near, &frame.major)?, operand(far, &frame.minor)?);
    let dots = Dots { mask: mask.clone(), mask_width: frame.core.width, near, far };
    Ok(Some(Dot3 { dots, semiring, flipxy: frame.layout == Layout::ByColumn }))
}

/// The same vectors, `width` wide, with each index replaced by its item of `table`.
fn renumbered(runner: Runner<'_>, core: &Core, width: usize, table: Option<Array>) -> Result<Core> {
    let (Some(table), Some(pattern)) = (table, core.pattern()) else { return Ok(core.clone()) };
    let pattern = Pattern { offsets: pattern.offsets.clone(), indices: runner.gather(&table, &pattern.indices)? };
    Ok(Core::compressed(width, pattern, core.values.clone()))
}
