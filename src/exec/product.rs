//! A product: its operands made ready for the way that was planned, and then computed.

use super::align::align;
use super::context::{Context, Filter};
use super::plan::{Plan, Profile, Question, Way};
use super::runner::Runner;
use crate::algebra::{BoundOperator, DynMonoid, DynSemiring, Function, Scalar, Terminal};
use crate::kernel::{Allowed, Rows, Wanted};
use crate::storage::{Axis, Core, Layout, Storage, Values};
use crate::{Result, burble};

/// Entries of one operand whose partners are looked at, to estimate the terms.
const SAMPLES: usize = 128;
/// Below this mean length the GPU does not count terms: a push of every entry would cost little more than a pull.
const COUNTED_LENGTH: usize = 8;

/// An operand, and its core in the other layout if that is at hand.
pub(super) struct Factor {
    pub(super) storage: Storage,
    pub(super) cached_transpose: Option<Core>,
}

impl From<Storage> for Factor {
    fn from(storage: Storage) -> Self {
        Self { storage, cached_transpose: None }
    }
}

impl Factor {
    fn at_hand(&self, layout: Layout) -> Option<Storage> {
        let turned = || self.cached_transpose.clone().or_else(|| self.storage.core.transposed_for_free());
        if self.storage.layout == layout {
            Some(self.storage.clone())
        } else {
            turned().map(|core| self.storage.with_transposed_core(core))
        }
    }

    /// `outer` is the layout that has a vector for each of the result's rows or columns.
    fn profile(&self, outer: Layout) -> Profile {
        let Storage { layout, major, minor, core } = &self.storage;
        let (outer_axis, inner_axis) = if *layout == outer { (major, minor) } else { (minor, major) };
        let both = self.cached_transpose.is_some() || core.transposed_for_free().is_some();
        Profile {
            outer: outer_axis.local_len().max(1) as f64,
            inner: inner_axis.local_len().max(1) as f64,
            entries: core.nnz() as f64,
            is_vector: outer_axis.len == 1,
            dense: core.pattern().is_none(),
            iso: core.values.each().is_none(),
            by_outer: both || *layout == outer,
            by_inner: both || *layout != outer,
        }
    }
}

#[derive(Clone)]
pub(super) struct Product {
    /// In the semiring's type, and in the layouts that `way` needs.
    pub(super) operands: [Storage; 2],
    /// Its multiplier is not positional.
    pub(super) semiring: DynSemiring,
    pub(super) mask: Option<Filter>,
    pub(super) way: Way,
}

