//! The graph, the edits and the queries of the benchmark. `peer.c` makes the same ones by the same formulas.

use maskmul::algebra::{Any, First, Pair, Semiring};
use maskmul::{Engine, Matrix, Result, Vector};

/// A prime above every number of vertices, by which the hubs are scattered.
const SCATTER: u64 = 2_654_435_761;

#[derive(Clone, Copy)]
pub struct Workload {
    pub vertices: u64,
    pub edges: u64,
    /// If true, the degree of the vertex of rank `r` is in proportion to `1 / sqrt(r)`.
    pub is_skewed: bool,
    /// The start vertices of a query. One is a vector, and more are the rows of a matrix.
    pub rows: u64,
    /// The gap between the indices of the vertices. A large one makes the graph hypersparse.
    pub spacing: u64,
}

/// SplitMix64's output function (Steele, Lea and Flood, 2014).
pub fn hash(seed: u64) -> u64 {
    let mut bits = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

impl Workload {
    pub fn dimension(&self) -> u64 {
        self.vertices * self.spacing
    }

    fn vertex(&self, seed: u64) -> u64 {
        let even = hash(seed) >> 32;
        let fraction = if self.is_skewed { (even * even) >> 32 } else { even };
        ((fraction * self.vertices) >> 32) * SCATTER % self.vertices * self.spacing
    }

    /// The graph begins with the first `edges` of this endless list.
    pub fn edge(&self, number: u64) -> (u64, u64) {
        (self.vertex(2 * number), self.vertex(2 * number + 1))
    }

    pub fn graph(&self) -> Result<Matrix<bool>> {
        let edges = (0..self.edges).map(|number| self.edge(number)).map(|(from, to)| (from, to, true));
        Matrix::from_triples_with((self.dimension(), self.dimension()), edges, First)
    }

    /// Edits insert the next edge of the list and delete the oldest in turn.
    pub fn edit(&self, graph: &mut Matrix<bool>, number: u64) -> Result<()> {
        if number.is_multiple_of(2) {
            let (from, to) = self.edge(self.edges + number / 2);
            graph.set(from, to, true)?;
        } else {
            let (from, to) = self.edge(number / 2);
            graph.remove(from, to)?;
        }
        Ok(())
    }

    pub fn start(&self, query: u64, row: u64) -> u64 {
        hash(!(query * self.rows + row)) % self.vertices * self.spacing
    }

    /// Queries take two hops and three in turn. It returns the sum of the vertices that are reached, each plus one.
    pub fn query(&self, graph: &Matrix<bool>, number: u64, engine: &Engine) -> Result<u64> {
        let reaches = Semiring::<bool>::new(Any, Pair);
        let hops = 2 + number % 2;
        if self.rows == 1 {
            let mut frontier = Vector::from_pairs(self.dimension(), [(self.start(number, 0), true)])?;
            for _ in 0..hops {
                frontier = frontier.vxm(graph, reaches).eval(engine)?;
            }
            return Ok(frontier.iter()?.map(|(vertex, _)| vertex + 1).sum());
        }
        let starts = (0..self.rows).map(|row| (row, self.start(number, row), true));
        let mut frontiers = Matrix::from_triples((self.rows, self.dimension()), starts)?;
        for _ in 0..hops {
            frontiers = frontiers.mxm(graph, reaches).eval(engine)?;
        }
        Ok(frontiers.iter()?.map(|(_, vertex, _)| vertex + 1).sum())
    }
}
