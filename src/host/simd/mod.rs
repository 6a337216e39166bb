//! The instruction sets that kernels are compiled for, and the choice among them at run time.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod loads;
mod portable;
mod votes;

use std::fmt::{self, Display};
use std::str::FromStr;

pub(crate) use loads::{GATHERED, Loads};
use votes::Votes;

use crate::Error;

/// A level of vector instructions for the CPU kernels. Every level gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Simd {
    /// Plain Rust, for any processor.
    Portable,
    /// AVX2 with BMI2.
    Avx2,
    /// AVX-512 F, BW, DQ and VL.
    Avx512,
}

impl Simd {
    /// Every level, from the lowest.
    pub const ALL: [Self; 3] = [Self::Portable, Self::Avx2, Self::Avx512];

    /// The highest level that this processor runs.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has { ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* }; }
            if has!("avx2" "bmi1" "bmi2" "popcnt") {
                return if has!("avx512f" "avx512bw" "avx512dq" "avx512vl") { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Portable
    }
}

impl Display for Simd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        })
    }
}

impl FromStr for Simd {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Error::choose("SIMD level", name, Self::ALL)
    }
}

/// The most keys in a block at any level.
pub(crate) const MAX_LANES: usize = 16;

/// Room for one block's positions. Places past the returned count are overwritten with anything.
pub(crate) type Block<'a> = &'a mut [u32; MAX_LANES];

/// Where a step writes the positions that it finds, each with `base` added.
pub(crate) struct Sink<'a> {
    pub(crate) base: u32,
    pub(crate) out: Block<'a>,
}

/// Where a step writes the positions of matches, in each of the two vectors.
pub(crate) struct Sinks<'a> {
    pub(crate) resident: Sink<'a>,
    pub(crate) keys: Sink<'a>,
}

/// The room for a block at `at`, which the caller has reserved.
#[inline(always)]
pub(crate) fn block(items: &mut [u32], at: usize) -> Block<'_> {
    items[at..].first_chunk_mut().expect("room was reserved")
}

/// The steps that kernels are built from. A value of an implementing type proves that the processor runs them.
///
/// Two sparse vectors are intersected by keeping the indices of one *resident*, in a window of registers or in a bitmap,
/// and streaming those of the other past it as *keys*. All indices ascend. A step takes the first `WIDTH` of its `keys`, and ignores any more.
pub(crate) trait Lanes: Votes + Loads {
    /// The keys that one step takes.
    const WIDTH: usize;
    /// The keys that [`Self::probe`] takes.
    const PROBED: usize;
    /// The longest vector that is better off in a window than in a bitmap; at most `4 * WIDTH`.
    const WINDOW_LENGTH: usize;

    /// Indices that are kept in `REGISTERS` registers, which is 1, 2 or 4.
    type Window<'a, const REGISTERS: usize>;

    /// The window of the first `REGISTERS * WIDTH` of `resident`.
    fn window<const REGISTERS: usize>(self, resident: &[u32]) -> Self::Window<'_, REGISTERS>;

    /// The number of keys in the window. With `out`, it also writes their positions in both vectors.
    fn find<const REGISTERS: usize>(
        self,
        window: &Self::Window<'_, REGISTERS>,
        keys: &[u32],
        out: Option<Sinks<'_>>,
    ) -> usize;

    /// The number of common indices, where each side has at most four.
    fn count_tiny(self, resident: &[u32], keys: &[u32]) -> usize;

    /// A bit for each of the first `len` keys that is set in `bitmap`, which has a bit for every index. `len` is at most
    /// `PROBED`. A level may also read the keys after those, and is quickest if there are enough to fill a block.
    fn probe(self, bitmap: &[u32], keys: &[u32], len: usize) -> u32;

    /// The number of keys below `limit`.
    fn count_below(self, keys: &[u32], limit: u32) -> usize;

    /// The number of `indices` below `limit`, however many there are, with no branch on their values.
    #[inline(always)]
    fn rank(self, indices: &[u32], limit: u32) -> usize {
        let mut first = 0;
        let mut len = indices.len();
        while len > 2 * Self::WIDTH {
            let middle = first + len / 2;
            first = std::hint::select_unpredictable(indices[middle] <= limit, middle, first);
            len -= len / 2;
        }
        let low = &indices[first..];
        let high = &indices[indices.len().min(first + Self::WIDTH)..];
        first + self.count_below(low, limit) + self.count_below(high, limit)
    }

