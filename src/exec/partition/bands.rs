//! A large product that is about to be filtered or reduced is computed a *band* of rows at a time, so that it is never
//! stored whole.

use std::ops::Range;

use super::stack;
use crate::exec::Context;
use crate::exec::evaluate::Evaluator;
use crate::exec::mxm::{self, PlannedProduct, RowOrder};
use crate::expr::{Source, Step};
use crate::kernel::Wanted;
use crate::matrix::Mask;
use crate::plan::{Algorithm, MaskMatrix, Pipeline, Start};
use crate::storage::{Axis, Layout, PatternView, Region, Storage, Structure};
use crate::{Result, burble, host};

/// What an entry of a masked product takes before and after compaction.
const MASKED_ENTRY_BYTES: u64 = 24;
/// A product is too small to cut if all its positions, at this many bytes each, would fit in one band.
const BYTES_PER_POSITION: usize = 64;

/// Some consecutive rows of a result, numbered from the first.
pub(in crate::exec) struct Band {
    pub(in crate::exec) first_row: u64,
    pub(in crate::exec) matrix: Storage,
}

/// What is done with the bands of a result.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::exec) enum BandUse {
    /// They are put together, so cutting saves memory only if a step thins each of them first.
    Stored,
    /// Each is reduced and dropped. This much is read of a result that comes by row.
    Reduced(Wanted),
}

type Consume<'a> = dyn FnMut(Band) -> Result<()> + 'a;

/// The result of a pipeline whose steps drop entries of a product.
pub(in crate::exec) fn evaluate_in_bands(evaluator: Evaluator<'_>, pipeline: &Pipeline) -> Result<Storage> {
    let mut bands = Vec::new();
    for_each_band(evaluator, pipeline, BandUse::Stored, &mut |band| {
        bands.push(band);
        Ok(())
    })?;
    stack(evaluator.context, bands)
}

/// Gives `consume` the result of a pipeline, whole or in consecutive bands.
pub(in crate::exec) fn for_each_band(
    evaluator: Evaluator<'_>,
    pipeline: &Pipeline,
    band_use: BandUse,
    consume: &mut Consume<'_>,
) -> Result<()> {
    let Some(Source::Mxm(a, b, semiring)) = pipeline.source() else {
        return consume(Band { first_row: 0, matrix: evaluator.evaluate(pipeline)? });
    };
    let (mask, steps) = pipeline.split_mask();
    let (rows, cols) = pipeline.shape;
    let needs_whole_columns = steps.iter().any(|step| step.reads_whole_vectors() == Some(Layout::ByColumn));
    let may_be_large =
        rows.min(cols) > 1 && rows.saturating_mul(cols) > (evaluator.context.band_bytes / BYTES_PER_POSITION) as u64;
    let order = if may_be_large && !needs_whole_columns { RowOrder::ByRow } else { RowOrder::Any };
    let mask = match mask {
        Some(mask) => Some(MaskMatrix::of(mask)?),
        None => mxm::mask_of_intersection(evaluator, &steps)?,
    };
    let (mask, steps) = mxm::merge_masks(evaluator.context, mask, steps)?;
    let product = evaluator.plan_product(a, b, semiring, mask.as_ref(), order)?;
    for_each_band_of_product(evaluator, product, order, &steps, band_use, consume)
}

