//! A masked product that is computed again and again as its operands' values change.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use super::align::align;
use super::context::{Context, Filter};
use super::node::Source;
use super::placement::Demand;
use super::plan::Method;
use super::product::Product;
use super::runner::Analysis;
use super::{Expr, work};
use crate::algebra::{Any, DynSemiring, Pair, Semiring};
use crate::error::ensure;
use crate::kernel::{Dot3, Wanted};
use crate::storage::{Array, Layout, Storage, Values};
use crate::{Engine, Error, Matrix, Result, host};

/// A masked product with the work that depends only on patterns done: the mask's false entries and those that no term
/// reaches are gone, an operand in the wrong layout has its transposed pattern, and hypersparse axes are matched. The
/// first run also keeps the GPU's buckets, or the CPU's mirror images. Every result shares one pattern.
///
/// ```
/// use maskmul::algebra::{IntoOperator, Plus, Times};
/// use maskmul::{Engine, Matrix};
///
/// let engine = Engine::new()?;
/// let a = Matrix::from_triples((3, 3), [(0, 1, 2), (1, 2, 3), (0, 2, 9)])?;
/// let prepared = a.mxm(&a, (Plus, Times)).mask(a.structure()).prepare(&engine)?;
/// let doubled = a.apply(Times.right(2)).eval(&engine)?;
/// assert_eq!(prepared.run(&doubled, &a, &engine)?.to_triples()?, [(0, 2, 12)]);
/// # Ok::<(), maskmul::Error>(())
/// ```
pub struct Prepared<T> {
    operands: [Operand; 2],
    semiring: DynSemiring,
    /// The positions that the result has.
    positions: Storage,
    /// The job at those positions, with no values; `None` if there are none.
    job: Option<Dot3>,
    analysis: Analysis,
    core_seconds: f64,
    element: PhantomData<fn() -> T>,
}

struct Operand {
    /// The pattern that it must keep.
    given: Storage,
    /// If it is compressed and in the wrong layout: the pattern in the other, and where each entry's value comes from.
    turned: Option<(Storage, Array)>,
}

impl Operand {
    fn new(context: Context<'_>, matrix: &Storage, layout: Layout) -> Result<Self> {
        let (given, entries) = (Filter::structure(matrix, false).storage, u32::try_from(matrix.core.nnz()));
        let turned = match (matrix.core.pattern(), entries) {
            (Some(_), Ok(entries)) if matrix.layout != layout => {
                let numbers = Values::Each(host::tabulate(entries as usize, |position| position as u32)?.into());
                let turned = context.in_layout(&given.with_values(numbers), layout)?;
                turned.core.values.each().cloned().map(|positions| (turned, positions))
            }
            _ => None,
        };
        Ok(Self { given, turned })
    }

    /// The one that products use.
    fn pattern(&self) -> &Storage {
        self.turned.as_ref().map_or(&self.given, |turned| &turned.0)
    }

    fn check(&self, name: &str, matrix: &Storage) -> Result<()> {
        let (given, axes) =
            (&self.given, |own: &Storage| [&own.major, &own.minor].map(|axis| (axis.len, axis.hyperlist.clone())));
        let mut alike = (given.layout, given.format(), axes(given)) == (matrix.layout, matrix.format(), axes(matrix));
        for (old, new) in given.core.arrays().zip(matrix.core.arrays()) {
            alike = alike && (old.is(new) || old.has_items_of(new)?);
        }
        ensure!(
            alike,
            "{name} has another pattern, format or layout than it had ({matrix}); prepare the product again"
        );
        Ok(())
    }

    /// The same matrix, on the patterns that are already where they are needed.
    fn ready(&self, context: Context<'_>, matrix: &Storage) -> Result<Storage> {
        let values = match &self.turned {
            Some((_, positions)) => matrix.core.values.map(|values| context.runner.gather(values, positions))?,
            None => matrix.core.values.clone(),
        };
        Ok(self.pattern().with_values(values))
    }
}

