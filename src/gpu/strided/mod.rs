//! Launches `zip.cu`, `gemm.cu` and the stages in `reduce.cu`. Nothing here allocates or waits, so it can be recorded.

mod gemm;
mod zip;

use super::reduce;
use crate::Result;
use crate::device::{BLOCK, Queue};
use crate::kernel::{Job, ReduceStage, StridedLayout, View};
use crate::storage::Array;

pub(super) use gemm::every_source as gemm_sources;

/// Queues what fills the `target` in the array at `out`. `arrays` are the program's.
pub(crate) fn run_strided(
    queue: Queue<'_>,
    job: &Job,
    arrays: &[Array],
    target: &StridedLayout,
    out: u64,
) -> Result<()> {
    match job {
        Job::Zip(job) => zip::zip(queue, job, arrays, target, out),
        Job::Gemm(job) => gemm::gemm(queue, job, arrays, target, out),
        Job::Reduce(job) => folds(queue, job, arrays, target, out),
    }
}

/// The address of a view's first item, or null if it is iso.
fn first_item(queue: Queue<'_>, view: &View, arrays: &[Array]) -> Result<u64> {
    let skipped = (view.layout.offset * view.ty().size()) as u64;
    view.values(arrays).each().map_or(Ok(0), |array| Ok(array.device(queue.device)? + skipped))
}

fn folds(queue: Queue<'_>, job: &ReduceStage, arrays: &[Array], target: &StridedLayout, out: u64) -> Result<()> {
    let ([_, len, inner], count) = (job.sizes(), target.len());
    let lanes = match (inner, len) {
        (1, 4096..) => BLOCK,
        (1, 128..) => 32,
        (1, 8..) => 4,
        _ => 1,
    };
    let (values, sums) =
        (first_item(queue, &job.values, arrays)?, out + (target.offset * job.monoid.ty().size()) as u64);
    let parameters =
        [&[values][..], &[len, inner, job.parts(), lanes, count].map(|size| size as u64), &[sums]].concat();
    let module = queue.device.module(reduce::source(&job.monoid))?;
    queue.run(module.kernel(c"fold_parts", &parameters).threads(count * lanes).step(
        "fold",
        job.values.layout.len(),
        "values",
    ))
}
