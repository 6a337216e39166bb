//! Submatrices that have few positions, that lie in a few short rows or columns, or that are of a small matrix.

use std::ops::Range;

use super::{Direct, Entries, Entry, sort};
use crate::expr::{IndexKind, Indices, Node, Submatrix};
use crate::storage::{Layout, Position};

/// A range of rows or columns, or a short list of them. Its *items* are numbered from zero.
pub(super) enum Selection<'a> {
    Range(Range<u64>),
    List(&'a [u64]),
}

impl<'a> Selection<'a> {
    fn new(indices: &'a Indices, dimension: u64, limit: usize) -> Option<Self> {
        match &indices.0 {
            IndexKind::List { indices, .. } => (indices.len() <= limit).then_some(Self::List(indices)),
            IndexKind::All | IndexKind::Range(_) | IndexKind::Vector(_) => indices.as_range(dimension).map(Self::Range),
        }
    }

    fn len(&self) -> u64 {
        match self {
            Self::Range(range) => range.end - range.start,
            Self::List(list) => list.len() as u64,
        }
    }

    fn index(&self, item: u64) -> u64 {
        match self {
            Self::Range(range) => range.start + item,
            Self::List(list) => list[item as usize],
        }
    }

    /// The items that are this index.
    fn items_of(&self, index: u64) -> impl Iterator<Item = u64> {
        let candidates = match self {
            Self::Range(range) if range.contains(&index) => index - range.start..index - range.start + 1,
            Self::Range(_) => 0..0,
            Self::List(_) => 0..self.len(),
        };
        candidates.filter(move |&item| self.index(item) == index)
    }

    fn has_repeats(&self) -> bool {
        match self {
            Self::Range(_) => false,
            Self::List(list) => (1..list.len()).any(|item| list[..item].contains(&list[item])),
        }
    }
}

/// The rows and the columns of a submatrix.
pub(super) struct Selections<'a> {
    rows: Selection<'a>,
    cols: Selection<'a>,
}

impl<'a> Selections<'a> {
    /// The submatrix must have been checked against the shape.
    pub(super) fn new(submatrix: &'a Submatrix, (rows, cols): (u64, u64), limit: usize) -> Option<Self> {
        let rows = Selection::new(&submatrix.rows, rows, limit)?;
        Some(Self { rows, cols: Selection::new(&submatrix.cols, cols, limit)? })
    }

    pub(super) fn whole((rows, cols): (u64, u64)) -> Self {
        Self { rows: Selection::Range(0..rows), cols: Selection::Range(0..cols) }
    }

    pub(super) fn has_repeats(&self) -> bool {
        self.rows.has_repeats() || self.cols.has_repeats()
    }

    /// Whether a position of the whole matrix is in the submatrix.
    pub(super) fn contains(&self, at: Position) -> bool {
        self.rows.items_of(at.row).next().is_some() && self.cols.items_of(at.col).next().is_some()
    }

    /// Where a position of the submatrix is in the whole matrix.
    pub(super) fn in_whole(&self, at: Position) -> Position {
        Position { row: self.rows.index(at.row), col: self.cols.index(at.col) }
    }

    /// Every position of the submatrix in order, unless there are more than `limit`.
    pub(super) fn positions(&self, limit: usize) -> Option<impl Iterator<Item = Position> + use<>> {
        let width = self.cols.len();
        let count = self.rows.len().checked_mul(width).filter(|&count| count <= limit as u64)?;
        Some((0..count).map(move |place| Position { row: place / width, col: place % width }))
    }
}

impl Direct<'_> {
    pub(super) fn extract(&self, input: &Node, submatrix: &Submatrix) -> Option<Entries> {
        let selections = Selections::new(submatrix, input.signature().ok()?.shape, self.limit)?;
        let mut matrix = self.operand(input)?;
        let mut entries = Vec::new();

        // A lookup for each position pays only if there are no more positions than entries.
        if let Some(positions) = selections.positions(self.limit.min(matrix.nnz())) {
            for at in positions {
                entries.extend(matrix.get(selections.in_whole(at)).map(|value| Entry { at, value }));
            }
            return Some(entries);
        }

        if let Some(all) = matrix.list(self.limit) {
            for &Entry { at, value } in all {
                for row in selections.rows.items_of(at.row) {
                    entries
                        .extend(selections.cols.items_of(at.col).map(|col| Entry { at: Position { row, col }, value }));
                    if entries.len() > self.limit {
                        return None;
                    }
                }
            }
        } else {
            let layout = if selections.rows.len() <= selections.cols.len() { Layout::ByRow } else { Layout::ByColumn };
            let (lines, across) = layout.order(&selections.rows, &selections.cols);
            matrix.arrange(layout, self.limit)?;
            let mut budget = self.limit.checked_sub(usize::try_from(lines.len()).ok()?)?;
            for line in 0..lines.len() {
                matrix.visit_line(layout, lines.index(line), &mut budget, |Entry { at, value }| {
                    for item in across.items_of(layout.major(at.col, at.row)) {
                        let (row, col) = layout.order(line, item);
                        entries.push(Entry { at: Position { row, col }, value });
                    }
                })?;
                if entries.len() > self.limit {
                    return None;
                }
            }
        }
        sort(&mut entries);
        Some(entries)
    }
}
