//! Brings the operands of a product into the form that its algorithm takes.

use super::RowOrder;
use crate::algebra::{BoundOperator, DynSemiring, Scalar, Side, Type};
use crate::exec::ewise::Probe;
use crate::exec::{Context, ewise};
use crate::expr::Method;
use crate::kernel::Lookup;
use crate::plan::{Algorithm, Factor, MaskMatrix};
use crate::storage::{Compressed, Core, Layout, Storage, Values};
use crate::{Result, host};

/// Flagging this many inner indices costs less than the product spends on one entry that has no terms.
const INNER_INDICES_PER_ENTRY: usize = 2;

/// Removes a positional multiplier. One operand is given the row or column index of each entry as its value, and the
/// semiring that is returned picks that operand's values. Either operand can supply the inner index, so then the one
/// with fewer entries does.
pub(super) fn positions_as_values(
    context: Context<'_>,
    a: &mut Factor,
    b: &mut Factor,
    semiring: &DynSemiring,
) -> Result<DynSemiring> {
    let multiply = &semiring.multiply;
    let Some(named_side) = multiply.side else { return Ok(*semiring) };
    let (named, other, is_inner_index) = match named_side {
        Side::Left => (a, b, multiply.reads.col),
        Side::Right => (b, a, multiply.reads.row),
    };
    let positions = BoundOperator::unary(*multiply);
    if is_inner_index && other.storage.core.nnz() < named.storage.core.nnz() {
        *other = ewise::apply(context, &other.storage.transposed(), &positions)?.transposed().into();
        Ok(semiring.on_values(named_side.other()))
    } else {
        *named = ewise::apply(context, &named.storage, &positions)?.into();
        Ok(semiring.on_values(named_side))
    }
}

/// Makes iso an operand whose values the multiplier ignores, so that they are neither cast, transposed nor uploaded.
pub(super) fn drop_unread_values(a: &mut Factor, b: &mut Factor, semiring: &DynSemiring) {
    let reads = semiring.multiply.reads;
    for (factor, is_read) in [(a, reads.x), (b, reads.y)] {
        if !is_read {
            factor.fill(Scalar::zero(semiring.ty()));
        }
    }
}

/// If an operand has far fewer entries than its axes have indices, gives it hyperlists of the indices in use. This is
/// skipped if the operands can be multiplied row-wise as they are, since that is the only algorithm that does not visit
/// every local index.
pub(super) fn fit_unless_row_wise(context: Context<'_>, a: &mut Factor, b: &mut Factor, order: RowOrder) -> Result<()> {
    let is_kept_in = |factor: &Factor, layout| factor.storage.layout == layout || factor.cached_transpose.is_some();
    let are_kept_in = |layout| is_kept_in(a, layout) && is_kept_in(b, layout);
    let is_row_wise = are_kept_in(Layout::ByRow) || (order == RowOrder::Any && are_kept_in(Layout::ByColumn));
    if is_row_wise && context.method != Some(Method::Dot) {
        return Ok(());
    }
    for factor in [a, b] {
        if factor.cached_transpose.is_none() {
            factor.storage = context.fitted(&factor.storage)?;
        }
    }
    Ok(())
}

/// Gives a mask with few entries a hyperlist of the minor indices that it uses, if the algorithm would otherwise have
/// to match its whole minor axis to an operand's.
pub(super) fn fit_mask(
    context: Context<'_>,
    mask: &MaskMatrix,
    a: &Storage,
    b: &Storage,
    algorithm: Algorithm,
) -> Result<MaskMatrix> {
    let matrix = &mask.storage;
    let result_minor = matrix.layout.major(b.col_axis(), a.row_axis());
    let is_matched = !matches!(algorithm, Algorithm::Saxpy(_)) && matrix.minor.hyperlist != result_minor.hyperlist;
    if is_matched && !matrix.major.is_oversized(matrix.core.nnz()) {
        return Ok(mask.with_storage(context.fitted(matrix)?));
    }
    Ok(mask.clone())
}

/// Makes sure that an operand is available in a layout, by giving it a cached transpose if need be.
pub(super) fn keep_in_layout(context: Context<'_>, factor: &mut Factor, layout: Layout) -> Result<()> {
    if factor.at_hand(layout).is_none() {
        factor.cached_transpose = Some(context.kernels.transposed(&factor.storage.core)?);
    }
    Ok(())
}

