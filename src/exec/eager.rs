//! Operations that give a matrix at once, because what they make is not only its entries.

use super::placement::Demand;
use super::work::{SELECT_SECONDS, TRANSPOSE_SECONDS};
use crate::error::ensure;
use crate::kernel::Keep;
use crate::storage::{Storage, Stored};
use crate::{Engine, Layout, Matrix, Result, Vector};

impl<T> Matrix<T> {
    /// The same matrix, stored by row and by column. It takes twice the memory, and no product need transpose it; a
    /// product with a vector can then switch between push and pull. A change to the matrix drops the second layout.
    pub fn with_both_layouts(&self, engine: &Engine) -> Result<Self> {
        if self.stored.cached_transpose.is_some() {
            return Ok(self.clone());
        }
        let (storage, mut stored) = (self.storage()?, Stored::from(self.storage()?.clone()));
        let seconds = || Ok(storage.core.places() as f64 * TRANSPOSE_SECONDS);
        let demand = Demand::of(std::slice::from_ref(&storage.core), &seconds);
        stored.cached_transpose =
            Some(engine.execute("transpose", demand, &mut |context| context.runner.transpose(&storage.core))?);
        Ok(Self::wrap(stored))
    }

    /// Of a square matrix with a symmetric pattern, the entries `(i, j)` where row `j` has more entries than row `i`,
    /// or as many and `i < j`. That keeps each edge of a graph once, and leaves no row longer than the square root of
    /// the entries. The result is sparse or hypersparse.
    pub fn oriented_by_degree(&self, engine: &Engine) -> Result<Self> {
        let (rows, cols) = self.shape();
        ensure!(rows == cols, "only a square matrix can be oriented, and this one is {rows}x{cols}");
        let matrix = self.storage()?.to_layout(Layout::ByRow)?.with_shared_axis()?;
        let seconds = || Ok(matrix.core.places() as f64 * SELECT_SECONDS);
        engine.execute("orient by degree", Demand::of(std::slice::from_ref(&matrix.core), &seconds), &mut |context| {
            Ok(Self::wrap(matrix.with_core(context.runner.select(&matrix.core, Keep::TowardsLonger)?)))
        })
    }
}

impl<T> Vector<T> {
    /// The full vector of just the entries' values, in order.
    pub fn packed(&self, engine: &Engine) -> Result<Self> {
        let core = &self.storage()?.core;
        let seconds = || Ok(core.places() as f64 * SELECT_SECONDS);
        engine.execute("pack", Demand::of(std::slice::from_ref(core), &seconds), &mut |context| {
            Storage::full((self.entries(), 1), Layout::ByColumn, context.runner.to_compressed(core)?.values)
                .map(Self::wrap)
        })
    }
}
