//! Dot products of sparse vectors with one that was scattered into a dense table, compiled for a whole semiring.
//!
//! Each index of a streamed vector reads its place in the table, and a term is computed whether or not the table has an
//! entry there. So matching, multiplying and adding are one loop, with no branch on a match.
//!
//! The table holds *codes*. A code is the bits of a value xor a `salt` that no value of the vector equals, so zero means
//! that there is no entry, and a table that is fresh from the system is empty.

use std::ops::{BitAnd, BitOr, BitXor};

use bytemuck::{Pod, cast};

use crate::algebra::Scalar;
use crate::host::simd::{Cpu, prefetch, prefetch_for_later};
use crate::host::{Span, typed, typed_mut};

/// The head of a vector is prefetched this many vectors ahead, and its middle one vector ahead. The processor follows on
/// from there.
const LOOK_AHEAD: usize = 8;
const HEAD_ENTRIES: usize = 32;
const PREFETCHED_ENTRIES: usize = 256;
const LINE_BYTES: usize = 64;
const LANES: usize = ScatteredDots::LANES;

/// [`ScatteredDots::run`] for one semiring.
pub(crate) type ScatteredLoop = fn(Cpu, ScatteredDots<'_>) -> usize;

/// `sums[k]` is the dot product of the vector in `table` with the vector at `spans[k]`.
pub(crate) struct ScatteredDots<'a> {
    pub(crate) table: &'a [u8],
    pub(crate) salt: u64,
    /// The arrays of the streamed operand.
    pub(crate) indices: &'a [u32],
    pub(crate) values: &'a [u8],
    /// True if `values` are only copies of one value, as many as the longest vector that is taken.
    pub(crate) is_iso: bool,
    /// It may go on past the last sum.
    pub(crate) spans: &'a [Span],
    pub(crate) neutral: &'a Scalar,
    pub(crate) sums: &'a mut [u8],
    /// For each sum, whether it has a term.
    pub(crate) has_term: &'a mut [bool],
}

/// The unsigned integer that holds the bits of a value.
pub(crate) trait Code: Pod + Eq + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> {
    /// The items from `LANES - n` on begin with `n` that are all ones.
    const LANE_MASKS: [Self; 2 * LANES];

    /// The high bits of `word`.
    fn of_high_bits(word: u64) -> Self;
}

impl Code for u32 {
    const LANE_MASKS: [Self; 2 * LANES] = bytemuck::must_cast([[Self::MAX; LANES], [0; LANES]]);

    #[inline(always)]
    fn of_high_bits(word: u64) -> Self {
        (word >> 32) as Self
    }
}

impl Code for u64 {
    const LANE_MASKS: [Self; 2 * LANES] = bytemuck::must_cast([[Self::MAX; LANES], [0; LANES]]);

    #[inline(always)]
    fn of_high_bits(word: u64) -> Self {
        word
    }
}

