//! From a template and a prelude to a loaded module: memory first, then the disk cache, then NVRTC.

mod batch;
mod cache;
mod compiler;
mod forecast;
mod module;
mod source;
mod template;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use cache::{CachedKernel, KernelCache};
pub(crate) use compiler::Compiler;
pub use forecast::Forecast;
pub(crate) use forecast::{Forecasts, Needs};
pub(crate) use module::Module;
pub(crate) use source::{Prelude, Source};
pub(crate) use template::{KernelSignature, Template, template};

use super::Device;
use crate::burble::{Activity, Timer};
use crate::host::{self, lock};
use crate::{Error, Result, burble};
use batch::Batch;
use cache::{Binary, Origin};

/// How an engine gets its kernels.
#[derive(Clone)]
pub(crate) struct JitSettings {
    pub(crate) cache: Arc<KernelCache>,
    pub(crate) forecasts: Arc<Forecasts>,
    /// The most kernels to compile at once.
    pub(crate) threads: usize,
}

/// The modules that are loaded on one GPU, and the means to get more.
pub(super) struct Modules {
    settings: JitSettings,
    compiler: Compiler,
    loaded: Mutex<HashMap<Source, Arc<Module>>>,
}

impl Modules {
    /// If the cache is empty, what is forecast begins to compile at once.
    pub(super) fn new(settings: JitSettings, compiler: Compiler) -> Self {
        let modules = Self { settings, compiler, loaded: Mutex::default() };
        if modules.settings.cache.is_empty() {
            modules.compile_ahead(None);
        }
        modules
    }

    fn binary(&self, source: &Source, may_compile: bool) -> Result<Binary> {
        let JitSettings { cache, forecasts, .. } = &self.settings;
        if let Some(batch) = forecasts.batch_with(source) {
            return batch.fetch(source);
        }
        if let Some(binary) = cache.find(source, &self.compiler) {
            return Ok(binary);
        }
        if !may_compile {
            return Err(Error::NotCompiled { kernel: source.template.path });
        }
        let path = source.template.path;
        burble::say!("missing kernel", path, "{path} is not in the cache, and is not being compiled yet");
        match self.compile_ahead(Some(source)) {
            Some(batch) => batch.fetch(source),
            None => cache.fetch(source, &self.compiler, None),
        }
    }

    fn compile_ahead(&self, missing: Option<&Source>) -> Option<Arc<Batch>> {
        let JitSettings { cache, forecasts, threads } = &self.settings;
        if *threads == 1 {
            return None;
        }
        forecasts.start(missing, || Batch::new(cache.clone(), self.compiler, *threads))
    }
}

impl Device {
    /// Says which kernels are about to be asked for, on a GPU of a given compute capability. `predict` is called only
    /// if some kernel is missing from the caches while the result lives.
    pub(crate) fn forecast(&self, predict: impl FnOnce(u32) -> Needs + Send + 'static) -> Forecast<'_> {
        self.modules.settings.forecasts.add(predict)
    }

    /// A handle on which a kernel that no cache has is an [`Error::NotCompiled`].
    pub(crate) fn without_compiler(&self) -> Self {
        Self { may_compile: false, ..self.another_handle() }
    }

    #[cfg(test)]
    pub(crate) fn loaded_sources(&self) -> Vec<Source> {
        lock(&self.modules.loaded).keys().cloned().collect()
    }

    /// The module for a source, which is compiled if no cache has it.
    pub(crate) fn module(&self, source: Source) -> Result<Arc<Module>> {
        Ok(self.modules(vec![source])?.remove(0))
    }

    /// The modules for `sources`, in order. Those that must be compiled are compiled in parallel.
    pub(crate) fn modules(&self, sources: Vec<Source>) -> Result<Vec<Arc<Module>>> {
        self.preload(&sources)?;
        let loaded = lock(&self.modules.loaded);
        let modules: Vec<_> = sources.iter().map(|source| loaded[source].clone()).collect();
        for module in &modules {
            module.announce();
        }
        Ok(modules)
    }

    /// Loads modules that will be asked for soon, so that they compile side by side.
    pub(crate) fn preload(&self, sources: &[Source]) -> Result<()> {
        let Modules { settings, loaded, .. } = &*self.modules;
        let missing: Vec<&Source> = sources.iter().filter(|source| !lock(loaded).contains_key(source)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let _timer = Timer::new("compile or load kernels", Activity::Compilation).counting(missing.len(), "modules");
        let modules = host::map_each(&missing, |source| {
            let start = Instant::now();
            Module::load(&self.context, source.template, &self.modules.binary(source, self.may_compile)?, start)
        });
        settings.cache.warn_once();
        for (source, module) in missing.into_iter().zip(modules) {
            lock(loaded).entry(source.clone()).or_insert(Arc::new(module?));
        }
        Ok(())
    }

    /// A module that is compiled now, and that no cache keeps.
    pub(super) fn uncached_module(&self, source: &Source) -> Result<Module> {
        let start = Instant::now();
        let cubin = self.modules.compiler.compile(source, None)?;
        let binary = Binary { key: source.template.name(), cubin, origin: Origin::Compiler };
        Module::load(&self.context, source.template, &binary, start)
    }
}
