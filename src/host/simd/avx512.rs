//! The steps in AVX-512. Sixteen keys search up to 64 resident indices at once, by permutes within registers.

use std::arch::x86_64::*;

use super::{Block, Kernel, Lanes, Sink, Sinks};

#[derive(Clone, Copy)]
pub(super) struct Avx512(());

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx2,bmi1,bmi2,popcnt")]
pub(super) fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Avx512(()))
}

impl Avx512 {
    /// A bit for each of the first 64 of `items`.
    #[inline(always)]
    fn lanes_of(self, items: &[u32]) -> u64 {
        // SAFETY: `self` proves BMI2.
        unsafe { _bzhi_u64(!0, items.len().min(64) as u32) }
    }

    /// For each lane, the item of `table` at its place. `in_upper` marks the lanes whose place is 32 or more.
    #[inline(always)]
    fn look_up<const REGISTERS: usize>(
        self,
        table: &[__m512i; REGISTERS],
        places: __m512i,
        in_upper: __mmask16,
    ) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe {
            match *table.as_slice() {
                [a, b, c, d] => _mm512_mask2_permutex2var_epi32(
                    c,
                    _mm512_mask2_permutex2var_epi32(a, places, !in_upper, b),
                    in_upper,
                    d,
                ),
                [a, b] => _mm512_permutex2var_epi32(a, places, b),
                _ => _mm512_permutexvar_epi32(places, table[0]),
            }
        }
    }

    /// Packs the chosen lanes of `positions + base` into `out`.
    #[inline(always)]
    fn emit(self, chosen: __mmask16, positions: __m512i, Sink { base, out }: Sink<'_>) {
        // SAFETY: `self` proves the features, and `out` has 16 places.
        unsafe {
            let positions = _mm512_add_epi32(positions, _mm512_set1_epi32(base as i32));
            _mm512_storeu_epi32(out.as_mut_ptr().cast(), _mm512_mask_compress_epi32(positions, chosen, positions));
        }
    }
}

