//! The steps in AVX-512. Sixteen keys search up to 32 held indices at once, by permutes within two registers.

use std::arch::x86_64::*;

use super::{Kernel, Lanes, Out};

#[derive(Clone, Copy)]
struct Avx512;

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx2,bmi1,bmi2,popcnt")]
pub(super) fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Avx512)
}

impl Avx512 {
    /// A bit for each of the first 32 of `items`.
    #[inline(always)]
    fn lanes_of(self, items: &[u32]) -> u32 {
        // SAFETY: `self` proves BMI2.
        unsafe { _bzhi_u32(!0, items.len().min(32) as u32) }
    }

    /// Packs the chosen lanes of `positions + base` into `out`.
    #[inline(always)]
    fn emit(self, chosen: __mmask16, positions: __m512i, (base, out): (u32, Out<'_>)) {
        // SAFETY: `self` proves the features, and `out` has 16 places.
        unsafe {
            let positions = _mm512_add_epi32(positions, _mm512_set1_epi32(base as i32));
            _mm512_storeu_epi32(out.as_mut_ptr().cast(), _mm512_mask_compress_epi32(positions, chosen, positions));
        }
    }
}

const LANE_NUMBERS: __m512i = bytemuck::must_cast([0_u32, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);

impl Lanes for Avx512 {
    const WIDTH: usize = 16;
    const WINDOW: usize = 32;
    const BITMAP_LENGTH: usize = 64;

    #[inline(always)]
    fn count_tiny(self, held: &[u32], keys: &[u32]) -> usize {
        // SAFETY: `self` proves the features, and masked loads touch only the lanes that the slices have.
        unsafe {
            let held = _mm_mask_loadu_epi32(_mm_set1_epi32(-1), self.lanes_of(held) as u8, held.as_ptr().cast());
            let keys = _mm_mask_loadu_epi32(_mm_set1_epi32(-2), self.lanes_of(keys) as u8, keys.as_ptr().cast());
            let each_four_times =
                _mm512_permutexvar_epi32(_mm512_srli_epi32::<2>(LANE_NUMBERS), _mm512_castsi128_si512(keys));
            _mm512_cmpeq_epi32_mask(_mm512_broadcast_i32x4(held), each_four_times).count_ones() as usize
        }
    }

    #[inline(always)]
    fn intersect(self, held: &[u32], keys: &[u32], out: Option<[(u32, Out<'_>); 2]>) -> usize {
        let (held_lanes, key_lanes) = (self.lanes_of(held), self.lanes_of(keys) as u16);
        // SAFETY: `self` proves the features, and masked loads touch only the lanes that the slices have.
        let (found, positions) = unsafe {
            let keys = _mm512_maskz_loadu_epi32(key_lanes, keys.as_ptr().cast());
            let (above_all, start) = (_mm512_set1_epi32(-1), held.as_ptr().cast::<i32>());
            let low = _mm512_mask_loadu_epi32(above_all, held_lanes as u16, start);
            let high = _mm512_mask_loadu_epi32(above_all, (held_lanes >> 16) as u16, start.wrapping_add(16));
            // Each key has a candidate, the last place it may be. A step moves it down if the index there is not below.
            let mut candidate = _mm512_set1_epi32(31);
            for step in [16, 8, 4, 2, 1] {
                let lower = _mm512_sub_epi32(candidate, _mm512_set1_epi32(step));
                let not_below = _mm512_cmpge_epu32_mask(_mm512_permutex2var_epi32(low, lower, high), keys);
                candidate = _mm512_mask_mov_epi32(candidate, not_below, lower);
            }
            (_mm512_mask_cmpeq_epi32_mask(key_lanes, _mm512_permutex2var_epi32(low, candidate, high), keys), candidate)
        };
        if let Some([held_out, key_out]) = out {
            self.emit(found, positions, held_out);
            self.emit(found, LANE_NUMBERS, key_out);
        }
        found.count_ones() as usize
    }

    #[inline(always)]
    fn probe(self, bitmap: &[u32], keys: &[u32], out: Option<(u32, Out<'_>)>) -> usize {
        let Some(last) = bitmap.len().checked_sub(1) else { return 0 };
        let key_lanes = self.lanes_of(keys) as u16;
        // SAFETY: `self` proves the features, the load touches only lanes that `keys` has, and words are at most `last`.
        let found = unsafe {
            let keys = _mm512_maskz_loadu_epi32(key_lanes, keys.as_ptr().cast());
            let places = _mm512_min_epu32(_mm512_srli_epi32::<5>(keys), _mm512_set1_epi32(last.min(1 << 27) as i32));
            let words =
                _mm512_mask_i32gather_epi32::<4>(_mm512_setzero_si512(), key_lanes, places, bitmap.as_ptr().cast());
            _mm512_test_epi32_mask(words, _mm512_rolv_epi32(_mm512_set1_epi32(1), keys))
        };
        if let Some(out) = out {
            self.emit(found, LANE_NUMBERS, out);
        }
        found.count_ones() as usize
    }
}
