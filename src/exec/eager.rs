//! Operations that give a matrix at once, because what they make is not only its entries.

use crate::error::ensure;
use crate::plan::{Workload, cost};
use crate::storage::{Array, Core, Storage, Stored};
use crate::{Engine, Layout, Matrix, Result, Vector, burble};

use super::Context;

/// Runs an operation that takes one pass over a core, at a cost of `per_place`.
pub(super) fn one_pass<Out: Send>(
    engine: &Engine,
    name: &'static str,
    core: &Core,
    per_place: f64,
    mut operation: impl FnMut(Context<'_>) -> Result<Out> + Send,
) -> Result<Out> {
    let cost = || Ok(core.places() as f64 * per_place);
    let workload = Workload::new(std::slice::from_ref(core), core.places() as u64, &cost);
    engine.execute(name, workload, &mut operation)
}

impl<T> Matrix<T> {
    /// The same matrix, stored by row and by column. It takes twice the memory, and no product need transpose it; a
    /// product with a vector can then switch between push and pull. [`set`](Self::set), [`remove`](Self::remove) and
    /// [`resize`](Self::resize) keep both layouts of a sparse or hypersparse matrix. An update may drop the second.
    pub fn with_both_layouts(&self, engine: &Engine) -> Result<Self> {
        let _operation = burble::operation("transpose");
        if self.stored.cached_transpose()?.is_some() {
            return Ok(self.clone());
        }
        let mut storage = self.storage()?.clone();
        if storage.core.arrays().all(Array::is_on_host) {
            storage = storage.fitted()?;
        }
        let transposed = one_pass(engine, "transpose", &storage.core, cost::TRANSPOSE_ENTRY, |context| {
            context.kernels.transposed(&storage.core)
        })?;
        Ok(Self::wrap(Stored::with_transpose(storage, transposed)))
    }

    /// Of a square matrix with a symmetric pattern, the entries `(i, j)` where row `j` has more entries than row `i`,
    /// or as many and `i < j`. That keeps each edge of a graph once, and leaves no row longer than the square root of
    /// the entries. The result is sparse or hypersparse.
    pub fn oriented_by_degree(&self, engine: &Engine) -> Result<Self> {
        let _operation = burble::operation("orient by degree");
        let (rows, cols) = self.shape();
        ensure!(rows == cols, Dimension, "only a square matrix can be oriented, and this one is {rows}x{cols}");
        let matrix = self.storage()?.to_layout(Layout::ByRow)?.with_shared_axis()?;
        one_pass(engine, "orient by degree", &matrix.core, cost::STEP_ENTRY, |context| {
            let mut core = context.kernels.compressed(&matrix.core)?;
            if core.nnz() > 0 {
                core = context.kernels.orient_by_degree(&core)?;
            }
            Ok(Self::wrap(matrix.with_core(Core::from(core))))
        })
    }
}

impl<T> Vector<T> {
    /// The full vector of just the entries' values, in order.
    pub fn packed(&self, engine: &Engine) -> Result<Self> {
        let core = &self.storage()?.core;
        one_pass(engine, "pack", core, cost::STEP_ENTRY, |context| {
            let values = context.kernels.compressed(core)?.values;
            Storage::full((self.entries(), 1), Layout::ByColumn, values).map(Self::wrap)
        })
    }
}
