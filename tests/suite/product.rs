//! Small random products against the dense oracle, in every format, layout and kind of mask.

use maskmul::algebra::{Max, Numeric, Plus, Reducer, Semiring, Times};
use maskmul::{Engine, Expr, Format, Layout, Matrix, Method};
use proptest::prelude::*;
use rayon::prelude::*;

use crate::oracle::{self, Dense, Ring, fold_by};
use crate::support::{Random, engines, gpu, properties, with_burble};

#[derive(Clone, Copy, Debug, PartialEq)]
enum MaskKind {
    Structural,
    Valued,
    NotStructural,
    NotValued,
    Absent,
}

const MASK_KINDS: [MaskKind; 5] =
    [MaskKind::Structural, MaskKind::Valued, MaskKind::NotStructural, MaskKind::NotValued, MaskKind::Absent];

/// How A, B and the mask are stored.
#[derive(Clone, Copy, Debug)]
struct Case {
    formats: [Format; 3],
    transposed: [bool; 3],
    mask: MaskKind,
    /// Rows, inner size and columns.
    sizes: [usize; 3],
    seed: u64,
}

fn random_dense<T: Numeric>(random: &mut Random, rows: usize, cols: usize, format: Format) -> Dense<T> {
    let (percent, values) = ([3, 20, 60][random.below(3) as usize], [1, 7, 7][random.below(3) as usize]);
    Dense::from_fn(rows, cols, |_, _| {
        let value = (3 - random.below(values) as i64).cast();
        (format == Format::Full || random.below(100) < percent).then_some(value)
    })
}

/// The matrix with its indices multiplied by `stretch`. If `transposed`, it is a view of its own transpose.
fn stored<T: Numeric>(dense: &Dense<T>, stretch: (u64, u64), format: Format, transposed: bool) -> Matrix<T> {
    let (shape, triples) = ((dense.rows as u64 * stretch.0, dense.cols as u64 * stretch.1), dense.triples());
    let triples = triples.into_iter().map(|(row, col, value)| (row * stretch.0, col * stretch.1, value));
    let matrix = match transposed {
        true => {
            Matrix::from_triples((shape.1, shape.0), triples.map(|(row, col, value)| (col, row, value))).unwrap().t()
        }
        false => Matrix::from_triples(shape, triples).unwrap(),
    };
    matrix.to_format(format).unwrap()
}

fn check<T: Numeric>(case: Case, ring: Ring<T>) {
    let (Case { formats, transposed, sizes: [rows, inner, cols], .. }, mut random) = (case, Random(case.seed));
    let (a, b) =
        (random_dense::<T>(&mut random, rows, inner, formats[0]), random_dense(&mut random, inner, cols, formats[1]));
    let mask = random_dense::<i8>(&mut random, rows, cols, formats[2]);
    // A dimension is stretched as far as the formats of both matrices that have it allow.
    let [row_gap, inner_gap, col_gap] = [[0, 2], [0, 1], [1, 2]].map(|users| match users.map(|user| formats[user]) {
        [Format::Hypersparse, Format::Hypersparse] => 1 << 50,
        [Format::Hypersparse | Format::Sparse, Format::Hypersparse | Format::Sparse] => {
            [1, 1, 3000][random.below(3) as usize]
        }
        _ => 1,
    });
    let want = a.times(&b, ring, |i, j| match case.mask {
        MaskKind::Structural => mask.at(i, j).is_some(),
        MaskKind::Valued => mask.at(i, j).is_some_and(|value| value != 0),
        MaskKind::NotStructural => mask.at(i, j).is_none(),
        MaskKind::NotValued => mask.at(i, j).is_none_or(|value| value == 0),
        MaskKind::Absent => true,
    });
    let want: Vec<_> =
        want.triples().into_iter().map(|(row, col, value)| (row * row_gap, col * col_gap, value)).collect();

    let (a, b) = (
        stored(&a, (row_gap, inner_gap), formats[0], transposed[0]),
        stored(&b, (inner_gap, col_gap), formats[1], transposed[1]),
    );
    let mask = stored(&mask, (row_gap, col_gap), formats[2], transposed[2]);
    let product = a.mxm(&b, ring.name.parse::<Semiring<T>>().unwrap());
    let product = match case.mask {
        MaskKind::Structural => product.mask(mask.structure()),
        MaskKind::Valued => product.mask(mask.values()),
        MaskKind::NotStructural => product.mask(!mask.structure()),
        MaskKind::NotValued => product.mask(!mask.values()),
        MaskKind::Absent => product,
    };
    let product = [None, Some(Method::Dot), Some(Method::RowWise)][random.below(3) as usize]
        .into_iter()
        .fold(product, Expr::method);
    let monoid: Reducer<T> = ring.name.split('_').next().unwrap().parse().unwrap();
    let total = want.iter().map(|entry| entry.2).reduce(ring.add);
    for engine in engines() {
        let (result, context) = (product.eval(engine).unwrap(), format!("{case:?} {} {engine:?}", ring.name));
        assert_eq!((result.shape(), &result.to_triples().unwrap()), (mask.shape(), &want), "{context}");
        let folded = result.reduce(monoid, engine).unwrap();
        assert_eq!((folded, product.reduce(monoid, engine).unwrap()), (total.unwrap_or(folded), folded), "{context}");
        let by_row: Vec<_> = product.reduce_rows(monoid).eval(engine).unwrap().iter().unwrap().collect();
        let by_col: Vec<_> = product.reduce_columns(monoid).eval(engine).unwrap().iter().unwrap().collect();
        assert_eq!(
            (by_row, by_col),
            (fold_by(&want, |entry| entry.0, ring.add), fold_by(&want, |entry| entry.1, ring.add)),
            "{context}"
        );
    }
}

