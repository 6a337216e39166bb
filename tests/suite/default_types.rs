//! The types that the `mxm` command computes in, and how it prints their values.

use maskmul::{Matrix, io};
use serde_json::json;

use crate::cli::{fail, maskmul, succeed};

/// Files that hold a 1x1 matrix, or a row of 300 that is multiplied by its transpose.
fn operands() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    macro_rules! files {
        ($($name:literal: $len:literal * $value:expr,)*) => {
            $(io::write(&Matrix::full((1, $len), $value).unwrap(), folder.path().join(concat!($name, ".npz"))).unwrap();)*
        };
    }
    files! {
        "bools": 300 * true,
        "bytes": 300 * 20_u8,
        "floats": 300 * 0.5_f32,
        "i8": 1 * -128_i8,
        "minus_one": 1 * -1_i8,
        "one": 1 * 1_i64,
        "u8": 1 * 200_u8,
        "zero": 1 * 0_u8,
        "i32": 1 * 1_950_000_000_i32,
        "u32": 1 * u32::MAX,
        "odd": 1 * 9_007_199_254_740_993_u64,
        "u64": 1 * u64::MAX,
        "complex": 1 * maskmul::algebra::Complex64::new(2.0, 1.0),
    }
    folder
}

fn arguments(case: &str) -> String {
    let [a, b, rest] = case.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{case}") };
    format!("mxm {a}.npz {b}.npz --transpose-b --semiring {rest}")
}

#[test]
fn with_no_type_named_nothing_wraps_and_no_operand_is_narrowed() {
    let folder = operands();
    let cases = [
        ("bools bools plus_pair", json!(300), "i64"),
        ("floats bytes PLUS.ONEB", json!(300), "i64"),
        ("bools bools plus_times", json!(300), "i64"),
        ("bytes bytes plus_times", json!(120_000), "u64"),
        ("bytes bytes plus_eq", json!(300), "u64"),
        ("bytes bytes max_min", json!(20), "u8"),
        ("bytes bytes lor_land", json!(1), "bool"),
        ("bytes floats land_gt", json!(1), "bool"),
        ("floats floats max_secondi", json!(299), "i64"),
        ("bytes floats plus_times", json!(3000.0), "f32"),
        ("i32 i32 min_plus", json!(3_900_000_000_u64), "i64"),
        ("u32 u32 max_times", json!(u64::from(u32::MAX).pow(2)), "u64"),
        ("zero u8 min_minus", json!(-200), "i64"),
        ("i8 minus_one max_div", json!(128), "i64"),
        ("odd minus_one plus_times", json!(-(1_i64 << 53) - 1), "i64"),
        ("one u64 plus_times", json!(u64::MAX), "u64"),
        ("bools bools plus_pair --type i8", json!(44), "i8"),
    ];
    for (case, sum, ty) in cases {
        let (report, _) = succeed(&mut maskmul(folder.path(), &arguments(case)));
        assert_eq!((&report["sum"], &report["type"]), (&sum, &json!(ty)), "{case}");
    }
    let refusals = [
        ("u64 minus_one plus_times", "no type holds both"),
        ("complex complex min_plus", "for c64"),
        ("u8 u8 plus_bxnor", "give --type u8"),
    ];
    for (case, cause) in refusals {
        let (_, said) = fail(&mut maskmul(folder.path(), &arguments(case)));
        assert!(said.contains(cause), "{case}: {said}");
    }
}

#[test]
fn a_reduction_is_as_wide_as_its_monoid_needs() {
    let folder = operands();
    let cases = [
        ("bools", "lor_land --reduce plus", json!(90_000)),
        ("bytes", "max_min --reduce plus", json!(1_800_000)),
        ("bytes", "max_min --reduce max", json!(20)),
        ("bools", "plus_pair --reduce lor", json!(true)),
        ("bytes", "max_min --reduce plus --type u8", json!(1_800_000 % 256)),
    ];
    for (file, rest, value) in cases {
        let outer_product = format!("mxm {file}.npz {file}.npz --transpose-a --semiring {rest}");
        assert_eq!(succeed(&mut maskmul(folder.path(), &outer_product)).0["value"], value, "{rest}");
    }
}

#[test]
fn a_sum_past_64_bits_prints_exactly_and_fields_keep_their_order() {
    let folder = operands();
    io::write(&Matrix::full((1, 3), u64::MAX).unwrap(), folder.path().join("big.npz")).unwrap();
    let printed = |arguments| String::from_utf8(maskmul(folder.path(), arguments).output().unwrap().stdout).unwrap();
    assert_eq!(
        printed("convert big.npz big.mtx --json"),
        "{\"rows\":1,\"cols\":3,\"entries\":3,\"sum\":55340232221128654845,\"type\":\"u64\"}\n"
    );
    assert!(printed("info big.mtx").contains("sum      55340232221128654845\n"));
    assert!(printed("info complex.npz --json").contains("\"sum\":{\"re\":2.0,\"im\":1.0}"));
}
