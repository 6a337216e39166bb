//! A sparse matrix times a dense one or a vector, against the dense oracle.

use maskmul::algebra::{Numeric, Plus, Semiring, Times};
use maskmul::{Format, Layout, Matrix, Vector};

use crate::oracle::{self, Dense, Ring};
use crate::support::{Random, cpus, engines, with_burble};

const INNER: usize = 40;

/// Which places of a dense operand have no entry.
#[derive(Clone, Copy, Debug)]
enum Holes {
    None,
    WholeRows,
    Scattered,
}

fn sparse<T: Numeric>(dense: &Dense<T>) -> Matrix<T> {
    let matrix = Matrix::from_triples((dense.rows as u64, dense.cols as u64), dense.triples()).unwrap();
    matrix.to_format(Format::Sparse).unwrap()
}

/// `filler` is left in the holes, where it must not be read.
fn check<T: Numeric>(ring: Ring<T>, width: usize, holes: Holes, is_iso: bool, filler: T) {
    let mut random = Random(width as u64);
    let a = Dense::from_fn(30, INNER, |row, _| (random.below(30) < row as u64).then(|| random.below(5).cast::<T>()));
    let b = Dense::from_fn(INNER, width, |row, _| {
        let is_present = match holes {
            Holes::None => true,
            Holes::WholeRows => row % 3 != 1,
            Holes::Scattered => row != 7 && random.below(8) < 1 + row as u64 % 8,
        };
        is_present.then(|| if is_iso { 2.cast() } else { (1 + random.below(5)).cast() })
    });
    let bitmap = sparse(&b).to_format(Format::Bitmap).unwrap();
    let right = if is_iso {
        bitmap
    } else {
        let values = b.cells.iter().map(|cell| cell.unwrap_or(filler)).collect();
        let full = Matrix::from_dense(bitmap.shape(), Layout::ByRow, values).unwrap();
        full.mask(bitmap.structure()).eval(&cpus()[0]).unwrap()
    };
    let product = sparse(&a).mxm(&right, ring.name.parse::<Semiring<T>>().unwrap());
    let want = a.times(&b, ring, |_, _| true).triples();
    for engine in engines() {
        let (result, said) = with_burble(|| product.eval(engine).unwrap());
        assert!(result.to_triples().unwrap() == want, "{} {width} {holes:?} {is_iso} {engine:?}", ring.name);
        assert!(width < 64 || result.is_on_gpu() || said.chose("method", "sparse times dense"), "{said}");
    }
}

#[test]
fn a_bitmap_of_any_width_gives_only_the_terms_that_it_has() {
    for width in [2, 21, 64, 149] {
        for holes in [Holes::None, Holes::WholeRows, Holes::Scattered] {
            check(oracle::PLUS_TIMES, width, holes, false, f64::NAN);
            check(oracle::PLUS_TIMES, width, holes, true, f64::NAN);
            check(oracle::MIN_PLUS, width, holes, false, f32::NEG_INFINITY);
            check(oracle::PLUS_MINUS, width, holes, false, 1000);
            check(oracle::ANY_PAIR, width, holes, false, 0);
        }
    }
}

#[test]
fn a_few_nearly_dense_rows_times_a_graph_obey_their_mask() {
    let mut random = Random(3);
    let frontiers = Dense::from_fn(24, 150, |_, _| (random.below(3) > 0).then(|| random.below(4) as f64));
    let graph = Dense::from_fn(150, 150, |_, _| (random.below(4) == 0).then(|| random.below(4) as f64));
    let seen = Dense::from_fn(24, 150, |_, _| (random.below(3) == 0).then_some(true));
    let want = frontiers.times(&graph, oracle::PLUS_TIMES, |row, col| seen.at(row, col).is_none()).triples();
    for layout in [Layout::ByRow, Layout::ByColumn] {
        let graph = sparse(&graph).to_layout(layout).unwrap();
        let product = sparse(&frontiers).mxm(&graph, (Plus, Times)).mask(!sparse(&seen).structure());
        for engine in engines() {
            assert!(product.eval(engine).unwrap().to_triples().unwrap() == want, "{layout} {engine:?}");
        }
    }
}

#[test]
fn spmv_adds_rows_of_one_length_as_it_adds_any_others() {
    let len = 200;
    let x = Vector::from_pairs(len, (0..len).map(|k| (k, (k as f64).cos()))).unwrap();
    for length in 1..=11 {
        let band = |row: u64| (row..len.min(row + length)).map(move |col| (row, col, ((row * 7 + col) as f64).sin()));
        let regular = Matrix::from_triples((len, len), (0..len).flat_map(band)).unwrap();
        let every_other = Matrix::from_triples((len, len), (0..len).step_by(2).flat_map(band)).unwrap();
        let times_x = |a: &Matrix<f64>| a.mxv(&x, (Plus, Times)).eval(&cpus()[0]).unwrap();
        let sums = times_x(&regular);
        for (row, sum) in sums.iter().unwrap() {
            let want: f64 = band(row).map(|(_, col, value)| value * (col as f64).cos()).sum();
            assert!((sum - want).abs() < 1e-12, "{length} {row}");
        }
        assert_eq!(sums.entries(), len);
        for (row, sum) in times_x(&every_other).iter().unwrap() {
            assert_eq!(sums.get(row).unwrap(), Some(sum), "{length} {row}");
        }
    }
}
