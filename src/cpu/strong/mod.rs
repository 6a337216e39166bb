//! Strong components. The threads first look for a giant one together, and a depth-first search finds the rest.
//!
//! Neither needs the transpose, which would cost more than both.

mod depth_first;
mod giant;

use crate::host;
use crate::host::simd::Cpu;
use crate::kernel::{Roots, StrongComponents};
use crate::{Result, burble};

pub(super) fn strong_components(cpu: Cpu, job: &StrongComponents<'_>) -> Result<Roots> {
    let graph = job.graph.pattern.host()?;
    let vertices = graph.vectors();
    let giant = giant::find(cpu, job)?;
    let (mut numbers, mut firsts) = match &giant {
        Some(giant) => {
            let number = |vertex| if giant.has(vertex) { depth_first::FINISHED } else { depth_first::UNSEEN };
            let first = giant.first();
            (host::tabulate(vertices, number)?, host::tabulate(vertices, |_| first)?)
        }
        None => (host::cleared(vertices)?, host::cleared(vertices)?),
    };
    let others = burble::timed("search depth first", vertices, "vertices", || {
        depth_first::search(graph, &mut numbers, &mut firsts)
    })?;
    Ok(Roots { of_vertices: firsts.into(), count: others + usize::from(giant.is_some()) })
}
