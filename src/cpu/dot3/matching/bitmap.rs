//! A bitmap of the resident vector, in which looking up an index is one load.
//!
//! It takes a bit for each index of the operands' width, and as much again if positions are wanted. Loading a vector
//! costs a step for each of its indices, and another to clear it later.

use crate::cpu::dot3::vectors::Span;

/// What the bitmap saves over a merge or a gallop, in steps of loading: for each key, and for each pair.
const SAVING_PER_LOOKUP: usize = 4;
const SAVING_PER_PAIR: usize = 16;

/// One thread's bitmap. It is allocated on first use, and keeps its vector from batch to batch.
#[derive(Default)]
pub(super) struct ResidentBitmap {
    bits: Vec<u32>,
    /// For each word of `bits` that is not zero, the position in the vector of its lowest set bit.
    first_positions: Vec<u32>,
    loaded: Span,
    /// The start of the vector that was last resident without being loaded, and what loading it would have saved so
    /// far.
    candidate_start: usize,
    candidate_saving: usize,
}

impl ResidentBitmap {
    #[inline(always)]
    pub(super) fn bits(&self) -> &[u32] {
        &self.bits
    }

    /// Returns true if the bitmap now holds `resident`, in which a pair is about to look up `lookups` keys.
    ///
    /// How many pairs will use the vector is not known. So it is loaded once the pairs so far would have paid for that.
    #[inline(always)]
    pub(super) fn load_if_it_pays<const POSITIONS: bool>(
        &mut self,
        indices: &[u32],
        width: usize,
        resident: Span,
        lookups: u32,
    ) -> bool {
        if self.loaded == resident {
            return true;
        }
        let earlier_saving = if self.candidate_start == resident.start { self.candidate_saving } else { 0 };
        self.candidate_start = resident.start;
        self.candidate_saving = earlier_saving + SAVING_PER_LOOKUP * lookups as usize + SAVING_PER_PAIR;
        let pays = self.candidate_saving >= resident.len as usize;
        if pays {
            self.load::<POSITIONS>(indices, width, resident);
        }
        pays
    }

    fn load<const POSITIONS: bool>(&mut self, indices: &[u32], width: usize, resident: Span) {
        if self.bits.is_empty() {
            // The length is even, because packed words read the bitmap 64 bits at a time.
            self.bits = vec![0; 2 * width.div_ceil(64)];
            self.first_positions = vec![0; if POSITIONS { self.bits.len() } else { 0 }];
        }
        for &index in self.loaded.of(indices) {
            self.bits[index as usize / 32] = 0;
        }
        // Each word is built in a register, which avoids a chain of loads and stores where indices are close together.
        // Going backwards leaves each word with the position of its lowest index.
        let mut word = usize::MAX;
        let mut bits = 0;
        for (position, &index) in resident.of(indices).iter().enumerate().rev() {
            let earlier_bits = if index as usize / 32 == word { bits } else { 0 };
            bits = earlier_bits | 1 << (index % 32);
            word = index as usize / 32;
            self.bits[word] = bits;
            if POSITIONS {
                self.first_positions[word] = position as u32;
            }
        }
        self.loaded = resident;
    }

    /// The position in the loaded vector of an index that it has.
    #[inline(always)]
    pub(super) fn position(&self, index: u32) -> u32 {
        let word = index as usize / 32;
        let lower_bits = self.bits[word] & !(u32::MAX << (index % 32));
        self.first_positions[word] + lower_bits.count_ones()
    }
}
