//! The levels of a search that are too narrow to share. One thread takes them one after another, with no atomics and
//! nothing to add up between them, so a level of one vertex costs a few nanoseconds.
//!
//! A level takes four short passes with almost no branches, since in a road map every branch would be a guess.

use super::frontier::MIN_SHARED_TERMS;
use super::search::{Found, Tree, UNREACHED};
use crate::host::simd::prefetch;
use crate::kernel::Progress;

/// The most levels in a row, so that progress is reported.
const MAX_LEVELS: u64 = 1 << 16;
/// The edges that are listed at a time.
const BLOCK: usize = 4;
/// A level with no more edges than this is too short to hide the wait of each pass for the one before. It takes one pass
/// with branches, past which the processor can run ahead into the next levels.
const MAX_BRANCHING_TERMS: usize = 64;

#[derive(Clone, Copy, Default)]
struct Edge {
    from: u32,
    end: u32,
    /// True if this edge was the first to reach its end.
    is_first: bool,
}

/// Searches on from the vertices in `found`, which have under [`MIN_SHARED_TERMS`] edges, and first finds `level`. It
/// stops at a level that is empty, is not narrow or has the target, and leaves that in `found`. Returns the steps that it
/// took after the first, and their terms.
pub(super) fn search_narrow(tree: Tree<'_>, mut level: u32, target: Option<u32>, found: &mut Found) -> Progress {
    let mut progress = Progress::default();
    let mut frontier = std::mem::take(&mut found.vertices);
    let mut listed = Vec::new();
    let mut next = Vec::new();
    let mut terms = count_terms(tree, &frontier);
    loop {
        if terms <= MAX_BRANCHING_TERMS {
            terms = follow_by_branches(tree, level, &frontier, &mut next);
            std::mem::swap(&mut frontier, &mut next);
        } else {
            listed.resize(listed.len().max(terms + BLOCK), Edge::default());
            list_edges(tree, &frontier, &mut listed);
            follow(tree, level, &mut listed[..terms]);
            list_new(&listed[..terms], &mut frontier);
            terms = count_terms(tree, &frontier);
        }
        let has_target = target.is_some_and(|target| tree.levels.get(target as usize) != UNREACHED);
        if frontier.is_empty() || terms >= MIN_SHARED_TERMS || has_target || progress.steps == MAX_LEVELS {
            break;
        }
        progress.steps += 1;
        progress.terms += terms as u64;
        level += 1;
    }
    found.count = frontier.len();
    found.terms = terms;
    found.vertices = frontier;
    progress
}

/// Makes `next` the vertices of `level`, and returns the number of their edges.
#[inline(always)]
fn follow_by_branches(tree: Tree<'_>, level: u32, frontier: &[u32], next: &mut Vec<u32>) -> usize {
    let mut terms = 0;
    next.clear();
    for &from in frontier {
        for &end in tree.edges.vector(from as usize) {
            let its_level = tree.levels.get(end as usize);
            if its_level == UNREACHED {
                tree.reach(end, level, from);
                terms += tree.edges.range(end as usize).len();
                next.push(end);
            } else if let Some(parents) = tree.parents.filter(|_| its_level == level) {
                parents.set(end as usize, parents.get(end as usize).min(from));
            }
        }
    }
    terms
}

/// The number of the vertices' edges, which it starts loading.
#[inline(always)]
fn count_terms(tree: Tree<'_>, vertices: &[u32]) -> usize {
    let mut terms = 0;
    for &vertex in vertices {
        let places = tree.edges.range(vertex as usize);
        prefetch(tree.edges.indices, places.start);
        terms += places.len();
    }
    terms
}

/// `listed` has room for a block more than the edges, since whole blocks are written.
#[inline(always)]
fn list_edges(tree: Tree<'_>, frontier: &[u32], listed: &mut [Edge]) {
    let mut len = 0;
    for &from in frontier {
        let ends = tree.edges.vector(from as usize);
        for first in (0..ends.len()).step_by(BLOCK) {
            for (k, edge) in listed[len + first..][..BLOCK].iter_mut().enumerate() {
                edge.from = from;
                edge.end = ends[(first + k).min(ends.len() - 1)];
            }
        }
        len += ends.len();
    }
}

#[inline(always)]
fn follow(tree: Tree<'_>, level: u32, listed: &mut [Edge]) {
    for edge in listed {
        let end = edge.end as usize;
        let its_level = tree.levels.get(end);
        edge.is_first = its_level == UNREACHED;
        tree.levels.set(end, its_level.min(level));
        if let Some(parents) = tree.parents {
            let offered = std::hint::select_unpredictable(its_level >= level, edge.from, UNREACHED);
            parents.set(end, parents.get(end).min(offered));
        }
    }
}

#[inline(always)]
fn list_new(listed: &[Edge], frontier: &mut Vec<u32>) {
    frontier.resize(listed.len(), 0);
    let mut len = 0;
    for edge in listed {
        frontier[len] = edge.end;
        len += usize::from(edge.is_first);
    }
    frontier.truncate(len);
}
