//! The compiler for one architecture: an NVRTC that suits it, and the options that a source is compiled with.

use std::sync::atomic::AtomicBool;

use super::source::Source;
use super::template::HEADERS;
use crate::device::info::{GpuChoice, GpuInfo, OLDEST_CAPABILITY};
use crate::device::libraries::Version;
use crate::device::libraries::compile::{Failure, File};
use crate::device::libraries::driver::Driver;
use crate::device::libraries::nvrtc::{Needs, Nvrtc};
use crate::error::ensure;
use crate::{Error, Result, burble};

#[derive(Clone, Copy)]
pub(crate) struct Compiler {
    nvrtc: &'static Nvrtc,
    /// The compute capability to compile for, such as 90.
    pub(crate) capability: u32,
}

impl Compiler {
    /// A compiler whose kernels this GPU and its driver run.
    pub(in crate::device) fn for_gpu(gpu: &GpuInfo) -> Result<Self> {
        let capability = gpu.capability_number();
        let nvrtc = Nvrtc::find(Needs { driver: Some(Driver::get()?.version), capability: Some(capability) })?;
        burble::say!("compiler", nvrtc.path.display(), "compiler: NVRTC {}, {}", nvrtc.version, nvrtc.path.display());
        Ok(Self { nvrtc, capability })
    }

    /// A compiler for an architecture such as `sm_90`, which this machine need not have. If it has a driver, the NVRTC
    /// that an engine would take is preferred, so that the engine finds what this one compiled.
    pub(crate) fn for_architecture(name: &str) -> Result<Self> {
        let capability = name.strip_prefix("sm_").and_then(|digits| digits.parse().ok()).unwrap_or(0);
        ensure!(
            capability >= OLDEST_CAPABILITY,
            "the architecture {name:?} is not sm_{OLDEST_CAPABILITY} or later; write it as in sm_90"
        );
        let needs = Needs { driver: Driver::get().ok().map(|driver| driver.version), capability: Some(capability) };
        let nvrtc = Nvrtc::find(needs).or_else(|_| Nvrtc::find(Needs { driver: None, ..needs }))?;
        Ok(Self { nvrtc, capability })
    }

    /// The version of the NVRTC that the first GPU takes, or with no usable GPU, of the first NVRTC that is found.
    pub(crate) fn default_version() -> Result<Version> {
        match GpuInfo::of(GpuChoice::default()) {
            Ok(gpu) => Ok(Self::for_gpu(&gpu)?.version()),
            Err(_) => Ok(Nvrtc::find(Needs::default())?.version),
        }
    }

    pub(super) fn version(&self) -> Version {
        self.nvrtc.version
    }

    /// The CUBIN of a source. Only a mistake in the source is an [`Error::Compile`]. See [`Nvrtc::compile`] for
    /// `is_abandoned`.
    pub(super) fn compile(&self, source: &Source, is_abandoned: Option<&AtomicBool>) -> Result<Vec<u8>> {
        let kernel = source.template.path;
        let main = File { name: &format!("{}.cu", source.template.name()), text: &source.text() };
        let options = options(source, self.capability, self.version());
        self.nvrtc.compile(main, HEADERS, &options, is_abandoned).map_err(|failure| match failure {
            Failure::Source(log) => Error::Compile { kernel, log },
            Failure::Compiler(cause) => Error::Gpu { action: "compile a kernel", cause },
        })
    }
}

pub(super) fn options(source: &Source, capability: u32, nvrtc: Version) -> Vec<String> {
    let mut options = vec![format!("--gpu-architecture=sm_{capability}"), "--std=c++17".into()];
    // This leaves out textures and the device runtime. It shortens parsing, which only one thread can do at a time.
    if nvrtc >= (Version { major: 12, minor: 4 }) {
        options.push("--minimal".into());
    }
    // NVRTC would fuse a user's `a * b + c * d` into one rounding and a product, so that an operator which commutes on
    // the CPU would not commute here. Other operators round every step by themselves; see `value::plus`.
    if source.has_record() {
        options.push("--fmad=false".into());
    }
    options
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::Compiler;
    use crate::Error;
    use crate::device::{Kernel, KernelSignature, Parameter, Prelude, Ptr, PtrMut, Template, parameters};

    parameters! {
        struct Range<'a> { items: Ptr<'a, u32>, count: usize }

        struct Probe<'a> for probe { range: Range<'a>, out: PtrMut<'a, u64> }
    }

    const MATCHING: &str = "#include \"common/warp.cuh\"\n\
        struct Range { const u32* items; u64 count; };\n\
        KERNEL(probe, BLOCK)(Range range, u64* out) {}\n";

    #[test]
    fn a_kernel_that_disagrees_with_its_parameter_struct_does_not_compile() {
        let Ok(compiler) = Compiler::for_architecture("sm_90") else {
            return std::io::stderr().write_all(b"SKIPPED: the checks of parameters: they need NVRTC\n").unwrap();
        };
        let compile = |text: String| {
            const KERNELS: &[KernelSignature] = &[KernelSignature { entry: Probe::ENTRY, check: Probe::check }];
            let template = Template { path: "probe.cu", text: text.leak(), kernels: KERNELS, constants: &[] };
            compiler.compile(&Box::leak(Box::new(template)).with(Prelude::new()), None)
        };
        compile(MATCHING.into()).unwrap();
        let mistakes = [
            ("const u32* items; u64 count;", "u64 count; const u32* items;", "probe.range.items has another offset"),
            ("const u32* items", "const u64* items", "probe.range.items.item has another type"),
            ("u64* out", "const u64* out", "probe.out has another type"),
            ("u64* out", "u64* out, u64 more", "probe has another size"),
        ];
        for (right, wrong, complaint) in mistakes {
            let error = compile(MATCHING.replace(right, wrong)).unwrap_err();
            assert!(matches!(&error, Error::Compile { log, .. } if log.contains(complaint)), "{error}");
        }
    }
}
