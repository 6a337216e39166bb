//! A CUBIN loaded on the device.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Template;
use super::cache::{Binary, Origin};
use crate::device::context::{Context, Handle};
use crate::device::libraries::driver::{cuda, fetch};
use crate::device::libraries::types;
use crate::host::lock;
use crate::{Result, burble};

pub(crate) struct Module {
    pub(in crate::device) template: &'static Template,
    key: String,
    /// Where it came from and how long that took, until the burble has said so.
    news: Mutex<Option<(Origin, Duration)>>,
    context: Arc<Context>,
    raw: Handle<types::CUmodule>,
    /// The kernels that have been looked up.
    functions: Mutex<Vec<Function>>,
}

struct Function {
    entry: &'static CStr,
    raw: Handle<types::CUfunction>,
    /// The most dynamic shared memory that the driver has been told to allow. It only grows.
    max_shared_bytes: usize,
}

impl Module {
    /// `start` is when the search for the binary began.
    pub(super) fn load(
        context: &Arc<Context>,
        template: &'static Template,
        binary: &Binary,
        start: Instant,
    ) -> Result<Self> {
        context.enter()?;
        // SAFETY: the image is NVRTC's output, fresh or under a checksum, and the call writes the handle.
        let raw = unsafe { fetch("load a kernel", |raw| cuda().cuModuleLoadData(raw, binary.cubin.as_ptr().cast()))? };
        Ok(Self {
            template,
            key: binary.key.clone(),
            news: Mutex::new(Some((binary.origin, start.elapsed()))),
            context: context.clone(),
            raw: Handle(raw),
            functions: Mutex::default(),
        })
    }

    /// Tells the burble where the module came from, if this is its first use.
    pub(super) fn announce(&self) {
        let Some((origin, time)) = lock(&self.news).take() else { return };
        let (topic, how) = match origin {
            Origin::Compiler => ("compiled", "compiled"),
            Origin::Disk => ("loaded", "loaded from the cache"),
        };
        burble::say!(topic, self.key, "kernel {}: {how}, ready after {time:.1?}", self.key);
    }

    /// The kernel named `entry`, allowed to run with `shared_bytes` of dynamic shared memory.
    pub(in crate::device) fn function(&self, entry: &'static CStr, shared_bytes: usize) -> Result<types::CUfunction> {
        const ACTION: &str = "prepare a kernel";
        let mut functions = lock(&self.functions);
        let is_ready = |function: &&Function| function.entry == entry && function.max_shared_bytes >= shared_bytes;
        if let Some(function) = functions.iter().find(is_ready) {
            return Ok(function.raw.0);
        }
        self.context.enter()?;
        let attribute = types::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the module is loaded until `drop`, and the first call writes the handle.
        unsafe {
            let function = fetch(ACTION, |function| cuda().cuModuleGetFunction(function, self.raw.0, entry.as_ptr()))?;
            cuda().cuFuncSetAttribute(function, attribute, shared_bytes as i32).check(ACTION)?;
            functions.retain(|function| function.entry != entry);
            functions.push(Function { entry, raw: Handle(function), max_shared_bytes: shared_bytes });
            Ok(function)
        }
    }

    /// The blocks of a kernel that the whole GPU holds at once, each with these threads and this dynamic shared memory.
    pub(in crate::device) fn blocks_at_once(
        &self,
        entry: &'static CStr,
        threads: usize,
        shared_bytes: usize,
    ) -> Result<usize> {
        let function = self.function(entry, shared_bytes)?;
        self.context.enter()?;
        // SAFETY: the function is this module's, and the call writes the count.
        let per_multiprocessor = unsafe {
            fetch("size a launch", |blocks| {
                cuda().cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads as i32, shared_bytes)
            })?
        };
        Ok(per_multiprocessor.max(1) as usize * self.multiprocessors())
    }

    pub(in crate::device) fn multiprocessors(&self) -> usize {
        self.context.info.multiprocessors as usize
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.context.finish(self.context.stream).is_ok() {
            // SAFETY: none of its kernels is running, and the handle is ours.
            unsafe { cuda().cuModuleUnload(self.raw.0) };
        }
    }
}
