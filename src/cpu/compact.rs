//! Drops the entries whose bit is clear.

use crate::algebra::Type;
use crate::host::simd::{Cpu, Kernel, Lanes, MOST_LANES, block};
use crate::host::{self, GRAIN, typed, typed_mut, with_carrier};
use crate::matrix::{Array, Pattern, Values, Wanted};
use crate::{Result, burble};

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
        Self::in_pieces(entries, &|start, words| {
            let mut flags = vec![false; GRAIN.min(entries - start)];
            mark(start, &mut flags);
            pack(&flags, words);
        })
    }

    pub(super) fn of_flags(flags: &[bool]) -> Result<Self> {
        Self::in_pieces(flags.len(), &|start, words| pack(&flags[start..], words))
    }

    /// `write(start, words)` sets the bits of the entries from `start` on.
    fn in_pieces(entries: usize, write: &(dyn Fn(usize, &mut [u64]) + Sync)) -> Result<Self> {
        let bounds: Vec<usize> = (0..=entries / 64).step_by(WORDS_PER_PIECE).chain([entries / 64 + 1]).collect();
        let words = host::assemble(&bounds, &|piece, words| write(piece * GRAIN, words))?;
        let ranks = host::prefix_sums(words.iter().map(|word| word.count_ones() as usize));
        burble::say!("  {} of {entries} entries are kept", ranks[words.len()]);
        Ok(Self { words, ranks, entries })
    }

    /// How many are kept of the entries before `position`.
    #[inline]
    pub(super) fn rank(&self, position: usize) -> usize {
        self.ranks[position / 64] + (self.words[position / 64] & !(!0 << (position % 64))).count_ones() as usize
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
            Wanted::Everything => self.keep_words(cpu, view.indices, Type::U32, &|kept, out| {
                out.copy_from_slice(bytemuck::cast_slice(kept))
            })?,
            Wanted::ValuesByVector => host::zeroed::<u32>(self.kept())?.into(),
        };
        Pattern::tabulate(view.vectors(), |vector| self.rank(view.offset(vector)), indices)
    }

    pub(super) fn values(&self, values: &Values) -> Result<Values> {
        values.map(|array| match self.kept() == self.entries {
            true => Ok(array.clone()),
            false => self.keep(array),
        })
    }

    /// Calls `write(words, first, places)` for pieces of the result, with their words and their first entry.
    fn assemble(&self, ty: Type, write: &(dyn Fn(&[u64], usize, &mut [u8]) + Sync)) -> Result<Array> {
        let bounds: Vec<usize> =
            self.ranks[..self.words.len()].iter().step_by(WORDS_PER_PIECE).copied().chain([self.kept()]).collect();
        Array::assemble(ty, &bounds, &|piece, places| {
            let words = &self.words[piece * WORDS_PER_PIECE..];
            write(&words[..words.len().min(WORDS_PER_PIECE)], piece * GRAIN, places);
        })
    }

    fn keep(&self, array: &Array) -> Result<Array> {
        let (bytes, size) = (array.bytes()?, array.ty().size());
        self.assemble(array.ty(), &|words, first, places| {
            with_carrier!(size, C => {
                let mut places = typed_mut::<C>(places);
                for (&word, items) in words.iter().zip(typed::<C>(bytes)[first..].chunks(64)) {
                    let (mut bits, own);
                    (bits, (own, places)) = (word, places.split_at_mut(word.count_ones() as usize));
                    for place in own {
                        *place = items[bits.trailing_zeros() as usize];
                        bits &= bits - 1;
                    }
                }
            })
        })
    }

    /// The values of type `ty` that `finish` makes of the 32-bit items that are kept, a batch at a time.
    pub(super) fn keep_words(
        &self,
        cpu: Cpu,
        items: &[u32],
        ty: Type,
        finish: &(dyn Fn(&[u32], &mut [u8]) + Sync),
    ) -> Result<Array> {
        const ROUND: usize = 16;
        self.assemble(ty, &|words, first, mut places| {
            let mut packed = [0; 64 * ROUND + MOST_LANES];
            for (words, items) in words.chunks(ROUND).zip(items[first..].chunks(64 * ROUND)) {
                let (count, own) = (cpu.run(Pack { words, items, packed: &mut packed }), std::mem::take(&mut places));
                let (own, rest) = own.split_at_mut(count * ty.size());
                finish(&packed[..count], own);
                places = rest;
            }
        })
    }
}

/// Sets each of `words` from 64 flags, or from those that are left.
fn pack(flags: &[bool], words: &mut [u64]) {
    // The multiplication gathers the low bits of eight bytes in the top one.
    let eight = |flags: &[u8; 8]| (u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    let (whole, rest) = bytemuck::cast_slice::<bool, u8>(flags).as_chunks::<64>();
    let last: [u8; 64] = std::array::from_fn(|k| rest.get(k).copied().unwrap_or(0));
    for (word, flags) in words.iter_mut().zip(whole.iter().chain([&last])) {
        *word = u64::from_le_bytes(std::array::from_fn(|k| eight(&flags.as_chunks().0[k])));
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
