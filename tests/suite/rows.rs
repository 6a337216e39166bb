//! Rows and columns combined with a vector, softmax, argmax, simple powers and closures, against loops over triples.

use maskmul::algebra::{Abs, Div, Gt, IntoOperator, Minus, Plus, Pow, Times};
use maskmul::{Backend, Engine, Error, Format, Layout, Matrix, Result, Vector};

use crate::support::{Random, cpus, direct, engines, gpu, with_burble};

type Triples = Vec<(u64, u64, f64)>;

const SHAPE: (u64, u64) = (9, 100);

/// Small integers, so that sums are exact and ties are common. With `holes`, row 4 is empty.
fn triples(holes: bool) -> Triples {
    let mut random = Random(5);
    let all = (0..SHAPE.0 * SHAPE.1).map(|place| (place / SHAPE.1, place % SHAPE.1, 1.0 + random.below(9) as f64));
    all.filter(|&(row, col, _)| !holes || (row != 4 && (row * 7 + col * col) % 3 == 0)).collect()
}

/// Matrices in every format and layout, with their entries.
fn cases() -> Result<Vec<(Matrix<f64>, Triples)>> {
    let mut cases = Vec::new();
    for format in [Format::Hypersparse, Format::Sparse, Format::Bitmap, Format::Full] {
        let triples = triples(format != Format::Full);
        for layout in [Layout::ByRow, Layout::ByColumn] {
            let matrix = Matrix::from_triples(SHAPE, triples.clone())?.to_layout(layout)?.to_format(format)?;
            cases.push((matrix, triples.clone()));
        }
    }
    Ok(cases)
}

fn changed(triples: &Triples, change: impl Fn(u64, u64, f64) -> Option<f64>) -> Triples {
    triples.iter().filter_map(|&(row, col, value)| Some((row, col, change(row, col, value)?))).collect()
}

fn in_row(triples: &Triples, row: u64) -> impl Iterator<Item = (u64, f64)> {
    triples.iter().filter(move |entry| entry.0 == row).map(|&(_, col, value)| (col, value))
}

#[test]
fn rows_and_columns_are_normalised_and_combined_with_any_vector() -> Result<()> {
    let some_rows = Vector::from_pairs(SHAPE.0, [(1, 3.0), (4, 1.0), (8, 20.0)])?;
    for (a, triples) in cases()? {
        let row_sum = |row| in_row(&triples, row).map(|(_, value)| value).sum::<f64>();
        let col_sum = |col| triples.iter().filter(|entry| entry.1 == col).map(|entry| entry.2).sum::<f64>();
        let distances = changed(&triples, |row, _, x| Some((x - some_rows.get(row).unwrap()?).abs()));
        for engine in engines() {
            let by_row = a.combine_rows(a.reduce_rows(Plus), Div).eval(engine)?;
            assert_eq!(by_row.to_triples()?, changed(&triples, |row, _, x| Some(x / row_sum(row))), "{a:?}");
            let by_column = a.combine_columns(a.reduce_columns(Plus), Div).eval(engine)?;
            assert_eq!(by_column.to_triples()?, changed(&triples, |_, col, x| Some(x / col_sum(col))), "{a:?}");
            assert_eq!(a.combine_rows(&some_rows, Minus).apply(Abs).eval(engine)?.to_triples()?, distances, "{a:?}");
            assert_eq!(a.combine_rows(Vector::<f64>::new(SHAPE.0)?, Div).apply(Abs).eval(engine)?.entries(), 0);
        }
        let iso = a.filled(6.0).combine_rows(Vector::full(SHAPE.0, 2.0)?, Div).apply(Abs).eval(&cpus()[0])?;
        assert_eq!(iso, a.filled(3.0));
        let masked = a.combine_rows(&some_rows, Minus).mask(a.select(Gt.right(5.0)).eval(direct())?.structure());
        let wanted = changed(&triples, |row, _, x| Some(x - some_rows.get(row).unwrap()?).filter(|_| x > 5.0));
        assert_eq!(masked.eval(&cpus()[0])?.to_triples()?, wanted);
        let error = a.combine_columns(&some_rows, Div).eval(direct()).unwrap_err();
        assert!(error.to_string().contains("for each column"), "{error}");
    }
    Ok(())
}

