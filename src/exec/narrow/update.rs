//! Updates that reach only a few positions of a large sparse target.
//!
//! Such an update is made to an excerpt with the entries that it can change, and the differences become pending edits.

use crate::exec::eval;
use crate::expr::{Assigned, Assignment, IndexKind, Node, Submatrix};
use crate::storage::{Array, Axis, Layout, Storage, Stored};
use crate::{Backend, Engine, Result};

/// An edit costs as much as this many places of a pass over the target do.
const PLACES_PER_EDIT: usize = 256;

/// The entries of the target that an update can change or remove, if those and the new ones are few. It may replace the
/// update's expression by its result.
pub(in crate::exec) fn reached_entries(
    assignment: &mut Assignment,
    target: &Stored,
    engine: &Engine,
) -> Result<Option<Storage>> {
    let is_on_gpu = engine.backend() == Backend::Gpu || target.unmerged_core().arrays().any(Array::is_on_device);
    let is_edited_in_place = target.is_dense() && !target.is_edited();
    let max_edits = target.size() / PLACES_PER_EDIT;
    if is_on_gpu || is_edited_in_place || assignment.replace || max_edits == 0 {
        return Ok(None);
    }
    let Some(reader) = target.reader(target.layout()) else { return Ok(None) };
    let entries_at = |positions: &Storage| Ok(Some(reader.entries_at(&positions.to_compressed()?)?.into()));

    // An expression's own mask has the shape of the submatrix, if there is one.
    let expression_mask = assignment.expression_mask().filter(|_| assignment.submatrix.is_none());
    if let Some(mask) = assignment.mask.as_ref().or(expression_mask.as_ref())
        && !mask.complemented
        && mask.stored.size() <= max_edits
    {
        return entries_at(mask.stored.storage()?);
    }

    let max_new_entries = match (&assignment.assigned, &assignment.submatrix) {
        (Assigned::Expression(node), _) => node.signature()?.max_work,
        (Assigned::Scalar(_), Some(submatrix)) => {
            let (rows, cols) = submatrix.shape(target.shape())?;
            rows.saturating_mul(cols)
        }
        (Assigned::Scalar(_), None) => u64::MAX,
    };
    if max_new_entries > max_edits as u64 {
        return Ok(None);
    }
    match (&mut assignment.assigned, &assignment.submatrix) {
        (_, Some(submatrix)) => vectors_of_submatrix(target, submatrix, max_edits),
        (Assigned::Expression(node), None) if assignment.accumulator.is_some() => {
            let new = eval::evaluate(node, assignment.method, false, engine)?;
            *node = Node::stored(new.clone());
            entries_at(&new)
        }
        _ => Ok(None),
    }
}

/// The rows or the columns of the target in which a submatrix lies, if those are at hand and small.
fn vectors_of_submatrix(target: &Stored, submatrix: &Submatrix, max_entries: usize) -> Result<Option<Storage>> {
    let (rows, cols) = target.shape();
    for layout in [Layout::ByRow, Layout::ByColumn] {
        let (indices, len) = layout.major((&submatrix.rows, rows), (&submatrix.cols, cols));
        let Some(reader) = target.reader(layout) else { continue };
        if indices.len(len)? > max_entries as u64 {
            continue;
        }
        let list = match &indices.0 {
            IndexKind::All => (0..len).collect(),
            IndexKind::Range(range) => range.clone().collect(),
            IndexKind::List { indices, .. } => indices.to_vec(),
            IndexKind::Vector(_) => continue,
        };
        if let Some(excerpt) = reader.vectors(&Axis::with_hyperlist(len, list)?, max_entries)? {
            return Ok(Some(excerpt.into()));
        }
    }
    Ok(None)
}

/// The target after its entries in `old` have been replaced by those of `new`.
pub(in crate::exec) fn edited(target: &Stored, old: &Storage, new: &Storage) -> Result<Stored> {
    let mut edited = target.clone();
    for (row, col, _) in old.positions()? {
        if new.get(row, col)?.is_none() {
            edited.put(row, col, None)?;
        }
    }
    for (row, col, _) in new.positions()? {
        edited.put(row, col, new.get(row, col)?)?;
    }
    Ok(edited)
}
