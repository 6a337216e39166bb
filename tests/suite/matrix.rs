//! Building matrices, converting them, and reading them back.

use maskmul::algebra::{Minus, Numeric, Type};
use maskmul::{Engine, Format, Layout, MAX_DIMENSION, Matrix, with_type};
use proptest::prelude::*;

use crate::support::properties;

fn assert_same<T: Numeric>(matrix: &Matrix<T>, want: &[(u64, u64, T)]) {
    assert_eq!((matrix.entries(), matrix.to_triples().unwrap()), (want.len() as u64, want.to_vec()), "{matrix:?}");
}

#[test]
fn entries_survive_every_format_layout_and_exchange() {
    let entries = prop::collection::btree_map((0..9_u64, 0..7_u64), -1..2_i16, 0..63);
    let outcome = properties(64).run(&(entries, prop::sample::select(vec![1, 500])), |(entries, stretch)| {
        let want: Vec<_> = entries.iter().map(|(&(row, col), &value)| (row * stretch, col * stretch, value)).collect();
        let built = Matrix::from_triples((9 * stretch, 7 * stretch), want.iter().rev().copied()).unwrap();
        for format in &Format::ALL[..if stretch == 1 { 3 } else { 2 }] {
            for layout in [Layout::ByRow, Layout::ByColumn] {
                let matrix = built.to_layout(layout).unwrap().to_format(*format).unwrap();
                assert_eq!((matrix.format(), matrix.layout()), (*format, layout));
                assert_same(&matrix.to_format(Format::Sparse).unwrap(), &want);
                assert!(
                    (0..63).all(|k| matrix.get(k / 7 * stretch, k % 7 * stretch).unwrap()
                        == entries.get(&(k / 7, k % 7)).copied())
                );
                assert_same(&Matrix::try_from(&sprs::CsMat::try_from(&matrix).unwrap()).unwrap(), &want);
                let restored: Matrix<i16> = serde_json::from_str(&serde_json::to_string(&matrix).unwrap()).unwrap();
                assert_eq!((restored.format(), restored.layout()), (*format, layout));
                assert_same(&restored, &want);
            }
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_format_follows_the_density_in_every_type() {
    for ty in Type::ALL {
        with_type!(ty, T => {
            let with = |size: u64, count: u64| Matrix::<T>::from_triples((size, size), (0..count).map(|k| (k / size, k % size, (k % 2).cast()))).unwrap();
            assert_eq!([with(5000, 3), with(9, 9), with(9, 50), with(9, 81)].map(|matrix| matrix.format()), Format::ALL);
            assert!(with(9, 1).is_iso() && !with(9, 2).is_iso());
        });
    }
}

#[test]
fn large_inputs_are_built_and_transposed_in_parallel() {
    let entry = |k: u64| (k * 7919 % 1000, k / 1000, k as u32);
    let mut want: Vec<_> = (0..200_000).map(entry).collect();
    let matrix = Matrix::from_triples((1000, 5000), want.iter().copied()).unwrap();
    want.sort_unstable();
    assert_same(&matrix.to_layout(Layout::ByColumn).unwrap(), &want);
}

#[test]
fn the_largest_dimensions_take_no_memory() {
    let last = MAX_DIMENSION - 1;
    let matrix = Matrix::from_triples((MAX_DIMENSION, MAX_DIMENSION), [(last, 5, 1), (0, last, 2)]).unwrap();
    assert_same(&matrix.t(), &[(5, last, 1), (last, 0, 2)]);
    assert!(matrix.to_format(Format::Sparse).unwrap_err().to_string().contains("cannot be sparse"));
    assert!(Matrix::<i32>::from_triples((MAX_DIMENSION + 1, 1), []).unwrap_err().to_string().contains("at most 2^60"));
    let square = Matrix::from_triples((1 << 31, 1 << 31), [(0, 0, 1)]).unwrap();
    assert!(square.to_format(Format::Bitmap).unwrap_err().to_string().contains("4611686018427387904 bytes"));
}

#[test]
fn duplicates_fold_from_left_to_right_or_are_refused() {
    let triples = [(1, 1, 10), (0, 0, 9), (1, 1, 3), (1, 1, 1)];
    assert_same(&Matrix::from_triples_with((2, 2), triples, Minus).unwrap(), &[(0, 0, 9), (1, 1, 6)]);
    assert!(
        Matrix::from_triples((2, 2), triples)
            .unwrap_err()
            .to_string()
            .starts_with("position (1, 1) has more than one entry")
    );
}

#[test]
fn bad_arrays_are_refused_with_their_place() {
    let build =
        |offsets: &[i32], indices: &[i32]| Matrix::from_compressed((2, 3), Layout::ByRow, offsets, indices, vec![1, 2]);
    assert_same(&build(&[0, 2, 2], &[2, 0]).unwrap(), &[(0, 0, 2), (0, 2, 1)]);
    let cases: [(&[i32], &[i32], &str); 7] = [
        (&[0, 2], &[0, 1], "2 rows need 3 offsets"),
        (&[0, 1, 1], &[0], "1 indices and 2 values"),
        (&[1, 1, 2], &[0, 1], "must run from 0 to 2"),
        (&[0, 3, 2], &[0, 1], "fall from 3 to 2 at row 1"),
        (&[0, -1, 2], &[0, 1], "offset 1 is negative"),
        (&[0, 1, 2], &[0, 3], "index 1, in row 1, is 3, and there are 3 columns"),
        (&[0, 1, 2], &[-1, 0], "is a negative number"),
    ];
    for (offsets, indices, cause) in cases {
        let error = build(offsets, indices).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(Matrix::from_triples((2, 2), [(2, 0, 1)]).unwrap_err().to_string().contains("(2, 0) is outside the 2x2"));
    assert!(Matrix::from_dense((2, 2), Layout::ByRow, vec![1]).unwrap_err().to_string().contains("has 4 values"));
    assert!(
        build(&[0, 1, 2], &[0, 0]).unwrap().to_format(Format::Full).unwrap_err().to_string().contains("this one has 2")
    );
}

#[test]
fn version_1_of_the_serde_form_is_read_and_checked() {
    let stored = r#"{"version":1,"element":"i32","shape":[2,3],"format":"sparse","layout":"by_column","rows":[1,0],"cols":[0,2],"values":[7]}"#;
    let matrix: Matrix<i32> = serde_json::from_str(stored).unwrap();
    assert_same(&matrix, &[(0, 2, 7), (1, 0, 7)]);
    assert_eq!(serde_json::to_string(&matrix).unwrap(), stored);
    for (from, to, cause) in [
        ("n\":1", "n\":2", "version 2"),
        ("[1,0]", "[5,0]", "outside"),
        ("[0,2]", "[0]", "1 columns"),
        ("i32", "u8", "holds u8"),
    ] {
        let error = serde_json::from_str::<Matrix<i32>>(&stored.replace(from, to)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn engines_and_matrices_cross_threads() {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }
    let (engine, matrix) = (shared(Engine::new().unwrap()), shared(Matrix::from_triples((1, 1), [(0, 0, 4)]).unwrap()));
    assert_eq!(std::thread::spawn(move || matrix.reduce(maskmul::algebra::Plus, &engine).unwrap()).join().unwrap(), 4);
}

#[test]
fn repeated_pairs_of_a_vector_are_folded_in_order() {
    let vector = maskmul::Vector::from_pairs_with(5, [(3, 9), (1, 4), (3, 2)], maskmul::algebra::Minus).unwrap();
    assert_eq!(vector.iter().unwrap().collect::<Vec<_>>(), [(1, 4), (3, 7)]);
}
