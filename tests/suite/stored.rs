//! What users have stored, by serde and as files, opens whole. tests/data/stored-v1 was written by version 0.1.0.

use maskmul::algebra::{Complex32, Complex64, Element};
use maskmul::{Format, Layout, Matrix, Vector, io};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::fixture;

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(fixture("stored-v1").join(name)).unwrap()
}

fn sorted_triples(matrix: &Matrix<f64>) -> Vec<(u64, u64, f64)> {
    matrix.to_layout(Layout::ByRow).unwrap().to_triples().unwrap()
}

#[test]
fn everything_that_the_first_release_stored_opens_whole() {
    let usual = vec![(0, 1, 0.1), (1, 3, 0.0), (2, 0, -2.5e300)];
    let full = vec![(0, 0, 1.0), (0, 1, 3.0), (0, 2, 0.0), (1, 0, 2.0), (1, 1, 4.0), (1, 2, 6.0)];
    let far_apart = vec![(5, 1 << 39, 1.5), ((1 << 60) - 1, 0, 2.0)];
    let cases = [
        ("sparse", (3, 4), Format::Sparse, Layout::ByRow, usual.clone()),
        ("by_column", (3, 4), Format::Sparse, Layout::ByColumn, usual.clone()),
        ("bitmap", (3, 4), Format::Bitmap, Layout::ByRow, usual),
        ("iso", (3, 4), Format::Sparse, Layout::ByRow, vec![(0, 1, 7.0), (1, 3, 7.0), (2, 0, 7.0)]),
        ("empty", (0, 5), Format::Sparse, Layout::ByRow, vec![]),
        ("full", (2, 3), Format::Full, Layout::ByColumn, full),
        ("hypersparse", (1 << 60, 1 << 40), Format::Hypersparse, Layout::ByRow, far_apart),
    ];
    for (name, shape, format, layout, triples) in cases {
        let json = stored(&format!("{name}.json"));
        let binary = stored(&format!("{name}.postcard"));
        let by_serde: [Matrix<f64>; 2] =
            [serde_json::from_slice(&json).unwrap(), postcard::from_bytes(&binary).unwrap()];
        for matrix in &by_serde {
            assert_eq!((matrix.format(), matrix.layout()), (format, layout), "{name}");
            assert_eq!(serde_json::to_vec(matrix).unwrap(), json.trim_ascii(), "{name}");
            assert_eq!(postcard::to_allocvec(matrix).unwrap(), binary, "{name}");
        }
        let read = |ending| io::read_matrix(fixture(&format!("stored-v1/{name}.{ending}"))).unwrap().cast().unwrap();
        for matrix in by_serde.into_iter().chain(["mtx", "npz"].map(read)) {
            assert_eq!((matrix.shape(), &sorted_triples(&matrix)), (shape, &triples), "{name}");
        }
    }
    let vector: Vector<u64> = serde_json::from_slice(&stored("vector.json")).unwrap();
    assert_eq!(vector.iter().unwrap().collect::<Vec<_>>(), [(2, u64::MAX), (7, 3)]);
    let unsigned = io::read_matrix(fixture("stored-v1/u64.mtx")).unwrap();
    assert_eq!(unsigned.element_type(), u64::TYPE);
    assert_eq!(unsigned.cast::<u64>().unwrap().to_triples().unwrap(), [(0, 1, u64::MAX)]);
}

fn assert_round_trip<T: Element + Serialize + DeserializeOwned>(values: &[T], json_values: &str) {
    let matrix = Matrix::from_dense((1, values.len() as u64), Layout::ByRow, values.to_vec()).unwrap();
    let json = serde_json::to_string(&matrix).unwrap();
    assert!(json.ends_with(&format!("\"values\":{json_values}}}")), "{json}");
    let restored: [Matrix<T>; 3] = [
        serde_json::from_str(&json).unwrap(),
        serde_json::from_value(serde_json::to_value(&matrix).unwrap()).unwrap(),
        postcard::from_bytes(&postcard::to_allocvec(&matrix).unwrap()).unwrap(),
    ];
    for back in restored {
        let back: Vec<T> = back.iter().unwrap().map(|(_, _, value)| value).collect();
        assert_eq!(bytemuck::cast_slice::<T, u8>(&back), bytemuck::cast_slice::<T, u8>(values), "{json}");
    }
}

#[test]
fn infinity_and_nan_survive_serde() {
    let reals = r#"["inf","-inf","nan",-0.0,0.1]"#;
    assert_round_trip(&[f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -0.0, 0.1], reals);
    assert_round_trip(&[f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -0.0, 0.1], reals);
    let pairs = r#"[["inf",0.1],[2.0,"nan"]]"#;
    assert_round_trip(&[Complex64::new(f64::INFINITY, 0.1), Complex64::new(2.0, f64::NAN)], pairs);
    assert_round_trip(&[Complex32::new(f32::INFINITY, 0.1), Complex32::new(2.0, f32::NAN)], pairs);
    assert_round_trip::<f64>(&[], "[]");
}

#[test]
fn a_value_that_is_no_number_is_refused() {
    let iso = String::from_utf8(stored("iso.json")).unwrap();
    let with_value = |value| serde_json::from_str::<Matrix<f64>>(&iso.replace("7.0", value));
    for value in ["7", r#"{"$serde_json::private::Number":"7.0"}"#] {
        assert_eq!(with_value(value).unwrap().get(0, 1).unwrap(), Some(7.0));
    }
    for value in ["null", "\"seven\"", "{}"] {
        assert!(with_value(value).unwrap_err().to_string().contains("expected a number, \"inf\""), "{value}");
    }
}

/// This test shares serde_json with the crate, as a user's program does.
#[test]
fn depending_on_maskmul_leaves_serde_json_as_it_is() {
    #[derive(serde::Deserialize, Debug, PartialEq)]
    #[serde(untagged)]
    enum Setting {
        Number(f64),
    }
    assert_eq!(serde_json::from_str::<Setting>("1.5").unwrap(), Setting::Number(1.5));
    assert_eq!(serde_json::json!({"b": 1, "a": 2}).to_string(), r#"{"a":2,"b":1}"#);
}
