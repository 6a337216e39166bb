//! `x = x (+) x*A`, from seeds to its fixed point.
//!
//! `problem` checks the operands and gives them one numbering. `levels` serves when a value depends only on the number
//! of edges from a seed, and `relaxation` otherwise. `cycles` finds out why a relaxation does not end, and `parents`
//! gives its result a tree. `route` is the special case of one shortest path.

mod cycles;
mod levels;
mod parents;
mod problem;
mod relaxation;
mod route;

use crate::algebra::{
    DynSemiring, Element, ElementOrDynamic, Integer, IntoSemiring, Scalar, Terminal, Type, implied_cast,
};
use crate::error::ensure;
use crate::plan::Factor;
use crate::storage::{Layout, Storage};
use crate::{AnyMatrix, Engine, Matrix, Result, Vector, burble};
use problem::Problem;
pub use route::RouteSearch;

/// A propagation that has not run yet. [`Vector::propagate`] makes one.
#[must_use = "nothing is computed before `run`"]
pub struct Propagation<'a, T> {
    seeds: Vector<T>,
    matrix: AnyMatrix,
    /// The type that the matrix must widen to, if the compiler could not check that.
    implied: Option<Type>,
    semiring: DynSemiring,
    target: Option<u64>,
    report: &'a (dyn Fn(u64, u64) + Sync),
}

impl<T> Vector<T> {
    /// Repeats `x = x (+) x*A` from these seeds until nothing changes, where `A` is the square `matrix`. Each index
    /// gets the value of its best path from a seed. All the steps run within one back end.
    ///
    /// | Semiring | Seeds | Result |
    /// |---|---|---|
    /// | `(Min, Plus)` | 0 | Shortest paths; with `matrix.filled(1)`, the levels of a breadth-first search |
    /// | `(Max, Min)` | Infinity | Widest paths |
    /// | `(Max, Times)` | 1 | Most reliable paths |
    /// | `(Lor, Land)` or `(Any, Pair)` | `true` | Reachability |
    /// | `(Any, First)` | Labels | The label of a seed that is the fewest edges away |
    ///
    /// The monoid must pick one of its terms, as `Min`, `Max`, `Lor`, `Land`, `Any` and any with
    /// [`PICKS`](crate::algebra::Monoid::PICKS) do. The multiplier must never turn a better value into a worse term.
    /// The result is then the same on every run. The type must be real or `bool`. A value that equals the monoid's
    /// identity, such as an infinite distance, or is NaN, reaches nothing and is no entry; under `Any` every value counts.
    /// A sum of integers stops at the end of its type's range, where a product's would wrap. If a cycle improves a
    /// value on every lap, as one of negative weight does, that is [an error](crate::Error::ImprovingCycle).
    ///
    /// A matrix that is [symmetric](Matrix::assume_symmetric), or [in both layouts](Matrix::with_both_layouts), lets a
    /// breadth-first search pull as well as push.
    ///
    /// ```
    /// use maskmul::algebra::{Max, Min, Plus};
    /// use maskmul::{Engine, Matrix, Vector};
    ///
    /// let engine = Engine::new()?;
    /// let roads = Matrix::from_triples((4, 4), [(0, 1, 5.0), (1, 2, 3.0), (0, 2, 2.0)])?;
    /// let distances = Vector::from_pairs(4, [(0, 0.0)])?.propagate(&roads, (Min, Plus)).run(&engine)?;
    /// assert_eq!(Vec::from_iter(distances.iter()?), [(0, 0.0), (1, 5.0), (2, 2.0)]);
    ///
    /// let start = Vector::from_pairs(4, [(0, f64::INFINITY)])?;
    /// let (widths, parents) = start.propagate(&roads, (Max, Min)).run_with_parents::<u32>(&engine)?;
    /// assert_eq!((widths.get(2)?, parents.get(2)?), (Some(3.0), Some(1)));
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn propagate<B: ElementOrDynamic, S: IntoSemiring<T, Output = T>>(
        &self,
        matrix: &Matrix<B>,
        semiring: S,
    ) -> Propagation<'static, T> {
        Propagation {
            seeds: self.clone(),
            matrix: Matrix::wrap(matrix.stored.clone()),
            implied: const { implied_cast::<B>(S::RIGHT_OPERAND_TYPE) },
            semiring: semiring.into_semiring().semiring,
            target: None,
            report: &|_, _| (),
        }
    }
}

