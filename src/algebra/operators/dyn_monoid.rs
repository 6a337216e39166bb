//! A monoid as kernels take it.

use std::fmt::{self, Display};

use crate::algebra::loops::monoid::{self as loops, ReduceRunsLoop, ScatterLoop};
use crate::algebra::{
    Any, BinaryOp, Complex, Element, Function, Max, Min, Monoid, Numeric, Plus, RecordOp, Scalar, Side, Terminal,
    Times, Type,
};
use crate::with_type;

/// A monoid whose type is known at run time, with the CPU's loops that were compiled for it.
#[derive(Clone, Copy)]
pub(crate) struct DynMonoid {
    pub(crate) function: Function,
    pub(crate) identity: Scalar,
    /// A value that changes no term that it is added to. For floats the identity is not quite that:
    /// `0.0 + -0.0` loses the sign, and a minimum that starts at infinity loses a NaN.
    pub(crate) neutral: Scalar,
    pub(crate) terminal: Terminal<Scalar>,
    /// As [`Monoid::EXACT`].
    pub(crate) exact: bool,
    /// As [`Monoid::PICKS`].
    pub(crate) picks: bool,
    reduce_runs: ReduceRunsLoop,
    pub(crate) scatter: ScatterLoop,
}

/// The [`DynMonoid`] of `$function`, with no terminal value, whose loops add values of type `$type` by `$add`.
///
/// It is a macro because a loop must capture nothing to become a function pointer.
macro_rules! plain_monoid {
    ($function:expr, $identity:expr, $type:ty, $add:expr) => {
        DynMonoid {
            function: $function,
            identity: Scalar::of($identity),
            neutral: Scalar::of($identity),
            terminal: Terminal::Never,
            exact: false,
            picks: false,
            reduce_runs: |terms, lengths, neutral, sums| {
                loops::reduce_runs::<$type>(terms, lengths, neutral, sums, $add)
            },
            scatter: |terms, targets, sums| loops::scatter::<$type>(terms, targets, sums, $add),
        }
    };
}

impl DynMonoid {
    pub(crate) fn of<T: Numeric, Add: Monoid<T>>() -> Self {
        let terminal = match Add::TERMINAL {
            Terminal::Never => Terminal::Never,
            Terminal::At(value) => Terminal::At(Scalar::of(value)),
            Terminal::Always => {
                let function = Function::binary::<T, Add>();
                return Self { function, identity: Scalar::of(Add::IDENTITY), ..Self::any(T::TYPE) };
            }
        };
        let plain = Self::of_operator::<T, Add>(Add::IDENTITY);
        let function = &plain.function;
        let neutral: T = if T::TYPE.rounds() && function.is::<Plus>() {
            Complex::new(-0.0, -0.0).cast()
        } else if T::TYPE.rounds() && (function.is::<Min>() || function.is::<Max>()) {
            f64::NAN.cast()
        } else {
            Add::IDENTITY
        };
        Self {
            neutral: Scalar::of(neutral),
            terminal,
            exact: Add::EXACT,
            picks: Add::PICKS,
            reduce_runs: loops::reduce_runs_by_monoid::<T, Add>,
            ..plain
        }
    }

    /// `Add` must be a monoid on the values that it will meet.
    pub(in crate::algebra) fn of_operator<T: Numeric, Add: BinaryOp<T>>(identity: T) -> Self {
        plain_monoid!(Function::binary::<T, Add>(), identity, T, Add::apply)
    }

    pub(super) fn of_record<T: Element, Add: RecordOp<T>>(identity: T) -> Self {
        plain_monoid!(Function::of_record::<T, Add>(), identity, T, Add::apply)
    }

    /// [`Any`] for any type, records included.
    pub(crate) fn any(ty: Type) -> Self {
        Self {
            function: Function::pick(ty, Side::Right).renamed::<Any>(ty),
            identity: Scalar::zero(ty),
            neutral: Scalar::zero(ty),
            terminal: Terminal::Always,
            exact: false,
            picks: true,
            reduce_runs: loops::first_of_runs,
            scatter: loops::overwriting_scatter(ty.size()),
        }
    }

    pub(crate) fn ty(&self) -> Type {
        self.function.ty
    }

    /// Reduces consecutive runs of `terms`, of the given lengths, into `sums`. An empty run gives any value.
    pub(crate) fn reduce_runs(&self, terms: &[u8], lengths: &[u32], sums: &mut [u8]) {
        (self.reduce_runs)(terms, lengths, &self.neutral, sums)
    }

    /// The reduction of between 1 and 2^32 - 1 terms.
    pub(crate) fn reduce(&self, terms: &[u8]) -> Scalar {
        let length = terms.len() / self.ty().size();
        Scalar::written(self.ty(), |sum| self.reduce_runs(terms, &[length as u32], sum))
    }

    /// The reduction of some scalars, or the identity if there are none.
    pub(crate) fn reduce_scalars(&self, terms: impl IntoIterator<Item = Scalar>) -> Scalar {
        let mut bytes = Vec::<u8>::new();
        for term in terms {
            bytes.extend(term.bytes());
        }
        if bytes.is_empty() {
            return self.identity;
        }
        let aligned: Vec<u64> = bytemuck::pod_collect_to_vec(&bytes);
        self.reduce(&bytemuck::cast_slice(&aligned)[..bytes.len()])
    }

    /// Combines the reductions of some parts. A part with no terms gave the identity, which `any` must not pick.
    pub(crate) fn reduce_partials(&self, partials: impl IntoIterator<Item = Scalar>) -> Scalar {
        self.reduce_scalars(partials.into_iter().filter(|&partial| partial != self.identity))
    }

    /// True if a reduction that has reached `value` may stop.
    pub(crate) fn is_terminal(&self, value: Scalar) -> bool {
        self.terminal == Terminal::Always || self.terminal == Terminal::At(value)
    }

    /// True if adding `term` changes `value`. Of two equal values, such as zeros of either sign, `min` and `max` give the
    /// second.
    pub(crate) fn improves(&self, term: Scalar, value: Scalar) -> bool {
        Scalar::written(value.ty, |sum| self.function.apply_each(sum, term.bytes(), value.bytes())) != value
    }

    /// True if any number of copies of `term` add up to `term`.
    pub(crate) fn absorbs(&self, term: Scalar) -> bool {
        self.function.apply(term, term) == term
    }

    /// The multiplication that turns a term and a count into the sum of that many copies, if there is one.
    pub(crate) fn scaling(&self) -> Option<Function> {
        if self.function.is::<Plus>() && self.ty().is_real() {
            Some(with_type!(self.ty(), T => Function::binary::<T, Times>()))
        } else {
            None
        }
    }

    /// The reduction of `count` copies of `term`.
    pub(crate) fn repeat(&self, term: Scalar, count: u64) -> Scalar {
        if count == 0 {
            return self.identity;
        }
        if let Some(times) = self.scaling() {
            return times.apply(term, Scalar::of(count));
        }
        // Double and add, for each bit of the count below its highest.
        let mut sum = term;
        for bit in (0..count.ilog2()).rev() {
            sum = self.function.apply(sum, sum);
            if (count >> bit) & 1 == 1 {
                sum = self.function.apply(sum, term);
            }
        }
        sum
    }
}

impl Display for DynMonoid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.function.fmt(f)
    }
}
