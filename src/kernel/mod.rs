//! The jobs that a back end takes.

mod dot3;
mod ewise;
mod strided;

pub(crate) use dot3::{Dot3, Dots, Operand, Wanted};
pub(crate) use ewise::{Allowed, Ewise, EwiseOp, Keep, Kept, Lookup, Part, Rows};
pub(crate) use strided::{Data, Folds, Gemm, Job, Slot, StridedLayout, View, Zip};
