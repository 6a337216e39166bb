//! Changes of format and layout, on the host.

use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::error::ensure;
use crate::host::{self, GRAIN, Items, SharedSlice};
use crate::storage::{
    Array, Axis, Compressed, Core, CoreFormat, DenseCore, Format, Layout, MAX_LOCAL_INDICES, Pattern, Storage,
    Structure,
};

impl Core {
    /// The core whose vectors run the other way, if no data need move for that.
    pub(crate) fn transposed_for_free(&self) -> Option<Self> {
        let Self { vectors, width, .. } = *self;
        let free = self.pattern().is_none() && (vectors.min(width) <= 1 || self.arrays().next().is_none());
        free.then(|| Self { vectors: width, width: vectors, ..self.clone() })
    }

    /// The core whose vectors run the other way.
    pub(crate) fn transposed(&self) -> Result<Self> {
        let Self { vectors, width, .. } = *self;
        let Some(pattern) = self.pattern() else {
            return self.transposed_for_free().map_or_else(|| self.turned(|array| turn(array, vectors, width)), Ok);
        };
        let view = pattern.host()?;
        let (pattern, values) =
            Pattern::group(view.indices, width, &|range, vectors| view.list_vectors(range, vectors), &self.values)?;
        Ok(Self::compressed(vectors, pattern, values))
    }

    /// The dense core whose vectors run the other way, given a way to turn an array.
    pub(crate) fn turned(&self, turn: impl Fn(&Array) -> Result<Array>) -> Result<Self> {
        Ok(Self { vectors: self.width, width: self.vectors, ..self.with_arrays(turn)? })
    }

    /// The same entries in a compressed core.
    pub(crate) fn to_compressed(&self) -> Result<Compressed> {
        match self.by_format() {
            CoreFormat::Compressed(compressed) => Ok(compressed),
            CoreFormat::Dense(dense) => dense.to_compressed(),
        }
    }

    /// The same entries in a dense core.
    pub(crate) fn to_dense(&self) -> Result<DenseCore> {
        match self.by_format() {
            CoreFormat::Compressed(compressed) => compressed.to_dense(),
            CoreFormat::Dense(dense) => Ok(dense),
        }
    }
}

impl DenseCore {
    pub(crate) fn to_compressed(&self) -> Result<Compressed> {
        let Self { vectors, width, .. } = *self;
        let Some(present) = &self.present else {
            let indices = host::in_pieces(self.places(), &|start, places: &mut [u32]| {
                let slots = (start % width..width).chain((0..width).cycle());
                places.iter_mut().zip(slots).for_each(|(place, slot)| *place = slot as u32);
            })?;
            let pattern = Pattern::tabulate(vectors, |vector| vector * width, indices.into())?;
            return Ok(Compressed { width, pattern, values: self.values.clone() });
        };
        let present = present.bytes()?;
        let bounds = host::prefix_sums(host::map_each(present.chunks(GRAIN), host::count_set));
        let places = host::assemble(&bounds, &|piece, places: &mut [usize]| {
            let (start, mut found) = (piece * GRAIN, 0);
            let blocks = present[start..present.len().min(start + GRAIN)].chunks(16).zip((start..).step_by(16));
            for (flags, first) in blocks.filter(|(flags, _)| *flags != [0; 16]) {
                for (&flag, place) in flags.iter().zip(first..) {
                    let Some(next) = places.get_mut(found) else { return };
                    (*next, found) = (place, found + usize::from(flag));
                }
            }
        })?;
        let indices =
            host::tabulate(places.len(), |k| if vectors == 1 { places[k] } else { places[k] % width } as u32)?;
        let offset = |vector| places.partition_point(|&place| place < vector * width);
        let values = self.values.map(|array| array.gather(places.len(), |entry| places[entry]))?;
        Ok(Compressed { width, pattern: Pattern::tabulate(vectors, offset, indices.into())?, values })
    }
}

