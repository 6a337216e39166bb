//! The settings and resources that operations run with.

mod settings;

use std::fmt::{self, Debug};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use tracing::subscriber::NoSubscriber;

pub use settings::{Backend, EngineBuilder};

use crate::burble::{Activity, Timer};
use crate::device::{Compiler, Device, Forecasts, GpuInfo, JitSettings, KernelCache, Needs};
use crate::error::ensure;
use crate::gpu::Rehearsal;
use crate::host::simd::{Cpu, Simd};
use crate::{Error, Result, burble};

/// An engine may have this many threads on any machine, or so many for each core if that is more. Idle threads search
/// each other for work, so the time that is lost grows with the square of their number.
const MAX_THREADS_ANYWHERE: usize = 256;
const MAX_THREADS_PER_CORE: usize = 4;

/// An entry costs about 60 ns when it is computed directly, so this many take as long as a plan (`benches/handful`).
const DEFAULT_DIRECT_LIMIT: u16 = 64;

/// Runs operations. It owns the GPU context and the loaded kernels, so make one and share it.
pub struct Engine {
    settings: EngineBuilder,
    pub(crate) cpu: Cpu,
    pool: Option<rayon::ThreadPool>,
    /// The GPU once it has been asked for, or why there is none.
    device: OnceLock<Result<Device, String>>,
    pub(crate) cache: Arc<KernelCache>,
    pub(crate) forecasts: Arc<Forecasts>,
    /// What takes the place of the GPU, if this engine only rehearses.
    pub(crate) rehearsal: Option<Rehearsal>,
    /// Time that the GPU would have saved so far, had it been running with the operands on it.
    pub(crate) forgone_nanoseconds: AtomicU64,
    /// Time that the GPU would have saved so far, had no kernel been missing from the cache.
    pub(crate) uncompiled_nanoseconds: AtomicU64,
    used_gpu: AtomicBool,
    pub(crate) gpu_failed: AtomicBool,
}

impl Engine {
    /// An engine with the default settings. It starts the GPU only when an operation is large enough to pay for that.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// For work that belongs where its data is, such as putting a file's entries together.
    pub(crate) fn host() -> Result<Self> {
        Self::builder().backend(Backend::Cpu).build()
    }

