//! Runs an operator's body on symbols, which turns it into CUDA text.

use std::cell::RefCell;
use std::fmt::{self, Display, Write};

use super::{BinaryOp, Element, Integer, Value};

/// What an operator does with its operands `x` and `y`.
#[derive(Debug, Default)]
pub(crate) struct Formula {
    /// CUDA statements over a type `T`, ending in a `return`.
    pub(crate) body: String,
    /// Whether the body reads `x`, and `y`. Values that it does not read are never loaded.
    pub(crate) reads: [bool; 2],
    steps: usize,
}

impl Formula {
    pub(super) fn of<T: Element, Op: BinaryOp<T>>() -> Self {
        let formula = RefCell::default();
        let result = Op::apply(Symbol::Operand(&formula, 0), Symbol::Operand(&formula, 1));
        let mut formula = formula.take();
        formula.note_read(result);
        formula.body += &format!("return {result};");
        formula
    }

    fn note_read<T>(&mut self, symbol: Symbol<'_, T>) {
        if let Symbol::Operand(_, side) = symbol {
            self.reads[side] = true;
        }
    }
}

/// A CUDA expression of type `T` with exactly the bits of `value`, NaN and infinities included.
pub(crate) fn cuda_literal<T: Element>(value: T) -> String {
    format!("from_bits<T>({:#x}ull)", super::to_word(value))
}

#[derive(Clone, Copy)]
enum Symbol<'a, T> {
    Constant(T),
    Operand(&'a RefCell<Formula>, usize),
    Step(&'a RefCell<Formula>, usize),
}

impl<T: Element> Symbol<'_, T> {
    /// Records `primitive(arguments)` as a step, or computes it now if every argument is a constant.
    fn call<const N: usize>(primitive: &str, arguments: [Self; N], compute: impl FnOnce([T; N]) -> T) -> Self {
        let mut constants = [T::ZERO; N];
        for (constant, argument) in constants.iter_mut().zip(arguments) {
            match argument {
                Self::Constant(value) => *constant = value,
                Self::Operand(cell, _) | Self::Step(cell, _) => {
                    let mut formula = cell.borrow_mut();
                    let step = formula.steps;
                    formula.steps += 1;
                    arguments.into_iter().for_each(|argument| formula.note_read(argument));
                    let arguments = arguments.map(|argument| argument.to_string()).join(", ");
                    let _ = write!(formula.body, "T t{step} = value::{primitive}({arguments}); ");
                    return Self::Step(cell, step);
                }
            }
        }
        Self::Constant(compute(constants))
    }
}

impl<T: Element> Display for Symbol<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Constant(value) => f.write_str(&cuda_literal(value)),
            Self::Operand(_, side) => f.write_str(["x", "y"][side]),
            Self::Step(_, step) => write!(f, "t{step}"),
        }
    }
}

macro_rules! recorded {
    ($($method:ident $(where $bound:ident)?),*) => {$(
        fn $method(self, other: Self) -> Self $(where T: $bound)? {
            Self::call(stringify!($method), [self, other], |[x, y]| x.$method(y))
        }
    )*};
}

impl<T: Element> Value for Symbol<'_, T> {
    type Elem = T;

    fn lit(value: T) -> Self {
        Self::Constant(value)
    }

    fn select(self, then: Self, otherwise: Self) -> Self {
        Self::call("select", [self, then, otherwise], |[x, y, z]| x.select(y, z))
    }

    recorded!(plus, minus, times, over, smaller, larger, equals, below, bit_and where Integer, bit_xor where Integer);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algebra::{Pair, Rminus, Second};

    #[test]
    fn a_formula_knows_its_text_and_which_operands_it_reads() {
        let formula = Formula::of::<i32, Rminus>();
        assert_eq!((formula.body.as_str(), formula.reads), ("T t0 = value::minus(y, x); return t0;", [true, true]));
        assert_eq!(Formula::of::<i32, Second>().reads, [false, true]);
        let formula = Formula::of::<f32, Pair>();
        assert_eq!((formula.body.as_str(), formula.reads), ("return from_bits<T>(0x3f800000ull);", [false, false]));
    }
}
