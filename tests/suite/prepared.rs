//! Prepared products, against the same ones unprepared. `buckets.rs` also repeats one in every bucket.

use maskmul::algebra::{Min, Minus, Plus, Semiring, Times};
use maskmul::graph::Workload;
use maskmul::{Backend, Engine, Format, Layout, Matrix, Result};

use crate::maps::{map_of, matrix, uneven};
use crate::support::{cpus, engines, gpu, with_burble};

fn graph(name: &str) -> Matrix<f64> {
    name.parse::<Workload>().unwrap().matrix().unwrap()
}

#[test]
fn it_follows_new_values_and_refuses_a_new_pattern() -> Result<()> {
    let [a, other] = ["kron8", "urand8"].map(graph);
    let changed = Matrix::from_triples(a.shape(), a.iter()?.map(|(i, j, x)| (i, j, x + (i % 5) as f64)))?;
    for engine in engines() {
        let prepared = a.mxm(&a, (Min, Minus)).mask(other.values()).prepare(engine)?;
        let (found, said) = with_burble(|| prepared.run(&a.filled(1.0), &changed, engine));
        let want = a.filled(1.0).mxm(&changed, (Min, Minus)).mask(other.values()).eval(&cpus()[0])?;
        assert!(found?.to_triples()? == want.to_triples()? && !said.ran("transpose"), "{said}");
        assert!(prepared.run(&a, &other, engine).unwrap_err().to_string().starts_with("B has another pattern"));
        assert!(a.mxm(&a, (Min, Minus)).prepare(engine).is_err());
    }
    Ok(())
}

#[test]
fn it_serves_every_format_layout_and_shape() -> Result<()> {
    let formats = [Format::Hypersparse, Format::Sparse, Format::Bitmap];
    let layouts = [Layout::ByRow, Layout::ByColumn];
    for case in 0..18_usize {
        let (rows, cols) = [(30, 50), (1, 50), (30, 1)][case / 6];
        let made = |seed: usize, shape: (u64, u64), format: usize| {
            let own = matrix(shape, &uneven(seed as u64, shape, 40, 1)).to_layout(layouts[case >> (seed % 3) & 1])?;
            own.to_format(formats[format % 3])
        };
        let (a, b, mask) =
            (made(0, (rows, 40), case)?, made(1, (40, cols), case / 2)?, made(2, (rows, cols), case / 3)?);
        let ring: Semiring<i64> = ["plus_minus", "min_secondi", "plus_minus", "max_pair"][case % 4].parse()?;
        for engine in cpus().last().into_iter().chain(gpu()) {
            let prepared = a.mxm(&b, ring).mask(mask.values()).prepare(engine)?;
            for (a, b) in [(a.clone(), b.clone()), (a.map(|x| x * x)?, b.map(|x| 3 - x)?)] {
                let want = a.mxm(&b, ring).mask(mask.values()).eval(&cpus()[0])?;
                assert!(map_of(&prepared.run(&a, &b, engine)?) == map_of(&want), "case {case} on {engine:?}");
            }
        }
    }
    Ok(())
}

/// The buckets of a mirrored run would be wrong for two different matrices, and those of a count for values.
#[test]
fn the_gpu_fills_its_buckets_again_when_the_old_ones_would_not_serve() -> Result<()> {
    let a = graph("kron10");
    let (b, ones) = (a.map(|x| 8.0 - x)?, a.filled(1.0));
    let product = |x: &Matrix<f64>, y: &Matrix<f64>| x.mxm(y.t(), (Plus, Times)).mask(a.structure());
    let runs =
        [(&a, &a, false), (&b, &b, true), (&a, &b, false), (&b, &a, true), (&ones, &ones, false), (&ones, &ones, true)];
    for engine in cpus().last().into_iter().chain(gpu()) {
        let prepared = product(&a, &a).prepare(engine)?;
        for (x, y, reuses) in runs {
            let (found, said) = with_burble(|| prepared.run(x, &y.t(), engine));
            assert!(found?.to_triples()? == product(x, y).eval(&cpus()[0])?.to_triples()?, "{said}");
            assert!(engine.backend() == Backend::Cpu || said.ran("phase2 gather") != reuses, "{said}");
        }
    }
    Ok(())
}

#[test]
fn a_vast_full_mask_is_not_written_out() -> Result<()> {
    let (shape, engine) = ((1 << 20, 1 << 20), &cpus()[0]);
    let a = Matrix::from_triples(shape, (0..1 << 20).map(|k| (k, k / 2, 3)))?;
    let prepared = a.mxm(&a, (Plus, Times)).mask(Matrix::full(shape, true)?.structure()).prepare(engine)?;
    assert_eq!(prepared.run(&a, &a, engine)?.reduce(Plus, engine)?, 9 << 20);
    Ok(())
}

#[test]
fn one_that_does_not_fit_on_the_gpu_runs_in_tiles() -> Result<()> {
    let Some(_) = gpu() else { return Ok(()) };
    let (a, small) = (graph("urand10"), Engine::builder().backend(Backend::Gpu).memory_limit(400_000).build()?);
    let product = a.mxm(a.t(), (Plus, Times)).mask(a.structure());
    let (found, said) = with_burble(|| product.prepare(&small)?.run(&a, &a.t(), &small));
    assert!(found?.to_triples()? == product.eval(&cpus()[0])?.to_triples()? && said.decided("tiles"), "{said}");
    Ok(())
}
