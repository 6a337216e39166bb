//! Reads single entries, rows and columns of a matrix that may be stored, and large, or listed.

use std::ops::Range;

use super::{Entries, Entry, sort};
use crate::algebra::Scalar;
use crate::host::Flag;
use crate::matrix::Mask;
use crate::storage::{Array, Axis, Core, HostValues, Layout, NO_LOCAL_INDEX, PatternView, Position, Stored};

/// Looking at this many places of a bitmap costs as much as reading one entry.
const PLACES_PER_ENTRY: usize = 8;

/// A stored matrix whose arrays are on the host.
#[derive(Clone, Copy)]
pub(super) struct HostMatrix<'a> {
    stored: &'a Stored,
    layout: Layout,
    major: &'a Axis,
    minor: &'a Axis,
    core: &'a Core,
    pattern: Option<PatternView<'a>>,
    present: Option<&'a [Flag]>,
    values: HostValues<'a>,
}

impl<'a> HostMatrix<'a> {
    pub(super) fn of(stored: &'a Stored) -> Option<Self> {
        let storage = stored.storage().ok()?;
        Self::new(stored, storage.layout, &storage.major, &storage.minor, &storage.core)
    }

    fn new(stored: &'a Stored, layout: Layout, major: &'a Axis, minor: &'a Axis, core: &'a Core) -> Option<Self> {
        if !core.arrays().all(Array::is_on_host) {
            return None;
        }
        let pattern = core.host_pattern().ok()?;
        let present = core.host_present().ok()?;
        Some(Self { stored, layout, major, minor, core, pattern, present, values: core.values.host().ok()? })
    }

    /// The matrix in the other layout, if its transpose is cached.
    fn in_other_layout(&self) -> Option<Self> {
        Self::new(self.stored, self.layout.other(), self.minor, self.major, self.stored.cached_transpose.as_ref()?)
    }

    pub(super) fn nnz(&self) -> usize {
        self.core.nnz()
    }

    pub(super) fn get(&self, at: Position) -> Option<Scalar> {
        let (major, minor) = self.layout.order(at.row, at.col);
        let vector = self.major.local_index(major);
        let index = self.minor.local_index(minor);
        if vector == NO_LOCAL_INDEX || index == NO_LOCAL_INDEX {
            return None;
        }
        let place = match self.pattern {
            Some(pattern) => pattern.find(vector as usize, index)?,
            None => vector as usize * self.core.width + index as usize,
        };
        self.has_entry_at(place).then(|| self.value_at(place))
    }

    /// All the entries, unless there are more than `limit`.
    pub(super) fn list(&self, limit: usize) -> Option<Entries> {
        if self.nnz() > limit || self.core.places() / PLACES_PER_ENTRY > limit {
            return None;
        }
        let mut entries = Vec::with_capacity(self.nnz());
        let mut vector = 0;
        while entries.len() < self.nnz() {
            // A long run of empty vectors is passed by a search.
            if let Some(pattern) = self.pattern.filter(|pattern| pattern.range(vector).is_empty()) {
                vector = pattern.vector_at(entries.len());
            }
            self.visit_vector(vector, |entry| entries.push(entry));
            vector += 1;
        }
        if self.layout == Layout::ByColumn && self.core.vectors > 1 {
            sort(&mut entries);
        }
        Some(entries)
    }

    fn places_of(&self, vector: usize) -> Range<usize> {
        match self.pattern {
            Some(pattern) => pattern.range(vector),
            None => vector * self.core.width..(vector + 1) * self.core.width,
        }
    }

    fn visit_vector(&self, vector: usize, mut visit: impl FnMut(Entry)) {
        let major = self.major.global_index(vector);
        let places = self.places_of(vector);
        for place in places.clone().filter(|&place| self.has_entry_at(place)) {
            let index = match self.pattern {
                Some(pattern) => pattern.indices[place] as usize,
                None => place - places.start,
            };
            let (row, col) = self.layout.order(major, self.minor.global_index(index));
            visit(Entry { at: Position { row, col }, value: self.value_at(place) });
        }
    }

    fn has_entry_at(&self, place: usize) -> bool {
        self.present.is_none_or(|present| present[place].is_set())
    }

    fn value_at(&self, place: usize) -> Scalar {
        Scalar::from_bytes(self.values.ty, self.values.at(place))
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
        if matrix.layout == layout || matrix.core.vectors == 1 {
            return Some(());
        }
        match matrix.in_other_layout() {
            Some(transposed) => *matrix = transposed,
            None => _ = self.list(limit)?,
        }
        Some(())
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
            Self::Stored(matrix) if matrix.layout == layout => {
                let vector = matrix.major.local_index(index);
                if vector != NO_LOCAL_INDEX {
                    *budget = budget.checked_sub(matrix.places_of(vector as usize).len())?;
                    matrix.visit_vector(vector as usize, visit);
                }
            }
            // The line crosses the matrix's only vector.
            Self::Stored(matrix) => {
                *budget = budget.checked_sub(1)?;
                let (row, col) = layout.order(index, matrix.major.global_index(0));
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
