//! Small stand-ins for large matrices, on which an operation can be rehearsed to learn which kernels it takes.
//!
//! A miniature has its original's type, format, layout and mean length of a vector. It is iso or symmetric if the
//! original is, and has vectors of uneven length if that has. Two miniatures share the arrays that their originals
//! share. The entries lie in a band around the diagonal, so that products of miniatures are small but not empty.

use std::collections::HashMap;

use super::{Array, Axis, Core, Pattern, PatternView, Storage, Stored, Structure, Values};
use crate::algebra::{Scalar, Type};
use crate::{Result, host};

/// A longer dimension is cut to this.
const MAX_DIMENSION: u64 = 1024;
/// A compressed miniature has an entry for at most one in so many positions, so that its results stay sparse.
const MIN_POSITIONS_PER_ENTRY: usize = 8;
/// A matrix on the host that is no larger serves as its own miniature.
const MAX_UNCHANGED_PLACES: usize = 1 << 14;
const SAMPLES: usize = 64;

/// Makes miniatures. It keeps those of arrays under the ids of the originals, which must outlive it.
#[derive(Default)]
pub(crate) struct Miniatures {
    patterns: HashMap<(usize, Band), Pattern>,
    values: HashMap<(usize, usize), Array>,
}

/// The pattern of a compressed miniature.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Band {
    vectors: usize,
    width: usize,
    mean_length: usize,
    is_symmetric: bool,
    /// True if the vectors' lengths rise from none to twice the mean.
    is_ragged: bool,
}

impl Miniatures {
    pub(crate) fn of(&mut self, stored: &Stored) -> Result<Stored> {
        let (storage, cached_transpose) = stored.unmerged();
        let core = &storage.core;
        let (major_len, minor_len) = stored.layout().order(stored.shape().0, stored.shape().1);
        let is_narrow = major_len.max(minor_len) <= MAX_DIMENSION;
        if is_narrow && core.places() <= MAX_UNCHANGED_PLACES && core.arrays().all(Array::is_on_host) {
            return Ok(stored.clone());
        }
        let major = Axis::plain(major_len.min(MAX_DIMENSION));
        let minor = Axis::plain(minor_len.min(MAX_DIMENSION));
        let is_symmetric = !stored.is_edited() && stored.is_known_symmetric();
        let small = self.core(core, major.local_len(), minor.local_len(), is_symmetric)?;
        let miniature = Storage { layout: storage.layout, major, minor, core: small.clone() };
        Ok(match cached_transpose {
            Some(_) if is_symmetric => Stored::with_transpose(miniature, small),
            Some(_) => Stored::with_transpose(miniature, small.transposed()?),
            None => miniature.into(),
        })
    }

    fn core(&mut self, core: &Core, vectors: usize, width: usize, is_known_symmetric: bool) -> Result<Core> {
        let places = vectors * width;
        if core.nnz() == 0 {
            return Core::empty(vectors, width, core.values.ty());
        }
        match &core.structure {
            Structure::Full => Ok(Core::full(vectors, width, self.values(core, places, |place| place)?)),
            Structure::Bitmap { .. } => {
                let present = Vec::from_iter((0..places).map(|place| place % 2 == 0));
                let values = self.values(core, places, |place| place)?;
                Ok(Core::dense(vectors, width, present.into(), places.div_ceil(2), values))
            }
            Structure::Compressed(original) => {
                let on_host = original.if_on_host();
                let band = Band {
                    vectors,
                    width,
                    mean_length: (core.nnz() / core.vectors).min(width / MIN_POSITIONS_PER_ENTRY).max(2),
                    is_symmetric: vectors == width
                        && (is_known_symmetric || on_host.is_some_and(PatternView::looks_symmetric)),
                    is_ragged: vectors > 1 && on_host.is_none_or(looks_ragged),
                };
                let pattern = self.patterns.entry((original.indices.id(), band)).or_insert(band.pattern()?).clone();
                let view = pattern.host()?;
                // The entries `(i, j)` and `(j, i)` get the same value.
                let values =
                    self.values(core, pattern.nnz(), |place| view.vector_at(place) + view.indices[place] as usize)?;
                Ok(Core::compressed(width, pattern, values))
            }
        }
    }

    /// `len` values, which are the core's own at the places that `pick` gives. Ones stand in for values on the device.
    fn values(&mut self, core: &Core, len: usize, pick: impl Fn(usize) -> usize + Sync) -> Result<Values> {
        core.values.map(|array| {
            let small = match array.is_on_host() {
                true => array.gather(len, |place| pick(place) % array.len())?,
                false if Type::Bool.check_cast(array.ty()).is_ok() => {
                    Array::filled(Scalar::TRUE.cast(array.ty()), len)?
                }
                false => Array::filled(Scalar::zero(array.ty()), len)?,
            };
            Ok(self.values.entry((array.id(), len)).or_insert(small).clone())
        })
    }
}

/// True if some vectors are much shorter than the mean.
fn looks_ragged(pattern: PatternView<'_>) -> bool {
    let mean_length = pattern.indices.len() / pattern.vectors();
    let length = |sample: usize| pattern.range((2 * sample + 1) * pattern.vectors() / (2 * SAMPLES)).len();
    (0..SAMPLES).any(|sample| length(sample) <= (mean_length / 8).max(2))
}

impl Band {
    fn pattern(self) -> Result<Pattern> {
        let mut lists = vec![Vec::<u32>::new(); self.vectors];
        for vector in 0..self.vectors {
            let length = if self.is_ragged { 2 * self.mean_length * vector / self.vectors } else { self.mean_length };
            if self.is_symmetric {
                for index in (vector + 1..self.width).take(length.div_ceil(2)) {
                    lists[vector].push(index as u32);
                    lists[index].push(vector as u32);
                }
            } else {
                let first = (vector * self.width / self.vectors).saturating_sub(length / 4);
                let indices = (first..self.width).filter(|&index| index != vector);
                lists[vector].extend(indices.take(length).map(|index| index as u32));
            }
        }
        let offsets = host::prefix_sums(lists.iter().map(Vec::len));
        Pattern::tabulate(self.vectors, |vector| offsets[vector], lists.concat().into())
    }
}

impl Pattern {
    /// The pattern on the host, unless that would take a download.
    pub(crate) fn if_on_host(&self) -> Option<PatternView<'_>> {
        if self.offsets.is_on_host() && self.indices.is_on_host() { self.host().ok() } else { None }
    }
}

impl PatternView<'_> {
    /// True if, for each entry `(i, j)` in a sample, `(j, i)` is an entry too.
    pub(crate) fn looks_symmetric(self) -> bool {
        let is_mirrored = |(vector, index): (u32, u32)| {
            (index as usize) < self.vectors() && self.find(index as usize, vector).is_some()
        };
        self.sample(SAMPLES).all(is_mirrored)
    }
}
