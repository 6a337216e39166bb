//! Graph algorithms and benchmark graphs, written on the public matrix API alone.

mod undirected;
mod workload;

pub use undirected::Graph;
pub use workload::Workload;
