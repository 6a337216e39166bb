//! Row-wise products against a naive oracle: every accumulator, under every kind of mask and filter.

use std::collections::{BTreeMap, BTreeSet};

use maskmul::algebra::{Gt, IntoOperator, Minus, Numeric, OffDiag, Plus, Real, Semiring, Times, Triu};
use maskmul::{Backend, Engine, Expr, Format, Layout, Matrix, Method};

use crate::oracle::{self, Ring, Triples};
use crate::support::{Random, cpus, engines, with_burble};

/// It is wide enough for two windows of 8-byte sums, and for a few dozen terms to be far apart.
const WIDTH: u64 = 70_000;

type Positions = BTreeSet<(u64, u64)>;

/// The patterns of A and B, with a small whole number for each entry.
#[derive(Clone)]
struct Operands {
    shape: (u64, u64, u64),
    a: Triples<i64>,
    b: Triples<i64>,
}

/// The rows of a matrix, added one at a time.
#[derive(Default)]
struct Rows {
    triples: Triples<i64>,
    count: u64,
}

impl Rows {
    /// Adds rows of about `length` entries in a range of columns, and returns their numbers.
    fn add(&mut self, random: &mut Random, rows: u64, length: u64, cols: std::ops::Range<u64>) -> std::ops::Range<u64> {
        for row in self.count..self.count + rows {
            let drawn = length - random.below(length / 3 + 2).min(length);
            let own: BTreeSet<u64> = (0..drawn).map(|_| cols.start + random.below(cols.end - cols.start)).collect();
            self.triples.extend(own.into_iter().map(|col| (row, col, random.below(9) as i64 - 2)));
        }
        self.count += rows;
        self.count - rows..self.count
    }
}

/// A product with rows for each accumulator.
fn mixed(seed: u64) -> Operands {
    let random = &mut Random(seed);
    let mut b = Rows::default();
    let tiny = b.add(random, 30, 5, 500..520);
    let single = b.add(random, 200, 1, 0..300);
    let far_singles = b.add(random, 150, 1, 0..WIDTH);
    let clustered = b.add(random, 20, 30, 69_800..WIDTH);
    let scattered = b.add(random, 6, 14, 0..WIDTH);
    let medium = b.add(random, 40, 40, 0..WIDTH);
    let long = b.add(random, 4, 1500, 0..WIDTH);

    let mut a = Rows::default();
    a.add(random, 4, 3, tiny.clone());
    a.add(random, 2, 12, clustered.clone());
    a.add(random, 1, 0, tiny.clone());
    a.add(random, 3, 7, tiny);
    a.add(random, 2, 150, single);
    a.add(random, 1, 150, far_singles);
    a.add(random, 3, 9, scattered);
    a.add(random, 2, 20, medium);
    a.add(random, 1, 9, long.clone());
    a.add(random, 1, 2, long.clone());
    a.add(random, 1, 400, 0..long.end);
    a.add(random, 2, 3, clustered);
    Operands { shape: (a.count, b.count, WIDTH), a: a.triples, b: b.triples }
}

/// A step that drops entries.
#[derive(Clone, Copy, Debug)]
enum Step<'a> {
    Mask(&'a MaskCase),
    Above(i64),
    Upper(i64),
    OffDiagonal(i64),
    Largest(u64),
    Smallest(u64),
}

struct MaskCase {
    name: &'static str,
    positions: Positions,
    matrix: Matrix<bool>,
    complemented: bool,
}

impl std::fmt::Debug for MaskCase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, complemented: {}", self.name, self.complemented)
    }
}

/// A mask with one in `step` of the product's positions, and `extra` others in each row but every fifth, which is empty.
fn mask_case(operands: &Operands, name: &'static str, step: usize, extra: u64, complemented: bool) -> MaskCase {
    let (rows, _, cols) = operands.shape;
    let mut random = Random(extra);
    let product = multiply(operands, oracle::PLUS_PAIR);
    let mut positions: Positions = product.iter().step_by(step).map(|&(row, col, _)| (row, col)).collect();
    positions.extend((0..rows * extra).map(|k| (k / extra, random.below(cols))));
    positions.retain(|&(row, _)| row % 5 != 4);
    let matrix = Matrix::from_triples((rows, cols), positions.iter().map(|&(row, col)| (row, col, true))).unwrap();
    let format = if name == "bitmap" { Format::Bitmap } else { Format::Sparse };
    MaskCase { name, positions, matrix: matrix.to_format(format).unwrap(), complemented }
}

