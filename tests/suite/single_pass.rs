//! Element-wise operations and column sums on matrices that span many of the GPU's tiles.

use maskmul::algebra::*;
use maskmul::{Backend, Engine, Format, Matrix};

use crate::maps::{Map, check, kept, map_of, matrix, uneven};
use crate::support::{Random, engines, gpu, with_burble};

const SHAPE: (u64, u64) = (30_000, 20_000);

/// Long rows and short ones, around a run of empty rows that is longer than a tile.
fn with_a_gap(seed: u64) -> Map {
    let rows = uneven(seed, (900, SHAPE.1), 5000, 3).into_iter();
    let spread = |(i, j): (u64, u64)| if i < 500 { (i, j) } else { (i + 9000, j % 40) };
    rows.map(|(at, x)| (spread(at), x)).collect()
}

fn sparse(map: &Map) -> Matrix<i64> {
    matrix(SHAPE, map).to_format(Format::Sparse).unwrap()
}

#[test]
fn merges_are_right_across_tiles() {
    let a = with_a_gap(1);
    // With every entry paired, each cut between tiles falls on a pair.
    let shifted: Map = a.iter().map(|(&at, &x)| (at, 2 * x + 1)).collect();
    for b in [with_a_gap(2), shifted] {
        let both: Map = a.iter().filter_map(|(at, x)| Some((*at, x - b.get(at)?))).collect();
        let either: Map = a.iter().chain(&b).chain(&both).map(|(&at, &x)| (at, x)).collect();
        let (x, y) = (sparse(&a), sparse(&b));
        check(&x.union(&y, Minus), &either);
        check(&x.intersection(&y, Minus), &both);
        check(&x.intersection(&y, FirstI), &both.keys().map(|&at| (at, at.0 as i64)).collect());

        let with_zeros: Map = b.iter().map(|(&at, &x)| (at, x % 3)).collect();
        let allowed = kept(&a, |at, _| with_zeros.get(&at).is_some_and(|&x| x != 0));
        check(&x.mask(sparse(&with_zeros).values()), &allowed);
        check(&x.filled(7_i64).mask(sparse(&with_zeros).values()), &allowed.keys().map(|&at| (at, 7)).collect());
    }
}

#[test]
fn selects_are_right_across_tiles() {
    let a = with_a_gap(3);
    let x = sparse(&a);
    check(&x.select(Tril(-1)), &kept(&a, |(i, j), _| j < i));
    for bar in [-10, 0, 8, 9] {
        check(&x.select(Gt.right(bar)), &kept(&a, |_, x| x > bar));
    }
}

#[test]
fn a_select_needs_no_room_for_the_entries_that_it_drops() {
    if gpu().is_none() {
        return;
    }
    let a = uneven(4, (100, SHAPE.1), 5000, 3);
    let operand_bytes = 12 * a.len() as u64;
    let engine = Engine::builder().backend(Backend::Gpu).memory_limit(operand_bytes * 5 / 4).build().unwrap();
    let few = matrix((100, SHAPE.1), &a).select(Gt.right(8)).eval(&engine).unwrap();
    assert!(map_of(&few) == kept(&a, |_, x| x > 8));
}

#[test]
fn column_sums_of_floats_are_accurate_over_any_range() {
    let mut random = Random(5);
    for (max_shift, slices) in [(0, 1), (30, 2), (75, 3)] {
        // Whole multiples of 2^-60, whose exact sums an i128 holds.
        let mut triples = Vec::new();
        let mut sums = [0_i128; 50];
        let mut magnitudes = [0_i128; 50];
        for (row, col) in (0..300).flat_map(|row| (0..50).map(move |col| (row, col))) {
            if random.below(4) == 0 {
                let units = (random.below(1 << 30) as i128 - (1 << 29)) << random.below(max_shift + 1);
                sums[col] += units;
                magnitudes[col] += units.abs();
                triples.push((row, col as u64, units as f64 * 0.5_f64.powi(60)));
            }
        }
        let a = Matrix::from_triples((300, 50), triples).unwrap().to_format(Format::Sparse).unwrap();
        for engine in engines() {
            let (got, burble) = with_burble(|| a.reduce_columns(Plus).eval(engine).unwrap());
            let is_gpu = engine.backend() == Backend::Gpu;
            assert!(!is_gpu || burble.counts("slices") == [slices], "{burble}");
            for (col, sum) in got.iter().unwrap() {
                let exact = sums[col as usize] as f64;
                let allowed = if is_gpu { 3e-16 * exact.abs() } else { 1e-14 * magnitudes[col as usize] as f64 };
                assert!((sum * 2_f64.powi(60) - exact).abs() <= allowed, "column {col} on {engine:?}");
            }
            assert_eq!(got.entries(), 50);
        }
    }
}

#[test]
fn column_sums_keep_zeros_infinities_and_extreme_values() {
    let pairs = [(-0.0, -0.0), (-0.0, 0.0), (1.5, -1.5), (f64::INFINITY, 1.0), (f64::INFINITY, f64::NEG_INFINITY)];
    // These take one slice, two, and the sort, for too many bits and for too large a value.
    for last in [(2.0, 3.0), (1e-9, 3.0), (1e-300, 1e200), (f64::MAX, f64::MAX)] {
        let columns = Vec::from_iter(pairs.into_iter().chain([last]));
        let triples = (0..).zip(&columns).flat_map(|(col, &(x, y))| [(0, 2 * col, x), (2, 2 * col, y)]);
        let a = Matrix::from_triples((3, 12), triples).unwrap().to_format(Format::Sparse).unwrap();
        let want = Vec::from_iter((0..).zip(&columns).map(|(col, (x, y))| format!("{} {:?}", 2 * col, x + y)));
        for engine in engines() {
            let sums = a.reduce_columns(Plus).eval(engine).unwrap();
            assert_eq!(Vec::from_iter(sums.iter().unwrap().map(|(col, sum)| format!("{col} {sum:?}"))), want);
        }
    }
}
