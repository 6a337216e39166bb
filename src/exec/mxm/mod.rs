//! The product of two matrices: it is planned, its operands are brought into the form that the algorithm takes, and
//! it is computed.

mod dot;
mod gemm;
mod masks;
mod operands;
mod padded;
mod prepared;
mod row_wise;

pub(super) use masks::{mask_of_intersection, merge_masks};
pub(super) use operands::with_one_inner_axis;
pub use prepared::Prepared;

use super::{Context, Placement, partition};
use crate::algebra::{BoundOperator, DynMonoid, DynSemiring, Scalar};
use crate::burble::Timer;
use crate::expr::Step;
use crate::kernel::{Product, RowFilter, TopK, Wanted};
use crate::plan::{Algorithm, Factor, MaskMatrix, Pipeline, PlannerInput, ProductPlan};
use crate::storage::{Layout, Storage, Values};
use crate::{Result, burble};

/// On the GPU, the terms of a vector times a matrix are counted only if the matrix's vectors are at least this long on
/// average. With shorter vectors, even a push that reads every entry costs little more than a pull.
const COUNTED_PUSH_LENGTH: usize = 8;

/// Whether the caller needs the result stored by row, as it does to compute it in bands of rows or to keep the top k of
/// each row. Dot products under a mask that is not complemented give the mask's layout in either case.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowOrder {
    Any,
    ByRow,
}

/// A product that is ready to be computed.
#[derive(Clone)]
pub(super) struct PlannedProduct {
    /// The operands are of the semiring's type, and in the layouts that the algorithm needs.
    pub(super) a: Storage,
    pub(super) b: Storage,
    /// The multiplier is never positional, since such a one has been replaced by [`operands::positions_as_values`].
    pub(super) semiring: DynSemiring,
    pub(super) mask: Option<MaskMatrix>,
    pub(super) algorithm: Algorithm,
    /// The steps that a row-wise product applies as it goes, in this order.
    pub(super) fused_selects: Vec<BoundOperator>,
    pub(super) fused_top: Option<TopK>,
}

impl PlannedProduct {
    pub(super) fn new(
        context: Context<'_>,
        mut a: Factor,
        mut b: Factor,
        semiring: &DynSemiring,
        mask: Option<&MaskMatrix>,
        order: RowOrder,
    ) -> Result<Self> {
        burble::say!(
            "semiring",
            semiring,
            "semiring: {semiring} in {}\nA: {}\nB: {}",
            semiring.multiply.ty,
            a.storage,
            b.storage
        );
        if let Some(mask) = mask {
            burble::say!("mask", mask, "mask: {mask}");
        }
        let _timer = Timer::planning();
        let semiring = operands::positions_as_values(context, &mut a, &mut b, semiring)?;
        operands::drop_unread_values(&mut a, &mut b, &semiring);
        operands::fit_unless_row_wise(context, &mut a, &mut b, order)?;

        let mut input = PlannerInput::new(&a, &b, &semiring, mask);
        input.on_gpu = !matches!(context.placement, Placement::Cpu);
        input.method = context.method;
        input.by_row = order == RowOrder::ByRow;
        input.may_pad = padded::may_serve(context, &a.storage, &b.storage, &semiring);
        if context.kernels.traits().uses_host_memory {
            input.sample(&a, &b, mask)?;
        } else if let Some(terms) = count_terms_of_push(context, &a, &b)? {
            input.terms = terms;
        }
        let mut plan = ProductPlan::choose(&input);
        if let Algorithm::Saxpy(layout) = plan.algorithm()
            && input.needs_exact_terms()
        {
            // The row-wise product needs this layout anyway, so a wrong guess costs at most a transposition.
            operands::keep_in_layout(context, &mut a, layout)?;
            operands::keep_in_layout(context, &mut b, layout)?;
            if may_have_far_more_terms(context, &a, &b, layout, input.terms)? {
                input.terms = count_terms(context, &a, &b, layout)?.unwrap_or(input.terms);
            }
            plan = ProductPlan::choose(&input);
        }
        burble::say!("method", plan.chosen_name(), "method: {plan}");

        let _timer = Timer::host("arrange the operands");
        let algorithm = plan.algorithm();
        let (a, b) = operands::arrange(context, a, b, algorithm, semiring.ty())?;
        let mask = mask.map(|mask| operands::fit_mask(context, mask, &a, &b, algorithm)).transpose()?;
        Ok(Self { a, b, semiring, mask, algorithm, fused_selects: Vec::new(), fused_top: None })
    }

