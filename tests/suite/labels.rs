//! Label propagation against its definition.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maskmul::graph::{Direction, Graph, Vertex};
use maskmul::{Engine, Error, Format, Layout, Matrix, Result, Vector};

use crate::support::{Edges, Random, cpus, engines, gpu, is_emulated, pattern_of, random_edges, with_burble};

type Labels = Vec<Option<u32>>;

fn by_definition(matrix: &Matrix<bool>, mut labels: Labels, rounds: u64) -> Result<Labels> {
    let entries = matrix.to_triples()?;
    for _ in 0..rounds {
        let mut votes = vec![BTreeMap::<u32, u32>::new(); labels.len()];
        for (vertex, voter) in entries.iter().flat_map(|&(row, col, _)| [(row, col), (col, row)]) {
            if let Some(label) = labels[voter as usize] {
                *votes[vertex as usize].entry(label).or_default() += 1;
            }
        }
        for (label, votes) in labels.iter_mut().zip(votes) {
            let winner = votes.into_iter().min_by_key(|&(label, count)| (Reverse(count), label));
            *label = winner.map(|(label, _)| label).or(*label);
        }
    }
    Ok(labels)
}

fn spread(matrix: &Matrix<bool>, labels: &Labels, rounds: u64, engine: &Engine) -> Result<Labels> {
    let pairs = (0..).zip(labels).filter_map(|(index, &label)| Some((index, label?)));
    let first = Vector::from_pairs(labels.len() as u64, pairs)?;
    let last = matrix.spread_labels(&first, rounds).eval(engine)?;
    (0..last.size()).map(|index| last.get(index)).collect()
}

fn own_labels(size: u64) -> Labels {
    (0..size as u32).map(Some).collect()
}

fn symmetric(size: u64, edges: &Edges) -> Result<Matrix<bool>> {
    pattern_of(size, &edges.iter().flat_map(|&(from, to)| [(from, to), (to, from)]).collect())?.assume_symmetric()
}

/// A sparse graph, with vertices of each number of neighbours at which the method of counting changes.
fn every_degree(size: u64) -> Edges {
    let limits = [4, 8, 16, 32, 64, 256, 2048, 4096];
    let mut edges: Edges = random_edges(size - 30, size).into_iter().map(|(from, to)| (from + 30, to + 30)).collect();
    let mut random = Random(size);
    for (hub, degree) in (0..).zip(limits.into_iter().flat_map(|limit| [limit, limit + 1])) {
        let leaves = random.spread(degree, 30..size).into_iter();
        edges.extend(leaves.map(|leaf| if leaf % 3 == 0 { (leaf, hub) } else { (hub, leaf) }));
    }
    edges
}

#[test]
fn labels_spread_as_defined_at_every_degree() -> Result<()> {
    let size = if gpu().is_some() && !is_emulated() { 40_000 } else { 4200 };
    let edges = every_degree(size);
    let mut random = Random(1);
    let few: Labels = (0..size).map(|_| Some(u32::MAX - 1 - random.below(5) as u32)).collect();
    let mostly_none = (0..size).map(|_| Some(random.below(900) as u32).filter(|&label| label < 40)).collect();
    // Some of these share a place in the CPU's table of counts.
    let scattered = (0..size).map(|_| Some(random.below(1 << 31) as u32)).collect();
    for (labels, rounds) in [(own_labels(size), 3), (few, 1), (scattered, 1), (mostly_none, 2)] {
        for matrix in [pattern_of(size, &edges)?, symmetric(size, &edges)?] {
            let want = by_definition(&matrix, labels.clone(), rounds)?;
            for engine in cpus().iter().chain(gpu()) {
                assert!(spread(&matrix, &labels, rounds, engine)? == want, "{matrix:?} on {engine:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn rounds_that_would_repeat_are_skipped_and_change_nothing() -> Result<()> {
    // The labels of the path keep changing long after those of the rest alternate or stay.
    let size = 400;
    let edges = random_edges(360, 700).into_iter().chain((371..size).map(|vertex| (vertex - 1, vertex))).collect();
    for matrix in [pattern_of(size, &edges)?, symmetric(size, &edges)?] {
        for (rounds, same_as) in [(17, 17), (1 << 60, 100), (u64::MAX, 101)] {
            let want = by_definition(&matrix, own_labels(size), same_as)?;
            for engine in cpus().last().into_iter().chain(gpu()) {
                let (found, burble) = with_burble(|| spread(&matrix, &own_labels(size), rounds, engine));
                assert_eq!(found?, want, "{rounds} rounds on {engine:?}");
                assert_eq!(burble.decided("labels repeat"), rounds > 17);
            }
        }
    }
    Ok(())
}

#[test]
fn every_format_and_layout_spreads_the_same_labels() -> Result<()> {
    let complete = (0..9).map(|place| (place / 3, place % 3)).collect();
    for engine in engines() {
        for (size, edges) in [(0, &vec![]), (4, &vec![]), (3, &complete), (30, &random_edges(20, 30))] {
            for format in [Format::Hypersparse, Format::Bitmap] {
                let matrix = pattern_of(size, edges)?.to_format(format)?;
                let want = by_definition(&matrix, own_labels(size), 2)?;
                assert_eq!(spread(&matrix, &own_labels(size), 2, engine)?, want);
                let by_column = matrix.to_layout(Layout::ByColumn)?.with_both_layouts(engine)?;
                assert_eq!(spread(&by_column, &own_labels(size), 2, engine)?, want);
            }
        }
        let pair = pattern_of(2, &vec![(0, 1)])?;
        assert_eq!(spread(&pair, &vec![None, None], 1, engine)?, [None, None]);
        assert_eq!(spread(&pair, &vec![Some(5), None], 0, engine)?, [Some(5), None]);
        assert!(matches!(spread(&pair, &own_labels(3), 1, engine), Err(Error::Shape { .. })));
    }
    Ok(())
}

#[test]
fn communities_break_ties_by_the_users_names() -> Result<()> {
    for engine in cpus().last().into_iter().chain(gpu()) {
        let label_of_hub = |edges: &[(&str, &str)], direction| -> Result<String> {
            Ok(Graph::from_edges(edges.to_vec(), direction)?.communities(1, engine)?.of("hub")?.to_string())
        };
        assert_eq!(label_of_hub(&[("hub", "zed"), ("hub", "ann")], Direction::Undirected)?, "ann");
        assert_eq!(label_of_hub(&[("hub", "10"), ("hub", "9"), ("hub", "!")], Direction::Undirected)?, "9");
        assert_eq!(label_of_hub(&[("hub", "-1"), ("hub", "-2")], Direction::Undirected)?, "-2");
        let zed_both_ways = [("hub", "ann"), ("hub", "zed"), ("zed", "hub"), ("hub", "hub")];
        assert_eq!(label_of_hub(&zed_both_ways, Direction::Directed)?, "zed");
        assert_eq!(label_of_hub(&zed_both_ways, Direction::Undirected)?, "ann");

        let graph = Graph::from_edges([(u64::MAX, 70), (70, 8), (5, 5)], Direction::Directed)?;
        let found = graph.communities(1, engine)?;
        let want = [(5, 5), (8, 70), (70, 8), (u64::MAX, 70)].map(|(id, label)| (Vertex::Id(id), Vertex::Id(label)));
        assert_eq!(Vec::from_iter(found.iter()?), want);
        assert_eq!(found.count(engine)?, 3);
        assert!(matches!(graph.communities(0, engine), Err(Error::Invalid(_))));
    }
    Ok(())
}
