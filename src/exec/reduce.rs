//! Reduction to a vector and to a scalar. A product is reduced a band at a time, or inside its kernel.

use super::evaluate::Evaluator;
use super::ewise::{self, BinaryOperator};
use super::mxm::RowOrder;
use super::partition::{self, Band, BandUse};
use super::{Context, eval, strided};
use crate::algebra::{DynMonoid, DynSemiring, Function, Scalar, Side, Terminal};
use crate::expr::Source;
use crate::kernel::{RowFilter, Saxpy, Spmm, Wanted};
use crate::plan::{Consumer, MaskMatrix, Pipeline};
use crate::storage::{Axis, Core, DenseCore, Layout, Storage, Values};
use crate::{Result, burble};

/// The reduction of every entry, or the identity if there is none.
pub(super) fn to_scalar(evaluator: Evaluator<'_>, pipeline: &Pipeline, monoid: &DynMonoid) -> Result<Scalar> {
    let context = evaluator.context;
    let values_only = BandUse::Reduced(Wanted::ValuesByVector);
    let mut totals = Vec::new();
    let mut reduce_band = |Band { matrix, .. }: Band| {
        burble::say!("reduce", monoid, "reduce: {monoid} in {}\nA: {matrix}", monoid.ty());
        if matrix.core.nnz() > 0 {
            totals.push(context.kernels.reduce_core(&context.cast(&matrix, monoid.ty())?.core, monoid)?);
        }
        Ok(())
    };
    if let (Some(Source::Mxm(a, b, semiring)), Some(mask)) = (pipeline.source(), eval::plain_masked_product(pipeline)) {
        let order = if partition::exceeds_limit(context, mask.stored.nnz()) { RowOrder::ByRow } else { RowOrder::Any };
        let product = evaluator.plan_product(a, b, semiring, Some(&MaskMatrix::of(mask)?), order)?;
        if product.can_reduce_by(monoid) {
            return product.reduce(context, monoid);
        }
        partition::for_each_band_of_product(evaluator, product, order, &[], values_only, &mut reduce_band)?;
    } else if let Some(Source::Mxm(..)) = pipeline.source() {
        partition::for_each_band(evaluator, pipeline, values_only, &mut reduce_band)?;
    } else {
        let fusion = evaluator.fuse(pipeline, Consumer::Reduces)?;
        if fusion.suits_reduction(monoid) {
            return fusion.reduce(monoid);
        }
        reduce_band(Band { first_row: 0, matrix: fusion.store()? })?;
    }
    Ok(monoid.reduce_scalars(totals))
}

/// The column with the reduction of each row, if `layout` is by row, or else of each column.
pub(super) fn to_vector(
    evaluator: Evaluator<'_>,
    pipeline: &Pipeline,
    layout: Layout,
    monoid: &DynMonoid,
) -> Result<Storage> {
    let context = evaluator.context;
    let wanted = if layout == Layout::ByRow { Wanted::ValuesByVector } else { Wanted::Everything };
    let mut parts: Vec<Band> = Vec::new();
    partition::for_each_band(evaluator, pipeline, BandUse::Reduced(wanted), &mut |Band { first_row, matrix }| {
        burble::say!("reduce", monoid, "reduce {layout}: {monoid} in {}\nA: {matrix}", monoid.ty());
        let sums = reduce_each(context, &context.cast(&matrix, monoid.ty())?, layout, monoid)?;
        match (layout, parts.first_mut()) {
            // Every band has a share of each column, but a row lies in one band.
            (Layout::ByColumn, Some(so_far)) => {
                ewise::add_into(context, &mut so_far.matrix, &sums, BinaryOperator::new(monoid.function))?
            }
            _ => parts.push(Band { first_row, matrix: sums }),
        }
        Ok(())
    })?;
    partition::stack(context, parts)
}

/// The reduction of each row or each column of a matrix whose values are of the monoid's type.
fn reduce_each(context: Context<'_>, matrix: &Storage, layout: Layout, monoid: &DynMonoid) -> Result<Storage> {
    let core = &matrix.core;
    let is_along_vectors = matrix.layout == layout;
    let axis = if is_along_vectors { &matrix.major } else { &matrix.minor };
    if core.nnz() == 0 {
        return Storage::empty((axis.len, 1), Layout::ByColumn, monoid.ty());
    }
    if matrix.is_dense() && matrix.is_complete() && core.values.each().is_some() {
        return strided::reduce_full(context, matrix, layout, monoid);
    }
    let can_pad = core.values.each().is_some() && monoid.terminal != Terminal::Always;
    if can_pad && strided::suits_bitmap_pass(context, matrix) {
        return strided::reduce_bitmap(context, matrix, layout, monoid);
    }
    let sums = if is_along_vectors {
        reduce_vectors(context, core, monoid)?
    } else if monoid.exact || context.kernels.traits().scatters_in_order {
        add_vectors(context, &context.without_empty_vectors(matrix)?.core, monoid)?
    } else if let Some(sums) = context.kernels.sum_vectors(&context.kernels.compressed(core)?, monoid)? {
        sums
    } else {
        // The terms need a fixed order, and so a sort, of which a transposition is the cheapest.
        return reduce_each(context, &context.in_layout(matrix, layout)?, layout, monoid);
    };
    context.matrix_of(Layout::ByColumn, Axis::plain(1), axis.clone(), sums)
}

/// One vector with the reduction of each of a core's: its product with a column that has every entry.
fn reduce_vectors(context: Context<'_>, core: &Core, monoid: &DynMonoid) -> Result<Core> {
    let unread = Values::Iso(Scalar::zero(monoid.ty()));
    let job = Spmm {
        left: context.kernels.compressed(core)?,
        right: DenseCore { vectors: core.width, width: 1, present: None, nnz: core.width, values: unread },
        semiring: DynSemiring::new(*monoid, Function::pick(monoid.ty(), Side::Left)),
        flipxy: false,
    };
    context.kernels.transposed(&context.kernels.spmm(&job)?)
}

/// The sum of a core's vectors: the product of a row that has every entry with it.
fn add_vectors(context: Context<'_>, core: &Core, monoid: &DynMonoid) -> Result<Core> {
    let kernels = context.kernels;
    let left = kernels.compressed(&Core::full(1, core.vectors, Values::Iso(Scalar::zero(monoid.ty()))))?;
    let semiring = DynSemiring::new(*monoid, Function::pick(monoid.ty(), Side::Right));
    if core.pattern().is_none() && core.present().is_none() {
        return kernels.spmm(&Spmm { left, right: kernels.dense(core)?, semiring, flipxy: false });
    }
    let right = kernels.compressed(core)?;
    kernels.saxpy(&Saxpy { left, right, semiring, flipxy: false, mask: None, filter: RowFilter::default() })
}
