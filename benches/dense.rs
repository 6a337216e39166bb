//! Prints the dense table of docs/performance.md: `cargo bench --bench dense [-- gpu]`. The word `streams`
//! leaves out the large products.
//!
//! Each time is the least of several runs after a first, and counts only if the result's sum is right.

use std::time::Instant;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use maskmul::algebra::{Cos, IntoOperator, Log1p, Min, Numeric, Plus, Reducer, Semiring, Times};
use maskmul::dense::{Dense, Op, Recording};
use maskmul::{Backend, Engine, Result};

fn seconds(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    in_turn([&mut work], 1.0).map(|[best]| best)
}

/// The jobs take turns for this many seconds, so that a busy machine slows them alike.
fn in_turn<const N: usize>(mut jobs: [&mut dyn FnMut() -> Result<()>; N], limit: f64) -> Result<[f64; N]> {
    jobs.iter_mut().try_for_each(|job| job())?;
    let (mut bests, began) = ([f64::INFINITY; N], Instant::now());
    for _ in (0..200).take_while(|_| began.elapsed().as_secs_f64() < limit) {
        for (job, best) in jobs.iter_mut().zip(&mut bests) {
            let start = Instant::now();
            *best = best.min(job().map(|()| start.elapsed().as_secs_f64())?);
        }
    }
    Ok(bests)
}

fn row(job: &str, seconds: f64, amount: usize, unit: &str) {
    println!("| {job} | {:.3} | {:.0} {unit} |", seconds * 1e3, amount as f64 / seconds / 1e9);
}

struct Bench(Engine);

impl Bench {
    fn counting<T: Numeric>(&self, shape: &[usize], axis: usize) -> Result<Dense<T>> {
        Op::counting(shape, axis).eval(&self.0)
    }

    /// Times an operation into storage of its own, which must then add up to `sum`.
    fn time<T: Numeric>(&self, op: impl Fn() -> Op<T>, sum: f64) -> Result<f64> {
        let mut out = op().eval(&self.0)?;
        let best = seconds(|| out.assign(op(), &self.0))?;
        let found = out.reduce("plus".parse::<Reducer<f64>>()?).eval(&self.0)?.get(&[])?;
        assert!((found / sum - 1.0).abs() < 1e-5, "the sum is {found}, and not {sum}");
        Ok(best)
    }

    /// With `A(i, k) = i` and `B(k, j) = j`.
    fn products<T: Numeric>(&self, name: &str, ring: Semiring<T>, [batch, size]: [usize; 2]) -> Result<()> {
        let (shape, n) = ([batch, size, size], size as f64);
        let (a, b, total) = (self.counting::<T>(&shape, 1)?, self.counting::<T>(&shape, 2)?, n * (n - 1.0) / 2.0);
        let sum = batch as f64 * if name.starts_with("min") { 2.0 * n * total } else { n * total * total };
        let job = format!("{name} in {}, {batch} of {size}", T::TYPE);
        self.time(|| a.matmul(&b, ring), sum).map(|best| row(&job, best, batch * size.pow(3), "G terms/s"))
    }

    fn beside_faer<T: Numeric + faer::traits::ComplexField>(&self, size: usize) -> Result<()> {
        let item = |i: usize, j: usize| ((i + 3 * j) as u64 % 5).cast::<T>();
        let (theirs, mut want) = (Mat::<T>::from_fn(size, size, item), Mat::<T>::zeros(size, size));
        let ours = Dense::from_vec(&[size, size], (0..size * size).map(|k| item(k / size, k % size)).collect())?;
        let mut found = Dense::full(&[size, size], T::ZERO)?;
        let mut direct = || {
            matmul(&mut want, Accum::Replace, &theirs, &theirs, T::ONE, Par::rayon(0));
            Ok(())
        };
        let times = in_turn([&mut || found.assign(ours.gemm(&ours, T::ONE, T::ZERO), &self.0), &mut direct], 8.0)?;
        assert!(found.storage()?.iter().enumerate().all(|(k, &x)| x == want[(k / size, k % size)]));
        for (name, best) in ["plus_times", "faer itself"].into_iter().zip(times) {
            row(&format!("{name} in {}, 1 of {size}", T::TYPE), best, size.pow(3), "G terms/s");
        }
        Ok(())
    }

