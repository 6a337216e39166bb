//! Operators, casts and monoids mean the same on both back ends, and what the semantics say.

use maskmul::algebra::*;
use maskmul::{Engine, Layout, Matrix, with_type};

use crate::support::{engines, gpu};

/// The product of a column and a row has `multiply(x, y)` for every pair.
fn table<T: Real>(engine: &Engine, values: &Matrix<T>, ring: Semiring<T>) -> String {
    format!("{:?}", values.mxm(values.t(), ring).eval(engine).unwrap().to_triples().unwrap())
}

fn awkward<T: Real>() -> Matrix<T> {
    let mut values: Vec<T> = [0.0, 1.0, -1.0, 2.0, 7.5, f64::NAN].map(Numeric::cast).to_vec();
    values.extend([T::LOWEST, T::HIGHEST]);
    Matrix::from_dense((8, 1), Layout::ByRow, values).unwrap()
}

fn operators_agree<T: Real>(names: &str) {
    let values = awkward::<T>();
    for operator in names.split(' ').map(|name| name.parse::<Operator<T>>().unwrap()) {
        let pairs = values
            .iter()
            .unwrap()
            .flat_map(|x| values.iter().unwrap().map(move |y| (x.0, y.0, operator.apply(x.2, y.2))));
        let want = format!("{:?}", pairs.collect::<Vec<_>>());
        for engine in engines() {
            assert_eq!(
                table(engine, &values, Semiring::<T>::new(Min, operator)),
                want,
                "{operator} in {} on {engine:?}",
                T::TYPE
            );
        }
    }
}

#[test]
fn every_operator_gives_on_each_back_end_what_its_body_gives() {
    let shared = "times plus pair first second minus rminus div rdiv pow min max iseq isne isgt islt isge isle lor land lxor lxnor";
    operators_agree::<i8>(&format!("{shared} bor band bxor bxnor bget bset bclr bshift"));
    operators_agree::<f32>(&format!("{} ldexp copysign fmod", shared.replace(" pow", "")));
    for ty in [Type::Bool, Type::I32, Type::I64, Type::U16, Type::U64] {
        with_type!(ty, T in [Bool I32 I64 U16 U64] => operators_agree::<T>("div minus times pow"), else unreachable!());
    }
}

#[test]
fn arithmetic_at_the_edges_follows_graphblas() {
    let div = IntoOperator::<i32>::into_operator(Div);
    assert_eq!(
        [(5, 0), (-5, 0), (0, 0), (i32::MIN, -1), (-7, 2)].map(|(x, y)| div.apply(x, y)),
        [i32::MAX, i32::MIN, 0, i32::MIN, -3]
    );
    assert_eq!(IntoOperator::<i32>::into_operator(Plus).apply(i32::MAX, 1), i32::MIN);
    assert_eq!(IntoOperator::<u8>::into_operator(Lor).apply(0, 7), 1);
    assert_eq!(
        ["minus", "div", "rdiv"].map(|name| name.parse::<Operator<bool>>().unwrap().apply(true, false)),
        [true, true, false]
    );
    let power = |name: &str| name.parse::<Operator<i64>>().unwrap();
    assert_eq!(
        [(3, 39), (2, 70), (-2, 71), (0, -1), (0, 0), (-1, -3)].map(|(x, y)| power("pow").apply(x, y)),
        [4_052_555_153_018_976_267, i64::MAX, i64::MIN, i64::MAX, 1, -1]
    );
    assert_eq!([(-8, -1), (-8, -99), (1, 64)].map(|(x, y)| power("bshift").apply(x, y)), [-4, -1, 0]);
    assert!(IntoOperator::<f64>::into_operator(Pow).apply(1.0, f64::NAN).is_nan());
    let min = IntoOperator::<f64>::into_operator(Min);
    assert!(
        min.apply(f64::NAN, 1.0) == 1.0 && min.apply(1.0, f64::NAN) == 1.0 && min.apply(f64::NAN, f64::NAN).is_nan()
    );
}

#[test]
fn operands_are_cast_to_the_semirings_type_first() {
    let a = Matrix::from_dense((5, 1), Layout::ByRow, vec![2.9, -300.0, 300.0, f64::NAN, -2.9]).unwrap();
    let one = Matrix::from_dense((1, 1), Layout::ByRow, vec![true]).unwrap();
    for engine in engines() {
        let product = a.mxm(&one, Semiring::<i8>::new(Plus, Times)).eval(engine).unwrap();
        assert_eq!(product.iter().unwrap().map(|entry| entry.2).collect::<Vec<_>>(), [2, -128, 127, 0, -2]);
    }
}

