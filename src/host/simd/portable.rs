//! The steps in plain Rust, with no branch that depends on an index.

use super::{Block, Lanes, MAX_LANES, Sink, Sinks, probe_one_by_one};

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Sink<'_> {
    /// The remainder changes nothing, but spares a bounds check.
    #[inline(always)]
    fn set(&mut self, lane: usize, position: usize) {
        self.out[lane % MAX_LANES] = self.base.wrapping_add(position as u32);
    }
}

impl Lanes for Portable {
    const WIDTH: usize = MAX_LANES;
    const PROBED: usize = 4;
    const WINDOW_LENGTH: usize = 4;

    type Window<'a, const REGISTERS: usize> = &'a [u32];

    #[inline(always)]
    fn window<const REGISTERS: usize>(self, resident: &[u32]) -> &[u32] {
        &resident[..resident.len().min(REGISTERS * Self::WIDTH)]
    }

    #[inline(always)]
    fn count_tiny(self, resident: &[u32], keys: &[u32]) -> usize {
        self.find::<1>(&resident, keys, None)
    }

    #[inline(always)]
    fn find<const REGISTERS: usize>(self, resident: &&[u32], keys: &[u32], mut out: Option<Sinks<'_>>) -> usize {
        let keys = &keys[..keys.len().min(Self::WIDTH)];
        let mut at_resident = 0;
        let mut at_key = 0;
        let mut count = 0;
        while let (Some(index), Some(key)) = (resident.get(at_resident), keys.get(at_key)) {
            // Both positions are written whether or not they match, and only a match moves past them.
            if let Some(sinks) = &mut out {
                sinks.resident.set(count, at_resident);
                sinks.keys.set(count, at_key);
            }
            count += usize::from(index == key);
            at_resident += usize::from(index <= key);
            at_key += usize::from(key <= index);
        }
        count
    }

    #[inline(always)]
    fn probe(self, bitmap: &[u32], keys: &[u32], len: usize) -> u32 {
        match keys.first_chunk::<{ Self::PROBED }>() {
            Some(block) => probe_one_by_one(bitmap, block) & !(u32::MAX << len),
            None => probe_one_by_one(bitmap, &keys[..len]),
        }
    }

    #[inline(always)]
    fn count_below(self, keys: &[u32], limit: u32) -> usize {
        keys.iter().take(Self::WIDTH).filter(|&&key| key < limit).count()
    }

    #[inline(always)]
    fn pack(self, items: &[u32], chosen: u64, out: Block<'_>) -> usize {
        let mut count = 0;
        for (bit, &item) in items.iter().take(Self::WIDTH).enumerate() {
            out[count % MAX_LANES] = item;
            count += (chosen >> bit & 1) as usize;
        }
        count
    }

    #[inline(always)]
    fn nonzero_words(self, words: &[u64; 64]) -> u64 {
        let mut bits = 0;
        for (k, eight) in words.as_chunks::<8>().0.iter().enumerate() {
            if eight.iter().fold(0, |any, word| any | word) != 0 {
                for (lane, &word) in eight.iter().enumerate() {
                    bits |= u64::from(word != 0) << (8 * k + lane);
                }
            }
        }
        bits
    }

    #[inline(always)]
    fn rank_among<const N: usize>(self, keys: &[u32; N], len: usize, first: u32, out: &mut [u32; N]) {
        let keys = &keys[..len];
        for (rank, &key) in out.iter_mut().zip(keys) {
            *rank = first + keys.iter().map(|&other| u32::from(other < key)).sum::<u32>();
        }
    }
}