    fn streams(&self, len: usize) -> Result<()> {
        let (a, n) = (self.counting::<f32>(&[len / 1024, 1024], 1)?, len as f64);
        let cosines = (0..1024).map(|k| f64::from(k).cos()).sum::<f64>() * n / 1024.0;
        row("copy", self.time(|| a.copy(), 511.5 * n)?, 8 * len, "GB/s");
        row("map: times 2", self.time(|| a.map(Times.right(2.0)), 1023.0 * n)?, 8 * len, "GB/s");
        row("map: cos", self.time(|| a.map(Cos), cosines)?, 8 * len, "GB/s");
        let logs = (0..1024).map(|k| f64::from(k).ln_1p()).sum::<f64>() * n / 1024.0;
        row("map: log1p", self.time(|| a.map(Log1p), logs)?, 8 * len, "GB/s");
        row("fill 0, 1, 2", self.time(|| Op::<f32>::counting(a.shape(), 1), 511.5 * n)?, 4 * len, "GB/s");
        row("sum", self.time(|| a.reduce(Plus), 511.5 * n)?, 4 * len, "GB/s");
        row("sum of each row", self.time(|| a.reduce_axis(1, Plus), 511.5 * n)?, 4 * len, "GB/s");
        row("sum of each column", self.time(|| a.reduce_axis(0, Plus), 511.5 * n)?, 4 * len, "GB/s");
        let (inputs, weights) =
            (self.counting::<f32>(&[32, 32, 1, 128], 3)?, self.counting::<f32>(&[32, 32, 1024, 1], 2)?);
        let best = self.time(|| inputs.zip(&weights, Times), 63.5 * 511.5 * (1 << 27) as f64)?;
        row("broadcast product", best, 4 << 27, "GB/s");
        Ok(())
    }

    /// Ten maps of 1,024 items, from values on the host to values on the host.
    fn pipeline(&self) -> Result<()> {
        let (values, mut recording) = (vec![0.0_f32; 1024], Recording::default());
        let input = recording.input::<f32>(&[1024])?;
        let last = (0..10).try_fold(input.clone(), |array, _| recording.step(array.map(Plus.right(1.0))))?;
        let (output, mut pipeline) = (recording.output(&last)?, recording.finish(&self.0)?);
        let replayed = seconds(|| pipeline.set(&input, &values).and_then(|()| pipeline.run()))?;
        assert_eq!(pipeline.get(&output)?, [10.0; 1024]);
        let one_by_one = seconds(|| {
            let last = (0..10).try_fold(Dense::from_vec(&[1024], values.clone())?, |array, _| {
                array.map(Plus.right(1.0)).eval(&self.0)
            })?;
            last.get(&[0]).map(|first| assert_eq!(first, 10.0))
        })?;
        println!("| ten steps: replayed, one by one | {:.4}, {:.4} | |", replayed * 1e3, one_by_one * 1e3);
        Ok(())
    }
}

fn main() -> Result<()> {
    let [on_gpu, only_streams] = ["gpu", "streams"].map(|wanted| std::env::args().any(|word| word == wanted));
    let bench = Bench(Engine::builder().backend(if on_gpu { Backend::Gpu } else { Backend::Cpu }).build()?);
    println!("| Job | Time | Rate |\n|---|---|---|");
    for size in if on_gpu { [4096, 4097] } else { [1024, 2049] }.into_iter().filter(|_| !only_streams) {
        if on_gpu {
            bench.products("plus_times", Semiring::<f32>::new(Plus, Times), [1, size])?;
            bench.products("plus_times", Semiring::<f64>::new(Plus, Times), [1, size])?;
        } else {
            bench.beside_faer::<f32>(size).and(bench.beside_faer::<f64>(size))?;
        }
        bench.products("a user's plus_times", Semiring::<f32>::new(Plus, OwnTimes), [1, size])?;
        bench.products("min_plus", Semiring::<f32>::new(Min, Plus), [1, size])?;
        bench.products("min_plus", Semiring::<f64>::new(Min, Plus), [1, size])?;
    }
    bench.products("plus_times", Semiring::<f32>::new(Plus, Times), [if on_gpu { 1 << 17 } else { 1 << 13 }, 32])?;
    bench.streams(if on_gpu { 1 << 28 } else { 1 << 26 })?;
    bench.pipeline()
}

/// BLAS does not know this one, so it times the kernel for any semiring.
#[derive(Default)]
struct OwnTimes;

impl maskmul::algebra::BinaryOp<f32> for OwnTimes {
    fn apply<V: maskmul::algebra::Value<Elem = f32>>(x: V, y: V) -> V {
        x.times(y)
    }
}
