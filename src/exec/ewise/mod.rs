//! Operations that take each position by itself: apply, select, masking, intersection (emult) and union (eadd).

mod fusion;
mod lookup;
mod pass;
mod union;

pub(super) use fusion::Fusion;
pub(super) use lookup::{keep_flagged, prefers_lookups, renumbered_indices, with_minor_axis};
pub(super) use pass::{BinaryOperator, Probe, pass, predicate};
pub(super) use union::{add_into, union};

use super::Context;
use crate::algebra::{BoundOperator, Type};
use crate::expr::{Closure, Outcome};
use crate::kernel::{Diagonals, EwiseKind, Lookup};
use crate::plan::MaskMatrix;
use crate::storage::{Core, Layout, Storage};
use crate::{Error, Result, burble};

/// A mask is scanned, and the matrix probed, if the matrix has this many times its entries.
const SCAN_MASK_RATIO: usize = 8;

pub(super) fn apply(context: Context<'_>, matrix: &Storage, operator: &BoundOperator) -> Result<Storage> {
    pass(
        context,
        matrix,
        &Probe::scalar(matrix, operator.scalar),
        BinaryOperator::of(operator),
        EwiseKind::Intersection,
    )
}

pub(super) fn select(context: Context<'_>, matrix: &Storage, operator: &BoundOperator) -> Result<Storage> {
    if let Some(diagonals) = selected_diagonals(context, matrix, operator)
        && let Some(core) = matrix.core.as_compressed()
        && let Some(selected) = context.kernels.select_diagonals(&core, diagonals)
    {
        return Ok(matrix.with_core(Core::from(selected?)));
    }
    let test = BinaryOperator { output: Type::Bool, ..BinaryOperator::of(operator) };
    pass(context, matrix, &Probe::scalar(matrix, operator.scalar), test, EwiseKind::Filter { complemented: false })
}

/// An apply or a select by a closure.
pub(super) fn call(context: Context<'_>, matrix: &Storage, closure: &Closure) -> Result<Storage> {
    if !context.kernels.traits().uses_host_memory {
        return Err(Error::NeedsCpu);
    }
    let results = burble::timed("closure", matrix.core.nnz(), "entries", || (closure.map)(matrix, context.first_row))?;
    let changed = matrix.with_values(results);
    match closure.outcome {
        Outcome::Values(_) => Ok(changed),
        Outcome::Selection => filter(context, matrix, &Probe { core: changed.core, lookup: Lookup::Same }, false),
    }
}

/// The diagonals of the matrix's core that `tril`, `triu` or `diag` keeps.
fn selected_diagonals(context: Context<'_>, matrix: &Storage, operator: &BoundOperator) -> Option<Diagonals> {
    if matrix.has_hyperlist() {
        return None;
    }
    let by_row = operator.diagonals()?;
    let in_band = |k: i64| k.saturating_add_unsigned(context.first_row);
    let min = by_row.min.map(in_band);
    let max = by_row.max.map(in_band);
    Some(match matrix.layout {
        Layout::ByRow => Diagonals { min, max },
        Layout::ByColumn => Diagonals { min: max.map(i64::saturating_neg), max: min.map(i64::saturating_neg) },
    })
}

/// The entries of `matrix` whose partner is true, or if `complemented` all the rest.
pub(super) fn filter(context: Context<'_>, matrix: &Storage, probe: &Probe, complemented: bool) -> Result<Storage> {
    pass(context, matrix, probe, BinaryOperator::second(Type::Bool), EwiseKind::Filter { complemented })
}

/// The entries of a mask's matrix that are true, without their values.
pub(super) fn true_entries(context: Context<'_>, mask: &Storage) -> Result<Storage> {
    let structure = mask.with_core(mask.core.without_values());
    if mask.core.is_all_true() {
        return Ok(structure);
    }
    filter(context, &structure, &Probe { core: mask.core.clone(), lookup: Lookup::Same }, false)
}

/// The entries that a mask allows.
pub(super) fn restrict(context: Context<'_>, matrix: &Storage, whole_mask: &MaskMatrix) -> Result<Storage> {
    let MaskMatrix { storage: mask, complemented } = whole_mask;
    if matrix.core.nnz() == 0 || mask.core.nnz() == 0 {
        return if *complemented {
            Ok(matrix.clone())
        } else {
            Storage::empty(matrix.shape(), matrix.layout, matrix.ty())
        };
    }
    let renumbered = renumbered_indices(matrix.row_axis(), matrix.col_axis(), mask);
    if !matrix.is_dense() && prefers_lookups(context, matrix.core.nnz(), renumbered) {
        return lookup::restrict_by_lookups(context, matrix, whole_mask);
    }
    if !complemented && !mask.is_dense() {
        let is_much_sparser = mask.layout == matrix.layout && mask.core.nnz() * SCAN_MASK_RATIO < matrix.core.nnz();
        if matrix.is_dense() || is_much_sparser {
            return intersection(context, &true_entries(context, mask)?, matrix, BinaryOperator::second(matrix.ty()));
        }
    }
    let (matrix, probe) = Probe::align(context, matrix, mask)?;
    filter(context, &matrix, &probe, *complemented)
}

/// As [`restrict`], if there is a mask.
pub(super) fn restrict_if(context: Context<'_>, matrix: Storage, mask: Option<&MaskMatrix>) -> Result<Storage> {
    match mask {
        Some(mask) => restrict(context, &matrix, mask),
        None => Ok(matrix),
    }
}

/// The positions that both matrices have. The one that is cheaper to scan is scanned.
pub(super) fn intersection(
    context: Context<'_>,
    a: &Storage,
    b: &Storage,
    operator: BinaryOperator,
) -> Result<Storage> {
    if a.core.nnz() == 0 || b.core.nnz() == 0 {
        return Storage::empty(a.shape(), a.layout, operator.output);
    }
    let scans_b = !b.is_dense() && (a.is_dense() || (a.layout == b.layout && b.core.nnz() < a.core.nnz()));
    let (scanned, probed, operator) = if scans_b { (b, a, operator.flipped()) } else { (a, b, operator) };
    let (scanned, probe) = Probe::align(context, scanned, probed)?;
    pass(context, &scanned, &probe, operator, EwiseKind::Intersection)
}