impl Compressed {
    /// The same entries, full if there is one at every place and else a bitmap.
    pub(crate) fn to_dense(&self) -> Result<DenseCore> {
        let Self { width, ref pattern, .. } = *self;
        let (vectors, nnz) = (pattern.vectors(), pattern.nnz());
        let places = vectors * width;
        if nnz == places {
            return Ok(DenseCore { vectors, width, present: None, nnz, values: self.values.clone() });
        }
        let (view, size) = (pattern.host()?, self.values.ty().size());
        host::ensure_room(places as u128 * (1 + self.values.each().map_or(0, |_| size as u128)))?;
        let spread = |ty: Type, items: &[u8], step: usize| {
            let mut dense = Items::zeroed(ty.size(), places)?;
            let shared = SharedSlice::new(dense.bytes_mut());
            host::map_each_with(host::chunk_ranges(pattern.nnz(), GRAIN), Vec::new, |owners, entries| {
                view.list_vectors(entries.clone(), owners);
                let entry_places = owners.iter().zip(&view.indices[entries.clone()]);
                let entry_places = entry_places.map(|(&vector, &index)| vector as usize * width + index as usize);
                shared.scatter(ty.size(), entry_places, &items[entries.start * step..]);
            });
            Ok(Array::new(ty, dense))
        };
        let present = spread(Type::Bool, Array::filled(Scalar::TRUE, GRAIN.min(pattern.nnz()))?.bytes()?, 0)?;
        let values = self.values.map(|array| spread(array.ty(), array.bytes()?, size))?;
        Ok(DenseCore { vectors, width, present: Some(present), nnz, values })
    }
}

/// Turns over a dense array of `vectors` by `width`, in tiles that stay in the cache.
fn turn(array: &Array, vectors: usize, width: usize) -> Result<Array> {
    const TILE: usize = 32;
    let (items, size, band) = (array.bytes()?, array.ty().size(), TILE.max(GRAIN / vectors));
    let bounds: Vec<usize> = (0..width).step_by(band).chain([width]).map(|index| index * vectors).collect();
    Array::assemble(array.ty(), &bounds, &|piece, out| {
        for first in (0..vectors).step_by(TILE) {
            for (index, line) in (piece * band..).zip(out.chunks_exact_mut(vectors * size)) {
                let places = (first..vectors.min(first + TILE)).map(|vector| vector * width + index);
                host::gather(size, items, places, &mut line[first * size..]);
            }
        }
    })
}

impl Storage {
    pub(crate) fn conformed(&self) -> Result<Self> {
        self.to_format(self.natural_format())
    }

    pub(crate) fn to_compressed(&self) -> Result<Self> {
        Ok(self.with_core(self.core.to_compressed()?.into()))
    }

    pub(crate) fn to_layout(&self, layout: Layout) -> Result<Self> {
        Ok(if layout == self.layout { self.clone() } else { self.with_transposed_core(self.core.transposed()?) })
    }

    pub(crate) fn to_format(&self, format: Format) -> Result<Self> {
        if format == self.format() {
            return Ok(self.clone());
        } else if matches!(format, Format::Bitmap | Format::Full) {
            return self.to_dense(format);
        }
        let compressed = self.with_core(self.core.to_compressed()?);
        Ok(match format {
            Format::Sparse if self.major.hyperlist.is_none() => compressed.into(),
            Format::Sparse => {
                self.ensure_fits(self.major.len, format)?;
                compressed.renumber(&Axis::plain(self.major.len), &self.minor, &gather)?.into()
            }
            _ => compressed.renumber(&compressed.used_major()?, &self.minor, &gather)?.into(),
        })
    }

    /// The same square matrix, with slots that mean the same on both axes.
    pub(crate) fn with_shared_axis(&self) -> Result<Self> {
        let axis = self.major.union(&self.minor)?;
        self.renumber(&axis, &axis, &gather)
    }

    /// The same matrix under axes that have a slot for every index in use, given a way to look up positions in a
    /// table. A dense one already has every slot.
    pub(crate) fn renumber(
        &self,
        major: &Axis,
        minor: &Axis,
        gather: &dyn Fn(&Array, &Array) -> Result<Array>,
    ) -> Result<Self> {
        match self.as_compressed() {
            Some(compressed) => Ok(compressed.renumber(major, minor, gather)?.into()),
            None => Ok(self.clone()),
        }
    }

