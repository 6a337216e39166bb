//! The dense accumulator, as in Gustavson's method. It has a sum for every index in a range, the *window*, and a bitmap
//! of the indices that have a term.
//!
//! Reading the bitmap gives the entries in order, so nothing is sorted.

use std::ops::Range;

use super::output::Output;
use super::sums::Sums;
use super::terms::Adder;
use super::{Operands, Row};
use crate::Result;
use crate::algebra::{Slots, Touched};
use crate::host;
use crate::host::simd::{Kernel, Lanes};

/// The bitmap is read in groups of this many words, so that one word can say which of them have a bit.
const GROUP_WORDS: usize = 64;
/// The indices in a group.
const GROUP: usize = 64 * GROUP_WORDS;
/// Listing a word's bits may write this many indices past the last.
const SLACK: usize = 8;
/// A word with more bits than this is listed a byte at a time.
const FEW_BITS: usize = 4;

/// For each byte, the numbers of its bits that are set.
static BITS_OF_BYTE: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let mut rest = byte as u32;
        let mut listed = 0;
        while rest != 0 {
            table[byte][listed] = rest.trailing_zeros();
            rest &= rest - 1;
            listed += 1;
        }
        byte += 1;
    }
    table
};

/// The bitmap of the indices that have a term. All its bits are clear between rows.
#[derive(Default)]
pub(super) struct Marks(Vec<u64>);

/// A row whose terms all lie in a window, and the indices there that its mask forbids.
#[derive(Clone)]
pub(super) struct DenseRow<'a> {
    pub(super) row: Row<'a>,
    pub(super) window: Range<usize>,
    pub(super) forbidden: &'a [u32],
}

impl DenseRow<'_> {
    pub(super) fn slots<'a>(&self, operands: &Operands<'a>) -> Slots<'a> {
        Slots::ByIndex { indices: operands.right.indices, first: self.window.start as u32 }
    }
}

impl Marks {
    /// Appends a row's entries to `out`.
    pub(super) fn accumulate(
        &mut self,
        operands: &Operands<'_>,
        adder: &mut Adder<'_>,
        sums: &mut Sums<'_>,
        dense: &DenseRow<'_>,
        out: &mut Output,
    ) -> Result<()> {
        let DenseRow { row, window, forbidden } = dense;
        let first = window.start as u32;
        let words = window.len().div_ceil(GROUP) * GROUP_WORDS;
        if self.0.len() < words {
            self.0 = host::zeroed(words.next_power_of_two())?;
        }
        let marks = &mut self.0[..words];
        adder.add(*row, dense.slots(operands), sums.first(window.len())?, Touched::Bits(marks));

        if !forbidden.is_empty() {
            sums.reset(forbidden, first);
            for &index in *forbidden {
                let slot = (index - first) as usize;
                marks[slot / 64] &= !(1 << (slot % 64));
            }
        }

        let room = out.room(row.terms.min(window.len()) + SLACK)?;
        let entries = operands.cpu.run(Drain { marks, first, out: room.indices });
        sums.take(&room.indices[..entries], first, room.sums);
        out.advance(entries);
        Ok(())
    }
}

/// The kernel that lists the bits that are set, numbered from `first`, and clears them. It returns how many there were.
struct Drain<'a> {
    marks: &'a mut [u64],
    first: u32,
    out: &'a mut [u32],
}

impl Kernel for Drain<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> usize {
        let mut listed = 0;
        for (group, words) in self.marks.as_chunks_mut::<GROUP_WORDS>().0.iter_mut().enumerate() {
            let mut in_use = lanes.nonzero_words(words);
            while in_use != 0 {
                let number = in_use.trailing_zeros() as usize;
                in_use &= in_use - 1;
                let word = std::mem::take(&mut words[number]);
                list_bits(word, self.first + (group * GROUP + number * 64) as u32, &mut self.out[listed..]);
                listed += word.count_ones() as usize;
            }
        }
        listed
    }
}

/// Lists the bits of a word, numbered from `first`. It writes whole blocks, to have few branches to mispredict.
#[inline(always)]
fn list_bits(mut word: u64, first: u32, out: &mut [u32]) {
    let count = word.count_ones() as usize;
    let lowest = word.trailing_zeros();
    if count <= FEW_BITS {
        for place in &mut out[..FEW_BITS] {
            *place = first.wrapping_add(word.trailing_zeros());
            word &= word.wrapping_sub(1);
        }
    } else if let Ok(byte) = u8::try_from(word >> lowest) {
        list_byte(byte, first + lowest, out);
    } else {
        let mut listed = 0;
        for (k, byte) in word.to_le_bytes().into_iter().enumerate() {
            list_byte(byte, first.wrapping_add(8 * k as u32), &mut out[listed..]);
            listed += byte.count_ones() as usize;
        }
    }
}

#[inline(always)]
fn list_byte(byte: u8, first: u32, out: &mut [u32]) {
    let bits = BITS_OF_BYTE[usize::from(byte)];
    for (place, bit) in out[..8].iter_mut().zip(bits) {
        *place = first.wrapping_add(bit);
    }
}
