//! Tarjan's algorithm (1972), with a stack of its own, so that a path may be of any length.
//!
//! A vertex is *open* from when the search enters it until its component is finished. Its *number* is its place in the
//! list of open vertices, counted from 1. One load then tells whether the end of an edge is unseen, open or finished.

use crate::storage::PatternView;
use crate::{Result, host};

pub(super) const UNSEEN: u32 = 0;
/// It is above every number, so an edge to a finished component lowers nothing.
pub(super) const FINISHED: u32 = u32::MAX;

/// A vertex on the path from the root of the search.
#[derive(Clone, Copy)]
struct Visit<'a> {
    vertex: u32,
    /// The lowest number that it is known to lead to.
    lowest: u32,
    /// The ends of the edges that have not been followed yet.
    ends: &'a [u32],
}

/// Finishes the vertices that are [`UNSEEN`], and sets their `firsts`.
pub(super) fn search(graph: PatternView<'_>, numbers: &mut [u32], firsts: &mut [u32]) -> Result<()> {
    // The pages of these lists cost nothing until the search is that deep.
    let mut open = host::reserved(numbers.len())?;
    let mut path = host::reserved(numbers.len())?;
    for root in 0..numbers.len() {
        if numbers[root] != UNSEEN {
            continue;
        }
        let mut visit = enter(graph, root as u32, numbers, &mut open);
        loop {
            if let Some(unseen) = visit.next_unseen(numbers) {
                path.push(visit);
                visit = enter(graph, unseen, numbers, &mut open);
                continue;
            }
            if visit.lowest == numbers[visit.vertex as usize] {
                let start = visit.lowest as usize - 1;
                finish(&open[start..], numbers, firsts);
                open.truncate(start);
            }
            let Some(parent) = path.pop() else { break };
            visit = Visit { lowest: parent.lowest.min(visit.lowest), ..parent };
        }
    }
    Ok(())
}

#[inline(always)]
fn enter<'a>(graph: PatternView<'a>, vertex: u32, numbers: &mut [u32], open: &mut Vec<u32>) -> Visit<'a> {
    open.push(vertex);
    let number = open.len() as u32;
    numbers[vertex as usize] = number;
    Visit { vertex, lowest: number, ends: graph.vector(vertex as usize) }
}

#[inline(always)]
fn finish(component: &[u32], numbers: &mut [u32], firsts: &mut [u32]) {
    let first = component.iter().copied().fold(u32::MAX, u32::min);
    for &vertex in component {
        numbers[vertex as usize] = FINISHED;
        firsts[vertex as usize] = first;
    }
}

impl Visit<'_> {
    /// Follows the vertex's edges up to one whose end is unseen, and returns that end.
    #[inline(always)]
    fn next_unseen(&mut self, numbers: &[u32]) -> Option<u32> {
        while let Some(&end) = self.ends.split_off_first() {
            let number = numbers[end as usize];
            if number == UNSEEN {
                return Some(end);
            }
            self.lowest = self.lowest.min(number);
        }
        None
    }
}
