//! Connected components, in the steps that `kernel/components.rs` describes.

mod forest;
mod join;

use std::ops::Range;

use forest::Forest;
use join::{Edges, Joiner};

use crate::host::simd::prefetch;
use crate::host::{self, GRAIN};
use crate::kernel::{Components, GIANT_SAMPLES, GIANT_VOTES, Roots, SAMPLE_STRIDE};
use crate::storage::PatternView;
use crate::{Result, burble};

/// How many vertices ahead a neighbour is asked for.
const LOOK_AHEAD: usize = 32;
/// A path through the first forest takes one step for each piece, so that forest is made in few pieces.
const HOOK_PIECES_PER_THREAD: usize = 2;
const PIECES_PER_THREAD: usize = 16;

pub(super) fn components(job: &Components<'_>) -> Result<Roots> {
    let graph = job.pattern.host()?;
    let vertices = graph.vectors();
    let mut parents = burble::timed("hook", vertices, "vertices", || hook_to_first_neighbours(graph))?;
    let forest = Forest::new(&mut parents);
    let pieces = pieces(vertices, vertices + graph.indices.len(), PIECES_PER_THREAD);

    let mut edges = if job.is_symmetric { Edges::ToEarlier } else { Edges::All };
    if job.seeks_giant() {
        burble::timed("join a sample", vertices / SAMPLE_STRIDE, "vertices", || {
            host::map_each(pieces.clone(), |piece| join_sample(graph, forest, piece))
        });
        edges = find_giant(graph, forest).map_or(edges, Edges::OutsideGiant);
    }
    burble::timed(edges.description(), vertices, "vertices", || {
        let hubs = host::map_each(pieces.clone(), |piece| Joiner { graph, forest, edges }.join_vertices(piece));
        host::map_each(hubs.into_iter().flatten(), |part| {
            Joiner { graph, forest, edges }.join_neighbours(part.vertex, &graph.indices[part.places])
        });
    });
    let counts = burble::timed("find roots", vertices, "vertices", || {
        host::map_each(pieces, |piece| piece.filter(|&vertex| forest.flatten(vertex as u32) == vertex as u32).count())
    });
    Ok(Roots { of_vertices: parents.into(), count: counts.into_iter().sum() })
}

/// Cuts the vertices into equal ranges, as many as the work is worth. The result does not depend on them.
fn pieces(vertices: usize, work: usize, per_thread: usize) -> Vec<Range<usize>> {
    let count = work.div_ceil(GRAIN).min(per_thread * rayon::current_num_threads());
    host::chunk_ranges(vertices, vertices.div_ceil(count))
}

/// The parents of a forest in which each vertex is joined to its first neighbour, unless that comes after it.
fn hook_to_first_neighbours(graph: PatternView<'_>) -> Result<Vec<u32>> {
    let vertices = graph.vectors();
    let pieces = pieces(vertices, vertices, HOOK_PIECES_PER_THREAD);
    let bounds: Vec<usize> = pieces.iter().map(|piece| piece.start).chain([vertices]).collect();
    let last_place = graph.indices.len() - 1;
    host::assemble(&bounds, &|piece, parents: &mut [u32]| {
        let start = bounds[piece];
        for own in 0..parents.len() {
            let vertex = start + own;
            prefetch(graph.indices, graph.offset(vertices.min(vertex + LOOK_AHEAD)));
            // Nothing here branches on the graph, since neither empty rows nor roots can be predicted.
            let places = graph.range(vertex);
            let first = graph.indices[places.start.min(last_place)];
            let parent = std::hint::select_unpredictable(places.is_empty(), u32::MAX, first).min(vertex as u32);
            parents[own] = parent;
            // A parent within this piece is replaced by its own, which keeps a long path from making a deep tree.
            let parents_place = (parent as usize).wrapping_sub(start).min(own);
            parents[own] = parents[parents_place];
        }
    })
}

fn join_sample(graph: PatternView<'_>, forest: Forest<'_>, vertices: Range<usize>) {
    let end = vertices.end;
    for vertex in vertices.step_by(SAMPLE_STRIDE) {
        let later_end = graph.offset(end.min(vertex + 1 + 8 * SAMPLE_STRIDE));
        prefetch(graph.indices, later_end.wrapping_sub(1));
        if let Some(&last) = graph.vector(vertex).last() {
            forest.join(vertex as u32, last);
        }
    }
}

/// The root of a tree that has a large share of the edges, if there is one.
fn find_giant(graph: PatternView<'_>, forest: Forest<'_>) -> Option<u32> {
    let nnz = graph.indices.len();
    let voters: [u32; GIANT_SAMPLES] = std::array::from_fn(|k| graph.indices[k * nnz / GIANT_SAMPLES]);
    let mut votes = voters.map(|voter| forest.root(voter));
    votes.sort_unstable();
    let most = votes.chunk_by(u32::eq).max_by_key(|same| same.len())?;
    (most.len() >= GIANT_VOTES).then_some(most[0])
}
