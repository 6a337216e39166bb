//! The inner loops of compaction: flags to bits, and copying the items whose bit is set.

use crate::host::simd::{Cpu, Kernel, Lanes, MAX_LANES, STREAM_AHEAD, block, prefetch};
use crate::host::{typed, typed_mut, with_same_size_type};

/// Sets each of `words` from 64 flags, each a byte that is 0 or 1. Flags past the end count as false.
pub(in crate::cpu) fn flags_to_words(flags: &[u8], words: &mut [u64]) {
    let (whole, rest) = flags.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    for (word, flags) in words.iter_mut().zip(whole.iter().chain([&last])) {
        let (eights, _) = flags.as_chunks::<8>();
        *word = u64::from_le_bytes(std::array::from_fn(|byte| flags_to_byte(eights[byte])));
    }
}

/// The multiplication gathers the low bit of each of eight bytes into the top byte.
#[inline(always)]
fn flags_to_byte(flags: [u8; 8]) -> u8 {
    (u64::from_le_bytes(flags).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

/// Copies the `items`, of `size` bytes each, whose bit is set in `words`. They fill `out` exactly.
pub(in crate::cpu) fn copy_live(cpu: Cpu, words: &[u64], size: usize, items: &[u8], out: &mut [u8]) {
    let simd_words = if matches!(size, 4 | 8) { words_with_room_after(words) } else { 0 };
    let (head, tail) = words.split_at(simd_words);
    let mut filled = 0;
    if !head.is_empty() {
        let kernel = PackItems { words: head, items: typed(items), out: typed_mut(out), is_double: size == 8 };
        filled = cpu.run(kernel) * size_of::<u32>();
    }
    with_same_size_type!(size, Item => {
        copy_one_by_one(tail, &typed::<Item>(items)[64 * head.len()..], typed_mut::<Item>(&mut out[filled..]))
    })
}

/// How many of the first words are followed by a whole block of live items. A SIMD step writes past its own items, so
/// only these words can take one.
fn words_with_room_after(words: &[u64]) -> usize {
    let mut len = words.len();
    let mut live_after = 0;
    while len > 0 && live_after < MAX_LANES {
        len -= 1;
        live_after += words[len].count_ones() as usize;
    }
    len
}

fn copy_one_by_one<Item: Copy>(words: &[u64], items: &[Item], out: &mut [Item]) {
    let mut filled = 0;
    for (&word, items) in words.iter().zip(items.chunks(64)) {
        let live = word.count_ones() as usize;
        let mut bits = word;
        for place in &mut out[filled..filled + live] {
            *place = items[bits.trailing_zeros() as usize];
            bits &= bits - 1;
        }
        filled += live;
    }
}

/// Copies the 32-bit items whose bit is set, a SIMD block at a time, and returns their number.
pub(super) struct PackItems<'a> {
    pub(super) words: &'a [u64],
    pub(super) items: &'a [u32],
    /// It has room for a block past the last item that is copied.
    pub(super) out: &'a mut [u32],
    /// True if each bit stands for two items, which are the halves of a 64-bit value.
    pub(super) is_double: bool,
}

impl Kernel for PackItems<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> usize {
        let items_per_word = if self.is_double { 128 } else { 64 };
        let mut count = 0;
        for (&word, items) in self.words.iter().zip(self.items.chunks(items_per_word)) {
            if word == 0 {
                continue;
            }
            for (half, items) in items.chunks(64).enumerate() {
                let bits = if self.is_double { double_bits((word >> (32 * half)) as u32) } else { word };
                for (k, items) in items.chunks(L::WIDTH).enumerate() {
                    prefetch(items, STREAM_AHEAD);
                    count += lanes.pack(items, bits >> (k * L::WIDTH), block(self.out, count));
                }
            }
        }
        count
    }
}

/// Repeats each bit, so that `0b101` becomes `0b11_00_11`.
#[inline(always)]
fn double_bits(bits: u32) -> u64 {
    let mut spread = u64::from(bits);
    for shift in [16, 8, 4, 2, 1] {
        // This mask has runs of `shift` ones and `shift` zeros.
        let mask = u64::MAX / ((1 << shift) + 1);
        spread = (spread | spread << shift) & mask;
    }
    spread | spread << 1
}
