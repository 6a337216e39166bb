//! The operations on matrices large enough for every piece, bin and band, against maps of positions.

use std::collections::BTreeMap;

use maskmul::algebra::*;
use maskmul::{Backend, Engine, Error, Expr, Format, Layout, Matrix, Method, Vector};

use crate::support::{Random, cpus, engines, gpu, with_burble};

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

fn vector(size: u64, column: &Map) -> Vector<i64> {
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

#[track_caller]
fn check(expr: &Expr<i64, 2>, want: &Map) {
    for engine in engines() {
        assert!(map_of(&expr.eval(engine).unwrap()) == *want, "{expr:?} on {engine:?}");
    }
}

#[track_caller]
fn check_vector(expr: &Expr<i64, 1>, want: &Map) {
    for engine in engines() {
        assert!(map_of(&expr.eval(engine).unwrap().as_column()) == *want, "{expr:?} on {engine:?}");
    }
}

#[test]
fn a_row_wise_product_is_right_for_rows_of_every_length_under_every_mask() {
    let (n, width) = (400, 3000);
    let (a, b, m) = (uneven(1, (n, n), 900, 1), uneven(2, (n, width), 1500, 0), uneven(3, (n, width), 4000, 300));
    let (x, y, mask, whole) = (matrix((n, n), &a), matrix((n, width), &b), matrix((n, width), &m), product(&a, &b));
    for layout in [Layout::ByRow, Layout::ByColumn] {
        let [x, y] = [&x, &y].map(|operand| operand.to_layout(layout).unwrap());
        let rows = x.mxm(&y, (Plus, Minus)).method(Method::RowWise);
        check(&rows, &whole);
        check(&rows.mask(mask.values()), &kept(&whole, |at, _| m.get(&at).is_some_and(|&x| x != 0)));
        check(
            &rows.mask(!mask.to_format(Format::Bitmap).unwrap().structure()),
            &kept(&whole, |at, _| !m.contains_key(&at)),
        );
    }
    check(&x.mxm(&y, (Any, Pair)), &whole.keys().map(|&at| (at, 1)).collect());
}

/// Rows of 5, 10, 20 ... terms; one with too many for a team; and one that meets mostly empty rows of B.
#[test]
fn a_row_wise_product_is_right_for_every_size_of_team() {
    let (mut random, inner) = (Random(14), 100_000);
    for width in [3000, 1 << 24] {
        let b: Map = (0..4000)
            .chain(70_000..inner)
            .flat_map(|k| (0..5).map(move |j| ((k, (k * k + 600 * j) % 3000 * (width / 3000)), (k + j) as i64 % 7)))
            .collect();
        let lengths = (0..11).flat_map(|bits| std::iter::repeat_n(1 << bits, 140 >> (bits * 3 / 4))).chain([3000]);
        let rows =
            Vec::from_iter(lengths.map(|length| random.spread(length, 0..4000)).chain([(3999..70_000).collect()]));
        let a: Map =
            (0..).zip(&rows).flat_map(|(i, row)| row.iter().map(move |&k| ((i, k), (i + k) as i64 % 5))).collect();
        let [x, y] = [matrix((rows.len() as u64, inner), &a), matrix((inner, width), &b)]
            .map(|own| own.to_format(Format::Sparse).unwrap());
        let square = x.mxm(&y, (Plus, Minus)).method(Method::RowWise);
        check(&square, &product(&a, &b));
        if let Some(engine) = gpu() {
            let burble = with_burble(|| square.eval(engine)).1;
            let teams = burble.split_once("threads: [").unwrap().1.split_once(']').unwrap().0;
            assert!(teams.split(", ").all(|size| size != "0") && burble.contains("global sort: 2"), "{burble}");
        }
    }
}

#[test]
fn rows_that_meet_only_one_other_are_copied() {
    let b = uneven(17, (500, 3000), 5000, 2);
    let a: Map = (0..700).filter(|i| i % 9 != 0).map(|i| ((i, i * 7 % 450), i as i64 % 5)).collect();
    let (x, y, constant) =
        (matrix((700, 500), &a), matrix((500, 3000), &b), |map: &Map| map.keys().map(|&at| (at, 2)).collect());
    check(&x.mxm(&y, (Plus, Minus)), &product(&a, &b));
    check(&x.mxm(y.filled(2_i64), (Plus, Minus)), &product(&a, &constant(&b)));
    check(&y.t().mxm(x.t(), (Plus, Minus)), &product(&transposed(&b), &transposed(&a)));
    assert!(engines().all(|engine| with_burble(|| x.mxm(&y, (Plus, Minus)).eval(engine)).1.contains("copy")));
}

#[test]
fn push_and_pull_agree_and_the_planner_switches_between_them() {
    let n = 5000;
    let a = uneven(4, (n, n), 9000, 8);
    let graph = matrix((n, n), &a).with_both_layouts(&cpus()[0]).unwrap();
    let seen = uneven(5, (n, 1), 0, 1);
    for (step, expected) in [(1000, "method: push"), (1, "method: pull")] {
        let u: Map = (0..n)
            .step_by(step)
            .map(|i| ((i + step as u64 / 2, 0), i as i64 % 5))
            .filter(|entry| entry.0.0 != 3)
            .collect();
        let (frontier, unseen) = (vector(n, &u), !vector(n, &seen).structure());
        let (right, left) = (product(&a, &u), transposed(&product(&transposed(&u), &a)));
        for method in [Method::Dot, Method::RowWise] {
            check_vector(&graph.mxv(&frontier, (Plus, Minus)).method(method), &right);
            let step = frontier.vxm(&graph, (Plus, Minus)).mask(unseen.clone()).method(method);
            check_vector(&step, &kept(&left, |at, _| !seen.contains_key(&at)));
            let least =
                u.iter().flat_map(|(&(k, _), x)| a.range((k, 0)..(k + 1, 0)).map(move |(&(_, j), y)| (j, x + y)));
            let least = least.fold(Map::new(), |mut least, (j, term)| {
                least.entry((j, 0)).and_modify(|own| *own = term.min(*own)).or_insert(term);
                least
            });
            check_vector(&frontier.vxm(&graph, (Min, Plus)).method(method), &least);
            let reached = frontier.vxm(&graph, (Any, Pair)).method(method);
            check_vector(&reached, &left.keys().map(|&at| (at, 1)).collect());
        }
        for engine in engines() {
            let burble = with_burble(|| graph.mxv(&frontier, (Any, Pair)).eval(engine)).1;
            assert!(
                burble.contains(expected) && burble.contains("would cost") && !burble.contains("transpose"),
                "{burble}"
            );
        }
    }
}

#[test]
fn sparse_times_full_is_right_at_any_width() {
    let n = 700;
    let a = kept(&uneven(6, (n, n), 3000, 2), |(i, _), _| i != 5);
    for width in [1, 3, 8, 85, 132] {
        let values: Vec<i64> = (0..(n * width) as i64).map(|k| k * k % 13).collect();
        let (x, full) = (matrix((n, n), &a), Matrix::from_dense((n, width), Layout::ByRow, values).unwrap());
        let want = product(&a, &map_of(&full));
        check(&x.mxm(&full, (Plus, Minus)), &want);
        check(&x.mxm(&full, "plus_minus".parse::<Semiring<i64>>().unwrap()), &want);
        check(&full.t().mxm(x.t(), (Plus, Rminus)), &transposed(&want));
    }
}

#[test]
fn unions_and_intersections_are_right_in_every_pair_of_formats() {
    for shape in [(300, 400), (1, 120_000)] {
        let (a, b) = (uneven(7, shape, 50_000, 60), uneven(8, shape, 30_000, 90));
        let both: Map = a.iter().filter_map(|(at, x)| Some((*at, x - b.get(at)?))).collect();
        let either: Map = a.iter().chain(&b).chain(&both).map(|(&at, &x)| (at, x)).collect();
        for formats in [
            [Format::Sparse; 2],
            [Format::Sparse, Format::Bitmap],
            [Format::Bitmap, Format::Hypersparse],
            [Format::Bitmap; 2],
        ] {
            let [x, y] =
                [(&a, formats[0]), (&b, formats[1])].map(|(map, format)| matrix(shape, map).to_format(format).unwrap());
            check(&x.union(&y, Minus), &either);
            check(&x.intersection(&y, Minus), &both);
            check(&x.select(Tril(100)).select(Gt.right(2)), &kept(&a, |(i, j), x| j <= i + 100 && x > 2));
            check_vector(&x.reduce_rows(Plus), &folded(&a, |at| at.0));
            check_vector(&x.reduce_columns(Plus), &folded(&a, |at| at.1));
        }
    }
}

pub fn top(map: &Map, count: usize) -> Map {
    let mut entries: Vec<_> = map.iter().map(|(&(i, j), &x)| (i, -x, j)).collect();
    entries.sort();
    entries.chunk_by(|a, b| a.0 == b.0).flat_map(|row| row.iter().take(count)).map(|&(i, x, j)| ((i, j), -x)).collect()
}

#[test]
fn a_product_that_is_thinned_or_folded_is_computed_in_bands() {
    for gap in [1, 1 << 50] {
        let spread = |map: Map| -> Map { map.into_iter().map(|((i, j), x)| ((i * gap, j * gap), x)).collect() };
        let (n, a) = (500 * gap, spread(uneven(9, (500, 500), 600, 5)));
        let (x, whole) = (matrix((n, n), &a), product(&a, &a));
        let (weights, square) = (folded(&a, |at| at.0), x.mxm(&x, (Plus, Minus)));
        let scales = vector(n, &weights).outer(vector(n, &weights), Minus);
        let scaled =
            whole.iter().filter_map(|(&(i, j), x)| Some(((i, j), x * (weights.get(&(i, 0))? - weights.get(&(j, 0))?))));
        let scaled = scaled.collect();
        for backend in [Backend::Cpu].into_iter().chain(gpu().map(Engine::backend)) {
            let engine = &Engine::builder()
                .backend(backend)
                .memory_limit(if backend == Backend::Cpu { 400_000 } else { 2_500_000 })
                .build()
                .unwrap();
            let (best, burble) =
                with_burble(|| square.mask(!x.structure()).select(OffDiag(0)).largest(10).eval(engine).unwrap());
            assert!(burble.contains("bands of rows"), "{burble}");
            assert!(map_of(&best) == top(&kept(&whole, |at, _| at.0 != at.1 && !a.contains_key(&at)), 10));
            assert!(map_of(&square.intersection(&scales, Times).largest(3).eval(engine).unwrap()) == top(&scaled, 3));
            assert_eq!(square.reduce(Plus, engine).unwrap(), whole.values().sum::<i64>());
            assert!(map_of(&square.reduce_rows(Plus).eval(engine).unwrap().as_column()) == folded(&whole, |at| at.0));
            assert!(
                map_of(&square.reduce_columns(Plus).eval(engine).unwrap().as_column()) == folded(&whole, |at| at.1)
            );
        }
    }
}

#[test]
fn the_largest_values_put_nan_last_and_break_ties_by_index() {
    let values = Vector::from_dense(vec![f32::NAN, 0.0, -1.5, -0.0, f32::NEG_INFINITY, 7.0]).unwrap();
    for engine in engines() {
        let indices =
            |expr: Expr<f32, 1>| expr.eval(engine).unwrap().iter().unwrap().map(|entry| entry.0).collect::<Vec<_>>();
        assert_eq!((indices(values.largest(2)), indices(values.largest(5))), (vec![1, 5], vec![1, 2, 3, 4, 5]));
        assert_eq!((indices(values.smallest(3)), indices(values.largest(0))), (vec![1, 2, 4], vec![]));
    }
}

#[test]
fn a_long_vector_is_ordered_as_a_short_one_is() {
    let values = [f32::NAN, 0.0, -1.5, -0.0, f32::NEG_INFINITY, 7.0, 1e-30].repeat(50);
    let vector = Vector::from_dense(values.clone()).unwrap();
    for (sign, count) in [-1.0, 1.0].into_iter().flat_map(|sign| [1, 60, 170, 320].map(|count| (sign, count))) {
        let key = |k: &u64| (values[*k as usize].is_nan(), (sign * values[*k as usize]).max(f32::NEG_INFINITY));
        let mut want = Vec::from_iter(0..350);
        want.sort_by(|x, y| key(x).partial_cmp(&key(y)).unwrap());
        want.truncate(count as usize);
        want.sort();
        let best = if sign < 0.0 { vector.largest(count) } else { vector.smallest(count) };
        for engine in engines() {
            assert!(best.eval(engine).unwrap().iter().unwrap().map(|entry| entry.0).eq(want.clone()), "{sign} {count}");
        }
    }
}

#[test]
fn a_row_a_column_and_a_range_are_right_and_a_transpose_may_have_long_gaps() {
    let (shape, clustered) = ((300, 100_000), |(i, j): (u64, u64)| {
        (i, [j, 20_000 + j * 5000, 99_700 + j][(j > 150) as usize * 2 + (j < 5) as usize])
    });
    let a: Map = uneven(16, (300, 300), 900, 40).into_iter().map(|(at, x)| (clustered(at), x)).collect();
    let x = matrix(shape, &a).to_format(Format::Sparse).unwrap();
    check(&x.t().stored(Layout::ByRow), &transposed(&a));
    let moved = |keeps: fn(u64, u64) -> Option<(u64, u64)>| {
        a.iter().filter_map(|(&(i, j), &x)| Some((keeps(i, j)?, x))).collect::<Map>()
    };
    check_vector(&x.row(7), &moved(|i, j| (i == 7).then_some((j, 0))));
    check_vector(&x.column(25_000), &moved(|i, j| (j == 25_000).then_some((i, 0))));
    check(
        &x.extract(9..200, 100..99_900),
        &moved(|i, j| ((9..200).contains(&i) && (100..99_900).contains(&j)).then(|| (i - 9, j - 100))),
    );
}

#[test]
fn a_permutation_renumbers_and_its_assignment_undoes_that() {
    let (n, a) = (900, uneven(10, (900, 900), 2000, 4));
    let (x, order) = (matrix((n, n), &a), (0..n).map(|i| i * 77 % n).collect::<Vec<_>>());
    let place: BTreeMap<u64, u64> = order.iter().copied().zip(0..).collect();
    let (listed, want) =
        (Vector::from_dense(order.clone()).unwrap(), a.iter().map(|((i, j), &x)| ((place[i], place[j]), x)).collect());
    check(&x.extract(&listed, order.clone()), &want);
    for engine in engines() {
        let mut back = Matrix::<i64>::new((n, n)).unwrap();
        back.update(matrix((n, n), &want)).at(&listed, &listed).run(engine).unwrap();
        assert!(map_of(&back) == a);
        assert!(back.fill(1).at([1, 1], ..).run(engine).unwrap_err().to_string().contains("1 is listed twice"));
        assert!(back.extract([n], ..).eval(engine).unwrap_err().to_string().contains("900 is not within 0..900"));
        assert!(back.update(&x).accum(FirstI).run(engine).unwrap_err().to_string().contains("positional"));
        assert!(map_of(&back) == a);
    }
}

#[test]
fn a_region_is_emptied_or_filled_and_nothing_beside_it_changes() {
    for (gap, layout) in [(1, Layout::ByRow), (1, Layout::ByColumn), (1 << 40, Layout::ByRow)] {
        let (n, a) = (300 * gap, uneven(18, (300, 300), 900, 2));
        let a: Map = a.into_iter().map(|((i, j), x)| ((i * gap, j * gap), x)).collect();
        let (x, rows) = (
            matrix((n, n), &a).to_layout(layout).unwrap(),
            Vec::from_iter((0..90).map(|k| k * 77 % 300 * gap + k % 2 * (gap - 1))),
        );
        let inside = |(i, j): (u64, u64)| rows.contains(&i) && (40 * gap..200 * gap).contains(&j);
        for engine in engines() {
            let (mut emptied, mut filled) = (x.clone(), x.clone());
            let nothing = Matrix::<i64>::new((rows.len() as u64, 160 * gap)).unwrap();
            emptied.update(nothing).at(&rows[..], 40 * gap..200 * gap).run(engine).unwrap();
            assert!(map_of(&emptied) == kept(&a, |at, _| !inside(at)));
            filled.fill(50).mask(x.structure()).at(&rows[..], 40 * gap..200 * gap).run(engine).unwrap();
            assert!(map_of(&filled) == a.iter().map(|(&at, &x)| (at, if inside(at) { 50 } else { x })).collect());
        }
    }
}

#[test]
fn a_region_of_a_vast_full_matrix_or_mask_costs_only_its_own_size() {
    let (shape, engine) = ((1 << 20, 1 << 20), &cpus()[0]);
    let (mut full, mut few) = (Matrix::full(shape, 1).unwrap(), matrix(shape, &[((1, 1), 7), ((5, 5), 8)].into()));
    few.fill(3).mask(full.filled(false).values()).at(.., 1..1 << 20).run(engine).unwrap();
    few.fill(4).mask(full.structure()).at([5], 4..6).run(engine).unwrap();
    assert_eq!(map_of(&few), [((1, 1), 7), ((5, 4), 4), ((5, 5), 4)].into());
    full.update(matrix((2, 2), &[((0, 0), 9)].into()))
        .at(0..2, 0..2)
        .mask(few.structure())
        .replace()
        .run(engine)
        .unwrap();
    assert_eq!(map_of(&full), [((5, 4), 1), ((5, 5), 1)].into());
}

#[test]
fn a_dense_target_is_updated_in_place_and_its_clones_are_not() {
    for engine in engines() {
        let mut target = Vector::from_dense((0..50).collect::<Vec<i64>>()).unwrap();
        target.update(Vector::from_pairs(50, [(3, 10)]).unwrap()).accum(Minus).run(engine).unwrap();
        let before = target.clone();
        let few = Vector::from_pairs(50, [(3, true), (4, true)]).unwrap();
        let burble = with_burble(|| target.fill(99).mask(few.structure()).run(engine).unwrap()).1;
        assert!(burble.contains("scatter: 2 entries"), "{burble}");
        assert_eq!(
            (&before.to_dense(0).unwrap()[2..6], &target.to_dense(0).unwrap()[2..6]),
            (&[2, -7, 4, 5][..], &[2, 99, 99, 5][..])
        );
    }
}

#[test]
fn the_target_may_be_both_operands_and_the_mask() {
    let start =
        Matrix::from_triples((4, 4), [(0, 1, 2), (1, 2, 5), (0, 2, 3), (2, 3, 11), (1, 3, 7), (3, 0, 13), (2, 0, 1)])
            .unwrap();
    for engine in engines() {
        let mut a = start.clone();
        a.update(a.mxm(&a, (Plus, Times)).mask(a.values())).replace().run(engine).unwrap();
        assert_eq!(a.to_triples().unwrap(), [(0, 2, 10), (1, 3, 55), (2, 0, 143)]);
    }
}

#[test]
fn single_changes_are_seen_at_once_and_by_the_next_operation() {
    for (format, gap) in [(Format::Sparse, 1), (Format::Bitmap, 1), (Format::Hypersparse, 1 << 55)] {
        let (mut random, shape) = (Random(11), (20 * gap, 20 * gap));
        let (mut x, mut want) = (Matrix::<i64>::new(shape).unwrap().to_format(format).unwrap(), Map::new());
        for step in 0..3000 {
            let (i, j, earlier) =
                (random.below(20) * gap, random.below(20) * gap, (step % 500 == 0).then(|| (x.clone(), want.clone())));
            match random.below(3) {
                0 => assert_eq!(x.remove(i, j).unwrap(), want.remove(&(i, j))),
                _ => assert_eq!(x.set(i, j, step).unwrap(), want.insert((i, j), step)),
            }
            assert_eq!(x.entries(), want.len() as u64);
            if let Some((old, old_want)) = earlier {
                check(&x.t().apply(Identity), &transposed(&want));
                assert!(map_of(&old) == old_want);
            }
        }
        assert!(matches!(x.set(shape.0, 0, 1), Err(Error::OutOfRange { .. })));
    }
}

#[test]
fn changes_merge_into_a_large_matrix_whether_it_is_iso_or_not() {
    for (gap, old, new) in [(1, None, 5), (1, Some(5), 5), (1 << 40, Some(5), 6), (1 << 40, None, 5)] {
        let entries = uneven(12, (3000, 3000), 2000, 20).into_iter();
        let mut want: Map = entries.map(|((i, j), x)| ((i * gap, j * gap), old.unwrap_or(x))).collect();
        let (mut x, mut random) = (matrix((4000 * gap, 4000 * gap), &want), Random(13));
        for at in want.keys().step_by(40).copied().collect::<Vec<_>>() {
            let (i, j) = (random.below(4000) * gap, random.below(4000) * gap);
            assert_eq!(
                (x.remove(at.0, at.1).unwrap(), x.set(i, j, new).unwrap()),
                (want.remove(&at), want.insert((i, j), new))
            );
        }
        assert!(map_of(&x) == want && x.is_iso() == (old == Some(new)));
    }
}

#[test]
fn a_result_too_large_for_memory_is_an_error_that_states_its_size() {
    let column = Matrix::from_triples((1 << 20, 2), (0..1 << 20).map(|i| (i, i % 2, i as f64)))
        .unwrap()
        .to_format(Format::Sparse)
        .unwrap();
    for expr in [column.mxm(column.t(), (Plus, Times)), column.kronecker(&column, Times)] {
        let error = expr.eval(&cpus()[0]).unwrap_err();
        assert!(matches!(error, Error::OutOfMemory { bytes, .. } if bytes >= 12 << 39), "{error}");
    }
}

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Paths {
    distance: f64,
    count: u64,
}

impl Record for Paths {
    const NAME: &str = "paths";
    const CUDA_FIELDS: &str = "double distance; unsigned long long count;";
}

struct Shorter<const MISTYPED: bool>;
struct Joined;

impl<const MISTYPED: bool> RecordOp<Paths> for Shorter<MISTYPED> {
    const CUDA: &str = match MISTYPED {
        true => "return x.lenght;",
        false => "return x.distance < y.distance ? x : y.distance < x.distance ? y : T{x.distance, x.count + y.count};",
    };

    fn apply(x: Paths, y: Paths) -> Paths {
        let distance = x.distance.min(y.distance);
        Paths { distance, count: [x, y].iter().filter(|own| own.distance == distance).map(|own| own.count).sum() }
    }
}

impl RecordOp<Paths> for Joined {
    const CUDA: &str = "return {x.distance + y.distance, x.count * y.count};";

    fn apply(x: Paths, y: Paths) -> Paths {
        Paths { distance: x.distance + y.distance, count: x.count * y.count }
    }
}

#[test]
fn a_record_goes_through_every_kind_of_kernel() {
    let (n, a) = (300, uneven(12, (300, 300), 900, 8));
    let x = matrix((n, n), &a).map(|length| Paths { distance: (length % 3).abs() as f64, count: 1 }).unwrap();
    let mut want = BTreeMap::new();
    for (i, k, first) in x.iter().unwrap() {
        for (&(_, j), _) in a.range((k, 0)..(k + 1, 0)) {
            let term = Joined::apply(first, x.get(k, j).unwrap().unwrap());
            want.entry((i, j)).and_modify(|sum| *sum = Shorter::<false>::apply(*sum, term)).or_insert(term);
        }
    }
    let none = Paths { distance: f64::INFINITY, count: 0 };
    let shorter = Reducer::of_record::<Shorter<false>>(none);
    let square = x.mxm(&x, Semiring::from_parts(shorter, Operator::of_record::<Joined>()));
    for engine in engines() {
        let entries = |expr: Expr<Paths, 2>| {
            expr.eval(engine).unwrap().iter().unwrap().map(|(i, j, x)| ((i, j), x)).collect::<BTreeMap<_, _>>()
        };
        let (inside, outside) = (square.mask(x.structure()).method(Method::Dot), square.mask(!x.structure()));
        assert!(entries(inside.union(outside, Operator::of_record::<Joined>())) == want);
        let lower = want.iter().filter(|(at, _)| at.1 <= at.0).map(|entry| *entry.1).reduce(Shorter::<false>::apply);
        assert_eq!(square.select(Tril(0)).reduce_rows(shorter).reduce(shorter, engine).ok(), lower);
        assert!(x.mask(x.values()).eval(engine).unwrap_err().to_string().contains("paths cannot be cast to bool"));
    }
    if let Some(engine) = gpu() {
        let error = x.reduce(Reducer::of_record::<Shorter<true>>(none), engine).unwrap_err();
        assert!(matches!(&error, Error::Compile { log, .. } if log.contains("lenght")), "{error}");
    }
}

#[test]
fn a_square_is_right_whether_or_not_its_matrix_proves_symmetric() {
    let (n, half) = (600, uneven(15, (600, 600), 900, 20));
    let symmetric: Map =
        half.keys().chain(transposed(&half).keys()).map(|&(i, j)| ((i, j), (i * j % 7) as i64)).collect();
    let mut nearly = symmetric.clone();
    *nearly.iter_mut().rfind(|(at, _)| at.0 != at.1).unwrap().1 += 1;
    for a in [symmetric, nearly] {
        for layout in [Layout::ByRow, Layout::ByColumn] {
            let x = matrix((n, n), &a).to_layout(layout).unwrap();
            let square = x.mxm(&x, (Plus, Minus)).mask(x.structure()).method(Method::Dot);
            check(&square, &kept(&product(&a, &a), |at, _| a.contains_key(&at)));
            if let Some(engine) = gpu() {
                let burble =
                    with_burble(|| x.mxm(&x, (Plus, Times)).mask(x.structure()).method(Method::Dot).eval(engine)).1;
                assert_eq!(burble.contains("will mirror"), a == transposed(&a), "{burble}");
            }
        }
    }
}

/// The largest record, which strains every kernel's shared memory.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Four([i64; 4]);

impl Record for Four {
    const NAME: &str = "four";
    const CUDA_FIELDS: &str = "long long a, b, c, d;";
}

struct EachPlus;

impl RecordOp<Four> for EachPlus {
    const CUDA: &str = "return {x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d};";

    fn apply(x: Four, y: Four) -> Four {
        Four(std::array::from_fn(|k| x.0[k] + y.0[k]))
    }
}

#[test]
fn a_record_of_32_bytes_fits_every_kernel() {
    let (n, four) = (300, |x: i64| Four([x, 2 * x, 3 * x, 4 * x]));
    let ring = Semiring::from_parts(Reducer::of_record::<EachPlus>(four(0)), Operator::of_record::<EachPlus>());
    let (a, full) = (uneven(17, (n, n), 900, 8), |width| {
        (0..n * width).map(|k| ((k / width, k % width), k as i64 % 5)).collect::<Map>()
    });
    for (b, width) in [(a.clone(), n), (full(1), 1), (full(40), 40)] {
        let negated = b.iter().map(|(&at, x)| (at, -x)).collect();
        let want = Vec::from_iter(transposed(&product(&a, &negated)).into_iter().map(|((i, j), x)| (i, j, four(x))));
        let [x, y] = [matrix((n, n), &a), matrix((n, width), &b)].map(|own| own.map(four).unwrap());
        for engine in engines() {
            let result = x.mxm(&y, ring).eval(engine).unwrap().t().stored(Layout::ByRow).eval(engine).unwrap();
            assert!(result.to_triples().unwrap() == want, "{width} on {engine:?}");
        }
    }
}