#[test]
fn softmax_does_not_overflow_and_argmax_takes_the_first_of_equals() -> Result<()> {
    for (a, triples) in cases()? {
        let total = |row| in_row(&triples, row).map(|(_, value)| value.exp()).sum::<f64>();
        let wanted = changed(&triples, |row, _, x| Some(x.exp() / total(row)));
        let first_best = |sign: f64| {
            let best = |row| in_row(&triples, row).min_by(|x, y| (sign * x.1).total_cmp(&(sign * y.1)));
            Vec::from_iter((0..SHAPE.0).filter_map(|row| Some((row, best(row)?.0))))
        };
        let large = a.map(|x| x + 5000.0)?;
        for engine in engines() {
            let got = large.softmax_rows().eval(engine)?.to_triples()?;
            let is_close = |(got, wanted): (&(u64, u64, f64), &(u64, u64, f64))| {
                (got.0, got.1) == (wanted.0, wanted.1) && (got.2 - wanted.2).abs() < 1e-14
            };
            assert!(got.len() == wanted.len() && got.iter().zip(&wanted).all(is_close), "{a:?}");
            assert_eq!(Vec::from_iter(a.argmax_rows().eval(engine)?.iter()?), first_best(-1.0), "{a:?}");
            assert_eq!(Vec::from_iter(a.argmin_rows().eval(engine)?.iter()?), first_best(1.0), "{a:?}");
        }
    }
    let odd = [f64::NAN, -0.0, 0.0, f64::NAN, f64::NAN, f64::NAN, f64::NAN, f64::NEG_INFINITY, f64::NAN];
    let odd = Matrix::from_dense((3, 3), Layout::ByRow, odd.into())?;
    // A long row is read in blocks. Its best is in one of them, or in what is left over.
    let value =
        |row: u64, col: u64| if col == 20 * row + 5 || col == 99 { 7.0 } else { [f32::NAN, 1.0][col as usize % 2] };
    let long = Matrix::from_triples((6, 100), (0..600).map(|k| (k / 100, k % 100, value(k / 100, k % 100))))?;
    for engine in engines() {
        assert_eq!(odd.argmax_rows().eval(engine)?.to_dense(9)?, [1, 0, 1]);
        assert_eq!(long.argmax_rows().eval(engine)?.to_dense(0)?, [5, 25, 45, 65, 85, 99]);
    }
    Ok(())
}

#[test]
fn a_vast_matrix_is_normalised_at_the_cost_of_its_entries() -> Result<()> {
    let far = 1 << 59;
    let a = Matrix::from_triples((1 << 60, 1 << 60), [(far, 3, 1.0), (far, far + 1, 3.0), (7, 3, 1.0)])?;
    for engine in engines() {
        let shares = a.combine_columns(a.reduce_columns(Plus), Div).eval(engine)?;
        assert_eq!(shares.to_triples()?, [(7, 3, 0.5), (far, 3, 0.5), (far, far + 1, 1.0)]);
        assert_eq!(a.softmax_rows().eval(engine)?.get(7, 3)?, Some(1.0));
        assert_eq!(Vec::from_iter(a.argmax_rows().eval(engine)?.iter()?), [(7, 3), (far, far + 1)]);
    }
    Ok(())
}

