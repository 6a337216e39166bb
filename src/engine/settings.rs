//! The settings of an engine, and how one is made from them.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use super::Engine;
use crate::device::{GpuChoice, KernelCache};
use crate::host::simd::{Cpu, Simd};
use crate::{Error, Result};

/// Where operations run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// On the GPU when there is one and the work pays for it, and otherwise on the CPU.
    #[default]
    Auto,
    /// On the CPU.
    Cpu,
    /// On the GPU, or not at all.
    Gpu,
}

impl Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["auto", "cpu", "gpu"][*self as usize])
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Error::choose("back end", name, [Self::Auto, Self::Cpu, Self::Gpu])
    }
}

/// Settings for an [`Engine`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EngineBuilder {
    pub(super) backend: Backend,
    pub(super) gpu: GpuChoice,
    threads: Option<usize>,
    simd: Option<Simd>,
    pub(super) memory_limit: Option<u64>,
    pub(super) direct_limit: Option<u16>,
    cache_dir: Option<PathBuf>,
}

impl EngineBuilder {
    /// Where operations run.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Which of the visible GPUs to use, from 0. If the machine has GPUs but not this one, [`Self::build`] fails with
    /// [`Error::NoSuchGpu`].
    pub fn gpu(self, number: usize) -> Self {
        Self { gpu: GpuChoice::Numbered(number), ..self }
    }

    /// Lets several workers, numbered from 0, take the visible GPUs in turn: past the last GPU, the count starts again.
    pub fn gpu_in_turn(self, worker: usize) -> Self {
        Self { gpu: GpuChoice::InTurn(worker), ..self }
    }

    /// Gives the engine this many threads of its own. By default it uses rayon's current pool.
    /// [`Engine::check_threads`] states the limit.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The highest vector instructions to use. By default `MASKMUL_SIMD`, or else the best that the processor has.
    pub fn simd(self, most: Simd) -> Self {
        Self { simd: Some(most), ..self }
    }

    /// The most bytes to allocate on the GPU; by default, what is free. A product that needs more runs in tiles. For
    /// any other operation that does, [`Backend::Auto`] uses the CPU and [`Backend::Gpu`] fails.
    ///
    /// On the CPU it bounds what a product stores on its way to a reduction or a selection.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// An operation that reads at most this many entries on the host is computed entry by entry, with no plan and no
    /// kernel. It is 64 by default, and 0 sends every operation to a kernel, as [`Backend::Gpu`] does.
    pub fn direct_limit(self, entries: u16) -> Self {
        Self { direct_limit: Some(entries), ..self }
    }

    /// Where compiled kernels are kept; see [`KernelCache::new`](crate::KernelCache::new) for the default.
    pub fn cache_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(dir.into()), ..self }
    }

    /// Makes the engine. With [`Backend::Gpu`] this starts the GPU, and fails if there is none.
    pub fn build(self) -> Result<Engine> {
        let named = || std::env::var("MASKMUL_SIMD").ok().filter(|name| !name.is_empty()).map(|name| name.parse());
        let cpu = Cpu::new(self.simd.map(Ok).or_else(named).transpose()?.unwrap_or(Simd::Avx512));
        let pool = self.threads.map(|threads| {
            Engine::check_threads(threads)?;
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            pool.map_err(|cause| Error::Invalid(format!("{threads} threads cannot be started: {cause}")))
        });
        if self.backend != Backend::Cpu {
            self.gpu.check()?;
        }
        let engine = Engine {
            pool: pool.transpose()?,
            cpu,
            device: OnceLock::new(),
            cache: Arc::new(KernelCache::new(self.cache_dir.clone())),
            forecasts: Arc::default(),
            rehearsal: None,
            forgone_nanoseconds: AtomicU64::new(0),
            uncompiled_nanoseconds: AtomicU64::new(0),
            used_gpu: AtomicBool::new(false),
            gpu_failed: AtomicBool::new(false),
            settings: self,
        };
        if engine.settings.backend == Backend::Gpu {
            engine.device()?;
        }
        Ok(engine)
    }
}
