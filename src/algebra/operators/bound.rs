//! An operator on one entry as kernels take it: a binary function with one operand bound to a scalar.

use std::fmt::{self, Display};

use crate::algebra::{Diag, Function, Scalar, Tril, Triu, Type};

/// GraphBLAS's bind1st and bind2nd. An index operator's parameter is bound as `y`, and a unary operator ignores its
/// `y`.
#[derive(Clone, Copy)]
pub(crate) struct BoundOperator {
    pub(crate) function: Function,
    pub(crate) scalar: Scalar,
    /// True if `scalar` is `x`, so that the entry's value is `y`.
    pub(crate) flipxy: bool,
}

/// The entries whose index less their vector lies in a range, as `tril`, `triu` and `diag` select them.
#[derive(Clone, Copy)]
pub(crate) struct Diagonals {
    /// Both bounds are inclusive, and `None` is no bound.
    pub(crate) min: Option<i64>,
    pub(crate) max: Option<i64>,
}

impl BoundOperator {
    /// `y -> function(x, y)`.
    pub(crate) fn bind1st(function: Function, x: Scalar) -> Self {
        Self { function, scalar: x, flipxy: true }
    }

    /// `x -> function(x, y)`.
    pub(crate) fn bind2nd(function: Function, y: Scalar) -> Self {
        Self { function, scalar: y, flipxy: false }
    }

    /// For a function that ignores `y`, or whose parameter is zero.
    pub(crate) fn unary(function: Function) -> Self {
        Self::bind2nd(function, Scalar::zero(function.ty))
    }

    /// If this is `tril`, `triu` or `diag`, the diagonals that it selects from a matrix that is stored by row.
    pub(crate) fn diagonals(&self) -> Option<Diagonals> {
        let k = || Some(self.scalar.cast(Type::I64).get());
        if self.function.is::<Tril>() {
            Some(Diagonals { min: None, max: k() })
        } else if self.function.is::<Triu>() {
            Some(Diagonals { min: k(), max: None })
        } else if self.function.is::<Diag>() {
            Some(Diagonals { min: k(), max: k() })
        } else {
            None
        }
    }
}

impl Display for BoundOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.function.fmt(f)
    }
}
