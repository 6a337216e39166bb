//! A masked product that is computed again and again as its operands' values change.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use super::{PlannedProduct, RowOrder, dot};
use crate::algebra::{Any, DynSemiring, Pair, Semiring, Type};
use crate::error::ensure;
use crate::exec::{Context, Placement, eval};
use crate::expr::{Expr, Method, Source, check_operands};
use crate::kernel::{Dot3, Dot3Cache, Product, Wanted};
use crate::plan::{Consumer, MaskMatrix, Schedule, Workload};
use crate::storage::{Array, Axis, Layout, Storage, Values};
use crate::{Engine, Error, Matrix, Result, burble, host};

/// A masked product for which all the work that depends only on patterns has been done, so that it can be run again and
/// again with new values. The mask has lost its false entries and those that get no term. An operand in the wrong
/// layout has its pattern transposed, and hypersparse operands are numbered alike. The first run also keeps how the GPU
/// shared out the work, or on the CPU where the transpose of each entry lies in a symmetric mask. Every result shares
/// one pattern.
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
    a: PreparedOperand,
    b: PreparedOperand,
    semiring: DynSemiring,
    /// The positions that the result has.
    positions: MaskMatrix,
    /// The job at those positions, with no values; `None` if there are none.
    job: Option<Dot3>,
    cache: Dot3Cache,
    cost: f64,
    element: PhantomData<fn() -> T>,
}

struct PreparedOperand {
    /// The pattern that the operand must keep.
    given: Storage,
    /// The type of the values that it was prepared with.
    ty: Type,
    /// It is `Some` if the operand is compressed and in the wrong layout.
    transposed: Option<TransposedPattern>,
}

struct TransposedPattern {
    pattern: Storage,
    /// For each entry, the position of its value in the operand as it is given.
    positions: Array,
}

impl PreparedOperand {
    fn new(context: Context<'_>, matrix: &Storage, layout: Layout) -> Result<Self> {
        let given = MaskMatrix::structure_of(matrix).storage;
        let nnz = matrix.core.nnz();
        if matrix.is_dense() || matrix.layout == layout || u32::try_from(nnz).is_err() {
            return Ok(Self { given, ty: matrix.ty(), transposed: None });
        }
        let numbers = Values::Each(host::tabulate(nnz, |position| position as u32)?.into());
        let pattern = context.in_layout(&given.with_values(numbers), layout)?;
        let positions = pattern.core.values.each().cloned();
        Ok(Self {
            given,
            ty: matrix.ty(),
            transposed: positions.map(|positions| TransposedPattern { pattern, positions }),
        })
    }

    /// The pattern that products use.
    fn pattern(&self) -> &Storage {
        match &self.transposed {
            Some(transposed) => &transposed.pattern,
            None => &self.given,
        }
    }

    fn check(&self, name: &str, matrix: &Storage) -> Result<()> {
        let given = &self.given;
        let same_axis = |old: &Axis, new: &Axis| old.len == new.len && old.hyperlist == new.hyperlist;
        let mut is_alike = given.layout == matrix.layout
            && given.format() == matrix.format()
            && same_axis(&given.major, &matrix.major)
            && same_axis(&given.minor, &matrix.minor);
        for (old, new) in given.core.arrays().zip(matrix.core.arrays()) {
            is_alike = is_alike && (old.is(new) || old.has_items_of(new)?);
        }
        ensure!(
            is_alike,
            "{name} has another pattern, format or layout than it had ({matrix}); prepare the product again"
        );
        Ok(())
    }

    /// The values of `matrix` on the prepared pattern.
    fn with_values_of(&self, context: Context<'_>, matrix: &Storage) -> Result<Storage> {
        let values = match &self.transposed {
            Some(transposed) => {
                matrix.core.values.map(|values| context.kernels.gather(values, &transposed.positions))?
            }
            None => matrix.core.values.clone(),
        };
        Ok(self.pattern().with_values(values))
    }
}

