//! The native part of the Python package. It converts arguments and results, and leaves all computing to `maskmul`.
//!
//! Users see only the classes of the Python modules, which check and normalise what they are given before they call
//! these. `maskmul/_native.pyi` lists what is here.

mod arrays;
mod burble;
mod dlpack;
mod engine;
mod errors;
mod expr;
mod graph;
mod interrupt;
mod operators;
mod product;
mod tensor;
mod update;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::dlpack::{GpuArray, compressed_on_gpu, from_capsules, values_on_gpu};
    #[pymodule_export]
    use super::engine::{Engine, add_library_folder, note_fork};
    #[pymodule_export]
    use super::errors::RepeatedPosition;
    #[pymodule_export]
    use super::expr::{Expr, Mask};
    #[pymodule_export]
    use super::graph::Graph;
    #[pymodule_export]
    use super::product::mxm;
    #[pymodule_export]
    use super::tensor::Tensor;
    use super::*;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        burble::listen();
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
