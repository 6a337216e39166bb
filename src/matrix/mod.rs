//! The public matrices, vectors and masks. They give an element type to what `storage` keeps, and compute nothing.

mod compressed;
mod equality;
mod lent;
mod mask;
mod matrix_methods;
mod serial;
mod serial_values;
#[cfg(feature = "sprs")]
mod sprs;
mod tensor;
mod values;
mod vector_methods;

pub use compressed::{CompressedParts, IndexInteger};
pub use mask::Mask;
pub use tensor::{AnyMatrix, Matrix, Tensor, Vector};
