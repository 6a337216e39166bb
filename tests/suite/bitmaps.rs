//! Bitmaps that are nearly full, which the CPU computes with its kernels for full matrices, against the dense oracle.

use maskmul::algebra::{Div, Min, Minus, Numeric, Plus, Semiring, Times};
use maskmul::{Backend, Engine, Format, Layout, Matrix, Result, Vector};

use crate::oracle::{self, Dense, Ring, Triples};
use crate::support::{Random, cpus, direct};

const LAYOUTS: [Layout; 2] = [Layout::ByRow, Layout::ByColumn];
const MAX_MIN: Ring<u8> = Ring { name: "max_min", add: u8::max, multiply: u8::min };
const WRAPPING_MIN_PLUS: Ring<i32> = Ring { name: "min_plus", add: i32::min, multiply: i32::wrapping_add };

/// Which positions have no entry.
#[derive(Clone, Copy, Debug)]
enum Holes {
    None,
    One,
    RowAndColumn,
    /// A checkerboard, so that a row and a column may both be half full and share no index.
    Alternate,
    Scattered,
}

const HOLES: [Holes; 5] = [Holes::None, Holes::One, Holes::RowAndColumn, Holes::Alternate, Holes::Scattered];

fn with_holes<T: Numeric>(rows: usize, cols: usize, holes: Holes) -> Dense<T> {
    let mut random = Random((rows * 1000 + cols) as u64);
    Dense::from_fn(rows, cols, |row, col| {
        let is_hole = match holes {
            Holes::None => false,
            Holes::One => (row, col) == (rows - 1, cols / 2),
            Holes::RowAndColumn => (rows > 2 && row == 1) || (cols > 2 && col == 2),
            Holes::Alternate => (row + col) % 2 == 1,
            Holes::Scattered => random.below(10) < 3,
        };
        (!is_hole).then(|| random.below(6).cast())
    })
}

/// A bitmap or full matrix with `filler` left in its holes, where it must not be read.
fn stored<T: Numeric>(dense: &Dense<T>, layout: Layout, filler: T) -> Result<Matrix<T>> {
    let shape = (dense.rows as u64, dense.cols as u64);
    let pattern = Matrix::from_triples(shape, dense.triples())?.to_format(Format::Bitmap)?;
    let full =
        Matrix::from_dense(shape, Layout::ByRow, dense.cells.iter().map(|cell| cell.unwrap_or(filler)).collect())?;
    full.mask(pattern.structure()).eval(&cpus()[0])?.to_layout(layout)
}

/// The entries in order, as text, in which NaN equals NaN.
fn spelled<T: Numeric>(mut triples: Triples<T>) -> String {
    triples.sort_by_key(|&(row, col, _)| (row, col));
    format!("{triples:?}")
}

fn check_product<T: Numeric>(a: &Dense<T>, b: &Dense<T>, ring: Ring<T>, filler: T, case: &str) -> Result<()> {
    let semiring = || ring.name.parse::<Semiring<T>>().unwrap();
    let is_sampled = |row: usize, col: usize| (row + 2 * col) % 7 < 2;
    let samples = Dense::from_fn(a.rows, b.cols, |row, col| is_sampled(row, col).then_some(true));
    let samples = Matrix::from_triples((a.rows as u64, b.cols as u64), samples.triples())?;
    let whole = spelled(a.times(b, ring, |_, _| true).triples());
    let sampled = spelled(a.times(b, ring, is_sampled).triples());
    let others = spelled(a.times(b, ring, |row, col| !is_sampled(row, col)).triples());
    for (a_layout, b_layout) in LAYOUTS.into_iter().flat_map(|first| LAYOUTS.map(|second| (first, second))) {
        let product = stored(a, a_layout, filler)?.mxm(&stored(b, b_layout, filler)?, semiring());
        let mask = samples.to_layout(a_layout)?.structure();
        let dots = product.mask(mask.clone()).method(maskmul::Method::Dot);
        for (expression, want) in [(product.mask(!mask), &others), (dots, &sampled), (product, &whole)] {
            let got = spelled(expression.eval(direct())?.to_triples()?);
            assert!(got == *want, "{} {case} {a_layout} {b_layout}", ring.name);
        }
    }
    Ok(())
}

#[test]
fn a_product_of_bitmaps_has_only_the_terms_of_their_entries() -> Result<()> {
    fn check<T: Numeric>(ring: Ring<T>, filler: T) -> Result<()> {
        for (a_holes, b_holes) in HOLES.into_iter().flat_map(|first| HOLES.map(|second| (first, second))) {
            for (rows, inner, cols) in [(40, 70, 33), (3, 200, 1)] {
                let (a, b) = (with_holes(rows, inner, a_holes), with_holes(inner, cols, b_holes));
                check_product(&a, &b, ring, filler, &format!("{rows} rows {a_holes:?} {b_holes:?}"))?;
            }
        }
        Ok(())
    }
    check(oracle::PLUS_TIMES, f64::NAN)?;
    check(oracle::MIN_PLUS, f32::NEG_INFINITY)?;
    check(oracle::LOR_LAND, true)?;
    check(oracle::PLUS_MINUS, 1000)?;
    check(MAX_MIN, 200)?;
    check(WRAPPING_MIN_PLUS, -1000)
}

