//! Reading and writing files.

use maskmul::algebra::{Complex64, Number, Numeric, Real, Type};
use maskmul::graph::Graph;
use maskmul::{Format, Layout, Matrix, io, with_type};
use proptest::prelude::*;

use crate::support::{expected, properties};

/// Reads `bytes` as a file called `name`.
fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<(u64, u64, f64)>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    let matrix = io::read_matrix(folder.path().join(name)).map_err(|error| error.to_string())?;
    Ok(matrix.cast().unwrap().to_triples().unwrap())
}

#[test]
fn matrix_market_files_from_other_projects_read_as_expected() {
    for (path, row) in expected("mtx") {
        let outcome = io::read_matrix(&path).map(|matrix| matrix.cast::<Complex64>().unwrap());
        match (row["status"].as_str(), outcome) {
            ("ok", outcome) => {
                let (matrix, want) = (outcome.unwrap(), row["sum"].parse::<Complex64>().unwrap());
                let counts = [matrix.shape().0, matrix.shape().1, matrix.entries()].map(|count| count.to_string());
                assert_eq!(counts, ["rows", "cols", "entries"].map(|name| row[name].clone()), "{path:?}");
                let (sum, scale) = matrix
                    .iter()
                    .unwrap()
                    .fold((Complex64::ZERO, 0.0), |(sum, scale), (.., x)| (sum + x, scale + x.norm()));
                assert!(
                    sum == want || (sum - want).norm() <= 1e-8 * scale || (sum.is_nan() && want.is_nan()),
                    "{path:?}: {sum}"
                );
            }
            ("error", outcome) => assert!(outcome.unwrap_err().to_string().contains(row["file"].as_str())),
            _ => {}
        }
    }
}

fn round_trip<T: Numeric>(folder: &std::path::Path, [lowest, highest]: [T; 2]) {
    let values = [lowest, highest, T::ZERO, 0.1.cast(), (-0.0).cast(), 1e-310.cast()];
    let sparse = Matrix::from_triples((7, 9), (0..6).map(|k| (k, 8 - k, values[k as usize]))).unwrap();
    let hypersparse = Matrix::from_triples((1 << 40, 1 << 60), [(5, 1 << 59, T::ONE)]).unwrap();
    let full = Matrix::from_dense((2, 3), Layout::ByColumn, values.to_vec()).unwrap();
    for matrix in [sparse.t(), sparse, hypersparse, full.t(), full, Matrix::from_triples((0, 3), []).unwrap()] {
        for name in
            &["m.mtx", "m.mtx.gz", "m.mtx.zst", "m.npz", "m.npy"][..if matrix.format() == Format::Full { 5 } else { 4 }]
        {
            io::write(&matrix, folder.join(name)).unwrap();
            let back = io::read_matrix(folder.join(name)).unwrap();
            let describe = |matrix: &Matrix<T>| format!("{:?} {:?}", matrix.shape(), matrix.to_triples().unwrap());
            assert_eq!((back.element_type(), describe(&back.cast().unwrap())), (T::TYPE, describe(&matrix)), "{name}");
        }
    }
}

#[test]
fn what_is_written_reads_back_bit_for_bit() {
    let folder = tempfile::tempdir().unwrap();
    for ty in Type::ALL {
        with_type!(ty, T in [Bool I8 I16 I32 I64 U8 U16 U32 U64 F32 F64] => round_trip(folder.path(), [T::LOWEST, T::HIGHEST]), else ());
        with_type!(ty, T in [C32 C64] => round_trip(folder.path(), [(0.1, -1e30), (f64::INFINITY, -0.0)].map(|(re, im)| T::from_number(Number::Complex(re, im)))), else ());
    }
}

#[test]
fn edge_lists_read_the_same_however_they_were_saved() {
    let utf16: Vec<u8> = "\u{feff}from\tto\r\n1\t2\r\n2\t0\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "1 2\n2 0",
        "# a\n% b\n\n 1\t2 \r\n2  0\r\n1 2\r\n",
        "\u{feff}1,2\n2,0\n,\n",
        "\"a\";\"b\"\n\"1\";\"2\"\n2; 0;;\n",
        "1,2\r2,0\r",
        "1.0 2.0 {}\n2 0 {}",
    ];
    for bytes in texts.map(str::as_bytes).into_iter().chain([utf16.as_slice()]) {
        assert_eq!(read("g.txt", bytes).unwrap(), [(1, 2, 1.0), (2, 0, 1.0)], "{:?}", String::from_utf8_lossy(bytes));
    }
    assert_eq!(read("g.csv", "0;1;2,5\n0;1;1").unwrap(), [(0, 1, 3.5)]);
    for text in ["0 1 {'colour': 'red', 'weight': 2.5}", ",a,b,w\n7,0,1,2.5", "id,Source,Target,Weight\n7,0,1,2.5"] {
        assert_eq!(read("g.csv", text).unwrap(), [(0, 1, 2.5)], "{text}");
    }
}

