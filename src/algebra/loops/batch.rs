//! Runs an operator's body on many floats at once, so that the functions in it are vectorised.

use std::array::from_fn;

use crate::algebra::loops::series::Series;
use crate::algebra::value::Functions;
use crate::algebra::{Floating, IndexOp, Integer, Math, Math2, Numeric, Operands, Real, Type, Value};
use crate::host::simd::Cpu;
use crate::host::{typed, typed_mut};

const LANES: usize = 128;

/// Fills its slice from as many left and right operands.
pub(in crate::algebra) type BatchedLoop = fn(Cpu, &mut [u8], Operands<&[u8]>);

/// Its methods are not inlined, so that each operator adds little to the build.
#[derive(Clone, Copy)]
struct Batch<T> {
    lanes: [T; LANES],
    cpu: Cpu,
}

/// The loop of an operator that reads no position, if it is on floats.
pub(in crate::algebra) fn batched_loop<T: Numeric, Op: IndexOp<T>>() -> Option<BatchedLoop> {
    if const { !T::TYPE.is_float() } {
        return None;
    }
    Some(|cpu, out, operands| {
        let (nowhere, [xs, ys]) =
            (Batch::lit(0), [operands.x, operands.y].map(|operand| T::slice_from_pod(typed(operand)).chunks(LANES)));
        for (places, (xs, ys)) in typed_mut::<T::Pod>(out).chunks_mut(LANES).zip(xs.zip(ys)) {
            let results = Op::apply(Batch::of(cpu, xs), nowhere, nowhere, Batch::of(cpu, ys));
            places.copy_from_slice(bytemuck::cast_slice(&results.lanes[..places.len()]));
        }
    })
}

impl<T: Numeric> Batch<T> {
    /// Lanes past the last of `values` repeat the first.
    #[inline]
    fn of(cpu: Cpu, values: &[T]) -> Self {
        Self { lanes: values.try_into().unwrap_or_else(|_| padded(values)), cpu }
    }

    #[inline(always)]
    fn beside<U>(&self, other: &Self, lane: impl Fn(T, T) -> U) -> Batch<U> {
        Batch { lanes: from_fn(|k| lane(self.lanes[k], other.lanes[k])), cpu: self.cpu.max(other.cpu) }
    }
}

#[inline(never)]
fn padded<T: Copy>(values: &[T]) -> [T; LANES] {
    let mut lanes = [values[0]; LANES];
    lanes[..values.len()].copy_from_slice(values);
    lanes
}

macro_rules! by_lane {
    ($($method:ident $(: $bound:ident)?),*) => {$(
        #[inline(never)]
        fn $method(self, other: Self) -> Self $(where T: $bound)? {
            self.beside(&other, T::$method)
        }
    )*};
}

impl<T: Numeric> Value for Batch<T> {
    type Elem = T;
    type Index = Batch<i64>;

    #[inline]
    fn lit(value: T) -> Self {
        Self { lanes: [value; LANES], cpu: Cpu::PORTABLE }
    }

    fn of_index(index: Self::Index) -> Self {
        index.beside(&index, |index, _| index.cast())
    }

    fn to_index(self) -> Self::Index {
        self.beside(&self, |x, _| x.cast())
    }

    #[inline(never)]
    fn magnitude(self) -> Self {
        self.beside(&self, |x, _| x.magnitude())
    }

    #[inline(never)]
    fn select(self, then: Self, otherwise: Self) -> Self {
        let lanes = from_fn(|k| self.lanes[k].select(then.lanes[k], otherwise.lanes[k]));
        Self { lanes, cpu: self.cpu.max(then.cpu).max(otherwise.cpu) }
    }

    #[inline]
    fn math(self, function: Math) -> Self
    where
        T: Floating,
    {
        let (mut results, arguments) = (self, bytemuck::cast_slice::<T, u8>(&self.lanes));
        let each = if T::TYPE == Type::F32 { each_function::<f32> } else { each_function::<f64> };
        each(self.cpu, function, arguments, bytemuck::cast_slice_mut(&mut results.lanes));
        results
    }

    #[inline(never)]
    fn math2(self, function: Math2, other: Self) -> Self
    where
        T: Floating,
    {
        self.beside(&other, |x, y| x.math2(function, y))
    }

    by_lane!(plus, minus, times, over, power, equals, smaller: Real, larger: Real, below: Real);
    by_lane!(bit_and: Integer, bit_xor: Integer, shift: Integer);
}

fn each_function<T: Real + Functions + bytemuck::Pod>(cpu: Cpu, function: Math, arguments: &[u8], results: &mut [u8]) {
    let (arguments, results) = (typed::<T>(arguments), typed_mut::<T>(results));
    // A loop is vectorised only if it is compiled for one function.
    macro_rules! loops {
        ($($name:ident)*) => {
            match function {
                $(Math::$name => fill(Math::$name, arguments, results),)*
                _ => {
                    results.fill(f64::NAN.cast());
                    true
                }
            }
        };
    }
    let has_gaps = cpu.vectorised(
        #[inline(always)]
        || {
            loops!(Exp Exp2 Expm1 Log Log2 Log10 Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh
                Sqrt Ceil Floor Round Trunc)
        },
    );
    let gaps = results.iter_mut().zip(arguments).take_while(|_| has_gaps).filter(|pair| is_nan(*pair.0));
    gaps.for_each(|(result, x)| *result = x.one(function));
}

#[inline(always)]
fn is_nan<T: Numeric>(x: T) -> bool {
    !x.equals(x).cast::<bool>()
}

/// Says whether any result is NaN.
#[inline(always)]
fn fill<T: Real + Functions>(function: Math, arguments: &[T], results: &mut [T]) -> bool {
    let mut has_gaps = false;
    for (result, &x) in results[..LANES].iter_mut().zip(&arguments[..LANES]) {
        *result = match Series::<T>::of(function, x.cast()) {
            Some(summed) => summed.cast(),
            None => x.one(function),
        };
        has_gaps |= is_nan(*result);
    }
    has_gaps
}
