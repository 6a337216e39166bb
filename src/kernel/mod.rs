//! The jobs that a back end takes, and [`Kernels`], the one interface through which it takes them.
//!
//! A *job* describes one computation for a kernel. It holds [`Core`](crate::storage::Core)s, which are matrices reduced
//! to vectors over 32-bit local indices, and their local indices already agree. So a kernel knows nothing of layouts,
//! hyperlists or expressions. A job's type says which formats it takes.

mod chain;
mod components;
mod dependencies;
mod dot3;
mod ewise;
mod interface;
mod iso;
mod peel;
mod propagate;
mod saxpy;
mod shortcuts;
mod spmm;
mod strided;
mod timed;
mod traffic;
mod vote;
mod walk;

pub(crate) use crate::algebra::Diagonals;
pub(crate) use chain::{Chain, Combine, Link};
pub(crate) use components::{Components, GIANT_SAMPLES, GIANT_VOTES, Roots, SAMPLE_STRIDE, StrongComponents};
pub(crate) use dependencies::{Dependencies, SCALE_BITS};
pub(crate) use dot3::{Dot3, Dot3Cache, Dots, Operand, Wanted};
pub(crate) use ewise::{Ewise, EwiseKind, EwiseOp, Lookup};
pub(crate) use interface::{DeviceMemory, KernelTraits, Kernels, KroneckerPattern, Part};
pub(crate) use iso::Product;
pub(crate) use peel::{PeelEdges, PeelLimits, PeeledEdges};
pub(crate) use propagate::{
    Best, PULL_RATIO, PULL_RATIO_WHILE_GROWING, Progress, Relax, Relaxed, Route, RouteStop, Search, Searched, Watch,
};
pub(crate) use saxpy::{Predicate, RowFilter, Saxpy, SaxpyMask, TopK};
pub(crate) use spmm::{Pull, PullMask, Spmm};
pub(crate) use strided::{
    BlasLayout, Data, Gemm, Job, Recorded, ReduceStage, Sequence, Slot, StagedCopy, StridedLayout, StridedStep, View,
    Zip,
};
pub(crate) use timed::Timed;
pub(crate) use vote::{NO_LABEL, Vote};
pub(crate) use walk::{Census, Seeds, Start, Step, StepSums, Walk, Walker};
