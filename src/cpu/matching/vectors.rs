//! The operands as matching sees them, and its batches of pairs of vectors.

use std::ops::Range;

use crate::Result;
use crate::host::{Flag, Span};
use crate::kernel::Operand;
use crate::storage::{NO_LOCAL_INDEX, Offsets, PatternView, offset_type};

/// One value for the resident vector of a pair and one for the streamed vector, or for the operands that they come
/// from.
#[derive(Clone, Copy, Default)]
pub(in crate::cpu) struct Sides<T> {
    pub(in crate::cpu) resident: T,
    pub(in crate::cpu) streamed: T,
}

/// An operand's format, with the array that says which entries it has.
#[derive(Clone, Copy)]
pub(in crate::cpu) enum Format<'a> {
    Sparse(&'a [u32]),
    Bitmap(&'a [Flag]),
    Full,
}

/// An operand's vectors, named by local indices.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Vectors<'a> {
    pub(in crate::cpu) format: Format<'a>,
    pub(in crate::cpu) width: usize,
    /// True if its positions need more than 32 bits.
    pub(in crate::cpu) is_wide: bool,
    pub(in crate::cpu) pattern: Option<PatternView<'a>>,
    vector_map: Option<&'a [u32]>,
    /// The offsets in the usual case, where they have 32 bits and there is no vector map. Otherwise this is empty, so
    /// one bounds check in [`Self::span`] also tests for that case.
    direct_offsets: &'a [u32],
}

impl<'a> Vectors<'a> {
    pub(in crate::cpu) fn new(operand: &'a Operand) -> Result<Self> {
        let core = &operand.core;
        let vectors = match core.pattern() {
            Some(pattern) => Self::of_pattern(pattern.host()?, core.width),
            None => Self {
                format: core.host_present()?.map_or(Format::Full, Format::Bitmap),
                width: core.width,
                is_wide: offset_type(core.places()).size() > size_of::<u32>(),
                pattern: None,
                vector_map: None,
                direct_offsets: &[],
            },
        };
        match &operand.vector_map {
            Some(vector_map) => Ok(Self { vector_map: Some(vector_map.host()?), direct_offsets: &[], ..vectors }),
            None => Ok(vectors),
        }
    }

    pub(in crate::cpu) fn of_pattern(pattern: PatternView<'a>, width: usize) -> Self {
        let (is_wide, direct_offsets) = match pattern.offsets {
            Offsets::Narrow(offsets) => (false, offsets),
            Offsets::Wide(_) => (true, &[][..]),
        };
        let format = Format::Sparse(pattern.indices);
        Self { format, width, is_wide, pattern: Some(pattern), vector_map: None, direct_offsets }
    }

    /// All the indices of a sparse operand. A dense one has none.
    pub(in crate::cpu) fn indices(&self) -> &'a [u32] {
        self.pattern.map_or(&[], |pattern| pattern.indices)
    }

    /// The vector that a local index stands for. It is empty if the operand has no such vector.
    #[inline(always)]
    pub(in crate::cpu) fn span(&self, local_index: u32) -> Span {
        let local = local_index as usize;
        if let Some(&[start, end]) = self.direct_offsets.get(local..local + 2) {
            return Span { start: start as usize, len: end - start };
        }
        let vector = match self.vector_map {
            Some(vector_map) => vector_map[local],
            None => local_index,
        };
        if vector == NO_LOCAL_INDEX {
            return Span::default();
        }
        let vector = vector as usize;
        let range = match self.pattern {
            Some(pattern) => pattern.range(vector),
            None => vector * self.width..(vector + 1) * self.width,
        };
        Span { start: range.start, len: range.len() as u32 }
    }
}

/// A batch of pairs of vectors.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Pairs<'a> {
    /// Neighbouring pairs mostly share their resident vector. It is given by its local index, and its span is looked up
    /// once for the whole run.
    pub(in crate::cpu) resident: &'a [u32],
    pub(in crate::cpu) streamed: &'a [Span],
}

impl Pairs<'_> {
    #[inline(always)]
    pub(in crate::cpu) fn len(self) -> usize {
        self.resident.len()
    }

    /// Fills `ends` with the end of each run of pairs that share their resident vector. Every pair writes an end, and
    /// the count advances only where the vector changes, because a branch on that would often be mispredicted.
    pub(in crate::cpu) fn list_run_ends(self, ends: &mut Vec<u32>) {
        ends.resize(self.len(), 0);
        // A slice stays in registers. Indexing the `Vec` would load its pointer and length again after each write.
        let places = &mut ends[..];
        let mut runs = 0;
        for (neighbours, end) in self.resident.windows(2).zip(1..) {
            places[runs] = end;
            runs += usize::from(neighbours[0] != neighbours[1]);
        }
        ends.truncate(runs);
        if self.len() > 0 {
            ends.push(self.len() as u32);
        }
    }

    pub(in crate::cpu) fn slice(self, range: Range<usize>) -> Self {
        Self { resident: &self.resident[range.clone()], streamed: &self.streamed[range] }
    }
}
