//! Computes an expression that has been checked.

use super::context::{Context, Filter};
use super::elementwise::Pairing;
use super::indices::Indices;
use super::node::{Node, Source, Step, diagonal_rows};
use super::product::{Factor, Product};
use crate::algebra::{Diag, DynMonoid, DynSemiring, IntoUnary};
use crate::kernel::{Keep, Wanted};
use crate::storage::{Layout, Storage};
use crate::{Result, burble};

impl Context<'_> {
    pub(super) fn evaluate(self, node: &Node) -> Result<Storage> {
        self.evaluate_under(node, None)
    }

    /// The entries of `node` that `outer` allows.
    fn evaluate_under(self, node: &Node, outer: Option<&Filter>) -> Result<Storage> {
        let (mask, steps) = node.split_mask();
        let result = if steps.clone().any(Step::shrinks) && matches!(*node.source, Source::Product(..)) {
            let mut bands = Vec::new();
            self.for_each_band(node, Wanted::Everything, &mut |first_row, band| {
                bands.push((first_row, band));
                Ok(())
            })?;
            self.stacked(bands)?
        } else {
            let hands_down = mask.is_none() && !steps.clone().any(|step| matches!(step, Step::Top { .. }));
            let mask = mask.map(Filter::of).transpose()?;
            let result =
                self.run_steps(self.source(&node.source, if hands_down { outer } else { mask.as_ref() })?, steps)?;
            if hands_down {
                return Ok(result);
            }
            result
        };
        outer.map_or_else(|| Ok(result.clone()), |mask| self.restrict(&result, mask))
    }

    /// The entries of `source` that `mask` allows.
    pub(super) fn source(self, source: &Source, mask: Option<&Filter>) -> Result<Storage> {
        let both = |[a, b]: &[Node; 2]| Ok::<_, crate::Error>([self.evaluate(a)?, self.evaluate(b)?]);
        let whole = match source {
            Source::Stored(stored) => stored.storage()?.clone(),
            Source::Transposed(inner) => {
                let mask = mask.map(|mask| Filter { storage: mask.storage.transposed(), ..*mask });
                return Ok(self.evaluate_under(inner, mask.as_ref())?.transposed());
            }
            Source::Product(pair, semiring) => {
                return self.product(pair, semiring, mask, false)?.compute(self, Wanted::Everything);
            }
            Source::Kronecker(pair, function) => return self.kronecker(both(pair)?, function, mask),
            Source::Union(pair, function) => {
                let [a, b] = both(pair)?;
                burble::say!("  union: {function} in {}\n  A: {a}\n  B: {b}", function.ty);
                self.union([&a, &b], Pairing::new(*function))?
            }
            Source::Reduced(inner, layout, fold) => self.reduce_along(inner, *layout, fold)?,
            Source::Extract(inner, region) => self.extract(&self.evaluate(inner)?, region)?,
            Source::OneHot(inner, width) => self.one_hot(&self.evaluate(inner)?, *width)?,
            Source::AsDiagonal(inner, diagonal) => self.as_diagonal(&self.evaluate(inner)?, *diagonal)?,
            Source::DiagonalOf(inner, diagonal) => {
                let kept = inner.clone().then(Step::Select(IntoUnary::<()>::into_unary(Diag(*diagonal)).bound));
                let facts = inner.facts()?;
                let column = self.reduce_along(&kept, Layout::ByRow, &DynMonoid::any(facts.ty))?;
                self.extract(&column, &[diagonal_rows(facts.shape, *diagonal).into(), Indices::from(..)])?
            }
        };
        mask.map_or_else(|| Ok(whole.clone()), |mask| self.restrict(&whole, mask))
    }

    /// With `in_bands`, it is planned so that it can be computed a band of rows at a time.
    pub(super) fn product(
        self,
        pair: &[Node; 2],
        semiring: &DynSemiring,
        mask: Option<&Filter>,
        in_bands: bool,
    ) -> Result<Product> {
        let [a, b] = pair.each_ref().map(|node| {
            self.evaluate(node).map(|storage| Factor {
                storage,
                cached_transpose: node.stored().and_then(|stored| stored.cached_transpose.clone()),
            })
        });
        Product::new(self, [a?, b?], semiring, mask, in_bands)
    }

    pub(super) fn run_steps<'s>(self, matrix: Storage, mut steps: impl Iterator<Item = &'s Step>) -> Result<Storage> {
        steps.try_fold(matrix, |matrix, step| match step {
            Step::Apply(bound) => {
                burble::say!("  apply: {bound} in {}\n  A: {matrix}", bound.function.ty);
                self.apply(&matrix, bound)
            }
            Step::Select(bound) => {
                burble::say!("  select: {bound} in {}\n  A: {matrix}", bound.function.ty);
                self.select(&matrix, bound)
            }
            Step::Mask(mask) => self.restrict(&matrix, &Filter::of(mask)?),
            Step::Intersect(other, function) => {
                // What is not stored yet need only be computed where this matrix has entries.
                let wanted = other.stored().is_none().then(|| Filter::structure(&matrix, false));
                let other = Self { first_row: 0, ..self }.evaluate_under(other, wanted.as_ref())?;
                burble::say!("  intersection: {function} in {}\n  A: {matrix}\n  B: {other}", function.ty);
                self.intersection([&matrix, &other], Pairing::new(*function))
            }
            &Step::Top { layout, count, largest } => {
                let matrix = self.in_layout(&matrix, layout)?;
                Ok(matrix.with_core(self.runner.select(&matrix.core, Keep::Top { count, largest })?))
            }
            Step::Cast(ty) => self.cast(&matrix, *ty),
            Step::Layout(layout) => self.in_layout(&matrix, *layout),
        })
    }
}
