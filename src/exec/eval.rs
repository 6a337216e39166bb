//! The calls that compute an expression: `eval` and `reduce`.

use super::direct::Direct;
use super::evaluate::Evaluator;
use super::foresee::foresee;
use super::{Context, reduce};
use crate::algebra::{DynMonoid, Element, IntoReducer, Scalar};
use crate::burble::Timer;
use crate::device::Forecast;
use crate::expr::{Expr, Method, Node, Source, Step};
use crate::matrix::{Mask, Tensor};
use crate::plan::{Consumer, Pipeline, Schedule, Workload};
use crate::storage::{Layout, Origin, Storage};
use crate::{Engine, Result, burble};

/// What is done with the last pipeline of a schedule, once the tasks before it have run.
type Finish<'a, Out> = dyn Fn(Evaluator<'_>, &Pipeline) -> Result<Out> + Sync + 'a;

impl<T, const AXES: usize> Expr<T, AXES> {
    /// Computes the expression. The result stays on the GPU if it was made there.
    ///
    /// A matrix product under a mask that is not complemented has the mask's format, or under a bitmap or full one,
    /// whichever of those fits. Any other result has the format that suits its density.
    pub fn eval(&self, engine: &Engine) -> Result<Tensor<T, AXES>> {
        let _operation = burble::operation(self.node.name());
        if let Some(result) = Direct::new(engine, self.method).and_then(|direct| direct.eval(&self.node, AXES == 1)) {
            return Ok(Tensor::wrap(result));
        }
        evaluate(&self.node, self.method, AXES == 1, engine).map(Tensor::wrap)
    }

    /// Reduces every entry by a monoid. With no entries, the result is its identity. A product is not stored.
    pub fn reduce<Add: IntoReducer<T, Output: Element>>(&self, monoid: Add, engine: &Engine) -> Result<Add::Output> {
        let _operation = burble::operation("reduce");
        let monoid = monoid.into_reducer().monoid;
        self.node.signature()?.ty.check_cast(monoid.ty())?;
        if let Some(total) = Direct::new(engine, self.method).and_then(|direct| direct.reduce(&self.node, &monoid)) {
            return Ok(total.get());
        }
        Ok(reduce_all(&self.node, self.method, monoid, engine)?.get())
    }
}

impl<T, const AXES: usize> Tensor<T, AXES> {
    /// Reduces every entry by a monoid. With no entries, the result is its identity.
    pub fn reduce<Add: IntoReducer<T, Output: Element>>(&self, monoid: Add, engine: &Engine) -> Result<Add::Output> {
        Expr::from(self).reduce(monoid, engine)
    }
}

pub(super) fn evaluate(node: &Node, method: Option<Method>, is_vector: bool, engine: &Engine) -> Result<Storage> {
    let forecast = || foresee(node, engine, move |node, engine| evaluate(node, method, is_vector, engine));
    run(node, method, node.name(), Consumer::Stores, engine, &forecast, &|evaluator, last| {
        let last = &evaluator.narrowed(last)?;
        let result = evaluator.evaluate(last)?;
        let context = evaluator.context;
        if is_vector { conform_vector(context, &result) } else { conform_matrix(context, &result, last) }
    })
}

fn reduce_all(node: &Node, method: Option<Method>, monoid: DynMonoid, engine: &Engine) -> Result<Scalar> {
    let forecast = || foresee(node, engine, move |node, engine| reduce_all(node, method, monoid, engine));
    run(node, method, "reduce", Consumer::Reduces, engine, &forecast, &|evaluator, last| {
        reduce::to_scalar(evaluator, &*evaluator.narrowed(last)?, &monoid)
    })
}

/// Schedules an expression, and runs it on the back end that suits it.
pub(super) fn run<'e, Out: Send>(
    node: &Node,
    method: Option<Method>,
    name: &'static str,
    consumer: Consumer,
    engine: &'e Engine,
    forecast: &dyn Fn() -> Option<Forecast<'e>>,
    finish: &Finish<'_, Out>,
) -> Result<Out> {
    let planning = Timer::planning();
    let schedule = Schedule::new(node, consumer)?;
    let cost = || schedule.cost();
    let max_work = max_work(node, method)?;
    let workload = Workload::new(&schedule.cores(), max_work, &cost).with_products(schedule.max_product_mask_nnz());
    drop(planning);
    engine.execute_with_forecast(name, workload.needing_cpu(node.needs_cpu()), forecast, &mut |context| {
        Evaluator::run(Context { method, ..context }, &schedule, |evaluator| finish(evaluator, &schedule.last))
    })
}

/// A bound on the entries and terms that an expression makes.
pub(super) fn max_work(node: &Node, method: Option<Method>) -> Result<u64> {
    // Dot products that are asked for may be taken at far more positions than there are terms.
    if method == Some(Method::Dot) { Ok(u64::MAX) } else { Ok(node.signature()?.max_work) }
}

fn conform_vector(context: Context<'_>, vector: &Storage) -> Result<Storage> {
    context.conformed(&context.in_layout(vector, Layout::ByColumn)?, Origin::ComputedVector)
}

fn conform_matrix(context: Context<'_>, result: &Storage, pipeline: &Pipeline) -> Result<Storage> {
    match plain_masked_product(pipeline) {
        Some(mask) if mask.stored.storage()?.core.pattern().is_some() => Ok(context.compressed(result)?.into()),
        Some(_) => context.dense(result),
        None => context.conformed(result, Origin::ComputedMatrix),
    }
}

/// The mask, if a pipeline is a product under one mask that is not complemented, and nothing more.
pub(super) fn plain_masked_product(pipeline: &Pipeline) -> Option<&Mask> {
    match (pipeline.source(), &pipeline.steps[..]) {
        (Some(Source::Mxm(..)), [Step::Mask(mask)]) if !mask.complemented => Some(mask),
        _ => None,
    }
}
