//! Reductions of all the values to one, and of all the vectors to one. That of each vector is an SpMV.

mod across;
mod scalar;

pub(super) use across::{source as across_source, sum_vectors};
pub(super) use scalar::{reduce, source};
