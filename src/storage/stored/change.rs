//! The ways in which a matrix is changed. After an error it has the shape and the entries that it had.

use std::sync::Arc;

use super::layouts::{Layouts, View};
use super::pending::Pending;
use super::tree::Key;
use super::{Edited, State, Stored, in_place};
use crate::Result;
use crate::algebra::Scalar;
use crate::storage::{Storage, ensure_shape};

impl Stored {
    /// Sets an entry, or with no value removes it, and returns the old one.
    pub(crate) fn put(&mut self, row: u64, col: u64, value: Option<Scalar>) -> Result<Option<Scalar>> {
        let old = self.get(row, col)?;
        if old == value {
            return Ok(old);
        }
        self.merge_if_due()?;
        let (major, minor) = self.layout().order(row, col);
        match &mut self.0 {
            State::Merged(Layouts { storage, cached_transpose }) if storage.is_dense() => {
                *cached_transpose = None;
                let place = major as usize * storage.core.width + minor as usize;
                let nnz = storage.core.nnz() + usize::from(value.is_some()) - usize::from(old.is_some());
                in_place::put(&mut storage.core, place, value, nnz)?;
            }
            _ => self.pending_mut().put(Key { major, minor }, old, value)?,
        }
        Ok(old)
    }

    /// Gives the matrix another shape, and drops the entries outside it.
    pub(crate) fn resize(&mut self, shape: (u64, u64)) -> Result<()> {
        ensure_shape(shape)?;
        let (rows, cols) = self.shape();
        let (major_len, minor_len) = self.layout().order(shape.0, shape.1);
        let kept = (rows.min(shape.0), cols.min(shape.1));
        if kept != (rows, cols) {
            self.merged_mut()?.shrink(kept)?;
        }
        if kept != shape {
            self.merge_if_due()?;
            self.pending_mut().grow(major_len, minor_len);
        }
        Ok(())
    }

    /// Makes the merged matrix the base, so that nothing is pending.
    pub(crate) fn merge_edits(&mut self) -> Result<()> {
        if self.is_edited() {
            self.0 = State::Merged(self.merged()?.clone());
        }
        Ok(())
    }

    /// The storage, to be changed. The pending edits are merged, and the cached transpose is discarded.
    pub(crate) fn storage_mut(&mut self) -> Result<&mut Storage> {
        let layouts = self.merged_mut()?;
        layouts.cached_transpose = None;
        Ok(&mut layouts.storage)
    }

    fn merged_mut(&mut self) -> Result<&mut Layouts> {
        self.merge_edits()?;
        let State::Merged(layouts) = &mut self.0 else { unreachable!("the edits have just been merged") };
        Ok(layouts)
    }

    fn merge_if_due(&mut self) -> Result<()> {
        match &self.0 {
            // The edits under a filled view have other values than the view's, so none can be added to them.
            State::Edited(edited) if edited.pending.is_due() || edited.view.filling.is_some() => self.merge_edits(),
            _ => Ok(()),
        }
    }

    fn pending_mut(&mut self) -> &mut Pending {
        if let State::Merged(layouts) = &self.0 {
            self.0 = State::Edited(Edited::new(Arc::new(Pending::new(layouts.clone())), View::default()));
        }
        let State::Edited(edited) = &mut self.0 else { unreachable!("the matrix has just been given edits") };
        edited.merged.take();
        Arc::make_mut(&mut edited.pending)
    }
}
