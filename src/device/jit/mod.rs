//! From a template and a prelude to a loaded module: memory first, then the disk cache, then NVRTC.

mod cache;
mod compiler;
mod module;
mod source;
mod template;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use cache::{CachedKernel, KernelCache};
pub(crate) use compiler::Compiler;
pub(crate) use module::Module;
pub(crate) use source::{Prelude, Source};
pub(crate) use template::{KernelSignature, Template, template};

use super::Device;
use crate::host::{self, lock};
use crate::{Result, burble};
use cache::{Binary, Origin};

/// The modules that are loaded on one GPU, and the means to get more.
pub(super) struct Modules {
    cache: KernelCache,
    compiler: Compiler,
    loaded: Mutex<HashMap<Source, Arc<Module>>>,
}

impl Modules {
    pub(super) fn new(cache: KernelCache, compiler: Compiler) -> Self {
        Self { cache, compiler, loaded: Mutex::default() }
    }
}

impl Device {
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
        let Modules { cache, compiler, loaded } = &*self.modules;
        let missing: Vec<&Source> = sources.iter().filter(|source| !lock(loaded).contains_key(source)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let _span = burble::span!("load kernels");
        let modules = host::map_each(&missing, |source| {
            let start = Instant::now();
            Module::load(&self.context, source.template, &cache.fetch(source, compiler)?, start)
        });
        cache.warn_once();
        for (source, module) in missing.into_iter().zip(modules) {
            lock(loaded).entry(source.clone()).or_insert(Arc::new(module?));
        }
        Ok(())
    }

    /// As [`Self::module`], but the burble mentions the module only the first time.
    pub(super) fn quiet_module(&self, source: Source) -> Result<Arc<Module>> {
        self.preload(std::slice::from_ref(&source))?;
        let module = lock(&self.modules.loaded)[&source].clone();
        module.announce_if_new();
        Ok(module)
    }

    /// A module that is compiled now, and that no cache keeps.
    pub(super) fn uncached_module(&self, source: &Source) -> Result<Module> {
        let start = Instant::now();
        let cubin = self.modules.compiler.compile(source)?;
        let binary = Binary { key: source.template.name(), cubin, origin: Origin::Compiler };
        Module::load(&self.context, source.template, &binary, start)
    }
}
