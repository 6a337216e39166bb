//! Operators on one entry: unary ones, those that see its position, and binary ones with an operand fixed.

use std::marker::PhantomData;
use std::str::FromStr;

use super::impl_wrapper_traits;
use crate::algebra::{BoundOperator, Dynamic, Function, Numeric, Scalar, Type, Value, builtin};
use crate::{Error, Result};

/// A function of one value of type `T`, written once for both back ends.
pub trait UnaryOp<T: Numeric>: Default + 'static {
    /// The operator's body.
    fn apply<V: Value<Elem = T>>(x: V) -> V;
}

/// A function of an entry's value, its position and a parameter, written once for both back ends.
///
/// ```
/// use maskmul::algebra::{IndexOp, Value};
/// use maskmul::{Engine, Matrix};
///
/// #[derive(Default)]
/// struct HeavyAndOffDiagonal;
///
/// impl IndexOp<f64> for HeavyAndOffDiagonal {
///     fn apply<V: Value<Elem = f64>>(x: V, row: V::Index, col: V::Index, threshold: V) -> V {
///         V::of_index(row.minus(col)).select(threshold.below(x), V::lit(0.0))
///     }
/// }
///
/// let a = Matrix::from_triples((2, 2), [(0, 0, 9.0), (0, 1, 1.0), (1, 0, 7.0)])?;
/// assert_eq!(a.select(HeavyAndOffDiagonal.with(5.0)).eval(&Engine::new()?)?.to_triples()?, [(1, 0, 7.0)]);
/// # Ok::<(), maskmul::Error>(())
/// ```
pub trait IndexOp<T: Numeric>: Default + 'static {
    /// The operator's body. A vector's entries are in column 0.
    fn apply<V: Value<Elem = T>>(x: V, row: V::Index, col: V::Index, parameter: V) -> V;

    /// The operator with its parameter set.
    fn with(self, parameter: T) -> Fixed<T, T> {
        Fixed::new(BoundOperator::bind2nd(Function::indexed::<T, Self>(), Scalar::of(parameter)))
    }
}

/// An operator on one entry that gives `T`, as a run-time value. Built-in ones parse from their lower-case names.
pub struct Unary<T> {
    pub(crate) bound: BoundOperator,
    output: PhantomData<T>,
}

impl_wrapper_traits!(Unary, bound);

impl<T> Unary<T> {
    pub(in crate::algebra) fn new(bound: BoundOperator) -> Self {
        Self { bound, output: PhantomData }
    }

    /// The same operator, with its parameter or its fixed operand changed.
    pub fn with<P: Numeric>(self, parameter: P) -> Self {
        Self::new(BoundOperator { scalar: Scalar::of(parameter), ..self.bound })
    }
}

impl Unary<Dynamic> {
    /// Every built-in operator on entries of type `ty`. Those that take a parameter have zero.
    pub fn builtins(ty: Type) -> Vec<Self> {
        builtin::unaries(ty).into_iter().map(|function| Self::new(BoundOperator::unary(function))).collect()
    }

    /// The built-in operator of this name on entries of type `ty`.
    pub fn named(name: &str, ty: Type) -> Result<Self> {
        Error::choose("unary operator", name, Self::builtins(ty)).map_err(|unknown| unknown.for_type(ty))
    }
}

/// The operator computes in `T`, and so a test gives one or zero.
impl<T: Numeric> FromStr for Unary<T> {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let function = Unary::named(name, T::TYPE)?.bound.function;
        Ok(Self::new(BoundOperator::unary(function.with_output(T::TYPE))))
    }
}

/// An operator on `A` with one operand fixed, by [`left`](crate::algebra::IntoOperator::left),
/// [`right`](crate::algebra::IntoOperator::right) or [`with`](IndexOp::with). It takes only entries of type `A`, so
/// `Times.right(2)` cannot truncate floats; for others, cast them first or call [`into_unary`](IntoUnary::into_unary).
#[derive(Clone, Copy, Debug)]
pub struct Fixed<A, T>(Unary<T>, PhantomData<A>);

impl<A, T> Fixed<A, T> {
    pub(in crate::algebra) fn new(bound: BoundOperator) -> Self {
        Self(Unary::new(bound), PhantomData)
    }
}

impl<A, T> IntoUnary<A> for Fixed<A, T> {
    type Output = T;

    fn into_unary(self) -> Unary<T> {
        self.0
    }
}

/// What `apply` and `select` accept on entries of type `A`: a [`UnaryOp`], which computes in `A`; a built-in test or
/// positional operator; a [`Fixed`] one; or a [`Unary`], which computes in its own type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operator on entries of type `{A}`",
    note = "a fixed operand must have the entries' own type: on floats write `Gt.right(0.0)`, and not `Gt.right(0)`",
    note = "a binary operator needs one operand fixed, by `.left(x)` or `.right(y)`",
    note = "an operator such as `Sqrt` takes only floats, so `cast` other entries first",
    note = "a closure goes to `apply_with` or `select_with`"
)]
pub trait IntoUnary<A> {
    /// The type of the results.
    type Output;

    /// The operator as a run-time value.
    fn into_unary(self) -> Unary<Self::Output>;
}

#[diagnostic::do_not_recommend]
impl<A: Numeric, Op: UnaryOp<A> + Default> IntoUnary<A> for Op {
    type Output = A;

    fn into_unary(self) -> Unary<A> {
        Unary::new(BoundOperator::unary(Function::unary::<A, Op>()))
    }
}

impl<A, T> IntoUnary<A> for Unary<T> {
    type Output = T;

    fn into_unary(self) -> Self {
        self
    }
}
