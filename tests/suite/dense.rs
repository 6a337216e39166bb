//! Dense arrays and pipelines, against loops over indices.

#![allow(clippy::single_range_in_vec_init, reason = "a slice takes one range for each axis")]

use maskmul::algebra::{
    Any, Complex32, Cos, IntoOperator, Max, Min, Minus, Numeric, Operator, Plus, Reducer, Semiring, Times,
};
use maskmul::dense::{Dense, Op, Recording};
use maskmul::{Backend, Engine, Format, Layout, Matrix, Result};

use crate::support::{Random, cpus, engines, gpu, is_emulated, skipped, with_burble};

/// Every index into `shape`, with the last axis fastest.
fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![Vec::new()], |heads, &len| {
        heads.iter().flat_map(|head| (0..len).map(move |last| [&head[..], &[last]].concat())).collect()
    })
}

/// Small whole numbers, with the axes stored in a random order, and perhaps as a part of a larger array.
fn scattered<T: Numeric>(random: &mut Random, shape: &[usize]) -> Dense<T> {
    let (mut order, margin) = (Vec::from_iter(0..shape.len()), [0, 0, 1, 4][random.below(4) as usize]);
    (0..order.len())
        .for_each(|k| order.swap(k, if random.below(2) == 0 { k } else { random.below(k as u64 + 1) as usize }));
    let stored = Vec::from_iter(
        (0..shape.len()).map(|place| shape[order.iter().position(|&own| own == place).unwrap()] + margin),
    );
    let values = (0..stored.iter().product()).map(|_| (random.below(9) as i32 - 4).cast()).collect();
    let whole = Dense::from_vec(&stored, values).unwrap().permute(&order).unwrap();
    whole.slice(&Vec::from_iter(shape.iter().map(|len| margin..margin + len))).unwrap()
}

fn assert_items<T: Numeric>(found: &Dense<T>, want: &[T], engine: &Engine) {
    let found = indices(found.shape()).iter().map(|index| found.get(index).unwrap()).collect::<Vec<_>>();
    let wrong = found.iter().zip(want).enumerate().find(|(_, (found, want))| found != want);
    assert!(found.len() == want.len() && wrong.is_none(), "{wrong:?} of {} in {} on {engine:?}", want.len(), T::TYPE);
}

const SIZES: [[usize; 4]; 8] = [
    [1, 1, 1, 1],
    [1, 2, 4, 3],
    [3, 5, 33, 8],
    [1, 130, 70, 17],
    [1, 200, 3, 140],
    [1, 1, 530, 9],
    [40, 6, 6, 16],
    [2, 3, 2, 0],
];

fn check_products<T: Numeric>(name: &str) -> Result<()> {
    let (ring, (add, multiply)) = (name.parse::<Semiring<T>>()?, name.split_once('_').unwrap());
    let (monoid, add, multiply) =
        (add.parse::<Reducer<T>>()?, add.parse::<Operator<T>>()?, multiply.parse::<Operator<T>>()?);
    let (mut random, identity) = (Random(3), Dense::full(&[0], T::ZERO)?.reduce(monoid).eval(&cpus()[0])?.get(&[])?);
    for [batch, rows, cols, terms] in SIZES {
        let (a, b) = (scattered::<T>(&mut random, &[batch, rows, terms]), scattered::<T>(&mut random, &[terms, cols]));
        let (x, y) = (a.to_vec()?, b.to_vec()?);
        let sum = |at: &Vec<usize>| {
            let terms = (0..terms).map(|k| multiply.apply(x[(at[0] * rows + at[1]) * terms + k], y[k * cols + at[2]]));
            terms.reduce(|sum, term| add.apply(sum, term)).unwrap_or(identity)
        };
        let (want, old) = (
            Vec::from_iter(indices(&[batch, rows, cols]).iter().map(sum)),
            scattered(&mut random, &[batch, rows, cols]),
        );
        for engine in engines() {
            let mut target = old.clone();
            target.assign(a.matmul(&b, ring), engine)?;
            assert_items(&target, &want, engine);
        }
    }
    Ok(())
}

