//! Counts do not wrap, and no operand is narrowed unless the user names the type. The operands that are refused at
//! compile time are in the documentation of `ElementOrDynamic`.

use maskmul::algebra::*;
use maskmul::{AnyMatrix, Error, Format, Matrix, Vector};

use crate::support::{cpus, engines};

fn one_entry<T: Element>(value: T) -> Matrix<T> {
    Matrix::from_triples((1, 1), [(0, 0, value)]).unwrap()
}

#[test]
fn plus_pair_counts_in_i64_whatever_the_operands_hold() {
    let truths = Matrix::full((2, 300), true).unwrap().to_format(Format::Sparse).unwrap();
    let bytes = truths.filled(1_i8);
    for engine in engines() {
        assert_eq!(truths.mxm(truths.t(), (Plus, Pair)).reduce(Plus, engine).unwrap(), 1200_i64);
        assert_eq!(bytes.mxm(truths.t(), (Plus, Pair)).eval(engine).unwrap().get(0, 1).unwrap(), Some(300_i64));
        let named = bytes.mxm(bytes.t(), Semiring::<u8>::new(Plus, Pair));
        assert_eq!(named.eval(engine).unwrap().get(0, 1).unwrap(), Some(44));
        assert_eq!(truths.mxm(bytes.t(), (Any, Pair)).eval(engine).unwrap().get(0, 1).unwrap(), Some(true));
    }
}

#[test]
fn a_right_operand_is_widened_or_ignored() {
    let (three, half, engine) = (one_entry(3_i32), one_entry(0.5), &cpus()[0]);
    assert_eq!(half.mxm(&three, (Plus, Times)).reduce(Plus, engine).unwrap(), 1.5);
    assert_eq!(half.union(&three, Plus).reduce(Plus, engine).unwrap(), 3.5);
    assert_eq!(three.mxm(&half, Semiring::<f64>::new(Plus, Times)).reduce(Plus, engine).unwrap(), 1.5);
    assert_eq!(three.mxm(&half, (Plus, First)).reduce(Plus, engine).unwrap(), 3);
    assert_eq!(three.intersection(&half, First).reduce(Plus, engine).unwrap(), 3);
}

#[test]
fn an_operand_whose_type_is_known_only_at_run_time_is_refused_then() {
    let (mut three, engine) = (one_entry(3_i32), &cpus()[0]);
    let (half, two) = (AnyMatrix::from(one_entry(0.5)), AnyMatrix::from(one_entry(2_u8)));
    let says_to_cast = |error| matches!(error, Error::Domain(cause) if cause.contains("`cast`"));
    assert_eq!(three.mxm(&two, (Plus, Times)).reduce(Plus, engine).unwrap(), 6);
    assert!(says_to_cast(three.mxm(&half, (Plus, Times)).eval(engine).unwrap_err()));
    assert!(says_to_cast(three.union(&half, Plus).eval(engine).unwrap_err()));
    assert!(says_to_cast(three.intersection(&half, Times).eval(engine).unwrap_err()));
    assert!(says_to_cast(three.kronecker(&half, Times).eval(engine).unwrap_err()));
    assert!(says_to_cast(three.update(&half).accum(Times).run(engine).unwrap_err()));

    let prepared = three.mxm(&three, (Plus, Times)).mask(three.structure()).prepare(engine).unwrap();
    assert!(says_to_cast(prepared.run(&three, &three.filled(0.5), engine).unwrap_err()));
}

#[test]
fn a_scalar_that_is_accumulated_is_judged_by_its_value() {
    let engine = &cpus()[0];
    let mut bytes = Vector::full(1, 3_u8).unwrap();
    bytes.fill(2).accum(Times).run(engine).unwrap();
    assert!(bytes.fill(0.5).accum(Times).run(engine).is_err());
    assert!(bytes.fill(300).accum(Min).run(engine).is_err());
    assert!(bytes.fill(-1).accum(Max).run(engine).is_err());
    assert_eq!(bytes.get(0).unwrap(), Some(6));

    let mut floats = Vector::full(1, 1.0_f32).unwrap();
    floats.fill(0.1).accum(Plus).run(engine).unwrap();
    assert_eq!(floats.get(0).unwrap(), Some(1.1));
}
