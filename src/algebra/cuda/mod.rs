//! Turns an operator's body into CUDA text, by running it on symbols instead of numbers.

mod formula;
mod symbol;

pub(super) use formula::Formula;
pub(crate) use formula::cuda_literal;
