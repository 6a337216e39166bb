//! Dense N-dimensional arrays: GEMM over any semiring, maps, broadcasts, reductions, and pipelines of those.
//!
//! ```
//! use maskmul::Engine;
//! use maskmul::algebra::{Max, Plus, Times};
//! use maskmul::dense::Dense;
//!
//! let engine = Engine::new()?;
//! let a = Dense::from_vec(&[2, 3], vec![11.0, 12.0, 13.0, 14.0, 15.0, 16.0])?;
//! let b = Dense::from_vec(&[3, 4], (11..23).map(f64::from).collect())?;
//! let c = a.matmul(&b, (Plus, Times)).eval(&engine)?;
//! assert_eq!(c.to_vec()?, [548.0, 584.0, 620.0, 656.0, 683.0, 728.0, 773.0, 818.0]);
//! assert_eq!(c.reduce_axis(1, Max).eval(&engine)?.to_vec()?, [656.0, 818.0]);
//! # Ok::<(), maskmul::Error>(())
//! ```

mod array;
mod checked;
mod dot;
mod exchange;
#[cfg(feature = "ndarray")]
mod ndarray;
mod op;
mod pipeline;
mod recording;
mod views;

pub use array::Dense;
pub use op::Op;
pub use pipeline::Pipeline;
pub use recording::{Output, Recording};
