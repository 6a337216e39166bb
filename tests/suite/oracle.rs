//! The product as its definition reads, sharing no code with the crate.

use std::collections::BTreeMap;

use maskmul::algebra::Numeric;

pub type Triples<T> = Vec<(u64, u64, T)>;

/// A semiring by the crate's name for it, with its two functions written out again.
#[derive(Clone, Copy, Debug)]
pub struct Ring<T> {
    pub name: &'static str,
    pub add: fn(T, T) -> T,
    pub multiply: fn(T, T) -> T,
}

pub const PLUS_MINUS: Ring<i64> = Ring { name: "plus_minus", add: i64::wrapping_add, multiply: i64::wrapping_sub };
pub const PLUS_PAIR: Ring<i64> = Ring { name: "plus_pair", add: i64::wrapping_add, multiply: |_, _| 1 };
pub const PLUS_TIMES: Ring<f64> = Ring { name: "plus_times", add: |x, y| x + y, multiply: |x, y| x * y };
pub const MIN_PLUS: Ring<f32> = Ring { name: "min_plus", add: f32::min, multiply: |x, y| x + y };
pub const LOR_LAND: Ring<bool> = Ring { name: "lor_land", add: |x, y| x || y, multiply: |x, y| x && y };
pub const ANY_PAIR: Ring<u8> = Ring { name: "any_pair", add: |x, _| x, multiply: |_, _| 1 };

/// Every position of a small matrix.
#[derive(Clone, Debug)]
pub struct Dense<T> {
    pub rows: usize,
    pub cols: usize,
    pub cells: Vec<Option<T>>,
}

impl<T: Copy> Dense<T> {
    pub fn from_fn(rows: usize, cols: usize, mut cell: impl FnMut(usize, usize) -> Option<T>) -> Self {
        Self { rows, cols, cells: (0..rows * cols).map(|place| cell(place / cols, place % cols)).collect() }
    }

    pub fn at(&self, row: usize, col: usize) -> Option<T> {
        self.cells[row * self.cols + col]
    }

    pub fn triples(&self) -> Triples<T> {
        let placed = |(place, cell): (usize, &Option<T>)| {
            Some(((place / self.cols) as u64, (place % self.cols) as u64, (*cell)?))
        };
        self.cells.iter().enumerate().filter_map(placed).collect()
    }

    pub fn times(&self, right: &Self, ring: Ring<T>, allowed: impl Fn(usize, usize) -> bool) -> Self {
        Self::from_fn(self.rows, right.cols, |i, j| {
            let terms = (0..self.cols).filter_map(|k| Some((ring.multiply)(self.at(i, k)?, right.at(k, j)?)));
            terms.reduce(ring.add).filter(|_| allowed(i, j))
        })
    }
}

/// `C<mask> = A B'` for matrices too wide to be dense.
pub fn sampled_product<T: Numeric>(a: &Triples<T>, b: &Triples<T>, mask: &[(u64, u64)], ring: Ring<T>) -> Triples<T> {
    let by_row = |triples: &Triples<T>| {
        let mut rows = BTreeMap::<u64, BTreeMap<u64, T>>::new();
        triples.iter().for_each(|&(row, col, value)| _ = rows.entry(row).or_default().insert(col, value));
        rows
    };
    let (a, b) = (by_row(a), by_row(b));
    let dot = |&(i, j): &(u64, u64)| {
        let (left, right) = (a.get(&i)?, b.get(&j)?);
        let shorter = if left.len() < right.len() { left } else { right };
        let terms = shorter.keys().filter_map(|k| Some((ring.multiply)(*left.get(k)?, *right.get(k)?)));
        Some((i, j, terms.reduce(ring.add)?))
    };
    mask.iter().filter_map(dot).collect()
}

/// The fold of the entries that share a key.
pub fn fold_by<T: Copy>(triples: &Triples<T>, key: fn(&(u64, u64, T)) -> u64, add: fn(T, T) -> T) -> Vec<(u64, T)> {
    let mut folds = BTreeMap::new();
    for entry in triples {
        folds.entry(key(entry)).and_modify(|sum| *sum = add(*sum, entry.2)).or_insert(entry.2);
    }
    folds.into_iter().collect()
}
