//! Turns a formula into the steps of a program. An operand or a target that a job cannot take goes through a copy.

use super::{Elementwise, Formula, Product, Program, Scales};
use crate::Result;
use crate::algebra::{DynMonoid, DynSemiring, Scalar, Type};
use crate::error::ensure;
use crate::kernel::{EwiseOp, Gemm, Job, ReduceStage, StridedLayout, View, Zip};
use crate::storage::{Axis, Layout};

/// The order of axes that transposes each matrix of a batch.
const TRANSPOSED: [usize; 3] = [0, 2, 1];

impl Program {
    /// Adds a packed array, and the steps that write a formula's result to it.
    pub(crate) fn compute(&mut self, formula: &Formula, ty: Type, shape: &[usize]) -> Result<View> {
        let target = self.new_slot(ty, shape)?;
        self.write(formula, &target)?;
        Ok(target)
    }

    /// Adds the steps that write a formula's result to a view of one of the program's arrays.
    pub(crate) fn write(&mut self, formula: &Formula, target: &View) -> Result<()> {
        let target_slot = self.slot_of(target)?;
        ensure!(
            target_slot.is_some() && target.layout.is_nested(),
            "a step can write only to an input or a result, with no item repeated"
        );
        for operand in formula.operands() {
            ensure!(
                self.slot_of(operand)? != target_slot,
                "a step cannot read the array that it writes; give its result a new one"
            );
        }
        if target.layout.len() == 0 {
            return Ok(());
        }
        match formula {
            Formula::Zip(zip) => self.push_zip(zip, false, target),
            Formula::Count { axis } => self.push_count(*axis, target),
            Formula::Product(product) => self.push_product((**product).clone(), target)?,
            Formula::Reduce { values, axis, monoid } => self.push_reduction(values, *axis, monoid, target)?,
        }
        Ok(())
    }

    /// A packed copy of `view`, cast to `ty`.
    fn packed_copy(&mut self, view: &View, ty: Type) -> Result<View> {
        self.compute(&Formula::copy(view), ty, view.shape())
    }

    fn fill(&mut self, value: Scalar, target: &View) -> Result<()> {
        self.write(&Formula::copy(&View::constant(value, target.shape())), target)
    }

    /// `counts` is [`Zip::counts`].
    fn push_zip(&mut self, zip: &Elementwise, counts: bool, target: &View) {
        let [target_layout, first, second] =
            StridedLayout::merged([&target.layout, &zip.first.layout, &zip.second.layout]);
        // No function on dense arrays reads a position, so these axes and this layout are never used.
        let rule = EwiseOp {
            function: zip.function,
            flipxy: zip.flipxy,
            output: target.ty(),
            major: Axis::plain(1),
            minor: Axis::plain(1),
            layout: Layout::ByRow,
            first_row: 0,
        };
        let operands = [zip.first.with_layout(first), zip.second.with_layout(second)];
        self.push(Job::Zip(Box::new(Zip { operands, rule, counts })), target.with_layout(target_layout));
    }

    /// With a stride of 1 along the axis and of 0 along the others, an item's position is its index on that axis.
    fn push_count(&mut self, axis: usize, target: &View) {
        let ty = if i32::try_from(target.shape()[axis]).is_ok() { Type::I32 } else { Type::I64 };
        let mut positions = View::constant(Scalar::zero(ty), target.shape());
        positions.layout.strides[axis] = 1;
        self.push_zip(&Elementwise::copy(positions), true, target);
    }

    fn push_product(&mut self, product: Product, target: &View) -> Result<()> {
        let Product { mut a, mut b, semiring, scales } = product;
        let ty = semiring.ty();
        let batch = a.shape()[0];
        let rows = a.shape()[1];
        let cols = b.shape()[2];
        if a.shape()[2] == 0 {
            if scales.is_none() {
                return self.fill(semiring.add.identity.cast(semiring.output), target);
            }
            // The target must still be scaled by beta, which a product with one term of zeros does.
            a = View::constant(Scalar::zero(ty), &[batch, rows, 1]);
            b = View::constant(Scalar::zero(ty), &[batch, 1, cols]);
        }

        let mut target = target.repeated(&[batch, rows, cols]);
        let is_by_column = target.layout.blas_layout().is_some_and(|layout| !layout.by_row);
        if is_by_column && semiring.multiply.commutes {
            // C' = B' A' has a target that is by row.
            (a, b) = (b.permuted(&TRANSPOSED), a.permuted(&TRANSPOSED));
            target = target.permuted(&TRANSPOSED);
        }
        if !suits_gemm(&target.layout) || target.ty() != ty || semiring.output != ty {
            return self.push_product_through_copy(Product { a, b, semiring, scales }, &target);
        }

        let operands = [self.gemm_operand(a, ty)?, self.gemm_operand(b, ty)?];
        let scales = scales.map(|scales| self.gemm_scales(scales, ty)).transpose()?;
        self.push(Job::Gemm(Box::new(Gemm { operands, semiring, scales })), target);
        Ok(())
    }

