//! The CUDA driver and NVRTC, loaded at run time: memory, transfers, kernels and their cache.

mod blas;
mod buffer;
mod context;
mod jit;
mod launch;
mod replay;
mod transfer;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub(crate) use blas::{BlasMatrix, BlasProduct};
pub(crate) use buffer::Buffer;
pub use context::GpuInfo;
pub use jit::{CachedKernel, KernelCache};
pub(crate) use jit::{Module, Source, Template, compiler_version};
pub(crate) use launch::{BLOCK, Launch, Queue};
pub(crate) use replay::{Replay, Transfer};

use crate::Result;
use crate::host::lock;
use context::Context;

/// One GPU, with the kernels that have been loaded on it.
pub(crate) struct Device {
    context: Arc<Context>,
    modules: jit::Modules,
    blas: OnceLock<Option<blas::Blas>>,
}

impl Device {
    /// Opens a visible GPU. Its allocations never total more than `memory_limit` bytes.
    pub(crate) fn open(number: usize, cache_dir: Option<PathBuf>, memory_limit: Option<u64>) -> Result<Self> {
        let info = GpuInfo::numbered(number)?;
        compiler_version()?;
        let modules = jit::Modules::new(KernelCache::new(cache_dir), info.architecture());
        Ok(Self { context: Arc::new(Context::open(info, memory_limit)?), modules, blas: OnceLock::new() })
    }

    pub(crate) fn info(&self) -> &GpuInfo {
        &self.context.info
    }

    /// Waits until everything queued has run.
    pub(crate) fn finish(&self) -> Result<()> {
        self.context.finish(self.context.stream)
    }

    /// The bytes in use, and the most that have been.
    pub(crate) fn memory(&self) -> [u64; 2] {
        self.context.memory.figures()
    }
}
