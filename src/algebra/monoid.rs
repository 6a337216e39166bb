//! Monoids, as types and as run-time values.

use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::str::FromStr;

use super::folding::{fold_runs, is_plain, plain};
use super::operator::wrapper;
use super::pod::on_pods;
use super::{
    Any, BinaryOp, Dynamic, Element, Function, Max, Min, Numeric, Plus, RecordOp, Scalar, Side, Times, Type, builtin,
};
use crate::host::{typed, typed_mut, with_same_size_type};
use crate::{Error, Result, with_type};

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
pub trait Monoid<T: Numeric>: BinaryOp<T> {
    /// The result of folding nothing.
    const IDENTITY: T;
    /// When a fold may stop early.
    const TERMINAL: Terminal<T> = Terminal::Never;
    /// Set this if the order of the terms cannot change a single bit of the result, as with integer
    /// addition. The GPU may then fold in whatever order its threads finish.
    const EXACT: bool = false;
}

/// Takes terms, the lengths of their runs and a neutral value, and writes a sum for each run.
type FoldRuns = fn(&[u8], &[u32], &Scalar, &mut [u8]);

/// A monoid as kernels take it, with loops compiled for it.
#[derive(Clone, Copy)]
pub(crate) struct DynMonoid {
    pub(crate) function: Function,
    pub(crate) identity: Scalar,
    /// A value that changes no term that it is added to. For floats the identity is not quite that:
    /// `0.0 + -0.0` loses the sign, and a minimum that starts at infinity loses a NaN.
    pub(crate) neutral: Scalar,
    pub(crate) terminal: Terminal<Scalar>,
    pub(crate) exact: bool,
    fold_runs: FoldRuns,
    /// Adds each term, in order, to the sum that its slot names.
    pub(crate) scatter: fn(&[u8], &[u32], &mut [u8]),
}

#[inline(always)]
fn scatter<T: Copy>(terms: &[T], slots: &[u32], sums: &mut [T], add: impl Fn(T, T) -> T) {
    slots.iter().zip(terms).for_each(|(&slot, &term)| sums[slot as usize] = add(sums[slot as usize], term));
}

/// The [`DynMonoid`] of a function, whose loops add values of type `$type` by `$add`.
macro_rules! fold {
    ($function:expr, $identity:expr, $type:ty, $add:expr) => {
        DynMonoid {
            function: $function,
            identity: $identity,
            neutral: $identity,
            terminal: Terminal::Never,
            exact: false,
            fold_runs: |terms, lengths, neutral, sums| {
                fold_runs(typed(terms), lengths, &typed(neutral.bytes())[0], typed_mut(sums), on_pods::<$type>($add))
            },
            scatter: |terms, slots, sums| scatter(typed(terms), slots, typed_mut(sums), on_pods::<$type>($add)),
        }
    };
}

impl DynMonoid {
    pub(crate) fn of<T: Numeric, Add: Monoid<T>>() -> Self {
        let function = Function::binary::<T, Add>();
        let terminal = match Add::TERMINAL {
            Terminal::At(value) => Terminal::At(Scalar::of(value)),
            Terminal::Never => Terminal::Never,
            Terminal::Always => return Self { function, identity: Scalar::of(Add::IDENTITY), ..Self::any(T::TYPE) },
        };
        let neutral = match T::TYPE.rounds() {
            true if function.is::<Plus>() => super::Complex::new(-0.0, -0.0).cast(),
            true if function.is::<Min>() || function.is::<Max>() => f64::NAN.cast(),
            _ => Add::IDENTITY,
        };
        let fold_runs: FoldRuns = |terms, lengths, neutral, sums| {
            let (terms, sums) = (typed::<T::Pod>(terms), typed_mut(sums));
            // Looking for NaN first pays only while the terms stay in the cache.
            match terms.len() <= 4096 && is_plain::<T, Add>(terms) {
                true => fold_runs(terms, lengths, &Add::IDENTITY.to_pod(), sums, on_pods(plain::<T, Add>)),
                // A copy of the neutral value would turn the choice between two addresses into a branch.
                false => fold_runs(terms, lengths, &typed(neutral.bytes())[0], sums, on_pods::<T>(Add::apply)),
            }
        };
        Self {
            terminal,
            exact: Add::EXACT,
            neutral: Scalar::of(neutral),
            fold_runs,
            ..Self::of_operator::<T, Add>(Add::IDENTITY)
        }
    }

    /// `Add` must be a monoid on the values that it will meet.
    pub(super) fn of_operator<T: Numeric, Add: BinaryOp<T>>(identity: T) -> Self {
        fold!(Function::binary::<T, Add>(), Scalar::of(identity), T, Add::apply)
    }

    /// [`Any`], for any type.
    pub(crate) fn any(ty: Type) -> Self {
        let function = Function::pick(ty, Side::Right).renamed::<Any>(ty);
        let (zero, fold_runs): (_, FoldRuns) = (Scalar::zero(ty), |terms, lengths, zero, sums| {
            let size = zero.ty.size();
            let firsts = lengths.iter().scan(0, |next, &length| Some(std::mem::replace(next, *next + length as usize)));
            if let Some(last) = (terms.len() / size).checked_sub(1) {
                crate::host::gather(size, terms, firsts.map(|first| first.min(last)), sums);
            }
        });
        let scatter = with_same_size_type!(ty.size(), C => |terms: &[u8], slots: &[u32], sums: &mut [u8]| {
            scatter::<C>(typed(terms), slots, typed_mut(sums), |_, term| term)
        });
        Self { function, identity: zero, neutral: zero, terminal: Terminal::Always, exact: false, fold_runs, scatter }
    }

