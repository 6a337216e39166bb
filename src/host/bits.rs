//! Turns flags, which are bytes that hold 0 or 1, into bits and back.

use super::Flag;

/// A bit for each of up to 64 flags.
#[inline(always)]
pub(crate) fn pack_flags(flags: &[u8]) -> u64 {
    let (eights, rest) = flags.as_chunks::<8>();
    let mut bits = 0;
    for (k, &eight) in eights.iter().enumerate() {
        // The product gathers the lowest bit of each byte in the highest byte.
        bits |= (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * k);
    }
    for (k, &flag) in (8 * eights.len()..).zip(rest) {
        bits |= u64::from(flag) << k;
    }
    bits
}

/// Sets each flag to its bit of `words`.
#[inline]
pub(crate) fn unpack_flags(words: &[u64], flags: &mut [u8]) {
    let eight_flags = |k: usize| {
        let byte = (words[k / 8] >> (k % 8 * 8)) & 0xff;
        // Each byte of the copies keeps its own bit, which the sum then carries to the top of that byte.
        let own_bits = (byte * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
        (((own_bits + 0x7f7f_7f7f_7f7f_7f7f) >> 7) & 0x0101_0101_0101_0101).to_le_bytes()
    };
    let (eights, rest) = flags.as_chunks_mut::<8>();
    for (k, eight) in eights.iter_mut().enumerate() {
        *eight = eight_flags(k);
    }
    if !rest.is_empty() {
        rest.copy_from_slice(&eight_flags(eights.len())[..rest.len()]);
    }
}

/// The positions of the bits that are set in a word, from the lowest.
#[inline(always)]
pub(crate) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        position
    })
}

/// True if the flag at each of `indices` is set. They are read in blocks, with no branch on any one.
pub(crate) fn are_all_set(flags: &[Flag], indices: &[u32]) -> bool {
    indices.chunks(64).all(|block| block.iter().fold(true, |all, &index| all & flags[index as usize].is_set()))
}
