//! The Kronecker product, and its commonest case, the outer product of two vectors.

use super::ewise::{self, BinaryOperator, Probe};
use super::{Context, strided};
use crate::algebra::{BoundOperator, Function, Side};
use crate::error::ensure;
use crate::kernel::{EwiseKind, Lookup};
use crate::plan::MaskMatrix;
use crate::storage::{Array, Axis, Compressed, Core, Layout, MAX_LOCAL_INDICES, Storage};
use crate::{Result, burble, host};

/// The bytes of an entry's index and of its two positions in the operands.
const ENTRY_BYTES: usize = 12;

/// The entries of the product that `mask` allows.
pub(super) fn kronecker(
    context: Context<'_>,
    mut a: Storage,
    mut b: Storage,
    function: &Function,
    mask: Option<&MaskMatrix>,
) -> Result<Storage> {
    burble::say!("kronecker", function, "kronecker: {function} in {}\nA: {a}\nB: {b}", function.ty);
    let mut function = *function;
    if let Some(side) = function.side {
        // A positional operator gives one operand its positions as values, which are then picked.
        let operand = if side == Side::Left { &mut a } else { &mut b };
        *operand = ewise::apply(context, operand, &BoundOperator::unary(function))?;
        function = Function::pick(function.output, side);
    }
    let ((a_rows, a_cols), (b_rows, b_cols)) = (a.shape(), b.shape());
    if a.core.nnz() == 0 || b.core.nnz() == 0 {
        return Storage::empty((a_rows * b_rows, a_cols * b_cols), Layout::ByRow, function.output);
    }
    match mask {
        Some(MaskMatrix { storage, complemented: false }) if a_cols == 1 && b_rows == 1 => {
            masked_outer_product(context, &a, &b.transposed(), function, storage)
        }
        _ if a_cols == 1 && b_rows == 1 && needs_no_indices(context, &a, &b, &function) => {
            ewise::restrict_if(context, strided::outer(context, &a, &b, function)?, mask)
        }
        _ => ewise::restrict_if(context, whole_product(context, &a, &b, function)?, mask),
    }
}

/// True if the outer product of two vectors is a full matrix that the CPU can write directly.
fn needs_no_indices(context: Context<'_>, a: &Storage, b: &Storage, function: &Function) -> bool {
    let is_full = |vector: &Storage| vector.is_dense() && vector.is_complete();
    context.kernels.traits().uses_host_memory && is_full(a) && is_full(b) && !function.is_positional()
}

/// `function(left[i], right[j])` at each position `(i, j)` of a mask. Both vectors are columns.
fn masked_outer_product(
    context: Context<'_>,
    left: &Storage,
    right: &Storage,
    function: Function,
    mask: &Storage,
) -> Result<Storage> {
    let positions = context.fitted(&context.compressed(&ewise::true_entries(context, mask)?)?.into())?;
    let left = &context.fitted(left)?;
    let right = &context.fitted(right)?;
    let rows = positions.row_axis().union(left.row_axis())?;
    let cols = positions.col_axis().union(right.row_axis())?;
    let (major, minor) = positions.layout.order(&rows, &cols);
    let positions = context.renumber(&positions, major, minor)?;

    let (by_row, by_col) = positions.layout.order(Lookup::BY_VECTOR, Lookup::BY_INDEX);
    let left_probe = Probe { core: context.dense_column(left, &rows)?.into(), lookup: by_row };
    let right_probe = Probe { core: context.dense_column(right, &cols)?.into(), lookup: by_col };
    let lefts =
        ewise::pass(context, &positions, &left_probe, BinaryOperator::second(left.ty()), EwiseKind::Intersection)?;
    ewise::pass(context, &lefts, &right_probe, BinaryOperator::new(function), EwiseKind::Intersection)
}

fn whole_product(context: Context<'_>, a: &Storage, b: &Storage, function: Function) -> Result<Storage> {
    let max = MAX_LOCAL_INDICES as usize;
    ensure!(
        a.core.nnz().max(b.core.nnz()) <= max,
        TooLarge,
        "an operand of a Kronecker product has at most {max} entries"
    );
    let nnz = a.core.nnz() * b.core.nnz();
    if context.kernels.traits().uses_host_memory {
        let entry_bytes = ENTRY_BYTES + a.ty().size() + b.ty().size() + function.output.size();
        host::ensure_room(nnz as u128 * entry_bytes as u128)?;
    }
    let layout = if a.core.nnz() >= b.core.nnz() { a.layout } else { b.layout };
    let a = context.compressed_in_layout(&context.fitted(a)?, layout)?;
    let b = context.compressed_in_layout(&context.fitted(b)?, layout)?;

    let needs_hyperlist = |outer: &Axis, inner: &Axis| {
        outer.hyperlist.is_some()
            || inner.hyperlist.is_some()
            || Axis::needs_hyperlist(outer.len * inner.len, nnz.min(max))
    };
    let major_is_hyper = needs_hyperlist(&a.major, &b.major);
    let minor_is_hyper = needs_hyperlist(&a.minor, &b.minor);
    // A hyperlist of the result has every pair of the operands' local indices, so those that are not in use go first.
    let trim = |operand: &Storage<Compressed>| {
        let has_unused = |axis: &Axis| axis.local_len() > operand.core.nnz();
        let major =
            if major_is_hyper && has_unused(&operand.major) { operand.used_major()? } else { operand.major.clone() };
        let minor =
            if minor_is_hyper && has_unused(&operand.minor) { operand.used_minor()? } else { operand.minor.clone() };
        context.renumber_compressed(operand, &major, &minor)
    };
    let (a, b) = (trim(&a)?, trim(&b)?);
    let major = product_axis(&a.major, &b.major, major_is_hyper)?;
    let minor = product_axis(&a.minor, &b.minor, minor_is_hyper)?;

    let pairs = context.kernels.kronecker(&a.core.pattern, &b.core.pattern, b.core.width)?;
    let spread = |operand: &Compressed, positions: &Array, is_read: bool| -> Result<Core> {
        let values = if is_read { operand.values.clone() } else { operand.to_core().without_values().values };
        let values = values.map(|array| context.kernels.gather(array, positions))?;
        Ok(Core::compressed(minor.local_len(), pairs.pattern.clone(), values))
    };
    let lefts = spread(&a.core, &pairs.outer_positions, function.reads.x)?;
    let rights = Probe { core: spread(&b.core, &pairs.inner_positions, function.reads.y)?, lookup: Lookup::Same };
    let lefts = Storage { layout, major, minor, core: lefts };
    ewise::pass(context, &lefts, &rights, BinaryOperator::new(function), EwiseKind::Intersection)
}

/// The axis with a local index for each pair of those of two axes.
fn product_axis(outer: &Axis, inner: &Axis, is_hyper: bool) -> Result<Axis> {
    let len = outer.len * inner.len;
    if !is_hyper {
        return Ok(Axis::plain(len));
    }
    let _timer = burble::Timer::host("make a hyperlist");
    let block = inner.local_len();
    let index = |local: usize| outer.global_index(local / block) * inner.len + inner.global_index(local % block);
    Axis::with_hyperlist(len, host::tabulate(outer.local_len() * block, index)?)
}
