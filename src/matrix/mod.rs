//! The public matrices, vectors and masks. They give an element type to what `storage` keeps, and compute nothing.

mod mask;
mod matrix_methods;
mod serial;
mod serial_values;
#[cfg(feature = "sprs")]
mod sprs;
mod tensor;
mod vector_methods;

pub use mask::Mask;
pub use tensor::{AnyMatrix, Matrix, Tensor, Vector};
