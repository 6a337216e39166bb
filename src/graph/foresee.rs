//! Has the GPU kernels of a whole algorithm compiled side by side, or ahead of time.

use std::sync::Arc;

use super::weight_facts::WeightFacts;
use super::{Direction, Graph, PageRank, Similarity, Sources};
use crate::named::Names;
use crate::{Engine, Forecast, KernelCache, Matrix, Result};

/// The samples have a mean degree in each range for which some kernel has a variant.
const SAMPLE_DEGREES: [u64; 6] = [4, 14, 22, 38, 70, 140];
const SAMPLE_VERTICES: u64 = 1024;
/// Enough sources for betweenness to search them in bundles.
pub(super) const REHEARSED_SOURCES: u64 = 8;

impl Graph {
    /// [`Engine::foresee`] for an algorithm, which is given a miniature of this graph. Each algorithm begins with this.
    pub(super) fn foresee<'e, Out: Send>(
        &self,
        engine: &'e Engine,
        algorithm: impl FnOnce(&Self, &Engine) -> Result<Out> + Send + 'static,
    ) -> Option<Forecast<'e>> {
        let graph = self.clone();
        engine.foresee(move |engine| algorithm(&graph.miniature()?, engine))
    }

    /// As [`Self::foresee`], for a search. It is rehearsed from a vertex that leads far, and from one that may lead
    /// nowhere, whose result has another format.
    pub(super) fn foresee_search<'e, Out: Send>(
        &self,
        engine: &'e Engine,
        search: impl Fn(&Self, u64, &Engine) -> Result<Out> + Send + 'static,
    ) -> Option<Forecast<'e>> {
        self.foresee(engine, move |graph, engine| {
            search(graph, graph.middle_vertex(), engine).and(search(graph, 0, engine))
        })
    }

    /// A vertex of a miniature that has edges, to start a search from.
    pub(super) fn middle_vertex(&self) -> u64 {
        self.size() / 2
    }

    fn miniature(&self) -> Result<Self> {
        let adjacency = self.adjacency.miniature()?;
        Ok(Self {
            ids: Arc::new(Names::own_ids(adjacency.shape().0).into()),
            loops: self.loops.as_ref().map(Matrix::miniature).transpose()?,
            summed: self.summed.as_ref().map(Matrix::miniature).transpose()?,
            progress: Arc::new(|_, _| ()),
            weight_facts: WeightFacts::default(),
            adjacency,
            ..*self
        })
    }

    /// Runs every algorithm, and those that the command line runs on their results.
    fn run_every_algorithm(&self, engine: &Engine) -> Result<()> {
        use crate::algebra::{Ge, IntoOperator, Max, Plus};

        let source = self.middle_vertex();
        self.triangles(engine)?;
        self.triangles_per_vertex(engine)?.vector().reduce(Plus, engine)?;
        self.clustering(engine)?.vector().reduce(Plus, engine)?;
        self.truss(4, engine)?;
        self.max_truss(engine)?;
        self.truss_numbers(engine)?;
        self.core_numbers(engine)?.vector().select(Ge.right(2_u32)).eval(engine)?;
        for measure in [Similarity::Jaccard, Similarity::Cosine] {
            self.edge_similarity(measure, engine)?;
            self.most_similar(measure, 2, engine)?;
        }
        self.directed_clustering(engine)?;
        self.components(engine)?;
        self.strong_components(engine)?;
        self.communities(2, engine)?.count(engine)?;
        for start in [source, 0] {
            self.bfs_levels(start, engine)?.vector().reduce(Max, engine)?;
            self.bfs(start, engine)?;
            self.shortest_paths(start, engine)?;
            self.shortest_path_tree(start, engine)?;
            self.shortest_route(start, source + 1, engine)?;
        }
        self.ranking(PageRank::default()).iterations(1).ranks_from([source], engine)?;
        for tolerance in [1e-4, 1e-9] {
            self.pagerank(PageRank { tolerance, damping: 0.5 }, engine)?;
        }
        self.betweenness(Sources::Sample(REHEARSED_SOURCES), engine)?;
        Ok(())
    }
}

impl KernelCache {
    /// Compiles the kernels of [`Graph`]'s algorithms, for graphs of under 2^32 edges that are not hypersparse.
    /// Otherwise it is like [`Self::warm`].
    pub fn warm_graphs(&self, architecture: &str) -> Result<usize> {
        self.warm_for(architecture, |engine| {
            for degree in SAMPLE_DEGREES {
                for direction in [Direction::Undirected, Direction::Directed] {
                    for graph in samples(degree, direction)? {
                        graph.run_every_algorithm(engine)?;
                    }
                }
            }
            Ok(())
        })
    }
}

/// Graphs in which each vertex is joined to the next few. The first has weights. In the other two, of which one has
/// self-loops and one has weights, some vertices have no triangle or no edge.
fn samples(degree: u64, direction: Direction) -> Result<[Graph; 3]> {
    let reach = if direction == Direction::Directed { degree } else { degree / 2 };
    let edges = |vertex: u64, reach: u64| (1..=reach).map(move |step| (vertex, (vertex + step) % SAMPLE_VERTICES));
    let even = (0..SAMPLE_VERTICES).flat_map(|vertex| edges(vertex, reach));
    let ragged = (0..SAMPLE_VERTICES).flat_map(|vertex| edges(vertex, 2 * reach * vertex / SAMPLE_VERTICES));
    let loops = (0..SAMPLE_VERTICES / 2).map(|vertex| (vertex, vertex));
    let with_weights = |(source, target): (u64, u64)| (source, target, (1 + source % 7) as f64);
    Ok([
        Graph::from_edges(even.map(with_weights), direction)?,
        Graph::from_edges(ragged.clone().chain(loops), direction)?,
        Graph::from_edges(ragged.chain([(0, 1)]).map(with_weights), direction)?,
    ])
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::io::Write;

    use super::{Direction, samples};
    use crate::{Backend, Engine};

    /// This is what keeps each launcher's `needs` complete.
    #[test]
    fn a_rehearsal_lists_every_kernel_that_the_graph_algorithms_load() {
        let Ok(engine) = Engine::builder().backend(Backend::Gpu).build() else {
            return std::io::stderr().write_all(b"SKIPPED: the rehearsal of graphs: it needs a GPU\n").unwrap();
        };
        let [weighted, ..] = samples(4, Direction::Directed).unwrap();
        let [_, ragged, _] = samples(18, Direction::Undirected).unwrap();
        let mut foreseen = HashSet::new();
        for graph in [weighted, ragged] {
            let capability = engine.gpu().unwrap().capability_number();
            let (needs, outcome) = Engine::rehearse(capability, |engine| graph.run_every_algorithm(engine)).unwrap();
            outcome.unwrap();
            foreseen.extend(needs.into_sources());
            graph.run_every_algorithm(&engine).unwrap();
        }
        let loaded = engine.device().unwrap().loaded_sources();
        let unforeseen: Vec<_> = loaded.iter().filter(|source| !foreseen.contains(source)).collect();
        assert!(loaded.len() > 40 && unforeseen.is_empty(), "{unforeseen:#?}");
    }
}
