//! Looks up a few entries on the host by their global indices, where numbering two matrices alike would cost far more.

use super::{Probe, filter};
use crate::Result;
use crate::algebra::Scalar;
use crate::exec::Context;
use crate::kernel::Lookup;
use crate::plan::MaskMatrix;
use crate::storage::{Axis, Compressed, Core, Layout, NO_LOCAL_INDEX, Pattern, Storage, Values};

/// A lookup by binary searches costs as much as renumbering this many indices.
const INDICES_PER_LOOKUP: usize = 32;

/// True if `lookups` cost less than going through `indices` would.
pub(in crate::exec) fn prefers_lookups(context: Context<'_>, lookups: usize, indices: usize) -> bool {
    context.kernels.traits().uses_host_memory && lookups.saturating_mul(INDICES_PER_LOOKUP) < indices
}

/// About how many indices are gone through to give a compressed matrix with these axes, and `other`, the same ones.
pub(in crate::exec) fn renumbered_indices(rows: &Axis, cols: &Axis, other: &Storage) -> usize {
    let mut indices = 0;
    for (ours, layout) in [(rows, Layout::ByRow), (cols, Layout::ByColumn)] {
        let theirs = other.major_axis_in(layout);
        // A minor axis with no hyperlist needs no table, while a major one has its offsets.
        let table_len =
            |axis: &Axis| if axis.hyperlist.is_some() || layout == other.layout { axis.local_len() } else { 0 };
        if ours.hyperlist != theirs.hyperlist {
            indices += table_len(ours) + table_len(theirs);
        }
    }
    indices
}

/// The entries of a compressed matrix that a mask allows.
pub(super) fn restrict_by_lookups(context: Context<'_>, matrix: &Storage, mask: &MaskMatrix) -> Result<Storage> {
    let mut is_allowed = Vec::with_capacity(matrix.core.nnz());
    for (row, col, _) in matrix.positions()? {
        let is_true = mask.storage.get(row, col)?.is_some_and(|value| value.is_true());
        is_allowed.push(is_true != mask.complemented);
    }
    keep_flagged(context, matrix, is_allowed)
}

/// The matrix with another minor axis, and without the entries for which that has no local index.
pub(in crate::exec) fn with_minor_axis(
    context: Context<'_>,
    matrix: &Storage<Compressed>,
    minor: &Axis,
) -> Result<Storage<Compressed>> {
    let old_indices = matrix.core.pattern.host()?.indices.iter();
    let indices: Vec<u32> =
        old_indices.map(|&old| minor.local_index(matrix.minor.global_index(old as usize))).collect();
    let is_found = indices.iter().map(|&index| index != NO_LOCAL_INDEX).collect();
    let pattern = Pattern { offsets: matrix.core.pattern.offsets.clone(), indices: indices.into() };
    let core = Core::compressed(minor.local_len(), pattern, matrix.core.values.clone());
    let renumbered = Storage { layout: matrix.layout, major: matrix.major.clone(), minor: minor.clone(), core };
    context.compressed(&keep_flagged(context, &renumbered, is_found)?)
}

/// The entries of a compressed matrix whose flag is set. The axes stay as they are, even if no entry does.
pub(in crate::exec) fn keep_flagged(context: Context<'_>, matrix: &Storage, flags: Vec<bool>) -> Result<Storage> {
    let count = flags.iter().filter(|&&is_set| is_set).count();
    if count == 0 {
        return Ok(matrix.with_core(Core::empty(matrix.core.vectors, matrix.core.width, matrix.ty())?));
    }
    let core = Core::dense(1, flags.len(), flags.into(), count, Values::Iso(Scalar::TRUE));
    filter(context, matrix, &Probe { core, lookup: Lookup::Same }, false)
}
