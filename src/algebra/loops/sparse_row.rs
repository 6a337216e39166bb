//! The inner loop of a row-wise product on the CPU, compiled for a whole semiring.

use std::ops::Range;

use bytemuck::Pod;

use crate::host::simd::prefetch_range;
use crate::host::{typed, typed_mut};

/// Adds the terms of one vector of a product to an accumulator, in the order of the left operand's entries.
pub(crate) struct SparseRow<'a> {
    /// For each entry of the left vector, the positions of the right operand's entries that it multiplies.
    pub(crate) spans: &'a [Range<usize>],
    /// `later[k]` is the span to prefetch while `spans[k]` is read. The list may be shorter than `spans`.
    pub(crate) later: &'a [Range<usize>],
    /// A value for each span, or a single one for all.
    pub(crate) factors: &'a [u8],
    /// The right operand's values, or a single one if it is iso.
    pub(crate) values: &'a [u8],
    pub(crate) slots: Slots<'a>,
    pub(crate) sums: &'a mut [u8],
    pub(crate) touched: Touched<'a>,
}

/// Where it is noted that a slot has got a term.
pub(crate) enum Touched<'a> {
    Nowhere,
    /// A bit for each slot, from which the slots can be listed in order.
    Bits(&'a mut [u64]),
    /// A flag for each slot, which is quicker to set.
    Flags(&'a mut [bool]),
}

impl Touched<'_> {
    /// Notes the slot of each of `numbers`, which is that number less `first`.
    #[inline(always)]
    pub(crate) fn note(&mut self, numbers: &[u32], first: u32) {
        let slots = numbers.iter().map(|&number| (number - first) as usize);
        match self {
            Self::Nowhere => {}
            Self::Bits(bits) => slots.for_each(|slot| set_bit(bits, slot)),
            Self::Flags(flags) => slots.for_each(|slot| flags[slot] = true),
        }
    }
}

#[inline(always)]
fn set_bit(bits: &mut [u64], slot: usize) {
    bits[slot / 64] |= 1 << (slot % 64);
}

/// Which of an accumulator's sums each term is added to.
#[derive(Clone, Copy)]
pub(crate) enum Slots<'a> {
    /// The term's index in the right operand, less `first`.
    ByIndex { indices: &'a [u32], first: u32 },
    /// One is listed for each term, in order.
    Listed(&'a [u32]),
}

impl SparseRow<'_> {
    #[inline(always)]
    pub(super) fn run<T: Pod>(mut self, add: impl Fn(T, T) -> T, multiply: impl Fn(T, T) -> T) {
        let is_iso = self.values.len() == size_of::<T>();
        match (std::mem::replace(&mut self.touched, Touched::Nowhere), is_iso) {
            (Touched::Nowhere, true) => self.add_terms::<T, true>(add, multiply, |_| ()),
            (Touched::Nowhere, false) => self.add_terms::<T, false>(add, multiply, |_| ()),
            (Touched::Bits(bits), true) => self.add_terms::<T, true>(add, multiply, |slot| set_bit(bits, slot)),
            (Touched::Bits(bits), false) => self.add_terms::<T, false>(add, multiply, |slot| set_bit(bits, slot)),
            (Touched::Flags(flags), _) => {
                // With as many flags as sums, one bounds check serves both.
                let flags = &mut flags[..typed::<T>(self.sums).len()];
                if is_iso {
                    self.add_terms::<T, true>(add, multiply, |slot| flags[slot] = true)
                } else {
                    self.add_terms::<T, false>(add, multiply, |slot| flags[slot] = true)
                }
            }
        }
    }

    #[inline(always)]
    fn add_terms<T: Pod, const ISO: bool>(
        self,
        add: impl Fn(T, T) -> T,
        multiply: impl Fn(T, T) -> T,
        mut mark: impl FnMut(usize),
    ) {
        let factors = typed::<T>(self.factors);
        let values = typed::<T>(self.values);
        let sums = typed_mut::<T>(self.sums);
        let mut slots = self.slots;
        let first = slots.first();
        let mut add_term = |index: u32, term: T| {
            let slot = index.wrapping_sub(first) as usize;
            sums[slot] = add(sums[slot], term);
            mark(slot);
        };
        let mut factor = factors[0];
        for (k, span) in self.spans.iter().enumerate() {
            if let (Slots::ByIndex { indices, .. }, Some(later)) = (slots, self.later.get(k)) {
                prefetch_range(indices, later);
                if !ISO {
                    prefetch_range(values, later);
                }
            }
            factor = factors.get(k).copied().unwrap_or(factor);
            let indices = slots.next(span);
            if ISO {
                let term = multiply(factor, values[0]);
                for &index in indices {
                    add_term(index, term);
                }
            } else {
                for (&index, &value) in indices.iter().zip(&values[span.clone()]) {
                    add_term(index, multiply(factor, value));
                }
            }
        }
    }
}

impl<'a> Slots<'a> {
    /// What is taken from each number that [`Self::next`] gives, to make it a slot.
    #[inline(always)]
    pub(crate) fn first(self) -> u32 {
        match self {
            Self::ByIndex { first, .. } => first,
            Self::Listed(_) => 0,
        }
    }

    /// A number for each term of the next span.
    #[inline(always)]
    pub(crate) fn next(&mut self, span: &Range<usize>) -> &'a [u32] {
        match self {
            Self::ByIndex { indices, .. } => &indices[span.clone()],
            Self::Listed(slots) => slots.split_off(..span.len()).expect("each term has a slot"),
        }
    }
}