impl ScatteredDots<'_> {
    /// Term `p` of a vector is added to partial sum `p % LANES`, so the order depends only on the streamed vector.
    pub(crate) const LANES: usize = 4;
    /// The longest vector that is taken. A lane that added more terms in a row would lose accuracy.
    pub(crate) const MAX_LENGTH: usize = 512;

    /// Returns the number of sums that it has computed. It reads whole blocks of [`Self::LANES`] entries, so it stops at
    /// a vector whose last block passes the end of the arrays, as well as at one that is too long.
    ///
    /// `T` has 4 or 8 bytes, and the table's value is the first operand of `multiply`.
    #[inline(always)]
    pub(super) fn run<T: Pod>(self, add: impl Fn(T, T) -> T, multiply: impl Fn(T, T) -> T) -> usize {
        if const { size_of::<T>() == size_of::<u32>() } {
            self.run_on_codes::<T, u32>(add, multiply)
        } else {
            self.run_on_codes::<T, u64>(add, multiply)
        }
    }

    #[inline(always)]
    fn run_on_codes<T: Pod, C: Code>(self, add: impl Fn(T, T) -> T, multiply: impl Fn(T, T) -> T) -> usize {
        let Self { indices, spans, .. } = self;
        let table = typed::<C>(self.table);
        let values = typed::<T>(self.values);
        let value_positions = if self.is_iso { 0 } else { usize::MAX };
        let salt = C::of_high_bits(self.salt);
        let neutral: T = bytemuck::pod_read_unaligned(self.neutral.bytes());
        let results = typed_mut::<T>(self.sums).iter_mut().zip(&mut *self.has_term);

        for (k, ((sum, has_term), span)) in results.zip(spans).enumerate() {
            if let Some(later) = spans.get(k + LOOK_AHEAD) {
                prefetch_head(indices, values, later.start);
            }
            let len = span.len as usize;
            if len > HEAD_ENTRIES
                && let Some(&next) = spans.get(k + 1)
            {
                prefetch_middle(indices, values, next);
            }
            // An empty vector has one block, none of whose lanes count.
            let whole_blocks = len.saturating_sub(1) / LANES;
            let room = (whole_blocks + 1) * LANES;
            let Some(keys) = indices[span.start..].get(..room).filter(|_| len <= Self::MAX_LENGTH) else { return k };
            let (keys, _) = keys.as_chunks::<LANES>();
            let (streamed, _) = values[span.start & value_positions..][..room].as_chunks::<LANES>();
            let last_lanes = &C::LANE_MASKS[(room - len).min(LANES)..][..LANES];

            let mut sums = [neutral; LANES];
            let mut found = [C::zeroed(); LANES];
            let mut add_block = |codes: [C; LANES], streamed: &[T; LANES]| {
                for lane in 0..LANES {
                    let term = multiply(cast(codes[lane] ^ salt), streamed[lane]);
                    sums[lane] = add(sums[lane], if codes[lane] == C::zeroed() { neutral } else { term });
                    found[lane] = found[lane] | codes[lane];
                }
            };
            for (keys, streamed) in keys[..whole_blocks].iter().zip(streamed) {
                add_block(look_up(table, keys), streamed);
            }
            let mut last = look_up(table, &keys[whole_blocks]);
            for lane in 0..LANES {
                last[lane] = last[lane] & last_lanes[lane];
            }
            add_block(last, &streamed[whole_blocks]);

            // If it could see the trees below, the compiler would narrow the loop above to two lanes.
            let (sums, found) = std::hint::black_box((sums, found));
            *sum = add(add(sums[0], sums[2]), add(sums[1], sums[3]));
            *has_term = (found[0] | found[2]) | (found[1] | found[3]) != C::zeroed();
        }
        self.has_term.len()
    }
}

/// Plain loads are at least as fast as a gather instruction, which takes twice as long on AMD's processors.
#[inline(always)]
fn look_up<C: Code>(table: &[C], keys: &[u32; LANES]) -> [C; LANES] {
    let mut codes = [C::zeroed(); LANES];
    for lane in 0..LANES {
        codes[lane] = table[keys[lane] as usize];
    }
    codes
}

#[inline(always)]
fn prefetch_head<T>(indices: &[u32], values: &[T], start: usize) {
    for line in 0..2 {
        prefetch(indices, start + line * LINE_BYTES / size_of::<u32>());
    }
    for line in 0..3 {
        prefetch(values, start + line * LINE_BYTES / size_of::<T>());
    }
}

#[inline(always)]
fn prefetch_middle<T>(indices: &[u32], values: &[T], vector: Span) {
    const INDICES_PER_LINE: usize = LINE_BYTES / size_of::<u32>();
    let end = vector.start + PREFETCHED_ENTRIES.min(vector.len as usize);
    let mut position = vector.start + HEAD_ENTRIES;
    while position < end {
        prefetch_for_later(indices, position);
        prefetch_for_later(values, position - INDICES_PER_LINE / 2);
        prefetch_for_later(values, position);
        position += INDICES_PER_LINE;
    }
}
