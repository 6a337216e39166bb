//! The memory and parameters of `common/worklist.cuh` and `common/rows.cuh`, on which resident kernels are built.

use super::{PatternParam, WARP};
use crate::Result;
use crate::device::{Buffer, Device, PtrMut, Scratch, parameters};
use crate::storage::Pattern;

pub(in crate::gpu) const STEP_WORDS_BYTES: usize = 512;
pub(in crate::gpu) const ROW_READS: usize = 4;
pub(in crate::gpu) const MAX_WARP_ROW: usize = 1024;

parameters! {
    /// `Rows` in `common/rows.cuh`.
    pub(in crate::gpu) struct RowsParam<'a> { pattern: PatternParam<'a>, lane_bits: u64, hubs: PtrMut<'a, u32> }
}

/// The `StepWords` of a work list.
pub(in crate::gpu) fn step_words(device: &Device) -> Result<Buffer> {
    device.allocate_zeroed(1, STEP_WORDS_BYTES)
}

/// Room for the hubs of a step that may visit each of a pattern's vectors this many times.
pub(in crate::gpu) fn hub_list(device: &Device, pattern: &Pattern, visits: usize) -> Result<Scratch<u32>> {
    device.scratch(visits * (pattern.nnz() / MAX_WARP_ROW) + 1)
}

impl<'a> RowsParam<'a> {
    /// As many lanes share a short vector as read one of the mean length in one turn.
    pub(in crate::gpu) fn new(device: &'a Device, pattern: &'a Pattern, hubs: &'a Scratch<u32>) -> Result<Self> {
        let lanes = pattern.nnz().div_ceil(ROW_READS * pattern.vectors()).next_power_of_two().clamp(2, WARP);
        Ok(Self {
            pattern: PatternParam::untiled(device, pattern)?,
            lane_bits: lanes.ilog2().into(),
            hubs: hubs.ptr_mut(),
        })
    }
}
