//! Chooses the back end for an operation, and runs it there.

use std::fmt::{self, Display};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::context::Context;
use super::runner::Runner;
use crate::device::Device;
use crate::engine::{Backend, Engine};
use crate::storage::{Array, Core, with_uploads};
use crate::{Error, Result, burble};

/// Loading the driver and NVRTC, making a context, and loading a product's kernels from the disk cache.
const GPU_START_SECONDS: f64 = 0.22;
/// Launches and round trips in one operation.
const GPU_LATENCY_SECONDS: f64 = 80e-6;
const UPLOAD_BYTES_PER_SECOND: f64 = 15e9;
const DOWNLOAD_BYTES_PER_SECOND: f64 = 8e9;
/// How many CPU cores a GPU is worth, by the tables in docs/performance.md.
const GPU_CORES: f64 = 1000.0;
/// Work below this runs on the calling thread, and nothing is estimated for it.
const TINY_BYTES: usize = 16 << 10;
/// The bytes of a band of a product, unless the memory limit asks for less. A smaller one leaves threads idle.
const CPU_BAND_BYTES: usize = 64 << 20;
const GPU_BAND_BYTES: usize = 1 << 30;
/// What is done to a band takes up to this many times its own size.
const BAND_COPIES: u64 = 4;
/// The least that a product needs on the GPU for each entry of its mask.
const TASK_BYTES: usize = 8;

/// What an operation reads, and a way to learn how long one CPU core would take over it.
pub(super) struct Demand<'a> {
    tiny: bool,
    /// Bytes that are not on the device, and that are not on the host.
    to_upload: usize,
    to_download: usize,
    /// If it can be done in tiles, the least bytes that it would need beside its operands to be done whole.
    workspace: Option<usize>,
    core_seconds: &'a (dyn Fn() -> Result<f64> + Sync),
}

impl<'a> Demand<'a> {
    pub(super) fn of(cores: &[Core], core_seconds: &'a (dyn Fn() -> Result<f64> + Sync)) -> Self {
        let mut arrays: Vec<&Array> = Vec::new();
        for array in cores.iter().flat_map(Core::arrays) {
            if !arrays.iter().any(|seen| seen.is(array)) {
                arrays.push(array);
            }
        }
        let bytes =
            |counts: fn(&Array) -> bool| arrays.iter().filter(|array| counts(array)).map(|array| array.size()).sum();
        Self {
            tiny: bytes(|_| true) < TINY_BYTES && cores.iter().all(|core| core.places() < TINY_BYTES),
            to_upload: bytes(|array| !array.is_on_device()),
            to_download: bytes(|array| !array.is_on_host()),
            workspace: None,
            core_seconds,
        }
    }

    /// For an operation that has products if `listed` is given, which is how many entries their masks list.
    pub(super) fn with_products(self, listed: Option<usize>) -> Self {
        Self { workspace: listed.map(|listed| listed * TASK_BYTES), ..self }
    }
}

/// The times that `auto` compares, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Estimate {
    cpu: f64,
    gpu: f64,
    /// Start-up and uploads, which later operations on the same operands are spared.
    setup: f64,
    /// What earlier operations on the CPU would have saved after such a setup.
    forgone: f64,
}

impl Estimate {
    /// Rent or buy: the setup is paid once the time lost for want of it has grown as large.
    fn favours_gpu(&self) -> bool {
        self.gpu < self.cpu && self.gpu + self.setup < self.cpu + self.forgone
    }
}

impl Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [cpu, gpu, setup] = [self.cpu, self.gpu, self.setup].map(|seconds| seconds * 1e3);
        write!(
            f,
            "estimated {cpu:.2} ms on the CPU, and {gpu:.2} ms on the GPU after {setup:.2} ms of start-up and upload"
        )
    }
}

