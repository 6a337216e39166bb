//! Exchanges arrays with other libraries on the GPU, such as CuPy and PyTorch. Nothing passes through the host.

use std::fmt::{self, Debug};

use super::{Context, Placement};
use crate::algebra::{Ge, Gt, IntoOperator, Lor, Lt, Max, Min, Minus, Plus, Times, Type};
use crate::device::{Buffer, Device};
use crate::error::ensure;
use crate::kernel::Part;
use crate::storage::{Array, Axis, Compressed, MAX_LOCAL_INDICES, Pattern, Storage, Values, offset_type};
use crate::{AnyMatrix, Engine, Layout, Matrix, Result, Vector, burble};

/// An array on the GPU that shares its memory with no matrix, so another library may read it and write it.
///
/// Its items are ready when it is returned. Dropping it waits for all the work that is queued on the GPU, on any
/// library's streams, and only then frees it.
pub struct GpuArray(Array);

/// The arrays of CSR, if the layout is by row, or of CSC, on the GPU.
#[derive(Debug)]
pub struct GpuCompressed {
    /// Rows and columns.
    pub shape: (u64, u64),
    /// Whether the offsets are those of the rows or of the columns.
    pub layout: Layout,
    /// One integer for each row or column, and then the number of entries.
    pub offsets: GpuArray,
    /// The column or the row of each entry. They ascend within each row or column.
    pub indices: GpuArray,
    /// The value of each entry.
    pub values: GpuArray,
}

impl GpuArray {
    /// A copy of another library's array. It is made after all the work that is queued on the GPU, and is finished on
    /// return, so the original may then be changed or freed.
    ///
    /// # Safety
    ///
    /// `address` must be that of `len` items of type `ty` on the engine's GPU, and a `bool` must be 0 or 1.
    #[allow(unsafe_code)]
    pub unsafe fn copied_from(address: u64, len: usize, ty: Type, engine: &Engine) -> Result<Self> {
        // SAFETY: the caller vouches for the items.
        let buffer = unsafe { engine.allowed_device()?.copy_of_foreign(address, len, ty.size()) }?;
        Ok(Self(Array::from_device(buffer, ty, len)))
    }

    /// A copy of one of a matrix's arrays, as type `ty`.
    fn of(context: Context<'_>, device: &Device, array: &Array, ty: Type) -> Result<Self> {
        let copy = if array.len() == 0 {
            Array::allocate(device, ty, 0)?
        } else if array.ty() == ty {
            context.kernels.concatenate(&[Part { array: array.clone(), range: 0..array.len(), added: 0 }])?
        } else {
            context.kernels.cast(array, ty)?
        };
        copy.on_device(device)?;
        device.finish()?;
        Ok(Self(copy))
    }

    fn of_values(context: Context<'_>, device: &Device, values: &Values, len: usize) -> Result<Self> {
        match values {
            _ if len == 0 => Ok(Self(Array::allocate(device, values.ty(), 0)?)),
            Values::Each(array) => Self::of(context, device, array, array.ty()),
            Values::Iso(value) => Self::of(context, device, &context.kernels.fill(*value, len)?, value.ty),
        }
    }

    fn buffer(&self) -> &Buffer {
        self.0.buffer().expect("it was made on the device")
    }

    /// The device address of the first item.
    pub fn address(&self) -> u64 {
        self.buffer().foreign_address()
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.0.len()
    }

    /// The type of the items.
    pub fn element_type(&self) -> Type {
        self.0.ty()
    }

    /// The number of the GPU that it is on.
    pub fn gpu(&self) -> usize {
        self.buffer().gpu()
    }

    /// The items of an array of integers, which is not empty, as a vector.
    fn integers(&self, context: Context<'_>, what: &str) -> Result<Vector<i64>> {
        let ty = self.element_type();
        ensure!(ty.is_real() && !ty.is_float(), Domain, "the {what} must be integers, and they are {ty}");
        let values = context.kernels.cast_values(&Values::Each(self.0.clone()), Type::I64)?;
        Storage::full((self.items() as u64, 1), Layout::ByColumn, values).map(Vector::wrap)
    }
}

impl Drop for GpuArray {
    fn drop(&mut self) {
        // If the GPU has failed, nothing runs on it any more.
        let _ = self.buffer().wait_for_foreign_work();
    }
}

impl Debug for GpuArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GpuArray<{}>({} items)", self.element_type(), self.items())
    }
}

impl AnyMatrix {
    /// A full matrix that takes over its values, row after row or column after column.
    pub fn from_gpu_values(shape: (u64, u64), layout: Layout, values: GpuArray) -> Result<Self> {
        let _operation = burble::operation("import from the GPU");
        let (rows, cols) = shape;
        let items = values.items();
        let places = u128::from(rows) * u128::from(cols);
        ensure!(
            places == items as u128,
            Dimension,
            "a full {rows}x{cols} matrix has {places} values, and there are {items}"
        );
        if items == 0 {
            return Storage::empty(shape, layout, values.element_type()).map(Self::wrap);
        }
        Storage::full(shape, layout, Values::Each(values.0.clone())).map(Self::wrap)
    }

