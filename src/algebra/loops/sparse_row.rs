//! The inner loop of a row-wise product on the CPU, compiled for a whole semiring.
//!
//! It is scalar code, so it is compiled once for all instruction sets. That makes it cheap enough to have for more of
//! the named semirings than the loops in `fused.rs`.

use std::ops::Range;

use bytemuck::Pod;

use crate::algebra::types::pod::on_pods;
use crate::algebra::{BinaryOp, First, Function, Land, Lor, Max, Min, Numeric, Pair, PairBody, Plus, Second, Times};
use crate::host::simd::prefetch_range;
use crate::host::{typed, typed_mut};
use crate::with_type;

/// Adds the terms of one vector of a product to an accumulator, in the order of the left operand's entries.
pub(crate) struct SparseRow<'a> {
    /// For each entry of the left vector, the positions of the right operand's entries that it multiplies.
    pub(crate) spans: &'a [Range<usize>],
    /// Beside each span, one that will be read soon after it. These may be fewer than the spans.
    pub(crate) later: &'a [Range<usize>],
    /// A value for each span, or a single one for all.
    pub(crate) factors: &'a [u8],
    /// The right operand's values, or a single one if it is iso.
    pub(crate) values: &'a [u8],
    pub(crate) slots: Slots<'a>,
    pub(crate) sums: &'a mut [u8],
    /// A bit for each slot, which is set when the slot gets a term.
    pub(crate) marks: Option<&'a mut [u64]>,
}

/// Which of an accumulator's sums each term is added to.
#[derive(Clone, Copy)]
pub(crate) enum Slots<'a> {
    /// The term's index in the right operand, less `first`.
    ByIndex { indices: &'a [u32], first: u32 },
    /// One is listed for each term, in order.
    Listed(&'a [u32]),
}

/// Runs a [`SparseRow`] for one semiring, with the factors as the multiplier's `x` or as its `y`.
#[derive(Clone, Copy)]
pub(crate) struct SparseRowLoops {
    direct: fn(SparseRow<'_>),
    flipped: fn(SparseRow<'_>),
}

impl SparseRowLoops {
    pub(in crate::algebra) fn of<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>() -> Self {
        let direct: fn(SparseRow<'_>) = |row| row.run(on_pods::<T>(Add::apply), on_pods::<T>(Multiply::apply));
        if const { Multiply::COMMUTES } {
            return Self { direct, flipped: direct };
        }
        Self { direct, flipped: |row| row.run(on_pods::<T>(Add::apply), on_pods::<T>(|y, x| Multiply::apply(x, y))) }
    }

    pub(in crate::algebra) fn of_builtins(add: &Function, multiply: &Function) -> Option<Self> {
        macro_rules! common {
            ($($add:ident $multiply:ident $types:tt)*) => {$(
                if add.is::<$add>() && multiply.is::<$multiply>() {
                    return with_type!(add.ty, T in $types => Some(Self::of::<T, $add, $multiply>()), else None);
                }
            )*};
        }
        if add.is::<Plus>() && multiply.is::<Pair>() {
            return with_type!(add.ty, T in [I32 I64 U32 U64 F32 F64] => Some(Self::of::<T, Plus, PairBody>()), else None);
        }
        common! {
            Plus Times [I32 I64 U32 U64 F32 F64 C32 C64]
            Plus First [I64 F32 F64]
            Plus Second [I64 F32 F64]
            Min Plus [I32 I64 F32 F64]
            Min First [I64]
            Min Second [I64]
            Max Plus [F32 F64]
            Max Times [F32 F64]
            Max Min [F32 F64]
            Lor Land [Bool]
        }
        None
    }

    pub(crate) fn for_order(self, flipxy: bool) -> fn(SparseRow<'_>) {
        if flipxy { self.flipped } else { self.direct }
    }
}

impl SparseRow<'_> {
    #[inline(always)]
    fn run<T: Pod>(mut self, add: impl Fn(T, T) -> T, multiply: impl Fn(T, T) -> T) {
        let is_iso = self.values.len() == size_of::<T>();
        let mark = |marks: &mut [u64], slot: usize| marks[slot / 64] |= 1 << (slot % 64);
        match (self.marks.take(), is_iso) {
            (Some(marks), true) => self.add_terms::<T, true>(add, multiply, |slot| mark(marks, slot)),
            (Some(marks), false) => self.add_terms::<T, false>(add, multiply, |slot| mark(marks, slot)),
            (None, true) => self.add_terms::<T, true>(add, multiply, |_| ()),
            (None, false) => self.add_terms::<T, false>(add, multiply, |_| ()),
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
