//! One shortest path. A back end may have a search from both ends for it, and otherwise it is a propagation.

use std::fmt::{self, Debug};

use crate::algebra::{Min, Plus};
use crate::error::ensure;
use crate::kernel::Route;
use crate::plan::{Factor, Workload, cost};
use crate::storage::{Layout, NO_LOCAL_INDEX};
use crate::{Engine, Error, Matrix, Result, Vector, burble};

/// A search for one shortest path that has not run yet. [`Matrix::shortest_route`] makes one.
#[derive(Clone)]
#[must_use = "nothing is computed until `eval`"]
pub struct RouteSearch<'a> {
    weights: Matrix<f64>,
    source: u64,
    target: u64,
    least_weight: Option<f64>,
    report: &'a (dyn Fn(u64, u64) + Sync),
}

impl Matrix<f64> {
    /// The shortest path from one row of this square matrix to another, along entries that are not negative. It is the
    /// one that [`propagate`](Vector::propagate) gives with `(Min, Plus)` and parents. If the matrix is
    /// [symmetric](Self::assume_symmetric) or [in both layouts](Self::with_both_layouts), the CPU searches from both
    /// ends, and in a small world then reads only a few of its rows.
    ///
    /// ```
    /// use maskmul::{Engine, Matrix};
    ///
    /// let roads = Matrix::from_triples((4, 4), [(0, 1, 5.0), (1, 2, 3.0), (0, 2, 9.0)])?;
    /// let engine = Engine::new()?;
    /// assert_eq!(roads.shortest_route(0, 2).eval(&engine)?, [(0, 0.0), (1, 5.0), (2, 8.0)]);
    /// assert_eq!(roads.shortest_route(0, 3).eval(&engine)?, []);
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn shortest_route<'a>(&self, source: u64, target: u64) -> RouteSearch<'a> {
        RouteSearch { weights: self.clone(), source, target, least_weight: None, report: &|_, _| () }
    }
}

impl<'a> RouteSearch<'a> {
    /// Promises that no entry is below this, which spares a pass over them all. If one is, a longer path may be given.
    pub fn least_weight(self, weight: f64) -> Self {
        Self { least_weight: Some(weight), ..self }
    }

    /// Calls `report(done, total)` as a long search goes on.
    pub fn on_progress(self, report: &'a (dyn Fn(u64, u64) + Sync)) -> Self {
        Self { report, ..self }
    }

    /// The rows of the path, from the source to the target, each with its distance. With no path there are none.
    pub fn eval(&self, engine: &Engine) -> Result<Vec<(u64, f64)>> {
        let _operation = burble::operation("route");
        let (rows, cols) = self.weights.shape();
        ensure!(rows == cols, Dimension, "a route needs a square matrix, and this one is {rows}x{cols}");
        if let Some(index) = [self.source, self.target].into_iter().find(|&index| index >= rows) {
            return Err(Error::IndexOutOfRange { index: index.into(), dimension: rows });
        }
        let least = match self.least_weight {
            Some(weight) => weight,
            None => self.weights.reduce(Min, engine)?,
        };
        let is_negative = least < 0.0;
        ensure!(!is_negative, Domain, "a route needs weights that are not negative, and one is {least:e}");
        if let Some(stops) = self.by_kernel(least.max(0.0), engine)? {
            return Ok(stops);
        }
        let seed = Vector::from_pairs(rows, [(self.source, 0.0)])?;
        let search = seed.propagate(&self.weights, (Min, Plus)).target(self.target).on_progress(self.report);
        let (distances, parents) = search.run_with_parents::<u64>(engine)?;
        let mut stops = Vec::new();
        let mut row = self.target;
        while let (Some(distance), Some(parent)) = (distances.get(row)?, parents.get(row)?) {
            stops.push((row, distance));
            if parent == row {
                break;
            }
            row = parent;
        }
        stops.reverse();
        Ok(stops)
    }

    /// The route, if the back end has a search of its own that takes the matrix as it is stored.
    fn by_kernel(&self, least_weight: f64, engine: &Engine) -> Result<Option<Vec<(u64, f64)>>> {
        let matrix = Factor::of(&self.weights.stored)?;
        let axis = &matrix.storage.major;
        let compressed = |layout| matrix.at_hand(layout).and_then(|storage| storage.core.as_compressed());
        let Some(edges) = compressed(Layout::ByRow) else { return Ok(None) };
        let transposed = compressed(Layout::ByColumn);
        let source = axis.local_index(self.source);
        let target = axis.local_index(self.target);
        if axis.hyperlist != matrix.storage.minor.hyperlist || [source, target].contains(&NO_LOCAL_INDEX) {
            return Ok(None);
        }
        let threads = engine.threads();
        let job = Route { edges: &edges, transposed: transposed.as_ref(), source, target, least_weight, threads };
        // The search runs on the calling thread, and as a rule reads next to nothing.
        let cost = || Ok(cost::RELAX_ENTRY);
        let workload = Workload::new(std::slice::from_ref(&matrix.storage.core), 0, &cost);
        let Some(stops) = engine.execute("route", workload, &mut |context| context.kernels.route(&job))? else {
            return Ok(None);
        };
        Ok(Some(stops.into_iter().map(|(vertex, distance)| (axis.global_index(vertex as usize), distance)).collect()))
    }
}

impl Debug for RouteSearch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RouteSearch({:?}, from {} to {})", self.weights, self.source, self.target)
    }
}
