//! cuBLAS's functions, and how a cuBLAS that suits the driver is found.

use std::ffi::{c_int, c_longlong, c_uint, c_void};
use std::path::{Path, PathBuf};

use libloading::Library;

use super::types::{CUBLAS_STATUS_SUCCESS, CUstream, cublasHandle_t};
use super::{MAJOR_VERSIONS, Version, function_table, open, search};
use crate::{Error, Result};

function_table! {
    /// cuBLAS's functions.
    struct Functions -> Status {
        fn cublasCreate_v2(handle: *mut cublasHandle_t);
        fn cublasDestroy_v2(handle: cublasHandle_t);
        fn cublasSetStream_v2(handle: cublasHandle_t, stream: CUstream);
        fn cublasSetPointerMode_v2(handle: cublasHandle_t, mode: c_uint);
        fn cublasGemmEx(
            handle: cublasHandle_t, op_a: c_uint, op_b: c_uint, m: c_int, n: c_int, k: c_int,
            alpha: *const c_void,
            a: *const c_void, a_type: c_uint, lda: c_int,
            b: *const c_void, b_type: c_uint, ldb: c_int,
            beta: *const c_void,
            c: *mut c_void, c_type: c_uint, ldc: c_int,
            compute: c_uint, algorithm: c_int,
        );
        fn cublasGemmStridedBatchedEx(
            handle: cublasHandle_t, op_a: c_uint, op_b: c_uint, m: c_int, n: c_int, k: c_int,
            alpha: *const c_void,
            a: *const c_void, a_type: c_uint, lda: c_int, a_stride: c_longlong,
            b: *const c_void, b_type: c_uint, ldb: c_int, b_stride: c_longlong,
            beta: *const c_void,
            c: *mut c_void, c_type: c_uint, ldc: c_int, c_stride: c_longlong,
            batch: c_int, compute: c_uint, algorithm: c_int,
        );
    }
}

/// What a cuBLAS call returns.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(in crate::device) struct Status(u32);

impl Status {
    pub(in crate::device) fn check(self) -> Result<()> {
        match self.0 == CUBLAS_STATUS_SUCCESS {
            true => Ok(()),
            false => Err(Error::Gpu { action: "multiply with cuBLAS", cause: format!("cuBLAS status {}", self.0) }),
        }
    }
}

/// A loaded cuBLAS.
pub(in crate::device) struct Cublas {
    pub(in crate::device) functions: Functions,
    pub(in crate::device) path: PathBuf,
    /// cuBLAS needs cuBLASLt, and the loader finds the one beside it only if it is loaded already.
    _cublas_lt: Option<Library>,
}

impl Cublas {
    /// Loads, one at a time in the order of the search, the libraries that a driver of this version can run. They are
    /// never unloaded, because cuBLAS registers its kernels with the driver.
    pub(in crate::device) fn each_for(driver: Version) -> impl Iterator<Item = &'static Self> {
        let majors = MAJOR_VERSIONS.into_iter().filter(|&major| major <= driver.major);
        let names: Vec<String> = majors.map(library_name).collect();
        search::candidates(&names).into_iter().filter_map(|path| Self::load(&path))
    }

    fn load(path: &Path) -> Option<&'static Self> {
        let lt_name = path.file_name()?.to_str()?.replace("cublas", "cublasLt");
        let cublas_lt = open(&path.with_file_name(lt_name)).ok();
        let functions = Functions::resolve(open(path).ok()?).ok()?;
        Some(Box::leak(Box::new(Self { functions, path: path.into(), _cublas_lt: cublas_lt })))
    }
}

fn library_name(major: i32) -> String {
    if cfg!(windows) { format!("cublas64_{major}.dll") } else { format!("libcublas.so.{major}") }
}
