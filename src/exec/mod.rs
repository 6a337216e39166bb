//! Carries out a plan, on either back end.
//!
//! `eval` and `assign` are where a user's call arrives. `direct` answers it at once if it reads only a handful of
//! entries. Otherwise `dispatch` gives it a back end and a [`Context`], and `evaluate` runs its schedule.
//! Each other module turns one kind of operation on whole matrices into jobs for
//! [`Kernels`](crate::kernel::Kernels), and `partition` cuts a product that should not be made whole.

mod assign;
mod broadcast;
mod components;
mod concat;
mod context;
mod dependencies;
mod direct;
mod dispatch;
mod eager;
mod eval;
mod evaluate;
mod ewise;
mod extract;
mod foresee;
mod fuse;
mod gpu_arrays;
mod kronecker;
mod mxm;
mod narrow;
mod partition;
mod peel;
mod propagate;
mod reduce;
mod residence;
mod strided;
mod vote;
mod walk;
#[cfg(test)]
mod wide_offsets;

pub use components::ComponentLabels;
use context::{Context, Placement};
pub use dependencies::PathDependencies;
pub use gpu_arrays::{GpuArray, GpuCompressed};
pub use mxm::Prepared;
pub use peel::{Peeled, Peeling};
pub use propagate::{Propagation, RouteSearch};
pub(crate) use strided::{Elementwise, Formula, Product, Program, Scales};
pub use vote::LabelSpreading;
pub use walk::RandomWalk;
