#![doc = include_str!("../README.md")]

pub mod algebra;
pub mod burble;
mod cpu;
pub mod dense;
mod device;
#[cfg(feature = "mpi")]
pub mod dist;
mod engine;
mod error;
mod gpu;
pub mod graph;
mod host;
pub mod io;
mod matrix;
mod ops;

pub use device::{CachedKernel, GpuInfo, KernelCache};
pub use engine::{Backend, Engine, EngineBuilder};
pub use error::{Error, Result};
pub use host::simd::Simd;
pub use matrix::{AnyMatrix, Format, Layout, MAX_DIMENSION, Mask, Matrix, Tensor, Vector};
pub use ops::{Expr, Indices, Method, Prepared, Update};

/// Makes the tests run the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
#[doc = include_str!("../docs/semirings.md")]
#[doc = include_str!("../docs/graphs.md")]
#[doc = include_str!("../docs/dense.md")]
struct Manual;
