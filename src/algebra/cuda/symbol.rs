//! A [`Value`] that computes nothing, and instead appends each primitive to a [`Formula`] as a CUDA statement.

use std::cell::RefCell;
use std::fmt::{self, Display};

use super::{Formula, cuda_literal};
use crate::algebra::{Complex, Floating, Integer, Math, Math2, Numeric, Real, Scalar, Value};

/// A parameter of the CUDA function that is being written.
#[derive(Clone, Copy)]
pub(super) enum Input {
    X,
    Y,
    Row,
    Col,
}

/// A value of type `T` in the CUDA function that is being written.
#[derive(Clone, Copy)]
pub(super) enum Symbol<'a, T> {
    Constant(T),
    /// `field` is `.re` or `.im` for a part of a complex input, and is otherwise empty.
    Input {
        formula: &'a RefCell<Formula>,
        input: Input,
        field: &'static str,
    },
    /// The result of an earlier statement.
    Temporary {
        formula: &'a RefCell<Formula>,
        number: usize,
    },
}

impl<'a, T: Numeric> Symbol<'a, T> {
    pub(super) fn input(formula: &'a RefCell<Formula>, input: Input) -> Self {
        Self::Input { formula, input, field: "" }
    }

    pub(super) fn complex_input(formula: &'a RefCell<Formula>, input: Input) -> Complex<Self> {
        Complex::new(Self::Input { formula, input, field: ".re" }, Self::Input { formula, input, field: ".im" })
    }

    /// Notes that the symbol reaches the text. An input that never does is known to be ignored.
    pub(super) fn mark_as_read(&self) {
        let Self::Input { formula, input, .. } = self else { return };
        let reads = &mut formula.borrow_mut().reads;
        match input {
            Input::X => reads.x = true,
            Input::Y => reads.y = true,
            Input::Row => reads.row = true,
            Input::Col => reads.col = true,
        }
    }

    /// Appends `callee(arguments)` to the formula. If every argument is a constant, it calls `compute` instead.
    #[inline(never)]
    fn call<From: Numeric, const N: usize>(
        callee: impl Display,
        arguments: [Symbol<'a, From>; N],
        compute: impl FnOnce([From; N]) -> T,
    ) -> Self {
        let mut constants = [From::ZERO; N];
        for (constant, argument) in constants.iter_mut().zip(arguments) {
            match argument {
                Symbol::Constant(value) => *constant = value,
                Symbol::Input { formula, .. } | Symbol::Temporary { formula, .. } => {
                    arguments.iter().for_each(Symbol::mark_as_read);
                    let arguments = arguments.each_ref().map(|argument| argument as &dyn Display);
                    let number = formula.borrow_mut().push_call(T::TYPE.cuda(), &callee, &arguments);
                    return Self::Temporary { formula, number };
                }
            }
        }
        Self::Constant(compute(constants))
    }
}

impl<T: Numeric> Display for Symbol<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Constant(value) => f.write_str(&cuda_literal(Scalar::of(value))),
            Self::Input { input, field, .. } => {
                let name = match input {
                    Input::X => "x",
                    Input::Y => "y",
                    Input::Row => "row",
                    Input::Col => "col",
                };
                write!(f, "{name}{field}")
            }
            Self::Temporary { number, .. } => write!(f, "t{number}"),
        }
    }
}

/// Defines each binary primitive as a call of its namesake in `value.cuh`. A trait after a colon is its bound on `T`.
macro_rules! binary_calls {
    ($($method:ident $(: $bound:ident)?),*) => {$(
        fn $method(self, other: Self) -> Self $(where T: $bound)? {
            Self::call(concat!("value::", stringify!($method)), [self, other], |[x, y]| x.$method(y))
        }
    )*};
}

impl<'a, T: Numeric> Value for Symbol<'a, T> {
    type Elem = T;
    type Index = Symbol<'a, i64>;

    fn lit(value: T) -> Self {
        Self::Constant(value)
    }

    fn of_index(index: Self::Index) -> Self {
        Self::call(format_args!("cast<{}>", T::TYPE.cuda()), [index], |[index]| index.cast())
    }

    fn to_index(self) -> Self::Index {
        Symbol::call("cast<long long>", [self], |[x]| x.cast())
    }

    fn magnitude(self) -> Self {
        Self::call("value::magnitude", [self], |[x]| x.magnitude())
    }

    fn select(self, then: Self, otherwise: Self) -> Self {
        Self::call("value::select", [self, then, otherwise], |[x, y, z]| x.select(y, z))
    }

    fn math(self, function: Math) -> Self
    where
        T: Floating,
    {
        if let Self::Input { formula, .. } | Self::Temporary { formula, .. } = self {
            formula.borrow_mut().has_math = true;
        }
        Self::call(function.cuda(), [self], |[x]| x.math(function))
    }

    fn math2(self, function: Math2, other: Self) -> Self
    where
        T: Floating,
    {
        Self::call(function.cuda(), [self, other], |[x, y]| x.math2(function, y))
    }

    binary_calls!(plus, minus, times, over, power, equals);
    binary_calls!(smaller: Real, larger: Real, below: Real);
    binary_calls!(bit_and: Integer, bit_xor: Integer, shift: Integer);
}
