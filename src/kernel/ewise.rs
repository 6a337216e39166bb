//! Element-wise jobs and row-wise products, as both back ends are given them.

use std::ops::Range;

use crate::algebra::{DynSemiring, Function, Scalar, Type};
use crate::storage::{Array, Axis, Core, Layout, Values};

/// How the value at a position comes from one matrix's own value there and another's.
#[derive(Clone)]
pub(crate) struct EwiseOp {
    pub(crate) function: Function,
    /// Whether the own value is the function's right operand.
    pub(crate) flipxy: bool,
    /// The type that the function's results, and values that have no partner, are cast to.
    pub(crate) output: Type,
    /// What the slots stand for, which a positional function needs: the major and the minor axis, and a number to
    /// add to each row.
    pub(crate) axes: [Axis; 2],
    pub(crate) layout: Layout,
    pub(crate) first_row: u64,
}

impl EwiseOp {
    /// Whether the own value, and the other, are read.
    pub(crate) fn reads(&self) -> [bool; 2] {
        let [left, right] = self.function.reads;
        if self.flipxy { [right, left] } else { [left, right] }
    }

    /// The result, if it is the same wherever both have a value.
    pub(crate) fn constant(&self, values: [&Values; 2]) -> Option<Scalar> {
        let [own, other] = [0, 1].map(|side| if self.reads()[side] { values[side].iso() } else { Some(Scalar::TRUE) });
        let operands = if self.flipxy { [other?, own?] } else { [own?, other?] };
        let result = (!self.function.is_positional()).then(|| self.function.apply(operands))?;
        Some(result.cast(self.function.output).cast(self.output))
    }
}

/// Where the other core keeps its value for an own entry.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lookup {
    /// At the same position: the two have one pattern, or both are dense.
    Same,
    /// It is compressed, with slots that mean the same.
    Search,
    /// It is dense, and the place is the entry's vector and index times these. A zero repeats a vector.
    Strided([usize; 2]),
}

/// Which positions a [`Ewise`] keeps.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kept {
    /// Those that both have, with the rule's values.
    Both,
    /// Those that either has, with the rule's value or the only one. Both cores are dense.
    Either,
    /// Own entries, with their values, where the other has one and the rule gives `true`; or all the others.
    Passing { complemented: bool },
}

/// A pass over the entries of one core that looks each up in another. Neither is empty. A dense core gives a bitmap.
#[derive(Clone, Copy)]
pub(crate) struct Ewise<'a> {
    pub(crate) own: &'a Core,
    pub(crate) other: &'a Core,
    pub(crate) lookup: Lookup,
    pub(crate) kept: Kept,
    /// With none, nothing is computed: every test is passed, and the own values stay.
    pub(crate) rule: Option<&'a EwiseOp>,
}

impl Ewise<'_> {
    /// Whether the other core has every position that is looked up.
    pub(crate) fn always_finds(&self) -> bool {
        self.lookup != Lookup::Search && self.other.present().is_none()
    }

    /// Whether the result is sure to have the own core's structure.
    pub(crate) fn keeps_all(&self) -> bool {
        match self.kept {
            Kept::Both => self.always_finds(),
            Kept::Either => self.own.present().is_none(),
            Kept::Passing { complemented } => !complemented && self.rule.is_none() && self.always_finds(),
        }
    }

    /// The rule, if it gives the result's values.
    pub(crate) fn computes(&self) -> Option<&EwiseOp> {
        self.rule.filter(|_| !matches!(self.kept, Kept::Passing { .. }))
    }
}

/// Which entries of a compressed core a selection by comparison with their neighbours keeps.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    /// In a square core, those that lead to a vector later in the order of (length, number).
    TowardsLonger,
    /// In each vector, the `count` largest or smallest. NaN comes last, and of equals the first index wins.
    Top { count: u64, largest: bool },
}

/// The positions that a product may have: those of a core, which is compressed or a bitmap, or all the others.
#[derive(Clone)]
pub(crate) struct Allowed {
    pub(crate) core: Core,
    pub(crate) complemented: bool,
}

/// A row-wise product: vector `v` of the result folds `left(v, k) * (vector k of right)` over `k`.
///
/// `left` is compressed, neither is empty, and their values are of the semiring's type.
pub(crate) struct Rows {
    pub(crate) left: Core,
    pub(crate) right: Core,
    pub(crate) mask: Option<Allowed>,
    pub(crate) semiring: DynSemiring,
    /// Whether `left` is the multiplier's right operand.
    pub(crate) flipxy: bool,
}

impl Rows {
    /// The value of every term, if they are all the same.
    pub(crate) fn constant_term(&self) -> Option<Scalar> {
        Some(self.semiring.term([self.left.values.iso()?, self.right.values.iso()?], self.flipxy))
    }

    /// The values of the result, if one term is as good as many.
    pub(crate) fn iso_result(&self) -> Option<Values> {
        self.constant_term().filter(|&term| self.semiring.add.absorbs(term)).map(Values::Iso)
    }
}

/// Some items of an array, to be laid end to end with others.
pub(crate) struct Part {
    pub(crate) array: Array,
    pub(crate) range: Range<usize>,
    /// What is added to each, wrapping, if they are offsets or indices.
    pub(crate) added: u64,
}
