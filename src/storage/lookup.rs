//! Reads the entries of a matrix one at a time, on the host.

use crate::algebra::Scalar;
use crate::storage::{NO_LOCAL_INDEX, PatternView, Storage};
use crate::{Error, Result};

impl Storage {
    /// The entry at a row and a column, if there is one.
    pub(crate) fn get(&self, row: u64, col: u64) -> Result<Option<Scalar>> {
        let Some(place) = self.place_of(row, col)? else { return Ok(None) };
        Ok(Some(Scalar::from_bytes(self.ty(), self.core.values.host()?.at(place))))
    }

    /// Where the entry at a row and a column is in the array of values, if there is such an entry.
    fn place_of(&self, row: u64, col: u64) -> Result<Option<usize>> {
        let (rows, cols) = self.shape();
        if row >= rows || col >= cols {
            return Err(Error::OutOfRange { row, col, rows, cols });
        }
        let (major, minor) = self.layout.order(row, col);
        let vector = self.major.local_index(major);
        let index = self.minor.local_index(minor);
        if vector == NO_LOCAL_INDEX || index == NO_LOCAL_INDEX {
            return Ok(None);
        }
        if let Some(pattern) = self.core.pattern() {
            return Ok(pattern.host()?.find(vector as usize, index));
        }
        let place = vector as usize * self.core.width + index as usize;
        match self.core.host_present()? {
            Some(present) if !present[place].is_set() => Ok(None),
            _ => Ok(Some(place)),
        }
    }

    /// The number of places in the vector at a global index of the major axis. In a bitmap, some may have no entry.
    pub(crate) fn vector_length(&self, global: u64) -> Result<usize> {
        let vector = self.major.local_index(global);
        if global >= self.major.len || vector == NO_LOCAL_INDEX {
            return Ok(0);
        }
        match self.core.pattern() {
            Some(pattern) => Ok(PatternView::of_offsets(&pattern.offsets)?.range(vector as usize).len()),
            None => Ok(self.core.width),
        }
    }

    /// The row, the column and the place in the array of values of each entry, in the order of the layout.
    pub(crate) fn positions(&self) -> Result<impl Iterator<Item = (u64, u64, usize)> + '_> {
        let Self { layout, major, minor, core } = self;
        let pattern = core.host_pattern()?;
        let present = core.host_present()?;
        let has_entry = move |&place: &usize| present.is_none_or(|present| present[place].is_set());
        let entries_of = move |vector: usize| {
            let places = match pattern {
                Some(pattern) => pattern.range(vector),
                None => vector * core.width..(vector + 1) * core.width,
            };
            let first = places.start;
            places.filter(has_entry).map(move |place| {
                let index = match pattern {
                    Some(pattern) => pattern.indices[place] as usize,
                    None => place - first,
                };
                let (row, col) = layout.order(major.global_index(vector), minor.global_index(index));
                (row, col, place)
            })
        };
        Ok((0..core.vectors).flat_map(entries_of))
    }
}