#[test]
fn every_format_pair_transposition_and_mask_kind_matches_the_oracle() {
    let mut random = Random(2);
    for pair in 0..16 {
        for turned in 0..4 {
            for mask in MASK_KINDS {
                let formats = [pair / 4, pair % 4, random.below(4) as usize].map(|format| Format::ALL[format]);
                let transposed = [turned / 2, turned % 2, random.below(2)].map(|bit| bit == 1);
                let sizes = [12, 70, 12].map(|most| 1 + random.below(most) as usize);
                check(Case { formats, transposed, mask, sizes, seed: random.below(1 << 40) }, oracle::PLUS_MINUS);
            }
        }
    }
}

fn check_random_cases<T: Numeric>(ring: Ring<T>) {
    let formats = prop::array::uniform3(prop::sample::select(Format::ALL.to_vec()));
    let sizes = (0..24_usize, prop_oneof![0..40_usize, Just(64), Just(200)], 0..24_usize);
    let cases = (formats, any::<[bool; 3]>(), prop::sample::select(MASK_KINDS.to_vec()), sizes, any::<u64>());
    let outcome = properties(48).run(&cases, |(formats, transposed, mask, sizes, seed)| {
        check(Case { formats, transposed, mask, sizes: sizes.into(), seed }, ring);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn counting_matches_the_oracle() {
    check_random_cases(oracle::PLUS_PAIR);
    check_random_cases(oracle::ANY_PAIR);
}

#[test]
fn float_semirings_match_the_oracle() {
    check_random_cases(oracle::PLUS_TIMES);
    check_random_cases(oracle::MIN_PLUS);
}

#[test]
fn a_semiring_that_ends_early_matches_the_oracle() {
    check_random_cases(oracle::LOR_LAND);
}

#[test]
fn a_zero_is_an_entry_and_no_match_is_none() {
    let a = Matrix::from_triples((2, 3), [(0, 0, 1.0), (0, 1, -1.0), (1, 2, 5.0)]).unwrap();
    let b = Matrix::from_triples((3, 2), [(0, 0, 2.0), (1, 0, 2.0), (2, 1, 1.0)]).unwrap();
    let mask = Matrix::from_dense((2, 2), Layout::ByRow, vec![f64::NAN, 1.0, 1.0, -0.0]).unwrap();
    for engine in engines() {
        assert_eq!(
            a.mxm(&b, (Plus, Times)).mask(mask.values()).eval(engine).unwrap().to_triples().unwrap(),
            [(0, 0, 0.0)]
        );
        assert_eq!(a.mxm(&b, (Plus, Times)).mask(mask.structure()).reduce(Max, engine).unwrap(), 5.0);
        assert_eq!(
            a.mxm(&b, (Plus, Times)).mask(mask.filled(0).values()).reduce(Max, engine).unwrap(),
            f64::NEG_INFINITY
        );
    }
}

#[test]
fn shapes_that_do_not_fit_are_named() {
    let (a, engine) = (Matrix::from_triples((2, 3), [(0, 0, 1)]).unwrap(), Engine::new().unwrap());
    let error = a.mxm(&a, (Plus, Times)).eval(&engine).unwrap_err();
    assert_eq!(error.to_string(), "A is 2x3 and B is 2x3, but A must have as many columns as B has rows");
    let error = a.mxm(a.t(), (Plus, Times)).mask(a.structure()).eval(&engine).unwrap_err();
    assert_eq!(error.to_string(), "the mask is 2x3 and the result is 2x2, but they must have the same shape");
}

#[test]
fn a_chain_on_the_gpu_moves_nothing_until_it_is_read() {
    let Some(engine) = gpu() else { return };
    let a = "kron7".parse::<maskmul::graph::Workload>().unwrap().matrix().unwrap();
    let step =
        |matrix: &Matrix<f64>| matrix.t().mxm(matrix, (Plus, Times)).mask(matrix.structure()).eval(engine).unwrap();
    let (first, burble) = with_burble(|| step(&a));
    assert!(burble.ran("upload") && first.is_on_gpu(), "{burble}");
    let (second, burble) = with_burble(|| step(&first));
    assert!(!burble.ran("upload") && !burble.ran("download") && !burble.ran("compile"), "{burble}");
    assert!(with_burble(|| second.to_triples()).1.ran("download"));
}

#[test]
fn a_dense_mask_and_its_result_stay_on_the_gpu() {
    let Some(engine) = gpu() else { return };
    let a = Matrix::from_dense((9, 9), Layout::ByRow, (0..81).map(|k| k % 4).collect()).unwrap();
    let step = |mask: &Matrix<i32>| a.mxm(&a, (Plus, Times)).mask(mask.values()).eval(engine).unwrap();
    let first = step(&a);
    let (second, burble) = with_burble(|| step(&first));
    assert!(second.format() == Format::Bitmap && !burble.ran("upload") && !burble.ran("download"), "{burble}");
}

#[test]
fn auto_leaves_the_gpu_alone_for_a_small_job() {
    let (a, engine) = ("kron9".parse::<maskmul::graph::Workload>().unwrap().matrix().unwrap(), Engine::new().unwrap());
    let (result, burble) = with_burble(|| a.mxm(a.t(), (Plus, Times)).mask(a.structure()).eval(&engine).unwrap());
    assert!(burble.values("back end") == ["cpu"] && !burble.ran("start the GPU") && !result.is_on_gpu(), "{burble}");
}

#[test]
#[ignore = "needs 48 GB of memory, and as much on the GPU"]
fn more_than_four_billion_entries_work_as_operand_and_as_mask() {
    let (rows, length, width) = (66_000_u64, 1_u64 << 16, 1_u64 << 18);
    let offsets: Vec<u64> = (0..=rows).map(|row| row * length).collect();
    let indices: Vec<u32> =
        (0..rows * length).into_par_iter().map(|k| (k % length * 4 + k / length % 2) as u32).collect();
    let big =
        Matrix::from_compressed((rows, width), Layout::ByRow, &offsets, &indices, vec![true; indices.len()]).unwrap();
    drop(indices);
    let last = rows - 1;
    let few = Matrix::from_triples((rows, rows), [(last, 0, true), (last, 1, true), (last, last - 2, true)]).unwrap();
    let column =
        |len: u64, gap: usize| Matrix::from_triples((len, 9), (0..len).step_by(gap).map(|k| (k, 0, true))).unwrap();
    let count = Semiring::<u64>::new(Plus, maskmul::algebra::Pair);
    for engine in crate::support::cpus().last().into_iter().chain(gpu()) {
        let dots = big.mxm(big.t(), count).mask(few.structure()).eval(engine).unwrap();
        assert_eq!(dots.to_triples().unwrap(), [(last, 1, length), (last, last - 2, length)]);
        let sampled = column(rows, 1).mxm(column(width, 1024).t(), count).mask(big.structure());
        assert_eq!(sampled.reduce(Plus, engine).unwrap(), rows / 2 * 256);
        let sampled = sampled.eval(engine).unwrap();
        assert_eq!((sampled.entries(), sampled.get(last - 1, 1024).unwrap()), (rows / 2 * 256, Some(1)));
    }
}
