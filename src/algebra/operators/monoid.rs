//! Monoids, as types and as run-time values.

use std::marker::PhantomData;
use std::str::FromStr;

use super::impl_wrapper_traits;
use crate::algebra::{BinaryOp, DynMonoid, Dynamic, Element, Numeric, RecordOp, Type, builtin};
use crate::{Error, Result};

/// When a reduction may stop before it has seen every term.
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
    /// The result of reducing no terms.
    const IDENTITY: T;
    /// When a reduction may stop early.
    const TERMINAL: Terminal<T> = Terminal::Never;
    /// Set this if the order of the terms cannot change a single bit of the result, as with integer
    /// addition. The GPU may then add them in whatever order its threads finish.
    const EXACT: bool = false;
    /// Set this if the sum of two terms is always one of them, as with `min`.
    /// [`Vector::propagate`](crate::Vector::propagate) needs that.
    const PICKS: bool = false;
}

/// A [`Monoid`] as a run-time value. Built-in ones parse from their lower-case names.
pub struct Reducer<T> {
    pub(crate) monoid: DynMonoid,
    output: PhantomData<T>,
}

impl_wrapper_traits!(Reducer, monoid);

impl<T> Reducer<T> {
    fn new(monoid: DynMonoid) -> Self {
        Self { monoid, output: PhantomData }
    }
}

impl<T: Element> Reducer<T> {
    /// The monoid that `Add` defines, which must be associative and commutative, with this identity.
    pub fn of_record<Add: RecordOp<T>>(identity: T) -> Self {
        Self::new(DynMonoid::of_record::<T, Add>(identity))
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
        Ok(Self::new(Reducer::named(name, T::TYPE)?.monoid))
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
