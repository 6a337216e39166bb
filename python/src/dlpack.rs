//! Arrays on the GPU, in and out through DLPack's capsules. Each is copied on the GPU, so neither side sees the other's
//! later changes.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;
use std::sync::Mutex;

use maskmul::algebra::Type;
use maskmul::{AnyMatrix, GpuCompressed, Layout};
use pyo3::exceptions::{PyBufferError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::engine::Engine;
use crate::errors::OrRaise;
use crate::tensor::Tensor;

/// A consumer renames a capsule when it takes the tensor over.
const UNUSED: &CStr = c"dltensor";
const CUDA: i32 = 2;

/// `DLManagedTensor`, with the fields of its `DLTensor` first.
#[repr(C)]
struct Managed {
    data: *mut c_void,
    device_type: i32,
    device: i32,
    axes: i32,
    dtype: DataType,
    shape: *mut i64,
    strides: *mut i64,
    byte_offset: u64,
    manager: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Managed)>,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl DataType {
    fn of(ty: Type) -> Self {
        let code = match ty {
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => 0,
            Type::U8 | Type::U16 | Type::U32 | Type::U64 => 1,
            Type::F32 | Type::F64 => 2,
            Type::C32 | Type::C64 => 5,
            _ => 6,
        };
        Self { code, bits: (8 * ty.size()) as u8, lanes: 1 }
    }
}

/// Copies the array in a capsule, which stays unused, so that it frees its tensor itself. The items must lie row after row.
fn copy_in(capsule: &Bound<'_, PyCapsule>, engine: &Engine) -> PyResult<maskmul::GpuArray> {
    // SAFETY: a capsule of this name holds a live `DLManagedTensor`, whose shape and strides have an item for each axis.
    let (tensor, shape, strides) = unsafe {
        let tensor = capsule.pointer_checked(Some(UNUSED))?.cast::<Managed>().as_ref();
        let of_axes = |items: *mut i64| {
            NonNull::new(items).map(|items| std::slice::from_raw_parts(items.as_ptr(), tensor.axes as usize))
        };
        (tensor, of_axes(tensor.shape).unwrap_or_default(), of_axes(tensor.strides))
    };
    let ty = Type::ALL.into_iter().find(|&ty| DataType::of(ty) == tensor.dtype);
    let ty = ty.ok_or_else(|| {
        PyTypeError::new_err("a matrix cannot hold this array's type; convert it to float32, for one")
    })?;
    let mut len = 1;
    for (axis, &size) in shape.iter().enumerate().rev() {
        if size > 1 && len > 0 && strides.is_some_and(|strides| strides[axis] != len) && !shape.contains(&0) {
            return Err(PyBufferError::new_err("an array on the GPU must be contiguous"));
        }
        len *= size;
    }

    let (is_cuda, device) = (tensor.device_type == CUDA, tensor.device as usize);
    let address = tensor.data.addr() as u64 + tensor.byte_offset;
    engine.run(capsule.py(), |engine| {
        let own = engine.gpu()?.number;
        if !is_cuda || device != own {
            return Err(maskmul::Error::OnAnotherGpu { matrix: device, engine: own });
        }
        // SAFETY: the producer keeps these items on this GPU while the capsule lives.
        unsafe { maskmul::GpuArray::copied_from(address, len as usize, ty, engine) }
    })
}

/// A matrix from the capsule of its values, and if it is sparse, those of its offsets and indices.
#[pyfunction]
pub(crate) fn from_capsules(
    shape: (u64, u64),
    by_column: bool,
    pattern: Option<(Bound<'_, PyCapsule>, Bound<'_, PyCapsule>)>,
    values: Bound<'_, PyCapsule>,
    is_vector: bool,
    engine: &Engine,
) -> PyResult<Tensor> {
    let py = values.py();
    let layout = if by_column { Layout::ByColumn } else { Layout::ByRow };
    let values = copy_in(&values, engine)?;
    let Some((offsets, indices)) = pattern else {
        return Tensor::of_matrix(AnyMatrix::from_gpu_values(shape, layout, values).or_raise()?, is_vector).or_raise();
    };
    let arrays = GpuCompressed {
        shape,
        layout,
        offsets: copy_in(&offsets, engine)?,
        indices: copy_in(&indices, engine)?,
        values,
    };
    engine.run(py, |engine| Tensor::of_matrix(AnyMatrix::from_gpu_compressed(arrays, engine)?, is_vector))
}

/// A copy of every value of a tensor, in the order of its layout.
#[pyfunction]
pub(crate) fn values_on_gpu(py: Python<'_>, tensor: &Tensor, shape: Vec<i64>, engine: &Engine) -> PyResult<GpuArray> {
    let matrix = tensor.as_matrix(py);
    let values = engine.run(py, |engine| matrix.to_gpu_values(engine))?;
    if shape.iter().product::<i64>() != values.items() as i64 {
        return Err(PyValueError::new_err("the shape is not the tensor's"));
    }
    Ok(GpuArray::new(values, shape))
}

/// Whether a matrix is by column, and copies of its offsets, indices and values.
#[pyfunction]
pub(crate) fn compressed_on_gpu(py: Python<'_>, tensor: &Tensor, engine: &Engine) -> PyResult<(bool, [GpuArray; 3])> {
    let matrix = tensor.as_matrix(py);
    let GpuCompressed { layout, offsets, indices, values, .. } =
        engine.run(py, |engine| matrix.to_gpu_compressed(engine))?;
    let flat = |array: maskmul::GpuArray| {
        let shape = vec![array.items() as i64];
        GpuArray::new(array, shape)
    };
    Ok((layout == Layout::ByColumn, [offsets, indices, values].map(flat)))
}

/// An array that one consumer can take over.
#[pyclass(frozen, module = "maskmul._native")]
pub(crate) struct GpuArray {
    gpu: usize,
    array: Mutex<Option<(maskmul::GpuArray, Vec<i64>)>>,
}

impl GpuArray {
    fn new(array: maskmul::GpuArray, shape: Vec<i64>) -> Self {
        Self { gpu: array.gpu(), array: Mutex::new(Some((array, shape))) }
    }
}

/// What a consumer owns. The tensor comes first, so that a pointer to it is one to the whole.
#[repr(C)]
struct Exported {
    tensor: Managed,
    shape: Vec<i64>,
    array: maskmul::GpuArray,
}

unsafe extern "C" fn delete(tensor: *mut Managed) {
    // SAFETY: DLPack calls this once, with the pointer that `__dlpack__` made from a box.
    drop(unsafe { Box::from_raw(tensor.cast::<Exported>()) });
}

unsafe extern "C" fn delete_if_unused(capsule: *mut pyo3::ffi::PyObject) {
    // SAFETY: Python passes the capsule that is being freed. If it still has its name, nobody else owns the tensor.
    unsafe {
        if pyo3::ffi::PyCapsule_IsValid(capsule, UNUSED.as_ptr()) != 0 {
            delete(pyo3::ffi::PyCapsule_GetPointer(capsule, UNUSED.as_ptr()).cast());
        }
    }
}

#[pymethods]
impl GpuArray {
    /// The items are ready, so the consumer's stream need wait for nothing.
    #[pyo3(signature = (**_options))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        _options: Option<&Bound<'py, pyo3::types::PyDict>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let taken = self.array.lock().ok().and_then(|mut array| array.take());
        let (array, mut shape) = taken.ok_or_else(|| PyBufferError::new_err("the array has been taken already"))?;
        let tensor = Managed {
            data: std::ptr::without_provenance_mut(array.address() as usize),
            device_type: CUDA,
            device: self.gpu as i32,
            axes: shape.len() as i32,
            dtype: DataType::of(array.element_type()),
            shape: shape.as_mut_ptr(),
            strides: std::ptr::null_mut(),
            byte_offset: 0,
            manager: std::ptr::null_mut(),
            deleter: Some(delete),
        };
        let exported = NonNull::from(Box::leak(Box::new(Exported { tensor, shape, array })));
        // SAFETY: the pointer stays valid until `delete`, which the capsule or its consumer calls.
        unsafe { PyCapsule::new_with_pointer_and_destructor(py, exported.cast(), UNUSED, Some(delete_if_unused)) }
    }

    fn __dlpack_device__(&self) -> (i32, usize) {
        (CUDA, self.gpu)
    }
}