#[test]
fn a_hole_that_meets_infinity_or_nan_gives_no_term() -> Result<()> {
    for odd in [f64::INFINITY, f64::NAN] {
        let (mut a, mut b) = (with_holes(40, 70, Holes::One), with_holes(70, 33, Holes::One));
        b.cells[35 * 33 + 4] = Some(odd);
        check_product(&a, &b, oracle::PLUS_TIMES, 0.0, "in B")?;
        b.cells[35 * 33 + 4] = Some(1.0);
        a.cells[6 * 70 + 69] = Some(odd);
        check_product(&a, &b, oracle::PLUS_TIMES, 0.0, "in A")?;
    }
    let (mut a, b) = (with_holes(40, 70, Holes::Scattered), with_holes(70, 33, Holes::Scattered));
    a.cells[..70].iter_mut().for_each(|cell| *cell = cell.map(|_| f32::NAN));
    check_product(&a, &b, oracle::MIN_PLUS, 0.0, "a row of NaN")
}

#[test]
fn a_product_of_bitmaps_is_the_same_in_bands() -> Result<()> {
    let engine = Engine::builder().backend(Backend::Cpu).memory_limit(1 << 20).build()?;
    let (mut a, b) = (with_holes::<f64>(1500, 40, Holes::Scattered), with_holes(40, 400, Holes::RowAndColumn));
    a.cells[..600 * 40].fill(None);
    let want = oracle::fold_by(&a.times(&b, oracle::PLUS_TIMES, |_, _| true).triples(), |entry| entry.0, |x, y| x + y);
    let product = stored(&a, Layout::ByColumn, f64::NAN)?.mxm(&stored(&b, Layout::ByRow, f64::NAN)?, (Plus, Times));
    assert_eq!(product.reduce_rows(Plus).eval(&engine)?.iter()?.collect::<Vec<_>>(), want);
    Ok(())
}

/// Every kind of bitmap, in shapes whose vectors are shorter and longer than a piece of parallel work.
fn for_each_bitmap(check: impl Fn(&Dense<f64>, &Matrix<f64>) -> Result<()>) -> Result<()> {
    for (rows, cols) in [(37, 70), (3, 33_000), (260, 256)] {
        for holes in HOLES {
            let dense = with_holes(rows, cols, holes);
            for layout in LAYOUTS {
                println!("{rows}x{cols} {holes:?} {layout}");
                check(&dense, &stored(&dense, layout, f64::NAN)?)?;
            }
        }
    }
    Ok(())
}

fn sorted<T: Numeric>(matrix: &Matrix<T>) -> Result<Triples<T>> {
    matrix.to_layout(Layout::ByRow)?.to_triples()
}

#[test]
fn rows_and_columns_of_a_bitmap_are_reduced_and_scaled() -> Result<()> {
    for_each_bitmap(|dense, matrix| {
        let triples = dense.triples();
        let sums: Vec<_> = matrix.reduce_rows(Plus).eval(direct())?.iter()?.collect();
        assert_eq!(sums, oracle::fold_by(&triples, |entry| entry.0, |x, y| x + y));
        let minima: Vec<_> = matrix.reduce_columns(Min).eval(direct())?.iter()?.collect();
        assert_eq!(minima, oracle::fold_by(&triples, |entry| entry.1, f64::min));

        let of_row = |row: u64| (row + 1) as f64;
        let by_row = Vector::from_pairs(dense.rows as u64, (0..dense.rows as u64).map(|row| (row, of_row(row))))?;
        let want: Vec<_> = triples.iter().map(|&(row, col, value)| (row, col, value / of_row(row))).collect();
        assert!(sorted(&matrix.combine_rows(&by_row, Div).eval(direct())?)? == want);

        let pairs = (0..dense.cols as u64).filter(|col| col % 5 != 0).map(|col| (col, col as f64));
        let by_col = Vector::from_pairs(dense.cols as u64, pairs)?;
        let kept = triples.iter().filter(|entry| entry.1 % 5 != 0);
        let want: Vec<_> = kept.map(|&(row, col, value)| (row, col, value - col as f64)).collect();
        assert!(sorted(&matrix.combine_columns(&by_col, Minus).eval(direct())?)? == want);
        Ok(())
    })
}

#[test]
fn the_best_of_each_row_and_the_diagonals_of_a_bitmap_are_entries() -> Result<()> {
    for_each_bitmap(|dense, matrix| {
        let triples = dense.triples();
        let rows = triples.chunk_by(|one, next| one.0 == next.0);
        let want: Vec<_> = rows.filter_map(|row| row.iter().copied().min_by(|x, y| x.2.total_cmp(&y.2))).collect();
        assert_eq!(sorted(&matrix.smallest(1).eval(direct())?)?, want);
        for k in [-2, 0, 5] {
            let on_diagonal = triples.iter().filter(|&&(row, col, _)| col as i64 - row as i64 == k);
            let want: Vec<_> = on_diagonal.map(|&(row, col, value)| (row.min(col), value)).collect();
            assert_eq!(matrix.diagonal(k).eval(direct())?.iter()?.collect::<Vec<_>>(), want);
        }
        Ok(())
    })
}