/// As [`for_each_band`], for a product and its steps. The product is cut only if it was planned to come by row.
pub(in crate::exec) fn for_each_band_of_product(
    evaluator: Evaluator<'_>,
    mut product: PlannedProduct,
    order: RowOrder,
    steps: &[&Step<Pipeline>],
    band_use: BandUse,
    consume: &mut Consume<'_>,
) -> Result<()> {
    let context = evaluator.context;
    let steps = product.fuse_steps(context, steps);
    let shrinks_later = band_use != BandUse::Stored || steps.iter().any(|step| step.thins());
    let is_worth_cutting = match product.listing_mask() {
        Some(mask) => exceeds_limit(context, mask.core.nnz()),
        None => shrinks_later && product.fused_top.is_none(),
    };
    let bands = if order == RowOrder::ByRow && is_worth_cutting { cut(context, &mut product)? } else { Vec::new() };
    if bands.len() < 2 {
        let comes_by_row = product.listing_mask().is_some_and(|mask| mask.layout == Layout::ByRow);
        let wanted = match band_use {
            BandUse::Reduced(wanted) if steps.is_empty() && comes_by_row => wanted,
            _ => Wanted::Everything,
        };
        let matrix = evaluator.run_steps(product.compute(context, wanted)?, steps)?;
        return consume(Band { first_row: 0, matrix });
    }

    burble::say!("bands", bands.len(), "the product is computed in {} bands of rows, to save memory", bands.len());
    let to_sliceable = |matrix: &Storage| sliceable(context, matrix);
    let whole = with_row_operands(&product, &to_sliceable)?;
    let steps: Vec<_> =
        steps.iter().map(|step| with_row_operand(evaluator, step, &to_sliceable)).collect::<Result<_>>()?;
    for rows in bands {
        let to_band =
            |matrix: &Storage| context.window(matrix, &Region { rows: rows.clone(), cols: 0..matrix.shape().1 });
        let product = with_row_operands(&whole, &to_band)?;
        let steps: Vec<_> =
            steps.iter().map(|step| with_row_operand(evaluator, step, &to_band)).collect::<Result<_>>()?;
        let in_band = evaluator.at_row(rows.start);
        let matrix =
            in_band.run_steps(product.compute(in_band.context, Wanted::Everything)?, &Vec::from_iter(&steps))?;
        consume(Band { first_row: rows.start, matrix })?;
    }
    Ok(())
}

/// True if a product under a mask of `nnz` entries would pass the memory limit. Such a product is no larger than its
/// mask, and is quicker whole, so it is cut only then.
pub(in crate::exec) fn exceeds_limit(context: Context<'_>, nnz: usize) -> bool {
    context.memory_limit.is_some_and(|limit| (nnz as u64).saturating_mul(MASKED_ENTRY_BYTES) > limit)
}

/// Bands that cover the rows, each with at most about `band_bytes` of the product. The operands are given axes that
/// agree, which would otherwise be matched again for every band.
fn cut(context: Context<'_>, product: &mut PlannedProduct) -> Result<Vec<Range<u64>>> {
    if product.a.core.nnz() == 0 || product.b.core.nnz() == 0 {
        return Ok(Vec::new());
    }
    let band_nnz = (context.band_bytes / product.entry_bytes()).max(1);
    if let Some(mask) = product.listing_mask().cloned() {
        return cut_by_mask(context, product, &mask, band_nnz);
    }
    if let Algorithm::Saxpy(_) = product.algorithm {
        return cut_by_terms(context, product, band_nnz);
    }
    if let Algorithm::Spmm(_) = product.algorithm {
        product.b = context.dense(&product.b)?;
    }
    if product.algorithm == Algorithm::Gemm && product.a.is_complete() {
        // A bitmap with every entry would be cut as a compressed matrix.
        product.a.core.structure = Structure::Full;
    }
    let (rows, width) = (product.a.row_axis(), product.b.col_axis().local_len());
    Ok(rows_between(rows, &host::balanced_cuts(rows.local_len(), band_nnz, |row| row * width)))
}

fn cut_by_mask(
    context: Context<'_>,
    product: &mut PlannedProduct,
    mask: &Storage,
    band_nnz: usize,
) -> Result<Vec<Range<u64>>> {
    let PlannedProduct { a, b, .. } = &*product;
    let mask = context.compressed_in_layout(mask, Layout::ByRow)?;
    let inner = a.minor.union(&b.minor)?;
    let cols = b.major.union(&mask.minor)?;
    let mask = context.renumber_compressed(&mask, &mask.major, &cols)?;
    (product.a, product.b) = (context.renumber(a, &a.major, &inner)?, context.renumber(b, &cols, &inner)?);

    let cuts = PatternView::of_offsets(&mask.core.pattern.offsets)?.cuts(band_nnz);
    let bands = rows_between(&mask.major, &cuts);
    product.mask = Some(MaskMatrix { storage: mask.into(), complemented: false });
    Ok(bands)
}