impl Product {
    /// With `by_row`, the result comes by row unless the mask lists its positions.
    pub(super) fn new(
        context: Context<'_>,
        mut factors: [Factor; 2],
        semiring: &DynSemiring,
        mask: Option<&Filter>,
        by_row: bool,
    ) -> Result<Self> {
        burble::say!(
            "  mxm: {semiring} in {}\n  A: {}\n  B: {}",
            semiring.multiply.ty,
            factors[0].storage,
            factors[1].storage
        );
        mask.inspect(|mask| burble::say!("  mask: {mask}"));
        let semiring = semiring.on_values(context.positions_as_values(&mut factors, &semiring.multiply)?);
        for (factor, _) in factors.iter_mut().zip(semiring.multiply.reads).filter(|pair| !pair.1) {
            for core in factor.cached_transpose.iter_mut().chain([&mut factor.storage.core]) {
                core.values = Values::Iso(Scalar::zero(semiring.ty()));
            }
        }

        let plan = Plan::choose(&question(context, &factors, &semiring, mask, by_row)?);
        burble::say!("  method: {plan}");
        let [a, b] = factors.each_ref().map(|factor| factor.storage.shape());
        let layouts = match plan.way() {
            Way::Dot => [Layout::ByRow, Layout::ByColumn],
            Way::Gemm => factors.each_ref().map(|factor| factor.storage.layout),
            Way::Dense(Layout::ByRow) if b.1 == 1 => [Layout::ByRow, Layout::ByColumn],
            Way::Dense(Layout::ByColumn) if a.0 == 1 => [Layout::ByRow, Layout::ByColumn],
            Way::Rows(layout) | Way::Dense(layout) => [layout; 2],
        };
        // A matrix that is squared must be transposed, and may then prove symmetric, which halves the dot products.
        let [x, y] = factors.each_ref().map(|factor| &factor.storage);
        let is_square = x.core.is(&y.core) && x.layout == y.layout && x.core.pattern().is_some();
        if let (true, Way::Dot, Some(side)) =
            (is_square, plan.way(), (0..2).find(|&side| factors[side].at_hand(layouts[side]).is_none()))
        {
            let turned = context.runner.transpose(&x.core)?;
            factors[side].cached_transpose =
                Some(if context.runner.is_symmetric(&x.core, &turned)? { x.core.clone() } else { turned });
        }
        let ready = |side: usize| {
            let Factor { storage, .. } = &factors[side];
            let laid =
                factors[side].at_hand(layouts[side]).map_or_else(|| context.in_layout(storage, layouts[side]), Ok)?;
            context.cast(&laid, semiring.ty())
        };
        // One matrix on both sides is prepared once, and stays recognisable as one.
        let ([x, y], left) = (factors.each_ref().map(|factor| &factor.storage), ready(0)?);
        let is_own_twin = |factor: &Factor| {
            factor.cached_transpose.as_ref().is_some_and(|cached_transpose| cached_transpose.is(&factor.storage.core))
        };
        let right = match (x.core.is(&y.core), [x.layout == layouts[0], y.layout == layouts[1]]) {
            (true, [true, true]) => y.with_core(left.core.clone()),
            (true, [false, false]) => y.with_transposed_core(left.core.clone()),
            (true, [true, false]) if is_own_twin(&factors[1]) => y.with_transposed_core(left.core.clone()),
            (true, [false, true]) if is_own_twin(&factors[0]) => y.with_core(left.core.clone()),
            _ => ready(1)?,
        };
        Ok(Self { operands: [left, right], semiring, mask: mask.cloned(), way: plan.way() })
    }

    pub(super) fn shape(&self) -> (u64, u64) {
        (self.operands[0].shape().0, self.operands[1].shape().1)
    }

    pub(super) fn entry_bytes(&self) -> usize {
        4 + self.semiring.ty().size()
    }

    /// The mask, if it lists the positions to compute.
    pub(super) fn listing_mask(&self) -> Option<&Storage> {
        self.mask.as_ref().filter(|mask| self.way == Way::Dot && !mask.complemented).map(|mask| &mask.storage)
    }

    pub(super) fn compute(&self, context: Context<'_>, wanted: Wanted) -> Result<Storage> {
        if let Some(device) = context.tiles_on {
            return self.compute_in_tiles(context, device);
        }
        let result = match self.way {
            Way::Dot => {
                let frame = self.frame(context)?;
                match align(context.runner, &self.operands, &frame, self.semiring)? {
                    Some(job) => frame.with_core(context.runner.dot3(&job, wanted, None)?),
                    None => frame.with_core(Core::empty(frame.core.vectors, frame.core.width, self.semiring.ty())?),
                }
            }
            Way::Gemm => {
                let whole = context.gemm(&self.operands, &self.semiring)?;
                self.mask.iter().try_fold(whole, |whole, mask| context.restrict(&whole, mask))?
            }
            Way::Rows(layout) | Way::Dense(layout) if self.operands.iter().any(|operand| operand.core.nnz() == 0) => {
                Storage::empty(self.shape(), layout, self.semiring.ty())?
            }
            Way::Rows(layout) | Way::Dense(layout) => self.row_wise(context, layout)?,
        };
        context.cast(&result, self.semiring.output)
    }

