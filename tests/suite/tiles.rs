//! Products under a memory limit.

use maskmul::algebra::{Any, FirstJ, Max, Minus, OffDiag, Plus, Reducer, Semiring, Times};
use maskmul::graph::Workload;
use maskmul::{Backend, Engine, Error, Expr, Format, Layout, Matrix, Method};

use crate::maps::{Map, folded, kept, map_of, matrix, product, top, uneven};
use crate::support::{cpus, gpu, with_burble};

fn limited(backend: Backend, bytes: u64) -> Engine {
    Engine::builder().backend(backend).memory_limit(bytes).build().unwrap()
}

/// The least memory limit that the error for a smaller one states.
fn least_limit(product: &Expr<i64, 2>) -> u64 {
    match product.eval(&limited(Backend::Gpu, 1000)) {
        Err(Error::OutOfMemory { bytes, available }) if available.contains("limit of 1000") => bytes as u64,
        other => panic!("{other:?}"),
    }
}

#[test]
fn at_the_least_limit_that_the_error_states_every_kind_of_product_is_right() {
    let Some(_) = gpu() else { return };
    for (case, gap) in [1, 1 << 40, 1, 1].into_iter().enumerate() {
        let spread = |map: Map| -> Map { map.into_iter().map(|((i, j), x)| ((i * gap, j * gap), x)).collect() };
        let shapes = [(400, 60), (60, 300), (400, 300)];
        let [a, b, m] = [0, 1, 2].map(|k| spread(uneven((3 * case + k) as u64, shapes[k], 200, [4, 12, 30][k])));
        let (whole, layout) = (product(&a, &b), [Layout::ByRow, Layout::ByColumn][case / 2]);
        let stored = |k: usize, map: &Map| {
            let own = matrix((shapes[k].0 * gap, shapes[k].1 * gap), map).to_layout(layout).unwrap();
            if case == 3 && k > 0 { own.to_format(Format::Bitmap).unwrap() } else { own }
        };
        for kind in 0..4 {
            let (plain, mask) = (stored(0, &a).mxm(stored(1, &b), (Plus, Minus)), stored(2, &m));
            let (expr, want) = match kind {
                0 => (
                    plain.mask(mask.values()).method(Method::Dot),
                    kept(&whole, |at, _| m.get(&at).is_some_and(|&x| x != 0)),
                ),
                1 => (plain.mask(mask.structure()).method(Method::RowWise), kept(&whole, |at, _| m.contains_key(&at))),
                2 => (plain.mask(!mask.structure()), kept(&whole, |at, _| !m.contains_key(&at))),
                _ => (plain, whole.clone()),
            };
            let limit = least_limit(&expr);
            let engine = limited(Backend::Gpu, limit);
            let (result, said) = with_burble(|| expr.eval(&engine).unwrap());
            assert!(map_of(&result) == want, "case {case}, kind {kind}: {said}");
            // With the burble off, two tiles are in hand at once.
            assert!(map_of(&expr.eval(&engine).unwrap()) == want, "case {case}, kind {kind}");
            assert!(said.decided("tiles"), "case {case}, kind {kind}: {said}");
            assert!(kind > 1 || result.format().min(Format::Bitmap) == mask.format(), "case {case}, kind {kind}");
            assert!(engine.last_backend() == Backend::Gpu && engine.peak_gpu_memory() <= limit);
        }
    }
}

#[test]
fn a_product_that_is_tried_whole_and_fails_leaves_all_the_room_to_its_tiles() {
    let Some(_) = gpu() else { return };
    let a = uneven(7, (500, 500), 0, 9);
    for limit in (80_000..200_000).step_by(40_000) {
        let (x, engine) = (matrix((500, 500), &a), limited(Backend::Gpu, limit));
        assert!(map_of(&x.mxm(&x, (Plus, Minus)).eval(&engine).unwrap()) == product(&a, &a) && !x.is_on_gpu());
    }
}

#[test]
fn tiles_serve_reductions_selections_updates_and_positions() {
    let Some(_) = gpu() else { return };
    let (a, engine) = (uneven(5, (700, 700), 300, 16), &limited(Backend::Gpu, 200_000));
    let (x, want) = (matrix((700, 700), &a), kept(&product(&a, &a), |at, _| a.contains_key(&at)));
    let square = x.mxm(&x, (Plus, Minus)).mask(x.structure()).method(Method::Dot);
    assert_eq!(square.reduce(Plus, engine).unwrap(), want.values().sum::<i64>());
    assert!(engine.gpu_memory() == 0 && engine.peak_gpu_memory() > 0);
    assert_eq!(Some(&square.reduce(Max, engine).unwrap()), want.values().max());
    assert!(map_of(&square.reduce_rows(Plus).eval(engine).unwrap().as_column()) == folded(&want, |at| at.0));
    assert!(map_of(&square.largest(2).eval(engine).unwrap()) == top(&want, 2));
    let mut target = x.clone();
    target.update(&square).accum(Plus).run(engine).unwrap();
    assert!(map_of(&target) == a.iter().map(|(at, x)| (*at, x + want.get(at).unwrap_or(&0))).collect());
    let last_middle = x.mxm(&x, Semiring::<i64>::new(Max, FirstJ)).mask(x.structure());
    assert!(map_of(&last_middle.eval(engine).unwrap()) == map_of(&last_middle.eval(&cpus()[0]).unwrap()));
    let exists = x.filled(7_i64).mxm(x.filled(1_i64), (Plus, Times)).mask(x.structure());
    assert!(exists.reduce(Any, engine).is_ok_and(|any| any > 0 && any % 7 == 0));
    assert!(engine.peak_gpu_memory() <= 200_000);
}

