//! Turns `C<M> = A*B` into a [`Dot3`] job, which pairs rows of A with columns of B. If the operands are hypersparse,
//! their inner indices are first given one common numbering.

use super::{PlannedProduct, padded};
use crate::Result;
use crate::algebra::{DynMonoid, Scalar};
use crate::exec::{Context, ewise};
use crate::kernel::{Dot3, Dots, Operand, Wanted};
use crate::storage::{Array, Axis, CommonNumbering, Compressed, Core, Layout, Pattern, Storage, Values};

pub(super) fn compute(context: Context<'_>, product: &PlannedProduct, wanted: Wanted) -> Result<Storage> {
    let (job, positions) = job_and_positions(context, product)?;
    let core = match job {
        Some(job) => context.kernels.dot3(&job, wanted, None)?.into(),
        None => Core::empty(positions.core.vectors(), positions.core.width, product.semiring.ty())?,
    };
    Ok(positions.with_core(core))
}

pub(super) fn reduce(context: Context<'_>, product: &PlannedProduct, monoid: &DynMonoid) -> Result<Scalar> {
    let (job, _) = job_and_positions(context, product)?;
    match job {
        Some(job) => context.kernels.dot3_reduce(&job, monoid),
        None => Ok(monoid.identity),
    }
}

/// The job, with full operands in place of bitmaps where that pays, and the positions that it computes.
fn job_and_positions(context: Context<'_>, product: &PlannedProduct) -> Result<(Option<Dot3>, Storage<Compressed>)> {
    let positions = positions(context, product)?;
    match padded::dots(context, product, &positions)? {
        Some((padded, with_terms)) => Ok((job(context, &padded, &with_terms)?, with_terms)),
        None => Ok((job(context, product, &positions)?, positions)),
    }
}

/// The positions at which to take a dot product: those that the mask lists, or else all that it allows in the rows and
/// columns that are in use.
fn positions(context: Context<'_>, product: &PlannedProduct) -> Result<Storage<Compressed>> {
    if let Some(mask) = product.listing_mask() {
        return context.compressed(&ewise::true_entries(context, mask)?);
    }
    let (rows, cols) = (product.a.major.clone(), product.b.major.clone());
    if rows.local_len() == 0 || cols.local_len() == 0 {
        return context.compressed(&Storage::empty(product.shape(), Layout::ByRow, product.semiring.ty())?);
    }
    let core = Core::full(rows.local_len(), cols.local_len(), Values::Iso(Scalar::TRUE));
    let every_position = context.matrix_of(Layout::ByRow, rows, cols, core)?;
    context.compressed(&ewise::restrict_if(context, every_position, product.mask.as_ref())?)
}

/// The job that takes a dot product at each of `positions`, or `None` if the result is sure to be empty.
pub(super) fn job(
    context: Context<'_>,
    product: &PlannedProduct,
    positions: &Storage<Compressed>,
) -> Result<Option<Dot3>> {
    let PlannedProduct { a, b, semiring, .. } = product;
    if positions.core.nnz() == 0 || a.core.nnz() == 0 || b.core.nnz() == 0 {
        return Ok(None);
    }
    let CommonNumbering { width, left_table, right_table } = a.minor.common_numbering(&b.minor)?;
    let operand = |matrix: &Storage, table: Option<Array>, mask_axis: &Axis| -> Result<Operand> {
        let core = with_inner_numbering(context, &matrix.core, width, table)?;
        Ok(Operand { core, vector_map: mask_axis.local_indices_in(&matrix.major)? })
    };
    let a = operand(a, left_table, positions.row_axis())?;
    let b = operand(b, right_table, positions.col_axis())?;

    // The job's `a` goes with the mask's vectors, so under a mask by column it is B.
    let (a, b) = positions.layout.order(a, b);
    let dots = Dots { mask: positions.core.pattern.clone(), mask_width: positions.core.width, a, b };
    Ok(Some(Dot3 { dots, semiring: *semiring, flipxy: positions.layout == Layout::ByColumn }))
}

/// The same vectors, `width` wide, with each index replaced by its item of `table`.
fn with_inner_numbering(context: Context<'_>, core: &Core, width: usize, table: Option<Array>) -> Result<Core> {
    let (Some(table), Some(pattern)) = (table, core.pattern()) else { return Ok(core.clone()) };
    let indices = context.kernels.gather(&table, &pattern.indices)?;
    Ok(Core::compressed(width, Pattern { offsets: pattern.offsets.clone(), indices }, core.values.clone()))
}
