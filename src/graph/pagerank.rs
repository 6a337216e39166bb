//! PageRank (Page, Brin, Motwani and Winograd, 1999), which is a random walk on a graph's weights.

use super::{Graph, PerVertex, Vertex, symmetric};
use crate::algebra::{First, Min};
use crate::error::ensure;
use crate::{Engine, Forecast, Matrix, RandomWalk, Result, Vector};

/// The most sets of seeds that a rehearsal runs. This many share one pass over the edges, so more need no other kernel.
const MAX_REHEARSED_SETS: usize = 8;

/// The settings of [`Graph::pagerank`].
#[derive(Clone, Copy, Debug)]
pub struct PageRank {
    /// The chance of following an edge rather than jumping to any vertex, from 0 to below 1. By default 0.85.
    pub damping: f64,
    /// It stops once a step changes the ranks by less than this in all. By default 1e-9.
    pub tolerance: f64,
}

impl Default for PageRank {
    fn default() -> Self {
        Self { damping: 0.85, tolerance: 1e-9 }
    }
}

/// A PageRank that has not run yet. [`Graph::ranking`] makes one.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is computed until the ranks are asked for"]
pub struct Ranking<'a> {
    graph: &'a Graph,
    settings: PageRank,
    iterations: Option<u64>,
}

impl Ranking<'_> {
    /// Takes exactly this many plain steps, from 1 to 100,000, whatever the tolerance. They begin with equal ranks, as in
    /// LDBC Graphalytics, or with the seeds.
    pub fn iterations(self, count: u64) -> Self {
        Self { iterations: Some(count), ..self }
    }

    /// The ranks of a walk that jumps to any vertex.
    pub fn ranks(&self, engine: &Engine) -> Result<PerVertex<f64>> {
        let _forecast = self.foresee(engine, |ranking, engine| ranking.ranks(engine));
        Ok(self.graph.per_vertex(self.walk(engine)?.ranks(engine)?))
    }

    /// Personalised PageRank: the ranks of a walk that jumps only to the `seeds`, to each alike. It does so from a
    /// vertex with no way out too, so a vertex that no seed leads to has the rank 0.
    #[doc(alias = "personalized_pagerank")]
    pub fn ranks_from<'v>(
        &self,
        seeds: impl IntoIterator<Item: Into<Vertex<'v>>>,
        engine: &Engine,
    ) -> Result<PerVertex<f64>> {
        Ok(self.ranks_from_each([seeds], engine)?.remove(0))
    }

    /// As [`ranks_from`](Self::ranks_from), for each of many sets of seeds. Eight share each pass over the edges.
    pub fn ranks_from_each<'v>(
        &self,
        seed_sets: impl IntoIterator<Item: IntoIterator<Item: Into<Vertex<'v>>>>,
        engine: &Engine,
    ) -> Result<Vec<PerVertex<f64>>> {
        let graph = self.graph;
        let mut vectors = Vec::new();
        for seeds in seed_sets {
            let pairs: Vec<_> = seeds.into_iter().map(|seed| Ok((graph.row(seed)?, 1.0))).collect::<Result<_>>()?;
            vectors.push(Vector::from_pairs_with(graph.size(), pairs, First)?);
        }
        self.ranks_from_vectors(&vectors, engine)
    }

    fn ranks_from_vectors(&self, vectors: &[Vector<f64>], engine: &Engine) -> Result<Vec<PerVertex<f64>>> {
        let graph = self.graph;
        let sets = vectors.len().min(MAX_REHEARSED_SETS);
        let _forecast = self.foresee(engine, move |ranking, engine| {
            ranking.ranks_from_each(vec![[ranking.graph.middle_vertex()]; sets], engine)
        });
        let ranks = self.walk(engine)?.ranks_from_each(vectors, engine)?;
        Ok(ranks.into_iter().map(|ranks| graph.per_vertex(ranks)).collect())
    }

    /// [`Graph::foresee`] for a ranking with these settings. One step needs the kernels that many do.
    fn foresee<'e, Out: Send>(
        &self,
        engine: &'e Engine,
        rank: impl FnOnce(Ranking<'_>, &Engine) -> Result<Out> + Send + 'static,
    ) -> Option<Forecast<'e>> {
        let settings = self.settings;
        let iterations = self.iterations.and(Some(1));
        self.graph.foresee(engine, move |graph, engine| rank(Ranking { graph, settings, iterations }, engine))
    }

    fn walk(&self, engine: &Engine) -> Result<RandomWalk<'_>> {
        let Self { graph, settings, iterations } = *self;
        let walk = graph
            .walk_weights(engine)?
            .random_walk()
            .damping(settings.damping)
            .tolerance(settings.tolerance)
            .isolated_vertices(graph.ids.unlisted)
            .on_progress(&*graph.progress);
        Ok(match iterations {
            Some(count) => walk.iterations(count),
            None => walk,
        })
    }
}

impl Graph {
    /// Each vertex's share of a random walk that picks edges by their weight. The shares add up to 1. The weights of a
    /// repeated edge add up, a self-loop is an edge like any other, and from a vertex with no way out the walk jumps to
    /// any vertex.
    pub fn pagerank(&self, settings: PageRank, engine: &Engine) -> Result<PerVertex<f64>> {
        self.ranking(settings).ranks(engine)
    }

    /// A [`pagerank`](Self::pagerank) that can be given seeds, or a number of iterations.
    ///
    /// ```
    /// use maskmul::Engine;
    /// use maskmul::graph::{Direction, Graph, PageRank};
    ///
    /// let follows = Graph::from_edges([("ann", "bo"), ("bo", "cy"), ("di", "cy")], Direction::Directed)?;
    /// let ranks = follows.ranking(PageRank::default()).ranks_from_each([["ann"], ["di"]], &Engine::new()?)?;
    /// assert!(ranks[0].get("bo")? > Some(0.3) && ranks[1].get("bo")? == Some(0.0));
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn ranking(&self, settings: PageRank) -> Ranking<'_> {
        Ranking { graph: self, settings, iterations: None }
    }

    /// The total weight of each edge, self-loops included.
    fn walk_weights(&self, engine: &Engine) -> Result<Matrix<f64>> {
        if let Some(summed) = &self.summed {
            // A sum can hide a negative weight.
            for least_weights in [&self.adjacency].into_iter().chain(&self.loops) {
                let min = least_weights.reduce(Min, engine)?;
                let is_negative = min < 0.0;
                ensure!(!is_negative, Domain, "PageRank needs weights that are not negative, and one is {min:e}");
            }
            return Ok(summed.clone());
        }
        match &self.loops {
            Some(loops) => symmetric(self.adjacency.union(loops, First).eval(engine)?),
            None => Ok(self.adjacency.clone()),
        }
    }
}
