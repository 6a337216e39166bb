//! The entries of a text file as they are read. Memory follows what the file holds, never what it promises.

use std::borrow::Cow;

use super::Share;
use crate::algebra::{Function, Scalar, Type};
use crate::host::{self, Items};
use crate::storage::{Array, Index, Storage, Values};
use crate::{Layout, Result};

/// The entries of one block of text.
#[derive(Default)]
pub(super) struct Piece {
    pub(super) ends: [Vec<u64>; 2],
    pub(super) values: Vec<u8>,
}

/// Rows and columns, in 32 bits for as long as they fit.
enum Ends {
    Narrow([Vec<u32>; 2]),
    Wide([Vec<u64>; 2]),
}

pub(super) struct Collected {
    ends: Ends,
    words: Vec<u64>,
    value_bytes: usize,
    share: Share,
    /// How many positions have been read, with those left to other readers.
    positions: usize,
    highest: u64,
}

fn append<T>(list: &mut Vec<T>, more: impl ExactSizeIterator<Item = T>) -> Result<()> {
    host::reserve(list, more.len())?;
    list.extend(more);
    Ok(())
}

impl Collected {
    /// With room set aside, which costs nothing until it is used.
    pub(super) fn new(share: Share, positions: usize, value_bytes: usize) -> Result<Self> {
        let (ends, words) =
            ([host::reserved(positions)?, host::reserved(positions)?], host::reserved(value_bytes.div_ceil(8))?);
        Ok(Self { ends: Ends::Narrow(ends), words, value_bytes: 0, share, positions: 0, highest: 0 })
    }

    /// Takes a piece's entries, and leaves it empty.
    pub(super) fn take(&mut self, piece: &mut Piece) -> Result<()> {
        let [rows, cols] = &piece.ends;
        self.positions += rows.len();
        self.highest = rows.iter().zip(cols).fold(self.highest, |most, (&row, &col)| most.max(row.max(col)));
        if self.share != Share::WHOLE && !rows.is_empty() {
            self.share.sift(piece);
        }
        let Piece { ends, values } = piece;
        if matches!(self.ends, Ends::Narrow(_)) && self.highest > u32::MAX.into() {
            self.ends = Ends::Wide(self.take_ends()?);
        }
        for (side, more) in ends.iter_mut().enumerate() {
            match &mut self.ends {
                Ends::Narrow(lists) => append(&mut lists[side], more.drain(..).map(|end| end as u32))?,
                Ends::Wide(lists) => append(&mut lists[side], more.drain(..))?,
            }
        }
        let (start, more) = (self.value_bytes, (self.value_bytes + values.len()).div_ceil(8) - self.words.len());
        append(&mut self.words, std::iter::repeat_n(0, more))?;
        bytemuck::cast_slice_mut(&mut self.words)[start..][..values.len()].copy_from_slice(values);
        self.value_bytes += values.drain(..).len();
        Ok(())
    }

    /// How many have been read.
    pub(super) fn positions(&self) -> usize {
        self.positions
    }

    /// The highest row or column.
    pub(super) fn highest(&self) -> Option<u64> {
        (self.positions > 0).then_some(self.highest)
    }

    pub(super) fn take_ends(&mut self) -> Result<[Vec<u64>; 2]> {
        match std::mem::replace(&mut self.ends, Ends::Wide(Default::default())) {
            Ends::Narrow(lists) => {
                let [rows, cols] = lists.map(|list| host::tabulate(list.len(), |k| list[k].into()));
                Ok([rows?, cols?])
            }
            Ends::Wide(lists) => Ok(lists),
        }
    }

    pub(super) fn take_values(&mut self, ty: Type) -> Array {
        self.words.shrink_to_fit();
        Array::new(ty, Items::Words(std::mem::take(&mut self.words), std::mem::take(&mut self.value_bytes)))
    }

    /// The matrix, in the layout that the entries came in. With no values, each entry is a one.
    pub(super) fn build(mut self, shape: (u64, u64), duplicates: Function) -> Result<Storage> {
        fn of<I: Index>(shape: (u64, u64), ends: [Vec<I>; 2], values: Values, duplicates: Function) -> Result<Storage> {
            let layout = if ends[1].is_sorted() && !ends[0].is_sorted() { Layout::ByColumn } else { Layout::ByRow };
            Storage::build(shape, layout, ends.map(Cow::Owned), values, Some(duplicates))
        }
        let values = if self.value_bytes == 0 {
            Values::Iso(Scalar::TRUE.cast(duplicates.ty))
        } else {
            Values::of(self.take_values(duplicates.ty))?
        };
        match self.ends {
            Ends::Narrow(ends) => of(shape, ends, values, duplicates),
            Ends::Wide(ends) => of(shape, ends, values, duplicates),
        }
    }
}
