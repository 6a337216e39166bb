//! The most frequent of a few keys, by comparing each with all. The compiler does not find these instructions.

/// Every level gives the same result. The items here are those of a level that has nothing better.
pub(crate) trait Votes: Copy {
    /// The most keys for which [`Self::most_frequent`] beats counting them in a table.
    const FEW_VOTES: usize = 0;

    /// The smallest of the most frequent of up to [`Self::FEW_VOTES`] keys. `u32::MAX` wins only if there is no other.
    #[inline(always)]
    fn most_frequent(self, _keys: &[u32]) -> u32 {
        u32::MAX
    }
}

impl Votes for super::portable::Portable {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::super::avx2::Avx2;
    use super::super::avx512::Avx512;
    use super::Votes;

    impl Votes for Avx2 {}

    impl Votes for Avx512 {
        const FEW_VOTES: usize = 64;

        #[inline(always)]
        fn most_frequent(self, keys: &[u32]) -> u32 {
            match keys.len() {
                ..=16 => self.most_frequent_in::<1>(keys),
                17..=32 => self.most_frequent_in::<2>(keys),
                _ => self.most_frequent_in::<4>(keys),
            }
        }
    }

    impl Avx512 {
        #[inline(always)]
        fn most_frequent_in<const REGISTERS: usize>(self, keys: &[u32]) -> u32 {
            // SAFETY: `self` proves the features, and each load touches only lanes that the slice has.
            unsafe {
                // This is both the key that does not count, and -1.
                let ones = _mm512_set1_epi32(-1);
                let lanes = _bzhi_u64(!0, keys.len().min(16 * REGISTERS) as u32);
                let mut own = [ones; REGISTERS];
                for (k, own) in own.iter_mut().enumerate() {
                    let first = keys.as_ptr().wrapping_add(16 * k);
                    *own = _mm512_mask_loadu_epi32(ones, (lanes >> (16 * k)) as u16, first.cast());
                }
                let mut counts = [_mm512_setzero_si512(); REGISTERS];
                for &key in keys {
                    for k in 0..REGISTERS {
                        let is_equal = _mm512_cmpeq_epi32_mask(own[k], _mm512_set1_epi32(key as i32));
                        counts[k] = _mm512_mask_sub_epi32(counts[k], is_equal, counts[k], ones);
                    }
                }
                let mut most = _mm512_setzero_si512();
                for k in 0..REGISTERS {
                    most = _mm512_mask_max_epu32(most, _mm512_cmpneq_epi32_mask(own[k], ones), most, counts[k]);
                }
                let most = _mm512_set1_epi32(_mm512_reduce_max_epu32(most) as i32);
                let mut winners = ones;
                for k in 0..REGISTERS {
                    winners = _mm512_mask_min_epu32(winners, _mm512_cmpeq_epi32_mask(counts[k], most), winners, own[k]);
                }
                _mm512_reduce_min_epu32(winners)
            }
        }
    }
}
