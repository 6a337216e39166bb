//! Operations on N-dimensional arrays, broken into the jobs that the back ends have. One operation is a short program,
//! and a pipeline is a longer one.

use std::sync::Arc;

use crate::algebra::{DynMonoid, DynSemiring, Function, Scalar, Side, Type};
use crate::device::Queue;
use crate::error::ensure;
use crate::kernel::{Data, EwiseOp, Folds, Gemm, Job, Kernels, Slot, StridedLayout, View, Zip};
use crate::plan::cost;
use crate::storage::{Array, Axis, Layout};
use crate::{Result, burble, gpu};

/// An operation whose operands have been checked against the shape of its result.
#[derive(Clone)]
pub(crate) enum Formula {
    /// The operands have the result's shape. With `true`, the first is the function's right one.
    Zip([View; 2], Function, bool),
    /// Each item's index along this axis.
    Count(usize),
    /// The operands have three axes. The scales are `alpha` and `beta`.
    Product([View; 2], Box<DynSemiring>, Option<[View; 2]>),
    /// The fold along an axis, or of everything.
    Reduce(View, Option<usize>, DynMonoid),
}

impl Formula {
    pub(crate) fn copy(view: &View) -> Self {
        let unread = View::scalar(Scalar::zero(view.ty())).repeated(&view.frame.shape);
        Self::Zip([view.clone(), unread], Function::pick(view.ty(), Side::Left), false)
    }

    pub(crate) fn operands(&self) -> Vec<&View> {
        match self {
            Self::Zip(operands, ..) => operands.iter().collect(),
            Self::Count(_) => Vec::new(),
            Self::Product(operands, _, scales) => operands.iter().chain(scales.iter().flatten()).collect(),
            Self::Reduce(values, ..) => vec![values],
        }
    }
}

pub(crate) struct Step {
    pub(crate) job: Job,
    pub(crate) target: View,
}

#[derive(Default)]
pub(crate) struct Program {
    identity: Arc<()>,
    /// The type and length of each array that it writes.
    pub(crate) slots: Vec<(Type, usize)>,
    pub(crate) steps: Vec<Step>,
}

impl Program {
    /// A new packed array.
    pub(crate) fn slot(&mut self, ty: Type, shape: &[usize]) -> Result<View> {
        let (frame, index) = (StridedLayout::packed(shape)?, self.slots.len());
        self.slots.push((ty, frame.len()));
        Ok(View { data: Data::Slot(Slot { program: self.identity.clone(), index, ty }), frame })
    }

    /// The number of a view's array, if that is one of this program's; it is an error if it is another's.
    pub(crate) fn index(&self, view: &View) -> Result<Option<usize>> {
        let Data::Slot(slot) = &view.data else { return Ok(None) };
        ensure!(
            Arc::ptr_eq(&slot.program, &self.identity),
            "this array stands for one in a pipeline, and has no meaning outside it"
        );
        Ok(Some(slot.index))
    }

    /// A new packed array with a formula's result.
    pub(crate) fn computed(&mut self, formula: &Formula, ty: Type, shape: &[usize]) -> Result<View> {
        self.slot(ty, shape).and_then(|target| self.write(formula, &target).map(|()| target))
    }

    pub(crate) fn copied(&mut self, view: &View, ty: Type) -> Result<View> {
        self.computed(&Formula::copy(view), ty, &view.frame.shape)
    }

    /// Adds the steps that write a formula's result to a view of one of the program's arrays.
    pub(crate) fn write(&mut self, formula: &Formula, target: &View) -> Result<()> {
        let own = self.index(target)?;
        ensure!(
            own.is_some() && target.frame.is_nested(),
            "a step can write only to an input or a result, with no item repeated"
        );
        for operand in formula.operands() {
            ensure!(
                self.index(operand)? != own,
                "a step cannot read the array that it writes; give its result a new one"
            );
        }
        match formula {
            _ if target.frame.len() == 0 => Ok(()),
            Formula::Zip(operands, function, flipxy) => self.zip(operands, (*function, *flipxy), false, target),
            Formula::Count(axis) => {
                let ty = if i32::try_from(target.frame.shape[*axis]).is_ok() { Type::I32 } else { Type::I64 };
                let mut operands = [(); 2].map(|()| View::scalar(Scalar::zero(ty)).repeated(&target.frame.shape));
                operands[0].frame.strides[*axis] = 1;
                self.zip(&operands, (Function::pick(ty, Side::Left), false), true, target)
            }
            Formula::Product(operands, semiring, scales) => {
                self.product(operands.clone(), semiring, scales.clone(), target)
            }
            Formula::Reduce(values, axis, monoid) => self.fold(values, *axis, monoid, target),
        }
    }

