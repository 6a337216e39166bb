//! Drops the entries whose bit is clear.

use crate::algebra::Type;
use crate::host::simd::{Cpu, Kernel, Lanes, MAX_LANES, STREAM_AHEAD, block, prefetch};
use crate::host::{self, GRAIN, typed, typed_mut, with_same_size_type};
use crate::kernel::Wanted;
use crate::storage::{Array, Pattern, Values};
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
        Ok(Self::marked(entries, || (), |(), start, flags| mark(start, flags))?.0)
    }

    pub(super) fn of_flags(flags: &[bool]) -> Result<Self> {
        Self::new(flags.len(), &|start, own| own.copy_from_slice(&flags[start..][..own.len()]))
    }

    /// As [`Self::new`], with a workspace for each thread, and keeping what is returned for each piece.
    pub(super) fn marked<Space: Send, Out: Send>(
        entries: usize,
        workspace: impl Fn() -> Space + Sync,
        mark: impl Fn(&mut Space, usize, &mut [bool]) -> Out + Sync,
    ) -> Result<(Self, Vec<Out>)> {
        let mut words = host::zeroed::<u64>(entries / 64 + 1)?;
        let outs =
            host::map_each_with(words.chunks_mut(WORDS_PER_PIECE).enumerate(), workspace, |space, (piece, words)| {
                let mut flags = vec![false; GRAIN.min(entries - piece * GRAIN)];
                let out = mark(space, piece * GRAIN, &mut flags);
                pack(&flags, words);
                out
            });
        let ranks = host::prefix_sums(words.iter().map(|word| word.count_ones() as usize));
        burble::say!("  {} of {entries} entries are kept", ranks[words.len()]);
        Ok((Self { words, ranks, entries }, outs))
    }

    /// How many are kept of the entries before `position`.
    #[inline]
    pub(super) fn rank(&self, position: usize) -> usize {
        self.ranks[position / 64] + (self.words[position / 64] & !(!0 << (position % 64))).count_ones() as usize
    }

    /// Calls `visit` for each entry in `range` that is kept.
    pub(super) fn for_each_in(&self, range: std::ops::Range<usize>, mut visit: impl FnMut(usize)) {
        for word in range.start / 64..range.end.div_ceil(64) {
            let before = |end: usize| !u64::MAX.unbounded_shl(end.saturating_sub(64 * word).min(64) as u32);
            let mut bits = self.words[word] & before(range.end) & !before(range.start);
            while bits != 0 {
                visit(64 * word + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }

    /// How many are kept before each piece, and in all.
    pub(super) fn piece_bounds(&self) -> Vec<usize> {
        self.ranks[..self.words.len()].iter().step_by(WORDS_PER_PIECE).copied().chain([self.kept()]).collect()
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
            Wanted::Everything => self.keep(cpu, &pattern.indices)?,
            Wanted::ValuesByVector => host::zeroed::<u32>(self.kept())?.into(),
        };
        Pattern::tabulate(view.vectors(), |vector| self.rank(view.offset(vector)), indices)
    }

    pub(super) fn values(&self, cpu: Cpu, values: &Values) -> Result<Values> {
        values.map(|array| match self.kept() == self.entries {
            true => Ok(array.clone()),
            false => self.keep(cpu, array),
        })
    }

    /// Calls `write(words, first, places)` for pieces of the result, with their words and their first entry.
    fn assemble(&self, ty: Type, write: impl Fn(&[u64], usize, &mut [u8]) + Sync) -> Result<Array> {
        Array::assemble(ty, &self.piece_bounds(), &|piece, places| {
            let words = &self.words[piece * WORDS_PER_PIECE..];
            write(&words[..words.len().min(WORDS_PER_PIECE)], piece * GRAIN, places);
        })
    }

    fn keep(&self, cpu: Cpu, array: &Array) -> Result<Array> {
        let (bytes, size) = (array.bytes()?, array.ty().size());
        self.assemble(array.ty(), |words, first, places| {
            let items = &bytes[first * size..];
            // Vector steps write past their items, so the last few words are left to the plain loop.
            let spare = words
                .iter()
                .rev()
                .scan(0, |kept, word| Some(std::mem::replace(kept, *kept + word.count_ones() as usize)));
            let rest = spare.take_while(|&kept| kept < MAX_LANES).count();
            let (head, tail) = words.split_at(if matches!(size, 4 | 8) { words.len() - rest } else { 0 });
            let filled = match head.len() {
                0 => 0,
                _ => {
                    4 * cpu.run(Pack { words: head, items: typed(items), packed: typed_mut(places), double: size == 8 })
                }
            };
            with_same_size_type!(size, C => {
                let mut places = typed_mut::<C>(&mut places[filled..]);
                for (&word, items) in tail.iter().zip(typed::<C>(items).chunks(64).skip(head.len())) {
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
        self.assemble(ty, |words, first, mut places| {
            let mut packed = [0; 64 * ROUND + MAX_LANES];
            for (words, items) in words.chunks(ROUND).zip(items[first..].chunks(64 * ROUND)) {
                let (count, own) =
                    (cpu.run(Pack { words, items, packed: &mut packed, double: false }), std::mem::take(&mut places));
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
    /// Whether each bit stands for two items.
    double: bool,
}

impl Kernel for Pack<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> usize {
        let mut count = 0;
        let items = self.items.chunks(if self.double { 128 } else { 64 });
        for (&word, items) in self.words.iter().zip(items).filter(|(word, _)| **word != 0) {
            for (half, items) in items.chunks(64).enumerate() {
                let bits = if self.double { doubled((word >> (32 * half)) as u32) } else { word };
                for (k, items) in items.chunks(L::WIDTH).enumerate() {
                    prefetch(items, STREAM_AHEAD);
                    count += lanes.pack(items, bits >> (k * L::WIDTH), block(self.packed, count));
                }
            }
        }
        count
    }
}

/// Each bit twice.
#[inline(always)]
fn doubled(bits: u32) -> u64 {
    // The mask for a shift of `s` has runs of `s` ones and `s` zeros.
    let spread = |bits: u64, shift: u32| (bits | bits << shift) & (u64::MAX / ((1 << shift) + 1));
    3 * [16, 8, 4, 2, 1].into_iter().fold(bits.into(), spread)
}