fn mask_cases(operands: &Operands) -> Vec<MaskCase> {
    let kinds = [("short", 7, 1), ("long", 2, 400), ("bitmap", 2, 3)];
    let both = |(name, step, extra)| [false, true].map(|not| mask_case(operands, name, step, extra, not));
    kinds.into_iter().flat_map(both).collect()
}

fn multiply<T: Numeric>(operands: &Operands, ring: Ring<T>) -> Triples<T> {
    let mut rows_of_b = BTreeMap::<u64, Vec<(u64, T)>>::new();
    for &(k, col, y) in &operands.b {
        rows_of_b.entry(k).or_default().push((col, y.cast()));
    }
    let mut sums = BTreeMap::new();
    for &(row, k, x) in &operands.a {
        for &(col, y) in rows_of_b.get(&k).into_iter().flatten() {
            let term = (ring.multiply)(x.cast(), y);
            sums.entry((row, col)).and_modify(|sum| *sum = (ring.add)(*sum, term)).or_insert(term);
        }
    }
    sums.into_iter().map(|((row, col), sum)| (row, col, sum)).collect()
}

/// The `count` first entries of each row, in order of `key` and then of column.
fn best<T: Numeric>(entries: &Triples<T>, count: u64, key: impl Fn(T) -> i64) -> Triples<T> {
    let mut kept = Vec::new();
    for row in entries.chunk_by(|x, y| x.0 == y.0) {
        let mut row = row.to_vec();
        row.sort_by_key(|&(_, col, value)| (key(value), col));
        row.truncate(count as usize);
        row.sort_by_key(|&(_, col, _)| col);
        kept.extend(row);
    }
    kept
}

impl Step<'_> {
    fn on_triples<T: Numeric>(self, mut entries: Triples<T>) -> Triples<T> {
        match self {
            Self::Mask(mask) => {
                entries.retain(|&(row, col, _)| mask.positions.contains(&(row, col)) != mask.complemented)
            }
            Self::Above(limit) => entries.retain(|&(_, _, value)| value.cast::<i64>() > limit),
            Self::Upper(k) => entries.retain(|&(row, col, _)| col as i64 - row as i64 >= k),
            Self::OffDiagonal(k) => entries.retain(|&(row, col, _)| col as i64 - row as i64 != k),
            Self::Largest(count) => return best(&entries, count, |value| -value.cast::<i64>()),
            Self::Smallest(count) => return best(&entries, count, |value| value.cast::<i64>()),
        }
        entries
    }

    fn on_expression<T: Real>(self, product: Expr<T, 2>) -> Expr<T, 2> {
        match self {
            Self::Mask(mask) if mask.complemented => product.mask(!mask.matrix.structure()),
            Self::Mask(mask) => product.mask(mask.matrix.structure()),
            Self::Above(limit) => product.select(IntoOperator::<T>::right(Gt, limit.cast::<T>())),
            Self::Upper(k) => product.select(Triu(k)),
            Self::OffDiagonal(k) => product.select(OffDiag(k)),
            Self::Largest(count) => product.largest(count),
            Self::Smallest(count) => product.smallest(count),
        }
    }
}

fn sparse<T: Numeric>(shape: (u64, u64), triples: &Triples<i64>) -> Matrix<T> {
    let cast = triples.iter().map(|&(row, col, value)| (row, col, value.cast::<T>()));
    Matrix::from_triples(shape, cast).unwrap().to_format(Format::Sparse).unwrap()
}

impl Operands {
    fn product<T: Numeric>(&self, semiring: Semiring<T>) -> Expr<T, 2> {
        let (rows, inner, cols) = self.shape;
        sparse::<T>((rows, inner), &self.a).mxm(sparse::<T>((inner, cols), &self.b), semiring).method(Method::RowWise)
    }