    fn push(&mut self, job: Job, target: View) -> Result<()> {
        self.steps.push(Step { job, target });
        Ok(())
    }

    fn fill(&mut self, value: Scalar, target: &View) -> Result<()> {
        self.write(&Formula::copy(&View::scalar(value).repeated(&target.frame.shape)), target)
    }

    fn zip(
        &mut self,
        [own, other]: &[View; 2],
        (function, flipxy): (Function, bool),
        counts: bool,
        target: &View,
    ) -> Result<()> {
        let [frame, own_frame, other_frame] = StridedLayout::merged([&target.frame, &own.frame, &other.frame]);
        let (major, minor) = (Axis::plain(1), Axis::plain(1));
        let rule = EwiseOp { function, flipxy, output: target.ty(), major, minor, layout: Layout::ByRow, first_row: 0 };
        let operands = [own.with(own_frame), other.with(other_frame)];
        self.push(Job::Zip(Box::new(Zip { operands, rule, counts })), target.with(frame))
    }

    fn product(
        &mut self,
        mut operands: [View; 2],
        semiring: &DynSemiring,
        mut scales: Option<[View; 2]>,
        target: &View,
    ) -> Result<()> {
        let ([batch, rows, terms], ty) = ([0, 1, 2].map(|axis| operands[0].frame.shape[axis]), semiring.ty());
        let shape = [batch, rows, operands[1].frame.shape[2]];
        if terms == 0 && scales.is_none() {
            return self.fill(semiring.add.identity.cast(semiring.output), target);
        } else if terms == 0 {
            operands =
                [[batch, rows, 1], [batch, 1, shape[2]]].map(|shape| View::scalar(Scalar::zero(ty)).repeated(&shape));
        }
        let mut target = target.repeated(&shape);
        if semiring.multiply.commutes && target.frame.leading().is_some_and(|(by_row, _)| !by_row) {
            let turned = |view: &View| view.with(view.frame.permuted(&[0, 2, 1]));
            (operands, target) = ([turned(&operands[1]), turned(&operands[0])], turned(&target));
        }
        let StridedLayout { offset, strides, .. } = &target.frame;
        let in_turn = batch == 1 || strides[0] >= target.frame.end() - offset - (batch - 1) * strides[0];
        if !in_turn
            || target.frame.leading().is_none_or(|(by_row, _)| !by_row)
            || [target.ty(), semiring.output] != [ty; 2]
        {
            let plain = if scales.is_some() { self.copied(&target, ty)? } else { self.slot(ty, &target.frame.shape)? };
            self.product(operands, &DynSemiring { output: ty, ..*semiring }, scales, &plain)?;
            let result = if semiring.output == ty { plain } else { self.copied(&plain, semiring.output)? };
            return self.write(&Formula::copy(&result), &target);
        }
        for operand in &mut operands {
            if operand.ty() != ty || operand.iso().is_some() || operand.frame.leading().is_none() {
                let (mut one, whole) = (operand.clone(), operand.frame.shape.clone());
                one.frame.shape[0] = if one.frame.strides[0] == 0 { 1 } else { batch };
                *operand = self.copied(&one, ty)?.repeated(&whole);
            }
        }
        if let Some(scales) = scales.as_mut().filter(|scales| scales.iter().any(|scale| scale.iso().is_none())) {
            for scale in scales.iter_mut().filter(|scale| scale.iso().is_some()) {
                *scale = self.copied(scale, ty)?;
            }
        }
        self.push(Job::Gemm(Box::new(Gemm { operands, semiring: *semiring, scales })), target)
    }

