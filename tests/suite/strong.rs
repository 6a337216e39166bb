//! `Matrix::strong_components` against Kosaraju's two searches.

use maskmul::{Backend, Engine, Error, Format, Layout, Matrix, Result};

use crate::support::{Edges, Random, cpus, engines, gpu, is_emulated, pattern_of, random_edges, with_burble};

/// The first vertex of each vertex's component.
fn firsts_by_two_searches(size: u64, edges: &Edges) -> Vec<u32> {
    let mut targets = vec![Vec::new(); size as usize];
    let mut sources = targets.clone();
    for &(from, to) in edges {
        targets[from as usize].push(to as usize);
        sources[to as usize].push(from as usize);
    }
    let mut is_seen = vec![false; size as usize];
    let mut finished = Vec::new();
    for root in 0..size as usize {
        let mut path = Vec::from_iter((!std::mem::replace(&mut is_seen[root], true)).then_some(root));
        while let Some(&vertex) = path.last() {
            match targets[vertex].pop() {
                Some(next) if !std::mem::replace(&mut is_seen[next], true) => path.push(next),
                Some(_) => {}
                None => finished.extend(path.pop()),
            }
        }
    }
    let mut firsts = vec![0; size as usize];
    for root in finished.into_iter().rev() {
        let mut component = Vec::new();
        let mut waiting = vec![root];
        while let Some(vertex) = waiting.pop() {
            if std::mem::take(&mut is_seen[vertex]) {
                component.push(vertex);
                waiting.extend(&sources[vertex]);
            }
        }
        let first = component.iter().copied().min();
        component.iter().for_each(|&vertex| firsts[vertex] = first.unwrap() as u32);
    }
    firsts
}

fn check(matrix: &Matrix<bool>, want: &[u32], engine: &Engine) -> Result<()> {
    let found = matrix.strong_components(engine)?;
    assert!(found.firsts.to_dense(u32::MAX)? == want, "{matrix:?} on {engine:?}");
    let count = want.iter().zip(0..).filter(|&(&first, vertex)| first == vertex).count();
    assert_eq!(found.count, count as u64, "{matrix:?} on {engine:?}");
    Ok(())
}

fn path(size: u64) -> Edges {
    (1..size).map(|vertex| (vertex - 1, vertex)).collect()
}

fn chain_of_triangles(size: u64) -> Edges {
    path(size).into_iter().chain((2..size).step_by(3).map(|last| (last, last - 2))).collect()
}

/// Graphs with long paths, with a giant component, and with hubs.
fn shapes(size: u64) -> Vec<Edges> {
    let side = size.isqrt();
    let grid: Edges = path(size).into_iter().chain((side..size).map(|vertex| (vertex - side, vertex))).collect();
    let mut random = Random(size);
    let one_way_streets = grid.iter().map(|&(from, to)| if random.below(2) == 0 { (from, to) } else { (to, from) });
    let acyclic = random_edges(size, 6 * size).into_iter().map(|(from, to)| (from.max(to), from.min(to)));
    let hub = (1..size).flat_map(|leaf| [(leaf % 2, leaf), (leaf, leaf % 3)]);
    // The edges that are left out give the giant some vertices that only lead to it, and some that it only leads to.
    let bow_tie = random_edges(size, 8 * size).into_iter().filter(|&(from, to)| from % 7 != 0 && to % 5 != 0);
    let dense_ring =
        (0..size).flat_map(|vertex| (1..6).map(move |ahead| (vertex * 7 % size, (vertex + ahead) * 7 % size)));
    vec![
        path(size),
        chain_of_triangles(size),
        one_way_streets.collect(),
        grid,
        acyclic.collect(),
        hub.collect(),
        bow_tie.collect(),
        dense_ring.collect(),
        random_edges(size, size + size / 4),
    ]
}

#[test]
fn strong_components_match_two_searches() -> Result<()> {
    let threads = Engine::builder().backend(Backend::Cpu).threads(9).build()?;
    let mut runs = vec![(&cpus()[0], 50), (&threads, 30_000)];
    runs.extend(gpu().map(|engine| (engine, if is_emulated() { 600 } else { 300_000 })));
    for (engine, size) in runs {
        for edges in shapes(size) {
            check(&pattern_of(size, &edges)?, &firsts_by_two_searches(size, &edges), engine)?;
        }
    }
    Ok(())
}

#[test]
fn the_threads_find_the_giant_of_a_small_world() -> Result<()> {
    let size = 25_000;
    let engine = Engine::builder().backend(Backend::Cpu).threads(8).build()?;
    let edges = random_edges(size, 6 * size);
    let want = firsts_by_two_searches(size, &edges);
    let matrix = pattern_of(size, &edges)?;
    let (outcome, burble) = with_burble(|| check(&matrix, &want, &engine));
    outcome?;
    assert!(burble.decided("giant component"), "{burble}");
    Ok(())
}

#[test]
fn the_gpu_takes_far_fewer_steps_than_a_chain_is_long() -> Result<()> {
    let Some(engine) = gpu() else { return Ok(()) };
    let size = if is_emulated() { 3000 } else { 200_000 };
    let cycle = path(size).into_iter().chain([(size - 1, 0)]).collect();
    for edges in [chain_of_triangles(size), cycle] {
        let want = firsts_by_two_searches(size, &edges);
        let (outcome, burble) = with_burble(|| check(&pattern_of(size, &edges)?, &want, engine));
        outcome?;
        let steps: u64 = burble.counts("steps of a round").iter().sum();
        assert!((1..1000).contains(&steps), "{steps} steps");
    }
    Ok(())
}

#[test]
fn every_format_and_layout_has_the_same_strong_components() -> Result<()> {
    let complete = (0..9).map(|place| (place / 3, place % 3)).collect();
    let cases = [(0, vec![]), (4, vec![]), (2, vec![(1, 1)]), (3, complete), (30, random_edges(20, 30))];
    for engine in engines() {
        for (size, edges) in &cases {
            let want = firsts_by_two_searches(*size, edges);
            for format in [Format::Hypersparse, Format::Bitmap] {
                let matrix = pattern_of(*size, edges)?.to_format(format)?;
                check(&matrix, &want, engine)?;
                check(&matrix.to_layout(Layout::ByColumn)?.with_both_layouts(engine)?, &want, engine)?;
            }
        }
        check(&pattern_of(3, &vec![(0, 2), (2, 0)])?.assume_symmetric()?, &[0, 1, 0], engine)?;
        assert!(matches!(Matrix::<bool>::new((2, 3))?.strong_components(engine), Err(Error::Dimension(_))));
    }
    Ok(())
}
