//! The operands as the stages see them, and the batches of pairs of vectors that go through the stages.

use std::ops::Range;

use crate::Result;
use crate::host::Flag;
use crate::kernel::Operand;
use crate::storage::{Array, NO_LOCAL_INDEX, Offsets, Pattern, PatternView, offset_type};

/// Something about each vector of a pair, or about the operand that each comes from.
#[derive(Clone, Copy, Default)]
pub(in crate::cpu) struct Sides<T> {
    pub(in crate::cpu) resident: T,
    pub(in crate::cpu) streamed: T,
}

/// Where one vector is in its operand's arrays.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Span {
    pub(super) start: usize,
    pub(super) len: u32,
}

impl Span {
    /// The vector's part of one of its operand's arrays.
    #[inline(always)]
    pub(super) fn of<T>(self, items: &[T]) -> &[T] {
        &items[self.start..self.start + self.len as usize]
    }
}

/// An operand's format, with the array that says which entries it has.
#[derive(Clone, Copy)]
pub(super) enum Format<'a> {
    Sparse(&'a [u32]),
    Bitmap(&'a [Flag]),
    Full,
}

/// An operand's vectors, named by the mask's local indices.
#[derive(Clone, Copy)]
pub(super) struct Vectors<'a> {
    pub(super) format: Format<'a>,
    pub(super) width: usize,
    /// True if its positions need more than 32 bits.
    pub(super) is_wide: bool,
    pub(super) pattern: Option<PatternView<'a>>,
    vector_map: Option<&'a [u32]>,
    /// The offsets in the usual case, where they have 32 bits and there is no vector map. Otherwise this is empty, so
    /// one bounds check in [`Self::span`] also tests for that case.
    direct_offsets: &'a [u32],
}

impl<'a> Vectors<'a> {
    pub(super) fn new(operand: &'a Operand) -> Result<Self> {
        let core = &operand.core;
        let pattern = core.pattern().map(Pattern::host).transpose()?;
        let vector_map = operand.vector_map.as_ref().map(Array::host).transpose()?;
        let format = match (pattern, core.host_present()?) {
            (Some(pattern), _) => Format::Sparse(pattern.indices),
            (None, Some(present)) => Format::Bitmap(present),
            (None, None) => Format::Full,
        };
        let offsets = pattern.map(|pattern| pattern.offsets);
        let is_wide = match offsets {
            Some(Offsets::Narrow(_)) => false,
            Some(Offsets::Wide(_)) => true,
            None => offset_type(core.places()).size() > size_of::<u32>(),
        };
        let direct_offsets = match offsets {
            Some(Offsets::Narrow(offsets)) if vector_map.is_none() => offsets,
            _ => &[],
        };
        Ok(Self { format, width: core.width, is_wide, pattern, vector_map, direct_offsets })
    }

    /// The vector that a local index of the mask stands for. It is empty if the operand has no such vector.
    #[inline(always)]
    pub(super) fn span(&self, local_index: u32) -> Span {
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
pub(super) struct Pairs<'a> {
    /// Neighbouring pairs mostly share their resident vector. It is given by its local index, and its span is looked up
    /// once for the whole run.
    pub(super) resident: &'a [u32],
    pub(super) streamed: &'a [Span],
}

impl Pairs<'_> {
    #[inline(always)]
    pub(super) fn len(self) -> usize {
        self.resident.len()
    }

    pub(super) fn slice(self, range: Range<usize>) -> Self {
        Self { resident: &self.resident[range.clone()], streamed: &self.streamed[range] }
    }
}
