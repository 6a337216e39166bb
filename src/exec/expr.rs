//! The lazy expression, and what computes it.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use super::context::Context;
use super::node::{Node, Source, Step};
use super::placement::Demand;
use super::plan::Method;
use super::work;
use crate::algebra::{DynMonoid, Element, Scalar, Type};
use crate::matrix::Tensor;
use crate::storage::{Layout, Storage};
use crate::{Engine, Result};

/// A matrix or a vector that has not been computed yet.
///
/// Operations on matrices, vectors and expressions make expressions. Nothing is checked or computed until
/// [`eval`](Self::eval), [`reduce`](Self::reduce) or an [`Update`](crate::Update) runs, and then the whole goes to one
/// back end. An expression holds its operands as they were when it was made.
#[must_use = "nothing is computed until `eval`, `reduce` or `update` is called"]
pub struct Expr<T, const AXES: usize> {
    pub(super) node: Node,
    pub(super) method: Option<Method>,
    element: PhantomData<fn() -> T>,
}

impl<T, const AXES: usize> Expr<T, AXES> {
    pub(super) fn new(node: impl Into<Node>, method: Option<Method>) -> Self {
        Self { node: node.into(), method, element: PhantomData }
    }

    /// Overrides the planner for the products in this expression.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Every value converted as by [`Numeric::cast`](crate::algebra::Numeric::cast).
    pub fn cast<U: Element>(self) -> Expr<U, AXES> {
        Expr::new(self.node.then(Step::Cast(U::TYPE)), self.method)
    }

    /// The type of the result's values, or why the expression cannot be computed.
    pub fn element_type(&self) -> Result<Type> {
        Ok(self.node.facts()?.ty)
    }

    /// Computes the expression. The result stays on the GPU if it was made there.
    ///
    /// A matrix product under a mask that is not complemented has the mask's format, or under a bitmap or full one,
    /// whichever of those fits. Any other result has the format that suits its density.
    pub fn eval(&self, engine: &Engine) -> Result<Tensor<T, AXES>> {
        let (mask, is_product) = (self.node.split_mask().0, matches!(*self.node.source, Source::Product(..)));
        let mask = mask.filter(|mask| AXES == 2 && is_product && !mask.complemented && self.node.steps.len() == 1);
        let finish = |context: Context<'_>, result: Storage| match mask.map(|mask| mask.stored.base().core.pattern()) {
            Some(Some(_)) => context.compressed(&result),
            Some(None) => context.dense(&result),
            None if AXES == 1 => context.conformed(&context.in_layout(&result, Layout::ByColumn)?, true),
            None => context.conformed(&result, false),
        };
        self.run(self.node.name(), engine, &|context| finish(context, context.evaluate(&self.node)?)).map(Tensor::wrap)
    }

    pub(super) fn total(&self, monoid: &DynMonoid, engine: &Engine) -> Result<Scalar> {
        self.node.facts()?.ty.check_cast(monoid.ty())?;
        self.run("reduce", engine, &|context| context.total(&self.node, monoid))
    }

    pub(super) fn run<Out: Send>(
        &self,
        name: &'static str,
        engine: &Engine,
        work: &(dyn Fn(Context<'_>) -> Result<Out> + Sync),
    ) -> Result<Out> {
        let (node, method, mut cores) = (&self.node, self.method, Vec::new());
        node.facts()?;
        node.list_cores(&mut cores)?;
        engine.execute(
            name,
            Demand::of(&cores, &|| work::core_seconds(node)).with_products(node.listed()),
            &mut |context| work(Context { method, ..context }),
        )
    }
}

impl<T, const AXES: usize> From<&Tensor<T, AXES>> for Expr<T, AXES> {
    fn from(tensor: &Tensor<T, AXES>) -> Self {
        Self::new(Node::leaf(tensor.stored.clone()), None)
    }
}

impl<T, const AXES: usize> From<Tensor<T, AXES>> for Expr<T, AXES> {
    fn from(tensor: Tensor<T, AXES>) -> Self {
        Self::new(Node::leaf(tensor.stored), None)
    }
}

impl<T, const AXES: usize> From<&Self> for Expr<T, AXES> {
    fn from(expr: &Self) -> Self {
        expr.clone()
    }
}

impl<T, const AXES: usize> Clone for Expr<T, AXES> {
    fn clone(&self) -> Self {
        Self::new(self.node.clone(), self.method)
    }
}

impl<T, const AXES: usize> Debug for Expr<T, AXES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.node.facts() {
            Ok(facts) => write!(f, "Expr<{}>({}, {}x{})", facts.ty, self.node.name(), facts.shape.0, facts.shape.1),
            Err(cause) => write!(f, "Expr({cause})"),
        }
    }
}
