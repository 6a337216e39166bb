//! Fills a new core from *patches*, which are old cores laid over it at some offset. It takes two parallel passes: one
//! counts the places of each vector, and one copies them.

use std::ops::Range;

use super::interleave::interleave;
use super::patch::{Overlap, Patch};
use crate::Result;
use crate::algebra::Type;
use crate::host::{self, GRAIN, Items, typed_mut};
use crate::storage::{Array, Core, Pattern, Structure, Values};

/// Interleaving asks every patch about every vector, which is slow if there are many thin ones.
const MAX_INTERLEAVED_PATCHES: usize = 64;

/// The core of `vectors` by `width` that is made of some patches.
///
/// Either there is one dense patch, which covers the core, or the patches are compressed and in order of their first
/// index. Either their values are all iso and equal, or none is iso.
pub(super) fn collage(vectors: usize, width: usize, patches: &[Patch<'_>]) -> Result<Core> {
    let model = patches[0].core;
    let ty = model.values.ty();
    let pieces = Pieces::of(vectors, patches);
    let Pieces { cuts, lengths, bounds } = &pieces;

    let structure_size = match model.structure {
        Structure::Compressed(_) => size_of::<u32>(),
        Structure::Bitmap { .. } => size_of::<bool>(),
        Structure::Full => 0,
    };
    let value_size = model.values.bytes_per_place();
    // Patches that only lie end to end are quicker to copy in long runs.
    let is_interleaved = patches.len() <= MAX_INTERLEAVED_PATCHES
        && patches.iter().any(|patch| patch.shift.indices > 0)
        && patches.iter().all(|patch| patch.whole_pattern().is_some());
    let ([structure, values], _) =
        Items::assemble([structure_size, value_size], bounds, Vec::new, |cursors, piece, [structure, values]| {
            if is_interleaved {
                return interleave(cuts[piece]..cuts[piece + 1], patches, structure, values, value_size);
            }
            let mut out = Output { structure, structure_size, values, value_size };
            copy_piece(cuts[piece]..cuts[piece + 1], &lengths[piece], patches, cursors, &mut out);
        })?;
    let values = match model.values {
        Values::Iso(value) => Values::Iso(value),
        Values::Each(_) => Values::Each(Array::new(ty, values)),
    };

    match model.structure {
        Structure::Compressed(_) => {
            let pattern = pieces.pattern(Array::new(Type::U32, structure))?;
            Ok(Core::compressed(width, pattern, values))
        }
        _ if vectors * width == 0 => Core::empty(vectors, width, ty),
        Structure::Bitmap { .. } => {
            let nnz = structure.bytes().iter().map(|&flag| usize::from(flag)).sum();
            Ok(Core::dense(vectors, width, Array::new(Type::Bool, structure), nnz, values))
        }
        Structure::Full => Ok(Core::full(vectors, width, values)),
    }
}

/// The vectors of a new core, counted and cut into pieces of work.
pub(super) struct Pieces {
    /// The first vector of each piece, and then the number of vectors.
    pub(super) cuts: Vec<usize>,
    /// The first place of each piece, and then the number of places.
    pub(super) bounds: Vec<usize>,
    /// For each piece, the places in each of its vectors.
    pub(super) lengths: Vec<Vec<u32>>,
}

impl Pieces {
    pub(super) fn of(vectors: usize, patches: &[Patch<'_>]) -> Self {
        let cuts = cut_into_pieces(vectors, patches);
        let count = |cut: &[usize]| {
            let lengths = count_places(cut[0]..cut[1], patches);
            let places: usize = lengths.iter().map(|&length| length as usize).sum();
            (lengths, places)
        };
        let (lengths, places): (_, Vec<_>) = host::map_each(cuts.windows(2), count).into_iter().unzip();
        Self { cuts, bounds: host::prefix_sums(places), lengths }
    }

    pub(super) fn pattern(&self, indices: Array) -> Result<Pattern> {
        let write_lengths = |piece: usize, out: &mut [u32]| out.copy_from_slice(&self.lengths[piece]);
        Pattern::of_lengths(&self.cuts, &self.bounds, &write_lengths, indices)
    }
}

/// The first vector of each piece of work, and then `vectors`.
fn cut_into_pieces(vectors: usize, patches: &[Patch<'_>]) -> Vec<usize> {
    let mut places = 0;
    let mut max_vectors = vectors.max(1);
    for patch in patches {
        places += patch.core.places();
        max_vectors = max_vectors.max(patch.core.vectors);
    }
    let mean_length = places / max_vectors;
    let vectors_per_piece = (GRAIN / (1 + mean_length)).max(1);
    (0..vectors).step_by(vectors_per_piece).chain([vectors]).collect()
}

/// The number of places in each of some vectors of the new core.
fn count_places(vectors: Range<usize>, patches: &[Patch<'_>]) -> Vec<u32> {
    let mut lengths = vec![0; vectors.len()];
    for patch in patches {
        for Overlap { source, target } in patch.overlaps(&vectors) {
            lengths[target] += patch.kept_places(source).len() as u32;
        }
    }
    lengths
}

/// Copies what every patch gives to some vectors of the new core, whose `lengths` have been counted.
///
/// `cursors` is a workspace, which holds the next free place of each of those vectors.
fn copy_piece(
    vectors: Range<usize>,
    lengths: &[u32],
    patches: &[Patch<'_>],
    cursors: &mut Vec<usize>,
    out: &mut Output<'_>,
) {
    cursors.resize(lengths.len(), 0);
    let mut start = 0;
    for (cursor, &length) in cursors.iter_mut().zip(lengths) {
        *cursor = start;
        start += length as usize;
    }
    for patch in patches {
        // Places that are consecutive in both cores collect in a run, and are copied together.
        let mut run = 0..0;
        let mut run_target = 0;
        for Overlap { source, target } in patch.overlaps(&vectors) {
            if lengths[target] == 0 {
                continue;
            }
            let places = patch.kept_places(source);
            let cursor = &mut cursors[target];
            let extends_run = places.start == run.end && *cursor == run_target + run.len();
            if !places.is_empty() && !extends_run {
                out.copy(patch, run, run_target);
                run = places.start..places.start;
                run_target = *cursor;
            }
            run.end += places.len();
            *cursor += places.len();
        }
        out.copy(patch, run, run_target);
    }
}

/// One piece of the new core's arrays, with the bytes that each has for a place. An array that is absent has none.
struct Output<'a> {
    structure: &'a mut [u8],
    structure_size: usize,
    values: &'a mut [u8],
    value_size: usize,
}

impl Output<'_> {
    /// Copies some places of a patch to consecutive ones from `target` on.
    #[inline]
    fn copy(&mut self, patch: &Patch<'_>, places: Range<usize>, target: usize) {
        if places.is_empty() {
            return;
        }
        let source_bytes = |size: usize| places.start * size..places.end * size;
        let target_bytes = |size: usize| target * size..(target + places.len()) * size;
        if self.structure_size > 0 {
            let out = &mut self.structure[target_bytes(self.structure_size)];
            out.copy_from_slice(&patch.structure[source_bytes(self.structure_size)]);
            if patch.shift.indices != 0 && patch.core.pattern().is_some() {
                // A negative shift wraps around, and so does the sum.
                let shift = patch.shift.indices as u32;
                for index in typed_mut::<u32>(out) {
                    *index = index.wrapping_add(shift);
                }
            }
        }
        if self.value_size > 0 {
            self.values[target_bytes(self.value_size)].copy_from_slice(&patch.values[source_bytes(self.value_size)]);
        }
    }
}
