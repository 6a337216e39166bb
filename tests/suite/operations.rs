//! The operations on matrices large enough for every piece, bin and band, against maps of positions.

use maskmul::algebra::*;
use maskmul::{Backend, Engine, Error, Expr, Format, Layout, Matrix, Method, Vector};

use crate::maps::{Map, check, check_vector, folded, kept, map_of, matrix, product, top, transposed, uneven, vector};
use crate::support::{Random, cpus, engines, gpu, with_burble};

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

#[test]
fn the_gpu_never_stores_what_a_top_k_or_a_select_drops() -> maskmul::Result<()> {
    if gpu().is_none() {
        return Ok(());
    }
    let mut random = Random(15);
    let mut rows = |count: u64, length: u64, width: u64| -> Map {
        let positions = (0..count).flat_map(|i| random.spread(length, 0..width).into_iter().map(move |j| (i, j)));
        positions.map(|(i, j)| ((i, j), (i + j) as i64 % 9)).collect()
    };
    let a = rows(100, 10, 1000);
    let b = rows(1000, 200, 50_000);
    let whole = product(&a, &b);
    let lazy = matrix((100, 1000), &a).mxm(matrix((1000, 50_000), &b), (Plus, Minus));
    let operand_bytes = 12 * (a.len() + b.len()) as u64;
    let whole_bytes = 12 * whole.len() as u64;

    let engine = Engine::builder().backend(Backend::Gpu).build()?;
    assert_eq!(map_of(&lazy.largest(3).eval(&engine)?), top(&whole, 3));
    assert_eq!(map_of(&lazy.select(Gt.right(8_i64)).eval(&engine)?), kept(&whole, |_, value| value > 8));
    assert!(engine.peak_gpu_memory() < operand_bytes + whole_bytes / 4, "{}", engine.peak_gpu_memory());
    Ok(())
}

/// One kernel serves both, with hash tables of two sizes in its shared memory.
#[test]
fn a_product_with_few_entries_in_a_row_can_be_followed_by_one_with_more() -> maskmul::Result<()> {
    if gpu().is_none() {
        return Ok(());
    }
    let engine = Engine::builder().backend(Backend::Gpu).build()?;
    let a: Map = (0..300).map(|k| ((k / 2, k), k as i64)).collect();
    for length in [33, 200] {
        let b: Map = (0..300).flat_map(|k| (0..length).map(move |j| ((k, k / 2 * length + j), j as i64))).collect();
        let lazy = matrix((150, 300), &a).mxm(matrix((300, 150 * length), &b), (Plus, Minus)).largest(3);
        let (result, burble) = with_burble(|| lazy.eval(&engine));
        assert_eq!(map_of(&result?), top(&product(&a, &b), 3));
        assert!(burble.ran("add in hash tables"), "{burble}");
    }
    Ok(())
}

/// Rows of 5, 10, 20 ... terms; one with too many for a team; and one that meets mostly empty rows of B.
#[test]
fn a_row_wise_product_is_right_for_every_size_of_team() {
    let (mut random, inner) = (Random(14), 100_000);
    for width in [3000, 600_000] {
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
            let teams = burble.values("teams")[0].trim_matches(['[', ']']);
            // Where terms lie close together, long rows go to accumulators instead.
            assert_eq!(teams.split(", ").all(|size| size != "0"), width > 3000, "{burble}");
            assert_eq!(burble.ran("add in windows"), width == 3000, "{burble}");
            assert!(burble.counts("global sort")[0] > 0, "{burble}");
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
    assert!(engines().all(|engine| with_burble(|| x.mxm(&y, (Plus, Minus)).eval(engine)).1.ran("copy")));
}

#[test]
fn push_and_pull_agree_and_the_planner_switches_between_them() {
    let n = 5000;
    let a = uneven(4, (n, n), 9000, 8);
    let graph = matrix((n, n), &a).with_both_layouts(&cpus()[0]).unwrap();
    let seen = uneven(5, (n, 1), 0, 1);
    for (step, expected) in [(1000, "push"), (1, "pull")] {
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
        for engine in cpus().iter().chain(gpu()) {
            let burble = with_burble(|| graph.mxv(&frontier, (Any, Pair)).eval(engine)).1;
            assert!(burble.chose("method", expected) && !burble.ran("transpose"), "{burble}");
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
            let best = square.mask(!x.structure()).select(OffDiag(0)).largest(10).eval(engine).unwrap();
            assert!(map_of(&best) == top(&kept(&whole, |at, _| at.0 != at.1 && !a.contains_key(&at)), 10));
            let (best, burble) = with_burble(|| square.intersection(&scales, Times).largest(3).eval(engine).unwrap());
            assert!(burble.decided("bands"), "{burble}");
            assert!(map_of(&best) == top(&scaled, 3));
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
                assert_eq!(burble.chose("symmetry", "used"), a == transposed(&a), "{burble}");
            }
        }
    }
}
