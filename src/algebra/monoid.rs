//! Monoids, as types and as run-time values.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use super::operator::find_by_name;
use super::{BinaryOp, Element, Max, Min, Operator, Plus, builtin, to_word};
use crate::Error;

/// When a fold may stop before it has seen every term.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Terminal<T> {
    /// Every term counts.
    Never,
    /// No further term can change this value.
    At(T),
    /// Any one term is a right answer.
    Always,
}

/// An associative, commutative [`BinaryOp`] with an identity.
pub trait Monoid<T: Element>: BinaryOp<T> {
    /// The result of folding nothing.
    const IDENTITY: T;
    /// When a fold may stop early.
    const TERMINAL: Terminal<T> = Terminal::Never;
    /// Set this if the order of the terms cannot change a single bit of the result, as with integer
    /// addition. The GPU may then fold in whatever order its threads finish.
    const EXACT: bool = false;
}

/// A [`Monoid`] as a run-time value. Built-in ones parse from their lower-case names.
#[derive(Clone, Copy)]
pub struct Reducer<T> {
    pub(crate) operator: Operator<T>,
    pub(crate) identity: T,
    pub(crate) terminal: Terminal<T>,
    pub(crate) exact: bool,
    /// Folds a slice that is not empty, in a loop compiled for this monoid.
    pub(crate) fold: fn(&[T]) -> T,
    /// Folds consecutive runs of the terms, of the given lengths, into the sums. No run is empty.
    pub(crate) fold_runs: fn(&[T], &[u32], &mut [T]),
}

impl<T: Element> Reducer<T> {
    pub(crate) fn of<Add: Monoid<T>>() -> Self {
        Self {
            operator: Operator::of::<Add>(),
            identity: Add::IDENTITY,
            terminal: Add::TERMINAL,
            exact: Add::EXACT,
            fold: |terms| fold_lanes(terms, terms, |term, _| term, Add::apply),
            fold_runs: |mut terms, lengths, sums| {
                for (sum, &length) in sums.iter_mut().zip(lengths) {
                    let run;
                    (run, terms) = terms.split_at(length as usize);
                    *sum = fold_lanes(run, run, |term, _| term, Add::apply);
                }
            },
        }
    }

    /// Every built-in monoid on `T`.
    pub fn builtins() -> Vec<Self> {
        [builtin::monoids(), T::own_monoids()].concat()
    }

    /// Whether a fold that has reached `value` is finished.
    pub(crate) fn ends_at(&self, value: T) -> bool {
        self.terminal == Terminal::Always || self.terminal == Terminal::At(value)
    }

    /// A value that changes no term that it is added to. For floats the identity is not quite that:
    /// `0.0 + -0.0` loses the sign, and a minimum that starts at infinity loses a NaN.
    pub(crate) fn neutral(&self) -> T {
        match T::TYPE.is_float() {
            true if self.operator.is::<Plus>() => (-0.0).cast(),
            true if self.operator.is::<Min>() || self.operator.is::<Max>() => f64::NAN.cast(),
            _ => self.identity,
        }
    }

    /// Whether any number of copies of `term` add up to `term`.
    pub(crate) fn absorbs(&self, term: T) -> bool {
        to_word(self.operator.apply(term, term)) == to_word(term)
    }

    /// Whether adding copies of a term is a multiplication by their count.
    pub(crate) fn scales(&self) -> bool {
        self.operator.is::<Plus>()
    }

    /// The fold of `count` copies of `term`, in a logarithmic number of steps.
    #[inline]
    pub(crate) fn repeat(&self, term: T, count: u64) -> T {
        match count.checked_ilog2() {
            None => self.identity,
            Some(_) if self.scales() => term.times(count.cast()),
            Some(bits) => (0..bits).rev().fold(term, |sum, bit| {
                let doubled = self.operator.apply(sum, sum);
                if count >> bit & 1 == 1 { self.operator.apply(doubled, term) } else { doubled }
            }),
        }
    }
}

/// Folds `multiply(xs[k], ys[k])` over equally long slices that are not empty. It keeps 16 partial sums,
/// so that the compiler can use vector registers without changing the order of a float sum.
#[inline(always)]
pub(crate) fn fold_lanes<T: Copy>(xs: &[T], ys: &[T], multiply: impl Fn(T, T) -> T, add: impl Fn(T, T) -> T) -> T {
    const LANES: usize = 16;
    let ((x_blocks, x_rest), (y_blocks, y_rest)) = (xs.as_chunks::<LANES>(), ys.as_chunks::<LANES>());
    let mut blocks = x_blocks.iter().zip(y_blocks);
    let mut rest = x_rest.iter().zip(y_rest).map(|(&x, &y)| multiply(x, y));
    let first = if let Some((x, y)) = blocks.next() {
        let mut sums: [T; LANES] = std::array::from_fn(|k| multiply(x[k], y[k]));
        for (x, y) in blocks {
            sums = std::array::from_fn(|k| add(sums[k], multiply(x[k], y[k])));
        }
        // Seeing the tree below, the compiler would narrow the loop above to its last two lanes.
        let sums = std::hint::black_box(sums);
        let sums: [T; 8] = std::array::from_fn(|k| add(sums[k], sums[k + 8]));
        let sums: [T; 4] = std::array::from_fn(|k| add(sums[k], sums[k + 4]));
        add(add(sums[0], sums[2]), add(sums[1], sums[3]))
    } else {
        rest.next().expect("a fold has at least one term")
    };
    rest.fold(first, add)
}

impl<T: Element, Add: Monoid<T>> From<Add> for Reducer<T> {
    fn from(_: Add) -> Self {
        Self::of::<Add>()
    }
}

impl<T> Display for Reducer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.operator, f)
    }
}

impl<T> Debug for Reducer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl<T: Element> FromStr for Reducer<T> {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        find_by_name::<T, _>("monoid", name, Self::builtins())
    }
}
