//! Brandes' dependencies, of which betweenness centrality is the sum.

use std::fmt::{self, Debug};

use super::Context;
use super::peel::as_graph;
use crate::algebra::Scalar;
use crate::kernel::Dependencies;
use crate::plan::{Workload, cost};
use crate::storage::{Axis, Core, Layout, NO_LOCAL_INDEX, Pattern, PatternView, Storage, Values};
use crate::{Engine, Error, Matrix, Result, Vector, burble, host};

/// A sum of dependencies that has not been computed yet. [`Matrix::path_dependencies`] makes it.
#[derive(Clone)]
#[must_use = "nothing is computed until `eval`"]
pub struct PathDependencies<'a> {
    graph: Matrix<bool>,
    sources: &'a [u64],
    progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl<T> Matrix<T> {
    /// For each vertex `v`, the sum over the `sources` `s` and over all targets `t` of the share of the shortest paths
    /// from `s` to `t` that pass through `v` on the way. Over all sources, that is betweenness centrality.
    ///
    /// The matrix is square. Its entry `(i, j)` is an edge from `i` to `j` of length 1, whatever its value. A source
    /// counts as often as it is listed, and costs what it can reach. The numbers of paths may be of any size. The
    /// matrix is transposed first, unless it has [both layouts](Self::with_both_layouts) or is
    /// [known to be symmetric](Self::assume_symmetric).
    ///
    /// ```
    /// use maskmul::{Engine, Matrix};
    ///
    /// // Two ways lead from 0 to 3, and one from there to 4.
    /// let edges = [(0, 1), (0, 2), (1, 3), (2, 3), (3, 4)];
    /// let graph = Matrix::from_triples((5, 5), edges.map(|(from, to)| (from, to, true)))?;
    /// let through = graph.path_dependencies(&[0]).eval(&Engine::new()?)?;
    /// assert_eq!(through.to_dense(0.0)?, [0.0, 1.0, 1.0, 1.0, 0.0]);
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn path_dependencies<'a>(&self, sources: &'a [u64]) -> PathDependencies<'a> {
        PathDependencies { graph: self.filled(true), sources, progress: &|_, _| () }
    }
}

impl<'a> PathDependencies<'a> {
    /// Has `report(done, total)` called now and then, with numbers of sources. It may be called on any thread.
    pub fn on_progress(self, report: &'a (dyn Fn(u64, u64) + Sync)) -> Self {
        Self { progress: report, ..self }
    }

    /// Computes the sums, which have the same bits at any number of threads. On the GPU they repeat too, unless its free
    /// memory changes how the sources are batched. The vector is full, but that of a hypersparse matrix may leave out
    /// vertices that have no edge.
    pub fn eval(&self, engine: &Engine) -> Result<Vector<f64>> {
        let _operation = burble::operation("path dependencies");
        let matrix = as_graph(&self.graph, "searched")?;
        let sources = local_sources(self.sources, &matrix.major)?;
        let work = (sources.len() as u64).saturating_mul(matrix.core.places() as u64);
        let cost = || Ok(work as f64 * cost::DEPENDENCY_ENTRY);
        let workload = Workload::new(std::slice::from_ref(&matrix.core), work, &cost);
        engine.execute("path dependencies", workload, &mut |context| {
            let sums = self.sums(context, &matrix, &sources)?;
            context.column_over(&matrix.major, sums).map(Vector::wrap)
        })
    }

    fn sums(&self, context: Context<'_>, matrix: &Storage, sources: &[u32]) -> Result<Values> {
        let zeros = Values::Iso(Scalar::of(0.0_f64));
        if matrix.core.nnz() == 0 {
            return Ok(zeros);
        }
        let stored = context.kernels.compressed(&matrix.core)?;
        let transposed = match self.cached_transpose(matrix)? {
            Some(core) if core.is(&matrix.core) => stored.clone(),
            Some(core) => context.kernels.compressed(core)?,
            None => context.kernels.compressed(&context.kernels.transposed(&stored.to_core())?)?,
        };
        let (outgoing, incoming) = match matrix.layout {
            Layout::ByRow => (&stored.pattern, &transposed.pattern),
            Layout::ByColumn => (&transposed.pattern, &stored.pattern),
        };
        let sources = with_edges(sources, outgoing)?;
        if sources.is_empty() {
            return Ok(zeros);
        }
        let progress = |done: usize| (self.progress)(done as u64, sources.len() as u64);
        progress(0);
        let job = Dependencies { outgoing, incoming, sources: &sources, progress: &progress };
        Ok(Values::Each(context.kernels.dependencies(&job)?))
    }

    /// The graph's cached transpose, unless `matrix` numbers the vertices in another way.
    fn cached_transpose(&self, matrix: &Storage) -> Result<Option<&Core>> {
        let stored = self.graph.storage()?;
        let is_numbered_alike = |axis: &Axis| axis.hyperlist == matrix.major.hyperlist;
        let serves = is_numbered_alike(&stored.major) && is_numbered_alike(&stored.minor);
        Ok(self.graph.stored.cached_transpose()?.filter(|_| serves))
    }
}

impl Debug for PathDependencies<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PathDependencies({:?}, {} sources)", self.graph, self.sources.len())
    }
}

/// The local indices of those sources that have one.
fn local_sources(sources: &[u64], axis: &Axis) -> Result<Vec<u32>> {
    let mut locals = host::reserved(sources.len())?;
    for &source in sources {
        if source >= axis.len {
            return Err(Error::IndexOutOfRange { index: source.into(), dimension: axis.len });
        }
        match axis.local_index(source) {
            NO_LOCAL_INDEX => {}
            local => locals.push(local),
        }
    }
    Ok(locals)
}

/// The sources that an edge leaves. The others add nothing.
fn with_edges(sources: &[u32], outgoing: &Pattern) -> Result<Vec<u32>> {
    let view = PatternView::of_offsets(&outgoing.offsets)?;
    Ok(sources.iter().copied().filter(|&source| !view.range(source as usize).is_empty()).collect())
}