#[test]
fn simple_powers_call_no_pow_and_agree_with_it() -> Result<()> {
    let bases = [0.0, -0.0, 0.25, -4.0, 16.0, 1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let v = Vector::from_dense(bases.into())?;
    for exponent in [2.0, 0.5, -1.0] {
        let wanted = bases.map(|base| base.powf(std::hint::black_box(exponent)));
        for engine in engines() {
            let (got, said) = with_burble(|| v.apply(Pow.right(exponent)).eval(engine));
            assert_eq!(format!("{:?}", got?.to_dense(1.0)?), format!("{wanted:?}"));
            assert!(!said.chose("apply", "pow"), "{said}");
        }
    }
    assert_eq!(v.apply(Pow.left(2.0)).eval(direct())?.get(4)?, Some(65536.0));
    Ok(())
}

#[test]
fn closures_see_each_entry_with_its_position() -> Result<()> {
    let limit = 4.0;
    for (a, triples) in cases()? {
        for engine in [&cpus()[0], direct()] {
            let halves = a.select_with(move |x| x > limit).apply_with(|x| 36 / x as i32).cast::<f64>().eval(engine)?;
            assert_eq!(halves.to_triples()?, changed(&triples, |_, _, x| (x > limit).then(|| (36.0 / x).floor())));
            let coded = a.select_indexed(|row, col, x| (row + col + x as u64).is_multiple_of(2));
            let coded = coded.apply_indexed(|row, col, x| (row * 1000 + col * 10) as f64 + x).eval(engine)?;
            let code = |row: u64, col: u64, x: f64| {
                (row + col + x as u64).is_multiple_of(2).then(|| (row * 1000 + col * 10) as f64 + x)
            };
            assert_eq!(coded.to_triples()?, changed(&triples, code), "{a:?}");
            assert_eq!(a.filled(1).select_with(|one| one == 2).apply_indexed(|_, _, x| x).eval(engine)?.entries(), 0);
        }
    }

    // Under this limit the product is made in bands, whose rows are numbered from their first.
    let in_bands = Engine::builder().backend(Backend::Cpu).memory_limit(4096).build()?;
    let a = Matrix::from_triples(SHAPE, triples(true))?;
    let product = a.t().mxm(&a, (Plus, Times));
    let wanted = changed(&product.eval(direct())?.to_triples()?, |row, col, x| (row > 2 * col).then_some(x));
    assert_eq!(product.select_indexed(|row, col, _| row > 2 * col).eval(&in_bands)?.to_triples()?, wanted);
    let sums = Vector::full(SHAPE.0, 1.0)?.vxm(&a, (Plus, Times)).apply_indexed(|index, col, _| index + 100 * col);
    assert!(sums.eval(direct())?.iter()?.all(|(index, value)| index == value));
    Ok(())
}

#[test]
fn a_closure_is_refused_by_a_forced_gpu_and_goes_to_the_cpu_under_auto() -> Result<()> {
    let Some(forced) = gpu() else { return Ok(()) };
    let mut v = Vector::from_dense(Vec::from_iter(0..9000_i64))?;
    let doubled = v.apply_with(|x| 2 * x);
    assert!(matches!(doubled.reduce(Plus, forced), Err(Error::NeedsCpu)));
    assert!(matches!(v.update(&doubled).run(forced), Err(Error::NeedsCpu)));

    let auto = Engine::new()?;
    auto.gpu()?;
    let only_on_gpu = v.apply(Times.right(3)).eval(forced)?;
    assert_eq!(only_on_gpu.apply_with(|x| x + 1).eval(&auto)?.get(10)?, Some(31));
    assert_eq!(auto.last_backend(), Backend::Cpu);
    Ok(())
}

#[test]
fn a_mask_after_a_combination_reaches_the_product_before_it() -> Result<()> {
    let a = Matrix::from_triples(SHAPE, triples(true))?;
    let mask = Matrix::from_triples((SHAPE.1, SHAPE.1), [(1, 2, true), (3, 3, true)])?.structure();
    let product = a.t().mxm(&a, (Plus, Times));
    let wanted = product.mask(mask.clone()).eval(direct())?.map(|x| x / 2.0)?;
    let halves = product.combine_rows(Vector::full(SHAPE.1, 2.0)?, Div).apply(Abs).mask(mask);
    let (got, said) = with_burble(|| halves.eval(&cpus()[0]));
    assert!(got? == wanted && wanted.entries() == 2 && said.decided("mask"), "{said}");
    Ok(())
}