/// A and B in the layouts that an algorithm needs, with values of type `ty`.
///
/// If the two are one matrix, it is transposed and cast once, and the results share their arrays. That is how kernels
/// see that a product is symmetric.
pub(super) fn arrange(
    context: Context<'_>,
    mut a: Factor,
    mut b: Factor,
    algorithm: Algorithm,
    ty: Type,
) -> Result<(Storage, Storage)> {
    let (a_layout, b_layout) = match algorithm {
        Algorithm::Dot | Algorithm::Pull(_) => (Layout::ByRow, Layout::ByColumn),
        Algorithm::Saxpy(layout) | Algorithm::Spmm(layout) => (layout, layout),
        Algorithm::Gemm => (a.storage.layout, b.storage.layout),
    };
    let is_one_matrix = a.storage.core.is(&b.storage.core);
    let a_is_transposed = a.storage.layout != a_layout;
    let b_is_transposed = b.storage.layout != b_layout;
    if is_one_matrix && algorithm == Algorithm::Dot && a_is_transposed != b_is_transposed {
        transpose_unless_symmetric(context, if a_is_transposed { &mut a } else { &mut b })?;
    }

    keep_in_layout(context, &mut a, a_layout)?;
    if is_one_matrix && a_is_transposed && b_is_transposed {
        b.cached_transpose.clone_from(&a.cached_transpose);
    }
    keep_in_layout(context, &mut b, b_layout)?;
    let at_hand = |factor: &Factor, layout| factor.at_hand(layout).expect("it was transposed if need be");
    let (a, b) = (at_hand(&a, a_layout), at_hand(&b, b_layout));

    let cast_a = context.cast(&a, ty)?;
    let cast_b = if a.core.is(&b.core) { b.with_core(cast_a.core.clone()) } else { context.cast(&b, ty)? };
    Ok((cast_a, cast_b))
}

/// Renumbers the operands of a row-wise product so that the indices of `left` number the vectors of `right`. Entries of
/// `left` that have no term may be dropped.
pub(in crate::exec) fn with_one_inner_axis(
    context: Context<'_>,
    left: &Storage<Compressed>,
    right: &Storage<Compressed>,
) -> Result<(Storage<Compressed>, Storage<Compressed>)> {
    let longer_axis = left.minor.local_len().max(right.major.local_len());
    let are_alike = left.minor.hyperlist == right.major.hyperlist;
    if !are_alike && ewise::prefers_lookups(context, left.core.nnz(), longer_axis) {
        return Ok((ewise::with_minor_axis(context, left, &right.major)?, right.clone()));
    }
    let mut left = left.clone();
    if right.major.hyperlist.is_some() && !are_alike && context.is_oversized(&left.minor, left.core.nnz()) {
        left = left.with_used_minor()?;
    }
    let inner = left.minor.union(&right.major)?;
    let left = context.renumber_compressed(&left, &left.major, &inner)?;
    Ok((left, context.renumber_compressed(right, &inner, &right.minor)?))
}

/// The left operand of a row-wise product, without the entries that meet an empty vector of `right`, if those are likely
/// to be most. On the CPU, a pass that drops an entry costs a fraction of what the product spends on one with no terms.
pub(super) fn without_idle_entries(
    context: Context<'_>,
    left: Storage<Compressed>,
    right: &Storage<Compressed>,
) -> Result<Storage<Compressed>> {
    let inner = right.core.vectors();
    let is_on_cpu = context.kernels.traits().uses_host_memory;
    if !is_on_cpu || left.core.nnz() < inner / INNER_INDICES_PER_ENTRY || !right.core.is_mostly_empty()? {
        return Ok(left);
    }
    let right = right.core.pattern.host()?;
    let is_used = host::tabulate(inner, |vector| !right.range(vector).is_empty())?;
    let used = host::count_set(bytemuck::cast_slice(&is_used));
    let core = Core::dense(1, inner, is_used.into(), used, Values::Iso(Scalar::TRUE));
    let kept = ewise::filter(context, &left.into(), &Probe { core, lookup: Lookup::BY_INDEX }, false)?;
    context.compressed(&kept)
}

/// Gives a cached transpose to a matrix that is squared by dot products. If the matrix turns out to equal its
/// transpose, it serves as its own, which lets the kernel compute only half of the dot products.
fn transpose_unless_symmetric(context: Context<'_>, factor: &mut Factor) -> Result<()> {
    let core = &factor.storage.core;
    if factor.cached_transpose.is_none() && core.pattern().is_some() {
        let transposed = context.kernels.transposed(core)?;
        let is_symmetric = context.kernels.is_symmetric(core, &transposed)?;
        factor.cached_transpose = Some(if is_symmetric { core.clone() } else { transposed });
    }
    Ok(())
}
