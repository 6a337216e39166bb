//! A monoid paired with a multiplier.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::{BinaryOp, Element, Monoid, Operator, Reducer};
use crate::Error;

/// How a product adds and multiplies. Operands are cast to `T`, and the result holds `T`.
///
/// It parses from `monoid_multiplier`, such as `plus_times`, `min_plus` or `lor_land`.
#[derive(Clone, Copy, Debug)]
pub struct Semiring<T> {
    pub(crate) add: Reducer<T>,
    pub(crate) multiply: Operator<T>,
}

impl<T: Element> Semiring<T> {
    /// Pairs any monoid with any multiplier of its type.
    pub fn new(add: impl Into<Reducer<T>>, multiply: impl Into<Operator<T>>) -> Self {
        Self { add: add.into(), multiply: multiply.into() }
    }
}

/// What a product accepts as its semiring when its left operand holds `A`: a pair such as `(Plus, Times)`,
/// which computes in `A`, or a [`Semiring`], which computes in its own type.
pub trait IntoSemiring<A> {
    /// The type of the product's entries.
    type Output: Element;

    /// The semiring as a run-time value.
    fn into_semiring(self) -> Semiring<Self::Output>;
}

impl<A: Element, Add: Monoid<A>, Multiply: BinaryOp<A>> IntoSemiring<A> for (Add, Multiply) {
    type Output = A;

    fn into_semiring(self) -> Semiring<A> {
        Semiring::new(self.0, self.1)
    }
}

impl<A, T: Element> IntoSemiring<A> for Semiring<T> {
    type Output = T;

    fn into_semiring(self) -> Self {
        self
    }
}

impl<T> Display for Semiring<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.add, self.multiply)
    }
}

impl<T: Element> FromStr for Semiring<T> {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let unknown = |choices| Error::UnknownName { kind: "semiring", name: name.into(), choices };
        let (add, multiply) =
            name.split_once(['_', '.']).ok_or_else(|| unknown("write monoid_multiplier, as in plus_times".into()))?;
        let explain = |part: Error| unknown(part.to_string());
        Ok(Self { add: add.parse().map_err(explain)?, multiply: multiply.parse().map_err(explain)? })
    }
}