    /// Computes a product in a packed array of the semiring's own type, and copies that to the target.
    fn push_product_through_copy(&mut self, product: Product, target: &View) -> Result<()> {
        let ty = product.semiring.ty();
        let output = product.semiring.output;
        let reads_target = product.scales.is_some();
        let mut result = if reads_target { self.packed_copy(target, ty)? } else { self.new_slot(ty, target.shape())? };
        self.push_product(Product { semiring: DynSemiring { output: ty, ..product.semiring }, ..product }, &result)?;
        if output != ty {
            result = self.packed_copy(&result, output)?;
        }
        self.write(&Formula::copy(&result), target)
    }

    /// The operand itself if GEMM can read it, and otherwise a copy.
    fn gemm_operand(&mut self, operand: View, ty: Type) -> Result<View> {
        if operand.ty() == ty && operand.iso().is_none() && operand.layout.blas_layout().is_some() {
            return Ok(operand);
        }
        // One matrix that is repeated for the whole batch is copied once.
        let mut distinct = operand.clone();
        if distinct.layout.strides[0] == 0 {
            distinct.layout.shape[0] = 1;
        }
        Ok(self.packed_copy(&distinct, ty)?.repeated(operand.shape()))
    }

    /// cuBLAS takes both scales as values or both from memory, so a constant beside an array becomes an array.
    fn gemm_scales(&mut self, Scales { alpha, beta }: Scales, ty: Type) -> Result<[View; 2]> {
        Ok(match (alpha.iso(), beta.iso()) {
            (Some(_), None) => [self.packed_copy(&alpha, ty)?, beta],
            (None, Some(_)) => [alpha, self.packed_copy(&beta, ty)?],
            _ => [alpha, beta],
        })
    }

    /// The axes are taken in the order in which they lie in memory, so a transposed array is not copied.
    fn push_reduction(&mut self, values: &View, axis: Option<usize>, monoid: &DynMonoid, target: &View) -> Result<()> {
        let ty = monoid.ty();
        let order = values.layout.memory_order();
        let mut values = values.permuted(&order);
        let shape = values.shape();
        let [outer, len, inner] = match order.iter().position(|&candidate| Some(candidate) == axis) {
            Some(at) => [shape[..at].iter().product(), shape[at], shape[at + 1..].iter().product()],
            None => [1, values.layout.len(), 1],
        };
        if len == 0 {
            return self.fill(monoid.identity, target);
        }
        if let Some(value) = values.iso() {
            return self.fill(monoid.repeat(value.cast(ty), len as u64), target);
        }
        if values.ty() != ty || !values.layout.is_packed() {
            values = self.packed_copy(&values, ty)?;
        }

        let stage_of = |values: &View, len: usize| -> Result<Box<ReduceStage>> {
            let layout = StridedLayout { offset: values.layout.offset, ..StridedLayout::packed(&[outer, len, inner])? };
            Ok(Box::new(ReduceStage { values: values.with_layout(layout), monoid: *monoid }))
        };
        let mut stage = stage_of(&values, len)?;
        while stage.parts() > 1 {
            let parts = stage.parts();
            let partial = self.new_slot(ty, &[outer, parts, inner])?;
            self.push(Job::Reduce(stage), partial.clone());
            stage = stage_of(&partial, parts)?;
        }

        let target = target.permuted(&order_without(&order, axis));
        if target.layout.is_packed() && target.ty() == ty {
            self.push(Job::Reduce(stage), target);
            return Ok(());
        }
        let result = self.new_slot(ty, target.shape())?;
        self.push(Job::Reduce(stage), result.clone());
        self.write(&Formula::copy(&result), &target)
    }
}

/// Whether GEMM can write to this batch of matrices: they are by row, and each ends before the next begins.
fn suits_gemm(target: &StridedLayout) -> bool {
    let batch = target.shape[0];
    let batch_stride = target.strides[0];
    let matrix_span = target.end() - target.offset - (batch - 1) * batch_stride;
    (batch == 1 || batch_stride >= matrix_span) && target.blas_layout().is_some_and(|layout| layout.by_row)
}

/// An order of an array's axes as one of its reduction's, which lacks `reduced`, or with none, lacks every axis.
fn order_without(order: &[usize], reduced: Option<usize>) -> Vec<usize> {
    let Some(reduced) = reduced else { return Vec::new() };
    let kept = order.iter().filter(|&&axis| axis != reduced);
    kept.map(|&axis| if axis > reduced { axis - 1 } else { axis }).collect()
}
