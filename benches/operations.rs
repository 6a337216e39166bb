//! Times the operations around the product on one symmetric matrix: `operations FILE BACKEND JOB,JOB,...`
//!
//! It prints a JSON object with each job's median seconds, the sum of its result, and the bytes that it must move.
//! `operations_table.py` runs it beside a peer, and `suitesparse_job.py` says what each job is.

use std::time::Instant;

use maskmul::algebra::{Gt, IntoOperator, Numeric, Plus, Semiring, Times, Tril};
use maskmul::{Engine, Expr, Layout, Matrix, Result, Tensor, Vector, io};
use serde_json::{Map, Value, json};

const REPEATS: usize = 5;
/// A prime that scatters the entries for the build job.
const STRIDE: u64 = 2_654_435_761;

fn median<Out>(job: impl Fn() -> Result<Out>) -> Result<(f64, Out)> {
    let mut seconds = Vec::new();
    loop {
        let start = Instant::now();
        let result = job()?;
        seconds.push(start.elapsed().as_secs_f64());
        if seconds.len() > REPEATS {
            seconds[1..].sort_by(f64::total_cmp);
            return Ok((seconds[1 + REPEATS / 2], result));
        }
    }
}

/// `read` is the bytes of the operands that the job needs.
fn report<T: Numeric, const AXES: usize>(
    (seconds, result): (f64, Tensor<T, AXES>),
    read: u64,
    engine: &Engine,
) -> Result<Value> {
    let written =
        result.entries() * (size_of::<T>() as u64 + if result.format() < maskmul::Format::Bitmap { 4 } else { 0 });
    Ok(json!({ "seconds": seconds, "sum": result.cast::<f64>()?.reduce(Plus, engine)?, "bytes": read + written }))
}

fn time<T: Numeric, const AXES: usize>(expr: Expr<T, AXES>, read: u64, engine: &Engine) -> Result<Value> {
    report(median(|| expr.eval(engine))?, read, engine)
}

fn run(job: &str, a: &Matrix<f64>, engine: &Engine) -> Result<Value> {
    let ((n, _), entries) = (a.shape(), a.entries());
    let dense = |width: u64| (0..n * width).map(|k| ((k / width + 3 * (k % width)) % 5) as f32).collect::<Vec<_>>();
    let shifted = || Matrix::from_triples((n, n), a.iter()?.map(|(i, j, x)| ((i + 1) % n, j, x)));
    match job {
        "square" => time(a.mxm(a, "plus_times".parse::<Semiring<f64>>()?), 12 * entries, engine),
        "spmm" => {
            let right = Matrix::from_dense((n, 64), Layout::ByRow, dense(64))?;
            time(a.cast::<f32>()?.mxm(right, (Plus, Times)), 8 * entries + 256 * n, engine)
        }
        "spmv" => time(a.cast::<f32>()?.mxv(Vector::from_dense(dense(1))?, (Plus, Times)), 8 * entries + 8 * n, engine),
        "transpose" => time(a.cast::<f32>()?.t().stored(Layout::ByRow), 8 * entries, engine),
        "union" => time(a.union(shifted()?, Plus), 24 * entries, engine),
        "intersection" => time(a.intersection(shifted()?, Times), 8 * entries, engine),
        "apply" => time(a.apply(Times.right(2.0)), 4 * entries, engine),
        "tril" => time(a.select(Tril(-1)), 8 * entries, engine),
        "select" => time(a.select(Gt.right(3.0)), 12 * entries, engine),
        "reduce_rows" => time(a.reduce_rows(Plus), 8 * entries, engine),
        "reduce_columns" => time(a.reduce_columns(Plus), 12 * entries, engine),
        "reduce" => median(|| a.reduce(Plus, engine))
            .map(|(seconds, sum)| json!({ "seconds": seconds, "sum": sum, "bytes": 8 * entries })),
        _ => {
            let (triples, stride) = (a.to_triples()?, if job == "build" { STRIDE } else { 1 });
            let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) =
                (0..entries).map(|k| triples[(k * stride % entries) as usize]).collect();
            report(median(|| Matrix::from_coordinates((n, n), [&rows, &cols], &values, Plus))?, 24 * entries, engine)
        }
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [file, backend, jobs] = &arguments[..] else {
        eprintln!("usage: operations FILE auto|cpu|gpu JOB,JOB,...");
        return Ok(());
    };
    if std::env::var_os("MASKMUL_BURBLE").is_some() {
        maskmul::burble::enable();
    }
    let (a, engine) = (io::read_matrix(file)?.cast::<f64>()?, Engine::builder().backend(backend.parse()?).build()?);
    let reports = jobs.split(',').map(|job| Ok((job.into(), run(job, &a, &engine)?))).collect::<Result<Map<_, _>>>()?;
    println!("{}", Value::Object(reports));
    Ok(())
}
