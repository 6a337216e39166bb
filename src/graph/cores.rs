//! The k-core: the largest subgraph in which every vertex has at least `k` neighbours (Seidman, 1983).

use super::{Graph, PerVertex};
use crate::algebra::Plus;
use crate::{Engine, Result, Vector};

impl Graph {
    /// For each vertex, the largest `k` whose core has it.
    pub fn core_numbers(&self, engine: &Engine) -> Result<PerVertex<u32>> {
        let _forecast = self.foresee(engine, Self::core_numbers);
        let mut numbers = self.simple(engine)?.core_numbers(engine)?;
        if numbers.entries() < self.size() {
            numbers = numbers.union(Vector::full(self.size(), 0_u32)?, Plus).eval(engine)?;
        }
        Ok(self.per_vertex(numbers))
    }
}
