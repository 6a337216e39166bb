//! The steps in AVX2. Eight keys search up to 16 held indices at once, by permutes within two registers.

use std::arch::x86_64::*;

use super::{Kernel, Lanes, Out};

#[derive(Clone, Copy)]
struct Avx2;

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub(super) fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Avx2)
}

const LANE_NUMBERS: __m256i = bytemuck::must_cast([0_u32, 1, 2, 3, 4, 5, 6, 7]);

/// For each set of lanes, their numbers packed into the low bytes.
static PACKED_LANES: [u64; 256] = {
    let (mut table, mut set) = ([0; 256], 1_usize);
    while set < 256 {
        table[set] = table[set & (set - 1)] << 8 | set.trailing_zeros() as u64;
        set += 1;
    }
    table
};

impl Avx2 {
    /// Eight of `items` from `first` on, with zero for those that it lacks; and all ones in the lanes that it has.
    #[inline(always)]
    fn load(self, items: &[u32], first: usize) -> (__m256i, __m256i) {
        // SAFETY: `self` proves the features, and a masked load touches only the lanes that the slice has.
        unsafe {
            let lanes = _mm256_cmpgt_epi32(_mm256_set1_epi32(items.len().min(16) as i32 - first as i32), LANE_NUMBERS);
            (_mm256_maskload_epi32(items.as_ptr().wrapping_add(first).cast(), lanes), lanes)
        }
    }

    /// As `load`, with a value above every index for those that it lacks.
    #[inline(always)]
    fn load_padded(self, items: &[u32], first: usize) -> __m256i {
        let (items, lanes) = self.load(items, first);
        // SAFETY: `self` proves the features.
        unsafe { _mm256_or_si256(items, _mm256_xor_si256(lanes, _mm256_set1_epi32(-1))) }
    }

    /// The top bit of each lane.
    #[inline(always)]
    fn signs(self, lanes: __m256i) -> u8 {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_movemask_ps(_mm256_castsi256_ps(lanes)) as u8 }
    }

    /// Packs the chosen lanes of `positions + base` into `out`.
    #[inline(always)]
    fn emit(self, chosen: u8, positions: __m256i, (base, out): (u32, Out<'_>)) {
        // SAFETY: `self` proves the features, and `out` has more than 8 places.
        unsafe {
            let order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(PACKED_LANES[usize::from(chosen)] as i64));
            let packed =
                _mm256_add_epi32(_mm256_permutevar8x32_epi32(positions, order), _mm256_set1_epi32(base as i32));
            _mm256_storeu_si256(out.as_mut_ptr().cast(), packed);
        }
    }
}

impl Lanes for Avx2 {
    const WIDTH: usize = 8;
    const WINDOW: usize = 16;
    const BITMAP_LENGTH: usize = 16;

    #[inline(always)]
    fn count_tiny(self, held: &[u32], keys: &[u32]) -> usize {
        let (held, (keys, key_lanes)) = (self.load_padded(held, 0), self.load(keys, 0));
        // SAFETY: `self` proves the features.
        let found = unsafe {
            let one = _mm256_or_si256(
                _mm256_cmpeq_epi32(keys, held),
                _mm256_cmpeq_epi32(keys, _mm256_shuffle_epi32::<0x39>(held)),
            );
            let two = _mm256_cmpeq_epi32(keys, _mm256_shuffle_epi32::<0x4e>(held));
            let three = _mm256_cmpeq_epi32(keys, _mm256_shuffle_epi32::<0x93>(held));
            _mm256_and_si256(_mm256_or_si256(one, _mm256_or_si256(two, three)), key_lanes)
        };
        self.signs(found).count_ones() as usize
    }

    #[inline(always)]
    fn intersect(self, held: &[u32], keys: &[u32], out: Option<[(u32, Out<'_>); 2]>) -> usize {
        let (low, high, (keys, key_lanes)) = (self.load_padded(held, 0), self.load_padded(held, 8), self.load(keys, 0));
        // SAFETY: `self` proves the features.
        let (found, positions) = unsafe {
            // Each key has a candidate, the last place it may be. A step moves it down if the index there is not below.
            let last_low = _mm256_permutevar8x32_epi32(low, _mm256_set1_epi32(7));
            let in_low = _mm256_cmpeq_epi32(_mm256_max_epu32(last_low, keys), last_low);
            macro_rules! at {
                ($places:expr) => {
                    _mm256_blendv_epi8(
                        _mm256_permutevar8x32_epi32(high, $places),
                        _mm256_permutevar8x32_epi32(low, $places),
                        in_low,
                    )
                };
            }
            let mut candidate = _mm256_sub_epi32(_mm256_set1_epi32(15), _mm256_and_si256(in_low, _mm256_set1_epi32(8)));
            for step in [4, 2, 1] {
                let index = at!(_mm256_sub_epi32(candidate, _mm256_set1_epi32(step)));
                let not_below = _mm256_cmpeq_epi32(_mm256_max_epu32(index, keys), index);
                candidate = _mm256_sub_epi32(candidate, _mm256_and_si256(not_below, _mm256_set1_epi32(step)));
            }
            (self.signs(_mm256_and_si256(_mm256_cmpeq_epi32(at!(candidate), keys), key_lanes)), candidate)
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
        let (keys, key_lanes) = self.load(keys, 0);
        // SAFETY: `self` proves the features, and words are at most `last`.
        let found = self.signs(unsafe {
            let places = _mm256_min_epu32(_mm256_srli_epi32::<5>(keys), _mm256_set1_epi32(last.min(1 << 27) as i32));
            let words =
                _mm256_mask_i32gather_epi32::<4>(_mm256_setzero_si256(), bitmap.as_ptr().cast(), places, key_lanes);
            _mm256_sllv_epi32(words, _mm256_andnot_si256(keys, _mm256_set1_epi32(31)))
        });
        if let Some(out) = out {
            self.emit(found, LANE_NUMBERS, out);
        }
        found.count_ones() as usize
    }
}
