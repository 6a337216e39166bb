//! A matrix together with the edits and the growth that have not been merged into it.

use std::sync::{Mutex, OnceLock};

use super::edits::Edits;
use super::layouts::Layouts;
use super::merge;
use super::tree::{Edit, Key};
use crate::algebra::Scalar;
use crate::host::{self, GRAIN};
use crate::storage::Storage;
use crate::{Result, burble};

/// Pending edits are merged, before the next edit, once there is one for this many places of the base. The copy then
/// costs each edit about as much as recording it did, and few enough vectors have edits that reading them stays quick.
const PLACES_PER_EDIT: usize = 64;
/// So many edits may always be pending, since even the smallest merge has fixed costs.
const MIN_MERGED_EDITS: usize = 256;
/// A merge has a thread for this many places. One with fewer places costs less than starting a thread does.
const PLACES_PER_THREAD: usize = 4 * GRAIN;

pub(super) struct Pending {
    pub(super) base: Layouts,
    /// The lengths of the axes, which are no less than those of the base.
    pub(super) major_len: u64,
    pub(super) minor_len: u64,
    /// The number of entries after the edits.
    pub(super) nnz: usize,
    /// Each differs from what the base has at its position.
    pub(super) edits: Edits,
    /// The same edits at their transposed positions, if the base has a cached transpose.
    pub(super) transposed_edits: Option<Edits>,
    /// The matrix after the edits, once it has been needed as a whole.
    merged: OnceLock<Layouts>,
    merging: Mutex<()>,
}

/// A clone is about to be changed, so it has no use for the merged matrix.
impl Clone for Pending {
    fn clone(&self) -> Self {
        Self {
            base: self.base.clone(),
            edits: self.edits.clone(),
            transposed_edits: self.transposed_edits.clone(),
            merged: OnceLock::new(),
            merging: Mutex::new(()),
            ..*self
        }
    }
}

impl Pending {
    pub(super) fn new(base: Layouts) -> Self {
        Self {
            major_len: base.storage.major.len,
            minor_len: base.storage.minor.len,
            nnz: base.storage.core.nnz(),
            edits: Edits::new(),
            transposed_edits: base.cached_transpose.is_some().then(Edits::new),
            base,
            merged: OnceLock::new(),
            merging: Mutex::new(()),
        }
    }

    /// True if a further change should start from the merged matrix: it exists already, or the edits are many.
    pub(super) fn is_due(&self) -> bool {
        self.merged.get().is_some()
            || self.edits.len() >= MIN_MERGED_EDITS.max(self.base.storage.size() / PLACES_PER_EDIT)
    }

    pub(super) fn get(&self, key: Key) -> Result<Option<Scalar>> {
        match self.edits.get(key) {
            Some(edit) => Ok(edit.value(self.base.storage.ty())),
            None => self.get_from_base(key),
        }
    }

    fn get_from_base(&self, key: Key) -> Result<Option<Scalar>> {
        let Storage { layout, major, minor, .. } = &self.base.storage;
        if key.major >= major.len || key.minor >= minor.len {
            return Ok(None);
        }
        let (row, col) = layout.order(key.major, key.minor);
        self.base.storage.get(row, col)
    }

    /// Records that a position which has `old` gets `new`, which differs.
    pub(super) fn put(&mut self, key: Key, old: Option<Scalar>, new: Option<Scalar>) -> Result<()> {
        let has_edit = self.edits.get(key).is_some();
        let undoes_edit = has_edit && self.get_from_base(key)? == new;
        let record = |edits: &mut Edits, key: Key| {
            if undoes_edit {
                edits.forget(key);
            } else if has_edit {
                edits.overwrite(Edit::new(key, new));
            } else {
                edits.insert(Edit::new(key, new));
            }
        };
        record(&mut self.edits, key);
        if let Some(transposed_edits) = &mut self.transposed_edits {
            record(transposed_edits, key.transposed());
        }
        self.nnz = self.nnz + usize::from(new.is_some()) - usize::from(old.is_some());
        self.merged.take();
        Ok(())
    }

    /// Lengthens the axes.
    pub(super) fn grow(&mut self, major_len: u64, minor_len: u64) {
        self.major_len = major_len;
        self.minor_len = minor_len;
        self.merged.take();
    }

    /// The matrix after the edits, if it has been made already.
    pub(super) fn merged_already(&self) -> Option<&Layouts> {
        self.merged.get()
    }

    /// The matrix after the edits. Of the threads that ask at once, one merges and the others wait for it.
    pub(super) fn merged(&self) -> Result<&Layouts> {
        if let Some(merged) = self.merged.get() {
            return Ok(merged);
        }
        let size = self.base.storage.size();
        let threads = (size / PLACES_PER_THREAD).min(rayon::current_num_threads());
        let _turn = (threads > 0).then(|| host::lock(&self.merging));
        if let Some(merged) = self.merged.get() {
            return Ok(merged);
        }
        let _operation = burble::operation("merge edits");
        let merged = burble::timed("merge edits", size, "places", || {
            // The threads that wait may be all of rayon's, so a merge that holds the lock must not need those.
            if threads > 0 { host::on_new_threads(threads, || merge::merge(self))? } else { merge::merge(self) }
        })?;
        Ok(self.merged.get_or_init(|| merged))
    }
}
