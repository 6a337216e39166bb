//! The accumulator that finds an index in a hash table, so that its cost does not depend on the width.

use super::output::Output;
use super::sort::{Key, Sorter};
use super::sums::Sums;
use super::terms::Adder;
use super::{Operands, Row};
use crate::Result;
use crate::algebra::{Slots, Touched};
use crate::host::simd::prefetch;
use crate::host::{self};

/// The key of a cell that is free. It is above every index.
const FREE: u32 = u32::MAX;
/// A table has `CELLS_PER_KEY` cells for each key, because every collision costs a mispredicted branch. If that would
/// be more than `CACHED_CELLS`, it has fewer, but always at least two for each key.
const CELLS_PER_KEY: usize = 16;
const CACHED_CELLS: usize = 1 << 13;

#[derive(Default)]
pub(super) struct HashTable {
    /// The key in each cell. All are free between rows.
    keys: Vec<u32>,
    /// For each cell that has a key, the number of its sum.
    slot_of_cell: Vec<u32>,
    /// The cells that have keys, by slot.
    cells: Vec<u32>,
    /// The slot of each term.
    slots: Vec<u32>,
    sorter: Sorter,
}

/// The cell that holds a key, or the free one where it belongs. `keys` has a power of two of cells.
#[inline(always)]
fn find(keys: &[u32], key: u32) -> usize {
    let hash = u64::from(key.wrapping_mul(0x9E37_79B1));
    let mut cell = ((hash * keys.len() as u64) >> 32) as usize;
    // One comparison tells whether the cell has another key, so finding the key or not finding it costs no branch.
    while (keys[cell] ^ key).min(!keys[cell]) != 0 {
        cell = (cell + 1) & (keys.len() - 1);
    }
    cell
}

fn grow<T: Clone>(items: &mut Vec<T>, len: usize, value: T) -> Result<()> {
    if items.len() < len {
        host::reserve(items, len - items.len())?;
        items.resize(len, value);
    }
    Ok(())
}

impl HashTable {
    /// Makes room for some keys, and returns the number of cells to use.
    fn reserve(&mut self, keys: usize) -> Result<usize> {
        let cells = (keys * CELLS_PER_KEY).min(CACHED_CELLS).max(2 * keys).min(1 << 32).next_power_of_two();
        grow(&mut self.keys, cells, FREE)?;
        grow(&mut self.slot_of_cell, cells, 0)?;
        grow(&mut self.cells, keys + 1, 0)?;
        Ok(cells)
    }

    /// Appends a row's entries to `out`.
    pub(super) fn accumulate(
        &mut self,
        operands: &Operands<'_>,
        adder: &mut Adder<'_>,
        sums: &mut Sums<'_>,
        row: Row<'_>,
        out: &mut Output,
    ) -> Result<()> {
        let entries = self.give_slots(operands, row)?;
        adder.add(row, Slots::Listed(&self.slots[..row.terms]), sums.first(entries)?, Touched::Nowhere);

        let keys = &mut self.keys[..];
        let take_key = |(&cell, slot): (&u32, u32)| Key::new(std::mem::replace(&mut keys[cell as usize], FREE), slot);
        self.sorter.keys.clear();
        self.sorter.keys.extend(self.cells[..entries].iter().zip(0..).map(take_key));
        self.sorter.sort(operands.width);

        let room = out.room(entries)?;
        for ((index, slot), key) in room.indices.iter_mut().zip(&mut self.slots).zip(&self.sorter.keys) {
            *index = key.index();
            *slot = key.origin();
        }
        sums.take(&self.slots[..entries], 0, room.sums);
        out.advance(entries);
        Ok(())
    }

    /// Numbers a row's distinct indices as they are met, and lists each term's number in `slots`. Returns how many
    /// there are.
    fn give_slots(&mut self, operands: &Operands<'_>, row: Row<'_>) -> Result<usize> {
        let table_len = self.reserve(row.terms.min(operands.width))?;
        grow(&mut self.slots, row.terms, 0)?;
        let keys = &mut self.keys[..table_len];
        let slot_of_cell = &mut self.slot_of_cell[..table_len];
        let cells = &mut self.cells[..];
        let mut slots = &mut self.slots[..];
        let mut entries = 0;
        let indices = operands.right.indices;
        for (k, span) in row.spans.iter().enumerate() {
            row.prefetch(k, indices);
            prefetch(operands.right_values.bytes, span.start * operands.size);
            let own = slots.split_off_mut(..span.len()).expect("each term has a slot");
            for (slot, &index) in own.iter_mut().zip(&indices[span.clone()]) {
                let cell = find(keys, index);
                let is_new = std::mem::replace(&mut keys[cell], index) == FREE;
                *slot = std::hint::select_unpredictable(is_new, entries as u32, slot_of_cell[cell]);
                slot_of_cell[cell] = *slot;
                cells[entries] = cell as u32;
                entries += usize::from(is_new);
            }
        }
        Ok(entries)
    }
}
