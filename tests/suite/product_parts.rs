//! Products of which only a part is computed: a submatrix, a diagonal or an intersection, or the few rows that have terms.

use std::collections::BTreeMap;

use maskmul::algebra::{Div, Gt, IntoOperator, Minus, Plus, RowIndex, Times, Tril};
use maskmul::{Layout, Matrix, Method, Result};

use crate::oracle::{self, Dense, Triples};
use crate::support::{Random, cpus, direct};

const LAYOUTS: [Layout; 2] = [Layout::ByRow, Layout::ByColumn];

fn random(rows: usize, cols: usize) -> Dense<f64> {
    let mut random = Random((rows + 100 * cols) as u64);
    Dense::from_fn(rows, cols, |_, _| (random.below(6) == 0).then(|| random.below(1000) as f64))
}

fn stored(dense: &Dense<f64>, layout: Layout) -> Result<Matrix<f64>> {
    Matrix::from_triples((dense.rows as u64, dense.cols as u64), dense.triples())?.to_layout(layout)
}

fn sorted(matrix: &Matrix<f64>) -> Result<Triples<f64>> {
    matrix.to_layout(Layout::ByRow)?.to_triples()
}

/// The three largest of each row. Of equals, the first wins.
fn best_three(dense: &Dense<f64>) -> Dense<f64> {
    Dense::from_fn(dense.rows, dense.cols, |row, col| {
        let own = dense.at(row, col)?;
        let beats =
            |&other: &usize| dense.at(row, other).is_some_and(|value| value > own || (value == own && other < col));
        ((0..dense.cols).filter(beats).count() < 3).then_some(own)
    })
}

#[test]
fn a_submatrix_or_a_diagonal_of_a_product_is_that_of_the_whole() -> Result<()> {
    let (a, b, other) = (random(40, 30), random(30, 50), random(40, 50));
    let whole = a.times(&b, oracle::PLUS_TIMES, |_, _| true);
    let each = |cell: &dyn Fn(usize, usize, f64) -> Option<f64>| {
        Dense::from_fn(40, 50, |row, col| cell(row, col, whole.at(row, col)?))
    };
    let unlinked = each(&|row, col, value| other.at(row, col).is_none().then_some(value));
    for layout in LAYOUTS {
        let product = stored(&a, layout)?.mxm(&stored(&b, Layout::ByRow)?, (Plus, Times));
        let mask = stored(&other, layout)?;
        let cases = [
            (product.clone(), whole.clone()),
            (product.t().t().select(Gt.right(2e5)), each(&|_, _, value| (value > 2e5).then_some(value))),
            (product.select(Tril(0)), each(&|row, col, value| (col <= row).then_some(value))),
            (product.apply(RowIndex(0)).cast::<f64>(), each(&|row, _, _| Some(row as f64))),
            (product.mask(!mask.structure()).largest(3), best_three(&unlinked)),
            (product.intersection(&mask, Minus), each(&|row, col, value| Some(value - other.at(row, col)?))),
            (product.largest(3).intersection(&mask, Minus), {
                let best = best_three(&whole);
                Dense::from_fn(40, 50, |row, col| Some(best.at(row, col)? - other.at(row, col)?))
            }),
        ];
        for (case, (expression, want)) in cases.iter().enumerate() {
            for engine in [&cpus()[0], direct()] {
                println!("case {case} {layout} {engine:?}");
                assert_eq!(sorted(&expression.eval(engine)?)?, want.triples());
                let (rows, cols) = ([31_usize, 2, 31, 7], [49_usize, 0, 8]);
                let part = Dense::from_fn(4, 50, |i, j| want.at(rows[i], j));
                assert_eq!(sorted(&expression.extract(&rows, ..).eval(engine)?)?, part.triples());
                let part = Dense::from_fn(3, 25, |i, j| want.at(5 + j, cols[i]));
                assert_eq!(sorted(&expression.t().extract(&cols, 5..30).eval(engine)?)?, part.triples());
                assert_eq!(expression.extract(3..3, ..).eval(engine)?.shape(), (0, 50));

                let column: Vec<_> = (0..40).filter_map(|row| Some((row as u64, want.at(row, 8)?))).collect();
                assert_eq!(expression.column(8).eval(engine)?.iter()?.collect::<Vec<_>>(), column);
                for k in [-45, -3, 0, 14] {
                    let on_diagonal = want.triples().into_iter().filter(|&(row, col, _)| col as i64 - row as i64 == k);
                    let diagonal: Vec<_> = on_diagonal.map(|(row, col, value)| (row.min(col), value)).collect();
                    assert_eq!(expression.diagonal(k).eval(engine)?.iter()?.collect::<Vec<_>>(), diagonal);
                }
            }
        }
    }
    Ok(())
}

