//! Loads a graph, counts the common neighbours on each edge with a masked product, and prints the strongest ties.
//!
//!     cargo run --release --example strongest_ties [FILE]

use maskmul::Engine;
use maskmul::algebra::{Pair, Plus, Triu};
use maskmul::graph::Graph;

fn main() -> maskmul::Result<()> {
    maskmul::burble::enable();
    let graph = Graph::read(std::env::args().nth(1).unwrap_or("data/friends.txt".into()))?;
    let (a, engine) = (graph.adjacency(), Engine::new()?);

    let common = a.mxm(a.t(), (Plus, Pair)).mask(a.structure()).select(Triu(1)).eval(&engine)?;

    let mut ties = common.to_triples()?;
    ties.sort_by_key(|&(_, _, count)| std::cmp::Reverse(count));
    for &(i, j, count) in ties.iter().take(3) {
        println!("{} and {} share {count} neighbours", graph.vertex(i)?, graph.vertex(j)?);
    }
    Ok(())
}
