//! Float GEMM on the CPU, by faer or by maskmul's own kernel. tests/install also runs this file with no features.

use maskmul::algebra::{Complex32, Complex64, Numeric};
use maskmul::dense::Dense;
use maskmul::{Backend, Engine, Result};

/// Small whole numbers make every order of addition exact.
fn check<T: Numeric>(engine: &Engine) -> Result<()> {
    let (rows, terms, cols) = (7, 150, 37);
    let a_at = |row: usize, term: usize| ((row + 3 * term) % 7) as f64 - 2.0;
    let b_at = |term: usize, col: usize| ((5 * term + col) % 11) as f64 - 4.0;
    let a =
        Dense::<T>::from_vec(&[rows, terms], (0..rows * terms).map(|k| a_at(k / terms, k % terms).cast()).collect())?;
    let b =
        Dense::<T>::from_vec(&[cols, terms], (0..cols * terms).map(|k| b_at(k % terms, k / terms).cast()).collect())?;
    // With a beta of zero the target is not read, so its NaN must not spread.
    for (old, beta, added) in [(5.0, 3.0, 15.0), (f64::NAN, 0.0, 0.0)] {
        let mut c = Dense::<T>::from_vec(&[rows, cols], vec![old.cast(); rows * cols])?;
        c.assign(a.gemm(&b.t(), 2.0.cast::<T>(), beta.cast::<T>()), engine)?;
        let dot = |row, col| (0..terms).map(|term| a_at(row, term) * b_at(term, col)).sum::<f64>();
        let want: Vec<T> = (0..rows * cols).map(|k| (2.0 * dot(k / cols, k % cols) + added).cast()).collect();
        assert_eq!(c.to_vec()?, want, "{} with beta {beta}", T::TYPE);
    }
    Ok(())
}

#[test]
fn float_gemm_scales_its_product_and_its_target() -> Result<()> {
    let engine = Engine::builder().backend(Backend::Cpu).build()?;
    check::<f32>(&engine)?;
    check::<f64>(&engine)?;
    check::<Complex32>(&engine)?;
    check::<Complex64>(&engine)
}
