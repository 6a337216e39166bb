//! Takes changes to single entries into a compressed matrix, at the cost of a sort of those and a copy of the rest.

use std::collections::HashMap;

use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::host::{self, GRAIN, Items};
use crate::storage::{Array, Axis, Compressed, Format, Pattern, Storage, Values, gather};

/// A change, with the old entries that it takes the place of: one, or none where it belongs.
struct Change {
    vector: usize,
    index: u32,
    old: std::ops::Range<usize>,
    new: Option<Scalar>,
}

impl Storage {
    /// `changes` has the new value, or none, at each of some (row, column).
    pub(super) fn edited(&self, changes: &HashMap<(u64, u64), Option<Scalar>>) -> Result<Self> {
        let mut changes: Vec<_> = changes.iter().map(|(at, &new)| (self.layout.order(at.0, at.1), new)).collect();
        changes.sort_unstable_by_key(|change| change.0);
        let widened = |axis: &Axis, side: usize| match axis.hyperlist {
            None => Ok(axis.clone()),
            Some(_) => {
                let used = changes.iter().map(|change| <[u64; 2]>::from(change.0)[side]).collect();
                axis.union(&Axis::with_hyperlist(axis.len, used)?)
            }
        };
        let (mut major, mut minor) = (widened(&self.major, 0)?, widened(&self.minor, 1)?);
        if self.major.hyperlist == self.minor.hyperlist && major.len == minor.len {
            major = major.union(&minor)?;
            minor = major.clone();
        }
        let base = self.renumber(&major, &minor, &gather)?;
        let (view, values) = (base.core.pattern().expect("only it collects changes").host()?, base.core.values.host()?);
        let placed = |((vector, index), new)| {
            let (vector, index) = (major.local_index(vector) as usize, minor.local_index(index));
            let found = view.vector(vector).binary_search(&index);
            let start = view.offset(vector) + found.unwrap_or_else(|place| place);
            Change { vector, index, old: start..start + usize::from(found.is_ok()), new }
        };
        let changes: Vec<Change> = changes.into_iter().map(placed).collect();

        let added = host::prefix_sums(changes.iter().map(|change| usize::from(change.new.is_some())));
        let dropped = host::prefix_sums(changes.iter().map(|change| change.old.len()));
        let before = |vector: usize| changes.partition_point(|change| change.vector < vector);
        let offset = |vector: usize| view.offset(vector) + added[before(vector)] - dropped[before(vector)];
        let cuts = view.cuts(GRAIN);
        let bounds: Vec<usize> = cuts.iter().map(|&vector| offset(vector)).collect();
        let mut given = changes.iter().filter_map(|change| change.new);
        let iso = if view.indices.is_empty() { given.clone().next() } else { base.core.values.iso() };
        let iso = iso.filter(|&iso| given.all(|new| new == iso));
        let size = if iso.is_some() { 0 } else { values.ty.size() };

        let ([indices, listed], lengths) = Items::assemble(
            [4, size],
            &bounds,
            || (),
            |(), piece, mut parts| {
                let (vectors, mut lengths) = (cuts[piece]..cuts[piece + 1], Vec::new());
                let mut append = |indices: &[u32], items: &[u8]| {
                    let mut next =
                        |k: usize, size| parts[k].split_off_mut(..size * indices.len()).expect("they were counted");
                    next(0, 4).copy_from_slice(bytemuck::cast_slice(indices));
                    match next(1, size) {
                        [] => {}
                        out if out.len() == items.len() => out.copy_from_slice(items),
                        out => host::fill(items, out),
                    }
                };
                let old = |start: usize, end: usize| {
                    if values.iso { values.bytes } else { &values.bytes[start * size..end * size] }
                };
                let mut done = view.offset(vectors.start);
                view.list_lengths(vectors.clone(), &mut lengths);
                for change in &changes[before(vectors.start)..before(vectors.end)] {
                    append(&view.indices[done..change.old.start], old(done, change.old.start));
                    change.new.inspect(|new| append(&[change.index], new.bytes()));
                    let length = &mut lengths[change.vector - vectors.start];
                    (*length, done) =
                        (*length + u32::from(change.new.is_some()) - change.old.len() as u32, change.old.end);
                }
                append(&view.indices[done..view.offset(vectors.end)], old(done, view.offset(vectors.end)));
                lengths
            },
        )?;
        let lengths = |piece: usize, out: &mut [u32]| out.copy_from_slice(&lengths[piece]);
        let pattern = Pattern::of_lengths(&cuts, &bounds, &lengths, Array::new(Type::U32, indices))?;
        let values = iso.map_or_else(|| Values::of(Array::new(values.ty, listed)), |iso| Ok(Values::Iso(iso)))?;
        let merged: Self = base.with_core(Compressed { width: minor.local_len(), pattern, values }).trimmed()?.into();
        match merged.natural_format() {
            Format::Hypersparse => Ok(merged),
            natural => merged.to_format(natural),
        }
    }
}
