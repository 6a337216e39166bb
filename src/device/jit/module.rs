//! A CUBIN loaded on the device.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cudarc::driver::sys;

use super::cache::Binary;
use crate::device::context::{Context, Handle, check, fetch};
use crate::device::lock;
use crate::{Error, Result, burble};

pub(crate) struct Module {
    key: String,
    /// How it was obtained and how long that took, until its first use has been reported.
    origin: Mutex<Option<(&'static str, Duration)>>,
    context: Arc<Context>,
    raw: Handle<sys::CUmodule>,
    functions: Mutex<Vec<(&'static CStr, Handle<sys::CUfunction>)>>,
}

impl Module {
    pub(super) fn load(context: &Arc<Context>, binary: &Binary, start: Instant) -> Result<Self> {
        context.enter()?;
        // SAFETY: the image is NVRTC's output, fresh or under a checksum, and the call writes the handle.
        let raw = unsafe { fetch("load a kernel", |raw| sys::cuModuleLoadData(raw, binary.cubin.as_ptr().cast())) };
        let raw = raw.map_err(|refusal| match (refusal, context.info.cuda, super::compiler_version()) {
            (Error::Gpu { action, cause }, driver, Ok(nvrtc)) if driver < nvrtc => {
                let [driver, nvrtc] = [driver, nvrtc].map(|(major, minor)| format!("{major}.{minor}"));
                let advice = format!("update the driver, or put NVRTC {driver} first on LD_LIBRARY_PATH");
                Error::Gpu {
                    action,
                    cause: format!("{cause}; the driver is for CUDA {driver} and NVRTC is {nvrtc}, so {advice}"),
                }
            }
            (refusal, ..) => refusal,
        })?;
        let origin =
            Mutex::new(Some((if binary.compiled { "compiled" } else { "cached on disk, loaded" }, start.elapsed())));
        Ok(Self {
            key: binary.key.clone(),
            origin,
            context: context.clone(),
            raw: Handle(raw),
            functions: Mutex::default(),
        })
    }

    /// Says how it was obtained, if that is news or `always`.
    pub(super) fn announce(&self, always: bool) {
        match lock(&self.origin).take() {
            Some((origin, time)) => burble::say!("  kernel {}: {origin} in {time:.1?}", self.key),
            None if always => burble::say!("  kernel {}: cached in memory", self.key),
            None => {}
        }
    }

    /// The kernel named `entry`, which always runs with `shared_bytes` of dynamic shared memory.
    pub(in crate::device) fn function(&self, entry: &'static CStr, shared_bytes: usize) -> Result<sys::CUfunction> {
        const FIND: &str = "prepare a kernel";
        let mut functions = lock(&self.functions);
        if let Some((_, function)) = functions.iter().find(|(name, _)| *name == entry) {
            return Ok(function.0);
        }
        // SAFETY: the module is loaded until `drop`, and the first call writes the handle.
        unsafe {
            let function = fetch(FIND, |function| sys::cuModuleGetFunction(function, self.raw.0, entry.as_ptr()))?;
            let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            check(FIND, sys::cuFuncSetAttribute(function, attribute, shared_bytes as i32))?;
            functions.push((entry, Handle(function)));
            Ok(function)
        }
    }

    /// The blocks of a kernel, of the usual size and with no dynamic shared memory, that the whole GPU holds at once.
    pub(in crate::device) fn resident_blocks(&self, entry: &'static CStr) -> Result<usize> {
        self.context.enter()?;
        let function = self.function(entry, 0)?;
        // SAFETY: the function is this module's, and the call writes the count.
        let each = unsafe {
            fetch("size a launch", |blocks| {
                sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, crate::device::BLOCK as i32, 0)
            })?
        };
        Ok(each.max(1) as usize * self.context.info.multiprocessors as usize)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.context.finish(self.context.stream).is_ok() {
            // SAFETY: none of its kernels is running, and the handle is ours.
            unsafe { sys::cuModuleUnload(self.raw.0) };
        }
    }
}