#[test]
fn a_product_is_right_for_any_semiring_size_and_layout() -> Result<()> {
    check_products::<f32>("plus_times")?;
    check_products::<Complex32>("plus_times")?;
    check_products::<f32>("min_plus")?;
    check_products::<i64>("max_minus")?;
    check_products::<u8>("max_isgt")
}

fn check_gemm<T: Numeric>(junk: T) -> Result<()> {
    let mut random = Random(5);
    for ([batch, rows, cols, terms], beta) in SIZES.into_iter().zip([0, 3, 1].into_iter().cycle()) {
        let [a, b, c] =
            [[rows, terms], [terms, cols], [rows, cols]].map(|[m, n]| scattered::<T>(&mut random, &[batch, m, n]));
        let (c, beta) = (
            if beta == 0 { Dense::from_vec(c.shape(), vec![junk; batch * rows * cols])? } else { c },
            beta.cast::<T>(),
        );
        let item = |at: &Vec<usize>| {
            let terms =
                (0..terms).map(|k| a.get(&[at[0], at[1], k]).unwrap().times(b.get(&[at[0], k, at[2]]).unwrap()));
            let sum = terms.fold(T::ZERO, T::plus).times(2.cast());
            if beta == T::ZERO { sum } else { sum.plus(beta.times(c.get(at).unwrap())) }
        };
        let want = Vec::from_iter(indices(c.shape()).iter().map(item));
        for engine in engines() {
            let mut target = c.clone();
            target.assign(a.gemm(&b, 2.cast::<T>(), beta), engine)?;
            assert_items(&target, &want, engine);
        }
    }
    Ok(())
}

#[test]
fn gemm_scales_and_with_a_beta_of_zero_does_not_read_its_target() -> Result<()> {
    check_gemm(f64::NAN).and(check_gemm(77_i32))
}

#[test]
fn a_leading_dimension_leaves_the_gaps_alone() -> Result<()> {
    let a = Dense::from_strided(&[2, 3], &[1, 3], vec![11.0, 14.0, f32::NAN, 12.0, 15.0, f32::NAN, 13.0, 16.0])?;
    let b = Dense::from_vec(&[3, 4], (11..23).map(|x| x as f32).collect())?;
    for engine in engines() {
        let mut c = Dense::from_strided(&[2, 4], &[5, 1], vec![-1.0; 9])?;
        c.assign(a.gemm(&b, 1.0, 0.0), engine)?;
        assert_eq!(c.storage()?, [548.0, 584.0, 620.0, 656.0, -1.0, 683.0, 728.0, 773.0, 818.0]);
    }
    Ok(())
}

#[test]
fn any_gives_a_term_and_a_vast_iso_operand_is_not_written_out() -> Result<()> {
    let wide = Matrix::from_dense((2, 1 << 17), Layout::ByRow, (0..1 << 18).map(|k| k % 2).collect())?;
    let (_, said) = with_burble(|| wide.mxm(Matrix::full((1 << 17, 64), 1).unwrap(), (Plus, Times)).eval(&cpus()[0]));
    assert!(said.decided("method") && !said.ran("gemm"), "{said}");
    for (terms, engine) in (1..9).flat_map(|terms| engines().map(move |engine| (terms, engine))) {
        let a = Dense::from_vec(&[2, terms], vec![3; 2 * terms])?;
        assert_eq!(a.matmul(&a.t(), "any_times".parse::<Semiring<i32>>()?).eval(engine)?.to_vec()?, [9; 4]);
    }
    Ok(())
}

#[test]
fn a_minimum_passes_over_nan_unless_there_is_nothing_else() -> Result<()> {
    let (a, b) = (Dense::from_vec(&[2, 2], vec![f32::NAN, 1.0, f32::NAN, f32::NAN])?, Dense::full(&[2, 1], 1.0_f32)?);
    for engine in engines() {
        assert_eq!(format!("{:?}", a.matmul(&b, (Min, Plus)).eval(engine)?.to_vec()?), "[2.0, NaN]");
    }
    Ok(())
}

