//! Operands as the kernels see them, and the batches of pairs of vectors that go through the stages.

use super::packed::Packed;
use crate::Result;
use crate::burble;
use crate::host::Flag;
use crate::host::simd::MAX_LANES;
use crate::kernel::Operand;
use crate::storage::{Array, NO_LOCAL_INDEX, Offsets, PatternView, offset_type};

/// A round of matching ends after this many positions, so that they and their values stay in L1.
const ROUND_MATCHES: usize = 1024;

/// Consecutive entries of one vector.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Span {
    pub(super) start: usize,
    pub(super) len: u32,
}

impl Span {
    #[inline(always)]
    pub(super) fn of<T>(self, items: &[T]) -> &[T] {
        &items[self.start..self.start + self.len as usize]
    }
}

/// Which places of a vector are entries.
#[derive(Clone, Copy)]
pub(super) enum Shape<'a> {
    Sparse(&'a [u32]),
    Bitmap(&'a [Flag]),
    Full,
}

/// An operand's vectors, by the mask's slots.
#[derive(Clone, Copy)]
pub(super) struct Vectors<'a> {
    pub(super) shape: Shape<'a>,
    pub(super) width: usize,
    /// Whether positions need more than 32 bits.
    pub(super) wide: bool,
    pub(super) packed: Option<&'a Packed>,
    /// The offsets in the usual case, where they are narrow and there are no vector_map; else empty.
    usual: &'a [u32],
    pub(super) pattern: Option<PatternView<'a>>,
    vector_map: Option<&'a [u32]>,
}

impl<'a> Vectors<'a> {
    pub(super) fn new(Operand { core, vector_map }: &'a Operand) -> Result<Self> {
        let (pattern, vector_map) = (
            core.pattern().map(|pattern| pattern.host()).transpose()?,
            vector_map.as_ref().map(Array::host).transpose()?,
        );
        let dense = core.present().map(Array::flags).transpose()?.map_or(Shape::Full, Shape::Bitmap);
        let (usual, wide) = match pattern.map(|pattern| pattern.offsets) {
            Some(Offsets::Narrow(offsets)) => (if vector_map.is_none() { offsets } else { &[] }, false),
            Some(Offsets::Wide(_)) => (&[][..], true),
            None => (&[][..], offset_type(core.places()).size() > 4),
        };
        Ok(Self {
            shape: pattern.map_or(dense, |pattern| Shape::Sparse(pattern.indices)),
            width: core.width,
            wide,
            packed: None,
            usual,
            pattern,
            vector_map,
        })
    }

    #[inline(always)]
    pub(super) fn span(&self, slot: u32) -> Span {
        if let Some(&[start, end]) = self.usual.get(slot as usize..slot as usize + 2) {
            return Span { start: start as usize, len: end - start };
        }
        let vector = self.vector_map.map_or(slot, |vector_map| vector_map[slot as usize]);
        let range = match self.pattern {
            _ if vector == NO_LOCAL_INDEX => 0..0,
            Some(pattern) => pattern.range(vector as usize),
            None => vector as usize * self.width..(vector as usize + 1) * self.width,
        };
        Span { start: range.start, len: range.len() as u32 }
    }
}

/// Pairs of vectors. Neighbours mostly share their held vector, so that is named by its slot.
#[derive(Clone, Copy)]
pub(super) struct Pairs<'a> {
    pub(super) held: &'a [u32],
    pub(super) streamed: &'a [Span],
}

impl Pairs<'_> {
    pub(super) fn slice(self, range: std::ops::Range<usize>) -> Self {
        Self { held: &self.held[range.clone()], streamed: &self.streamed[range] }
    }
}

/// The matches that one round found, pair after pair.
#[derive(Default)]
pub(in crate::cpu) struct Matches {
    /// Their positions in the held and in the streamed operand, less `origins`.
    pub(in crate::cpu) held: Vec<u32>,
    pub(in crate::cpu) streamed: Vec<u32>,
    pub(in crate::cpu) len: usize,
    /// Zero, unless an operand is wide; a round then has one pair, and these are the starts of its vectors.
    pub(super) origins: [usize; 2],
    pub(super) wide: bool,
    /// The pairs that have any, and how many each has.
    pub(super) pairs: Vec<u32>,
    pub(super) counts: Vec<u32>,
}

impl Matches {
    pub(in crate::cpu) fn clear(&mut self) {
        self.len = 0;
        self.pairs.clear();
        self.counts.clear();
    }

    /// Makes room for a pair's matches and a block's overshoot. Returns what to add to positions within its vectors.
    #[inline(always)]
    pub(super) fn begin(&mut self, held: Span, streamed: Span) -> [u32; 2] {
        let needed = self.len + held.len.min(streamed.len) as usize + MAX_LANES;
        if self.held.len() < needed {
            let room = (2 * needed).max(ROUND_MATCHES / 4);
            self.held.resize(room, 0);
            self.streamed.resize(room, 0);
        }
        if self.wide {
            self.origins = [held.start, streamed.start];
            return [0; 2];
        }
        [held.start as u32, streamed.start as u32]
    }

    /// Keeps the `count` matches of a pair, and says whether the round is over.
    #[inline(always)]
    pub(super) fn end(&mut self, pair: usize, count: usize) -> bool {
        if count == 0 {
            return false;
        }
        self.pairs.push(pair as u32);
        self.counts.push(count as u32);
        self.len += count;
        self.wide || self.len >= ROUND_MATCHES
    }
}

/// The ways to match a pair: the CPU's buckets.
#[derive(Clone, Copy)]
pub(super) enum Method {
    Registers,
    Merge,
    Bitmap,
    Packed,
    Gallop,
    SparseDense,
    DenseDense,
}

/// How many pairs each method took.
#[derive(Default)]
pub(super) struct Usage([usize; 7]);

impl Usage {
    #[inline(always)]
    pub(super) fn note(&mut self, method: Method, pairs: usize) {
        self.0[method as usize] += pairs;
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += other);
    }

    pub(super) fn report(&self) {
        let names =
            ["registers", "block merge", "resident bitmap", "packed words", "gallop", "sparse-dense", "dense-dense"];
        for (name, pairs) in names.iter().zip(self.0).filter(|&(_, pairs)| pairs > 0) {
            burble::say!("  bucket {name}: {pairs} entries");
        }
    }
}
