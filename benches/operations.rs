//! Times the operations around the product on one symmetric matrix: `operations FILE BACKEND JOB,JOB,... REPEATS`
//!
//! It prints a JSON object with each job's median seconds, the sum of its result, and the bytes that it must move.
//! `operations_table.py` runs it beside a peer, and `suitesparse_job.py` says what each job is.

use std::time::Instant;

use maskmul::algebra::{Abs, Gt, IntoOperator, Minus, Numeric, Plus, Semiring, Times, Tril};
use maskmul::{Engine, Expr, Layout, Matrix, Result, Tensor, Vector, io};
use serde_json::{Map, Value, json};

/// A prime that scatters the entries for the build job.
const STRIDE: u64 = 2_654_435_761;

/// One matrix, and how to time jobs on it.
struct Bench {
    a: Matrix<f64>,
    engine: Engine,
    repeats: usize,
}

impl Bench {
    /// The median of the runs after a first, or the first if it is the only one.
    fn median<Out>(&self, job: impl Fn() -> Result<Out>) -> Result<(f64, Out)> {
        let mut seconds = Vec::new();
        loop {
            let start = Instant::now();
            let result = job()?;
            seconds.push(start.elapsed().as_secs_f64());
            if seconds.len() > self.repeats {
                seconds[1..].sort_by(f64::total_cmp);
                return Ok((seconds[self.repeats.div_ceil(2)], result));
            }
        }
    }

    /// The job must move `fixed` bytes, and `each` more for each entry of its result.
    fn report<T: Numeric, const AXES: usize>(
        &self,
        job: impl Fn() -> Result<Tensor<T, AXES>>,
        [fixed, each]: [u64; 2],
    ) -> Result<Value> {
        let (seconds, result) = self.median(job)?;
        let sum = Expr::from(&result).cast::<f64>().reduce(Plus, &self.engine)?;
        Ok(json!({ "seconds": seconds, "sum": sum, "bytes": fixed + each * result.entries() }))
    }

    fn time<T: Numeric, const AXES: usize>(&self, expr: Expr<T, AXES>, bytes: [u64; 2]) -> Result<Value> {
        self.report(|| expr.eval(&self.engine), bytes)
    }
}

fn run(job: &str, bench @ Bench { a, engine, .. }: &Bench) -> Result<Value> {
    let ((n, _), entries) = (a.shape(), a.entries());
    let dense = |width: u64| (0..n * width).map(|k| ((k / width + 3 * (k % width)) % 5) as f32).collect::<Vec<_>>();
    let shifted = || a.extract(Vec::from_iter((0..n).map(|i| (i + n - 1) % n)), ..).eval(engine);
    let (offsets, pattern) = (4 * n, 4 * (n + entries));
    match job {
        "square" => bench.time(a.mxm(a, "plus_times".parse::<Semiring<f64>>()?), [pattern + 8 * entries + offsets, 12]),
        "spmm" => {
            let right = Matrix::from_dense((n, 64), Layout::ByRow, dense(64))?;
            bench.time(a.cast::<f32>()?.mxm(right, (Plus, Times)), [pattern + 4 * entries + 256 * n, 4])
        }
        "spmv" => bench.time(a.cast::<f32>()?.mxv(Vector::from_dense(dense(1))?, (Plus, Times)), [2 * pattern, 4]),
        "transpose" => bench.time(a.cast::<f32>()?.t().stored(Layout::ByRow), [2 * pattern, 8]),
        "union" => bench.time(a.union(shifted()?, Plus), [2 * pattern + 16 * entries + offsets, 12]),
        "intersection" => bench.time(a.intersection(shifted()?, Times), [2 * pattern + offsets, 28]),
        "apply" => bench.time(a.apply(Times.right(2.0)), [0, 16]),
        "tril" => bench.time(a.select(Tril(-1)), [pattern + offsets, 20]),
        "select" => bench.time(a.select(Gt.right(3.0)), [pattern + 8 * entries + offsets, 12]),
        "reduce_rows" => bench.time(a.reduce_rows(Plus), [offsets + 8 * entries, 8]),
        "reduce_columns" => bench.time(a.reduce_columns(Plus), [12 * entries, 8]),
        "chain" => bench
            .median(|| a.apply(Minus.right(4.0)).apply(Abs).select(Gt.right(1.0)).reduce(Plus, engine))
            .map(|(seconds, sum)| json!({ "seconds": seconds, "sum": sum, "bytes": 8 * entries })),
        "reduce" => bench
            .median(|| a.reduce(Plus, engine))
            .map(|(seconds, sum)| json!({ "seconds": seconds, "sum": sum, "bytes": 8 * entries })),
        _ => {
            let (triples, stride) = (a.to_triples()?, if job == "build" { STRIDE } else { 1 });
            let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) =
                (0..entries).map(|k| triples[(k * stride % entries) as usize]).collect();
            bench.report(
                || Matrix::from_coordinates((n, n), [&rows, &cols], &values, Plus),
                [24 * entries + offsets, 12],
            )
        }
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [file, backend, jobs, repeats] = &arguments[..] else {
        eprintln!("usage: operations FILE auto|cpu|gpu JOB,JOB,... REPEATS");
        return Ok(());
    };
    if std::env::var_os("MASKMUL_BURBLE").is_some() {
        maskmul::burble::enable();
    }
    let (a, engine) = (io::read_matrix(file)?.cast::<f64>()?, Engine::builder().backend(backend.parse()?).build()?);
    let bench = Bench { a, engine, repeats: repeats.parse().expect("the repeats are a number") };
    let reports = jobs.split(',').map(|job| Ok((job.into(), run(job, &bench)?))).collect::<Result<Map<_, _>>>()?;
    println!("{}", Value::Object(reports));
    Ok(())
}