    /// Copies those of the first `WIDTH` items whose bit is set, and returns their number. Absent items have no bit.
    fn pack(self, items: &[u32], chosen: u64, out: Block<'_>) -> usize;

    /// A bit for each word that is not zero.
    fn nonzero_words(self, words: &[u64; 64]) -> u64;

    /// For each of the first `len` keys, which may be in any order, `first` plus how many of them are lower. The later
    /// places of `out` get anything. `N` is 16 or 32.
    fn rank_among<const N: usize>(self, keys: &[u32; N], len: usize, first: u32, out: &mut [u32; N]);
}

#[inline(always)]
fn probe_one_by_one(bitmap: &[u32], keys: &[u32]) -> u32 {
    keys.iter().rev().fold(0, |found, &key| 2 * found + (bitmap[key as usize / 32] >> (key % 32) & 1))
}

/// Work that is compiled once for each level. `run` must be `#[inline(always)]`, as must what it calls.
pub(crate) trait Kernel {
    type Output;

    fn run<L: Lanes>(self, lanes: L) -> Self::Output;
}

/// The CPU back end, at a level that this processor runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cpu(Simd);

impl Cpu {
    pub(crate) const PORTABLE: Self = Self(Simd::Portable);

    /// The highest level up to `max` that this processor runs.
    pub(crate) fn new(max: Simd) -> Self {
        Self(max.min(Simd::detect()))
    }

    pub(crate) fn simd(self) -> Simd {
        self.0
    }

    /// Runs a closure that is `#[inline(always)]`, compiled for this level.
    #[inline(always)]
    pub(crate) fn vectorised<Out>(self, work: impl FnOnce() -> Out) -> Out {
        struct Plain<Work>(Work);

        impl<Out, Work: FnOnce() -> Out> Kernel for Plain<Work> {
            type Output = Out;

            #[inline(always)]
            fn run<L: Lanes>(self, _: L) -> Out {
                self.0()
            }
        }
        self.run(Plain(work))
    }

    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            // SAFETY: `new` allows only levels that were detected.
            #[cfg(target_arch = "x86_64")]
            Simd::Avx512 => unsafe { avx512::run(kernel) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Simd::Avx2 => unsafe { avx2::run(kernel) },
            _ => kernel.run(portable::Portable),
        }
    }
}

/// Bytes ahead that a stream is prefetched, since a mispredicted branch stops the processor from reading on.
pub(crate) const STREAM_AHEAD: usize = 1024;

/// Starts loading the cache line of `items[position]`, which need not exist.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], position: usize) {
    prefetch_address::<T, true>(items.as_ptr().wrapping_add(position));
}

/// As [`prefetch`], but only into L2, which can wait for more lines at once.
#[inline(always)]
pub(crate) fn prefetch_for_later<T>(items: &[T], position: usize) {
    prefetch_address::<T, false>(items.as_ptr().wrapping_add(position));
}

/// Starts loading the first few cache lines of a range of items. The processor finds the rest of a longer one itself.
#[inline(always)]
pub(crate) fn prefetch_range<T>(items: &[T], range: &std::ops::Range<usize>) {
    let line = 64 / size_of::<T>();
    prefetch(items, range.start);
    if range.end - range.start > 8 {
        for lines in 1..if size_of::<T>() > 4 { 5 } else { 3 } {
            prefetch(items, range.start + lines * line);
        }
    }
}

/// Starts loading a line into L1 if it is needed `SOON`, and else into L2.
#[inline(always)]
pub(super) fn prefetch_address<T, const SOON: bool>(address: *const T) {
    // SAFETY: a prefetch never faults and changes nothing, and SSE is part of x86-64.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if SOON { _mm_prefetch::<_MM_HINT_T0>(address.cast()) } else { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
    // SAFETY: a prefetch never faults and changes nothing.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Starts loading a line for this core alone.
#[inline(always)]
pub(super) fn prefetch_address_to_write<T>(address: *const T) {
    // SAFETY: a prefetch never faults and changes nothing, and an x86-64 processor that lacks this one ignores it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch_address::<T, true>(address);
}
