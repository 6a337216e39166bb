//! The steps in AVX2. Eight keys are compared with each of a few resident indices, or looked up by eight loads.
//!
//! Most processors that have only AVX2 are AMD's, where gathers and chains of permutes are slow. So matching uses neither.

use std::arch::x86_64::*;

use super::{Block, Kernel, Lanes, Sink, Sinks, probe_one_by_one};

#[derive(Clone, Copy)]
pub(super) struct Avx2(());

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub(super) fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Avx2(()))
}

const LANE_NUMBERS: __m256i = bytemuck::must_cast([0_u32, 1, 2, 3, 4, 5, 6, 7]);

/// For each set of lanes, their numbers packed into the low bytes.
static PACKED_LANES: [u64; 256] = {
    let mut table = [0; 256];
    let mut set = 1_usize;
    while set < 256 {
        table[set] = table[set & (set - 1)] << 8 | set.trailing_zeros() as u64;
        set += 1;
    }
    table
};

impl Avx2 {
    /// Loads eight of `items` from `first` on, with zeros past their end. It also returns a mask of the lanes that got one.
    #[inline(always)]
    fn load(self, items: &[u32], first: usize) -> (__m256i, __m256i) {
        // SAFETY: `self` proves the features, and a masked load touches only the lanes that the slice has.
        unsafe {
            let lanes = _mm256_cmpgt_epi32(_mm256_set1_epi32(items.len().min(32) as i32 - first as i32), LANE_NUMBERS);
            (_mm256_maskload_epi32(items.as_ptr().wrapping_add(first).cast(), lanes), lanes)
        }
    }

    /// As `load`, but lanes past the end get a value above every index.
    #[inline(always)]
    fn load_padded(self, items: &[u32], first: usize) -> __m256i {
        let (items, lanes) = self.load(items, first);
        // SAFETY: `self` proves the features.
        unsafe { _mm256_or_si256(items, _mm256_xor_si256(lanes, _mm256_set1_epi32(-1))) }
    }

    /// The lanes moved so that a signed comparison, which is all that AVX2 has, orders them as unsigned.
    #[inline(always)]
    fn signed(self, lanes: __m256i) -> __m256i {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_xor_si256(lanes, _mm256_set1_epi32(i32::MIN)) }
    }

    /// The top bit of each lane.
    #[inline(always)]
    fn signs(self, lanes: __m256i) -> u8 {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_movemask_ps(_mm256_castsi256_ps(lanes)) as u8 }
    }

    /// Packs the chosen lanes of `positions + base` into `out`.
    #[inline(always)]
    fn emit(self, chosen: u8, positions: __m256i, Sink { base, out }: Sink<'_>) {
        // SAFETY: `self` proves the features, and `out` has more than 8 places.
        unsafe {
            let order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(PACKED_LANES[usize::from(chosen)] as i64));
            let packed =
                _mm256_add_epi32(_mm256_permutevar8x32_epi32(positions, order), _mm256_set1_epi32(base as i32));
            _mm256_storeu_si256(out.as_mut_ptr().cast(), packed);
        }
    }
}

/// For the keys at the end of an operand, which do not fill a block.
#[cold]
#[inline(never)]
fn probe_last_keys(bitmap: &[u32], keys: &[u32]) -> u32 {
    probe_one_by_one(bitmap, keys)
}

impl Lanes for Avx2 {
    const WIDTH: usize = 8;
    const PROBED: usize = 8;
    const WINDOW_LENGTH: usize = 8;

    /// The indices as [`Avx2::signed`] gives them, padded with a value above every key.
    type Window<'a, const REGISTERS: usize> = [[i32; 8]; REGISTERS];

