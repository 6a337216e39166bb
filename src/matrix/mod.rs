//! Matrices and vectors: four formats in two layouts, on the host or on the device.

mod array;
mod axis;
mod build;
mod convert;
mod core;
mod dot3;
mod exchange;
mod frame;
mod jobs;
mod mask;
mod pattern;
mod sort;
mod storage;
mod stored;
mod strided;
mod tensor;
mod typed;
mod vector;

pub(crate) use self::core::{Core, HostValues, Structure, Values};
pub(crate) use array::Array;
pub use axis::MAX_DIMENSION;
pub(crate) use axis::{Axis, MAX_SLOTS, NO_SLOT};
pub(crate) use build::{Coordinates, Index, ensure_shape};
pub(crate) use convert::gather;
pub(crate) use dot3::{Dot3, Dots, Operand, Wanted};
pub(crate) use frame::Frame;
pub(crate) use jobs::{Allowed, Keep, Kept, Lookup, Part, Rows, Rule, Visit};
pub use mask::Mask;
pub(crate) use pattern::{Offsets, Pattern, PatternView, offset_type};
pub(crate) use storage::Storage;
pub use storage::{Format, Layout};
pub(crate) use stored::Stored;
pub(crate) use strided::{Data, Folds, Gemm, Job, Slot, View, Zip};
pub use tensor::{AnyMatrix, Matrix, Tensor, Vector};
