//! The steps in plain Rust, with no branch that depends on an index.

use super::{Lanes, MOST_LANES, Out};

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Lanes for Portable {
    const WIDTH: usize = MOST_LANES;
    const WINDOW_LENGTH: usize = 4;

    type Window<'a, const REGISTERS: usize> = &'a [u32];

    #[inline(always)]
    fn window<const REGISTERS: usize>(self, held: &[u32]) -> &[u32] {
        &held[..held.len().min(REGISTERS * Self::WIDTH)]
    }

    #[inline(always)]
    fn count_tiny(self, held: &[u32], keys: &[u32]) -> usize {
        self.find::<1>(&held, keys, None)
    }

    #[inline(always)]
    fn find<const REGISTERS: usize>(self, held: &&[u32], keys: &[u32], mut out: Option<[(u32, Out<'_>); 2]>) -> usize {
        let keys = &keys[..keys.len().min(Self::WIDTH)];
        let (mut at_held, mut at_key, mut count) = (0, 0, 0);
        while let (Some(index), Some(key)) = (held.get(at_held), keys.get(at_key)) {
            for ((base, positions), at) in out.iter_mut().flatten().zip([at_held, at_key]) {
                positions[count % MOST_LANES] = base.wrapping_add(at as u32);
            }
            count += usize::from(index == key);
            at_held += usize::from(index <= key);
            at_key += usize::from(key <= index);
        }
        count
    }

    #[inline(always)]
    fn probe(self, bitmap: &[u32], keys: &[u32], mut out: Option<(u32, Out<'_>)>) -> usize {
        let Some(last) = bitmap.len().checked_sub(1) else { return 0 };
        let mut count = 0;
        for (at, &key) in keys.iter().take(Self::WIDTH).enumerate() {
            if let Some((base, positions)) = &mut out {
                positions[count % MOST_LANES] = base.wrapping_add(at as u32);
            }
            count += (bitmap[last.min(key as usize / 32)] >> (key % 32) & 1) as usize;
        }
        count
    }

    #[inline(always)]
    fn count_below(self, keys: &[u32], limit: u32) -> usize {
        keys.iter().take(Self::WIDTH).filter(|&&key| key < limit).count()
    }

    #[inline(always)]
    fn pack(self, items: &[u32], chosen: u64, out: Out<'_>) -> usize {
        let mut count = 0;
        for (bit, &item) in items.iter().take(Self::WIDTH).enumerate() {
            out[count % MOST_LANES] = item;
            count += (chosen >> bit & 1) as usize;
        }
        count
    }
}
