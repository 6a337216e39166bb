//! What a matrix owns: its storage, perhaps the same in the other layout, and changes to single entries.
//!
//! A dense matrix is changed in place. A compressed one collects its changes, and takes them all in when it is next
//! read as a whole, so that each costs a hash and a search.

mod merge;

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use crate::algebra::Scalar;
use crate::storage::{Array, Core, Storage, Structure, Values};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Stored {
    base: Storage,
    /// The core of `base` transposed.
    pub(crate) cached_transpose: Option<Core>,
    edits: Option<Arc<Edits>>,
}

#[derive(Clone, Default)]
struct Edits {
    /// The new value, or none, at each (row, column).
    changes: HashMap<(u64, u64), Option<Scalar>>,
    entries: usize,
    /// The storage with the changes in it, or why it could not be made.
    merged: OnceLock<Result<Storage, String>>,
}

impl From<Storage> for Stored {
    fn from(base: Storage) -> Self {
        Self { base, cached_transpose: None, edits: None }
    }
}

impl Stored {
    /// The storage before any changes that are waiting. Its shape, type and layout hold after them.
    pub(crate) fn base(&self) -> &Storage {
        &self.base
    }

    pub(crate) fn is_edited(&self) -> bool {
        self.edits.is_some()
    }

    pub(crate) fn nnz(&self) -> usize {
        self.edits.as_ref().map_or(self.base.core.nnz(), |edits| edits.entries)
    }

    pub(crate) fn storage(&self) -> Result<&Storage> {
        let Some(edits) = &self.edits else { return Ok(&self.base) };
        if edits.merged.get().is_none() {
            let _ = edits.merged.set(Ok(self.base.edited(&edits.changes)?));
        }
        edits.merged.get().expect("it was set").as_ref().map_err(|cause| Error::Invalid(cause.clone()))
    }

    /// The storage, to be changed.
    pub(crate) fn storage_mut(&mut self) -> Result<&mut Storage> {
        *self = self.storage()?.clone().into();
        Ok(&mut self.base)
    }

    /// Another view of the same data. If the changes cannot be taken in, the view fails when it is read.
    pub(crate) fn view(&self, change: impl Fn(&Storage) -> Storage) -> Self {
        let cached_transpose = self
            .cached_transpose
            .as_ref()
            .map(|cached_transpose| change(&self.base.with_transposed_core(cached_transpose.clone())).core);
        match self.storage() {
            Ok(storage) => Self { base: change(storage), cached_transpose, edits: None },
            Err(cause) => {
                let edits = Edits { merged: Err(cause.to_string()).into(), entries: self.nnz(), ..Edits::default() };
                Self { base: change(&self.base), cached_transpose, edits: Some(Arc::new(edits)) }
            }
        }
    }

    pub(crate) fn get(&self, row: u64, col: u64) -> Result<Option<Scalar>> {
        match self.edits.as_ref().map(|edits| (edits.merged.get(), edits.changes.get(&(row, col)))) {
            Some((Some(_), _)) => self.storage()?.get(row, col),
            Some((None, Some(&change))) => Ok(change),
            _ => self.base.get(row, col),
        }
    }

    /// Sets or removes an entry, and returns the old one.
    pub(crate) fn put(&mut self, row: u64, col: u64, value: Option<Scalar>) -> Result<Option<Scalar>> {
        let (old, entries) = (self.get(row, col)?, self.nnz());
        if old == value {
            return Ok(old);
        }
        let entries = entries + usize::from(value.is_some()) - usize::from(old.is_some());
        if self.cached_transpose.is_some() || self.edits.as_ref().is_some_and(|edits| edits.merged.get().is_some()) {
            self.storage_mut()?;
        }
        if self.base.core.pattern().is_none() {
            let (vector, index) = self.base.layout.order(row, col);
            let place = vector as usize * self.base.core.width + index as usize;
            self.base.core.put(place, value, entries)?;
        } else {
            let edits = Arc::make_mut(self.edits.get_or_insert_default());
            edits
                .changes
                .try_reserve(1)
                .map_err(|cause| Error::Invalid(format!("the change cannot be kept: {cause}")))?;
            edits.changes.insert((row, col), value);
            (edits.entries, edits.merged) = (entries, OnceLock::new());
        }
        Ok(old)
    }
}

impl Core {
    /// Changes one place of a dense core, which then has `entries`.
    fn put(&mut self, place: usize, value: Option<Scalar>, entries: usize) -> Result<()> {
        let places = self.places();
        if value.is_none() && self.present().is_none() {
            self.structure = Structure::Bitmap { present: Array::filled(Scalar::TRUE, places)?, entries: places };
        }
        if let Some(iso) = self.values.iso().filter(|&iso| value.is_some_and(|value| value != iso)) {
            self.values = Values::Each(Array::filled(iso, places)?);
        }
        let values = if let Values::Each(array) = &mut self.values { Some(array.bytes_mut()?) } else { None };
        if let Structure::Bitmap { present, entries: count } = &mut self.structure {
            (present.bytes_mut()?[place], *count) = (value.is_some().into(), entries);
        }
        if let Some((values, value)) = values.zip(value) {
            values[place * value.ty.size()..][..value.ty.size()].copy_from_slice(value.bytes());
        }
        Ok(())
    }
}

impl Display for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.storage().unwrap_or(&self.base).fmt(f)?;
        self.cached_transpose.iter().try_for_each(|_| f.write_str(", and in the other layout"))
    }
}
