//! The functions of floats, against the standard library's.

use std::f64::consts::{E, PI};

use maskmul::algebra::{Float, Math, Numeric, Unary, UnaryOp, Value};
use maskmul::{Engine, Vector};

use crate::support::{Random, cpus, engines};

/// A name, the function, and the most units in the last place by which an `f64` may differ from it.
type Case = (&'static str, fn(f64) -> f64, u64);

const CASES: [Case; 26] = [
    ("exp", f64::exp, 1),
    ("exp2", f64::exp2, 1),
    ("expm1", f64::exp_m1, 1),
    ("log", f64::ln, 1),
    ("log2", f64::log2, 2),
    ("log10", f64::log10, 2),
    ("log1p", f64::ln_1p, 2),
    ("sin", f64::sin, 1),
    ("cos", f64::cos, 1),
    ("tan", f64::tan, 2),
    ("asin", f64::asin, 3),
    ("acos", f64::acos, 3),
    ("atan", f64::atan, 2),
    ("sinh", f64::sinh, 3),
    ("cosh", f64::cosh, 2),
    ("tanh", f64::tanh, 3),
    ("asinh", libm::asinh, 2),
    ("acosh", |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, 3),
    ("atanh", libm::atanh, 3),
    ("sqrt", f64::sqrt, 0),
    ("ceil", f64::ceil, 0),
    ("floor", f64::floor, 0),
    ("round", f64::round, 0),
    ("trunc", f64::trunc, 0),
    ("cbrt", f64::cbrt, 1),
    ("signum", |x| if x == 0.0 { 0.0 } else { x.signum() }, 0),
];

/// Special values, the neighbours of right angles and of one, and random ones of every size; each with both signs.
fn arguments() -> Vec<f64> {
    let mut random = Random(21);
    let mut all = vec![0.0, 0.5, 1.0, 2.5, 5e-324, 1e-310, 709.5, 745.0, 1023.5, f64::MAX, f64::INFINITY, f64::NAN];
    all.extend((0..3000).map(|k| f64::from(k * k) * PI / 2.0));
    all.extend((1..60).flat_map(|k| [1.0 - 0.5_f64.powi(k), 1.0 + 0.5_f64.powi(k)]));
    for scale in [1.0, 4.0, 50.0, 800.0, 2e6] {
        all.extend((0..4000).map(|_| random.below(1 << 53) as f64 / (1_u64 << 53) as f64 * scale));
    }
    all.extend((0..4000).map(|_| f64::from_bits(random.below(1 << 63))));
    all.extend((0..4000).map(|_| f64::from(f32::from_bits(random.below(1 << 31) as u32))));
    all.into_iter().flat_map(|x| [x, -x]).collect()
}

fn applied<T: Float>(name: &str, arguments: &[T], engine: &Engine) -> Vec<T> {
    let results = Vector::from_dense(arguments.to_vec()).unwrap().apply(name.parse::<Unary<T>>().unwrap());
    results.eval(engine).unwrap().to_dense(T::ZERO).unwrap()
}

fn check<T: Float>(bits: fn(T) -> u64, allowed: fn(u64) -> u64) {
    let arguments: Vec<T> = arguments().into_iter().map(Numeric::cast).collect();
    let same_nan = |x: T| if x.cast::<f64>().is_nan() { u64::MAX } else { bits(x) };
    for (name, function, units) in CASES {
        let results = Vec::from_iter(cpus().iter().map(|engine| applied(name, &arguments, engine)));
        for (k, &x) in arguments.iter().enumerate() {
            let (found, want) = (same_nan(results[0][k]), same_nan(function(x.cast()).cast()));
            assert!(found.abs_diff(want) <= allowed(units), "{name}({x:?}) is {:?}", results[0][k]);
            assert!(results.iter().all(|other| same_nan(other[k]) == found), "{name}({x:?}) depends on the level");
        }
    }
}

#[test]
fn every_level_gives_the_same_bits_and_they_are_nearly_those_of_the_c_library() {
    check::<f32>(|x| x.to_bits().into(), |units| units.min(1));
    check::<f64>(f64::to_bits, |units| units);
}

#[test]
fn well_known_values_are_exact() {
    for (base, log, most) in [(2.0_f64, "log2", 1000), (10.0, "log10", 23)] {
        let powers = Vec::from_iter((0..most).map(|k| base.powi(k)));
        assert_eq!(applied(log, &powers, &cpus()[0]), Vec::from_iter((0..most).map(f64::from)));
    }
    let known = [("exp", 1.0, E), ("log", E, 1.0), ("atan", 1.0, PI / 4.0), ("acos", -1.0, PI), ("cos", PI, -1.0)];
    for (name, x, want) in known {
        assert_eq!(applied(name, &[x], &cpus()[0]), [want], "{name}");
    }
    assert_eq!(applied("exp2", &[-3.0, 0.0, 62.0], &cpus()[0]), [0.125, 1.0, (1_u64 << 62) as f64]);
    assert_eq!(applied("log10", &[1e-3_f32, 1e3, 1e10], &cpus()[0]), [-3.0, 3.0, 10.0]);
}

/// The logistic function below 2, and the root of the logarithm from there on.
#[derive(Default)]
struct Pieces;

impl UnaryOp<f64> for Pieces {
    fn apply<V: Value<Elem = f64>>(x: V) -> V {
        let logistic = V::lit(1.0).over(V::lit(1.0).plus(x.times(V::lit(-1.0)).math(Math::Exp)));
        x.below(V::lit(2.0)).select(logistic, x.magnitude().math(Math::Log).math(Math::Sqrt))
    }
}

#[test]
fn a_users_operator_gives_what_its_body_gives_for_one_number() {
    let values = Vec::from_iter((-150..153).map(|k| f64::from(k * k * k) / 300.0));
    for engine in engines() {
        let results = Vector::from_dense(values.clone()).unwrap().apply(Pieces).eval(engine).unwrap();
        for (&x, found) in values.iter().zip(results.to_dense(0.0).unwrap()) {
            assert!((found - Pieces::apply(x)).abs() <= 1e-15 * found, "{x} gives {found} on {engine:?}");
        }
    }
}
