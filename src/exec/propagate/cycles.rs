//! Looks, on the host, for a cycle that keeps a relaxation from ending.
//!
//! Each vertex has one best edge: the one that brings it the best term. Once such a cycle has been gone round often
//! enough, the best edges follow it.

use crate::algebra::{DynSemiring, Scalar};
use crate::storage::Compressed;
use crate::{Result, host};

#[derive(Clone, Copy)]
struct BestEdge {
    from: usize,
    place: usize,
    term: Scalar,
}

/// A vertex on a cycle of best edges that improves its value lap after lap. `values` is one vector.
pub(super) fn improving_cycle(
    matrix: &Compressed,
    values: &Compressed,
    semiring: &DynSemiring,
) -> Result<Option<usize>> {
    let best = best_edges(matrix, values, semiring)?;
    let weights = matrix.values.host()?;
    let keeps_improving = |start: usize, first: BestEdge| {
        let mut places = vec![first.place];
        let mut edge = first;
        while let Some(earlier) = best[edge.from].filter(|_| edge.from != start) {
            places.push(earlier.place);
            edge = earlier;
        }
        let along = |value, &place: &usize| {
            semiring.multiply.apply(value, Scalar::from_bytes(semiring.ty(), weights.at(place)))
        };
        // The first lap may improve only because the relaxation had not yet come round.
        let once = places.iter().rev().fold(first.term, along);
        let twice = places.iter().rev().fold(once, along);
        semiring.add.improves(twice, once)
    };

    // A walk back along best edges ends, joins an earlier walk, or closes a cycle.
    let mut first_walk: Vec<Option<usize>> = vec![None; best.len()];
    for start in 0..best.len() {
        let mut vertex = start;
        while let (None, Some(edge)) = (first_walk[vertex], best[vertex]) {
            first_walk[vertex] = Some(start);
            vertex = edge.from;
        }
        if first_walk[vertex] == Some(start) && best[vertex].is_some_and(|edge| keeps_improving(vertex, edge)) {
            return Ok(Some(vertex));
        }
    }
    Ok(None)
}

fn best_edges(matrix: &Compressed, values: &Compressed, semiring: &DynSemiring) -> Result<Vec<Option<BestEdge>>> {
    let edges = matrix.pattern.host()?;
    let weights = matrix.values.host()?;
    let passed = values.values.host()?;
    let mut best: Vec<Option<BestEdge>> = host::reserved(edges.vectors())?;
    best.resize(edges.vectors(), None);
    let mut term = semiring.add.identity;
    for (k, &from) in values.pattern.host()?.indices.iter().enumerate() {
        for place in edges.range(from as usize) {
            semiring.multiply.apply_each(term.bytes_mut(), passed.at(k), weights.at(place));
            let best = &mut best[edges.indices[place] as usize];
            if semiring.add.improves(term, best.map_or(semiring.add.identity, |edge| edge.term)) {
                *best = Some(BestEdge { from: from as usize, place, term });
            }
        }
    }
    Ok(best)
}

/// The first vertex that has another value in `later` than in `earlier`. Both are one vector.
pub(super) fn first_change(earlier: &Compressed, later: &Compressed) -> Result<Option<usize>> {
    let earlier_pattern = earlier.pattern.host()?;
    let earlier_values = earlier.values.host()?;
    let later_values = later.values.host()?;
    let has_changed = |&(place, &vertex): &(usize, &u32)| {
        earlier_pattern.find(0, vertex).is_none_or(|old| earlier_values.at(old) != later_values.at(place))
    };
    Ok(later.pattern.host()?.indices.iter().enumerate().find(has_changed).map(|(_, &vertex)| vertex as usize))
}

/// The first vertex that has this value.
pub(super) fn first_with_value(values: &Compressed, value: Scalar) -> Result<Option<usize>> {
    let found = values.values.host()?;
    let vertices = values.pattern.host()?.indices;
    Ok((0..vertices.len()).find(|&place| found.at(place) == value.bytes()).map(|place| vertices[place] as usize))
}
