//! The array in which the dense and the hash accumulator add up a row.

use super::Operands;
use crate::Result;
use crate::host::{self, typed, typed_mut, with_same_size_type};

/// The sums of an accumulator. Between rows, each is the monoid's neutral value.
pub(super) struct Sums<'a> {
    /// It is empty for an iso result.
    neutral: &'a [u8],
    words: Vec<u64>,
    slots: usize,
}

impl<'a> Sums<'a> {
    pub(super) fn new(operands: &Operands<'a>) -> Self {
        Self { neutral: &operands.job.semiring.add.neutral.bytes()[..operands.size], words: Vec::new(), slots: 0 }
    }

    /// The first `slots` sums.
    #[inline]
    pub(super) fn first(&mut self, slots: usize) -> Result<&mut [u8]> {
        if slots > self.slots {
            self.grow(slots)?;
        }
        Ok(&mut bytemuck::cast_slice_mut(&mut self.words)[..slots * self.neutral.len()])
    }

    #[cold]
    fn grow(&mut self, slots: usize) -> Result<()> {
        self.slots = slots.max(self.slots + self.slots / 2);
        if !self.neutral.is_empty() {
            self.words = host::zeroed((self.slots * self.neutral.len()).div_ceil(8))?;
            host::fill(self.neutral, bytemuck::cast_slice_mut(&mut self.words));
        }
        Ok(())
    }

    /// Moves to `out` the sums whose slots are these `indices` less `first`.
    #[inline]
    pub(super) fn take(&mut self, indices: &[u32], first: u32, out: &mut [u8]) {
        if self.neutral.is_empty() {
            return;
        }
        with_same_size_type!(self.neutral.len(), C => {
            let neutral = typed::<C>(self.neutral)[0];
            let sums = typed_mut::<C>(bytemuck::cast_slice_mut(&mut self.words));
            for (place, &index) in typed_mut::<C>(out).iter_mut().zip(indices) {
                *place = std::mem::replace(&mut sums[(index - first) as usize], neutral);
            }
        })
    }

    /// Drops the sums whose slots are these `indices` less `first`.
    pub(super) fn reset(&mut self, indices: &[u32], first: u32) {
        if self.neutral.is_empty() {
            return;
        }
        with_same_size_type!(self.neutral.len(), C => {
            let neutral = typed::<C>(self.neutral)[0];
            let sums = typed_mut::<C>(bytemuck::cast_slice_mut(&mut self.words));
            for &index in indices {
                sums[(index - first) as usize] = neutral;
            }
        })
    }
}
