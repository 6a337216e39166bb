//! The CUDA driver's functions, and how the driver is found.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::types::{
    CUDA_ERROR_STUB_LIBRARY, CUDA_SUCCESS, CUcontext, CUdevice, CUdeviceptr, CUevent, CUfunction, CUgraph, CUgraphExec,
    CUmemPoolProps, CUmemoryPool, CUmodule, CUstream,
};
use super::{Version, function_table, open, search};
use crate::{Error, Result};

/// The name without a version, `libcuda.so`, is never tried: CUDA toolkits have a stub of that name for the linker.
const NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
const OLDEST_MAJOR_VERSION: i32 = 12;
const INSTALL: &str = "install version 525 or later from your distribution or from https://www.nvidia.com/drivers";

function_table! {
    /// The driver's functions.
    struct Functions -> Status {
        fn cuInit(flags: c_uint);
        fn cuGetErrorName(status: Status, name: *mut *const c_char);
        fn cuDriverGetVersion(version: *mut c_int);
        fn cuDeviceGetCount(count: *mut c_int);
        fn cuDeviceGet(device: *mut CUdevice, number: c_int);
        fn cuDeviceGetName(name: *mut c_char, room: c_int, device: CUdevice);
        fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: CUdevice);
        fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
        fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
        fn cuDevicePrimaryCtxRelease_v2(device: CUdevice);
        fn cuCtxSetCurrent(context: CUcontext);

        fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
        fn cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const CUmemPoolProps);
        fn cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: c_uint, value: *mut c_void);
        fn cuMemPoolDestroy(pool: CUmemoryPool);
        fn cuMemAllocFromPoolAsync(address: *mut CUdeviceptr, bytes: usize, pool: CUmemoryPool, stream: CUstream);
        fn cuMemFreeAsync(address: CUdeviceptr, stream: CUstream);
        fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
        fn cuMemFree_v2(address: CUdeviceptr);
        fn cuMemHostAlloc(start: *mut *mut c_void, bytes: usize, flags: c_uint);
        fn cuMemFreeHost(start: *mut c_void);
        fn cuMemcpyHtoDAsync_v2(target: CUdeviceptr, source: *const c_void, bytes: usize, stream: CUstream);
        fn cuMemcpyDtoHAsync_v2(target: *mut c_void, source: CUdeviceptr, bytes: usize, stream: CUstream);
        fn cuMemsetD32Async(target: CUdeviceptr, word: c_uint, count: usize, stream: CUstream);

        fn cuStreamCreate(stream: *mut CUstream, flags: c_uint);
        fn cuStreamDestroy_v2(stream: CUstream);
        fn cuMemcpyDtoDAsync_v2(target: CUdeviceptr, source: CUdeviceptr, bytes: usize, stream: CUstream);
        fn cuCtxSynchronize();
        fn cuStreamSynchronize(stream: CUstream);
        fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
        fn cuEventCreate(event: *mut CUevent, flags: c_uint);
        fn cuEventDestroy_v2(event: CUevent);
        fn cuEventRecord(event: CUevent, stream: CUstream);
        fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
        fn cuEventSynchronize(event: CUevent);

        fn cuStreamBeginCapture_v2(stream: CUstream, mode: c_uint);
        fn cuStreamEndCapture(stream: CUstream, graph: *mut CUgraph);
        fn cuGraphInstantiateWithFlags(executable: *mut CUgraphExec, graph: CUgraph, flags: u64);
        fn cuGraphLaunch(executable: CUgraphExec, stream: CUstream);
        fn cuGraphDestroy(graph: CUgraph);
        fn cuGraphExecDestroy(executable: CUgraphExec);

        fn cuModuleLoadData(module: *mut CUmodule, image: *const c_void);
        fn cuModuleUnload(module: CUmodule);
        fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
        fn cuFuncSetAttribute(function: CUfunction, attribute: c_uint, value: c_int);
        fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
            blocks: *mut c_int, function: CUfunction, threads: c_int, shared_bytes: usize,
        );
        fn cuLaunchKernel(
            function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
            block_z: c_uint, shared_bytes: c_uint, stream: CUstream, parameters: *mut *mut c_void,
            extra: *mut *mut c_void,
        );
        fn cuLaunchCooperativeKernel(
            function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
            block_z: c_uint, shared_bytes: c_uint, stream: CUstream, parameters: *mut *mut c_void,
        );
    }
}