    /// Takes over the selects and the top-k at the start of `steps`, if the product's kernel can apply them as it goes.
    /// Returns the steps that remain.
    pub(super) fn fuse_steps<'a, 's>(
        &mut self,
        context: Context<'_>,
        steps: &'a [&'s Step<Pipeline>],
    ) -> &'a [&'s Step<Pipeline>] {
        // A tile has only part of each row, and a cast of the result comes after the kernel.
        let is_tiled = matches!(context.placement, Placement::Tiled(_));
        let is_cast = self.semiring.output != self.semiring.ty();
        let Algorithm::Saxpy(layout) = self.algorithm else { return steps };
        if is_tiled || is_cast {
            return steps;
        }
        let mut rest = steps;
        while let [Step::Select(select), later @ ..] = rest
            && self.fused_selects.len() < RowFilter::MAX_PREDICATES
        {
            self.fused_selects.push(*select);
            rest = later;
        }
        match rest {
            [Step::Top(top_layout, top), later @ ..] if *top_layout == layout => {
                self.fused_top = Some(*top);
                later
            }
            _ => rest,
        }
    }

    pub(super) fn shape(&self) -> (u64, u64) {
        (self.a.shape().0, self.b.shape().1)
    }

    /// The bytes of an entry of the result.
    pub(super) fn entry_bytes(&self) -> usize {
        size_of::<u32>() + self.semiring.ty().size()
    }

    /// The mask, if it lists the positions at which dot products are taken.
    pub(super) fn listing_mask(&self) -> Option<&Storage> {
        let mask = self.mask.as_ref()?;
        (self.algorithm == Algorithm::Dot && !mask.complemented).then_some(&mask.storage)
    }

    pub(super) fn compute(&self, context: Context<'_>, wanted: Wanted) -> Result<Storage> {
        if let Placement::Tiled(device) = context.placement {
            return partition::compute_in_tiles(context, device, self);
        }
        let _timer = Timer::host("arrange the operands");
        let has_no_terms = self.a.core.nnz() == 0 || self.b.core.nnz() == 0;
        let result = match self.algorithm {
            Algorithm::Dot => dot::compute(context, self, wanted)?,
            Algorithm::Gemm if has_no_terms => Storage::empty(self.shape(), Layout::ByRow, self.semiring.ty())?,
            Algorithm::Gemm => gemm::compute(context, self)?,
            Algorithm::Saxpy(layout) | Algorithm::Pull(layout) | Algorithm::Spmm(layout) if has_no_terms => {
                Storage::empty(self.shape(), layout, self.semiring.ty())?
            }
            Algorithm::Saxpy(layout) => row_wise::saxpy(context, self, layout)?,
            Algorithm::Pull(layout) => row_wise::pull(context, self, layout)?,
            Algorithm::Spmm(layout) => row_wise::spmm(context, self, layout)?,
        };
        context.cast(&result, self.semiring.output)
    }

    /// True if the reduction of the entries by a monoid can be had without storing them.
    pub(super) fn can_reduce_by(&self, monoid: &DynMonoid) -> bool {
        let ty = self.semiring.ty();
        self.listing_mask().is_some() && self.semiring.output == ty && monoid.ty() == ty
    }

    /// Reduces the product to a scalar without storing it. [`Self::can_reduce_by`] must be true of the monoid.
    pub(super) fn reduce(&self, context: Context<'_>, monoid: &DynMonoid) -> Result<Scalar> {
        match context.placement {
            Placement::Tiled(device) => partition::reduce_in_tiles(context, device, self, monoid),
            Placement::Cpu | Placement::Gpu => dot::reduce(context, self, monoid),
        }
    }
}

impl Product for PlannedProduct {
    fn semiring(&self) -> &DynSemiring {
        &self.semiring
    }

    fn values(&self) -> (&Values, &Values) {
        (&self.a.core.values, &self.b.core.values)
    }

    fn flipxy(&self) -> bool {
        false
    }
}

/// The product with no mask, by whichever algorithm is cheapest.
pub(super) fn multiply(context: Context<'_>, a: Storage, b: Storage, semiring: &DynSemiring) -> Result<Storage> {
    let context = Context { method: None, ..context };
    PlannedProduct::new(context, a.into(), b.into(), semiring, None, RowOrder::Any)?
        .compute(context, Wanted::Everything)
}

/// False if the right operand has no vector long enough to make the product's terms several times the `estimate`. Only
/// the CPU looks, since on the GPU that would take as long as counting the terms.
fn may_have_far_more_terms(
    context: Context<'_>,
    a: &Factor,
    b: &Factor,
    layout: Layout,
    estimate: f64,
) -> Result<bool> {
    const MAX_ERROR: f64 = 4.0;
    let (Some(left), Some(right)) = layout.order(a.at_hand(layout), b.at_hand(layout)) else { return Ok(true) };
    // Counting the terms of a few entries is quicker than reading every offset.
    if !context.kernels.traits().uses_host_memory || left.core.nnz() < right.core.vectors {
        return Ok(true);
    }
    let Some(pattern) = right.core.host_pattern()? else { return Ok(true) };
    Ok(left.core.nnz() as f64 * pattern.max_length() as f64 > MAX_ERROR * estimate)
}

/// Counts the terms of the product exactly, if both operands are compressed and already stored in `layout`.
fn count_terms(context: Context<'_>, a: &Factor, b: &Factor, layout: Layout) -> Result<Option<f64>> {
    let (Some(left), Some(right)) = layout.order(a.at_hand(layout), b.at_hand(layout)) else { return Ok(None) };
    let (Some(left), Some(right)) = (left.as_compressed(), right.as_compressed()) else { return Ok(None) };
    if left.core.nnz() == 0 || right.core.nnz() == 0 {
        return Ok(Some(0.0));
    }
    let (left, right) = operands::with_one_inner_axis(context, &left, &right)?;
    if left.core.nnz() == 0 {
        return Ok(Some(0.0));
    }
    Ok(Some(context.kernels.count_terms(&left.core.pattern, &right.core.pattern)? as f64))
}

/// Counts the terms of a vector times a matrix on the GPU, if the count is worth waiting for. In a skewed graph there
/// can be many times more than the mean length suggests, and their number decides between push and pull.
fn count_terms_of_push(context: Context<'_>, a: &Factor, b: &Factor) -> Result<Option<f64>> {
    let layout = if a.storage.core.nnz() <= b.storage.core.nnz() { Layout::ByRow } else { Layout::ByColumn };
    let (Some(vector), Some(matrix)) = layout.order(a.at_hand(layout), b.at_hand(layout)) else { return Ok(None) };
    let is_worth_it = vector.core.vectors == 1
        && matrix.core.nnz() >= COUNTED_PUSH_LENGTH * matrix.core.vectors
        && vector.minor.hyperlist == matrix.major.hyperlist;
    if is_worth_it { count_terms(context, a, b, layout) } else { Ok(None) }
}
