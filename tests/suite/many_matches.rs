//! Masked products in which many indices match, which the CPU computes in dense tables and not by listing matches.

use maskmul::algebra::{Max, Min, Minus, Numeric, Plus, Semiring, Times};
use maskmul::graph::Workload;
use maskmul::{Backend, Engine, Format, Matrix, Method};

use crate::oracle::{self, Ring, Triples, sampled_product};
use crate::support::{Random, cpus, with_burble};

const WIDTH: u64 = 12_000;
const ROWS: u64 = 70;

/// Rows of every length that the table treats differently: empty, within a block, in parts, and in parts of parts.
fn operand<T>(seed: u64, value: impl Fn(u64, u64) -> T) -> Triples<T> {
    let mut random = Random(seed);
    let mut entries = Vec::new();
    for row in 0..ROWS {
        let (length, span) = match row % 10 {
            0 => (0, 1),
            1 => (row / 10 + 1, 9),
            2 => (509 + row / 10, 2000),
            3 if row < 50 => (9000 + row, WIDTH),
            _ => (20 + row, 300),
        };
        entries.extend(random.spread(length, 0..span).into_iter().map(|col| (row, col, value(row, col))));
    }
    entries
}

/// Every position, except that one long row meets only one short one, and so is not worth scattering.
fn positions() -> Vec<(u64, u64)> {
    let all = (0..ROWS).flat_map(|row| (0..ROWS).map(move |col| (row, col)));
    all.filter(|&(row, col)| row != 13 || col == 5).collect()
}

/// The entries, with floats as text so that NaN equals NaN and the zeros differ.
fn spelled<T: Numeric>(entries: &Triples<T>) -> String {
    format!("{entries:?}")
}

fn check_dots<T: Numeric>(a: &Triples<T>, b: &Triples<T>, semiring: Semiring<T>, ring: Ring<T>) {
    let positions = positions();
    let want = spelled(&sampled_product(a, b, &positions, ring));
    let mask = Matrix::from_triples((ROWS, ROWS), positions.iter().map(|&(row, col)| (row, col, true))).unwrap();
    let matrix = |entries: &Triples<T>| Matrix::from_triples((ROWS, WIDTH), entries.iter().copied()).unwrap();
    let sparse = |matrix: Matrix<T>| matrix.to_format(Format::Sparse).unwrap();
    let mask = mask.to_format(Format::Sparse).unwrap();
    let product = sparse(matrix(a)).mxm(sparse(matrix(b)).t(), semiring).mask(mask.structure()).method(Method::Dot);
    for engine in cpus() {
        let (result, burble) = with_burble(|| product.eval(engine).unwrap());
        assert!(burble.chose("bucket", "scattered values") && burble.ran("B resident"), "{burble}");
        assert!(spelled(&result.to_triples().unwrap()) == want, "{} differs on {engine:?}", ring.name);
    }
}

#[test]
fn scattered_vectors_give_the_sums_of_the_matches() {
    let small = |row: u64, col: u64| ((row + col * col) % 7) as i64 - 3;
    let (a, b) = (operand(1, small), operand(2, small));
    check_dots(&a, &b, Semiring::new(Plus, Minus), oracle::PLUS_MINUS);

    let as_f32 = |row, col| small(row, col) as f32;
    check_dots(&operand(1, as_f32), &operand(2, as_f32), Semiring::new(Min, Plus), oracle::MIN_PLUS);

    let iso = operand(3, |_, _| 5);
    check_dots(&iso, &b, Semiring::new(Plus, Minus), oracle::PLUS_MINUS);
    check_dots(&a, &iso, Semiring::new(Plus, Minus), oracle::PLUS_MINUS);
}