#[test]
fn a_sparse_vector_selects_from_a_bitmap_in_either_layout() -> Result<()> {
    for_each_bitmap(|dense, matrix| {
        let column = Dense::from_fn(dense.cols, 1, |index, _| (index % 40 == 2).then_some(index as f64));
        let vector = Vector::from_pairs(dense.cols as u64, column.triples().iter().map(|entry| (entry.0, entry.2)))?;
        let want = dense.times(&column, oracle::PLUS_TIMES, |_, _| true).triples();
        for product in [matrix.mxv(&vector, (Plus, Times)), vector.vxm(matrix.t(), (Plus, Times))] {
            assert!(product.eval(&cpus()[0])?.iter()?.eq(want.iter().map(|entry| (entry.0, entry.2))));
        }
        Ok(())
    })
}

#[test]
fn an_outer_product_of_full_vectors_has_every_pair() -> Result<()> {
    let left = Vector::from_pairs(300, (0..300).map(|index| (index, index as i32)))?;
    let right = Vector::from_pairs(170, (0..170).map(|index| (index, 1000 * index as i32)))?;
    let want = Dense::from_fn(300, 170, |row, col| Some(row as i32 - 1000 * col as i32));
    assert!(sorted(&left.outer(&right, Minus).eval(direct())?)? == want.triples());
    Ok(())
}

#[test]
fn a_bitmap_is_converted_and_compared_without_its_holes() -> Result<()> {
    for_each_bitmap(|dense, matrix| {
        assert!(sorted(&matrix.to_format(Format::Sparse)?)? == dense.triples());
        assert!(matrix.to_dense(-1.0)?.into_iter().eq(dense.cells.iter().map(|cell| cell.unwrap_or(-1.0))));
        assert!(matrix.filled(true).to_dense(false)?.into_iter().eq(dense.cells.iter().map(Option::is_some)));
        let mut other = stored(dense, Layout::ByRow, 7.0)?;
        assert!(*matrix == other);
        let (row, col, value) = *dense.triples().last().unwrap();
        other.set(row, col, value + 1.0)?;
        assert!(*matrix != other);
        Ok(())
    })
}

#[test]
fn listed_rows_and_columns_are_taken_from_a_bitmap_and_put_back() -> Result<()> {
    for_each_bitmap(|dense, matrix| {
        let mut random = Random(5);
        let rows: Vec<u64> = (0..dense.rows + 2).map(|_| random.below(dense.rows as u64)).collect();
        let cols: Vec<u64> = (0..dense.cols - 1).map(|_| random.below(dense.cols as u64)).collect();
        let want = Dense::from_fn(rows.len(), cols.len(), |i, j| dense.at(rows[i] as usize, cols[j] as usize));
        assert!(sorted(&matrix.extract(&rows[..], &cols[..]).eval(direct())?)? == want.triples());
        let want = Dense::from_fn(rows.len(), dense.cols - 3, |i, j| dense.at(rows[i] as usize, j + 3));
        assert!(sorted(&matrix.extract(&rows[..], 3..dense.cols as u64).eval(direct())?)? == want.triples());

        let rotated = |len: usize, by: usize| (0..len).map(|index| (index + by) % len).collect::<Vec<_>>();
        let mut target = Matrix::<f64>::new(matrix.shape())?;
        target.update(matrix).at(&rotated(dense.rows, 1), &rotated(dense.cols, 9)).run(direct())?;
        let moved = |i, j| dense.at((i + dense.rows - 1) % dense.rows, (j + dense.cols - 9) % dense.cols);
        assert!(sorted(&target)? == Dense::from_fn(dense.rows, dense.cols, moved).triples());
        Ok(())
    })
}

#[test]
fn a_vector_with_a_few_holes_gives_no_term_there() -> Result<()> {
    const SIZE: u64 = 9000;
    let is_hole = |index: u64| index == 17 || index == 5000;
    let triples: Triples<f64> = (0..SIZE)
        .flat_map(|row| (row..SIZE.min(row + 1 + row % 3)).map(move |col| (row, col, 2.0 + (row % 2) as f64)))
        .collect();
    let column = Dense::from_fn(SIZE as usize, 1, |index, _| (!is_hole(index as u64)).then_some(index as f64));
    let vector = stored(&column, Layout::ByColumn, f64::NAN)?.column(0);
    let terms =
        triples.iter().filter(|entry| !is_hole(entry.1)).map(|&(row, col, value)| (row, col, value * col as f64));
    let want = oracle::fold_by(&terms.collect(), |entry| entry.0, |x, y| x + y);
    let product = Matrix::from_triples((SIZE, SIZE), triples)?.mxv(vector, (Plus, Times));
    assert_eq!(product.eval(direct())?.iter()?.collect::<Vec<_>>(), want);
    Ok(())
}