/// A matrix with three entries in each `gap`-th row, and none in the others.
fn banded(size: u64, gap: usize) -> Triples<f64> {
    let row = |row: u64| [0, 1, 10].map(|step| (row, (row + step) % size, (1 + (row + step) % 5) as f64));
    (1..size).step_by(gap).flat_map(row).collect()
}

#[test]
fn operands_whose_rows_are_mostly_empty_are_multiplied_and_reduced() -> Result<()> {
    const SIZE: u64 = 70_000;
    for (a_gap, b_gap) in [(1, 10), (10, 1), (10, 10), (20, 69_999)] {
        let (a, b) = (banded(SIZE, a_gap), banded(SIZE, b_gap));
        let b_transposed = b.iter().map(|&(row, col, value)| (col, row, value)).collect();
        let steps = [0, 1, 2, 10, 11, 20];
        let mut reached: Vec<_> = (0..SIZE).flat_map(|row| steps.map(|step| (row, (row + step) % SIZE))).collect();
        reached.sort_unstable();
        let want = oracle::sampled_product(&a, &b_transposed, &reached, oracle::PLUS_TIMES);
        let sums = oracle::fold_by(&a, |entry| entry.1, |x, y| x + y);
        let (a, b) = (Matrix::from_triples((SIZE, SIZE), a)?, Matrix::from_triples((SIZE, SIZE), b)?);

        let product = a.mxm(&b, (Plus, Times));
        assert!(sorted(&product.eval(direct())?)? == want, "{a_gap} {b_gap}");
        assert!(sorted(&b.t().mxm(a.t(), (Plus, Times)).t().eval(direct())?)? == want, "{a_gap} {b_gap}");
        let upper: Vec<_> = want.iter().copied().filter(|&(row, col, _)| col <= row + 1).collect();
        assert!(sorted(&product.select(Tril(1)).eval(direct())?)? == upper, "{a_gap} {b_gap}");
        let outside = |&(row, col, _): &(u64, u64, f64)| a.get(row, col).unwrap().is_none();
        let (outside, inside): (Triples<f64>, Triples<f64>) = want.iter().copied().partition(outside);
        let row_wise = product.clone().method(Method::RowWise);
        assert!(sorted(&row_wise.mask(a.structure()).eval(direct())?)? == inside, "{a_gap} {b_gap}");
        assert!(sorted(&row_wise.mask(!a.structure()).eval(direct())?)? == outside, "{a_gap} {b_gap}");
        let diagonal = want.iter().filter(|entry| entry.0 == entry.1).map(|entry| (entry.0, entry.2));
        assert!(product.diagonal(0).eval(direct())?.iter()?.eq(diagonal), "{a_gap} {b_gap}");
        let stored_whole = product.eval(direct())?;
        assert!(sorted(&stored_whole.mask(a.structure()).eval(direct())?)? == inside, "{a_gap} {b_gap}");
        assert!(sorted(&stored_whole.mask(!a.structure()).eval(direct())?)? == outside, "{a_gap} {b_gap}");
        assert!(a.reduce_columns(Plus).eval(direct())?.iter()?.eq(sums), "{a_gap}");
    }
    Ok(())
}

#[test]
fn rows_and_columns_are_normalised_although_some_have_no_sum() -> Result<()> {
    const SIZE: u64 = 500;
    let triples = banded(SIZE, 4);
    let matrix = Matrix::from_triples((SIZE, SIZE), triples.clone())?;
    let of_rows = BTreeMap::from_iter(oracle::fold_by(&triples, |entry| entry.0, |x, y| x + y));
    let of_cols = BTreeMap::from_iter(oracle::fold_by(&triples, |entry| entry.1, |x, y| x + y));
    let divided = |sum_at: &dyn Fn(u64, u64) -> f64| {
        Matrix::from_triples(
            (SIZE, SIZE),
            triples.iter().map(|&(row, col, value)| (row, col, value / sum_at(row, col))),
        )
    };
    assert!(matrix.combine_rows(matrix.reduce_rows(Plus), Div).eval(direct())? == divided(&|row, _| of_rows[&row])?);
    assert!(
        matrix.combine_columns(matrix.reduce_columns(Plus), Div).eval(direct())? == divided(&|_, col| of_cols[&col])?
    );
    Ok(())
}
