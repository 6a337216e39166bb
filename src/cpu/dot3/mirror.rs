//! In a symmetric product under a symmetric mask, one dot product serves an entry and its mirror image.

use crate::host::simd::{Cpu, Kernel, Lanes};
use crate::kernel::Dots;
use crate::storage::PatternView;
use crate::{Result, host};

/// The lengths of two vectors together from which a count, and a fold of values, cost more than finding an image.
const COUNTED_LENGTH: usize = 64;
const VALUED_LENGTH: usize = 16;
const MOST_SAMPLES: usize = 1024;

/// For a symmetric product: whether a sample of the mask's entries all have their image, and are long enough.
pub(super) fn pays(dots: &Dots, counts_only: bool) -> Result<bool> {
    let Some(operand) = dots.a.core.pattern() else { return Ok(false) };
    let (mask, operand) = (dots.mask.host()?, operand.host()?);
    let lengths = mask.sample(MOST_SAMPLES).map(|(vector, index)| {
        mask.find(index as usize, vector)
            .map(|_| operand.range(vector as usize).len() + operand.range(index as usize).len())
    });
    let enough = lengths.len() * if counts_only { COUNTED_LENGTH } else { VALUED_LENGTH };
    Ok(lengths.sum::<Option<usize>>().is_some_and(|total| total > enough))
}

/// The image of each of a mask's entries, or its own position if it has none.
pub(super) fn every_image(cpu: Cpu, mask: PatternView<'_>) -> Result<Vec<usize>> {
    host::in_pieces(mask.indices.len(), &|start, images: &mut [usize]| {
        let (entries, mut vectors) = (start..start + images.len(), Vec::new());
        mask.list_vectors(entries.clone(), &mut vectors);
        cpu.run(FindImages { mask, vectors: &vectors, positions: &Vec::from_iter(entries), images })
    })
}

/// Lists the image of the entry at each of `positions`, or that position again if it has none.
pub(super) struct FindImages<'a> {
    pub(super) mask: PatternView<'a>,
    pub(super) vectors: &'a [u32],
    pub(super) positions: &'a [usize],
    pub(super) images: &'a mut [usize],
}

impl Kernel for FindImages<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let Self { mask, vectors, positions, images } = self;
        for ((image, &vector), &position) in images.iter_mut().zip(vectors).zip(positions) {
            let range = mask.range(mask.indices[position] as usize);
            let indices = &mask.indices[range.clone()];
            let place = lanes.rank(indices, vector);
            *image = if indices.get(place) == Some(&vector) { range.start + place } else { position };
        }
    }
}