impl<T> Expr<T, 2> {
    /// Prepares a product of two matrices under one mask that is not complemented.
    pub fn prepare(&self, engine: &Engine) -> Result<Prepared<T>> {
        let (node, (mask, mut steps)) = (&self.node, self.node.split_mask());
        let (Source::Product(pair, semiring), Some(mask), None) =
            (&*node.source, mask.filter(|mask| !mask.complemented), steps.next())
        else {
            return Err(Error::Invalid(
                "only a product under one mask that is not complemented can be prepared".into(),
            ));
        };
        self.run("prepare", engine, &|context| {
            let [a, b] = [context.evaluate(&pair[0])?, context.evaluate(&pair[1])?];
            let operands = [Operand::new(context, &a, Layout::ByRow)?, Operand::new(context, &b, Layout::ByColumn)?];
            let existence = Semiring::<bool>::new(Any, Pair).semiring;
            let exists = |context, mask: &Filter| {
                Product::new(
                    context,
                    operands.each_ref().map(|own| own.pattern().clone().into()),
                    &existence,
                    Some(mask),
                    false,
                )
            };
            let positions =
                context.compressed(&exists(context, &Filter::of(mask)?)?.compute(context, Wanted::Everything)?)?;
            let dots = exists(Context { method: Some(Method::Dot), ..context }, &Filter::structure(&positions, false))?;
            let job = align(context.runner, &dots.operands, &positions, existence)?;
            Ok(Prepared {
                operands,
                semiring: **semiring,
                positions,
                job,
                analysis: Analysis::default(),
                core_seconds: work::core_seconds(node)?,
                element: PhantomData,
            })
        })
    }
}

impl<T> Prepared<T> {
    /// The product of two matrices with the patterns, formats and layouts that A and B had. One that does not share its
    /// pattern's storage with the old one, as the result of `apply` or `map` does, is compared with it on the host.
    pub fn run<A, B>(&self, a: &Matrix<A>, b: &Matrix<B>, engine: &Engine) -> Result<Matrix<T>> {
        let (matrices, [left, right]) = ([a.storage()?, b.storage()?], &self.operands);
        left.check("A", matrices[0]).and(right.check("B", matrices[1]))?;
        super::node::check_operands(&self.semiring.multiply, matrices.map(Storage::ty))?;
        let (cores, seconds) = (matrices.map(|matrix| matrix.core.clone()), || Ok(self.core_seconds));
        engine.execute(
            "prepared mxm",
            Demand::of(&cores, &seconds).with_products(Some(self.positions.core.nnz())),
            &mut |context| {
                let context = Context { method: Some(Method::Dot), ..context };
                let factors = [left.ready(context, matrices[0])?.into(), right.ready(context, matrices[1])?.into()];
                let product = Product::new(
                    context,
                    factors,
                    &self.semiring,
                    Some(&Filter::structure(&self.positions, false)),
                    false,
                )?;
                self.compute(context, &product).map(Matrix::wrap)
            },
        )
    }

    fn compute(&self, context: Context<'_>, product: &Product) -> Result<Storage> {
        let Some(job) = self.job.as_ref().filter(|_| context.tiles_on.is_none()) else {
            return product.compute(context, Wanted::Everything);
        };
        let (mut job, [left, right]) = (Dot3 { semiring: product.semiring, ..job.clone() }, &product.operands);
        let (near, far) = self.positions.layout.order(left, right);
        (job.dots.near.core.values, job.dots.far.core.values) = (near.core.values.clone(), far.core.values.clone());
        let computed = || Ok(context.runner.dot3(&job, Wanted::Everything, Some(&self.analysis))?.values);
        context.cast(&self.positions.with_values(job.iso_result().map_or_else(computed, Ok)?), product.semiring.output)
    }
}

impl<T> Debug for Prepared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Prepared({}, {})", self.semiring, self.positions)
    }
}
