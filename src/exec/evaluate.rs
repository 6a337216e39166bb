//! Runs the pipelines of a schedule, by handing each source and step to the module that computes it.

use super::broadcast::Broadcast;
use super::ewise::{self, BinaryOperator, Fusion};
use super::mxm::{PlannedProduct, RowOrder};
use super::{Context, extract, kronecker, partition, reduce};
use crate::algebra::{Diag, DynMonoid, DynSemiring, Function, IntoUnary};
use crate::expr::{Source, Step, Submatrix, diagonal_rows};
use crate::kernel::Wanted;
use crate::plan::{Consumer, Factor, MaskMatrix, Pipeline, Schedule, Start};
use crate::storage::{Layout, Storage};
use crate::{Result, burble};

/// A context, and the results of the tasks that have run.
#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a> {
    pub(super) context: Context<'a>,
    earlier: &'a [Option<Storage>],
}

impl<'a> Evaluator<'a> {
    /// Runs a schedule's tasks, and then `finish`, which can narrow and evaluate its last pipeline.
    pub(super) fn run<Out>(
        context: Context<'_>,
        schedule: &Schedule,
        finish: impl FnOnce(Evaluator<'_>) -> Result<Out>,
    ) -> Result<Out> {
        let mut results = Vec::with_capacity(schedule.tasks.len());
        for task in &schedule.tasks {
            let evaluator = Evaluator { context, earlier: &results };
            let result = evaluator.evaluate(&*evaluator.narrowed(&task.pipeline)?)?;
            results.push(Some(result));
            for &released in &task.releases {
                results[released] = None;
            }
        }
        finish(Evaluator { context, earlier: &results })
    }

    /// The evaluator for a band of rows that begins at `first_row`.
    pub(super) fn at_row(self, first_row: u64) -> Self {
        Self { context: Context { first_row, ..self.context }, ..self }
    }

    pub(super) fn evaluate(self, pipeline: &Pipeline) -> Result<Storage> {
        self.evaluate_under(pipeline, None)
    }

    /// The entries of a pipeline's result that `outer_mask` allows.
    fn evaluate_under(self, pipeline: &Pipeline, outer_mask: Option<&MaskMatrix>) -> Result<Storage> {
        let is_product = matches!(pipeline.source(), Some(Source::Mxm(..)));
        if !is_product && outer_mask.is_none() {
            return self.fuse(pipeline, Consumer::Stores)?.store();
        }
        let (own_mask, steps) = pipeline.split_mask();
        let reads_whole_vectors = steps.iter().any(|step| step.reads_whole_vectors().is_some());

        let result = if is_product && steps.iter().any(|step| step.thins()) {
            // The steps drop entries as the product makes them, so that it is not stored whole.
            partition::evaluate_in_bands(self, pipeline)?
        } else if own_mask.is_none() && !reads_whole_vectors {
            // Every step treats an entry by itself, so the outer mask can go to the source.
            return self.run_steps(self.start(pipeline, outer_mask)?, &steps);
        } else {
            // The source takes the pipeline's own mask, if it has one, and the outer mask applies to the result.
            let own_mask = own_mask.map(MaskMatrix::of).transpose()?;
            self.run_steps(self.start(pipeline, own_mask.as_ref())?, &steps)?
        };
        ewise::restrict_if(self.context, result, outer_mask)
    }

    /// The entries that a pipeline starts from, of those that `mask` allows.
    pub(super) fn start(self, pipeline: &Pipeline, mask: Option<&MaskMatrix>) -> Result<Storage> {
        match &pipeline.start {
            Start::Stored(stored) => ewise::restrict_if(self.context, stored.storage()?.clone(), mask),
            Start::Earlier(task) => ewise::restrict_if(self.context, self.result_of(*task).clone(), mask),
            Start::Source(source) => self.source(source, mask),
        }
    }

    pub(super) fn result_of(self, task: usize) -> &'a Storage {
        self.earlier[task].as_ref().expect("a result is kept until its last reader has run")
    }