    /// A sparse matrix from arrays, which are checked on the GPU. Indices that do not ascend are an error.
    pub fn from_gpu_compressed(arrays: GpuCompressed, engine: &Engine) -> Result<Self> {
        let _operation = burble::operation("import from the GPU");
        let GpuCompressed { shape, layout, offsets, indices, values } = &arrays;
        let context = engine.context(Placement::Gpu, engine.allowed_device()?);
        let (vectors, width) = layout.order(shape.0, shape.1);
        let nnz = indices.items();
        ensure_local(*shape)?;
        let offset_count = offsets.items();
        ensure!(
            offset_count as u64 == vectors + 1,
            Malformed,
            "{} offsets are needed, and there are {offset_count}",
            vectors + 1
        );
        ensure!(values.items() == nnz, Dimension, "there are {nnz} indices and {} values", values.items());
        let wide_offsets = offsets.integers(context, "offsets")?;
        check_offsets(&wide_offsets, nnz as i64, engine)?;
        if nnz == 0 {
            return Storage::empty(*shape, *layout, values.element_type()).map(Self::wrap);
        }
        check_indices(&wide_offsets, &indices.integers(context, "indices")?, width as i64, engine)?;

        let narrowed =
            |array: &Array, ty| if array.ty() == ty { Ok(array.clone()) } else { context.kernels.cast(array, ty) };
        let pattern =
            Pattern { offsets: narrowed(&offsets.0, offset_type(nnz))?, indices: narrowed(&indices.0, Type::U32)? };
        let core = Compressed { width: width as usize, pattern, values: Values::Each(values.0.clone()) };
        let matrix = Storage { layout: *layout, major: Axis::plain(vectors), minor: Axis::plain(width), core };
        Ok(Self::wrap(Storage::from(matrix)))
    }
}

impl<T> Matrix<T> {
    /// A copy of the values, in the order of the layout. The matrix must have an entry at every position.
    pub fn to_gpu_values(&self, engine: &Engine) -> Result<GpuArray> {
        let _operation = burble::operation("export on the GPU");
        let device = engine.allowed_device()?;
        let context = engine.context(Placement::Gpu, device);
        let matrix = self.storage()?;
        let nnz = matrix.core.nnz();
        let (rows, cols) = matrix.shape();
        let is_complete = nnz as u128 == u128::from(rows) * u128::from(cols);
        ensure!(is_complete, Dimension, "a {rows}x{cols} matrix of {nnz} entries does not have every position");
        engine.on_threads(|| GpuArray::of_values(context, device, &matrix.core.values, nnz))
    }

    /// A copy of the arrays in this matrix's layout. Offsets and indices are `i32` if they can be, and else `i64`.
    pub fn to_gpu_compressed(&self, engine: &Engine) -> Result<GpuCompressed> {
        let _operation = burble::operation("export on the GPU");
        let device = engine.allowed_device()?;
        let context = engine.context(Placement::Gpu, device);
        let matrix = self.storage()?;
        let shape = matrix.shape();
        ensure_local(shape)?;
        let nnz = matrix.core.nnz();
        let index_type =
            if i32::try_from(shape.0.max(shape.1).max(nnz as u64)).is_ok() { Type::I32 } else { Type::I64 };
        engine.on_threads(|| {
            let (major, minor) = (Axis::plain(matrix.major.len), Axis::plain(matrix.minor.len));
            let Compressed { pattern, values, .. } =
                context.renumber_compressed(&context.compressed(matrix)?, &major, &minor)?.core;
            Ok(GpuCompressed {
                shape,
                layout: matrix.layout,
                offsets: GpuArray::of(context, device, &pattern.offsets, index_type)?,
                indices: GpuArray::of(context, device, &pattern.indices, index_type)?,
                values: GpuArray::of_values(context, device, &values, nnz)?,
            })
        })
    }
}

fn ensure_local((rows, cols): (u64, u64)) -> Result<()> {
    let max = MAX_LOCAL_INDICES;
    ensure!(rows.max(cols) <= max, TooLarge, "arrays on the GPU cannot be {rows}x{cols}: a dimension is at most {max}");
    Ok(())
}

fn check_offsets(offsets: &Vector<i64>, nnz: i64, engine: &Engine) -> Result<()> {
    let last = offsets.size() - 1;
    let falls = offsets.extract(0..last).intersection(offsets.extract(1..last + 1), Gt).reduce(Lor, engine)?;
    let rises = !falls && offsets.reduce(Min, engine)? == 0 && offsets.reduce(Max, engine)? == nnz;
    ensure!(rises, Malformed, "the offsets must rise from 0 to {nnz}");
    Ok(())
}

/// The indices ascend within each vector if they fail to rise only where a vector begins.
fn check_indices(offsets: &Vector<i64>, indices: &Vector<i64>, width: i64, engine: &Engine) -> Result<()> {
    let (min, max) = (indices.reduce(Min, engine)?, indices.reduce(Max, engine)?);
    ensure!(min >= 0 && max < width, Malformed, "the indices run from {min} to {max}, which is not within 0..{width}");
    let nnz = indices.size();
    if nnz == 1 {
        return Ok(());
    }
    let falls = indices.extract(0..nnz - 1).intersection(indices.extract(1..nnz), Ge).cast::<i64>().eval(engine)?;
    let vectors = offsets.size() - 1;
    let starts = offsets.extract(0..vectors);
    let has_entries = starts.intersection(offsets.extract(1..vectors + 1), Lt).cast::<i64>();
    let is_counted = has_entries.intersection(starts.apply(Gt.right(0)).cast::<i64>(), Times);
    let before_starts =
        starts.apply(Minus.right(1)).apply(Max.right(0)).apply(Min.right(nnz as i64 - 2)).eval(engine)?;
    let falls_at_starts = falls.extract(&before_starts).intersection(is_counted, Times).reduce(Plus, engine)?;
    let ascend = falls.reduce(Plus, engine)? == falls_at_starts;
    ensure!(ascend, Malformed, "the indices must ascend within each row or column, with none repeated");
    Ok(())
}
