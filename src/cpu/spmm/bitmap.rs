//! Which places of a dense core have entries, as bits. Those are an eighth of a bitmap's flags, and so stay in the cache
//! while SpMM looks them up at random.

use crate::Result;
use crate::host::{self, GRAIN, Items, typed, typed_mut};
use crate::storage::DenseCore;

/// A bit for each place, in whole words for each vector.
pub(super) struct PlaceBits {
    words: Items,
    words_per_vector: usize,
}

impl PlaceBits {
    /// It is `None` for a full core.
    pub(super) fn of(core: &DenseCore) -> Result<Option<Self>> {
        let Some(present) = core.present.as_ref().filter(|_| core.nnz < core.places()) else { return Ok(None) };
        let flags = present.bytes()?;
        let words_per_vector = core.width.div_ceil(64);
        let cuts = even_cuts(core.vectors, core.width);
        let pack = |(): &mut (), piece: usize, [words]: [&mut [u8]; 1]| {
            let vectors = flags[cuts[piece] * core.width..].chunks_exact(core.width);
            for (words, flags) in typed_mut::<u64>(words).chunks_exact_mut(words_per_vector).zip(vectors) {
                for (word, flags) in words.iter_mut().zip(flags.chunks(64)) {
                    *word = host::pack_flags(flags);
                }
            }
        };
        let ([words], _) = Items::assemble([8 * words_per_vector], &cuts, || (), pack)?;
        Ok(Some(Self { words, words_per_vector }))
    }

    pub(super) fn new(words: Items, width: usize) -> Self {
        Self { words, words_per_vector: width.div_ceil(64) }
    }

    pub(super) fn words(&self) -> &[u64] {
        typed(self.words.bytes())
    }

    /// A flag for each place of vectors of this width.
    pub(super) fn to_flags(&self, width: usize) -> Result<Items> {
        let words = self.words();
        let cuts = even_cuts(words.len() / self.words_per_vector, width);
        let unpack = |(): &mut (), piece: usize, [flags]: [&mut [u8]; 1]| {
            let vectors = words[cuts[piece] * self.words_per_vector..].chunks_exact(self.words_per_vector);
            for (flags, words) in flags.chunks_exact_mut(width).zip(vectors) {
                host::unpack_flags(words, flags);
            }
        };
        let ([flags], _) = Items::assemble([width], &cuts, || (), unpack)?;
        Ok(flags)
    }
}

/// The words of a vector that has every entry.
pub(super) fn full_vector(width: usize) -> Vec<u64> {
    host::ranges(0..width, 64).map(|places| u64::MAX >> (64 - places.len())).collect()
}

fn even_cuts(vectors: usize, width: usize) -> Vec<usize> {
    (0..vectors).step_by((4 * GRAIN).div_ceil(width)).chain([vectors]).collect()
}
