//! Turns a product into a [`Saxpy`], [`Spmm`] or [`Pull`] job.
//!
//! Those jobs compute by row. A product by column is computed as its transpose, `C' = B'*A'`, whose operands are the
//! same arrays read the other way.

use super::PlannedProduct;
use super::operands::{with_one_inner_axis, without_idle_entries};
use crate::Result;
use crate::exec::{Context, ewise};
use crate::kernel::{Pull, PullMask, RowFilter, Saxpy, SaxpyMask, Spmm};
use crate::plan::MaskMatrix;
use crate::storage::{Axis, Compressed, DenseCore, Layout, Storage};

/// A product as `left * right` by row.
struct ByRow {
    left: Storage<Compressed>,
    right: Storage,
    mask: Option<MaskMatrix>,
    flipxy: bool,
}

impl ByRow {
    fn new(context: Context<'_>, product: &PlannedProduct, layout: Layout) -> Result<Self> {
        let flipxy = layout == Layout::ByColumn;
        let view = |matrix: &Storage| if flipxy { matrix.transposed() } else { matrix.clone() };
        let (left, right) = layout.order(view(&product.a), view(&product.b));
        let mask = product.mask.as_ref().map(|mask| mask.with_storage(view(&mask.storage)));
        Ok(Self { left: context.compressed(&left)?, right, mask, flipxy })
    }

    /// The mask without its false entries, in a layout.
    fn structural_mask(&self, context: Context<'_>, layout: Layout) -> Result<Option<MaskMatrix>> {
        let Some(mask) = &self.mask else { return Ok(None) };
        let allowed = ewise::true_entries(context, &mask.storage)?;
        Ok(Some(mask.with_storage(context.in_layout(&allowed, layout)?)))
    }

    /// True if it is cheaper to compute `left * right` with no mask and look its entries up in the mask afterwards. The
    /// kernel would need the mask without its false entries and numbered as the result is, and for a large mask and a
    /// small product that preparation costs more than the lookups.
    fn has_mask_far_larger_than_product(
        &self,
        context: Context<'_>,
        left: &Storage<Compressed>,
        right: &Storage<Compressed>,
    ) -> Result<bool> {
        let Some(MaskMatrix { storage: mask, .. }) = &self.mask else { return Ok(false) };
        let tested = if mask.core.is_all_true() { 0 } else { mask.core.places() };
        let preparation = tested + ewise::renumbered_indices(&left.major, &right.minor, mask);
        if !ewise::prefers_lookups(context, left.core.nnz(), preparation) {
            return Ok(false);
        }
        let terms = context.kernels.count_terms(&left.core.pattern, &right.core.pattern)?;
        Ok(ewise::prefers_lookups(context, terms, preparation))
    }
}

pub(super) fn saxpy(context: Context<'_>, product: &PlannedProduct, layout: Layout) -> Result<Storage> {
    let operands = ByRow::new(context, product, layout)?;
    let (left, right) = with_one_inner_axis(context, &operands.left, &context.compressed(&operands.right)?)?;
    let left = without_idle_entries(context, left, &right)?;
    if left.core.nnz() == 0 {
        return Storage::empty(product.shape(), layout, product.semiring.ty());
    }
    let masks_result =
        product.fused_top.is_none() && operands.has_mask_far_larger_than_product(context, &left, &right)?;
    let mask = if masks_result { None } else { operands.structural_mask(context, Layout::ByRow)? };
    let flipxy = operands.flipxy;

    // The kernel is spared the rows that are empty, which are put back afterwards.
    let all_rows = mask.as_ref().map_or(Ok(left.major.clone()), |mask| left.major.union(&mask.storage.major))?;
    let left = context.compressed(&context.without_empty_vectors(&left.into())?)?;
    let mask = match mask {
        Some(mask) if left.major.hyperlist.is_some() => {
            Some(mask.with_storage(context.without_empty_vectors(&mask.storage)?))
        }
        mask => mask,
    };
    let (rows, cols) = match &mask {
        Some(mask) => (left.major.union(&mask.storage.major)?, right.minor.union(&mask.storage.minor)?),
        None => (left.major.clone(), right.minor.clone()),
    };
    let mask = match mask {
        Some(MaskMatrix { storage, complemented }) => {
            Some(SaxpyMask { core: context.renumber(&storage, &rows, &cols)?.core, complemented })
        }
        None => None,
    };
    let result_axes = Storage { layout, major: rows.clone(), minor: cols.clone(), core: () };
    let predicates = product.fused_selects.iter().map(|select| ewise::predicate(context, &result_axes, select));
    let job = Saxpy {
        left: context.renumber_compressed(&left, &rows, &left.minor)?.core,
        right: context.renumber_compressed(&right, &right.major, &cols)?.core,
        semiring: product.semiring,
        flipxy,
        mask,
        filter: RowFilter { predicates: predicates.collect(), top: product.fused_top },
    };
    let result = context.matrix_of(layout, rows, cols, context.kernels.saxpy(&job)?)?;
    let result = context.renumber(&result, &all_rows, &result.minor)?;
    ewise::restrict_if(context, result, product.mask.as_ref().filter(|_| masks_result))
}

pub(super) fn spmm(context: Context<'_>, product: &PlannedProduct, layout: Layout) -> Result<Storage> {
    let ByRow { left, right, flipxy, .. } = ByRow::new(context, product, layout)?;
    let inner = left.minor.union(&right.major)?;
    let job = Spmm {
        left: context.renumber_compressed(&left, &left.major, &inner)?.core,
        right: context.kernels.dense(&context.renumber(&right, &inner, &right.minor)?.core)?,
        semiring: product.semiring,
        flipxy,
    };
    let result = context.matrix_of(layout, left.major, right.minor, context.kernels.spmm(&job)?)?;
    // SpMM takes no mask, so the mask is applied to its result.
    ewise::restrict_if(context, result, product.mask.as_ref())
}

pub(super) fn pull(context: Context<'_>, product: &PlannedProduct, layout: Layout) -> Result<Storage> {
    let operands = ByRow::new(context, product, layout)?;
    let mask = operands.structural_mask(context, Layout::ByColumn)?;
    let ByRow { left, right, flipxy, .. } = operands;

    let inner = left.minor.union(right.row_axis())?;
    let rows = match &mask {
        Some(mask) => left.major.union(mask.storage.row_axis())?,
        None => left.major.clone(),
    };
    let vector = context.dense_column(&right, &inner)?;
    let spmv = Spmm {
        left: context.renumber_compressed(&left, &rows, &inner)?.core,
        right: DenseCore { vectors: vector.width, width: 1, ..vector },
        semiring: product.semiring,
        flipxy,
    };
    let core = match mask {
        Some(MaskMatrix { storage, complemented }) => {
            let mask = PullMask { present: context.dense_column(&storage, &rows)?.present, complemented };
            context.kernels.pull(&Pull { product: spmv, mask })?
        }
        None => context.kernels.spmm(&spmv)?,
    };
    context.matrix_of(layout, rows, Axis::plain(1), core)
}
