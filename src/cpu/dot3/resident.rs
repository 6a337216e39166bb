//! A bitmap of the vector that is being held, so that looking up an index is one load.

use super::batch::Span;

/// One thread's table. It is allocated on first use, and keeps its vector from batch to batch.
#[derive(Default)]
pub(super) struct Resident {
    pub(super) bits: Vec<u32>,
    /// For each word of `bits` that is not zero, the position in the vector of its lowest set bit.
    firsts: Vec<u32>,
    loaded: Span,
    /// The vector that was last held without a table, and about how many steps a table would have saved it.
    candidate: (usize, usize),
}

impl Resident {
    /// Whether `held` is in the table. It is loaded once its lookups so far would have paid for that.
    #[inline(always)]
    pub(super) fn holds<const POSITIONS: bool>(
        &mut self,
        indices: &[u32],
        width: usize,
        held: Span,
        lookups: u32,
    ) -> bool {
        if self.loaded == held {
            return true;
        }
        let earlier = if self.candidate.0 == held.start { self.candidate.1 } else { 0 };
        self.candidate = (held.start, earlier + 4 * lookups as usize + 16);
        let pays = self.candidate.1 >= held.len as usize;
        if pays {
            self.load::<POSITIONS>(indices, width, held);
        }
        pays
    }

    fn load<const POSITIONS: bool>(&mut self, indices: &[u32], width: usize, held: Span) {
        if self.bits.is_empty() {
            self.bits = vec![0; 2 * width.div_ceil(64)];
            self.firsts = vec![0; if POSITIONS { self.bits.len() } else { 0 }];
        }
        self.loaded.of(indices).iter().for_each(|&index| self.bits[index as usize / 32] = 0);
        // Building each word in a register avoids a chain of loads and stores where indices are close together.
        let (mut place, mut word) = (usize::MAX, 0);
        for (position, &index) in held.of(indices).iter().enumerate().rev() {
            word = if index as usize / 32 == place { word } else { 0 } | 1 << (index % 32);
            place = index as usize / 32;
            self.bits[place] = word;
            if POSITIONS {
                self.firsts[place] = position as u32;
            }
        }
        self.loaded = held;
    }

    /// The position in the loaded vector of an index that it has.
    #[inline(always)]
    pub(super) fn position(&self, index: u32) -> u32 {
        let place = index as usize / 32;
        self.firsts[place] + (self.bits[place] & !(!0 << (index % 32))).count_ones()
    }
}
