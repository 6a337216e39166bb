//! Which places of a dense core have entries, as bits. Those are an eighth of a bitmap's flags, and so stay in the cache
//! while SpMM looks them up at random.

use crate::Result;
use crate::host::{self, GRAIN, Items, typed, typed_mut};
use crate::storage::DenseCore;

/// Whether a vector is empty, partly filled or full. Each case is a bit, so that those of a batch can be combined by
/// OR.
pub(super) mod fill {
    pub(in super::super) const EMPTY: u8 = 1;
    pub(in super::super) const PARTIAL: u8 = 2;
    pub(in super::super) const FULL: u8 = 4;
}

pub(super) struct PackedBitmap {
    /// A bit for each place, in whole words for each vector.
    words: Items,
    /// One of [`fill`] for each vector.
    fills: Items,
}

impl PackedBitmap {
    /// It is `None` for a full core.
    pub(super) fn of(core: &DenseCore) -> Result<Option<Self>> {
        let Some(present) = core.present.as_ref().filter(|_| core.nnz < core.places()) else { return Ok(None) };
        let flags = present.bytes()?;
        let full = full_vector(core.width);
        let cuts = even_cuts(core.vectors, core.width);
        let pack = |(): &mut (), piece: usize, [words, fills]: [&mut [u8]; 2]| {
            let vectors = flags[cuts[piece] * core.width..].chunks_exact(core.width);
            for ((words, fill), flags) in typed_mut::<u64>(words).chunks_exact_mut(full.len()).zip(fills).zip(vectors) {
                let mut nnz = 0;
                for (word, flags) in words.iter_mut().zip(flags.chunks(64)) {
                    *word = host::pack_flags(flags);
                    nnz += word.count_ones() as usize;
                }
                *fill = match nnz {
                    0 => fill::EMPTY,
                    _ if nnz == core.width => fill::FULL,
                    _ => fill::PARTIAL,
                };
            }
        };
        let ([words, fills], _) = Items::assemble([8 * full.len(), 1], &cuts, || (), pack)?;
        Ok(Some(Self { words, fills }))
    }

    pub(super) fn words(&self) -> &[u64] {
        typed(self.words.bytes())
    }

    pub(super) fn fills(&self) -> &[u8] {
        self.fills.bytes()
    }
}

/// A flag for each place of vectors of this width, which have whole words of bits.
pub(super) fn unpack(words: &[u64], width: usize) -> Result<Items> {
    let words_per_vector = width.div_ceil(64);
    let cuts = even_cuts(words.len() / words_per_vector, width);
    let unpack_piece = |(): &mut (), piece: usize, [flags]: [&mut [u8]; 1]| {
        let vectors = words[cuts[piece] * words_per_vector..].chunks_exact(words_per_vector);
        for (flags, words) in flags.chunks_exact_mut(width).zip(vectors) {
            host::unpack_flags(words, flags);
        }
    };
    let ([flags], _) = Items::assemble([width], &cuts, || (), unpack_piece)?;
    Ok(flags)
}

/// The words of a vector that has every entry.
pub(super) fn full_vector(width: usize) -> Vec<u64> {
    host::ranges(0..width, 64).map(|places| u64::MAX >> (64 - places.len())).collect()
}

fn even_cuts(vectors: usize, width: usize) -> Vec<usize> {
    (0..vectors).step_by((4 * GRAIN).div_ceil(width)).chain([vectors]).collect()
}
