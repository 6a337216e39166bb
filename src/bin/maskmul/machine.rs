//! The commands about this machine: its devices and its kernel cache.

use bytesize::ByteSize;
use maskmul::algebra::Semiring;
use maskmul::{Engine, GpuInfo, KernelCache, Result};

use crate::args::{CacheAction, Options};
use crate::report::Report;

/// The GPU counts as usable only once a kernel has been compiled for it and has run on it.
pub fn devices(options: &Options) -> Result<Report> {
    // With `--backend gpu`, building the engine fails if the GPU does not start.
    let engine = options.engine()?;
    let tested = engine.test_gpu();
    let gpu = match &tested {
        Ok(gpu) => describe(gpu),
        Err(cause) => cause.to_string(),
    };
    let compiler = match Engine::compiler_version() {
        Ok((major, minor)) => format!("NVRTC {major}.{minor}"),
        Err(cause) => cause.to_string(),
    };
    Ok(Report::default()
        .with("cpu", format!("{} threads, {}", engine.threads(), engine.simd()))
        .with("gpu_usable", tested.is_ok())
        .with("gpu", gpu)
        .with("compiler", compiler)
        .and(folder(&KernelCache::new(None))))
}

fn describe(gpu: &GpuInfo) -> String {
    let memory = ByteSize(gpu.memory);
    format!("{}, {}, {} multiprocessors, {memory}", gpu.name, gpu.architecture(), gpu.multiprocessors)
}

pub fn cache(action: CacheAction, options: &Options) -> Result<Report> {
    let cache = KernelCache::new(None);
    let report = folder(&cache);
    Ok(match action {
        CacheAction::List => {
            let kernels = cache.list()?;
            let list: Vec<_> = kernels
                .iter()
                .map(|kernel| Report::default().with("key", kernel.key.as_str()).with("bytes", kernel.bytes))
                .collect();
            report
                .with("count", kernels.len())
                .with("bytes", kernels.iter().map(|kernel| kernel.bytes).sum::<u64>())
                .with("kernels", list)
        }
        CacheAction::Clear => report.with("removed", cache.clear()?),
        CacheAction::Warm { mut semiring, graphs, r#type, arch } => {
            let architecture = match arch {
                Some(name) => name,
                None => options.engine()?.gpu()?.architecture(),
            };
            let mut compiled = 0;
            if graphs || semiring.is_empty() {
                compiled += cache.warm_graphs(&architecture)?;
            }
            if semiring.is_empty() {
                semiring.push("plus_times".into());
            }
            for name in &semiring {
                for &ty in &r#type {
                    compiled += cache.warm(Semiring::named(name, ty)?, &architecture)?;
                }
            }
            report.with("architecture", architecture).with("compiled", compiled)
        }
    })
}

fn folder(cache: &KernelCache) -> Report {
    Report::default().with("cache", cache.dir().map(|dir| dir.display().to_string()))
}
