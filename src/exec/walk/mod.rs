//! Where a random walk on a matrix spends its time, which is PageRank.
//!
//! `weights` checks the weights and brings them into a safe range, `jumps` does the same for seeds, `edges` makes the
//! back end's job of them, and `iterate` takes the steps, with the momentum that `momentum` chooses.

mod edges;
mod iterate;
mod jumps;
mod momentum;
mod weights;

use std::fmt::{self, Debug};

use self::iterate::{MAX_STEPS, Settings};
use self::jumps::Jumps;
use self::weights::Weights;
use crate::algebra::First;
use crate::error::ensure;
use crate::plan::{Workload, cost};
use crate::storage::Core;
use crate::{Engine, Matrix, Result, Vector, burble};

/// A walk takes about one in this many of the steps that it could take at worst.
const TYPICAL_SAVING: u64 = 4;

/// A random walk with jumps on the rows of a square matrix. [`Matrix::random_walk`] makes one.
///
/// At each step, with a chance of `damping`, the walk leaves its row by an entry, which it picks in proportion to the
/// values, and goes to that entry's column. Otherwise, and always from a row whose values add up to zero, it jumps to
/// any vertex, or to one of its [seeds](Self::ranks_from).
///
/// ```
/// use maskmul::{Engine, Matrix};
///
/// let links = Matrix::from_triples((3, 3), [(0, 1, 3.0), (0, 2, 1.0), (1, 0, 1.0), (2, 0, 1.0)])?;
/// let ranks = links.random_walk().damping(0.5).ranks(&Engine::new()?)?;
/// assert!((ranks.get(1)?.unwrap() - 1.0 / 3.0).abs() < 1e-9);
/// # Ok::<(), maskmul::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct RandomWalk<'a> {
    weights: Matrix<f64>,
    settings: Settings<'a>,
}

impl Matrix<f64> {
    /// A random walk whose edges are this matrix's entries, and whose weights are their values. For a walk that picks
    /// every edge alike, call it on `filled(1.0)`.
    pub fn random_walk<'a>(&self) -> RandomWalk<'a> {
        let vertices = self.shape().0 as f64;
        RandomWalk {
            weights: self.clone(),
            settings: Settings {
                damping: 0.85,
                tolerance: 1e-9,
                iterations: None,
                has_seeds: false,
                vertices,
                progress: &|_, _| (),
            },
        }
    }
}

impl<'a> RandomWalk<'a> {
    /// The chance of following an edge rather than jumping, from 0 to below 1. By default 0.85.
    pub fn damping(mut self, damping: f64) -> Self {
        self.settings.damping = damping;
        self
    }

