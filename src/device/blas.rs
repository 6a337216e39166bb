//! cuBLAS, which is loaded when the first product of floats is asked for.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use super::Queue;
use super::context::{Context, Handle};
use super::launch::Label;
use super::libraries::cublas::Cublas;
use super::libraries::driver::Driver;
use super::libraries::types;
use crate::algebra::{Scalar, Type};
use crate::host::lock;
use crate::{Result, burble};

/// The first of a batch of matrices on the device. Strides are counted in items.
#[derive(Clone, Copy)]
pub(crate) struct BlasMatrix {
    pub(crate) address: u64,
    pub(crate) by_row: bool,
    pub(crate) leading: usize,
    pub(crate) batch_stride: usize,
}

/// `C = alpha A B + beta C`, where C is by row.
pub(crate) struct BlasProduct {
    pub(crate) matrices: [BlasMatrix; 3],
    /// The batch, and a product's rows, columns and terms.
    pub(crate) sizes: [usize; 4],
    /// For `alpha` and `beta`, an address on the device, or null and the value. Both are given the same way.
    pub(crate) scales: [(u64, Scalar); 2],
}

pub(super) struct Blas {
    cublas: &'static Cublas,
    handle: Mutex<Handle<types::cublasHandle_t>>,
    context: Arc<Context>,
}

impl Blas {
    /// The first cuBLAS in the order of the search that starts on this GPU, whose context is the calling thread's.
    fn open(context: &Arc<Context>) -> Option<Self> {
        for cublas in Cublas::each_for(Driver::get().ok()?.version) {
            let mut handle = std::ptr::null_mut();
            // SAFETY: the call writes the handle.
            if unsafe { cublas.functions.cublasCreate_v2(&mut handle) }.check().is_ok() {
                burble::say!("  cuBLAS: {}", cublas.path.display());
                return Some(Self { cublas, handle: Mutex::new(Handle(handle)), context: context.clone() });
            }
        }
        burble::say!("  cuBLAS cannot be loaded, so floats take the kernel for any semiring");
        None
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        if self.context.finish(self.context.stream).is_ok() {
            // SAFETY: none of its work is running, and the handle is ours.
            unsafe { self.cublas.functions.cublasDestroy_v2(lock(&self.handle).0) };
        }
    }
}

impl Queue<'_> {
    /// Queues a product of floats, and says whether it did: cuBLAS may be absent, and its sizes stop at 2^31.
    pub(crate) fn multiply(self, BlasProduct { matrices: [a, b, c], sizes, scales }: &BlasProduct) -> Result<bool> {
        let (device, [batch, rows, cols, terms]) = (self.device, sizes.map(|size| size as i32));
        let fits = sizes.iter().chain([&a.leading, &b.leading, &c.leading]).all(|&size| i32::try_from(size).is_ok());
        device.context.enter()?;
        let Some(blas) = device.blas.get_or_init(|| Blas::open(&device.context)).as_ref().filter(|_| fits) else {
            return Ok(false);
        };
        // These kinds of computing never round to TF32.
        let (data, compute) = match scales[0].1.ty {
            Type::F32 => (types::CUDA_R_32F, types::CUBLAS_COMPUTE_32F),
            Type::C32 => (types::CUDA_C_32F, types::CUBLAS_COMPUTE_32F),
            Type::F64 => (types::CUDA_R_64F, types::CUBLAS_COMPUTE_64F),
            _ => (types::CUDA_C_64F, types::CUBLAS_COMPUTE_64F),
        };
        let (mode, values) = match scales[0].0 {
            0 => (types::CUBLAS_POINTER_MODE_HOST, scales.map(|scale| bytemuck::cast::<_, [u128; 2]>(scale.1.words))),
            _ => (types::CUBLAS_POINTER_MODE_DEVICE, Default::default()),
        };
        let pointer = |address: u64| address as *mut c_void;
        let [alpha, beta] = [0, 1]
            .map(|k| if scales[k].0 == 0 { values[k].as_ptr().cast() } else { pointer(scales[k].0).cast_const() });
        // cuBLAS reads by column, so it is asked for C' = B' A'.
        let [op_a, op_b] = [a, b].map(|own| if own.by_row { types::CUBLAS_OP_N } else { types::CUBLAS_OP_T });
        let ([lda, ldb, ldc], strides) =
            ([a, b, c].map(|own| own.leading as i32), [a, b, c].map(|own| own.batch_stride as i64));
        let ([a, b, c], any) = ([a, b, c].map(|own| pointer(own.address)), types::CUBLAS_GEMM_DEFAULT);
        let cublas = &blas.cublas.functions;
        self.submit(Label { name: "gemm, by cuBLAS", count: sizes.iter().product(), unit: "terms" }, &|stream| {
            let guard = lock(&blas.handle);
            // SAFETY: the lock keeps the handle to this thread, and the caller's matrices are as large as they say.
            #[rustfmt::skip]
            let status = unsafe {
                cublas.cublasSetStream_v2(guard.0, stream.0).check()?;
                cublas.cublasSetPointerMode_v2(guard.0, mode).check()?;
                match batch {
                    1 => cublas.cublasGemmEx(
                        guard.0, op_b, op_a, cols, rows, terms, alpha, b, data, ldb, a, data, lda, beta, c, data, ldc,
                        compute, any,
                    ),
                    _ => cublas.cublasGemmStridedBatchedEx(
                        guard.0, op_b, op_a, cols, rows, terms, alpha, b, data, ldb, strides[1], a, data, lda, strides[0],
                        beta, c, data, ldc, strides[2], batch, compute, any,
                    ),
                }
            };
            status.check()
        })
        .map(|()| true)
    }
}