const LANE_NUMBERS: __m512i = bytemuck::must_cast([0_u32, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);

/// For each row of a window, the bits of a lane's number to keep and to set, which name the index that the lane gets.
/// Rows 0 to 3 have the four indices of the lane's aligned run of 4. Rows 4 and 5 have the last of its run of 8 and of 16.
const ROWS: [(i32, i32); 6] = [(12, 0), (12, 1), (12, 2), (12, 3), (8, 7), (0, 15)];

impl Lanes for Avx512 {
    const WIDTH: usize = 16;
    const PROBED: usize = 16;
    const WINDOW_LENGTH: usize = 64;

    /// Each row has, at each place, the index that `ROWS` picks from the place's own run.
    type Window<'a, const REGISTERS: usize> = [[__m512i; REGISTERS]; ROWS.len()];

    #[inline(always)]
    fn window<const REGISTERS: usize>(self, resident: &[u32]) -> Self::Window<'_, REGISTERS> {
        let mut window = [[LANE_NUMBERS; REGISTERS]; ROWS.len()];
        for register in 0..REGISTERS {
            let lanes = self.lanes_of(resident) >> (16 * register);
            let start = resident.as_ptr().wrapping_add(16 * register);
            // SAFETY: `self` proves the features, and a masked load touches only the lanes that the slice has.
            unsafe {
                let indices = _mm512_mask_loadu_epi32(_mm512_set1_epi32(-1), lanes as u16, start.cast());
                for (row, (kept, set)) in window.iter_mut().zip(ROWS) {
                    let places = _mm512_or_si512(
                        _mm512_and_si512(LANE_NUMBERS, _mm512_set1_epi32(kept)),
                        _mm512_set1_epi32(set),
                    );
                    row[register] = _mm512_permutexvar_epi32(places, indices);
                }
            }
        }
        window
    }

    #[inline(always)]
    fn count_tiny(self, resident: &[u32], keys: &[u32]) -> usize {
        // SAFETY: `self` proves the features, and masked loads touch only the lanes that the slices have.
        unsafe {
            let resident =
                _mm_mask_loadu_epi32(_mm_set1_epi32(-1), self.lanes_of(resident) as u8, resident.as_ptr().cast());
            let keys = _mm_mask_loadu_epi32(_mm_set1_epi32(-2), self.lanes_of(keys) as u8, keys.as_ptr().cast());
            let each_four_times =
                _mm512_permutexvar_epi32(_mm512_srli_epi32::<2>(LANE_NUMBERS), _mm512_castsi128_si512(keys));
            _mm512_cmpeq_epi32_mask(_mm512_broadcast_i32x4(resident), each_four_times).count_ones() as usize
        }
    }

    #[inline(always)]
    fn find<const REGISTERS: usize>(
        self,
        window: &Self::Window<'_, REGISTERS>,
        keys: &[u32],
        out: Option<Sinks<'_>>,
    ) -> usize {
        let key_lanes = self.lanes_of(keys) as u16;
        // SAFETY: `self` proves the features, and a masked load touches only the lanes that the slice has.
        let (found, places) = unsafe {
            let keys = _mm512_maskz_loadu_epi32(key_lanes, keys.as_ptr().cast());
            // Each key moves past the runs that end below it, down to a run of four, and meets all four at once.
            // That is a few more instructions than a binary search, in a chain half as long.
            let mut places = _mm512_setzero_si512();
            let mut in_upper = 0;
            if REGISTERS == 1 {
                for start in [4, 8, 12] {
                    let passes = _mm512_cmplt_epu32_mask(
                        _mm512_permutexvar_epi32(_mm512_set1_epi32(start - 1), window[3][0]),
                        keys,
                    );
                    places = _mm512_mask_mov_epi32(places, passes, _mm512_set1_epi32(start));
                }
            } else {
                for register in 1..REGISTERS {
                    let passes = _mm512_cmplt_epu32_mask(window[5][register - 1], keys);
                    places = _mm512_mask_mov_epi32(places, passes, _mm512_set1_epi32(16 * register as i32));
                    in_upper = if register == 2 { passes } else { in_upper };
                }
                for (row, run) in [(4, 8), (3, 4)] {
                    let passes = _mm512_cmplt_epu32_mask(self.look_up(&window[row], places, in_upper), keys);
                    places = _mm512_mask_or_epi32(places, passes, places, _mm512_set1_epi32(run));
                }
            }
            // A key is found if its xor with one of the four is zero.
            let mut min_xor = _mm512_set1_epi32(-1);
            let mut exact = places;
            for (k, row) in window[..4].iter().enumerate() {
                let index = self.look_up(row, places, in_upper);
                min_xor = _mm512_min_epu32(min_xor, _mm512_xor_si512(index, keys));
                exact = _mm512_mask_or_epi32(
                    exact,
                    _mm512_cmpeq_epi32_mask(index, keys),
                    places,
                    _mm512_set1_epi32(k as i32),
                );
            }
            (_mm512_mask_testn_epi32_mask(key_lanes, min_xor, min_xor), exact)
        };
        if let Some(sinks) = out.filter(|_| found != 0) {
            self.emit(found, places, sinks.resident);
            self.emit(found, LANE_NUMBERS, sinks.keys);
        }
        found.count_ones() as usize
    }

    #[inline(always)]
    fn probe(self, bitmap: &[u32], keys: &[u32], len: usize) -> u32 {
        let keys = &keys[..len];
        let Some(last) = bitmap.len().checked_sub(1) else { return 0 };
        let key_lanes = self.lanes_of(keys) as u16;
        // SAFETY: `self` proves the features, the load touches only lanes that `keys` has, and words are at most
        // `last`.
        let found = unsafe {
            let keys = _mm512_maskz_loadu_epi32(key_lanes, keys.as_ptr().cast());
            let places = _mm512_min_epu32(_mm512_srli_epi32::<5>(keys), _mm512_set1_epi32(last.min(1 << 27) as i32));
            let words =
                _mm512_mask_i32gather_epi32::<4>(_mm512_setzero_si512(), key_lanes, places, bitmap.as_ptr().cast());
            _mm512_test_epi32_mask(words, _mm512_rolv_epi32(_mm512_set1_epi32(1), keys))
        };
        found.into()
    }

    #[inline(always)]
    fn count_below(self, keys: &[u32], limit: u32) -> usize {
        let lanes = self.lanes_of(keys) as u16;
        // SAFETY: `self` proves the features, and a masked load touches only the lanes that the slice has.
        let below = unsafe {
            _mm512_mask_cmplt_epu32_mask(
                lanes,
                _mm512_maskz_loadu_epi32(lanes, keys.as_ptr().cast()),
                _mm512_set1_epi32(limit as i32),
            )
        };
        below.count_ones() as usize
    }

    #[inline(always)]
    fn pack(self, items: &[u32], chosen: u64, out: Block<'_>) -> usize {
        let chosen = (chosen & self.lanes_of(items)) as u16;
        // SAFETY: `self` proves the features, and a masked load touches only the lanes that the slice has.
        self.emit(chosen, unsafe { _mm512_maskz_loadu_epi32(chosen, items.as_ptr().cast()) }, Sink { base: 0, out });
        chosen.count_ones() as usize
    }

    #[inline(always)]
    fn nonzero_words(self, words: &[u64; 64]) -> u64 {
        let mut bits = 0;
        for (k, &eight) in words.as_chunks::<8>().0.iter().enumerate() {
            let eight = bytemuck::must_cast(eight);
            // SAFETY: `self` proves the features.
            bits |= u64::from(unsafe { _mm512_test_epi64_mask(eight, eight) }) << (8 * k);
        }
        bits
    }

    #[inline(always)]
    fn rank_among<const N: usize>(self, keys: &[u32; N], len: usize, first: u32, out: &mut [u32; N]) {
        let lanes = self.lanes_of(&keys[..len]);
        for (&own, out) in keys.as_chunks::<16>().0.iter().zip(out.as_chunks_mut::<16>().0) {
            // SAFETY: `self` proves the features.
            unsafe {
                let mut ranks = _mm512_set1_epi32(first as i32);
                for (k, &others) in keys.as_chunks::<16>().0.iter().enumerate() {
                    let is_key = (lanes >> (16 * k)) as u16;
                    let others = _mm512_mask_mov_epi32(_mm512_set1_epi32(-1), is_key, bytemuck::must_cast(others));
                    for lane in 0..16 {
                        let other = _mm512_permutexvar_epi32(_mm512_set1_epi32(lane), others);
                        let is_lower = _mm512_cmplt_epu32_mask(other, bytemuck::must_cast(own));
                        ranks = _mm512_mask_add_epi32(ranks, is_lower, ranks, _mm512_set1_epi32(1));
                    }
                }
                *out = bytemuck::must_cast(ranks);
            }
        }
    }
}
