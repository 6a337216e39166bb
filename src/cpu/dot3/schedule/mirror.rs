//! In a symmetric product under a symmetric mask, one dot product serves both the entry `(v, i)` and the transposed
//! entry `(i, v)`. This is called *mirroring*. The entry that is computed is the *leader*, and the other is its
//! *image*.
//!
//! That halves the dot products, at the cost of a binary search of the mask for each image. The mask is only sampled
//! beforehand. If it turns out not to be symmetric, the schedule says so and the product runs again with no mirror.

use std::sync::OnceLock;

use crate::host::simd::{Cpu, Kernel, Lanes};
use crate::storage::{Pattern, PatternView};
use crate::{Result, host};

/// Mirroring pays once a dot product costs more than finding its image, which is when its two vectors have more than
/// this many indices together. The first limit is for matches that are only counted or are summed from a table, and the
/// second for matches whose positions are listed.
const MIN_CHEAP_LENGTH: usize = 64;
const MIN_LISTED_LENGTH: usize = 16;
const MAX_SAMPLES: usize = 1024;

/// Whether results are written to their images too, and how the images are found.
#[derive(Clone, Copy)]
pub(in crate::cpu::dot3) enum Mirror<'a> {
    Off,
    Searched,
    /// The position of each entry's image, from a [`MirrorCache`].
    Known(&'a [usize]),
}

impl Mirror<'_> {
    pub(super) fn is_on(self) -> bool {
        !matches!(self, Self::Off)
    }

    /// Writes the image of the mask's entry at each of `positions`, or that position again if it has none. `vectors`
    /// are those entries' vectors.
    pub(super) fn list_images(
        self,
        cpu: Cpu,
        mask: PatternView<'_>,
        vectors: &[u32],
        positions: &[usize],
        images: &mut [usize],
    ) {
        if let Self::Known(known) = self {
            for (image, &position) in images.iter_mut().zip(positions) {
                *image = known[position];
            }
        } else {
            cpu.run(FindImages { mask, vectors, positions, images });
        }
    }
}

/// True if the entry `(vector, index)`, and not its image, is the one that is computed. That is the one whose resident
/// vector is the longer. Equal lengths are settled by the indices, and an entry on the diagonal leads itself.
#[inline(always)]
pub(super) fn is_leader(vector: u32, index: u32, a_len: u32, b_len: u32) -> bool {
    // Each side is one number, so that the comparison has no branch.
    let entry = u64::from(a_len) << 32 | u64::from(index);
    let image = u64::from(b_len) << 32 | u64::from(vector);
    entry >= image
}

/// True if every entry in a sample of the mask has an image, and their vectors are long enough. `is_cheap` says that the
/// matches are not listed, but counted or summed from a table.
pub(super) fn pays(operand: PatternView<'_>, mask: PatternView<'_>, is_cheap: bool) -> bool {
    let mut samples = 0;
    let mut total_length = 0;
    for (vector, index) in mask.sample(MAX_SAMPLES) {
        if mask.find(index as usize, vector).is_none() {
            return false;
        }
        samples += 1;
        total_length += operand.range(vector as usize).len() + operand.range(index as usize).len();
    }
    let min_length = if is_cheap { MIN_CHEAP_LENGTH } else { MIN_LISTED_LENGTH };
    total_length > samples * min_length
}

/// What the CPU keeps between the runs of a prepared product: the image of each entry of its mask.
#[derive(Default)]
pub(in crate::cpu::dot3) struct MirrorCache(OnceLock<Vec<usize>>);

impl MirrorCache {
    pub(in crate::cpu::dot3) fn images(&self, cpu: Cpu, mask: &Pattern) -> Result<&[usize]> {
        if let Some(images) = self.0.get() {
            return Ok(images);
        }
        let mask = mask.host()?;
        let images = host::in_pieces(mask.indices.len(), &|start, images: &mut [usize]| {
            let entries = start..start + images.len();
            let mut vectors = Vec::new();
            mask.list_vectors(entries.clone(), &mut vectors);
            cpu.run(FindImages { mask, vectors: &vectors, positions: &Vec::from_iter(entries), images })
        })?;
        Ok(self.0.get_or_init(|| images))
    }
}

/// The search of [`Mirror::list_images`].
struct FindImages<'a> {
    mask: PatternView<'a>,
    vectors: &'a [u32],
    positions: &'a [usize],
    images: &'a mut [usize],
}

impl Kernel for FindImages<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let Self { mask, vectors, positions, images } = self;
        for ((image, &vector), &position) in images.iter_mut().zip(vectors).zip(positions) {
            let range = mask.range(mask.indices[position] as usize);
            let indices = &mask.indices[range.clone()];
            let rank = lanes.rank(indices, vector);
            *image = if indices.get(rank) == Some(&vector) { range.start + rank } else { position };
        }
    }
}
