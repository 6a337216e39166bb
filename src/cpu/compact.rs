//! Drops the entries whose bit is clear.

use super::simd::{Cpu, Kernel, Lanes, MOST_LANES, block};
use crate::algebra::Element;
use crate::host::{self, GRAIN};
use crate::matrix::{Array, Pattern, Values, Wanted};
use crate::{Result, burble, with_type};

const WORDS_PER_PIECE: usize = GRAIN / 64;

/// The entries to keep.
pub(super) struct Alive {
    /// A bit for each entry, and a word to spare.
    words: Vec<u64>,
    /// The set bits before each word.
    ranks: Vec<usize>,
    entries: usize,
}

impl Alive {
    /// `mark(start, flags)` sets the flags of the entries from `start` on, which are all false before.
    pub(super) fn new(entries: usize, mark: &(dyn Fn(usize, &mut [bool]) + Sync)) -> Result<Self> {
        let bounds: Vec<usize> = (0..=entries / 64).step_by(WORDS_PER_PIECE).chain([entries / 64 + 1]).collect();
        let words = host::assemble(&bounds, &|piece, words: &mut [u64]| {
            let mut flags = vec![false; 64 * words.len()];
            mark(piece * GRAIN, &mut flags[..GRAIN.min(entries - piece * GRAIN)]);
            for (word, flags) in words.iter_mut().zip(bytemuck::cast_slice::<bool, u8>(&flags).as_chunks::<64>().0) {
                // The multiplication gathers the low bits of eight bytes in the top one.
                let eight =
                    |k: usize| u64::from_le_bytes(flags.as_chunks().0[k]).wrapping_mul(0x0102_0408_1020_4080) >> 56;
                *word = u64::from_le_bytes(std::array::from_fn(|k| eight(k) as u8));
            }
        })?;
        let ranks = host::prefix_sums(words.iter().map(|word| word.count_ones() as usize));
        burble::say!("  {} of {entries} entries are kept", ranks[words.len()]);
        Ok(Self { words, ranks, entries })
    }

    /// The entries whose item is not zero.
    pub(super) fn where_true<T: Element>(items: &[T]) -> Result<Self> {
        Self::new(items.len(), &|start, flags| {
            flags.iter_mut().zip(&items[start..]).for_each(|(flag, item)| *flag = item.cast())
        })
    }

    pub(super) fn kept(&self) -> usize {
        self.ranks[self.words.len()]
    }

    /// If every entry is kept, the pattern is shared.
    pub(super) fn pattern(&self, cpu: Cpu, pattern: &Pattern, wanted: Wanted) -> Result<Pattern> {
        if self.kept() == self.entries {
            return Ok(pattern.clone());
        }
        let view = pattern.host()?;
        let indices = match wanted {
            Wanted::Everything => self.keep_words(cpu, view.indices, |index| index)?,
            Wanted::ValuesByVector => host::zeroed::<u32>(self.kept())?.into(),
        };
        let rank = |position: usize| {
            self.ranks[position / 64] + (self.words[position / 64] & !(!0 << (position % 64))).count_ones() as usize
        };
        Pattern::tabulate(view.vectors(), |vector| rank(view.offset(vector)), indices)
    }

    pub(super) fn values(&self, values: &Values) -> Result<Values> {
        values.map(|array| match self.kept() == self.entries {
            true => Ok(array.clone()),
            false => with_type!(array.ty(), T => self.keep(array.host::<T>()?)),
        })
    }

    /// Calls `write(words, items, places)` for pieces of the result, with their words and the items from there on.
    fn assemble<Item: Sync, T: Element>(
        &self,
        items: &[Item],
        write: impl Fn(&[u64], &[Item], &mut [T]) + Sync,
    ) -> Result<Array> {
        let bounds: Vec<usize> =
            self.ranks[..self.words.len()].iter().step_by(WORDS_PER_PIECE).copied().chain([self.kept()]).collect();
        let kept = host::assemble(&bounds, &|piece, places| {
            let words = &self.words[piece * WORDS_PER_PIECE..];
            write(&words[..words.len().min(WORDS_PER_PIECE)], &items[piece * GRAIN..], places);
        });
        kept.map(Array::from)
    }

    fn keep<T: Element>(&self, items: &[T]) -> Result<Array> {
        self.assemble(items, |words, items, mut places: &mut [T]| {
            for (&word, items) in words.iter().zip(items.chunks(64)) {
                let (mut bits, own);
                (bits, (own, places)) = (word, places.split_at_mut(word.count_ones() as usize));
                for place in own {
                    *place = items[bits.trailing_zeros() as usize];
                    bits &= bits - 1;
                }
            }
        })
    }

    /// `finish` of each 32-bit item that is kept.
    pub(super) fn keep_words<T: Element>(
        &self,
        cpu: Cpu,
        items: &[u32],
        finish: impl Fn(u32) -> T + Sync,
    ) -> Result<Array> {
        const ROUND: usize = 16;
        self.assemble(items, |words, items, mut places: &mut [T]| {
            let mut packed = [0; 64 * ROUND + MOST_LANES];
            for (words, items) in words.chunks(ROUND).zip(items.chunks(64 * ROUND)) {
                let own;
                (own, places) = places.split_at_mut(cpu.run(Pack { words, items, packed: &mut packed }));
                own.iter_mut().zip(&packed).for_each(|(place, &item)| *place = finish(item));
            }
        })
    }
}

/// Copies the items whose bit is set, and returns their number.
struct Pack<'a> {
    words: &'a [u64],
    items: &'a [u32],
    packed: &'a mut [u32],
}

impl Kernel for Pack<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> usize {
        let mut count = 0;
        for (&word, items) in self.words.iter().zip(self.items.chunks(64)).filter(|(word, _)| **word != 0) {
            for (k, items) in items.chunks(L::WIDTH).enumerate() {
                count += lanes.pack(items, word >> (k * L::WIDTH), block(self.packed, count));
            }
        }
        count
    }
}