    fn source(self, source: &Source<Pipeline>, mask: Option<&MaskMatrix>) -> Result<Storage> {
        let context = self.context;
        let whole = match source {
            // These four take the mask themselves, and compute only what it allows.
            Source::Transpose(input) => {
                let mask = mask.map(|mask| mask.with_storage(mask.storage.transposed()));
                return Ok(self.evaluate_under(input, mask.as_ref())?.transposed());
            }
            Source::Mxm(a, b, semiring) => {
                return self.plan_product(a, b, semiring, mask, RowOrder::Any)?.compute(context, Wanted::Everything);
            }
            Source::Broadcast(matrix, column, layout, function) => {
                return self.broadcast(self.evaluate_under(matrix, mask)?, column, *layout, function)?.compute(context);
            }
            Source::Kronecker(a, b, function) => {
                return kronecker::kronecker(context, self.evaluate(a)?, self.evaluate(b)?, function, mask);
            }

            Source::Union(a, b, function) => self.union(a, b, function)?,
            Source::Reduce(input, layout, monoid) => reduce::to_vector(self, input, *layout, monoid)?,
            Source::Extract(input, submatrix) => self.extract(input, submatrix)?,
            Source::OneHot(input, width) => extract::one_hot(context, &self.evaluate(input)?, *width)?,
            Source::AsDiagonal(input, k) => extract::as_diagonal(context, &self.evaluate(input)?, *k)?,
            Source::Diagonal(input, k) => self.diagonal(input, *k)?,
        };
        ewise::restrict_if(context, whole, mask)
    }

    pub(super) fn union(self, a: &Pipeline, b: &Pipeline, function: &Function) -> Result<Storage> {
        let (a, b) = (self.evaluate(a)?, self.evaluate(b)?);
        burble::say!("union", function, "union: {function} in {}\nA: {a}\nB: {b}", function.ty);
        ewise::union(self.context, &a, &b, BinaryOperator::new(*function))
    }

    pub(super) fn broadcast(
        self,
        mut matrix: Storage,
        column: &Pipeline,
        layout: Layout,
        function: &Function,
    ) -> Result<Broadcast> {
        let mut column = self.evaluate(column)?;
        // A sparse column is made dense over the local indices of both.
        if !column.is_dense() {
            matrix = self.context.fitted(&matrix)?;
            column = self.context.fitted(&column)?;
        }
        Ok(Broadcast { matrix, column, layout, function: *function })
    }

    /// Selects the diagonal, and takes the one entry that is left in each row.
    fn diagonal(self, input: &Pipeline, k: i64) -> Result<Storage> {
        let mut selected = input.clone();
        selected.steps.extend(self.mask_of_diagonal(input, k)?.map(Step::Mask));
        selected.steps.push(Step::Select(IntoUnary::<()>::into_unary(Diag(k)).bound));
        let column = reduce::to_vector(self, &selected, Layout::ByRow, &DynMonoid::any(input.ty))?;
        extract::extract(self.context, &column, &Submatrix::new(diagonal_rows(input.shape, k), ..))
    }

    pub(super) fn plan_product(
        self,
        a: &Pipeline,
        b: &Pipeline,
        semiring: &DynSemiring,
        mask: Option<&MaskMatrix>,
        order: RowOrder,
    ) -> Result<PlannedProduct> {
        let factor = |operand: &Pipeline| match operand.as_stored() {
            Some(stored) => Factor::of(stored),
            None => self.evaluate(operand).map(Factor::from),
        };
        PlannedProduct::new(self.context, factor(a)?, factor(b)?, semiring, mask, order)
    }

    pub(super) fn run_steps(self, matrix: Storage, steps: &[&Step<Pipeline>]) -> Result<Storage> {
        self.fuse_steps(Fusion::of_matrix(self, matrix), steps, Consumer::Stores)?.store()
    }

    pub(super) fn run_step(self, matrix: &Storage, step: &Step<Pipeline>) -> Result<Storage> {
        let context = self.context;
        match step {
            Step::Apply(operator) => {
                burble::say!("apply", operator, "apply: {operator} in {}\nA: {matrix}", operator.function.ty);
                ewise::apply(context, matrix, operator)
            }
            Step::Select(operator) => {
                burble::say!("select", operator, "select: {operator} in {}\nA: {matrix}", operator.function.ty);
                ewise::select(context, matrix, operator)
            }
            Step::Closure(closure) => ewise::call(context, matrix, closure),
            Step::Mask(mask) => ewise::restrict(context, matrix, &MaskMatrix::of(mask)?),
            Step::Intersect(other, function) => {
                // An operand that has not been computed yet is needed only where this matrix has entries.
                let wanted = (!other.is_at_hand()).then(|| MaskMatrix::structure_of(matrix));
                let other = self.at_row(0).evaluate_under(other, wanted.as_ref())?;
                burble::say!(
                    "intersection",
                    function,
                    "intersection: {function} in {}\nA: {matrix}\nB: {other}",
                    function.ty
                );
                ewise::intersection(context, matrix, &other, BinaryOperator::new(*function))
            }
            Step::Top(layout, top) => {
                let matrix = context.in_layout(matrix, *layout)?;
                Ok(matrix.with_core(context.kernels.best_entries(&matrix.core, *top)?.into()))
            }
            Step::Cast(ty) | Step::Widen(ty) => context.cast(matrix, *ty),
            Step::Layout(layout) => context.in_layout(matrix, *layout),
        }
    }
}