#[test]
fn a_damaged_file_is_an_error_with_its_place_and_cause() {
    let banner = "%%MatrixMarket matrix coordinate integer general\n";
    let long = format!("{}7 x\n", "1000 2000\n".repeat(1_000_000));
    let cases = [
        ("m.mtx", format!("{banner}2 2 7\n1 1 1\n"), "m.mtx: 7 entries declared, 1 found"),
        ("m.mtx", format!("{banner}2 2 999999999999999\n"), "999999999999999 entries declared, 0 found"),
        ("m.mtx", format!("{banner}2 2 1\n\n0 1 1\n"), "m.mtx:4: row 0 is outside 1..=2; is the file zero-based?"),
        ("m.mtx", format!("{banner}2 2 1\n1 1 1.5\n"), "m.mtx:3: the value \"1.5\" is not a number that i64 holds"),
        ("m.mtx", format!("{banner}%%GraphBLAS type float\n1 1 1\n1 1 1e300\n"), "is not a number that f32 holds"),
        ("m.mtx", "1 2\n".into(), "m.mtx:1: the first line must be a banner"),
        ("g.txt", "1 2\n3\n".into(), "g.txt:2: the line \"3\" has one field"),
        ("g.txt", "1 x\n3 4\n".into(), "g.txt:1: the vertex id \"x\""),
        ("g.txt", "1 2 5\n3 4\n".into(), "g.txt:2: the line \"3 4\" has 2 fields"),
        ("g.txt", "1 2 1.5D+00\n".into(), "g.txt:1: the weight \"1.5D+00\" is not a plain number"),
        ("g.txt", "1\t2\t1,000\n".into(), "the weight \"1,000\""),
        ("g.txt", "1 2 9007199254740993\n".into(), "more digits than f64 holds"),
        ("g.txt", format!("% note\n{banner}2 2 0\n"), "g.txt:2: this Matrix Market banner must be the first line"),
        ("g.tar", "g.txt\0\0\0".into(), "unpack archives"),
        ("g.txt", "hello\n".into(), "is not an edge"),
        ("g.txt", long, "g.txt:1000001: the vertex id \"x\""),
        ("m.npz", "1 2\n".into(), "does not begin as a NumPy file does"),
    ];
    for (name, text, cause) in cases {
        let error = read(name, text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn no_truncation_or_changed_byte_makes_a_reader_panic() {
    let folder = tempfile::tempdir().unwrap();
    let matrix = Matrix::from_dense((3, 3), Layout::ByRow, (0..9).map(f64::from).collect()).unwrap();
    for name in ["m.mtx", "m.mtx.gz", "m.mtx.zst", "m.npz", "m.npy"] {
        io::write(
            &if name == "m.npy" { matrix.clone() } else { matrix.to_format(Format::Sparse).unwrap() },
            folder.path().join(name),
        )
        .unwrap();
        let whole = std::fs::read(folder.path().join(name)).unwrap();
        let outcome = properties(300).run(&(0..whole.len(), prop_oneof![any::<u8>(), b'0'..=b'9']), |(place, byte)| {
            let mut changed = whole.clone();
            changed[place] = byte;
            assert!(read(name, changed).map_or_else(|error| error.contains(name), |entries| entries.len() <= 9));
            assert!(read(name, &whole[..place]).is_err() || place + 4 >= whole.len());
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn a_failed_write_leaves_the_old_file_and_no_other() {
    let (folder, huge) = (tempfile::tempdir().unwrap(), Matrix::from_triples((1 << 40, 1 << 40), [(0, 0, 1)]).unwrap());
    let path = folder.path().join("old.npy");
    std::fs::write(&path, "old").unwrap();
    assert!(io::write(&huge, &path).unwrap_err().to_string().contains("old.npy"));
    assert_eq!((std::fs::read(&path).unwrap(), folder.path().read_dir().unwrap().count()), (b"old".to_vec(), 1));
}

#[test]
fn a_sparse_matrix_goes_to_npy_with_zeros() {
    let (folder, sparse) = (tempfile::tempdir().unwrap(), Matrix::from_triples((2, 3), [(1, 1, 7)]).unwrap());
    for (matrix, want) in [(sparse.t(), [0, 0, 0, 7, 0, 0]), (sparse, [0, 0, 0, 0, 7, 0])] {
        io::write(&matrix, folder.path().join("m.npy")).unwrap();
        let back = io::read_matrix(folder.path().join("m.npy")).unwrap().cast::<i32>().unwrap().to_triples().unwrap();
        assert_eq!(back.iter().map(|entry| entry.2).collect::<Vec<_>>(), want);
    }
}

#[test]
fn a_graph_needs_a_square_matrix() {
    let folder = tempfile::tempdir().unwrap();
    io::write(&Matrix::from_triples((2, 3), [(0, 0, 1)]).unwrap(), folder.path().join("m.mtx")).unwrap();
    assert!(
        Graph::read(folder.path().join("m.mtx"))
            .unwrap_err()
            .to_string()
            .ends_with("m.mtx: a graph needs a square matrix, and this one is 2x3")
    );
}