#[test]
fn iso_values_of_different_types_are_not_mistaken_for_each_other() {
    let a = Matrix::from_dense((1, 1), Layout::ByRow, vec![-1_i64]).unwrap();
    for engine in engines() {
        assert_eq!(
            a.mxm(a.filled(u64::MAX), Semiring::<f64>::new(Plus, Times)).reduce(Plus, engine).unwrap(),
            -(u64::MAX as f64)
        );
    }
}

#[test]
fn equal_terms_add_up_as_if_one_by_one() {
    let ones = |len: u64| Matrix::from_dense((1, len), Layout::ByRow, vec![3_u8; len as usize]).unwrap();
    for engine in engines() {
        let dot = |len, ring: &str| {
            ones(len).mxm(ones(len).t(), ring.parse::<Semiring<u8>>().unwrap()).eval(engine).unwrap().get(0, 0).unwrap()
        };
        assert_eq!(
            [dot(256, "plus_pair"), dot(5, "times_first"), dot(6, "bxor_plus"), dot(7, "bxor_plus")],
            [0, 243, 0, 6].map(Some)
        );
    }
}

#[test]
fn every_monoid_reduces_a_matrix() {
    let values: Vec<u32> = (0..70_000).map(|k| ((k * 2_654_435_761_u64) >> 9) as u32 | 0x101).collect();
    let matrix = Matrix::from_dense((700, 100), Layout::ByRow, values.clone()).unwrap();
    type Add = fn(u32, u32) -> u32;
    let monoids: [(&str, Add); 8] = [
        ("plus", u32::wrapping_add),
        ("times", u32::wrapping_mul),
        ("min", u32::min),
        ("max", u32::max),
        ("bor", |x, y| x | y),
        ("band", |x, y| x & y),
        ("bxor", |x, y| x ^ y),
        ("bxnor", |x, y| !(x ^ y)),
    ];
    for engine in engines() {
        for (name, add) in monoids {
            assert_eq!(
                matrix.reduce(name.parse::<Reducer<u32>>().unwrap(), engine).ok(),
                values.iter().copied().reduce(add),
                "{name}"
            );
        }
        assert!(values.contains(&matrix.reduce(Any, engine).unwrap()));
        assert_eq!(Matrix::<u32>::from_triples((3, 3), []).unwrap().reduce(Band, engine).unwrap(), u32::MAX);
    }
}

#[test]
fn a_minimum_of_only_nan_is_nan() {
    let nans = Matrix::from_dense((1, 3), Layout::ByRow, vec![f32::NAN, -f32::NAN, f32::NAN]).unwrap();
    for engine in engines() {
        assert!(nans.reduce(Min, engine).unwrap().is_nan());
        assert!(nans.mxm(nans.t(), (Min, Plus)).reduce(Max, engine).unwrap().is_nan());
    }
}

#[test]
fn any_returns_one_of_the_terms() {
    let a = Matrix::from_triples((2, 900), (0..600).map(|k| (k % 2, k / 2 * 3, 1000 + k as i32))).unwrap();
    for engine in engines() {
        for (i, _, value) in a.mxm(a.t(), (Any, First)).eval(engine).unwrap().to_triples().unwrap() {
            assert!((1000..1600).contains(&value) && value as u64 % 2 == i);
        }
    }
}

#[derive(Default)]
struct CappedSum;

impl BinaryOp<f32> for CappedSum {
    fn apply<V: Value<Elem = f32>>(x: V, y: V) -> V {
        x.plus(y).smaller(V::lit(100.0))
    }
}

impl Monoid<f32> for CappedSum {
    const IDENTITY: f32 = 0.0;
    const TERMINAL: Terminal<f32> = Terminal::At(100.0);
}

#[test]
fn a_users_operator_is_written_once_for_both_back_ends() {
    let a = Matrix::from_triples((2, 9), [(0, 0, 1.0), (0, 5, 2.0), (1, 0, 30.0), (1, 5, 70.0)]).unwrap();
    for engine in engines() {
        let values = |ring: Semiring<f32>| {
            a.mxm(a.t(), ring).eval(engine).unwrap().iter().unwrap().map(|entry| entry.2).collect::<Vec<_>>()
        };
        assert_eq!(values(Semiring::new(Max, CappedSum)), [4.0, 72.0, 72.0, 100.0]);
        assert_eq!(values(Semiring::new(CappedSum, Times)), [5.0, 100.0, 100.0, 100.0]);
    }
    assert!(gpu().is_none_or(|engine| engine.peak_gpu_memory() > 0));
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    let error = "plus_tims".parse::<Semiring<f64>>().unwrap_err().to_string();
    assert!(error.contains("\"tims\"") && error.contains("times, plus, pair"), "{error}");
    assert!(
        "lor_land"
            .parse::<Semiring<f64>>()
            .unwrap_err()
            .to_string()
            .contains("for f64 use one of plus, times, min, max, any")
    );
    assert!("plus".parse::<Semiring<f64>>().unwrap_err().to_string().contains("monoid_multiplier"));
}
