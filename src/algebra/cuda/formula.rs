//! The CUDA text of an operator, and what was learnt about the operator while the text was written.

use std::cell::RefCell;
use std::fmt::Display;

use super::symbol::{Input, Symbol};
use crate::algebra::{Complex, Float, IndexOp, Numeric, Reads, Scalar};

/// An operator's body on symbols. Its arguments are `x`, `row`, `col` and `y`.
type SymbolicBody<T> = for<'a> fn(Symbol<'a, T>, Symbol<'a, i64>, Symbol<'a, i64>, Symbol<'a, T>) -> Symbol<'a, T>;

/// What an operator does with its operands `x` and `y`, and with their `row` and `col`.
#[derive(Debug, Default)]
pub struct Formula {
    /// CUDA statements, ending in a `return`.
    pub(in crate::algebra) body: String,
    pub(in crate::algebra) reads: Reads,
    /// True if the body calls a [`Math`](crate::algebra::Math) function.
    pub(in crate::algebra) has_math: bool,
    /// How many temporaries the body declares. They are named `t0`, `t1` and so on.
    temporaries: usize,
    /// False if only what the operator reads is wanted, which takes a tenth of the time.
    has_text: bool,
}

impl Formula {
    /// A blank formula, whose body will be written.
    pub(in crate::algebra) fn with_text() -> Self {
        Self { has_text: true, ..Self::default() }
    }

    /// A blank formula, whose body will stay empty.
    pub(in crate::algebra) fn without_text() -> Self {
        Self::default()
    }

    pub(in crate::algebra) fn of_real<T: Numeric, Op: IndexOp<T>>(blank: Self) -> Self {
        Self::trace(blank, |x, row, col, y| Op::apply(x, row, col, y))
    }

    /// The body comes as a function pointer, so that this is compiled once for each type and not for each operator.
    #[inline(never)]
    fn trace<T: Numeric>(blank: Self, body: SymbolicBody<T>) -> Self {
        let formula = RefCell::new(blank);
        let x = Symbol::input(&formula, Input::X);
        let y = Symbol::input(&formula, Input::Y);
        let row = Symbol::input(&formula, Input::Row);
        let col = Symbol::input(&formula, Input::Col);
        let result = body(x, row, col, y);
        result.mark_as_read();
        formula.take().returning(&result)
    }

    /// A complex operand is a pair of real symbols, so the text needs no complex arithmetic from CUDA.
    pub(in crate::algebra) fn of_complex<F: Float, Op: IndexOp<Complex<F>>>(blank: Self) -> Self {
        let formula = RefCell::new(blank);
        let x = Symbol::<F>::complex_input(&formula, Input::X);
        let y = Symbol::<F>::complex_input(&formula, Input::Y);
        let row = Symbol::input(&formula, Input::Row);
        let col = Symbol::input(&formula, Input::Col);
        let Complex { re, im } = Op::apply(x, row, col, y);
        re.mark_as_read();
        im.mark_as_read();
        formula.take().returning(&format_args!("{{{re}, {im}}}"))
    }

    /// Fills a blank formula with text that was written by hand.
    pub(in crate::algebra) fn filled(self, body: &str, reads: Reads) -> Self {
        Self { body: if self.has_text { body.into() } else { String::new() }, reads, ..self }
    }

    /// Appends the statement `ty tN = callee(arguments);`, and returns `N`.
    pub(super) fn push_call(&mut self, ty: &str, callee: &dyn Display, arguments: &[&dyn Display]) -> usize {
        let number = self.temporaries;
        if self.has_text {
            let arguments: Vec<String> = arguments.iter().map(ToString::to_string).collect();
            self.body += &format!("{ty} t{number} = {callee}({}); ", arguments.join(", "));
        }
        self.temporaries += 1;
        number
    }

    fn returning(mut self, result: &dyn Display) -> Self {
        if self.has_text {
            self.body += &format!("return {result};");
        }
        self
    }
}

/// A CUDA expression with exactly the bits of `value`, NaN and infinities included.
pub(crate) fn cuda_literal(value: Scalar) -> String {
    let ty = value.ty.cuda();
    let [a, b, c, d] = value.words;
    if value.ty.size() <= 8 {
        format!("from_bits<{ty}>({a:#x}ull)")
    } else {
        format!("from_words<{ty}>({a:#x}ull, {b:#x}ull, {c:#x}ull, {d:#x}ull)")
    }
}

#[cfg(test)]
mod tests {
    use crate::algebra::{Complex32, Function, IntoOperator, Pair, Reads, Rminus, Second};

    #[test]
    fn a_formula_knows_its_text_and_which_operands_it_reads() {
        let rminus = Function::binary::<i32, Rminus>();
        assert_eq!(rminus.cuda(), "int t0 = value::minus(y, x); return t0;");
        assert_eq!(rminus.reads, Reads::X_AND_Y);

        let second = Function::binary::<Complex32, Second>();
        assert_eq!(second.cuda(), "return {y.re, y.im};");
        assert_eq!(second.reads, Reads::Y);

        let pair = IntoOperator::<f32>::into_operator(Pair).function;
        assert_eq!(pair.cuda(), "return from_bits<float>(0x3f800000ull);");
        assert_eq!(pair.reads, Reads::NOTHING);
    }
}
