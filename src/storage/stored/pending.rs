//! The edits that a compressed matrix has collected.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::View;
use super::merge::merge;
use crate::algebra::Scalar;
use crate::storage::{Position, Storage};
use crate::{Error, Result};

/// The new value at each of some positions. `None` removes the entry.
pub(super) type Edits = HashMap<Position, Option<Scalar>>;

#[derive(Clone)]
pub(super) struct PendingEdits {
    edits: Edits,
    /// The number of entries after the edits.
    nnz: usize,
    /// The matrix after the edits, once it has been needed.
    merged: OnceLock<Storage>,
}

impl PendingEdits {
    /// No edits yet, to a matrix of `nnz` entries.
    pub(super) fn new(nnz: usize) -> Self {
        Self { edits: Edits::new(), nnz, merged: OnceLock::new() }
    }

    pub(super) fn nnz(&self) -> usize {
        self.nnz
    }

    pub(super) fn edit_at(&self, position: Position) -> Option<&Option<Scalar>> {
        self.edits.get(&position)
    }

    /// Records an edit that leaves `nnz` entries.
    pub(super) fn insert(&mut self, position: Position, value: Option<Scalar>, nnz: usize) -> Result<()> {
        if self.edits.try_reserve(1).is_err() {
            // A hash map grows by doubling.
            let bytes = 2 * (self.edits.len() as u128 + 1) * size_of::<(Position, Option<Scalar>)>() as u128;
            return Err(Error::OutOfMemory { bytes, available: "this process may have".into() });
        }
        self.edits.insert(position, value);
        self.nnz = nnz;
        self.merged = OnceLock::new();
        Ok(())
    }

    /// The matrix after the edits, if it has been made already.
    pub(super) fn merged(&self) -> Option<&Storage> {
        self.merged.get()
    }

    /// The matrix that the edits make of `base`, which must be the same in every call.
    pub(super) fn merged_into(&self, base: &Storage) -> Result<&Storage> {
        if let Some(merged) = self.merged() {
            return Ok(merged);
        }
        // The merge runs on rayon's threads, which may come here for the same matrix, so it must not hold the lock.
        let merged = merge(&base.to_compressed()?, &self.edits)?;
        Ok(self.merged.get_or_init(|| merged))
    }

    /// The same edits, as they apply to a view of the matrix.
    pub(super) fn in_view(&self, view: View) -> Self {
        let mut viewed = Self::new(self.nnz);
        for (&position, &value) in &self.edits {
            match view {
                View::Transposed => viewed.edits.insert(position.transposed(), value),
                View::Filled(filling) => viewed.edits.insert(position, value.and(Some(filling))),
            };
        }
        viewed
    }
}

#[cfg(test)]
mod tests {
    use super::{PendingEdits, View};
    use crate::Matrix;
    use crate::algebra::Scalar;
    use crate::storage::Position;

    #[test]
    fn edits_that_stay_pending_in_a_view_give_the_view_of_the_edited_matrix() {
        let matrix = Matrix::from_triples((9, 7), [(0, 1, 1.5), (8, 2, 2.5)]).unwrap();
        let mut pending = PendingEdits::new(2);
        pending.insert(Position { row: 3, col: 6 }, Some(Scalar::of(4.5)), 3).unwrap();
        pending.insert(Position { row: 0, col: 1 }, None, 2).unwrap();
        let triples_in = |view: View| {
            let base = view.of(matrix.storage().unwrap());
            let merged = pending.in_view(view).merged_into(&base).unwrap().clone();
            Matrix::<f64>::wrap(merged).to_triples().unwrap()
        };
        assert_eq!(triples_in(View::Transposed), [(2, 8, 2.5), (6, 3, 4.5)]);
        assert_eq!(triples_in(View::Filled(Scalar::of(7.0))), [(3, 6, 7.0), (8, 2, 7.0)]);
    }
}