    /// The axes are taken in the order in which they lie in memory, so a transposed array is not copied.
    fn fold(&mut self, values: &View, axis: Option<usize>, monoid: &DynMonoid, target: &View) -> Result<()> {
        let (order, ty) = (values.frame.order(), monoid.ty());
        let (mut values, place) =
            (values.with(values.frame.permuted(&order)), order.iter().position(|&own| Some(own) == axis));
        let count = |lens: &[usize]| lens.iter().product::<usize>();
        let mut sizes = match (place, &values.frame.shape[..]) {
            (Some(place), shape) => [count(&shape[..place]), shape[place], count(&shape[place + 1..])],
            (None, shape) => [1, count(shape), 1],
        };
        if let Some(value) = values.iso().or((sizes[1] == 0).then_some(monoid.identity)) {
            return self.fill(monoid.repeat(value.cast(ty), sizes[1] as u64), target);
        } else if values.ty() != ty || !values.frame.is_packed() {
            values = self.copied(&values, ty)?;
        }
        let kept =
            order.iter().filter_map(|&own| axis.filter(|&axis| own != axis).map(|axis| own - usize::from(own > axis)));
        let target = target.with(target.frame.permuted(&kept.collect::<Vec<_>>()));
        loop {
            let frame = StridedLayout { offset: values.frame.offset, ..StridedLayout::packed(&sizes)? };
            let job = Box::new(Folds { values: values.with(frame), monoid: *monoid });
            sizes[1] = job.parts();
            if sizes[1] == 1 && target.frame.is_packed() && target.ty() == ty {
                return self.push(Job::Folds(job), target);
            }
            values = self.slot(ty, if sizes[1] == 1 { &target.frame.shape } else { &sizes })?;
            self.push(Job::Folds(job), values.clone())?;
            if sizes[1] == 1 {
                return self.write(&Formula::copy(&values), &target);
            }
        }
    }
}

impl Step {
    pub(crate) fn operands(&self) -> Vec<&View> {
        match &self.job {
            Job::Zip(job) => job.operands.iter().collect(),
            Job::Gemm(job) => job.operands.iter().chain(job.scales.iter().flatten()).collect(),
            Job::Folds(job) => vec![&job.values],
        }
    }

    pub(crate) fn slot(&self) -> usize {
        if let Data::Slot(slot) = &self.target.data { slot.index } else { unreachable!("`write` checked it") }
    }

    pub(crate) fn name(&self) -> String {
        match &self.job {
            Job::Zip(job) if job.counts => "count".into(),
            Job::Zip(job) if job.rule.function.picked_side().is_some() => "copy".into(),
            Job::Zip(job) => format!("map {}", job.rule.function),
            Job::Gemm(job) => format!("gemm {} {:?}", job.semiring, job.sizes()),
            Job::Folds(job) => format!("reduce {} {:?}", job.monoid, job.sizes()),
        }
    }
}

impl Program {
    /// The cost, in the unit of [`cost`].
    pub(crate) fn cost(&self) -> f64 {
        let of_step = |step: &Step| match &step.job {
            Job::Gemm(job) => job.sizes().iter().map(|&size| size as f64).product::<f64>() * cost::GEMM_TERM,
            _ => step.operands()[0].frame.len() as f64 * cost::STREAM_ENTRY,
        };
        self.steps.iter().map(of_step).sum()
    }

    /// Adds the arrays that `arrays` still lacks.
    pub(crate) fn allocate(&self, kernels: &dyn Kernels, arrays: &mut Vec<Array>) -> Result<()> {
        for &(ty, len) in &self.slots[arrays.len()..] {
            arrays.push(kernels.allocate(ty, len)?);
        }
        Ok(())
    }

    /// Runs every step. An array that is shared is copied before it is written.
    pub(crate) fn run(&self, kernels: &dyn Kernels, arrays: &mut [Array]) -> Result<()> {
        self.steps.iter().try_for_each(|step| {
            burble::say!("  {} in {}", step.name(), step.target.ty());
            kernels.strided(&step.job, arrays, step.slot(), &step.target.frame)
        })
    }

    /// Queues every step on arrays that are on the device alone.
    pub(crate) fn queue(&self, queue: Queue<'_>, arrays: &[Array]) -> Result<()> {
        let address = |step: &Step| arrays[step.slot()].device(queue.device);
        self.steps
            .iter()
            .try_for_each(|step| gpu::run_strided(queue, &step.job, arrays, &step.target.frame, address(step)?))
    }
}