    /// Checks the product by a named semiring, followed by each list of steps.
    fn check<T: Real>(&self, ring: Ring<T>, step_lists: &[Vec<Step<'_>>]) {
        self.check_on(&Vec::from_iter(engines()), ring, step_lists);
    }

    fn check_on<T: Real>(&self, engines: &[&Engine], ring: Ring<T>, step_lists: &[Vec<Step<'_>>]) {
        let whole = multiply(self, ring);
        let product = self.product(ring.name.parse::<Semiring<T>>().unwrap());
        for steps in step_lists {
            let mut want = whole.clone();
            let mut expression = product.clone();
            for step in steps {
                want = step.on_triples(want);
                expression = step.on_expression(expression);
            }
            for engine in engines {
                let got = expression.eval(engine).unwrap().to_triples().unwrap();
                let difference = got.iter().zip(&want).find(|(got, want)| got != want);
                assert_eq!((difference, got.len()), (None, want.len()), "{} {steps:?} {engine:?}", ring.name);
            }
        }
    }
}

fn with_threads(threads: usize) -> Engine {
    Engine::builder().backend(Backend::Cpu).threads(threads).build().unwrap()
}

#[test]
fn the_mixed_product_reaches_every_accumulator_of_the_cpu() {
    let operands = mixed(1);
    let product = operands.product(Semiring::<f64>::new(Plus, Times));
    let mask = mask_case(&operands, "short", 7, 1, false);
    let (_, said) = with_burble(|| {
        for expression in [product.clone(), product.largest(5), product.mask(mask.matrix.structure())] {
            expression.eval(&cpus()[0]).unwrap();
        }
    });
    for name in ["short", "dense", "dense windows", "dense top-k", "hash", "masked, matched"] {
        assert!(said.values("accumulator").contains(&name), "{name} is not in {said}");
    }
    assert!(!said.ran("compact") && !said.ran("select") && !said.decided("select"), "{said}");
}

#[test]
fn every_mask_goes_with_every_filter() {
    let operands = mixed(1);
    let masks = mask_cases(&operands);
    let filters = [vec![], vec![Step::Above(4)], vec![Step::Largest(5)], vec![Step::Above(0), Step::Smallest(40)]];
    let mut step_lists = filters.to_vec();
    for mask in &masks {
        step_lists.extend(filters.iter().map(|filter| [&[Step::Mask(mask)], &filter[..]].concat()));
    }
    operands.check(oracle::PLUS_TIMES, &step_lists);
}

#[test]
fn a_mask_a_select_and_a_top_k_apply_in_the_order_written() {
    let operands = mixed(2);
    let mask = mask_case(&operands, "short", 3, 2, true);
    let steps = [Step::Mask(&mask), Step::Upper(505), Step::Largest(4)];
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let mut step_lists: Vec<_> = orders.iter().map(|order| order.map(|k| steps[k]).to_vec()).collect();
    step_lists.push(vec![Step::OffDiagonal(510), Step::Above(1), Step::Largest(9), Step::Smallest(2)]);
    step_lists.extend([0, 1, 200, 1 << 40].map(|count| vec![Step::Largest(count)]));
    operands.check(oracle::PLUS_TIMES, &step_lists);
}

#[test]
fn every_kind_of_semiring_takes_every_accumulator() {
    let operands = mixed(3);
    let allows = mask_case(&operands, "short", 5, 1, false);
    let forbids = mask_case(&operands, "short", 5, 1, true);
    let step_lists = [
        vec![],
        vec![Step::Mask(&allows)],
        vec![Step::Mask(&forbids), Step::Largest(6)],
        vec![Step::Smallest(6)],
        vec![Step::Above(0)],
    ];
    // The first has no loop of its own, the second counts, and the third has an iso result.
    operands.check(oracle::PLUS_MINUS, &step_lists);
    operands.check(oracle::PLUS_PAIR, &step_lists);
    operands.check(oracle::ANY_PAIR, &step_lists);
    operands.check(oracle::MIN_PLUS, &step_lists);
}

#[test]
fn a_stencil_is_right_up_to_a_row_that_breaks_it() {
    let random = &mut Random(9);
    let mut b = Rows::default();
    for row in 0..120 {
        b.add(random, 1, if row == 100 { 70 } else { 4 }, row..row + if row == 100 { 200 } else { 6 });
    }
    let a = (0..105).flat_map(|row| [0, 1, 2, 12].map(|shift| (row, row + shift, (row + shift) as i64 % 4))).collect();
    let operands = Operands { shape: (105, 120, 300), a, b: b.triples };
    let (_, said) = with_burble(|| operands.product(Semiring::<f64>::new(Plus, Times)).eval(&cpus()[0]).unwrap());
    assert!(said.chose("accumulator", "stencil"), "{said}");
    operands.check(oracle::PLUS_TIMES, &[vec![], vec![Step::Upper(2), Step::Largest(3)]]);
    operands.check(oracle::PLUS_PAIR, &[vec![]]);
    operands.check(oracle::MIN_PLUS, &[vec![]]);
}

#[test]
fn an_iso_operand_on_either_side_is_read_as_its_value() {
    let operands = mixed(4);
    let iso = |triples: &Triples<i64>| triples.iter().map(|&(row, col, _)| (row, col, 3)).collect::<Vec<_>>();
    for operands in [Operands { a: iso(&operands.a), ..operands.clone() }, Operands { b: iso(&operands.b), ..operands }]
    {
        operands.check(oracle::PLUS_MINUS, &[vec![]]);
        operands.check(oracle::PLUS_TIMES, &[vec![], vec![Step::Largest(3)]]);
    }
}

#[test]
fn a_product_by_column_keeps_the_order_of_the_multipliers_operands() {
    let operands = mixed(5);
    let (rows, inner, cols) = operands.shape;
    let (a, b) = (sparse::<i64>((rows, inner), &operands.a), sparse::<i64>((inner, cols), &operands.b));
    let want = multiply(&operands, Ring { multiply: |x, y| y - x, ..oracle::PLUS_MINUS });
    for semiring in [Semiring::<i64>::new(Plus, Minus), "plus_minus".parse().unwrap()] {
        for engine in engines() {
            let transposed = b.t().mxm(a.t(), semiring).method(Method::RowWise).eval(engine).unwrap();
            assert_eq!(transposed.layout(), Layout::ByColumn);
            assert!(transposed.t().to_triples().unwrap() == want, "{engine:?}");
        }
    }
}

#[test]
fn a_diagonal_or_a_selection_on_either_side_scales_the_other_operand() {
    let Operands { shape: (rows, inner, _), a: matrix, .. } = mixed(6);
    let diagonal = |len: u64, step: usize| (0..len).step_by(step).map(|k| (k, k, k as i64 % 5)).collect::<Vec<_>>();
    let reversal = |len: u64| (0..len).map(|k| (k, len - 1 - k, k as i64 % 5)).collect::<Vec<_>>();
    // These lack only the entries that would give no term.
    let where_needed = |len: u64, is_needed: fn(&(u64, u64, i64), u64) -> bool| {
        let mut entries = diagonal(len, 1);
        entries.retain(|&(k, ..)| matrix.iter().any(|entry| is_needed(entry, k)));
        assert!(entries.len() < len as usize);
        entries
    };
    let lefts = [where_needed(rows, |entry, k| entry.0 == k), diagonal(rows, 1), diagonal(rows, 2), reversal(rows)];
    let rights =
        [where_needed(inner, |entry, k| entry.1 == k), diagonal(inner, 1), diagonal(inner, 2), reversal(inner)];
    let on_left = lefts.map(|a| Operands { shape: (rows, rows, inner), a, b: matrix.clone() });
    let on_right = rights.map(|b| Operands { shape: (rows, inner, inner), a: matrix.clone(), b });
    for operands in on_left.iter().chain(&on_right) {
        operands.check(oracle::PLUS_MINUS, &[vec![], vec![Step::Largest(2)]]);
        operands.check(Ring { name: "plus_second", multiply: |_, y| y, ..oracle::PLUS_MINUS }, &[vec![]]);
        operands.check(oracle::ANY_PAIR, &[vec![]]);
    }
}

/// A few rows of A that meet every row of B, among light ones, or if `rows` is 1 such a row alone.
fn heavy(rows: u64) -> Operands {
    let random = &mut Random(7);
    let mut b = Rows::default();
    let all = b.add(random, 200, 1100, 0..5000);
    let mut a = Rows::default();
    for row in 0..rows {
        a.add(random, 1, if row % 4 == 0 { 900 } else { 3 }, all.clone());
    }
    Operands { shape: (rows, b.count, 5003), a: a.triples, b: b.triples }
}

#[test]
fn heavy_rows_are_shared_among_threads() {
    let operands = heavy(5);
    let allows = mask_case(&operands, "short", 9, 1, false);
    let forbids = mask_case(&operands, "short", 9, 1, true);
    let step_lists =
        [vec![], vec![Step::Mask(&allows)], vec![Step::Mask(&forbids), Step::Largest(7)], vec![Step::Above(150)]];
    operands.check_on(&[&with_threads(8)], oracle::PLUS_TIMES, &step_lists);
    operands.check(oracle::PLUS_TIMES, &step_lists[2..3]);
}

#[test]
fn a_single_heavy_row_takes_every_mask() {
    let operands = heavy(1);
    let masks = mask_cases(&operands);
    let mut step_lists: Vec<_> = masks.iter().map(|mask| vec![Step::Mask(mask)]).collect();
    step_lists.push(vec![Step::Above(150), Step::Smallest(3)]);
    let engines = [&with_threads(3), &cpus()[0]];
    operands.check_on(&engines, oracle::PLUS_TIMES, &step_lists);
    operands.check_on(&engines, oracle::PLUS_MINUS, &step_lists);
    operands.check_on(&engines, oracle::ANY_PAIR, &step_lists[..2]);
}

#[test]
fn float_sums_repeat_bit_for_bit_at_any_thread_count_and_level() {
    let by_threads = [1, 2, 7].map(with_threads);
    for operands in [mixed(8), heavy(5), heavy(1)] {
        let (rows, inner, cols) = operands.shape;
        let rounded = |matrix: Matrix<f64>| matrix.map(|value| (value + 2.5).sin()).unwrap();
        let (a, b) = (rounded(sparse((rows, inner), &operands.a)), rounded(sparse((inner, cols), &operands.b)));
        let product = a.mxm(&b, (Plus, Times)).method(Method::RowWise);
        for expression in [product.clone(), product.largest(5)] {
            let bits = |engine: &Engine| {
                let result = expression.eval(engine).unwrap();
                result.iter().unwrap().map(|(row, col, sum)| (row, col, sum.to_bits())).collect::<Vec<_>>()
            };
            let want = bits(&cpus()[0]);
            for engine in by_threads.iter().chain(cpus()) {
                assert!(bits(engine) == want, "{engine:?}");
            }
        }
    }
}

#[test]
fn nan_is_the_worst_sum_and_a_negative_zero_is_an_entry() {
    // Each of 40 rows of B has the same 6 columns, so that the one row of A is not short.
    let values = [f64::NAN, -0.0, f64::NEG_INFINITY, 2.0, f64::INFINITY, 2.0];
    let b = (0..40).flat_map(|k| (0..6).map(move |col| (k, 50 * col, values[col as usize])));
    let b = Matrix::from_triples((40, 300), b).unwrap();
    let a = Matrix::from_triples((90, 40), (0..40).map(|k| (1, k, 1.0))).unwrap();
    let product = a.mxm(&b, (Plus, Times)).method(Method::RowWise);
    for engine in engines() {
        let columns = |expression: Expr<f64, 2>| {
            expression.eval(engine).unwrap().iter().unwrap().map(|(_, col, _)| col / 50).collect::<Vec<_>>()
        };
        assert_eq!(product.eval(engine).unwrap().get(1, 50).unwrap().map(f64::to_bits), Some((-0.0_f64).to_bits()));
        assert_eq!(columns(product.largest(2)), [3, 4]);
        assert_eq!(columns(product.largest(4)), [1, 3, 4, 5]);
        assert_eq!(columns(product.smallest(1)), [2]);
        assert_eq!(columns(product.smallest(5)), [1, 2, 3, 4, 5]);
    }
}
