//! Weighs the CPU against the GPU for one operation.

use std::collections::HashSet;
use std::fmt::{self, Display};

use super::cost;
use crate::Result;
use crate::algebra::Type;
use crate::storage::Core;

/// An operation is tiny if its operands are below `TINY_BYTES`, and its entries or terms below `TINY_WORK`.
const TINY_BYTES: usize = 16 << 10;
const TINY_WORK: u64 = 64 << 10;
/// The least that a product needs on the GPU for each entry of its mask.
const MASK_ENTRY_BYTES: usize = 8;

/// What an operation reads and what it costs, which is all that the choice of a back end depends on.
pub(crate) struct Workload<'a> {
    /// A tiny operation runs on the calling thread, and nothing is estimated for it.
    pub(crate) is_tiny: bool,
    /// The bytes of the operands that are not on the device, and of those that are not on the host.
    pub(crate) upload_bytes: usize,
    pub(crate) download_bytes: usize,
    /// True if an operand is of a user's own type, whose operators are CUDA that the user wrote.
    pub(crate) has_user_cuda: bool,
    /// True if the operation calls a closure.
    pub(crate) needs_cpu: bool,
    /// The least device memory, beside the operands, that the operation needs to run on the GPU in one piece. It is
    /// `None` if the operation has no product, and so cannot run in tiles.
    pub(crate) product_workspace: Option<usize>,
    /// Gives the cost. That may take a sample, so it is called only if the choice depends on it.
    cost: &'a (dyn Fn() -> Result<f64> + Sync),
}

impl<'a> Workload<'a> {
    /// `max_work` bounds the entries and terms that the operation makes from `cores`.
    pub(crate) fn new(cores: &[Core], max_work: u64, cost: &'a (dyn Fn() -> Result<f64> + Sync)) -> Self {
        let mut seen = HashSet::new();
        let mut total_bytes = 0;
        let mut upload_bytes = 0;
        let mut download_bytes = 0;
        for array in cores.iter().flat_map(Core::arrays).filter(|array| seen.insert(array.id())) {
            total_bytes += array.size();
            upload_bytes += if array.is_on_device() { 0 } else { array.size() };
            download_bytes += if array.is_on_host() { 0 } else { array.size() };
        }
        let has_few_places = cores.iter().all(|core| core.places() < TINY_BYTES);
        Self {
            is_tiny: total_bytes < TINY_BYTES && has_few_places && max_work < TINY_WORK,
            upload_bytes,
            download_bytes,
            has_user_cuda: cores.iter().any(|core| matches!(core.values.ty(), Type::Record(_))),
            needs_cpu: false,
            product_workspace: None,
            cost,
        }
    }

    /// Records that the operation has products. `mask_nnz` is the most entries that the mask of any of them lists, or
    /// `None` if there is no product.
    pub(crate) fn with_products(self, mask_nnz: Option<usize>) -> Self {
        Self { product_workspace: mask_nnz.map(|nnz| nnz.saturating_mul(MASK_ENTRY_BYTES)), ..self }
    }

    pub(crate) fn needing_cpu(self, needs_cpu: bool) -> Self {
        Self { needs_cpu, ..self }
    }

    /// The least memory that the operation needs to run on the GPU whole.
    pub(crate) fn min_device_bytes(&self) -> usize {
        self.upload_bytes.saturating_add(self.product_workspace.unwrap_or(0))
    }

    pub(crate) fn estimate(&self, threads: usize, gpu_has_started: bool, forgone: f64) -> Result<TimeEstimate> {
        let cost = (self.cost)()?;
        let start = if gpu_has_started { 0.0 } else { cost::GPU_START_SECONDS };
        Ok(TimeEstimate {
            cpu: self.download_bytes as f64 / cost::DOWNLOAD_BYTES_PER_SECOND + cost::cpu_seconds(cost, threads),
            gpu: cost::gpu_seconds(cost),
            setup: start + self.upload_bytes as f64 / cost::UPLOAD_BYTES_PER_SECOND,
            compiling: cost::compile_seconds(threads),
            forgone,
        })
    }
}

/// The times that `auto` compares, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TimeEstimate {
    pub(crate) cpu: f64,
    pub(crate) gpu: f64,
    /// The time to start the GPU and upload the operands. Later operations on the same operands do not pay it again.
    pub(crate) setup: f64,
    /// What compiling would add to the setup, if the kernels are in no cache.
    compiling: f64,
    /// The time that earlier operations, which ran on the CPU, would have saved if the GPU had been set up.
    forgone: f64,
}

impl TimeEstimate {
    /// True if the operation should run on the GPU. As in the ski rental problem, the setup is paid for once the time
    /// that has been lost without it, in this and earlier operations, is as large as the setup itself.
    pub(crate) fn favours_gpu(&self) -> bool {
        self.gpu < self.cpu && self.gpu + self.setup < self.cpu + self.forgone
    }

    /// The estimate once it is known that the kernels must be compiled.
    pub(crate) fn with_compiling(self) -> Self {
        Self { setup: self.setup + self.compiling, compiling: 0.0, ..self }
    }

    /// True if the GPU is worth using even though its kernels must be compiled. `lost` is the seconds that earlier
    /// operations lost by staying on the CPU because the kernels were not compiled.
    pub(crate) fn pays_for_compiling(self, lost: f64) -> bool {
        Self { forgone: self.forgone + lost, ..self.with_compiling() }.favours_gpu()
    }

    /// What the GPU saves once it is set up.
    pub(crate) fn saved_nanoseconds(&self) -> u64 {
        ((self.cpu - self.gpu) * 1e9) as u64
    }
}

impl Display for TimeEstimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [cpu, gpu, setup] = [self.cpu, self.gpu, self.setup].map(|seconds| seconds * 1e3);
        write!(
            f,
            "estimated {cpu:.2} ms on the CPU, and {gpu:.2} ms on the GPU after {setup:.2} ms of start-up and upload"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::{TimeEstimate, Workload};

    #[test]
    fn the_gpu_is_started_by_one_large_job_or_by_many_middling_ones_and_never_by_small_ones() {
        let job = |cpu, gpu, forgone| TimeEstimate { cpu, gpu, setup: 0.25, compiling: 1.0, forgone }.favours_gpu();
        assert!(job(2.0, 0.01, 0.0));
        assert!(!job(0.05, 0.001, 0.0));
        assert!(job(0.05, 0.001, 0.21));
        assert!(!job(20e-6, 80e-6, 100.0));
    }

    #[test]
    fn kernels_are_compiled_for_a_job_that_saves_more_or_once_as_much_has_been_lost() {
        let job = |cpu| TimeEstimate { cpu, gpu: 0.01, setup: 0.25, compiling: 1.0, forgone: 0.0 };
        assert!(job(0.5).favours_gpu() && !job(0.5).pays_for_compiling(0.0));
        assert!(job(2.0).pays_for_compiling(0.0) && job(0.5).pays_for_compiling(1.0));
        assert!(job(1.5).with_compiling().pays_for_compiling(0.0));
    }

    #[test]
    fn the_workspace_of_a_vast_mask_does_not_wrap_to_a_small_one() {
        let workload = Workload::new(&[], 0, &|| Ok(0.0)).with_products(Some(1 << 61));
        assert_eq!(workload.min_device_bytes(), usize::MAX);
    }
}
