//! Semirings, as pairs of types and as run-time values.

use std::marker::PhantomData;
use std::str::FromStr;

use super::impl_wrapper_traits;
use crate::algebra::{
    DynSemiring, Dynamic, Element, IntoOperator, Monoid, Numeric, Operator, Pair, Plus, Reducer, Type, builtin,
};
use crate::{Error, Result};

/// How a product adds and multiplies. Operands are cast to the multiplier's type, and the result holds `T`.
///
/// It parses from `monoid_multiplier`, such as `plus_times`, `min_plus` or `lor_land`.
pub struct Semiring<T> {
    pub(crate) semiring: DynSemiring,
    output: PhantomData<T>,
}

impl_wrapper_traits!(Semiring, semiring);

impl<T> Semiring<T> {
    pub(crate) fn of(semiring: DynSemiring) -> Self {
        Self { semiring, output: PhantomData }
    }
}

impl<T: Numeric> Semiring<T> {
    /// Pairs any monoid with any multiplier, to compute in `T`.
    pub fn new(add: impl Monoid<T>, multiply: impl IntoOperator<T, Output = T>) -> Self {
        multiply.added_by(add)
    }
}

impl<T: Element> Semiring<T> {
    /// As [`new`](Self::new), for a monoid that is a run-time value.
    pub fn from_parts(add: Reducer<T>, multiply: Operator<T>) -> Self {
        Self::of(DynSemiring::new(add.monoid, multiply.function))
    }
}

impl Semiring<Dynamic> {
    /// The semiring named `monoid_multiplier`, whose multiplier takes operands of type `ty`.
    pub fn named(name: &str, ty: Type) -> Result<Self> {
        let unknown = |choices| Error::UnknownName { kind: "semiring", name: name.into(), choices };
        let Some((monoid_name, multiplier_name)) = name.split_once(['_', '.']) else {
            return Err(unknown("write monoid_multiplier, as in plus_times".into()));
        };
        let unknown_part = |error: Error| unknown(error.to_string());
        let multiply = Operator::named(multiplier_name, ty).map_err(unknown_part)?.function;
        let add = Reducer::named(monoid_name, multiply.output).map_err(unknown_part)?.monoid;
        Ok(Self::of(DynSemiring::new(add, multiply)))
    }
}

/// The multiplier computes in `T`, and so a semiring of comparisons gives one or zero.
impl<T: Numeric> FromStr for Semiring<T> {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let semiring = Semiring::named(name, T::TYPE)?.semiring;
        Ok(Self::of(DynSemiring { output: T::TYPE, ..semiring }))
    }
}

/// What a product accepts as its semiring when its left operand holds `A`:
///
/// - a pair such as `(Plus, Times)`, which computes in `A`, so `A` must hold the right operand's values;
/// - `(Plus, Pair)`, which counts in `i64` whatever the operands hold; or
/// - a [`Semiring`], which computes in its own type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a semiring for a left operand that holds `{A}`",
    note = "pass a pair such as `(Plus, Times)`, or name the type to compute in, as in `Semiring::<i64>::new(monoid, Pair)`"
)]
pub trait IntoSemiring<A> {
    /// The type of the product's entries.
    type Output;

    /// As [`IntoOperator::RIGHT_OPERAND_TYPE`].
    #[doc(hidden)]
    const RIGHT_OPERAND_TYPE: Option<Type> = None;

    /// The semiring as a run-time value.
    fn into_semiring(self) -> Semiring<Self::Output>;
}

/// An operator that makes a semiring with any monoid on its results. That is every operator but [`Pair`], whose type
/// depends on the monoid.
pub trait Multiplier {}

// Every `BinaryOp` has `Default`, and `Pair` does not.
impl<Op: Default> Multiplier for Op {}
impl<T> Multiplier for Operator<T> {}

impl<A, Add, Multiply> IntoSemiring<A> for (Add, Multiply)
where
    Add: Monoid<Multiply::Output>,
    Multiply: IntoOperator<A, Output: Numeric> + Multiplier,
{
    type Output = Multiply::Output;

    const RIGHT_OPERAND_TYPE: Option<Type> = Multiply::RIGHT_OPERAND_TYPE;

    fn into_semiring(self) -> Semiring<Self::Output> {
        let (add, multiply) = self;
        multiply.added_by(add)
    }
}

impl<A> IntoSemiring<A> for (Plus, Pair) {
    type Output = i64;

    fn into_semiring(self) -> Semiring<i64> {
        Semiring::new(Plus, Pair)
    }
}

/// Under the other monoids a sum of ones cannot grow, so it keeps the left operand's type.
macro_rules! with_pair {
    ($($monoid:ident)*) => {$(
        impl<A: Numeric> IntoSemiring<A> for (builtin::$monoid, Pair)
        where
            builtin::$monoid: Monoid<A>,
        {
            type Output = A;

            fn into_semiring(self) -> Semiring<A> {
                Semiring::new(self.0, Pair)
            }
        }
    )*};
}

with_pair!(Times Min Max Any Lor Land Lxor Lxnor Bor Band Bxor Bxnor);

impl<A, T> IntoSemiring<A> for Semiring<T> {
    type Output = T;

    fn into_semiring(self) -> Self {
        self
    }
}