    /// The default settings, to be changed.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// Fails unless `threads` is from 1 to 256, or to four for each core if that is more.
    pub fn check_threads(threads: usize) -> Result<()> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let max = MAX_THREADS_ANYWHERE.max(MAX_THREADS_PER_CORE * cores);
        ensure!((1..=max).contains(&threads), "{threads} threads were asked for; with {cores} cores, use 1 to {max}");
        Ok(())
    }

    /// The back end that was asked for.
    pub fn backend(&self) -> Backend {
        self.settings.backend
    }

    /// Where the latest operation ran: [`Backend::Cpu`] or [`Backend::Gpu`].
    pub fn last_backend(&self) -> Backend {
        if self.used_gpu.load(Relaxed) { Backend::Gpu } else { Backend::Cpu }
    }

    /// Records where an operation runs. It writes only a change, so threads that share the engine share its cache line.
    pub(crate) fn note_backend(&self, backend: Backend) {
        if self.last_backend() != backend {
            self.used_gpu.store(backend == Backend::Gpu, Relaxed);
        }
    }

    /// The vector instructions that the CPU kernels use.
    pub fn simd(&self) -> Simd {
        self.cpu.simd()
    }

    /// The threads that the CPU kernels use.
    pub fn threads(&self) -> usize {
        self.pool.as_ref().map_or_else(rayon::current_num_threads, rayon::ThreadPool::current_num_threads)
    }

    /// Starts the GPU and describes it, or says what is missing and how to install it.
    pub fn gpu(&self) -> Result<&GpuInfo> {
        self.device().map(Device::info)
    }

    /// As [`Self::gpu`], and also compiles a small kernel, runs it and checks its result.
    pub fn test_gpu(&self) -> Result<&GpuInfo> {
        let device = self.device()?;
        device.test()?;
        Ok(device.info())
    }

    /// The major and minor version of the NVRTC that suits the first GPU, or what is missing and how to install it.
    /// With no GPU, any NVRTC suits.
    pub fn compiler_version() -> Result<(i32, i32)> {
        let version = Compiler::default_version()?;
        Ok((version.major, version.minor))
    }

    /// The bytes that matrices and running operations hold on this engine's GPU.
    pub fn gpu_memory(&self) -> u64 {
        self.started_device().and_then(Result::ok).map_or(0, Device::memory_in_use)
    }

    /// The most bytes that this engine has had allocated on the GPU at once.
    pub fn peak_gpu_memory(&self) -> u64 {
        self.started_device().and_then(Result::ok).map_or(0, Device::peak_memory)
    }

    pub(crate) fn memory_limit(&self) -> Option<u64> {
        self.settings.memory_limit
    }

    pub(crate) fn direct_limit(&self) -> usize {
        self.settings.direct_limit.unwrap_or(DEFAULT_DIRECT_LIMIT).into()
    }

    /// The most kernels to compile at once.
    pub(crate) fn compiler_threads(&self) -> usize {
        self.threads().min(std::thread::available_parallelism().map_or(1, usize::from))
    }

    /// Runs a program on one thread of the CPU, with the burble off. It returns the kernels that a GPU of this compute
    /// capability would have needed, and the program's result.
    pub(crate) fn rehearse<Out: Send>(
        capability: u32,
        program: impl FnOnce(&Self) -> Out + Send,
    ) -> Result<(Needs, Out)> {
        let mut engine = Self::builder().backend(Backend::Cpu).threads(1).build()?;
        engine.settings.backend = Backend::Gpu;
        engine.rehearsal = Some(Rehearsal::new(engine.cpu, capability));
        let run = || tracing::subscriber::with_default(NoSubscriber::new(), || engine.on_threads(|| program(&engine)));
        // A thread of rayon's that waited for the pool itself would take up other work, which may need what it holds.
        let outcome =
            std::thread::scope(|scope| std::thread::Builder::new().spawn_scoped(scope, run).ok()?.join().ok());
        let out = outcome.ok_or_else(|| Error::Invalid("the rehearsal could not start, or panicked".into()))?;
        Ok((engine.rehearsal.map(Rehearsal::into_needs).unwrap_or_default(), out))
    }

    pub(crate) fn device(&self) -> Result<&Device> {
        let open = || {
            let _operation = burble::operation("start the GPU");
            let _timer = Timer::new("start the GPU", Activity::Waiting);
            let threads = self.compiler_threads();
            let jit = JitSettings { cache: self.cache.clone(), forecasts: self.forecasts.clone(), threads };
            Device::open(self.settings.gpu, jit, self.settings.memory_limit)
        };
        let reason = |error| if let Error::NoGpu(reason) = error { reason } else { error.to_string() };
        self.device.get_or_init(|| open().map_err(reason)).as_ref().map_err(|reason| Error::NoGpu(reason.clone()))
    }

    /// As [`Self::device`], unless the engine is to use only the CPU.
    pub(crate) fn allowed_device(&self) -> Result<&Device> {
        if self.backend() == Backend::Cpu {
            return Err(Error::NoGpu("this engine was built with `Backend::Cpu`".into()));
        }
        self.device()
    }

    /// As [`Self::device`], or `None` if nobody has asked yet.
    pub(crate) fn started_device(&self) -> Option<Result<&Device>> {
        self.device.get().map(|_| self.device())
    }

    /// Runs `work` where its parallel loops use the engine's threads.
    pub(crate) fn on_threads<Out: Send>(&self, work: impl FnOnce() -> Out + Send) -> Out {
        let Some(pool) = &self.pool else { return work() };
        burble::on_another_thread(|work| pool.install(work), work)
    }
}

impl Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Engine").field(&self.settings).finish()
    }
}
