//! The entries of a text file as they are read. Memory follows what the file holds, never what it promises.

use std::borrow::Cow;

use super::Share;
use crate::algebra::{Function, Scalar, Type};
use crate::host::{self, Items};
use crate::storage::{Array, Index, Storage, Values};
use crate::{Layout, Result};

/// The entries of one block of text.
#[derive(Default)]
pub(super) struct Entries {
    pub(super) rows: Vec<u64>,
    pub(super) cols: Vec<u64>,
    /// The bytes of each entry's value, if the file has values.
    pub(super) values: Vec<u8>,
}

impl Entries {
    #[inline(always)]
    pub(super) fn push_position(&mut self, row: u64, col: u64) {
        self.rows.push(row);
        self.cols.push(col);
    }

    #[inline(always)]
    pub(super) fn push_value<T: bytemuck::NoUninit>(&mut self, value: T) {
        self.values.extend_from_slice(bytemuck::bytes_of(&value));
    }

    #[inline(always)]
    pub(super) fn push_edge(&mut self, source: u64, target: u64, weight: Option<f64>) {
        self.push_position(source, target);
        if let Some(weight) = weight {
            self.push_value(weight);
        }
    }

    /// Keeps only the first `len` entries.
    pub(super) fn truncate(&mut self, len: usize) {
        let value_size = self.values.len() / self.rows.len().max(1);
        self.rows.truncate(len);
        self.cols.truncate(len);
        self.values.truncate(len * value_size);
    }
}

/// The row and the column of each entry.
#[derive(Default)]
pub(super) struct Positions<I> {
    pub(super) rows: Vec<I>,
    pub(super) cols: Vec<I>,
}

/// Positions are kept in 32 bits for as long as they fit.
enum AnyPositions {
    Narrow(Positions<u32>),
    Wide(Positions<u64>),
}

/// The entries of all the blocks so far that fall to this reader.
pub(super) struct Collected {
    positions: AnyPositions,
    /// The values, in words so that they are aligned for any type.
    value_words: Vec<u64>,
    value_bytes: usize,
    share: Share,
    /// How many positions have been read, with those left to other readers.
    listed: u64,
    max_row: u64,
    max_col: u64,
}

fn append<T>(list: &mut Vec<T>, more: impl ExactSizeIterator<Item = T>) -> Result<()> {
    host::reserve(list, more.len())?;
    list.extend(more);
    Ok(())
}

impl Collected {
    /// With room set aside, which costs nothing until it is used.
    pub(super) fn new(share: Share, positions: usize, value_bytes: usize) -> Result<Self> {
        let positions = Positions { rows: host::reserved(positions)?, cols: host::reserved(positions)? };
        Ok(Self {
            positions: AnyPositions::Narrow(positions),
            value_words: host::reserved(value_bytes.div_ceil(8))?,
            value_bytes: 0,
            share,
            listed: 0,
            max_row: 0,
            max_col: 0,
        })
    }

    /// With room for about this many edges, since room that is set aside at once gets huge pages. The count is a guess,
    /// so it is no error if there is not that much.
    pub(super) fn for_edges(share: Share, edges: usize, weighted: bool) -> Result<Self> {
        let value_bytes = if weighted { edges.saturating_mul(size_of::<f64>()) } else { 0 };
        Self::new(share, edges, value_bytes).or_else(|_| Self::new(share, 0, 0))
    }

    /// Takes a block's entries, and leaves it empty.
    pub(super) fn take(&mut self, entries: &mut Entries) -> Result<()> {
        self.listed += entries.rows.len() as u64;
        self.max_row = entries.rows.iter().copied().fold(self.max_row, u64::max);
        self.max_col = entries.cols.iter().copied().fold(self.max_col, u64::max);
        if self.share != Share::WHOLE && !entries.rows.is_empty() {
            self.share.drop_others(entries);
        }
        if self.max_row.max(self.max_col) > u32::MAX.into() {
            self.positions = AnyPositions::Wide(self.take_positions()?);
        }
        match &mut self.positions {
            AnyPositions::Narrow(positions) => {
                append(&mut positions.rows, entries.rows.iter().map(|&row| row as u32))?;
                append(&mut positions.cols, entries.cols.iter().map(|&col| col as u32))?;
            }
            AnyPositions::Wide(positions) => {
                append(&mut positions.rows, entries.rows.iter().copied())?;
                append(&mut positions.cols, entries.cols.iter().copied())?;
            }
        }
        self.append_values(&entries.values)?;
        entries.truncate(0);
        Ok(())
    }