/// A row has no more entries than it has terms, or than the product has columns.
fn cut_by_terms(context: Context<'_>, product: &mut PlannedProduct, band_nnz: usize) -> Result<Vec<Range<u64>>> {
    let (a, b) = mxm::with_one_inner_axis(context, &context.compressed(&product.a)?, &context.compressed(&product.b)?)?;
    if a.core.nnz() == 0 {
        return Ok(Vec::new());
    }

    let terms_before = context.kernels.terms_before(&a.core.pattern, &b.core.pattern)?;
    let nnz_before = host::prefix_sums(terms_before.windows(2).map(|row| b.core.width.min(row[1] - row[0])));
    let bands = rows_between(&a.major, &host::balanced_cuts(a.core.vectors(), band_nnz, |row| nnz_before[row]));
    (product.a, product.b) = (a.into(), b.into());
    Ok(bands)
}

/// The rows between some local indices, from the first row to the last.
fn rows_between(axis: &Axis, cuts: &[usize]) -> Vec<Range<u64>> {
    let row = |local: usize| match local {
        0 => 0,
        _ if local < axis.local_len() => axis.global_index(local),
        _ => axis.len,
    };
    cuts.windows(2).map(|cut| row(cut[0])..row(cut[1])).collect()
}

type Change<'a> = dyn Fn(&Storage) -> Result<Storage> + 'a;

/// The same product, with `change` made to A and to the mask, which have a row for every row of the result.
fn with_row_operands(product: &PlannedProduct, change: &Change<'_>) -> Result<PlannedProduct> {
    let mask = match &product.mask {
        Some(mask) => Some(mask.with_storage(change(&mask.storage)?)),
        None => None,
    };
    Ok(PlannedProduct { a: change(&product.a)?, mask, ..product.clone() })
}

/// The same step, with `change` made to its operand if that has a row for every row of the result.
fn with_row_operand(evaluator: Evaluator<'_>, step: &Step<Pipeline>, change: &Change<'_>) -> Result<Step<Pipeline>> {
    let changed = |operand: &Pipeline| change(&evaluator.evaluate(operand)?).map(Pipeline::of_matrix);
    Ok(match step {
        Step::Mask(mask) => {
            Step::Mask(Mask { stored: change(mask.stored.storage()?)?.into(), complemented: mask.complemented })
        }
        Step::Intersect(other, function) => match other.source() {
            // An outer product stays unevaluated, so that each band computes it only where it has entries.
            Some(Source::Kronecker(column, row, outer))
                if other.steps.is_empty() && !outer.is_positional() && row.shape.0 == 1 =>
            {
                let column = changed(column)?;
                let shape = (column.shape.0, other.shape.1);
                let source = Source::Kronecker(column, row.clone(), *outer);
                Step::Intersect(Pipeline::new(Start::Source(Box::new(source)), shape, other.ty), *function)
            }
            _ => Step::Intersect(changed(other)?, *function),
        },
        Step::Apply(_)
        | Step::Select(_)
        | Step::Closure(_)
        | Step::Top(..)
        | Step::Cast(_)
        | Step::Widen(_)
        | Step::Layout(_) => step.clone(),
    })
}

/// By row, and not a bitmap, whose bands would each need a count.
fn sliceable(context: Context<'_>, matrix: &Storage) -> Result<Storage> {
    let matrix = context.in_layout(matrix, Layout::ByRow)?;
    if matrix.core.present().is_some() { Ok(context.compressed(&matrix)?.into()) } else { Ok(matrix) }
}