    /// Whether the fold of the entries can be had without storing them.
    pub(super) fn fuses_with(&self, monoid: &DynMonoid) -> bool {
        self.listing_mask().is_some() && [self.semiring.output, monoid.ty()] == [self.semiring.ty(); 2]
    }

    /// The fold by a monoid that it [`fuses_with`](Self::fuses_with).
    pub(super) fn fused_total(&self, context: Context<'_>, monoid: &DynMonoid) -> Result<Scalar> {
        if let Some(device) = context.tiles_on {
            return self.total_in_tiles(context, device, monoid);
        }
        let job = align(context.runner, &self.operands, &self.frame(context)?, self.semiring)?;
        job.map_or(Ok(monoid.identity), |job| context.runner.dot3_total(&job, monoid))
    }

    /// The positions at which to take a dot product, in a compressed core.
    fn frame(&self, context: Context<'_>) -> Result<Storage> {
        if let Some(mask) = self.listing_mask() {
            return context.compressed(&context.true_entries(mask)?);
        }
        let [major, minor] = self.operands.each_ref().map(|operand| operand.major.clone());
        if major.local_len().min(minor.local_len()) == 0 {
            return Storage::empty(self.shape(), Layout::ByRow, self.semiring.ty());
        }
        let core = Core::full(major.local_len(), minor.local_len(), Values::Iso(Scalar::TRUE));
        let every = context.placed(Layout::ByRow, [major, minor], core)?;
        context.compressed(&self.mask.iter().try_fold(every, |every, mask| context.restrict(&every, mask))?)
    }

    fn row_wise(&self, context: Context<'_>, layout: Layout) -> Result<Storage> {
        // By column, the transposed product is computed by row.
        let turned = |matrix: &Storage| if layout == Layout::ByRow { matrix.clone() } else { matrix.transposed() };
        let (left, right) = layout.order(turned(&self.operands[0]), turned(&self.operands[1]));
        let (left, dense) = (context.compressed(&left)?, matches!(self.way, Way::Dense(_)));
        let pulls = dense && right.shape().1 == 1;
        let mask = self.mask.as_ref().filter(|_| pulls || !dense).map(|mask| {
            let allowed = context.true_entries(&turned(&mask.storage))?;
            context.in_layout(&allowed, if pulls { Layout::ByColumn } else { Layout::ByRow })
        });
        let (mask, [inner, columns]) = (mask.transpose()?, right.axes());
        let widened =
            |axis: &Axis, side: usize| mask.as_ref().map_or(Ok(axis.clone()), |mask| axis.union(mask.axes()[side]));
        let (rows, inner, columns) = (widened(&left.major, 0)?, left.minor.union(inner)?, widened(columns, 1)?);
        let (right, mask, columns) = if pulls {
            let column = context.spread_column(&right, &inner)?.transposed_for_free().expect("it is one dense vector");
            (column, mask.map(|mask| context.spread_column(&mask, &rows)), Axis::plain(1))
        } else {
            let right = if dense { right.clone() } else { context.compressed(&right)? };
            let mask = mask.map(|mask| Ok(context.renumber(&mask, &rows, &columns)?.core));
            (context.renumber(&right, &inner, &columns)?.core, mask, columns)
        };
        let mask = mask
            .transpose()?
            .zip(self.mask.as_ref())
            .map(|(core, mask)| Allowed { core, complemented: mask.complemented });
        let (late_mask, left) =
            (self.mask.as_ref().filter(|_| mask.is_none()), context.renumber(&left, &rows, &inner)?.core);
        let core = context.runner.rows(&Rows {
            left,
            right,
            mask,
            semiring: self.semiring,
            flipxy: layout == Layout::ByColumn,
        })?;
        let result = context.placed(layout, [rows, columns], core)?;
        late_mask.into_iter().try_fold(result, |result, mask| context.restrict(&result, mask))
    }
}

