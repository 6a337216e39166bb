//! Normalising, softmax, argmax, powers and closures on `f32`, as the least of five times in milliseconds.
//! `benches/rows_peer.py` prints the same table for SciPy and NumPy. The argument is `cpu` or `gpu`.

use std::time::Instant;

use maskmul::algebra::{Div, IntoOperator, Plus, Pow};
use maskmul::{Backend, Engine, Expr, Layout, Matrix, Result};

const ROWS: u64 = 1 << 20;
const ROW_LENGTH: u64 = 16;
const DENSE_SIZE: u64 = 1 << 12;

fn scrambled(number: u64) -> u64 {
    let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40
}

fn values(count: u64) -> Vec<f32> {
    (0..count).map(|entry| scrambled(entry) as f32 / (1 << 24) as f32).collect()
}

/// Each row has an entry in each of `ROW_LENGTH` equal ranges of the columns.
fn sparse() -> Result<Matrix<f32>> {
    let range = ROWS / ROW_LENGTH;
    let offsets = Vec::from_iter((0..=ROWS).map(|row| row * ROW_LENGTH));
    let indices =
        Vec::from_iter((0..ROWS * ROW_LENGTH).map(|entry| entry % ROW_LENGTH * range + scrambled(entry) % range));
    Matrix::from_compressed((ROWS, ROWS), Layout::ByRow, &offsets, &indices, values(ROWS * ROW_LENGTH))
}

fn milliseconds<T, const AXES: usize>(expression: &Expr<T, AXES>, engine: &Engine) -> Result<f64> {
    let mut least = f64::INFINITY;
    for _ in 0..5 {
        let start = Instant::now();
        let _result = expression.eval(engine)?;
        least = least.min(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(least)
}

fn main() -> Result<()> {
    let backend = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(Backend::Cpu);
    let engine = Engine::builder().backend(backend).build()?;
    let dense = Matrix::from_dense((DENSE_SIZE, DENSE_SIZE), Layout::ByRow, values(DENSE_SIZE * DENSE_SIZE))?;
    println!("| Matrix | Normalise rows | Normalise columns | Softmax | Argmax | Square | Closure |");
    for (name, a) in [("sparse", sparse()?), ("full", dense)] {
        let mut times = vec![
            milliseconds(&a.combine_rows(a.reduce_rows(Plus), Div), &engine)?,
            milliseconds(&a.combine_columns(a.reduce_columns(Plus), Div), &engine)?,
            milliseconds(&a.softmax_rows(), &engine)?,
            milliseconds(&a.argmax_rows(), &engine)?,
            milliseconds(&a.apply(Pow.right(2.0)), &engine)?,
        ];
        if backend != Backend::Gpu {
            times.push(milliseconds(&a.apply_with(|x| x * x), &engine)?);
        }
        println!("| {name} | {} |", Vec::from_iter(times.iter().map(|time| format!("{time:.2}"))).join(" | "));
    }
    Ok(())
}
