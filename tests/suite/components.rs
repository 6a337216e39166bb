//! `Matrix::connected_components` against a depth-first search.

use maskmul::{Backend, Engine, Error, Format, Layout, Matrix, Result};

use crate::support::{Edges, cpus, engines, pattern_of, random_edges, with_burble};

/// The first vertex of each vertex's component.
fn firsts_by_search(size: u64, edges: &Edges) -> Vec<u32> {
    let mut neighbours = vec![Vec::new(); size as usize];
    for &(from, to) in edges {
        neighbours[from as usize].push(to as usize);
        neighbours[to as usize].push(from as usize);
    }
    let mut firsts = vec![None; size as usize];
    for first in 0..size as usize {
        let mut waiting = vec![first];
        while let Some(vertex) = waiting.pop() {
            if firsts[vertex].is_none() {
                firsts[vertex] = Some(first as u32);
                waiting.extend(&neighbours[vertex]);
            }
        }
    }
    firsts.into_iter().flatten().collect()
}

fn both_ways(size: u64, edges: &Edges) -> Result<Matrix<bool>> {
    let mirrored = edges.iter().flat_map(|&(from, to)| [(from, to), (to, from)]).collect();
    pattern_of(size, &mirrored)?.assume_symmetric()
}

fn check(matrix: &Matrix<bool>, want: &[u32], engine: &Engine) -> Result<()> {
    let found = matrix.connected_components(engine)?;
    assert!(found.firsts.to_dense(u32::MAX)? == want, "{matrix:?} on {engine:?}");
    let count = want.iter().zip(0..).filter(|&(&first, vertex)| first == vertex).count();
    assert_eq!(found.count, count as u64, "{matrix:?} on {engine:?}");
    Ok(())
}

/// Graphs that take each path through the kernels.
fn shapes(size: u64) -> Vec<Edges> {
    let half = size / 2;
    let path = (1..size).map(|vertex| (vertex, vertex - 1)).collect();
    let cycle = (0..size).map(|vertex| (vertex, (vertex + 1) % size)).collect();
    // No vertex of the first half has an earlier neighbour, and they are joined from the last to the first.
    let zigzag = (1..half).flat_map(|vertex| [(vertex, size - vertex), (vertex - 1, size - vertex)]).collect();
    let late_hub = (0..size - 1).filter(|vertex| vertex % 7 != 0).map(|vertex| (size - 1, vertex)).collect();
    let early_hub = (3..size).map(|vertex| (2, vertex)).collect();
    let six_hubs = (0..size - 6).map(|vertex| (size - 1 - vertex % 6, vertex)).collect();
    let mut giant_and_hub = random_edges(half, 3 * size);
    giant_and_hub.extend((half..size - 1).map(|vertex| (size - 1, vertex)));
    // Dense clusters, none of which is a giant.
    let clusters =
        random_edges(size, 6 * size).into_iter().map(|(from, to)| (from, to / 10 * 10 + from % 10)).collect();
    let scattered = random_edges(size, half);
    vec![
        path,
        cycle,
        zigzag,
        late_hub,
        early_hub,
        six_hubs,
        giant_and_hub,
        clusters,
        scattered,
        random_edges(size, size),
    ]
}

#[test]
fn components_match_a_search() -> Result<()> {
    let size = 2500;
    for edges in shapes(size) {
        let want = firsts_by_search(size, &edges);
        for matrix in [pattern_of(size, &edges)?, both_ways(size, &edges)?] {
            for engine in engines() {
                check(&matrix, &want, engine)?;
            }
        }
    }
    Ok(())
}

#[test]
fn threads_share_one_forest_and_the_entries_of_hubs() -> Result<()> {
    let size = 80_000;
    let engine = Engine::builder().backend(Backend::Cpu).threads(7).build()?;
    for edges in shapes(size) {
        let want = firsts_by_search(size, &edges);
        check(&pattern_of(size, &edges)?, &want, &engine)?;
        check(&both_ways(size, &edges)?, &want, &engine)?;
    }
    Ok(())
}

#[test]
fn a_symmetric_pattern_spares_entries() -> Result<()> {
    let size = 2000;
    let cases = [
        (pattern_of(size, &random_edges(size, 8 * size))?, "by every entry"),
        (both_ways(size, &random_edges(size, 8 * size))?, "outside the giant"),
        (both_ways(size, &random_edges(size, size / 4))?, "by the lower triangle"),
    ];
    for (matrix, method) in cases {
        let (labels, burble) = with_burble(|| matrix.connected_components(&cpus()[0]));
        labels?;
        assert!(burble.ran(method), "{burble}");
    }
    Ok(())
}

#[test]
fn every_format_and_layout_has_the_same_components() -> Result<()> {
    let complete = (0..9).map(|place| (place / 3, place % 3)).collect();
    let cases = [(0, vec![]), (4, vec![]), (1, vec![(0, 0)]), (3, complete), (40, random_edges(40, 25))];
    for engine in engines() {
        for (size, edges) in &cases {
            let want = firsts_by_search(*size, edges);
            for format in [Format::Hypersparse, Format::Sparse, Format::Bitmap] {
                let matrix = pattern_of(*size, edges)?.to_format(format)?;
                check(&matrix, &want, engine)?;
                check(&matrix.to_layout(Layout::ByColumn)?.with_both_layouts(engine)?, &want, engine)?;
                check(&both_ways(*size, edges)?.to_format(format)?.assume_symmetric()?, &want, engine)?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_matrix_that_is_not_square_or_too_large_is_refused() -> Result<()> {
    let engine = &cpus()[0];
    assert!(matches!(Matrix::<bool>::new((2, 3))?.connected_components(engine), Err(Error::Dimension(_))));
    assert!(matches!(Matrix::<bool>::new((1 << 40, 1 << 40))?.connected_components(engine), Err(Error::TooLarge(_))));
    Ok(())
}
