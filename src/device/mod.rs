//! A GPU as the launchers see it: memory, transfers, and kernels that are compiled at run time and cached.

mod allocator;
mod blas;
mod buffer;
mod context;
mod foreign;
mod info;
mod jit;
mod lane;
mod launch;
mod libraries;
mod parameters;
mod pointer;
mod queue;
mod replay;
mod report;
mod staging;
mod transfer;

use std::sync::{Arc, Mutex, OnceLock};

pub(crate) use blas::{BlasMatrix, BlasProduct, BlasScales};
pub(crate) use buffer::Buffer;
pub(crate) use info::GpuChoice;
pub use info::GpuInfo;
pub use jit::{CachedKernel, Forecast, KernelCache};
pub(crate) use jit::{
    Compiler, Forecasts, JitSettings, KernelSignature, Module, Needs, Prelude, Source, Template, template,
};
pub(crate) use launch::{BLOCK, Launch, RESIDENT_BLOCK};
pub use libraries::add_library_folder;
pub(crate) use parameters::{Checks, Flag, Kernel, Parameter, parameters};
pub(crate) use pointer::{Offset, Ptr, PtrMut, Scratch, Untyped};
pub(crate) use queue::Queue;
pub(crate) use replay::{Replay, Transfer};
pub(crate) use report::report_source;
pub(crate) use staging::Uploadable;

use crate::Result;
use context::Context;

/// A handle to one GPU, with the kernels that have been loaded on it.
pub(crate) struct Device {
    context: Arc<Context>,
    modules: Arc<jit::Modules>,
    /// cuBLAS once a product of floats has asked for it, or `None` if no cuBLAS suits this GPU.
    blas: Arc<OnceLock<Option<blas::Blas>>>,
    /// The uploads that this handle holds back, if it is one that stages them.
    staged: Option<Mutex<Vec<staging::Staged>>>,
    /// False if this handle takes only kernels that a cache has.
    may_compile: bool,
}

impl Device {
    /// Opens a GPU. Its allocations never total more than `memory_limit` bytes.
    pub(crate) fn open(choice: GpuChoice, jit: JitSettings, memory_limit: Option<u64>) -> Result<Self> {
        let info = GpuInfo::of(choice)?;
        let modules = jit::Modules::new(jit, Compiler::for_gpu(&info)?);
        let context = Arc::new(Context::open(info, memory_limit)?);
        Ok(Self { context, modules: Arc::new(modules), blas: Arc::default(), staged: None, may_compile: true })
    }

    /// A handle to the same GPU that stages no uploads.
    fn another_handle(&self) -> Self {
        Self {
            context: self.context.clone(),
            modules: self.modules.clone(),
            blas: self.blas.clone(),
            staged: None,
            ..*self
        }
    }

    pub(crate) fn info(&self) -> &GpuInfo {
        &self.context.info
    }

    /// Waits until everything queued has run.
    pub(crate) fn finish(&self) -> Result<()> {
        self.context.finish(self.context.stream)
    }

    /// The bytes that are allocated.
    pub(crate) fn memory_in_use(&self) -> u64 {
        self.context.allocator.used()
    }

    /// The most bytes that have been allocated at once.
    pub(crate) fn peak_memory(&self) -> u64 {
        self.context.allocator.peak()
    }
}
