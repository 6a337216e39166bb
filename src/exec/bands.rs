//! A large product that is about to be thinned or folded is computed a band of rows at a time, and never whole.

use std::ops::Range;

use super::context::{Context, Filter};
use super::node::{Node, Source, Step};
use super::plan::Way;
use super::product::Product;
use crate::kernel::{Part, Wanted};
use crate::matrix::Mask;
use crate::storage::{Array, Axis, Core, Layout, Pattern, Storage, Values, offset_type};
use crate::{Result, burble, host};

/// What an entry of a masked product takes before and after compaction.
const LISTED_BYTES: u64 = 24;

/// Takes a band's first row and its entries.
pub(super) type Consume<'a> = dyn FnMut(u64, Storage) -> Result<()> + 'a;

impl Context<'_> {
    /// Gives `consume` the value of `node`, whole or in consecutive bands. `wanted` holds for a result by row.
    pub(super) fn for_each_band(self, node: &Node, wanted: Wanted, consume: &mut Consume<'_>) -> Result<()> {
        let Source::Product(pair, semiring) = &*node.source else { return consume(0, self.evaluate(node)?) };
        let ((mask, steps), (rows, cols)) = (node.split_mask(), node.facts()?.shape);
        let by_columns = steps.clone().any(|step| matches!(step, Step::Top { layout: Layout::ByColumn, .. }));
        let may_be_large =
            rows.min(cols) > 1 && !by_columns && rows.saturating_mul(cols) > (self.band_bytes / 64) as u64;
        let product = self.product(pair, semiring, mask.map(Filter::of).transpose()?.as_ref(), may_be_large)?;
        self.in_bands(product, may_be_large, steps, wanted, consume)
    }

    /// The same for a product and its steps. It `may_cut` only if it was planned to come by row.
    pub(super) fn in_bands<'s>(
        self,
        mut product: Product,
        may_cut: bool,
        steps: impl Iterator<Item = &'s Step> + Clone,
        wanted: Wanted,
        consume: &mut Consume<'_>,
    ) -> Result<()> {
        let worth_cutting = product.listing_mask().is_none_or(|mask| self.strains_limit(mask.core.nnz()));
        let bands = if may_cut && worth_cutting { self.cut(&mut product)? } else { Vec::new() };
        if bands.len() < 2 {
            let plain = steps.clone().next().is_none()
                && product.listing_mask().is_some_and(|mask| mask.layout == Layout::ByRow);
            return consume(
                0,
                self.run_steps(product.compute(self, if plain { wanted } else { Wanted::Everything })?, steps)?,
            );
        }

        burble::say!("  in {} bands of rows", bands.len());
        let steps =
            steps.map(|step| self.with_matrices(step, &|matrix| self.sliceable(matrix))).collect::<Result<Vec<_>>>()?;
        product.operands[0] = self.sliceable(&product.operands[0])?;
        let mask = product
            .mask
            .take()
            .map(|mask| Ok(Filter { storage: self.sliceable(&mask.storage)?, ..mask }))
            .transpose()?;
        let whole = product.operands[0].clone();
        for rows in bands {
            let window = |matrix: &Storage| self.window(matrix, &[rows.clone(), 0..matrix.shape().1]);
            product.operands[0] = window(&whole)?;
            product.mask =
                mask.as_ref().map(|mask| Ok(Filter { storage: window(&mask.storage)?, ..*mask })).transpose()?;
            let steps = steps.iter().map(|step| self.with_matrices(step, &window)).collect::<Result<Vec<_>>>()?;
            let band = product.compute(self, Wanted::Everything)?;
            consume(rows.start, Self { first_row: rows.start, ..self }.run_steps(band, steps.iter())?)?;
        }
        Ok(())
    }

    /// What a mask lists is no larger than the mask, and is quicker whole, so it is cut only for a memory limit.
    pub(super) fn strains_limit(self, listed: usize) -> bool {
        self.memory_limit.is_some_and(|limit| listed as u64 * LISTED_BYTES > limit)
    }

    /// Bands that cover the rows, each with at most about `band_bytes` of the product.
    fn cut(self, product: &mut Product) -> Result<Vec<Range<u64>>> {
        let ([a, b], entries) = (&product.operands, self.band_bytes / product.entry_bytes());
        let (width, mut before) = (b.axes()[1].local_len(), None);
        if a.core.nnz().min(b.core.nnz()) == 0 {
            return Ok(Vec::new());
        } else if let Some(mask) = product.listing_mask() {
            let mask = self.compressed(&self.in_layout(mask, Layout::ByRow)?)?;
            // Axes that differ would be matched again for every band.
            let (inner, columns) = (a.minor.union(&b.minor)?, b.major.union(&mask.minor)?);
            let mask = self.renumber(&mask, &mask.major, &columns)?;
            product.operands = [self.renumber(a, &a.major, &inner)?, self.renumber(b, &columns, &inner)?];
            let offsets = crate::storage::PatternView::new(&pattern(&mask.core).offsets, &[])?;
            let bands = rows_between(&mask.major, &offsets.cuts(entries.max(1)));
            product.mask = Some(Filter { storage: mask, complemented: false });
            return Ok(bands);
        } else if product.way == Way::Gemm {
            // A bitmap with every entry would be cut as a compressed matrix.
            let Storage { core, .. } = &mut product.operands[0];
            core.structure = crate::storage::Structure::Full;
        } else if let Way::Rows(_) = product.way {
            let inner = a.minor.union(&b.major)?;
            let [a, b] = [self.renumber(a, &a.major, &inner)?, self.renumber(b, &inner, &b.minor)?];
            product.operands = [self.compressed(&a)?, self.compressed(&b)?];
            let terms = self.runner.terms_before(product.operands.each_ref().map(|operand| pattern(&operand.core)))?;
            before = Some(host::prefix_sums(terms.windows(2).map(|pair| width.min(pair[1] - pair[0]))));
        }
        let major = &product.operands[0].major;
        let cuts = host::balanced_cuts(major.local_len(), entries.max(1), |slot| {
            before.as_ref().map_or(slot * width, |before| before[slot])
        });
        Ok(rows_between(major, &cuts))
    }

    /// The same step, with `change` made to each matrix that has a row for every row of the result.
    fn with_matrices(self, step: &Step, change: &dyn Fn(&Storage) -> Result<Storage>) -> Result<Step> {
        let changed = |node: &Node| Ok::<_, crate::Error>(Node::leaf(change(&self.evaluate(node)?)?));
        Ok(match step {
            Step::Mask(mask) => Step::Mask(Mask { stored: change(mask.stored.storage()?)?.into(), ..*mask }),
            Step::Intersect(other, function) => match &*other.source {
                Source::Kronecker([column, row], outer)
                    if other.steps.is_empty() && !outer.is_positional() && row.facts()?.shape.0 == 1 =>
                {
                    Step::Intersect(
                        Source::Kronecker([changed(column)?, Node::leaf(self.evaluate(row)?)], *outer).into(),
                        *function,
                    )
                }
                _ => Step::Intersect(changed(other)?, *function),
            },
            other => other.clone(),
        })
    }

    /// By row, and not a bitmap, whose bands would each need a count.
    fn sliceable(self, matrix: &Storage) -> Result<Storage> {
        let matrix = self.in_layout(matrix, Layout::ByRow)?;
        if matrix.core.present().is_some() { self.compressed(&matrix) } else { Ok(matrix) }
    }

    /// The matrix of consecutive bands, each with its first row. Unlike tiles, they can be joined where they lie.
    pub(super) fn stacked(self, mut bands: Vec<(u64, Storage)>) -> Result<Storage> {
        if bands.len() == 1 {
            return Ok(bands.remove(0).1);
        }
        for (_, band) in &mut bands {
            *band = self.compressed(&self.in_layout(band, Layout::ByRow)?)?;
        }
        let minor = bands.iter().try_fold(bands[0].1.minor.clone(), |minor, (_, band)| minor.union(&band.minor))?;
        let len = bands.iter().map(|(_, band)| band.major.len).sum();
        let major = Axis::covering(len, bands.iter().map(|(first, band)| (*first, &band.major)))?;
        for (first, band) in &mut bands {
            *band = self.renumber(band, &major.window(&(*first..*first + band.major.len)).0, &minor)?;
        }

        let cores: Vec<&Core> = bands.iter().map(|(_, band)| &band.core).collect();
        let starts = host::prefix_sums(cores.iter().map(|core| core.nnz()));
        let joined = |part: &dyn Fn(usize, &Core) -> Result<Part>| {
            self.runner.join(&cores.iter().enumerate().map(|(k, core)| part(k, core)).collect::<Result<Vec<_>>>()?)
        };
        let whole = |array: Array| Part { range: 0..array.len(), array, added: 0 };
        let offsets = joined(&|k, core| {
            let array =
                self.runner.cast(&Values::Each(pattern(core).offsets.clone()), offset_type(starts[cores.len()]))?;
            let array = self.runner.listed(&array, 0)?;
            Ok(Part { range: usize::from(k > 0)..array.len(), array, added: starts[k] as u64 })
        })?;
        let indices = joined(&|_, core| Ok(whole(pattern(core).indices.clone())))?;
        let mut isos = cores.iter().filter(|core| core.nnz() > 0).map(|core| core.values.iso());
        let first = isos.next().unwrap_or(Some(crate::algebra::Scalar::zero(cores[0].values.ty())));
        let values = match first.filter(|_| isos.all(|iso| iso == first)) {
            Some(iso) => Values::Iso(iso),
            None => Values::Each(joined(&|_, core| self.runner.listed(&core.values, core.nnz()).map(whole))?),
        };
        Ok(Storage {
            layout: Layout::ByRow,
            major,
            core: Core::compressed(minor.local_len(), Pattern { offsets, indices }, values),
            minor,
        })
    }
}

/// The rows between slots, from the first row to the last.
fn rows_between(axis: &Axis, cuts: &[usize]) -> Vec<Range<u64>> {
    let row = |slot: usize| match slot {
        0 => 0,
        _ if slot < axis.local_len() => axis.global_index(slot),
        _ => axis.len,
    };
    cuts.windows(2).map(|cut| row(cut[0])..row(cut[1])).collect()
}

fn pattern(core: &Core) -> &Pattern {
    core.pattern().expect("it was compressed")
}
