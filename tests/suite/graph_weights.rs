//! Repeated edges, self-loops and extreme weights in the measures that use weights.

use maskmul::graph::{Direction, Graph, PageRank};
use maskmul::{Engine, Error, Format, Layout, Matrix, Result};

use crate::support::{Random, cpus, gpu};

fn engines() -> impl Iterator<Item = &'static Engine> {
    cpus().last().into_iter().chain(gpu())
}

/// PageRank by its definition, from the total weight that leads from each vertex to each.
fn plain_pagerank(weights: [[f64; 3]; 3]) -> [f64; 3] {
    let mut ranks = [1.0 / 3.0; 3];
    for _ in 0..300 {
        let share = |from: usize, to: usize| ranks[from] * weights[from][to] / weights[from].iter().sum::<f64>();
        ranks = [0, 1, 2].map(|to| 0.05 + 0.85 * (0..3).map(|from| share(from, to)).sum::<f64>());
    }
    ranks
}

#[test]
fn pagerank_adds_repeats_and_keeps_loops() -> Result<()> {
    let directed = |edges: &[(u64, u64, f64)]| Graph::from_edges(edges.to_vec(), Direction::Directed);
    let undirected = |edges: &[(u64, u64, f64)]| Graph::from_edges(edges.to_vec(), Direction::Undirected);
    let cases = [
        (
            directed(&[(0, 1, 5.0), (0, 1, 1.0), (0, 2, 2.0), (1, 1, 3.0), (1, 0, 1.0), (2, 0, 1.0)])?,
            [[0.0, 6.0, 2.0], [1.0, 3.0, 0.0], [1.0, 0.0, 0.0]],
        ),
        (
            undirected(&[(0, 1, 1.0), (1, 0, 1.0), (1, 2, 1.0), (2, 2, 4.0)])?,
            [[0.0, 2.0, 0.0], [2.0, 0.0, 1.0], [0.0, 1.0, 4.0]],
        ),
        (
            undirected(&[(0, 1, 1.0), (0, 1, 2.0), (1, 2, 1.0), (2, 2, 4.0), (2, 2, 1.0)])?,
            [[0.0, 3.0, 0.0], [3.0, 0.0, 1.0], [0.0, 1.0, 5.0]],
        ),
        // A list that has every edge both ways has each undirected edge once.
        (
            undirected(&[(0, 1, 2.0), (1, 0, 2.0), (1, 2, 1.0), (2, 1, 1.0), (2, 2, 4.0)])?,
            [[0.0, 2.0, 0.0], [2.0, 0.0, 1.0], [0.0, 1.0, 4.0]],
        ),
        (
            Graph::from_edges([(0, 1), (1, 0), (0, 1), (1, 2), (2, 2)], Direction::Undirected)?,
            [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 1.0]],
        ),
        (
            directed(&[(0, 1, 1e308), (0, 2, 1e308), (1, 0, 1e-320), (1, 2, 0.0), (2, 0, 1.0)])?,
            [[0.0, 1.0, 1.0], [1.0, 0.0, 0.0], [1.0, 0.0, 0.0]],
        ),
    ];
    // The emulator is slow, so the GPU takes few steps.
    for (engine, tolerance) in engines().zip([1e-9, 1e-2]) {
        for (graph, weights) in &cases {
            let ranks =
                graph.pagerank(PageRank { tolerance, ..PageRank::default() }, engine)?.vector().to_dense(0.0)?;
            let want = plain_pagerank(*weights);
            assert!(
                ranks.iter().zip(want).all(|(rank, want)| (rank - want).abs() < 2.0 * tolerance),
                "{ranks:?} {want:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn shortest_paths_take_the_least_of_repeats_and_see_a_negative_loop() -> Result<()> {
    for engine in engines() {
        for direction in [Direction::Directed, Direction::Undirected] {
            let edges = [(1, 2, 4.0), (1, 2, 3.0), (2, 2, 0.0), (7, 7, -1e-300), (7, 8, 1.0), (9, 7, 5.0)];
            let graph = Graph::from_edges(edges, direction)?;
            assert_eq!(graph.shortest_paths(1, engine)?.get(2)?, Some(3.0));
            let error = graph.shortest_paths(9, engine).unwrap_err();
            assert!(matches!(&error, Error::NegativeCycle { vertex } if vertex == "7"), "{error}");
            assert!(matches!(graph.shortest_paths(3, engine), Err(Error::UnknownVertex { .. })));
        }
    }
    Ok(())
}

#[test]
fn a_cycle_that_is_zero_but_for_rounding_is_not_negative() -> Result<()> {
    for engine in engines() {
        for lead in [0.0, 1e9] {
            let cycle =
                |last| Graph::from_edges([(9, 0, lead), (0, 1, 0.3), (1, 2, 0.6), (2, 0, last)], Direction::Directed);
            let distances = cycle(-0.9)?.shortest_paths(9, engine)?.vector().to_dense(f64::NAN)?;
            assert_eq!(distances, [lead, lead + 0.3, lead + 0.3 + 0.6, 0.0]);
            assert!(matches!(cycle(-0.9001)?.shortest_paths(9, engine), Err(Error::NegativeCycle { .. })));
        }
    }
    Ok(())
}

/// Every weight is a difference of heights in tenths, so every cycle is zero and every path has the same length.
#[test]
fn distances_among_many_zero_cycles_are_differences_of_heights() -> Result<()> {
    const VERTICES: u64 = 60;
    for seed in 0..20 {
        let mut random = Random(seed);
        let tenths: Vec<f64> = (0..VERTICES).map(|_| random.below(10_000) as f64).collect();
        let rise = |from: u64, to: u64| (tenths[to as usize] - tenths[from as usize]) / 10.0;
        let ring = (0..VERTICES).map(|vertex| (vertex, (vertex + 1) % VERTICES));
        let ends = ring.chain((0..200).map(|_| (random.below(VERTICES), random.below(VERTICES))));
        let graph = Graph::from_edges(ends.map(|(from, to)| (from, to, rise(from, to))), Direction::Directed)?;
        let distances = graph.shortest_paths(0, &cpus()[0])?.vector().to_dense(f64::NAN)?;
        assert!(distances.iter().zip(0..).all(|(distance, to)| (distance - rise(0, to)).abs() < 1e-9), "seed {seed}");
    }
    Ok(())
}

#[test]
fn only_a_dense_array_loses_its_zeros_infinities_and_nans() -> Result<()> {
    let dense = Matrix::from_dense((2, 2), Layout::ByRow, vec![f64::NAN, 0.0, 2.0, f64::INFINITY])?;
    assert_eq!(Graph::from_matrix(&dense, Direction::Directed)?.adjacency().to_triples()?, [(1, 0, 2.0)]);
    let zeros = Matrix::full((2, 2), 0.0)?.to_format(Format::Sparse)?;
    assert_eq!(Graph::from_matrix(&zeros, Direction::Directed)?.edges(), 4);
    let stored = sprs::CsMat::new((2, 2), vec![0, 2, 4], vec![0, 1, 0, 1], vec![0.0; 4]);
    assert_eq!(Graph::from_sprs(&stored, Direction::Directed)?.edges(), 4);
    Ok(())
}
