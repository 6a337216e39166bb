//! Finding the GPU, and the driver objects that live as long as anything on it does.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::sync::Mutex;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use super::buffer::Ledger;
use super::transfer::Lane;
use crate::{Error, Result};

/// Streams beside the main one, for kernels that may run at the same time.
const SIDE_STREAMS: usize = 4;
const OLDEST_DRIVER: i32 = 12_000;
const OLDEST_CAPABILITY: (u32, u32) = (7, 5);

/// A driver handle. The driver lets any thread use one.
#[derive(Clone, Copy)]
pub(super) struct Handle<Raw>(pub(super) Raw);

// SAFETY: the driver API is thread-safe, and handles are never dereferenced here.
unsafe impl<Object> Send for Handle<*mut Object> {}
// SAFETY: as for `Send`.
unsafe impl<Object> Sync for Handle<*mut Object> {}

pub(super) type Stream = Handle<sys::CUstream>;
pub(super) type Event = Handle<sys::CUevent>;

pub(super) fn check(action: &'static str, status: CUresult) -> Result<()> {
    match status {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Error::Gpu { action, cause: format!("{status:?}") }),
    }
}

/// Runs a driver call that returns its result through a pointer.
///
/// # Safety
/// `call` must write to the pointer whenever it reports success.
pub(super) unsafe fn fetch<T>(action: &'static str, call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    check(action, call(value.as_mut_ptr()))?;
    // SAFETY: the caller's contract.
    Ok(unsafe { value.assume_init() })
}

/// What the driver says about a GPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// The product name.
    pub name: String,
    /// Compute capability, major and minor.
    pub capability: (u32, u32),
    /// Streaming multiprocessors.
    pub multiprocessors: u32,
    /// Device memory in bytes.
    pub memory: u64,
    /// The newest version of CUDA that the driver knows.
    pub(super) cuda: (i32, i32),
    handle: sys::CUdevice,
}

impl GpuInfo {
    /// One of the GPUs that `CUDA_VISIBLE_DEVICES` allows, counted round and round.
    pub(crate) fn numbered(number: usize) -> Result<Self> {
        const ASK: &str = "describe itself";
        let no_gpu = |why: String| Err(Error::NoGpu(why));
        // SAFETY: no call is made unless the library loads, and each gets a place of the type and size it expects.
        unsafe {
            if !sys::is_culib_present() {
                return no_gpu(
                    "the NVIDIA driver (libcuda) was not found; install version 525 or later from your \
                     distribution or from https://www.nvidia.com/drivers"
                        .into(),
                );
            }
            if let Err(error) = sys::cuInit(0).result() {
                return no_gpu(format!("the NVIDIA driver found no GPU ({:?}); check `nvidia-smi`", error.0));
            }
            let driver = fetch(ASK, |version| sys::cuDriverGetVersion(version))?;
            if driver < OLDEST_DRIVER {
                return no_gpu("the NVIDIA driver is older than CUDA 12; install version 525 or later".into());
            }
            let count = fetch(ASK, |count| sys::cuDeviceGetCount(count))?.max(1) as usize;
            let handle = fetch(ASK, |device| sys::cuDeviceGet(device, (number % count) as i32))?;
            let attribute =
                |which| fetch(ASK, |value| sys::cuDeviceGetAttribute(value, which, handle)).map(|x| x as u32);
            let mut name = [0; 256];
            check(ASK, sys::cuDeviceGetName(name.as_mut_ptr(), 255, handle))?;
            let info = Self {
                name: CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned(),
                capability: (
                    attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                    attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
                ),
                multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
                memory: fetch(ASK, |bytes| sys::cuDeviceTotalMem_v2(bytes, handle))? as u64,
                cuda: (driver / 1000, driver % 1000 / 10),
                handle,
            };
            if info.capability < OLDEST_CAPABILITY {
                return no_gpu(format!(
                    "{} is {}, and the kernels need sm_75 or later",
                    info.name,
                    info.architecture()
                ));
            }
            Ok(info)
        }
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.handle == other.handle
    }

    /// The compute capability as one number, such as 90.
    pub(crate) fn capability_number(&self) -> u32 {
        10 * self.capability.0 + self.capability.1
    }

