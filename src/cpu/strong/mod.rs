//! Strong components. The threads first look for a giant one together, and a depth-first search finds the rest.
//!
//! Neither needs the transpose, which would cost more than both.

mod depth_first;
mod giant;

use depth_first::{FINISHED, UNSEEN};
use giant::IN_GIANT;

use crate::kernel::{Roots, StrongComponents};
use crate::{Result, burble, host};

pub(super) fn strong_components(job: &StrongComponents<'_>) -> Result<Roots> {
    let graph = job.graph.pattern.host()?;
    let vertices = graph.vectors();
    let states = giant::find(graph)?.unwrap_or_default();
    let is_in_giant = |vertex: usize| states.get(vertex) == Some(&IN_GIANT);
    let first_of_giant = states.iter().position(|&state| state == IN_GIANT);
    if let Some(first) = first_of_giant {
        burble::say!(
            "giant component",
            first,
            "a giant component was found by sweeps, and its first vertex is {first}"
        );
    }
    // A vertex that no edge leaves is a component by itself, so the search need not enter it.
    let is_finished = |vertex: usize| is_in_giant(vertex) | graph.range(vertex).is_empty();
    let mut numbers = host::tabulate(vertices, |vertex| if is_finished(vertex) { FINISHED } else { UNSEEN })?;
    let mut firsts =
        host::tabulate(vertices, |vertex| first_of_giant.filter(|_| is_in_giant(vertex)).unwrap_or(vertex) as u32)?;
    burble::timed("search depth first", vertices, "vertices", || {
        depth_first::search(graph, &mut numbers, &mut firsts)
    })?;
    let count = firsts.iter().zip(0..).filter(|&(&first, vertex)| first == vertex).count();
    Ok(Roots { of_vertices: firsts.into(), count })
}
