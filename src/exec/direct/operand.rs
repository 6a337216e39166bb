//! Reads single entries, rows and columns of a matrix that may be stored, and large, or listed.

use super::{Entries, Entry, sort};
use crate::algebra::Scalar;
use crate::matrix::Mask;
use crate::storage::{Layout, Position, Reader, Stored};

/// Looking at this many places of a bitmap costs as much as reading one entry.
const PLACES_PER_ENTRY: usize = 8;

/// A stored matrix whose arrays are on the host.
#[derive(Clone, Copy)]
pub(super) struct HostMatrix<'a> {
    stored: &'a Stored,
    reader: Reader<'a>,
}

impl<'a> HostMatrix<'a> {
    pub(super) fn of(stored: &'a Stored) -> Option<Self> {
        Self::in_layout(stored, stored.layout())
    }

    fn in_layout(stored: &'a Stored, layout: Layout) -> Option<Self> {
        Some(Self { stored, reader: stored.reader(layout)? })
    }

    pub(super) fn nnz(&self) -> usize {
        self.stored.nnz()
    }

    pub(super) fn get(&self, at: Position) -> Option<Scalar> {
        self.reader.get(at)
    }

    /// All the entries, unless there are more than `limit`.
    pub(super) fn list(&self, limit: usize) -> Option<Entries> {
        if self.nnz() > limit {
            return None;
        }
        let storage = self.stored.storage().ok()?;
        if storage.core.places() / PLACES_PER_ENTRY > limit {
            return None;
        }
        let mut entries = Vec::with_capacity(self.nnz());
        Reader::of(storage).ok()?.visit_all(|at, value| entries.push(Entry { at, value }));
        if storage.layout == Layout::ByColumn && storage.core.vectors > 1 {
            sort(&mut entries);
        }
        Some(entries)
    }

    /// True if the matrix is a single row or column, which is its only vector.
    fn is_one_vector(&self) -> bool {
        let (rows, cols) = self.stored.shape();
        self.reader.layout().major(rows, cols) == 1
    }
}

/// A mask whose arrays are on the host.
pub(super) struct HostMask<'a> {
    matrix: HostMatrix<'a>,
    complemented: bool,
}

impl<'a> HostMask<'a> {
    pub(super) fn of(mask: &'a Mask) -> Option<Self> {
        Some(Self { matrix: HostMatrix::of(&mask.stored)?, complemented: mask.complemented })
    }

    pub(super) fn allows(&self, at: Position) -> bool {
        self.matrix.get(at).is_some_and(|value| value.is_true()) != self.complemented
    }

    /// An entry for each position that is allowed, if the mask lists no more than `limit`.
    pub(super) fn list(&self, limit: usize) -> Option<Entries> {
        if self.complemented {
            return None;
        }
        let mut entries = self.matrix.list(limit)?;
        entries.retain(|entry| entry.value.is_true());
        Some(entries)
    }
}

/// An operand as it was given or computed.
pub(super) enum Operand<'a> {
    Stored(HostMatrix<'a>),
    Listed(Entries),
}

impl Operand<'_> {
    pub(super) fn nnz(&self) -> usize {
        match self {
            Self::Stored(matrix) => matrix.nnz(),
            Self::Listed(entries) => entries.len(),
        }
    }

    pub(super) fn get(&self, at: Position) -> Option<Scalar> {
        match self {
            Self::Stored(matrix) => matrix.get(at),
            Self::Listed(entries) => Some(entries[entries.binary_search_by_key(&at, |entry| entry.at).ok()?].value),
        }
    }

    /// All the entries, unless there are more than `limit`.
    pub(super) fn list(&mut self, limit: usize) -> Option<&[Entry]> {
        if let Self::Stored(matrix) = self {
            *self = Self::Listed(matrix.list(limit)?);
        }
        match self {
            Self::Listed(entries) => Some(entries),
            Self::Stored(_) => None,
        }
    }

    /// Makes it cheap to visit single rows, if `layout` is by row, or else single columns.
    pub(super) fn arrange(&mut self, layout: Layout, limit: usize) -> Option<()> {
        let Self::Stored(matrix) = self else { return Some(()) };
        if matrix.reader.layout() == layout || matrix.is_one_vector() {
            return Some(());
        }
        match HostMatrix::in_layout(matrix.stored, layout) {
            Some(transposed) => *matrix = transposed,
            None => _ = self.list(limit)?,
        }
        Some(())
    }

    /// False if some rows or columns, for which the operand has been arranged, are sure to have over `limit` entries.
    pub(super) fn may_have_few_in(&self, layout: Layout, lines: impl Iterator<Item = u64>, limit: usize) -> bool {
        match self {
            Self::Stored(HostMatrix { reader, .. }) if reader.layout() == layout => {
                lines.map(|index| reader.places_before_edits(index)).sum::<usize>() <= limit
            }
            _ => true,
        }
    }

    /// Visits the entries of a row or a column, for which the operand has been [arranged](Self::arrange). Their number
    /// is taken from `budget`, and if that is too small, none may have been visited.
    pub(super) fn visit_line(
        &self,
        layout: Layout,
        index: u64,
        budget: &mut usize,
        mut visit: impl FnMut(Entry),
    ) -> Option<()> {
        match self {
            Self::Stored(HostMatrix { reader, .. }) if reader.layout() == layout => {
                *budget = budget.checked_sub(reader.vector_cost(index, *budget + 1))?;
                reader.visit_vector(index, |at, value| visit(Entry { at, value }));
            }
            // The line crosses the matrix's only vector.
            Self::Stored(matrix) => {
                *budget = budget.checked_sub(1)?;
                let (row, col) = layout.order(index, 0);
                let at = Position { row, col };
                if let Some(value) = matrix.get(at) {
                    visit(Entry { at, value });
                }
            }
            Self::Listed(entries) => {
                for entry in entries.iter().filter(|entry| layout.major(entry.at.row, entry.at.col) == index) {
                    *budget = budget.checked_sub(1)?;
                    visit(*entry);
                }
            }
        }
        Some(())
    }
}
