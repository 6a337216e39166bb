//! A convolution as im2col and a GEMM, and then max and average pooling as products over two semirings.

use maskmul::algebra::{Max, Plus, Times};
use maskmul::dense::Dense;
use maskmul::{Engine, Result};

/// A row for each square window of an image that is `[height, width, channels]`, with one item for each of its pixels
/// in each channel: `[down, across, channels, size, size]`.
fn windows(image: &Dense<f32>, size: usize, step: usize, engine: &Engine) -> Result<Dense<f32>> {
    image.windows(0, size, step)?.windows(1, size, step)?.copy().eval(engine)
}

fn main() -> Result<()> {
    let engine = Engine::new()?;
    let image = Dense::from_vec(&[6, 6, 1], (0..36).map(|k| (k % 6 * (k / 6)) as f32).collect())?;
    let across = [-1.0, 0.0, 1.0, -1.0, 0.0, 1.0, -1.0, 0.0, 1.0];
    let filters = Dense::<f32>::from_vec(&[2, 9], [across, [1.0; 9]].concat())?;

    let columns = windows(&image, 3, 1, &engine)?.reshape(&[16, 9])?;
    let features = columns.matmul(&filters.t(), (Plus, Times)).eval(&engine)?.reshape(&[4, 4, 2])?;

    let pools = windows(&features, 2, 2, &engine)?.reshape(&[8, 4])?;
    let largest = pools.matmul(&Dense::full(&[4, 1], 1.0_f32)?, (Max, Times)).eval(&engine)?.to_vec()?;
    let average = pools.matmul(&Dense::full(&[4, 1], 0.25_f32)?, (Plus, Times)).eval(&engine)?.to_vec()?;
    println!("max pooling {largest:?}\naverage pooling {average:?}");
    assert_eq!(largest, [12.0, 36.0, 12.0, 72.0, 24.0, 72.0, 24.0, 144.0]);
    assert_eq!(average, [9.0, 20.25, 9.0, 47.25, 21.0, 47.25, 21.0, 110.25]);
    Ok(())
}