#[test]
fn maps_broadcasts_and_counts_are_right_for_any_strides() -> Result<()> {
    let mut random = Random(7);
    let shapes: [[&[usize]; 2]; 6] = [
        [&[], &[]],
        [&[40_000], &[1]],
        [&[3, 4, 1, 8], &[3, 4, 5, 1]],
        [&[300, 120], &[120]],
        [&[7, 1, 3], &[5, 3]],
        [&[0, 2], &[2]],
    ];
    for [left, right] in shapes.into_iter().cycle().take(12) {
        let (a, b) = (scattered::<f32>(&mut random, left), scattered::<i8>(&mut random, right));
        let shape = a.zip(&b, Minus).eval(&cpus()[0])?.shape().to_vec();
        let own = |at: &[usize], shape: &[usize]| {
            Vec::from_iter(at[at.len() - shape.len()..].iter().zip(shape).map(|(k, len)| k % len))
        };
        let difference = |at: &Vec<usize>| a.get(&own(at, left)).unwrap() - f32::from(b.get(&own(at, right)).unwrap());
        let (all, old) = (indices(&shape), scattered::<f32>(&mut random, &shape));
        for engine in cpus().last().into_iter().chain(gpu()) {
            let mut target = old.clone();
            target.assign(a.zip(&b, Minus), engine)?;
            assert_items(&target, &Vec::from_iter(all.iter().map(difference)), engine);
            target.assign(target.map(Minus.left(1.0)), engine)?;
            assert_items(
                &target.cast::<i64>().eval(engine)?,
                &Vec::from_iter(all.iter().map(|at| 1 - difference(at) as i64)),
                engine,
            );
            for axis in 0..shape.len() {
                target.assign(Op::counting(&shape, axis), engine)?;
                assert_items(&target, &Vec::from_iter(all.iter().map(|at| at[axis] as f32)), engine);
            }
        }
    }
    Ok(())
}

#[test]
fn a_region_is_written_in_place_and_clones_keep_their_values() -> Result<()> {
    for engine in engines() {
        let mut a = Dense::full(&[3, 3], 0.0)?;
        a.assign_at(&[1..3, 1..2], Dense::full(&[2, 1], 0.0)?.map(Cos), engine)?;
        let before = a.clone();
        a.assign_at(&[0..1], before.t().slice(&[1..2])?.copy(), engine)?;
        assert_eq!(
            [before.to_vec()?, a.to_vec()?],
            [[0., 0., 0., 0., 1., 0., 0., 1., 0.], [0., 1., 1., 0., 1., 0., 0., 1., 0.]]
        );
    }
    let mut a = Dense::from_vec(&[2], vec![1, 2])?;
    let place = a.storage()?.as_ptr();
    a.assign(Op::counting(&[2], 0), &cpus()[0])?;
    assert_eq!((a.storage()?.as_ptr(), a.to_vec()?), (place, vec![0, 1]));
    Ok(())
}

#[test]
fn reductions_are_right_along_every_axis() -> Result<()> {
    let mut random = Random(9);
    let shapes: [&[usize]; 8] =
        [&[5], &[70_001], &[3, 4101], &[3, 2100], &[1100, 3], &[9, 40, 130], &[33, 1, 2], &[2, 0]];
    for shape in shapes.into_iter().cycle().take(16) {
        let a = scattered::<i32>(&mut random, shape);
        for (axis, engine) in
            (0..shape.len()).flat_map(|axis| cpus().last().into_iter().chain(gpu()).map(move |engine| (axis, engine)))
        {
            let kept = indices(&[&shape[..axis], &shape[axis + 1..]].concat());
            let line = |at: &Vec<usize>| {
                Vec::from_iter((0..shape[axis]).map(|k| a.get(&[&at[..axis], &[k], &at[axis..]].concat()).unwrap()))
            };
            let sums = Vec::from_iter(kept.iter().map(|at| line(at).iter().sum::<i32>()));
            assert_items(&a.reduce_axis(axis, Plus).eval(engine)?, &sums, engine);
            assert_items(&a.reduce(Plus).eval(engine)?, &[sums.iter().sum()], engine);
            let any = a.reduce_axis(axis, Any).eval(engine)?;
            assert!(kept.iter().all(|at| shape[axis] == 0 || line(at).contains(&any.get(at).unwrap())));
        }
    }
    Ok(())
}

