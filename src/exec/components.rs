//! The connected components of a matrix's pattern.

use super::Context;
use crate::algebra::RowIndex;
use crate::error::ensure;
use crate::kernel::{Components, Roots};
use crate::plan::{Workload, cost};
use crate::storage::{Axis, Layout, MAX_LOCAL_INDICES, Storage, Values};
use crate::{Engine, Matrix, Result, Vector};

/// What [`Matrix::connected_components`] finds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComponentLabels {
    /// For each row, the first row of its component. The vector is full.
    pub firsts: Vector<u32>,
    /// The number of components.
    pub count: u64,
}

impl<T> Matrix<T> {
    /// The connected components of the graph that has a vertex for each row of this square matrix, and an undirected
    /// edge for each entry. The values are not read, and the matrix need not be symmetric. If it is
    /// [known to be](Self::assume_symmetric), most of its entries need not be read either.
    ///
    /// ```
    /// use maskmul::{Engine, Matrix};
    ///
    /// let similar = Matrix::from_triples((5, 5), [(3, 0, 0.9), (1, 4, 0.8)])?;
    /// let clusters = similar.connected_components(&Engine::new()?)?;
    /// assert_eq!(clusters.count, 3);
    /// assert_eq!(clusters.firsts.to_dense(0)?, [0, 1, 2, 0, 1]);
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn connected_components(&self, engine: &Engine) -> Result<ComponentLabels> {
        let (rows, cols) = self.shape();
        ensure!(rows == cols, Dimension, "only a square matrix has components, and this one is {rows}x{cols}");
        ensure!(
            rows <= MAX_LOCAL_INDICES,
            TooLarge,
            "components are found for at most {MAX_LOCAL_INDICES} rows, and this matrix has {rows}"
        );
        let storage = self.storage()?;
        if storage.core.nnz() == 0 {
            let firsts = Vector::full(rows, true)?.apply(RowIndex(0)).cast().eval(engine)?;
            return Ok(ComponentLabels { firsts, count: rows });
        }
        if storage.is_complete() {
            return Ok(ComponentLabels { firsts: Vector::full(rows, 0)?, count: 1 });
        }

        let is_symmetric = self.stored.is_known_symmetric();
        let pattern = storage.with_core(storage.core.without_values());
        let entry_cost = if is_symmetric { cost::COMPONENTS_SYMMETRIC_ENTRY } else { cost::COMPONENTS_ENTRY };
        let cost = || Ok(rows as f64 * cost::COMPONENTS_VERTEX + pattern.core.places() as f64 * entry_cost);
        let workload = Workload::new(std::slice::from_ref(&pattern.core), rows + pattern.core.places() as u64, &cost);
        let roots = engine.execute("components", workload, &mut |context| context.roots(&pattern, is_symmetric))?;
        let firsts = Storage::full((rows, 1), Layout::ByColumn, Values::Each(roots.of_vertices))?;
        Ok(ComponentLabels { firsts: Vector::wrap(firsts), count: roots.count as u64 })
    }
}

impl Context<'_> {
    /// The result has an item for every row, so hyperlists would save nothing and are dropped.
    fn roots(self, matrix: &Storage, is_symmetric: bool) -> Result<Roots> {
        let axis = Axis::plain(matrix.major.len);
        let graph = self.renumber_compressed(&self.compressed(matrix)?, &axis, &axis)?;
        self.kernels.components(&Components { pattern: &graph.core.pattern, is_symmetric })
    }
}
