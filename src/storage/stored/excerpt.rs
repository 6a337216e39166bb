//! Copies a few vectors or entries out of a matrix, with its pending edits. The cost follows what is copied.
//!
//! An *excerpt* has the shape of the whole matrix, so an operation that reads nothing else can take it in its place.

use std::ops::Range;

use super::reader::Reader;
use super::splice::splice;
use super::tree::Key;
use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::host::simd::prefetch;
use crate::host::{self, GRAIN, Items};
use crate::storage::{
    Array, Axis, Compressed, MAX_LOCAL_INDICES, NO_LOCAL_INDEX, Pattern, PatternView, Position, Storage, Values, gather,
};

/// How many vectors ahead their first cache lines are asked for.
const LOOK_AHEAD: usize = 16;

impl Reader<'_> {
    /// The excerpt with just the vectors in the hyperlist of `major`, which becomes its major axis. It is `None`
    /// if the matrix is dense, or if they have over `max_entries`.
    pub(crate) fn vectors(&self, major: &Axis, max_entries: usize) -> Result<Option<Storage<Compressed>>> {
        let Some(pattern) = self.base.pattern else { return Ok(None) };
        let globals = major.hyperlist.as_deref().expect("an excerpt's vectors are listed");
        let spans = self.spans_of(globals);
        let offsets = host::prefix_sums(spans.iter().map(Range::len));
        if offsets[spans.len()] > max_entries {
            return Ok(None);
        }
        for span in spans.iter().take(LOOK_AHEAD) {
            prefetch(pattern.indices, span.start);
        }
        let mut edits = Vec::new();
        for &global in globals {
            if let Some(all) = self.edits_that_may_change(global) {
                edits.extend(all.of_vector(global).map(|edit| (edit.key, self.value_of(edit))));
            }
        }
        let core = self.copy_spans(pattern, &spans, &offsets)?;
        let copied = Storage { layout: self.layout, major: major.clone(), minor: self.base.minor.clone(), core };
        splice(self.with_minor_axis_for(copied, &edits)?, edits.into_iter()).map(Some)
    }

    /// The base's places in each of some vectors.
    fn spans_of(&self, globals: &[u64]) -> Vec<Range<usize>> {
        let Some(hyperlist) = &self.base.major.hyperlist else {
            return globals.iter().map(|&global| self.base.places_of(global)).collect();
        };
        let span = |(global, rank): (&u64, usize)| {
            if hyperlist.get(rank) == Some(global) { self.base.places_of_local(rank) } else { 0..0 }
        };
        globals.iter().zip(host::ranks(hyperlist, globals)).map(span).collect()
    }

    /// The core with a vector for each span of the base's places, which begins at its item of `offsets`.
    fn copy_spans(&self, pattern: PatternView<'_>, spans: &[Range<usize>], offsets: &[usize]) -> Result<Compressed> {
        let old_values = self.base.values;
        let value_size = if old_values.iso { 0 } else { old_values.ty.size() };
        let cuts = host::balanced_cuts(spans.len(), GRAIN, |vector| offsets[vector] + vector);
        let bounds: Vec<usize> = cuts.iter().map(|&vector| offsets[vector]).collect();
        let copy_piece = |(): &mut (), piece: usize, [indices, values]: [&mut [u8]; 2]| {
            let indices = host::typed_mut::<u32>(indices);
            for vector in cuts[piece]..cuts[piece + 1] {
                if let Some(later) = spans.get(vector + LOOK_AHEAD) {
                    prefetch(pattern.indices, later.start);
                    prefetch(old_values.bytes, later.start * value_size);
                }
                let start = offsets[vector] - bounds[piece];
                let end = offsets[vector + 1] - bounds[piece];
                indices[start..end].copy_from_slice(&pattern.indices[spans[vector].clone()]);
                old_values.copy_from_place(spans[vector].start, &mut values[start * value_size..end * value_size]);
            }
        };
        let ([indices, values], _) = Items::assemble([size_of::<u32>(), value_size], &bounds, || (), copy_piece)?;
        let values = if old_values.iso {
            Values::Iso(Scalar::from_bytes(old_values.ty, old_values.bytes))
        } else {
            Values::Each(Array::new(old_values.ty, values))
        };
        let pattern = Pattern::tabulate(spans.len(), |vector| offsets[vector], Array::new(Type::U32, indices))?;
        Ok(Compressed { width: self.base.width, pattern, values })
    }

    /// Some copied vectors, under a minor axis that has the grown length and a local index for each edit.
    fn with_minor_axis_for(
        &self,
        mut copied: Storage<Compressed>,
        edits: &[(Key, Option<Scalar>)],
    ) -> Result<Storage<Compressed>> {
        copied.minor.len = self.minor_len;
        let serves = match copied.minor.hyperlist {
            Some(_) => edits.iter().all(|(key, _)| copied.minor.local_index(key.minor) != NO_LOCAL_INDEX),
            None => self.minor_len <= MAX_LOCAL_INDICES,
        };
        if serves {
            copied.core.width = copied.minor.local_len();
            return Ok(copied);
        }
        // To add an index to the whole matrix's hyperlist would copy that, so the excerpt gets its own.
        let copied = copied.with_used_minor()?;
        let minor = copied.minor.including(edits.iter().map(|(key, _)| key.minor))?;
        copied.renumber(&copied.major, &minor, &gather)
    }

    /// The excerpt with just the entries at the positions of `wanted`, whose layout and axes it takes.
    pub(crate) fn entries_at(&self, wanted: &Storage<Compressed>) -> Result<Storage<Compressed>> {
        let pattern = wanted.core.pattern.host()?;
        let ty = self.base.values.ty;
        let mut offsets = vec![0];
        let mut indices = Vec::<u32>::new();
        let mut values = Vec::<u8>::new();
        for vector in 0..pattern.vectors() {
            let major = wanted.major.global_index(vector);
            for &index in pattern.vector(vector) {
                let (row, col) = wanted.layout.order(major, wanted.minor.global_index(index as usize));
                if let Some(value) = self.get(Position { row, col }) {
                    indices.push(index);
                    values.extend_from_slice(value.bytes());
                }
            }
            offsets.push(indices.len());
        }
        let mut items = Items::zeroed(ty.size(), indices.len())?;
        items.bytes_mut().copy_from_slice(&values);
        let pattern = Pattern::tabulate(pattern.vectors(), |vector| offsets[vector], indices.into())?;
        let values = Values::of(Array::new(ty, items))?;
        Ok(wanted.with_core(Compressed { width: wanted.core.width, pattern, values }))
    }
}
