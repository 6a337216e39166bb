//! Propagation on the CPU. A [`Team`](crate::host::Team) shares the steps that are large enough, and the calling thread
//! takes the others alone.

mod frontier;
mod heap;
mod narrow;
mod pull;
mod push;
mod relax;
mod search;
mod width;
mod worker;

pub(super) use relax::relax;
pub(super) use search::search;
