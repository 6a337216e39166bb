//! The lazy matrix product.

use std::fmt::{self, Debug};

use super::align::{Aligned, align, in_layout};
use super::placement::Demand;
use super::runner::Runner;
use super::work;
use crate::algebra::{Element, IntoSemiring, Reducer, Semiring};
use crate::matrix::{AnyMatrix, Core, Layout, Mask, Matrix, Storage, Vector, Wanted};
use crate::{Engine, Error, Result, burble};

/// A matrix product that has not been computed yet; see [`Matrix::mxm`].
#[derive(Clone)]
#[must_use = "nothing is computed until `eval` or a reduction is called"]
pub struct Product<T> {
    /// Values that the multiplier does not read are left out of both.
    a: Storage,
    b: Storage,
    ring: Semiring<T>,
    mask: Option<Mask>,
}

impl<A: Element> Matrix<A> {
    /// The product of this matrix and `right` over a semiring.
    ///
    /// `C(i, j)` folds `multiply(A(i, k), B(k, j))` over every `k` where both are entries. With no such `k` there is
    /// no entry; a fold that comes to zero is one. It is fastest with `self` stored by row and `right` by column, as
    /// in `a.mxm(b.t(), ..)`; otherwise an operand is first transposed.
    ///
    /// ```
    /// use maskmul::algebra::{Min, Plus};
    /// use maskmul::{Engine, Matrix};
    ///
    /// let roads = Matrix::from_triples((3, 3), [(0, 1, 2.0), (1, 2, 3.0), (0, 2, 9.0)])?;
    /// let detours = roads.mxm(&roads, (Min, Plus)).mask(roads.structure()).eval(&Engine::new()?)?;
    /// assert_eq!(detours.to_triples()?, [(0, 2, 5.0)]);
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn mxm<B: Element, Ring: IntoSemiring<A>>(
        &self,
        right: impl AsRef<Matrix<B>>,
        ring: Ring,
    ) -> Product<Ring::Output> {
        Product::new(&self.storage, &right.as_ref().storage, ring.into_semiring())
    }
}

impl AnyMatrix {
    /// As [`Matrix::mxm`].
    pub fn mxm<T: Element>(&self, right: &Self, ring: Semiring<T>) -> Product<T> {
        Product::new(&self.storage, &right.storage, ring)
    }
}

impl<T: Element> Product<T> {
    fn new(a: &Storage, b: &Storage, ring: Semiring<T>) -> Self {
        let [reads_a, reads_b] = (ring.multiply.formula)().reads;
        let used = |operand: &Storage, read| {
            if read { operand.clone() } else { operand.with_core(operand.core.without_values()) }
        };
        Self { a: used(a, reads_a), b: used(b, reads_b), ring, mask: None }
    }

    /// Computes only the positions that `mask` allows. The cost then follows the mask, unless that is complemented.
    pub fn mask(self, mask: Mask) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Computes the product. The result stays on the GPU if it was made there. It has the layout and the format of its
    /// mask, except that under a bitmap or full mask it is whichever of those fits.
    pub fn eval(&self, engine: &Engine) -> Result<Matrix<T>> {
        self.run("mxm", engine, |runner, aligned| {
            let result = aligned.compute(runner, Wanted::Everything)?;
            let dense = match self.plain_mask() {
                Some(mask) => mask.core.pattern().is_none(),
                None => result.core.entries() > 0 && result.is_complete(),
            };
            if dense { runner.to_dense(&result) } else { Ok(result) }.map(Matrix::new)
        })
    }

    /// Folds the product's entries to one value, without building the product's pattern. With no entries, it is the identity.
    pub fn reduce(&self, monoid: impl Into<Reducer<T>>, engine: &Engine) -> Result<T> {
        let monoid = monoid.into();
        self.run("mxm and reduce", engine, |runner, aligned| {
            aligned.job.map_or(Ok(monoid.identity), |job| runner.dot3_total(&job, &monoid))
        })
    }

    /// Folds each row of the product. A row with no entries gives no entry.
    pub fn reduce_rows(&self, monoid: impl Into<Reducer<T>>, engine: &Engine) -> Result<Vector<T>> {
        self.reduce_along(Layout::ByRow, monoid.into(), engine)
    }

    /// Folds each column of the product. A column with no entries gives no entry.
    pub fn reduce_columns(&self, monoid: impl Into<Reducer<T>>, engine: &Engine) -> Result<Vector<T>> {
        self.reduce_along(Layout::ByColumn, monoid.into(), engine)
    }

    fn reduce_along(&self, layout: Layout, monoid: Reducer<T>, engine: &Engine) -> Result<Vector<T>> {
        self.run("mxm and reduce to a vector", engine, |runner, aligned| {
            let wanted = if aligned.frame.layout == layout { Wanted::ValuesByVector } else { Wanted::Everything };
            let Storage { major, core, .. } = in_layout(runner, &aligned.compute(runner, wanted)?, layout)?;
            let pattern = core.pattern().expect("dot3 gives a compressed result");
            Ok(Vector::new(major, runner.reduce_vectors(pattern, &core.values, &monoid)?))
        })
    }

    fn plain_mask(&self) -> Option<&Storage> {
        self.mask.as_ref().filter(|mask| !mask.complemented).map(|mask| &mask.storage)
    }

    fn check_shapes(&self) -> Result<()> {
        let (a, b) = (self.a.shape(), self.b.shape());
        let misfit = |left: (_, (u64, u64)), right: (_, (u64, u64)), rule| {
            Err(Error::Shape { left: (left.0, left.1.0, left.1.1), right: (right.0, right.1.0, right.1.1), rule })
        };
        match self.mask.as_ref().map(|mask| mask.storage.shape()) {
            _ if a.1 != b.0 => misfit(("A", a), ("B", b), "A must have as many columns as B has rows"),
            Some(mask) if mask != (a.0, b.1) => {
                misfit(("the mask", mask), ("the product", (a.0, b.1)), "they must have the same shape")
            }
            _ => Ok(()),
        }
    }

    fn run<Out: Send>(
        &self,
        name: &'static str,
        engine: &Engine,
        finish: impl Fn(Runner<'_>, Aligned<T>) -> Result<Out> + Sync,
    ) -> Result<Out> {
        self.check_shapes()?;
        burble::say!("{name}: {self:?}");
        let Self { a, b, ring, mask } = self;
        let valued = a.core.values.each().or(b.core.values.each()).is_some();
        let demand = Demand {
            arrays: [&a.core, &b.core]
                .into_iter()
                .chain(mask.as_ref().map(|mask| &mask.storage.core))
                .flat_map(Core::arrays)
                .collect(),
            core_seconds: &|| {
                self.plain_mask()
                    .map_or_else(|| Ok(work::open_product(a, b)), |mask| work::masked_product(a, b, mask, valued))
            },
        };
        engine.execute(name, demand, |runner| finish(runner, align(runner, [a, b], mask.as_ref(), *ring)?))
    }
}

impl<T: Element> Aligned<T> {
    fn compute(&self, runner: Runner<'_>, wanted: Wanted) -> Result<Storage> {
        let Core { vectors, width, .. } = self.frame.core;
        let core =
            self.job.as_ref().map_or_else(|| Core::empty::<T>(vectors, width), |job| runner.dot3(job, wanted))?;
        Ok(self.frame.with_core(core))
    }
}

impl<T: Element> Debug for Product<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}\n  A: {}\n  B: {}", self.ring, T::TYPE, self.a, self.b)?;
        self.mask.iter().try_for_each(|mask| write!(f, "\n  mask: {mask:?}"))
    }
}