    /// The name that NVRTC knows this GPU by, such as `sm_90`.
    pub fn architecture(&self) -> String {
        format!("sm_{}", self.capability_number())
    }
}

/// The GPU's primary context, with this crate's own memory pool and streams in it.
pub(super) struct Context {
    pub(super) info: GpuInfo,
    raw: Handle<sys::CUcontext>,
    pub(super) pool: Handle<sys::CUmemoryPool>,
    pub(super) memory: Ledger,
    /// Allocations, kernels and frees are ordered on this stream.
    pub(super) stream: Stream,
    pub(super) side_streams: Mutex<Vec<(Stream, Event)>>,
    pub(super) idle_lanes: Mutex<Vec<Lane>>,
}

impl Context {
    pub(super) fn open(info: GpuInfo, memory_limit: Option<u64>) -> Result<Self> {
        const START: &str = "start";
        // SAFETY: `info` proves that the driver is loaded; the property struct is plain data, valid when zeroed.
        let mut context = unsafe {
            let raw = Handle(fetch(START, |raw| sys::cuDevicePrimaryCtxRetain(raw, info.handle))?);
            check(START, sys::cuCtxSetCurrent(raw.0))?;
            let mut properties = MaybeUninit::<sys::CUmemPoolProps>::zeroed();
            (&raw mut (*properties.as_mut_ptr()).allocType)
                .write(sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED);
            (&raw mut (*properties.as_mut_ptr()).location.type_)
                .write(sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE);
            let pool = Handle(fetch(START, |pool| sys::cuMemPoolCreate(pool, properties.as_ptr()))?);
            // Freed memory stays in the pool: mapping it again costs more than most kernels.
            let (threshold, mut never) = (sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, u64::MAX);
            check(START, sys::cuMemPoolSetAttribute(pool.0, threshold, (&raw mut never).cast()))?;
            let free = fetch(START, |free| sys::cuMemGetInfo_v2(free, &mut 0))? as u64;
            let (memory, stream) = (Ledger::new(memory_limit, free), Handle(std::ptr::null_mut()));
            Self { info, raw, pool, memory, stream, side_streams: Mutex::default(), idle_lanes: Mutex::default() }
        };
        context.stream = context.new_stream()?;
        for _ in 0..SIDE_STREAMS {
            let side = (context.new_stream()?, context.new_event()?);
            super::lock(&context.side_streams).push(side);
        }
        Ok(context)
    }

    /// Makes this the calling thread's context, which every other driver call needs.
    pub(super) fn enter(&self) -> Result<()> {
        // SAFETY: the context is retained until `drop`.
        check("take calls from this thread", unsafe { sys::cuCtxSetCurrent(self.raw.0) })
    }

    pub(super) fn new_stream(&self) -> Result<Stream> {
        self.enter()?;
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the call writes the handle.
        unsafe { fetch("create a stream", |stream| sys::cuStreamCreate(stream, flags)).map(Handle) }
    }

    /// An event for ordering; it keeps no time.
    pub(super) fn new_event(&self) -> Result<Event> {
        let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: the call writes the handle.
        unsafe { fetch("create an event", |event| sys::cuEventCreate(event, flags)).map(Handle) }
    }

    pub(super) fn finish(&self, stream: Stream) -> Result<()> {
        self.enter()?;
        // SAFETY: the stream belongs to this context.
        check("run a kernel or a copy", unsafe { sys::cuStreamSynchronize(stream.0) })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        super::lock(&self.memory.spares).drain(..).for_each(|(_, address)| self.free(address));
        let _ = self.finish(self.stream);
        super::lock(&self.idle_lanes).drain(..).for_each(Lane::release);
        // SAFETY: every buffer and module holds this context, so none is left; each handle is destroyed once.
        unsafe {
            for (stream, event) in super::lock(&self.side_streams).drain(..) {
                sys::cuStreamDestroy_v2(stream.0);
                sys::cuEventDestroy_v2(event.0);
            }
            sys::cuStreamDestroy_v2(self.stream.0);
            sys::cuMemPoolDestroy(self.pool.0);
            sys::cuDevicePrimaryCtxRelease_v2(self.info.handle);
        }
    }
}