impl<T> Expr<T, 2> {
    /// Prepares a product of two matrices under one mask that is not complemented.
    pub fn prepare(&self, engine: &Engine) -> Result<Prepared<T>> {
        let _operation = burble::operation("prepare");
        let cost = Schedule::new(&self.node, Consumer::Stores)?.cost()?;
        eval::run(&self.node, self.method, "prepare", Consumer::Stores, engine, &|| None, &|evaluator, last| {
            let (Some(Source::Mxm(a, b, semiring)), Some(mask)) = (last.source(), eval::plain_masked_product(last))
            else {
                let cause = "only a product under one mask that is not complemented can be prepared";
                return Err(Error::Invalid(cause.into()));
            };
            let context = evaluator.context;
            let a = PreparedOperand::new(context, &evaluator.evaluate(a)?, Layout::ByRow)?;
            let b = PreparedOperand::new(context, &evaluator.evaluate(b)?, Layout::ByColumn)?;

            let any_pair = Semiring::<bool>::new(Any, Pair).semiring;
            let plan_pattern = |context, mask: &MaskMatrix| {
                let (a, b) = (a.pattern().clone().into(), b.pattern().clone().into());
                PlannedProduct::new(context, a, b, &any_pair, Some(mask), RowOrder::Any)
            };
            let pattern = plan_pattern(context, &MaskMatrix::of(mask)?)?.compute(context, Wanted::Everything)?;
            let pattern = context.compressed(&pattern)?;
            let positions = MaskMatrix::structure_of(&pattern.clone().into());
            let by_dots = plan_pattern(Context { method: Some(Method::Dot), ..context }, &positions)?;
            let job = dot::job(context, &by_dots, &pattern)?;
            let cache = Dot3Cache::default();
            Ok(Prepared { a, b, semiring: **semiring, positions, job, cache, cost, element: PhantomData })
        })
    }
}

impl<T> Prepared<T> {
    /// The product of two matrices with the patterns, formats and layouts that A and B had. One that does not share its
    /// pattern's storage with the old one, as the result of `apply` or `map` does, is compared with it on the host.
    /// Each must hold the type that it had, or one that the semiring's type holds.
    pub fn run<A, B>(&self, a: &Matrix<A>, b: &Matrix<B>, engine: &Engine) -> Result<Matrix<T>> {
        let _operation = burble::operation("prepared mxm");
        let (a, b) = (a.storage()?, b.storage()?);
        self.a.check("A", a)?;
        self.b.check("B", b)?;
        let multiply = &self.semiring.multiply;
        check_operands(multiply, a.ty(), b.ty())?;
        for ((operand, matrix), is_read) in
            [(&self.a, a), (&self.b, b)].into_iter().zip([multiply.reads.x, multiply.reads.y])
        {
            if is_read && matrix.ty() != operand.ty {
                matrix.ty().check_widening(multiply.ty)?;
            }
        }

        let cost = || Ok(self.cost);
        let nnz = self.positions.storage.core.nnz();
        let workload = Workload::new(&[a.core.clone(), b.core.clone()], nnz as u64, &cost).with_products(Some(nnz));
        engine.execute("prepared mxm", workload, &mut |context| {
            let context = Context { method: Some(Method::Dot), ..context };
            let a = self.a.with_values_of(context, a)?.into();
            let b = self.b.with_values_of(context, b)?.into();
            let product = PlannedProduct::new(context, a, b, &self.semiring, Some(&self.positions), RowOrder::Any)?;
            self.compute(context, &product).map(Matrix::wrap)
        })
    }

    fn compute(&self, context: Context<'_>, product: &PlannedProduct) -> Result<Storage> {
        let (Some(job), Placement::Cpu | Placement::Gpu) = (&self.job, context.placement) else {
            return product.compute(context, Wanted::Everything);
        };
        let positions = &self.positions.storage;
        let mut job = Dot3 { semiring: product.semiring, ..job.clone() };
        let (a, b) = positions.layout.order(&product.a, &product.b);
        job.dots.a.core.values = a.core.values.clone();
        job.dots.b.core.values = b.core.values.clone();
        let values = match job.iso_result() {
            Some(iso) => iso,
            None => context.kernels.dot3(&job, Wanted::Everything, Some(&self.cache))?.values,
        };
        context.cast(&positions.with_values(values), product.semiring.output)
    }
}

impl<T> Debug for Prepared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Prepared({}, {})", self.semiring, self.positions.storage)
    }
}
