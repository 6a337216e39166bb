//! Gives an operation a back end, and runs it there.

use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;

use super::{Context, Placement};
use crate::burble::Timer;
use crate::device::{Device, Forecast};
use crate::engine::{Backend, Engine};
use crate::kernel::{DeviceMemory, Kernels, Timed};
use crate::plan::{TimeEstimate, Workload};
use crate::{Error, Result, burble};

/// The bytes of a band of a product, unless the memory limit asks for less. A smaller one leaves threads idle.
const CPU_BAND_BYTES: u64 = 64 << 20;
const TILED_BAND_BYTES: u64 = 1 << 30;
/// A band may take the GPU's memory divided by this. Larger bands are quicker, since the longest rows of each leave most
/// of the GPU idle at its end.
const GPU_MEMORY_PER_BAND: u64 = 32;
/// The bytes of a band in a rehearsal. They are few, so that a miniature operand is cut into bands as the real one may
/// be.
const REHEARSED_BAND_BYTES: usize = 2 << 20;
/// What is done to a band takes up to this many times its own size.
const BAND_COPIES: u64 = 4;

const NO_GPU: &str = "no GPU can be used; `maskmul devices` says why";

/// An operation, which may be run again on another back end if the first fails.
pub(super) type Operation<'a, Out> = dyn FnMut(Context<'_>) -> Result<Out> + Send + 'a;

/// The decision to use the GPU.
struct OnGpu<'a> {
    device: &'a Device,
    /// What `auto` expects, if it compared times.
    estimate: Option<TimeEstimate>,
    /// True if the GPU was started for this operation.
    has_just_started: bool,
    forecast: Option<Forecast<'a>>,
}

impl Engine {
    /// Runs an operation on the back end that suits it, and waits for it.
    pub(super) fn execute<Out: Send>(
        &self,
        name: &'static str,
        workload: Workload<'_>,
        operation: &mut Operation<'_, Out>,
    ) -> Result<Out> {
        self.execute_with_forecast(name, workload, &|| None, operation)
    }

