//! Binary operators, as types and as run-time values.

use std::any::{TypeId, type_name};
use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use super::{Element, Formula, Value, builtin};
use crate::Error;

/// A function of two values of type `T`, written once for both back ends.
pub trait BinaryOp<T: Element>: Default + 'static {
    /// Set this if `apply(x, y)` always equals `apply(y, x)`: a symmetric product then computes only one half.
    const COMMUTES: bool = false;

    /// The operator's body.
    fn apply<V: Value<Elem = T>>(x: V, y: V) -> V;
}

/// A [`BinaryOp`] as a run-time value. Built-in ones parse from their lower-case names.
#[derive(Clone, Copy)]
pub struct Operator<T> {
    id: TypeId,
    path: &'static str,
    pub(crate) commutes: bool,
    pub(crate) apply: fn(T, T) -> T,
    /// `xs[k] = apply(xs[k], ys[k])` for every `k`, in a loop compiled for this operator.
    pub(crate) apply_all: fn(&mut [T], &[T]),
    pub(crate) formula: fn() -> Formula,
}

impl<T: Element> Operator<T> {
    pub(crate) fn of<Op: BinaryOp<T>>() -> Self {
        Self {
            id: TypeId::of::<Op>(),
            path: type_name::<Op>(),
            commutes: Op::COMMUTES,
            apply: Op::apply,
            apply_all: |xs, ys| xs.iter_mut().zip(ys).for_each(|(x, &y)| *x = Op::apply(*x, y)),
            formula: Formula::of::<T, Op>,
        }
    }

    /// Every built-in operator on `T`.
    pub fn builtins() -> Vec<Self> {
        [builtin::operators(), T::own_operators()].concat()
    }

    /// The operator's result for two values.
    pub fn apply(&self, x: T, y: T) -> T {
        (self.apply)(x, y)
    }

    pub(crate) fn is<Op: 'static>(&self) -> bool {
        self.id == TypeId::of::<Op>()
    }

    pub(crate) fn same_as(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<T: Element, Op: BinaryOp<T>> From<Op> for Operator<T> {
    fn from(_: Op) -> Self {
        Self::of::<Op>()
    }
}

impl<T> Display for Operator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.split('<').next().unwrap_or(self.path);
        f.pad(&path.rsplit("::").next().unwrap_or(path).to_lowercase())
    }
}

impl<T> Debug for Operator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl<T: Element> FromStr for Operator<T> {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        find_by_name::<T, _>("operator", name, Self::builtins())
    }
}

/// The one of `choices` that prints as `name`, in any letter case.
pub(super) fn find_by_name<T: Element, Named: Display + Copy>(
    kind: &'static str,
    name: &str,
    choices: Vec<Named>,
) -> Result<Named, Error> {
    let names: Vec<String> = choices.iter().map(Named::to_string).collect();
    match names.iter().position(|known| known.eq_ignore_ascii_case(name)) {
        Some(place) => Ok(choices[place]),
        None => Err(Error::UnknownName {
            kind,
            name: name.into(),
            choices: format!("for {} use one of {}", T::TYPE, names.join(", ")),
        }),
    }
}
