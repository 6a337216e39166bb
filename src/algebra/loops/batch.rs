//! Runs an operator's body on many floats at once, so that the [`Math`] functions in it are vectorised.
//!
//! The compiler cannot vectorise a loop that calls the C library. So the body is run on a [`Batch`], a third kind of
//! [`Value`], in which each primitive is a loop of its own and each function is a branch-free [`Series`].

use std::array::from_fn;

use bytemuck::Pod;

use super::series::Series;
use crate::algebra::value::FloatFunctions;
use crate::algebra::{Floating, IndexOp, Integer, Math, Math2, Numeric, Operands, Real, Type, Value};
use crate::host::simd::Cpu;
use crate::host::{typed, typed_mut};

const LANES: usize = 128;
/// A function is applied to whole blocks of this many lanes.
const BLOCK_LANES: usize = 32;

/// Fills its second argument from as many operands.
pub(in crate::algebra) type BatchedLoop = fn(Cpu, &mut [u8], Operands<&[u8]>);

/// The batched loop of an operator that is not positional, if it is on floats.
pub(in crate::algebra) fn batched_loop<T: Numeric, Op: IndexOp<T>>() -> Option<BatchedLoop> {
    if const { !T::TYPE.is_float() } {
        return None;
    }
    Some(|cpu, out, operands| {
        let unused_index = Batch::lit(0);
        let xs = T::slice_from_pod(typed(operands.x)).chunks(LANES);
        let ys = T::slice_from_pod(typed(operands.y)).chunks(LANES);
        for (out, (xs, ys)) in typed_mut::<T::Pod>(out).chunks_mut(LANES).zip(xs.zip(ys)) {
            let results = Op::apply(Batch::load(cpu, xs), unused_index, unused_index, Batch::load(cpu, ys));
            out.copy_from_slice(bytemuck::cast_slice(&results.lanes[..out.len()]));
        }
    })
}

/// Many values that go through an operator's body together. Most of its primitives are never inlined, so that each
/// operator adds little to the build.
#[derive(Clone, Copy)]
struct Batch<T> {
    lanes: [T; LANES],
    /// The instruction set for its functions. A constant has the lowest, and a result has the best of its arguments'.
    cpu: Cpu,
    /// The lanes that matter. Functions, which cost far more than the other primitives, skip the rest.
    used: usize,
}

impl<T: Numeric> Batch<T> {
    #[inline]
    fn load(cpu: Cpu, values: &[T]) -> Self {
        Self { lanes: values.try_into().unwrap_or_else(|_| padded(values)), cpu, used: values.len() }
    }

    #[inline(always)]
    fn map<U>(&self, function: impl Fn(T) -> U) -> Batch<U> {
        Batch { lanes: from_fn(|k| function(self.lanes[k])), cpu: self.cpu, used: self.used }
    }

    #[inline(always)]
    fn zip_with(&self, other: &Self, function: impl Fn(T, T) -> T) -> Self {
        Self {
            lanes: from_fn(|k| function(self.lanes[k], other.lanes[k])),
            cpu: self.cpu.max(other.cpu),
            used: self.used.min(other.used),
        }
    }
}

/// Fills the spare lanes with the first value, which unlike zero is likely to be in a function's domain.
#[inline(never)]
fn padded<T: Copy>(values: &[T]) -> [T; LANES] {
    let mut lanes = [values[0]; LANES];
    lanes[..values.len()].copy_from_slice(values);
    lanes
}

/// Defines each binary primitive lane by lane. A trait after a colon is its bound on `T`.
macro_rules! lane_by_lane {
    ($($method:ident $(: $bound:ident)?),*) => {$(
        #[inline(never)]
        fn $method(self, other: Self) -> Self $(where T: $bound)? {
            self.zip_with(&other, T::$method)
        }
    )*};
}

impl<T: Numeric> Value for Batch<T> {
    type Elem = T;
    type Index = Batch<i64>;

    #[inline]
    fn lit(value: T) -> Self {
        Self { lanes: [value; LANES], cpu: Cpu::PORTABLE, used: LANES }
    }

    fn of_index(index: Self::Index) -> Self {
        index.map(|index| index.cast())
    }

    fn to_index(self) -> Self::Index {
        self.map(|x| x.cast())
    }

    #[inline(never)]
    fn magnitude(self) -> Self {
        self.map(T::magnitude)
    }

    #[inline(never)]
    fn select(self, then: Self, otherwise: Self) -> Self {
        let lanes = from_fn(|k| self.lanes[k].select(then.lanes[k], otherwise.lanes[k]));
        Self {
            lanes,
            cpu: self.cpu.max(then.cpu).max(otherwise.cpu),
            used: self.used.min(then.used).min(otherwise.used),
        }
    }

    #[inline]
    fn math(self, function: Math) -> Self
    where
        T: Floating,
    {
        // `T` is `f32` or `f64`, but its bounds do not say so. Passing bytes gets round that.
        let apply = if T::TYPE == Type::F32 { apply_function::<f32> } else { apply_function::<f64> };
        let mut results = self;
        let used = self.used.next_multiple_of(BLOCK_LANES);
        apply(
            self.cpu,
            function,
            bytemuck::cast_slice(&self.lanes[..used]),
            bytemuck::cast_slice_mut(&mut results.lanes[..used]),
        );
        results
    }

    #[inline(never)]
    fn math2(self, function: Math2, other: Self) -> Self
    where
        T: Floating,
    {
        self.zip_with(&other, |x, y| x.math2(function, y))
    }

    lane_by_lane!(plus, minus, times, over, power, equals);
    lane_by_lane!(smaller: Real, larger: Real, below: Real);
    lane_by_lane!(bit_and: Integer, bit_xor: Integer, shift: Integer);
}

/// Applies a function to the lanes of a batch. A vectorised loop goes first, and gives NaN where it has no answer.
/// Those lanes are then computed one by one.
fn apply_function<T: Real + FloatFunctions + Pod>(cpu: Cpu, function: Math, arguments: &[u8], results: &mut [u8]) {
    let arguments = typed::<T>(arguments);
    let results = typed_mut::<T>(results);
    // A loop is vectorised only if its function is a constant, so each of these has a loop of its own.
    macro_rules! vectorised_for {
        ($($name:ident)*) => {
            match function {
                $(Math::$name => apply_vectorised(Math::$name, arguments, results),)*
                _ => {
                    results.fill(f64::NAN.cast());
                    true
                }
            }
        };
    }
    let has_nan = cpu.vectorised(
        #[inline(always)]
        || {
            vectorised_for!(Exp Exp2 Expm1 Log Log2 Log10 Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh
                Atanh Sqrt Ceil Floor Round Trunc)
        },
    );
    if has_nan {
        for (result, argument) in results.iter_mut().zip(arguments) {
            if is_nan(*result) {
                *result = argument.unary(function);
            }
        }
    }
}

/// Returns true if any result is NaN. A function with no series is one that the processor has instructions for.
#[inline(always)]
fn apply_vectorised<T: Real + FloatFunctions>(function: Math, arguments: &[T], results: &mut [T]) -> bool {
    let mut has_nan = false;
    for (result, &x) in results.iter_mut().zip(arguments) {
        *result = match Series::<T>::evaluate(function, x.cast()) {
            Some(value) => value.cast(),
            None => x.unary(function),
        };
        has_nan |= is_nan(*result);
    }
    has_nan
}

#[inline(always)]
fn is_nan<T: Numeric>(x: T) -> bool {
    !x.equals(x).cast::<bool>()
}