    fn append_values(&mut self, values: &[u8]) -> Result<()> {
        let start = self.value_bytes;
        self.value_bytes += values.len();
        let more_words = self.value_bytes.div_ceil(8) - self.value_words.len();
        append(&mut self.value_words, std::iter::repeat_n(0, more_words))?;
        bytemuck::cast_slice_mut(&mut self.value_words)[start..self.value_bytes].copy_from_slice(values);
        Ok(())
    }

    /// How many positions have been read, with those left to other readers.
    pub(super) fn listed(&self) -> u64 {
        self.listed
    }

    /// The largest row and the largest column that have been read, if any have.
    pub(super) fn max_position(&self) -> Option<(u64, u64)> {
        (self.listed > 0).then_some((self.max_row, self.max_col))
    }

    pub(super) fn take_positions(&mut self) -> Result<Positions<u64>> {
        let widened = |list: Vec<u32>| host::tabulate(list.len(), |entry| u64::from(list[entry]));
        match std::mem::replace(&mut self.positions, AnyPositions::Wide(Positions::default())) {
            AnyPositions::Narrow(narrow) => Ok(Positions { rows: widened(narrow.rows)?, cols: widened(narrow.cols)? }),
            AnyPositions::Wide(wide) => Ok(wide),
        }
    }

    /// Replaces the positions by those that `change` makes of them.
    pub(super) fn change_positions<Out>(&mut self, change: impl FnOnce(&mut Positions<u64>) -> Out) -> Result<Out> {
        let mut positions = self.take_positions()?;
        let out = change(&mut positions);
        self.positions = AnyPositions::Wide(positions);
        Ok(out)
    }

    /// Lowers every row and column so that `first` becomes zero.
    pub(super) fn count_from(&mut self, first: u64) {
        match &mut self.positions {
            AnyPositions::Narrow(Positions { rows, cols }) => {
                rows.iter_mut().chain(cols).for_each(|id| *id -= first as u32)
            }
            AnyPositions::Wide(Positions { rows, cols }) => rows.iter_mut().chain(cols).for_each(|id| *id -= first),
        }
    }

    pub(super) fn take_values(&mut self, ty: Type) -> Array {
        self.value_words.shrink_to_fit();
        Array::new(ty, Items::Words(std::mem::take(&mut self.value_words), std::mem::take(&mut self.value_bytes)))
    }

    /// The values, which must be `f64`, as a list.
    pub(super) fn take_weights(&mut self) -> Vec<f64> {
        self.value_bytes = 0;
        std::mem::take(&mut self.value_words).into_iter().map(f64::from_bits).collect()
    }

    /// The matrix, in the layout that the entries came in. With no values, each entry is a one.
    pub(super) fn build(mut self, shape: (u64, u64), duplicates: Function) -> Result<Storage> {
        let values = match self.value_bytes {
            0 => Values::Iso(Scalar::TRUE.cast(duplicates.ty)),
            _ => Values::of(self.take_values(duplicates.ty))?,
        };
        match self.positions {
            AnyPositions::Narrow(positions) => positions.build(shape, values, duplicates),
            AnyPositions::Wide(positions) => positions.build(shape, values, duplicates),
        }
    }
}

impl<I: Index> Positions<I> {
    fn build(self, shape: (u64, u64), values: Values, duplicates: Function) -> Result<Storage> {
        let layout = if self.cols.is_sorted() && !self.rows.is_sorted() { Layout::ByColumn } else { Layout::ByRow };
        Storage::build(shape, layout, Cow::Owned(self.rows), Cow::Owned(self.cols), values, Some(duplicates))
    }
}