/// Adding these one after another would be wrong in the second digit.
#[test]
fn a_float_sum_is_as_accurate_as_a_pairwise_one_and_the_same_at_any_thread_count() -> Result<()> {
    let (len, lone) = (1 << 22, Engine::builder().backend(Backend::Cpu).threads(1).build()?);
    let values = Vec::from_iter((0..len).map(|k| 0.1 + (k % 3) as f32 * 1e-4));
    let (exact, a) = (values.iter().map(|&x| f64::from(x)).sum::<f64>(), Dense::from_vec(&[len / 2, 2], values)?);
    let sums = |engine| -> Result<[f32; 3]> {
        let columns = a.reduce_axis(0, Plus).eval(engine)?.to_vec()?;
        Ok([
            a.reduce(Plus).eval(engine)?.get(&[])?,
            columns[0] + columns[1],
            Matrix::try_from(&a)?.reduce(Plus, engine)?,
        ])
    };
    for engine in engines() {
        assert!(
            sums(engine)?.iter().all(|&sum| (f64::from(sum) / exact - 1.0).abs() < 5e-7),
            "{:?} {exact}",
            sums(engine)?
        );
        assert!(engine.backend() == Backend::Gpu || sums(engine)? == sums(&lone)?);
    }
    Ok(())
}

#[test]
fn full_matrices_take_the_dense_paths_by_themselves() -> Result<()> {
    let mut random = Random(11);
    let [a, b] = [[40, 50], [50, 30]].map(|shape| Matrix::try_from(&scattered::<f64>(&mut random, &shape)).unwrap());
    let (sparse, mask) = (a.to_format(Format::Sparse)?, Matrix::from_triples((40, 30), [(1, 2, true)])?);
    for engine in engines() {
        for (a, b) in [(a.clone(), b.to_layout(Layout::ByColumn)?), (a.to_layout(Layout::ByColumn)?, b.filled(2.0))] {
            let sorted = |matrix: Matrix<f64>| matrix.to_layout(Layout::ByRow)?.to_triples();
            let (found, said) = with_burble(|| a.mxm(&b, (Max, Minus)).mask(!mask.structure()).eval(engine));
            assert_eq!(
                sorted(found?)?,
                sorted(sparse.mxm(&b, (Max, Minus)).mask(!mask.structure()).eval(&cpus()[0])?)?
            );
            let (sums, also) = with_burble(|| a.reduce_columns(Plus).eval(engine));
            assert_eq!(sums?.to_dense(0.0)?, sparse.reduce_columns(Plus).eval(&cpus()[0])?.to_dense(0.0)?);
            assert!(said.chose("method", "gemm") && !also.ran("spm") && also.ran("reduce"), "{said}{also}");
        }
    }
    Ok(())
}

