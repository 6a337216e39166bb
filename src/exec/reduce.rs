//! Reduction to a vector and to a scalar.

use super::context::{Context, Filter};
use super::elementwise::Pairing;
use super::node::{Node, Source};
use super::runner::Runner;
use crate::algebra::{DynMonoid, DynSemiring, Function, Scalar};
use crate::kernel::{Rows, Wanted};
use crate::storage::{Axis, Core, Layout, Storage, Values};
use crate::{Result, burble};

impl Context<'_> {
    /// The fold of every entry, or the identity if there is none.
    pub(super) fn total(self, node: &Node, monoid: &DynMonoid) -> Result<Scalar> {
        let ((mask, mut steps), mut folds) = (node.split_mask(), Vec::new());
        let mut fold = |_, band: Storage| {
            burble::say!("  reduce: {monoid} in {}\n  A: {band}", monoid.ty());
            let band = self.cast(&band, monoid.ty())?;
            (band.core.nnz() > 0)
                .then(|| self.runner.reduce(&band.core, monoid))
                .transpose()
                .map(|fold| folds.extend(fold))
        };
        match (&*node.source, mask.filter(|mask| !mask.complemented), steps.next()) {
            (Source::Product(pair, semiring), Some(mask), None) => {
                let may_cut = self.strains_limit(mask.stored.nnz());
                let product = self.product(pair, semiring, Some(&Filter::of(mask)?), may_cut)?;
                if product.fuses_with(monoid) {
                    return product.fused_total(self, monoid);
                }
                self.in_bands(product, may_cut, steps, Wanted::ValuesByVector, &mut fold)?
            }
            _ => self.for_each_band(node, Wanted::ValuesByVector, &mut fold)?,
        }
        Ok(monoid.total(folds).unwrap_or(monoid.identity))
    }

    /// The column with the fold of each row, if `layout` is by row, or else of each column.
    pub(super) fn reduce_along(self, node: &Node, layout: Layout, monoid: &DynMonoid) -> Result<Storage> {
        let (mut parts, wanted) =
            (Vec::<(u64, Storage)>::new(), layout.order(Wanted::ValuesByVector, Wanted::Everything).0);
        self.for_each_band(node, wanted, &mut |first_row, band| {
            burble::say!("  reduce {layout}: {monoid} in {}\n  A: {band}", monoid.ty());
            let folds = self.fold_vectors(&self.cast(&band, monoid.ty())?, layout, monoid)?;
            match parts.first_mut().filter(|_| layout == Layout::ByColumn) {
                Some((_, earlier)) => self.unite(earlier, &folds, Pairing::new(monoid.function)),
                None => {
                    parts.push((first_row, folds));
                    Ok(())
                }
            }
        })?;
        self.stacked(parts)
    }

    /// It is the product with a vector that has every entry.
    fn fold_vectors(self, matrix: &Storage, layout: Layout, monoid: &DynMonoid) -> Result<Storage> {
        let (Storage { core, .. }, ty) = (matrix, monoid.ty());
        let (along, axis) = if matrix.layout == layout { (true, &matrix.major) } else { (false, &matrix.minor) };
        if core.nnz() == 0 {
            return Storage::empty((axis.len, 1), Layout::ByColumn, ty);
        } else if core.pattern().is_none() && core.nnz() == core.places() && core.values.each().is_some() {
            return self.fold_full(matrix, layout, monoid);
        } else if !along && !monoid.exact && matches!(self.runner, Runner::Gpu(_)) {
            // The terms need a fixed order, and so a sort, of which a transposition is the cheapest.
            return self.fold_vectors(&self.in_layout(matrix, layout)?, layout, monoid);
        }
        let every = |vectors, width| Core::full(vectors, width, Values::Iso(Scalar::zero(ty)));
        let (left, right) = match along {
            true => (self.runner.to_compressed(core)?, every(core.width, 1)),
            false if core.present().is_none() => (self.runner.to_compressed(&every(1, core.vectors))?, core.clone()),
            false => (self.runner.to_compressed(&every(1, core.vectors))?, self.runner.to_compressed(core)?),
        };
        let semiring = DynSemiring::new(*monoid, Function::pick(ty, usize::from(!along)));
        let folds = self.runner.rows(&Rows { left, right, mask: None, semiring, flipxy: false })?;
        self.placed(
            Layout::ByColumn,
            [Axis::plain(1), axis.clone()],
            if along { self.runner.transpose(&folds)? } else { folds },
        )
    }
}
