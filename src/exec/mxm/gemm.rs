//! The product of two dense matrices, as a GEMM.

use super::{PlannedProduct, padded, row_wise};
use crate::Result;
use crate::exec::{Context, ewise, strided};
use crate::storage::{Layout, Storage};

/// Both operands have entries. The result is by row.
pub(super) fn compute(context: Context<'_>, product: &PlannedProduct) -> Result<Storage> {
    // A band of a bitmap comes compressed.
    let product = &PlannedProduct { a: context.dense(&product.a)?, ..product.clone() };
    let PlannedProduct { a, b, semiring, mask, .. } = product;
    let whole = if a.is_complete() && b.is_complete() {
        strided::gemm(context, a, b, semiring)?
    } else if let Some(whole) = padded::gemm(context, product)? {
        whole
    } else {
        let (a, b) = (context.in_layout(a, Layout::ByRow)?, context.in_layout(b, Layout::ByRow)?);
        return row_wise::spmm(context, &PlannedProduct { a, b, ..product.clone() }, Layout::ByRow);
    };
    ewise::restrict_if(context, whole, mask.as_ref())
}