    fn ensure_fits(&self, len: u64, format: Format) -> Result<()> {
        let (rows, cols) = self.shape();
        ensure!(
            len <= MAX_LOCAL_INDICES,
            TooLarge,
            "a {rows}x{cols} matrix cannot be {format}: that format stops at a dimension of {MAX_LOCAL_INDICES}"
        );
        Ok(())
    }

    fn to_dense(&self, format: Format) -> Result<Self> {
        self.ensure_fits(self.major.len.max(self.minor.len), format)?;
        let ((rows, cols), entries) = (self.shape(), self.core.nnz());
        ensure!(
            format == Format::Bitmap || self.is_complete(),
            Dimension,
            "a full {rows}x{cols} matrix has {} entries, and this one has {entries}; use bitmap",
            rows * cols
        );
        host::ensure_room(u128::from(rows * cols) * u128::from(format == Format::Bitmap))?;
        let mut dense = self.renumber(&Axis::plain(self.major.len), &Axis::plain(self.minor.len), &gather)?;
        dense.core = dense.core.to_dense()?.into();
        dense.core.structure = match dense.core.structure {
            _ if format == Format::Full => Structure::Full,
            Structure::Full => Structure::Bitmap { present: Array::filled(Scalar::TRUE, entries)?, entries },
            bitmap => bitmap,
        };
        Ok(dense)
    }
}

impl Storage<Compressed> {
    /// The same matrix under axes that have a local index for every index in use. `gather` looks up positions in a
    /// table, on whichever back end has the arrays.
    pub(crate) fn renumber(
        &self,
        major: &Axis,
        minor: &Axis,
        gather: &dyn Fn(&Array, &Array) -> Result<Array>,
    ) -> Result<Self> {
        let mut pattern = self.core.pattern.clone();
        if let Some(ranks) = major.ranks_in(&self.major)? {
            pattern.offsets = gather(&pattern.offsets, &ranks)?;
        }
        if let Some(table) = self.minor.local_indices_in(minor)? {
            pattern.indices = gather(&table, &pattern.indices)?;
        }
        let core = Compressed { width: minor.local_len(), pattern, values: self.core.values.clone() };
        Ok(Self { layout: self.layout, major: major.clone(), minor: minor.clone(), core })
    }

    /// The same matrix, without the items of a hyperlist that are not in use if those are many. An axis that has become
    /// dense enough loses its hyperlist.
    pub(crate) fn trimmed(&self) -> Result<Self> {
        let nnz = self.core.nnz();
        let trim = |axis: &Axis, used: fn(&Self) -> Result<Axis>| match axis.hyperlist {
            Some(_) if !Axis::needs_hyperlist(axis.len, nnz) => Ok(Axis::plain(axis.len)),
            Some(_) if axis.local_len() > 2 * nnz => used(self),
            _ => Ok(axis.clone()),
        };
        self.renumber(&trim(&self.major, Self::used_major)?, &trim(&self.minor, Self::used_minor)?, &gather)
    }

    /// The major axis, with a hyperlist of just the vectors that have entries.
    pub(crate) fn used_major(&self) -> Result<Axis> {
        let pattern = self.core.pattern.host()?;
        let used = (0..pattern.vectors()).filter(|&vector| !pattern.range(vector).is_empty());
        Axis::with_hyperlist(self.major.len, used.map(|vector| self.major.global_index(vector)).collect())
    }

    /// The minor axis, with a hyperlist of just the indices that entries have.
    pub(crate) fn used_minor(&self) -> Result<Axis> {
        let indices = self.core.pattern.host()?.indices;
        let used = host::tabulate(indices.len(), |entry| self.minor.global_index(indices[entry] as usize))?;
        Axis::with_hyperlist(self.minor.len, used)
    }
}

/// `table[position]` for each of `positions`, which are `u32`.
pub(crate) fn gather(table: &Array, positions: &Array) -> Result<Array> {
    let positions = positions.host::<u32>()?;
    table.gather(positions.len(), |k| positions[k] as usize)
}
