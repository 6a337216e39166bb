//! Jobs on N-dimensional arrays.

#[cfg(feature = "faer")]
mod blas;
mod blocked;
mod gemm;
mod reduce;
mod zip;

use crate::host::simd::Cpu;
use crate::kernel::{Job, StridedLayout};
use crate::storage::Array;
use crate::{Result, burble};

/// Fills the `target` in `out`. `arrays` are the program's others.
pub(crate) fn run_strided(cpu: Cpu, job: &Job, arrays: &[Array], target: &StridedLayout, out: &mut [u8]) -> Result<()> {
    match job {
        Job::Zip(job) => zip::zip(cpu, job, arrays, target, out),
        Job::Reduce(job) => reduce::reduce(job, arrays, target, out),
        Job::Gemm(job) => {
            let name = if gemm::uses_faer(job) { "by faer" } else { "for any semiring" };
            burble::timed(name, job.sizes().iter().product(), "terms", || gemm::gemm(cpu, job, arrays, target, out))
        }
    }
}
