//! Propagation on the GPU. One resident kernel takes many steps, and is launched again until the job is done.

mod frontier;
mod relax;
mod search;

pub(super) use relax::{relax, source as relax_source};
pub(super) use search::{search, source as search_source};

pub(super) fn tune(prelude: crate::device::Prelude) -> crate::device::Prelude {
    let get = |name: &str, default: usize| std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default);
    prelude
        .unsigned("EdgesPerLane", get("T_EDGES", 2))
        .unsigned("StepTerms", get("T_TERMS", 4))
        .unsigned("QueueShare", get("T_SHARE", 8))
}
