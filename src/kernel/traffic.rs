//! Estimates the bytes that a kernel has to read and write, from which the burble gives its bandwidth.
//!
//! Each byte counts once, however often the kernel comes back to it, and workspace does not count.

use super::{Chain, Data, Dots, Ewise, Job, Link, StridedLayout};
use crate::storage::{Array, Compressed, Core, DenseCore, Pattern, Values};

/// The arrays that a kernel touches: the id of each, and how many of its bytes.
#[derive(Default)]
pub(super) struct Traffic(Vec<(usize, usize)>);

/// An operand or a result of a kernel.
pub(super) trait HasArrays {
    fn all_arrays(&self) -> Vec<&Array>;
}

impl Traffic {
    pub(super) fn of(data: &impl HasArrays) -> Self {
        Self::default().and(data)
    }

    /// A kernel that reads as much as it writes.
    pub(super) fn of_copy(result: &impl HasArrays) -> Self {
        Self(vec![(0, 2 * Self::of(result).bytes())])
    }

    /// Each entry of the mask reads one vector of each operand.
    pub(super) fn of_dots(Dots { mask, a, b, .. }: &Dots) -> Self {
        Self::of(mask).and_some(&a.core, mask.nnz(), a.core.vectors).and_some(&b.core, mask.nnz(), b.core.vectors)
    }

    pub(super) fn of_ewise(Ewise { scanned, probed, .. }: &Ewise<'_>) -> Self {
        Self::of(*scanned).and_some(*probed, scanned.places(), probed.places())
    }

    /// The values of a chain's operands. It may not need their indices.
    pub(super) fn of_chain(chain: &Chain) -> Self {
        let mut traffic = Self::default();
        chain.result.for_each(&mut |link| {
            if let Link::Operand(core, _) = link {
                traffic = std::mem::take(&mut traffic).and_some(&core.values, chain.domain.places(), core.places());
            }
        });
        traffic
    }

    pub(super) fn of_strided(job: &Job, slots: &[Array], target: usize, layout: &StridedLayout) -> Self {
        let mut traffic = Self::default().and_some(&slots[target], layout.len(), slots[target].len());
        for view in job.operands() {
            let array = match &view.data {
                Data::Values(values) => values.each(),
                Data::Slot(slot) => slots.get(slot.index),
            };
            if let Some(array) = array {
                traffic = traffic.and_some(array, view.layout.len(), array.len());
            }
        }
        traffic
    }

    pub(super) fn and(self, data: &impl HasArrays) -> Self {
        self.and_some(data, 1, 1)
    }

    /// Adds data of which the kernel reads `read` parts out of `parts`, which are taken to be of one size.
    pub(super) fn and_some(mut self, data: &impl HasArrays, read: usize, parts: usize) -> Self {
        let share = (read as f64 / parts as f64).min(1.0);
        for array in data.all_arrays() {
            let bytes = (array.size() as f64 * share) as usize;
            match self.0.iter_mut().find(|(id, _)| *id == array.id()) {
                Some((_, counted)) => *counted = bytes.max(*counted),
                None => self.0.push((array.id(), bytes)),
            }
        }
        self
    }

    /// Adds a result that may share arrays with the operands. Those are handed on without being read or written.
    pub(super) fn into_result(mut self, result: &impl HasArrays) -> Self {
        for array in result.all_arrays() {
            if self.0.extract_if(.., |(id, _)| *id == array.id()).count() == 0 {
                self.0.push((array.id(), array.size()));
            }
        }
        self
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.iter().map(|(_, bytes)| bytes).sum()
    }
}

impl HasArrays for Array {
    fn all_arrays(&self) -> Vec<&Array> {
        vec![self]
    }
}

impl HasArrays for Values {
    fn all_arrays(&self) -> Vec<&Array> {
        self.each().into_iter().collect()
    }
}

impl HasArrays for Pattern {
    fn all_arrays(&self) -> Vec<&Array> {
        vec![&self.offsets, &self.indices]
    }
}

impl HasArrays for Compressed {
    fn all_arrays(&self) -> Vec<&Array> {
        [self.pattern.all_arrays(), self.values.all_arrays()].concat()
    }
}

impl HasArrays for DenseCore {
    fn all_arrays(&self) -> Vec<&Array> {
        self.present.iter().chain(self.values.each()).collect()
    }
}

impl HasArrays for Core {
    fn all_arrays(&self) -> Vec<&Array> {
        self.arrays().collect()
    }
}
