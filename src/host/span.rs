//! Where a sparse vector lies.

use std::ops::Range;

/// Where one vector is in its operand's arrays.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Span {
    pub(crate) start: usize,
    pub(crate) len: u32,
}

impl Span {
    #[inline(always)]
    pub(crate) fn positions(self) -> Range<usize> {
        self.start..self.start + self.len as usize
    }

    /// The vector's part of one of its operand's arrays.
    #[inline(always)]
    pub(crate) fn of<T>(self, items: &[T]) -> &[T] {
        &items[self.positions()]
    }
}
