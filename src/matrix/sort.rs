//! The last step of building: sorts each vector, and folds entries that share a position.

use bytemuck::Pod;

use super::{Array, Axis, Core, Layout, Pattern, PatternView, Storage, Values};
use crate::algebra::{Function, Scalar};
use crate::host::{self, GRAIN, Scratch, typed_mut, with_carrier};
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
                let (row, col) = self.layout.order(self.major.index(vector), self.minor.index(index as usize));
                let advice = "use from_triples_with to say how to combine their values";
                return Err(Error::Invalid(format!("position ({row}, {col}) has more than one entry; {advice}")));
            };
            self.values.ty().check_cast(function.ty)?;
            self.fold_duplicates(&function)?;
        }
        let core = Core::compressed(self.minor.slots(), self.pattern, self.values);
        Storage { layout: self.layout, major: self.major, minor: self.minor, core }.settled()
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
                    _ => with_carrier!(size, C => sort_with::<C>(indices, &mut typed_mut(values)[start..end], space)),
                }
                repeat = repeat.or_else(|| Some((vector, indices.windows(2).find(|pair| pair[0] == pair[1])?[0])));
            }
            repeat
        });
        Ok(repeats.into_iter().flatten().next())
    }

    fn fold_duplicates(&mut self, function: &Function) -> Result<()> {
        let (view, ty) = (self.pattern.host()?, self.values.ty());
        let add = |sum: Scalar, term| function.apply([sum, term]).cast(function.output);
        let runs = |vector| view.vector(vector).chunk_by(|a, b| a == b);
        let lengths = host::tabulate(view.vectors(), |vector| runs(vector).count())?;
        let (offsets, cuts) = (host::prefix_sums(lengths), view.cuts(GRAIN));
        let bounds: Vec<usize> = cuts.iter().map(|&vector| offsets[vector]).collect();
        let piece = |k: usize| (cuts[k]..cuts[k + 1]).flat_map(runs);
        let indices = host::assemble(&bounds, &|k, places: &mut [u32]| {
            places.iter_mut().zip(piece(k)).for_each(|(place, run)| *place = run[0]);
        })?;
        let values = self.values.host()?;
        let folded = || {
            Array::assemble(ty, &bounds, &|k, places| {
                let mut position = view.offset(cuts[k]);
                for (place, run) in places.chunks_exact_mut(ty.size()).zip(piece(k)) {
                    let terms = (position..position + run.len()).map(|at| Scalar::from_bytes(ty, values.at(at)));
                    match run.len() {
                        1 => place.copy_from_slice(values.at(position)),
                        _ => terms.reduce(add).into_iter().for_each(|sum| place.copy_from_slice(sum.cast(ty).bytes())),
                    }
                    position += run.len();
                }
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