impl Context<'_> {
    /// The product by whichever way is cheapest.
    pub(super) fn multiply(self, [a, b]: [Storage; 2], semiring: &DynSemiring) -> Result<Storage> {
        let context = Self { method: None, ..self };
        Product::new(context, [a.into(), b.into()], semiring, None, false)?.compute(context, Wanted::Everything)
    }

    /// If `function` is a positional multiplier, gives one operand its positions as values and returns that one's
    /// side. Either operand has a product's inner index, so that is given to the smaller.
    fn positions_as_values(self, factors: &mut [Factor; 2], function: &Function) -> Result<usize> {
        let Some(own) = function.side else { return Ok(0) };
        let (inner, entries) = (function.reads_position[1 - own], |side: usize| factors[side].storage.core.nnz());
        let side = if inner && entries(1 - own) < entries(own) { 1 - own } else { own };
        let view = |matrix: &Storage| if side == own { matrix.clone() } else { matrix.transposed() };
        factors[side] = view(&self.apply(&view(&factors[side].storage), &BoundOperator::alone(*function))?).into();
        Ok(side)
    }
}

fn question(
    context: Context<'_>,
    factors: &[Factor; 2],
    semiring: &DynSemiring,
    mask: Option<&Filter>,
    by_row: bool,
) -> Result<Question> {
    let operands @ [a, b] = [factors[0].profile(Layout::ByRow), factors[1].profile(Layout::ByColumn)];
    let (positions, entries) =
        (a.outer * b.outer, mask.map(|mask| (mask.storage.core.nnz() as f64, mask.complemented)));
    let allowed = match entries {
        Some((entries, false)) => entries,
        Some((entries, true)) if mask.is_some_and(|mask| mask.storage.core.is_all_true()) => {
            (positions - entries).max(0.0)
        }
        _ => positions,
    };
    let isos = factors.each_ref().map(|factor| factor.storage.core.values.iso());
    let absorbs = isos[0].zip(isos[1]).is_some_and(|(x, y)| semiring.add.absorbs(semiring.term([x, y], false)));
    let layout = if a.entries <= b.entries { Layout::ByRow } else { Layout::ByColumn };
    let counted = match layout.order(factors[0].at_hand(layout), factors[1].at_hand(layout)) {
        (Some(left), Some(right)) => terms(context.runner, &left, &right)?,
        _ => None,
    };
    Ok(Question {
        operands,
        terms: counted.unwrap_or(a.entries * b.entries / a.inner.max(b.inner)),
        allowed,
        listed: mask.is_some_and(|mask| !mask.complemented && mask.storage.core.pattern().is_some()),
        first_ends: absorbs || semiring.add.terminal == Terminal::Always,
        on_gpu: matches!(context.runner, Runner::Gpu(_)) || context.tiles_on.is_some(),
        method: context.method,
        by_row,
    })
}

/// The terms of a row-wise product, where that is cheap to learn: from a sample on the CPU, and for one vector on the
/// GPU. In a skewed graph they can be many times what the mean length suggests.
fn terms(runner: Runner<'_>, left: &Storage, right: &Storage) -> Result<Option<f64>> {
    let (Some(own), Some(other)) = (left.core.pattern().filter(|own| own.nnz() > 0), right.core.pattern()) else {
        return Ok(None);
    };
    if let Runner::Gpu(_) = runner {
        let is_worth_it = other.nnz() >= COUNTED_LENGTH * other.vectors();
        let countable = is_worth_it && own.vectors() == 1 && left.minor.hyperlist == right.major.hyperlist;
        return countable.then(|| Ok(runner.terms_before([own, other])?[1] as f64)).transpose();
    }
    let indices = own.host()?.indices;
    let sample = indices.iter().step_by(indices.len().div_ceil(SAMPLES));
    let lengths = sample.clone().map(|&slot| right.vector_length(left.minor.global_index(slot as usize)));
    Ok(Some(lengths.sum::<Result<usize>>()? as f64 * indices.len() as f64 / sample.len() as f64))
}