    #[inline(always)]
    fn window<const REGISTERS: usize>(self, resident: &[u32]) -> Self::Window<'_, REGISTERS> {
        let mut window = [[0; 8]; REGISTERS];
        for (register, indices) in window.iter_mut().enumerate() {
            *indices = bytemuck::must_cast(self.signed(self.load_padded(resident, 8 * register)));
        }
        // In memory each index is broadcast by a load. The compiler would do it by permutes.
        std::hint::black_box(window)
    }

    #[inline(always)]
    fn count_tiny(self, resident: &[u32], keys: &[u32]) -> usize {
        let resident = self.load_padded(resident, 0);
        let (keys, key_lanes) = self.load(keys, 0);
        // SAFETY: `self` proves the features.
        let found = unsafe {
            // Each key meets the four resident indices, which are rotated by zero to three lanes.
            let zero = _mm256_cmpeq_epi32(keys, resident);
            let one = _mm256_cmpeq_epi32(keys, _mm256_shuffle_epi32::<0x39>(resident));
            let two = _mm256_cmpeq_epi32(keys, _mm256_shuffle_epi32::<0x4e>(resident));
            let three = _mm256_cmpeq_epi32(keys, _mm256_shuffle_epi32::<0x93>(resident));
            _mm256_and_si256(_mm256_or_si256(_mm256_or_si256(zero, one), _mm256_or_si256(two, three)), key_lanes)
        };
        self.signs(found).count_ones() as usize
    }

    #[inline(always)]
    fn find<const REGISTERS: usize>(
        self,
        window: &Self::Window<'_, REGISTERS>,
        keys: &[u32],
        out: Option<Sinks<'_>>,
    ) -> usize {
        let (keys, key_lanes) = self.load(keys, 0);
        let keys = self.signed(keys);
        // SAFETY: `self` proves the features.
        unsafe {
            let mut is_found = _mm256_setzero_si256();
            for &index in window.as_flattened() {
                is_found = _mm256_or_si256(is_found, _mm256_cmpeq_epi32(keys, _mm256_set1_epi32(index)));
            }
            let found = self.signs(_mm256_and_si256(is_found, key_lanes));
            if let Some(sinks) = out.filter(|_| found != 0) {
                // A key's place is the number of indices below it.
                let mut places = _mm256_setzero_si256();
                for &index in window.as_flattened() {
                    places = _mm256_sub_epi32(places, _mm256_cmpgt_epi32(keys, _mm256_set1_epi32(index)));
                }
                self.emit(found, places, sinks.resident);
                self.emit(found, LANE_NUMBERS, sinks.keys);
            }
            found.count_ones() as usize
        }
    }

    #[inline(always)]
    fn probe(self, bitmap: &[u32], keys: &[u32], len: usize) -> u32 {
        let (Some(block), Some(last_word)) = (keys.first_chunk::<8>(), bitmap.len().checked_sub(1)) else {
            return probe_last_keys(bitmap, &keys[..len]);
        };
        // SAFETY: `self` proves the features, and no word is read unless all are at most `last_word`.
        unsafe {
            let indices: __m256i = bytemuck::must_cast(*block);
            let last_word = _mm256_set1_epi32(last_word.min(1 << 27) as i32);
            if self.signs(_mm256_cmpgt_epi32(_mm256_srli_epi32::<5>(indices), last_word)) != 0 {
                return probe_last_keys(bitmap, &keys[..len]);
            }
            // A gather takes up to three times as long as eight loads on AMD's processors. The reads are volatile so that
            // the compiler does not take the keys out of their register instead, which is as slow.
            let mut words = [0; 8];
            for (word, key) in words.iter_mut().zip(block) {
                *word = *bitmap.get_unchecked(std::ptr::read_volatile(key) as usize / 32);
            }
            let shifts = _mm256_andnot_si256(indices, _mm256_set1_epi32(31));
            _bzhi_u32(self.signs(_mm256_sllv_epi32(bytemuck::must_cast(words), shifts)).into(), len as u32)
        }
    }

    #[inline(always)]
    fn count_below(self, keys: &[u32], limit: u32) -> usize {
        let keys = self.signed(self.load_padded(keys, 0));
        // SAFETY: `self` proves the features.
        self.signs(unsafe { _mm256_cmpgt_epi32(self.signed(_mm256_set1_epi32(limit as i32)), keys) }).count_ones()
            as usize
    }

    #[inline(always)]
    fn pack(self, items: &[u32], chosen: u64, out: Block<'_>) -> usize {
        self.emit(chosen as u8, self.load(items, 0).0, Sink { base: 0, out });
        (chosen as u8).count_ones() as usize
    }

    #[inline(always)]
    fn nonzero_words(self, words: &[u64; 64]) -> u64 {
        let mut zeros = 0;
        for (k, &four) in words.as_chunks::<4>().0.iter().enumerate() {
            // SAFETY: `self` proves the features.
            let is_zero = unsafe {
                let equal = _mm256_cmpeq_epi64(bytemuck::must_cast(four), _mm256_setzero_si256());
                _mm256_movemask_pd(_mm256_castsi256_pd(equal))
            };
            zeros |= (is_zero as u64) << (4 * k);
        }
        !zeros
    }

    #[inline(always)]
    fn rank_among<const N: usize>(self, keys: &[u32; N], len: usize, first: u32, out: &mut [u32; N]) {
        let mut registers = [LANE_NUMBERS; 4];
        for (k, register) in registers[..N / 8].iter_mut().enumerate() {
            *register = self.signed(self.load_padded(&keys[..len], 8 * k));
        }
        let others: [i32; 32] = bytemuck::must_cast(registers);
        for (&register, out) in registers.iter().zip(out.as_chunks_mut::<8>().0) {
            // SAFETY: `self` proves the features.
            unsafe {
                let mut ranks = _mm256_set1_epi32(first as i32);
                for &other in &others[..N] {
                    ranks = _mm256_sub_epi32(ranks, _mm256_cmpgt_epi32(register, _mm256_set1_epi32(other)));
                }
                *out = bytemuck::must_cast(ranks);
            }
        }
    }
}
