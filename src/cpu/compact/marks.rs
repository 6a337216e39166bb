//! The bits of the live entries while threads set them, a piece each.

use std::sync::Mutex;

use super::{WORDS_PER_PIECE, flags_to_words};
use crate::host::{self, GRAIN, lock};

pub(in crate::cpu) struct Marks<'a> {
    nnz: usize,
    pieces: Vec<Mutex<Piece<'a>>>,
}

struct Piece<'a> {
    words: &'a mut [u64],
    /// The bits that are set.
    count: usize,
}

impl<'a> Marks<'a> {
    pub(super) fn new(words: &'a mut [u64], nnz: usize) -> Self {
        let pieces = words.chunks_mut(WORDS_PER_PIECE).map(|words| Mutex::new(Piece { words, count: 0 }));
        Self { nnz, pieces: pieces.collect() }
    }

    pub(in crate::cpu) fn pieces(&self) -> usize {
        self.pieces.len()
    }

    /// `set_flags(start, flags)` sets the flags of a piece's live entries, which are all false before.
    pub(in crate::cpu) fn mark(&self, piece: usize, set_flags: impl FnOnce(usize, &mut [bool])) {
        let start = piece * GRAIN;
        let mut flags = vec![false; GRAIN.min(self.nnz - start)];
        set_flags(start, &mut flags);
        let mut piece = lock(&self.pieces[piece]);
        flags_to_words(bytemuck::cast_slice(&flags), piece.words);
        piece.count = piece.words.iter().map(|word| word.count_ones() as usize).sum();
    }

    /// The live entries before each piece, and then their total.
    pub(super) fn counts_before_pieces(self) -> Vec<usize> {
        host::prefix_sums(self.pieces.iter().map(|piece| lock(piece).count))
    }
}
