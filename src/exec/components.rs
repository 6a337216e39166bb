//! The connected and the strong components of a matrix's pattern.

use super::Context;
use crate::algebra::RowIndex;
use crate::error::ensure;
use crate::kernel::{Components, Roots, StrongComponents};
use crate::plan::{Factor, Workload, cost};
use crate::storage::{Axis, Compressed, Layout, MAX_LOCAL_INDICES, Storage, Values};
use crate::{Engine, Matrix, Result, Vector, burble};

/// What [`Matrix::connected_components`] and [`Matrix::strong_components`] find.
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
        let _operation = burble::operation("components");
        let is_symmetric = self.stored.is_known_symmetric();
        let entry_cost = if is_symmetric { cost::COMPONENTS_SYMMETRIC_ENTRY } else { cost::COMPONENTS_ENTRY };
        self.label_components(cost::COMPONENTS_VERTEX, entry_cost, engine, |context, matrix| {
            let graph = context.on_plain_axes(&matrix.storage)?;
            context.kernels.components(&Components { pattern: &graph.pattern, is_symmetric })
        })
    }

    /// The strongly connected components of the graph that has a directed edge for each entry of this square matrix. Two
    /// rows are in one component if each leads to the other. The values are not read.
    ///
    /// ```
    /// use maskmul::{Engine, Matrix};
    ///
    /// let imports = Matrix::from_triples((4, 4), [(0, 1, true), (1, 3, true), (3, 1, true), (3, 2, true)])?;
    /// let cycles = imports.strong_components(&Engine::new()?)?;
    /// assert_eq!(cycles.firsts.to_dense(0)?, [0, 1, 2, 1]);
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn strong_components(&self, engine: &Engine) -> Result<ComponentLabels> {
        let _operation = burble::operation("strong components");
        if self.stored.is_known_symmetric() {
            return self.connected_components(engine);
        }
        // Reversing every edge changes no component, so either layout serves.
        self.label_components(cost::STRONG_VERTEX, cost::STRONG_ENTRY, engine, |context, matrix| {
            let graph = &context.on_plain_axes(&matrix.storage)?;
            let other_layout = matrix.at_hand(matrix.storage.layout.other());
            let other_layout = other_layout.map(|storage| context.on_plain_axes(&storage)).transpose()?;
            let transposed = other_layout.as_ref().map(|core| &core.pattern);
            context.kernels.strong_components(&StrongComponents { graph, transposed })
        })
    }

    /// Has `find` label the components of the matrix's pattern, unless it has no entries or all.
    fn label_components(
        &self,
        vertex_cost: f64,
        entry_cost: f64,
        engine: &Engine,
        find: impl Fn(Context<'_>, &Factor) -> Result<Roots> + Sync,
    ) -> Result<ComponentLabels> {
        let (rows, cols) = self.shape();
        ensure!(rows == cols, Dimension, "only a square matrix has components, and this one is {rows}x{cols}");
        ensure_local_indices(rows, "components are found for")?;
        let pattern = Factor::of(&self.filled(true).stored)?;
        let core = &pattern.storage.core;
        if core.nnz() == 0 {
            let firsts = Vector::full(rows, true)?.apply(RowIndex(0)).cast().eval(engine)?;
            return Ok(ComponentLabels { firsts, count: rows });
        }
        if pattern.storage.is_complete() {
            return Ok(ComponentLabels { firsts: Vector::full(rows, 0)?, count: 1 });
        }

        let cost = || Ok(rows as f64 * vertex_cost + core.places() as f64 * entry_cost);
        let workload = Workload::new(std::slice::from_ref(core), rows + core.places() as u64, &cost);
        let roots = engine.execute("components", workload, &mut |context| find(context, &pattern))?;
        let firsts = Storage::full((rows, 1), Layout::ByColumn, Values::Each(roots.of_vertices))?;
        Ok(ComponentLabels { firsts: Vector::wrap(firsts), count: roots.count as u64 })
    }
}

/// Fails unless each of so many rows can have a local index. `what` begins the error's sentence.
pub(super) fn ensure_local_indices(rows: u64, what: &str) -> Result<()> {
    ensure!(rows <= MAX_LOCAL_INDICES, TooLarge, "{what} at most {MAX_LOCAL_INDICES} rows, and this matrix has {rows}");
    Ok(())
}

impl Context<'_> {
    /// The core of a square matrix with no hyperlists, which save nothing if the result has an item for every row.
    pub(super) fn on_plain_axes(self, matrix: &Storage) -> Result<Compressed> {
        let axis = Axis::plain(matrix.major.len);
        Ok(self.renumber_compressed(&self.compressed(matrix)?, &axis, &axis)?.core)
    }
}
