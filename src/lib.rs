#![doc = include_str!("../README.md")]
// Some of the core's functions serve only the file readers. The build with every feature finds code that is truly dead.
#![cfg_attr(not(feature = "io"), allow(dead_code, unused_imports))]

pub mod algebra;
mod atomic_file;
pub mod burble;
mod cpu;
pub mod dense;
mod device;
#[cfg(feature = "mpi")]
pub mod dist;
mod engine;
mod error;
mod exec;
mod expr;
mod gpu;
pub mod graph;
mod host;
#[cfg(feature = "io")]
pub mod io;
mod kernel;
mod matrix;
pub mod named;
mod plan;
mod storage;

pub use device::{CachedKernel, Forecast, GpuInfo, KernelCache, add_library_folder};
pub use engine::{Backend, Engine, EngineBuilder};
pub use error::{Error, Result};
pub use exec::{
    ComponentLabels, GpuArray, GpuCompressed, LabelSpreading, PathDependencies, Peeled, Peeling, Prepared, Propagation,
    RandomWalk, RouteSearch,
};
pub use expr::{Expr, IndexList, Indices, MatrixOperand, Method, ProductOptions, Update, VectorOperand};
pub use host::simd::Simd;
pub use matrix::{AnyMatrix, CompressedParts, IndexInteger, Mask, Matrix, Tensor, Vector};
pub use storage::{Format, Layout, MAX_DIMENSION};

/// Makes the tests run the examples in the manual. Each page has an item of its own, so that a failure names its line.
#[cfg(all(doctest, feature = "io", feature = "sprs"))]
mod manual {
    #[doc = include_str!("../docs/guide.md")]
    struct Guide;

    #[doc = include_str!("../docs/operations.md")]
    struct Operations;

    #[doc = include_str!("../docs/products.md")]
    struct Products;

    #[doc = include_str!("../docs/propagation.md")]
    struct Propagation;

    #[doc = include_str!("../docs/changing.md")]
    struct Changing;

    #[doc = include_str!("../docs/engine.md")]
    struct Engine;

    #[doc = include_str!("../docs/burble.md")]
    struct Burble;

    #[doc = include_str!("../docs/semirings.md")]
    struct Semirings;

    #[doc = include_str!("../docs/graphs.md")]
    struct Graphs;

    #[doc = include_str!("../docs/formats.md")]
    struct Formats;

    #[doc = include_str!("../docs/dense.md")]
    struct Dense;

    #[cfg(feature = "ndarray")]
    #[doc = include_str!("../docs/recipes.md")]
    struct Recipes;
}