/// What a driver call returns.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(in crate::device) struct Status(u32);

impl Status {
    pub(in crate::device) fn is(self, code: c_uint) -> bool {
        self.0 == code
    }

    /// Turns a failure into an error that says "the GPU failed to `action`".
    pub(in crate::device) fn check(self, action: &'static str) -> Result<()> {
        match self.is(CUDA_SUCCESS) {
            true => Ok(()),
            false => Err(Error::Gpu { action, cause: self.name(cuda()) }),
        }
    }

    fn name(self, functions: &Functions) -> String {
        let mut name = std::ptr::null();
        // SAFETY: on success the call has written a pointer to a static C string.
        unsafe {
            match functions.cuGetErrorName(self, &mut name).is(CUDA_SUCCESS) {
                true => CStr::from_ptr(name).to_string_lossy().into_owned(),
                false => format!("CUDA error {}", self.0),
            }
        }
    }
}

/// Makes a driver call that returns its result through a pointer.
///
/// # Safety
/// `call` must write to the pointer whenever it reports success.
pub(in crate::device) unsafe fn fetch<T>(action: &'static str, call: impl FnOnce(*mut T) -> Status) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    call(value.as_mut_ptr()).check(action)?;
    // SAFETY: the caller's contract.
    Ok(unsafe { value.assume_init() })
}

/// A driver that has started and has found a GPU.
pub(in crate::device) struct Driver {
    functions: Functions,
    /// The newest version of CUDA that it runs.
    pub(in crate::device) version: Version,
    /// The GPUs that this process may use. There is at least one.
    pub(in crate::device) gpu_count: usize,
}

impl Driver {
    /// The process's driver, which the first call loads and starts.
    pub(in crate::device) fn get() -> Result<&'static Self> {
        static DRIVER: OnceLock<Result<Driver, String>> = OnceLock::new();
        DRIVER.get_or_init(Self::find).as_ref().map_err(|reason| Error::NoGpu(reason.clone()))
    }

    /// Starts the first library of the driver's name that is not a stub. The system's own search goes first, so that
    /// this is the driver that other libraries in the process use.
    fn find() -> Result<Self, String> {
        let mut reason = format!("the NVIDIA driver ({NAME}) was not found; {INSTALL}");
        let system_choice = PathBuf::from(NAME);
        for path in [vec![system_choice], search::candidates(&[NAME.into()])].concat() {
            let Ok(library) = open(&path) else { continue };
            let functions = Functions::resolve(library)
                .map_err(|cause| format!("the NVIDIA driver is too old or damaged ({cause}); {INSTALL}"))?;
            // SAFETY: the flags must be zero.
            let status = unsafe { functions.cuInit(0) };
            if !status.is(CUDA_ERROR_STUB_LIBRARY) {
                return Self::describe(functions, status);
            }
            // The stub is unloaded here. Otherwise cuBLAS, which asks for the driver by name, would be given it.
            reason = format!("the only {NAME} is a stub from a CUDA toolkit, and not the NVIDIA driver; {INSTALL}");
        }
        Err(reason)
    }

    /// `started` is what `cuInit` returned.
    fn describe(functions: Functions, started: Status) -> Result<Self, String> {
        let mut version = 0;
        let mut gpu_count = 0;
        // SAFETY: each call writes one integer, or fails and leaves it zero.
        unsafe {
            functions.cuDriverGetVersion(&mut version);
            functions.cuDeviceGetCount(&mut gpu_count);
        }
        let version = Version { major: version / 1000, minor: version % 1000 / 10 };
        let reason = if !started.is(CUDA_SUCCESS) || gpu_count < 1 {
            format!("the NVIDIA driver found no GPU ({}); check `nvidia-smi`", started.name(&functions))
        } else if version.major < OLDEST_MAJOR_VERSION {
            format!("the NVIDIA driver is for CUDA {version}, which is older than 12; {INSTALL}")
        } else {
            return Ok(Self { functions, version, gpu_count: gpu_count as usize });
        };
        // A driver that has been started may have threads of its own, so it is never unloaded.
        std::mem::forget(functions);
        Err(reason)
    }
}

/// The driver's functions, for code that can only run once [`Driver::get`] has succeeded.
pub(in crate::device) fn cuda() -> &'static Functions {
    &Driver::get().expect("a GPU was found through the driver").functions
}