    /// As [`Self::execute`]. A forecast takes a lock for which small operations on many threads would queue, so it is
    /// made only for the GPU. That is done before the GPU starts, so that kernels can compile meanwhile.
    pub(super) fn execute_with_forecast<'e, Out: Send>(
        &'e self,
        name: &'static str,
        workload: Workload<'_>,
        forecast: &dyn Fn() -> Option<Forecast<'e>>,
        operation: &mut Operation<'_, Out>,
    ) -> Result<Out> {
        if let Some(rehearsal) = &self.rehearsal {
            let context = Context { band_bytes: REHEARSED_BAND_BYTES, ..self.context(Placement::Gpu, rehearsal) };
            return self.run_in(context, &workload, operation);
        }
        let _operation = burble::operation(name);
        match self.choose_gpu(&workload, forecast)? {
            None => self.run_in(self.context(Placement::Cpu, &self.cpu), &workload, operation),
            Some(choice) => match self.run_as_chosen(choice, &workload, operation) {
                Err(cause) if self.falls_back_after(&cause, &workload) => {
                    self.announce_cpu(&cause);
                    self.run_in(self.context(Placement::Cpu, &self.cpu), &workload, operation)
                }
                outcome => outcome,
            },
        }
    }

    /// Runs an operation on the GPU that was chosen. Only running it shows which kernels it needs. So if the time that
    /// the GPU saves would not pay for compiling, it runs without the compiler, and fails at the first kernel that no
    /// cache has.
    fn run_as_chosen<Out: Send>(
        &self,
        OnGpu { device, estimate, has_just_started, forecast: _forecast }: OnGpu<'_>,
        workload: &Workload<'_>,
        operation: &mut Operation<'_, Out>,
    ) -> Result<Out> {
        let Some(estimate) = estimate else { return self.run_on_gpu(device, workload, operation) };
        if estimate.pays_for_compiling(self.uncompiled_nanoseconds.load(Relaxed) as f64 / 1e9) {
            return self.run_on_gpu(device, workload, operation);
        }
        let outcome = self.run_on_gpu(&device.without_compiler(), workload, operation);
        if matches!(outcome, Err(Error::NotCompiled { .. })) {
            // If an earlier process also started the GPU only to find no kernels, they are compiled after all.
            // Otherwise the same short command would waste the start-up on every run.
            if has_just_started && self.cache.is_second_vain_start() {
                return self.run_on_gpu(device, workload, operation);
            }
            self.uncompiled_nanoseconds.fetch_add(estimate.saved_nanoseconds(), Relaxed);
        }
        outcome
    }

    /// Runs an operation on the GPU whole, or if it does not fit and has products, in tiles.
    fn run_on_gpu<Out: Send>(
        &self,
        device: &Device,
        workload: &Workload<'_>,
        operation: &mut Operation<'_, Out>,
    ) -> Result<Out> {
        let can_tile = workload.product_workspace.is_some();
        let has_another_way = can_tile || self.backend() == Backend::Auto;
        let needed = workload.min_device_bytes();
        let whole = if has_another_way && needed > DeviceMemory::room(device) {
            Err(DeviceMemory::refusal(device, needed as u128))
        } else if can_tile {
            // Operands that were uploaded in vain would take the room that the tiles need.
            device.with_staged_uploads(|device| self.run_in(self.context(Placement::Gpu, device), workload, operation))
        } else {
            self.run_in(self.context(Placement::Gpu, device), workload, operation)
        };
        match whole {
            Err(cause @ Error::OutOfMemory { .. }) if can_tile => {
                burble::say!(
                    "placement",
                    "tiles",
                    "products go to the GPU in tiles, and the CPU does the rest: {cause}"
                );
                self.run_in(self.context(Placement::Tiled(device), &self.cpu), workload, operation)
            }
            outcome => outcome,
        }
    }

    /// It is zero in a rehearsal, which has no GPU and sets the size of its bands itself.
    fn gpu_memory_size(&self) -> u64 {
        self.started_device().and_then(Result::ok).map_or(0, |device| device.info().memory)
    }

    pub(super) fn context<'a>(&self, placement: Placement<'a>, kernels: &'a dyn Kernels) -> Context<'a> {
        let (max_band_bytes, memory_limit) = match placement {
            Placement::Cpu => (CPU_BAND_BYTES, self.memory_limit()),
            Placement::Gpu => (self.gpu_memory_size() / GPU_MEMORY_PER_BAND, self.memory_limit()),
            // The limit is the device's, and tiles keep to it. Bands are on the host.
            Placement::Tiled(_) => (TILED_BAND_BYTES, None),
        };
        let band_bytes = memory_limit.map_or(max_band_bytes, |limit| max_band_bytes.min(limit / BAND_COPIES)) as usize;
        Context { placement, kernels, memory_limit, method: None, band_bytes, first_row: 0 }
    }

    fn run_in<Out: Send>(
        &self,
        context: Context<'_>,
        workload: &Workload<'_>,
        operation: &mut Operation<'_, Out>,
    ) -> Result<Out> {
        self.note_backend(if matches!(context.placement, Placement::Cpu) { Backend::Cpu } else { Backend::Gpu });
        let timed = Timed(context.kernels);
        let context = Context { kernels: timed.if_wanted(), ..context };
        let outcome = if workload.is_tiny { operation(context) } else { self.on_threads(|| operation(context)) };
        context.kernels.finish()?;
        outcome
    }

    /// True if `auto` should try the CPU after this error on the GPU. If the GPU itself is at fault, it is given up.
    fn falls_back_after(&self, cause: &Error, workload: &Workload<'_>) -> bool {
        let is_users_mistake = workload.has_user_cuda && matches!(cause, Error::Compile { .. });
        if self.backend() != Backend::Auto || is_users_mistake {
            return false;
        }
        let is_gpu_fault = matches!(cause, Error::Gpu { .. } | Error::Compile { .. });
        if is_gpu_fault && !self.gpu_failed.swap(true, Relaxed) {
            tracing::warn!("warning: using the CPU from now on, because {cause}");
        }
        true
    }

    /// The GPU, if the operation is to run there. The burble is told of the choice and its reason.
    fn choose_gpu<'e>(
        &'e self,
        workload: &Workload<'_>,
        forecast: &dyn Fn() -> Option<Forecast<'e>>,
    ) -> Result<Option<OnGpu<'e>>> {
        let _timer = Timer::planning();
        let cpu = |reason: &dyn Display| {
            self.announce_cpu(reason);
            Ok(None)
        };
        let gpu = |reason: &dyn Display, estimate| {
            let forecast = forecast();
            let has_just_started = self.started_device().is_none();
            let device = self.device()?;
            burble::say!("back end", Backend::Gpu, "back end: gpu, {} ({reason})", device.info().name);
            Ok(Some(OnGpu { device, estimate, has_just_started, forecast }))
        };
        let started = self.started_device();
        match self.backend() {
            Backend::Cpu => return cpu(&"as requested"),
            Backend::Gpu if workload.needs_cpu => return Err(Error::NeedsCpu),
            Backend::Gpu => return gpu(&"as requested", None),
            Backend::Auto => {}
        }
        if workload.needs_cpu {
            return cpu(&"the expression has a closure");
        } else if self.gpu_failed.load(Relaxed) {
            return cpu(&"the GPU failed earlier");
        } else if let Some(Err(_)) = &started {
            return cpu(&NO_GPU);
        } else if workload.is_tiny {
            return cpu(&"the operands are tiny");
        } else if started.is_some() && workload.download_bytes > 0 {
            return gpu(&"an operand is only on the GPU", None);
        }

        let forgone = self.forgone_nanoseconds.load(Relaxed) as f64 / 1e9;
        let mut estimate = workload.estimate(self.threads(), started.is_some(), forgone)?;
        if estimate.favours_gpu() && started.is_none() && self.cache.is_empty() {
            estimate = estimate.with_compiling();
        }
        if !estimate.favours_gpu() {
            // Small operations on many threads would otherwise queue to add zero.
            if estimate.saved_nanoseconds() > 0 {
                self.forgone_nanoseconds.fetch_add(estimate.saved_nanoseconds(), Relaxed);
            }
            // Until the GPU has been started, it is not known whether there is one.
            return if started.is_some() { cpu(&estimate) } else { cpu(&"too little work to pay for starting a GPU") };
        }
        if estimate.setup > 0.0 {
            self.forgone_nanoseconds.store(0, Relaxed);
        }
        gpu(&estimate, Some(estimate)).or_else(|_: Error| cpu(&NO_GPU))
    }

    fn announce_cpu(&self, reason: &dyn Display) {
        burble::say!("back end", Backend::Cpu, "back end: cpu ({reason})");
        burble::say!("threads", self.threads(), "threads: {}, with {} instructions", self.threads(), self.simd());
    }
}