#[test]
fn dense_operands_are_tiled_and_floats_keep_their_bits() {
    let Some(whole) = gpu() else { return };
    let graph = "kron9".parse::<Workload>().unwrap().matrix().unwrap();
    let dense =
        || Matrix::from_dense((512, 96), Layout::ByRow, (0..512 * 96).map(|k| (k as f32).sin()).collect()).unwrap();
    let products = [
        |d: Matrix<f32>, graph: &Matrix<f64>| d.mxm(d.t(), (Plus, Times)).mask(graph.structure()).method(Method::Dot),
        |d: Matrix<f32>, graph: &Matrix<f64>| graph.mxm(d, Semiring::new(Max, Times)),
        |d: Matrix<f32>, _: &Matrix<f64>| d.mxm(d.t(), (Max, Plus)),
    ];
    for product in products {
        let (tiled, said) = with_burble(|| product(dense(), &graph).eval(&limited(Backend::Gpu, 190_000)).unwrap());
        let want = product(dense(), &graph).eval(whole).unwrap();
        assert!(said.decided("tiles") && tiled.to_triples().unwrap() == want.to_triples().unwrap(), "{said}");
        assert_eq!(tiled.format(), want.format());
    }
}

#[test]
fn the_cpu_cuts_a_masked_product_only_for_a_limit() {
    let a = uneven(6, (600, 600), 300, 10);
    let (x, want) = (matrix((600, 600), &a), kept(&product(&a, &a), |at, _| a.contains_key(&at)));
    for mask in [x.clone(), x.to_layout(Layout::ByColumn).unwrap(), x.to_format(Format::Bitmap).unwrap()] {
        let square = x.mxm(&x, (Plus, Minus)).mask(mask.structure()).method(Method::Dot);
        for (engine, is_cut) in [(&limited(Backend::Cpu, 50_000), true), (&cpus()[0], false)] {
            let (best, said) = with_burble(|| square.select(OffDiag(0)).largest(2).eval(engine).unwrap());
            assert!(map_of(&best) == top(&kept(&want, |at, _| at.0 != at.1), 2));
            let (sum, summed) = with_burble(|| square.reduce("plus".parse::<Reducer<f64>>().unwrap(), engine).unwrap());
            assert_eq!(sum, want.values().sum::<i64>() as f64);
            assert_eq!([said, summed].map(|own| own.decided("bands")), [is_cut; 2]);
        }
    }
}

#[test]
fn b_stays_on_the_gpu_while_there_is_room_for_it() {
    let Some(_) = gpu() else { return };
    // The mask's first rows are empty, and A and the mask each have a hub.
    let (a, b) = (uneven(8, (700, 300), 280, 8), uneven(9, (300, 700), 0, 14));
    let m = kept(&uneven(10, (700, 700), 390, 30), |at, _| at.0 >= 200);
    let transposed: Map = a.iter().map(|(&(i, j), &x)| ((j, i), x)).collect();
    let (left, mask) = (matrix((700, 300), &a), matrix((700, 700), &m));
    // The rows of A are taken from the device's copy of B if that is the transpose of A.
    for (right, b) in [(matrix((300, 700), &b), &b), (left.t(), &transposed)] {
        let want = kept(&product(&a, b), |at, _| m.contains_key(&at));
        let masked = left.mxm(&right, (Plus, Minus)).mask(mask.structure()).method(Method::Dot);
        let mut limits_that_keep_b = 0;
        for limit in (least_limit(&masked)..240_000).step_by(25_000) {
            let engine = limited(Backend::Gpu, limit);
            let (result, said) = with_burble(|| masked.eval(&engine).unwrap());
            assert!(map_of(&result) == want && map_of(&masked.eval(&engine).unwrap()) == want, "{limit}: {said}");
            assert_eq!(masked.reduce(Plus, &engine).unwrap(), want.values().sum::<i64>());
            assert!(engine.peak_gpu_memory() <= limit && engine.gpu_memory() == 0, "{limit}");
            limits_that_keep_b += usize::from(said.decided("kept operand"));
        }
        assert!(limits_that_keep_b > 1, "{limits_that_keep_b}");
    }
}