impl Engine {
    /// Runs an operation on the back end that suits it, and waits for it.
    pub(super) fn execute<Out: Send>(
        &self,
        name: &'static str,
        demand: Demand<'_>,
        operation: &mut (dyn FnMut(Context<'_>) -> Result<Out> + Send),
    ) -> Result<Out> {
        let (_span, start) = (burble::span!(name), burble::is_on().then(Instant::now));
        burble::say!("{name}");
        let mut run = |runner, tiles_on: Option<_>| {
            let on_gpu = matches!(runner, Runner::Gpu(_)) || tiles_on.is_some();
            self.used_gpu.store(on_gpu, Relaxed);
            let (most, memory_limit) = (
                if on_gpu { GPU_BAND_BYTES } else { CPU_BAND_BYTES },
                self.memory_limit().filter(|_| tiles_on.is_none()),
            );
            let band_bytes = memory_limit.map_or(most, |limit| (limit / BAND_COPIES).min(most as u64) as usize);
            let context = Context { runner, tiles_on, memory_limit, method: None, band_bytes, first_row: 0 };
            let on_trial = matches!(runner, Runner::Gpu(_)) && demand.workspace.is_some();
            let mut work = || with_uploads(on_trial, || operation(context));
            let out = if demand.tiny { work() } else { self.on_threads(work) };
            context.finish().and(out)
        };
        let runner = self.choose(&demand)?;
        let out = match runner {
            Runner::Cpu(_) => run(runner, None),
            Runner::Gpu(device) => self.whole_or_in_tiles(device, &demand, &mut run),
        };
        let out = match out {
            Err(cause) if matches!(runner, Runner::Gpu(_)) && self.backend() == Backend::Auto => {
                if matches!(cause, Error::Gpu { .. } | Error::Compile { .. }) && !self.gpu_failed.swap(true, Relaxed) {
                    tracing::warn!("warning: using the CPU from now on, because {cause}");
                }
                run(self.on_cpu(&cause), None)
            }
            out => out,
        };
        start.inspect(|start| burble::say!("  {name}: {:.3} ms in all", start.elapsed().as_secs_f64() * 1e3));
        out
    }

    /// `run` takes the runner, and any GPU for tiles.
    fn whole_or_in_tiles<'a, Out>(
        &self,
        device: &'a Device,
        demand: &Demand<'_>,
        run: &mut dyn FnMut(Runner<'a>, Option<&'a Device>) -> Result<Out>,
    ) -> Result<Out> {
        let (needed, has_another_way) = (
            demand.to_upload + demand.workspace.unwrap_or(0),
            demand.workspace.is_some() || self.backend() == Backend::Auto,
        );
        let is_hopeless = has_another_way && needed > device.room();
        match if is_hopeless { Err(device.refusal(needed as u128)) } else { run(Runner::Gpu(device), None) } {
            Err(cause @ Error::OutOfMemory { .. }) if demand.workspace.is_some() => {
                burble::say!("  products go to the GPU in tiles, and the CPU does the rest: {cause}");
                run(Runner::Cpu(self.cpu), Some(device))
            }
            out => out,
        }
    }

    fn choose(&self, demand: &Demand<'_>) -> Result<Runner<'_>> {
        let (only_on_gpu, tiny) = (demand.to_download > 0, demand.tiny);
        let started = self.started_device();
        let estimate = match (self.backend(), &started) {
            (Backend::Cpu, _) => return Ok(self.on_cpu(&"it was asked for")),
            (Backend::Gpu, _) => return self.on_gpu(&"it was asked for"),
            _ if self.gpu_failed.load(Relaxed) => return Ok(self.on_cpu(&"the GPU failed earlier")),
            (_, Some(Err(missing))) => return Ok(self.on_cpu(missing)),
            (_, Some(Ok(_))) if only_on_gpu && !tiny => return self.on_gpu(&"an operand is there and not on the host"),
            _ if tiny => return Ok(self.on_cpu(&"the operands are tiny")),
            _ => self.estimate(demand, started.is_some())?,
        };
        if !estimate.favours_gpu() {
            self.forgone_nanoseconds.fetch_add(((estimate.cpu - estimate.gpu) * 1e9) as u64, Relaxed);
            return Ok(self.on_cpu(&estimate));
        }
        if estimate.setup > 0.0 {
            self.forgone_nanoseconds.store(0, Relaxed);
        }
        self.on_gpu(&estimate).or_else(|missing| Ok(self.on_cpu(&missing)))
    }

    fn estimate(&self, demand: &Demand<'_>, started: bool) -> Result<Estimate> {
        let download = demand.to_download as f64 / DOWNLOAD_BYTES_PER_SECOND;
        let core_seconds = (demand.core_seconds)()?;
        Ok(Estimate {
            cpu: download + core_seconds / self.threads() as f64,
            gpu: GPU_LATENCY_SECONDS + core_seconds / GPU_CORES,
            setup: demand.to_upload as f64 / UPLOAD_BYTES_PER_SECOND + if started { 0.0 } else { GPU_START_SECONDS },
            forgone: self.forgone_nanoseconds.load(Relaxed) as f64 / 1e9,
        })
    }

    fn on_cpu(&self, reason: &dyn Display) -> Runner<'_> {
        burble::say!("  back end: cpu, {} threads, {} ({reason})", self.threads(), self.simd());
        Runner::Cpu(self.cpu)
    }

    fn on_gpu(&self, reason: &dyn Display) -> Result<Runner<'_>> {
        let device = self.device()?;
        burble::say!("  back end: gpu, {} ({reason})", device.info().name);
        Ok(Runner::Gpu(device))
    }
}

#[cfg(test)]
mod tests {
    use super::Estimate;

    #[test]
    fn the_gpu_is_started_by_one_large_job_or_by_many_middling_ones_and_never_by_small_ones() {
        let job = |cpu, gpu, forgone| Estimate { cpu, gpu, setup: 0.25, forgone }.favours_gpu();
        assert!(job(2.0, 0.01, 0.0));
        assert!(!job(0.05, 0.001, 0.0));
        assert!(job(0.05, 0.001, 0.21));
        assert!(!job(20e-6, 80e-6, 100.0));
    }
}
