//! Changes of format and layout, on the host.

use super::axis::MAX_SLOTS;
use super::{Array, Axis, Core, Format, Layout, Pattern, Storage, Structure};
use crate::algebra::Element;
use crate::error::ensure;
use crate::host::{self, Grouping, SharedSlice};
use crate::{Result, with_type};

impl Core {
    /// The core whose vectors run the other way.
    pub(crate) fn transposed(&self) -> Result<Self> {
        let Self { vectors, width, .. } = *self;
        let Some(pattern) = self.pattern() else {
            let turn = |array: &Array| array.gather(array.len(), &|place| place % vectors * width + place / vectors);
            let structure = match &self.structure {
                Structure::Bitmap { present, entries } => {
                    Structure::Bitmap { present: turn(present)?, entries: *entries }
                }
                full => full.clone(),
            };
            return Ok(Self { vectors: width, width: vectors, structure, values: self.values.map(turn)? });
        };
        let pattern = pattern.host()?;
        let keys = |range: std::ops::Range<usize>| pattern.indices[range].iter().copied();
        let grouping = Grouping::count(pattern.indices.len(), width, keys)?;
        let indices = grouping.scatter(|range| keys(range.clone()).zip(pattern.vectors_of(range)))?;
        let values = self.values.map(|array| {
            with_type!(array.ty(), T => {
                let values = array.host::<T>()?;
                Ok(grouping.scatter(|range| keys(range.clone()).zip(values[range].iter().copied()))?.into())
            })
        })?;
        Ok(Self::compressed(vectors, Pattern::new(grouping.offsets, indices)?, values))
    }

    /// The same entries in a compressed core.
    pub(crate) fn to_compressed(&self) -> Result<Self> {
        let Self { vectors, width, .. } = *self;
        let present = match &self.structure {
            Structure::Compressed(_) => return Ok(self.clone()),
            Structure::Bitmap { present, .. } => present.host::<bool>()?,
            Structure::Full => {
                let indices = host::tabulate(self.places(), |place| (place % width) as u32)?;
                let pattern = Pattern::tabulate(vectors, |vector| vector * width, indices.into())?;
                return Ok(Self::compressed(width, pattern, self.values.clone()));
            }
        };
        let places: Vec<usize> = (0..present.len()).filter(|&place| present[place]).collect();
        let indices = host::tabulate(places.len(), |entry| (places[entry] % width) as u32)?;
        let offset = |vector| places.partition_point(|&place| place < vector * width);
        let values = self.values.map(|array| array.gather(places.len(), &|entry| places[entry]))?;
        Ok(Self::compressed(width, Pattern::tabulate(vectors, offset, indices.into())?, values))
    }
}

impl Storage {
    /// The format that suits `entries` entries in this shape and layout.
    fn natural_format(&self) -> Format {
        let (entries, places) = (self.core.entries(), u128::from(self.major.len) * u128::from(self.minor.len));
        if Axis::wants_labels(self.major.len, entries) {
            Format::Hypersparse
        } else if entries == 0 || 2 * (entries as u128) < places || self.minor.len > MAX_SLOTS {
            Format::Sparse
        } else if (entries as u128) < places {
            Format::Bitmap
        } else {
            Format::Full
        }
    }

    pub(crate) fn cast<T: Element>(&self) -> Result<Self> {
        Ok(self.with_core(self.core.with_values(self.core.values.cast::<T>(Array::cast::<T>)?)))
    }

    pub(crate) fn settled(&self) -> Result<Self> {
        self.to_format(self.natural_format())
    }

    pub(crate) fn to_layout(&self, layout: Layout) -> Result<Self> {
        Ok(if layout == self.layout { self.clone() } else { self.with_transposed_core(self.core.transposed()?) })
    }

