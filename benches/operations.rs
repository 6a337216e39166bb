//! Times the operations around the product on one square matrix: `operations FILE BACKEND JOB,JOB,... REPEATS`
//!
//! Each job's report has its `seconds`, the `sum` of its result, and the `bytes` that it must move.
//! `benches/comparison/sections/operations.py` and `rows.py` say what the jobs are.

mod protocol;

use maskmul::algebra::{Abs, Div, Gt, IntoOperator, Minus, Numeric, Plus, Pow, Times, Tril};
use maskmul::{Expr, Layout, Matrix, Result, Tensor, Vector, io};
use protocol::Request;
use serde_json::{Value, json};

/// A prime that scatters the entries for the build job.
const STRIDE: u64 = 2_654_435_761;

/// The job must move `fixed` bytes, and `each` more for each entry of its result.
fn report<T: Numeric, const AXES: usize>(
    request: &Request,
    job: impl Fn() -> Result<Tensor<T, AXES>>,
    [fixed, each]: [u64; 2],
) -> Result<Value> {
    let (seconds, result) = request.time(job)?;
    Ok(json!({ "seconds": seconds, "sum": request.sum(&result)?, "bytes": fixed + each * result.entries() }))
}

fn time<T: Numeric, const AXES: usize>(request: &Request, expr: Expr<T, AXES>, bytes: [u64; 2]) -> Result<Value> {
    report(request, || expr.eval(&request.engine), bytes)
}

/// The jobs in `f32` on each row or column.
fn run_on_rows(job: &str, request: &Request, a: &Matrix<f32>) -> Result<Value> {
    match job {
        "normalise_rows" => time(request, a.combine_rows(a.reduce_rows(Plus), Div), [0, 12]),
        "normalise_columns" => time(request, a.combine_columns(a.reduce_columns(Plus), Div), [0, 12]),
        "softmax" => time(request, a.softmax_rows(), [0, 12]),
        "argmax" => time(request, a.argmax_rows(), [4 * a.entries(), 8]),
        "power" => time(request, a.apply(Pow.right(2.0)), [0, 8]),
        "closure" => time(request, a.apply_with(|x| x * x), [0, 8]),
        _ => panic!("there is no job called {job}"),
    }
}

fn run(job: &str, request: &Request, a: &Matrix<f64>) -> Result<Value> {
    let engine = &request.engine;
    let (n, _) = a.shape();
    let entries = a.entries();
    let dense = |width: u64| (0..n * width).map(|k| ((k / width + 3 * (k % width)) % 5) as f32).collect::<Vec<_>>();
    let shifted = || a.extract(Vec::from_iter((0..n).map(|i| (i + n - 1) % n)), ..).eval(engine);
    let total = |(seconds, sum): (f64, f64)| json!({ "seconds": seconds, "sum": sum, "bytes": 8 * entries });
    let offsets = 4 * n;
    let pattern = 4 * (n + entries);
    match job {
        "spmm" => {
            let right = Matrix::from_dense((n, 64), Layout::ByRow, dense(64))?;
            time(request, a.cast::<f32>()?.mxm(right, (Plus, Times)), [pattern + 4 * entries + 256 * n, 4])
        }
        "spmv" => time(request, a.cast::<f32>()?.mxv(Vector::from_dense(dense(1))?, (Plus, Times)), [2 * pattern, 4]),
        "transpose" => time(request, a.cast::<f32>()?.t().stored(Layout::ByRow), [2 * pattern, 8]),
        "union" => time(request, a.union(shifted()?, Plus), [2 * pattern + 16 * entries + offsets, 12]),
        "intersection" => time(request, a.intersection(shifted()?, Times), [2 * pattern + offsets, 28]),
        "apply" => time(request, a.apply(Times.right(2.0)), [0, 16]),
        "tril" => time(request, a.select(Tril(-1)), [pattern + offsets, 20]),
        "select" => time(request, a.select(Gt.right(3.0)), [pattern + 8 * entries + offsets, 12]),
        "reduce_rows" => time(request, a.reduce_rows(Plus), [offsets + 8 * entries, 8]),
        "reduce_columns" => time(request, a.reduce_columns(Plus), [12 * entries, 8]),
        "chain" => {
            request.time(|| a.apply(Minus.right(4.0)).apply(Abs).select(Gt.right(1.0)).reduce(Plus, engine)).map(total)
        }
        "reduce" => request.time(|| a.reduce(Plus, engine)).map(total),
        "build" | "sorted" => {
            let triples = a.to_triples()?;
            let stride = if job == "build" { STRIDE } else { 1 };
            let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) =
                (0..entries).map(|k| triples[(k * stride % entries) as usize]).collect();
            let build = || Matrix::from_coordinates((n, n), [&rows, &cols], &values, Plus);
            report(request, build, [24 * entries + offsets, 12])
        }
        _ => run_on_rows(job, request, &a.cast::<f32>()?),
    }
}

fn main() -> Result<()> {
    let Some((request, _)) = Request::from_arguments()? else {
        eprintln!("usage: operations FILE auto|cpu|gpu JOB,JOB,... REPEATS");
        return Ok(());
    };
    if std::env::var_os("MASKMUL_BURBLE").is_some() {
        maskmul::burble::enable();
    }
    let a = io::read_matrix(&request.file)?.cast::<f64>()?;
    request.answer(|job| run(job, &request, &a))
}
