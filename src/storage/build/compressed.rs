//! Builds a matrix from the arrays of CSR or CSC.

use super::{ensure_shape, finish};
use crate::algebra::Function;
use crate::error::ensure;
use crate::host::{self, GRAIN};
use crate::storage::{Array, Axis, Compressed, Core, Layout, Pattern, Storage, Values, offset_type};
use crate::{Error, Result};

/// CSR or CSC arrays that have not been checked. The indices within a vector may be in any order.
pub(crate) struct CompressedArrays<'a, Index> {
    pub(crate) offsets: Vec<u64>,
    pub(crate) indices: &'a [Index],
    pub(crate) values: Array,
    /// The number by which an error calls the first entry. It is not zero if the arrays are a later part of a file.
    pub(crate) first_entry: u64,
}

impl Storage {
    /// The conformed matrix of some arrays. `duplicates` is as in [`Self::build`].
    pub(crate) fn from_compressed<Index: Copy + Sync + TryInto<u64>>(
        shape: (u64, u64),
        layout: Layout,
        arrays: CompressedArrays<'_, Index>,
        duplicates: Option<Function>,
    ) -> Result<Self> {
        arrays.check(shape, layout)?;
        let need_hyperlist = arrays.need_hyperlist(shape);
        let CompressedArrays { offsets, indices, values, .. } = arrays;
        let nnz = indices.len();
        let values = Values::of(values)?;

        if need_hyperlist {
            let majors = vector_of_each_entry(&offsets);
            let minors = host::tabulate(nnz, |entry| widened(indices[entry]))?;
            let (rows, cols) = layout.order(majors, minors);
            return Self::build(shape, layout, rows, cols, values, duplicates);
        }
        let offsets = Array::from(offsets).cast(offset_type(nnz))?;
        let indices = host::tabulate(nnz, |entry| widened(indices[entry]) as u32)?.into();
        Self::from_checked(shape, layout, Pattern { offsets, indices }, values, duplicates)
    }

    /// As [`Self::from_compressed`], for arrays that have been checked and need no hyperlist.
    pub(crate) fn from_checked(
        shape: (u64, u64),
        layout: Layout,
        pattern: Pattern,
        values: Values,
        duplicates: Option<Function>,
    ) -> Result<Self> {
        let (major_len, minor_len) = layout.order(shape.0, shape.1);
        let core = Compressed { width: minor_len as usize, pattern, values };
        finish(Storage { layout, major: Axis::plain(major_len), minor: Axis::plain(minor_len), core }, duplicates)
    }

    /// As [`Self::from_checked`], for a pattern that [`is_canonical`](super::is_canonical).
    pub(crate) fn from_canonical(shape: (u64, u64), layout: Layout, pattern: Pattern, values: Values) -> Result<Self> {
        let (major_len, minor_len) = layout.order(shape.0, shape.1);
        let core = Core::compressed(minor_len as usize, pattern, values);
        Self { layout, major: Axis::plain(major_len), minor: Axis::plain(minor_len), core }.conformed()
    }
}

impl<'a, Index: Copy + Sync + TryInto<u64>> CompressedArrays<'a, Index> {
    pub(crate) fn new(offsets: &[impl Copy + TryInto<u64>], indices: &'a [Index], values: Array) -> Result<Self> {
        let mut wide_offsets = host::reserved(offsets.len())?;
        wide_offsets.extend(offsets.iter().map(|&offset| widened(offset)));
        if wide_offsets.contains(&u64::MAX)
            && let Some(k) = offsets.iter().position(|&offset| offset.try_into().is_err())
        {
            return Err(Error::Malformed(format!("offset {k} is negative")));
        }
        Ok(Self { offsets: wide_offsets, indices, values, first_entry: 0 })
    }

    /// Fails unless the arrays are those of a matrix of this shape. Indices that repeat are not looked for.
    pub(crate) fn check(&self, shape: (u64, u64), layout: Layout) -> Result<()> {
        ensure_shape(shape)?;
        let (major_len, minor_len) = layout.order(shape.0, shape.1);
        self.check_lengths(layout, major_len)?;
        self.check_indices(layout, minor_len)
    }

    pub(crate) fn need_hyperlist(&self, (rows, cols): (u64, u64)) -> bool {
        Axis::needs_hyperlist(rows.max(cols), self.indices.len())
    }

    /// Fails unless the three arrays fit each other and the number of vectors.
    fn check_lengths(&self, layout: Layout, vectors: u64) -> Result<()> {
        let nnz = self.indices.len();
        ensure!(
            self.offsets.len() as u64 == vectors + 1,
            Malformed,
            "{vectors} {}s need {} offsets, and there are {}",
            vector_name(layout),
            vectors + 1,
            self.offsets.len()
        );
        ensure!(self.values.len() == nnz, Dimension, "there are {nnz} indices and {} values", self.values.len());
        ensure_offsets(&self.offsets, nnz as u64, layout)
    }

    /// Fails for the first index that is negative, or not below `minor_len`.
    fn check_indices(&self, layout: Layout, minor_len: u64) -> Result<()> {
        let indices = self.indices;
        let faults = host::map_each(host::chunk_ranges(indices.len(), GRAIN), |mut entries| {
            let is_outside = |index: Index| widened(index) >= minor_len;
            // With no early exit, the first search is vectorised.
            let has_fault = indices[entries.clone()].iter().fold(false, |any, &index| any | is_outside(index));
            if has_fault { entries.find(|&entry| is_outside(indices[entry])) } else { None }
        });
        let Some(entry) = faults.into_iter().flatten().next() else { return Ok(()) };
        let vector = self.offsets.partition_point(|&offset| offset <= entry as u64) - 1;
        let index = match indices[entry].try_into() {
            Ok(index) => index.to_string(),
            Err(_) => "a negative number".into(),
        };
        Err(Error::Malformed(format!(
            "index {}, in {} {vector}, is {index}, and there are {minor_len} {}s",
            self.first_entry + entry as u64,
            vector_name(layout),
            vector_name(layout.other())
        )))
    }
}

/// Fails unless the offsets, if there are any, rise from zero to `nnz`.
pub(crate) fn ensure_offsets(offsets: &[u64], nnz: u64, layout: Layout) -> Result<()> {
    let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) else { return Ok(()) };
    ensure!(
        first == 0 && last == nnz,
        Malformed,
        "the offsets run from {first} to {last}, and must run from 0 to {nnz}"
    );
    match offsets.windows(2).position(|pair| pair[0] > pair[1]) {
        Some(vector) => Err(Error::Malformed(format!(
            "the offsets fall from {} to {} at {} {vector}",
            offsets[vector],
            offsets[vector + 1],
            vector_name(layout)
        ))),
        None => Ok(()),
    }
}

fn vector_name(layout: Layout) -> &'static str {
    layout.major("row", "column")
}

/// A negative index becomes one that is past every dimension.
#[inline]
fn widened(index: impl TryInto<u64>) -> u64 {
    index.try_into().unwrap_or(u64::MAX)
}

fn vector_of_each_entry(offsets: &[u64]) -> Vec<u64> {
    let mut vectors = Vec::new();
    for (&end, vector) in offsets[1..].iter().zip(0..) {
        vectors.resize(end as usize, vector);
    }
    vectors
}
