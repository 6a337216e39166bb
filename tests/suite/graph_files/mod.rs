//! The text formats for graphs: what each states is obeyed, and what it leaves open is an error.

#[cfg(feature = "cli")]
mod commands;
mod edge_lists;
mod formats;
mod round_trips;

use maskmul::graph::{Direction, Graph, Reading};
use maskmul::io::{EdgeRules, Weights};
use maskmul::{Error, Result};

/// Reads `bytes` as a file called `name`.
fn read_with(name: &str, bytes: impl AsRef<[u8]>, reading: Reading) -> Result<Graph> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    Graph::read_with(folder.path().join(name), reading)
}

fn read(name: &str, bytes: impl AsRef<[u8]>, rules: EdgeRules) -> Result<Graph> {
    read_with(name, bytes, Reading { rules, ..Reading::default() })
}

/// A graph's edges as `source>target:weight`, or with `-` if it is undirected, and then its vertices that have none.
/// A weight of 1 is left out.
fn described(graph: &Graph) -> String {
    let name = |row| graph.vertex(row).unwrap().to_string();
    let is_directed = graph.direction() == Direction::Directed;
    let edges = graph.adjacency().to_triples().unwrap();
    let mut words = Vec::new();
    for &(from, to, weight) in edges.iter().filter(|edge| is_directed || edge.0 < edge.1) {
        let weight = if weight == 1.0 { String::new() } else { format!(":{weight}") };
        words.push(format!("{}{}{}{weight}", name(from), if is_directed { ">" } else { "-" }, name(to)));
    }
    let is_isolated = |&row: &u64| edges.iter().all(|edge| edge.0 != row && edge.1 != row);
    words.extend((0..graph.adjacency().shape().0).filter(is_isolated).map(name));
    words.join(" ")
}

/// The edges of a list, each leading from its source to its target.
fn listed(text: &str, rules: EdgeRules) -> Result<String> {
    let reading = Reading { direction: Some(Direction::Directed), rules, ..Reading::default() };
    read_with("g.txt", text, reading).map(|graph| described(&graph))
}

/// Asserts that a file is ambiguous on a line whether or not weights are wanted, and that the error names `option`.
fn assert_ambiguous(text: &str, want_line: u64, option: &str) {
    for weights in [Weights::Read, Weights::Ignored] {
        match read_with("g.txt", text, Reading { weights, ..Reading::default() }) {
            Err(Error::Ambiguous { line, advice, .. }) if line == want_line && advice.contains(option) => {}
            other => panic!("{text:?}: {:?}", other.map(|graph| described(&graph))),
        }
    }
}