#[test]
fn a_pipeline_replays_with_new_data_and_new_scales() -> Result<()> {
    for engine in engines() {
        let mut recording = Recording::default();
        let [a, c, beta] = [&[2, 3][..], &[2, 2], &[]].map(|shape| recording.input::<f32>(shape).unwrap());
        recording.assign(&c, a.gemm(&Dense::from_vec(&[2, 3], vec![1.0, 0.0, 0.0, 1.0, 1.0, 1.0])?.t(), 2.0, &beta))?;
        let whole = recording.step(c.cast::<i32>())?;
        let squared = recording.step(whole.matmul(&whole.t(), (Min, Plus)))?;
        let sums = recording.step(squared.reduce_axis(0, Plus))?;
        let (product, sums) = (recording.output(&c)?, recording.output(&sums)?);
        let empty = recording.input::<u8>(&[0])?;
        let mut pipeline = recording.finish(engine)?;
        pipeline.set(&empty, &[])?;
        assert_eq!(pipeline.backend(), engine.backend());
        pipeline.set(&a, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?;
        for (old, scale, want, folded) in
            [(f32::NAN, 0.0, [2.0, 12.0, 8.0, 30.0], [14, 26]), (1.0, 3.0, [5.0, 15.0, 11.0, 33.0], [26, 38])]
        {
            pipeline.set(&c, &[old; 4]).and(pipeline.set(&beta, &[scale]))?;
            pipeline.run().and(pipeline.run())?;
            assert_eq!((pipeline.get(&product)?, pipeline.get(&sums)?), (&want[..], &folded[..]));
        }
        let dot = pipeline.to_dot();
        assert!(
            ["label=\"copy in f32 [2, 3]\"", "gemm min_plus", "n0 -> n5;", "n2 -> n5;"]
                .iter()
                .all(|part| dot.contains(part)),
            "{dot}"
        );
        assert!(
            pipeline.set(&a, &[0.0]).unwrap_err().to_string().contains("[2, 3], which has 6 items, and there are 1")
        );
        assert!(a.map(Cos).eval(engine).unwrap_err().to_string().contains("no meaning outside"));
    }
    Ok(())
}

#[test]
fn shapes_that_do_not_fit_are_both_shown() -> Result<()> {
    let ([a, b], engine) = ([[2, 3], [4, 2]].map(|shape| Dense::full(&shape, 1).unwrap()), &cpus()[0]);
    let errors = [
        (
            a.matmul(&b, (Plus, Times)).eval(engine).err(),
            "A is [2, 3] and B is [4, 2], but A must have as many columns",
        ),
        (a.zip(&b, Plus).eval(engine).err(), "A is [2, 3] and B is [4, 2]"),
        (a.clone().assign(b.copy(), engine).err(), "the result is [4, 2] and the target is [2, 3]"),
        (b.gemm(&a, 1, 1).eval(engine).err(), "use `assign`"),
        (a.reduce_axis(2, Plus).eval(engine).err(), "[2, 3] has no axis 2"),
        (a.reshape(&[5]).err(), "[2, 3] cannot become [5]"),
        (a.windows(1, 4, 1).err(), "[2, 3] has no windows of 4"),
        (Dense::from_strided(&[2, 2], &[usize::MAX, 1], vec![0; 4]).err(), "does not lie within 4 values"),
        (Op::<i32>::counting(&[1 << 20, 1 << 20], 0).eval(engine).err(), "bytes are needed"),
    ];
    assert!(matches!(a.reshape(&[5]), Err(maskmul::Error::Dimension(_))));
    assert!(matches!(a.get(&[1, 3]), Err(maskmul::Error::IndexOutOfRange { index: 3, dimension: 3 })));
    for (error, cause) in errors {
        assert!(error.as_ref().is_some_and(|error| error.to_string().contains(cause)), "{error:?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs 5 GB of memory, and as much on the GPU"]
fn an_array_may_have_more_than_four_billion_items() -> Result<()> {
    if is_emulated() {
        skipped("four billion items on the emulator, which is too slow");
    }
    for engine in cpus().last().into_iter().chain(gpu().filter(|_| !is_emulated())) {
        let counted = Op::<u8>::counting(&[(1 << 31) + 3, 2], 0).eval(engine)?;
        assert_eq!(counted.slice(&[(1 << 31) + 2..(1 << 31) + 3])?.copy().eval(engine)?.to_vec()?, [2, 2]);
        assert_eq!(counted.reduce_axis(0, Plus).eval(engine)?.to_vec()?, [3, 3]);
    }
    Ok(())
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_converts_both_ways() -> Result<()> {
    let given = ndarray::arr2(&[[1, 2, 3], [4, 5, 6]]);
    assert_eq!(ndarray::ArrayD::try_from(&Dense::try_from(given.t())?.t())?, given.into_dyn());
    Ok(())
}