impl<T> Propagation<'_, T> {
    /// Stops once the value at `index` is known. The result then has that, if it can be reached, and the values on a
    /// best path to it. Other entries may be missing, but those that are there are right.
    ///
    /// Work is skipped only if no edge can improve a value that passes along it, and the operators are built in, so that
    /// this can be proved. It is not with a negative weight, for one.
    pub fn target(self, index: u64) -> Self {
        Self { target: Some(index), ..self }
    }

    /// Calls `report(done, total)` as the work goes on.
    pub fn on_progress<'b>(self, report: &'b (dyn Fn(u64, u64) + Sync)) -> Propagation<'b, T> {
        let Self { seeds, matrix, implied, semiring, target, .. } = self;
        Propagation { seeds, matrix, implied, semiring, target, report }
    }

    /// The value at each index that is reached.
    pub fn run(&self, engine: &Engine) -> Result<Vector<T>> {
        let _operation = burble::operation("propagate");
        Ok(Vector::wrap(self.solve(None, engine)?.values))
    }

    /// As [`run`](Self::run), with the index before each on a best path, as an integer of type `I`. A seed that keeps
    /// its value is its own parent. Each index on the way has its best value too. Of several such paths one with the
    /// fewest edges is taken, and then the least parent. It is an error if a value comes from going round a cycle.
    pub fn run_with_parents<I: Integer + Element>(&self, engine: &Engine) -> Result<(Vector<T>, Vector<I>)> {
        let _operation = burble::operation("propagate");
        let last_index = self.seeds.size().saturating_sub(1);
        let fits = Scalar::of(last_index).fits_in(I::TYPE);
        ensure!(fits, Domain, "a parent may be {last_index}, which {} does not hold; ask for u64", I::TYPE);
        let answer = self.solve(Some(I::TYPE), engine)?;
        Ok((Vector::wrap(answer.values), Vector::wrap(answer.parents.expect("they were asked for"))))
    }

    fn solve(&self, parent_type: Option<Type>, engine: &Engine) -> Result<Answer> {
        if let Some(ty) = self.implied {
            self.matrix.element_type().check_widening(ty)?;
        }
        let mut seeds = self.seeds.storage()?.clone();
        let mut matrix = Factor::of(&self.matrix.stored)?;
        // The job has a vertex for every local index of either operand.
        if matrix.cached_transpose.is_none() {
            matrix.storage = matrix.storage.fitted()?;
        }
        if matrix.storage.major.hyperlist.is_some() && seeds.minor.hyperlist != matrix.storage.major.hyperlist {
            seeds = seeds.fitted()?;
        }
        solve(
            Problem { seeds, matrix, semiring: self.semiring, target: self.target, report: self.report, engine },
            parent_type,
        )
    }
}

/// Two columns with the same indices.
struct Answer {
    values: Storage,
    parents: Option<Storage>,
}

impl Answer {
    fn empty(size: u64, ty: Type, parent_type: Option<Type>) -> Result<Self> {
        let empty = |ty| Storage::empty((size, 1), Layout::ByColumn, ty);
        Ok(Self { values: empty(ty)?, parents: parent_type.map(empty).transpose()? })
    }
}

/// With a `parent_type`, the answer has parents.
fn solve(problem: Problem<'_>, parent_type: Option<Type>) -> Result<Answer> {
    problem.check()?;
    if problem.seeds.core.nnz() == 0 {
        return Answer::empty(problem.seeds.shape().0, problem.semiring.ty(), parent_type);
    }
    let problem = problem.on_values()?;
    if let Some(answer) = problem.by_levels(parent_type)? {
        return Ok(answer);
    }
    if problem.semiring.add.terminal == Terminal::Always {
        return problem.along_search_tree(parent_type);
    }
    let values = problem.by_relaxation()?;
    let parents = parent_type.map(|ty| problem.parents_of(&values, ty)).transpose()?;
    Ok(Answer { values, parents })
}
