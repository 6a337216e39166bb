//! Writes edits into a copy of a compressed matrix. It costs a search for each edit and a copy of the other entries.

use std::ops::Range;

use super::tree::Key;
use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::host::{self, GRAIN, Items};
use crate::storage::{Array, Compressed, HostValues, Pattern, PatternView, Storage, Values};

/// An edit, at local indices.
struct Splice {
    vector: usize,
    index: u32,
    /// The place of the entry that it replaces or removes. With no such entry, an empty range where one would be.
    old: Range<usize>,
    value: Option<Scalar>,
}

/// The matrix after some edits, which are in order. Its axes must have a local index for each of them.
pub(super) fn splice(
    base: Storage<Compressed>,
    edits: impl ExactSizeIterator<Item = (Key, Option<Scalar>)>,
) -> Result<Storage<Compressed>> {
    if edits.len() == 0 {
        return Ok(base);
    }
    let core = Merge::new(&base, edits)?.run(&base.core)?;
    Ok(Storage { core, ..base })
}

/// The old entries, and the edits in the same order.
struct Merge<'a> {
    pattern: PatternView<'a>,
    values: HostValues<'a>,
    splices: Vec<Splice>,
    /// For each splice and then the end, how many entries the splices before it write.
    written_before: Vec<usize>,
    /// For each splice and then the end, how many old entries the splices before it drop.
    dropped_before: Vec<usize>,
}

impl<'a> Merge<'a> {
    fn new(base: &'a Storage<Compressed>, edits: impl Iterator<Item = (Key, Option<Scalar>)>) -> Result<Self> {
        let pattern = base.core.pattern.host()?;
        let locate = |(key, value): (Key, Option<Scalar>)| {
            let vector = base.major.local_index(key.major) as usize;
            let index = base.minor.local_index(key.minor);
            let first = pattern.offset(vector);
            let old = match pattern.vector(vector).binary_search(&index) {
                Ok(found) => first + found..first + found + 1,
                Err(gap) => first + gap..first + gap,
            };
            Splice { vector, index, old, value }
        };
        let splices: Vec<Splice> = edits.map(locate).collect();
        let written_before = host::prefix_sums(splices.iter().map(|splice| usize::from(splice.value.is_some())));
        let dropped_before = host::prefix_sums(splices.iter().map(|splice| splice.old.len()));
        Ok(Self { pattern, values: base.core.values.host()?, splices, written_before, dropped_before })
    }

    /// The new core, given the old one.
    fn run(&self, old: &Compressed) -> Result<Compressed> {
        let cuts = self.pattern.cuts(GRAIN);
        let bounds: Vec<usize> = cuts.iter().map(|&vector| self.new_offset(vector)).collect();
        let iso = self.new_iso(old);
        let value_size = if iso.is_some() { 0 } else { self.values.ty.size() };
        let write_piece = |(): &mut (), piece: usize, [indices, values]: [&mut [u8]; 2]| {
            let out = Output { indices: host::typed_mut(indices), values, value_size, len: 0 };
            self.write_vectors(cuts[piece]..cuts[piece + 1], out)
        };
        let ([indices, values], lengths) =
            Items::assemble([size_of::<u32>(), value_size], &bounds, || (), write_piece)?;

        let write_lengths = |piece: usize, out: &mut [u32]| out.copy_from_slice(&lengths[piece]);
        let pattern = Pattern::of_lengths(&cuts, &bounds, &write_lengths, Array::new(Type::U32, indices))?;
        let values = match iso {
            Some(value) => Values::Iso(value),
            None => Values::of(Array::new(self.values.ty, values))?,
        };
        Ok(Compressed { width: old.width, pattern, values })
    }

    /// The value of every entry after the merge, if that is plain without reading the old array of values.
    fn new_iso(&self, old: &Compressed) -> Option<Scalar> {
        let mut new_values = self.splices.iter().filter_map(|splice| splice.value);
        let candidate = if old.nnz() == 0 { new_values.next()? } else { old.values.iso()? };
        new_values.all(|value| value == candidate).then_some(candidate)
    }

    /// The number of splices in the vectors before this one.
    fn splices_before(&self, vector: usize) -> usize {
        self.splices.partition_point(|splice| splice.vector < vector)
    }

    /// Where a vector begins after the merge.
    fn new_offset(&self, vector: usize) -> usize {
        let splices = self.splices_before(vector);
        self.pattern.offset(vector) + self.written_before[splices] - self.dropped_before[splices]
    }

    /// Writes the merged entries of some vectors, and returns their new lengths.
    fn write_vectors(&self, vectors: Range<usize>, mut out: Output<'_>) -> Vec<u32> {
        let mut lengths = Vec::new();
        self.pattern.list_lengths(vectors.clone(), &mut lengths);
        let mut next_old = self.pattern.offset(vectors.start);
        for splice in &self.splices[self.splices_before(vectors.start)..self.splices_before(vectors.end)] {
            self.copy_old(next_old..splice.old.start, &mut out);
            next_old = splice.old.end;
            let length = &mut lengths[splice.vector - vectors.start];
            *length -= splice.old.len() as u32;
            if let Some(value) = &splice.value {
                let value_bytes = out.append(&[splice.index]);
                value_bytes.copy_from_slice(&value.bytes()[..value_bytes.len()]);
                *length += 1;
            }
        }
        self.copy_old(next_old..self.pattern.offset(vectors.end), &mut out);
        lengths
    }

    fn copy_old(&self, places: Range<usize>, out: &mut Output<'_>) {
        let value_bytes = out.append(&self.pattern.indices[places.clone()]);
        self.values.copy_from_place(places.start, value_bytes);
    }
}

/// One piece of the new arrays, of which the first `len` entries have been written.
struct Output<'a> {
    indices: &'a mut [u32],
    values: &'a mut [u8],
    /// Zero if the new values are iso.
    value_size: usize,
    len: usize,
}

impl Output<'_> {
    /// Writes the indices of some entries, and returns the room for their values.
    fn append(&mut self, indices: &[u32]) -> &mut [u8] {
        let start = self.len;
        self.len += indices.len();
        self.indices[start..self.len].copy_from_slice(indices);
        &mut self.values[start * self.value_size..self.len * self.value_size]
    }
}
