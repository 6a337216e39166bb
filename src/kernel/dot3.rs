//! The masked product as both back ends are given it.

use crate::algebra::{DynSemiring, Scalar};
use crate::storage::{Array, Core, Pattern, Values};

/// One operand of a [`Dot3`].
#[derive(Clone)]
pub(crate) struct Operand {
    /// Its values are of the semiring's type, and iso if the multiplier does not read them.
    pub(crate) core: Core,
    /// The vector, or `NO_LOCAL_INDEX`, for each slot of the mask; `None` if they are numbered alike.
    pub(crate) picks: Option<Array>,
}

/// The vectors of a masked product: for each entry `(v, i)` of `mask`, vector `v` of `near` goes with vector `i` of
/// `far`. The two have the same width, and nothing is empty.
#[derive(Clone)]
pub(crate) struct Dots {
    pub(crate) mask: Pattern,
    /// The slots that the mask's indices are below.
    pub(crate) mask_width: usize,
    pub(crate) near: Operand,
    pub(crate) far: Operand,
}

/// A masked product, reduced to its essence.
#[derive(Clone)]
pub(crate) struct Dot3 {
    pub(crate) dots: Dots,
    pub(crate) semiring: DynSemiring,
    /// Whether `far` is the multiplier's left operand.
    pub(crate) flipxy: bool,
}

/// How much of a [`Dot3`]'s result its caller will look at.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Everything,
    /// The indices may be left unset; offsets and values are right.
    ValuesByVector,
}

impl Dot3 {
    /// The value of every term, if they are all the same. A dot product is then a count of matches.
    pub(crate) fn constant_term(&self) -> Option<Scalar> {
        Some(self.semiring.term([self.dots.near.core.values.iso()?, self.dots.far.core.values.iso()?], self.flipxy))
    }

    /// The values of the result, if one match is as good as many.
    pub(crate) fn iso_result(&self) -> Option<Values> {
        self.constant_term().filter(|&term| self.semiring.add.absorbs(term)).map(Values::Iso)
    }

    /// Whether the dot product for `(v, i)` must equal that for `(i, v)`.
    pub(crate) fn is_symmetric(&self) -> bool {
        let plain = self.dots.near.picks.is_none() && self.dots.far.picks.is_none();
        plain
            && self.dots.near.core.is(&self.dots.far.core)
            && (self.semiring.multiply.commutes || self.constant_term().is_some())
    }
}

impl Dots {
    /// Whether the mask and both operands share their pattern.
    pub(crate) fn has_one_pattern(&self) -> bool {
        let same = |pattern: &Pattern| pattern.is(&self.mask);
        [&self.near, &self.far]
            .iter()
            .all(|operand| operand.picks.is_none() && operand.core.pattern().is_some_and(same))
    }

    /// The mean length of a near vector plus that of a far one.
    pub(crate) fn mean_lengths(&self) -> usize {
        [&self.near.core, &self.far.core].iter().map(|core| core.places() as f64 / core.vectors as f64).sum::<f64>()
            as usize
    }
}
