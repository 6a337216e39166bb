//! Runs an operator's body on symbols, which turns it into CUDA text.

use std::cell::RefCell;
use std::fmt::{self, Display, Write};

use super::{Complex, Float, Floating, IndexOp, Integer, Math, Math2, Numeric, Real, Scalar, Value};

const INPUTS: [&str; 4] = ["x", "y", "row", "col"];

type Body<T> = for<'a> fn(Symbol<'a, T>, Symbol<'a, i64>, Symbol<'a, i64>, Symbol<'a, T>) -> Symbol<'a, T>;

/// What an operator does with its operands `x` and `y`, and their `row` and `col`.
#[derive(Debug, Default)]
pub struct Formula {
    /// CUDA statements, ending in a `return`.
    pub(super) body: String,
    /// Whether the body reads each of those four. Values that it does not read are never loaded.
    pub(super) reads: [bool; 4],
    /// Whether it calls a [`Math`] function.
    pub(super) has_math: bool,
    steps: usize,
}

impl Formula {
    pub(super) fn of_real<T: Numeric, Op: IndexOp<T>>() -> Self {
        Self::traced(|x, row, col, y| Op::apply(x, row, col, y))
    }

    /// It is compiled once for each type, and not for each operator.
    #[inline(never)]
    fn traced<T: Numeric>(body: Body<T>) -> Self {
        let tape = RefCell::default();
        let ([x, y], [row, col]) = (inputs(&tape, [0, 1], ""), inputs(&tape, [2, 3], ""));
        let result = body(x, row, col, y).to_string();
        tape.take().returning(result)
    }

    pub(super) fn of_complex<F: Float, Op: IndexOp<Complex<F>>>() -> Self {
        let tape = RefCell::default();
        let ([x, y], [row, col]) = ([0, 1].map(|input| (input, ".re", ".im")), inputs(&tape, [2, 3], ""));
        let part = |input, name| Symbol::<F>::Input(&tape, input, name);
        let [x, y] = [x, y].map(|(input, re, im)| Complex::new(part(input, re), part(input, im)));
        let Complex { re, im } = Op::apply(x, row, col, y);
        let result = format!("{{{re}, {im}}}");
        tape.take().returning(result)
    }

    pub(super) fn from_text(body: &str, reads: [bool; 2]) -> Self {
        Self { body: body.into(), reads: [reads[0], reads[1], false, false], ..Self::default() }
    }

    fn returning(mut self, result: String) -> Self {
        let _ = write!(self.body, "return {result};");
        self
    }
}

fn inputs<'a, T>(tape: &'a RefCell<Formula>, numbers: [usize; 2], part: &'static str) -> [Symbol<'a, T>; 2] {
    numbers.map(|input| Symbol::Input(tape, input, part))
}

/// A CUDA expression with exactly the bits of `value`, NaN and infinities included.
pub(crate) fn cuda_literal(value: Scalar) -> String {
    let [a, b, c, d] = value.words;
    match value.ty.cuda() {
        ty if value.ty.size() <= 8 => format!("from_bits<{ty}>({a:#x}ull)"),
        ty => format!("from_words<{ty}>({a:#x}ull, {b:#x}ull, {c:#x}ull, {d:#x}ull)"),
    }
}

#[derive(Clone, Copy)]
enum Symbol<'a, T> {
    Constant(T),
    /// One of [`INPUTS`], or a field of it.
    Input(&'a RefCell<Formula>, usize, &'static str),
    Step(&'a RefCell<Formula>, usize),
}

impl<'a, T: Numeric> Symbol<'a, T> {
    /// Records `callee(arguments)` as a step, or computes it now if every argument is a constant.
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
                Symbol::Input(tape, ..) | Symbol::Step(tape, _) => {
                    let arguments = arguments.each_ref().map(|argument| argument as &dyn Display);
                    return Self::Step(tape, record(tape, T::TYPE.cuda(), &callee, &arguments));
                }
            }
        }
        Self::Constant(compute(constants))
    }
}

/// Adds a step to the formula, and returns its number.
fn record(tape: &RefCell<Formula>, ty: &str, callee: &dyn Display, arguments: &[&dyn Display]) -> usize {
    let arguments = arguments.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let Formula { body, steps, .. } = &mut *tape.borrow_mut();
    let _ = write!(body, "{ty} t{steps} = {callee}({arguments}); ");
    std::mem::replace(steps, *steps + 1)
}

/// Printing an input counts as reading it.
impl<T: Numeric> Display for Symbol<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Constant(value) => f.write_str(&cuda_literal(Scalar::of(value))),
            Self::Input(tape, input, part) => {
                tape.borrow_mut().reads[input] = true;
                write!(f, "{}{part}", INPUTS[input])
            }
            Self::Step(_, step) => write!(f, "t{step}"),
        }
    }
}

macro_rules! recorded {
    ($($($method:ident)* $(: $bound:ident)?;)*) => { $(recorded!(@each [$($method)*] ($(where T: $bound)?));)* };
    (@each [$($method:ident)*] $bound:tt) => { $(recorded!(@one $method $bound);)* };
    (@one $method:ident ($($bound:tt)*)) => {
        fn $method(self, other: Self) -> Self $($bound)* {
            Self::call(concat!("value::", stringify!($method)), [self, other], |[x, y]| x.$method(y))
        }
    };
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
        if let Self::Input(tape, ..) | Self::Step(tape, _) = self {
            tape.borrow_mut().has_math = true;
        }
        Self::call(function.cuda(), [self], |[x]| x.math(function))
    }

    fn math2(self, function: Math2, other: Self) -> Self
    where
        T: Floating,
    {
        Self::call(function.cuda(), [self, other], |[x, y]| x.math2(function, y))
    }

    recorded!(plus minus times over power equals; smaller larger below: Real; bit_and bit_xor shift: Integer;);
}

#[cfg(test)]
mod tests {
    use crate::algebra::{Complex32, Function, IntoOperator, Pair, Rminus, Second};

    #[test]
    fn a_formula_knows_its_text_and_which_operands_it_reads() {
        let facts = |function: Function| (function.cuda(), function.reads);
        let (both, right, none) = ([true, true], [false, true], [false, false]);
        assert_eq!(facts(Function::binary::<i32, Rminus>()), ("int t0 = value::minus(y, x); return t0;".into(), both));
        assert_eq!(facts(Function::binary::<Complex32, Second>()), ("return {y.re, y.im};".into(), right));
        assert_eq!(
            facts(IntoOperator::<f32>::into_operator(Pair).function),
            ("return from_bits<float>(0x3f800000ull);".into(), none)
        );
    }
}
