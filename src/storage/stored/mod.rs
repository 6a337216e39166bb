//! All that a matrix owns: its storage, perhaps a cached transpose, and perhaps pending edits.
//!
//! An edit sets or removes one entry. A dense matrix is edited in place. A compressed one stays as it is, as the *base*,
//! and collects its edits beside it, as SuiteSparse collects pending tuples and zombies. Growth is pending likewise.
//!
//! | Module | Job |
//! |---|---|
//! | `tree`, `edits` | The edits in order, in a form that clones can share |
//! | `pending` | A base with its edits, and when they are merged |
//! | `reader`, `excerpt` | Reading a part of the matrix through its edits |
//! | `merge`, `splice` | Making the whole matrix, for an operation that reads all of it |
//! | `change`, `in_place`, `shrink` | Setting an entry, and resizing |

mod change;
mod edits;
mod excerpt;
mod in_place;
mod layouts;
mod merge;
mod pending;
mod reader;
mod shrink;
mod splice;
mod tree;

use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

pub(crate) use reader::Reader;

use self::layouts::{Layouts, View};
use self::pending::Pending;
use self::reader::HostBase;
use self::tree::Key;
use crate::algebra::{Scalar, Type};
use crate::storage::{Array, Core, Layout, Storage};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Stored(State);

#[derive(Clone)]
enum State {
    Merged(Layouts),
    Edited(Edited),
}

/// A view of a matrix with pending edits. All clones and views of that matrix share one merge.
#[derive(Clone)]
struct Edited {
    pending: Arc<Pending>,
    view: View,
    /// The view of the merged matrix, once it has been needed.
    merged: OnceLock<Arc<Layouts>>,
}

impl Edited {
    fn new(pending: Arc<Pending>, view: View) -> Self {
        Self { pending, view, merged: OnceLock::new() }
    }
}

impl From<Storage> for Stored {
    fn from(storage: Storage) -> Self {
        Self(State::Merged(storage.into()))
    }
}

impl Stored {
    /// A matrix in both layouts, given the transpose of its core.
    pub(crate) fn with_transpose(storage: Storage, transpose: Core) -> Self {
        Self(State::Merged(Layouts { storage, cached_transpose: Some(transpose) }))
    }

    /// Rows and columns.
    pub(crate) fn shape(&self) -> (u64, u64) {
        match &self.0 {
            State::Merged(layouts) => layouts.storage.shape(),
            State::Edited(Edited { pending, .. }) => self.layout().order(pending.major_len, pending.minor_len),
        }
    }

    pub(crate) fn layout(&self) -> Layout {
        let layout = self.base().storage.layout;
        if matches!(&self.0, State::Edited(edited) if edited.view.is_transposed) { layout.other() } else { layout }
    }

    pub(crate) fn ty(&self) -> Type {
        self.filling().map_or_else(|| self.base().storage.ty(), |value| value.ty)
    }

    pub(crate) fn nnz(&self) -> usize {
        match &self.0 {
            State::Merged(layouts) => layouts.storage.core.nnz(),
            State::Edited(edited) => edited.pending.nnz,
        }
    }

    /// True if edits or growth are pending. It stays so even after a reader has had them merged.
    pub(crate) fn is_edited(&self) -> bool {
        matches!(self.0, State::Edited(_))
    }

    /// True if the matrix serves as its own cached transpose, as it does once it has been assumed to be symmetric.
    pub(crate) fn is_known_symmetric(&self) -> bool {
        self.base().is_known_symmetric() && self.merged().is_ok_and(Layouts::is_known_symmetric)
    }

    /// The storage with the pending edits merged into it.
    pub(crate) fn storage(&self) -> Result<&Storage> {
        Ok(&self.merged()?.storage)
    }

    /// The transpose of the core of [`Self::storage`], if that is kept.
    pub(crate) fn cached_transpose(&self) -> Result<Option<&Core>> {
        Ok(self.merged()?.cached_transpose.as_ref())
    }

    /// The newest storage that exists and its cached transpose, which may lack pending edits and growth. They tell how
    /// large the matrix is and where it lies.
    pub(crate) fn unmerged(&self) -> (Storage, Option<Core>) {
        let view = match &self.0 {
            State::Merged(_) => View::default(),
            State::Edited(edited) => edited.view,
        };
        let Layouts { storage, cached_transpose } = self.newest().in_view(view);
        (storage, cached_transpose)
    }

