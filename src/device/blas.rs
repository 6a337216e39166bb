//! cuBLAS, which is loaded when the first product of floats is asked for.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use super::context::{Context, Handle, Stream};
use super::launch::Label;
use super::libraries::cublas::Cublas;
use super::libraries::driver::Driver;
use super::libraries::types;
use super::{Ptr, Queue, Untyped};
use crate::algebra::{Scalar, Type};
use crate::host::lock;
use crate::{Result, burble};

/// A batch of matrices on the device. Strides are counted in items.
#[derive(Clone, Copy)]
pub(crate) struct BlasMatrix<'a> {
    pub(crate) first_item: Ptr<'a, Untyped>,
    pub(crate) by_row: bool,
    /// The stride between rows if it is by row, and otherwise between columns.
    pub(crate) leading: usize,
    pub(crate) batch_stride: usize,
}

/// `alpha` and `beta`, in the product's type. cuBLAS takes both from the host, or both from the device.
#[derive(Clone, Copy)]
pub(crate) enum BlasScales<'a> {
    Host { alpha: Scalar, beta: Scalar },
    Device { alpha: Ptr<'a, Untyped>, beta: Ptr<'a, Untyped> },
}

/// `C = alpha A B + beta C` for each of a batch of matrices of floats, where C is by row.
pub(crate) struct BlasProduct<'a> {
    pub(crate) ty: Type,
    pub(crate) a: BlasMatrix<'a>,
    pub(crate) b: BlasMatrix<'a>,
    pub(crate) c: BlasMatrix<'a>,
    pub(crate) batch: usize,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) terms: usize,
    pub(crate) scales: BlasScales<'a>,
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
                burble::say!("cuBLAS", cublas.path.display(), "cuBLAS: {}", cublas.path.display());
                return Some(Self { cublas, handle: Mutex::new(Handle(handle)), context: context.clone() });
            }
        }
        burble::say!("cuBLAS", "none", "cuBLAS cannot be loaded, so floats take the kernel for any semiring");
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
    /// Queues a product, and says whether it did: cuBLAS may be absent, and its sizes stop at 2^31.
    pub(crate) fn multiply(self, product: &BlasProduct<'_>) -> Result<bool> {
        let BlasProduct { a, b, c, batch, rows, cols, terms, .. } = *product;
        let sizes = [batch, rows, cols, terms, a.leading, b.leading, c.leading];
        if sizes.iter().any(|&size| i32::try_from(size).is_err()) {
            return Ok(false);
        }
        let device = self.device;
        device.context.enter()?;
        let Some(blas) = device.blas.get_or_init(|| Blas::open(&device.context)) else { return Ok(false) };
        let label = Label { name: "gemm, by cuBLAS", count: batch * rows * cols * terms, unit: "terms" };
        self.submit(label, &|stream| blas.gemm(stream, product))?;
        Ok(true)
    }
}

impl Blas {
    /// Every size of the product must fit in an `i32`.
    fn gemm(&self, stream: Stream, product: &BlasProduct<'_>) -> Result<()> {
        // These kinds of computing never round to TF32.
        let (data, compute) = match product.ty {
            Type::F32 => (types::CUDA_R_32F, types::CUBLAS_COMPUTE_32F),
            Type::C32 => (types::CUDA_C_32F, types::CUBLAS_COMPUTE_32F),
            Type::F64 => (types::CUDA_R_64F, types::CUBLAS_COMPUTE_64F),
            _ => (types::CUDA_C_64F, types::CUBLAS_COMPUTE_64F),
        };
        // A complex double must be aligned to 16 bytes.
        let on_host: [[u128; 2]; 2];
        let (mode, alpha, beta): (_, *const c_void, *const c_void) = match product.scales {
            BlasScales::Host { alpha, beta } => {
                on_host = bytemuck::cast([alpha.words, beta.words]);
                (types::CUBLAS_POINTER_MODE_HOST, on_host[0].as_ptr().cast(), on_host[1].as_ptr().cast())
            }
            BlasScales::Device { alpha, beta } => (types::CUBLAS_POINTER_MODE_DEVICE, raw(alpha), raw(beta)),
        };
        // cuBLAS reads by column, so it is asked for C' = B' A'. Its first operand is B.
        let a = RawMatrix::of(product.b);
        let b = RawMatrix::of(product.a);
        let c = RawMatrix::of(product.c);
        let m = product.cols as i32;
        let n = product.rows as i32;
        let k = product.terms as i32;
        let algorithm = types::CUBLAS_GEMM_DEFAULT;
        let cublas = &self.cublas.functions;
        let handle = lock(&self.handle);
        // SAFETY: the lock keeps the handle to this thread, and the caller's matrices are as large as they say.
        #[rustfmt::skip]
        let status = unsafe {
            cublas.cublasSetStream_v2(handle.0, stream.0).check()?;
            cublas.cublasSetPointerMode_v2(handle.0, mode).check()?;
            match product.batch {
                1 => cublas.cublasGemmEx(
                    handle.0, a.operation, b.operation, m, n, k,
                    alpha, a.items, data, a.leading, b.items, data, b.leading,
                    beta, c.items, data, c.leading,
                    compute, algorithm,
                ),
                batch => cublas.cublasGemmStridedBatchedEx(
                    handle.0, a.operation, b.operation, m, n, k,
                    alpha, a.items, data, a.leading, a.stride, b.items, data, b.leading, b.stride,
                    beta, c.items, data, c.leading, c.stride,
                    batch as i32, compute, algorithm,
                ),
            }
        };
        status.check()
    }
}

/// The transpose of a [`BlasMatrix`], in the types that cuBLAS takes.
struct RawMatrix {
    items: *mut c_void,
    operation: u32,
    leading: i32,
    stride: i64,
}

impl RawMatrix {
    fn of(matrix: BlasMatrix<'_>) -> Self {
        Self {
            items: raw(matrix.first_item),
            operation: if matrix.by_row { types::CUBLAS_OP_N } else { types::CUBLAS_OP_T },
            leading: matrix.leading as i32,
            stride: matrix.batch_stride as i64,
        }
    }
}

fn raw(pointer: Ptr<'_, Untyped>) -> *mut c_void {
    pointer.address() as *mut c_void
}
