//! One stage of a reduction along an axis.

use super::{Target, from_first_item};
use crate::Result;
use crate::device::{BLOCK, Prelude, Ptr, PtrMut, Queue, Untyped, parameters, template};
use crate::gpu::common::{WARP, with_monoid};
use crate::kernel::ReduceStage;
use crate::storage::Array;

parameters! {
    struct ReduceAxis<'a> for reduce_axis {
        values: Ptr<'a, Untyped>,
        length: usize,
        inner: usize,
        parts: usize,
        lanes: usize,
        count: usize,
        sums: PtrMut<'a, Untyped>,
    }
}

template!(static REDUCE = "strided/reduce.cu", kernels: [ReduceAxis]);

pub(super) fn reduce_stage(queue: Queue<'_>, job: &ReduceStage, arrays: &[Array], target: Target<'_>) -> Result<()> {
    let device = queue.device;
    let [_, length, inner] = job.sizes();
    let count = target.layout.len();
    // Several lanes share a sum only if its values are neighbours, so that their loads coalesce.
    let lanes = match (inner, length) {
        (1, 4096..) => BLOCK,
        (1, 128..) => WARP,
        (1, 8..) => 4,
        _ => 1,
    };
    let values = job.values.values(arrays);
    let module = device.module(REDUCE.with(with_monoid(Prelude::new(), &job.monoid)))?;
    let launch = module.launch(ReduceAxis {
        values: from_first_item(device, &values, &job.values.layout)?.each,
        length,
        inner,
        parts: job.parts(),
        lanes,
        count,
        sums: target.first_item(device)?,
    });
    queue.run(launch.threads(count * lanes).label("reduce", job.values.layout.len(), "values"))
}
