//! Builds storage from coordinates or compressed arrays. Everything is checked here, so kernels check nothing.

use super::axis::{MAX_DIMENSION, MAX_SLOTS};
use super::{Axis, Core, Layout, Pattern, Storage, Structure, Values};
use crate::algebra::{Element, Operator};
use crate::error::ensure;
use crate::host::{self, GRAIN, Grouping};
use crate::{Error, Result};

/// Entries in any order, as parallel arrays. A single value stands for that value in every entry.
pub(crate) struct Coordinates<T> {
    pub(crate) rows: Vec<u64>,
    pub(crate) cols: Vec<u64>,
    pub(crate) values: Vec<T>,
}

impl<T> Default for Coordinates<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), cols: Vec::new(), values: Vec::new() }
    }
}

impl<T> Coordinates<T> {
    #[inline]
    pub(crate) fn push(&mut self, row: u64, col: u64, value: T) {
        self.rows.push(row);
        self.cols.push(col);
        self.values.push(value);
    }

    pub(crate) fn append(&mut self, more: Self) {
        self.rows.extend(more.rows);
        self.cols.extend(more.cols);
        self.values.extend(more.values);
    }
}

impl<T> FromIterator<(u64, u64, T)> for Coordinates<T> {
    fn from_iter<Triples: IntoIterator<Item = (u64, u64, T)>>(triples: Triples) -> Self {
        let (rows, cols, values) = triples.into_iter().collect();
        Self { rows, cols, values }
    }
}

fn ensure_shape((rows, cols): (u64, u64)) -> Result<()> {
    ensure!(rows.max(cols) <= MAX_DIMENSION, "a matrix cannot be {rows}x{cols}: a dimension is at most 2^60");
    Ok(())
}

impl Storage {
    /// Entries at one position are folded by `duplicates` in the order given; with `None` they are an error.
    pub(crate) fn from_coordinates<T: Element>(
        (rows, cols): (u64, u64),
        layout: Layout,
        entries: Coordinates<T>,
        duplicates: Option<Operator<T>>,
    ) -> Result<Self> {
        ensure_shape((rows, cols))?;
        if let Some((&row, &col)) =
            entries.rows.iter().zip(&entries.cols).find(|&(&row, &col)| row >= rows || col >= cols)
        {
            return Err(Error::OutOfRange { row, col, rows, cols });
        }
        let (majors, minors) = layout.order(entries.rows, entries.cols);
        let (major, minor) = axes(layout.order(rows, cols), &majors, &minors)?;
        let keys = host::tabulate(majors.len(), |entry| major.slot(majors[entry]))?;
        drop(majors);
        let keys = |range: std::ops::Range<usize>| keys[range].iter().copied();
        let grouping = Grouping::count(minors.len(), major.slots(), keys)?;
        let indices =
            grouping.scatter(|range| keys(range.clone()).zip(minors[range].iter().map(|&index| minor.slot(index))))?;
        drop(minors);
        let values = match *entries.values {
            [value] => host::tabulate(indices.len(), |_| value)?,
            _ => grouping.scatter(|range| keys(range.clone()).zip(entries.values[range].iter().copied()))?,
        };
        drop(entries.values);
        Unsorted { layout, major, minor, offsets: grouping.offsets, indices, values }.finish(duplicates)
    }

    /// Vectors may be unsorted; `duplicates` is as in [`Self::from_coordinates`].
    pub(crate) fn from_compressed<T: Element, Index: Copy + Sync + TryInto<u64>>(
        (rows, cols): (u64, u64),
        layout: Layout,
        (offsets, indices, values): (Vec<u64>, &[Index], Vec<T>),
        duplicates: Option<Operator<T>>,
    ) -> Result<Self> {
        ensure_shape((rows, cols))?;
        let ((major, minor), (vector, other), entries) =
            (layout.order(rows, cols), layout.order("row", "column"), indices.len());
        ensure!(
            offsets.len() as u64 == major + 1,
            "{major} {vector}s need {} offsets, and there are {}",
            major + 1,
            offsets.len()
        );
        ensure!(values.len() == entries, "there are {entries} indices and {} values", values.len());
        let ends = (offsets[0], offsets[major as usize]);
        ensure!(
            ends == (0, entries as u64),
            "the offsets run from {} to {}, and must run from 0 to {entries}",
            ends.0,
            ends.1
        );
        if let Some(k) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
            return Err(Error::Invalid(format!(
                "the offsets fall from {} to {} at {vector} {k}",
                offsets[k],
                offsets[k + 1]
            )));
        }
        let index = |entry: usize| indices[entry].try_into().unwrap_or(u64::MAX);
        let strays =
            host::map_each(host::chunk_ranges(entries, GRAIN), |mut piece| piece.find(|&entry| index(entry) >= minor));
        if let Some(entry) = strays.into_iter().flatten().next() {
            let k = offsets.partition_point(|&offset| offset <= entry as u64) - 1;
            let shown = indices[entry].try_into().map_or("a negative number".into(), |index: u64| index.to_string());
            return Err(Error::Invalid(format!(
                "index {entry}, in {vector} {k}, is {shown}, and there are {minor} {other}s"
            )));
        }
        if Axis::wants_labels(major, entries) || Axis::wants_labels(minor, entries) {
            let majors = offsets.windows(2).zip(0..).flat_map(|(pair, k)| (pair[0]..pair[1]).map(move |_| k)).collect();
            let (row_list, col_list) = layout.order(majors, host::tabulate(entries, index)?);
            return Self::from_coordinates(
                (rows, cols),
                layout,
                Coordinates { rows: row_list, cols: col_list, values },
                duplicates,
            );
        }
        let indices = host::tabulate(entries, |entry| index(entry) as u32)?;
        Unsorted { layout, major: Axis::plain(major), minor: Axis::plain(minor), offsets, indices, values }
            .finish(duplicates)
    }

    pub(crate) fn from_dense<T: Element>((rows, cols): (u64, u64), layout: Layout, values: Vec<T>) -> Result<Self> {
        let places = u128::from(rows) * u128::from(cols);
        ensure!(
            places == values.len() as u128,
            "a full {rows}x{cols} matrix has {places} values, and there are {}",
            values.len()
        );
        if places == 0 {
            return Self::from_coordinates((rows, cols), layout, Coordinates::<T>::default(), None);
        }
        ensure!(
            rows.max(cols) <= MAX_SLOTS,
            "a full matrix cannot be {rows}x{cols}: a dimension is at most {MAX_SLOTS}"
        );
        let (major, minor) = layout.order(rows, cols);
        let core = Core {
            vectors: major as usize,
            width: minor as usize,
            structure: Structure::Full,
            values: Values::new(values),
        };
        Ok(Self { layout, major: Axis::plain(major), minor: Axis::plain(minor), core })
    }
}

