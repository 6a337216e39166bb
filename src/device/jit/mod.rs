//! From a template and a prelude to a loaded module: memory first, then the disk cache, then NVRTC.

mod cache;
mod compile;
mod module;
mod source;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use cache::{CachedKernel, KernelCache};
pub(crate) use compile::compiler_version;
pub(crate) use module::Module;
pub(crate) use source::{Source, Template};

use super::{Device, lock};
use crate::{Result, burble, host};

pub(super) struct Modules {
    cache: KernelCache,
    architecture: String,
    loaded: Mutex<HashMap<Source, Arc<Module>>>,
}

impl Modules {
    pub(super) fn new(cache: KernelCache, architecture: String) -> Self {
        Self { cache, architecture, loaded: Mutex::default() }
    }
}

impl Device {
    pub(crate) fn module(&self, source: Source) -> Result<Arc<Module>> {
        Ok(self.modules(vec![source])?.remove(0))
    }

    /// The modules for `sources`, in order. Those that must be compiled are compiled in parallel.
    pub(crate) fn modules(&self, sources: Vec<Source>) -> Result<Vec<Arc<Module>>> {
        self.preload(&sources)?;
        let loaded = lock(&self.modules.loaded);
        let modules = sources.iter().map(|source| loaded[source].clone());
        Ok(modules.inspect(|module| module.announce(true)).collect())
    }

    /// The module of `report.cu`, which the burble mentions only once.
    pub(super) fn reporter(&self) -> Result<Arc<Module>> {
        let source = Source::new(Template::Report);
        self.preload(std::slice::from_ref(&source))?;
        let module = lock(&self.modules.loaded)[&source].clone();
        module.announce(false);
        Ok(module)
    }

    /// Loads modules that will be asked for soon, so that they compile side by side.
    pub(crate) fn preload(&self, sources: &[Source]) -> Result<()> {
        let Modules { cache, architecture, loaded } = &self.modules;
        let missing: Vec<&Source> = sources.iter().filter(|source| !lock(loaded).contains_key(source)).collect();
        if !missing.is_empty() {
            let _span = burble::span!("load kernels");
            let fetched = host::map_each(&missing, |source| {
                let start = Instant::now();
                Module::load(&self.context, &cache.fetch(source, architecture)?, start)
            });
            cache.warn_once();
            for (source, module) in missing.into_iter().zip(fetched) {
                lock(loaded).entry(source.clone()).or_insert(Arc::new(module?));
            }
        }
        Ok(())
    }
}
