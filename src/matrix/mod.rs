//! Matrices: four formats in two layouts, on the host or on the device.

mod any;
mod array;
mod axis;
mod build;
mod convert;
mod core;
mod dot3;
mod exchange;
mod mask;
mod storage;
mod symmetric;
mod typed;
mod vector;

pub(crate) use self::core::{Core, Offsets, Pattern, PatternView, Structure, Values, ValuesView, offset_type};
pub use any::AnyMatrix;
pub(crate) use array::Array;
pub use axis::MAX_DIMENSION;
pub(crate) use axis::{Axis, NO_SLOT};
pub(crate) use build::Coordinates;
pub(crate) use dot3::{Dot3, Dots, Keep, Operand, Wanted};
pub use mask::Mask;
pub(crate) use storage::Storage;
pub use storage::{Format, Layout};
pub use typed::Matrix;
pub use vector::Vector;