/// The two axes of a square hypersparse matrix share their labels, so that its products need no renumbering.
fn axes((major, minor): (u64, u64), majors: &[u64], minors: &[u64]) -> Result<(Axis, Axis)> {
    let fit = |len, indices: &[&[u64]]| match Axis::wants_labels(len, majors.len()) {
        true => Axis::labelled(len, indices.concat()),
        false => Ok(Axis::plain(len)),
    };
    if major == minor {
        return fit(major, &[majors, minors]).map(|axis| (axis.clone(), axis));
    }
    Ok((fit(major, &[majors])?, fit(minor, &[minors])?))
}

/// Compressed vectors whose entries may be out of order and repeated.
struct Unsorted<T> {
    layout: Layout,
    major: Axis,
    minor: Axis,
    offsets: Vec<u64>,
    indices: Vec<u32>,
    values: Vec<T>,
}

impl<T: Element> Unsorted<T> {
    fn finish(mut self, duplicates: Option<Operator<T>>) -> Result<Storage> {
        if self.sort_vectors() {
            self.fold_duplicates(duplicates)?;
        }
        let core =
            Core::compressed(self.minor.slots(), Pattern::new(self.offsets, self.indices)?, Values::new(self.values));
        Storage { layout: self.layout, major: self.major, minor: self.minor, core }.settled()
    }

    /// Sorts each vector, keeping repeats in order. Returns whether there are any.
    fn sort_vectors(&mut self) -> bool {
        let offsets = &self.offsets;
        let mut cuts: Vec<usize> = (0..self.indices.len())
            .step_by(GRAIN)
            .map(|entry| offsets.partition_point(|&offset| offset < entry as u64))
            .collect();
        cuts.push(offsets.len() - 1);
        cuts.dedup();
        let bounds: Vec<usize> = cuts.iter().map(|&vector| offsets[vector] as usize).collect();
        let pieces =
            host::split_by(&mut self.indices, &bounds).into_iter().zip(host::split_by(&mut self.values, &bounds));
        let repeats = host::map_each_with(pieces.zip(cuts.windows(2)), Vec::new, |pairs, ((indices, values), cut)| {
            let mut repeats = false;
            for ends in offsets[cut[0]..=cut[1]].windows(2) {
                let range = (ends[0] - offsets[cut[0]]) as usize..(ends[1] - offsets[cut[0]]) as usize;
                let (indices, values) = (&mut indices[range.clone()], &mut values[range]);
                if !indices.is_sorted_by(|a, b| a < b) {
                    pairs.extend(indices.iter().copied().zip(values.iter().copied()));
                    pairs.sort_by_key(|pair: &(u32, T)| pair.0);
                    pairs.drain(..).enumerate().for_each(|(k, pair)| (indices[k], values[k]) = pair);
                    repeats |= !indices.is_sorted_by(|a, b| a < b);
                }
            }
            repeats
        });
        repeats.contains(&true)
    }

    fn fold_duplicates(&mut self, duplicates: Option<Operator<T>>) -> Result<()> {
        let (mut entry, mut kept) = (0, 0);
        for vector in 0..self.offsets.len() - 1 {
            let (first, end) = (kept, self.offsets[vector + 1] as usize);
            for entry in std::mem::replace(&mut entry, end)..end {
                let (index, value) = (self.indices[entry], self.values[entry]);
                if kept == first || self.indices[kept - 1] != index {
                    (self.indices[kept], self.values[kept]) = (index, value);
                    kept += 1;
                } else if let Some(operator) = duplicates {
                    self.values[kept - 1] = operator.apply(self.values[kept - 1], value);
                } else {
                    let (row, col) = self.layout.order(self.major.index(vector), self.minor.index(index as usize));
                    let advice = "use from_triples_with to say how to combine them";
                    return Err(Error::Invalid(format!("position ({row}, {col}) has more than one entry; {advice}")));
                }
            }
            self.offsets[vector + 1] = kept as u64;
        }
        self.indices.truncate(kept);
        self.indices.shrink_to_fit();
        self.values.truncate(kept);
        self.values.shrink_to_fit();
        Ok(())
    }
}
