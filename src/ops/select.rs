//! Selections of entries.

use super::placement::Demand;
use super::work::SELECT_SECONDS;
use crate::algebra::Element;
use crate::error::ensure;
use crate::matrix::Keep;
use crate::{Engine, Layout, Matrix, Result, burble};

impl<T: Element> Matrix<T> {
    /// Of a square matrix with a symmetric pattern, the entries `(i, j)` where row `j` has more entries than row `i`,
    /// or as many and `i < j`. That keeps each edge of a graph once, and leaves no row longer than the square root of
    /// the entries. The result is sparse or hypersparse.
    pub fn oriented_by_degree(&self, engine: &Engine) -> Result<Self> {
        let (rows, cols) = self.shape();
        ensure!(rows == cols, "only a square matrix can be oriented, and this one is {rows}x{cols}");
        burble::say!("orient by degree\n  A: {}", self.storage);
        let matrix = self.storage.to_layout(Layout::ByRow)?.with_shared_axis()?;
        let core = &matrix.core;
        let demand =
            Demand { arrays: core.arrays().collect(), core_seconds: &|| Ok(core.places() as f64 * SELECT_SECONDS) };
        engine.execute("orient", demand, |runner| {
            Ok(Self::new(matrix.with_core(runner.select(core, Keep::TowardsLonger)?)))
        })
    }
}
