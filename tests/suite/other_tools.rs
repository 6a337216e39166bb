//! Files that go to and come from LAGraph and SciPy.

use maskmul::algebra::Type;
use maskmul::{Matrix, io};

use crate::support::fixture;

#[test]
fn unsigned_values_are_written_as_integer_where_they_fit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.mtx");
    for (value, field) in [(i64::MAX as u64, "integer"), (1 << 63, "unsigned-integer")] {
        let triples = [(0, 0, 1), (1, 1, value)];
        io::write(&Matrix::from_triples((2, 2), triples).unwrap(), &path).unwrap();
        let header = format!("%%MatrixMarket matrix coordinate {field} general\n%%GraphBLAS type uint64_t\n");
        assert!(std::fs::read_to_string(&path).unwrap().starts_with(&header));
        let back = io::read_matrix(&path).unwrap();
        assert_eq!(back.element_type(), Type::U64);
        assert_eq!(back.cast::<u64>().unwrap().to_triples().unwrap(), triples);
    }
}

#[test]
fn a_pattern_file_has_the_type_that_its_comment_names() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.mtx");
    for (name, ty) in [("bool", Type::Bool), ("int32_t", Type::I32), ("float", Type::F32), ("float complex", Type::C32)]
    {
        let text = format!("%%MatrixMarket matrix coordinate pattern symmetric\n%%GraphBLAS type {name}\n2 2 1\n2 1\n");
        std::fs::write(&path, text).unwrap();
        let matrix = io::read_matrix(&path).unwrap();
        assert_eq!(matrix.element_type(), ty);
        assert_eq!(matrix.cast::<i64>().unwrap().to_triples().unwrap(), [(0, 1, 1), (1, 0, 1)]);
    }
}

/// SciPy 1.17 wrote these with `save_npz`, from `[0, 1.5, 0, 0, 2]` and from a 2x2x2 array of ones.
#[test]
fn a_sparse_array_of_one_dimension_is_a_column() {
    for name in ["scipy/vector_coo.npz", "scipy/vector_csr.npz"] {
        let column = io::read_matrix(fixture(name)).unwrap().cast::<f64>().unwrap();
        assert_eq!(column.shape(), (5, 1));
        assert_eq!(column.to_triples().unwrap(), [(1, 0, 1.5), (4, 0, 2.0)]);
    }
    let error = io::read_matrix(fixture("scipy/three_dimensions.npz")).unwrap_err();
    assert!(matches!(&error, maskmul::Error::File { cause, .. } if cause.contains("3 dimensions")), "{error}");
}

#[test]
fn gzip_reads_what_is_written_and_what_it_joins_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let matrix = "kron10".parse::<maskmul::graph::Workload>().unwrap().matrix().unwrap();
    io::write(&matrix, path("m.mtx.gz")).unwrap();
    let script = "gunzip m.mtx.gz && (head -c 5000 m.mtx | gzip; tail -c +5001 m.mtx | gzip) > joined.mtx.gz";
    assert!(std::process::Command::new("sh").args(["-c", script]).current_dir(&folder).status().unwrap().success());
    let back = io::read_matrix(path("joined.mtx.gz")).unwrap().cast::<f64>().unwrap();
    assert_eq!(back.to_triples().unwrap(), matrix.to_triples().unwrap());
}

#[test]
fn a_changed_byte_in_a_compressed_archive_is_noticed_or_harmless() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let whole = std::fs::read(fixture("scipy/vector_csr.npz")).unwrap();
    for place in 0..whole.len() {
        let mut changed = whole.clone();
        changed[place] ^= 4;
        std::fs::write(&file, changed).unwrap();
        if let Ok(column) = io::read_matrix(&file) {
            assert_eq!(column.cast::<f64>().unwrap().to_triples().unwrap(), [(1, 0, 1.5), (4, 0, 2.0)], "{place}");
        }
    }
}