    /// The core of [`Self::unmerged`], though perhaps with the values that a view hides.
    pub(crate) fn unmerged_core(&self) -> &Core {
        &self.newest().storage.core
    }

    /// True if the matrix is bitmap or full, or was so before it grew.
    pub(crate) fn is_dense(&self) -> bool {
        self.base().storage.is_dense()
    }

    /// About how many steps a pass over the whole matrix takes.
    pub(crate) fn size(&self) -> usize {
        self.base().storage.size().max(self.nnz())
    }

    /// The transpose, which shares this matrix's arrays.
    pub(crate) fn transposed(&self) -> Self {
        self.in_view(View { is_transposed: true, filling: None })
    }

    /// The matrix with `value` in place of every entry, which shares this one's structure.
    pub(crate) fn filled(&self, value: Scalar) -> Self {
        self.in_view(View { is_transposed: false, filling: Some(value) })
    }

    /// The entry at a row and a column, if there is one. It does not merge the pending edits.
    pub(crate) fn get(&self, row: u64, col: u64) -> Result<Option<Scalar>> {
        let Edited { pending, view, .. } = match &self.0 {
            State::Merged(layouts) => return layouts.storage.get(row, col),
            State::Edited(edited) => edited,
        };
        let (rows, cols) = self.shape();
        if row >= rows || col >= cols {
            return Err(Error::OutOfRange { row, col, rows, cols });
        }
        let (major, minor) = self.layout().order(row, col);
        Ok(pending.get(Key { major, minor })?.map(|value| view.filling.unwrap_or(value)))
    }

    /// A reader of the matrix's vectors in a layout. It is `None` unless they are on the host in that layout.
    pub(crate) fn reader(&self, layout: Layout) -> Option<Reader<'_>> {
        let Layouts { storage, cached_transpose } = self.base();
        let pending = match &self.0 {
            State::Merged(_) => None,
            State::Edited(edited) => Some(&*edited.pending),
        };
        let (major, minor, core, edits) = if layout == self.layout() {
            (&storage.major, &storage.minor, &storage.core, pending.map(|pending| &pending.edits))
        } else {
            let edits = pending.and_then(|pending| pending.transposed_edits.as_ref());
            (&storage.minor, &storage.major, cached_transpose.as_ref()?, edits)
        };
        if !core.arrays().all(Array::is_on_host) {
            return None;
        }
        let (rows, cols) = self.shape();
        let filling = self.filling();
        let base = HostBase::new(major, minor, core, filling).ok()?;
        Some(Reader { layout, minor_len: layout.major(cols, rows), edits, filling, base })
    }

    /// The matrix without its pending edits, and outside any view that was taken since they began.
    fn base(&self) -> &Layouts {
        match &self.0 {
            State::Merged(layouts) => layouts,
            State::Edited(edited) => &edited.pending.base,
        }
    }

    fn newest(&self) -> &Layouts {
        match &self.0 {
            State::Merged(layouts) => layouts,
            State::Edited(Edited { pending, .. }) => pending.merged_already().unwrap_or(&pending.base),
        }
    }

    /// The value of every entry, if that has been put in place of those of the base and the edits.
    fn filling(&self) -> Option<&Scalar> {
        match &self.0 {
            State::Merged(_) => None,
            State::Edited(edited) => edited.view.filling.as_ref(),
        }
    }

    fn merged(&self) -> Result<&Layouts> {
        match &self.0 {
            State::Merged(layouts) => Ok(layouts),
            State::Edited(Edited { pending, view, merged }) => {
                let whole = pending.merged()?;
                Ok(merged.get_or_init(|| Arc::new(whole.in_view(*view))))
            }
        }
    }

    fn in_view(&self, view: View) -> Self {
        Self(match &self.0 {
            State::Merged(layouts) => State::Merged(layouts.in_view(view)),
            State::Edited(edited) => State::Edited(Edited::new(edited.pending.clone(), edited.view.then(view))),
        })
    }
}

impl Display for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layouts = self.merged().unwrap_or(self.base());
        layouts.storage.fmt(f)?;
        if layouts.cached_transpose.is_some() {
            f.write_str(", and in the other layout")?;
        }
        Ok(())
    }
}
