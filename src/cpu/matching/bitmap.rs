//! A bitmap of one sparse vector, the *resident* one, in which looking up a key is one load.
//!
//! It takes a bit for each index of the operands' width, and as much again if positions are wanted. Loading a vector
//! costs a step for each of its indices, and another to clear it later.

use std::hint::select_unpredictable;

use crate::host::Span;
use crate::host::simd::Lanes;

/// The keys whose matches make one word.
const WORD_KEYS: usize = u64::BITS as usize;

/// One thread's bitmap. It is allocated on first use, and keeps its vector until another is loaded.
pub(super) struct ResidentBitmap<'a> {
    /// The indices of the operand that the resident vectors come from, and its width.
    indices: &'a [u32],
    width: usize,
    bits: Vec<u32>,
    loaded: Span,
    /// For each word of `bits` that is not zero, the position in the vector of its lowest set bit. They are filled in at
    /// a vector's first match, which in a random graph most vectors never have.
    first_positions: Vec<u32>,
    has_positions: bool,
}

/// The first `len` of `indices`, which go on to the end of their operand so that whole blocks can be read.
#[derive(Clone, Copy)]
pub(super) struct Keys<'a> {
    pub(super) indices: &'a [u32],
    pub(super) len: usize,
}

impl<'a> Keys<'a> {
    #[inline(always)]
    pub(super) fn of(span: Span, indices: &'a [u32]) -> Self {
        Self { indices: &indices[span.start..], len: span.len as usize }
    }

    #[inline(always)]
    pub(super) fn skip(self, keys: usize) -> Self {
        Self { indices: &self.indices[keys..], len: self.len - keys }
    }
}

/// A key that the resident vector has, by its position in each of the two vectors.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub(super) resident: u32,
    pub(super) key: u32,
}

impl<'a> ResidentBitmap<'a> {
    pub(super) fn new(indices: &'a [u32], width: usize) -> Self {
        let loaded = Span::default();
        Self { indices, width, bits: Vec::new(), loaded, first_positions: Vec::new(), has_positions: false }
    }

    #[inline(always)]
    pub(super) fn bits(&self) -> &[u32] {
        &self.bits
    }

    #[inline(always)]
    pub(super) fn holds(&self, vector: Span) -> bool {
        self.loaded == vector
    }

    #[inline(always)]
    pub(super) fn load(&mut self, vector: Span) {
        if self.bits.is_empty() {
            // The length is even, because packed words read the bitmap 64 bits at a time.
            self.bits = vec![0; 2 * self.width.div_ceil(64)];
        }
        let words = &mut self.bits[..];
        for &index in self.loaded.of(self.indices) {
            words[index as usize / 32] = 0;
        }
        // Each word is built in a register, which avoids a chain of loads and stores where indices are close together.
        let mut word = u32::MAX;
        let mut bits = 0;
        for &index in vector.of(self.indices) {
            bits = select_unpredictable(index / 32 == word, bits, 0) | 1 << (index % 32);
            word = index / 32;
            words[word as usize] = bits;
        }
        self.loaded = vector;
        self.has_positions = false;
    }

    /// How many of the keys the vector has. It may stop once there are `limit`.
    #[inline(always)]
    pub(super) fn count<L: Lanes>(&self, lanes: L, mut keys: Keys<'_>, limit: usize) -> usize {
        let mut count = 0;
        while keys.len > L::PROBED {
            count += lanes.probe(&self.bits, keys.indices, L::PROBED).count_ones() as usize;
            keys = keys.skip(L::PROBED);
            if count >= limit {
                return count;
            }
        }
        count + lanes.probe(&self.bits, keys.indices, keys.len).count_ones() as usize
    }

    /// Calls `found` for each key that the vector has, in order. It may stop once there are `limit`.
    #[inline(always)]
    pub(super) fn for_each_match<L: Lanes>(
        &mut self,
        lanes: L,
        keys: Keys<'_>,
        limit: usize,
        mut found: impl FnMut(Match),
    ) {
        let mut count = 0;
        let mut first = 0;
        loop {
            let word = self.match_word(lanes, keys.skip(first));
            if word != 0 {
                if !self.has_positions {
                    self.list_positions();
                }
                for bit in crate::host::set_bits(word) {
                    let key = first + bit;
                    found(Match { resident: self.position(keys.indices[key]), key: key as u32 });
                }
                count += word.count_ones() as usize;
            }
            first += WORD_KEYS;
            if first >= keys.len || count >= limit {
                return;
            }
        }
    }

    /// A bit for each of the first [`WORD_KEYS`] keys that the vector has.
    #[inline(always)]
    fn match_word<L: Lanes>(&self, lanes: L, keys: Keys<'_>) -> u64 {
        let len = keys.len.min(WORD_KEYS);
        let mut word = 0;
        let mut at = 0;
        while len - at > L::PROBED {
            word |= u64::from(lanes.probe(&self.bits, &keys.indices[at..], L::PROBED)) << at;
            at += L::PROBED;
        }
        word | u64::from(lanes.probe(&self.bits, &keys.indices[at..], len - at)) << at
    }

    fn list_positions(&mut self) {
        if self.first_positions.is_empty() {
            self.first_positions = vec![0; self.bits.len()];
        }
        // Going backwards leaves each word with the position of its lowest index.
        for (position, &index) in self.loaded.of(self.indices).iter().enumerate().rev() {
            self.first_positions[index as usize / 32] = position as u32;
        }
        self.has_positions = true;
    }

    /// The position in the loaded vector of an index that it has.
    #[inline(always)]
    fn position(&self, index: u32) -> u32 {
        let word = index as usize / 32;
        let lower_bits = self.bits[word] & !(u32::MAX << (index % 32));
        self.first_positions[word] + lower_bits.count_ones()
    }
}
