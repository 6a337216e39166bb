//! Propagation on the GPU. One resident kernel takes many steps, and is launched again until the job is done.

mod frontier;
mod relax;
mod search;

pub(super) use frontier::{CHUNK_EDGES, Frontier, FrontierParam};
pub(super) use relax::{relax, source as relax_source};
pub(super) use search::{search, source as search_source};
