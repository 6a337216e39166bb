//! An operator rounds after each of its steps on every back end, so one that commutes does so to the last bit.

use std::fmt::Debug;

use maskmul::algebra::{BinaryOp, Complex64, Element, IntoOperator, Operator, Record, RecordOp, Times, Value};
use maskmul::{Error, Vector};

use crate::support::{Random, engines, gpu};

/// `x x + y y`, which would not commute if one square were rounded and the other not.
#[derive(Clone, Copy, Default)]
struct SumOfSquares;

impl BinaryOp<f64> for SumOfSquares {
    const COMMUTES: bool = true;

    fn apply<V: Value<Elem = f64>>(x: V, y: V) -> V {
        x.times(x).plus(y.times(y))
    }
}

/// A dual number: a value and its derivative.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Dual {
    value: f64,
    slope: f64,
}

impl Record for Dual {
    const NAME: &str = "dual";
    const CUDA_FIELDS: &str = "double value, slope;";
}

struct DualTimes<const HAS_NUL: bool>;

// SAFETY: the CUDA text reads only its two arguments.
#[allow(unsafe_code)]
unsafe impl<const HAS_NUL: bool> RecordOp<Dual> for DualTimes<HAS_NUL> {
    const COMMUTES: bool = true;
    const CUDA: &str = match HAS_NUL {
        true => "return x;\0",
        false => "return {x.value * y.value, x.value * y.slope + x.slope * y.value};",
    };

    fn apply(x: Dual, y: Dual) -> Dual {
        Dual { value: x.value * y.value, slope: x.value * y.slope + x.slope * y.value }
    }
}

/// Checks `operator` against `oracle` in both orders, on values that `make` builds from two inexact numbers.
fn assert_exact<T: Element + PartialEq + Debug>(
    operator: impl IntoOperator<T, Output = T> + Copy,
    make: fn(f64, f64) -> T,
    oracle: fn(T, T) -> T,
) {
    let mut random = Random(5);
    let mut number = || random.below(1 << 40) as f64 / 7.0;
    let xs: Vec<T> = (0..64).map(|_| make(number(), number())).collect();
    let ys: Vec<T> = (0..64).map(|_| make(number(), number())).collect();
    let x = Vector::from_dense(xs.clone()).unwrap();
    let y = Vector::from_dense(ys.clone()).unwrap();
    for engine in engines() {
        for (left, right) in [(&x, &y), (&y, &x)] {
            let result = left.intersection(right, operator).eval(engine).unwrap();
            for k in 0..xs.len() {
                assert_eq!(result.get(k as u64).unwrap(), Some(oracle(xs[k], ys[k])), "{engine:?}");
            }
        }
    }
}

#[test]
fn complex_times_commutes_exactly() {
    assert_exact(Times, Complex64::new, |x, y| x * y);
}

#[test]
fn a_users_operator_commutes_exactly() {
    assert_exact(SumOfSquares, |x, _| x, |x, y| x * x + y * y);
}

#[test]
fn a_users_cuda_text_commutes_exactly() {
    let dual = |value, slope| Dual { value, slope };
    assert_exact(Operator::of_record::<DualTimes<false>>(), dual, DualTimes::<false>::apply);
}

#[test]
fn a_nul_in_a_users_cuda_text_is_an_error_of_compilation() {
    let Some(engine) = gpu() else { return };
    let x = Vector::from_dense(vec![Dual { value: 1.0, slope: 2.0 }, Dual { value: 3.0, slope: 4.0 }]).unwrap();
    let error = x.intersection(&x, Operator::of_record::<DualTimes<true>>()).eval(engine).unwrap_err();
    assert!(matches!(&error, Error::Compile { log, .. } if log.contains("NUL")), "{error}");
}
