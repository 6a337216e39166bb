//! All that a matrix owns: its storage, perhaps a cached transpose, and perhaps pending edits.
//!
//! An edit sets or removes one entry. A dense matrix is edited in place. A compressed one collects its edits, as
//! SuiteSparse collects pending tuples and zombies, and merges them when it is next read as a whole. So each edit costs
//! a hash and a search.

mod in_place;
mod merge;
mod pending;

use std::fmt::{self, Display};
use std::sync::Arc;

use self::pending::PendingEdits;
use crate::Result;
use crate::algebra::Scalar;
use crate::storage::{Core, Position, Storage, Values};

#[derive(Clone)]
pub(crate) struct Stored {
    base: Storage,
    /// The transpose of the core of `base`. An edit discards it.
    pub(crate) cached_transpose: Option<Core>,
    pending: Option<Arc<PendingEdits>>,
}

/// A change that makes another matrix from the same arrays.
#[derive(Clone, Copy)]
enum View {
    Transposed,
    /// Every entry has this value.
    Filled(Scalar),
}

impl View {
    fn of(self, storage: &Storage) -> Storage {
        match self {
            Self::Transposed => storage.transposed(),
            Self::Filled(value) => storage.with_values(Values::Iso(value)),
        }
    }
}

impl From<Storage> for Stored {
    fn from(base: Storage) -> Self {
        Self { base, cached_transpose: None, pending: None }
    }
}

impl Stored {
    /// The storage without the pending edits, which do not change its shape, type or layout.
    pub(crate) fn base(&self) -> &Storage {
        &self.base
    }

    /// True if there are pending edits.
    pub(crate) fn is_edited(&self) -> bool {
        self.pending.is_some()
    }

    /// True if the matrix serves as its own cached transpose, as it does once it has been assumed to be symmetric.
    pub(crate) fn is_known_symmetric(&self) -> bool {
        let shares_axis = self.base.major.hyperlist == self.base.minor.hyperlist;
        shares_axis && self.cached_transpose.as_ref().is_some_and(|transpose| transpose.is(&self.base.core))
    }

    pub(crate) fn nnz(&self) -> usize {
        match &self.pending {
            Some(pending) => pending.nnz(),
            None => self.base.core.nnz(),
        }
    }

    /// The storage with the pending edits merged into it.
    pub(crate) fn storage(&self) -> Result<&Storage> {
        match &self.pending {
            Some(pending) => pending.merged_into(&self.base),
            None => Ok(&self.base),
        }
    }

    /// The storage, to be changed. The pending edits are merged, and the cached transpose is discarded.
    pub(crate) fn storage_mut(&mut self) -> Result<&mut Storage> {
        *self = self.storage()?.clone().into();
        Ok(&mut self.base)
    }

    /// The transpose, which shares this matrix's arrays.
    pub(crate) fn transposed(&self) -> Self {
        self.view(View::Transposed)
    }

    /// The matrix with `value` in place of every entry, which shares this one's structure.
    pub(crate) fn filled(&self, value: Scalar) -> Self {
        self.view(View::Filled(value))
    }

    fn view(&self, view: View) -> Self {
        let Ok(storage) = self.storage() else {
            // The edits stay pending in the view, so reading it tries the merge again and reports why that fails.
            let pending = self.pending.as_ref().map(|pending| Arc::new(pending.in_view(view)));
            return Self { base: view.of(&self.base), cached_transpose: None, pending };
        };
        let mut viewed = Self::from(view.of(storage));
        if let Some(core) = &self.cached_transpose {
            viewed.cached_transpose = Some(view.of(&storage.with_transposed_core(core.clone())).core);
        }
        viewed
    }

    /// The entry at a row and a column, if there is one. It does not merge the pending edits.
    pub(crate) fn get(&self, row: u64, col: u64) -> Result<Option<Scalar>> {
        if let Some(pending) = &self.pending {
            if let Some(merged) = pending.merged() {
                return merged.get(row, col);
            }
            if let Some(&value) = pending.edit_at(Position { row, col }) {
                return Ok(value);
            }
        }
        self.base.get(row, col)
    }

    /// Sets an entry, or with no value removes it, and returns the old one.
    pub(crate) fn put(&mut self, row: u64, col: u64, value: Option<Scalar>) -> Result<Option<Scalar>> {
        let old = self.get(row, col)?;
        if old == value {
            return Ok(old);
        }
        let nnz = self.nnz() + usize::from(value.is_some()) - usize::from(old.is_some());
        let is_merged = self.pending.as_ref().is_some_and(|pending| pending.merged().is_some());
        if is_merged || self.cached_transpose.is_some() {
            self.storage_mut()?;
        }
        if self.base.is_dense() {
            let (vector, index) = self.base.layout.order(row, col);
            let place = vector as usize * self.base.core.width + index as usize;
            in_place::put(&mut self.base.core, place, value, nnz)?;
        } else {
            let old_nnz = self.nnz();
            let pending = self.pending.get_or_insert_with(|| Arc::new(PendingEdits::new(old_nnz)));
            Arc::make_mut(pending).insert(Position { row, col }, value, nnz)?;
        }
        Ok(old)
    }
}

impl Display for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.storage().unwrap_or(&self.base).fmt(f)?;
        if self.cached_transpose.is_some() {
            f.write_str(", and in the other layout")?;
        }
        Ok(())
    }
}