    /// The ranks are the outcome of a step that changed them by less than this in all. So their errors add up to less
    /// than `tolerance * damping / (1 - damping)`, apart from rounding. By default 1e-9.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = tolerance;
        self
    }

    /// Takes exactly this many steps, from 1 to 100,000, and ignores the tolerance. They are plain steps of the power
    /// method, and begin where the walk jumps to: from equal ranks, or from the seeds.
    pub fn iterations(mut self, count: u64) -> Self {
        self.settings.iterations = Some(count);
        self
    }

    /// Gives the graph `count` vertices beyond the matrix's rows. They have no edge, and take their part of the jumps.
    pub fn isolated_vertices(mut self, count: u64) -> Self {
        self.settings.vertices = self.weights.shape().0 as f64 + count as f64;
        self
    }

    /// Has `report(steps taken, most steps expected)` called before each step.
    pub fn on_progress(mut self, report: &'a (dyn Fn(u64, u64) + Sync)) -> Self {
        self.settings.progress = report;
        self
    }

    /// For each row, the share of its time that the walk spends there in the long run. The vector is full, and with the
    /// shares of any [isolated vertices](Self::isolated_vertices) it adds up to 1.
    ///
    /// The values must be finite and not negative. A matrix that is [known to be symmetric](Matrix::assume_symmetric)
    /// needs no transpose, and far fewer steps.
    pub fn ranks(&self, engine: &Engine) -> Result<Vector<f64>> {
        let _operation = burble::operation("random walk");
        self.check()?;
        match Weights::new(&self.weights, engine)? {
            Some(weights) => Ok(self.walk(&weights, &[], engine)?.remove(0)),
            None => Vector::full(self.weights.shape().0, 1.0 / self.settings.vertices),
        }
    }

    /// As [`ranks`](Self::ranks), for a walk that jumps only to the entries of `seeds`, in proportion to their values.
    /// That is personalised PageRank. The values must be finite and not negative, and one must be above zero.
    ///
    /// ```
    /// use maskmul::{Engine, Matrix, Vector};
    ///
    /// let links = Matrix::from_triples((3, 3), [(0, 1, 1.0), (1, 0, 1.0), (2, 0, 1.0)])?;
    /// let seeds = Vector::from_pairs(3, [(1, 1.0)])?;
    /// let ranks = links.random_walk().damping(0.5).ranks_from(&seeds, &Engine::new()?)?.to_dense(0.0)?;
    /// assert!((ranks[1] - 2.0 / 3.0).abs() < 1e-9 && ranks[2] == 0.0);
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn ranks_from(&self, seeds: &Vector<f64>, engine: &Engine) -> Result<Vector<f64>> {
        Ok(self.ranks_from_each(std::slice::from_ref(seeds), engine)?.remove(0))
    }

    /// As [`ranks_from`](Self::ranks_from), for each of many vectors of seeds. The matrix is prepared once, and eight
    /// walks share each pass over it.
    pub fn ranks_from_each(&self, seeds: &[Vector<f64>], engine: &Engine) -> Result<Vec<Vector<f64>>> {
        let _operation = burble::operation("random walk");
        self.check()?;
        let rows = self.weights.shape().0;
        let jumps: Vec<Jumps> = seeds.iter().map(|seeds| Jumps::new(seeds, rows)).collect::<Result<_>>()?;
        let weights = match Weights::new(&self.weights, engine)? {
            Some(all) => all.reached_from(Jumps::rows(&jumps), engine)?,
            None => None,
        };
        match weights {
            Some(weights) if !jumps.is_empty() => self.walk(&weights, &jumps, engine),
            _ => jumps.iter().map(|jumps| filled_up(jumps.to_vector(rows)?, 0.0, engine)).collect(),
        }
    }

    fn check(&self) -> Result<()> {
        let Settings { damping, tolerance, iterations, .. } = self.settings;
        let (rows, cols) = self.weights.shape();
        ensure!(rows == cols, Dimension, "a random walk needs a square matrix, and this one is {rows}x{cols}");
        ensure!(
            (0.0..1.0).contains(&damping) && tolerance > 0.0,
            "the damping is {damping} and the tolerance {tolerance}; use one from 0 to below 1, and one above 0"
        );
        if let Some(count) = iterations {
            ensure!(count > 0, "a random walk needs at least one iteration");
            ensure!(count <= MAX_STEPS, TooLarge, "a random walk takes at most {MAX_STEPS} iterations, not {count}");
        }
        Ok(())
    }

    /// The ranks for each of `jumps`, or with none, those of a walk that jumps to every vertex.
    fn walk(&self, weights: &Weights, jumps: &[Jumps], engine: &Engine) -> Result<Vec<Vector<f64>>> {
        let settings = Settings { has_seeds: !jumps.is_empty(), ..self.settings };
        let core = &weights.matrix.storage()?.core;
        let operands: Vec<Core> =
            [core].into_iter().chain(weights.matrix.stored.cached_transpose()?).cloned().collect();
        let steps = settings.iterations.unwrap_or(settings.max_plain_steps().div_ceil(TYPICAL_SAVING));
        let step_cost = core.vectors as f64 * cost::SPMV_VECTOR + core.places() as f64 * cost::SPMV_ENTRY;
        let cost = || Ok(steps as f64 * step_cost * jumps.len().max(1) as f64);
        let workload = Workload::new(&operands, core.places() as u64, &cost);
        let ranks = engine.execute("random walk", workload, &mut |context| context.walk(weights, jumps, settings))?;
        ranks.into_iter().map(|ranks| filled_up(Vector::wrap(ranks.listed), ranks.isolated, engine)).collect()
    }
}

/// A full vector, with `rank` wherever `listed` has no entry.
fn filled_up(listed: Vector<f64>, rank: f64, engine: &Engine) -> Result<Vector<f64>> {
    if listed.entries() == listed.size() {
        return Ok(listed);
    }
    listed.union(Vector::full(listed.size(), rank)?, First).eval(engine)
}

impl Debug for RandomWalk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { damping, tolerance, .. } = self.settings;
        write!(f, "RandomWalk({:?}, damping {damping}, tolerance {tolerance:e})", self.weights)
    }
}
