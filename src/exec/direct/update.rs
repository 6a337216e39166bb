//! `C<M, replace> accum= T` for a few new entries, where C is small or is only added to.

use super::extract::Selections;
use super::list::filter_map;
use super::operand::{HostMask, HostMatrix};
use super::store::Form;
use super::{Direct, Entries, Entry, merge, sort};
use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::expr::{Assigned, Assignment};
use crate::storage::{Origin, Position, Storage, Stored, Structure};

/// The change that an update makes to its target. It is worked out first and made later, when the expression no longer
/// shares the target's arrays.
pub(in crate::exec) struct Change(Outcome);

enum Outcome {
    /// These entries are written to a dense target.
    InPlace(Entries),
    /// These entries become pending edits of a large target.
    Edits(Entries),
    Replacement(Storage),
}

impl Change {
    pub(super) fn make(self, target: &mut Stored) -> Result<()> {
        match self.0 {
            Outcome::InPlace(entries) => write_in_place(entries, target)?,
            Outcome::Edits(entries) => {
                // The edits go to a clone, so that a failure changes nothing.
                let mut edited = target.clone();
                for Entry { at, value } in entries {
                    edited.put(at.row, at.col, Some(value))?;
                }
                *target = edited;
            }
            Outcome::Replacement(storage) => *target = storage.into(),
        }
        Ok(())
    }
}

fn write_in_place(mut entries: Entries, target: &mut Stored) -> Result<()> {
    // Only a write that has to copy or make an array can fail. If it comes first, a failure changes nothing.
    if let Some(iso) = target.storage()?.core.values.iso()
        && let Some(other) = entries.iter().position(|entry| entry.value != iso)
    {
        entries.swap(0, other);
    }
    for Entry { at, value } in entries {
        target.put(at.row, at.col, Some(value))?;
    }
    if target.storage()?.is_complete() && target.storage()?.core.present().is_some() {
        target.storage_mut()?.core.structure = Structure::Full;
    }
    Ok(())
}

impl Direct<'_> {
    /// The assignment must have been checked against the target.
    pub(in crate::exec) fn prepare_update(
        &self,
        assignment: &Assignment,
        target: &Stored,
        is_vector: bool,
    ) -> Option<Change> {
        let old = HostMatrix::of(target)?;
        let ty = target.ty();
        let is_in_place = target.is_dense() && !target.is_edited();
        let expression_mask = assignment.expression_mask();
        let mask = match assignment.mask.as_ref().or(expression_mask.as_ref()) {
            Some(mask) => Some(HostMask::of(mask)?),
            None => None,
        };
        let region = match &assignment.submatrix {
            // An expression's own mask has the submatrix's shape, which makes this another kind of update.
            Some(_) if expression_mask.is_some() => return None,
            Some(submatrix) => Selections::new(submatrix, target.shape(), self.limit)?,
            None => Selections::whole(target.shape()),
        };
        let mut new = self.new_entries(assignment, &region, mask.as_ref())?;

        let replaces = assignment.replace && mask.is_some();
        let keeps_unmatched = assignment.accumulator.is_some() || assignment.expression().is_none();
        let fills_mask =
            || mask.as_ref().and_then(|mask| mask.list(new.len())).is_some_and(|all| all.len() == new.len());
        if (is_in_place || old.nnz() > self.limit) && !replaces && (keeps_unmatched || fills_mask()) {
            filter_map(&mut new, |entry| Some(self.written(assignment, old.get(entry.at), entry.value, ty)));
            return Some(Change(if is_in_place { Outcome::InPlace(new) } else { Outcome::Edits(new) }));
        }

        let old = old.list(self.limit)?;
        let mut entries = Vec::with_capacity(old.len() + new.len());
        let stays = |at: Position| match &mask {
            Some(mask) if !mask.allows(at) => !assignment.replace,
            _ => keeps_unmatched || !region.contains(at),
        };
        merge(&old, &new, |at, old, new| match (old, new) {
            (_, Some(new)) => entries.push(Entry { at, value: self.written(assignment, old, new, ty) }),
            (Some(value), None) if stays(at) => entries.push(Entry { at, value }),
            _ => {}
        });
        let origin = if is_vector { Origin::ComputedVector } else { Origin::ComputedMatrix };
        let form = Form::suiting(target.shape(), ty, target.layout(), entries.len(), origin);
        Some(Change(Outcome::Replacement(self.store(entries, form)?)))
    }

    /// The entries that are written, at the target's positions. The mask allows them all.
    fn new_entries(
        &self,
        assignment: &Assignment,
        region: &Selections<'_>,
        mask: Option<&HostMask<'_>>,
    ) -> Option<Entries> {
        if region.has_repeats() {
            return None;
        }
        let mut entries = match (&assignment.assigned, mask) {
            (Assigned::Expression(node), Some(mask)) if assignment.mask.is_some() && assignment.submatrix.is_none() => {
                return self.list_under(node, mask);
            }
            (Assigned::Expression(node), _) if assignment.submatrix.is_none() => return self.list(node),
            (Assigned::Expression(node), _) => self.list(node)?,
            (&Assigned::Scalar(value), _) => {
                if let Some(mut allowed) = mask.and_then(|mask| mask.list(self.limit)) {
                    filter_map(&mut allowed, |entry| region.contains(entry.at).then_some(value));
                    return Some(allowed);
                }
                region.positions(self.limit)?.map(|at| Entry { at, value }).collect()
            }
        };
        for entry in &mut entries {
            entry.at = region.in_whole(entry.at);
        }
        if let Some(mask) = mask {
            entries.retain(|entry| mask.allows(entry.at));
        }
        sort(&mut entries);
        Some(entries)
    }

    /// The value that a position of the target gets, in the target's type.
    fn written(&self, assignment: &Assignment, old: Option<Scalar>, new: Scalar, ty: Type) -> Scalar {
        match (&assignment.accumulator, old) {
            (Some(accumulator), Some(old)) => accumulator.apply(old, new).cast(accumulator.output).cast(ty),
            _ => new.cast(ty),
        }
    }
}
