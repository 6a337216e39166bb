//! Jobs on N-dimensional arrays. Nothing here allocates or waits, so a CUDA graph can record it.

mod gemm;
mod record;
mod reduce;
mod zip;

pub(super) use gemm::sources as gemm_sources;
pub(super) use record::record;

use super::common::{Pointers, ValuesParam};
use crate::Result;
use crate::device::{Device, PtrMut, Queue, Untyped};
use crate::kernel::{Job, StridedLayout};
use crate::storage::{Array, Values};

/// The items of an array that a job fills.
#[derive(Clone, Copy)]
struct Target<'a> {
    array: &'a Array,
    layout: &'a StridedLayout,
}

/// Queues a job that fills `array` where `layout` says. `arrays` are those of the job's program.
pub(super) fn run_strided(
    queue: Queue<'_>,
    job: &Job,
    arrays: &[Array],
    array: &Array,
    layout: &StridedLayout,
) -> Result<()> {
    let target = Target { array, layout };
    match job {
        Job::Zip(job) => zip::zip(queue, job, arrays, target),
        Job::Gemm(job) => gemm::gemm(queue, job, arrays, target),
        Job::Reduce(job) => reduce::reduce_stage(queue, job, arrays, target),
    }
}

impl<'a> Target<'a> {
    fn first_item(self, device: &'a Device) -> Result<PtrMut<'a, Untyped>> {
        Ok(device.output(self.array)?.byte_add(self.layout.offset * self.array.ty().size()))
    }
}

/// A view's values from its first item on.
fn from_first_item<'a>(device: &'a Device, values: &'a Values, layout: &StridedLayout) -> Result<ValuesParam<'a>> {
    let mut param = ValuesParam::new(device, values)?;
    if let Values::Each(array) = values {
        param.each = param.each.byte_add(layout.offset * array.ty().size());
    }
    Ok(param)
}
