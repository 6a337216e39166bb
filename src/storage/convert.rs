//! Changes of format and layout, on the host.

use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::error::ensure;
use crate::host::{self, GRAIN, Items, SharedSlice};
use crate::storage::{Array, Axis, Core, Format, Layout, MAX_LOCAL_INDICES, Pattern, Storage, Structure};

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
    pub(crate) fn to_compressed(&self) -> Result<Self> {
        let Self { vectors, width, .. } = *self;
        let present = match &self.structure {
            Structure::Compressed(_) => return Ok(self.clone()),
            Structure::Bitmap { present, .. } => present.bytes()?,
            Structure::Full => {
                let indices = host::in_pieces(self.places(), &|start, places: &mut [u32]| {
                    let slots = (start % width..width).chain((0..width).cycle());
                    places.iter_mut().zip(slots).for_each(|(place, slot)| *place = slot as u32);
                })?;
                let pattern = Pattern::tabulate(vectors, |vector| vector * width, indices.into())?;
                return Ok(Self::compressed(width, pattern, self.values.clone()));
            }
        };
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
        Ok(Self::compressed(width, Pattern::tabulate(vectors, offset, indices.into())?, values))
    }

    /// The same entries in a dense core.
    pub(crate) fn to_dense(&self) -> Result<Self> {
        let Self { vectors, width, .. } = *self;
        let (Some(pattern), places) = (self.pattern(), vectors * width) else { return Ok(self.clone()) };
        if pattern.nnz() == places {
            return Ok(Self::full(vectors, width, self.values.clone()));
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
        Ok(Self::dense(vectors, width, (present, pattern.nnz()), values))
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
    /// The format that suits `entries` entries in this shape and layout.
    pub(super) fn natural_format(&self) -> Format {
        let (entries, places) = (self.core.nnz(), u128::from(self.major.len) * u128::from(self.minor.len));
        if Axis::needs_hyperlist(self.major.len, entries) {
            Format::Hypersparse
        } else if entries == 0 || 2 * (entries as u128) < places || self.minor.len > MAX_LOCAL_INDICES {
            Format::Sparse
        } else if (entries as u128) < places {
            Format::Bitmap
        } else {
            Format::Full
        }
    }

    pub(crate) fn conformed(&self) -> Result<Self> {
        self.to_format(self.natural_format())
    }

    pub(crate) fn to_compressed(&self) -> Result<Self> {
        Ok(self.with_core(self.core.to_compressed()?))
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
        let compressed = self.to_compressed()?;
        match format {
            Format::Sparse if self.major.hyperlist.is_none() => Ok(compressed),
            Format::Sparse => {
                self.ensure_fits(self.major.len, format)?;
                compressed.renumber(&Axis::plain(self.major.len), &self.minor, &gather)
            }
            _ => compressed.renumber(&compressed.used_axis(0)?, &self.minor, &gather),
        }
    }

    /// The same compressed matrix, without its labels that are not in use if those are many. An axis that has become
    /// dense enough has none.
    pub(crate) fn trimmed(&self) -> Result<Self> {
        let (entries, mut axes) = (self.core.nnz(), [self.major.clone(), self.minor.clone()]);
        for (side, axis) in axes.iter_mut().enumerate().filter(|(_, axis)| axis.hyperlist.is_some()) {
            if !Axis::needs_hyperlist(axis.len, entries) {
                *axis = Axis::plain(axis.len);
            } else if axis.local_len() > 2 * entries {
                *axis = self.used_axis(side)?;
            }
        }
        self.renumber(&axes[0], &axes[1], &gather)
    }

    /// The major axis of a compressed matrix if `side` is 0, else the minor, with slots only for the indices in use.
    pub(crate) fn used_axis(&self, side: usize) -> Result<Axis> {
        let (view, axis) = (self.core.pattern().expect("it is compressed").host()?, [&self.major, &self.minor][side]);
        let used = match side {
            0 => (0..view.vectors())
                .filter(|&slot| !view.range(slot).is_empty())
                .map(|slot| axis.global_index(slot))
                .collect(),
            _ => host::tabulate(view.indices.len(), |entry| axis.global_index(view.indices[entry] as usize))?,
        };
        Axis::with_hyperlist(axis.len, used)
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
        let Some(Pattern { offsets, indices }) = self.core.pattern() else { return Ok(self.clone()) };
        let (ranks, table) = (major.ranks_in(&self.major)?, self.minor.local_indices_in(minor)?);
        let pattern = Pattern {
            offsets: ranks.map_or_else(|| Ok(offsets.clone()), |ranks| gather(offsets, &ranks))?,
            indices: table.map_or_else(|| Ok(indices.clone()), |table| gather(&table, indices))?,
        };
        let core = Core::compressed(minor.local_len(), pattern, self.core.values.clone());
        Ok(Self { layout: self.layout, major: major.clone(), minor: minor.clone(), core })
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
        dense.core = dense.core.to_dense()?;
        dense.core.structure = match dense.core.structure {
            _ if format == Format::Full => Structure::Full,
            Structure::Full => Structure::Bitmap { present: Array::filled(Scalar::TRUE, entries)?, entries },
            bitmap => bitmap,
        };
        Ok(dense)
    }
}

/// `table[position]` for each of `positions`, which are `u32`.
pub(crate) fn gather(table: &Array, positions: &Array) -> Result<Array> {
    let positions = positions.host::<u32>()?;
    table.gather(positions.len(), |k| positions[k] as usize)
}
