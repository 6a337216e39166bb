//! Loads of scattered items and of short runs, for which the compiler does not find the best instructions.

use bytemuck::Pod;

/// The items that one gather takes.
pub(crate) const GATHERED: usize = 16;
const SUM_LANES: usize = 8;

/// Every level gives the same bits. The methods here are those of a level that has nothing better.
pub(crate) trait Loads: Copy {
    /// `table[place]` for each of `places`. An item has 4 or 8 bytes.
    #[inline(always)]
    fn gather<T: Pod>(self, table: &[T], places: &[u32; GATHERED]) -> [T; GATHERED] {
        gather_one_by_one(table, places)
    }

    /// The sum of the first `count` of `terms`. It takes no branch on a count up to 8, unless `terms` is shorter than
    /// that.
    #[inline(always)]
    fn sum_of_first(self, mut count: usize, mut terms: &[f64]) -> f64 {
        let mut sums = [0.0; SUM_LANES];
        while let Some((block, rest)) = terms.split_first_chunk::<SUM_LANES>().filter(|_| count > SUM_LANES) {
            sums = std::array::from_fn(|lane| sums[lane] + block[lane]);
            terms = rest;
            count -= SUM_LANES;
        }
        let last = match terms.first_chunk::<SUM_LANES>() {
            Some(block) => {
                let masks = &LANE_MASKS[SUM_LANES - count..][..SUM_LANES];
                std::array::from_fn(|lane| f64::from_bits(block[lane].to_bits() & masks[lane]))
            }
            None => padded(&terms[..count]),
        };
        let eight: [f64; 8] = std::array::from_fn(|lane| sums[lane] + last[lane]);
        let four: [f64; 4] = std::array::from_fn(|lane| eight[lane] + eight[lane + 4]);
        (four[0] + four[2]) + (four[1] + four[3])
    }
}

/// The words from `SUM_LANES - count` on begin with `count` that are all ones.
const LANE_MASKS: [u64; 2 * SUM_LANES] = bytemuck::must_cast([[u64::MAX; SUM_LANES], [0; SUM_LANES]]);

fn padded(terms: &[f64]) -> [f64; SUM_LANES] {
    let mut block = [0.0; SUM_LANES];
    block[..terms.len()].copy_from_slice(terms);
    block
}

#[inline(always)]
fn gather_one_by_one<T: Pod>(table: &[T], places: &[u32; GATHERED]) -> [T; GATHERED] {
    let mut items = [T::zeroed(); GATHERED];
    for (item, &place) in items.iter_mut().zip(places) {
        *item = table[place as usize];
    }
    items
}

impl Loads for super::portable::Portable {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{Pod, bytes_of, must_cast, pod_read_unaligned};

    use super::super::avx2::Avx2;
    use super::super::avx512::Avx512;
    use super::{GATHERED, Loads, SUM_LANES, gather_one_by_one};

    impl Loads for Avx2 {}

    impl Loads for Avx512 {
        /// A place past the end of the table gives its last item.
        #[inline(always)]
        fn gather<T: Pod>(self, table: &[T], places: &[u32; GATHERED]) -> [T; GATHERED] {
            const { assert!(size_of::<T>() == 4 || size_of::<T>() == 8) };
            // The instruction takes its places as signed.
            let Ok(last) = i32::try_from(table.len().wrapping_sub(1)) else { return gather_one_by_one(table, places) };
            // SAFETY: `self` proves the features, no place is above `last`, and each gather reads items of `T`'s size.
            unsafe {
                let places = _mm512_min_epu32(must_cast(*places), _mm512_set1_epi32(last));
                if size_of::<T>() == 4 {
                    return pod_read_unaligned(bytes_of(&_mm512_i32gather_epi32::<4>(places, table.as_ptr().cast())));
                }
                let [low, high]: [__m256i; 2] = must_cast(places);
                let low = _mm512_i32gather_epi64::<8>(low, table.as_ptr().cast());
                let high = _mm512_i32gather_epi64::<8>(high, table.as_ptr().cast());
                pod_read_unaligned(bytes_of(&[low, high]))
            }
        }

        #[inline(always)]
        fn sum_of_first(self, count: usize, terms: &[f64]) -> f64 {
            let mut terms = &terms[..count];
            // SAFETY: `self` proves the features, and each load touches only lanes that the slice has.
            unsafe {
                let mut sums = _mm512_setzero_pd();
                while terms.len() > SUM_LANES {
                    sums = _mm512_add_pd(sums, _mm512_loadu_pd(terms.as_ptr()));
                    terms = &terms[SUM_LANES..];
                }
                let lanes = _bzhi_u32(!0, terms.len() as u32) as u8;
                let [low, high]: [__m256d; 2] =
                    must_cast(_mm512_add_pd(sums, _mm512_maskz_loadu_pd(lanes, terms.as_ptr())));
                let [low, high]: [__m128d; 2] = must_cast(_mm256_add_pd(low, high));
                let two = _mm_add_pd(low, high);
                _mm_cvtsd_f64(_mm_add_sd(two, _mm_unpackhi_pd(two, two)))
            }
        }
    }
}
