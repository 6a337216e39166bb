//! The types and the constants of NVIDIA's headers that maskmul uses, under the names that they have there.
#![allow(non_camel_case_types)]

use std::ffi::{c_int, c_uint, c_void};

/// Declares handles: pointers to objects that only the library looks into.
macro_rules! handles {
    ($($handle:ident -> $object:ident;)*) => {$(
        #[repr(C)]
        pub(in crate::device) struct $object([u8; 0]);
        pub(in crate::device) type $handle = *mut $object;
    )*};
}

handles! {
    CUcontext -> CUctx_st;
    CUevent -> CUevent_st;
    CUfunction -> CUfunc_st;
    CUgraph -> CUgraph_st;
    CUgraphExec -> CUgraphExec_st;
    CUmemoryPool -> CUmemPoolHandle_st;
    CUmodule -> CUmod_st;
    CUstream -> CUstream_st;
    cublasHandle_t -> cublasContext;
    nvrtcProgram -> nvrtcProgram_st;
}

pub(in crate::device) type CUdevice = c_int;
pub(in crate::device) type CUdeviceptr = u64;

/// Declares the values of C enums, which are passed as integers.
macro_rules! constants {
    ($($ty:ty { $($name:ident = $value:literal),* $(,)? })*) => {
        $($(pub(in crate::device) const $name: $ty = $value;)*)*
    };
}

constants! {
    c_uint {
        CUDA_SUCCESS = 0,
        CUDA_ERROR_OUT_OF_MEMORY = 2,
        CUDA_ERROR_STUB_LIBRARY = 34,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115,
        CU_EVENT_DISABLE_TIMING = 2,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
        CU_MEM_ALLOCATION_TYPE_PINNED = 1,
        CU_MEM_LOCATION_TYPE_DEVICE = 1,
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4,
        CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1,
        CU_STREAM_NON_BLOCKING = 1,

        NVRTC_SUCCESS = 0,
        NVRTC_ERROR_COMPILATION = 6,

        CUBLAS_STATUS_SUCCESS = 0,
        CUBLAS_COMPUTE_32F = 68,
        CUBLAS_COMPUTE_64F = 70,
        CUBLAS_OP_N = 0,
        CUBLAS_OP_T = 1,
        CUBLAS_POINTER_MODE_HOST = 0,
        CUBLAS_POINTER_MODE_DEVICE = 1,
        CUDA_R_32F = 0,
        CUDA_R_64F = 1,
        CUDA_C_32F = 4,
        CUDA_C_64F = 5,
    }
    c_int { CUBLAS_GEMM_DEFAULT = -1 }
}

/// What a memory pool is made with. It has 88 bytes in every version of the driver.
#[repr(C)]
pub(in crate::device) struct CUmemPoolProps {
    pub(in crate::device) allocation_type: c_uint,
    pub(in crate::device) handle_types: c_uint,
    pub(in crate::device) location_type: c_uint,
    pub(in crate::device) location_id: CUdevice,
    pub(in crate::device) win32_security_attributes: *mut c_void,
    /// Later drivers have more fields here, for which zero is the default.
    pub(in crate::device) reserved: [u8; 64],
}
