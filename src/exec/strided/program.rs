//! A sequence of jobs on N-dimensional arrays. One operation is a short program, and a pipeline is a longer one.
//!
//! A program is recorded before its arrays exist, so its steps name them by *slot*. `lower.rs` turns formulas into steps.

use std::sync::Arc;

use crate::algebra::Type;
use crate::error::ensure;
use crate::kernel::{Data, Job, Kernels, Slot, StridedLayout, StridedStep, View};
use crate::plan::cost;
use crate::storage::Array;
use crate::{Result, burble};

/// The array that a slot stands for.
#[derive(Clone, Copy)]
pub(crate) struct SlotArray {
    pub(crate) ty: Type,
    pub(crate) len: usize,
}

#[derive(Default)]
pub(crate) struct Program {
    /// Its slots share this, which tells them from those of other programs.
    identity: Arc<()>,
    pub(crate) slots: Vec<SlotArray>,
    pub(crate) steps: Vec<StridedStep>,
}

impl Program {
    /// Adds a packed array.
    pub(crate) fn new_slot(&mut self, ty: Type, shape: &[usize]) -> Result<View> {
        let layout = StridedLayout::packed(shape)?;
        let slot = Slot { program: self.identity.clone(), index: self.slots.len(), ty };
        self.slots.push(SlotArray { ty, len: layout.len() });
        Ok(View { data: Data::Slot(slot), layout })
    }

    /// The slot that a view looks at, or none if it has values of its own. A slot of another program is an error.
    pub(crate) fn slot_of(&self, view: &View) -> Result<Option<usize>> {
        let Data::Slot(slot) = &view.data else { return Ok(None) };
        ensure!(
            Arc::ptr_eq(&slot.program, &self.identity),
            "this array stands for one in a pipeline, and has no meaning outside it"
        );
        Ok(Some(slot.index))
    }

    /// Adds a step. `target` is a view of one of this program's slots.
    pub(super) fn push(&mut self, job: Job, target: View) {
        let Data::Slot(slot) = target.data else { unreachable!("`write` accepts only a slot as its target") };
        self.steps.push(StridedStep { job, target_slot: slot.index, target_layout: target.layout });
    }

    /// The cost, in the unit of [`cost`].
    pub(crate) fn cost(&self) -> f64 {
        let of_step = |step: &StridedStep| match &step.job {
            Job::Gemm(job) => job.sizes().iter().map(|&size| size as f64).product::<f64>() * cost::GEMM_TERM,
            Job::Zip(_) => step.target_layout.len() as f64 * cost::STREAM_ENTRY,
            Job::Reduce(job) => job.values.layout.len() as f64 * cost::STREAM_ENTRY,
        };
        self.steps.iter().map(of_step).sum()
    }

    /// Adds the arrays that `arrays` still lacks.
    pub(crate) fn allocate(&self, kernels: &dyn Kernels, arrays: &mut Vec<Array>) -> Result<()> {
        for slot in &self.slots[arrays.len()..] {
            arrays.push(kernels.allocate(slot.ty, slot.len)?);
        }
        Ok(())
    }

    /// Runs every step. An array that is shared is copied before it is written.
    pub(crate) fn run(&self, kernels: &dyn Kernels, arrays: &mut [Array]) -> Result<()> {
        for step in &self.steps {
            burble::say!("dense job", step.job.name(), "{} in {}", step.job.name(), self.slots[step.target_slot].ty);
            kernels.strided(&step.job, arrays, step.target_slot, &step.target_layout)?;
        }
        Ok(())
    }
}
