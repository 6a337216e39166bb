//! Counts of matches where most vectors have one length, as in a mesh. The resident vector's indices are marked in a
//! table with a byte for every index, and a count is the sum of the bytes at the streamed indices.
//!
//! That takes fewer instructions than looking up bits. But the loop ends exactly where the streamed vector does, so it
//! is only quicker if the processor can predict that.

use crate::Result;
use crate::cpu::matching::{Pairs, Sides, Vectors};
use crate::host::simd::prefetch;
use crate::host::{self, Span};

/// The keys that one step of the loop looks up.
const BLOCK: usize = 4;
/// How many pairs ahead a streamed vector is prefetched.
const LOOK_AHEAD: usize = 12;

/// One thread's state.
pub(super) struct Marked<'a> {
    vectors: Sides<Vectors<'a>>,
    /// One at each index of the vector `loaded`, and zero elsewhere.
    marks: Vec<u8>,
    loaded: Span,
    counts: Vec<u32>,
}

impl<'a> Marked<'a> {
    /// Both operands are sparse.
    pub(super) fn new(vectors: Sides<Vectors<'a>>) -> Result<Self> {
        Ok(Self { vectors, marks: host::zeroed(vectors.resident.width)?, loaded: Span::default(), counts: Vec::new() })
    }

    /// Each pair's count of matches.
    pub(super) fn count(&mut self, pairs: Pairs<'_>) -> &[u32] {
        let len = pairs.len();
        self.counts.resize(len, 0);
        // Slices of visibly equal length need no bounds checks in the loop.
        let (spans, counts) = (&pairs.streamed[..len], &mut self.counts[..len]);
        let marks = &mut self.marks[..];
        let indices = Sides { resident: self.vectors.resident.indices(), streamed: self.vectors.streamed.indices() };

        let mut k = 0;
        while k < len {
            let run_index = pairs.resident[k];
            let resident = self.vectors.resident.span(run_index);
            if resident != self.loaded {
                set_marks(marks, self.loaded.of(indices.resident), 0);
                set_marks(marks, resident.of(indices.resident), 1);
                self.loaded = resident;
            }
            let highest = resident.of(indices.resident).last().copied().unwrap_or(0);
            while k < len && pairs.resident[k] == run_index {
                if let Some(later) = spans.get(k + LOOK_AHEAD) {
                    prefetch(indices.streamed, later.start);
                }
                counts[k] = sum_marks(marks, spans[k].of(indices.streamed), highest);
                k += 1;
            }
        }
        counts
    }
}

#[inline]
fn set_marks(marks: &mut [u8], indices: &[u32], mark: u8) {
    for &index in indices {
        marks[index as usize] = mark;
    }
}

/// No index above `highest` is marked. In a triangular product, about half of the keys lie above it.
#[inline]
fn sum_marks(marks: &[u8], keys: &[u32], highest: u32) -> u32 {
    let mark = |key: u32| marks[key as usize];
    let (blocks, rest) = keys.as_chunks::<BLOCK>();
    let mut count = 0;
    for &[first, second, third, fourth] in blocks {
        if first > highest {
            return count;
        }
        count += u32::from(mark(first) + mark(second) + mark(third) + mark(fourth));
    }
    for &key in rest {
        count += u32::from(mark(key));
    }
    count
}
