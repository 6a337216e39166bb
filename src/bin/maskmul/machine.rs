//! The commands about this machine: its devices and its kernel cache.

use bytesize::ByteSize;
use maskmul::algebra::Semiring;
use maskmul::{Engine, KernelCache, Result};

use crate::args::{CacheAction, Options};
use crate::report::Report;

pub fn devices(options: &Options) -> Result<Report> {
    let engine = options.engine()?;
    let gpu = engine.gpu().map(|gpu| {
        format!(
            "{}, {}, {} multiprocessors, {}",
            gpu.name,
            gpu.architecture(),
            gpu.multiprocessors,
            ByteSize(gpu.memory)
        )
    });
    let compiler = Engine::compiler_version().map(|(major, minor)| format!("NVRTC {major}.{minor}"));
    let report = Report::default()
        .with("cpu", format!("{} threads, {}", engine.threads(), engine.simd()))
        .with("gpu_usable", gpu.is_ok());
    let [gpu, compiler] = [gpu, compiler].map(|part| part.unwrap_or_else(|missing| missing.to_string()));
    Ok(report.with("gpu", gpu).with("compiler", compiler).and(folder(&KernelCache::new(None))))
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
        CacheAction::Warm { semiring, r#type, arch } => {
            let architecture = arch.map_or_else(|| options.engine()?.gpu().map(|gpu| gpu.architecture()), Ok)?;
            let mut compiled = 0;
            for (name, &ty) in semiring.iter().flat_map(|name| r#type.iter().map(move |ty| (name, ty))) {
                compiled += cache.warm(Semiring::named(name, ty)?, &architecture)?;
            }
            report.with("architecture", architecture).with("compiled", compiled)
        }
    })
}

fn folder(cache: &KernelCache) -> Report {
    Report::default().with("cache", cache.dir().map(|dir| dir.display().to_string()))
}