#[test]
fn a_bitmap_operand_with_long_partners_is_scattered_too() {
    let entries = |step: u64| -> Triples<i64> {
        let all = (0..60 * 50_u64).map(|place| (place / 50, place % 50, (place % 7) as i64));
        all.filter(|&(row, col, _)| !(row + col * col).is_multiple_of(step)).collect()
    };
    let (a, b) = (entries(3), entries(2));
    let positions: Vec<_> = (0..60 * 60).step_by(3).map(|place| (place / 60, place % 60)).collect();
    let want = sampled_product(&a, &b, &positions, oracle::PLUS_MINUS);
    let mask = Matrix::from_triples((60, 60), positions.iter().map(|&(row, col)| (row, col, true))).unwrap();
    let bitmap = Matrix::from_triples((60, 50), a).unwrap().to_format(Format::Bitmap).unwrap();
    let sparse = Matrix::from_triples((60, 50), b).unwrap().to_format(Format::Sparse).unwrap();
    let product = bitmap.mxm(sparse.t(), (Plus, Minus)).mask(mask.structure()).method(Method::Dot);
    let (result, burble) = with_burble(|| product.eval(&cpus()[0]).unwrap());
    assert!(result.to_triples().unwrap() == want && burble.chose("bucket", "scattered values"), "{burble}");
}

#[test]
fn a_value_with_no_match_reaches_no_sum() {
    let special = |row: u64, col: u64| match (row + col) % 997 {
        0 => f64::INFINITY,
        1 => f64::NAN,
        _ if row.is_multiple_of(4) => -0.0,
        other => (other % 5) as f64,
    };
    check_dots(&operand(1, special), &operand(2, special), Semiring::new(Plus, Times), oracle::PLUS_TIMES);
}

/// The table marks a place with no entry by bits that no value of the vector has. These are the first that it tries.
#[test]
fn any_bits_can_be_a_value() {
    let wide = |row: u64, col: u64| if (row + col).is_multiple_of(3) { 0x3FA9_5E1D_A7C3_9B61 } else { col as i64 };
    check_dots(&operand(1, wide), &operand(2, wide), Semiring::new(Plus, Minus), oracle::PLUS_MINUS);

    let narrow = |row: u64, col: u64| if (row + col).is_multiple_of(3) { 0x3FA9_5E1D } else { col as u32 };
    let ring = Ring { name: "max_min", add: u32::max, multiply: u32::min };
    check_dots(&operand(1, narrow), &operand(2, narrow), Semiring::new(Max, Min), ring);
}

/// A mesh with a random half of its arcs.
fn directed_mesh<T>(value: impl Fn(u64, u64) -> T) -> (u64, Triples<T>) {
    let mesh = "mesh12".parse::<Workload>().unwrap().matrix().unwrap();
    let mut random = Random(9);
    let arcs = mesh.iter().unwrap().filter(|_| random.below(2) == 0);
    (mesh.shape().0, arcs.map(|(row, col, _)| (row, col, value(row, col))).collect())
}

#[test]
fn a_directed_mesh_is_squared_by_rows_in_dense_sums() {
    let (size, entries) = directed_mesh(|row, col| ((row * 3 + col) % 5) as i64 - 2);
    let transposed: Triples<i64> = entries.iter().map(|&(row, col, value)| (col, row, value)).collect();
    let positions: Vec<_> = entries.iter().map(|&(row, col, _)| (row, col)).collect();
    let want = sampled_product(&entries, &transposed, &positions, oracle::PLUS_MINUS);
    let a = Matrix::from_triples((size, size), entries).unwrap();
    for a in [a.to_layout(maskmul::Layout::ByColumn).unwrap(), a] {
        for engine in cpus() {
            let (result, burble) = with_burble(|| a.mxm(&a, (Plus, Minus)).mask(a.structure()).eval(engine).unwrap());
            assert!(burble.chose("accumulator", "masked, dense") && !burble.ran("transpose"), "{burble}");
            let mut got = result.to_triples().unwrap();
            got.sort_unstable();
            assert!(got == want, "{burble}");
        }
    }
}

/// Which pieces are matched and which are summed densely depends on the threads.
#[test]
fn masked_rows_have_the_same_bits_at_any_thread_count() {
    let (size, entries) = directed_mesh(|row, col| 1.0 / (1 + row % 13 + col % 29) as f32);
    let a = Matrix::from_triples((size, size), entries).unwrap();
    let run = |threads: usize| {
        let engine = Engine::builder().backend(Backend::Cpu).threads(threads).build().unwrap();
        a.mxm(&a, (Plus, Times)).mask(a.structure()).eval(&engine).unwrap().to_triples().unwrap()
    };
    assert!(run(1) == run(7));
}
