//! The ways to match a pair of vectors, and the burble's count of how often each was used.

use crate::burble;

#[derive(Clone, Copy)]
pub(in crate::cpu) enum Bucket {
    /// The resident vector fits in SIMD registers.
    Registers,
    /// The two vectors are merged, a SIMD block at a time.
    BlockMerge,
    /// Each streamed index is looked up in a bitmap of the resident vector.
    ResidentBitmap,
    /// As `ResidentBitmap`, for a word of streamed indices at a time.
    PackedWords,
    /// Each streamed index is searched for in a much longer resident vector.
    Gallop,
    /// The resident vector's values are scattered into a dense table, and one loop both matches and multiplies.
    Scattered,
    /// The resident vector's indices are marked in a table of bytes, which are added up at the streamed indices.
    Marked,
    SparseDense,
    DenseDense,
}

/// What the burble calls each [`Bucket`], in the same order.
const NAMES: [&str; 9] = [
    "registers",
    "block merge",
    "resident bitmap",
    "packed words",
    "gallop",
    "scattered values",
    "marked bytes",
    "sparse-dense",
    "dense-dense",
];

/// How many pairs each bucket took.
#[derive(Default)]
pub(in crate::cpu) struct BucketCounts([usize; NAMES.len()]);

impl BucketCounts {
    #[inline(always)]
    pub(in crate::cpu) fn add(&mut self, bucket: Bucket, pairs: usize) {
        self.0[bucket as usize] += pairs;
    }

    pub(in crate::cpu) fn add_all(&mut self, other: &Self) {
        for (total, pairs) in self.0.iter_mut().zip(other.0) {
            *total += pairs;
        }
    }

    pub(in crate::cpu) fn report(&self) {
        for (name, pairs) in NAMES.iter().zip(self.0) {
            if pairs > 0 {
                burble::say!("bucket", name, "bucket {name}: {pairs} entries");
            }
        }
    }
}
