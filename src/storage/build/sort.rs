//! The last step of building: sorts each vector, and folds entries that share a position.

use std::ops::Range;

use bytemuck::Pod;

use crate::algebra::{Function, Scalar};
use crate::host::{self, GRAIN, Scratch, typed_mut, with_same_size_type};
use crate::storage::{Array, Axis, Core, Layout, Pattern, PatternView, Storage, Values};
use crate::{Error, Result};

/// Compressed vectors whose entries may be out of order and repeated.
pub(super) struct Unsorted {
    pub(super) layout: Layout,
    pub(super) major: Axis,
    pub(super) minor: Axis,
    pub(super) pattern: Pattern,
    pub(super) values: Values,
}

impl Unsorted {
    pub(super) fn finish(mut self, duplicates: Option<Function>) -> Result<Storage> {
        if let Some((vector, index)) = self.sort_vectors()? {
            let Some(function) = duplicates.filter(|function| !function.is_positional()) else {
                let (row, col) =
                    self.layout.order(self.major.global_index(vector), self.minor.global_index(index as usize));
                return Err(Error::RepeatedPosition { row, col });
            };
            self.values.ty().check_cast(function.ty)?;
            self.fold_duplicates(&function)?;
        }
        let core = Core::compressed(self.minor.local_len(), self.pattern, self.values);
        Storage { layout: self.layout, major: self.major, minor: self.minor, core }.conformed()
    }

    /// Sorts each vector, keeping repeats in order. Returns the vector and index of the first of those.
    fn sort_vectors(&mut self) -> Result<Option<(usize, u32)>> {
        let Pattern { offsets, indices } = &mut self.pattern;
        let (entries, view) = (indices.len(), PatternView::new(offsets, &[])?);
        let cuts = view.cuts(GRAIN);
        let size = self.values.each().map_or(0, |array| array.ty().size());
        let values = if let Values::Each(array) = &mut self.values { array.bytes_mut()? } else { &mut [] };
        let bounds = |scale: usize| cuts.iter().map(|&vector| view.offset(vector) * scale).collect::<Vec<_>>();
        let indices = host::split_by(&mut typed_mut::<u32>(indices.bytes_mut()?)[..entries], &bounds(1));
        let pieces = indices.into_iter().zip(host::split_by(values, &bounds(size))).zip(cuts.windows(2));
        let repeats = host::map_each_with(pieces, Default::default, |space, ((indices, values), cut)| {
            let (mut repeat, first) = (None, view.offset(cut[0]));
            // Where every descent is at the start of a vector, nothing is out of order.
            let descents = indices.windows(2).filter(|pair| pair[0] >= pair[1]).count();
            let starts = (cut[0] + 1..cut[1]).map(|vector| view.range(vector)).filter(|range| range.start > first);
            let at_starts = starts
                .filter(|range| !range.is_empty() && indices[range.start - first - 1] >= indices[range.start - first]);
            for vector in cut[0]..if at_starts.count() == descents { cut[0] } else { cut[1] } {
                let (start, end) = (view.offset(vector) - first, view.offset(vector + 1) - first);
                let indices = &mut indices[start..end];
                match size {
                    _ if indices.is_sorted() => {}
                    0 => indices.sort_unstable(),
                    _ => {
                        with_same_size_type!(size, C => sort_with::<C>(indices, &mut typed_mut(values)[start..end], space))
                    }
                }
                repeat = repeat.or_else(|| Some((vector, indices.windows(2).find(|pair| pair[0] == pair[1])?[0])));
            }
            repeat
        });
        Ok(repeats.into_iter().flatten().next())
    }

    fn fold_duplicates(&mut self, function: &Function) -> Result<()> {
        let (view, ty) = (self.pattern.host()?, self.values.ty());
        let add = |sum: Scalar, term| function.apply(sum, term).cast(function.output);
        let repeats = |vector| view.vector(vector).windows(2).filter(|pair| pair[0] == pair[1]).count();
        let lengths = host::tabulate(view.vectors(), |vector| view.range(vector).len() - repeats(vector))?;
        let (offsets, cuts) = (host::prefix_sums(lengths), view.cuts(GRAIN));
        let bounds: Vec<usize> = cuts.iter().map(|&vector| offsets[vector]).collect();
        // Calls `write(entries, folds)` for a piece's runs of entries that have no repeat, and for those at one
        // position.
        let for_each_run = |k: usize, write: &mut dyn FnMut(Range<usize>, bool)| {
            let mut done = view.offset(cuts[k]);
            for vector in (cuts[k]..cuts[k + 1]).filter(|&own| offsets[own + 1] - offsets[own] < view.range(own).len())
            {
                let mut start = view.offset(vector);
                for len in view.vector(vector).chunk_by(|a, b| a == b).map(<[u32]>::len) {
                    if len > 1 {
                        write(std::mem::replace(&mut done, start + len)..start, false);
                        write(start..done, true);
                    }
                    start += len;
                }
            }
            write(done..view.offset(cuts[k + 1]), false);
        };
        let indices = host::assemble(&bounds, &|k, mut places: &mut [u32]| {
            for_each_run(k, &mut |entries, folds| {
                let kept = &view.indices[entries.start..if folds { entries.start + 1 } else { entries.end }];
                places.split_off_mut(..kept.len()).expect("they were counted").copy_from_slice(kept);
            })
        })?;
        let (values, size) = (self.values.host()?, ty.size());
        let folded = || {
            Array::assemble(ty, &bounds, &|k, mut places| {
                for_each_run(k, &mut |entries, folds| {
                    let own = places
                        .split_off_mut(..size * if folds { 1 } else { entries.len() })
                        .expect("they were counted");
                    if folds {
                        let sum = entries.map(|at| Scalar::from_bytes(ty, values.at(at))).reduce(add);
                        sum.inspect(|sum| own.copy_from_slice(sum.cast(ty).bytes()));
                    } else if values.iso {
                        host::fill(values.at(0), own);
                    } else {
                        own.copy_from_slice(&values.bytes[entries.start * size..entries.end * size]);
                    }
                })
            })
        };
        self.values = match self.values.iso() {
            Some(iso) if add(iso, iso) == iso => Values::Iso(iso),
            _ => Values::of(folded()?)?,
        };
        self.pattern = Pattern::tabulate(view.vectors(), |vector| offsets[vector], indices.into())?;
        Ok(())
    }
}

/// Sorts one vector by index, keeping repeats in order.
fn sort_with<C: Pod>(indices: &mut [u32], values: &mut [C], (keys, old): &mut (Vec<u64>, Scratch)) {
    keys.splice(.., indices.iter().zip(0..).map(|(&index, place)| u64::from(index) << 32 | place));
    keys.sort_unstable();
    let old = typed_mut::<C>(old.take(size_of_val(values)));
    old.copy_from_slice(values);
    for ((index, value), &key) in indices.iter_mut().zip(values).zip(&*keys) {
        (*index, *value) = ((key >> 32) as u32, old[key as u32 as usize]);
    }
}