    pub(crate) fn ty(&self) -> Type {
        self.function.ty
    }

    /// Folds consecutive runs of the terms, of the given lengths, into the sums. An empty run gives any value.
    pub(crate) fn fold_runs(&self, terms: &[u8], lengths: &[u32], sums: &mut [u8]) {
        (self.fold_runs)(terms, lengths, &self.neutral, sums)
    }

    /// The fold of 1 to 2^32 - 1 terms.
    pub(crate) fn fold(&self, terms: &[u8]) -> Scalar {
        Scalar::written(self.ty(), |sum| self.fold_runs(terms, &[(terms.len() / sum.len()) as u32], sum))
    }

    /// The fold of some values, if there are any.
    pub(crate) fn total(&self, terms: impl IntoIterator<Item = Scalar>) -> Option<Scalar> {
        let mut bytes = Vec::<u8>::new();
        terms.into_iter().for_each(|term| bytes.extend(term.bytes()));
        let aligned: Vec<u64> = bytemuck::pod_collect_to_vec(&bytes);
        (!bytes.is_empty()).then(|| self.fold(&bytemuck::cast_slice(&aligned)[..bytes.len()]))
    }

    /// The fold of the folds of some parts. A part with no terms gave the identity, which `any` must not pick.
    pub(crate) fn of_parts(&self, folds: impl IntoIterator<Item = Scalar>) -> Scalar {
        self.total(folds.into_iter().filter(|&fold| fold != self.identity)).unwrap_or(self.identity)
    }

    /// Whether a fold that has reached `value` is finished.
    pub(crate) fn ends_at(&self, value: Scalar) -> bool {
        self.terminal == Terminal::Always || self.terminal == Terminal::At(value)
    }

    /// Whether any number of copies of `term` add up to `term`.
    pub(crate) fn absorbs(&self, term: Scalar) -> bool {
        self.function.apply([term; 2]) == term
    }

    /// The multiplication that adds copies of a term, given their count, if there is one.
    pub(crate) fn scaling(&self) -> Option<Function> {
        (self.function.is::<Plus>() && self.ty().is_real())
            .then(|| with_type!(self.ty(), T => Function::binary::<T, Times>()))
    }

    /// The fold of `count` copies of `term`, in a logarithmic number of steps.
    pub(crate) fn repeat(&self, term: Scalar, count: u64) -> Scalar {
        match (count.checked_ilog2(), self.scaling()) {
            (None, _) => self.identity,
            (_, Some(times)) => times.apply([term, Scalar::of(count)]),
            (Some(bits), None) => (0..bits).rev().fold(term, |sum, bit| {
                let doubled = self.function.apply([sum; 2]);
                if count >> bit & 1 == 1 { self.function.apply([doubled, term]) } else { doubled }
            }),
        }
    }
}

impl Display for DynMonoid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.function.fmt(f)
    }
}

/// A [`Monoid`] as a run-time value. Built-in ones parse from their lower-case names.
pub struct Reducer<T> {
    pub(crate) monoid: DynMonoid,
    output: PhantomData<T>,
}

wrapper!(Reducer, monoid);

impl<T> Reducer<T> {
    fn new(monoid: DynMonoid) -> Self {
        Self { monoid, output: PhantomData }
    }
}

impl<T: Element> Reducer<T> {
    /// The monoid that `Add` defines, which must be associative and commutative, with this identity.
    pub fn of_record<Add: RecordOp<T>>(identity: T) -> Self {
        Self::new(fold!(Function::of_record::<T, Add>(), Scalar::of(identity), T, Add::apply))
    }
}

impl Reducer<Dynamic> {
    /// Every built-in monoid on `ty`.
    pub fn builtins(ty: Type) -> Vec<Self> {
        builtin::monoids(ty).into_iter().map(Self::new).collect()
    }

    /// The built-in monoid of this name on `ty`.
    pub fn named(name: &str, ty: Type) -> Result<Self> {
        let name = if ty == Type::Bool && name.eq_ignore_ascii_case("eq") { "lxnor" } else { name };
        Error::choose("monoid", name, Self::builtins(ty)).map_err(|unknown| unknown.for_type(ty))
    }
}

impl<T: Numeric> FromStr for Reducer<T> {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Reducer::named(name, T::TYPE).map(|named| Self::new(named.monoid))
    }
}

/// What a reduction accepts on entries of type `A`: a [`Monoid`], which computes in `A`, or a [`Reducer`], which
/// computes in its own type.
pub trait IntoReducer<A> {
    /// The type of the result.
    type Output;

    /// The monoid as a run-time value.
    fn into_reducer(self) -> Reducer<Self::Output>;
}

impl<A: Numeric, Add: Monoid<A> + Default> IntoReducer<A> for Add {
    type Output = A;

    fn into_reducer(self) -> Reducer<A> {
        Reducer::new(DynMonoid::of::<A, Add>())
    }
}

impl<A, T> IntoReducer<A> for Reducer<T> {
    type Output = T;

    fn into_reducer(self) -> Self {
        self
    }
}
