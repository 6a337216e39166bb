//! Matrices as maps of positions: an oracle for those too large for the dense one.

use std::collections::BTreeMap;

use maskmul::{Expr, Matrix, Vector};

use crate::support::{Random, engines};

pub type Map = BTreeMap<(u64, u64), i64>;

/// Rows of very uneven length: row `i` has about `longest / (i + 1)` entries, and `each` more.
pub fn uneven(seed: u64, (rows, cols): (u64, u64), longest: u64, each: u64) -> Map {
    let (mut random, mut map) = (Random(seed), Map::new());
    for row in 0..rows {
        for _ in 0..longest / (row + 1) + random.below(2 * each + 1) {
            map.insert((row * 7 % rows, random.below(cols)), random.below(19) as i64 - 9);
        }
    }
    map
}

pub fn matrix(shape: (u64, u64), map: &Map) -> Matrix<i64> {
    Matrix::from_triples(shape, map.iter().map(|(&(i, j), &x)| (i, j, x))).unwrap()
}

pub fn map_of(matrix: &Matrix<i64>) -> Map {
    matrix.iter().unwrap().map(|(i, j, x)| ((i, j), x)).collect()
}

pub fn vector(size: u64, column: &Map) -> Vector<i64> {
    matrix((size, 1), column).to_vector().unwrap()
}

pub fn transposed(map: &Map) -> Map {
    map.iter().map(|(&(i, j), &x)| ((j, i), x)).collect()
}

/// The product over `plus_minus`, whose multiplier shows a swap of operands.
pub fn product(a: &Map, b: &Map) -> Map {
    let mut c = Map::new();
    for (&(i, k), x) in a {
        b.range((k, 0)..(k + 1, 0)).for_each(|(&(_, j), y)| *c.entry((i, j)).or_default() += x - y);
    }
    c
}

pub fn kept(map: &Map, keeps: impl Fn((u64, u64), i64) -> bool) -> Map {
    map.iter().filter(|&(&at, &x)| keeps(at, x)).map(|(&at, &x)| (at, x)).collect()
}

pub fn folded(map: &Map, key: fn((u64, u64)) -> u64) -> Map {
    map.iter().fold(Map::new(), |mut sums, (&at, x)| {
        *sums.entry((key(at), 0)).or_default() += x;
        sums
    })
}

pub fn top(map: &Map, count: usize) -> Map {
    let mut entries: Vec<_> = map.iter().map(|(&(i, j), &x)| (i, -x, j)).collect();
    entries.sort();
    entries.chunk_by(|a, b| a.0 == b.0).flat_map(|row| row.iter().take(count)).map(|&(i, x, j)| ((i, j), -x)).collect()
}

#[track_caller]
pub fn check(expr: &Expr<i64, 2>, want: &Map) {
    for engine in engines() {
        assert!(map_of(&expr.eval(engine).unwrap()) == *want, "{expr:?} on {engine:?}");
    }
}

#[track_caller]
pub fn check_vector(expr: &Expr<i64, 1>, want: &Map) {
    for engine in engines() {
        assert!(map_of(&expr.eval(engine).unwrap().as_column()) == *want, "{expr:?} on {engine:?}");
    }
}