    pub(crate) fn to_format(&self, format: Format) -> Result<Self> {
        if format == self.format() {
            return Ok(self.clone());
        }
        let compressed = self.with_core(self.core.to_compressed()?);
        let Some(pattern) = compressed.core.pattern() else { return Ok(compressed) };
        match format {
            Format::Sparse if self.major.labels.is_none() => Ok(compressed),
            Format::Sparse => {
                self.ensure_fits(self.major.len, format)?;
                compressed.with_major(pattern, Axis::plain(self.major.len))
            }
            Format::Hypersparse => {
                let view = pattern.host()?;
                let used = (0..view.vectors()).filter(|&vector| !view.range(vector).is_empty());
                let major = Axis::labelled(self.major.len, used.map(|vector| vector as u64).collect())?;
                compressed.with_major(pattern, major)
            }
            Format::Bitmap | Format::Full => compressed.to_dense(pattern, format),
        }
    }

    /// The same square matrix, with slots that mean the same on both axes.
    pub(crate) fn with_shared_axis(&self) -> Result<Self> {
        let axis = self.major.union(&self.minor)?;
        let Some(pattern) = self.core.pattern().filter(|_| self.major.labels != self.minor.labels) else {
            return Ok(self.clone());
        };
        let indices = pattern.indices.host::<u32>()?;
        let indices = host::tabulate(indices.len(), |entry| axis.slot(self.minor.index(indices[entry] as usize)))?;
        let mut shared = self.with_major(&Pattern { indices: indices.into(), ..pattern.clone() }, axis.clone())?;
        (shared.core.width, shared.minor) = (axis.slots(), axis);
        Ok(shared)
    }

    fn ensure_fits(&self, len: u64, format: Format) -> Result<()> {
        let (rows, cols) = self.shape();
        ensure!(
            len <= MAX_SLOTS,
            "a {rows}x{cols} matrix cannot be {format}: that format stops at a dimension of {MAX_SLOTS}"
        );
        Ok(())
    }

    /// The same entries under a major axis that has a slot for every vector in use.
    fn with_major(&self, pattern: &Pattern, major: Axis) -> Result<Self> {
        let view = pattern.host()?;
        let offset = |slot: usize| {
            let index = if slot < major.slots() { major.index(slot) } else { major.len };
            let old_labels = self.major.labels.as_ref();
            view.offset(old_labels.map_or(index as usize, |labels| labels.partition_point(|&label| label < index)))
        };
        let pattern = Pattern::tabulate(major.slots(), offset, pattern.indices.clone())?;
        Ok(Self { major, ..self.with_core(Core::compressed(self.core.width, pattern, self.core.values.clone())) })
    }

    fn to_dense(&self, pattern: &Pattern, format: Format) -> Result<Self> {
        self.ensure_fits(self.major.len.max(self.minor.len), format)?;
        let (vectors, width, entries) = (self.major.len as usize, self.minor.len as usize, pattern.entries());
        let ((rows, cols), places) = (self.shape(), vectors * width);
        let (structure, values) = if format == Format::Full {
            ensure!(
                entries == places,
                "a full {rows}x{cols} matrix has {places} entries, and this one has {entries}; use bitmap"
            );
            (Structure::Full, self.core.values.clone())
        } else {
            let present = self.spread(pattern, places, |_| true)?;
            let values = self.core.values.map(|array| {
                with_type!(array.ty(), T => {
                    let values = array.host::<T>()?;
                    self.spread(pattern, places, |entry| values[entry])
                })
            })?;
            (Structure::Bitmap { present, entries }, values)
        };
        let (major, minor) = (Axis::plain(self.major.len), Axis::plain(self.minor.len));
        Ok(Self { layout: self.layout, major, minor, core: Core { vectors, width, structure, values } })
    }

    /// A dense array with `value(entry)` at the place of each entry.
    fn spread<T: Element>(&self, pattern: &Pattern, places: usize, value: impl Fn(usize) -> T + Sync) -> Result<Array> {
        let (view, mut dense) = (pattern.host()?, host::zeroed(places)?);
        let shared = SharedSlice::new(&mut dense);
        host::map_each(host::chunk_ranges(pattern.entries(), host::GRAIN), |entries| {
            for (vector, entry) in view.vectors_of(entries.clone()).zip(entries) {
                let place =
                    self.major.index(vector as usize) * self.minor.len + self.minor.index(view.indices[entry] as usize);
                shared.set(place as usize, value(entry));
            }
        });
        Ok(dense.into())
    }
}
