//! A matrix with nothing pending, in one layout or in both, and the views of it that share its arrays.

use crate::algebra::Scalar;
use crate::storage::{Core, Storage, Values};

#[derive(Clone)]
pub(super) struct Layouts {
    pub(super) storage: Storage,
    /// The transpose of the storage's core.
    pub(super) cached_transpose: Option<Core>,
}

/// A change that makes another matrix from the same arrays. The default is no change.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct View {
    pub(super) is_transposed: bool,
    /// The value that every entry has in the view.
    pub(super) filling: Option<Scalar>,
}

impl View {
    /// This view, and then another of its result.
    pub(super) fn then(self, next: Self) -> Self {
        Self { is_transposed: self.is_transposed != next.is_transposed, filling: next.filling.or(self.filling) }
    }
}

impl From<Storage> for Layouts {
    fn from(storage: Storage) -> Self {
        Self { storage, cached_transpose: None }
    }
}

impl Layouts {
    pub(super) fn in_view(&self, view: View) -> Self {
        let mut viewed = self.clone();
        if view.is_transposed {
            viewed.storage.layout = self.storage.layout.other();
        }
        if let Some(value) = view.filling {
            viewed.storage.core.values = Values::Iso(value);
            if let Some(transpose) = &mut viewed.cached_transpose {
                transpose.values = Values::Iso(value);
            }
        }
        viewed
    }

    /// True if the matrix serves as its own cached transpose, as it does once it has been assumed to be symmetric.
    pub(super) fn is_known_symmetric(&self) -> bool {
        let Storage { major, minor, core, .. } = &self.storage;
        let is_own_transpose = self.cached_transpose.as_ref().is_some_and(|transpose| transpose.is(core));
        is_own_transpose && major.len == minor.len && major.hyperlist == minor.hyperlist
    }

    /// The matrix in the other layout, if that is cached.
    pub(super) fn in_other_layout(&self) -> Option<Storage> {
        Some(self.storage.with_transposed_core(self.cached_transpose.clone()?))
    }
}
